//! How long before its valid_time a row is read.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use crate::schema::Span;
use crate::time::Schedule;
use crate::time::rule::{Direction, Distance, Rule, days_from, readings};
use crate::{Error, Result, Time};

/// When each row has to be known, relative to its own valid_time.
///
/// It parses a fixed time, such as `24h` or `90 minutes ahead`, and a local clock time on an
/// earlier day, such as `12:00 Europe/Berlin the day before` or
/// `09:00 America/Chicago 2 days before`.
#[derive(Debug, Clone)]
pub struct Ahead(Cutoff);

#[derive(Debug, Clone)]
enum Cutoff {
    /// This far before its valid_time.
    Before(Distance),
    /// When a rule says that the row is known, but no later than `now`.
    Known { schedule: Schedule, now: Time },
}

impl From<Duration> for Ahead {
    fn from(duration: Duration) -> Self {
        Self(Cutoff::Before(Distance::Fixed(duration)))
    }
}

impl FromStr for Ahead {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let rule = Rule::parse(text)?;
        let Some(rule) = rule.filter(|rule| rule.direction != Some(Direction::After)) else {
            return Err(invalid!(
                "{text:?} does not say how far ahead; write it like \"24h\" or \
                 \"12:00 Europe/Berlin the day before\""
            ));
        };
        Ok(Self(Cutoff::Before(rule.distance)))
    }
}

impl Ahead {
    /// Reads each row as it stood when a rule says that it is known.
    pub(crate) fn when_known(schedule: Schedule, now: Time) -> Self {
        Self(Cutoff::Known { schedule, now })
    }

    /// Bounds for the cutoffs of all rows in a span.
    pub(super) fn cutoffs(&self, span: Span) -> RangeInclusive<i64> {
        // Local days follow each other but for a zone's rare leaps, which are shorter than this.
        const MARGIN_NANOS: i64 = 2 * 86_400 * 1_000_000_000;
        let margin = match self.0 {
            Cutoff::Before(Distance::Fixed(_)) => 0,
            Cutoff::Before(Distance::Clock { .. }) => MARGIN_NANOS,
            Cutoff::Known { .. } => return i64::MIN..=i64::MAX,
        };
        let least = self.cutoff(span.first.time.saturating_sub(margin));
        least..=self.cutoff(span.last.time.saturating_add(margin))
    }

    /// The last as_of that counts for a row. Of a clock time that is skipped or repeated, it takes
    /// the earlier reading.
    pub(super) fn cutoff(&self, valid_time: i64) -> i64 {
        let nanos = match &self.0 {
            Cutoff::Before(Distance::Fixed(duration)) => {
                i128::from(valid_time) - duration.as_nanos() as i128
            }
            Cutoff::Before(Distance::Clock {
                time,
                zone,
                days,
                skips_weekends,
            }) => {
                let local = zone.to_datetime(Time::from_nanos(valid_time).timestamp());
                let day = days_from(local.date(), *days, *skips_weekends, Direction::Before);
                readings(zone, day.to_datetime(*time)).earlier
            }
            Cutoff::Known { schedule, now } => schedule.at(valid_time).min(now.nanos()).into(),
        };
        nanos.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: i64 = 3_600_000_000_000;

    fn cutoff_hour(text: &str, hour: i64) -> i64 {
        let ahead: Ahead = text.parse().unwrap();
        ahead.cutoff(hour * HOUR) / HOUR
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
