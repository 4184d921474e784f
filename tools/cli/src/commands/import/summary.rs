//! What an import tells of its files: how they were understood, and what in them may be a slip.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use vintagedb::internals::type_name;
use vintagedb::{Result, Time};
use vintagedb_tables::Reading;

use super::roles::Long;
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
    /// Of the first sheet: its file, its column of times, and its first rows.
    first: Option<(String, String, RecordBatch)>,
    names_ends: bool,
    /// Why rows were dropped, where they differ from the one that was kept.
    pub collision: Option<String>,
}

impl Summary {
    pub fn add(&mut self, long: &Long, reading: &Reading) -> Result<()> {
        self.rows += long.frame.num_rows() as u64;
        self.valid_times.widen(long.frame.column(0).as_primitive::<TimestampNanosecondType>().values());
        if let Some(as_of) = &long.as_of {
            self.as_of.widen(as_of.array.values());
        }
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

    /// Whether the files give the as_of.
    pub fn has_as_of(&self) -> bool {
        self.as_of.0.is_some()
    }

    pub fn warn(&self) {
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
