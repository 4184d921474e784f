//! A page's rows, as pointers into the runs that hold their values.

use std::ops::Range;

use vintagedb_format::{IdList, RowId};

use crate::schema::{Place, Span};
use crate::series::ids::{ids_within, spliced};
use crate::series::origin::Origin;

/// As the run of a row: there is none.
pub(super) const NO_RUN: u32 = u32::MAX;

/// One row. Its values are row number `row` of run number `run`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RowRef {
    pub id: RowId,
    pub origin: Origin,
    pub run: u32,
    pub row: u32,
}

impl RowRef {
    /// A row that is not there, and reads as nulls.
    pub fn absent(id: RowId, origin: Origin) -> Self {
        Self {
            id,
            origin,
            run: NO_RUN,
            row: 0,
        }
    }

    pub fn is_absent(&self) -> bool {
        self.run == NO_RUN
    }
}

pub(crate) fn ids_of(rows: &[RowRef]) -> IdList {
    let times = rows.iter().map(|row| row.id.time).collect();
    if rows.iter().all(|row| row.id.slot == 0) {
        return IdList::new(times, Vec::new());
    }
    IdList::new(times, rows.iter().map(|row| row.id.slot).collect())
}

fn positions_of_rows(rows: &[RowRef], span: Span) -> Range<usize> {
    let start = rows.partition_point(|row| row.id < span.first);
    start..rows.partition_point(|row| row.id <= span.last).max(start)
}

/// Those of some rising rows that lie in a span.
pub(crate) fn rows_within(rows: &[RowRef], span: Span) -> &[RowRef] {
    &rows[positions_of_rows(rows, span)]
}

/// The one of some rising rows that has this id.
pub(super) fn row_at(rows: &[RowRef], id: RowId) -> Option<&RowRef> {
    let position = rows.binary_search_by_key(&id, |row| row.id).ok()?;
    Some(&rows[position])
}

/// A value that an id took, or its removal.
#[derive(Clone, Copy)]
pub(crate) struct Release {
    pub row: RowRef,
    pub as_of: i64,
}

impl Release {
    pub(super) fn place(&self) -> Place {
        Place {
            as_of: self.as_of,
            version: self.row.origin.version(),
        }
    }

    /// What puts it among the others of a history. Those that stand for all before some as_of have
    /// the earliest one, and stay in the order of their ids whatever their versions.
    pub fn turn(&self) -> Place {
        match self.as_of {
            i64::MIN => Place::FIRST,
            _ => self.place(),
        }
    }
}

/// Rows to put and ids to remove, both rising.
#[derive(Debug, Clone, Default)]
pub(crate) struct Change {
    pub put: Vec<RowRef>,
    pub removed: IdList,
}

impl Change {
    pub fn len(&self) -> usize {
        self.put.len() + self.removed.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// What it changes in a span.
    pub fn within(&self, span: Span) -> Self {
        Self {
            put: rows_within(&self.put, span).to_vec(),
            removed: ids_within(self.removed.ids(), span).to_list(),
        }
    }

    /// The rows that it puts, and then an absent one of this origin for each id that it removes.
    pub fn into_rows(mut self, origin: Origin) -> Vec<RowRef> {
        let removed = self.removed.ids().iter();
        self.put
            .extend(removed.map(|id| RowRef::absent(id, origin)));
        self.put
    }

    /// Whether both put the same ids and remove the same ids.
    pub fn has_ids_of(&self, other: &Self) -> bool {
        let id = |row: &RowRef| row.id;
        self.put.iter().map(id).eq(other.put.iter().map(id)) && self.removed == other.removed
    }

    /// From the first id that it puts or removes to the last, unless there are none.
    pub fn span(&self) -> Option<Span> {
        let put = self.put.first().zip(self.put.last());
        let put = put.map(|(first, last)| Span {
            first: first.id,
            last: last.id,
        });
        Span::around([put, Span::of(self.removed.ids())])
    }

    /// The same change, but for a span, in which it is another.
    pub fn with_part(&self, span: Span, part: &Self) -> Self {
        let mut put = self.put.clone();
        put.splice(positions_of_rows(&self.put, span), part.put.iter().copied());
        let removed = spliced(self.removed.ids(), span, part.removed.ids());
        Self { put, removed }
    }

    /// Makes the change to some rising rows.
    pub fn lay_over(&self, rows: &mut Vec<RowRef>) {
        if !self.removed.is_empty() {
            rows.retain(|row| !self.removed.ids().contains(row.id));
        }
        let mut between = Vec::new();
        put_or_set_aside(rows, &self.put, &mut between);
        merge_in(rows, &mut between);
    }
}

/// Puts each row in the place of the one with its id, or after all others, or else aside.
///
/// Revisions mostly hit rows that are there, and additions mostly come last. Neither moves a row.
pub(super) fn put_or_set_aside(rows: &mut Vec<RowRef>, put: &[RowRef], aside: &mut Vec<RowRef>) {
    let mut position = 0;
    for (done, row) in put.iter().enumerate() {
        if rows.get(position).is_some_and(|held| held.id < row.id) {
            position += rows[position..].partition_point(|held| held.id < row.id);
        }
        match rows.get_mut(position) {
            None => return rows.extend(&put[done..]),
            Some(held) if held.id == row.id => {
                *held = *row;
                position += 1;
            }
            Some(_) => aside.push(*row),
        }
    }
}

/// Moves the rows that were set aside into their places. Of those with one id, the last counts.
pub(super) fn merge_in(rows: &mut Vec<RowRef>, aside: &mut Vec<RowRef>) {
    if aside.is_empty() {
        return;
    }
    aside.reverse();
    aside.sort_by_key(|row| row.id);
    aside.dedup_by_key(|row| row.id);
    let position = rows.partition_point(|held| held.id < aside[0].id);
    merge_from(rows, position, aside);
    aside.clear();
}

/// Merges `put` into the rows from `position` on. It replaces a row that has its id.
fn merge_from(rows: &mut Vec<RowRef>, position: usize, put: &[RowRef]) {
    let mut later = rows.split_off(position).into_iter().peekable();
    for row in put {
        while let Some(held) = later.next_if(|held| held.id <= row.id) {
            if held.id < row.id {
                rows.push(held);
            }
        }
        rows.push(*row);
    }
    rows.extend(later);
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;
    use crate::series::ids::tests::plain;

    /// A change of one witnessed version, which puts and removes the rows at these times.
    pub fn change(version: u64, put: &[i64], removed: &[i64]) -> Change {
        let origin = Origin::new(version, false);
        let row = |(id, row)| RowRef {
            id,
            origin,
            run: 0,
            row,
        };
        Change {
            put: plain(put).iter().zip(0..).map(row).collect(),
            removed: plain(removed).to_list(),
        }
    }

    pub fn times(rows: &[RowRef]) -> Vec<i64> {
        rows.iter().map(|row| row.id.time).collect()
    }

    #[test]
    fn a_change_removes_revises_inserts_and_appends() {
        let mut held = change(0, &[1, 2, 4, 6, 7], &[]).put;
        change(1, &[2, 3, 6, 9], &[4]).lay_over(&mut held);
        let versions: Vec<u64> = held.iter().map(|row| row.origin.version()).collect();
        assert_eq!(times(&held), [1, 2, 3, 6, 7, 9]);
        assert_eq!(versions, [0, 1, 1, 1, 0, 1]);
    }

    #[test]
    fn a_span_that_ends_before_it_starts_has_no_rows() {
        let held = change(0, &[1, 2, 4], &[]).put;
        assert_eq!(times(rows_within(&held, Span::of_times(2, 9))), [2, 4]);
        assert!(rows_within(&held, Span::of_times(4, 1)).is_empty());
    }
}
