//! What a vintage states in a page, and how that divides into a delta and restated times.

use vintagedb_format::Times;

use super::rows::{Change, Origin, RowRef, row_at, times_of};
use super::runs::Comparer;
use crate::Result;
use crate::schema::{Delta, Mode};
use crate::series::times::union;

/// A vintage's part of one kind of entry.
pub(super) enum Held<Own, Decoded> {
    /// An entry of its own, not yet decoded.
    Own(Own),
    Bundled(Decoded),
}

/// What a vintage has in a page.
#[derive(Default)]
pub(crate) struct Step {
    pub reconstructed: bool,
    pub(super) delta: Option<Held<Delta, Vec<RowRef>>>,
    pub(super) restated: Option<Held<Times, Vec<i64>>>,
}

/// Which vintages count as steps in a page.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Listing {
    /// Those that change a row, and only with their deltas.
    Changes,
    /// Those that state anything in a library of this mode.
    Statements(Mode),
}

/// The same, as rows and times.
pub(crate) struct DecodedStep {
    pub delta: Change,
    pub restated: Vec<i64>,
}

impl DecodedStep {
    /// Divides a statement into the delta over `under` and the times that it only restates.
    pub fn of_statement(
        statement: Change,
        origin: Origin,
        under: &[RowRef],
        comparer: &mut Comparer,
    ) -> Result<Self> {
        let is_held = |time: &i64| row_at(under, *time).is_some();
        let (removed, absent): (Vec<i64>, Vec<i64>) =
            statement.removed.into_iter().partition(is_held);
        // A witnessed row is news even where a reconstructed one had its values.
        let can_repeat =
            |held: &RowRef| origin.is_reconstructed() || !held.origin.is_reconstructed();
        let mut put = Vec::new();
        let mut same = Vec::new();
        for row in statement.put {
            match row_at(under, row.time) {
                Some(held) if can_repeat(held) && comparer.same(held, &row)? => same.push(row.time),
                _ => put.push(RowRef { origin, ..row }),
            }
        }
        Ok(Self {
            delta: Change { put, removed },
            restated: union(&[&same, &absent]),
        })
    }

    pub fn stated_times(&self) -> Vec<i64> {
        stated_times(&self.delta, &self.restated)
    }
}

/// The times that are put, removed or restated.
pub(super) fn stated_times(delta: &Change, restated: &[i64]) -> Vec<i64> {
    union(&[&times_of(&delta.put), &delta.removed, restated])
}

/// All that a vintage states, given the rows as known with it. In replace mode that is those rows
/// and the absence of every other in `under`.
pub(crate) fn statement(mode: Mode, with: &[RowRef], stated: &[i64], under: &[RowRef]) -> Change {
    if mode == Mode::Replace {
        let earlier = under.iter().map(|row| row.time);
        let removed = earlier
            .filter(|time| row_at(with, *time).is_none())
            .collect();
        return Change {
            put: with.to_vec(),
            removed,
        };
    }
    let mut statement = Change::default();
    for time in stated {
        match row_at(with, *time) {
            Some(row) => statement.put.push(*row),
            None => statement.removed.push(*time),
        }
    }
    statement
}

#[cfg(test)]
mod tests {
    use super::super::rows::tests::rows;
    use super::*;

    #[test]
    fn a_merge_states_its_own_times_and_a_replacement_the_whole_page() {
        let with = rows(1, &[1, 2]);
        let under = rows(0, &[1, 3]);

        let merged = statement(Mode::Merge, &with, &[2, 5], &under);
        assert_eq!(times_of(&merged.put), [2]);
        assert_eq!(merged.removed, [5]);

        let replaced = statement(Mode::Replace, &with, &[], &under);
        assert_eq!(times_of(&replaced.put), [1, 2]);
        assert_eq!(replaced.removed, [3]);
    }

    #[test]
    fn a_repeated_row_and_the_removal_of_an_absent_one_are_only_restated() {
        let statement = Change {
            put: rows(1, &[1, 2]),
            removed: vec![3, 5],
        };
        let origin = Origin::new(1, false);
        let under = rows(0, &[1, 3]);
        let step =
            DecodedStep::of_statement(statement, origin, &under, &mut Comparer::new(&[])).unwrap();
        assert_eq!(times_of(&step.delta.put), [2]);
        assert_eq!(step.delta.removed, [3]);
        assert_eq!(step.restated, [1, 5]);
    }
}
