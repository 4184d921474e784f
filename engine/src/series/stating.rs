//! Finding a later vintage that has a say about some rows.

use vintagedb_format::Ids;

use super::clears::Cleared;
use super::pages::PageReader;
use super::reader::Reader;
use crate::Result;
use crate::schema::{Place, Span, SymbolId};

impl Reader<'_> {
    /// A live vintage from `start` on that has a say about any of some rising ids.
    pub(super) fn vintage_stating(
        self,
        symbol: SymbolId,
        start: Place,
        ids: Ids,
    ) -> Result<Option<Place>> {
        let Some(span) = Span::of(ids) else {
            return Ok(None);
        };
        let clears_any = |cleared: &Cleared| ids.times().iter().any(|time| cleared.contains(*time));
        if let Some(place) = self.vintage_clearing(symbol, start, span, clears_any)? {
            return Ok(Some(place));
        }
        let names_any = |_, named: Ids| named.iter().any(|id| ids.contains(id));
        self.vintage_naming(symbol, start, span, names_any)
    }

    /// A live vintage from `start` on that names some id of a span, and whose ids are wanted.
    pub(super) fn vintage_naming(
        self,
        symbol: SymbolId,
        start: Place,
        span: Span,
        mut is_wanted: impl FnMut(Place, Ids) -> bool,
    ) -> Result<Option<Place>> {
        for (id, page) in self.pages(symbol, span)? {
            let if_wanted = |place, named: Ids| is_wanted(place, named).then_some(place);
            let later = start..Place::LAST;
            let found =
                PageReader::new(self, id).find_in_statements(&page, later, span, if_wanted)?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}
