//! Which time labels go together.

use std::collections::{BTreeSet, HashMap};

use arrow_array::ArrayRef;
use jiff::ToSpan;
use jiff::tz::TimeZone;
use vintagedb_format::{ColumnType, Field};

use crate::columns::zone_of;
use crate::panel::clock;
use crate::panel::labels::{shown_times, time_labels};
use crate::time::{DAY_NANOS, civil};
use crate::{Result, Time};

/// Which time labels go together. A group's label is the start of its period, or what the mapping
/// says.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Grouping {
    /// `day`, `week` (from Monday), `month`, `quarter`, `year`, or a part of a day such as `hour`
    /// or `15min`, on the calendar of the time axis's zone.
    Period(String),
    /// The group's label for each of the panel's.
    Mapping {
        /// Labels of the panel.
        from: ArrayRef,
        /// The group of each.
        to: ArrayRef,
    },
}

/// The groups that some times fall into.
pub(crate) struct Groups {
    /// The time axis of the result.
    pub axis: Field,
    /// Rising.
    pub labels: Vec<i64>,
    /// For each time, the position of its group in `labels`.
    pub of_time: Vec<usize>,
}

impl Groups {
    pub fn new(axis: &Field, times: &[i64], grouping: &Grouping) -> Result<Self> {
        match grouping {
            Grouping::Period(period) => Self::by_period(axis, times, period),
            Grouping::Mapping { from, to } => Self::by_mapping(axis, times, from, to),
        }
    }

    fn by_period(axis: &Field, times: &[i64], period: &str) -> Result<Self> {
        if !matches!(axis.ty, ColumnType::Timestamp(..)) {
            return Err(invalid!(
                "axis {:?} holds integers, which have no calendar; give a mapping",
                axis.name
            ));
        }
        let zone = zone_of(&axis.ty)?;
        let Some(length) = PeriodLength::parse(period) else {
            return Err(invalid!(
                "{period:?} is not a period; use day, week, month, quarter, year, or a part of a \
                 day such as hour or 15min"
            ));
        };
        let starts = times.iter().map(|time| length.start(*time, &zone));
        let starts: Vec<i64> = starts.collect::<Result<_>>()?;
        Ok(Self::numbered(axis.clone(), &starts))
    }

    fn by_mapping(axis: &Field, times: &[i64], from: &ArrayRef, to: &ArrayRef) -> Result<Self> {
        let from = time_labels(from, "labels")?;
        let to = time_labels(to, "groups")?;
        if from.field.ty.is_integer() != axis.ty.is_integer() {
            return Err(invalid!(
                "axis {:?} is {}, and the mapping's labels are {}; convert them",
                axis.name,
                axis.ty,
                from.field.ty
            ));
        }
        let pairs = || from.labels.iter().copied().zip(to.labels.iter().copied());
        let mapping: HashMap<i64, i64> = pairs().collect();
        if from.labels.len() != to.labels.len()
            || pairs().any(|(label, group)| mapping[&label] != group)
        {
            return Err(invalid!(
                "the mapping needs exactly one group for each label"
            ));
        }
        let mapped: Option<Vec<i64>> = times
            .iter()
            .map(|time| mapping.get(time).copied())
            .collect();
        let Some(mapped) = mapped else {
            let unmapped = times.iter().filter(|time| !mapping.contains_key(time));
            let unmapped = shown_times(axis, unmapped.copied());
            return Err(invalid!(
                "the labels {unmapped} have no group; add them to the mapping"
            ));
        };
        let axis = Field {
            name: axis.name.clone(),
            ty: to.field.ty,
        };
        Ok(Self::numbered(axis, &mapped))
    }

    /// Takes the label of each time's group.
    fn numbered(axis: Field, label_of_time: &[i64]) -> Self {
        let distinct: BTreeSet<i64> = label_of_time.iter().copied().collect();
        let labels: Vec<i64> = distinct.into_iter().collect();
        let position = |label: &i64| labels.partition_point(|other| other < label);
        let of_time = label_of_time.iter().map(position).collect();
        Self {
            axis,
            labels,
            of_time,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum PeriodLength {
    /// Less than a day, and a whole number of them make one.
    Nanos(i64),
    Day,
    Week,
    Months(i8),
}

impl PeriodLength {
    fn parse(text: &str) -> Option<Self> {
        match text.trim().to_lowercase().as_str() {
            "day" | "1d" => Some(Self::Day),
            "week" => Some(Self::Week),
            "month" => Some(Self::Months(1)),
            "quarter" => Some(Self::Months(3)),
            "year" => Some(Self::Months(12)),
            // A bare "m" is a minute to some and a month to others.
            text if text.ends_with('m') => None,
            unit if unit.starts_with(char::is_alphabetic) => Self::part_of_day(&format!("1{unit}")),
            text => Self::part_of_day(text),
        }
    }

    fn part_of_day(text: &str) -> Option<Self> {
        let duration: jiff::SignedDuration = text.parse().ok()?;
        match i64::try_from(duration.as_nanos()).ok()? {
            DAY_NANOS => Some(Self::Day),
            nanos if nanos > 0 && DAY_NANOS % nanos == 0 => Some(Self::Nanos(nanos)),
            _ => None,
        }
    }

    /// The start of the period that holds a time.
    fn start(self, nanos: i64, zone: &TimeZone) -> Result<i64> {
        let date = || zone.to_datetime(Time::from_nanos(nanos).timestamp()).date();
        let first_day = match self {
            Self::Nanos(length) => return start_within_day(length, nanos, zone),
            Self::Day => date(),
            Self::Week => {
                let date = date();
                date.saturating_sub(date.weekday().to_monday_zero_offset().days())
            }
            Self::Months(months) => {
                let date = date();
                let elapsed = (date.month() - 1) % months;
                date.first_of_month().saturating_sub(elapsed.months())
            }
        };
        let midnight = zone
            .to_timestamp(first_day.into())
            .map_err(|error| invalid!("{error}"))?;
        Ok(civil::instant(midnight)?.nanos())
    }
}

/// The start of the part of a day that holds a time. A part in which the clock is changed goes on if
/// the clock stays within it, and otherwise the next one starts with the change.
fn start_within_day(length: i64, nanos: i64, zone: &TimeZone) -> Result<i64> {
    let reading = clock::reading(zone, nanos);
    let elapsed = reading.rem_euclid(length.into());
    let start = Time::checked(i128::from(nanos) - elapsed)?.nanos();
    if clock::reading(zone, start) == reading - elapsed {
        return Ok(start);
    }
    let just_after = Time::from_nanos(nanos.saturating_add(1)).timestamp();
    let Some(change) = zone.preceding(just_after).next() else {
        return Ok(start);
    };
    let change = civil::instant(change.timestamp())?.nanos();
    let before = start_within_day(length, change.saturating_sub(1), zone)?;
    let goes_on = clock::reading(zone, before) == reading - elapsed;
    Ok(if goes_on { before } else { change })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nanos(text: &str) -> i64 {
        text.parse::<Time>().unwrap().nanos()
    }

    #[test]
    fn a_part_of_a_day_divides_it() {
        assert_eq!(
            PeriodLength::parse(" Hour"),
            Some(PeriodLength::Nanos(DAY_NANOS / 24))
        );
        assert_eq!(PeriodLength::parse("24h"), Some(PeriodLength::Day));
        for text in ["7h", "48h", "0s", "15m", "fortnight"] {
            assert_eq!(PeriodLength::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_period_starts_by_the_clock_of_its_zone() {
        let zone = TimeZone::fixed(jiff::tz::offset(2));
        let thursday = nanos("2024-05-15T23:20:00Z");
        for (period, start) in [
            ("15min", "2024-05-15T23:15:00Z"),
            ("day", "2024-05-15T22:00:00Z"),
            ("week", "2024-05-12T22:00:00Z"),
            ("quarter", "2024-03-31T22:00:00Z"),
        ] {
            let length = PeriodLength::parse(period).unwrap();
            assert_eq!(
                length.start(thursday, &zone).unwrap(),
                nanos(start),
                "{period}"
            );
        }
    }
}
