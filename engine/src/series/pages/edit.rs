//! Editing a page's history: adding to a vintage under others, and making vintages stop counting or
//! count again. `repair` works out the entries, and this writes them.

use vintagedb_format::IdList;

use super::dissolve::dissolve_if_due;
use super::images;
use super::kinds::{Deltas, Restatements};
use super::patches::Patches;
use super::repair::{Repair, Rewrites, Rewritten};
use super::split::split_if_large;
use super::streaks::Streaks;
use super::task::{Action, Edit, Task};
use super::writer::PageWriter;
use crate::schema::keys::BundleKey;
use crate::schema::{Bundle, Mode, NEWEST, Page, PageId, Place, Places, Span, SymbolId};
use crate::series::reader::Reader;
use crate::{Result, interrupt};

/// Edits the pages of one symbol.
pub(crate) struct Editor<'a, 'state> {
    pub pages: PageWriter<'a, 'state>,
    pub streaks: &'a mut Streaks,
    pub symbol: SymbolId,
    pub mode: Mode,
}

impl Editor<'_, '_> {
    /// Makes some edits of different vintages, in one pass over each page.
    pub fn edit_all(&mut self, mut edits: Vec<Edit>) -> Result<()> {
        edits.sort_by_key(|edit| edit.places.first.version);
        let Some(span) = span_of_all(&edits) else {
            return Ok(());
        };
        for (id, page) in Reader::new(self.pages.state()).pages(self.symbol, span)? {
            let is_here = |edit: &&Edit| page.overlaps(edit.span);
            let own: Vec<Edit> = edits.iter().filter(is_here).copied().collect();
            self.edit(id, page, own)?;
        }
        Ok(())
    }

    /// Makes edits in one page. They come by their first versions.
    pub(super) fn edit(&mut self, id: PageId, mut page: Page, mut edits: Vec<Edit>) -> Result<()> {
        let firsts = edits.iter().map(|edit| edit.places.first);
        let (Some(span), Some(first)) = (span_of_all(&edits), firsts.min()) else {
            return Ok(());
        };
        let streak = if edits.len() == 1 {
            self.streaks.note(id, first)
        } else {
            0
        };
        let is_in_streak = streak >= self.pages.tuning().patched_edits;
        if is_in_streak {
            dissolve_if_due(&mut self.pages, id, &mut page, first, streak)?;
        }
        let withdrawn = self.bundles_to_withdraw(id, &mut edits)?;
        let needs_repair = !self.withdraws_all_from(id, &withdrawn, &edits, first)?;
        let patches_images = needs_repair && !is_in_streak;
        let mut rewrites = Rewrites::default();
        if needs_repair {
            let task = Task {
                page: self.pages.read(id),
                entry: &page,
                mode: self.mode,
                fields: self.pages.fields,
                edits: &edits,
                span,
                patches_images,
            };
            rewrites = work_out(&task)?;
        }
        self.mark_withdrawn(id, withdrawn);
        let patched = self.put_rewrites(id, &mut page, rewrites)?;
        if !patches_images {
            images::delete_from(&mut self.pages, id, first)?;
        }
        let mut end = Place::LAST;
        if is_in_streak {
            end = first.next();
            self.streaks
                .postpone_images(id, first, self.pages.fields, self.mode);
        }
        let imaged = images::renew(&mut self.pages, id, &mut page, first..end)?;
        self.pages.put_page(id, &page);
        let widest = std::cmp::max_by_key(patched, imaged, IdList::len);
        split_if_large(&mut self.pages, id, widest.ids())
    }

    /// The page's bundles that the edits withdraw whole. Where it has no such bundle, an edit
    /// becomes one of single vintages.
    fn bundles_to_withdraw(&self, id: PageId, edits: &mut [Edit]) -> Result<Vec<Bundle>> {
        let mut bundles = Vec::new();
        for edit in edits {
            if !matches!(edit.action, Action::WithdrawBundle) {
                continue;
            }
            match self.pages.read(id).bundle(edit.places.first)? {
                Some(bundle) if bundle.last == edit.places.last => bundles.push(bundle),
                _ => edit.action = Action::Withdraw,
            }
        }
        Ok(bundles)
    }

    /// Whether the edits only withdraw these bundles, and nothing else lies in the page from `first`
    /// on.
    fn withdraws_all_from(
        &self,
        id: PageId,
        own: &[Bundle],
        edits: &[Edit],
        first: Place,
    ) -> Result<bool> {
        if own.len() < edits.len() {
            return Ok(false);
        }
        let page = self.pages.read(id);
        let mut deltas = page.entries::<Deltas>(first, Place::LAST, NEWEST);
        let mut restated = page.entries::<Restatements>(first, Place::LAST, NEWEST);
        Ok(deltas.next().transpose()?.is_none()
            && restated.next().transpose()?.is_none()
            && page.closed_bundles(first, Place::LAST, NEWEST)?.len() == own.len())
    }

    fn mark_withdrawn(&mut self, page: PageId, bundles: Vec<Bundle>) {
        for mut bundle in bundles {
            bundle.withdrawn_by = Some(self.pages.state().next_commit());
            let first = bundle.first;
            self.pages.entries.put(&BundleKey { page, first }, &bundle);
        }
    }

    /// Returns the most ids that the page was seen to hold at once.
    fn put_rewrites(&mut self, id: PageId, page: &mut Page, all: Rewrites) -> Result<IdList> {
        page.emptied_by = None;
        page.rows = page.rows.max(all.widest.len());
        for rewritten in all.deltas {
            let place = rewritten.place;
            page.has_deltas = true;
            page.note(Places::of_one(place), rewritten.reconstructed);
            self.pages.put_entry::<Deltas>(id, place, rewritten.entry);
        }
        for Rewritten {
            place,
            reconstructed,
            entry,
        } in all.restatements
        {
            self.pages
                .put_restated(id, place, reconstructed, entry.ids())?;
        }
        for (place, image) in all.images {
            self.pages.set_image(id, place, image.as_ref());
        }
        Ok(all.widest)
    }
}

/// Runs a repair for as long as it makes a difference, and patches the images that it passes.
fn work_out(task: &Task) -> Result<Rewrites> {
    let firsts = task.edits.iter().map(|edit| edit.places.first);
    let first = firsts.fold(Place::LAST, Place::min);
    let lasts = task.edits.iter().map(|edit| edit.places.last);
    let last = lasts.fold(Place::FIRST, Place::max);

    let mut walk = task.walk(first, last)?;
    let mut patches = Patches::new(task, first)?;
    let mut repair = Repair::new(task, first)?;
    while let Some(step) = walk.next(&mut repair.comparer.runs)? {
        interrupt::check()?;
        patches.patch_before(step.place, &mut repair)?;
        repair.pass(&step)?;
        if step.place >= last && repair.unsettled.is_empty() {
            break;
        }
    }
    patches.patch_before(Place::LAST, &mut repair)?;
    Ok(repair.rewrites)
}

fn span_of_all(edits: &[Edit]) -> Option<Span> {
    Span::around(edits.iter().map(|edit| Some(edit.span)))
}
