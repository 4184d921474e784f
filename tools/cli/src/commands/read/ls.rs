//! `vintagedb ls`.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use vintagedb::{PanelReadOptions, Result, Store};

use crate::commands::access::Reader;
use crate::output::Output;

/// List the libraries and panels of a store, or the symbols of a library
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb ls s.vdb macro")]
pub struct Ls {
    #[command(flatten)]
    store: Reader,
    /// The library whose symbols to list
    library: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Ls {
    pub fn run(self) -> Result<()> {
        let rows = self.store.with(|store| match &self.library {
            Some(name) => store.library(name)?.describe(),
            None => listing(&entries(store)?),
        })?;
        self.output.write(&rows)
    }
}

/// A library or a panel.
struct Entry {
    name: String,
    kind: &'static str,
    mode: Option<String>,
    symbols: u64,
    times: Option<u64>,
}

fn entries(store: &Store) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for library in store.libraries()? {
        entries.push(Entry {
            name: library.name().into(),
            kind: "library",
            mode: Some(library.mode().to_string()),
            symbols: library.symbols()?.len() as u64,
            times: None,
        });
    }
    for panel in store.panels()? {
        let outline = panel.info(&PanelReadOptions::new())?.outline;
        entries.push(Entry {
            name: panel.name().into(),
            kind: "panel",
            mode: None,
            symbols: outline.symbol.labels.len() as u64,
            times: Some(outline.time.labels.len() as u64),
        });
    }
    Ok(entries)
}

fn listing(entries: &[Entry]) -> Result<RecordBatch> {
    let names = StringArray::from_iter_values(entries.iter().map(|entry| &entry.name));
    let kinds = StringArray::from_iter_values(entries.iter().map(|entry| entry.kind));
    let modes = StringArray::from_iter(entries.iter().map(|entry| entry.mode.as_ref()));
    let symbols = UInt64Array::from_iter_values(entries.iter().map(|entry| entry.symbols));
    let times = UInt64Array::from_iter(entries.iter().map(|entry| entry.times));
    Ok(RecordBatch::try_from_iter([
        ("name", Arc::new(names) as ArrayRef),
        ("kind", Arc::new(kinds)),
        ("mode", Arc::new(modes)),
        ("symbols", Arc::new(symbols)),
        ("times", Arc::new(times)),
    ])?)
}
