//! Generations: RocksDB databases that are written once, sealed, and then only read.
//!
//! RocksDB cannot share a live database between processes, but it can share a dead one.

use std::path::{Path, PathBuf};

use rocksdb::DBPinnableSlice;

use super::cursors::{Cursor, Cursors};
use super::database;
use super::directories::PrivateDir;
use super::family::Family;
use super::seal::{ListedFile, Seal, SealFile};
use crate::process::ProcessOwned;
use crate::{Error, Result};

/// A generation that is open for reading.
pub(crate) struct Generation {
    cursors: ProcessOwned<Cursors>,
    dir: PathBuf,
    pub seal: Seal,
    pub(super) files: Vec<ListedFile>,
    /// Declared after `cursors`, so that the files outlive the database.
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
        Ok(Self {
            cursors: opened?,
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
        let db = &self.cursors.db;
        db.get_pinned_cf(family.handle(db)?, key)
            .map_err(Error::index)
    }

    /// A cursor over a family's entries, which is yet to be placed.
    pub(super) fn cursor(&self, family: Family) -> Result<Cursor<'_>> {
        self.cursors.take(family)
    }
}
