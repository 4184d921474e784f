//! Editing history at one place, and repairing what the later vintages stated.
//!
//! The rule that every edit keeps: a vintage's delta holds just those of its stated rows that differ
//! from the series as known before it. So the deltas depend on the set of vintages alone.

use std::collections::BTreeMap;

use vintagedb_format::log::Data;
use vintagedb_format::{Field, Run, Times};

use super::state::{Cell, Change, Comparer, Origin, Runs, cells_between, find, times};
use super::{Delta, Page, PageId, Restated};
use crate::series::Place;
use crate::series::frame::union;
use crate::time::between;
use crate::view::{NEWEST, View};
use crate::{Mode, Result};

/// What happens to one vintage in one page.
pub(crate) enum Edit<'a> {
    /// It states more rows.
    Add {
        /// The changed rows, and where they are if all of them lie in this page.
        changed: Option<(Run, Option<Data>)>,
        restated: &'a [i64],
        /// The first and last of the times that lie in this page.
        span: (i64, i64),
    },
    /// It stops counting.
    Withdraw,
    /// It counts again, with what it stated at this commit, when the symbol had these columns.
    Reinstate(u64, &'a [Field]),
}

/// Edits the pages of one vintage.
pub(crate) struct Editor<'a> {
    pub view: &'a mut View,
    pub symbol: u64,
    pub mode: Mode,
    pub fields: &'a [Field],
    pub place: Place,
    pub reconstructed: bool,
}

/// A vintage's entries in a page.
#[derive(Default)]
pub(crate) struct Step {
    pub reconstructed: bool,
    delta: Option<Delta>,
    restated: Option<Times>,
}

impl View {
    /// The vintages from `start` up to, but without, `end` that state something in a page at a commit.
    pub fn steps(&self, id: PageId, mode: Mode, start: Place, end: Place, at: u64) -> Result<BTreeMap<Place, Step>> {
        let mut steps = BTreeMap::<Place, Step>::new();
        if mode == Mode::Replace {
            for vintage in self.live_vintages(id.symbol, start, end, at)? {
                steps.entry(vintage.place).or_default().reconstructed = vintage.reconstructed;
            }
        }
        for (place, Restated { reconstructed, times }) in self.entries(id, start, end, at)? {
            steps.insert(place, Step { reconstructed, delta: None, restated: Some(times) });
        }
        for (place, delta) in self.entries::<Delta>(id, start, end, at)? {
            let step = steps.entry(place).or_default();
            (step.reconstructed, step.delta) = (delta.reconstructed, Some(delta));
        }
        Ok(steps)
    }

    /// A step's delta and restated times, decoded.
    pub fn open_step(&self, place: Place, step: Step, runs: &mut Runs) -> Result<(Change, Vec<i64>)> {
        let run = step.delta.map(|delta| self.delta_run(place, delta)).transpose()?;
        let delta = run.map(|(run, origin)| runs.add(run, origin)).transpose()?;
        Ok((delta.unwrap_or_default(), step.restated.map_or(Ok(Vec::new()), |times| times.to_vec())?))
    }
}

pub(crate) fn stated_times(delta: &Change, restated: &[i64]) -> Vec<i64> {
    union(&[&times(&delta.put), &delta.removed, restated])
}

/// All that a vintage states, given the rows as known with it. In replace mode that is those rows
/// and the absence of every other in `under`.
pub(crate) fn statement(mode: Mode, with: &[Cell], stated: &[i64], under: &[Cell]) -> Change {
    if mode == Mode::Replace {
        let removed = under.iter().map(|cell| cell.time).filter(|time| find(with, *time).is_none()).collect();
        return Change { put: with.to_vec(), removed };
    }
    let mut statement = Change::default();
    for time in stated {
        match find(with, *time) {
            Some(cell) => statement.put.push(*cell),
            None => statement.removed.push(*time),
        }
    }
    statement
}

/// Splits a statement into the delta over `under` and the times that it only restates.
pub(crate) fn difference(
    rows: &mut Comparer,
    statement: Change,
    under: &[Cell],
    origin: Origin,
) -> Result<(Change, Vec<i64>)> {
    let (removed, absent): (Vec<i64>, Vec<i64>) =
        statement.removed.iter().partition(|time| find(under, **time).is_some());
    let (mut put, mut same) = (Vec::new(), Vec::new());
    for cell in statement.put {
        match find(under, cell.time) {
            Some(held)
                if (origin.is_reconstructed() || !held.origin.is_reconstructed()) && rows.same(held, &cell)? =>
            {
                same.push(cell.time);
            }
            _ => put.push(Cell { origin, ..cell }),
        }
    }
    Ok((Change { put, removed }, union(&[&same, &absent])))
}

fn within(change: Change, (first, last): (i64, i64)) -> Change {
    let put = change.put[cells_between(&change.put, first, last)].to_vec();
    Change { put, removed: change.removed[between(&change.removed, first, last)].to_vec() }
}

impl Editor<'_> {
    /// Adds what one `Rows` record states. `is_newest` says that no vintage of the symbol lies after this one.
    pub fn add(
        &mut self,
        changed: Option<(Run, Data)>,
        restated: &[i64],
        stated: &[i64],
        is_newest: bool,
    ) -> Result<()> {
        let mut rest = stated;
        while !rest.is_empty() {
            let (id, mut page, len) = self.make_room(rest)?;
            let (here, span) = (&rest[..len], (rest[0], rest[len - 1]));
            let held = page.span.unwrap_or((i64::MAX, i64::MIN));
            page.rows += len - between(here, held.0, held.1).len();
            page.span = Some((held.0.min(span.0), held.1.max(span.1)));
            let (restated, is_whole) = (&restated[between(restated, span.0, span.1)], len == stated.len());
            let comes_last = page.newest < Some(self.place) && (is_newest || self.mode != Mode::Replace);
            page.newest = page.newest.max(Some(self.place));
            if comes_last && is_whole {
                self.append(id, page, changed.as_ref(), restated)?;
            } else {
                let changed = changed.clone().map(|(run, data)| (run, is_whole.then_some(data)));
                self.edit(id, page, Edit::Add { changed, restated, span })?;
            }
            rest = &rest[len..];
        }
        Ok(())
    }

    /// The page for the first of these times, and how many of them go there. Times beyond either end
    /// of a full page get a new one.
    fn make_room(&mut self, times: &[i64]) -> Result<(PageId, Page, usize)> {
        let stretch = self.view.stretch(self.symbol, times)?;
        let overflows = stretch.overflows(self.view.tuning());
        let super::Stretch { id, mut page, len } = stretch;
        match (page.span, page.newest) {
            (Some((_, last)), Some(newest)) if overflows && times[0] > last => {
                // A page that grew by small appends is done growing, and one image serves it from now on.
                if page.debt > 2 * page.rows + self.view.tuning().delta_cost_rows {
                    self.view.write_image(id, &mut page, newest, self.fields)?;
                    self.view.put_page(id, &page);
                }
                Ok((PageId { start: times[0], ..id }, Page::default(), len))
            }
            (Some((first, _)), _) if overflows && times[len - 1] < first => {
                self.view.split_page(id, &[first], self.fields)?;
                Ok((id, self.view.page(id)?, len))
            }
            _ => Ok((id, page, len)),
        }
    }

    /// The usual case: nothing lies after the vintage in this page, so its run goes in as it is.
    fn append(&mut self, id: PageId, mut page: Page, changed: Option<&(Run, Data)>, restated: &[i64]) -> Result<()> {
        let (tuning, mut imaged) = (*self.view.tuning(), Vec::new());
        if !restated.is_empty() {
            self.put_restated(id, self.place, self.reconstructed, restated)?;
        }
        if let Some((run, data)) = changed {
            let rows = run.rows() + run.removed_count();
            self.view.put_entry(
                id,
                self.place,
                Some(&Delta { reconstructed: self.reconstructed, rows, run: data.clone() }),
            );
            page.debt += rows + tuning.delta_cost_rows;
            if page.debt >= page.debt_limit(&tuning) {
                imaged = self.view.write_image(id, &mut page, self.place, self.fields)?;
            }
        }
        self.view.put_page(id, &page);
        self.view.split_if_large(id, &imaged, self.fields)
    }

    fn put_restated(&mut self, id: PageId, place: Place, reconstructed: bool, times: &[i64]) -> Result<()> {
        let entry = Restated { reconstructed, times: Times::new(times)? };
        self.view.put_entry(id, place, (!times.is_empty()).then_some(&entry));
        Ok(())
    }

    /// What the edited vintage states afterwards. `with` are the rows as known with it so far.
    fn restate(
        &self,
        id: PageId,
        edit: &Edit,
        mut with: Vec<Cell>,
        stated: Vec<i64>,
        under: &[Cell],
        runs: &mut Runs,
    ) -> Result<Change> {
        match edit {
            Edit::Withdraw => Ok(Change::default()),
            Edit::Add { changed, restated, span } => {
                let origin = Origin::new(self.place.version, self.reconstructed);
                let added = changed.as_ref().map(|(run, _)| runs.add(run.clone(), Some(origin))).transpose()?;
                let added = within(added.unwrap_or_default(), *span);
                added.lay_over(&mut with);
                // In replace mode too: the vintage says nothing yet of the rows that its later records hold.
                Ok(statement(Mode::Merge, &with, &union(&[&stated, &stated_times(&added, restated)]), under))
            }
            Edit::Reinstate(at, fields) => {
                let with = self.view.cells(id, &self.view.page(id)?, self.place.next(), *at, runs)?;
                let step = self.view.steps(id, self.mode, self.place, self.place.next(), *at)?.remove(&self.place);
                let (delta, restated) = self.view.open_step(self.place, step.unwrap_or_default(), runs)?;
                let stated = statement(self.mode, &with, &stated_times(&delta, &restated), under);
                // Its rows may lie in runs of vintages that were reverted since, beside values of forgotten types.
                let own = Run::parse(runs.encode(&stated, fields, None)?.into())?;
                runs.add(own, Some(Origin::new(self.place.version, self.reconstructed)))
            }
        }
    }

    /// Replays the page from the edited vintage on, once as it was and once as it becomes, and
    /// rewrites the entries that differ until the two agree again.
    pub fn edit(&mut self, id: PageId, mut page: Page, edit: Edit) -> Result<()> {
        let mut rows = Comparer::new(Runs::default(), self.fields);
        let mut old = self.view.cells(id, &page, self.place, NEWEST, &mut rows.runs)?;
        let (mut new, mut widest, mut agree_from) = (old.clone(), Vec::new(), Place::LAST);
        let mut steps = self.view.steps(id, self.mode, self.place, Place::LAST, NEWEST)?;
        steps.entry(self.place).or_default().reconstructed = self.reconstructed;
        for (place, step) in steps {
            let (reconstructed, is_edited) = (step.reconstructed, place == self.place);
            let (old_delta, old_restated) = self.view.open_step(place, step, &mut rows.runs)?;
            old_delta.lay_over(&mut old);
            let stated = stated_times(&old_delta, &old_restated);
            let statement = match is_edited {
                true => self.restate(id, &edit, old.clone(), stated, &new, &mut rows.runs)?,
                false => statement(self.mode, &old, &stated, &new),
            };
            if statement.len() > widest.len().max(new.len()) {
                widest = stated_times(&statement, &[]);
            }
            let (delta, restated) = difference(&mut rows, statement, &new, Origin::new(place.version, reconstructed))?;
            if times(&delta.put) != times(&old_delta.put) || delta.removed != old_delta.removed {
                let run = match &edit {
                    _ if delta.len() == 0 => None,
                    Edit::Add { changed: Some((run, Some(data))), .. }
                        if is_edited && run.times()? == times(&delta.put) && run.removed()? == delta.removed =>
                    {
                        Some(data.clone())
                    }
                    _ => Some(Data::Inline(rows.runs.encode(&delta, self.fields, None)?)),
                };
                self.view.put_entry(id, place, run.map(|run| Delta { reconstructed, rows: delta.len(), run }).as_ref());
                page.newest = page.newest.max(Some(place));
            }
            if self.mode != Mode::Replace && restated != old_restated {
                self.put_restated(id, place, reconstructed, &restated)?;
            }
            delta.lay_over(&mut new);
            if new.len() > widest.len() {
                widest = times(&new);
            }
            if new.iter().map(|cell| (cell.time, cell.origin)).eq(old.iter().map(|cell| (cell.time, cell.origin))) {
                agree_from = place;
                break;
            }
        }
        self.view.delete_images(id, self.place, agree_from)?;
        page.rows = page.rows.max(widest.len());
        self.view.renew_images(id, &mut page, self.place, self.fields)?;
        self.view.put_page(id, &page);
        self.view.split_if_large(id, &widest, self.fields)
    }
}
