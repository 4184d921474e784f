//! A range of whole hours.

use std::fmt;

use vintagedb::{ReadOptions, Result, Time};

use super::{HOUR, YEARS, delivery_day, hour_from};

/// The whole hours from a start up to, but without, an end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hours {
    pub(crate) start: i64,
    pub(crate) end: i64,
}

impl Hours {
    pub fn new(start: Time, end: Time) -> Result<Self> {
        for time in [start, end] {
            if !YEARS.contains(&time.nanos()) {
                return Err(invalid!(
                    "{time} is outside the years 1990 to 2099; correct it"
                ));
            }
        }
        let hours = Self {
            start: hour_from(start.nanos()),
            end: hour_from(end.nanos()),
        };
        if hours.start >= hours.end {
            return Err(invalid!(
                "the end {end} is not an hour after the start {start}; \
                 the end is left out, so give a later one"
            ));
        }
        Ok(hours)
    }

    pub fn count(self) -> usize {
        ((self.end - self.start) / HOUR) as usize
    }

    pub(crate) fn contains(self, time: i64) -> bool {
        (self.start..self.end).contains(&time)
    }

    /// The start of each hour.
    pub(crate) fn each(self) -> impl Iterator<Item = i64> + Clone {
        (0..self.count() as i64).map(move |position| self.start + position * HOUR)
    }

    pub(crate) fn widened(self, hours_before: usize, hours_after: usize) -> Self {
        Self {
            start: self.start - hours_before as i64 * HOUR,
            end: self.end + hours_after as i64 * HOUR,
        }
    }

    /// The shortest range that holds both.
    pub(crate) fn joined(self, other: Self) -> Self {
        Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
        }
    }

    /// Widened to whole delivery days.
    pub(crate) fn whole_days(self) -> Self {
        Self {
            start: delivery_day(self.start).start,
            end: delivery_day(self.end - 1).end,
        }
    }

    /// The options that read these hours alone.
    pub(crate) fn read_options(self) -> ReadOptions {
        ReadOptions::new()
            .start(Time::from_nanos(self.start))
            .end(Time::from_nanos(self.end - 1))
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = Time::from_nanos(self.start);
        let end = Time::from_nanos(self.end);
        write!(f, "{start} to {end}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::{MINUTE, NEW_YEAR};

    fn between_minutes(start: i64, end: i64) -> Result<Hours> {
        let time = |minutes| Time::from_nanos(NEW_YEAR + minutes * MINUTE);
        Hours::new(time(start), time(end))
    }

    #[test]
    fn a_range_has_the_hours_that_start_within_it() -> Result<()> {
        let starts: Vec<i64> = between_minutes(10, 130)?.each().collect();
        assert_eq!(starts, [NEW_YEAR + HOUR, NEW_YEAR + 2 * HOUR]);
        Ok(())
    }

    #[test]
    fn a_range_in_which_no_hour_starts_is_refused() {
        assert!(between_minutes(10, 60).is_err());
    }
}
