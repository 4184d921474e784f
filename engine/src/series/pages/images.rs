//! Images: a page's whole rows at one place, which stand in for all the deltas up to it.

use vintagedb_format::{Column, ColumnType, IdList};

use super::kinds::Deltas;
use super::reader::PageReader;
use super::rows::{Change, ids_of};
use super::runs::Runs;
use super::writer::PageWriter;
use crate::schema::keys::ImageKey;
use crate::schema::{Image, NEWEST, Page, PageId, Place};
use crate::{ErrorKind, Result, Tuning};

/// An image is due when the deltas since the last cost this many times the page's rows. So images
/// add at most a quarter to what a page's history costs to read, and little to its size.
const DEBT_PER_ROW: usize = 4;

/// What a delta or a bundle of this many rows adds to its page's debt.
pub(super) fn cost(rows: usize, tuning: &Tuning) -> usize {
    rows + tuning.delta_cost_rows
}

/// The cost of each delta in a range, and of each bundle that ends there, in order.
fn costs_between(
    page: PageReader,
    start: Place,
    end: Place,
    tuning: &Tuning,
) -> Result<Vec<(Place, usize)>> {
    let mut costs = Vec::new();
    for (place, delta) in page.entries::<Deltas>(start, end, NEWEST)?.holding {
        costs.push((place, cost(delta.rows, tuning)));
    }
    for bundle in page.closed_bundles(start, end, NEWEST)? {
        if bundle.last < end {
            costs.push((bundle.last, cost(bundle.rows, tuning)));
        }
    }
    costs.sort();
    Ok(costs)
}

/// Counts what was just added after all else in a page. Writes an image if that is due, and then
/// returns the ids in it.
pub(super) fn write_if_due(
    pages: &mut PageWriter,
    id: PageId,
    page: &mut Page,
    place: Place,
    cost: usize,
) -> Result<IdList> {
    page.debt += cost;
    if page.debt < debt_limit(page, pages.tuning()) {
        return Ok(IdList::default());
    }
    write(pages, id, page, place)
}

/// The debt at which an image is due.
fn debt_limit(page: &Page, tuning: &Tuning) -> usize {
    tuning.image_debt_rows.max(DEBT_PER_ROW * page.rows)
}

/// Writes an image at a place, and returns the ids in it.
pub(super) fn write(
    pages: &mut PageWriter,
    id: PageId,
    page: &mut Page,
    place: Place,
) -> Result<IdList> {
    let mut runs = Runs::default();
    let put = pages.read(id).rows(page, place.next(), NEWEST, &mut runs)?;
    let origins: Vec<u64> = put.iter().map(|row| row.origin.0).collect();
    let origins = Column::new(ColumnType::INT64, origins);
    let all = Change {
        put,
        removed: IdList::default(),
    };
    match runs.encode(&all, pages.fields, Some(&origins)) {
        Ok(run) => {
            let commit = pages.state().next_commit();
            pages
                .entries
                .put(&ImageKey { page: id, place }, &Image { commit, run });
        }
        // Rows too large for one run are read from their deltas.
        Err(error) if error.kind() == ErrorKind::InvalidInput => {}
        Err(error) => return Err(error),
    }
    page.has_images = true;
    page.rows = all.put.len();
    page.debt = 0;
    Ok(ids_of(&all.put))
}

/// Deletes the images from `start` up to, but without, `end`.
pub(super) fn delete(pages: &mut PageWriter, id: PageId, start: Place, end: Place) -> Result<()> {
    let places: Vec<Place> = pages
        .read(id)
        .image_places(start, end)
        .collect::<Result<_>>()?;
    for place in places {
        pages.entries.delete(&ImageKey { page: id, place });
    }
    Ok(())
}

/// After an edit, writes the images that are due between the two that survive around it.
pub(super) fn renew(
    pages: &mut PageWriter,
    id: PageId,
    page: &mut Page,
    edited: Place,
) -> Result<()> {
    let tuning = *pages.tuning();
    let reader = pages.read(id);
    let earlier = reader.image_before(edited, NEWEST)?;
    let survivor = reader
        .image_places(edited, Place::LAST)
        .next()
        .transpose()?;
    let start = earlier.map_or(Place::FIRST, |(place, _)| place.next());
    let end = survivor.map_or(Place::LAST, Place::next);
    let costs = costs_between(reader, start, end, &tuning)?;

    let limit = debt_limit(page, &tuning);
    let debt_after_survivor = page.debt;
    let mut cost_left: usize = costs.iter().map(|(_, cost)| cost).sum();
    let mut debt = 0;
    for (place, cost) in &costs {
        cost_left -= cost;
        debt += cost;
        // An image just short of the survivor would be made anew by each of many backfills.
        let is_near_survivor = survivor.is_some() && cost_left < limit / 2;
        if debt >= limit && !is_near_survivor {
            write(pages, id, page, *place)?;
            debt = 0;
        }
    }
    page.debt = if survivor.is_some() {
        debt_after_survivor
    } else {
        debt
    };
    Ok(())
}
