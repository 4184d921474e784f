//! The valid times of a table's rows.

use std::collections::HashSet;

use arrow_array::{Array, ArrayRef, LargeStringArray, TimestampNanosecondArray};
use vintagedb::internals::Civil;
use vintagedb::{Period, Result};

use super::clock::{Clock, Helpers};
use super::clock_changes::ClockChanges;
use super::hours::seems_hours;
use crate::sheet::Column;
use crate::{Reading, Sheet};

/// Reads the valid times of the sheets of one table, one sheet after another.
pub struct ValidTimes<'a> {
    reading: &'a Reading,
    changes: ClockChanges,
    /// Whether each file is a vintage of its own, and so counts the repeated hour anew.
    pub(crate) are_files_apart: bool,
    /// The first time that was written with an offset from UTC, where no zone was given.
    pub(crate) with_offset: Option<String>,
}

/// What tells the series of a sheet apart.
struct SeriesKeys<'a> {
    sheet: &'a Sheet,
    columns: &'a [usize],
    /// Empty where a series goes on from file to file.
    file: &'a str,
}

impl SeriesKeys<'_> {
    fn name(&self, row: usize) -> String {
        let mut name = String::new();
        for column in self.columns {
            name += &self.sheet.cell(*column, row);
            name.push('\0');
        }
        name + self.file
    }
}

/// A column of numbers, typed or not.
struct NumberColumn<'a> {
    array: &'a ArrayRef,
    texts: Option<LargeStringArray>,
}

impl<'a> NumberColumn<'a> {
    fn of(column: &'a Column) -> Option<Self> {
        let holds_numbers = if column.is_untyped {
            column.evidence.is_mostly_numbers()
        } else {
            column.array.data_type().is_numeric()
        };
        holds_numbers.then(|| Self {
            array: &column.array,
            texts: column.texts(),
        })
    }

    fn is_missing(&self, row: usize, reading: &Reading) -> bool {
        let is_marked = |texts: &LargeStringArray| reading.is_missing(texts.value(row));
        self.array.is_null(row) || self.texts.as_ref().is_some_and(is_marked)
    }
}

/// Refuses dates that repeat within a series beside a column of hours, of which one row a day
/// would be kept.
fn check_no_hours_are_lost(series: &SeriesKeys, days: &[i64]) -> Result<()> {
    let sheet = series.sheet;
    let Some(hours) = (0..sheet.columns.len()).find(|at| seems_hours(sheet, *at)) else {
        return Ok(());
    };
    let mut seen = HashSet::new();
    for (row, day) in days.iter().enumerate() {
        if !seen.insert((series.name(row), day)) {
            let error = invalid!(
                "the date repeats, and column {:?} seems to hold its hours; \
                 name it with --hour-column",
                sheet.columns[hours].name
            );
            return Err(sheet.blame(Some(row), error));
        }
    }
    Ok(())
}

impl<'a> ValidTimes<'a> {
    pub fn new(reading: &'a Reading) -> Self {
        Self {
            reading,
            changes: ClockChanges::default(),
            are_files_apart: false,
            with_offset: None,
        }
    }

    /// Says that the rows are events, of which any number may have one time.
    pub(crate) fn of_events(mut self, are_events: bool) -> Self {
        self.changes.are_events = are_events;
        self
    }

    /// The columns that only help to tell the time.
    pub fn helpers(&self, sheet: &Sheet) -> Result<[Option<usize>; 3]> {
        Helpers::find(self.reading, sheet).map(Helpers::columns)
    }

    /// The sheet without the rows that have no number and lie in the hour that spring skips.
    /// `keys` hold no values.
    pub fn without_skipped(&self, sheet: Sheet, at: usize, keys: &[usize]) -> Result<Sheet> {
        match self.rows_to_keep(&sheet, at, keys)? {
            Some(kept) if kept.contains(&false) => sheet.filter(kept),
            _ => Ok(sheet),
        }
    }

    /// `None` where no row could be dropped.
    fn rows_to_keep(&self, sheet: &Sheet, at: usize, keys: &[usize]) -> Result<Option<Vec<bool>>> {
        let clock = Clock::new(self.reading, sheet, at)?;
        if clock.zone.to_fixed_offset().is_ok() {
            return Ok(None);
        }
        let helpers = clock.helpers.columns();
        let mut numbers = Vec::new();
        for (other, column) in sheet.columns.iter().enumerate() {
            let is_key = other == at || keys.contains(&other) || helpers.contains(&Some(other));
            if !is_key {
                numbers.extend(NumberColumn::of(column));
            }
        }
        if numbers.is_empty() {
            return Ok(None);
        }
        let is_blank = |row| {
            numbers
                .iter()
                .all(|column| column.is_missing(row, self.reading))
        };
        let is_kept = |row| !is_blank(row) || !clock.is_skipped(row);
        Ok(Some((0..sheet.rows()).map(is_kept).collect()))
    }

    /// The start of each row's period. Rows with the same cells in the columns `keys` are one
    /// series, in which the second of two equal clock times in autumn is the later hour.
    pub fn read(
        &mut self,
        sheet: &Sheet,
        at: usize,
        keys: &[usize],
    ) -> Result<TimestampNanosecondArray> {
        let clock = Clock::new(self.reading, sheet, at)?;
        self.changes.learn_summer_flag(&clock);
        let file = if self.are_files_apart {
            sheet.file()
        } else {
            ""
        };
        // Each interval meets the repeated hour by itself.
        let intervals = clock.helpers.intervals.map(|it| it.column);
        let series = SeriesKeys {
            sheet,
            columns: &[keys, intervals.as_slice()].concat(),
            file,
        };

        let mut nanos = Vec::with_capacity(sheet.rows());
        let mut previous: Option<(Civil, Period)> = None;
        for row in 0..sheet.rows() {
            let start = self.changes.start(&clock, row, &|| series.name(row))?;
            let period = match previous.as_ref().filter(|(it, _)| *it == start) {
                Some((_, period)) => *period,
                None => {
                    self.note_offset(&start);
                    clock.place(row, &start)?
                }
            };
            nanos.push(clock.instant(row, period)?);
            previous = Some((start, period));
        }
        if clock.has_dates_alone && !nanos.is_empty() && !self.changes.are_events {
            check_no_hours_are_lost(&series, &nanos)?;
        }
        Ok(TimestampNanosecondArray::from(nanos).with_timezone("UTC"))
    }

    fn note_offset(&mut self, start: &Civil) {
        if self.with_offset.is_none() && self.reading.tz.is_none() {
            let time = start.with_offset();
            self.with_offset = time.map(|time| time.strftime("%FT%T%:z").to_string());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::testing::{sheet_of, valid_times};

    fn berlin() -> Reading {
        Reading {
            tz: Some("Europe/Berlin".into()),
            ..Reading::default()
        }
    }

    #[test]
    fn the_second_of_two_equal_times_in_autumn_is_the_later() -> Result<()> {
        let sheet = sheet_of(&berlin(), "t,v\n2024-10-27 02:00,1\n2024-10-27 02:00,2\n")?;
        let expected = ["2024-10-27T00:00:00Z", "2024-10-27T01:00:00Z"];
        assert_eq!(valid_times(&berlin(), &sheet)?, expected);
        Ok(())
    }

    #[test]
    fn a_blank_row_in_the_hour_that_spring_skips_is_dropped() -> Result<()> {
        let reading = berlin();
        let sheet = sheet_of(&reading, "t,v\n2024-03-31 02:00,\n2024-03-31 03:00,2\n")?;
        let sheet = ValidTimes::new(&reading).without_skipped(sheet, 0, &[])?;
        assert_eq!(valid_times(&reading, &sheet)?, ["2024-03-31T01:00:00Z"]);
        Ok(())
    }

    #[test]
    fn an_hour_that_is_named_by_its_end_is_stored_by_its_start() -> Result<()> {
        let reading = Reading {
            hour_column: Some("h".into()),
            hour_ending: Some(Duration::from_secs(3600)),
            ..Reading::default()
        };
        let sheet = sheet_of(&reading, "t,h\n2024-01-01,1\n2024-01-01,24\n")?;
        let expected = ["2024-01-01T00:00:00Z", "2024-01-01T23:00:00Z"];
        assert_eq!(valid_times(&reading, &sheet)?, expected);
        Ok(())
    }

    #[test]
    fn events_are_in_the_later_hour_once_their_clock_turns_back() -> Result<()> {
        let rows = "t,v\n2024-10-27 02:10,1\n2024-10-27 02:10,2\n2024-10-27 02:50,3\n2024-10-27 02:05,4\n2024-10-27 02:55,5\n";
        let reading = berlin();
        let times =
            ValidTimes::new(&reading)
                .of_events(true)
                .read(&sheet_of(&reading, rows)?, 0, &[])?;
        let minutes = times
            .values()
            .iter()
            .map(|time| (time - times.value(0)) / 60_000_000_000);
        assert_eq!(Vec::from_iter(minutes), [0, 0, 40, 55, 105]);
        Ok(())
    }
}
