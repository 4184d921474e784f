//! Putting right the images that lie after an edit, without replaying the deltas between them.
//!
//! Once a repair has ended, each row that it left different stays so until a vintage changes it. An
//! image shows whether that has happened: until then the row has the origin that it had.

use super::images;
use super::repair::{Repair, Task};
use super::rows::{Change, Origin, RowRef, row_at};
use super::runs::{Layer, ORIGIN_COLUMN};
use super::upcoming::Upcoming;
use crate::Result;
use crate::schema::keys::ImageKey;
use crate::schema::{Found, Image, Place};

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
        image: Image,
        differences: &mut Vec<Difference>,
        repair: &mut Repair,
    ) -> Result<()> {
        let spares = image.spares;
        let layer = Layer::image(image)?;
        let run = layer.run.clone();
        let runs = &mut repair.comparer.runs;
        let mut rows = runs.add(layer)?.put;
        let mut unsettled = Change::default();
        let mut position = 0;
        differences.retain(|difference| {
            let Difference { old, new, .. } = *difference;
            while rows.get(position).is_some_and(|row| row.id < new.id) {
                position += 1;
            }
            let held = rows.get_mut(position).filter(|row| row.id == new.id);
            let lasts = held.as_ref().map(|row| row.origin) == old;
            match held {
                _ if !lasts => {}
                _ if new.is_absent() => unsettled.removed.push(new.id),
                Some(row) if !difference.is_unsettled => row.origin = new.origin,
                _ => unsettled.put.push(new),
            }
            lasts
        });
        if differences.is_empty() {
            return Ok(());
        }
        let encoded = if unsettled.is_empty() {
            Some(run.with_column(ORIGIN_COLUMN, &images::origins_of(&rows))?)
        } else {
            unsettled.lay_over(&mut rows);
            images::encode(&rows, runs, self.task.fields)?
        };
        let patched = encoded.map(|run| Image {
            commit: self.task.page.reader.state().next_commit(),
            spares,
            rows: rows.len(),
            run,
        });
        repair.note_width(&rows);
        repair.rewrites.images.push((place, patched));
        Ok(())
    }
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
