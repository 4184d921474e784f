//! The newest that a panel has, and how it differs from what it was at an earlier commit.

use std::collections::{BTreeMap, BTreeSet};

use vintagedb_format::log::Cells;

use super::moment::Moment;
use super::reader::Reader;
use super::time_block::Labelled;
use crate::Result;
use crate::activity::{Counts, Difference, Latest};
use crate::schema::PanelEntry;

/// What the commits since some commit did to one panel.
#[derive(Default)]
pub(crate) struct Touch {
    /// By variable, the rows that were written to, by new changes or by reverted ones.
    written: BTreeMap<u32, BTreeSet<u32>>,
    pub has_reverts: bool,
}

impl Touch {
    pub fn note(&mut self, cells: &Cells) {
        let rows = self.written.entry(cells.variable).or_default();
        rows.extend(cells.rows.iter());
    }

    /// Those of the rows that are time slots.
    fn slots(&self, moment: &Moment) -> BTreeSet<u32> {
        let variables = moment.state.variables.iter().zip(0..);
        let timed = variables.filter(|(variable, _)| variable.spec.on_time);
        let rows = timed.filter_map(|(_, number)| self.written.get(&number));
        rows.flatten().copied().collect()
    }
}

impl Reader<'_> {
    pub fn latest(self, entry: PanelEntry) -> Result<Latest> {
        let moment = self.last_moment(entry)?;
        let time = &moment.state.time;
        Ok(Latest {
            valid_time: time.last().filter(|_| !time.field.ty.is_integer()),
            as_of: Some(moment.as_of),
            fetched_at: Some(self.catalog().commit_entry(moment.commit)?.committed_at),
        })
    }

    /// The panel after the last change that counts in an entry.
    pub fn last_moment(self, entry: PanelEntry) -> Result<Moment> {
        let change = entry.latest;
        self.moment(entry, change)
    }

    /// How the times of a panel differ between two of its entries. Either may be missing.
    pub fn difference(
        self,
        (then, now): (Option<PanelEntry>, Option<PanelEntry>),
        touch: &Touch,
    ) -> Result<Difference> {
        let moment = |entry: Option<PanelEntry>| {
            let existing = entry.filter(PanelEntry::exists);
            existing.map_or(Ok(Moment::default()), |it| self.last_moment(it))
        };
        let old = moment(then)?;
        let new = moment(now)?;
        let written = touch.slots(&new);
        let goes_on = old.epoch == new.epoch && new.entry.counts(old.change);
        let [added, revised, removed] = match goes_on {
            true => times_since(&old, &new, &written)?,
            false => times_compared(&old, &new, &written)?,
        };
        let mut difference = Difference {
            counts: Some(Counts {
                added: added.len() as u64,
                revised: revised.len() as u64,
                removed: removed.len() as u64,
            }),
            times: None,
            is_rewritten: touch.has_reverts || self.has_other_past(&old, &new)?,
        };
        if !old.state.time.field.ty.is_integer() && !new.state.time.field.ty.is_integer() {
            let all = [added, revised, removed].into_iter().flatten();
            all.for_each(|time| difference.note_time(time));
        }
        Ok(difference)
    }

    /// Whether it was dropped, or a rule has started its history anew.
    fn has_other_past(self, old: &Moment, new: &Moment) -> Result<bool> {
        if !new.entry.exists() {
            return Ok(true);
        }
        let history = self.change(new.entry.id, new.change)?.history;
        Ok(old.entry.exists() && history > old.change)
    }
}

/// The added, revised and removed times of a panel that has gone on from an earlier moment. It reads
/// no more of the axis than those.
fn times_since(old: &Moment, new: &Moment, written: &BTreeSet<u32>) -> Result<[Vec<i64>; 3]> {
    let before = &old.state.time;
    let after = &new.state.time;
    let added = after
        .with_slots_in(before.next_slot.into()..u64::MAX)?
        .labels;
    let mut revised = Vec::new();
    let earlier = Vec::from_iter(written.range(..before.next_slot).copied());
    for near in earlier.chunk_by(|slot, next| next - slot < new.state.grid.times) {
        let slots = near[0].into()..u64::from(near[near.len() - 1]) + 1;
        let Labelled { labels, slots } = after.with_slots_in(slots)?;
        let own = labels.into_iter().zip(slots);
        revised.extend(own.filter(|it| written.contains(&it.1)).map(|it| it.0));
    }
    // Only the last times can be cut.
    let removed = before.part(after.len() - added.len()..before.len())?.labels;
    Ok([added, revised, removed])
}

/// The same for one that was replaced, dropped or taken back.
fn times_compared(old: &Moment, new: &Moment, written: &BTreeSet<u32>) -> Result<[Vec<i64>; 3]> {
    let slots_by_time = |moment: &Moment| -> Result<BTreeMap<i64, u32>> {
        let all = moment.state.time.part(0..moment.state.time.len())?;
        Ok(all.labels.into_iter().zip(all.slots).collect())
    };
    let mut before = slots_by_time(old)?;
    let mut added = Vec::new();
    let mut revised = Vec::new();
    for (time, slot) in slots_by_time(new)? {
        match before.remove(&time) {
            None => added.push(time),
            Some(held) if held == slot && old.epoch == new.epoch && !written.contains(&slot) => {}
            Some(_) => revised.push(time),
        }
    }
    Ok([added, revised, before.into_keys().collect()])
}
