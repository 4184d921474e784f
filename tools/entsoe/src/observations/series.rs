//! Reading and writing one input of one zone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use vintagedb::{LoadOptions, Mode, ReadOptions, Result, Store, Time, Transaction, VintageOptions};

use super::{HOURLY, NATIVE, instants};
use crate::calendar::Hours;
use crate::points::{Curve, Input, Point};
use crate::timeline::{floats, times};
use crate::{Zone, if_found};

/// One input of one zone in one of the libraries.
#[derive(Clone, Copy)]
pub(crate) struct Series<'a> {
    store: &'a Store,
    library: &'static str,
    zone: &'a Zone,
    pub input: Input,
}

/// A value, and the as_of from which it held.
pub(super) type Held = BTreeMap<i64, (i64, Point)>;

/// From `as_of` on, `time` has this point, or none.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub time: i64,
    pub as_of: i64,
    pub point: Option<Point>,
}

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

    /// Every change to some hours, in order of time and then of as_of.
    pub(super) fn changes(self, hours: Hours) -> Result<Vec<Change>> {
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
            .map(|((time, as_of), point)| Change { time, as_of, point })
            .collect())
    }

    /// The values of some hours, each as known at the moment that `known_at` gives for it.
    pub fn held(self, hours: Hours, known_at: impl Fn(i64) -> i64) -> Result<Held> {
        let mut held = Held::new();
        for Change { time, as_of, point } in self.changes(hours)? {
            if as_of > known_at(time) {
                continue;
            }
            match point {
                Some(point) => held.insert(time, (as_of, point)),
                None => held.remove(&time),
            };
        }
        Ok(held)
    }

    /// The first value that each time has had since it was last retracted.
    pub(super) fn earliest(self, hours: Hours) -> Result<Curve> {
        let mut earliest = Curve::new();
        for Change { time, point, .. } in self.changes(hours)? {
            match point {
                Some(point) => drop(earliest.entry(time).or_insert(point)),
                None => drop(earliest.remove(&time)),
            }
        }
        Ok(earliest)
    }

    /// The first time that it holds.
    pub(super) fn first(self) -> Result<Option<i64>> {
        let options = ReadOptions::new().columns([""; 0]);
        let rows = if_found(
            self.store.library(self.library).and_then(|library| library.read_as_of(&self.symbol(), &options)),
        )?;
        Ok(rows.map(|rows| times(&rows, "valid_time")).transpose()?.and_then(|times| times.first().copied()))
    }

    pub(super) fn frame(self, rows: &Held) -> Result<RecordBatch> {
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
    pub(super) fn write(self, to: &mut Transaction, rows: &Held, vintage: VintageOptions) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        self.load(to, &self.frame(rows)?, vintage)
    }

    /// Stores native points and retractions together, so that no read sees the one without the other.
    pub(super) fn write_changes(self, to: &mut Transaction, rows: &[Change], vintage: VintageOptions) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        self.load(to, &history_frame(rows)?, vintage)
    }

    fn load(self, to: &mut Transaction, frame: &RecordBatch, vintage: VintageOptions) -> Result<u64> {
        to.create_library(self.library, Mode::Merge)?;
        let options = LoadOptions::new().symbol(self.symbol()).as_of_column("as_of").vintage(vintage);
        let done = to.load(self.library, frame, &options)?;
        if done.differing > 0 {
            return Err(invalid!("{} has other values at this as_of already; give a later one", self.symbol()));
        }
        Ok(done.rows_changed)
    }

    /// The as_of of each of its vintages.
    pub(super) fn as_ofs(self) -> Result<BTreeSet<i64>> {
        let Some(vintages) = self.vintages()? else { return Ok(BTreeSet::new()) };
        Ok(times(&vintages, "as_of")?.into_iter().collect())
    }
}

/// Native changes in the shape of a history. A load honours `retracted` only beside all the provenance columns.
fn history_frame(rows: &[Change]) -> Result<RecordBatch> {
    let count = rows.len();
    let values: Float64Array = rows.iter().map(|row| Some(row.point?.value)).collect();
    let minutes: Int64Array = rows.iter().map(|row| Some(row.point?.minutes)).collect();
    let retracted: Vec<bool> = rows.iter().map(|row| row.point.is_none()).collect();
    let columns: [(&str, ArrayRef); 10] = [
        ("valid_time", instants(rows.iter().map(|row| row.time))),
        ("value", Arc::new(values)),
        ("minutes", Arc::new(minutes)),
        ("as_of", instants(rows.iter().map(|row| row.as_of))),
        ("version", Arc::new(Int64Array::from(vec![0; count]))),
        // Where these two are null, the load's options give them.
        ("source", Arc::new(StringArray::new_null(count))),
        ("source_url", Arc::new(StringArray::new_null(count))),
        ("fetched_at", instants(vec![Time::now().nanos(); count])),
        ("vintage_reconstructed", Arc::new(BooleanArray::from(vec![false; count]))),
        ("retracted", Arc::new(BooleanArray::from(retracted))),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}
