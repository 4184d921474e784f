//! Generations: RocksDB databases that are written once, sealed, and then only read.
//!
//! RocksDB cannot share a live database between processes, but it can share a dead one. A new
//! generation hard-links the table files of the one before, so writing it costs only what is new.

use std::fs;
use std::path::{Path, PathBuf};

use rocksdb::{
    ColumnFamily, ColumnFamilyDescriptor, DB, DBPinnableSlice, DBRawIterator, FlushOptions, Options, ReadOptions,
    WaitForCompactOptions, WriteBatch,
};
use tempfile::TempDir;
use vintagedb_format::log::StoreId;
use vintagedb_format::wire;

use super::database::{self, failure};
use super::{Index, Family};
use crate::disk::{Access, Disk};
use crate::error::AtPath;
use crate::log::Head;
use crate::process::{FileLock, ProcessOwned, unique_number};
use crate::{Error, Result, Tuning, disk};

/// Raised whenever the keys or values of the index change. An index of another layout is rebuilt.
const LAYOUT: u32 = 1;
const SEAL_FILE: &str = "SEAL";
const PRIVATE_PREFIX: &str = "tmp-";
const BATCH_BYTES: usize = 4 << 20;

/// What a generation is an index of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bincode::Encode, bincode::Decode)]
pub(crate) struct Seal {
    pub store: StoreId,
    pub head: Head,
    pub tuning: Tuning,
}

/// A file's name, with its size for a table file and its checksum for any other. RocksDB checks its
/// tables itself, but would take a manifest with a damaged end for one that a crash cut short.
type Listed = (String, u64);

#[derive(bincode::Encode, bincode::Decode)]
struct SealFile {
    layout: u32,
    seal: Seal,
    files: Vec<Listed>,
}

pub(crate) struct Generation {
    db: ProcessOwned<DB>,
    dir: PathBuf,
    pub seal: Seal,
    files: Vec<Listed>,
    /// Declared after `db`, so that the files outlive the database.
    private: Option<ProcessOwned<PrivateDir>>,
}

/// A directory that is deleted on drop, and locked so that others can tell it from a dead process's.
struct PrivateDir {
    dir: TempDir,
    _lock: FileLock,
}

/// A sealed generation that no other process sees yet.
pub(super) struct Written {
    private: ProcessOwned<PrivateDir>,
    seal: Seal,
    /// The files that RocksDB has not synced, because it did not write them.
    unsynced: Vec<String>,
}

fn families(options: &Options) -> Vec<ColumnFamilyDescriptor> {
    Family::ALL.map(|table| ColumnFamilyDescriptor::new(table.name(), options.clone())).into()
}

fn family(db: &DB, table: Family) -> Result<&ColumnFamily> {
    db.cf_handle(table.name()).ok_or_else(|| Error::index("a column family is missing"))
}

fn is_table_file(name: &str) -> bool {
    name.ends_with(".sst")
}

fn fingerprint(dir: &Path, name: &str) -> Result<u64> {
    let path = dir.join(name);
    if is_table_file(name) {
        Ok(fs::metadata(&path).at(&path)?.len())
    } else {
        Ok(crc32fast::hash(&fs::read(&path).at(&path)?).into())
    }
}

fn read_seal_file(dir: &Path) -> Result<SealFile> {
    let path = dir.join(SEAL_FILE);
    let bytes = fs::read(&path).at(&path)?;
    let body = bytes.split_last_chunk().filter(|(body, crc)| crc32fast::hash(body) == u32::from_le_bytes(**crc));
    let (body, _) = body.ok_or_else(|| corrupt!("{} fails its checksum", path.display()))?;
    let file = wire::decode::<SealFile>(body).ok().filter(|file| file.layout == LAYOUT);
    file.ok_or_else(|| corrupt!("it has the layout of another release"))
}

/// The published generations in `dir` with the commit that each name states, oldest first.
pub(crate) fn published(dir: &Path) -> Result<Vec<(u64, PathBuf)>> {
    let generation = |name: &String| Some((name.split_once('-')?.0.parse().ok()?, dir.join(name)));
    Ok(disk::list(dir)?.iter().filter_map(generation).collect())
}

/// Deletes a published generation. It loses its name first, so that no open finds it half deleted.
pub(crate) fn retire(dir: &Path) {
    let aside = dir.with_file_name(format!("{PRIVATE_PREFIX}{:016x}", unique_number()));
    if fs::rename(dir, &aside).is_ok() {
        let _ = fs::remove_dir_all(aside);
    }
}

/// Deletes the private directories of processes that died.
pub(crate) fn clear_stale(dir: &Path) {
    for name in disk::list(dir).unwrap_or_default().iter().filter(|name| name.starts_with(PRIVATE_PREFIX)) {
        let path = dir.join(name);
        // Held through the removal, since the directory's maker may be just about to lock it.
        if let Ok(lock) = FileLock::open(&path)
            && lock.file().try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(path);
        }
    }
}

impl Generation {
    /// What the generation in `dir` says that it is an index of.
    pub fn read_seal(dir: &Path) -> Result<Seal> {
        Ok(read_seal_file(dir)?.seal)
    }

    pub fn open(dir: &Path) -> Result<Self> {
        let SealFile { seal, files, .. } = read_seal_file(dir)?;
        for (name, expected) in &files {
            if fingerprint(dir, name)? != *expected {
                return Err(corrupt!("{} has changed since it was written", dir.join(name).display()));
            }
        }
        let db = database::open_read_only(dir, families)?;
        Ok(Self { db, dir: dir.into(), seal, files, private: None })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn is_private(&self) -> bool {
        self.private.is_some()
    }

    pub(super) fn get(&self, table: Family, key: &[u8]) -> Result<Option<DBPinnableSlice<'_>>> {
        self.db.get_pinned_cf(family(&self.db, table)?, key).map_err(Error::index)
    }

    pub(super) fn entries(&self, table: Family, start: &[u8], end: &[u8]) -> Result<DBRawIterator<'_>> {
        let mut bounds = ReadOptions::default();
        bounds.set_iterate_range(start..end);
        Ok(self.db.raw_iterator_cf_opt(family(&self.db, table)?, bounds))
    }
}

fn write_entries(index: &Index, db: &DB) -> Result<()> {
    let mut batch = WriteBatch::default();
    let mut families = Vec::new();
    for table in Family::ALL {
        let family = family(db, table)?;
        families.push(family);
        for (key, value) in &index.recent[table as usize] {
            match value {
                Some(value) => batch.put_cf(family, key, value),
                None => batch.delete_cf(family, key),
            }
            if batch.size_in_bytes() >= BATCH_BYTES {
                db.write_without_wal(std::mem::take(&mut batch)).map_err(failure)?;
            }
        }
    }
    db.write_without_wal(batch).map_err(failure)?;
    db.flush_cfs_opt(&families, &FlushOptions::default()).map_err(failure)?;
    db.wait_for_compact(&WaitForCompactOptions::default()).map_err(failure)
}

/// Gives `dir` the files of the generation before. Returns those that had to be copied, and not linked.
fn inherit(base: &Generation, dir: &Path) -> Result<Vec<String>> {
    let mut copied = Vec::new();
    for (name, _) in &base.files {
        let from = base.dir.join(name);
        if !is_table_file(name) || fs::hard_link(&from, dir.join(name)).is_err() {
            fs::copy(&from, dir.join(name)).at(&from)?;
            copied.push(name.clone());
        }
    }
    Ok(copied)
}

/// Lists the files that a reader needs, and deletes the others.
fn prune(dir: &Path) -> Result<Vec<Listed>> {
    let mut files = Vec::new();
    for name in disk::list(dir)? {
        if is_table_file(&name) || name == "CURRENT" || name.starts_with("MANIFEST") {
            files.push((name.clone(), fingerprint(dir, &name)?));
        } else {
            fs::remove_file(dir.join(name)).at(dir)?;
        }
    }
    Ok(files)
}

/// Writes all of `index` as a new generation under `parent`.
pub(super) fn write(index: &Index, parent: &Path, seal: Seal) -> Result<Written> {
    fs::create_dir_all(parent).at(parent)?;
    let private = tempfile::Builder::new().prefix(PRIVATE_PREFIX).tempdir_in(parent).at(parent)?;
    let dir = private.path();
    let lock = FileLock::exclusive(dir).at(dir)?;
    let mut unsynced = index.base().map_or(Ok(Vec::new()), |base| inherit(base, dir))?;
    database::write(dir, families, |db| write_entries(index, db))?;
    let files = prune(dir)?;
    // RocksDB writes and syncs a manifest of its own, and may have merged a copied table away.
    unsynced.retain(|name| is_table_file(name) && files.iter().any(|(kept, _)| kept == name));
    unsynced.push(SEAL_FILE.into());

    let mut bytes = wire::encode(&SealFile { layout: LAYOUT, seal, files });
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    fs::write(dir.join(SEAL_FILE), bytes).at(dir)?;
    Ok(Written { private: ProcessOwned::new(PrivateDir { dir: private, _lock: lock }), seal, unsynced })
}

impl Written {
    pub fn keep_private(self) -> Result<Generation> {
        let mut generation = Generation::open(self.private.dir.path())?;
        generation.private = Some(self.private);
        Ok(generation)
    }

    /// Gives the generation its public name, and deletes those that it supersedes. It is durable
    /// before they go, or else a power cut could leave no usable index and cost a replay of the whole log.
    pub fn publish(self, disk: &dyn Disk) -> Result<Generation> {
        let from = self.private.dir.path();
        for path in self.unsynced.iter().map(|name| from.join(name)) {
            disk.open(&path, Access::Write).and_then(|file| file.sync()).at(&path)?;
        }
        disk.sync_dir(from).at(from)?;

        let parent = from.parent().unwrap_or(from);
        let commit = self.seal.head.commit;
        let dir = parent.join(format!("{commit:020}-{:08x}", unique_number() as u32));
        let superseded = published(parent)?.into_iter().filter(|(other, _)| *other <= commit);
        disk.rename(from, &dir).at(&dir)?;
        disk.sync_dir(parent).at(parent)?;
        let generation = Generation::open(&dir)?;
        superseded.for_each(|(_, old)| retire(&old));
        Ok(generation)
    }
}
