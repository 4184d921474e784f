//! A workbook's dates, clock times and durations, which are all stored as a number of days.
//!
//! calamine's own conversion gives its first or last date for every number outside 1900 to 9999.

use jiff::SignedDuration;
use jiff::civil::{Date, Time, date};

const DAY_MILLIS: i64 = 86_400_000;

/// The day from which a workbook counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DateSystem {
    From1900,
    From1904,
}

/// A number of days, to the millisecond.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Serial {
    millis: i64,
}

impl Serial {
    /// `None` for a number far beyond any date.
    pub fn new(days: f64) -> Option<Self> {
        let millis = (days * DAY_MILLIS as f64).round() as i64;
        (days.abs() < 1e9).then_some(Self { millis })
    }

    /// Whether it lies between 00:00 and 24:00, which makes it a clock time without a date.
    pub fn is_within_a_day(self) -> bool {
        0 < self.millis && self.millis < DAY_MILLIS
    }

    /// Whether it is 0 or 1. Those are 00:00 and 24:00, and also the workbook's first two dates.
    pub fn is_midnight_or_date(self) -> bool {
        self.is_zero() || self.millis == DAY_MILLIS
    }

    pub fn is_zero(self) -> bool {
        self.millis == 0
    }

    pub fn is_before_1900(self, system: DateSystem) -> bool {
        system == DateSystem::From1900 && self.millis < DAY_MILLIS
    }

    /// As `08:30:00`, `-00:30:00` or `36:00:00.250`.
    pub fn as_clock(self) -> String {
        let sign = if self.millis < 0 { "-" } else { "" };
        let seconds = self.millis.abs() / 1000;
        let minutes = seconds / 60;
        let hours = minutes / 60;
        let whole = format!("{sign}{hours:02}:{:02}:{:02}", minutes % 60, seconds % 60);
        match self.millis.abs() % 1000 {
            0 => whole,
            millis => format!("{whole}.{millis:03}"),
        }
    }

    /// As an ISO date, with its time of day unless that is midnight. `None` outside the years 1 to
    /// 9999.
    pub fn as_date(self, system: DateSystem) -> Option<String> {
        let day_zero: Date = match (system, self.millis.div_euclid(DAY_MILLIS)) {
            (DateSystem::From1904, _) => date(1904, 1, 1),
            // Excel counts a 29 February 1900. It is spelled as Excel shows it, and is then
            // refused as a time.
            (DateSystem::From1900, 60) => return Some("1900-02-29".into()),
            (DateSystem::From1900, 0..60) => date(1899, 12, 31),
            (DateSystem::From1900, _) => date(1899, 12, 30),
        };
        let start = day_zero.to_datetime(Time::midnight());
        let time = start
            .checked_add(SignedDuration::from_millis(self.millis))
            .ok()?;
        if time.year() < 1 {
            return None;
        }
        if time.time() == Time::midnight() {
            return Some(time.date().to_string());
        }
        Some(format!("{time:.3}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn days_count_from_the_workbooks_first() {
        let spelled = |days, system| Serial::new(days)?.as_date(system);
        assert_eq!(
            spelled(45292.0, DateSystem::From1900).as_deref(),
            Some("2024-01-01")
        );
        assert_eq!(
            spelled(59.0, DateSystem::From1900).as_deref(),
            Some("1900-02-28")
        );
        assert_eq!(
            spelled(1.5, DateSystem::From1904).as_deref(),
            Some("1904-01-02T12:00:00.000")
        );
        assert_eq!(spelled(-700_000.0, DateSystem::From1900), None);
    }

    #[test]
    fn a_duration_may_pass_a_day() {
        assert_eq!(
            Serial::new(-1.5).map(Serial::as_clock).as_deref(),
            Some("-36:00:00")
        );
    }
}
