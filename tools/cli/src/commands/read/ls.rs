//! `vintagedb ls`.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use vintagedb::internals::symbol_count;
use vintagedb::{PanelReadOptions, Result, Store, SymbolOptions, Time, Where};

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
    /// Only the names that match this, in which * stands for any text and ? for one letter
    pattern: Option<String>,
    /// Only the names of the symbols with these values in their metadata; may be repeated
    #[arg(long = "where", value_name = "KEY=VALUES", requires = "library")]
    metadata: Vec<String>,
    /// Only the names of the symbols that were known at this time
    #[arg(long, value_name = "T", requires = "library")]
    as_of: Option<Time>,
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
        choice.as_of = self.as_of;
        if choice.pattern.is_some() || choice.where_metadata.is_some() || choice.as_of.is_some() {
            let names = StringArray::from(store.library(name)?.find_symbols(&choice)?);
            return Ok(RecordBatch::try_from_iter([(
                "symbol",
                Arc::new(names) as ArrayRef,
            )])?);
        }
        let table = store.table(name);
        if table.key().is_ok() {
            table.describe()
        } else {
            store.library(name)?.describe()
        }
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
