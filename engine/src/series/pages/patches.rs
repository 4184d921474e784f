//! Putting right the images that lie after an edit, without replaying the deltas between them.
//!
//! Once a repair has ended, each row that it left different stays so until a vintage changes it. An
//! image shows whether that has happened: until then the row has the origin that it had.

use vintagedb_format::{Column, ColumnType, Ids, Run};

use super::images;
use super::repair::Repair;
use super::rows::{Change, RowRef, row_at};
use super::runs::{Layer, ORIGIN_COLUMN};
use super::task::Task;
use super::upcoming::Upcoming;
use crate::schema::keys::ImageKey;
use crate::schema::{Found, Image, Place};
use crate::series::origin::Origin;
use crate::{Error, Result, work};

/// An id at which the page now has another row.
struct Difference {
    /// The origin of the row that it had, if any.
    old: Option<Origin>,
    /// It may be absent.
    new: RowRef,
    /// Whether the two may differ in more than their origins.
    is_unsettled: bool,
}

/// The images of a task's page from its first edit on.
pub(super) struct Patches<'a> {
    task: &'a Task<'a>,
    images: Upcoming<'a, Found<ImageKey>>,
}

impl<'a> Patches<'a> {
    pub fn new(task: &'a Task<'a>, first: Place) -> Result<Self> {
        let images = match task.patches_images && task.entry.has_images {
            true => Upcoming::new(task.page.images_from(first))?,
            false => Upcoming::none(),
        };
        Ok(Self { task, images })
    }

    /// Patches the images before a vintage. The repair has passed all that it has to before that one.
    pub fn patch_before(&mut self, end: Place, repair: &mut Repair) -> Result<()> {
        if self.images.place().is_none_or(|next| next >= end) {
            return Ok(());
        }
        let mut differences = differences(repair);
        while let Some(place) = self.images.place().filter(|next| *next < end) {
            if differences.is_empty() && end == Place::LAST {
                break;
            }
            if let Some(found) = self.images.take_at(place)?
                && !differences.is_empty()
            {
                self.patch(place, found.value()?, &mut differences, repair)?;
            }
        }
        Ok(())
    }

    /// Keeps only the differences that last until this image.
    fn patch(
        &self,
        place: Place,
        mut image: Image,
        differences: &mut Vec<Difference>,
        repair: &mut Repair,
    ) -> Result<()> {
        let run = Run::parse(std::mem::take(&mut image.run).into()).map_err(Error::index)?;
        let origins = run.column(ORIGIN_COLUMN)?;
        let mut origins = origins.map_or_else(Vec::new, |column| column.words.to_vec());
        let unsettled = take_over(run.ids()?.ids(), &mut origins, differences);
        if differences.is_empty() {
            return Ok(());
        }
        let encoded = if unsettled.is_empty() {
            Some(run.with_column(ORIGIN_COLUMN, &Column::new(ColumnType::INT64, origins))?)
        } else {
            let runs = &mut repair.comparer.runs;
            let mut rows = runs.add(Layer::delta(run, Origin::NONE))?.put;
            for (row, origin) in rows.iter_mut().zip(origins) {
                row.origin = Origin(origin);
            }
            unsettled.lay_over(&mut rows);
            image.rows = rows.len();
            let encoded = images::encode(&rows, runs, self.task.fields)?;
            repair.note_width(&rows);
            encoded
        };
        let patched = encoded.map(|run| Image {
            commit: self.task.page.reader.state().next_commit(),
            run,
            ..image
        });
        repair.rewrites.images.push((place, patched));
        Ok(())
    }
}

/// Gives an image's rows their new origins, where nothing else about them differs, and returns the
/// other changes to them. Drops the differences that have ended before it.
fn take_over(ids: Ids, origins: &mut [u64], differences: &mut Vec<Difference>) -> Change {
    work::count_rows(ids.len() / 2);
    let mut unsettled = Change::default();
    let mut position = 0;
    differences.retain(|difference| {
        let Difference { old, new, .. } = *difference;
        while position < ids.len() && ids.at(position) < new.id {
            position += 1;
        }
        let has_row = position < ids.len() && ids.at(position) == new.id;
        let held = origins.get_mut(position).filter(|_| has_row);
        if held.as_deref().copied().map(Origin) != old {
            return false;
        }
        if new.is_absent() {
            unsettled.removed.push(new.id);
        } else if let Some(origin) = held.filter(|_| !difference.is_unsettled) {
            *origin = new.origin.0;
        } else {
            unsettled.put.push(new);
        }
        true
    });
    unsettled
}

/// Where a repair's rows differ now, by id.
fn differences(repair: &Repair) -> Vec<Difference> {
    let difference = |old: Option<&RowRef>, new: RowRef| Difference {
        old: old.map(|row| row.origin),
        is_unsettled: repair.unsettled.contains(&new.id),
        new,
    };
    let mut all = Vec::new();
    for new in &repair.new {
        let old = row_at(&repair.old, new.id);
        if old.is_none_or(|old| old.origin != new.origin) {
            all.push(difference(old, *new));
        }
    }
    for old in &repair.old {
        if row_at(&repair.new, old.id).is_none() {
            all.push(difference(Some(old), RowRef::absent(old.id, Origin::NONE)));
        }
    }
    all.sort_by_key(|difference| difference.new.id);
    all
}
