//! `vintagedb join`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, RecordBatch};
use vintagedb::internals::{duration, stored_columns};
use vintagedb::{JoinOptions, Library, Match, Result};
use vintagedb_tables::{Meaning, Reading, Sheet, ValidTimes};

use super::selection::{Origins, Selection};
use crate::commands::access::Reader;
use crate::commands::reading::ReadingFlags;
use crate::console::warn;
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
        let joined = self.store.with(|store| {
            let library = store.library_at(&self.library, at_commit.as_ref())?;
            let requests = requests_in(&sheet, &reading, &library)?;
            for warning in reading.warnings.take() {
                warn(warning);
            }
            library.asof_join(&requests, &options)
        });
        match joined {
            Ok(rows) => self.output.write(&rows),
            Err(error) if error.row().is_some() => Err(sheet.blame(error.row(), error)),
            Err(error) => Err(error),
        }
    }
}

/// The sheet's columns in their order and their types, without those that only help to read times.
fn requests_in(sheet: &Sheet, reading: &Reading, library: &Library) -> Result<RecordBatch> {
    let symbol = sheet.require("symbol", "a join")?;
    let as_of = sheet.require("as_of", "a join")?;
    let valid_time = sheet.find("valid_time");
    let mut keys = keys_in(sheet, reading, library)?;
    let mut times = ValidTimes::new(reading);
    let helpers = times.helpers(sheet)?;
    let valid_times = match valid_time {
        Some(at) => {
            let series: Vec<usize> = keys.keys().copied().chain([symbol, as_of]).collect();
            Some(times.read(sheet, at, &series)?)
        }
        None => None,
    };

    let mut columns: Vec<(&str, ArrayRef)> = Vec::new();
    for (at, column) in sheet.columns.iter().enumerate() {
        if helpers.contains(&Some(at)) {
            continue;
        }
        if let Some(key) = keys.remove(&at) {
            columns.push(key);
        } else if at == symbol {
            columns.push(("symbol", reading.text(sheet, at)?));
        } else if at == as_of {
            let as_ofs = reading.times(sheet, at, Meaning::AsOf(None))?;
            columns.push(("as_of", Arc::new(as_ofs.array)));
        } else if Some(at) == valid_time
            && let Some(valid_times) = &valid_times
        {
            columns.push(("valid_time", Arc::new(valid_times.clone())));
        } else {
            columns.push((&column.name, reading.values(sheet, at)?));
        }
    }
    Ok(RecordBatch::try_from_iter(columns)?)
}

/// The library's keys by their places in the sheet. One that is stored as text is read as text.
fn keys_in<'a>(
    sheet: &Sheet,
    reading: &Reading,
    library: &'a Library,
) -> Result<HashMap<usize, (&'a str, ArrayRef)>> {
    let mut keys = HashMap::new();
    if library.keys().is_empty() {
        return Ok(keys);
    }
    let stored = stored_columns(library)?;
    for name in library.keys() {
        let at = sheet.require(name, "a join on its keys")?;
        let is_text = stored.contains(&(name.clone(), "text".into()));
        keys.insert(
            at,
            (
                name.as_str(),
                if is_text {
                    reading.text(sheet, at)?
                } else {
                    reading.key(sheet, at)?
                },
            ),
        );
    }
    Ok(keys)
}
