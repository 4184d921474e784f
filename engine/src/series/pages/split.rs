//! Splitting a page, with all its history, so that none grows without bound.

use std::ops::RangeInclusive;

use vintagedb_format::log::Data;
use vintagedb_format::{Run, Times};

use super::bundled::DecodedBundle;
use super::images;
use super::kinds::{Deltas, EntryKind, Restatements};
use super::writer::PageWriter;
use crate::Result;
use crate::schema::keys::BundleKey;
use crate::schema::{Delta, Entries, Page, PageId, Place, Restated, Span};
use crate::series::bundles;
use crate::series::times::{count_outside, positions_within, span_of, times_within, union};
use crate::storage::State;

/// Splits a page that was seen to hold these times, if they are too many.
pub(super) fn split_if_large(pages: &mut PageWriter, id: PageId, times: &[i64]) -> Result<()> {
    let page_rows = pages.tuning().page_rows;
    if times.len() <= 2 * page_rows {
        return Ok(());
    }
    let starts: Vec<i64> = times.iter().copied().step_by(page_rows).skip(1).collect();
    split_page(pages, id, &starts)
}

/// Starts a new page at each of these times.
pub(super) fn split_page(pages: &mut PageWriter, id: PageId, starts: &[i64]) -> Result<()> {
    let firsts = [id.start].into_iter().chain(starts.iter().copied());
    let lasts = starts.iter().map(|start| start - 1).chain([i64::MAX]);
    let heir = |(first, last)| Heir {
        id: PageId { start: first, ..id },
        covers: Span { first, last },
        page: Page::default(),
        bundled: Vec::new(),
    };
    let mut heirs: Vec<Heir> = firsts.zip(lasts).map(heir).collect();

    images::delete(pages, id, Place::FIRST, Place::LAST)?;
    let had_deltas = pages.read(id).page()?.has_deltas;
    deal_out_bundles(pages, id, &mut heirs)?;
    deal_out::<Deltas>(pages, id, &mut heirs)?;
    deal_out::<Restatements>(pages, id, &mut heirs)?;
    for Heir { id, mut page, .. } in heirs {
        page.has_deltas = had_deltas;
        images::renew(pages, id, &mut page, Place::FIRST)?;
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

    /// Counts the times, one or more, that a vintage states in it.
    fn count(&mut self, place: Place, times: &[i64]) {
        let page = &mut self.page;
        page.rows = times.len().max(page.rows + count_outside(times, page.span));
        page.span = Some(span_of(times).joined(page.span));
        page.newest = page.newest.max(Some(place));
    }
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
        let mut times = union(&[&whole.changed.stamps.times, &whole.restated.stamps.times]);
        times.dedup();
        for heir in heirs.iter_mut() {
            if let Some(piece) = whole.cut(heir.covers)? {
                heir.count(bundle.last, times_within(&times, heir.covers));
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
        let times = match &entry {
            Some(entry) => K::times(entry, pages.state())?,
            None => Vec::new(),
        };
        pages.entries.delete(&key);
        for (heir, last_given) in heirs.iter_mut().zip(&mut last_given) {
            let here = times_within(&times, heir.covers);
            let share = match &entry {
                Some(entry) if !here.is_empty() => {
                    heir.count(slot.place, here);
                    *last_given = Some(slot.place);
                    if here.len() == times.len() {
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
    fn times(entry: &Self::Entry, state: &State) -> Result<Vec<i64>>;
    /// What the entry says about a span.
    fn cut(entry: &Self::Entry, state: &State, span: Span) -> Result<Self::Entry>;
}

impl Divisible for Restatements {
    fn times(restated: &Restated, _: &State) -> Result<Vec<i64>> {
        Ok(restated.times.to_vec()?)
    }

    fn cut(restated: &Restated, _: &State, span: Span) -> Result<Restated> {
        let all = restated.times.to_vec()?;
        let times = Times::new(times_within(&all, span))?;
        Ok(Restated { times, ..*restated })
    }
}

impl Divisible for Deltas {
    fn times(delta: &Delta, state: &State) -> Result<Vec<i64>> {
        let run = Run::parse(state.bytes(delta.run.clone())?)?;
        Ok(union(&[&run.times()?, &run.removed()?]))
    }

    // The run keeps its own types: it may belong to a commit at which the symbol had others.
    fn cut(delta: &Delta, state: &State, span: Span) -> Result<Delta> {
        let run = Run::parse(state.bytes(delta.run.clone())?)?;
        let times = run.times()?;
        let all_removed = run.removed()?;
        let rows = positions_within(&times, span);
        let removed = times_within(&all_removed, span);
        let mut columns = Vec::new();
        for name in run.names() {
            if let Some(column) = run.column(name)? {
                columns.push((name, column.slice(rows.clone())));
            }
        }
        let named = columns.iter().map(|(name, column)| (*name, column));
        let encoded = Run::encode(&times[rows.clone()], removed, named)?;
        Ok(Delta {
            rows: rows.len() + removed.len(),
            run: Data::Inline(encoded),
            ..*delta
        })
    }
}
