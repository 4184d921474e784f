//! Generations: RocksDB databases that are written once, sealed, and then only read.
//!
//! RocksDB cannot share a live database between processes, but it can share a dead one.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use rocksdb::{DB, DBPinnableSlice};

use super::cursors::{Cursor, Cursors};
use super::database;
use super::directories::PrivateDir;
use super::family::Family;
use super::seal::{ListedFile, Seal, SealFile};
use crate::process::ProcessOwned;
use crate::{Error, Result};

/// RocksDB leaves a family at most this many layers of tables.
const MERGED_LAYERS: usize = 4;
/// With this many, reads are slow enough for a writer to wait for a merge.
const MOST_LAYERS: usize = 32;

/// A generation that is open for reading.
pub(crate) struct Generation {
    cursors: ProcessOwned<Cursors>,
    dir: PathBuf,
    pub seal: Seal,
    pub(super) files: Vec<ListedFile>,
    most_layers: OnceLock<usize>,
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
            most_layers: OnceLock::new(),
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

    /// Whether merging its tables takes too long to be part of a commit.
    pub(super) fn is_large(&self) -> bool {
        let bytes: u64 = self.files.iter().filter_map(ListedFile::table_bytes).sum();
        bytes > self.seal.tuning.merge_bytes
    }

    pub(super) fn has_tables_to_merge(&self) -> bool {
        self.most_layers() > MERGED_LAYERS
    }

    pub(super) fn is_far_behind_with_merging(&self) -> bool {
        self.most_layers() >= MOST_LAYERS
    }

    fn most_layers(&self) -> usize {
        *self
            .most_layers
            .get_or_init(|| most_layers(&self.cursors.db))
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

/// The most tables that a read of any family has to look in: each of level 0, and one of each
/// further level.
fn most_layers(db: &DB) -> usize {
    let tables = db.live_files().unwrap_or_default();
    let layers = |family: Family| {
        let own = tables
            .iter()
            .filter(|it| it.column_family_name == family.name());
        let layers = own.map(|table| (table.level, (table.level == 0).then_some(&table.name)));
        BTreeSet::from_iter(layers).len()
    };
    Family::ALL.map(layers).into_iter().fold(0, usize::max)
}
