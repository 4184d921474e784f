//! The index: ordered tables that are derived from the log.
//!
//! It has two layers. A *generation* is a RocksDB database that nobody changes once it is published,
//! so any number of processes open it at once. Over it lie the entries of later commits, in a
//! persistent map. Cloning an index is therefore a snapshot, and dropping the clone is a rollback.

pub(crate) mod acknowledged;
pub(crate) mod database;
mod generation;
mod scan;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use imbl::OrdMap;
use vintagedb_format::key::Key;
use vintagedb_format::wire;

use crate::disk::Disk;
use crate::{Error, Result};
pub(crate) use generation::{Generation, Seal, clear_stale, published, retire};
pub(crate) use scan::Scan;

pub(crate) const DIR: &str = "index";

/// A column family.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Family {
    Catalog,
    Rows,
    Images,
    Vintages,
    Panels,
}

impl Family {
    pub const ALL: [Self; 5] = [Self::Catalog, Self::Rows, Self::Images, Self::Vintages, Self::Panels];

    pub fn name(self) -> &'static str {
        ["catalog", "rows", "images", "vintages", "panels"][self as usize]
    }
}

/// Entries over a generation. `None` hides the generation's entry.
type Recent = OrdMap<Key, Option<Bytes>>;

/// What an entry costs in memory besides its bytes.
const ENTRY_OVERHEAD_BYTES: usize = 160;

#[derive(Clone, Default)]
pub(crate) struct Index {
    base: Option<Arc<Generation>>,
    recent: [Recent; Family::ALL.len()],
    recent_bytes: usize,
}

pub(crate) fn decode<T: bincode::Decode<()>>(value: &[u8]) -> Result<T> {
    wire::decode_large(value).map_err(Error::index)
}

impl Index {
    pub fn over(base: Generation) -> Self {
        Self { base: Some(Arc::new(base)), ..Self::default() }
    }

    pub fn base(&self) -> Option<&Generation> {
        self.base.as_deref()
    }

    pub fn recent_entries(&self) -> usize {
        self.recent.iter().map(OrdMap::len).sum()
    }

    pub fn recent_bytes(&self) -> usize {
        self.recent_bytes
    }

    pub fn get<T: bincode::Decode<()>>(&self, table: Family, key: &Key) -> Result<Option<T>> {
        match (self.recent[table as usize].get(key), &self.base) {
            (Some(value), _) => value.as_deref().map(decode).transpose(),
            (None, Some(base)) => base.get(table, key.as_ref())?.as_deref().map(decode).transpose(),
            (None, None) => Ok(None),
        }
    }

    fn set(&mut self, table: Family, key: Key, value: Option<Vec<u8>>) {
        self.recent_bytes += ENTRY_OVERHEAD_BYTES + key.as_ref().len() + value.as_ref().map_or(0, Vec::len);
        self.recent[table as usize].insert(key, value.map(|bytes| Bytes::from(bytes.into_boxed_slice())));
    }

    pub fn put<T: bincode::Encode>(&mut self, table: Family, key: Key, value: &T) {
        self.set(table, key, Some(wire::encode(value)));
    }

    pub fn delete(&mut self, table: Family, key: Key) {
        self.set(table, key, None);
    }

    /// The entries from `start` up to, but without, `end`.
    pub fn scan(&self, table: Family, start: Key, end: Key) -> Scan<'_> {
        Scan::new(self, table, start, end, false)
    }

    /// The same entries, last first.
    pub fn scan_back(&self, table: Family, start: Key, end: Key) -> Scan<'_> {
        Scan::new(self, table, start, end, true)
    }

    /// The entries whose keys start with `prefix`.
    pub fn scan_prefix(&self, table: Family, prefix: Key) -> Scan<'_> {
        self.scan(table, prefix.clone(), prefix.after())
    }

    /// Every entry of a table.
    pub fn scan_all(&self, table: Family) -> Scan<'_> {
        self.scan(table, Key::new(0), Key::new(u8::MAX))
    }

    /// Puts a value that holds from this commit on.
    pub fn put_from<T: bincode::Encode>(&mut self, table: Family, key: Key, commit: u64, value: &T) {
        self.put(table, key.number(!commit), value);
    }

    /// The value that [`Self::put_from`] had put by this commit.
    pub fn get_at<T: bincode::Decode<()>>(&self, table: Family, key: Key, commit: u64) -> Result<Option<T>> {
        let newest = self.scan(table, key.clone().number(!commit), key.after()).next().transpose()?;
        newest.map(|(_, value)| decode(&value)).transpose()
    }

    /// The same entries, all of them on disk in `dir`, and found there by other processes.
    pub fn publish(&self, disk: &dyn Disk, dir: &Path, seal: Seal) -> Result<Self> {
        Ok(Self::over(generation::write(self, dir, seal)?.publish(disk)?))
    }

    /// The same entries, all of them on disk in `dir`, for this process alone.
    pub fn spill(&self, dir: &Path, seal: Seal) -> Result<Self> {
        Ok(Self::over(generation::write(self, dir, seal)?.keep_private()?))
    }
}
