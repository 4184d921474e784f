//! How long a period each row of a table stands for, which tables seldom state.

use std::collections::HashMap;

use vintagedb::Result;

use crate::calendar::{MINUTE, YEARS, delivery_day};

/// A row of a sheet, with what its time tells.
pub(super) struct TimedRow {
    /// Its place in the sheet.
    pub index: usize,
    pub time: i64,
    /// The start of its delivery day.
    pub day: i64,
    /// The longest period that it can stand for.
    minutes: i64,
    /// Whether its time is written with an end, so that `minutes` is its length.
    is_interval: bool,
}

impl TimedRow {
    /// `written` is the text from which `time` was read.
    pub fn new(index: usize, time: i64, written: &str) -> Result<Self> {
        if time % (15 * MINUTE) != 0 || !YEARS.contains(&time) {
            return Err(invalid!(
                "the time is not a quarter-hour of the years 1990 to 2099; correct it"
            ));
        }
        let start_minute = time / MINUTE % 60;
        let stated = stated_length(written, start_minute);
        let longest = match start_minute {
            0 => 60,
            30 => 30,
            _ => 15,
        };
        Ok(Self {
            index,
            time,
            day: delivery_day(time).start,
            minutes: stated.unwrap_or(60).min(longest),
            is_interval: stated.is_some(),
        })
    }
}

/// The minutes in an interval such as `01.01.2024 00:15 - 01.01.2024 00:30`.
fn stated_length(written: &str, start_minute: i64) -> Option<i64> {
    let written = written.replace('\u{2013}', "-");
    let (_, end) = written.split_once(" - ")?;
    let (_, after_hour) = end.split_once(':')?;
    let end_minute: i64 = after_hour.get(..2)?.parse().ok()?;
    match (end_minute - start_minute).rem_euclid(60) {
        0 => Some(60),
        length @ (15 | 30) => Some(length),
        _ => None,
    }
}

/// What the rows of one delivery day tell of its resolution.
struct Evidence {
    shortest: i64,
    /// A single row that states no end tells nothing.
    is_telling: bool,
}

/// For each delivery day, the resolution of one input. It is hourly if no value of it lies off the
/// hour; otherwise it is that of the day's rows, or the input's finest where a single row cannot
/// tell.
pub(super) fn resolutions(rows: &[TimedRow], values: &[Option<f64>]) -> HashMap<i64, i64> {
    let with_value = rows.iter().filter(|row| values[row.index].is_some());
    let finest = with_value.map(|row| row.minutes).min().unwrap_or(60);

    let mut days = HashMap::<i64, Evidence>::new();
    for row in rows {
        if let Some(evidence) = days.get_mut(&row.day) {
            evidence.shortest = evidence.shortest.min(row.minutes);
            evidence.is_telling = true;
        } else {
            days.insert(
                row.day,
                Evidence {
                    shortest: row.minutes,
                    is_telling: row.is_interval,
                },
            );
        }
    }
    days.into_iter()
        .map(|(day, evidence)| (day, evidence.resolution(finest)))
        .collect()
}

impl Evidence {
    fn resolution(&self, finest: i64) -> i64 {
        if self.is_telling {
            self.shortest.max(finest)
        } else {
            finest
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::NEW_YEAR;

    #[test]
    fn an_interval_states_its_length() {
        assert_eq!(stated_length("00:45 - 01:00", 45), Some(15));
        assert_eq!(stated_length("00:00 \u{2013} 01:00", 0), Some(60));
        assert_eq!(stated_length("2024-01-01 00:00", 0), None);
    }

    #[test]
    fn an_input_without_a_value_off_the_hour_is_hourly() -> Result<()> {
        let rows = [
            TimedRow::new(0, NEW_YEAR, "")?,
            TimedRow::new(1, NEW_YEAR + 15 * MINUTE, "")?,
        ];
        let day = rows[0].day;
        assert_eq!(resolutions(&rows, &[Some(1.0), None])[&day], 60);
        assert_eq!(resolutions(&rows, &[Some(1.0), Some(2.0)])[&day], 15);
        Ok(())
    }
}
