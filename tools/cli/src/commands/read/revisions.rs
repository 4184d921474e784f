//! The commands that study revisions.

use vintagedb::{Library, ReleaseOptions, Result};

use super::selection::{Origins, Selection, SelectionOfColumn};
use super::series::{Series, chosen_symbols};
use crate::commands::access::Reader;
use crate::output::Output;

/// Show one column by valid_time and as_of, each cell as it was known then
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb triangle s.vdb macro GDP --from 2008 --to 2009 -o triangle.csv")]
pub struct Triangle {
    #[command(flatten)]
    series: Series,
    #[command(flatten)]
    selection: SelectionOfColumn,
    #[command(flatten)]
    output: Output,
}

impl Triangle {
    pub fn run(self) -> Result<()> {
        let options = self.selection.options()?;
        let rows = self.series.with(&options, Library::triangle)?;
        self.output.write(&rows)
    }
}

/// Show each row at its nth release, beside the rows before it as they were known then
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb release s.vdb macro GDP -n 2 --lags 1,4")]
pub struct Release {
    #[command(flatten)]
    series: Series,
    /// Its number among the stored vintages that state the row
    #[arg(short, value_name = "N", default_value = "1")]
    n: usize,
    /// Add each column's value so many rows earlier, as NAME_lag1 and so on; alone, add none
    #[arg(long, value_name = "K,K", value_delimiter = ',', num_args = 0..=1)]
    #[arg(default_value = "1")]
    lags: Vec<usize>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    origins: Origins,
    #[command(flatten)]
    output: Output,
}

impl Release {
    pub fn run(self) -> Result<()> {
        let read = self.selection.options(None)?;
        let read = read.provenance(self.origins.provenance);
        let options = ReleaseOptions::new().n(self.n).lags(self.lags);
        let rows = self.series.with(&read, |library, symbol, read| {
            library.release(symbol, &options.read(read.clone()))
        })?;
        self.output.write(&rows)
    }
}

/// Show how late, how often and by how much each symbol is revised
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb revision-summary s.vdb macro --from 2000")]
pub struct RevisionSummary {
    #[command(flatten)]
    store: Reader,
    /// The library to look in
    library: String,
    /// The symbols [default: all]
    #[arg(value_name = "SYMBOL")]
    symbols: Vec<String>,
    #[command(flatten)]
    selection: SelectionOfColumn,
    #[command(flatten)]
    output: Output,
}

impl RevisionSummary {
    pub fn run(self) -> Result<()> {
        let options = self.selection.options()?;
        let rows = self.store.with(|store| {
            let library = store.library_at(&self.library, options.at_commit.as_ref())?;
            library.revision_summary(chosen_symbols(&self.symbols).as_deref(), &options)
        })?;
        self.output.write(&rows)
    }
}
