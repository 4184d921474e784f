//! The two libraries of what ENTSO-E published: hourly, and in the native resolution.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, TimestampNanosecondArray};
use vintagedb::{LoadOptions, Mode, ReadOptions, Result, Store, Time, Transaction, VintageOptions};

use crate::calendar::{DAY, HOUR, Hours, YEARS, delivery_day, hour_of};
use crate::points::{Curve, Input, Point, Points};
use crate::timeline::{floats, times};
use crate::{Zone, if_found};

pub(crate) const HOURLY: &str = "entsoe.observations";
const NATIVE: &str = "entsoe.native";
/// A kind of wind counts as reported from this long before its first value. Before that, it counts as none.
const REPORTED_BEFORE: i64 = 28 * DAY;

pub(crate) fn instants(nanos: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::from_iter_values(nanos).with_timezone("UTC"))
}

/// One input of one zone in one of the libraries.
#[derive(Clone, Copy)]
pub(crate) struct Series<'a> {
    store: &'a Store,
    library: &'static str,
    zone: &'a Zone,
    input: Input,
}

/// A value, and the as_of from which it held.
type Held = BTreeMap<i64, (i64, Point)>;

impl<'a> Series<'a> {
    pub fn hourly(store: &'a Store, zone: &'a Zone, input: Input) -> Self {
        Self { store, library: HOURLY, zone, input }
    }

    pub fn native(store: &'a Store, zone: &'a Zone, input: Input) -> Self {
        Self { store, library: NATIVE, zone, input }
    }

    pub fn symbol(self) -> String {
        format!("{}/{}", self.zone, self.input.name())
    }

    /// `None` where it has never had a value.
    pub fn vintages(self) -> Result<Option<RecordBatch>> {
        if_found(
            self.store.library(self.library).and_then(|library| library.vintages(&self.symbol(), &ReadOptions::new())),
        )
    }

    /// Every change to some hours, in order: the time, its as_of, and its value from then on.
    fn changes(self, hours: Hours) -> Result<Vec<(i64, i64, Option<Point>)>> {
        let history = self
            .store
            .library(self.library)
            .and_then(|library| library.history(&self.symbol(), &hours.limit(ReadOptions::new())));
        let Some(history) = if_found(history)? else { return Ok(Vec::new()) };
        let column = |name| history.column_by_name(name).map(|column| floats(column, name)).transpose();
        let (Some(values), minutes) = (column("value")?, column("minutes")?) else { return Ok(Vec::new()) };
        let point = |(row, value): (usize, Option<f64>)| {
            Some(Point { minutes: minutes.as_ref().map_or(60, |minutes| minutes.value(row) as i64), value: value? })
        };
        let moments = times(&history, "valid_time")?.into_iter().zip(times(&history, "as_of")?);
        Ok(moments
            .zip(values.iter().enumerate().map(point))
            .map(|((time, as_of), point)| (time, as_of, point))
            .collect())
    }

    /// The values of some hours, each as known at the moment that `known_at` gives for it.
    pub fn held(self, hours: Hours, known_at: impl Fn(i64) -> i64) -> Result<Held> {
        let mut held = Held::new();
        for (time, as_of, point) in
            self.changes(hours)?.into_iter().filter(|(time, as_of, _)| *as_of <= known_at(*time))
        {
            match point {
                Some(point) => held.insert(time, (as_of, point)),
                None => held.remove(&time),
            };
        }
        Ok(held)
    }

    /// The first value that each time has had since it was last retracted.
    fn earliest(self, hours: Hours) -> Result<Curve> {
        let mut earliest = Curve::new();
        for (time, _, point) in self.changes(hours)? {
            match point {
                Some(point) => drop(earliest.entry(time).or_insert(point)),
                None => drop(earliest.remove(&time)),
            }
        }
        Ok(earliest)
    }

    /// The first time that it holds.
    fn first(self) -> Result<Option<i64>> {
        let options = ReadOptions::new().columns([""; 0]);
        let rows = if_found(
            self.store.library(self.library).and_then(|library| library.read_as_of(&self.symbol(), &options)),
        )?;
        Ok(rows.map(|rows| times(&rows, "valid_time")).transpose()?.and_then(|times| times.first().copied()))
    }

    fn frame(self, rows: &Held) -> Result<RecordBatch> {
        let points = || rows.values().map(|(_, point)| point);
        let minutes = (self.library == NATIVE).then(|| {
            ("minutes", Arc::new(Int64Array::from_iter_values(points().map(|point| point.minutes))) as ArrayRef)
        });
        let columns = [
            ("valid_time", instants(rows.keys().copied())),
            ("as_of", instants(rows.values().map(|(as_of, _)| *as_of))),
            ("value", Arc::new(Float64Array::from_iter_values(points().map(|point| point.value)))),
        ];
        Ok(RecordBatch::try_from_iter(columns.into_iter().chain(minutes))?)
    }

    /// Stores rows at their own as_of, and returns how many were new or revised.
    fn write(self, to: &mut Transaction, rows: &Held, vintage: VintageOptions) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        to.create_library(self.library, Mode::Merge)?;
        let options = LoadOptions::new().symbol(self.symbol()).as_of_column("as_of").vintage(vintage);
        let done = to.load(self.library, &self.frame(rows)?, &options)?;
        if done.differing > 0 {
            return Err(invalid!("{} has other values at this as_of already; give a later one", self.symbol()));
        }
        Ok(done.rows_changed)
    }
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
        let mut vintage = VintageOptions::new().source(&self.source);
        vintage.source_url = self.source_url.clone();
        vintage
    }

    /// Stores a curve. Under a backfill, what a deadline lacks joins that deadline's vintage. A value
    /// that differs from the one held is a revision, and is never dated back.
    fn record(
        &self,
        to: &mut Transaction,
        series: Series,
        (curve, withdrawn): (&Curve, &Held),
        now: i64,
    ) -> Result<u64> {
        let (Some(first), Some(last)) = (curve.keys().next(), curve.keys().next_back()) else { return Ok(0) };
        let (days, deadline) = (Hours { start: *first, end: last + 1 }.whole_days(), series.input.deadline());
        let (mut assumed, mut witnessed) = (Held::new(), Held::new());
        let (mut then, mut newest, mut earliest) = (Held::new(), Held::new(), Curve::new());
        if self.backfill {
            (then, newest) = (series.held(days, |time| deadline.before(time))?, series.held(days, |_| i64::MAX)?);
            earliest = series.earliest(days)?;
        }
        // A value that is dated back does not undo a later retraction, so these are stated now as well.
        let retractions = if self.backfill { series.changes(days)? } else { Vec::new() };
        let mut retracted: BTreeSet<i64> =
            retractions.iter().map(|(time, ..)| *time).filter(|time| !newest.contains_key(time)).collect();
        retracted.extend(
            withdrawn.iter().filter(|(time, (as_of, _))| *as_of != deadline.before(**time)).map(|(time, _)| time),
        );
        for time in withdrawn.keys() {
            let _ = (then.remove(time), newest.remove(time), earliest.remove(time));
        }
        for (time, point) in curve {
            let due = if self.backfill { deadline.before(*time) } else { i64::MAX };
            if due <= now && !then.contains_key(time) {
                assumed.insert(*time, (due, *earliest.get(time).unwrap_or(point)));
            }
            if due > now || retracted.contains(time) || newest.get(time).is_some_and(|(_, held)| held != point) {
                witnessed.insert(*time, (now, *point));
            }
        }
        let (added, amended) = (assumed.len() as u64, assumed.values().map(|(due, _)| *due).collect::<BTreeSet<_>>());
        assumed.extend(
            then.into_iter().filter(|(time, (as_of, _))| amended.contains(as_of) && *as_of == deadline.before(*time)),
        );
        series.write(to, &assumed, self.vintage().reconstructed(true).force(true))?;
        Ok(added + series.write(to, &witnessed, self.vintage())?)
    }

    /// Takes back the hours of wind that were summed while one kind of it seemed not to be reported, and returns them.
    fn withdraw(&self, to: &mut Transaction, hours: Hours, now: i64) -> Result<Held> {
        let (series, deadline) = (Series::hourly(self.store, self.zone, Input::Wind), Input::Wind.deadline());
        // A total that was loaded as such has no parts that could be missing.
        let totals = Series { library: NATIVE, ..series }.held(hours, |_| i64::MAX)?;
        let mut changes = series.changes(hours)?;
        changes.retain(|(time, ..)| totals.range(*time..time + HOUR).next().is_none());
        let withdrawn =
            changes.iter().filter_map(|(time, as_of, point)| Some((*time, (*as_of, (*point)?)))).collect::<Held>();
        let wrong = Vec::from_iter(
            withdrawn
                .iter()
                .filter(|(time, (as_of, _))| *as_of != deadline.before(**time))
                .map(|(time, _)| Time::from_nanos(*time)),
        );
        let assumed = changes.iter().filter(|(time, as_of, _)| *as_of == deadline.before(*time)).map(|(time, ..)| time);
        for day in assumed.map(|time| delivery_day(*time).start).collect::<BTreeSet<_>>() {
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
            let (now, mut hours) = (self.as_of.unwrap_or_else(Time::now).nanos(), 0);
            for input in Input::HOURLY {
                let (curve, withdrawn) = if input == Input::Wind {
                    self.wind(to, points, now)?
                } else {
                    (points.hourly(input), Held::new())
                };
                hours += self.record(to, Series::hourly(self.store, self.zone, input), (&curve, &withdrawn), now)?;
            }
            for (input, curve) in &points.0 {
                self.record(to, Series::native(self.store, self.zone, *input), (curve, &Held::new()), now)?;
            }
            Ok(hours)
        })
    }
}
