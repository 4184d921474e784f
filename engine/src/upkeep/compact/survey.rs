//! The first pass of `compact`: what was dropped when, and which panels to flatten.

use std::collections::{BTreeSet, HashMap};

use vintagedb_format::log::{ChunkPlace, PanelEdit, Record, Target};

use crate::Result;
use crate::schema::{Catalog, Square};
use crate::store::Snapshot;
use crate::upkeep::rewrite::{Item, for_each_item};

/// A panel's changes after the newest pin.
#[derive(Default)]
pub(super) struct Unpinned {
    pub first_commit: u64,
    pub last_commit: u64,
    replaces_cells: bool,
    /// The squares that those of the changes which were passed so far wrote to.
    pub squares: BTreeSet<Square>,
}

/// One change to a panel after the newest pin.
struct UnpinnedChange {
    panel: String,
    commit: u64,
    replaces_cells: bool,
}

/// What has to be known of later commits before an earlier one can be copied.
pub(super) struct Survey<'a> {
    catalog: Catalog<'a>,
    /// The commits that pins name.
    pins: BTreeSet<u64>,
    /// The commits that dropped each target, rising.
    drops: HashMap<Target, Vec<u64>>,
    unpinned_changes: Vec<UnpinnedChange>,
    panels_with_lost_cells: BTreeSet<String>,
}

impl<'a> Survey<'a> {
    /// Reads the whole log.
    pub fn of(source: &'a Snapshot) -> Result<Self> {
        let catalog = source.catalog();
        let mut survey = Self {
            catalog,
            pins: catalog
                .pins()?
                .into_iter()
                .map(|(_, commit)| commit)
                .collect(),
            drops: HashMap::new(),
            unpinned_changes: Vec::new(),
            panels_with_lost_cells: BTreeSet::new(),
        };
        for commit in 1..=source.commit() {
            for_each_item(&catalog.read_commit(commit)?, |item| {
                survey.note(commit, item);
                Ok(())
            })?;
        }
        Ok(survey)
    }

    fn note(&mut self, commit: u64, item: Item) {
        match item.head {
            Record::Drop(target) => self.drops.entry(target).or_default().push(commit),
            Record::Panel(change) => {
                if item.additions.iter().any(is_lost) {
                    self.panels_with_lost_cells.insert(change.name.clone());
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

    /// The commit from which on nothing shows what this commit said of a target.
    pub fn end(&self, target: &Target, commit: u64) -> Result<Option<u64>> {
        let dropped = self.next_drop(target, commit);
        let library_dropped = match target {
            Target::Library(_) => return Ok(dropped),
            Target::Symbol { library, .. } => {
                self.next_drop(&Target::Library(library.clone()), commit)
            }
            Target::Panel(_) => None,
        };
        let reverted = self.catalog.commit_entry(commit)?.reverted_by;
        Ok([dropped, library_dropped, reverted]
            .into_iter()
            .flatten()
            .min())
    }

    fn next_drop(&self, target: &Target, after: u64) -> Option<u64> {
        let drops = self.drops.get(target)?;
        drops.iter().copied().find(|drop| *drop > after)
    }

    /// Whether a pin names a commit from `from` on and before `to`.
    pub fn has_pin(&self, from: u64, to: u64) -> bool {
        self.pins.range(from..to).next().is_some()
    }

    /// The panels that have replaced or cut cells since the newest pin.
    pub fn panels_to_flatten(&self) -> Result<HashMap<String, Unpinned>> {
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
            let panel = panels.entry(change.panel.clone()).or_insert(first);
            panel.replaces_cells |= change.replaces_cells && change.commit > panel.first_commit;
            panel.last_commit = change.commit;
        }
        // Flattening reads every cell, so a panel that salvage left with holes is copied whole.
        panels.retain(|name, panel| {
            panel.replaces_cells && !self.panels_with_lost_cells.contains(name)
        });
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
        PanelEdit::Reset { .. } | PanelEdit::KeepTimes(_) | PanelEdit::KeepSymbols(_)
    )
}
