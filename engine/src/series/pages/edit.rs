//! Editing history at one place, and repairing what the later vintages stated.
//!
//! The rule that every edit keeps: a vintage's delta holds just those of its stated rows that
//! differ from the series as known before it. So the deltas depend on the set of vintages alone.

use vintagedb_format::log::Data;
use vintagedb_format::{Field, IdList, Ids, Run, Times};

use super::images;
use super::kinds::{Deltas, Restatements};
use super::rows::{Change, Origin, RowRef, ids_of, row_at};
use super::runs::{Comparer, Layer, Runs};
use super::split::split_if_large;
use super::steps::{DecodedStep, Held, Listing, Step, stated_ids, statement};
use super::writer::PageWriter;
use crate::Result;
use crate::schema::{Delta, Mode, NEWEST, Page, PageId, Place, Restated, Span, SymbolId};
use crate::series::ids::union;

/// The changed rows of a record, and where the log has them.
pub(crate) struct LoggedRun {
    pub run: Run,
    pub data: Data,
}

impl LoggedRun {
    fn has_ids_of(&self, change: &Change) -> Result<bool> {
        Ok(self.run.ids()? == ids_of(&change.put) && self.run.removed()? == change.removed)
    }
}

/// What happens to one vintage in one page.
#[derive(Clone, Copy)]
pub(crate) enum Edit<'a> {
    /// It states more rows.
    Add {
        changed: Option<&'a LoggedRun>,
        restated: Ids<'a>,
        /// The span of the ids that lie in this page.
        span: Span,
        /// Whether all ids of the record lie in this page.
        is_whole: bool,
    },
    /// It stops counting.
    Withdraw,
    /// It stops counting, and so do the versions after it up to this vintage.
    WithdrawThrough(Place),
    /// It counts again, with what it stated at the commit `at`, when the symbol had these columns.
    Reinstate { at: u64, fields: &'a [Field] },
}

/// A page's rows after each vintage in turn, once as they were and once as the edit makes them.
struct Repair<'a> {
    id: PageId,
    page: Page,
    edit: Edit<'a>,
    comparer: Comparer<'a>,
    old: Vec<RowRef>,
    new: Vec<RowRef>,
    /// The most ids that the page was seen to hold at once.
    widest: IdList,
    /// Whether the edited vintages are a bundle that is withdrawn as a whole, so that none of them
    /// needs an entry that cancels its part.
    withdraws_bundle: bool,
}

impl Repair<'_> {
    /// Whether the edit has so far made no difference at any of these ids.
    fn agrees_at(&self, ids: Ids) -> bool {
        let origin = |rows, id| row_at(rows, id).map(|row| row.origin);
        ids.iter()
            .all(|id| origin(&self.old, id) == origin(&self.new, id))
    }

    fn lay_over_new(&mut self, change: &Change) {
        if !change.removed.is_empty() {
            self.note_width();
        }
        change.lay_over(&mut self.new);
    }

    fn note_width(&mut self) {
        if self.new.len() > self.widest.len() {
            self.widest = ids_of(&self.new);
        }
    }

    /// Whether the edit makes no difference from here on.
    fn is_done(&self) -> bool {
        let identity = |row: &RowRef| (row.id, row.origin);
        let old = self.old.iter().map(identity);
        self.new.len() == self.old.len() && self.new.iter().map(identity).eq(old)
    }
}

/// Edits the pages of one vintage.
pub(crate) struct Editor<'a, 'state> {
    pub pages: PageWriter<'a, 'state>,
    pub symbol: SymbolId,
    pub mode: Mode,
    pub place: Place,
    pub reconstructed: bool,
}

impl Editor<'_, '_> {
    pub(super) fn origin(&self) -> Origin {
        Origin::new(self.place.version, self.reconstructed)
    }

    /// Replays the page from the edited vintage on, once as it was and once as it becomes, and
    /// rewrites the entries that differ until the two agree again.
    pub fn edit(&mut self, id: PageId, page: Page, edit: Edit) -> Result<()> {
        let reader = self.pages.read(id);
        let mut comparer = Comparer::new(self.pages.fields);
        let runs = &mut comparer.runs;
        let old = reader.rows(&page, self.place, NEWEST, runs)?;
        let listing = Listing::Statements(self.mode);
        let mut steps = reader.steps(&page, listing, self.place..Place::LAST, NEWEST, runs)?;
        steps.entry(self.place).or_default().reconstructed = self.reconstructed;

        let last_edited = match edit {
            Edit::WithdrawThrough(last) => last,
            _ => self.place,
        };
        let mut repair = Repair {
            id,
            page,
            edit,
            comparer,
            new: old.clone(),
            old,
            widest: IdList::default(),
            withdraws_bundle: self.withdraw_bundle(id, edit)?,
        };
        let mut agree_from = Place::LAST;
        for (place, step) in steps {
            let is_edited = (self.place.version..=last_edited.version).contains(&place.version);
            let may_agree = self.repair_step(&mut repair, place, step, is_edited)?;
            if may_agree && place >= last_edited && repair.is_done() {
                agree_from = place;
                break;
            }
        }
        repair.note_width();

        let Repair {
            mut page, widest, ..
        } = repair;
        images::delete(&mut self.pages, id, self.place, agree_from)?;
        page.rows = page.rows.max(widest.len());
        images::renew(&mut self.pages, id, &mut page, self.place)?;
        self.pages.put_page(id, &page);
        split_if_large(&mut self.pages, id, widest.ids())
    }

    /// Takes the repair past one vintage, and rewrites those of its entries that differ. Returns
    /// false where the vintage has nothing to do with the edit.
    fn repair_step(
        &mut self,
        repair: &mut Repair,
        place: Place,
        step: Step,
        is_edited: bool,
    ) -> Result<bool> {
        let origin = Origin::new(place.version, step.reconstructed);
        let goes_with_bundle = is_edited && repair.withdraws_bundle;
        let delta_goes = goes_with_bundle && matches!(step.delta, Some(Held::Bundled(_)));
        let restated_goes = goes_with_bundle && matches!(step.restated, Some(Held::Bundled(_)));
        let reader = self.pages.read(repair.id);
        let old = reader.decode_step(place, step, &mut repair.comparer.runs)?;
        let old_ids = old.stated_over(&repair.new);
        let is_unaffected =
            !is_edited && self.mode != Mode::Replace && repair.agrees_at(old_ids.ids());
        old.delta.lay_over(&mut repair.old);
        if is_unaffected {
            repair.lay_over_new(&old.delta);
            return Ok(false);
        }

        let stated = if is_edited {
            self.edited_statement(repair, &old)?
        } else {
            statement(self.mode, &repair.old, old_ids.ids(), &repair.new)
        };
        if stated.len() > repair.widest.len().max(repair.new.len()) {
            repair.widest = stated_ids(&stated, Ids::default());
        }

        let new = DecodedStep::of_statement(stated, origin, &repair.new, &mut repair.comparer)?;
        if !new.delta.has_ids_of(&old.delta) && !delta_goes {
            self.put_delta(repair, place, origin, &new.delta)?;
        }
        if self.mode != Mode::Replace && new.restated != old.restated && !restated_goes {
            self.put_restated(repair.id, place, origin, new.restated.ids())?;
        }
        repair.lay_over_new(&new.delta);
        Ok(true)
    }

    /// What the edited vintage states afterwards, given what it stated so far.
    fn edited_statement(&self, repair: &mut Repair, old: &DecodedStep) -> Result<Change> {
        let runs = &mut repair.comparer.runs;
        match repair.edit {
            Edit::Withdraw | Edit::WithdrawThrough(_) => Ok(Change::default()),
            Edit::Add {
                changed,
                restated,
                span,
                ..
            } => {
                let added = match changed {
                    Some(LoggedRun { run, .. }) => runs
                        .add(Layer::delta(run.clone(), self.origin()))?
                        .within(span),
                    None => Change::default(),
                };
                let mut with = repair.old.clone();
                added.lay_over(&mut with);
                let stated = union(&[old.stated_ids().ids(), stated_ids(&added, restated).ids()]);
                // In replace mode too: the vintage says nothing yet of the rows that its later
                // records hold.
                Ok(statement(Mode::Merge, &with, stated.ids(), &repair.new))
            }
            Edit::Reinstate { at, fields } => {
                let stated = self.statement_at(repair.id, at, &repair.new, runs)?;
                // Its rows may lie in runs of vintages that were reverted since, beside values of
                // forgotten types.
                let own = Run::parse(runs.encode(&stated, fields, None)?.into())?;
                runs.add(Layer::delta(own, self.origin()))
            }
        }
    }

    /// What the edited vintage stated at an earlier commit.
    fn statement_at(
        &self,
        id: PageId,
        at: u64,
        under: &[RowRef],
        runs: &mut Runs,
    ) -> Result<Change> {
        let reader = self.pages.read(id);
        let page = reader.page()?;
        let with = reader.rows(&page, self.place.next(), at, runs)?;
        let own = self.place..self.place.next();
        let mut steps = reader.steps(&page, Listing::Statements(self.mode), own, at, runs)?;
        let step = steps.remove(&self.place).unwrap_or_default();
        let stated = reader
            .decode_step(self.place, step, runs)?
            .stated_over(under);
        Ok(statement(self.mode, &with, stated.ids(), under))
    }

    fn put_delta(
        &mut self,
        repair: &mut Repair,
        place: Place,
        origin: Origin,
        change: &Change,
    ) -> Result<()> {
        let delta = if change.is_empty() {
            None
        } else {
            Some(Delta {
                reconstructed: origin.is_reconstructed(),
                rows: change.len(),
                run: self.run_for(repair, place, change)?,
            })
        };
        self.pages.put_entry::<Deltas>(repair.id, place, delta);
        repair.page.has_deltas = true;
        repair.page.newest = repair.page.newest.max(Some(place));
        Ok(())
    }

    /// The run of a vintage's new delta: the one in the log where that will do, or else a new one.
    fn run_for(&self, repair: &Repair, place: Place, change: &Change) -> Result<Data> {
        if let Edit::Add {
            changed: Some(logged),
            is_whole: true,
            ..
        } = repair.edit
            && place == self.place
            && logged.has_ids_of(change)?
        {
            return Ok(logged.data.clone());
        }
        let encoded = repair
            .comparer
            .runs
            .encode(change, self.pages.fields, None)?;
        Ok(Data::Inline(encoded))
    }

    pub(super) fn put_restated(
        &mut self,
        id: PageId,
        place: Place,
        origin: Origin,
        ids: Ids,
    ) -> Result<()> {
        let restated = if ids.is_empty() {
            None
        } else {
            Some(Restated {
                reconstructed: origin.is_reconstructed(),
                ids: Times::of_ids(ids)?,
            })
        };
        self.pages.put_entry::<Restatements>(id, place, restated);
        Ok(())
    }
}
