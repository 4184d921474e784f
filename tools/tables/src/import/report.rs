//! What an import tells: what it stored, how its files were understood, and what in them may be a
//! slip.

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use vintagedb::internals::type_name;
use vintagedb::{LoadReceipt, Result, Time};

use super::alike::SymbolNames;
use super::frame::Frame;
use crate::{Reading, Sheet, Warnings, counted};

const PREVIEW_ROWS: usize = 5;

#[derive(Debug, Default)]
pub struct Report {
    pub receipt: LoadReceipt,
    /// `None` for a dry run, and where nothing was written.
    pub commit: Option<u64>,
    pub files: usize,
    /// The rows that were given to the engine.
    pub rows: u64,
    /// `None` where there are no rows.
    valid_times: Option<TimeRange>,
    /// `None` where the files give no as_of.
    as_of: Option<TimeRange>,
    preview: Option<Preview>,
    /// Why rows were dropped, where they differ from the one that was kept.
    pub(super) collision: Option<String>,
    pub(super) symbols: SymbolNames,
}

/// The first and the last of some times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct TimeRange {
    first: Time,
    last: Time,
}

/// How the first file was understood.
#[derive(Debug)]
struct Preview {
    file: String,
    format: String,
    /// Where the valid times come from, in words.
    time_source: Option<String>,
    /// Its first rows, as the engine gets them.
    rows: RecordBatch,
    /// Whether a header says "hour ending", and the times were not read so.
    ignores_hour_ending: bool,
}

fn range_in_words(range: Option<TimeRange>) -> String {
    match range {
        Some(TimeRange { first, last }) => format!("{first} to {last}"),
        None => "none".into(),
    }
}

fn widened(range: Option<TimeRange>, nanos: &[i64]) -> Option<TimeRange> {
    let Some(least) = nanos.iter().min() else {
        return range;
    };
    let most = nanos.iter().max().unwrap_or(least);
    let first = Time::from_nanos(*least);
    let last = Time::from_nanos(*most);
    Some(match range {
        Some(range) => TimeRange {
            first: range.first.min(first),
            last: range.last.max(last),
        },
        None => TimeRange { first, last },
    })
}

fn says_hour_ending(headers: &str) -> bool {
    let letters = headers.to_lowercase().replace(['_', '-', ' '], "");
    letters.contains("hourending")
}

impl Preview {
    fn without_times(sheet: &Sheet, rows: &RecordBatch) -> Self {
        Self {
            file: sheet.file().into(),
            format: sheet.format().into(),
            time_source: None,
            rows: rows.slice(0, rows.num_rows().min(PREVIEW_ROWS)),
            ignores_hour_ending: false,
        }
    }

    fn of(frame: &Frame, reading: &Reading) -> Result<Self> {
        let sheet = &frame.sheet;
        let name = &sheet.columns[frame.time_column].name;
        let hours = match &reading.hour_column {
            Some(hours) => format!(" with the hours of {hours:?}"),
            None => String::new(),
        };
        let intervals = match &reading.interval_column {
            Some(intervals) => format!(", in the intervals of {intervals:?}"),
            None => String::new(),
        };
        let are_ends = reading.hour_ending.is_some();
        let ends = if are_ends {
            ", as the ends of periods"
        } else {
            ""
        };
        let zone = reading.zone_of(sheet, frame.time_column)?;
        let zone = zone.iana_name().unwrap_or("UTC");
        let source = format!("column {name:?}{hours}{ends}{intervals}");
        Ok(Self {
            time_source: Some(format!("{source}, in {zone} where no zone is stated")),
            ignores_hour_ending: !are_ends && says_hour_ending(&format!("{name} {hours}")),
            ..Self::without_times(sheet, &frame.batch)
        })
    }
}

impl Report {
    /// That of files which were read whole, and gave these rows.
    pub(super) fn of_whole(files: usize, sheet: &Sheet, rows: &RecordBatch) -> Self {
        Self {
            files,
            rows: rows.num_rows() as u64,
            preview: Some(Preview::without_times(sheet, rows)),
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, frame: &Frame, reading: &Reading) -> Result<()> {
        self.rows += frame.batch.num_rows() as u64;
        self.valid_times = widened(self.valid_times, frame.valid_times());
        if let Some(as_of) = &frame.as_of {
            self.as_of = widened(self.as_of, as_of.array.values());
        }
        if self.preview.is_none() {
            self.preview = Some(Preview::of(frame, reading)?);
        }
        if let Some(symbol) = &frame.options.symbol {
            self.symbols.add(symbol);
        }
        let names = frame.options.symbol_column.iter().flatten();
        let columns = names.filter_map(|name| frame.batch.column_by_name(name));
        self.symbols.add_rows(&Vec::from_iter(columns))
    }

    /// The first rows, as the engine gets them.
    pub fn first_rows(&self) -> Option<RecordBatch> {
        let rows = &self.preview.as_ref()?.rows;
        // The names of melted columns are a dictionary, which may have a name twice.
        let plain = |column: &ArrayRef| match column.as_any_dictionary_opt() {
            Some(names) => {
                arrow_cast::cast(column, names.values().data_type()).unwrap_or(column.clone())
            }
            None => column.clone(),
        };
        let names = rows.schema_ref().fields().iter().map(|field| field.name());
        RecordBatch::try_from_iter(names.zip(rows.columns().iter().map(plain))).ok()
    }

    /// How the files were understood, in a few lines.
    pub fn layout(&self) -> Vec<String> {
        let Some(preview) = &self.preview else {
            return Vec::new();
        };
        let mut lines = vec![format!("{}: {}", preview.file, preview.format)];
        if self.files > 1 {
            lines[0] += &format!("; the first of {} files", self.files);
        }
        if let Some(source) = &preview.time_source {
            let range = range_in_words(self.valid_times);
            lines.push(format!("valid_time: {source}; {range}"));
        }
        if self.as_of.is_some() {
            lines.push(format!("as_of: {}", range_in_words(self.as_of)));
        }
        let fields = preview.rows.schema_ref().fields().iter();
        let columns = fields.map(|it| format!("{} ({})", it.name(), type_name(it.data_type())));
        let columns = Vec::from_iter(columns).join(", ");
        lines.push(format!("{} of {columns}", counted(self.rows, "row")));
        lines
    }

    /// Tells of rows that were not stored, or that may be stored an hour late.
    pub(super) fn warn(&self, warnings: &Warnings) {
        let receipt = &self.receipt;
        if receipt.written > 0 && (self.preview.as_ref()).is_some_and(|it| it.ignores_hour_ending) {
            warnings.say(
                "the header says that hours are named by their end, and they are stored as they \
                 are; give --hour-ending to store their start",
            );
        }
        if receipt.differing > 0 {
            warnings.say(format_args!(
                "the store keeps {} with the same as_of but different content; \
                 give --force to replace what it has",
                counted(receipt.differing, "vintage")
            ));
        }
        if receipt.duplicates_dropped > 0 {
            let count = counted(receipt.duplicates_dropped, "row");
            let advice = self.advice_on_dropped_rows().map(|it| format!("; {it}"));
            warnings.say(format_args!(
                "{count} dropped, where a later row has the same symbol, as_of and valid_time{}",
                advice.unwrap_or_default()
            ));
        }
    }

    /// How the rows that were dropped as duplicates might be kept.
    fn advice_on_dropped_rows(&self) -> Option<&str> {
        if let Some(collision) = &self.collision {
            return Some(collision);
        }
        let joins_files = self.files > 1 && self.as_of.is_none();
        joins_files.then_some("if each file is a release of its own, give --as-of-from-name")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_grows_to_hold_all_times() {
        assert_eq!(widened(None, &[]), None);
        let range = widened(widened(None, &[5, 9, 7]), &[3, 4]);
        let expected = TimeRange {
            first: Time::from_nanos(3),
            last: Time::from_nanos(9),
        };
        assert_eq!(widened(range, &[]), Some(expected));
    }
}
