//! The index: ordered maps that are derived from the log.
//!
//! It has two layers. A *generation* is a RocksDB database that nobody changes once it is
//! published, so any number of processes open it at once. Over it lie the entries of later commits,
//! in a persistent map. Cloning an index is therefore a snapshot, and dropping the clone is a
//! rollback.

pub(crate) mod acknowledged;
mod cursors;
pub(super) mod database;
mod directories;
mod family;
mod generation;
mod merge;
mod scan;
mod seal;
mod writer;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use imbl::OrdMap;
use vintagedb_format::key::Key;
use vintagedb_format::wire;

use super::disk::Disk;
use crate::{Error, Result, work};
pub(crate) use directories::{Published, clear_stale, openable, published, retire};
pub(crate) use family::Family;
use family::Recent;
pub(crate) use generation::Generation;
pub(crate) use merge::Merger;
use scan::Direction;
pub(crate) use scan::Scan;
pub(crate) use seal::Seal;
use writer::Unpublished;

pub(crate) const DIR: &str = "index";

/// What an entry costs in memory besides its bytes.
const ENTRY_OVERHEAD_BYTES: usize = 160;

/// Room in which most values are encoded without growing it.
const USUAL_VALUE_BYTES: usize = 512;

#[derive(Clone, Default)]
pub(crate) struct Index {
    base: Option<Arc<Generation>>,
    recent: Recent,
    recent_bytes: usize,
}

/// The structure in an entry's value.
pub(crate) fn decode<T: bincode::Decode<()>>(value: &[u8]) -> Result<T> {
    wire::decode_large(value).map_err(Error::index)
}

fn decode_found<T: bincode::Decode<()>>(value: Option<&[u8]>) -> Result<Option<T>> {
    work::count_entry(value.map_or(0, <[u8]>::len));
    value.map(decode).transpose()
}

impl Index {
    /// A generation's entries, with nothing over them yet.
    pub fn over(base: Generation) -> Self {
        Self {
            base: Some(Arc::new(base)),
            ..Self::default()
        }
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

    pub fn get<T: bincode::Decode<()>>(&self, family: Family, key: &Key) -> Result<Option<T>> {
        if let Some(value) = self.recent[family as usize].get(key) {
            return decode_found(value.as_deref());
        }
        match &self.base {
            Some(base) => decode_found(base.get(family, key)?.as_deref()),
            None => decode_found(None),
        }
    }

    pub fn put<T: bincode::Encode>(&mut self, family: Family, key: Key, value: &T) {
        let mut bytes = Vec::with_capacity(USUAL_VALUE_BYTES);
        wire::put(&mut bytes, value);
        // A copy has no spare room.
        self.set(family, key, Some(Bytes::copy_from_slice(&bytes)));
    }

    pub fn delete(&mut self, family: Family, key: Key) {
        self.set(family, key, None);
    }

    fn set(&mut self, family: Family, key: Key, value: Option<Bytes>) {
        let fixed_bytes = ENTRY_OVERHEAD_BYTES + key.len();
        let size = |value: &Option<Bytes>| fixed_bytes + value.as_ref().map_or(0, Bytes::len);
        work::count_entry(value.as_ref().map_or(0, Bytes::len));
        self.recent_bytes += size(&value);
        if let Some(replaced) = self.recent[family as usize].insert(key, value) {
            self.recent_bytes -= size(&replaced);
        }
    }

    /// The entries from `start` up to, but without, `end`.
    pub fn scan(&self, family: Family, start: Key, end: Key) -> Scan<'_> {
        Scan::new(
            &self.recent,
            self.base(),
            family,
            start,
            end,
            Direction::Forwards,
        )
    }

    /// The same entries, last first.
    pub fn scan_back(&self, family: Family, start: Key, end: Key) -> Scan<'_> {
        Scan::new(
            &self.recent,
            self.base(),
            family,
            start,
            end,
            Direction::Backwards,
        )
    }

    /// Every entry of a family.
    pub fn scan_all(&self, family: Family) -> Scan<'_> {
        self.scan(family, Key::new(0), Key::new(u8::MAX))
    }

    /// The same entries, all of them on disk in `dir`, and found there by other processes.
    pub fn publish(
        &self,
        disk: &dyn Disk,
        merger: &Merger,
        dir: &Path,
        seal: Seal,
    ) -> Result<Self> {
        if self
            .base()
            .is_some_and(Generation::is_far_behind_with_merging)
        {
            self.await_merge(merger);
        }
        self.write(merger, dir, seal, |written| written.publish(disk))
    }

    /// The same entries, all of them on disk in `dir`, for this process alone.
    pub fn spill(&self, merger: &Merger, dir: &Path, seal: Seal) -> Result<Self> {
        // A merge that fell behind would keep in memory what this is to move out of it.
        self.await_merge(merger);
        self.write(merger, dir, seal, Unpublished::keep_private)
    }

    /// Merges the generation's tables if they are many, unless the caller is interrupted. Returns
    /// whether a merge has ended. Unless it failed, the next generation is made from its tables.
    pub fn await_merge(&self, merger: &Merger) -> bool {
        self.base.as_ref().is_some_and(|base| merger.wait(base))
    }

    fn write(
        &self,
        merger: &Merger,
        dir: &Path,
        seal: Seal,
        finish: impl FnOnce(Unpublished) -> Result<Generation>,
    ) -> Result<Self> {
        let merged = self.base.as_ref().and_then(|base| merger.take_result(base));
        let (base, mut layers) = match &merged {
            Some(merged) => (Some(&merged.generation), Vec::from_iter(&merged.since)),
            None => (self.base(), Vec::new()),
        };
        layers.push(&self.recent);
        let next = Arc::new(finish(Unpublished::write(&layers, base, dir, seal)?)?);
        merger.follow(self, &next);
        Ok(Self {
            base: Some(next),
            ..Self::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Tuning;
    use crate::storage::log::Head;

    fn key(number: u64) -> Key {
        Key::new(1).number(number)
    }

    fn values(scan: Scan) -> Vec<u64> {
        scan.map(|entry| decode(&entry.unwrap().1).unwrap())
            .collect()
    }

    #[test]
    fn recent_entries_lie_over_the_generation() {
        let dir = tempfile::tempdir().unwrap();
        let seal = Seal {
            store: [0; 16],
            head: Head::EMPTY,
            tuning: Tuning::default(),
        };
        let mut index = Index::default();
        for number in [1, 3, 5, 7] {
            index.put(Family::Rows, key(number), &number);
        }
        let before = index.spill(&Merger::default(), dir.path(), seal).unwrap();

        let mut index = before.clone();
        index.put(Family::Rows, key(2), &2_u64);
        index.put(Family::Rows, key(3), &30_u64);
        index.delete(Family::Rows, key(5));

        assert_eq!(values(index.scan_all(Family::Rows)), [1, 2, 30, 7]);
        assert_eq!(
            values(index.scan_back(Family::Rows, key(1), key(7))),
            [30, 2, 1]
        );
        assert!(values(index.scan(Family::Rows, key(7), key(1))).is_empty());
        assert_eq!(index.get::<u64>(Family::Rows, &key(5)).unwrap(), None);
        assert_eq!(values(before.scan_all(Family::Rows)), [1, 3, 5, 7]);
    }
}
