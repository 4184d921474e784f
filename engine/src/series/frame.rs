//! Canonical frames: sorted by id, one row for each.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, IdList, Ids, RowId};

use super::clears::Cleared;
use super::given_columns::GivenColumns;
use super::ids::SharedIds;
use crate::Error;
use crate::schema::Span;

/// A row with the id of an earlier one.
#[derive(Clone, Copy)]
pub(super) struct Duplicate {
    pub id: RowId,
    /// As the caller counts.
    pub row: usize,
}

/// What one vintage states.
#[derive(Clone)]
pub(crate) struct Frame {
    pub(super) ids: SharedIds,
    pub(super) columns: Vec<(String, Column)>,
    /// Rising, and apart from `ids`.
    pub(super) retracted: IdList,
    /// The times at which it leaves no row but its own.
    pub(super) cleared: Cleared,
    /// Whether it lists only what changes, even in replace mode.
    pub(super) is_change: bool,
    pub(super) duplicates_dropped: usize,
    pub(super) first_duplicate: Option<Duplicate>,
    /// The rows that it speaks for, where a vintage comes in several frames.
    pub(super) reach: Span,
    /// The caller's row for each row, where they differ.
    caller_rows: Option<ScalarBuffer<u64>>,
}

impl Frame {
    /// A frame that is already in order.
    pub(super) fn sorted(ids: SharedIds, columns: Vec<(String, Column)>) -> Self {
        Self {
            ids,
            columns,
            retracted: IdList::default(),
            cleared: Cleared::default(),
            is_change: false,
            duplicates_dropped: 0,
            first_duplicate: None,
            reach: Span::ALL,
            caller_rows: None,
        }
    }

    /// A frame that states nothing.
    pub(super) fn empty() -> Self {
        Self::sorted(IdList::default().into(), Vec::new())
    }

    /// A frame of all the caller's rows.
    pub(super) fn whole(ids: SharedIds, columns: GivenColumns) -> Self {
        if ids.get().is_rising() {
            return Self::sorted(ids, columns.0);
        }
        Self::of_rows(ids.get(), &columns, |_| false)
    }

    /// A frame of the caller's rows in any order. Of rows with one id the last counts.
    pub(super) fn of_rows(
        ids: Ids,
        columns: &GivenColumns,
        is_retracted: impl Fn(usize) -> bool,
    ) -> Self {
        let rows = in_order(ids);
        let by_id = rows.chunk_by(|row, next| ids.at(*row) == ids.at(*next));
        let duplicate = |same: &[usize]| {
            Some(Duplicate {
                id: ids.at(same[0]),
                row: *same.get(1)?,
            })
        };
        let first_duplicate = by_id.clone().filter_map(duplicate).min_by_key(|it| it.row);
        let last_of_each = by_id.map(|same| same[same.len() - 1]);
        let (retracted, kept): (Vec<usize>, Vec<usize>) =
            last_of_each.partition(|row| is_retracted(*row));
        Self {
            duplicates_dropped: ids.len() - kept.len() - retracted.len(),
            first_duplicate,
            retracted: ids.take(retracted.into_iter()),
            caller_rows: Some(kept.iter().map(|row| *row as u64).collect()),
            ..Self::sorted(
                ids.take(kept.iter().copied()).into(),
                take(&columns.0, &kept),
            )
        }
    }

    /// The same frame, where the rows that it was made of have these numbers in the caller's.
    pub(super) fn numbered(mut self, numbers: &ScalarBuffer<u64>) -> Self {
        self.caller_rows = Some(match &self.caller_rows {
            Some(rows) => rows.iter().map(|row| numbers[*row as usize]).collect(),
            None => numbers.clone(),
        });
        if let Some(Duplicate { row, .. }) = &mut self.first_duplicate {
            *row = numbers[*row] as usize;
        }
        self
    }

    /// Some of its rows, and nothing else that it states.
    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        let slice = |(name, column): &(String, Column)| (name.clone(), column.slice(rows.clone()));
        Self::sorted(
            self.ids.slice(rows.clone()),
            self.columns.iter().map(slice).collect(),
        )
    }

    /// What it puts and retracts at the ids that are wanted.
    pub(super) fn filter(&self, is_wanted: impl Fn(RowId) -> bool) -> Self {
        let ids = self.ids();
        let rows: Vec<usize> = (0..ids.len())
            .filter(|row| is_wanted(ids.at(*row)))
            .collect();
        Self {
            ids: ids.take(rows.iter().copied()).into(),
            columns: take(&self.columns, &rows),
            retracted: self
                .retracted
                .ids()
                .iter()
                .filter(|id| is_wanted(*id))
                .collect(),
            caller_rows: Some(
                rows.iter()
                    .map(|row| self.caller_row(*row) as u64)
                    .collect(),
            ),
            cleared: Cleared::default(),
            ..*self
        }
    }

    /// The ids of the rows that it puts.
    #[inline]
    pub(super) fn ids(&self) -> Ids<'_> {
        self.ids.get()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ids().is_empty() && self.retracted.is_empty() && self.cleared.span().is_none()
    }

    pub(super) fn column_names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|(name, _)| name)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().map(|(_, column)| column)
    }

    fn caller_row(&self, row: usize) -> usize {
        self.caller_rows
            .as_ref()
            .map_or(row, |rows| rows[row] as usize)
    }

    /// Names the caller's row in an error about a row of this frame.
    pub(super) fn blame(&self, row: usize, error: Error) -> Error {
        error.at_row(self.caller_row(row))
    }
}

/// The positions of some ids in their order. Equal ones keep theirs.
fn in_order(ids: Ids) -> Vec<usize> {
    let mut rows = Vec::from_iter(0..ids.len());
    rows.sort_by_key(|row| ids.times()[*row]);
    // Slots are mostly in order at each time, and then this only checks.
    if !ids.slots().is_empty() {
        rows.sort_by_key(|row| ids.at(*row));
    }
    rows
}

fn take(columns: &[(String, Column)], rows: &[usize]) -> Vec<(String, Column)> {
    let take = |(name, column): &(String, Column)| (name.clone(), column.take(rows));
    columns.iter().map(take).collect()
}

/// A hash of some rows' values, to which columns of nulls add nothing.
pub(super) fn fingerprint<'a>(
    columns: impl Iterator<Item = &'a Column>,
    rows: impl Iterator<Item = usize> + Clone,
) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    for column in columns {
        rows.clone()
            .for_each(|row| column.hash_row(row, &mut hasher));
    }
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use vintagedb_format::ColumnType;

    use super::*;

    fn one_column(words: &[u64]) -> GivenColumns {
        GivenColumns(vec![(
            "x".into(),
            Column::new(ColumnType::INT64, words.to_vec()),
        )])
    }

    #[test]
    fn rows_are_sorted_and_the_last_of_an_id_counts() {
        let columns = one_column(&[10, 11, 12, 13, 14]);
        let ids = Ids::new(&[5, 1, 5, 3, 5], &[2, 2, 2, 2, 1]);
        let frame = Frame::of_rows(ids, &columns, |row| row == 3);
        assert_eq!(frame.ids().times(), [1, 5, 5]);
        assert_eq!(frame.columns[0].1.words[..], [11, 14, 12]);
        assert_eq!(frame.retracted.ids().times(), [3]);
        assert_eq!(frame.duplicates_dropped, 1);
    }

    #[test]
    fn an_error_names_the_row_as_the_caller_counts_it() {
        let ids = SharedIds::new(vec![9, 1].into(), Vec::new());
        let frame = Frame::whole(ids, one_column(&[0, 0])).numbered(&vec![40, 70].into());
        assert_eq!(frame.blame(0, invalid!("wrong")).row(), Some(70));
    }
}
