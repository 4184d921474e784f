//! The panels table: each panel's changes, numbered from 1, and the chunks that they wrote.

use std::sync::Arc;

use bincode::{Decode, Encode};
use vintagedb_format::key::{Key, KeyReader};
use vintagedb_format::log::{Cells, ChunkPlace, FileId, PanelChange, PanelEdit, Target};
use vintagedb_format::{limits, wire};

use super::state::{PanelState, Snapshot};
use crate::catalog::{at_commit, check_name};
use crate::error::some_of;
use crate::index::{Table, decode};
use crate::view::{NEWEST, View};
use crate::{Error, Result, Time};

/// A panel's entry in the catalog.
#[derive(Debug, Clone, Default, Encode, Decode)]
pub(crate) struct PanelEntry {
    pub id: u64,
    /// The number of changes, reverted ones included.
    changes: u64,
    /// The last change that is not reverted, or 0 where the panel does not exist.
    pub latest: u64,
    reverted: Vec<u64>,
    /// The last commit that changed the panel.
    pub commit: u64,
}

impl PanelEntry {
    pub fn counts(&self, change: u64) -> bool {
        change <= self.latest && self.reverted.binary_search(&change).is_err()
    }
}

#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct ChangeEntry {
    pub commit: u64,
    pub as_of: i64,
    /// The change that it builds on, or 0.
    pub parent: u64,
    /// The last change that emptied the panel.
    pub epoch: u64,
    /// The last change at which the state was stored whole, or the epoch.
    base: u64,
    edits: Vec<PanelEdit>,
}

/// A panel after one change.
#[derive(Debug, Clone, Default)]
pub(crate) struct Moment {
    pub entry: PanelEntry,
    pub change: u64,
    pub epoch: u64,
    pub as_of: i64,
    pub commit: u64,
    pub state: PanelState,
}

/// A square of the grid, for one variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Square {
    pub variable: u32,
    pub down: u32,
    pub across: u32,
}

/// The panel change whose cells are arriving.
#[derive(Clone)]
pub(crate) struct OpenPanel {
    pub name: Arc<str>,
    pub moment: Arc<Moment>,
    records: u64,
}

impl Moment {
    fn key(&self, square: Square) -> Key {
        let parts = [self.entry.id, self.epoch, square.variable.into(), square.down.into(), square.across.into()];
        parts.into_iter().fold(Key::new(b'k'), Key::number)
    }

    /// The square that cells lie in, if they lie in one and fit the panel.
    pub fn square(&self, cells: &Cells) -> Option<Square> {
        let along = |slots: &vintagedb_format::log::Stretches, side: u32| {
            let square = slots.iter().next()? / side;
            let is_inside = slots.count() <= side as usize && slots.iter().all(|slot| slot / side == square);
            (is_inside && slots.iter().is_sorted_by(|slot, next| slot < next)).then_some(square)
        };
        self.state.variables.get(cells.variable as usize)?;
        Some(Square {
            variable: cells.variable,
            down: along(&cells.rows, self.state.grid.0)?,
            across: along(&cells.columns, self.state.grid.1)?,
        })
    }
}

fn change_key(letter: u8, panel: u64, change: u64) -> Key {
    Key::new(letter).number(panel).number(change)
}

fn file_key(file: FileId) -> Key {
    Key::new(b'f').number(file.0).number(file.1)
}

impl View {
    /// The panel's entry, even where all its changes are reverted.
    pub fn find_panel(&self, name: &str, at: u64) -> Result<Option<PanelEntry>> {
        self.lookup(Key::new(b'p'), name, at)
    }

    pub fn bind_panel(&mut self, name: &str, entry: Option<&PanelEntry>) {
        self.bind(Key::new(b'p'), name, entry);
    }

    pub fn panels(&self, at: u64) -> Result<Vec<(String, PanelEntry)>> {
        let mut panels = self.named::<PanelEntry>(Key::new(b'p'), at)?;
        panels.retain(|(_, entry)| entry.latest > 0);
        Ok(panels)
    }

    pub fn panel(&self, name: &str, at: u64) -> Result<PanelEntry> {
        let Some(entry) = self.find_panel(name, at)?.filter(|entry| entry.latest > 0) else {
            let names = some_of(self.panels(at)?.iter().map(|(name, _)| format!("{name:?}")));
            return Err(not_found!(
                "there is no panel {name:?}{} (the panels are: {names}); write or append creates one",
                at_commit(at)
            ));
        };
        Ok(entry)
    }

    pub fn change(&self, panel: u64, change: u64) -> Result<ChangeEntry> {
        self.index
            .get(Table::Panels, &change_key(b'e', panel, change))?
            .ok_or_else(|| Error::index("a panel's change is missing"))
    }

    /// The last change that was known at an as_of, or `None` before the first.
    pub fn change_as_of(&self, entry: &PanelEntry, as_of: Time) -> Result<Option<u64>> {
        let prefix = Key::new(b'a').number(entry.id);
        for found in self.index.scan_back(Table::Panels, prefix.clone(), prefix.time(as_of.nanos()).after()) {
            let change = decode(&found?.1)?;
            if entry.counts(change) {
                return Ok(Some(change));
            }
        }
        Ok(None)
    }

    pub fn moment(&self, entry: PanelEntry, change: u64) -> Result<Moment> {
        let ChangeEntry { commit, as_of, epoch, base, .. } = self.change(entry.id, change)?;
        let snapshot = self.index.get::<Snapshot>(Table::Panels, &change_key(b's', entry.id, base))?;
        let first = base + u64::from(snapshot.is_some());
        let mut state = snapshot.map(PanelState::restore).transpose()?.unwrap_or_default();
        for found in
            self.index.scan(Table::Panels, change_key(b'e', entry.id, first), change_key(b'e', entry.id, change + 1))
        {
            let (key, value) = found?;
            let mut key = KeyReader::new(&key);
            if entry.counts(key.number().and(key.number())?) {
                decode::<ChangeEntry>(&value)?.edits.iter().try_for_each(|edit| state.apply(edit))?;
            }
        }
        Ok(Moment { entry, change, epoch, as_of, commit, state })
    }

    /// The panel as it is now, if it exists.
    pub fn latest_moment(&self, name: &str) -> Result<Option<Moment>> {
        let entry = self.find_panel(name, NEWEST)?.filter(|entry| entry.latest > 0);
        entry.map(|entry| self.moment(entry.clone(), entry.latest)).transpose()
    }

    /// The cells that make up a square at a moment, oldest first.
    pub fn layers_of(&self, moment: &Moment, square: Square) -> Result<Vec<Cells>> {
        let (prefix, mut layers) = (moment.key(square), Vec::<Cells>::new());
        // Keys hold the change inverted, so that the newest comes first and the scan ends at a seal.
        for found in self.index.scan(Table::Panels, prefix.clone().number(!moment.change), prefix.clone().after()) {
            let (key, value) = found?;
            if moment.entry.counts(!KeyReader::new(&key[prefix.as_ref().len() - 1..]).number()?) {
                layers.push(decode(&value)?);
            }
            if layers.last().is_some_and(|cells| cells.seals) {
                break;
            }
        }
        layers.reverse();
        Ok(layers)
    }

    /// Every chunk file that a commit names.
    pub fn chunk_files(&self) -> Result<Vec<FileId>> {
        self.index.scan_prefix(Table::Panels, Key::new(b'f')).map(|found| decode(&found?.1)).collect()
    }

    pub fn apply_panel(&mut self, record: PanelChange) -> Result<()> {
        check_name("panel", &record.name)?;
        let mut entry = match self.find_panel(&record.name, NEWEST)? {
            Some(entry) => entry,
            None => PanelEntry { id: self.new_id()?, ..PanelEntry::default() },
        };
        let (id, parent, change, commit) = (entry.id, entry.latest, entry.changes + 1, self.next_commit());
        let before = (parent > 0).then(|| self.change(id, parent)).transpose()?;
        if let Some(last) = before.as_ref().filter(|last| record.as_of < last.as_of) {
            let (commit, [as_of, last]) = (last.commit, [record.as_of, last.as_of].map(Time::from_nanos));
            return Err(invalid!(
                "as_of {as_of} precedes the panel's last, {last}; give a later one, or revert commit {commit} if it was misdated"
            ));
        }
        let resets = |edit: &PanelEdit| matches!(edit, PanelEdit::Reset { .. });
        let (epoch, mut base, mut state) = match before {
            _ if record.edits.iter().skip(1).any(resets) => {
                return Err(invalid!("a panel is emptied in the middle of a change"));
            }
            _ if record.edits.first().is_some_and(resets) => (change, change, PanelState::default()),
            Some(before) => (before.epoch, before.base, self.moment(entry.clone(), parent)?.state),
            None => return Err(invalid!("a change names a panel that does not exist")),
        };
        record.edits.iter().try_for_each(|edit| state.apply(edit))?;
        // A snapshot costs what the axes do, so it waits for an operation that adds times, and is rarer for long axes.
        let adds_times = record.edits.iter().any(|edit| matches!(edit, PanelEdit::AddTimes(_)));
        let due = self.tuning().snapshot_changes.max((state.time.len() + state.symbol.len()) / 1024)
            * if adds_times { 1 } else { 16 };
        if change - base >= due as u64 {
            let snapshot = state.snapshot()?;
            if wire::encode(&snapshot).len() <= limits::RECORD_BYTES {
                self.index.put(Table::Panels, change_key(b's', id, change), &snapshot);
                base = change;
            }
        }
        let as_of = record.as_of;
        self.index.put(
            Table::Panels,
            change_key(b'e', id, change),
            &ChangeEntry { commit, as_of, parent, epoch, base, edits: record.edits },
        );
        self.index.put(Table::Panels, Key::new(b'a').number(id).time(as_of).number(change), &change);
        (entry.changes, entry.latest, entry.commit) = (change, change, commit);
        self.bind_panel(&record.name, Some(&entry));
        self.open_panel = Some(OpenPanel {
            name: record.name.into(),
            moment: Arc::new(Moment { entry, change, epoch, as_of, commit, state }),
            records: 0,
        });
        Ok(())
    }

    pub fn apply_cells(&mut self, open: OpenPanel, cells: Cells) -> Result<()> {
        let square = open.moment.square(&cells).ok_or_else(|| invalid!("cells do not fit their panel"))?;
        if let ChunkPlace::File { file, .. } = cells.chunk {
            self.index.put(Table::Panels, file_key(file), &file);
        }
        self.index.put(
            Table::Panels,
            open.moment.key(square).number(!open.moment.change).number(!open.records),
            &cells,
        );
        self.open_panel = Some(OpenPanel { records: open.records + 1, ..open });
        Ok(())
    }

    /// Makes what a commit did to a panel count as never done.
    pub fn revert_panel(&mut self, commit: u64, name: &str) -> Result<()> {
        // A panel that was dropped since has nothing left to revert, even if its name is in use again.
        let then = self.find_panel(name, commit)?.map(|entry| entry.id);
        let Some(mut entry) = self.find_panel(name, NEWEST)?.filter(|entry| Some(entry.id) == then) else {
            return Ok(());
        };
        while entry.latest > 0 {
            let latest = self.change(entry.id, entry.latest)?;
            if latest.commit > commit {
                return Err(invalid!(
                    "panel {name:?} has changed since commit {commit}; revert commit {} first",
                    latest.commit
                ));
            }
            if latest.commit < commit {
                break;
            }
            entry.reverted.push(std::mem::replace(&mut entry.latest, latest.parent));
        }
        if entry.latest > 0 {
            let kept = self.check_kept(|| Target::Panel(name.into()), self.change(entry.id, entry.latest)?.commit);
            kept.map_err(|error| {
                if error.is_in_index() { error } else { invalid!("commit {commit} cannot be reverted: {error}") }
            })?;
        }
        entry.reverted.sort_unstable();
        entry.commit = self.next_commit();
        self.bind_panel(name, Some(&entry));
        Ok(())
    }
}
