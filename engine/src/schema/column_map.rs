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
        let side_of = |along: &SlotsAlong| self.axes.iter().position(|own| *own == along.axis);
        let sides: Vec<usize> = wanted.iter().filter_map(side_of).collect();
        let count = wanted.iter().map(|along| along.slots.len()).product();
        let mut slots = vec![0; self.axes.len()];
        let column_of = |mut combination: usize| {
            for (along, side) in wanted.iter().zip(&sides).rev() {
                slots[*side] = along.slots[combination % along.slots.len()];
                combination /= along.slots.len();
            }
            self.column(&slots)
        };
        (0..count).map(column_of).collect()
    }

    /// The column of one slot on each axis.
    fn column(&self, slots: &[u32]) -> u32 {
        let lacks = |sides: &Vec<u32>| slots.iter().zip(sides).any(|(slot, side)| slot >= side);
        let first_with = self.boxes.partition_point(lacks);
        let before = first_with.checked_sub(1).map(|at| &self.boxes[at]);
        let mut in_slab = 0;
        for (at, (slot, side)) in slots.iter().zip(&self.boxes[first_with]).enumerate() {
            // A slab starts where the earlier box ends on the axis that grew, and at 0 on the others.
            let start = before
                .map(|sides| sides[at])
                .filter(|start| start < side)
                .unwrap_or(0);
            in_slab = in_slab * (side - start) + (slot - start);
        }
        before.map_or(0, |sides| volume(sides)) + in_slab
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
