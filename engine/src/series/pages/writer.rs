//! Writing the entries of pages.

use vintagedb_format::Field;

use super::kinds::{EntryKind, Slot};
use super::reader::PageReader;
use crate::Tuning;
use crate::schema::keys::{PageKey, SeriesKeys};
use crate::schema::{EntriesMut, Page, PageId, Place};
use crate::series::reader::Reader;
use crate::storage::State;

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
}
