//! Reading what is stored of panels: their changes, numbered from 1, and the chunks of each.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use vintagedb_format::log::{Cells, ChunkPlace, FileId, Record, Target};
use vintagedb_format::{Chunk, ColumnType};

use super::known::KnownFrom;
use super::moment::Moment;
use super::state::PanelState;
use super::time_block::Source;
use crate::schema::keys::{AxesKey, ChangeAsOfKey, ChangeKey, FileKey, TimesKnownKey};
use crate::schema::{
    Catalog, ChangeEntry, Entries, LayerEntry, NEWEST, PanelEntry, PanelId, Square, Vantage,
    not_known,
};
use crate::storage::State;
use crate::{Error, Result, Time};

/// A chunk that a record places in a file, or the damage that was found there.
pub(crate) struct ChunkInFile {
    pub file: FileId,
    pub offset: u64,
    pub chunk: Result<Chunk>,
}

/// Reads the panels of one state.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    state: &'a State,
}

impl<'a> Reader<'a> {
    pub fn new(state: &'a State) -> Self {
        Self { state }
    }

    pub(super) fn state(self) -> &'a State {
        self.state
    }

    fn entries(self) -> Entries<'a> {
        Entries::new(self.state)
    }

    pub(super) fn catalog(self) -> Catalog<'a> {
        Catalog::new(self.state)
    }

    /// Refuses a commit for which `compact` left out the panel's history.
    fn check_kept(self, name: &str, at: u64) -> Result<()> {
        self.catalog().check_kept(|| Target::Panel(name.into()), at)
    }

    /// The same for the commit of one of a panel's changes, at which it may have had another name.
    pub fn check_change_kept(self, id: PanelId, name: &str, commit: u64) -> Result<()> {
        self.check_kept(&self.catalog().name_at(id.0, name, commit)?, commit)
    }

    /// The names of the panels that a vantage shows.
    pub fn known_panels(self, vantage: Vantage) -> Result<Vec<String>> {
        let mut known = BTreeSet::new();
        for (name, entry) in self.catalog().panels(vantage.at)? {
            if self.knows(&entry, vantage)? {
                known.insert(name);
            }
        }
        // One whose history is discarded there existed, though nothing says since when.
        for target in self.catalog().discarded_at(vantage.at)? {
            match target {
                Target::Panel(name) if vantage.horizon.is_none() => drop(known.insert(name)),
                Target::Panel(name) if !known.contains(&name) => {
                    self.check_kept(&name, vantage.at)?
                }
                _ => {}
            }
        }
        Ok(Vec::from_iter(known))
    }

    pub fn find_known_panel(self, name: &str, vantage: Vantage) -> Result<Option<PanelEntry>> {
        match self.catalog().find_panel(name, vantage.at)? {
            Some(entry) if entry.exists() && self.knows(&entry, vantage)? => Ok(Some(entry)),
            _ => Ok(None),
        }
    }

    /// Discarded history is an error.
    pub fn known_panel(self, name: &str, vantage: Vantage) -> Result<PanelEntry> {
        self.check_kept(name, vantage.at)?;
        let Some(horizon) = vantage.horizon else {
            return self.catalog().panel(name, vantage.at);
        };
        match self.find_known_panel(name, vantage)? {
            Some(entry) => Ok(entry),
            None => Err(not_known(
                "panel",
                name,
                horizon,
                self.known_panels(vantage)?,
            )),
        }
    }

    fn knows(self, entry: &PanelEntry, vantage: Vantage) -> Result<bool> {
        Ok(self.last_known_change(entry, vantage.horizon)?.is_some())
    }

    /// The last change that was known at an as_of, or `None` before the first.
    pub(super) fn last_known_change(
        self,
        entry: &PanelEntry,
        as_of: Option<Time>,
    ) -> Result<Option<u64>> {
        let Some(as_of) = as_of else {
            return Ok(Some(entry.latest));
        };
        let history = self.change(entry.id, entry.latest)?.history;
        self.change_as_of(entry, history, as_of)
    }

    pub fn change(self, panel: PanelId, change: u64) -> Result<ChangeEntry> {
        let entry = self.entries().get(&ChangeKey { panel, change })?;
        entry.ok_or_else(|| Error::index("a panel's change is missing"))
    }

    /// The last change of a history that was known at an as_of, or `None` before the first.
    fn change_as_of(self, entry: &PanelEntry, history: u64, as_of: Time) -> Result<Option<u64>> {
        let key = |as_of, change| ChangeAsOfKey {
            panel: entry.id,
            history,
            as_of,
            change,
        };
        let known = key(i64::MIN, 0)..=key(as_of.nanos(), u64::MAX);
        for found in self.entries().range_back(known) {
            let change = found?.value()?;
            if entry.counts(change) {
                return Ok(Some(change));
            }
        }
        Ok(None)
    }

    /// The changes of a history whose as_ofs lie in a range, each with its as_of, oldest first.
    pub(super) fn changes_within(
        self,
        entry: &PanelEntry,
        as_ofs: RangeInclusive<i64>,
    ) -> Result<Vec<(i64, u64)>> {
        let history = self.change(entry.id, entry.latest)?.history;
        let key = |as_of, change| ChangeAsOfKey {
            panel: entry.id,
            history,
            as_of,
            change,
        };
        let mut changes = Vec::new();
        let keys = key(*as_ofs.start(), 0)..=key(*as_ofs.end(), u64::MAX);
        for found in self.entries().range(keys) {
            let ChangeAsOfKey { as_of, change, .. } = found?.key()?;
            if entry.counts(change) {
                changes.push((as_of, change));
            }
        }
        Ok(changes)
    }

    /// Each as_of at which a panel changes, rising. Under a rule that is one for each of its times.
    pub fn as_ofs(self, name: &str, at: u64) -> Result<Vec<i64>> {
        let entry = self.known_panel(name, Vantage::at(at))?;
        let mut as_ofs = BTreeSet::new();
        for (as_of, change) in self.changes_within(&entry, i64::MIN..=i64::MAX)? {
            as_ofs.insert(as_of);
            as_ofs.extend(self.times_known_from(entry.id, change)?);
        }
        Ok(Vec::from_iter(as_ofs))
    }

    /// When each of the times that a rule dates in a change is known.
    pub(super) fn times_known_from(self, panel: PanelId, change: u64) -> Result<Vec<i64>> {
        let key = |first, earlier| TimesKnownKey {
            panel,
            change,
            first,
            earlier,
        };
        let mut from = Vec::new();
        for found in (self.entries()).range(key(i64::MIN, 0)..=key(i64::MAX, u64::MAX)) {
            from.extend(found?.value()?.to_vec().map_err(Error::index)?);
        }
        Ok(from)
    }

    /// The panel after a change: its axes as they were last stored whole, and the edits since.
    pub fn moment(self, entry: PanelEntry, change: u64) -> Result<Moment> {
        let panel = entry.id;
        let made = self.change(panel, change)?;
        let stored = self.entries().get(&AxesKey {
            panel,
            change: made.base,
        })?;
        let first_replayed = made.base + u64::from(stored.is_some());
        let mut state = match stored {
            Some(stored) => {
                let state = self.state.clone();
                PanelState::from_stored(stored, Source { state, panel })?
            }
            None => PanelState::default(),
        };
        let key = |change| ChangeKey { panel, change };
        for found in self.entries().range(key(first_replayed)..key(change + 1)) {
            let found = found?;
            if entry.counts(found.key()?.change) {
                state.apply_all(&found.value()?.edits)?;
            }
        }
        Ok(Moment::new(entry, change, &made, state))
    }

    /// When the labels of a moment's last change are known, other than its times.
    pub(super) fn labels_known_from(self, moment: &Moment) -> Result<KnownFrom> {
        let edits = self.change(moment.entry.id, moment.change)?.edits;
        KnownFrom::of(&edits, &moment.state)
    }

    /// Takes out of a moment what a rule dates after an as_of.
    pub(super) fn leave_out_later(self, moment: &mut Moment, as_of: i64) -> Result<()> {
        let panel = moment.entry.id;
        let change = moment.change;
        let made = self.change(panel, change)?;
        KnownFrom::of(&made.edits, &moment.state)?
            .leave_out_later_labels(&mut moment.state, as_of)?;
        if made.ruled_times == 0 || made.last_as_of <= as_of {
            return Ok(());
        }
        let key = |first, earlier| TimesKnownKey {
            panel,
            change,
            first,
            earlier,
        };
        let mut known = 0;
        moment.as_of = made.as_of;
        let mut begun = self
            .entries()
            .range_back(key(i64::MIN, 0)..=key(as_of, u64::MAX));
        if let Some(found) = begun.next().transpose()? {
            let mut from = found.value()?.to_vec().map_err(Error::index)?;
            from.retain(|from| *from <= as_of);
            known = found.key()?.earlier + from.len() as u64;
            moment.as_of = from.last().copied().unwrap_or(made.as_of);
        }
        let times = &mut moment.state.time;
        times.keep(times.len() - (made.ruled_times - known) as usize)
    }

    /// The panel as it is now, if it exists.
    pub(super) fn latest_moment(self, name: &str) -> Result<Option<Moment>> {
        let entry = self.catalog().find_panel(name, NEWEST)?;
        let entry = entry.filter(PanelEntry::exists);
        entry.map(|entry| self.last_moment(entry)).transpose()
    }

    /// The cells that make up a square at a moment, oldest first.
    pub(super) fn layers_of(self, moment: &Moment, square: Square) -> Result<Vec<LayerEntry>> {
        self.layers_through(moment.change, moment, square)
    }

    /// The same after the moment's change or an earlier one.
    pub(super) fn layers_through(
        self,
        change: u64,
        moment: &Moment,
        square: Square,
    ) -> Result<Vec<LayerEntry>> {
        // The newest layer sorts first, so that the scan can end at a seal.
        let newest = moment.layer_key(square, change, u64::MAX);
        let oldest = moment.layer_key(square, 0, 0);
        let mut layers = Vec::new();
        for found in self.entries().range(newest..=oldest) {
            let found = found?;
            if !moment.entry.counts(found.key()?.by_change.0) {
                continue;
            }
            let layer = found.value()?;
            let is_seal = layer.cells.seals;
            layers.push(layer);
            if is_seal {
                break;
            }
        }
        layers.reverse();
        Ok(layers)
    }

    /// The layers that a square has got after a change and up to a moment, oldest first, each with
    /// the number of its change.
    pub(super) fn layers_after(
        self,
        change: u64,
        moment: &Moment,
        square: Square,
    ) -> Result<Vec<(u64, LayerEntry)>> {
        let newest = moment.layer_key(square, moment.change, u64::MAX);
        let first_earlier = moment.layer_key(square, change, u64::MAX);
        let mut layers = Vec::new();
        for found in self.entries().range(newest..first_earlier) {
            let found = found?;
            let by_change = found.key()?.by_change.0;
            if moment.entry.counts(by_change) {
                layers.push((by_change, found.value()?));
            }
        }
        layers.reverse();
        Ok(layers)
    }

    /// Every chunk file that a commit names.
    pub fn chunk_files(self) -> Result<Vec<FileId>> {
        let files = self.entries().range::<FileKey, _>(..);
        files.map(|found| found?.value()).collect()
    }

    /// A chunk with only its directory checked. A tile is checked when it is decoded.
    pub(super) fn chunk(self, cells: &Cells) -> Result<Chunk> {
        let chunk = match &cells.chunk {
            ChunkPlace::Lost => {
                return Err(not_found!(
                    "some of these cells were lost to damage, as salvage listed; read around \
                     them, or write them again with revise"
                ));
            }
            ChunkPlace::Log(data) => Chunk::parse(self.state.bytes(data.clone())?)?,
            ChunkPlace::File {
                file,
                offset,
                len,
                checksum,
            } => {
                let chunks = &self.state.files.chunks;
                let chunk = chunks.chunk(*file, *offset, *len, *checksum);
                chunk.or_else(|error| self.state.files.log.check_still_there().and(Err(error)))?
            }
        };
        let shape = chunk.shape();
        if shape.rows != cells.rows.count() || shape.columns != cells.columns.count() {
            let cause = "a chunk has another size than its record";
            return Err(self.chunk_damage(cells, vintagedb_format::Error::Malformed(cause)));
        }
        Ok(chunk)
    }

    /// A chunk with all its checksums checked.
    pub fn sound_chunk(self, cells: &Cells) -> Result<Chunk> {
        let chunk = self.chunk(cells)?;
        chunk
            .check_tiles()
            .map_err(|cause| self.chunk_damage(cells, cause))?;
        Ok(chunk)
    }

    /// The same for the chunk that a record has in a file, if it has one.
    pub fn chunk_in_file(self, record: &Record) -> Option<ChunkInFile> {
        let Record::Cells(cells) = record else {
            return None;
        };
        let ChunkPlace::File { file, offset, .. } = cells.chunk else {
            return None;
        };
        let chunk = self.sound_chunk(cells);
        // A pass over all chunks would otherwise end with all of them resident.
        self.state.files.chunks.unmap();
        Some(ChunkInFile {
            file,
            offset,
            chunk,
        })
    }

    /// Checks and decodes every tile of a chunk.
    pub fn check_chunk(self, moment: &Moment, cells: &Cells) -> Result<Chunk> {
        let chunk = self.chunk(cells)?;
        let Some(variable) = moment.state.variables.get(cells.variable as usize) else {
            return Err(corrupt!("cells name a variable that their panel lacks"));
        };
        let decoded = decode_every_tile(&chunk, variable.ty());
        // A pass over all chunks would otherwise end with all of them resident.
        self.state.files.chunks.unmap();
        decoded.map_err(|cause| self.chunk_damage(cells, cause))?;
        Ok(chunk)
    }

    pub(super) fn chunk_damage(self, cells: &Cells, cause: vintagedb_format::Error) -> Error {
        match cells.chunk {
            ChunkPlace::File { file, offset, .. } => {
                self.state.files.chunks.damage(file, offset, cause)
            }
            _ => corrupt!("a chunk in the log is damaged: {cause}"),
        }
    }
}

fn decode_every_tile(chunk: &Chunk, ty: &ColumnType) -> vintagedb_format::Result<()> {
    let mut room = Vec::new();
    for (down, across) in chunk.shape().each_tile() {
        (room, _) = chunk.tile(down, across, ty, room)?.into_words();
    }
    Ok(())
}
