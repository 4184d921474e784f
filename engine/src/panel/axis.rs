//! One axis of a panel at one moment.

use std::collections::HashMap;

use vintagedb_format::Field;

use super::labels::Label;
use crate::Result;
use crate::schema::StoredSlots;

/// The labels in their order, and the slot of each.
#[derive(Debug, Clone)]
pub(crate) struct AxisState<T> {
    pub field: Field,
    pub labels: Vec<T>,
    pub slots: Vec<u32>,
    pub next_slot: u32,
}

impl<T: Clone> AxisState<T> {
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

    pub(super) fn add(&mut self, labels: Vec<T>, limit: usize) -> Result<()> {
        let has_room = self.len() + labels.len() <= limit;
        let next_slot = self.next_slot.checked_add(labels.len() as u32);
        let Some(next_slot) = next_slot.filter(|_| has_room) else {
            return Err(invalid!(
                "axis {:?} is limited to {limit} labels; use more panels",
                self.field.name
            ));
        };
        self.slots.extend(self.next_slot..next_slot);
        self.labels.extend(labels);
        self.next_slot = next_slot;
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
}

impl AxisState<i64> {
    pub fn slot_of(&self, label: i64) -> Option<u32> {
        let position = self.labels.binary_search(&label).ok()?;
        Some(self.slots[position])
    }
}

impl AxisState<Label> {
    pub fn positions(&self) -> HashMap<&str, usize> {
        self.labels.iter().map(|label| &**label).zip(0..).collect()
    }
}
