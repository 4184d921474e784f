//! Writing a new generation, and publishing it.
//!
//! It hard-links the table files of the one before, so writing it costs only what is new.

use std::fs;
use std::path::Path;

use rocksdb::{DB, FlushOptions, WaitForCompactOptions, WriteBatch};

use super::database::{self, Descriptors, failure};
use super::directories::{PrivateDir, published, published_name, retire};
use super::family::{Family, Recent};
use super::generation::Generation;
use super::seal::{self, ListedFile, Seal, SealFile, is_table_file};
use crate::error::AtPath;
use crate::process::ProcessOwned;
use crate::storage::disk::{self, Access, Disk};
use crate::{Error, ErrorKind, Result};

const BATCH_BYTES: usize = 4 << 20;
/// How long a merge goes on before it asks whether to stop.
const PATIENCE_MICROS: u64 = 10_000;

/// A sealed generation that no other process sees yet.
pub(super) struct Unpublished {
    dir: ProcessOwned<PrivateDir>,
    seal: Seal,
    /// The files that RocksDB has not synced, because it did not write them.
    unsynced: Vec<String>,
}

impl Unpublished {
    /// Writes layers of entries, the lowest first, over a generation as a new one under `parent`.
    pub fn write(
        layers: &[&Recent],
        base: Option<&Generation>,
        parent: &Path,
        seal: Seal,
    ) -> Result<Self> {
        let descriptors: Descriptors = match base.is_some_and(Generation::is_large) {
            true => Family::descriptors_without_merging,
            false => Family::descriptors,
        };
        Self::make(base, parent, seal, |dir| {
            database::write(dir, descriptors, |db| {
                write_entries(layers, db)?;
                await_merging(db, &|| false)
            })
        })
    }

    /// A generation beside this one with the same entries, in as few tables as RocksDB sees fit.
    pub fn merged(source: &Generation, should_stop: &(dyn Fn() -> bool + Sync)) -> Result<Self> {
        if should_stop() {
            return Err(stopped());
        }
        let parent = source.dir().parent().unwrap_or(source.dir());
        Self::make(Some(source), parent, source.seal, |dir| {
            database::write(dir, Family::descriptors, |db| {
                await_merging(db, should_stop)
            })
        })
    }

    /// Makes a copy of a generation, or an empty directory, and lets `change` work on it.
    fn make(
        base: Option<&Generation>,
        parent: &Path,
        seal: Seal,
        change: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<Self> {
        let private = PrivateDir::create_in(parent)?;
        let dir = private.path();
        let mut unsynced = match base {
            Some(base) => inherit(base, dir)?,
            None => Vec::new(),
        };
        change(dir)?;
        let files = prune(dir)?;

        // RocksDB writes and syncs a manifest of its own, and may have merged a copied table away.
        let is_kept = |name: &str| files.iter().any(|file| file.name == name);
        unsynced.retain(|name| is_table_file(name) && is_kept(name));
        unsynced.push(seal::FILE.into());

        SealFile::new(seal, files).write(dir)?;
        Ok(Self {
            dir: ProcessOwned::new(private),
            seal,
            unsynced,
        })
    }

    pub fn keep_private(self) -> Result<Generation> {
        Generation::open_private(self.dir)
    }

    /// Gives the generation its public name, and deletes those that it supersedes. It is durable
    /// before they go, or else a power cut could leave no usable index and cost a replay of the
    /// whole log.
    pub fn publish(self, disk: &dyn Disk) -> Result<Generation> {
        self.sync(disk)?;

        let private = self.dir.path();
        let parent = private.parent().unwrap_or(private);
        let commit = self.seal.head.commit;
        let public = parent.join(published_name(commit));
        let others = published(parent)?;
        disk.rename(private, &public).at(&public)?;
        disk.sync_dir(parent).at(parent)?;

        let generation = Generation::open(&public)?;
        for other in others {
            // That of another log may be a vacuum's, which is about to take this one's place.
            if other.commit <= commit && !other.is_foreign_to(&self.seal.store) {
                retire(&other.dir);
            }
        }
        Ok(generation)
    }

    fn sync(&self, disk: &dyn Disk) -> Result<()> {
        let dir = self.dir.path();
        for name in &self.unsynced {
            let path = dir.join(name);
            let file = disk.open(&path, Access::Write).at(&path)?;
            file.sync().at(&path)?;
        }
        disk.sync_dir(dir).at(dir)
    }
}

/// Gives `dir` the files of the generation before. Returns those that had to be copied, and not
/// linked.
fn inherit(base: &Generation, dir: &Path) -> Result<Vec<String>> {
    let mut copied = Vec::new();
    for file in &base.files {
        let from = base.dir().join(&file.name);
        let to = dir.join(&file.name);
        let is_linked = is_table_file(&file.name) && fs::hard_link(&from, &to).is_ok();
        if !is_linked {
            fs::copy(&from, &to).at(&from)?;
            copied.push(file.name.clone());
        }
    }
    Ok(copied)
}

fn write_entries(layers: &[&Recent], db: &DB) -> Result<()> {
    let mut batch = WriteBatch::default();
    let mut handles = Vec::new();
    for family in Family::ALL {
        let handle = family.handle(db)?;
        handles.push(handle);
        for (key, value) in layers.iter().flat_map(|layer| &layer[family as usize]) {
            match value {
                Some(value) => batch.put_cf(handle, key, value),
                None => batch.delete_cf(handle, key),
            }
            if batch.size_in_bytes() >= BATCH_BYTES {
                let full = std::mem::take(&mut batch);
                db.write_without_wal(full).map_err(failure)?;
            }
        }
    }
    db.write_without_wal(batch).map_err(failure)?;
    db.flush_cfs_opt(&handles, &FlushOptions::default())
        .map_err(failure)
}

/// Waits until RocksDB has no more tables to merge.
fn await_merging(db: &DB, should_stop: &(dyn Fn() -> bool + Sync)) -> Result<()> {
    let mut briefly = WaitForCompactOptions::default();
    briefly.set_timeout(PATIENCE_MICROS);
    loop {
        match db.wait_for_compact(&briefly) {
            Err(error) if error.kind() == rocksdb::ErrorKind::TimedOut => {}
            done => return done.map_err(failure),
        }
        if should_stop() {
            db.cancel_all_background_work(true);
            return Err(stopped());
        }
    }
}

fn stopped() -> Error {
    Error::new(ErrorKind::Busy, "the merge was stopped")
}

/// Lists the files that a reader needs, and deletes the others.
fn prune(dir: &Path) -> Result<Vec<ListedFile>> {
    let mut files = Vec::new();
    for name in disk::list(dir)? {
        let is_needed = is_table_file(&name) || name == "CURRENT" || name.starts_with("MANIFEST");
        if is_needed {
            files.push(ListedFile::new(dir, name)?);
        } else {
            fs::remove_file(dir.join(name)).at(dir)?;
        }
    }
    Ok(files)
}
