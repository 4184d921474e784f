//! Instants, and the periods that people write for them.

pub(crate) mod civil;
mod known;
pub(crate) mod rule;
mod seen;

use std::fmt;
use std::str::FromStr;

use arrow_schema::TimeUnit;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::error::Remedy;
use crate::{Error, Result};
use civil::{Civil, Precision};
pub use known::Known;
pub(crate) use known::Schedule;
pub(crate) use seen::TimesSeen;

pub(crate) const DAY_NANOS: i64 = 86_400_000_000_000;

/// The nanoseconds in one tick of a unit.
pub fn nanos_in(unit: &TimeUnit) -> i128 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// The nanoseconds in a length of time. The greatest is longer than any two times lie apart.
pub(crate) fn nanos_of(length: std::time::Duration) -> u64 {
    length.as_nanos().try_into().unwrap_or(u64::MAX)
}

/// A UTC instant in nanoseconds, from 1677 to 2262.
///
/// It parses as an as_of does: a time without a zone is UTC, a date alone is its 00:00, and a month
/// or a quarter is that period's end. [`Period`] gives the other readings.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The instant this many nanoseconds after the start of 1970.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds after the start of 1970.
    pub const fn nanos(self) -> i64 {
        self.0
    }

    /// The system clock.
    pub fn now() -> Self {
        Self(Timestamp::now().as_nanosecond() as i64)
    }

    /// Refuses what would wrap. The least `i64` is left out too, because NumPy reads it as NaT.
    pub(crate) fn checked(nanos: i128) -> Result<Self> {
        if let Ok(nanos) = i64::try_from(nanos)
            && nanos != i64::MIN
        {
            return Ok(Self(nanos));
        }
        match Timestamp::from_nanosecond(nanos) {
            Ok(timestamp) => Err(outside_the_years(timestamp)),
            Err(_) => Err(outside_the_years("the time")),
        }
    }

    pub(crate) fn timestamp(self) -> Timestamp {
        Timestamp::from_nanosecond(self.0.into()).unwrap_or_default()
    }
}

fn outside_the_years(time: impl fmt::Display) -> Error {
    invalid!("{time} is outside the years 1677 to 2262; correct it or leave it out")
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.timestamp().fmt(f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Time {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(text.parse::<Period>()?.as_of())
    }
}

/// What a written time covers: an instant, a day, a month, a quarter or a year.
///
/// It parses `2024-01-02T08:30:00Z`, `2024-01-02 08:30+01:00`, `2024-01-02 08:30 Europe/Berlin`,
/// `2024-01-02`, `2024-01`, `2024Q1` and `2024`. Without a zone these are UTC.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    start: Time,
    end: Time,
    precision: Precision,
}

impl Period {
    /// Parses a text, which is in the zone with this IANA name unless it states its own.
    pub fn parse_in(text: &str, zone: &str) -> Result<Self> {
        Civil::parse(text)?.in_zone(&civil::zone(zone)?)
    }

    /// The first instant: its meaning as a valid_time, or as the lower end of a range.
    pub fn start(self) -> Time {
        self.start
    }

    /// The last instant: its meaning as the upper end of a range.
    pub fn end(self) -> Time {
        self.end
    }

    /// Its meaning as an as_of: the start of a day, and the end of anything longer.
    pub fn as_of(self) -> Time {
        if self.precision == Precision::Day {
            self.start
        } else {
            self.end
        }
    }

    /// Whether it was written as a date alone.
    pub fn is_day(self) -> bool {
        self.precision == Precision::Day
    }
}

impl From<Time> for Period {
    fn from(time: Time) -> Self {
        Self {
            start: time,
            end: time,
            precision: Precision::Instant,
        }
    }
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Civil::parse(text)?.in_zone(&TimeZone::UTC)
    }
}

/// A length of time, such as `24h`, `90 minutes` or `2 days`. A day is 24 hours.
pub fn duration(text: &str) -> Result<std::time::Duration> {
    parse_duration(text)
        .ok_or_else(|| invalid!("{text:?} is not a length of time; write it like 24h, 90min or 2d"))
}

fn parse_duration(text: &str) -> Option<std::time::Duration> {
    // pandas writes a day as D.
    let text = text.trim().replace('D', "d");
    let span: jiff::Span = text.parse().ok()?;
    let signed = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours());
    signed.ok()?.try_into().ok()
}

/// Refuses an as_of that is most likely a slip.
pub(crate) fn check_not_future(as_of: Time, now: Time, allow_future: bool) -> Result<()> {
    if allow_future || as_of.nanos() <= now.nanos() + DAY_NANOS {
        return Ok(());
    }
    let error = invalid!(
        "as_of {as_of} is more than a day ahead of the clock; correct it, or set allow_future if \
         it is meant"
    );
    Err(error.with_remedies(&[Remedy::AllowFuture]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_as_of_is_the_start_of_a_day_and_the_end_of_a_month() {
        let as_of = |text: &str| text.parse::<Time>().unwrap().nanos();
        assert_eq!(as_of("1970-01-02"), DAY_NANOS);
        assert_eq!(as_of("1970-01"), 31 * DAY_NANOS - 1);
    }

    #[test]
    fn a_length_of_time_is_not_negative() {
        assert_eq!(duration("2D").unwrap().as_secs(), 2 * 86_400);
        assert!(duration("-1h").is_err());
    }

    #[test]
    fn an_as_of_may_be_a_day_ahead() {
        assert!(check_not_future(Time(DAY_NANOS), Time(0), false).is_ok());
        let error = check_not_future(Time(DAY_NANOS + 1), Time(0), false).unwrap_err();
        assert_eq!(crate::error::remedies(&error), [Remedy::AllowFuture]);
    }
}
