//! How long before its valid_time a row is read.

use std::str::FromStr;
use std::time::Duration;

use jiff::ToSpan;
use jiff::tz::{AmbiguousOffset, TimeZone};

use crate::time::{civil, duration};
use crate::{Error, Result, Time};

/// When each row has to be known, relative to its own valid_time.
///
/// It parses a fixed time, such as `24h` or `90 minutes ahead`, and a local clock time on an earlier
/// day, such as `12:00 Europe/Berlin the day before` or `09:00 America/Chicago 2 days before`.
#[derive(Debug, Clone)]
pub struct Ahead(Rule);

#[derive(Debug, Clone)]
enum Rule {
    Fixed(Duration),
    Clock { time: jiff::civil::Time, zone: TimeZone, days: u16 },
}

impl From<Duration> for Ahead {
    fn from(duration: Duration) -> Self {
        Self(Rule::Fixed(duration))
    }
}

impl FromStr for Ahead {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unreadable = || {
            invalid!(
                "{text:?} does not say how far ahead; write it like \"24h\" or \"12:00 Europe/Berlin the day before\""
            )
        };
        let words: Vec<&str> = text.split_whitespace().collect();
        let (time, zone, days) = match words[..] {
            [time, zone] | [time, zone, "the", "day", "before"] if time.contains(':') => (time, zone, 1),
            [time, zone, days, "day" | "days", "before"] => {
                (time, zone, days.parse().ok().filter(|days| *days > 0).ok_or_else(unreadable)?)
            }
            _ => return duration(text.trim().trim_end_matches("ahead")).map(Self::from).map_err(|_| unreadable()),
        };
        Ok(Self(Rule::Clock {
            time: format!("{time:0>5}").parse().map_err(|_| unreadable())?,
            zone: civil::zone(zone)?,
            days,
        }))
    }
}

impl Ahead {
    /// The last as_of that counts for a row. Of a clock time that is skipped or repeated, the earlier reading is taken.
    pub(crate) fn cutoff(&self, valid_time: i64) -> Result<i64> {
        let nanos = match &self.0 {
            Rule::Fixed(duration) => i128::from(valid_time) - duration.as_nanos() as i128,
            Rule::Clock { time, zone, days } => {
                let day = zone
                    .to_datetime(Time::from_nanos(valid_time).timestamp())
                    .date()
                    .saturating_sub(i32::from(*days).days());
                let offset = match zone.to_ambiguous_timestamp(day.to_datetime(*time)).offset() {
                    AmbiguousOffset::Unambiguous { offset } => offset,
                    AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
                        before.max(after)
                    }
                };
                offset.to_timestamp(day.to_datetime(*time)).map_err(|error| invalid!("{error}"))?.as_nanosecond()
            }
        };
        Ok(i64::try_from(nanos).unwrap_or(i64::MIN))
    }
}
