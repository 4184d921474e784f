//! The commands that read series.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use vintagedb::{At, PanelReadOptions, Period, ReadOptions, Result, Store, Time};

use super::access::Reader;
use crate::output::Output;

/// The moment to read at.
#[derive(Debug, clap::Args)]
pub struct Moment {
    /// Show what was known at this time; a date alone means 00:00 UTC [default: everything]
    #[arg(long, value_name = "T")]
    pub as_of: Option<Time>,
    /// Read the store as it was after this commit or pin
    #[arg(long, value_name = "N|PIN")]
    at_commit: Option<String>,
}

impl Moment {
    pub fn at_commit(&self) -> Option<At> {
        self.at_commit.as_deref().map(At::from)
    }

    pub fn options(&self) -> ReadOptions {
        let mut options = ReadOptions::new();
        (options.as_of, options.at_commit) = (self.as_of, self.at_commit());
        options
    }
}

/// The part of a series to read.
#[derive(Debug, clap::Args)]
pub struct Part {
    #[command(flatten)]
    moment: Moment,
    /// The first valid_time
    #[arg(long, value_name = "T")]
    from: Option<Period>,
    /// The last valid_time; a date alone includes that whole day
    #[arg(long, value_name = "T")]
    to: Option<Period>,
    /// The columns to show [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Option<Vec<String>>,
    /// Add the columns that say where and when each row came from
    #[arg(long)]
    provenance: bool,
}

impl Part {
    pub fn options(&self) -> ReadOptions {
        let mut options = self.moment.options().provenance(self.provenance);
        (options.start, options.end, options.columns) =
            (self.from.map(Period::start), self.to.map(Period::end), self.columns.clone());
        options
    }
}

/// Show series as they were known
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb read s.vdb macro GDP --as-of 2019-01-01 --from 2018-01-01")]
pub struct Read {
    #[command(flatten)]
    store: Reader,
    /// The library to read from
    library: String,
    /// One symbol; or several, or none for all, which adds a symbol column
    #[arg(value_name = "SYMBOL")]
    symbols: Vec<String>,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    output: Output,
}

impl Read {
    pub fn run(self) -> Result<()> {
        let (symbols, options) = (self.symbols.iter().map(String::as_str).collect::<Vec<_>>(), self.part.options());
        self.output.write(&self.store.with(|store| {
            let library = store.library(&self.library)?;
            match symbols[..] {
                [] => library.read_many(None, &options),
                [symbol] => library.read_as_of(symbol, &options),
                _ => library.read_many(Some(&symbols), &options),
            }
        })?)
    }
}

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

fn contents(store: &Store) -> Result<RecordBatch> {
    let mut lines = Vec::new();
    for library in store.libraries()? {
        lines.push((
            library.name().to_owned(),
            "library",
            Some(library.mode().to_string()),
            library.symbols()?.len(),
            None,
        ));
    }
    for panel in store.panels()? {
        let outline = panel.info(&PanelReadOptions::new())?.outline;
        lines.push((
            panel.name().into(),
            "panel",
            None,
            outline.symbol.labels.len(),
            Some(outline.time.labels.len() as u64),
        ));
    }
    Ok(RecordBatch::try_from_iter([
        ("name", Arc::new(StringArray::from_iter_values(lines.iter().map(|line| &line.0))) as ArrayRef),
        ("kind", Arc::new(StringArray::from_iter_values(lines.iter().map(|line| line.1)))),
        ("mode", Arc::new(lines.iter().map(|line| line.2.as_ref()).collect::<StringArray>())),
        ("symbols", Arc::new(UInt64Array::from_iter_values(lines.iter().map(|line| line.3 as u64)))),
        ("times", Arc::new(lines.iter().map(|line| line.4).collect::<UInt64Array>())),
    ])?)
}

impl Ls {
    pub fn run(self) -> Result<()> {
        self.output.write(&self.store.with(|store| {
            self.library.as_ref().map_or_else(|| contents(store), |name| store.library(name)?.describe())
        })?)
    }
}

/// List the vintages of a symbol
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb vintages s.vdb macro GDP")]
pub struct Vintages {
    #[command(flatten)]
    store: Reader,
    /// The symbol's library
    library: String,
    /// The symbol
    symbol: String,
    #[command(flatten)]
    moment: Moment,
    #[command(flatten)]
    output: Output,
}

impl Vintages {
    pub fn run(self) -> Result<()> {
        self.output.write(
            &self.store.with(|store| store.library(&self.library)?.vintages(&self.symbol, &self.moment.options()))?,
        )
    }
}
