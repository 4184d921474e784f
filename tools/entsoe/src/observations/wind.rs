//! Hourly wind as the sum of onshore and offshore, of which a zone may report only one.

use std::collections::BTreeSet;

use vintagedb::{Result, Time, Transaction};

use super::dating::Dating;
use super::series::{Held, Known, Series};
use crate::calendar::{DAY, HOUR, Hours, LATEST, YEARS, delivery_day, hour_of};
use crate::input::Input;
use crate::points::{Curve, Point, Points, hourly_means};

/// A kind of wind counts as reported from this long before its first value. Before that, it counts
/// as none.
const REPORTED_BEFORE: i64 = 28 * DAY;

pub(super) struct Wind {
    pub hourly: Curve,
    /// The hours in which a kind seemed not to be reported, until these points showed that it is.
    pub newly_reported: Option<Hours>,
}

impl Wind {
    /// The sum of the kinds that the zone reports at each time, or else a total that was given.
    pub fn sum(series: Series, dating: &Dating, points: &Points) -> Result<Self> {
        let mut touched = BTreeSet::new();
        for kind in Input::KINDS_OF_WIND {
            touched.extend(points.times(kind).map(hour_of));
        }
        let mut kinds = Vec::new();
        if let (Some(first), Some(last)) = (touched.first(), touched.last()) {
            let hours = Hours {
                start: *first,
                end: last + HOUR,
            };
            for kind in Input::KINDS_OF_WIND {
                kinds.push(Kind::read(series.native_of(kind), dating, points, hours)?);
            }
        }
        let mut hourly = Curve::new();
        for hour in touched {
            if let Some(sum) = sum_of_reported(&kinds, hour) {
                hourly.insert(hour, Point::hourly(sum));
            }
        }
        hourly.extend(points.hourly(Input::Wind));
        let newly_reported = kinds
            .iter()
            .filter_map(Kind::newly_reported)
            .reduce(Hours::joined);
        Ok(Self {
            hourly,
            newly_reported,
        })
    }
}

/// Onshore or offshore wind.
struct Kind {
    hourly: Curve,
    /// From when it counts as reported, with the new points.
    reported_from: i64,
    /// From when it did so without them.
    was_reported_from: i64,
}

impl Kind {
    fn read(native: Series, dating: &Dating, points: &Points, hours: Hours) -> Result<Self> {
        // A kind that comes by itself is summed with what is held of the other.
        let held = if dating.backfill {
            native.held_at_deadline(hours)?
        } else {
            native.held(hours, |_| dating.now)?
        };
        let held: Curve = held
            .into_iter()
            .map(|(time, known)| (time, known.point))
            .collect();
        let mut hourly = hourly_means(&held);
        hourly.extend(points.hourly(native.input));

        let was_reported_from = native.first_time()?.map_or(YEARS.end, reporting_start);
        let reported_from = match points.times(native.input).next() {
            Some(first) => was_reported_from.min(reporting_start(first)),
            None => was_reported_from,
        };
        Ok(Self {
            hourly,
            reported_from,
            was_reported_from,
        })
    }

    fn newly_reported(&self) -> Option<Hours> {
        let hours = Hours {
            start: self.reported_from,
            end: self.was_reported_from,
        };
        (hours.start < hours.end).then_some(hours)
    }
}

fn reporting_start(first_time: i64) -> i64 {
    delivery_day(first_time - REPORTED_BEFORE).start
}

/// `None` where a kind that is reported lacks the hour.
fn sum_of_reported(kinds: &[Kind], hour: i64) -> Option<f64> {
    let reported = kinds.iter().filter(|kind| kind.reported_from <= hour);
    reported
        .map(|kind| kind.hourly.get(&hour).map(|point| point.value))
        .sum()
}

/// Takes back the hours of wind that were summed while one kind of it seemed not to be reported,
/// and returns them.
pub(super) fn withdraw(
    transaction: &mut Transaction,
    series: Series,
    dating: &Dating,
    hours: Hours,
) -> Result<Held> {
    // A total that was loaded as such has no parts that could be missing.
    let totals = series.native_of(Input::Wind).held(hours, |_| LATEST)?;
    let has_total = |hour: i64| totals.range(hour..hour + HOUR).next().is_some();
    let deadline = Input::Wind.deadline();

    let mut withdrawn = Held::new();
    let mut backfilled_days = BTreeSet::new();
    for change in series.changes(hours)? {
        if has_total(change.time) {
            continue;
        }
        if let Some(point) = change.point {
            withdrawn.insert(
                change.time,
                Known {
                    as_of: change.as_of,
                    point,
                },
            );
        }
        if change.as_of == deadline.before(change.time) {
            backfilled_days.insert(delivery_day(change.time).start);
        }
    }

    for day in backfilled_days {
        let vintage = dating.vintage_at(deadline.before(day));
        series.write_empty(transaction, &vintage.reconstructed(true).force(true))?;
    }
    let witnessed: Vec<Time> = withdrawn
        .iter()
        .filter(|(time, known)| known.as_of != deadline.before(**time))
        .map(|(time, _)| Time::from_nanos(*time))
        .collect();
    if !witnessed.is_empty() {
        series.retract(transaction, &witnessed, &dating.vintage_at(dating.now - 1))?;
    }
    Ok(withdrawn)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(reported_from: i64, hours: &[i64], value: f64) -> Kind {
        let point = Point::hourly(value);
        Kind {
            hourly: hours.iter().map(|hour| (*hour, point)).collect(),
            reported_from,
            was_reported_from: reported_from,
        }
    }

    #[test]
    fn a_kind_counts_as_none_only_before_it_is_reported() {
        let onshore = kind(0, &[0, HOUR, 2 * HOUR], 10.0);
        let offshore = kind(HOUR, &[2 * HOUR], 5.0);
        let kinds = [onshore, offshore];
        assert_eq!(sum_of_reported(&kinds, 0), Some(10.0));
        assert_eq!(sum_of_reported(&kinds, HOUR), None);
        assert_eq!(sum_of_reported(&kinds, 2 * HOUR), Some(15.0));
    }
}
