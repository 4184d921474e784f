//! Storing points in their native resolution, so that an hour has only one resolution at any as_of.
//!
//! A merge library replaces a point only by another at the same time. An hourly value that follows
//! quarter-hours would replace the first of them and leave three, so those have to be retracted.

use std::collections::BTreeMap;

use vintagedb::{Result, Time, Transaction};

use super::dating::{Dated, Dating};
use super::past::Past;
use super::series::{Change, Held, Known, Series};
use crate::calendar::hour_of;
use crate::points::{Curve, by_hour};

pub(super) fn record(
    transaction: &mut Transaction,
    dating: &Dating,
    past: &Past,
    curve: &Curve,
) -> Result<()> {
    // The hours that have had another resolution, and the points of all others.
    let mut recut = by_hour(curve);
    recut.retain(|hour, new| past.of(*hour).has_had_other_resolution(new));
    let mut steady = curve.clone();
    steady.retain(|time, _| !recut.contains_key(&hour_of(*time)));

    let mut dated = dating.date(past.series, &steady, &Held::new())?;
    let mut stale = Vec::new();
    for (hour, new) in &recut {
        date_recut_hour(&mut dated, dating, past, *hour, new);
        stale.extend(past.of(*hour).stale(new, dating.now));
    }

    dating.assume(transaction, past.series, dated.assumed, &Held::new())?;
    let changes = changes(dated.witnessed, stale, dating.now);
    past.series
        .write_changes(transaction, &changes, dating.vintage.clone())?;
    let outlasting = past.outlasting(&recut, dating.now);
    end_before_later_vintages(transaction, dating, past.series, outlasting)
}

/// A change of resolution is a revision of the whole hour, so a backfill dates back only what the
/// hour had first.
fn date_recut_hour(dated: &mut Dated, dating: &Dating, past: &Past, hour: i64, new: &Curve) {
    let due = past.series.input.deadline().before(hour);
    let is_dated_back = dating.backfill && due <= dating.now;
    let past = past.of(hour);
    if is_dated_back && past.held(due).is_empty() {
        for (time, point) in past.earliest() {
            dated.assumed.insert(time, Known { as_of: due, point });
        }
    }
    let held = past.held(dating.now);
    for (time, point) in new {
        if !is_dated_back || held.get(time) != Some(point) {
            dated.witnessed.insert(*time, dating.known_now(*point));
        }
    }
}

/// The new points, and then a retraction of each stale time.
fn changes(witnessed: Held, stale: Vec<i64>, now: i64) -> Vec<Change> {
    let mut changes = Vec::with_capacity(witnessed.len() + stale.len());
    for (time, Known { as_of, point }) in witnessed {
        changes.push(Change {
            time,
            as_of,
            point: Some(point),
        });
    }
    for time in stale {
        changes.push(Change {
            time,
            as_of: now,
            point: None,
        });
    }
    changes
}

/// Retracts points that are loaded out of order. The later vintage stays as it is, so this is done
/// just before it.
fn end_before_later_vintages(
    transaction: &mut Transaction,
    dating: &Dating,
    series: Series,
    outlasting: BTreeMap<i64, Vec<Time>>,
) -> Result<()> {
    if outlasting.is_empty() {
        return Ok(());
    }
    let mut taken = series.as_ofs()?;
    for (later, times) in outlasting {
        let mut between = dating.now + 1..later;
        let Some(as_of) = between.rfind(|as_of| !taken.contains(as_of)) else {
            return Err(invalid!(
                "{} has another resolution right after this as_of; give an earlier one",
                series.symbol()
            ));
        };
        taken.insert(as_of);
        series.retract(transaction, &times, &dating.vintage_at(as_of))?;
    }
    Ok(())
}
