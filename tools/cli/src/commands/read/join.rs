//! `vintagedb join`.

use std::path::PathBuf;
use std::time::Duration;

use vintagedb::internals::duration;
use vintagedb::{Ahead, JoinOptions, Match, OnMissing, Result};

use super::requests::{Key, answered};
use super::selection::{Origins, Selection};
use crate::commands::access::Reader;
use crate::commands::reading::ReadingFlags;
use crate::output::Output;

/// For each request, show the row as known at that request's own as_of
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb join s.vdb power.load decisions.csv -o features.parquet")]
pub struct Join {
    #[command(flatten)]
    store: Reader,
    /// The library to look in
    library: String,
    /// A file with the columns symbol, as_of, any keys, and optionally valid_time
    requests: PathBuf,
    /// exact, or backward for the newest row at or before the valid_time, as requests without one
    /// do from their as_of [default: exact, and for events backward]
    #[arg(long = "match", value_name = "HOW")]
    matching: Option<Match>,
    /// How much older than asked a row that is matched backward may be, such as 3h
    #[arg(long, value_name = "LENGTH", value_parser = duration)]
    tolerance: Option<Duration>,
    /// Make each as_of from the valid_time: "24h", or "12:00 Europe/Berlin the day before"
    #[arg(long, value_name = "WHEN")]
    ahead: Option<Ahead>,
    /// What a symbol that the library lacks gives: error or null [default: error]
    #[arg(long, value_name = "WHAT")]
    missing: Option<OnMissing>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    origins: Origins,
    #[command(flatten)]
    reading: ReadingFlags,
    #[command(flatten)]
    output: Output,
}

impl Join {
    pub fn run(self) -> Result<()> {
        let reading = self.reading.reading();
        let sheet = reading.read(std::slice::from_ref(&self.requests))?;
        let read = self
            .selection
            .options(reading.tz.as_deref())?
            .provenance(self.origins.provenance);
        let at_commit = read.at_commit.clone();
        let mut options = JoinOptions::new().read(read);
        options.matching = self.matching;
        options.tolerance = self.tolerance;
        options.ahead = self.ahead;
        options.missing = self.missing;
        let joined = self.store.with(|store| {
            let library = store.library_at(&self.library, at_commit.as_ref())?;
            let keys = Key::of_library(&library)?;
            for key in &keys {
                sheet.require(&key.name, "a join on its keys")?;
            }
            let join = |requests: &_| library.asof_join(requests, &options);
            answered(&sheet, &reading, &keys, options.ahead.is_some(), join)
        })?;
        self.output.write(&joined)
    }
}
