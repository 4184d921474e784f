//! Images: a page's whole rows at one place, which stand in for all the deltas up to it.

use bincode::{Decode, Encode};
use vintagedb_format::{Column, ColumnType, Field};

use super::state::{Change, Runs, times};
use super::{Delta, Page, PageId};
use crate::index::{Table, decode};
use crate::series::Place;
use crate::view::{NEWEST, View};
use crate::{ErrorKind, Result, Tuning};

/// An image is due when the deltas since the last cost this many times the page's rows. So images
/// add at most a quarter to what a page's history costs to read, and little to its size.
const DEBT_PER_ROW: usize = 4;

#[derive(Debug, Encode, Decode)]
pub(crate) struct Image {
    /// It holds from this commit on, because an edit deletes the images that it makes wrong.
    pub commit: u64,
    pub run: Vec<u8>,
}

impl Page {
    pub(super) fn debt_limit(&self, tuning: &Tuning) -> usize {
        tuning.image_debt_rows.max(DEBT_PER_ROW * self.rows)
    }
}

impl View {
    pub fn image_before(&self, id: PageId, before: Place, at: u64) -> Result<Option<(Place, Image)>> {
        for entry in self.index.scan_back(Table::Images, id.key(b'i'), before.key(id.key(b'i'))) {
            let (key, value) = entry?;
            let image: Image = decode(&value)?;
            if image.commit <= at {
                return Ok(Some((PageId::read_place(&key)?.0, image)));
            }
        }
        Ok(None)
    }

    fn image_places(&self, id: PageId, start: Place, end: Place) -> impl Iterator<Item = Result<Place>> {
        let entries = self.index.scan(Table::Images, start.key(id.key(b'i')), end.key(id.key(b'i')));
        entries.map(|entry| Ok(PageId::read_place(&entry?.0)?.0))
    }

    pub(super) fn delete_images(&mut self, id: PageId, start: Place, end: Place) -> Result<()> {
        for place in self.image_places(id, start, end).collect::<Result<Vec<_>>>()? {
            self.index.delete(Table::Images, place.key(id.key(b'i')));
        }
        Ok(())
    }

    /// Writes an image at a place, and returns the times in it.
    pub(super) fn write_image(
        &mut self,
        id: PageId,
        page: &mut Page,
        place: Place,
        fields: &[Field],
    ) -> Result<Vec<i64>> {
        let mut runs = Runs::default();
        let rows = Change { put: self.cells(id, page, place.next(), NEWEST, &mut runs)?, removed: Vec::new() };
        let origins = Column::new(ColumnType::INT64, rows.put.iter().map(|cell| cell.origin.0).collect::<Vec<_>>());
        match runs.encode(&rows, fields, Some(&origins)) {
            Ok(run) => {
                self.index.put(Table::Images, place.key(id.key(b'i')), &Image { commit: self.next_commit(), run })
            }
            // Rows too large for one run are read from their deltas.
            Err(error) if error.kind() == ErrorKind::InvalidInput => {}
            Err(error) => return Err(error),
        }
        (page.has_images, page.rows, page.debt) = (true, rows.put.len(), 0);
        Ok(times(&rows.put))
    }

    /// After an edit at `place`, writes the images that are due between the two that survive around it.
    pub(super) fn renew_images(&mut self, id: PageId, page: &mut Page, place: Place, fields: &[Field]) -> Result<()> {
        let tuning = *self.tuning();
        let start = self.image_before(id, place, NEWEST)?.map_or(Place::FIRST, |(place, _)| place.next());
        let survivor = self.image_places(id, place, Place::LAST).next().transpose()?;
        let deltas = self.entries::<Delta>(id, start, survivor.map_or(Place::LAST, Place::next), NEWEST)?;
        let cost = |delta: &Delta| delta.rows + tuning.delta_cost_rows;
        let (mut left, mut debt) = (deltas.iter().map(|(_, delta)| cost(delta)).sum::<usize>(), 0);
        let (limit, last_debt) = (page.debt_limit(&tuning), page.debt);
        for (place, delta) in &deltas {
            (left, debt) = (left - cost(delta), debt + cost(delta));
            // An image just short of the survivor would be made anew by each of many backfills.
            if debt >= limit && (survivor.is_none() || left >= limit / 2) {
                self.write_image(id, page, *place, fields)?;
                debt = 0;
            }
        }
        page.debt = if survivor.is_some() { last_debt } else { debt };
        Ok(())
    }
}
