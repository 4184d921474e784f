//! A panel's axes and variables as the index stores them whole.

use vintagedb_format::log::PanelEdit;

use super::axis::AxisState;
use super::edits::edits_adding_labels;
use super::state::PanelState;
use super::time_block::Source;
use crate::Result;
use crate::schema::{StoredAxes, StoredTimes};

impl PanelState {
    /// The state as a change stores it, and the blocks of times that it has to store with that.
    pub fn to_stored(
        &self,
        change: u64,
        block_size: usize,
    ) -> Result<(StoredAxes, Vec<StoredTimes>)> {
        let mut edits = vec![PanelEdit::Reset {
            time: self.time.field.clone(),
            symbol: self.symbol().field.clone(),
            grid: self.grid.pair(),
        }];
        let further = self.across.iter().skip(1);
        edits.extend(further.map(|axis| PanelEdit::AddAxis(axis.field.clone())));
        let labels = self
            .axes()
            .flat_map(|axis| edits_adding_labels(axis, &self.axis(axis).labels));
        for edit in labels {
            edits.push(edit?);
        }
        let times = self.time.to_stored(change, block_size)?;
        let stored = StoredAxes {
            edits,
            times: times.blocks,
            next_time_slot: self.time.next_slot,
            across: self.across.iter().map(AxisState::stored_slots).collect(),
            variables: self.variables.clone(),
            attributes: self.attributes.clone(),
        };
        Ok((stored, times.new))
    }

    pub(super) fn from_stored(stored: StoredAxes, source: Source) -> Result<Self> {
        let mut state = Self::default();
        state.apply_all(&stored.edits)?;
        state.time.restore(stored.times, source);
        state.time.next_slot = stored.next_time_slot;
        for (axis, slots) in state.across.iter_mut().zip(&stored.across) {
            axis.restore_slots(slots);
        }
        state.variables = stored.variables;
        state.attributes = stored.attributes;
        Ok(state)
    }
}
