//! Writing the entries of pages.

use vintagedb_format::{Field, Ids, Times};

use super::kinds::{EntryKind, Restatements, Slot};
use super::reader::PageReader;
use crate::schema::keys::{FootprintKey, ImageKey, PageKey, SeriesKeys};
use crate::schema::{Entries, EntriesMut, Footprint, Image, Page, PageId, Place, Restated, Span};
use crate::series::reader::Reader;
use crate::storage::State;
use crate::{Result, Tuning};

/// Writes the pages of one symbol, for the commit that is being applied.
pub(crate) struct PageWriter<'a, 'state> {
    pub(super) entries: &'a mut EntriesMut<'state, SeriesKeys>,
    /// The symbol's columns, which the runs that it encodes have.
    pub(super) fields: &'a [Field],
}

impl<'a, 'state> PageWriter<'a, 'state> {
    pub fn new(entries: &'a mut EntriesMut<'state, SeriesKeys>, fields: &'a [Field]) -> Self {
        Self { entries, fields }
    }

    pub(super) fn state(&self) -> &State {
        self.entries.state()
    }

    pub(super) fn tuning(&self) -> &Tuning {
        self.state().tuning()
    }

    pub(super) fn read(&self, id: PageId) -> PageReader<'_> {
        PageReader::new(Reader::new(self.state()), id)
    }

    pub(super) fn put_page(&mut self, id: PageId, page: &Page) {
        self.entries.put(&PageKey { page: id }, page);
    }

    /// Sets a vintage's entry of one kind from this commit on, or with `None` cancels it.
    pub(super) fn put_entry<K: EntryKind>(
        &mut self,
        id: PageId,
        place: Place,
        entry: Option<K::Entry>,
    ) {
        let commit = self.state().next_commit();
        self.entries
            .put(&K::key(id, Slot { place, commit }), &entry);
    }

    /// Sets the ids that a vintage restates from this commit on. There may be none.
    pub(super) fn put_restated(
        &mut self,
        id: PageId,
        place: Place,
        reconstructed: bool,
        ids: Ids,
    ) -> Result<()> {
        let restated = (!ids.is_empty()).then(|| Times::of_ids(ids)).transpose()?;
        let restated = restated.map(|ids| Restated { reconstructed, ids });
        self.put_entry::<Restatements>(id, place, restated);
        Ok(())
    }

    /// Notes that a vintage names ids in a span, in entries of its own.
    pub(super) fn leave_footprint(&mut self, page: PageId, place: Place, span: Span) -> Result<()> {
        let most = self.tuning().grouped_vintages;
        let key = |first| FootprintKey { page, first };
        let entries = Entries::new(self.state());
        let mut near = entries.range_back(key(Place::FIRST)..=key(place)).next();
        if near.is_none() {
            near = entries.under::<FootprintKey>(&page).next();
        }
        let mut first = place;
        let mut footprint = Footprint {
            span,
            newest: place,
            vintages: 1,
        };
        if let Some(found) = near.transpose()? {
            let held_first = found.key()?.first;
            let held = found.value()?;
            if held.vintages < most || (held_first..=held.newest).contains(&place) {
                if place < held_first {
                    self.entries.delete(&key(held_first));
                }
                first = first.min(held_first);
                footprint = Footprint {
                    span: span.joined(Some(held.span)),
                    newest: place.max(held.newest),
                    vintages: held.vintages + 1,
                };
            }
        }
        self.entries.put(&key(first), &footprint);
        Ok(())
    }

    /// Sets the image at a vintage, or with `None` deletes it.
    pub(super) fn set_image(&mut self, page: PageId, place: Place, image: Option<&Image>) {
        let key = ImageKey { page, place };
        match image {
            Some(image) => self.entries.put(&key, image),
            None => self.entries.delete(&key),
        }
    }
}
