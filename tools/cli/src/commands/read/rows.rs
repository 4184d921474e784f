//! The commands that show the rows and vintages of series.

use vintagedb::internals::{Asked, Scan, scan, scan_one};
use vintagedb::{Library, ReadOptions, Result, Store, Time};

use super::selection::{Moment, Origins, Selection, SelectionAhead};
use super::series::{Series, chosen_symbols, instrument};
use crate::commands::access::Reader;
use crate::output::Output;

/// Show series as they were known
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb read s.vdb macro GDP --as-of 2019-01-01 --from 2018-01-01")]
pub struct Read {
    #[command(flatten)]
    store: Reader,
    /// The library to read from, or an instrument id
    library: String,
    /// One symbol; or several, or none for all, which adds a symbol column
    #[arg(value_name = "SYMBOL")]
    symbols: Vec<String>,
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
        self.store
            .with(|store| self.output.write_scan(&self.rows(store, &options)?))
    }

    fn rows(&self, store: &Store, options: &ReadOptions) -> Result<Scan> {
        let at_commit = options.at_commit.as_ref();
        if self.symbols.is_empty()
            && let Some((library, symbol)) = instrument(store, &self.library, at_commit)
        {
            return self.rows_of(&store.library_at(&library, at_commit)?, &[symbol], options);
        }
        self.rows_of(
            &store.library_at(&self.library, at_commit)?,
            &self.symbols,
            options,
        )
    }

    fn rows_of(
        &self,
        library: &Library,
        symbols: &[String],
        options: &ReadOptions,
    ) -> Result<Scan> {
        match symbols {
            [symbol] if self.first_release => {
                scan_one(library, symbol, Asked::FirstRelease, options)
            }
            _ if self.first_release => Err(invalid!("--first-release reads one symbol; name it")),
            [symbol] => scan_one(library, symbol, Asked::Known, options),
            _ => scan(
                library,
                chosen_symbols(symbols).as_deref(),
                Asked::Known,
                options,
            ),
        }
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
    #[command(flatten)]
    output: Output,
}

impl Vintages {
    pub fn run(self) -> Result<()> {
        let options = self.moment.options(None)?;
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
    series: Series,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    output: Output,
}

impl History {
    pub fn run(self) -> Result<()> {
        let options = self.selection.options(None)?;
        self.series.with(&options, |library, symbol, options| {
            self.output
                .write_scan(&scan_one(library, symbol, Asked::History, options)?)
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
