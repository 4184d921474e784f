//! Cutting rising ids into stretches that each go into one page as one run.

use vintagedb_format::Ids;

use crate::schema::{Page, PageId, SymbolId};
use crate::series::ids::{positions_within, span_of};
use crate::series::reader::Reader;
use crate::{Result, Tuning};

/// Where the first of some rising ids go.
pub(crate) struct Stretch {
    /// The page that covers the first id.
    pub id: PageId,
    pub page: Page,
    /// How many of the ids go together.
    pub len: usize,
}

impl Stretch {
    /// The first stretch of some ids, of which there is at least one. A writer cuts by this, so
    /// that its runs go into the index as they are.
    pub fn first_of(reader: Reader, symbol: SymbolId, ids: Ids) -> Result<Self> {
        let tuning = reader.state().tuning();
        let mut ids = ids.slice(0..ids.len().min(tuning.page_rows));
        let covering = if symbol == SymbolId::UNBORN {
            None
        } else {
            reader.page_covering(symbol, ids.at(0))?
        };
        // Its first page would cover any earlier id, so without one here the symbol has none.
        let Some((id, page)) = covering else {
            return Ok(Self {
                id: PageId::first_of(symbol),
                page: Page::default(),
                len: ids.len(),
            });
        };
        if let Some(next) = reader.page_starting_within(symbol, span_of(ids))? {
            ids = ids.slice(0..ids.count_before(next.start));
        }
        let len = count_together(&page, ids, page.most_rows(tuning));
        Ok(Self { id, page, len })
    }

    /// Whether these ids, all beyond one end of the page, are too many to join it.
    pub(super) fn overflows(&self, tuning: &Tuning) -> bool {
        self.page.rows + self.len > self.page.most_rows(tuning)
    }
}

/// How many of the ids that a page covers go together. Where they would grow it past `most_rows`,
/// those before its span, those in it and those after it each go apart.
fn count_together(page: &Page, ids: Ids, most_rows: usize) -> usize {
    let Some(span) = page.span else {
        return ids.len();
    };
    let inside = positions_within(ids, span);
    let fits = page.rows + ids.len() - inside.len() <= most_rows;
    let all_lie_after = inside.end == 0;
    if fits || all_lie_after {
        ids.len()
    } else if inside.start > 0 {
        inside.start
    } else {
        inside.end
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::Span;
    use crate::series::ids::tests::plain;

    #[test]
    fn ids_that_would_overfill_a_page_are_cut_at_its_ends() {
        let page = Page {
            span: Span::of(plain(&[10, 20])),
            rows: 8,
            ..Page::default()
        };
        assert_eq!(count_together(&page, plain(&[1, 10, 20, 30]), 10), 4);
        assert_eq!(count_together(&page, plain(&[1, 10, 20, 30]), 8), 1);
        assert_eq!(count_together(&page, plain(&[10, 20, 30]), 8), 2);
        assert_eq!(count_together(&page, plain(&[30, 40, 50]), 8), 3);
    }
}
