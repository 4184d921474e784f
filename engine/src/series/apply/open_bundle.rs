//! A symbol's open bundle: its last, which lies in its page's own entry.
//!
//! So a symbol that is loaded once has no entries for its bundle, and a row a day rewrites only that
//! page and the tip. While it is small, the open bundle takes in the next small one. Anything else
//! that happens to the symbol first closes it: it gets entries of its own, or joins the bundle
//! before it, so that a page of daily rows ends up as a single bundle.

use vintagedb_format::log::Data;
use vintagedb_format::{Field, Numbers};

use super::Applier;
use super::tip::tip_after;
use crate::schema::keys::{PageKey, TipKey};
use crate::schema::{
    Bundle, BundledVintages, Debt, Mode, Page, PageId, Place, Symbol, SymbolId, Tip,
};
use crate::series::bundles::{BundlePart, JOINED_WORDS, ReleaseFrame, overlapping, read_releases};
use crate::series::ids::count_outside;
use crate::series::pages::{PageReader, has_revisions};
use crate::series::reader::Reader;
use crate::{Error, Result, Tuning};

/// Whether a new bundle that comes after all its symbol's vintages can wait for its entries. A large
/// one with revisions may earn its page an image at once.
pub(super) fn may_stay_open(bundle: &Bundle, tuning: &Tuning) -> bool {
    bundle.restated.is_none() && (!bundle.has_revisions || bundle.rows < tuning.small_bundle_rows)
}

/// Whether two bundles are held in the index, and can stand in one entry.
fn can_join(earlier: &BundledVintages, later: &BundledVintages) -> bool {
    let is_plain = |bundle: &Bundle| {
        matches!(bundle.changed, Data::Inline(_))
            && bundle.restated.is_none()
            && bundle.withdrawn_by.is_none()
    };
    is_plain(&earlier.bundle)
        && is_plain(&later.bundle)
        && earlier.bundle.last.version + 1 == later.bundle.first.version
        && earlier.bundle.last < later.bundle.first
        && earlier.bundle.reconstructed == later.bundle.reconstructed
        && earlier.fetched_at.is_some() == later.fetched_at.is_some()
        && earlier.source == later.source
        && earlier.source_url == later.source_url
        && earlier.columns == later.columns
}

/// One entry for a bundle with its rows, and the next, whose rows are `later_rows`. `None` where
/// their values are too large to lie together.
fn joined(
    reader: Reader,
    earlier: BundledVintages,
    later: BundledVintages,
    mut later_rows: ReleaseFrame,
) -> Result<Option<BundledVintages>> {
    let both = |one: &Numbers, other: &Numbers| -> Result<Numbers> {
        Ok(Numbers::new(&[one.to_vec()?, other.to_vec()?].concat())?)
    };
    for number in &mut later_rows.stamps.vintages {
        *number += earlier.bundle.commits.count() as i64;
    }
    let earlier_rows = read_releases(reader.state(), earlier.bundle.changed)?;
    let frames = [ReleaseFrame::decode(&earlier_rows)?, later_rows];
    if frames.iter().map(ReleaseFrame::words).sum::<usize>() > JOINED_WORDS {
        return Ok(None);
    }
    let frame = ReleaseFrame::concatenated(&frames)?.sorted();
    let bundle = Bundle {
        first: earlier.bundle.first,
        changed: Data::Inline(frame.encode()?),
        rows: frame.len(),
        has_revisions: has_revisions(&frame.stamps),
        commits: both(&earlier.bundle.commits, &later.bundle.commits)?,
        ..later.bundle
    };
    let fetches = earlier.fetched_at.zip(later.fetched_at);
    let fetched_at = fetches.map(|(one, other)| both(&one, &other)).transpose()?;
    Ok(Some(BundledVintages {
        bundle,
        fetched_at,
        ..later
    }))
}

/// A page whose open bundle has taken in a new one.
pub(super) struct Grown {
    id: PageId,
    page: Page,
    tip: Tip,
}

impl Grown {
    /// `None` where the symbol has no open bundle that `new`, the entry of `part`, can join.
    pub fn find(
        reader: Reader,
        symbol: SymbolId,
        tip: Tip,
        part: &BundlePart,
        new: &BundledVintages,
    ) -> Result<Option<Self>> {
        let tuning = reader.state().tuning();
        let is_small = |entry: &BundledVintages| entry.bundle.rows < tuning.small_bundle_rows;
        let Some(start) = tip.open_page.filter(|_| is_small(new)) else {
            return Ok(None);
        };
        let id = PageId { symbol, start };
        let mut page = PageReader::new(reader, id).page()?;
        let (Some(open), Some(held)) = (page.open.take(), page.span) else {
            return Err(lost());
        };
        let span = part.span();
        let is_last_page = tip.latest_id == Some(held.last);
        let is_in_page = held.first <= span.first && (span.last <= held.last || is_last_page);
        let added = count_outside(part.stamps().ids.ids(), page.span);
        let has_room = added == 0 || page.rows + added <= page.most_rows(tuning);
        if !(is_in_page && has_room && is_small(&open) && can_join(&open, new)) {
            return Ok(None);
        }
        page.open = joined(reader, open, new.clone(), part.frame()?)?;
        if page.open.is_none() {
            return Ok(None);
        }
        page.rows += added;
        page.span = Some(span.joined(page.span));
        page.note(new.bundle.places(), new.bundle.reconstructed);
        let commit = reader.state().next_commit();
        let tip = tip_after(tip, commit, part, part.stamps().ids.ids());
        Ok(Some(Self { id, page, tip }))
    }
}

fn lost() -> Error {
    Error::index("a page lacks its open bundle")
}

impl Applier<'_> {
    pub(super) fn put_grown(&mut self, Grown { id, page, tip }: Grown) {
        self.entries.put(&PageKey { page: id }, &page);
        self.entries.put(&TipKey { symbol: id.symbol }, &tip);
    }

    /// Gives the symbol's open bundle, if it has one, entries of its own. Returns the tip after that.
    pub(super) fn close_open_bundle(
        &mut self,
        symbol: &Symbol,
        mode: Mode,
        tip: Tip,
    ) -> Result<Tip> {
        // Most symbols have none, and are spared the list of their columns.
        if tip.open_page.is_none() {
            return Ok(tip);
        }
        self.close_open_bundle_of(symbol.id, &symbol.fields(), mode, tip)
    }

    /// The same for a symbol with these columns.
    pub(super) fn close_open_bundle_of(
        &mut self,
        symbol: SymbolId,
        fields: &[Field],
        mode: Mode,
        mut tip: Tip,
    ) -> Result<Tip> {
        let Some(start) = tip.open_page.take() else {
            return Ok(tip);
        };
        let id = PageId { symbol, start };
        let reader = self.reader();
        let mut page = PageReader::new(reader, id).page()?;
        let mut closed = page.open.take().ok_or_else(lost)?;
        let mut added = Debt::of_layer(closed.bundle.rows);
        if let Some(earlier) = bundle_to_join(reader, id, &closed)? {
            let rows = read_releases(reader.state(), closed.bundle.changed.clone())?;
            if let Some(both) = joined(
                reader,
                earlier,
                closed.clone(),
                ReleaseFrame::decode(&rows)?,
            )? {
                closed = both;
                added.layers = 0;
            }
        }
        self.entries.put(&TipKey { symbol }, &tip);
        self.editor(symbol, mode, fields)
            .close_bundle(id, page, &closed.bundle, added)?;
        self.put_bundled_vintages(symbol, closed, true)?;
        Ok(tip)
    }
}

/// The bundle before an open one, with its rows, if it lies in the same page and has room for it.
fn bundle_to_join(
    reader: Reader,
    page: PageId,
    open: &BundledVintages,
) -> Result<Option<BundledVintages>> {
    let mut all = overlapping(reader.entries(), page.symbol, Place::FIRST, Place::LAST);
    let Some(mut earlier) = all.next().transpose()? else {
        return Ok(None);
    };
    let rows = earlier.bundle.rows;
    let has_room = rows + open.bundle.rows <= reader.state().tuning().growing_page_rows;
    if !has_room || !can_join(&earlier, open) {
        return Ok(None);
    }
    let piece = PageReader::new(reader, page).bundle(earlier.bundle.first)?;
    let Some(whole) = piece.filter(|piece| piece.rows == rows) else {
        return Ok(None);
    };
    earlier.bundle.changed = whole.changed;
    Ok(Some(earlier))
}
