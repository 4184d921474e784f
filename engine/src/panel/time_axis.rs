//! A panel's time axis at one moment.
//!
//! It may have millions of labels, of which a call mostly needs a few. So it is a list of blocks, and
//! each call reads, and each edit makes anew, only those that it touches.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use vintagedb_format::{Field, limits};

use super::axis::slots_for;
use super::time_block::{Labelled, Source, TimeBlock};
use crate::Result;
use crate::schema::{StoredTimes, TimesName, TimesOutline};

/// Rising labels, and the slot of each.
#[derive(Clone)]
pub(crate) struct TimeAxis {
    pub field: Field,
    pub next_slot: u32,
    blocks: Vec<TimeBlock>,
    source: Option<Arc<Source>>,
}

impl fmt::Debug for TimeAxis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} labels of {:?}", self.len(), self.field)
    }
}

/// An axis as a change stores it.
#[derive(Default)]
pub(super) struct StoredTimeAxis {
    pub blocks: Vec<(TimesOutline, TimesName)>,
    /// Those that the index lacks so far, by their numbers.
    pub new: Vec<StoredTimes>,
}

impl TimeAxis {
    pub(super) fn new(field: Field) -> Self {
        Self {
            field,
            next_slot: 0,
            blocks: Vec::new(),
            source: None,
        }
    }

    pub(super) fn restore(&mut self, blocks: Vec<(TimesOutline, TimesName)>, source: Source) {
        self.blocks = blocks.into_iter().map(TimeBlock::stored).collect();
        self.source = Some(source.into());
    }

    pub fn name(&self) -> &str {
        &self.field.name
    }

    pub fn len(&self) -> usize {
        self.blocks.iter().map(TimeBlock::len).sum()
    }

    pub fn last(&self) -> Option<i64> {
        Some(self.blocks.last()?.outline.last)
    }

    /// Whether its own type holds all its labels.
    pub fn fits_type(&self) -> bool {
        self.blocks.iter().all(|block| block.outline.fits_type)
    }

    fn content<'a>(&self, block: &'a TimeBlock) -> Result<&'a Labelled> {
        block.content(self.source.as_deref())
    }

    /// The number of the first block that has this label or a later one.
    fn block_reaching(&self, label: i64) -> usize {
        self.blocks.partition_point(|it| it.outline.last < label)
    }

    pub fn slot_of(&self, label: i64) -> Result<Option<u32>> {
        let Some(block) = self.blocks.get(self.block_reaching(label)) else {
            return Ok(None);
        };
        let Labelled { labels, slots } = self.content(block)?;
        Ok(labels.binary_search(&label).ok().map(|at| slots[at]))
    }

    /// Those of some labels that it has.
    pub fn held(&self, labels: &[i64]) -> Result<Vec<i64>> {
        self.choose(labels, Option::is_some)
    }

    /// Those of some labels that it does not have.
    pub fn lacking(&self, labels: &[i64]) -> Result<Vec<i64>> {
        self.choose(labels, Option::is_none)
    }

    fn choose(&self, labels: &[i64], by_slot: fn(&Option<u32>) -> bool) -> Result<Vec<i64>> {
        let mut chosen = Vec::new();
        for &label in labels {
            if by_slot(&self.slot_of(label)?) {
                chosen.push(label);
            }
        }
        Ok(chosen)
    }

    /// How many labels lie before one.
    pub fn count_before(&self, label: i64) -> Result<usize> {
        let (earlier, rest) = self.blocks.split_at(self.block_reaching(label));
        let mut count = earlier.iter().map(TimeBlock::len).sum();
        if let Some(block) = rest.first().filter(|block| block.outline.first < label) {
            count += self
                .content(block)?
                .labels
                .partition_point(|it| *it < label);
        }
        Ok(count)
    }

    /// How many labels lie before one or are that one.
    pub fn count_through(&self, label: i64) -> Result<usize> {
        match label.checked_add(1) {
            Some(next) => self.count_before(next),
            None => Ok(self.len()),
        }
    }

    /// The labels at some positions, and their slots.
    pub(super) fn part(&self, positions: Range<usize>) -> Result<Labelled> {
        let mut part = Labelled {
            labels: Vec::with_capacity(positions.len()),
            slots: Vec::with_capacity(positions.len()),
        };
        let mut start = 0;
        for block in &self.blocks {
            let end = start + block.len();
            let own = positions.start.max(start)..positions.end.min(end);
            if !own.is_empty() {
                part.extend(self.content(block)?, own.start - start..own.end - start);
            }
            start = end;
        }
        Ok(part)
    }

    /// The labels whose slots lie in a range, and those slots.
    pub(super) fn with_slots_in(&self, wanted: Range<u64>) -> Result<Labelled> {
        let mut found = Labelled::default();
        for block in &self.blocks {
            let outline = block.outline;
            if u64::from(outline.greatest_slot) < wanted.start
                || wanted.end <= u64::from(outline.least_slot)
            {
                continue;
            }
            let content = self.content(block)?;
            for at in (0..block.len()).filter(|at| wanted.contains(&content.slots[*at].into())) {
                found.extend(content, at..at + 1);
            }
        }
        Ok(found)
    }

    /// Gives some rising labels the next slots, and puts them in their places.
    pub(super) fn add(&mut self, labels: Vec<i64>) -> Result<()> {
        let held = self.len();
        let slots = slots_for(
            &self.field,
            held,
            self.next_slot,
            labels.len(),
            limits::TIME_LABELS,
        )?;
        self.next_slot = slots.end;
        let slots = slots.collect();
        let added = Labelled { labels, slots };
        let mut done = 0;
        while let Some(&label) = added.labels.get(done) {
            let number = self.block_reaching(label);
            let Some(block) = self.blocks.get(number) else {
                let rest = added.part(done..added.len());
                self.blocks.extend(TimeBlock::new(rest, &self.field));
                break;
            };
            let end = added.labels.partition_point(|it| *it <= block.outline.last);
            let merged = self.content(block)?.merged(&added.part(done..end));
            let merged = merged.and_then(|merged| TimeBlock::new(merged, &self.field));
            self.blocks[number] = merged.ok_or_else(|| invalid!("a time is added twice"))?;
            done = end;
        }
        Ok(())
    }

    /// Drops all labels but the first.
    pub(super) fn keep(&mut self, count: usize) -> Result<()> {
        let mut len = self.len();
        while let Some(last) = self.blocks.pop_if(|_| len > count) {
            len -= last.len();
            if len < count {
                let kept = self.content(&last)?.part(0..count - len);
                self.blocks.extend(TimeBlock::new(kept, &self.field));
            }
        }
        Ok(())
    }

    /// Cuts what the index lacks into blocks of about `size` labels, for a change to store.
    pub(super) fn to_stored(&self, change: u64, size: usize) -> Result<StoredTimeAxis> {
        let mut stored = StoredTimeAxis::default();
        // A small block takes in the new labels after it, so that appends do not leave many.
        let goes_with_next = |block: &TimeBlock, next: &TimeBlock| {
            next.name.is_none() && (block.name.is_none() || block.len() < size / 2)
        };
        for together in self.blocks.chunk_by(goes_with_next) {
            if let [
                TimeBlock {
                    outline,
                    name: Some(name),
                    ..
                },
            ] = together
            {
                stored.blocks.push((*outline, *name));
                continue;
            }
            let mut all = Labelled::default();
            for block in together {
                all.extend(self.content(block)?, 0..block.len());
            }
            let even_size = all.len().div_ceil(all.len().div_ceil(size));
            for start in (0..all.len()).step_by(even_size) {
                let part = all.part(start..all.len().min(start + even_size));
                let number = stored.new.len() as u64;
                stored.new.push(part.encode()?);
                let block = TimeBlock::new(part, &self.field);
                let name = TimesName { change, number };
                stored.blocks.extend(block.map(|it| (it.outline, name)));
            }
        }
        Ok(stored)
    }
}

#[cfg(test)]
mod tests {
    use super::super::state::PanelState;

    #[test]
    fn labels_keep_their_slots_and_no_slot_is_used_twice() {
        let mut axis = PanelState::default().time;
        axis.add(vec![10, 30]).unwrap();
        axis.add(vec![40, 50]).unwrap();
        axis.keep(3).unwrap();
        axis.add(vec![5, 20, 35, 60]).unwrap();
        let all = axis.part(0..axis.len()).unwrap();
        assert_eq!(all.labels, [5, 10, 20, 30, 35, 40, 60]);
        assert_eq!(all.slots, [4, 0, 5, 1, 6, 2, 7]);
        assert_eq!(axis.with_slots_in(1..5).unwrap().labels, [5, 30, 40]);
        assert_eq!(axis.count_before(35).unwrap(), 4);
        assert_eq!(axis.count_through(35).unwrap(), 5);
        assert!(axis.add(vec![30]).is_err());

        let stored = axis.to_stored(1, 3).unwrap();
        let lengths = stored.blocks.iter().map(|(outline, _)| outline.len);
        assert_eq!(Vec::from_iter(lengths), [3, 3, 1]);
    }
}
