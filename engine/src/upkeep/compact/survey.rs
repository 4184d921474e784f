//! The first pass of `compact`: what was dropped or renamed when, and which panels to flatten.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use vintagedb_format::log::{ChunkPlace, PanelEdit, Record, Target};

use crate::schema::Catalog;
use crate::store::View;
use crate::upkeep::rewrite::{Item, for_each_logged_item};
use crate::{Result, interrupt};

/// The commits of a panel's changes after the newest pin.
#[derive(Default)]
pub(super) struct Unpinned {
    pub first_commit: u64,
    pub last_commit: u64,
    replaces_cells: bool,
}

/// One change to a panel after the newest pin.
struct UnpinnedChange {
    panel: String,
    commit: u64,
    replaces_cells: bool,
}

/// What ends an item.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A vintage or a panel change ends when it is reverted or dropped.
    Change,
    /// Only a drop ends it. Later vintages use keys whatever is reverted, and metadata is too small
    /// to be worth a gap.
    Other,
}

impl Kind {
    pub fn of(item: &Item) -> Self {
        match item.head {
            Record::Vintage(_) | Record::FurtherVintage(_) | Record::Panel(_) => Self::Change,
            _ => Self::Other,
        }
    }
}

/// What becomes of a library, a symbol or a panel.
pub(super) struct Fate {
    pub last_name: String,
    pub dropped_by: Option<u64>,
}

/// A commit's taking a name away.
struct NameChange {
    commit: u64,
    /// `None` for a drop.
    new_name: Option<String>,
}

/// What has to be known of later commits before an earlier one can be copied.
pub(in crate::upkeep) struct Survey<'a> {
    catalog: Catalog<'a>,
    /// The commits that pins name.
    pins: BTreeSet<u64>,
    /// What took each name away, by rising commit.
    name_changes: HashMap<Target, Vec<NameChange>>,
    unpinned_changes: Vec<UnpinnedChange>,
    /// Each panel and commit with a chunk that salvage lost.
    lost_cells: Vec<(String, u64)>,
    /// By commit, those that it reverts.
    reverts: HashMap<u64, Vec<u64>>,
    /// By their last names, the panels whose unpinned changes are to become one set of cells.
    pub(super) flattened: HashMap<String, Unpinned>,
}

impl<'a> Survey<'a> {
    /// Reads the whole log.
    pub fn of(source: &'a View, discards_replaced_cells: bool) -> Result<Self> {
        let catalog = source.catalog();
        let mut survey = Self {
            catalog,
            pins: catalog
                .pins()?
                .into_iter()
                .map(|(_, commit)| commit)
                .collect(),
            name_changes: HashMap::new(),
            unpinned_changes: Vec::new(),
            lost_cells: Vec::new(),
            reverts: HashMap::new(),
            flattened: HashMap::new(),
        };
        for commit in 1..=source.commit() {
            interrupt::check()?;
            for_each_logged_item(&catalog.read_commit(commit)?, |item| {
                survey.note(commit, item);
                Ok(())
            })?;
        }
        if discards_replaced_cells {
            survey.flattened = survey.panels_to_flatten()?;
        }
        Ok(survey)
    }

    fn note(&mut self, commit: u64, item: Item) {
        match item.head {
            Record::Drop(target) => self.note_name_change(target, commit, None),
            Record::Rename { target, to } => self.note_name_change(target, commit, Some(to)),
            Record::Revert { commit: earlier } => {
                self.reverts.entry(commit).or_default().push(earlier)
            }
            Record::Panel(change) => {
                if item.additions.iter().any(is_lost) {
                    self.lost_cells.push((change.name.clone(), commit));
                }
                if self.pins.last().is_none_or(|newest| *newest < commit) {
                    self.unpinned_changes.push(UnpinnedChange {
                        replaces_cells: replaces_cells(&change.edits, &item.additions),
                        panel: change.name,
                        commit,
                    });
                }
            }
            _ => {}
        }
    }

    fn note_name_change(&mut self, target: Target, commit: u64, new_name: Option<String>) {
        let changes = self.name_changes.entry(target).or_default();
        changes.push(NameChange { commit, new_name });
    }

    /// The commit from which on nothing shows a vintage or a change that this commit made to a target.
    pub(super) fn end(&self, target: &Target, commit: u64) -> Result<Option<u64>> {
        let reverted = self.catalog.commit_entry(commit)?.reverted_by;
        Ok(self
            .fate(target, commit)
            .dropped_by
            .into_iter()
            .chain(reverted)
            .min())
    }

    /// Follows what had a name at a commit through its renames.
    pub(super) fn fate(&self, target: &Target, mut commit: u64) -> Fate {
        let mut target = target.clone();
        let mut dropped_by = None;
        while let Some((named, change)) = self.next_name_change(&target, commit) {
            let Some(new_name) = &change.new_name else {
                dropped_by = Some(change.commit);
                break;
            };
            target = target.after_rename(named, new_name);
            commit = change.commit;
        }
        Fate {
            last_name: target.name().into(),
            dropped_by,
        }
    }

    /// The first change after a commit to the name of a target or of its library, and whose it is.
    fn next_name_change(&self, target: &Target, commit: u64) -> Option<(&Target, &NameChange)> {
        let library = match target {
            Target::Symbol { library, .. } => Some(Target::Library(library.clone())),
            _ => None,
        };
        let next_of = |named: &Target| {
            let (named, changes) = self.name_changes.get_key_value(named)?;
            Some((named, changes.iter().find(|it| it.commit > commit)?))
        };
        let each = library.iter().chain([target]).filter_map(next_of);
        each.min_by_key(|(named, change)| (change.commit, *named))
    }

    /// The commits that showed an item of this commit, if it is to be left out.
    pub(super) fn gap(
        &self,
        target: &Target,
        commit: u64,
        kind: Kind,
    ) -> Result<Option<Range<u64>>> {
        let end = match kind {
            Kind::Change => self.end(target, commit)?,
            Kind::Other => self.fate(target, commit).dropped_by,
        };
        let gap = end.map(|end| commit..end);
        Ok(gap.filter(|gap| self.pins.range(gap.clone()).next().is_none()))
    }

    pub(super) fn reverted_by(&self, commit: u64) -> &[u64] {
        self.reverts.get(&commit).map_or(&[], Vec::as_slice)
    }

    /// The commits whose cells are flattened, if a panel's change of this commit is among them.
    pub(super) fn flattening(&self, target: &Target, commit: u64) -> Result<Option<&Unpinned>> {
        let unpinned = self.flattened.get(&self.fate(target, commit).last_name);
        let has_ended = self.end(target, commit)?.is_some();
        Ok(unpinned.filter(|it| !has_ended && commit >= it.first_commit))
    }

    /// The last names of the panels that salvage left with holes.
    pub(super) fn panels_with_holes(&self) -> HashSet<String> {
        let last_name = |(name, commit): &(String, u64)| {
            self.fate(&Target::Panel(name.clone()), *commit).last_name
        };
        self.lost_cells.iter().map(last_name).collect()
    }

    /// The panels that have replaced or cut cells since the newest pin, by their last names.
    fn panels_to_flatten(&self) -> Result<HashMap<String, Unpinned>> {
        let mut panels = HashMap::new();
        for change in &self.unpinned_changes {
            let target = Target::Panel(change.panel.clone());
            if self.end(&target, change.commit)?.is_some() {
                continue;
            }
            let first = Unpinned {
                first_commit: change.commit,
                ..Unpinned::default()
            };
            let panel = panels
                .entry(self.fate(&target, change.commit).last_name)
                .or_insert(first);
            panel.replaces_cells |= change.replaces_cells && change.commit > panel.first_commit;
            panel.last_commit = change.commit;
        }
        // Flattening reads every cell, so a panel that salvage left with holes is copied whole.
        let with_holes = self.panels_with_holes();
        panels.retain(|name, panel| panel.replaces_cells && !with_holes.contains(name));
        Ok(panels)
    }
}

fn is_lost(record: &Record) -> bool {
    matches!(record, Record::Cells(cells) if cells.chunk == ChunkPlace::Lost)
}

/// Whether a panel change with these edits and records of cells overwrites or cuts earlier cells.
fn replaces_cells(edits: &[PanelEdit], cells: &[Record]) -> bool {
    let appends = edits
        .iter()
        .any(|edit| matches!(edit, PanelEdit::AddTimes(_)));
    let overwrites = !cells.is_empty() && !appends;
    overwrites || edits.iter().any(cuts)
}

fn cuts(edit: &PanelEdit) -> bool {
    matches!(
        edit,
        PanelEdit::Reset { .. }
            | PanelEdit::KeepTimes(_)
            | PanelEdit::KeepSymbols(_)
            | PanelEdit::KeepLabels { .. }
    )
}
