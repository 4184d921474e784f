//! Images: a page's whole rows at one place, which stand in for all the deltas up to it.

use std::ops::Range;

use vintagedb_format::{Column, ColumnType, Field, IdList};

use super::kinds::Deltas;
use super::reader::PageReader;
use super::rows::{Change, RowRef, ids_of};
use super::runs::Runs;
use super::writer::PageWriter;
use crate::schema::{Debt, Image, NEWEST, Page, PageId, Place, Span};
use crate::series::selection::Selection;
use crate::{ErrorKind, Result, Tuning};

/// An image is due when the deltas since the last cost this many times the page's rows. So images
/// add at most a quarter to what a page's history costs to read.
const DEBT_PER_ROW: usize = 4;

/// An image that would be wasted waits for this many times the usual debt.
const WASTE_PATIENCE: usize = 4;

/// What it costs to read, in rows.
pub(super) fn cost(debt: Debt, tuning: &Tuning) -> usize {
    debt.rows + debt.layers * tuning.delta_cost_rows
}

/// The cost at which an image is due.
fn cost_limit(page: &Page, tuning: &Tuning) -> usize {
    tuning.image_debt_rows.max(DEBT_PER_ROW * page.rows)
}

/// How large an image is.
#[derive(Clone, Copy, Default)]
struct Size {
    rows: usize,
    bytes: usize,
}

impl Size {
    fn of(image: &Image) -> Self {
        Self {
            rows: image.rows,
            bytes: image.run.len(),
        }
    }

    /// Whether an image of this size is worth keeping for what it spares a read.
    fn is_paid_by(self, spared: Debt, tuning: &Tuning) -> bool {
        let for_rows = spared.rows / 2 * self.bytes / self.rows.max(1);
        self.bytes <= for_rows + spared.layers * tuning.image_credit_bytes
    }
}

/// Each delta in a range, and each bundle that ends there, in order.
fn debts_between(page: PageReader, places: Range<Place>) -> Result<Vec<(Place, Debt)>> {
    let Range { start, end } = places;
    let mut debts = Vec::new();
    for entry in page.entries::<Deltas>(start, end, NEWEST) {
        if let (place, Some(delta)) = entry? {
            debts.push((place, Debt::of_layer(delta.rows)));
        }
    }
    for bundle in page.closed_bundles(start, end, NEWEST)? {
        if bundle.last < end {
            debts.push((bundle.last, Debt::of_layer(bundle.rows)));
        }
    }
    debts.sort_by_key(|(place, _)| *place);
    Ok(debts)
}

/// Counts what was just added after all else in a page. Writes an image if that is due, and then
/// returns the ids in it.
pub(super) fn write_if_due(
    pages: &mut PageWriter,
    id: PageId,
    page: &mut Page,
    place: Place,
    added: Debt,
) -> Result<IdList> {
    page.debt += added;
    let tuning = pages.tuning();
    let patience = if would_be_wasted(page, pages.fields, tuning) {
        WASTE_PATIENCE
    } else {
        1
    };
    if cost(page.debt, tuning) < patience * cost_limit(page, tuning) {
        return Ok(IdList::default());
    }
    write(pages, id, page, place)
}

/// Whether a growing page's next image would be large, and yet be deleted by the one after it.
fn would_be_wasted(page: &Page, fields: &[Field], tuning: &Tuning) -> bool {
    let likely_size = Size {
        rows: page.rows,
        bytes: page.rows * fields.len() * size_of::<u64>(),
    };
    page.rows < page.most_rows(tuning)
        && likely_size.bytes >= tuning.growing_page_bytes / 4
        && !likely_size.is_paid_by(page.debt, tuning)
}

/// Writes an image at a place, in exchange for the page's debt, and returns the ids in it.
pub(super) fn write(
    pages: &mut PageWriter,
    id: PageId,
    page: &mut Page,
    place: Place,
) -> Result<IdList> {
    let mut runs = Runs::default();
    let whole = Selection::plain(Span::ALL, place.next(), NEWEST);
    let rows = pages.read(id).rows(page, whole, &mut runs)?;
    let mut spares = std::mem::take(&mut page.debt);
    if let Some(run) = encode(&rows, &runs, pages.fields)? {
        if let Some((earlier, image)) = pages.read(id).image_before(place, NEWEST)?
            && !Size::of(&image).is_paid_by(image.spares, pages.tuning())
        {
            pages.set_image(id, earlier, None);
            spares += image.spares;
        }
        page.is_full = run.len() >= pages.tuning().growing_page_bytes;
        let image = Image {
            commit: pages.state().next_commit(),
            spares,
            rows: rows.len(),
            run,
        };
        pages.set_image(id, place, Some(&image));
    }
    page.has_images = true;
    page.rows = rows.len();
    Ok(ids_of(&rows))
}

/// The column of an image that says which vintage each row came from.
fn origins_of(rows: &[RowRef]) -> Column {
    let origins: Vec<u64> = rows.iter().map(|row| row.origin.0).collect();
    Column::new(ColumnType::INT64, origins)
}

/// The run of an image. Rows that are too large for one run have none, and are read from their
/// deltas.
pub(super) fn encode(rows: &[RowRef], runs: &Runs, fields: &[Field]) -> Result<Option<Vec<u8>>> {
    let all = Change {
        put: rows.to_vec(),
        removed: IdList::default(),
    };
    match runs.encode(&all, fields, Some(&origins_of(rows))) {
        Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(None),
        encoded => encoded.map(Some),
    }
}

/// Deletes the images from a vintage on.
pub(super) fn delete_from(pages: &mut PageWriter, id: PageId, start: Place) -> Result<()> {
    let images = pages.read(id).images_from(start);
    let places: Vec<Place> = images.map(|it| Ok(it?.0)).collect::<Result<_>>()?;
    for place in places {
        pages.set_image(id, place, None);
    }
    Ok(())
}

/// After an edit at the start of a range, writes the images that are due between the two around it,
/// but none beyond the range. Returns the ids in the largest.
pub(super) fn renew(
    pages: &mut PageWriter,
    id: PageId,
    page: &mut Page,
    edited: Range<Place>,
) -> Result<IdList> {
    let tuning = *pages.tuning();
    let reader = pages.read(id);
    let earlier = reader.image_before(edited.start, NEWEST)?;
    let later = reader.images_from(edited.start).next().transpose()?;
    let start = earlier.as_ref().map_or(Place::FIRST, |it| it.0.next());
    let end = later.as_ref().map_or(edited.end, |it| it.0.next());
    let debts = debts_between(reader, start..end)?;
    let mut likely_size = match (&later, &earlier) {
        (Some((_, found)), _) => Size::of(&found.value()?),
        (None, Some((_, image))) => Size::of(image),
        (None, None) => Size::default(),
    };

    let limit = cost_limit(page, &tuning);
    let debt_after_later = std::mem::take(&mut page.debt);
    let mut cost_left: usize = debts.iter().map(|(_, debt)| cost(*debt, &tuning)).sum();
    let mut widest = IdList::default();
    for (place, debt) in debts {
        page.debt += debt;
        cost_left -= cost(debt, &tuning);
        let is_worth_it = match later {
            // Images any closer than appends leave them would only be more for each edit to patch.
            Some(_) if cost_left < limit => false,
            None if cost_left == 0 => true,
            _ => likely_size.is_paid_by(page.debt, &tuning),
        };
        if cost(page.debt, &tuning) >= limit && is_worth_it {
            widest = std::cmp::max_by_key(widest, write(pages, id, page, place)?, IdList::len);
            let written = pages.read(id).image_before(place.next(), NEWEST)?;
            likely_size = written.map_or(likely_size, |(_, image)| Size::of(&image));
        }
    }
    if later.is_some() {
        page.debt = debt_after_later;
    }
    Ok(widest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn revisions_pay_for_an_image_and_wide_appends_do_not() {
        let image = |bytes_per_row: usize| Size {
            rows: 512,
            bytes: 512 * bytes_per_row,
        };
        let tuning = Tuning::default();
        let debt = |layers, rows| Debt { layers, rows };
        assert!(image(1600).is_paid_by(debt(7, 7 * 168), &tuning));
        assert!(!image(1600).is_paid_by(debt(512, 512), &tuning));
        assert!(image(8).is_paid_by(debt(32, 32), &tuning));
    }
}
