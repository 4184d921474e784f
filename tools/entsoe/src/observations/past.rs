//! What a native series has held, hour by hour, and in which resolutions.

use std::collections::BTreeMap;

use vintagedb::{Result, Time};

use super::series::{Change, Series, days_of};
use crate::calendar::hour_of;
use crate::points::{Curve, by_hour, is_whole};

/// What a native series has held in the days of some new points.
pub(super) struct Past<'a> {
    pub series: Series<'a>,
    hours: BTreeMap<i64, Vec<Change>>,
}

impl<'a> Past<'a> {
    pub fn read(series: Series<'a>, curve: &Curve) -> Result<Self> {
        let mut hours = BTreeMap::<i64, Vec<Change>>::new();
        if let Some(days) = days_of(curve) {
            for change in series.changes(days)? {
                hours.entry(hour_of(change.time)).or_default().push(change);
            }
        }
        Ok(Self { series, hours })
    }

    pub fn of(&self, hour: i64) -> HourPast<'_> {
        HourPast {
            changes: self.hours.get(&hour).map_or(&[], Vec::as_slice),
        }
    }

    /// The curve, with the rest of each whole hour that it revises only in part. The hour's mean
    /// then follows.
    pub fn completed(&self, curve: &Curve, now: i64) -> Curve {
        let mut completed = Curve::new();
        for (hour, new) in by_hour(curve) {
            let held = self.of(hour).held(now);
            if is_whole(&held) && resolution(&held) == resolution(&new) {
                completed.extend(held);
            }
            completed.extend(new);
        }
        completed
    }

    /// The new points that would outlast a later vintage in another resolution, by that vintage's
    /// as_of.
    pub fn outlasting(&self, hours: &BTreeMap<i64, Curve>, now: i64) -> BTreeMap<i64, Vec<Time>> {
        let mut outlasting = BTreeMap::<i64, Vec<Time>>::new();
        for (hour, new) in hours {
            let past = self.of(*hour);
            let later_as_ofs = past.other_resolutions(new).filter(|as_of| *as_of > now);
            let Some(later) = later_as_ofs.min() else {
                continue;
            };
            for time in new.keys() {
                if !past.changes_between(*time, now, later) {
                    outlasting
                        .entry(later)
                        .or_default()
                        .push(Time::from_nanos(*time));
                }
            }
        }
        outlasting
    }
}

/// The changes to the points of one hour.
#[derive(Clone, Copy)]
pub(super) struct HourPast<'a> {
    /// In order of time and then of as_of.
    changes: &'a [Change],
}

impl HourPast<'_> {
    pub fn held(self, known_at: i64) -> Curve {
        let mut held = Curve::new();
        for change in self
            .changes
            .iter()
            .filter(|change| change.as_of <= known_at)
        {
            match change.point {
                Some(point) => held.insert(change.time, point),
                None => held.remove(&change.time),
            };
        }
        held
    }

    /// The points that the hour had first.
    pub fn earliest(self) -> Curve {
        let first = self.changes.iter().map(|change| change.as_of).min();
        first.map(|as_of| self.held(as_of)).unwrap_or_default()
    }

    pub fn has_had_other_resolution(self, new: &Curve) -> bool {
        self.other_resolutions(new).next().is_some()
    }

    /// Each as_of at which the hour got a point in another resolution than `new` has.
    fn other_resolutions(self, new: &Curve) -> impl Iterator<Item = i64> {
        let minutes = resolution(new);
        let is_other = move |change: &&Change| {
            change
                .point
                .is_some_and(|point| Some(point.minutes) != minutes)
        };
        self.changes
            .iter()
            .filter(is_other)
            .map(|change| change.as_of)
    }

    /// The times that `new` leaves stale from `now` on.
    pub fn stale(self, new: &Curve, now: i64) -> Vec<i64> {
        let at_now = || self.changes.iter().filter(|change| change.as_of == now);
        if at_now().next().is_some() {
            // A load that is repeated has to state what it stated the first time.
            let retractions = at_now().filter(|change| change.point.is_none());
            return retractions.map(|change| change.time).collect();
        }
        let minutes = resolution(new);
        let mut held = self.held(now);
        held.retain(|time, point| Some(point.minutes) != minutes && !new.contains_key(time));
        held.into_keys().collect()
    }

    /// Whether the point at a time changes after `now`, and by `until`.
    fn changes_between(self, time: i64, now: i64, until: i64) -> bool {
        let mut at_time = self.changes.iter().filter(|change| change.time == time);
        at_time.any(|change| now < change.as_of && change.as_of <= until)
    }
}

/// Of the new points of one hour, which all have the same.
fn resolution(hour: &Curve) -> Option<i64> {
    hour.values().next().map(|point| point.minutes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::MINUTE;
    use crate::points::Point;

    #[test]
    fn an_hourly_value_leaves_the_second_half_hour_stale() {
        let half = Point {
            minutes: 30,
            value: 1.0,
        };
        let changes = [0, 30 * MINUTE].map(|time| Change {
            time,
            as_of: 1,
            point: Some(half),
        });
        let past = HourPast { changes: &changes };
        let hourly = Curve::from([(0, Point::hourly(2.0))]);
        assert_eq!(past.stale(&hourly, 2), [30 * MINUTE]);
        assert!(past.stale(&Curve::from([(0, half)]), 2).is_empty());
    }
}
