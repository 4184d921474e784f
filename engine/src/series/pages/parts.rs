//! What a vintage states in a page, and how that divides into a delta and restated ids.

use vintagedb_format::{IdList, Ids, RowId};

use super::rows::{Change, RowRef, ids_of, row_at, rows_within};
use super::runs::Comparer;
use crate::schema::{Mode, Span};
use crate::series::clears::Cleared;
use crate::series::ids::{ids_within, union};
use crate::series::origin::Origin;
use crate::{Result, work};

/// What a vintage has in a page.
#[derive(Default)]
pub(crate) struct Parts {
    pub delta: Change,
    pub restated: IdList,
    pub cleared: Cleared,
}

impl Parts {
    /// What it has in a span.
    pub fn within(&self, span: Span) -> Self {
        Self {
            delta: self.delta.within(span),
            restated: ids_within(self.restated.ids(), span).to_list(),
            cleared: self.cleared.clone(),
        }
    }

    /// Divides a statement into the delta over `under` and the ids that it only restates.
    pub fn of_statement(
        statement: Change,
        origin: Origin,
        under: &[RowRef],
        comparer: &mut Comparer,
    ) -> Result<Self> {
        let is_held = |id: &RowId| row_at(under, *id).is_some();
        let gone = statement.removed.ids().iter();
        let removed = gone.clone().filter(is_held).collect();
        let absent: IdList = gone.filter(|id| !is_held(id)).collect();
        // A witnessed row is news even where a reconstructed one had its values.
        let can_repeat =
            |held: &RowRef| origin.is_reconstructed() || !held.origin.is_reconstructed();
        work::count_rows(statement.put.len());
        let mut put = Vec::new();
        let mut same = IdList::default();
        for row in statement.put {
            match row_at(under, row.id) {
                Some(held) if can_repeat(held) && comparer.same(held, &row)? => same.push(row.id),
                _ => put.push(RowRef { origin, ..row }),
            }
        }
        Ok(Self {
            delta: Change { put, removed },
            restated: union(&[same.ids(), absent.ids()]),
            cleared: Cleared::default(),
        })
    }

    /// The ids that it names.
    pub fn stated_ids(&self) -> IdList {
        stated_ids(&self.delta, self.restated.ids())
    }

    /// The same, and those of the rows under it that it clears.
    pub fn stated_over(&self, under: &[RowRef]) -> IdList {
        let Some(span) = self.cleared.span() else {
            return self.stated_ids();
        };
        let within = rows_within(under, span).iter().map(|row| row.id);
        let cleared: IdList = within.filter(|id| self.cleared.contains(id.time)).collect();
        union(&[self.stated_ids().ids(), cleared.ids()])
    }
}

/// The ids that are put, removed or restated.
pub(super) fn stated_ids(delta: &Change, restated: Ids) -> IdList {
    union(&[ids_of(&delta.put).ids(), delta.removed.ids(), restated])
}

/// All that a vintage states, given the rows as known with it. In replace mode that is those rows
/// and the absence of every other in `under`.
pub(crate) fn statement(mode: Mode, with: &[RowRef], stated: Ids, under: &[RowRef]) -> Change {
    if mode == Mode::Replace {
        let earlier = under.iter().map(|row| row.id);
        let removed = earlier.filter(|id| row_at(with, *id).is_none()).collect();
        return Change {
            put: with.to_vec(),
            removed,
        };
    }
    let mut statement = Change::default();
    for id in stated.iter() {
        match row_at(with, id) {
            Some(row) => statement.put.push(*row),
            None => statement.removed.push(id),
        }
    }
    statement
}

#[cfg(test)]
mod tests {
    use super::super::testing::{change, times};
    use super::*;
    use crate::series::ids::tests::plain;

    #[test]
    fn a_merge_states_its_own_ids_and_a_replacement_the_whole_page() {
        let with = change(1, &[1, 2], &[]).put;
        let under = change(0, &[1, 3], &[]).put;

        let merged = statement(Mode::Merge, &with, plain(&[2, 5]), &under);
        assert!(merged.has_ids_of(&change(1, &[2], &[5])));

        let replaced = statement(Mode::Replace, &with, plain(&[]), &under);
        assert!(replaced.has_ids_of(&change(1, &[1, 2], &[3])));
    }

    #[test]
    fn a_repeated_row_and_the_removal_of_an_absent_one_are_only_restated() {
        let statement = change(1, &[1, 2], &[3, 5]);
        let origin = Origin::new(1, false);
        let under = change(0, &[1, 3], &[]).put;
        let step = Parts::of_statement(statement, origin, &under, &mut Comparer::new(&[])).unwrap();
        assert_eq!(times(&step.delta.put), [2]);
        assert_eq!(step.delta.removed.ids().times(), [3]);
        assert_eq!(step.restated.ids().times(), [1, 5]);
    }
}
