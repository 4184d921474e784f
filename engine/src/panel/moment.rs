//! A panel after one change.

use vintagedb_format::log::{Cells, Stretches};

use super::state::PanelState;
use crate::schema::keys::CellsKey;
use crate::schema::{ChangeEntry, Descending, PanelEntry, Square};

/// A panel after one change. Panel ids start at 1, so the default has no cells but its fills.
#[derive(Debug, Clone, Default)]
pub(crate) struct Moment {
    pub entry: PanelEntry,
    pub change: u64,
    /// The last change that emptied the panel.
    pub epoch: u64,
    /// When the last of it became known.
    pub as_of: i64,
    pub commit: u64,
    pub state: PanelState,
}

impl Moment {
    pub(super) fn new(
        entry: PanelEntry,
        change: u64,
        made: &ChangeEntry,
        state: PanelState,
    ) -> Self {
        Self {
            entry,
            change,
            epoch: made.epoch,
            as_of: made.last_as_of,
            commit: made.commit,
            state,
        }
    }

    /// The key of the layer that a record of a change laid over a square.
    pub(super) fn layer_key(&self, square: Square, change: u64, record: u64) -> CellsKey {
        CellsKey {
            panel: self.entry.id,
            epoch: self.epoch,
            square,
            by_change: Descending(change),
            record: Descending(record),
        }
    }

    /// The square that cells lie in, if they lie in one and fit the panel.
    pub fn square(&self, cells: &Cells) -> Option<Square> {
        if cells.variable as usize >= self.state.variables.len() {
            return None;
        }
        Some(Square {
            variable: cells.variable,
            down: square_along(&cells.rows, self.state.grid.times)?,
            across: square_along(&cells.columns, self.state.grid.symbols)?,
        })
    }
}

/// Which square along an axis holds these slots, if one holds them all and they rise.
fn square_along(slots: &Stretches, side: u32) -> Option<u32> {
    let square = slots.iter().next()? / side;
    let mut free_from = u64::from(square) * u64::from(side);
    let end = free_from + u64::from(side);
    let is_sound = slots.pairs().iter().all(|(first, count)| {
        let rises = u64::from(*first) >= free_from;
        free_from = u64::from(*first) + u64::from(*count);
        rises && free_from <= end.min(u32::MAX.into())
    });
    is_sound.then_some(square)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slots_of_a_chunk_rise_within_one_square() {
        let square = |slots: &[u32]| square_along(&slots.iter().copied().collect(), 4);
        assert_eq!(square(&[4, 5, 7]), Some(1));
        for slots in [&[][..], &[3, 4], &[5, 4], &[5, 5]] {
            assert_eq!(square(slots), None, "{slots:?}");
        }
    }
}
