//! Giving the vintages of a bundle entries of their own.
//!
//! An edit of a bundled vintage decodes its whole bundle. For a commit that edits many of them, it
//! is cheaper to take the bundle apart once.

use std::collections::BTreeMap;

use vintagedb_format::log::Data;
use vintagedb_format::{Ids, Run, Stamps, Times};

use super::decoded_bundle::DecodedBundle;
use super::images;
use super::kinds::{Deltas, EntryKind, Restatements, Slot};
use super::writer::PageWriter;
use crate::Result;
use crate::schema::keys::{BundleKey, BundledVintagesKey, VersionKey, VintageKey};
use crate::schema::{Bundle, Delta, Entries, NEWEST, Page, PageId, Place, Restated, SymbolId};
use crate::series::bundles::VintageTable;
use crate::series::ids::span_of;

/// Bundles are taken apart once a commit has edited one vintage for so many of theirs.
const VINTAGES_PER_EDIT: usize = 16;

/// Takes apart a page's bundles from an edited vintage on, if so many edits before it have earned
/// that. The images among their vintages go too.
pub(super) fn dissolve_if_due(
    pages: &mut PageWriter,
    id: PageId,
    page: &mut Page,
    edited: Place,
    edits: usize,
) -> Result<()> {
    // Even listing them is too much for each edit.
    if !page.has_bundles || !edits.is_power_of_two() {
        return Ok(());
    }
    let bundles = pages.read(id).closed_bundles(edited, Place::LAST, NEWEST)?;
    let vintages: usize = bundles.iter().map(|bundle| bundle.commits.count()).sum();
    if vintages > VINTAGES_PER_EDIT * edits {
        return Ok(());
    }
    for bundle in bundles {
        page.has_deltas = true;
        images::delete_from(pages, id, bundle.first)?;
        dissolve_rows(pages, id, &bundle)?;
        dissolve_vintages(pages, id.symbol, bundle.first)?;
    }
    Ok(())
}

/// Each vintage of a bundle that has any of some releases, and which those are.
fn by_vintage(bundle: &Bundle, stamps: &Stamps) -> Result<Vec<(Slot, Vec<usize>)>> {
    let commits = bundle.commits.to_vec()?;
    let mut rows = BTreeMap::<i64, Vec<usize>>::new();
    for (row, number) in stamps.vintages.iter().enumerate() {
        rows.entry(*number).or_default().push(row);
    }
    let with_slot = |(number, rows): (i64, Vec<usize>)| {
        let place = Place {
            as_of: stamps.as_ofs[rows[0]],
            version: bundle.first.version + number as u64,
        };
        let commit = *commits.get(number as usize)? as u64;
        Some((Slot { place, commit }, rows))
    };
    Ok(rows.into_iter().filter_map(with_slot).collect())
}

fn dissolve_rows(pages: &mut PageWriter, page: PageId, bundle: &Bundle) -> Result<()> {
    let reconstructed = bundle.reconstructed;
    let decoded = DecodedBundle::read(pages.state(), bundle)?;
    let mut spans = BTreeMap::new();
    for (slot, rows) in by_vintage(bundle, &decoded.changed.stamps)? {
        let own = decoded.changed.take(&rows);
        let ids = own.stamps.ids.ids();
        let delta = Delta {
            reconstructed,
            rows: ids.len(),
            span: span_of(ids),
            run: Data::Inline(Run::encode(ids, Ids::default(), own.named_columns())?),
        };
        spans.insert(slot.place, delta.span);
        put_unless_held::<Deltas>(pages, page, slot, delta)?;
    }
    let stamps = &decoded.restated.stamps;
    for (slot, rows) in by_vintage(bundle, stamps)? {
        let ids = stamps.ids.ids().take(rows.into_iter());
        let span = span_of(ids.ids()).joined(spans.get(&slot.place).copied());
        spans.insert(slot.place, span);
        let ids = Times::of_ids(ids.ids())?;
        put_unless_held::<Restatements>(pages, page, slot, Restated { reconstructed, ids })?;
    }
    for (place, span) in spans {
        pages.leave_footprint(page, place, span)?;
    }
    let first = bundle.first;
    pages.entries.delete(&BundleKey { page, first });
    Ok(())
}

/// A vintage that was repaired in its own commit has that entry already.
fn put_unless_held<K: EntryKind>(
    pages: &mut PageWriter,
    page: PageId,
    slot: Slot,
    entry: K::Entry,
) -> Result<()> {
    let key = K::key(page, slot);
    if Entries::new(pages.state()).get(&key)?.is_none() {
        pages.entries.put(&key, &Some(entry));
    }
    Ok(())
}

/// Does the same in the symbol's list of vintages, unless the edits of another page have.
fn dissolve_vintages(pages: &mut PageWriter, symbol: SymbolId, first: Place) -> Result<()> {
    let key = BundledVintagesKey { symbol, first };
    let state = pages.state();
    let Some(entry) = Entries::new(state).get(&key)? else {
        return Ok(());
    };
    let table = VintageTable::read(state, entry)?;
    for vintage in table.entries(state, table.numbers_from(0))? {
        let place = vintage.place;
        let version = place.version;
        pages
            .entries
            .put(&VersionKey { symbol, version }, &place.as_of);
        let own = VintageKey { symbol, place };
        if Entries::new(pages.state()).get(&own)?.is_none() {
            pages.entries.put(&own, &vintage);
        }
    }
    pages.entries.delete(&key);
    Ok(())
}
