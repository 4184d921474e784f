//! Reading and writing one input of one zone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Float64Array, Int64Array, RecordBatch, StringArray};
use vintagedb::{LoadOptions, Mode, ReadOptions, Result, Store, Time, Transaction, VintageOptions};

use crate::calendar::Hours;
use crate::columns::{floats, instants, times, value_at};
use crate::input::Input;
use crate::points::{Curve, Point};
use crate::stored;
use crate::zones::Zone;

pub(crate) const HOURLY: &str = "entsoe.observations";
const NATIVE: &str = "entsoe.native";

/// A point, and the moment from which it held.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    pub as_of: i64,
    pub point: Point,
}

/// What is known of each time.
pub(crate) type Held = BTreeMap<i64, Known>;

/// From `as_of` on, `time` has this point, or none.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub time: i64,
    pub as_of: i64,
    pub point: Option<Point>,
}

/// The whole delivery days from the first time of a map to its last.
pub(super) fn days_of<T>(by_time: &BTreeMap<i64, T>) -> Option<Hours> {
    let (first, _) = by_time.first_key_value()?;
    let (last, _) = by_time.last_key_value()?;
    let hours = Hours {
        start: *first,
        end: last + 1,
    };
    Some(hours.whole_days())
}

/// One input of one zone in one of the libraries.
#[derive(Clone, Copy)]
pub(crate) struct Series<'a> {
    store: &'a Store,
    library: &'static str,
    zone: &'a Zone,
    pub input: Input,
}

impl<'a> Series<'a> {
    pub fn hourly(store: &'a Store, zone: &'a Zone, input: Input) -> Self {
        Self {
            store,
            library: HOURLY,
            zone,
            input,
        }
    }

    pub fn native(store: &'a Store, zone: &'a Zone, input: Input) -> Self {
        Self {
            store,
            library: NATIVE,
            zone,
            input,
        }
    }

    /// The native series of an input in the same zone.
    pub(super) fn native_of(self, input: Input) -> Self {
        Self::native(self.store, self.zone, input)
    }

    pub fn symbol(self) -> String {
        format!("{}/{}", self.zone, self.input.name())
    }

    /// `None` where it has never had a value.
    pub fn vintages(self) -> Result<Option<RecordBatch>> {
        stored::vintages(self.store, self.library, &self.symbol())
    }

    /// Whether it has ever had a value.
    pub fn exists(self) -> Result<bool> {
        Ok(self.vintages()?.is_some())
    }

    /// The as_of of each of its vintages.
    pub(super) fn as_ofs(self) -> Result<BTreeSet<i64>> {
        let Some(vintages) = self.vintages()? else {
            return Ok(BTreeSet::new());
        };
        Ok(times(&vintages, "as_of")?.into_iter().collect())
    }

    /// The first time that it holds.
    pub(super) fn first_time(self) -> Result<Option<i64>> {
        let symbol = self.symbol();
        let times = stored::valid_times(self.store, self.library, &symbol, ReadOptions::new())?;
        Ok(times.first().copied())
    }

    /// Every change to some hours, in order of time and then of as_of.
    pub(super) fn changes(self, hours: Hours) -> Result<Vec<Change>> {
        let symbol = self.symbol();
        let options = hours.read_options();
        let read = |library: vintagedb::Library| library.history(&symbol, &options);
        match stored::read_if_found(self.store, self.library, read)? {
            Some(history) => changes_in(&history),
            None => Ok(Vec::new()),
        }
    }

    /// The values of some hours, each as known at the moment that `known_at` gives for it.
    pub fn held(self, hours: Hours, known_at: impl Fn(i64) -> i64) -> Result<Held> {
        let mut held = Held::new();
        for Change { time, as_of, point } in self.changes(hours)? {
            if as_of > known_at(time) {
                continue;
            }
            match point {
                Some(point) => held.insert(time, Known { as_of, point }),
                None => held.remove(&time),
            };
        }
        Ok(held)
    }

    /// The values of some hours, each as known when it was due.
    pub fn held_at_deadline(self, hours: Hours) -> Result<Held> {
        let deadline = self.input.deadline();
        self.held(hours, |time| deadline.before(time))
    }

    /// The first value that each time has had since it was last retracted.
    pub(super) fn earliest(self, hours: Hours) -> Result<Curve> {
        let mut earliest = Curve::new();
        for Change { time, point, .. } in self.changes(hours)? {
            if let Some(point) = point {
                earliest.entry(time).or_insert(point);
            } else {
                earliest.remove(&time);
            }
        }
        Ok(earliest)
    }

    /// Stores rows at their own as_of, and returns how many were new or revised.
    pub(super) fn write(
        self,
        transaction: &mut Transaction,
        rows: &Held,
        vintage: VintageOptions,
    ) -> Result<u64> {
        if rows.is_empty() {
            return Ok(0);
        }
        self.load(transaction, &self.frame(rows)?, vintage)
    }

    /// Stores native points and retractions together, so that no read sees the one without the
    /// other.
    pub(super) fn write_changes(
        self,
        transaction: &mut Transaction,
        changes: &[Change],
        vintage: VintageOptions,
    ) -> Result<()> {
        if !changes.is_empty() {
            self.load(transaction, &history_frame(changes)?, vintage)?;
        }
        Ok(())
    }

    /// Commits a vintage of an hourly series without any row.
    pub(super) fn write_empty(
        self,
        transaction: &mut Transaction,
        vintage: &VintageOptions,
    ) -> Result<()> {
        let no_values: ArrayRef = Arc::new(Float64Array::from_iter_values([]));
        let no_rows =
            RecordBatch::try_from_iter([("valid_time", instants([])), ("value", no_values)])?;
        transaction.commit_vintage(self.library, &self.symbol(), &no_rows, vintage)?;
        Ok(())
    }

    pub(super) fn retract(
        self,
        transaction: &mut Transaction,
        times: &[Time],
        vintage: &VintageOptions,
    ) -> Result<()> {
        transaction.retract(self.library, &self.symbol(), times, vintage)?;
        Ok(())
    }

    fn frame(self, rows: &Held) -> Result<RecordBatch> {
        let as_ofs = rows.values().map(|known| known.as_of);
        let values = rows.values().map(|known| known.point.value);
        let mut columns = vec![
            ("valid_time", instants(rows.keys().copied())),
            ("as_of", instants(as_ofs)),
            ("value", Arc::new(Float64Array::from_iter_values(values))),
        ];
        if self.library == NATIVE {
            let minutes = rows.values().map(|known| known.point.minutes);
            columns.push(("minutes", Arc::new(Int64Array::from_iter_values(minutes))));
        }
        Ok(RecordBatch::try_from_iter(columns)?)
    }

    fn load(
        self,
        transaction: &mut Transaction,
        frame: &RecordBatch,
        vintage: VintageOptions,
    ) -> Result<u64> {
        transaction.create_library(self.library, Mode::Merge)?;
        let options = LoadOptions::new()
            .symbol(self.symbol())
            .as_of_column("as_of")
            .vintage(vintage);
        let loaded = transaction.load(self.library, frame, &options)?;
        if loaded.differing > 0 {
            return Err(invalid!(
                "{} has other values at this as_of already; give a later one",
                self.symbol()
            ));
        }
        Ok(loaded.rows_changed)
    }
}

fn changes_in(history: &RecordBatch) -> Result<Vec<Change>> {
    let values = floats_if_present(history, "value")?;
    let minutes = floats_if_present(history, "minutes")?;
    let Some(values) = values else {
        return Ok(Vec::new());
    };
    let valid_times = times(history, "valid_time")?;
    let as_ofs = times(history, "as_of")?;

    let mut changes = Vec::with_capacity(history.num_rows());
    for row in 0..history.num_rows() {
        let minutes = minutes
            .as_ref()
            .map_or(60, |minutes| minutes.value(row) as i64);
        changes.push(Change {
            time: valid_times[row],
            as_of: as_ofs[row],
            point: value_at(&values, row).map(|value| Point { minutes, value }),
        });
    }
    Ok(changes)
}

fn floats_if_present(frame: &RecordBatch, name: &str) -> Result<Option<Float64Array>> {
    let column = frame.column_by_name(name);
    column.map(|column| floats(column, name)).transpose()
}

/// Native changes in the shape of a history. A load honours `retracted` only beside all the
/// provenance columns.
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
        (
            "vintage_reconstructed",
            Arc::new(BooleanArray::from(vec![false; count])),
        ),
        ("retracted", Arc::new(BooleanArray::from(retracted))),
    ];
    Ok(RecordBatch::try_from_iter(columns)?)
}
