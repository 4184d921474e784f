//! Storing points in their native resolution, so that an hour has only one resolution at any as_of.
//!
//! A merge library replaces a point only by another at the same time. An hourly value that follows quarter-hours
//! would replace the first of them and leave three, so those have to be retracted.

use std::collections::BTreeMap;

use vintagedb::{Result, Time, Transaction};

use super::series::{Change, Held, Series};
use super::{NATIVE, Plan, Recording, days_of};
use crate::calendar::hour_of;
use crate::points::{Curve, by_hour, is_whole};

/// The changes to the points of one hour, in order of time and then of as_of.
#[derive(Clone, Copy)]
struct HourPast<'a>(&'a [Change]);

impl HourPast<'_> {
    fn held(self, known_at: i64) -> Curve {
        let mut held = Curve::new();
        for change in self.0.iter().filter(|change| change.as_of <= known_at) {
            match change.point {
                Some(point) => held.insert(change.time, point),
                None => held.remove(&change.time),
            };
        }
        held
    }

    /// The points that the hour had first.
    fn earliest(self) -> Curve {
        let first = self.0.iter().map(|change| change.as_of).min();
        first.map(|as_of| self.held(as_of)).unwrap_or_default()
    }

    /// Each as_of at which the hour got a point in another resolution than `new` has.
    fn other_resolutions(self, new: &Curve) -> impl Iterator<Item = i64> {
        let minutes = resolution(new);
        let is_other = move |change: &&Change| change.point.is_some_and(|point| Some(point.minutes) != minutes);
        self.0.iter().filter(is_other).map(|change| change.as_of)
    }

    /// The times that `new` leaves stale from `now` on.
    fn stale(self, new: &Curve, now: i64) -> Vec<i64> {
        let at_now: Vec<&Change> = self.0.iter().filter(|change| change.as_of == now).collect();
        if !at_now.is_empty() {
            // A load that is repeated has to state what it stated the first time.
            return at_now.iter().filter(|change| change.point.is_none()).map(|change| change.time).collect();
        }
        let mut held = self.held(now);
        held.retain(|time, point| Some(point.minutes) != resolution(new) && !new.contains_key(time));
        held.into_keys().collect()
    }

    /// Whether the point at a time changes after `now`, and by `until`.
    fn changes_between(self, time: i64, now: i64, until: i64) -> bool {
        self.0.iter().any(|change| change.time == time && now < change.as_of && change.as_of <= until)
    }
}

/// Of the new points of one hour, which all have the same.
fn resolution(hour: &Curve) -> Option<i64> {
    hour.values().next().map(|point| point.minutes)
}

/// What a native series has held in the days of some new points.
pub(super) struct Past<'a> {
    series: Series<'a>,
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

    fn of(&self, hour: i64) -> HourPast<'_> {
        HourPast(self.hours.get(&hour).map_or(&[], Vec::as_slice))
    }

    /// The curve, with the rest of each whole hour that it revises only in part. The hour's mean then follows.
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

    /// The new points that would outlast a later vintage in another resolution, by that vintage's as_of.
    fn outlasting(&self, hours: &BTreeMap<i64, Curve>, now: i64) -> BTreeMap<i64, Vec<Time>> {
        let mut outlasting = BTreeMap::<i64, Vec<Time>>::new();
        for (hour, new) in hours {
            let past = self.of(*hour);
            let Some(later) = past.other_resolutions(new).filter(|as_of| *as_of > now).min() else { continue };
            for time in new.keys().filter(|time| !past.changes_between(**time, now, later)) {
                outlasting.entry(later).or_default().push(Time::from_nanos(*time));
            }
        }
        outlasting
    }
}

impl Recording<'_> {
    pub(super) fn record_native(&self, to: &mut Transaction, past: &Past, curve: &Curve, now: i64) -> Result<()> {
        // The hours that have had another resolution, and the points of all others.
        let mut recut = by_hour(curve);
        recut.retain(|hour, new| past.of(*hour).other_resolutions(new).next().is_some());
        let mut steady = curve.clone();
        steady.retain(|time, _| !recut.contains_key(&hour_of(*time)));

        let mut plan = self.plan(past.series, &steady, &Held::new(), now)?;
        let mut stale = Vec::new();
        for (hour, new) in &recut {
            self.plan_recut_hour(&mut plan, past, *hour, new, now);
            stale.extend(past.of(*hour).stale(new, now));
        }

        self.assume(to, past.series, plan.assumed, &Held::new())?;
        let points =
            plan.witnessed.into_iter().map(|(time, (as_of, point))| Change { time, as_of, point: Some(point) });
        let retractions = stale.into_iter().map(|time| Change { time, as_of: now, point: None });
        let changes: Vec<Change> = points.chain(retractions).collect();
        past.series.write_changes(to, &changes, self.vintage())?;
        self.end_before_later_vintages(to, past.series, past.outlasting(&recut, now), now)
    }

    /// A change of resolution is a revision of the whole hour, so a backfill dates back only what the hour had first.
    fn plan_recut_hour(&self, plan: &mut Plan, past: &Past, hour: i64, new: &Curve, now: i64) {
        let due = past.series.input.deadline().before(hour);
        let is_dated_back = self.backfill && due <= now;
        let past = past.of(hour);
        if is_dated_back && past.held(due).is_empty() {
            plan.assumed.extend(past.earliest().into_iter().map(|(time, point)| (time, (due, point))));
        }
        let held = past.held(now);
        for (time, point) in new {
            if !is_dated_back || held.get(time) != Some(point) {
                plan.witnessed.insert(*time, (now, *point));
            }
        }
    }

    /// Retracts points that are loaded out of order. The later vintage stays as it is, so this is done just before it.
    fn end_before_later_vintages(
        &self,
        to: &mut Transaction,
        series: Series,
        outlasting: BTreeMap<i64, Vec<Time>>,
        now: i64,
    ) -> Result<()> {
        if outlasting.is_empty() {
            return Ok(());
        }
        let mut taken = series.as_ofs()?;
        for (later, times) in outlasting {
            let as_of = (now + 1..later).rev().find(|as_of| !taken.contains(as_of)).ok_or_else(|| {
                invalid!("{} has another resolution right after this as_of; give an earlier one", series.symbol())
            })?;
            taken.insert(as_of);
            to.retract(NATIVE, &series.symbol(), &times, &self.vintage().as_of(Time::from_nanos(as_of)))?;
        }
        Ok(())
    }
}
