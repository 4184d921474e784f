//! What `compact` makes of the changes to panels.

use std::collections::{BTreeSet, HashMap, HashSet};

use vintagedb_format::log::{Record, Target};

use super::gaps::Gaps;
use super::repacks;
use super::survey::{Kind, Survey};
use crate::Result;
use crate::panel::{self, added_times, squares_of, write_appended};
use crate::schema::{NEWEST, PanelEntry, PanelId, Square};
use crate::store::{Draft, View};
use crate::upkeep::rewrite::{Item, copy_head, copy_unchanged};

/// How far the copy of one panel has come.
#[derive(Default)]
struct Progress {
    /// The number of the last change that was met.
    change: u64,
    /// The appends that count and are no later than this change have got their cells.
    written_through: u64,
    /// The squares that its flattened changes so far wrote to.
    squares: BTreeSet<Square>,
    is_flat: bool,
}

/// A change of the source.
struct Change {
    /// The panel's entry and name at its commit.
    entry: PanelEntry,
    name: String,
    number: u64,
    commit: u64,
    added_times: u32,
}

pub(super) struct PanelCopier<'a> {
    source: &'a View,
    survey: &'a Survey<'a>,
    /// Repacking reads every cell, so these are copied as they are.
    with_holes: HashSet<String>,
    progress: HashMap<PanelId, Progress>,
}

impl<'a> PanelCopier<'a> {
    pub fn new(source: &'a View, survey: &'a Survey<'a>) -> Self {
        Self {
            source,
            survey,
            with_holes: survey.panels_with_holes(),
            progress: HashMap::new(),
        }
    }

    /// It has to be given every change in turn. Returns whether it has kept this one.
    pub fn copy(
        &mut self,
        draft: &mut Draft,
        gaps: &mut Gaps,
        commit: u64,
        item: Item,
    ) -> Result<bool> {
        let Record::Panel(record) = &item.head else {
            return Ok(false);
        };
        let entry = self.source.catalog().find_panel(&record.name, commit)?;
        let entry =
            entry.ok_or_else(|| corrupt!("commit {commit} changes a panel that it drops"))?;
        let progress = self.progress.entry(entry.id).or_default();
        progress.change += 1;
        let is_flat = progress.is_flat;
        let change = Change {
            entry,
            name: record.name.clone(),
            number: progress.change,
            commit,
            added_times: added_times(record),
        };
        let target = Target::Panel(change.name.clone());
        if let Some(gap) = self.survey.gap(&target, commit, Kind::Change)? {
            gaps.note(draft, target, gap, 1)?;
            return Ok(false);
        }
        match self.survey.flattening(&target, commit)? {
            Some(unpinned) if !is_flat => {
                self.flatten(draft, gaps, &change, unpinned.last_commit, item)?
            }
            _ if self.is_repacked(draft, &change)? => self.repack(draft, &change, item)?,
            _ => copy_unchanged(draft, self.source.state(), item)?,
        }
        Ok(true)
    }

    fn last_name(&self, change: &Change) -> String {
        let target = Target::Panel(change.name.clone());
        self.survey.fate(&target, change.commit).last_name
    }

    fn is_repacked(&self, draft: &Draft, change: &Change) -> Result<bool> {
        let Change { entry, name, .. } = change;
        Ok(repacks(draft)?
            && !self.with_holes.contains(&self.last_name(change))
            && self
                .source
                .panels()
                .is_plain_append(entry, name, change.number)?)
    }

    /// Logs an append with the cells of those that follow it, or without any if it follows another.
    fn repack(&mut self, draft: &mut Draft, change: &Change, item: Item) -> Result<()> {
        copy_head(draft, self.source.state(), item.head)?;
        let panels = self.source.panels();
        let last_name = self.last_name(change);
        let now = self.source.catalog().find_panel(&last_name, NEWEST)?;
        let now = now.filter(|now| now.id == change.entry.id && now.counts(change.number));
        let progress = self.progress.entry(change.entry.id).or_default();
        let moment = match now {
            Some(_) if change.number <= progress.written_through => return Ok(()),
            Some(now) => {
                let flattened = self.survey.flattened.get(&last_name);
                let end = flattened.map_or(NEWEST, |it| it.first_commit);
                progress.written_through =
                    panels.last_append(&now, &last_name, change.number, end)?;
                panels.moment(now, progress.written_through)?
            }
            // Only a pin still shows it.
            None => panels.moment(change.entry.clone(), change.number)?,
        };
        write_appended(
            draft,
            &change.name,
            change.added_times,
            self.source.state(),
            &moment,
        )
    }

    /// Logs a change without its cells. The first one of the last commit gets them all.
    fn flatten(
        &mut self,
        draft: &mut Draft,
        gaps: &mut Gaps,
        change: &Change,
        last_commit: u64,
        item: Item,
    ) -> Result<()> {
        let progress = self.progress.entry(change.entry.id).or_default();
        if item.resets_panel() {
            progress.squares.clear();
        }
        copy_head(draft, self.source.state(), item.head)?;
        let Some(open) = draft.open_panel() else {
            return Ok(());
        };
        // The cells of an append may have been logged with an earlier one.
        let end = open.moment.state.time.next_slot;
        (progress.squares).extend(squares_of(&open.moment, end - change.added_times..end));
        for record in &item.additions {
            if let Record::Cells(cells) = record {
                progress.squares.extend(open.moment.square(cells));
            }
        }
        if change.commit < last_commit {
            let target = Target::Panel(change.name.clone());
            gaps.count(&target, 1);
            return gaps.record(draft, target, change.commit..last_commit);
        }
        progress.is_flat = true;
        let squares = Vec::from_iter(std::mem::take(&mut progress.squares));
        let moment = self
            .source
            .panels()
            .moment(change.entry.clone(), change.number)?;
        panel::seal(draft, self.source.state(), &moment, &squares)
    }
}
