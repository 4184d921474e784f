//! A page's changes in order, from which every question but the plainest is answered.

use foldhash::{HashSet, HashSetExt};
use vintagedb_format::Field;

use super::origin::Origin;
use super::pages::{
    Change, Comparer, Course, Listing, PageReader, Parts, Release, RowRef, Runs, Walk, statement,
};
use super::selection::{Question, Selection};
use crate::Result;
use crate::schema::{Mode, Page, Place};

/// What a page's vintages did to its rows, in any order, and the runs that hold the values.
#[derive(Default)]
pub(super) struct PageHistory {
    pub releases: Vec<Release>,
    pub runs: Runs,
}

/// A page of a symbol with these fields, and which of its rows and vintages are selected.
#[derive(Clone, Copy)]
pub(super) struct SelectedPage<'a> {
    pub page: PageReader<'a>,
    pub entry: &'a Page,
    pub mode: Mode,
    /// Only a selection of the witnessed vintages needs them.
    pub fields: &'a [Field],
    pub selection: Selection,
}

impl SelectedPage<'_> {
    /// Every change that the selected vintages make, or if the selection says so all that they state.
    pub fn history(self) -> Result<PageHistory> {
        let leaves_some_out = self.selection.witnessed_only && self.entry.reconstructed.is_some();
        if leaves_some_out || self.selection.restated_too {
            return self.restated_history();
        }
        self.changes_from(Place::FIRST, PageHistory::default())
    }

    /// Changes that make the right rows at every as_of from one on. All before it may come as one.
    pub fn history_since(self, as_of: i64) -> Result<PageHistory> {
        if self.selection.witnessed_only && !self.entry.has_witnessed_on_top() {
            return self.restated_history();
        }
        let mut history = PageHistory::default();
        // Bundles are decoded whole, so a later start would only decode them twice.
        if !self.entry.has_images && !self.entry.has_deltas {
            return self.changes_from(Place::FIRST, history);
        }
        let until_then = self.selection.known_by(as_of);
        let mut rows = self.page.rows(self.entry, until_then, &mut history.runs)?;
        rows.retain(|row| self.selection.takes(row.origin));
        history.releases = releases_at(i64::MIN, rows).collect();
        self.changes_from(until_then.before, history)
    }

    /// Adds the selected vintages' deltas to a history.
    fn changes_from(self, start: Place, history: PageHistory) -> Result<PageHistory> {
        let PageHistory {
            releases: earlier,
            mut runs,
        } = history;
        let mut releases = (self.page).releases(self.entry, start, self.selection, &mut runs)?;
        if self.selection.witnessed_only {
            releases.retain(|release| self.selection.takes(release.row.origin));
        }
        releases.splice(0..0, earlier);
        Ok(PageHistory { releases, runs })
    }

    /// The history as the selected vintages' own statements make it, which the stored deltas do not
    /// tell: they lack what is restated, and lie over reconstructed vintages too.
    fn restated_history(self) -> Result<PageHistory> {
        let Selection {
            before, span, at, ..
        } = self.selection;
        let course = Course {
            listing: Listing::Statements(self.mode),
            places: Place::FIRST..before,
            span,
            at,
        };
        let mut walk = Walk::new(self.page, self.entry, course)?;
        let mut comparer = Comparer::new(self.fields);
        // The rows as all vintages so far make them, and as the selected ones alone do.
        let mut all = Vec::new();
        let mut selected = Vec::new();
        let mut releases = Vec::new();
        // A removal by `where` also names keys that only later vintages bring. Those must not show.
        let mut have_had_rows = HashSet::new();
        while let Some(step) = walk.next(&mut comparer.runs)? {
            let parts = step.parts.within(span);
            parts.delta.lay_over(&mut all);
            if !self.selection.takes(step.origin) {
                continue;
            }
            let ids = parts.stated_over(&selected);
            let stated = statement(self.mode, &all, ids.ids(), &selected);
            let change = match self.selection.restated_too {
                true => credited_to(step.origin, stated),
                false => Parts::of_statement(stated, step.origin, &selected, &mut comparer)?.delta,
            };
            change.lay_over(&mut selected);
            let mut rows = change.into_rows(step.origin);
            if self.selection.restated_too {
                have_had_rows.extend(rows.iter().filter(|row| !row.is_absent()).map(|row| row.id));
                rows.retain(|row| have_had_rows.contains(&row.id));
            }
            releases.extend(releases_at(step.place.as_of, rows));
        }
        Ok(PageHistory {
            releases,
            runs: comparer.runs,
        })
    }
}

fn credited_to(origin: Origin, mut change: Change) -> Change {
    change.put.iter_mut().for_each(|row| row.origin = origin);
    change
}

fn releases_at(as_of: i64, rows: Vec<RowRef>) -> impl Iterator<Item = Release> {
    rows.into_iter().map(move |row| Release { row, as_of })
}

/// The rows that answer a question, in id order.
pub(super) fn answer(mut releases: Vec<Release>, question: Question) -> Vec<RowRef> {
    releases.sort_by_key(|release| (release.row.id, release.turn()));
    let mut rows = Vec::new();
    for of_id in releases.chunk_by(|release, next| release.row.id == next.row.id) {
        let found = match question {
            Question::All => {
                rows.extend(of_id.iter().map(|release| release.row));
                continue;
            }
            Question::Last => of_id.last(),
            Question::First => by_instant(of_id).next(),
            Question::Nth(n) => by_instant(of_id)
                .filter(|release| !release.row.is_absent())
                .nth(n - 1),
            Question::Ahead(ahead) => {
                let cutoff = ahead.cutoff(of_id[0].row.id.time);
                of_id[..of_id.partition_point(|release| release.as_of <= cutoff)].last()
            }
        };
        rows.extend(found.map(|it| it.row).filter(|row| !row.is_absent()));
    }
    rows
}

/// Bars that arrive at one instant are one release, and no read can tell them apart.
fn by_instant(of_id: &[Release]) -> impl Iterator<Item = &Release> {
    let instants = of_id.chunk_by(|release, next| release.as_of == next.as_of);
    instants.filter_map(<[Release]>::last)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn releases(version: u64, as_of: i64, put: &[i64], removed: &[i64]) -> Vec<Release> {
        let change = crate::series::pages::testing::change(version, put, removed);
        releases_at(as_of, change.into_rows(Origin::new(version, false))).collect()
    }

    /// Each answering row's id and version, where 10 is revised and 20 removed at as_of 8.
    fn ask(question: Question) -> Vec<(i64, u64)> {
        let revisions = [releases(0, 1, &[10, 20], &[]), releases(1, 8, &[10], &[20])];
        let rows = answer(revisions.concat(), question);
        rows.iter()
            .map(|row| (row.id.time, row.origin.version()))
            .collect()
    }

    #[test]
    fn each_question_picks_its_own_releases() {
        assert_eq!(ask(Question::Last), [(10, 1)]);
        assert_eq!(ask(Question::First), [(10, 0), (20, 0)]);
        assert_eq!(ask(Question::Nth(2)), [(10, 1)]);
        assert_eq!(ask(Question::All), [(10, 0), (10, 1), (20, 0), (20, 1)]);
        assert_eq!(
            ask(Question::Ahead(&Duration::from_nanos(5).into())),
            [(10, 0)]
        );
    }
}
