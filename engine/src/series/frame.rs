//! Canonical frames: sorted by valid_time, one row for each.

use std::collections::HashSet;

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, limits};

use crate::columns::{from_arrow, instants};
use crate::{Error, Period, Result};

pub(crate) const VALID_TIME: &str = "valid_time";
pub(crate) const SYMBOL: &str = "symbol";
pub(crate) const RETRACTED: &str = "retracted";
pub(crate) const PROVENANCE: [&str; 6] =
    ["as_of", "version", "source", "source_url", "fetched_at", "vintage_reconstructed"];

/// A caller's columns, from which a write takes those with a role.
pub(crate) struct Columns(pub Vec<(String, Column)>);

impl Columns {
    pub fn new(batch: &RecordBatch) -> Result<Self> {
        let (mut seen, mut columns) = (HashSet::new(), Vec::new());
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let name = field.name();
            if !(1..=limits::NAME_BYTES).contains(&name.len()) {
                let (at, limit) = (columns.len() + 1, limits::NAME_BYTES);
                return Err(invalid!("column number {at} needs a name of 1 to {limit} bytes; rename it"));
            }
            if !seen.insert(name) {
                return Err(invalid!("two columns are named {name:?}; rename one"));
            }
            columns.push((
                name.clone(),
                from_arrow(array).map_err(|error| error.within(format_args!("column {name:?}")))?,
            ));
        }
        Ok(Self(columns))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(held, _)| held == name)
    }

    /// Takes a column out. `advice` says how to mend a frame that lacks it.
    pub fn take(&mut self, name: &str, advice: &str) -> Result<Column> {
        let Some(at) = self.0.iter().position(|(held, _)| held == name) else {
            let names = crate::error::some_of(self.0.iter().map(|(name, _)| format!("{name:?}")));
            return Err(invalid!("there is no column {name:?} (the others are: {names}); {advice}"));
        };
        Ok(self.0.remove(at).1)
    }

    pub fn take_valid_time(&mut self) -> Result<ScalarBuffer<i64>> {
        let column = self.take(VALID_TIME, "give that name to the column of the times that the rows describe")?;
        instants(&column, VALID_TIME, Period::start)
    }

    /// Takes the provenance columns out, in their usual order, if the whole set is there.
    pub fn take_provenance(&mut self) -> Result<Option<Vec<Column>>> {
        let is_whole = PROVENANCE.iter().all(|name| self.has(name));
        is_whole.then(|| PROVENANCE.iter().map(|name| self.take(name, "")).collect()).transpose()
    }

    /// Refuses what is left of the reserved names.
    pub fn check_reserved(&self) -> Result<()> {
        match PROVENANCE.iter().chain([&RETRACTED]).find(|name| self.has(name)) {
            Some(&"as_of") => Err(invalid!(
                "the column name \"as_of\" is reserved; rename the column, or load the frame with it as the as_of column"
            )),
            Some(name) => Err(invalid!(
                "the column name {name:?} is reserved for provenance; rename the column, or, if it says when each \
                 row became known, load the frame with it as the as_of column"
            )),
            None => Ok(()),
        }
    }
}

/// What one vintage states.
#[derive(Clone)]
pub(crate) struct Frame {
    pub times: ScalarBuffer<i64>,
    pub columns: Vec<(String, Column)>,
    /// Rising, and apart from `times`.
    pub retracted: Vec<i64>,
    pub duplicates_dropped: usize,
    /// The first and last valid_time that it speaks for, where a vintage comes in parts.
    pub reach: (i64, i64),
    /// The caller's row for each row, where they differ.
    caller_rows: Option<ScalarBuffer<u64>>,
}

impl Frame {
    /// A frame that is already in order.
    pub fn sorted(times: ScalarBuffer<i64>, columns: Vec<(String, Column)>, retracted: Vec<i64>) -> Self {
        Self { times, columns, retracted, duplicates_dropped: 0, reach: (i64::MIN, i64::MAX), caller_rows: None }
    }

    /// A frame of all the caller's rows.
    pub fn whole(times: ScalarBuffer<i64>, columns: Columns) -> Self {
        if times.iter().zip(times.iter().skip(1)).fold(true, |all, (time, next)| all & (time < next)) {
            return Self::sorted(times, columns.0, Vec::new());
        }
        Self::of_rows(&times, &columns, |_| false)
    }

    /// A frame of the caller's rows in any order. Of rows with one valid_time the last counts.
    pub fn of_rows(times: &[i64], columns: &Columns, is_retracted: impl Fn(usize) -> bool) -> Self {
        let (given, mut rows) = (times.len(), Vec::from_iter(0..times.len()));
        rows.sort_by_key(|row| times[*row]);
        let last_of_each = rows.chunk_by(|row, next| times[*row] == times[*next]).map(|same| same[same.len() - 1]);
        let (retracted, kept): (Vec<usize>, Vec<usize>) = last_of_each.partition(|row| is_retracted(*row));
        Self {
            times: kept.iter().map(|row| times[*row]).collect(),
            columns: columns.0.iter().map(|(name, column)| (name.clone(), column.take(&kept))).collect(),
            retracted: retracted.iter().map(|row| times[*row]).collect(),
            duplicates_dropped: given - kept.len() - retracted.len(),
            reach: (i64::MIN, i64::MAX),
            caller_rows: Some(kept.iter().map(|row| *row as u64).collect()),
        }
    }

    /// The same frame, where the rows that it was made of have these numbers in the caller's.
    pub fn numbered(self, numbers: &ScalarBuffer<u64>) -> Self {
        let own = self.caller_rows.map(|rows| rows.iter().map(|row| numbers[*row as usize]).collect());
        Self { caller_rows: own.or_else(|| Some(numbers.clone())), ..self }
    }

    /// The frame that a caller commits. A whole provenance set in it is ignored.
    pub fn from_batch(batch: &RecordBatch) -> Result<Self> {
        let mut columns = Columns::new(batch)?;
        let times = columns.take_valid_time()?;
        columns.take_provenance()?;
        columns.check_reserved()?;
        Ok(Self::whole(times, columns))
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty() && self.retracted.is_empty()
    }

    /// Names the caller's row in an error about a row of this frame.
    pub fn blame(&self, row: usize, error: Error) -> Error {
        error.at_row(self.caller_rows.as_ref().map_or(row, |rows| rows[row] as usize))
    }
}

/// The times that are in any of the rising lists, rising.
pub(crate) fn union(lists: &[&[i64]]) -> Vec<i64> {
    let mut all = lists.concat();
    if lists.iter().filter(|list| !list.is_empty()).count() > 1 {
        all.sort();
        all.dedup();
    }
    all
}
