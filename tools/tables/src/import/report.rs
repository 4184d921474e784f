//! What an import tells: what it stored, how its files were understood, and what in them may be a
//! slip.

use arrow_array::RecordBatch;
use vintagedb::{LoadReceipt, Result, Time};

use super::frame::Frame;
use crate::Reading;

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
    pub valid_times: Option<TimeRange>,
    /// `None` where the files give no as_of.
    pub as_of: Option<TimeRange>,
    pub preview: Option<Preview>,
    /// Why rows were dropped, where they differ from the one that was kept.
    pub(super) collision: Option<String>,
}

/// The first and the last of some times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeRange {
    pub first: Time,
    pub last: Time,
}

/// How the first file was understood.
#[derive(Debug)]
pub struct Preview {
    pub file: String,
    pub format: String,
    /// Where the valid times come from, in words.
    pub time_source: String,
    /// Its first rows, as the engine gets them.
    pub rows: RecordBatch,
    /// Whether a header says "hour ending", and the times were not read so.
    ignores_hour_ending: bool,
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
    fn of(frame: &Frame, reading: &Reading) -> Result<Self> {
        let sheet = &frame.sheet;
        let name = &sheet.columns[frame.time_column].name;
        let hours = match &reading.hour_column {
            Some(hours) => format!(" with the hours of {hours:?}"),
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
        Ok(Self {
            file: sheet.file().into(),
            format: sheet.format().into(),
            time_source: format!("column {name:?}{hours}{ends}, in {zone} where no zone is stated"),
            rows: frame
                .batch
                .slice(0, frame.batch.num_rows().min(PREVIEW_ROWS)),
            ignores_hour_ending: !are_ends && says_hour_ending(&format!("{name} {hours}")),
        })
    }
}

impl Report {
    pub(super) fn add(&mut self, frame: &Frame, reading: &Reading) -> Result<()> {
        self.rows += frame.batch.num_rows() as u64;
        self.valid_times = widened(self.valid_times, frame.valid_times());
        if let Some(as_of) = &frame.as_of {
            self.as_of = widened(self.as_of, as_of.array.values());
        }
        if self.preview.is_none() {
            self.preview = Some(Preview::of(frame, reading)?);
        }
        Ok(())
    }

    /// What to say where the times that were written may be an hour late.
    pub fn hour_ending_warning(&self) -> Option<&'static str> {
        let preview = self.preview.as_ref()?;
        if self.receipt.written == 0 || !preview.ignores_hour_ending {
            return None;
        }
        Some(
            "the header says that hours are named by their end, and they are stored as they are; \
             give --hour-ending to store their start",
        )
    }

    /// How the rows that were dropped as duplicates might be kept.
    pub fn advice_on_dropped_rows(&self) -> Option<&str> {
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
