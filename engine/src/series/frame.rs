//! Canonical frames: sorted by valid_time, one row for each.

use std::collections::HashSet;

use arrow_array::{Array, RecordBatch};
use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, limits};

use super::column_names::{
    AS_OF, FETCHED_AT, PROVENANCE, RECONSTRUCTED, RETRACTED, SOURCE, SOURCE_URL, VALID_TIME,
    VERSION,
};
use crate::columns::{from_arrow, instants};
use crate::error::{Remedy, some_of};
use crate::schema::Span;
use crate::{Error, Period, Result};

/// A caller's array as a column. An error names it.
pub(super) fn named_column(name: &str, array: &dyn Array) -> Result<Column> {
    from_arrow(array).map_err(|error| error.within(format_args!("column {name:?}")))
}

/// The provenance columns of a frame that was read from a store.
pub(super) struct GivenProvenance {
    pub as_of: Column,
    pub version: Column,
    pub source: Column,
    pub source_url: Column,
    pub fetched_at: Column,
    pub reconstructed: Column,
}

/// A caller's columns, from which a write takes those with a role.
pub(super) struct GivenColumns(pub Vec<(String, Column)>);

impl GivenColumns {
    pub fn new(batch: &RecordBatch) -> Result<Self> {
        let limit = limits::NAME_BYTES;
        let mut seen = HashSet::new();
        let mut columns = Vec::new();
        for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
            let name = field.name();
            if !(1..=limit).contains(&name.len()) {
                let number = columns.len() + 1;
                return Err(invalid!(
                    "column number {number} needs a name of 1 to {limit} bytes; rename it"
                ));
            }
            if !seen.insert(name) {
                return Err(invalid!("two columns are named {name:?}; rename one"));
            }
            columns.push((name.clone(), named_column(name, array)?));
        }
        Ok(Self(columns))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(held, _)| held == name)
    }

    /// Takes a column out. `advice` says how to mend a frame that lacks it.
    pub fn take(&mut self, name: &str, advice: &str) -> Result<Column> {
        let Some(position) = self.0.iter().position(|(held, _)| held == name) else {
            let names = some_of(self.0.iter().map(|(name, _)| format!("{name:?}")));
            return Err(invalid!(
                "there is no column {name:?} (the others are: {names}); {advice}"
            ));
        };
        let (_, column) = self.0.remove(position);
        Ok(column)
    }

    pub fn take_valid_time(&mut self) -> Result<ScalarBuffer<i64>> {
        instants(&self.take_valid_time_column()?, VALID_TIME, Period::start)
    }

    /// Takes the valid_times out as they were given.
    pub fn take_valid_time_column(&mut self) -> Result<Column> {
        let advice = "give that name to the column of the times that the rows describe";
        self.take(VALID_TIME, advice)
    }

    /// Takes the provenance columns out, if the whole set is there.
    pub fn take_provenance(&mut self) -> Result<Option<GivenProvenance>> {
        if !PROVENANCE.iter().all(|name| self.has(name)) {
            return Ok(None);
        }
        Ok(Some(GivenProvenance {
            as_of: self.take(AS_OF, "")?,
            version: self.take(VERSION, "")?,
            source: self.take(SOURCE, "")?,
            source_url: self.take(SOURCE_URL, "")?,
            fetched_at: self.take(FETCHED_AT, "")?,
            reconstructed: self.take(RECONSTRUCTED, "")?,
        }))
    }

    /// Refuses what is left of the reserved names.
    pub fn check_reserved(&self) -> Result<()> {
        let mut reserved = PROVENANCE.into_iter().chain([RETRACTED]);
        let error = match reserved.find(|name| self.has(name)) {
            None => return Ok(()),
            Some(AS_OF) => invalid!(
                "the column name \"as_of\" is reserved; rename the column, or load the frame with \
                 it as the as_of column"
            ),
            Some(name) => invalid!(
                "the column name {name:?} is reserved for provenance; rename the column, or, if it \
                 says when each row became known, load the frame with it as the as_of column"
            ),
        };
        Err(error.with_remedies(&[Remedy::Rename, Remedy::AsOfColumn]))
    }
}

/// What one vintage states.
#[derive(Clone)]
pub(crate) struct Frame {
    pub(super) times: ScalarBuffer<i64>,
    pub(super) columns: Vec<(String, Column)>,
    /// Rising, and apart from `times`.
    pub(super) retracted: Vec<i64>,
    pub(super) duplicates_dropped: usize,
    /// The valid_times that it speaks for, where a vintage comes in several frames.
    pub(super) reach: Span,
    /// The caller's row for each row, where they differ.
    caller_rows: Option<ScalarBuffer<u64>>,
}

impl Frame {
    /// The frame that a caller commits. A whole provenance set in it is ignored.
    pub(super) fn from_batch(batch: &RecordBatch) -> Result<Self> {
        let mut columns = GivenColumns::new(batch)?;
        let times = columns.take_valid_time()?;
        columns.take_provenance()?;
        columns.check_reserved()?;
        Ok(Self::whole(times, columns))
    }

    /// A frame that is already in order.
    pub(super) fn sorted(
        times: ScalarBuffer<i64>,
        columns: Vec<(String, Column)>,
        retracted: Vec<i64>,
    ) -> Self {
        Self {
            times,
            columns,
            retracted,
            duplicates_dropped: 0,
            reach: Span::ALL,
            caller_rows: None,
        }
    }

    /// A frame of all the caller's rows.
    pub(super) fn whole(times: ScalarBuffer<i64>, columns: GivenColumns) -> Self {
        if is_rising(&times) {
            return Self::sorted(times, columns.0, Vec::new());
        }
        Self::of_rows(&times, &columns, |_| false)
    }

    /// A frame of the caller's rows in any order. Of rows with one valid_time the last counts.
    pub(super) fn of_rows(
        times: &[i64],
        columns: &GivenColumns,
        is_retracted: impl Fn(usize) -> bool,
    ) -> Self {
        let mut rows = Vec::from_iter(0..times.len());
        rows.sort_by_key(|row| times[*row]);
        let by_time = rows.chunk_by(|row, next| times[*row] == times[*next]);
        let last_of_each = by_time.map(|same| same[same.len() - 1]);
        let (retracted, kept): (Vec<usize>, Vec<usize>) =
            last_of_each.partition(|row| is_retracted(*row));
        let kept_of = |(name, column): &(String, Column)| (name.clone(), column.take(&kept));
        Self {
            times: kept.iter().map(|row| times[*row]).collect(),
            columns: columns.0.iter().map(kept_of).collect(),
            retracted: retracted.iter().map(|row| times[*row]).collect(),
            duplicates_dropped: times.len() - kept.len() - retracted.len(),
            reach: Span::ALL,
            caller_rows: Some(kept.iter().map(|row| *row as u64).collect()),
        }
    }

    /// The same frame, where the rows that it was made of have these numbers in the caller's.
    pub(super) fn numbered(mut self, numbers: &ScalarBuffer<u64>) -> Self {
        self.caller_rows = Some(match &self.caller_rows {
            Some(rows) => rows.iter().map(|row| numbers[*row as usize]).collect(),
            None => numbers.clone(),
        });
        self
    }

    pub(super) fn is_empty(&self) -> bool {
        self.times.is_empty() && self.retracted.is_empty()
    }

    pub(super) fn column_names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|(name, _)| name)
    }

    /// Names the caller's row in an error about a row of this frame.
    pub(super) fn blame(&self, row: usize, error: Error) -> Error {
        match &self.caller_rows {
            Some(rows) => error.at_row(rows[row] as usize),
            None => error.at_row(row),
        }
    }
}

pub(super) fn is_rising(times: &[i64]) -> bool {
    // Without an early exit the compiler compares many times at once.
    let neighbours = times.iter().zip(times.iter().skip(1));
    neighbours.fold(true, |all, (time, next)| all & (time < next))
}

#[cfg(test)]
mod tests {
    use vintagedb_format::ColumnType;

    use super::*;

    fn one_column(name: &str, words: &[u64]) -> GivenColumns {
        GivenColumns(vec![(
            name.into(),
            Column::new(ColumnType::INT64, words.to_vec()),
        )])
    }

    #[test]
    fn rows_are_sorted_and_the_last_of_a_valid_time_counts() {
        let columns = one_column("x", &[10, 11, 12, 13]);
        let frame = Frame::of_rows(&[5, 1, 5, 3], &columns, |row| row == 3);
        assert_eq!(frame.times[..], [1, 5]);
        assert_eq!(frame.columns[0].1.words[..], [11, 12]);
        assert_eq!(frame.retracted, [3]);
        assert_eq!(frame.duplicates_dropped, 1);
    }

    #[test]
    fn an_error_names_the_row_as_the_caller_counts_it() {
        let frame = Frame::whole(vec![9, 1].into(), one_column("x", &[0, 0]));
        let frame = frame.numbered(&vec![40, 70].into());
        assert_eq!(frame.blame(0, invalid!("wrong")).row(), Some(70));
    }

    #[test]
    fn a_reserved_name_is_refused_with_both_ways_out() {
        let error = one_column("source", &[]).check_reserved().unwrap_err();
        assert_eq!(
            crate::error::remedies(&error),
            [Remedy::Rename, Remedy::AsOfColumn]
        );
    }
}
