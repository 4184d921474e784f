//! Working out what edits of some vintages do to the entries of a page. It only reads.
//!
//! The rule that every edit keeps: a vintage's delta holds just those of its stated rows that
//! differ from the series as known before it. So the deltas depend on the set of vintages alone.
//!
//! A repair replays the page from the first edited vintage on, once as it was and once as it
//! becomes, and only for the ids that the edits state. It ends as soon as a later vintage has stated
//! each of those again, or none is left that does. Later images then only need patches.

use std::collections::BTreeSet;

use vintagedb_format::log::Data;
use vintagedb_format::{IdList, RowId};

use super::parts::{Parts, stated_ids, statement};
use super::past::PastReplays;
use super::rows::{Change, RowRef, ids_of, row_at};
use super::runs::{Comparer, Layer};
use super::task::{Action, Task};
use super::walk::Step;
use crate::Result;
use crate::schema::{Delta, Image, Mode, NEWEST, Place};
use crate::series::ids::{spliced, union};
use crate::series::selection::Selection;

/// A vintage's new entry of one kind.
pub(super) struct Rewritten<T> {
    pub place: Place,
    pub reconstructed: bool,
    pub entry: T,
}

/// The entries that a repair rewrites.
#[derive(Default)]
pub(super) struct Rewrites {
    /// `None` where the vintage no longer changes a row.
    pub deltas: Vec<Rewritten<Option<Delta>>>,
    pub restatements: Vec<Rewritten<IdList>>,
    /// `None` for one that is to go.
    pub images: Vec<(Place, Option<Image>)>,
    /// The most ids that the page was seen to hold at once.
    pub widest: IdList,
}

/// The rows in a task's span after each vintage in turn, as they were and as the edits make them.
pub(super) struct Repair<'a> {
    task: &'a Task<'a>,
    pub comparer: Comparer<'a>,
    pub old: Vec<RowRef>,
    pub new: Vec<RowRef>,
    /// The ids at which the two may differ in a way that a later delta would show. Elsewhere they
    /// differ at most in the vintage that a row came from.
    pub unsettled: BTreeSet<RowId>,
    past: PastReplays<'a>,
    pub rewrites: Rewrites,
}

impl<'a> Repair<'a> {
    pub fn new(task: &'a Task<'a>, first: Place) -> Result<Self> {
        let mut comparer = Comparer::new(task.fields);
        let under = Selection::plain(task.span, first, NEWEST);
        let old = task.page.rows(task.entry, under, &mut comparer.runs)?;
        Ok(Self {
            task,
            comparer,
            new: old.clone(),
            old,
            unsettled: BTreeSet::new(),
            past: PastReplays::new(task),
            rewrites: Rewrites::default(),
        })
    }

    /// Takes the repair past one vintage.
    pub fn pass(&mut self, step: &Step) -> Result<()> {
        let Task { mode, span, .. } = *self.task;
        let action = self.task.action_on(step.place.version);
        let old = step.parts.within(span);
        let old_ids = old.stated_over(&self.new);
        let met: Vec<RowId> = match mode {
            Mode::Replace => self.unsettled.iter().copied().collect(),
            _ if self.unsettled.is_empty() => Vec::new(),
            _ => (old_ids
                .ids()
                .iter()
                .filter(|id| self.unsettled.contains(id)))
            .collect(),
        };
        old.delta.lay_over(&mut self.old);
        let stated = match action {
            Some(action) => self.edited_statement(step, action, &old)?,
            None if met.is_empty() => {
                old.delta.lay_over(&mut self.new);
                return Ok(());
            }
            None => statement(mode, &self.old, old_ids.ids(), &self.new),
        };
        let new = Parts::of_statement(stated, step.origin, &self.new, &mut self.comparer)?;
        self.rewrite(step, action, &old, &new)?;
        new.delta.lay_over(&mut self.new);
        if action.is_some() {
            for delta in [&old.delta, &new.delta] {
                self.unsettled.extend(delta.put.iter().map(|row| row.id));
                self.unsettled.extend(delta.removed.ids().iter());
            }
        } else {
            self.settle(met);
        }
        Ok(())
    }

    /// Notes that a vintage has just given these ids the same values in both.
    fn settle(&mut self, ids: Vec<RowId>) {
        // A witnessed row is news over a reconstructed one, so that still makes a difference.
        let mark = |rows, id| row_at(rows, id).map(|row| row.origin.is_reconstructed());
        for id in ids {
            if mark(&self.old, id) == mark(&self.new, id) {
                self.unsettled.remove(&id);
            }
        }
    }

    /// What an edited vintage states afterwards, given what it stated so far.
    fn edited_statement(&mut self, step: &Step, action: Action, old: &Parts) -> Result<Change> {
        let runs = &mut self.comparer.runs;
        match action {
            Action::Withdraw | Action::WithdrawBundle => Ok(Change::default()),
            Action::Add {
                changed, restated, ..
            } => {
                let mut added = Change::default();
                if let Some(logged) = changed {
                    let layer = Layer::delta(logged.run.clone(), step.origin);
                    added = runs.add_within(layer, self.task.span)?;
                }
                let mut with = self.old.clone();
                added.lay_over(&mut with);
                let stated = union(&[old.stated_ids().ids(), stated_ids(&added, restated).ids()]);
                // In replace mode too: the vintage says nothing yet of the rows that its later
                // records hold.
                Ok(statement(Mode::Merge, &with, stated.ids(), &self.new))
            }
            Action::Reinstate { at, fields, .. } => {
                let stated = self.past.statement(step.place, at, &self.new, runs)?;
                // Its rows may lie in runs of vintages that were reverted since, beside values of
                // forgotten types.
                runs.add_copy(&stated, fields, step.origin)
            }
        }
    }

    /// Notes those of a vintage's entries that differ. `old` and `new` are its parts in the span.
    fn rewrite(
        &mut self,
        step: &Step,
        action: Option<Action>,
        old: &Parts,
        new: &Parts,
    ) -> Result<()> {
        let Task { mode, span, .. } = *self.task;
        let place = step.place;
        let reconstructed = step.origin.is_reconstructed();
        let goes_with_bundle = matches!(action, Some(Action::WithdrawBundle));

        let delta_goes = goes_with_bundle && step.has_bundled_delta;
        if !new.delta.has_ids_of(&old.delta) && !delta_goes {
            let whole = step.parts.delta.with_part(span, &new.delta);
            let entry = self.delta_of(&whole, action, reconstructed)?;
            self.note_width(&whole.put);
            self.rewrites.deltas.push(Rewritten {
                place,
                reconstructed,
                entry,
            });
        }
        let restated_goes = goes_with_bundle && step.has_bundled_restated;
        if mode != Mode::Replace && new.restated != old.restated && !restated_goes {
            self.rewrites.restatements.push(Rewritten {
                place,
                reconstructed,
                entry: spliced(step.parts.restated.ids(), span, new.restated.ids()),
            });
        }
        Ok(())
    }

    /// A vintage's new delta, with the run in the log where that will do.
    fn delta_of(
        &self,
        change: &Change,
        action: Option<Action>,
        reconstructed: bool,
    ) -> Result<Option<Delta>> {
        let Some(span) = change.span() else {
            return Ok(None);
        };
        let run = match action {
            Some(Action::Add {
                changed: Some(logged),
                ..
            }) if logged.has_ids_of(change)? => logged.data.clone(),
            _ => Data::Inline(self.comparer.runs.encode(change, self.task.fields, None)?),
        };
        Ok(Some(Delta {
            reconstructed,
            rows: change.len(),
            span,
            run,
        }))
    }

    /// Notes that the page has held these rows at once.
    pub fn note_width(&mut self, rows: &[RowRef]) {
        if rows.len() > self.rewrites.widest.len() {
            self.rewrites.widest = ids_of(rows);
        }
    }
}
