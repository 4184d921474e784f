//! Rules that say when each row of a history became known.

use std::borrow::Cow;
use std::str::FromStr;

use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use jiff::{ToSpan, ZonedDateTime};

use super::rule::{Direction, Distance, Rule, days_from, readings};
use super::{DAY_NANOS, TimesSeen};
use crate::{Error, Result};

const EPOCH: Date = date(1970, 1, 1);

/// When each row became known, by its own valid_time.
///
/// It parses a fixed time, such as `90min after`; a local clock time, such as
/// `16:30 America/New_York the same day`, `the day after`, `2 weekdays after` or `the day before`;
/// and either of them counted from the end of a week, month, quarter or year, such as
/// `45d after the quarter` and `08:30 America/New_York 15 days after the month`.
#[derive(Debug, Clone)]
pub struct Known {
    rule: Rule,
    direction: Direction,
}

impl FromStr for Known {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Some(rule) = Rule::parse(text)?
            && let Some(direction) = rule.direction
        {
            return Ok(Self { rule, direction });
        }
        Err(invalid!(
            "{text:?} does not say when a row is known; write it like \"90min after\", \
             \"16:30 America/New_York the same day\" or \"45d after the quarter\"; a clock \
             time needs its zone and its day, and weekdays need a clock time"
        ))
    }
}

/// A rule, as it applies to the times of one frame.
#[derive(Debug, Clone)]
pub(crate) struct Schedule {
    known: Known,
    column_zone: TimeZone,
    is_of_dates: bool,
    /// The zone whose calendar gives a valid_time its day.
    calendar: TimeZone,
    is_utc: bool,
    /// The number of the first day in `by_day`, counted from 1970.
    first_day: i64,
    /// When the rows of each of the frame's days are known.
    by_day: Vec<i64>,
}

impl Known {
    /// Whether it goes by the day of a valid_time, and not by its instant.
    fn counts_days(&self) -> bool {
        matches!(self.rule.distance, Distance::Clock { .. }) || self.rule.unit.is_some()
    }

    /// Applies the rule to some times.
    pub(crate) fn schedule(&self, seen: &TimesSeen) -> Result<Schedule> {
        let zone_of_dates = seen.zone_of_dates()?;
        let is_of_dates = zone_of_dates.is_some();
        let calendar = match zone_of_dates {
            Some(zone) => zone,
            None => self.calendar_of_times(seen)?,
        };
        let mut schedule = Schedule {
            known: self.clone(),
            column_zone: seen.zone.clone(),
            is_of_dates,
            is_utc: calendar == TimeZone::UTC,
            calendar,
            first_day: 0,
            by_day: Vec::new(),
        };
        if let Some((earliest, latest)) = seen.range().filter(|_| self.counts_days()) {
            schedule.first_day = schedule.day_of(earliest);
            let days = schedule.first_day..=schedule.day_of(latest);
            // A table saves work only where days repeat.
            let days = days.take(seen.count());
            schedule.by_day = days.map(|day| schedule.of_day(day)).collect();
        }
        Ok(schedule)
    }

    /// The zone whose days count for times of day. Where those were written with offsets, it must
    /// not put them in an earlier day or period than was written.
    fn calendar_of_times(&self, seen: &TimesSeen) -> Result<TimeZone> {
        let (calendar, unclear) = match &self.rule.distance {
            Distance::Clock { zone, .. } => {
                let is_earlier =
                    |time: &&ZonedDateTime| zone.to_datetime(time.timestamp()).date() < time.date();
                (zone, seen.with_offset.as_ref().filter(is_earlier))
            }
            Distance::Fixed(_) => (&seen.zone, self.rule.unit.and(seen.with_offset.as_ref())),
        };
        match unclear {
            None => Ok(calendar.clone()),
            Some(time) => Err(invalid!(
                "times such as {} have an offset but no zone, so it is unclear which day the rule \
                 counts from; give them their zone, as timestamps or with --tz",
                time.timestamp().display_with_offset(time.offset())
            )),
        }
    }
}

impl Schedule {
    /// The same for one symbol of the frame. Its dates count as dates, whatever the others have.
    pub fn for_symbol(&self, times: &[i64]) -> Result<Cow<'_, Self>> {
        if !self.is_of_dates && self.known.counts_days() {
            let seen = TimesSeen::of(times, self.column_zone.clone());
            if seen.zone_of_dates()?.is_some() {
                return self.known.schedule(&seen).map(Cow::Owned);
            }
        }
        Ok(Cow::Borrowed(self))
    }

    /// When the row of a valid_time is known.
    #[inline]
    pub fn at(&self, valid_time: i64) -> i64 {
        if !self.known.counts_days() {
            return self.fixed_time_from(valid_time.into());
        }
        let day = self.day_of(valid_time);
        let position = usize::try_from(day - self.first_day).ok();
        match position.and_then(|position| self.by_day.get(position)) {
            Some(known) => *known,
            None => self.of_day(day),
        }
    }

    /// Whether it can date a row before its valid_time without saying "before", as a clock time on
    /// the same day does to the rows that follow it.
    pub fn may_be_early(&self) -> bool {
        !self.is_of_dates && self.known.counts_days() && self.known.direction == Direction::After
    }

    #[inline]
    fn day_of(&self, valid_time: i64) -> i64 {
        const DAY_SECONDS: i64 = 86_400;
        if self.is_utc {
            return valid_time.div_euclid(DAY_NANOS);
        }
        let seconds = valid_time.div_euclid(1_000_000_000);
        let instant = jiff::Timestamp::from_second(seconds).unwrap_or_default();
        let offset = self.calendar.to_offset(instant).seconds();
        (seconds + i64::from(offset)).div_euclid(DAY_SECONDS)
    }

    fn of_day(&self, day: i64) -> i64 {
        let Known { rule, direction } = &self.known;
        let date = EPOCH.saturating_add(day.days());
        let date = rule.unit.map_or(date, |unit| unit.last_day(date));
        match &rule.distance {
            Distance::Fixed(_) => {
                let next_midnight = date.saturating_add(1.day()).into();
                self.fixed_time_from(readings(&self.calendar, next_midnight).later)
            }
            Distance::Clock {
                time,
                zone,
                days,
                skips_weekends,
            } => {
                let date = days_from(date, *days, *skips_weekends, *direction);
                clamped(readings(zone, date.to_datetime(*time)).later)
            }
        }
    }

    fn fixed_time_from(&self, start: i128) -> i64 {
        let nanos = match self.known.rule.distance {
            Distance::Fixed(length) => length.as_nanos() as i128,
            Distance::Clock { .. } => 0,
        };
        match self.known.direction {
            Direction::After => clamped(start + nanos),
            Direction::Before => clamped(start - nanos),
        }
    }
}

/// The nearest instant that a store can hold.
fn clamped(nanos: i128) -> i64 {
    nanos.clamp(i128::from(i64::MIN + 1), i128::from(i64::MAX)) as i64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Time;
    use crate::time::civil::zone;

    fn schedule(rule: &str, times: &[&str], column_zone: &str) -> Result<Vec<String>> {
        let nanos = |text: &&str| text.parse::<Time>().unwrap().nanos();
        let times: Vec<i64> = times.iter().map(nanos).collect();
        let seen = TimesSeen::of(&times, zone(column_zone)?);
        let schedule = rule.parse::<Known>()?.schedule(&seen)?;
        let known = |time: &i64| Time::from_nanos(schedule.at(*time)).to_string();
        Ok(times.iter().map(known).collect())
    }

    fn known(rule: &str, time: &str) -> String {
        schedule(rule, &[time], "UTC").unwrap().remove(0)
    }

    #[test]
    fn a_date_counts_as_itself_in_every_zone() {
        let rule = "16:30 America/New_York the same day";
        assert_eq!(known(rule, "2024-01-02"), "2024-01-02T21:30:00Z");
        assert_eq!(known(rule, "2024-07-02"), "2024-07-02T20:30:00Z");
        assert_eq!(known(rule, "2024-01-02T01:00Z"), "2024-01-01T21:30:00Z");
        let rule = "9:00 Asia/Tokyo 2 weekdays after";
        assert_eq!(known(rule, "2024-01-05"), "2024-01-09T00:00:00Z");
    }

    #[test]
    fn a_skipped_or_repeated_clock_time_takes_its_later_reading() {
        for (zone, day, expected) in [
            ("Europe/Berlin", "2024-03-31", "2024-03-31T01:30:00Z"),
            ("Europe/Berlin", "2024-10-27", "2024-10-27T01:30:00Z"),
            ("America/New_York", "2024-03-10", "2024-03-10T07:30:00Z"),
        ] {
            assert_eq!(known(&format!("02:30 {zone} the same day"), day), expected);
        }
        let rule = "01:30 America/New_York the same day";
        assert_eq!(known(rule, "2024-11-03"), "2024-11-03T06:30:00Z");
    }

    #[test]
    fn a_period_ends_in_the_zone_of_the_rule_or_else_of_the_column() {
        let rule = "45d after the quarter";
        assert_eq!(known(rule, "2024-01-01"), "2024-05-16T00:00:00Z");
        let april = ["2024-04-01 00:00 Europe/Berlin"];
        let local = schedule(rule, &april, "Europe/Berlin").unwrap();
        assert_eq!(local, ["2024-08-14T22:00:00Z"]);
        let rule = "08:30 America/New_York 15 days after the month";
        assert_eq!(known(rule, "2024-01-31"), "2024-02-15T13:30:00Z");
    }

    #[test]
    fn a_fixed_time_moves_with_the_row() {
        assert_eq!(
            known("90min After", "2024-01-02T10:00Z"),
            "2024-01-02T11:30:00Z"
        );
        assert_eq!(known("0s after", "1960-01-02"), "1960-01-02T00:00:00Z");
    }

    #[test]
    fn a_stray_time_among_dates_is_refused_at_its_row() {
        let times = [
            "2024-01-02",
            "2024-01-03",
            "2024-01-04T09:30Z",
            "2024-01-05",
        ];
        let error = schedule("16:30 UTC the same day", &times, "UTC").unwrap_err();
        assert_eq!(error.row(), Some(2));
    }

    #[test]
    fn a_rule_says_which_way_it_counts() {
        for text in ["24h", "16:30 America/New_York"] {
            assert!(text.parse::<Known>().is_err(), "{text}");
        }
    }
}
