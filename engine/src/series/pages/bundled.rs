//! Adding a bundle to the pages in which its rows belong, and withdrawing it again.

use vintagedb_format::log::Data;
use vintagedb_format::{IdList, Ids, Stamps};

use super::edit::{Edit, Editor};
use super::images;
use super::kinds::{Deltas, Restatements};
use super::split::split_if_large;
use super::stretch::Stretch;
use crate::Result;
use crate::schema::keys::BundleKey;
use crate::schema::{Bundle, NEWEST, Page, PageId, Place, Span, SymbolId, Tip};
use crate::series::bundles::{self, ReleaseFrame, read_releases};
use crate::series::ids::{count_outside, span_of};
use crate::storage::State;

/// Whether two of some releases have one id.
pub(crate) fn has_revisions(stamps: &Stamps) -> bool {
    !stamps.ids.ids().is_rising()
}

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
            return shares.into_iter().try_for_each(|share| {
                let cost = images::cost(bundle.rows, self.pages.tuning());
                self.add_share(share, bundle.clone(), cost)
            });
        }
        let whole = DecodedBundle::read(self.pages.state(), bundle)?;
        for share in shares {
            if let Some(piece) = whole.cut(share.span)? {
                let cost = images::cost(piece.rows, self.pages.tuning());
                self.add_share(share, piece, cost)?;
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
        cost: usize,
    ) -> Result<()> {
        page.open = None;
        page.has_bundles = true;
        let first = closed.first;
        self.pages
            .entries
            .put(&BundleKey { page: id, first }, closed);
        let imaged = images::write_if_due(&mut self.pages, id, &mut page, closed.last, cost)?;
        self.pages.put_page(id, &page);
        split_if_large(&mut self.pages, id, imaged.ids())
    }

    fn add_share(&mut self, share: Share, bundle: Bundle, cost: usize) -> Result<()> {
        let Share { id, mut page, .. } = share;
        let Bundle { first, last, .. } = bundle;
        let comes_last = page.newest < Some(self.place);
        page.newest = page.newest.max(Some(last));
        page.has_bundles = true;
        let mut imaged = IdList::default();
        if comes_last {
            let key = BundleKey { page: id, first };
            self.pages.entries.put(&key, &bundle);
            imaged = images::write_if_due(&mut self.pages, id, &mut page, last, cost)?;
        } else {
            bundles::insert(self.pages.entries, id, bundle)?;
            self.renew_images(id, &mut page)?;
        }
        self.pages.put_page(id, &page);
        split_if_large(&mut self.pages, id, imaged.ids())
    }

    /// Makes the images from the edited vintage on anew.
    fn renew_images(&mut self, id: PageId, page: &mut Page) -> Result<()> {
        images::delete(&mut self.pages, id, self.place, Place::LAST)?;
        images::renew(&mut self.pages, id, page, self.place)
    }

    /// Makes the edited vintage stop counting in a page, with the versions after it up to `last`.
    pub fn withdraw_through(&mut self, id: PageId, mut page: Page, last: Place) -> Result<()> {
        let edit = Edit::WithdrawThrough(last);
        if !self.has_only_own_bundle(id)? || !self.withdraw_bundle(id, edit)? {
            return self.edit(id, page, edit);
        }
        self.renew_images(id, &mut page)?;
        self.pages.put_page(id, &page);
        Ok(())
    }

    /// Whether nothing lies in a page from the edited vintage on, but the bundle that it starts.
    fn has_only_own_bundle(&self, id: PageId) -> Result<bool> {
        let page = self.pages.read(id);
        let deltas = page.entries::<Deltas>(self.place, Place::LAST, NEWEST)?;
        let restated = page.entries::<Restatements>(self.place, Place::LAST, NEWEST)?;
        let bundles = page.closed_bundles(self.place, Place::LAST, NEWEST)?;
        Ok(deltas.holding.is_empty()
            && restated.holding.is_empty()
            && bundles.iter().all(|bundle| bundle.first == self.place))
    }

    /// Marks the page's bundle of just the vintages that an edit withdraws, if there is one.
    pub(super) fn withdraw_bundle(&mut self, page: PageId, edit: Edit) -> Result<bool> {
        let Edit::WithdrawThrough(last) = edit else {
            return Ok(false);
        };
        let first = self.place;
        let held = self.pages.read(page).bundle(first)?;
        let Some(mut bundle) = held.filter(|bundle| bundle.last == last) else {
            return Ok(false);
        };
        bundle.withdrawn_by = Some(self.pages.state().next_commit());
        self.pages.entries.put(&BundleKey { page, first }, &bundle);
        Ok(true)
    }
}

/// A bundle that is to be cut at the bounds of pages.
pub(super) struct DecodedBundle<'a> {
    bundle: &'a Bundle,
    pub changed: ReleaseFrame,
    pub restated: ReleaseFrame,
}

impl<'a> DecodedBundle<'a> {
    pub fn read(state: &State, bundle: &'a Bundle) -> Result<Self> {
        let decode = |data: &Data| ReleaseFrame::decode(&read_releases(state, data.clone())?);
        Ok(Self {
            bundle,
            changed: decode(&bundle.changed)?,
            restated: bundle
                .restated
                .as_ref()
                .map(decode)
                .transpose()?
                .unwrap_or_default(),
        })
    }

    /// What it states in a span, if anything. It keeps all its vintages, even those without a row
    /// there.
    pub fn cut(&self, span: Span) -> Result<Option<Bundle>> {
        let changed = self.changed.within(span);
        let restated = self.restated.within(span);
        let rows = changed.len() + restated.len();
        if rows == 0 {
            return Ok(None);
        }
        if rows == self.changed.len() + self.restated.len() {
            return Ok(Some(self.bundle.clone()));
        }
        let restated = (restated.len() > 0).then(|| restated.encode().map(Data::Inline));
        Ok(Some(Bundle {
            rows: changed.len(),
            has_revisions: has_revisions(&changed.stamps),
            changed: Data::Inline(changed.encode()?),
            restated: restated.transpose()?,
            ..self.bundle.clone()
        }))
    }
}
