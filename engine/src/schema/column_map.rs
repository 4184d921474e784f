//! Which column of its grid a panel's variable keeps each combination of slots in.
//!
//! The combinations form a box, with a side for each axis but time. When an axis grows, the slab
//! that the box gains takes the next columns, so no earlier combination moves. Within the first box
//! and within each slab, the last axis runs fastest. With one axis, a column is simply the slot.

use bincode::{Decode, Encode};
use vintagedb_format::limits;

/// The columns of one variable.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct ColumnMap {
    /// The numbers of its axes but time: the further ones, and then the symbol axis.
    axes: Vec<u32>,
    /// The slots on each of those axes, at first and after each growth. Never empty.
    boxes: Vec<Vec<u32>>,
}

/// The slots that are wanted of one axis.
pub(crate) struct SlotsAlong {
    pub axis: u32,
    pub slots: Vec<u32>,
}

fn volume(sides: &[u32]) -> u32 {
    sides
        .iter()
        .fold(1, |volume, side| volume.saturating_mul(*side))
}

impl ColumnMap {
    /// `sides` has the number of slots on each axis.
    pub fn new(axes: Vec<u32>, sides: Vec<u32>) -> Self {
        Self {
            axes,
            boxes: vec![sides],
        }
    }

    pub fn axes(&self) -> &[u32] {
        &self.axes
    }

    fn sides(&self) -> &[u32] {
        &self.boxes[self.boxes.len() - 1]
    }

    /// How many columns have been given out.
    pub fn count(&self) -> u32 {
        volume(self.sides())
    }

    pub fn is_within_limit(&self) -> bool {
        self.axes.len() < 2 || self.count() <= limits::VARIABLE_COLUMNS
    }

    /// Notes that an axis now has this many slots. One that the variable lacks changes nothing.
    pub fn grow(&mut self, axis: u32, slots: u32) {
        let Some(side) = self.axes.iter().position(|own| *own == axis) else {
            return;
        };
        let mut sides = self.sides().to_vec();
        sides[side] = slots;
        if self.axes.len() == 1 {
            self.boxes.clear();
        }
        self.boxes.push(sides);
    }

    /// The column of each combination of the wanted slots, the last axis running fastest. `wanted`
    /// has each of the variable's axes once, in any order.
    pub fn columns(&self, wanted: &[SlotsAlong]) -> Vec<u32> {
        if let [only] = wanted {
            return only.slots.clone();
        }
        let Some((last, others)) = wanted.split_last() else {
            return vec![0];
        };
        let slabs: Vec<Slab> = (0..self.boxes.len()).map(|at| self.slab(at)).collect();
        let side_of = |along: &SlotsAlong| {
            self.axes
                .iter()
                .position(|own| *own == along.axis)
                .unwrap_or(0)
        };
        let slab_of =
            |side: usize, slot: u32| self.boxes.partition_point(|sides| sides[side] <= slot);
        let last_side = side_of(last);
        let last_slabs = Vec::from_iter(last.slots.iter().map(|slot| slab_of(last_side, *slot)));

        let lines: usize = others.iter().map(|along| along.slots.len()).product();
        let mut columns = Vec::with_capacity(lines * last.slots.len());
        let mut slots = vec![0; self.axes.len()];
        for mut line in 0..lines {
            // A combination lies in the latest slab that any of its slots came with.
            let mut earliest = 0;
            for along in others.iter().rev() {
                let side = side_of(along);
                slots[side] = along.slots[line % along.slots.len()];
                line /= along.slots.len();
                earliest = earliest.max(slab_of(side, slots[side]));
            }
            let mut rest = &last.slots[..];
            for stretch in last_slabs.chunk_by(PartialEq::eq) {
                let slab = &slabs[earliest.max(stretch[0])];
                let (start, stride) = (slab.column(&slots), slab.strides[last_side]);
                let own = rest.split_off(..stretch.len()).unwrap_or_default();
                columns.extend(own.iter().map(|slot| start.wrapping_add(slot * stride)));
            }
        }
        columns
    }

    /// The first box, or what a later one adds.
    fn slab(&self, at: usize) -> Slab {
        let before = at.checked_sub(1).map(|earlier| &self.boxes[earlier]);
        let mut slab = Slab {
            origin: before.map_or(0, |sides| volume(sides)),
            strides: vec![0; self.axes.len()],
        };
        let mut stride = 1_u32;
        for (side, length) in self.boxes[at].iter().enumerate().rev() {
            // A slab starts where the earlier box ends on the axis that grew, and at 0 on the others.
            let start = before
                .map(|sides| sides[side])
                .filter(|start| start < length)
                .unwrap_or(0);
            slab.origin = slab.origin.wrapping_sub(start.wrapping_mul(stride));
            slab.strides[side] = stride;
            stride = stride.saturating_mul(length - start);
        }
        slab
    }
}

/// Columns that were given out together.
struct Slab {
    /// The column that slot 0 on every axis would have. That may lie before 0, so sums with it wrap.
    origin: u32,
    strides: Vec<u32>,
}

impl Slab {
    fn column(&self, slots: &[u32]) -> u32 {
        let offsets = slots
            .iter()
            .zip(&self.strides)
            .map(|(slot, stride)| slot * stride);
        offsets.fold(self.origin, u32::wrapping_add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn columns(map: &ColumnMap, wanted: [(u32, u32); 2]) -> Vec<u32> {
        let along = |(axis, count)| SlotsAlong {
            axis,
            slots: (0..count).collect(),
        };
        map.columns(&wanted.map(along))
    }

    #[test]
    fn growth_gives_out_the_next_columns_and_moves_none() {
        let mut map = ColumnMap::new(vec![2, 1], vec![2, 2]);
        assert_eq!(columns(&map, [(2, 2), (1, 2)]), [0, 1, 2, 3]);
        map.grow(1, 3);
        assert_eq!(columns(&map, [(2, 2), (1, 3)]), [0, 1, 4, 2, 3, 5]);
        map.grow(7, 9);
        map.grow(2, 3);
        assert_eq!(columns(&map, [(2, 3), (1, 3)]), [0, 1, 4, 2, 3, 5, 6, 7, 8]);
        assert_eq!(columns(&map, [(1, 2), (2, 3)]), [0, 2, 6, 1, 3, 7]);
        assert_eq!(map.count(), 9);
    }

    #[test]
    fn a_variable_on_no_axis_has_one_column() {
        let map = ColumnMap::new(Vec::new(), Vec::new());
        assert_eq!((map.count(), map.columns(&[])), (1, vec![0]));
    }
}
