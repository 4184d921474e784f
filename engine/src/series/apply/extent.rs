//! Keeping track of where the rows of a series in replace mode begin and end.
//!
//! A window that slides leaves empty pages behind. With each vintage's extent, no read or write has
//! to visit them.

use vintagedb_format::{Ids, RowId};

use crate::Result;
use crate::schema::{NEWEST, Page, PageId, Place, Span, SymbolId};
use crate::series::pages::{PageReader, Runs};
use crate::series::reader::Reader;
use crate::series::selection::Selection;

/// The series that a vintage makes, with its records so far.
#[derive(Clone, Copy)]
pub(super) struct SeriesAt<'a> {
    pub reader: Reader<'a>,
    pub symbol: SymbolId,
    pub place: Place,
}

impl SeriesAt<'_> {
    /// Its extent, given the one before a record that put and removed these ids.
    pub fn extent_after(self, held: Option<Span>, put: Ids, removed: Ids) -> Result<Option<Span>> {
        let Some(mut extent) = Span::around([held, Span::of(put)]) else {
            return Ok(None);
        };
        if removed.contains(extent.first) {
            match self.first_row(extent)? {
                Some(first) => extent.first = first,
                None => return Ok(None),
            }
        }
        if removed.contains(extent.last) {
            extent.last = self.last_row(extent)?.unwrap_or(extent.first);
        }
        Ok(Some(extent))
    }

    fn first_row(self, span: Span) -> Result<Option<RowId>> {
        let mut from = span.first;
        while let Some((id, page)) = self.reader.page_covering(self.symbol, from)? {
            if let Some(rows) = self.rows_of(id, &page, span)? {
                return Ok(Some(rows.first));
            }
            let rest = Span {
                first: from,
                ..span
            };
            match self.reader.page_starting_within(self.symbol, rest)? {
                Some(next) => from = next.start,
                None => break,
            }
        }
        Ok(None)
    }

    fn last_row(self, span: Span) -> Result<Option<RowId>> {
        let mut up_to = span.last;
        while let Some((id, page)) = self.reader.page_covering(self.symbol, up_to)? {
            if let Some(rows) = self.rows_of(id, &page, span)? {
                return Ok(Some(rows.last));
            }
            if id.start <= span.first {
                break;
            }
            up_to = id.start.previous();
        }
        Ok(None)
    }

    /// From the first to the last row that a page has in a span.
    fn rows_of(self, id: PageId, page: &Page, span: Span) -> Result<Option<Span>> {
        let wanted = Selection::plain(span, self.place.next(), NEWEST);
        let rows = PageReader::new(self.reader, id).rows(page, wanted, &mut Runs::default())?;
        Ok(rows.first().zip(rows.last()).map(|(first, last)| Span {
            first: first.id,
            last: last.id,
        }))
    }
}
