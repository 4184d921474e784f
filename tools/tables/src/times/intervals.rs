//! Intervals that are numbered from 1 within an hour, or within a local day.
//!
//! They count the time that has passed, so a day on which the clocks change has more or fewer.

use std::time::Duration;

use vintagedb::{Error, Period, Result};

use crate::Reading;

const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(86_400);

impl Reading {
    pub(crate) fn check_intervals(&self) -> Result<()> {
        let length = match (&self.interval_column, self.interval) {
            (None, None) => return Ok(()),
            (Some(_), Some(length)) => length,
            (Some(_), None) => {
                return Err(invalid!("give the intervals' length, as --interval 15m"));
            }
            (None, Some(_)) => {
                return Err(invalid!(
                    "name the intervals' numbers with --interval-column"
                ));
            }
        };
        let (whole, name) = match self.hour_column {
            Some(_) => (HOUR, "an hour"),
            None => (DAY, "a day"),
        };
        if whole.as_nanos().checked_rem(length.as_nanos()) != Some(0) {
            return Err(invalid!(
                "--interval does not divide {name}; write a length such as 15m"
            ));
        }
        match self.hour_ending {
            Some(_) if self.hour_column.is_none() => Err(invalid!(
                "intervals count from 1 at the start of their day; leave out --hour-ending"
            )),
            Some(ending) if ending != HOUR => Err(invalid!(
                "beside intervals, --hour-ending tells of whole hours; leave out its length"
            )),
            _ => Ok(()),
        }
    }
}

/// How the intervals of a file are counted.
#[derive(Clone, Copy)]
pub(super) struct Intervals {
    pub column: usize,
    length_nanos: i64,
    pub are_within_hours: bool,
    has_zone: bool,
}

/// A typed column spells 1 as 1.0.
fn number(cell: &str) -> Option<i64> {
    let number = cell.strip_suffix(".0").unwrap_or(cell).parse().ok()?;
    (number >= 1).then_some(number)
}

impl Intervals {
    pub fn new(reading: &Reading, column: usize) -> Option<Self> {
        Some(Self {
            column,
            length_nanos: reading.interval?.as_nanos().try_into().ok()?,
            are_within_hours: reading.hour_column.is_some(),
            has_zone: reading.tz.is_some(),
        })
    }

    /// How many there are in an hour that starts so, or in this day.
    fn count_in(self, whole: Period) -> i64 {
        let nanos = match self.are_within_hours {
            true => HOUR.as_nanos() as i64,
            false => whole.end().nanos() - whole.start().nanos() + 1,
        };
        nanos / self.length_nanos
    }

    /// Whether a cell has the number of an interval that its day is too short for.
    pub fn is_beyond(self, cell: &str, whole: Period) -> bool {
        !self.are_within_hours && number(cell).is_some_and(|it| it > self.count_in(whole))
    }

    /// The start of the interval that a cell numbers.
    pub fn start(self, cell: &str, whole: Period) -> Result<i64> {
        let count = self.count_in(whole);
        match number(cell).filter(|number| *number <= count) {
            Some(number) => {
                Ok((whole.start().nanos()).saturating_add((number - 1) * self.length_nanos))
            }
            None => Err(self.misfit(cell, count)),
        }
    }

    fn misfit(self, cell: &str, count: i64) -> Error {
        let (whole, advice) = match (self.are_within_hours, self.has_zone) {
            (true, _) => (
                "an hour",
                "if they count through the day, leave out --hour-column",
            ),
            (false, true) => ("that day", "correct it, or the zone or the length"),
            (false, false) => ("a day in UTC", "if the days are local, give --tz"),
        };
        invalid!("{cell:?} is none of the intervals 1 to {count} of {whole}; {advice}")
    }
}
