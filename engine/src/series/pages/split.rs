//! Splitting a page, with all its history, so that none grows without bound.

use std::ops::RangeInclusive;

use vintagedb_format::log::Data;
use vintagedb_format::{IdList, Ids, RowId, Run, Times};

use super::decoded_bundle::DecodedBundle;
use super::images;
use super::kinds::{Deltas, EntryKind, Restatements};
use super::writer::PageWriter;
use crate::Result;
use crate::schema::keys::{BundleKey, FootprintKey};
use crate::schema::{Delta, Entries, Page, PageId, Place, Places, Restated, Span};
use crate::series::bundles;
use crate::series::ids::{count_outside, ids_within, positions_within, span_of, union};
use crate::storage::State;

/// Splits a page that was seen to hold these ids, if they are too many.
pub(super) fn split_if_large(pages: &mut PageWriter, id: PageId, ids: Ids) -> Result<()> {
    let page_rows = pages.tuning().page_rows;
    if ids.len() <= 2 * page_rows {
        return Ok(());
    }
    let starts: Vec<RowId> = ids.iter().step_by(page_rows).skip(1).collect();
    split_page(pages, id, &starts)
}

/// Starts a new page at each of these ids.
pub(super) fn split_page(pages: &mut PageWriter, id: PageId, starts: &[RowId]) -> Result<()> {
    let firsts = [id.start].into_iter().chain(starts.iter().copied());
    let lasts = starts
        .iter()
        .map(|start| start.previous())
        .chain([RowId::MAX]);
    let heir = |(first, last)| Heir {
        id: PageId { start: first, ..id },
        covers: Span { first, last },
        page: Page::default(),
        bundled: Vec::new(),
    };
    let mut heirs: Vec<Heir> = firsts.zip(lasts).map(heir).collect();

    images::delete_from(pages, id, Place::FIRST)?;
    let parent = pages.read(id).page()?;
    deal_out_footprints(pages, id, &heirs)?;
    deal_out_bundles(pages, id, &mut heirs)?;
    deal_out::<Deltas>(pages, id, &mut heirs)?;
    deal_out::<Restatements>(pages, id, &mut heirs)?;
    for Heir { id, mut page, .. } in heirs {
        page.has_deltas = parent.has_deltas;
        images::renew(pages, id, &mut page, Place::FIRST..Place::LAST)?;
        pages.put_page(id, &page);
    }
    Ok(())
}

/// A page that a split makes.
struct Heir {
    id: PageId,
    covers: Span,
    page: Page,
    /// The versions of each bundle that it got a piece of, rising.
    bundled: Vec<RangeInclusive<u64>>,
}

impl Heir {
    fn has_bundled(&self, version: u64) -> bool {
        let after = self
            .bundled
            .partition_point(|versions| *versions.start() <= version);
        self.bundled[..after]
            .last()
            .is_some_and(|versions| versions.contains(&version))
    }

    /// Counts the ids, one or more, that some vintages state in it.
    fn count(&mut self, places: Places, reconstructed: bool, ids: Ids) {
        let page = &mut self.page;
        page.rows = ids.len().max(page.rows + count_outside(ids, page.span));
        page.span = Some(span_of(ids).joined(page.span));
        page.note(places, reconstructed);
    }
}

fn deal_out_footprints(pages: &mut PageWriter, id: PageId, heirs: &[Heir]) -> Result<()> {
    let all = Entries::new(pages.state()).under::<FootprintKey>(&id);
    for found in all.collect::<Result<Vec<_>>>()? {
        let first = found.key()?.first;
        let footprint = found.value()?;
        for heir in heirs.iter().filter(|it| it.covers.overlaps(footprint.span)) {
            let page = heir.id;
            pages.entries.put(&FootprintKey { page, first }, &footprint);
        }
    }
    Ok(())
}

fn deal_out_bundles(pages: &mut PageWriter, id: PageId, heirs: &mut [Heir]) -> Result<()> {
    let all = Entries::new(pages.state()).under::<BundleKey>(&id);
    let all = all.collect::<Result<Vec<_>>>()?;
    for found in &all {
        pages.entries.delete(&found.key()?);
    }
    for found in all {
        let bundle = found.value()?;
        let whole = DecodedBundle::read(pages.state(), &bundle)?;
        let ids = union(&[
            whole.changed.stamps.ids.ids(),
            whole.restated.stamps.ids.ids(),
        ]);
        for heir in heirs.iter_mut() {
            if let Some(piece) = whole.cut(heir.covers)? {
                let here = ids_within(ids.ids(), heir.covers);
                heir.count(bundle.places(), bundle.reconstructed, here);
                heir.page.has_bundles = true;
                heir.bundled.push(bundle.versions());
                bundles::insert(pages.entries, heir.id, piece)?;
            }
        }
    }
    for heir in heirs {
        heir.bundled.sort_by_key(|versions| *versions.start());
    }
    Ok(())
}

/// Moves a page's entries of one kind into its heirs.
fn deal_out<K: Divisible>(pages: &mut PageWriter, id: PageId, heirs: &mut [Heir]) -> Result<()> {
    let all = Entries::new(pages.state())
        .under::<K::Key>(&id)
        .collect::<Result<Vec<_>>>()?;
    // The last vintage that each heir got rows of. A later entry of that vintage has to cancel
    // them.
    let mut last_given = vec![None; heirs.len()];
    for found in all {
        let key = found.key()?;
        let slot = K::slot(&key);
        let entry = found.value()?;
        let ids = match &entry {
            Some(entry) => K::ids(entry, pages.state())?,
            None => IdList::default(),
        };
        pages.entries.delete(&key);
        for (heir, last_given) in heirs.iter_mut().zip(&mut last_given) {
            let here = ids_within(ids.ids(), heir.covers);
            let share = match &entry {
                Some(entry) if !here.is_empty() => {
                    heir.count(Places::of_one(slot.place), K::is_reconstructed(entry), here);
                    *last_given = Some(slot.place);
                    if here.len() == ids.len() {
                        Some(entry.clone())
                    } else {
                        Some(K::cut(entry, pages.state(), heir.covers)?)
                    }
                }
                _ if *last_given == Some(slot.place) => None,
                // The entry also stands in for the vintage's part of a bundle.
                _ if heir.has_bundled(slot.place.version) => None,
                _ => continue,
            };
            pages.entries.put(&K::key(heir.id, slot), &share);
        }
    }
    Ok(())
}

/// A kind of entry that can be cut at a page's bounds.
trait Divisible: EntryKind {
    fn is_reconstructed(entry: &Self::Entry) -> bool;
    fn ids(entry: &Self::Entry, state: &State) -> Result<IdList>;
    /// What the entry says about a span.
    fn cut(entry: &Self::Entry, state: &State, span: Span) -> Result<Self::Entry>;
}

impl Divisible for Restatements {
    fn is_reconstructed(restated: &Restated) -> bool {
        restated.reconstructed
    }

    fn ids(restated: &Restated, _: &State) -> Result<IdList> {
        Ok(restated.ids.to_ids()?)
    }

    fn cut(restated: &Restated, _: &State, span: Span) -> Result<Restated> {
        let all = restated.ids.to_ids()?;
        let ids = Times::of_ids(ids_within(all.ids(), span))?;
        Ok(Restated { ids, ..*restated })
    }
}

impl Divisible for Deltas {
    fn is_reconstructed(delta: &Delta) -> bool {
        delta.reconstructed
    }

    fn ids(delta: &Delta, state: &State) -> Result<IdList> {
        let run = Run::parse(state.bytes(delta.run.clone())?)?;
        Ok(union(&[run.ids()?.ids(), run.removed()?.ids()]))
    }

    // The run keeps its own types: it may belong to a commit at which the symbol had others.
    fn cut(delta: &Delta, state: &State, span: Span) -> Result<Delta> {
        let run = Run::parse(state.bytes(delta.run.clone())?)?;
        let ids = run.ids()?;
        let all_removed = run.removed()?;
        let rows = positions_within(ids.ids(), span);
        let removed = ids_within(all_removed.ids(), span);
        let mut columns = Vec::new();
        for name in run.names() {
            if let Some(column) = run.column(name)? {
                columns.push((name, column.slice(rows.clone())));
            }
        }
        let named = columns.iter().map(|(name, column)| (*name, column));
        let encoded = Run::encode(ids.ids().slice(rows.clone()), removed, named)?;
        Ok(Delta {
            rows: rows.len() + removed.len(),
            span: span.within(delta.span).unwrap_or(span),
            run: Data::Inline(encoded),
            ..*delta
        })
    }
}
