//! `compact`: a new store without what was dropped or reverted.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use vintagedb_format::Run;
use vintagedb_format::log::{ChunkPlace, PanelEdit, Record, Target, Vintage};

use super::rewrite::{Item, NewStore, for_each_item, target};
use crate::panel::history::Square;
use crate::view::{NEWEST, View};
use crate::{Result, Store, Transaction, interrupt};

options! {
    /// What [`Store::compact`] leaves out, beyond what was dropped or reverted.
    CompactOptions {
        /// Also leaves out the cells that panels have replaced or cut since the newest pin. Such a
        /// panel can then be read as it is now and at the pins, and not in between.
        discard_replaced_cells: bool,
    }
}

/// What [`Store::compact`] made.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compaction {
    /// Commits in the new store, which keep their numbers.
    pub commits: u64,
    /// Vintages left out.
    pub vintages_discarded: u64,
    /// Panel changes left out, or left without their cells.
    pub panel_changes_discarded: u64,
}

/// A panel's changes after the newest pin.
#[derive(Default)]
struct Unpinned {
    first_commit: u64,
    last_commit: u64,
    replaces_cells: bool,
    /// The squares that those of the changes which were passed so far wrote to.
    squares: BTreeSet<Square>,
}

struct Compactor<'a> {
    source: &'a View,
    pins: BTreeSet<u64>,
    drops: HashMap<Target, Vec<u64>>,
    /// The panels whose unpinned changes become one set of cells, at the last of them.
    flattened: HashMap<String, Unpinned>,
    /// For each target, the commit until which reads would need something that was discarded.
    discarded_until: HashMap<Target, u64>,
    /// The commits that kept something which a revert can undo.
    revertible: BTreeSet<u64>,
    report: Compaction,
}

impl Compactor<'_> {
    /// The commit from which on nothing shows what this commit said of a target.
    fn end(&self, target: &Target, commit: u64) -> Result<Option<u64>> {
        let dropped = |target: &Target| self.drops.get(target)?.iter().copied().find(|drop| *drop > commit);
        let (library, reverted) = match target {
            Target::Library(_) => (None, None),
            Target::Symbol { library, .. } => {
                (dropped(&Target::Library(library.clone())), self.source.commit_entry(commit)?.reverted_by)
            }
            Target::Panel(_) => (None, self.source.commit_entry(commit)?.reverted_by),
        };
        Ok([dropped(target), library, reverted].into_iter().flatten().min())
    }

    fn survey(&mut self, options: &CompactOptions) -> Result<()> {
        let (source, mut changes, mut with_lost_cells) = (self.source, Vec::new(), BTreeSet::new());
        for commit in 1..=source.head.commit {
            for_each_item(&source.read_commit(commit)?, |item| {
                let is_lost =
                    |part: &Record| matches!(part, Record::Cells(cells) if matches!(cells.chunk, ChunkPlace::Lost));
                if let Record::Panel(change) = &item.head
                    && item.parts.iter().any(is_lost)
                {
                    with_lost_cells.insert(change.name.clone());
                }
                match item.head {
                    Record::Drop(target) => self.drops.entry(target).or_default().push(commit),
                    Record::Panel(change) if options.discard_replaced_cells && Some(&commit) > self.pins.last() => {
                        let has = |is: fn(&PanelEdit) -> bool| change.edits.iter().any(is);
                        let overwrites = !item.parts.is_empty() && !has(|edit| matches!(edit, PanelEdit::AddTimes(_)));
                        let cuts = has(|edit| {
                            matches!(
                                edit,
                                PanelEdit::Reset { .. } | PanelEdit::KeepTimes(_) | PanelEdit::KeepSymbols(_)
                            )
                        });
                        changes.push((change.name, commit, overwrites || cuts));
                    }
                    _ => {}
                }
                Ok(())
            })?;
        }
        for (name, commit, replaces) in changes {
            if self.end(&Target::Panel(name.clone()), commit)?.is_none() {
                let panel =
                    self.flattened.entry(name).or_insert(Unpinned { first_commit: commit, ..Unpinned::default() });
                panel.replaces_cells |= replaces && commit > panel.first_commit;
                panel.last_commit = commit;
            }
        }
        // Flattening reads every cell, so a panel that salvage left with holes is copied whole.
        self.flattened.retain(|name, panel| panel.replaces_cells && !with_lost_cells.contains(name));
        Ok(())
    }

    /// Notes that something is left out here. The note stands in the same commit, so that damage cannot part the two.
    fn discard(&mut self, transaction: &mut Transaction, target: Target, from: u64, to: u64) -> Result<()> {
        let until = self.discarded_until.entry(target.clone()).or_default();
        if std::mem::replace(until, to.max(*until)) < to {
            transaction.record(Record::Discarded { target, from, to })
        } else {
            Ok(())
        }
    }

    /// Writes a vintage by what it states, where the rows that it restated may have been discarded.
    fn restate(&self, transaction: &mut Transaction, commit: u64, vintage: Vintage, parts: Vec<Record>) -> Result<()> {
        let mut stated = Vec::new();
        for part in parts {
            let Record::Rows(rows) = part else { continue };
            stated.extend(rows.restated.to_vec()?);
            if let Some(data) = rows.changed {
                let run = Run::parse(self.source.bytes(data)?)?;
                stated.extend(run.times()?.into_iter().chain(run.removed()?));
            }
        }
        stated.sort_unstable();
        let frame = self.source.stated_frame(&vintage, commit, &stated)?;
        let pieces = frame.map(|frame| transaction.pieces_for(&vintage, &frame)).transpose()?;
        transaction.copy_head(Record::Vintage(vintage))?;
        transaction.record_pieces(pieces.unwrap_or_default())
    }

    /// Logs a change of a flattened panel without its cells. The first one of the last commit gets them all.
    fn flatten(&mut self, transaction: &mut Transaction, commit: u64, name: String, item: Item) -> Result<()> {
        let resets = matches!(&item.head, Record::Panel(change) if matches!(change.edits.first(), Some(PanelEdit::Reset { .. })));
        transaction.copy_head(item.head)?;
        let (Some(open), Some(panel)) = (transaction.view.open_panel.clone(), self.flattened.get_mut(&name)) else {
            return Ok(());
        };
        if resets {
            panel.squares.clear();
        }
        panel.squares.extend(
            item.parts
                .iter()
                .filter_map(|part| if let Record::Cells(cells) = part { open.moment.square(cells) } else { None }),
        );
        if commit < panel.last_commit {
            self.report.panel_changes_discarded += 1;
            return transaction.record(Record::Discarded {
                target: Target::Panel(name),
                from: commit,
                to: panel.last_commit,
            });
        }
        let (entry, squares) = (self.source.panel(&name, NEWEST)?, Vec::from_iter(std::mem::take(&mut panel.squares)));
        let mut change = entry.latest;
        while let parent @ 1.. = self.source.change(entry.id, change)?.parent
            && self.source.change(entry.id, parent)?.commit == commit
        {
            change = parent;
        }
        transaction.seal(self.source, &self.source.moment(entry, change)?, &squares)?;
        self.flattened.remove(&name);

        Ok(())
    }

    fn copy(&mut self, transaction: &mut Transaction, commit: u64, item: Item) -> Result<()> {
        let Some(target) = target(&item.head) else {
            return match item.head {
                Record::Revert { commit } if !self.revertible.contains(&commit) => Ok(()),
                record => transaction.record(record),
            };
        };
        let end = self.end(&target, commit)?;
        if let Some(end) = end.filter(|end| self.pins.range(commit..*end).next().is_none()) {
            self.report.vintages_discarded += u64::from(matches!(target, Target::Symbol { .. }));
            self.report.panel_changes_discarded += u64::from(matches!(target, Target::Panel(_)));
            // Without its library, nothing in it is found anyway.
            return if matches!(target, Target::Library(_)) {
                Ok(())
            } else {
                self.discard(transaction, target, commit, end)
            };
        }
        if !matches!(target, Target::Library(_)) {
            self.revertible.insert(commit);
        }
        let lacks_its_base = self.discarded_until.get(&target).is_some_and(|until| *until >= commit);
        match (item.head, target) {
            (Record::Vintage(vintage), _) if lacks_its_base => self.restate(transaction, commit, vintage, item.parts),
            (head, Target::Panel(name))
                if end.is_none() && self.flattened.get(&name).is_some_and(|panel| commit >= panel.first_commit) =>
            {
                self.flatten(transaction, commit, name, Item { head, parts: item.parts })
            }
            (head, _) => transaction
                .copy_head(head)
                .and_then(|()| transaction.copy_parts(self.source, item.parts, |_, _, chunk| chunk.map(Some))),
        }
    }
}

impl Store {
    /// Writes a new store without what was dropped or reverted, and leaves this one untouched.
    ///
    /// Commits keep their numbers, and every pin reads as it does here. History that is left out is not found.
    pub fn compact(&self, destination: impl AsRef<Path>, options: &CompactOptions) -> Result<Compaction> {
        self.shared.read(|source| {
            let new = NewStore::create(self.path(), destination.as_ref(), &self.shared.options)?;
            let (pins, commits) = (source.pins()?.into_iter().map(|(_, commit)| commit).collect(), source.head.commit);
            let (drops, flattened, discarded_until, revertible) = Default::default();
            let mut compactor = Compactor {
                source,
                pins,
                drops,
                flattened,
                discarded_until,
                revertible,
                report: Compaction::default(),
            };
            compactor.survey(options)?;
            for number in 1..=commits {
                interrupt::progress(number as usize, commits as usize)?;
                let commit = source.read_commit(number)?;
                new.commit(commit.committed_at, |transaction| {
                    for_each_item(&commit, |item| compactor.copy(transaction, number, item))
                })?;
            }
            new.finish()?;
            Ok(Compaction { commits, ..compactor.report })
        })
    }
}
