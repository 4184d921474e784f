//! The commands that show the rows and vintages of series.

use vintagedb::internals::Asked;
use vintagedb::{Library, Result, Time};

use super::selection::{Moment, Origins, Selection, SelectionAhead};
use super::series::{ManySeries, Series};
use crate::commands::access::Reader;
use crate::output::Output;

/// Show series as they were known
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb read s.vdb macro GDP --as-of 2019-01-01 --from 2018-01-01")]
pub struct Read {
    #[command(flatten)]
    series: ManySeries,
    /// Show each row as it was first published; for one symbol
    #[arg(long)]
    first_release: bool,
    #[command(flatten)]
    selection: SelectionAhead,
    #[command(flatten)]
    origins: Origins,
    #[command(flatten)]
    output: Output,
}

impl Read {
    pub fn run(self) -> Result<()> {
        let options = self
            .selection
            .options(None)?
            .provenance(self.origins.provenance);
        let asked = match self.first_release {
            true => Asked::FirstRelease,
            false => Asked::Known,
        };
        (self.series).scan(asked, &options, |rows| self.output.write_scan(rows))
    }
}

/// List the vintages of a symbol
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb vintages s.vdb macro GDP")]
pub struct Vintages {
    #[command(flatten)]
    series: Series,
    #[command(flatten)]
    moment: Moment,
    /// Leave out the reconstructed ones
    #[arg(long)]
    exclude_reconstructed: bool,
    #[command(flatten)]
    output: Output,
}

impl Vintages {
    pub fn run(self) -> Result<()> {
        let options = self.moment.options(None)?;
        let options = options.exclude_reconstructed(self.exclude_reconstructed);
        let rows = self.series.with(&options, Library::vintages)?;
        self.output.write(&rows)
    }
}

/// Show every value that each valid_time has had
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb history s.vdb macro GDP --from 2008-10-01 --to 2008-10-01")]
pub struct History {
    #[command(flatten)]
    series: ManySeries,
    /// Show every row that each vintage stated, changed or not
    #[arg(long)]
    stated: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl History {
    pub fn run(self) -> Result<()> {
        let options = self.selection.options(None)?.stated(self.stated);
        (self.series).scan(Asked::History, &options, |rows| {
            self.output.write_scan(rows)
        })
    }
}

/// Show the rows added, revised and removed between two as_of
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb diff s.vdb macro GDP --since 2009-02-01 --as-of 2009-03-01")]
pub struct Diff {
    #[command(flatten)]
    series: Series,
    /// The earlier as_of
    #[arg(long, value_name = "T")]
    since: Time,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl Diff {
    pub fn run(self) -> Result<()> {
        let options = self.selection.options(None)?;
        let rows = self.series.with(&options, |library, symbol, options| {
            library.diff(symbol, self.since, options)
        })?;
        self.output.write(&rows)
    }
}

/// Show every contract of a curve as it was known
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb curve s.vdb crude --as-of 2026-05-15")]
pub struct Curve {
    #[command(flatten)]
    store: Reader,
    /// The curve's name in the symbology
    commodity: String,
    #[command(flatten)]
    selection: SelectionAhead,
    #[command(flatten)]
    origins: Origins,
    #[command(flatten)]
    output: Output,
}

impl Curve {
    pub fn run(self) -> Result<()> {
        let options = self
            .selection
            .options(None)?
            .provenance(self.origins.provenance);
        let rows = self
            .store
            .with(|store| store.read_curve(&self.commodity, &options))?;
        self.output.write(&rows)
    }
}
