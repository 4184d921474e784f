//! From when each value counts as known: from now, or under a backfill from its deadline.

use std::collections::BTreeSet;

use vintagedb::{Result, Time, Transaction, VintageOptions};

use super::series::{Held, Known, Series, days_of};
use crate::calendar::{Hours, LATEST};
use crate::points::{Curve, Point};

/// How the values of one transaction are dated.
pub(super) struct Dating {
    pub backfill: bool,
    pub now: i64,
    /// Where the values come from.
    pub vintage: VintageOptions,
}

/// The rows to store, each with its as_of.
#[derive(Default)]
pub(super) struct Dated {
    /// Dated back to their deadline.
    pub assumed: Held,
    /// Known from now.
    pub witnessed: Held,
}

impl Dating {
    pub fn known_now(&self, point: Point) -> Known {
        Known {
            as_of: self.now,
            point,
        }
    }

    pub fn vintage_at(&self, as_of: i64) -> VintageOptions {
        self.vintage.clone().as_of(Time::from_nanos(as_of))
    }

    /// Dates and stores a curve, and returns how many values were new or revised. `withdrawn` is
    /// what this transaction has taken back, which reads of the store still show.
    pub fn record(
        &self,
        transaction: &mut Transaction,
        series: Series,
        curve: &Curve,
        withdrawn: &Held,
    ) -> Result<u64> {
        let dated = self.date(series, curve, withdrawn)?;
        let assumed = dated.assumed.len() as u64;
        self.assume(transaction, series, dated.assumed, withdrawn)?;
        let witnessed = series.write(transaction, &dated.witnessed, self.vintage.clone())?;
        Ok(assumed + witnessed)
    }

    /// Dates a curve's points. Under a backfill, what a deadline lacks joins that deadline's
    /// vintage. A value that differs from the one held is a revision, and is never dated back.
    pub fn date(&self, series: Series, curve: &Curve, withdrawn: &Held) -> Result<Dated> {
        let mut dated = Dated::default();
        let Some(days) = days_of(curve) else {
            return Ok(dated);
        };
        if !self.backfill {
            dated.witnessed = curve
                .iter()
                .map(|(time, point)| (*time, self.known_now(*point)))
                .collect();
            return Ok(dated);
        }
        let deadline = series.input.deadline();
        let stored = Stored::read(series, days, withdrawn)?;
        for (time, point) in curve {
            let due = deadline.before(*time);
            let is_past_due = due <= self.now;
            if is_past_due && !stored.at_deadline.contains_key(time) {
                let point = *stored.earliest.get(time).unwrap_or(point);
                dated.assumed.insert(*time, Known { as_of: due, point });
            }
            if !is_past_due || stored.is_revised_by(*time, *point) {
                dated.witnessed.insert(*time, self.known_now(*point));
            }
        }
        Ok(dated)
    }

    /// Adds rows to the vintages of their deadlines. Each is replaced whole, so what it held is
    /// stated again.
    pub fn assume(
        &self,
        transaction: &mut Transaction,
        series: Series,
        mut rows: Held,
        withdrawn: &Held,
    ) -> Result<()> {
        let Some(days) = days_of(&rows) else {
            return Ok(());
        };
        let deadline = series.input.deadline();
        let amended: BTreeSet<i64> = rows.values().map(|known| known.as_of).collect();
        for (time, known) in series.held_at_deadline(days)? {
            let is_replaced =
                amended.contains(&known.as_of) && known.as_of == deadline.before(time);
            if is_replaced && !withdrawn.contains_key(&time) {
                rows.insert(time, known);
            }
        }
        let vintage = self.vintage.clone().reconstructed(true).force(true);
        series.write(transaction, &rows, vintage)?;
        Ok(())
    }
}

/// What a series holds of the days that are being backfilled.
struct Stored {
    at_deadline: Held,
    latest: Held,
    earliest: Curve,
    /// The times that had a value and have none now.
    retracted: BTreeSet<i64>,
}

impl Stored {
    fn read(series: Series, days: Hours, withdrawn: &Held) -> Result<Self> {
        let mut at_deadline = series.held_at_deadline(days)?;
        let mut latest = series.held(days, |_| LATEST)?;
        let mut earliest = series.earliest(days)?;
        let changed = series.changes(days)?.into_iter().map(|change| change.time);
        let mut retracted: BTreeSet<i64> =
            changed.filter(|time| !latest.contains_key(time)).collect();

        let deadline = series.input.deadline();
        for (time, known) in withdrawn {
            if known.as_of != deadline.before(*time) {
                retracted.insert(*time);
            }
            at_deadline.remove(time);
            latest.remove(time);
            earliest.remove(time);
        }
        Ok(Self {
            at_deadline,
            latest,
            earliest,
            retracted,
        })
    }

    /// A value that is dated back does not undo a later retraction, so it is stated now as well.
    fn is_revised_by(&self, time: i64, point: Point) -> bool {
        let differs = self
            .latest
            .get(&time)
            .is_some_and(|known| known.point != point);
        differs || self.retracted.contains(&time)
    }
}
