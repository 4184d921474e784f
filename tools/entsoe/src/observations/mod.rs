//! The two libraries of what ENTSO-E published: hourly, and in the native resolution.

mod native;
mod series;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, TimestampNanosecondArray};
use vintagedb::internals::stamp;
use vintagedb::{Result, Store, Time, Transaction, VintageOptions};

use crate::Zone;
use crate::calendar::{DAY, HOUR, Hours, YEARS, delivery_day, hour_of};
use crate::points::{Curve, Input, Point, Points};
use series::Held;
pub(crate) use series::Series;

pub(crate) const HOURLY: &str = "entsoe.observations";
const NATIVE: &str = "entsoe.native";
/// A kind of wind counts as reported from this long before its first value. Before that, it counts as none.
const REPORTED_BEFORE: i64 = 28 * DAY;

pub(crate) fn instants(nanos: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::from_iter_values(nanos).with_timezone("UTC"))
}

/// The store's own now, which never goes back, with the nanosecond before it free for a retraction.
pub(crate) fn now_with_room(transaction: &mut Transaction) -> Result<Time> {
    stamp(transaction)?;
    stamp(transaction)
}

/// The whole delivery days from the first time of a map to its last.
fn days_of<T>(by_time: &BTreeMap<i64, T>) -> Option<Hours> {
    let (first, _) = by_time.first_key_value()?;
    let (last, _) = by_time.last_key_value()?;
    Some(Hours { start: *first, end: last + 1 }.whole_days())
}

/// The rows to store, each with its as_of.
#[derive(Default)]
struct Plan {
    /// Dated back to their deadline.
    assumed: Held,
    /// Known from now.
    witnessed: Held,
}

/// How values enter the store.
pub(crate) struct Recording<'a> {
    pub store: &'a Store,
    pub zone: &'a Zone,
    /// Whether each delivery day is known from its legal deadline.
    pub backfill: bool,
    /// When values are known otherwise. The default is now.
    pub as_of: Option<Time>,
    pub source: String,
    pub source_url: Option<String>,
}

impl Recording<'_> {
    fn vintage(&self) -> VintageOptions {
        let mut vintage = VintageOptions::new().source(&self.source).reconstructed(false);
        vintage.source_url = self.source_url.clone();
        vintage
    }

    /// Dates a curve's points. Under a backfill, what a deadline lacks joins that deadline's vintage. A value
    /// that differs from the one held is a revision, and is never dated back.
    fn plan(&self, series: Series, curve: &Curve, withdrawn: &Held, now: i64) -> Result<Plan> {
        let mut plan = Plan::default();
        let Some(days) = days_of(curve) else { return Ok(plan) };
        if !self.backfill {
            plan.witnessed = curve.iter().map(|(time, point)| (*time, (now, *point))).collect();
            return Ok(plan);
        }
        let deadline = series.input.deadline();
        let mut then = series.held(days, |time| deadline.before(time))?;
        let mut newest = series.held(days, |_| i64::MAX)?;
        let mut earliest = series.earliest(days)?;
        // A value that is dated back does not undo a later retraction, so these are stated now as well.
        let mut retracted: BTreeSet<i64> = series.changes(days)?.iter().map(|change| change.time).collect();
        retracted.retain(|time| !newest.contains_key(time));
        for (time, (as_of, _)) in withdrawn {
            if *as_of != deadline.before(*time) {
                retracted.insert(*time);
            }
            then.remove(time);
            newest.remove(time);
            earliest.remove(time);
        }
        for (time, point) in curve {
            let due = deadline.before(*time);
            if due <= now && !then.contains_key(time) {
                plan.assumed.insert(*time, (due, *earliest.get(time).unwrap_or(point)));
            }
            let is_revised = newest.get(time).is_some_and(|(_, held)| held != point);
            if due > now || retracted.contains(time) || is_revised {
                plan.witnessed.insert(*time, (now, *point));
            }
        }
        Ok(plan)
    }

    /// Adds rows to the vintages of their deadlines. Each is replaced whole, so what it held is stated again.
    fn assume(&self, to: &mut Transaction, series: Series, mut rows: Held, withdrawn: &Held) -> Result<()> {
        let Some(days) = days_of(&rows) else { return Ok(()) };
        let deadline = series.input.deadline();
        let amended: BTreeSet<i64> = rows.values().map(|(due, _)| *due).collect();
        for (time, (as_of, point)) in series.held(days, |time| deadline.before(time))? {
            if amended.contains(&as_of) && as_of == deadline.before(time) && !withdrawn.contains_key(&time) {
                rows.insert(time, (as_of, point));
            }
        }
        series.write(to, &rows, self.vintage().reconstructed(true).force(true))?;
        Ok(())
    }

    /// Stores one input by the hour, and returns how many values were new or revised.
    fn record_hourly(&self, to: &mut Transaction, input: Input, points: &Points, now: i64) -> Result<u64> {
        let series = Series::hourly(self.store, self.zone, input);
        let (curve, withdrawn) = match input {
            Input::Wind => self.wind(to, points, now)?,
            _ => (points.hourly(input), Held::new()),
        };
        let plan = self.plan(series, &curve, &withdrawn, now)?;
        let added = plan.assumed.len() as u64;
        self.assume(to, series, plan.assumed, &withdrawn)?;
        Ok(added + series.write(to, &plan.witnessed, self.vintage())?)
    }

    /// Takes back the hours of wind that were summed while one kind of it seemed not to be reported, and returns them.
    fn withdraw(&self, to: &mut Transaction, hours: Hours, now: i64) -> Result<Held> {
        let (series, deadline) = (Series::hourly(self.store, self.zone, Input::Wind), Input::Wind.deadline());
        // A total that was loaded as such has no parts that could be missing.
        let totals = Series::native(self.store, self.zone, Input::Wind).held(hours, |_| i64::MAX)?;
        let mut changes = series.changes(hours)?;
        changes.retain(|change| totals.range(change.time..change.time + HOUR).next().is_none());
        let withdrawn =
            changes.iter().filter_map(|change| Some((change.time, (change.as_of, change.point?)))).collect::<Held>();
        let wrong = Vec::from_iter(
            withdrawn
                .iter()
                .filter(|(time, (as_of, _))| *as_of != deadline.before(**time))
                .map(|(time, _)| Time::from_nanos(*time)),
        );
        let assumed = changes.iter().filter(|change| change.as_of == deadline.before(change.time));
        for day in assumed.map(|change| delivery_day(change.time).start).collect::<BTreeSet<_>>() {
            let vintage = self.vintage().as_of(Time::from_nanos(deadline.before(day))).reconstructed(true).force(true);
            to.commit_vintage(HOURLY, &series.symbol(), &series.frame(&Held::new())?.project(&[0, 2])?, &vintage)?;
        }
        if !wrong.is_empty() {
            to.retract(HOURLY, &series.symbol(), &wrong, &self.vintage().as_of(Time::from_nanos(now - 1)))?;
        }
        Ok(withdrawn)
    }

    /// Hourly wind: the sum of the kinds that the zone reports at that time, or else a total that was given.
    fn wind(&self, to: &mut Transaction, points: &Points, now: i64) -> Result<(Curve, Held)> {
        let (mut kinds, mut newly_reported) = (Vec::new(), Vec::new());
        let touched: BTreeSet<i64> =
            points.0.range(Input::Onshore..).flat_map(|(_, curve)| curve.keys()).map(|time| hour_of(*time)).collect();
        let (Some(first), Some(last)) = (touched.first(), touched.last()) else {
            return Ok((points.hourly(Input::Wind), Held::new()));
        };
        let known_at = |time| if self.backfill { Input::Wind.deadline().before(time) } else { now };
        for input in [Input::Onshore, Input::Offshore] {
            let native = Series::native(self.store, self.zone, input);
            // A kind that comes by itself is summed with what is held of the other.
            let stored = native
                .held(Hours { start: *first, end: last + HOUR }, known_at)?
                .into_iter()
                .map(|(time, (_, point))| (time, point));
            let mut hourly = Points([(input, stored.collect())].into()).hourly(input);
            hourly.extend(points.hourly(input));
            let reported = |first: i64| delivery_day(first - REPORTED_BEFORE).start;
            let held = native.first()?.map_or(YEARS.end, reported);
            let from = points
                .0
                .get(&input)
                .and_then(|curve| curve.keys().next())
                .map_or(held, |first| held.min(reported(*first)));
            newly_reported.extend((from < held).then_some(Hours { start: from, end: held }));
            kinds.push((from, hourly));
        }
        let sum = |time: &i64| {
            let parts = kinds.iter().filter(|(from, _)| from <= time).map(|(_, curve)| Some(curve.get(time)?.value));
            Some((*time, Point { minutes: 60, value: parts.sum::<Option<f64>>()? }))
        };
        let mut wind: Curve = touched.iter().filter_map(sum).collect();
        wind.extend(points.hourly(Input::Wind));
        let bounds = newly_reported
            .into_iter()
            .reduce(|one, other| Hours { start: one.start.min(other.start), end: one.end.max(other.end) });
        Ok((wind, bounds.map_or(Ok(Held::new()), |hours| self.withdraw(to, hours, now))?))
    }

    /// Commits the points and their hours at once. Returns how many hourly values were new or revised, and the commit.
    pub fn commit(&self, points: &Points) -> Result<(u64, Option<u64>)> {
        // The store is read under the writer's lock, so that no other fetch comes between the read and the write.
        self.store.with_transaction(|to| {
            let now = self.as_of.map_or_else(|| now_with_room(to), Ok)?.nanos();
            let mut completed = Points::default();
            for (input, curve) in &points.0 {
                let past = native::Past::read(Series::native(self.store, self.zone, *input), curve)?;
                self.record_native(to, &past, curve, now)?;
                completed.0.insert(*input, past.completed(curve, now));
            }
            let mut hours = 0;
            for input in Input::HOURLY {
                hours += self.record_hourly(to, input, &completed, now)?;
            }
            Ok(hours)
        })
    }
}
