//! `vintagedb ls`.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray, UInt64Array};
use arrow_select::filter::filter_record_batch;
use vintagedb::internals::symbol_count;
use vintagedb::{At, PanelReadOptions, Result, SnapshotOptions, Store, SymbolOptions, Time, Where};

use crate::commands::access::Reader;
use crate::output::Output;

/// List the libraries, tables and panels of a store, or the symbols of a library
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb ls s.vdb macro
  vintagedb ls s.vdb generation 'NL/*' --where unit=MW")]
pub struct Ls {
    #[command(flatten)]
    store: Reader,
    /// The library whose symbols to list
    library: Option<String>,
    /// Only the symbols that match this, in which * stands for any text and ? for one letter
    pattern: Option<String>,
    /// Only the symbols with these values in their metadata; may be repeated
    #[arg(long = "where", value_name = "KEY=VALUES", requires = "library")]
    metadata: Vec<String>,
    /// List the symbols as they were known at this time
    #[arg(long, value_name = "T", requires = "library")]
    as_of: Option<Time>,
    /// List the symbols as they were after this commit or pin
    #[arg(long, value_name = "N|PIN", requires = "library")]
    at_commit: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Ls {
    pub fn run(self) -> Result<()> {
        let rows = self.store.with(|store| match &self.library {
            Some(name) => self.symbols(store, name),
            None => listing(&entries(store)?),
        })?;
        self.output.write(&rows)
    }

    fn symbols(&self, store: &Store, name: &str) -> Result<RecordBatch> {
        let mut choice = SymbolOptions::new();
        choice.pattern = self.pattern.clone();
        choice.where_metadata =
            Where::written(&self.metadata).map_err(|error| error.within("--where"))?;
        let is_narrowed = choice.pattern.is_some() || choice.where_metadata.is_some();
        let mut moment = SnapshotOptions::new();
        moment.as_of = self.as_of;
        moment.at_commit = self.at_commit.as_deref().map(At::from);
        let then = store.at(&moment)?;
        if !is_narrowed && then.table(name).key().is_ok() {
            return then.table(name).describe();
        }
        let library = then.library(name)?;
        let all = library.describe()?;
        if !is_narrowed {
            return Ok(all);
        }
        let chosen: HashSet<String> = library.find_symbols(&choice)?.into_iter().collect();
        let is_chosen = BooleanArray::from_unary(all["symbol"].as_string::<i32>(), |name| {
            chosen.contains(name)
        });
        Ok(filter_record_batch(&all, &is_chosen)?)
    }
}

/// A library, a table or a panel.
struct Entry {
    name: String,
    kind: &'static str,
    mode: Option<String>,
    symbols: Option<u64>,
    times: Option<u64>,
    keys: Vec<String>,
}

fn entries(store: &Store) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for library in store.libraries()? {
        entries.push(Entry {
            name: library.name().into(),
            kind: "library",
            mode: Some(library.mode().to_string()),
            symbols: Some(symbol_count(&library)?),
            times: None,
            keys: library.keys().to_vec(),
        });
    }
    for table in store.tables()? {
        entries.push(Entry {
            name: table.name().into(),
            kind: "table",
            mode: None,
            symbols: None,
            times: None,
            keys: table.key()?,
        });
    }
    for panel in store.panels()? {
        let outline = panel.info(&PanelReadOptions::new())?.outline;
        entries.push(Entry {
            name: panel.name().into(),
            kind: "panel",
            mode: None,
            keys: Vec::new(),
            symbols: Some(outline.symbol.labels.len() as u64),
            times: Some(outline.time.labels.len() as u64),
        });
    }
    Ok(entries)
}

fn listing(entries: &[Entry]) -> Result<RecordBatch> {
    let names = StringArray::from_iter_values(entries.iter().map(|entry| &entry.name));
    let kinds = StringArray::from_iter_values(entries.iter().map(|entry| entry.kind));
    let modes = StringArray::from_iter(entries.iter().map(|entry| entry.mode.as_ref()));
    let symbols = UInt64Array::from_iter(entries.iter().map(|entry| entry.symbols));
    let times = UInt64Array::from_iter(entries.iter().map(|entry| entry.times));
    let mut columns = vec![
        ("name", Arc::new(names) as ArrayRef),
        ("kind", Arc::new(kinds)),
        ("mode", Arc::new(modes)),
        ("symbols", Arc::new(symbols)),
        ("times", Arc::new(times)),
    ];
    if entries.iter().any(|entry| !entry.keys.is_empty()) {
        let keys = entries.iter().map(|entry| entry.keys.join(","));
        columns.push(("keys", Arc::new(StringArray::from_iter_values(keys))));
    }
    Ok(RecordBatch::try_from_iter(columns)?)
}
