//! Commits that edit one vintage of a page after another, as a forced load does.
//!
//! Patching the later images after each would cost the square of their number. So after the first
//! few, an edit deletes those images, and the commit's end makes them anew in one pass.

use std::sync::Arc;

use imbl::OrdMap;
use vintagedb_format::Field;

use super::images;
use super::split::split_if_large;
use super::writer::PageWriter;
use crate::Result;
use crate::schema::keys::SeriesKeys;
use crate::schema::{EntriesMut, Mode, PageId, Place, SymbolId};

/// Edits of one page whose as_ofs have not fallen.
#[derive(Clone, Copy)]
struct Streak {
    last_as_of: i64,
    /// How often the as_of has risen.
    length: usize,
}

/// What the edits of the commit that is being applied have left to do. A clone is cheap.
#[derive(Clone, Default)]
pub(crate) struct Streaks {
    by_page: OrdMap<PageId, Streak>,
    /// The pages that lack their images after a vintage.
    unimaged: OrdMap<PageId, Place>,
    /// The modes and the columns of their symbols.
    symbols: OrdMap<SymbolId, (Mode, Arc<[Field]>)>,
}

impl Streaks {
    /// Notes an edit, and returns the length of its page's streak.
    pub(super) fn note(&mut self, page: PageId, edited: Place) -> usize {
        let length = match self.by_page.get(&page) {
            Some(so_far) if so_far.last_as_of <= edited.as_of => {
                so_far.length + usize::from(so_far.last_as_of < edited.as_of)
            }
            _ => 0,
        };
        let last_as_of = edited.as_of;
        self.by_page.insert(page, Streak { last_as_of, length });
        length
    }

    pub(super) fn postpone_images(
        &mut self,
        page: PageId,
        after: Place,
        fields: &[Field],
        mode: Mode,
    ) {
        self.unimaged.insert(page, after);
        let held = self.symbols.entry(page.symbol);
        held.or_insert_with(|| (mode, fields.into()));
    }

    /// Notes the columns of a symbol whose pages are about to change.
    pub fn note_fields(&mut self, symbol: SymbolId, fields: &[Field]) {
        if let Some((mode, held)) = self.symbols.get(&symbol)
            && **held != *fields
        {
            self.symbols.insert(symbol, (*mode, fields.into()));
        }
    }

    /// The symbols with postponed images, each with its mode and its columns.
    pub fn symbols(&self) -> OrdMap<SymbolId, (Mode, Arc<[Field]>)> {
        self.symbols.clone()
    }

    /// Writes the images that were postponed. That may split their pages, so none may have an open
    /// bundle.
    pub fn finish(self, entries: &mut EntriesMut<SeriesKeys>) -> Result<()> {
        for (id, after) in self.unimaged {
            let (_, fields) = &self.symbols[&id.symbol];
            let pages = &mut PageWriter::new(entries, fields);
            let mut page = pages.read(id).page()?;
            let imaged = images::renew(pages, id, &mut page, after.next()..Place::LAST)?;
            pages.put_page(id, &page);
            split_if_large(pages, id, imaged.ids())?;
        }
        Ok(())
    }
}
