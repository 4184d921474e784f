//! How long before its valid_time a row is read.

use std::str::FromStr;
use std::time::Duration;

use jiff::ToSpan;
use jiff::tz::{AmbiguousOffset, TimeZone};

use crate::time::{civil, duration};
use crate::{Error, Result, Time};

/// When each row has to be known, relative to its own valid_time.
///
/// It parses a fixed time, such as `24h` or `90 minutes ahead`, and a local clock time on an
/// earlier day, such as `12:00 Europe/Berlin the day before` or
/// `09:00 America/Chicago 2 days before`.
#[derive(Debug, Clone)]
pub struct Ahead(Rule);

#[derive(Debug, Clone)]
enum Rule {
    Fixed(Duration),
    Clock {
        time: jiff::civil::Time,
        zone: TimeZone,
        days: u16,
    },
}

impl From<Duration> for Ahead {
    fn from(duration: Duration) -> Self {
        Self(Rule::Fixed(duration))
    }
}

impl FromStr for Ahead {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let words: Vec<&str> = text.split_whitespace().collect();
        match words[..] {
            [time, zone] | [time, zone, "the", "day", "before"] if time.contains(':') => {
                parse_clock(text, time, zone, 1)
            }
            [time, zone, days, "day" | "days", "before"] => match days.parse() {
                Ok(days @ 1..) => parse_clock(text, time, zone, days),
                _ => Err(unreadable(text)),
            },
            _ => {
                let length = text.trim().trim_end_matches("ahead");
                duration(length)
                    .map(Self::from)
                    .map_err(|_| unreadable(text))
            }
        }
    }
}

fn parse_clock(text: &str, time: &str, zone: &str, days: u16) -> Result<Ahead> {
    let padded = format!("{time:0>5}");
    let time = padded.parse().map_err(|_| unreadable(text))?;
    let zone = civil::zone(zone)?;
    Ok(Ahead(Rule::Clock { time, zone, days }))
}

fn unreadable(text: &str) -> Error {
    invalid!(
        "{text:?} does not say how far ahead; write it like \"24h\" or \
         \"12:00 Europe/Berlin the day before\""
    )
}

impl Ahead {
    /// The last as_of that counts for a row.
    pub(super) fn cutoff(&self, valid_time: i64) -> Result<i64> {
        let nanos = match &self.0 {
            Rule::Fixed(duration) => i128::from(valid_time) - duration.as_nanos() as i128,
            Rule::Clock { time, zone, days } => {
                let local = zone.to_datetime(Time::from_nanos(valid_time).timestamp());
                let day = local.date().saturating_sub(i32::from(*days).days());
                earliest_reading(zone, day.to_datetime(*time))?
            }
        };
        Ok(i64::try_from(nanos).unwrap_or(i64::MIN))
    }
}

/// The instant of a clock time. Of one that is skipped or repeated, the earlier reading is taken.
fn earliest_reading(zone: &TimeZone, clock: jiff::civil::DateTime) -> Result<i128> {
    let offset = match zone.to_ambiguous_timestamp(clock).offset() {
        AmbiguousOffset::Unambiguous { offset } => offset,
        AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
            before.max(after)
        }
    };
    let instant = offset
        .to_timestamp(clock)
        .map_err(|error| invalid!("{error}"))?;
    Ok(instant.as_nanosecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000_000_000;

    fn cutoff_hour(text: &str, hour: i64) -> i64 {
        let ahead: Ahead = text.parse().unwrap();
        ahead.cutoff(hour * HOUR).unwrap() / HOUR
    }

    #[test]
    fn a_fixed_time_moves_with_the_row_and_a_clock_time_with_its_day() {
        assert_eq!(cutoff_hour("24h", 100), 76);
        assert_eq!(cutoff_hour("12:00 UTC the day before", 100), 84);
        assert_eq!(cutoff_hour("9:00 UTC 2 days before", 100), 57);
    }

    #[test]
    fn the_same_day_is_not_ahead() {
        assert!("12:00 UTC 0 days before".parse::<Ahead>().is_err());
    }
}
