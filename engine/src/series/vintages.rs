//! The vintages table: each vintage's provenance, and whether it counts.

use bincode::{Decode, Encode};
use vintagedb_format::key::Key;
use vintagedb_format::log::VintageColumn;

use super::Place;
use crate::index::{Table, decode};
use crate::view::View;
use crate::{Error, Result};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Encode, Decode)]
pub(crate) enum Status {
    Live,
    /// A forced vintage has its as_of.
    Replaced,
    Reverted,
}

#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct VintageEntry {
    pub place: Place,
    pub commit: u64,
    pub fetched_at: i64,
    pub reconstructed: bool,
    pub source: Option<String>,
    pub source_url: Option<String>,
    pub columns: Vec<VintageColumn>,
    /// The rows that it changed when it was committed.
    pub rows_changed: u64,
    /// The rows that it stated as they were. Not counted in replace mode.
    pub rows_restated: u64,
    /// The first and last valid_time that it stated.
    pub span: Option<(i64, i64)>,
    /// Its status from each later commit that changed it.
    pub changes: Vec<(u64, Status)>,
}

impl VintageEntry {
    /// `None` before its commit.
    pub fn status(&self, at: u64) -> Option<Status> {
        let changed = self.changes.iter().rfind(|(commit, _)| *commit <= at).map(|(_, status)| *status);
        changed.or((self.commit <= at).then_some(Status::Live))
    }

    pub fn is_live(&self, at: u64) -> bool {
        self.status(at) == Some(Status::Live)
    }
}

fn key(symbol: u64, place: Place) -> Key {
    place.key(Key::new(b'v').number(symbol))
}

fn version_key(symbol: u64, version: u64) -> Key {
    Key::new(b'n').number(symbol).number(version)
}

impl View {
    /// Every vintage from `start` up to, but without, `end`, whatever its status.
    pub fn vintages(&self, symbol: u64, start: Place, end: Place) -> impl Iterator<Item = Result<VintageEntry>> {
        self.index.scan(Table::Vintages, key(symbol, start), key(symbol, end)).map(|entry| decode(&entry?.1))
    }

    /// The vintages that count at a commit, from `start` up to, but without, `end`.
    pub fn live_vintages(&self, symbol: u64, start: Place, end: Place, at: u64) -> Result<Vec<VintageEntry>> {
        self.vintages(symbol, start, end)
            .filter(|entry| entry.as_ref().map_or(true, |entry| entry.is_live(at)))
            .collect()
    }

    /// The last vintage before `end` that counts at a commit.
    pub fn last_live_vintage(&self, symbol: u64, start: Place, end: Place, at: u64) -> Result<Option<VintageEntry>> {
        for entry in self.index.scan_back(Table::Vintages, key(symbol, start), key(symbol, end)) {
            let entry: VintageEntry = decode(&entry?.1)?;
            if entry.is_live(at) {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    pub fn vintage(&self, symbol: u64, version: u64) -> Result<VintageEntry> {
        let missing = || Error::index(format!("version {version} of a symbol is missing"));
        let as_of = self.index.get(Table::Vintages, &version_key(symbol, version))?.ok_or_else(missing)?;
        self.index.get(Table::Vintages, &key(symbol, Place { as_of, version }))?.ok_or_else(missing)
    }

    pub fn add_vintage(&mut self, symbol: u64, entry: &VintageEntry) {
        self.index.put(Table::Vintages, version_key(symbol, entry.place.version), &entry.place.as_of);
        self.update_vintage(symbol, entry);
    }

    pub fn update_vintage(&mut self, symbol: u64, entry: &VintageEntry) {
        self.index.put(Table::Vintages, key(symbol, entry.place), entry);
    }
}
