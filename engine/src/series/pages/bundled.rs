//! Adding a bundle to the pages in which its rows belong.

use vintagedb_format::Ids;

use super::decoded_bundle::DecodedBundle;
use super::edit::Editor;
use super::images;
use super::split::split_if_large;
use super::stretch::Stretch;
use crate::Result;
use crate::schema::keys::BundleKey;
use crate::schema::{Bundle, Debt, Page, PageId, Place, Span, SymbolId, Tip};
use crate::series::bundles;
use crate::series::ids::{count_outside, span_of};

/// A page in which a bundle states something.
pub(crate) struct Share {
    pub id: PageId,
    pub page: Page,
    /// The ids that the bundle states there.
    span: Span,
}

impl Share {
    fn first_page(symbol: SymbolId, ids: Ids) -> Self {
        let span = span_of(ids);
        let page = Page {
            span: Some(span),
            rows: ids.len(),
            ..Page::default()
        };
        let id = PageId::first_of(symbol);
        Self { id, page, span }
    }
}

impl Editor<'_, '_> {
    /// The pages for some rising ids, each made ready to take its share.
    pub fn make_room_for_bundle(&mut self, ids: Ids, tip: Tip) -> Result<Vec<Share>> {
        if tip.latest_id.is_none() && ids.len() <= self.pages.tuning().page_rows {
            return Ok(vec![Share::first_page(self.symbol, ids)]);
        }
        let mut shares = Vec::<Share>::new();
        let mut rest = ids;
        while !rest.is_empty() {
            let Stretch { id, mut page, len } = self.make_room(rest)?;
            let (own, later) = rest.split_at(len);
            page.rows += count_outside(own, page.span);
            page.span = Some(span_of(own).joined(page.span));
            // The room for each stretch depends on those before it.
            if len < ids.len() {
                self.pages.put_page(id, &page);
            }
            let earlier = shares.pop_if(|share| share.id == id);
            let span = span_of(own).joined(earlier.map(|share| share.span));
            shares.push(Share { id, page, span });
            rest = later;
        }
        if shares.len() > 1 {
            for share in &mut shares {
                share.page = self.pages.read(share.id).page()?;
            }
        }
        Ok(shares)
    }

    /// Adds a bundle, none of whose ids a later vintage states.
    pub fn add_bundle(&mut self, shares: Vec<Share>, bundle: &Bundle) -> Result<()> {
        if shares.len() == 1 {
            return shares
                .into_iter()
                .try_for_each(|share| self.add_share(share, bundle.clone()));
        }
        let whole = DecodedBundle::read(self.pages.state(), bundle)?;
        for share in shares {
            if let Some(piece) = whole.cut(share.span)? {
                self.add_share(share, piece)?;
            }
        }
        Ok(())
    }

    /// Gives a page's open bundle an entry of its own, as `closed`. That may have taken in the
    /// bundle before it.
    pub fn close_bundle(
        &mut self,
        id: PageId,
        mut page: Page,
        closed: &Bundle,
        added: Debt,
    ) -> Result<()> {
        page.open = None;
        page.has_bundles = true;
        let first = closed.first;
        self.pages
            .entries
            .put(&BundleKey { page: id, first }, closed);
        let imaged = images::write_if_due(&mut self.pages, id, &mut page, closed.last, added)?;
        self.pages.put_page(id, &page);
        split_if_large(&mut self.pages, id, imaged.ids())
    }

    fn add_share(&mut self, share: Share, bundle: Bundle) -> Result<()> {
        let Share { id, mut page, .. } = share;
        let Bundle { first, last, .. } = bundle;
        let comes_last = page.newest() < Some(first);
        page.note(bundle.places(), bundle.reconstructed);
        page.has_bundles = true;
        let imaged = if comes_last {
            let key = BundleKey { page: id, first };
            self.pages.entries.put(&key, &bundle);
            let debt = Debt::of_layer(bundle.rows);
            images::write_if_due(&mut self.pages, id, &mut page, last, debt)?
        } else {
            bundles::insert(self.pages.entries, id, bundle)?;
            images::delete_from(&mut self.pages, id, first)?;
            images::renew(&mut self.pages, id, &mut page, first..Place::LAST)?
        };
        self.pages.put_page(id, &page);
        split_if_large(&mut self.pages, id, imaged.ids())
    }
}
