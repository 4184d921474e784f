//! What an import tells of its files: how they were understood, and what in them may be a slip.

use std::collections::BTreeSet;

use arrow_array::cast::AsArray;
use arrow_array::types::{TimestampMillisecondType, TimestampNanosecondType};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use vintagedb::internals::type_name;
use vintagedb::{Result, Time};
use vintagedb_tables::Reading;

use super::roles::{Long, PROVENANCE};
use crate::console::{counted, say, warn};
use crate::output::Output;

const SHOWN_ROWS: usize = 5;

/// The first and last of some times.
#[derive(Default, Clone, Copy)]
struct Span(Option<(i64, i64)>);

impl Span {
    fn widen(&mut self, times: &[i64]) {
        self.0 = times.iter().fold(self.0, |span, time| {
            Some(span.map_or((*time, *time), |(first, last)| (first.min(*time), last.max(*time))))
        });
    }

    fn words(self) -> String {
        self.0
            .map_or("none".into(), |(first, last)| format!("{} to {}", Time::from_nanos(first), Time::from_nanos(last)))
    }
}

#[derive(Default)]
pub struct Summary {
    rows: u64,
    valid_times: Span,
    as_of: Span,
    has_days: bool,
    /// The value columns that hold a time after their row's as_of.
    from_the_future: BTreeSet<String>,
    /// Of the first sheet: its file, its column of times, and its first rows.
    first: Option<(String, String, RecordBatch)>,
    names_ends: bool,
    /// Why rows were dropped, where they differ from the one that was kept.
    pub collision: Option<String>,
}

impl Summary {
    pub fn add(&mut self, long: &Long, reading: &Reading, one_as_of: Option<Time>) -> Result<()> {
        self.rows += long.frame.num_rows() as u64;
        self.valid_times.widen(long.frame.column(0).as_primitive::<TimestampNanosecondType>().values());
        if let Some(as_of) = &long.as_of {
            self.as_of.widen(as_of.array.values());
            self.has_days |= as_of.has_days;
        }
        let one_as_of = one_as_of.unwrap_or_else(Time::now).nanos();
        let as_of_millis =
            |row| long.as_of.as_ref().map_or(one_as_of, |times| times.array.value(row)).div_euclid(1_000_000);
        let runs_past = |array: &ArrayRef| {
            let zone = if let DataType::Timestamp(_, zone) = array.data_type() { zone.clone() } else { None };
            let millis = array
                .data_type()
                .is_temporal()
                .then(|| arrow_cast::cast(array, &DataType::Timestamp(TimeUnit::Millisecond, zone)).ok());
            millis.flatten().is_some_and(|millis| {
                millis
                    .as_primitive::<TimestampMillisecondType>()
                    .iter()
                    .enumerate()
                    .any(|(row, time)| time > Some(as_of_millis(row)))
            })
        };
        let columns =
            long.frame.schema_ref().fields().iter().map(|field| field.name()).zip(long.frame.columns()).skip(1);
        let future = columns.filter(|(name, array)| !PROVENANCE.contains(&name.as_str()) && runs_past(array));
        self.from_the_future.extend(future.map(|(name, _)| name.clone()));
        if self.first.is_none() {
            let (sheet, name) = (&long.sheet, &long.sheet.columns[long.time].name);
            let hours =
                reading.hour_column.as_ref().map_or(String::new(), |hours| format!(" with the hours of {hours:?}"));
            let ends = if reading.hour_ending.is_some() { ", as the ends of periods" } else { "" };
            let zone = reading.zone_of(sheet, long.time)?;
            let times = format!(
                "column {name:?}{hours}{ends}, in {} where no zone is stated",
                zone.iana_name().unwrap_or("UTC")
            );
            let titles = format!("{name} {hours}").to_lowercase().replace(['_', '-', ' '], "");
            self.names_ends = reading.hour_ending.is_none() && titles.contains("hourending");
            let rows = long.frame.slice(0, long.frame.num_rows().min(SHOWN_ROWS));
            self.first = Some((format!("{}: {}", sheet.file(), sheet.format()), times, rows));
        }
        Ok(())
    }

    /// The first as_of that the files give, and whether any was a date alone.
    pub fn earliest_as_of(&self) -> Option<(Time, bool)> {
        self.as_of.0.map(|(first, _)| (Time::from_nanos(first), self.has_days))
    }

    pub fn warn(&self) {
        for name in &self.from_the_future {
            warn(format_args!(
                "column {name:?} holds times after their row's as_of, so it may tell the future; leave it out with --columns"
            ));
        }
        if self.names_ends {
            warn(
                "the header says that hours are named by their end, and they are stored as they are; give --hour-ending to store their start",
            );
        }
    }

    pub fn show(&self, files: usize) -> Result<()> {
        let Some((file, times, rows)) = &self.first else { return Ok(()) };
        say(format_args!("{file}{}", if files > 1 { format!("; the first of {files} files") } else { String::new() }));
        say(format_args!("valid_time: {times}; {}", self.valid_times.words()));
        if self.as_of.0.is_some() {
            say(format_args!("as_of: {}", self.as_of.words()));
        }
        let fields = rows
            .schema_ref()
            .fields()
            .iter()
            .map(|field| format!("{} ({})", field.name(), type_name(field.data_type())));
        say(format_args!("{} of {}", counted(self.rows, "row"), fields.collect::<Vec<_>>().join(", ")));
        Output::default().write(rows)
    }
}
