//! The commands that a backtest uses.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, RecordBatch};
use vintagedb::internals::duration;
use vintagedb::{ErrorKind, JoinOptions, Library, Match, Result, Time};
use vintagedb_tables::{Meaning, Reading, Sheet, ValidTimes, read_bytes};

use super::access::{Reader, Writer};
use super::read::{Origins, Part, PartAhead, Series};
use crate::console::{say, warn};
use crate::output::Output;

/// Show every value that each valid_time has had
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb history s.vdb macro GDP --from 2008-10-01 --to 2008-10-01")]
pub struct History {
    #[command(flatten)]
    series: Series,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    output: Output,
}

impl History {
    pub fn run(self) -> Result<()> {
        self.output.write(&self.series.with(&self.part.options(None)?, Library::history)?)
    }
}

/// Show the rows added, revised and removed between two as_of
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb diff s.vdb macro GDP --since 2009-02-01 --as-of 2009-03-01")]
pub struct Diff {
    #[command(flatten)]
    series: Series,
    /// The earlier as_of
    #[arg(long, value_name = "T")]
    since: Time,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    output: Output,
}

impl Diff {
    pub fn run(self) -> Result<()> {
        self.output.write(
            &self.series.with(&self.part.options(None)?, |library, symbol, options| {
                library.diff(symbol, self.since, options)
            })?,
        )
    }
}

/// For each request, show the row as known at that request's own as_of
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb join s.vdb power.load decisions.csv -o features.parquet")]
pub struct Join {
    #[command(flatten)]
    store: Reader,
    /// The library to look in
    library: String,
    /// A file with the columns symbol, as_of and optionally valid_time
    requests: PathBuf,
    /// exact, or backward for the newest row at or before the valid_time, as requests without one do from their as_of
    #[arg(long = "match", value_name = "HOW", default_value = "exact")]
    matching: Match,
    /// How much older than asked a row that is matched backward may be, such as 3h
    #[arg(long, value_name = "LENGTH", value_parser = duration)]
    tolerance: Option<Duration>,
    #[command(flatten)]
    part: Part,
    #[command(flatten)]
    origins: Origins,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    output: Output,
}

impl Join {
    fn frame(&self, sheet: &Sheet) -> Result<RecordBatch> {
        let (symbol, as_of, time) =
            (sheet.require("symbol", "a join")?, sheet.require("as_of", "a join")?, sheet.find("valid_time"));
        let mut times = ValidTimes::new(&self.reading);
        let (helpers, valid_times) =
            (times.helpers(sheet)?, time.map(|at| times.read(sheet, at, &[symbol, as_of])).transpose()?);
        let column = |at: usize| match at {
            _ if at == symbol => self.reading.text(sheet, at).map(|array| ("symbol", array)),
            _ if at == as_of => self
                .reading
                .times(sheet, at, Meaning::AsOf(None))
                .map(|times| ("as_of", Arc::new(times.array) as ArrayRef)),
            _ if Some(at) == time
                && let Some(times) = &valid_times =>
            {
                Ok(("valid_time", Arc::new(times.clone()) as ArrayRef))
            }
            _ => self.reading.values(sheet, at).map(|array| (sheet.columns[at].name.as_str(), array)),
        };
        Ok(RecordBatch::try_from_iter(
            (0..sheet.columns.len())
                .filter(|at| !helpers.contains(&Some(*at)))
                .map(column)
                .collect::<Result<Vec<_>>>()?,
        )?)
    }

    pub fn run(self) -> Result<()> {
        let sheet = self.reading.read(std::slice::from_ref(&self.requests))?;
        let (requests, mut options) = (
            self.frame(&sheet)?,
            JoinOptions::new()
                .matching(self.matching)
                .read(self.part.options(self.reading.tz.as_deref())?.provenance(self.origins.provenance)),
        );
        self.reading.warnings.take().iter().for_each(warn);
        options.tolerance = self.tolerance;
        let at_commit = options.read.as_ref().and_then(|read| read.at_commit.as_ref());
        let joined =
            self.store.with(|store| store.library_at(&self.library, at_commit)?.asof_join(&requests, &options));
        self.output.write(
            &joined.map_err(|error| if error.row().is_some() { sheet.blame(error.row(), error) } else { error })?,
        )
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
    part: PartAhead,
    #[command(flatten)]
    origins: Origins,
    #[command(flatten)]
    output: Output,
}

impl Curve {
    pub fn run(self) -> Result<()> {
        let options = self.part.options(None)?.provenance(self.origins.provenance);
        self.output.write(&self.store.with(|store| store.read_curve(&self.commodity, &options))?)
    }
}

/// Load instrument ids, prefix rules and curves from a TOML file, or show them
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb symbology s.vdb symbology.toml")]
pub struct Symbology {
    #[command(flatten)]
    store: Writer,
    /// The file that replaces the symbology. Without it, the symbology is shown
    file: Option<PathBuf>,
}

impl Symbology {
    pub fn run(self) -> Result<()> {
        let Some(file) = &self.file else {
            let toml = Reader { store: self.store.store }.with(|store| store.symbology())?;
            return crate::console::unless_closed(write!(std::io::stdout(), "{}", toml.unwrap_or_default()));
        };
        let toml = String::from_utf8(read_bytes(file, 64 << 20)?)
            .map_err(|_| invalid!("{} is not UTF-8, as TOML must be; save it so", file.display()))?;
        let commit = self.store.with_new(false, |store| store.load_symbology(&toml));
        match commit.map_err(|error| {
            if error.kind() == ErrorKind::InvalidInput { error.within(file.display()) } else { error }
        })? {
            Some(commit) => say(format_args!("commit {commit}: loaded the symbology")),
            None => say("nothing to commit: the symbology is unchanged"),
        }
        Ok(())
    }
}
