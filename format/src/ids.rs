//! What tells the rows of one symbol apart: a valid_time, and a slot among the rows of that time.

use std::ops::Range;

use bincode::{Decode, Encode};

/// A row's identity. Rows are stored in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
pub struct RowId {
    /// Its valid_time.
    pub time: i64,
    /// The number of its keys or of its event, from 1. It is 0 where a time has only one row.
    pub slot: u64,
}

impl RowId {
    /// The first of all.
    pub const MIN: Self = Self::first_at(i64::MIN);
    /// The last of all.
    pub const MAX: Self = Self::last_at(i64::MAX);

    /// The first of a time, and the only one where there are no slots.
    pub const fn first_at(time: i64) -> Self {
        Self { time, slot: 0 }
    }

    /// The last that a time can have.
    pub const fn last_at(time: i64) -> Self {
        let slot = u64::MAX;
        Self { time, slot }
    }

    /// The one just before it.
    pub fn previous(self) -> Self {
        match self.slot.checked_sub(1) {
            Some(slot) => Self { slot, ..self },
            None => Self::last_at(self.time.saturating_sub(1)),
        }
    }
}

/// Some ids, borrowed. Most series have no slots, and then these are only their times.
#[derive(Debug, Clone, Copy, Default)]
pub struct Ids<'a> {
    times: &'a [i64],
    slots: &'a [u64],
}

impl<'a> Ids<'a> {
    /// `slots` has one for each time, or is empty where all are 0.
    pub fn new(times: &'a [i64], slots: &'a [u64]) -> Self {
        Self { times, slots }
    }

    /// The time of each.
    #[inline]
    pub fn times(self) -> &'a [i64] {
        self.times
    }

    /// The slot of each, or nothing where all are 0.
    #[inline]
    pub fn slots(self) -> &'a [u64] {
        self.slots
    }

    /// How many there are.
    #[inline]
    pub fn len(self) -> usize {
        self.times.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.times.is_empty()
    }

    /// The one at a position.
    #[inline]
    pub fn at(self, position: usize) -> RowId {
        RowId {
            time: self.times[position],
            slot: self.slots.get(position).copied().unwrap_or(0),
        }
    }

    /// The last, if there are any.
    pub fn last(self) -> Option<RowId> {
        Some(self.at(self.len().checked_sub(1)?))
    }

    /// Each in turn.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = RowId> + ExactSizeIterator + Clone + 'a {
        (0..self.len()).map(move |position| self.at(position))
    }

    /// Those at some positions.
    #[inline]
    pub fn slice(self, positions: Range<usize>) -> Self {
        Self {
            slots: self.slots.get(positions.clone()).unwrap_or_default(),
            times: &self.times[positions],
        }
    }

    /// The first `len`, and the others.
    pub fn split_at(self, len: usize) -> (Self, Self) {
        (self.slice(0..len), self.slice(len..self.len()))
    }

    /// Those at some positions, in that order.
    pub fn take(self, positions: impl Iterator<Item = usize> + Clone) -> IdList {
        let slots = positions.clone().map_while(|at| self.slots.get(at));
        IdList {
            slots: slots.copied().collect(),
            times: positions.map(|at| self.times[at]).collect(),
        }
    }

    /// How many lie before an id. They must not fall.
    pub fn count_before(self, id: RowId) -> usize {
        let start = self.times.partition_point(|time| *time < id.time);
        if id.slot == 0 {
            return start;
        }
        let len = self.times[start..].partition_point(|time| *time == id.time);
        match self.slots.get(start..start + len) {
            Some(slots) => start + slots.partition_point(|slot| *slot < id.slot),
            None => start + len,
        }
    }

    /// How many lie before an id or are that id. They must not fall.
    pub fn count_through(self, id: RowId) -> usize {
        match id.slot.checked_add(1) {
            Some(slot) if !self.slots.is_empty() => self.count_before(RowId { slot, ..id }),
            _ => self.times.partition_point(|time| *time <= id.time),
        }
    }

    /// Where an id is among them. They must not fall.
    pub fn position(self, id: RowId) -> Option<usize> {
        let position = self.count_before(id);
        (position < self.len() && self.at(position) == id).then_some(position)
    }

    /// Whether an id is among them. They must not fall.
    pub fn contains(self, id: RowId) -> bool {
        self.position(id).is_some()
    }

    /// Whether each lies after the one before.
    pub fn is_rising(self) -> bool {
        // Without an early exit, so that it is vectorised.
        let times = self.times.windows(2);
        if self.slots.is_empty() {
            return times.fold(true, |all, time| all & (time[0] < time[1]));
        }
        times
            .zip(self.slots.windows(2))
            .fold(true, |all, (time, slot)| {
                all & ((time[0] < time[1]) | ((time[0] == time[1]) & (slot[0] < slot[1])))
            })
    }

    /// A copy.
    pub fn to_list(self) -> IdList {
        IdList::new(self.times.to_vec(), self.slots.to_vec())
    }
}

/// Some ids, owned.
#[derive(Debug, Clone, Default)]
pub struct IdList {
    times: Vec<i64>,
    slots: Vec<u64>,
}

impl IdList {
    /// `slots` has one for each time, or is empty where all are 0.
    pub fn new(times: Vec<i64>, slots: Vec<u64>) -> Self {
        Self { times, slots }
    }

    /// All of them, borrowed.
    #[inline]
    pub fn ids(&self) -> Ids<'_> {
        Ids::new(&self.times, &self.slots)
    }

    /// How many there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// Adds one.
    #[inline]
    pub fn push(&mut self, id: RowId) {
        if id.slot != 0 || !self.slots.is_empty() {
            self.slots.resize(self.times.len(), 0);
            self.slots.push(id.slot);
        }
        self.times.push(id.time);
    }

    /// Adds several.
    pub fn extend(&mut self, ids: Ids) {
        if !ids.slots.is_empty() || !self.slots.is_empty() {
            self.slots.reserve(self.times.capacity() - self.slots.len());
            self.slots.resize(self.times.len(), 0);
            self.slots.extend_from_slice(ids.slots);
            self.slots.resize(self.times.len() + ids.len(), 0);
        }
        self.times.extend_from_slice(ids.times);
    }

    /// The times and the slots, as [`Self::new`] takes them.
    pub fn into_parts(self) -> (Vec<i64>, Vec<u64>) {
        (self.times, self.slots)
    }
}

impl PartialEq for IdList {
    fn eq(&self, other: &Self) -> bool {
        self.ids().iter().eq(other.ids().iter())
    }
}

impl FromIterator<RowId> for IdList {
    fn from_iter<I: IntoIterator<Item = RowId>>(ids: I) -> Self {
        let ids = ids.into_iter();
        let mut list = Self::new(Vec::with_capacity(ids.size_hint().0), Vec::new());
        ids.for_each(|id| list.push(id));
        list
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counting_agrees_with_comparing_one_by_one() {
        let times = [1, 1, 1, 4, 4, 7];
        for slots in [&[][..], &[0, 2, 2, 1, 5, 3]] {
            let ids = Ids::new(&times, slots);
            for time in 0..9 {
                for slot in [0, 1, 2, 3, 6, u64::MAX] {
                    let id = RowId { time, slot };
                    let before = ids.iter().filter(|own| *own < id).count();
                    let through = ids.iter().filter(|own| *own <= id).count();
                    assert_eq!(ids.count_before(id), before, "{id:?} in {ids:?}");
                    assert_eq!(ids.count_through(id), through, "{id:?} in {ids:?}");
                }
            }
        }
    }

    #[test]
    fn a_list_gains_its_slots_with_the_first_that_is_not_zero() {
        let mut list = IdList::new(vec![1], Vec::new());
        list.push(RowId { time: 1, slot: 4 });
        list.extend(Ids::new(&[2], &[]));
        assert_eq!(list.into_parts(), (vec![1, 1, 2], vec![0, 4, 0]));
    }
}
