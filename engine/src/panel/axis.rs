//! An axis other than time, at one moment.

use std::collections::HashMap;
use std::ops::Range;

use vintagedb_format::{Field, limits};

use super::spelling::Label;
use crate::Result;
use crate::schema::StoredSlots;

/// The labels in their order, and the slot of each.
#[derive(Debug, Clone)]
pub(crate) struct AxisState {
    pub field: Field,
    pub labels: Vec<Label>,
    pub slots: Vec<u32>,
    pub next_slot: u32,
}

/// The slots for more labels on an axis that holds some, unless they are past a limit.
pub(super) fn slots_for(
    axis: &Field,
    held: usize,
    next_slot: u32,
    more: usize,
    limit: usize,
) -> Result<Range<u32>> {
    match next_slot.checked_add(more as u32) {
        Some(end) if held + more <= limit => Ok(next_slot..end),
        _ => Err(invalid!(
            "axis {:?} is limited to {limit} labels; use more panels",
            axis.name
        )),
    }
}

impl AxisState {
    pub(super) fn new(field: Field) -> Self {
        Self {
            field,
            labels: Vec::new(),
            slots: Vec::new(),
            next_slot: 0,
        }
    }

    pub fn name(&self) -> &str {
        &self.field.name
    }

    pub fn len(&self) -> usize {
        self.labels.len()
    }

    pub(super) fn add(&mut self, labels: Vec<Label>) -> Result<()> {
        let limit = limits::SYMBOL_LABELS;
        let slots = slots_for(&self.field, self.len(), self.next_slot, labels.len(), limit)?;
        self.next_slot = slots.end;
        self.slots.extend(slots);
        self.labels.extend(labels);
        Ok(())
    }

    pub(super) fn keep(&mut self, count: u32) {
        self.labels.truncate(count as usize);
        self.slots.truncate(count as usize);
    }

    pub(super) fn reorder(&mut self, positions: &[usize]) {
        self.labels = positions
            .iter()
            .map(|at| self.labels[*at].clone())
            .collect();
        self.slots = positions.iter().map(|at| self.slots[*at]).collect();
    }

    pub(super) fn stored_slots(&self) -> StoredSlots {
        StoredSlots {
            slots: self.slots.iter().copied().collect(),
            next_slot: self.next_slot,
        }
    }

    pub(super) fn restore_slots(&mut self, stored: &StoredSlots) {
        self.slots = stored.slots.iter().collect();
        self.next_slot = stored.next_slot;
    }

    pub fn positions(&self) -> HashMap<&str, usize> {
        self.labels.iter().map(|label| &**label).zip(0..).collect()
    }
}
