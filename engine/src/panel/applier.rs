//! What the records about panels do to the index.

use std::sync::Arc;

use vintagedb_format::log::{Cells, ChunkPlace, FileId, PanelChange, PanelEdit};
use vintagedb_format::{Numbers, limits, wire};

use super::edits::is_reset;
use super::growth::{only_appends, only_grows};
use super::known::KnownFrom;
use super::moment::Moment;
use super::reader::Reader;
use super::state::PanelState;
use crate::names::check_name;
use crate::schema::keys::{
    AxesKey, ChangeAsOfKey, ChangeKey, FileKey, PanelKey, PanelKeys, TimesKey, TimesKnownKey,
};
use crate::schema::{ChangeEntry, EntriesMut, LayerEntry, NEWEST, PanelEntry, PanelId};
use crate::{Result, Time};

/// The panel change whose cells are arriving.
#[derive(Clone)]
pub(crate) struct OpenPanel {
    pub name: Arc<str>,
    pub moment: Arc<Moment>,
    /// How many records of cells have arrived.
    records: u64,
}

/// What a change builds on. The numbers are as in [`ChangeEntry`].
struct Basis {
    history: u64,
    epoch: u64,
    base: u64,
    appended_from: u64,
    grown_from: u64,
    state: PanelState,
}

/// Writes the panels' entries for the commit that is being applied.
pub(crate) struct Applier<'a>(EntriesMut<'a, PanelKeys>);

impl<'a> Applier<'a> {
    pub fn new(entries: EntriesMut<'a, PanelKeys>) -> Self {
        Self(entries)
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(self.0.state())
    }

    fn bind(&mut self, name: &str, entry: Option<PanelEntry>) {
        let key = PanelKey {
            name: name.into(),
            since: self.0.since_now(),
        };
        self.0.put(&key, &entry);
    }

    /// Applies the edits of a change, and opens it for its cells.
    pub fn change(&mut self, record: PanelChange) -> Result<OpenPanel> {
        check_name("panel", &record.name)?;
        let mut entry = self.held_or_new_entry(&record.name)?;
        let panel = entry.id;
        let change = entry.changes + 1;

        let Basis {
            history,
            epoch,
            mut base,
            appended_from,
            grown_from,
            mut state,
        } = self.basis(&entry, &record)?;
        state.apply_all(&record.edits)?;
        let as_of = record.as_of;
        let known = KnownFrom::of(&record.edits, &state)?;
        self.put_known_times(panel, change, &known.times)?;
        let mut edits = record.edits;
        edits.retain(|edit| !matches!(edit, PanelEdit::TimesKnown(_)));
        if self.are_axes_due(change - base, &state, &edits)
            && self.put_axes(panel, change, &state)?
        {
            base = change;
            edits.retain(|edit| matches!(edit, PanelEdit::LabelsKnown { .. }));
        }

        let commit = self.0.state().next_commit();
        let made = ChangeEntry {
            commit,
            as_of,
            last_as_of: known.times.last().map_or(as_of, |last| as_of.max(*last)),
            history,
            parent: entry.latest,
            epoch,
            base,
            appended_from,
            grown_from,
            times: state.time.len() as u64,
            slots_across: state.across.iter().map(|axis| axis.next_slot).collect(),
            variables: state.variables.len() as u64,
            ruled_times: known.times.len() as u64,
            edits,
        };
        self.0.put(&ChangeKey { panel, change }, &made);
        self.0.put(
            &ChangeAsOfKey {
                panel,
                history,
                as_of,
                change,
            },
            &change,
        );

        entry.changes = change;
        entry.latest = change;
        entry.commit = commit;
        self.bind(&record.name, Some(entry.clone()));
        Ok(OpenPanel {
            name: record.name.into(),
            moment: Arc::new(Moment::new(entry, change, &made, state)),
            records: 0,
        })
    }

    /// Makes a name stand for a panel, even if compaction has left out all its changes.
    pub fn give_id(&mut self, name: &str) -> Result<()> {
        check_name("panel", name)?;
        let entry = self.held_or_new_entry(name)?;
        self.bind(name, Some(entry));
        Ok(())
    }

    fn held_or_new_entry(&mut self, name: &str) -> Result<PanelEntry> {
        if let Some(entry) = self.reader().catalog().find_panel(name, NEWEST)? {
            return Ok(entry);
        }
        Ok(PanelEntry {
            id: PanelId(self.0.new_id()?),
            ..PanelEntry::default()
        })
    }

    /// Refuses a change that cannot follow the panel's latest.
    fn basis(&self, entry: &PanelEntry, record: &PanelChange) -> Result<Basis> {
        let change = entry.changes + 1;
        let resets = record.edits.first().is_some_and(is_reset);
        let is_ruled = |edit: &PanelEdit| matches!(edit, PanelEdit::TimesKnown(_));
        let starts_history = resets && record.edits.iter().any(is_ruled);
        let mut parent = None;
        if entry.exists() && !starts_history {
            let latest = self.reader().change(entry.id, entry.latest)?;
            check_not_before(record.as_of, &latest)?;
            parent = Some(latest);
        }
        if record.edits.iter().skip(1).any(is_reset) {
            return Err(invalid!("a panel is emptied in the middle of a change"));
        }
        if resets {
            let history = parent.map_or(0, |parent| parent.history);
            return Ok(Basis {
                history: if starts_history { change } else { history },
                epoch: change,
                base: change,
                appended_from: change,
                grown_from: change,
                state: PanelState::default(),
            });
        }
        let Some(parent) = parent else {
            return Err(invalid!("a change names a panel that does not exist"));
        };
        let moment = self.reader().moment(entry.clone(), entry.latest)?;
        Ok(Basis {
            history: parent.history,
            epoch: parent.epoch,
            base: parent.base,
            appended_from: match only_appends(record) {
                true => parent.appended_from,
                false => change,
            },
            grown_from: match only_grows(&moment.state, &record.edits)? {
                true => parent.grown_from,
                false => change,
            },
            state: moment.state,
        })
    }

    /// Whether a change is to store the axes whole, so many changes after they last were.
    ///
    /// That costs what the axes other than time do, so it is rarer where those are long, and mostly
    /// waits for an operation that adds times.
    fn are_axes_due(&self, changes: u64, state: &PanelState, edits: &[PanelEdit]) -> bool {
        let tuning = self.0.state().tuning();
        let labels: usize = state.axes().map(|axis| state.axis(axis).len()).sum();
        let spacing = tuning.snapshot_changes.max(labels / 1024) as u64;
        let added_times = edits.iter().map(|edit| match edit {
            PanelEdit::AddTimes(times) => times.count(),
            _ => 0,
        });
        match added_times.sum::<usize>() {
            0 => changes >= 16 * spacing,
            added => changes >= spacing || added > tuning.time_block_labels,
        }
    }

    /// Returns false where they are too large for an entry.
    fn put_axes(&mut self, panel: PanelId, change: u64, state: &PanelState) -> Result<bool> {
        let block_size = self.0.state().tuning().time_block_labels;
        let (axes, blocks) = state.to_stored(change, block_size)?;
        if wire::encode(&axes).len() > limits::RECORD_BYTES {
            return Ok(false);
        }
        self.0.put(&AxesKey { panel, change }, &axes);
        for (number, block) in (0..).zip(&blocks) {
            let key = TimesKey {
                panel,
                change,
                number,
            };
            self.0.put(&key, block);
        }
        Ok(true)
    }

    fn put_known_times(&mut self, panel: PanelId, change: u64, from: &[i64]) -> Result<()> {
        let block_size = self.0.state().tuning().time_block_labels;
        for (earlier, block) in (0..).step_by(block_size).zip(from.chunks(block_size)) {
            let key = TimesKnownKey {
                panel,
                change,
                first: block[0],
                earlier,
            };
            self.0.put(&key, &Numbers::new(block)?);
        }
        Ok(())
    }

    /// Lays cells over their square, as part of the open change.
    pub fn cells(&mut self, mut open: OpenPanel, cells: Cells) -> Result<OpenPanel> {
        let Some(square) = open.moment.square(&cells) else {
            return Err(invalid!("cells do not fit their panel"));
        };
        if let ChunkPlace::File { file, .. } = cells.chunk {
            let FileId(commit, number) = file;
            self.0.put(&FileKey { commit, number }, &file);
        }
        if !open.moment.state.variables[square.variable as usize]
            .spec
            .on_time
        {
            self.end_appends(&open.moment)?;
        }
        let key = open
            .moment
            .layer_key(square, open.moment.change, open.records);
        let ty = open.moment.state.variables[square.variable as usize]
            .ty()
            .clone();
        self.0.put(&key, &LayerEntry { cells, ty });
        open.records += 1;
        Ok(open)
    }

    /// Notes that a change does more than append times, whatever its operation.
    fn end_appends(&mut self, moment: &Moment) -> Result<()> {
        let panel = moment.entry.id;
        let change = moment.change;
        let mut made = self.reader().change(panel, change)?;
        if made.appended_from != change {
            made.appended_from = change;
            self.0.put(&ChangeKey { panel, change }, &made);
        }
        Ok(())
    }

    /// Makes what a commit did to a panel count as never done.
    pub fn revert(&mut self, commit: u64, name: &str) -> Result<()> {
        let catalog = self.reader().catalog();
        let Some(then) = catalog.find_panel(name, commit)? else {
            return Ok(());
        };
        let name = &catalog.name_at(then.id.0, name, NEWEST)?;
        let now = catalog.find_panel(name, NEWEST)?;
        // A panel that was dropped since has nothing left to revert, even if its name is in use
        // again.
        let Some(mut entry) = now.filter(|entry| entry.id == then.id) else {
            return Ok(());
        };
        while entry.exists() {
            let latest = self.reader().change(entry.id, entry.latest)?;
            if latest.commit > commit {
                return Err(invalid!(
                    "panel {name:?} has changed since commit {commit}; revert commit {} first",
                    latest.commit
                ));
            }
            if latest.commit < commit {
                self.check_can_return_to(entry.id, name, latest.commit, commit)?;
                break;
            }
            entry.reverted.push(entry.latest);
            entry.latest = latest.parent;
        }
        entry.reverted.sort_unstable();
        entry.commit = self.0.state().next_commit();
        self.bind(name, Some(entry));
        Ok(())
    }

    fn check_can_return_to(
        &self,
        id: PanelId,
        name: &str,
        earlier: u64,
        reverted: u64,
    ) -> Result<()> {
        match self.reader().check_change_kept(id, name, earlier) {
            Err(error) if !error.is_in_index() => {
                Err(invalid!("commit {reverted} cannot be reverted: {error}"))
            }
            checked => checked,
        }
    }

    pub fn drop_panel(&mut self, name: &str) {
        self.bind(name, None);
    }

    /// Makes a name stand for the panel that another stood for, if any. Returns its id.
    pub fn move_panel(&mut self, from: &str, to: &str) -> Result<Option<u64>> {
        check_name("panel", to)?;
        let held = self.reader().catalog().find_panel(from, NEWEST)?;
        let id = held.as_ref().map(|held| held.id.0);
        self.bind(from, None);
        self.bind(to, held);
        Ok(id)
    }
}

fn check_not_before(as_of: i64, latest: &ChangeEntry) -> Result<()> {
    if as_of >= latest.last_as_of {
        return Ok(());
    }
    Err(invalid!(
        "as_of {} precedes the panel's last, {}; give a later one, or revert commit {} if it was \
         misdated",
        Time::from_nanos(as_of),
        Time::from_nanos(latest.last_as_of),
        latest.commit
    ))
}
