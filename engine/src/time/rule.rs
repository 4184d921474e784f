//! The one grammar in which `known` and `ahead` place an instant relative to a row's valid_time.

use std::time::Duration;

use jiff::civil::{Date, DateTime, Time as ClockTime, Weekday};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{Span, ToSpan};

use super::{civil, parse_duration};
use crate::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Before,
    After,
}

/// A stretch of the calendar.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unit {
    /// From Monday to Sunday.
    Week,
    Month,
    Quarter,
    Year,
}

/// How far from its start a rule lands.
#[derive(Debug, Clone)]
pub(crate) enum Distance {
    Fixed(Duration),
    /// At a clock time, some days away.
    Clock {
        time: ClockTime,
        zone: TimeZone,
        days: u16,
        /// Whether Saturdays and Sundays are left out of the count.
        skips_weekends: bool,
    },
}

/// A rule as it is written. Each use has its own meaning for what that leaves open.
#[derive(Debug, Clone)]
pub(crate) struct Rule {
    pub distance: Distance,
    pub direction: Option<Direction>,
    /// The stretch from whose end it counts, in place of the valid_time itself.
    pub unit: Option<Unit>,
}

impl Rule {
    /// `None` for words that are no rule. An unknown zone is an error.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let mut words: Vec<&str> = text.split_whitespace().collect();
        let unit = take_unit(&mut words);
        let mut direction = take_direction(&mut words);
        let distance = match words[..] {
            [time, zone, ref days @ ..] if time.contains(':') => {
                let Some(count) = DayCount::parse(days, direction) else {
                    return Ok(None);
                };
                if count.days == 0 {
                    direction = Some(Direction::After);
                }
                clock_distance(time, zone, count)?
            }
            _ => parse_duration(words.join(" ").trim_end_matches("ahead")).map(Distance::Fixed),
        };
        let is_sound = unit.is_none() || direction == Some(Direction::After);
        Ok(distance.filter(|_| is_sound).map(|distance| Self {
            distance,
            direction,
            unit,
        }))
    }
}

/// Takes `the quarter`, or the like, off the end.
fn take_unit(words: &mut Vec<&str>) -> Option<Unit> {
    let [.., the, unit] = words[..] else {
        return None;
    };
    let unit = match format!("{the} {unit}").to_lowercase().as_str() {
        "the week" => Unit::Week,
        "the month" => Unit::Month,
        "the quarter" => Unit::Quarter,
        "the year" => Unit::Year,
        _ => return None,
    };
    words.truncate(words.len() - 2);
    Some(unit)
}

fn take_direction(words: &mut Vec<&str>) -> Option<Direction> {
    let direction = match words.last()?.to_lowercase().as_str() {
        "before" | "ahead" => Direction::Before,
        "after" => Direction::After,
        _ => return None,
    };
    words.pop();
    Some(direction)
}

struct DayCount {
    days: u16,
    skips_weekends: bool,
}

impl DayCount {
    /// Reads the words between a rule's zone and its direction.
    fn parse(words: &[&str], direction: Option<Direction>) -> Option<Self> {
        let words = words.join(" ").to_lowercase();
        let (count, kind) = match (words.as_str(), direction) {
            ("", None) => ("1", "day"),
            ("the same day", None) => ("0", "day"),
            (_, None) => return None,
            (words, Some(_)) => words.split_once(' ')?,
        };
        let skips_weekends = match kind {
            "day" | "days" => false,
            "weekday" | "weekdays" => true,
            _ => return None,
        };
        let days = match count {
            "the" => 1,
            count => count.parse().ok()?,
        };
        Some(Self {
            days,
            skips_weekends,
        })
    }
}

fn clock_distance(time: &str, zone: &str, count: DayCount) -> Result<Option<Distance>> {
    let Ok(time) = format!("{time:0>5}").parse() else {
        return Ok(None);
    };
    Ok(Some(Distance::Clock {
        time,
        zone: civil::zone(zone)?,
        days: count.days,
        skips_weekends: count.skips_weekends,
    }))
}

impl Unit {
    /// The last day of the stretch that holds a date.
    pub fn last_day(self, date: Date) -> Date {
        match self {
            Self::Week => {
                let days_left = 6 - date.weekday().to_monday_zero_offset();
                date.saturating_add(days_left.days())
            }
            Self::Month => date.last_of_month(),
            Self::Quarter => {
                let months_left = 2 - (date.month() - 1) % 3;
                let last_month = date.first_of_month().saturating_add(months_left.months());
                last_month.last_of_month()
            }
            Self::Year => date.last_of_year(),
        }
    }
}

/// The date that lies some days away.
pub(crate) fn days_from(date: Date, days: u16, skips_weekends: bool, way: Direction) -> Date {
    let sign = if way == Direction::After { 1 } else { -1 };
    let moved = |date: Date, days: i32| date.saturating_add(Span::new().days(sign * days));
    let days = i32::from(days);
    if !skips_weekends || days == 0 {
        return moved(date, days);
    }
    // Whole weeks at once, and then from one to five weekdays.
    let weeks = (days - 1) / 5;
    let mut date = moved(date, 7 * weeks);
    for _ in 5 * weeks..days {
        date = moved(date, 1);
        while matches!(date.weekday(), Weekday::Saturday | Weekday::Sunday) {
            date = moved(date, 1);
        }
    }
    date
}

/// The two instants that a clock time can mean, which differ where a clock change skips or repeats
/// it.
pub(crate) struct Readings {
    pub earlier: i128,
    pub later: i128,
}

pub(crate) fn readings(zone: &TimeZone, clock: DateTime) -> Readings {
    let (one, other) = match zone.to_ambiguous_timestamp(clock).offset() {
        AmbiguousOffset::Unambiguous { offset } => (offset, offset),
        AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
            (before, after)
        }
    };
    let epoch = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
    let shown = clock.duration_since(epoch).as_nanos();
    let instant = |offset: Offset| shown - i128::from(offset.seconds()) * 1_000_000_000;
    Readings {
        earlier: instant(one.max(other)),
        later: instant(one.min(other)),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    #[test]
    fn weekdays_pass_over_weekends_in_both_directions() {
        let saturday = date(2024, 1, 6);
        let after = |days| days_from(saturday, days, true, Direction::After).day();
        assert_eq!([0, 1, 5, 6, 10].map(after), [6, 8, 12, 15, 19]);
        let monday = date(2024, 1, 8);
        assert_eq!(days_from(monday, 1, true, Direction::Before).day(), 5);
    }

    #[test]
    fn each_unit_ends_on_its_last_day() {
        let units = [Unit::Week, Unit::Month, Unit::Quarter, Unit::Year];
        let ends = units.map(|unit| unit.last_day(date(2024, 1, 31)).to_string());
        assert_eq!(
            ends,
            ["2024-02-04", "2024-01-31", "2024-03-31", "2024-12-31"]
        );
    }

    #[test]
    fn half_a_rule_is_none() {
        for text in [
            "",
            "after",
            "16:30 after",
            "16:30 UTC after",
            "16:30 UTC 2 days",
            "25:00 UTC the day after",
            "2 weekdays after",
            "45d before the quarter",
            "-1h after",
        ] {
            assert!(Rule::parse(text).unwrap().is_none(), "{text}");
        }
    }
}
