//! Generations: RocksDB databases that are written once, sealed, and then only read.
//!
//! RocksDB cannot share a live database between processes, but it can share a dead one.

use std::path::{Path, PathBuf};

use rocksdb::{DB, DBPinnableSlice, DBRawIterator, ReadOptions};

use super::database;
use super::directories::PrivateDir;
use super::family::Family;
use super::seal::{ListedFile, Seal, SealFile};
use crate::process::ProcessOwned;
use crate::{Error, Result};

/// A generation that is open for reading.
pub(crate) struct Generation {
    db: ProcessOwned<DB>,
    dir: PathBuf,
    pub seal: Seal,
    pub(super) files: Vec<ListedFile>,
    /// Declared after `db`, so that the files outlive the database.
    private: Option<ProcessOwned<PrivateDir>>,
}

impl Generation {
    /// What the generation in `dir` says that it is an index of.
    pub fn read_seal(dir: &Path) -> Result<Seal> {
        Ok(SealFile::read(dir)?.seal)
    }

    pub fn open(dir: &Path) -> Result<Self> {
        let SealFile { seal, files, .. } = SealFile::read(dir)?;
        for file in &files {
            file.check_unchanged(dir)?;
        }
        let opened = database::open_read_only(dir, Family::descriptors);
        if opened.is_err() {
            // RocksDB calls it corruption when another process deletes the generation meanwhile.
            // The missing seal then gives the true cause.
            SealFile::read(dir)?;
        }
        let db = opened?;
        Ok(Self {
            db,
            dir: dir.into(),
            seal,
            files,
            private: None,
        })
    }

    /// Opens a generation that is deleted when it is closed.
    pub(super) fn open_private(dir: ProcessOwned<PrivateDir>) -> Result<Self> {
        let mut generation = Self::open(dir.path())?;
        generation.private = Some(dir);
        Ok(generation)
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn is_private(&self) -> bool {
        self.private.is_some()
    }

    pub(super) fn get(&self, family: Family, key: &[u8]) -> Result<Option<DBPinnableSlice<'_>>> {
        let handle = family.handle(&self.db)?;
        self.db.get_pinned_cf(handle, key).map_err(Error::index)
    }

    /// The entries from `start` up to, but without, `end`. The iterator is not yet placed.
    pub(super) fn entries(
        &self,
        family: Family,
        start: &[u8],
        end: &[u8],
    ) -> Result<DBRawIterator<'_>> {
        let mut bounds = ReadOptions::default();
        bounds.set_iterate_range(start..end);
        let handle = family.handle(&self.db)?;
        Ok(self.db.raw_iterator_cf_opt(handle, bounds))
    }
}
