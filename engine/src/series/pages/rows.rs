//! A page's rows, as pointers into the runs that hold their values.

use crate::schema::Span;
use crate::series::times::times_within;

/// The vintage that gave a row its value: its version, and whether it is reconstructed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Origin(pub u64);

impl Origin {
    /// Of a row that no vintage gave.
    pub const NONE: Self = Self(u64::MAX);

    pub fn new(version: u64, reconstructed: bool) -> Self {
        Self(version << 1 | u64::from(reconstructed))
    }

    pub fn version(self) -> u64 {
        self.0 >> 1
    }

    pub fn is_reconstructed(self) -> bool {
        self.0 & 1 == 1
    }
}

/// As the run of a row: there is none.
pub(super) const NO_RUN: u32 = u32::MAX;

/// One row. Its values are row number `row` of run number `run`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RowRef {
    pub time: i64,
    pub origin: Origin,
    pub run: u32,
    pub row: u32,
}

impl RowRef {
    /// A row that is not there, and reads as nulls.
    pub fn absent(time: i64, origin: Origin) -> Self {
        Self {
            time,
            origin,
            run: NO_RUN,
            row: 0,
        }
    }

    pub fn is_absent(&self) -> bool {
        self.run == NO_RUN
    }
}

pub(crate) fn times_of(rows: &[RowRef]) -> Vec<i64> {
    rows.iter().map(|row| row.time).collect()
}

/// Those of some rising rows that lie in a span.
pub(crate) fn rows_within(rows: &[RowRef], span: Span) -> &[RowRef] {
    let start = rows.partition_point(|row| row.time < span.first);
    let end = rows.partition_point(|row| row.time <= span.last);
    &rows[start..end.max(start)]
}

/// The one of some rising rows that has this time.
pub(super) fn row_at(rows: &[RowRef], time: i64) -> Option<&RowRef> {
    let position = rows.binary_search_by_key(&time, |row| row.time).ok()?;
    Some(&rows[position])
}

/// Rows to put and times to remove, both rising.
#[derive(Debug, Clone, Default)]
pub(crate) struct Change {
    pub put: Vec<RowRef>,
    pub removed: Vec<i64>,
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
            removed: times_within(&self.removed, span).to_vec(),
        }
    }

    /// The rows that it puts, and then an absent one of this origin for each time that it removes.
    pub fn into_rows(self, origin: Origin) -> impl Iterator<Item = RowRef> {
        let removed = self.removed.into_iter();
        let absent = removed.map(move |time| RowRef::absent(time, origin));
        self.put.into_iter().chain(absent)
    }

    /// Whether both put the same times and remove the same times.
    pub fn has_times_of(&self, other: &Self) -> bool {
        let time = |row: &RowRef| row.time;
        self.put.iter().map(time).eq(other.put.iter().map(time)) && self.removed == other.removed
    }

    /// Makes the change to some rising rows.
    pub fn lay_over(&self, rows: &mut Vec<RowRef>) {
        if !self.removed.is_empty() {
            rows.retain(|row| self.removed.binary_search(&row.time).is_err());
        }
        // Revisions mostly hit rows that are there, and additions mostly come last. Both need no
        // new vector.
        let mut position = 0;
        for (done, row) in self.put.iter().enumerate() {
            if rows.get(position).is_some_and(|held| held.time < row.time) {
                position += rows[position..].partition_point(|held| held.time < row.time);
            }
            match rows.get_mut(position) {
                Some(held) if held.time == row.time => *held = *row,
                _ => return merge_from(rows, position, &self.put[done..]),
            }
            position += 1;
        }
    }
}

/// Merges `put` into the rows from `position` on. It replaces a row that has its time.
fn merge_from(rows: &mut Vec<RowRef>, position: usize, put: &[RowRef]) {
    let mut later = rows.split_off(position).into_iter().peekable();
    for row in put {
        while let Some(held) = later.next_if(|held| held.time <= row.time) {
            if held.time < row.time {
                rows.push(held);
            }
        }
        rows.push(*row);
    }
    rows.extend(later);
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// Rows at these times, all of one witnessed version.
    pub fn rows(version: u64, times: &[i64]) -> Vec<RowRef> {
        let origin = Origin::new(version, false);
        let row = |(time, row): (&i64, u32)| RowRef {
            time: *time,
            origin,
            run: 0,
            row,
        };
        times.iter().zip(0..).map(row).collect()
    }

    #[test]
    fn a_change_removes_revises_inserts_and_appends() {
        let mut held = rows(0, &[1, 2, 4, 6, 7]);
        let change = Change {
            put: rows(1, &[2, 3, 6, 9]),
            removed: vec![4],
        };
        change.lay_over(&mut held);
        let versions: Vec<u64> = held.iter().map(|row| row.origin.version()).collect();
        assert_eq!(times_of(&held), [1, 2, 3, 6, 7, 9]);
        assert_eq!(versions, [0, 1, 1, 1, 0, 1]);
    }

    #[test]
    fn a_span_that_ends_before_it_starts_has_no_rows() {
        let held = rows(0, &[1, 2, 4]);
        assert_eq!(
            times_of(rows_within(&held, Span { first: 2, last: 9 })),
            [2, 4]
        );
        assert!(rows_within(&held, Span { first: 4, last: 1 }).is_empty());
    }
}
