//! A page's changes in order, from which every question but the plainest is answered.

use vintagedb_format::Field;

use super::pages::{
    Change, Comparer, Course, Listing, Origin, PageReader, Parts, Release, RowRef, Runs, Walk,
    statement,
};
use super::selection::{Question, Selection};
use crate::Result;
use crate::schema::{Mode, Page, Place, Span};

/// What one vintage changed in a page.
pub(super) struct Revision {
    pub as_of: i64,
    pub origin: Origin,
    pub change: Change,
}

/// A page's changes in order, and the runs that hold them.
#[derive(Default)]
pub(super) struct PageHistory {
    pub revisions: Vec<Revision>,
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
    /// Every change that the selected vintages make.
    pub fn history(self) -> Result<PageHistory> {
        if self.selection.witnessed_only && self.entry.reconstructed.is_some() {
            return self.witnessed_history();
        }
        self.changes_from(Place::FIRST, PageHistory::default())
    }

    /// Changes that make the right rows at every as_of from one on. All before it may come as one.
    pub fn history_since(self, as_of: i64) -> Result<PageHistory> {
        if self.selection.witnessed_only && !self.entry.has_witnessed_on_top() {
            return self.witnessed_history();
        }
        let until_then = self.selection.known_by(as_of);
        let mut history = PageHistory::default();
        let mut put = self.page.rows(self.entry, until_then, &mut history.runs)?;
        put.retain(|row| self.selection.takes(row.origin));
        history.revisions.push(Revision {
            as_of: i64::MIN,
            origin: Origin::NONE,
            change: Change {
                put,
                ..Change::default()
            },
        });
        self.changes_from(until_then.before, history)
    }

    fn walk(&self, listing: Listing, start: Place) -> Result<Walk<'_>> {
        let course = Course {
            listing,
            places: start..self.selection.before,
            span: self.selection.span,
            at: self.selection.at,
        };
        Walk::new(self.page, self.entry, course)
    }

    /// Adds the selected vintages' deltas to a history.
    fn changes_from(self, start: Place, mut history: PageHistory) -> Result<PageHistory> {
        let mut walk = self.walk(Listing::Changes, start)?;
        while let Some(step) = walk.next(&mut history.runs)? {
            if self.selection.takes(step.origin) {
                history.revisions.push(Revision {
                    as_of: step.place.as_of,
                    origin: step.origin,
                    change: step.parts.delta,
                });
            }
        }
        Ok(history)
    }

    /// The deltas that the page would have if no reconstructed vintage were stored.
    fn witnessed_history(self) -> Result<PageHistory> {
        let mut walk = self.walk(Listing::Statements(self.mode), Place::FIRST)?;
        let mut comparer = Comparer::new(self.fields);
        let mut replay = WitnessedReplay::default();
        let mut revisions = Vec::new();
        while let Some(step) = walk.next(&mut comparer.runs)? {
            let parts = step.parts.within(self.selection.span);
            if let Some(change) = replay.advance(self.mode, &parts, step.origin, &mut comparer)? {
                revisions.push(Revision {
                    as_of: step.place.as_of,
                    origin: step.origin,
                    change,
                });
            }
        }
        Ok(PageHistory {
            revisions,
            runs: comparer.runs,
        })
    }
}

/// A page, replayed with all its vintages and with the witnessed ones alone.
#[derive(Default)]
struct WitnessedReplay {
    /// The rows as all vintages so far make them.
    all: Vec<RowRef>,
    /// The rows as the witnessed ones alone make them.
    witnessed: Vec<RowRef>,
}

impl WitnessedReplay {
    /// Takes in the next vintage, and returns its delta unless it is reconstructed.
    fn advance(
        &mut self,
        mode: Mode,
        step: &Parts,
        origin: Origin,
        comparer: &mut Comparer,
    ) -> Result<Option<Change>> {
        step.delta.lay_over(&mut self.all);
        if origin.is_reconstructed() {
            return Ok(None);
        }
        let stated = statement(
            mode,
            &self.all,
            step.stated_over(&self.witnessed).ids(),
            &self.witnessed,
        );
        let delta = Parts::of_statement(stated, origin, &self.witnessed, comparer)?.delta;
        delta.lay_over(&mut self.witnessed);
        Ok(Some(delta))
    }
}

/// The rows in a span that answer a question, in id order.
pub(super) fn answer(revisions: Vec<Revision>, span: Span, question: Question) -> Vec<RowRef> {
    let releases = releases_by_id(revisions, span);
    let mut rows = Vec::new();
    for of_id in releases.chunk_by(|release, next| release.row.id == next.row.id) {
        let first = &of_id[0];
        let known = match question {
            Question::All => {
                rows.extend(of_id.iter().map(|release| release.row));
                continue;
            }
            Question::Last => of_id.len(),
            // Bars that arrive at one instant are one release, and no read can tell them apart.
            Question::First => of_id.partition_point(|release| release.as_of == first.as_of),
            Question::Ahead(ahead) => {
                let cutoff = ahead.cutoff(first.row.id.time);
                of_id.partition_point(|release| release.as_of <= cutoff)
            }
        };
        if let Some(last) = of_id[..known].last()
            && !last.row.is_absent()
        {
            rows.push(last.row);
        }
    }
    rows
}

/// The releases in a span, by id and then in the order of their vintages.
fn releases_by_id(revisions: Vec<Revision>, span: Span) -> Vec<Release> {
    let mut releases = Vec::new();
    for Revision {
        as_of,
        origin,
        change,
    } in revisions
    {
        let rows = change.into_rows(origin);
        let selected = rows.into_iter().filter(|row| span.contains(row.id));
        releases.extend(selected.map(|row| Release { row, as_of }));
    }
    releases.sort_by_key(|release| release.row.id);
    releases
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn revision(version: u64, as_of: i64, put: &[i64], removed: &[i64]) -> Revision {
        Revision {
            as_of,
            origin: Origin::new(version, false),
            change: crate::series::pages::testing::change(version, put, removed),
        }
    }

    /// Each answering row's id and version, where 10 is revised and 20 removed at as_of 8.
    fn ask(question: Question) -> Vec<(i64, u64)> {
        let revisions = vec![revision(0, 1, &[10, 20], &[]), revision(1, 8, &[10], &[20])];
        let rows = answer(revisions, Span::ALL, question);
        rows.iter()
            .map(|row| (row.id.time, row.origin.version()))
            .collect()
    }

    #[test]
    fn each_question_picks_its_own_releases() {
        assert_eq!(ask(Question::Last), [(10, 1)]);
        assert_eq!(ask(Question::First), [(10, 0), (20, 0)]);
        assert_eq!(ask(Question::All), [(10, 0), (10, 1), (20, 0), (20, 1)]);
        assert_eq!(
            ask(Question::Ahead(&Duration::from_nanos(5).into())),
            [(10, 0)]
        );
    }
}
