//! Generations: RocksDB databases that are written once, sealed, and then only read.
//!
//! RocksDB cannot share a live database between processes, but it can share a dead one. A new
//! generation hard-links the table files of the one before, so writing it costs only what is new.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use rocksdb::{
    BlockBasedOptions, Cache, ColumnFamily, ColumnFamilyDescriptor, DB, DBCompactionStyle, DBCompressionType,
    DBPinnableSlice, DBRawIterator, FlushOptions, LogLevel, Options, ReadOptions, WaitForCompactOptions, WriteBatch,
};
use tempfile::TempDir;
use vintagedb_format::log::StoreId;
use vintagedb_format::wire;

use super::{Index, Table};
use crate::error::AtPath;
use crate::log::Head;
use crate::{Error, ErrorKind, Result, Tuning, disk};

/// Raised whenever the keys or values of the index change. An index of another layout is rebuilt.
const LAYOUT: u32 = 1;
const SEAL_FILE: &str = "SEAL";
const PRIVATE_PREFIX: &str = "tmp-";
const BLOCK_CACHE_BYTES: usize = 64 << 20;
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
    db: DB,
    dir: PathBuf,
    pub seal: Seal,
    files: Vec<Listed>,
    /// Declared after `db`, so that the files outlive the database.
    private: Option<PrivateDir>,
}

/// A directory that is deleted on drop, and locked so that others can tell it from a dead process's.
struct PrivateDir {
    dir: TempDir,
    _lock: File,
}

/// A sealed generation that no other process sees yet.
pub(super) struct Written(PrivateDir, Seal);

/// Whether RocksDB's background threads are in this process. After a fork it would wait for them forever.
pub(crate) fn has_background_threads() -> bool {
    static FIRST_PROCESS: OnceLock<u32> = OnceLock::new();
    *FIRST_PROCESS.get_or_init(std::process::id) == std::process::id()
}

pub(crate) fn database_options() -> Options {
    static CACHE: LazyLock<Cache> = LazyLock::new(|| Cache::new_lru_cache(BLOCK_CACHE_BYTES));
    has_background_threads();
    let mut tables = BlockBasedOptions::default();
    tables.set_block_cache(&CACHE);
    tables.set_block_size(8 << 10);
    let mut options = Options::default();
    options.set_block_based_table_factory(&tables);
    options.create_if_missing(true);
    options.create_missing_column_families(true);
    options.set_atomic_flush(true);
    options.set_compression_type(DBCompressionType::Zstd);
    options.set_compression_options(-14, 1, 0, 0);
    // Small generations follow each other, and tiers merge those without rewriting the large old files.
    options.set_compaction_style(DBCompactionStyle::Universal);
    // Every table is opened at once, so a reader outlives the deletion of its generation.
    options.set_max_open_files(-1);
    options.set_max_file_opening_threads(1);
    options.set_manifest_preallocation_size(0);
    options.set_log_level(LogLevel::Header);
    options.set_stats_dump_period_sec(0);
    options.set_stats_persist_period_sec(0);
    options.set_keep_log_file_num(1);
    options
}

fn options() -> (Options, impl Iterator<Item = ColumnFamilyDescriptor>) {
    let options = database_options();
    let family = options.clone();
    (options, Table::ALL.into_iter().map(move |table| ColumnFamilyDescriptor::new(table.name(), family.clone())))
}

fn family(db: &DB, table: Table) -> Result<&ColumnFamily> {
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

/// Deletes the private directories of processes that died.
pub(crate) fn clear_stale(dir: &Path) {
    for name in disk::list(dir).unwrap_or_default().iter().filter(|name| name.starts_with(PRIVATE_PREFIX)) {
        let path = dir.join(name);
        // Held through the removal, since the directory's maker may be just about to lock it.
        if let Ok(lock) = File::open(&path)
            && lock.try_lock().is_ok()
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
        let (options, families) = options();
        let db =
            DB::open_cf_descriptors_read_only(&options, dir, families, false).map_err(|error| corrupt!("{error}"))?;
        Ok(Self { db, dir: dir.into(), seal, files, private: None })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn is_private(&self) -> bool {
        self.private.is_some()
    }

    pub(super) fn get(&self, table: Table, key: &[u8]) -> Result<Option<DBPinnableSlice<'_>>> {
        self.db.get_pinned_cf(family(&self.db, table)?, key).map_err(Error::index)
    }

    pub(super) fn entries(&self, table: Table, start: &[u8], end: &[u8]) -> Result<DBRawIterator<'_>> {
        let mut bounds = ReadOptions::default();
        bounds.set_iterate_range(start..end);
        Ok(self.db.raw_iterator_cf_opt(family(&self.db, table)?, bounds))
    }
}

fn write_entries(index: &Index, dir: &Path) -> Result<()> {
    let failed = |error: rocksdb::Error| match error.kind() {
        rocksdb::ErrorKind::Corruption => Error::index(error),
        _ => Error::new(ErrorKind::Io, error.into_string()),
    };
    let (options, families) = options();
    let db = DB::open_cf_descriptors(&options, dir, families).map_err(failed)?;
    let (mut batch, mut families) = (WriteBatch::default(), Vec::new());
    for table in Table::ALL {
        let family = family(&db, table)?;
        families.push(family);
        for (key, value) in &index.recent[table as usize] {
            match value {
                Some(value) => batch.put_cf(family, key, value),
                None => batch.delete_cf(family, key),
            }
            if batch.size_in_bytes() >= BATCH_BYTES {
                db.write_without_wal(std::mem::take(&mut batch)).map_err(failed)?;
            }
        }
    }
    db.write_without_wal(batch).map_err(failed)?;
    db.flush_cfs_opt(&families, &FlushOptions::default()).map_err(failed)?;
    db.wait_for_compact(&WaitForCompactOptions::default()).map_err(failed)
}

/// Writes all of `index` as a new generation under `parent`.
pub(super) fn write(index: &Index, parent: &Path, seal: Seal) -> Result<Written> {
    if !has_background_threads() {
        return Err(Error::new(ErrorKind::Io, "a forked process cannot write the index"));
    }
    fs::create_dir_all(parent).at(parent)?;
    let private = tempfile::Builder::new().prefix(PRIVATE_PREFIX).tempdir_in(parent).at(parent)?;
    let dir = private.path();
    let lock = File::open(dir).and_then(|lock| lock.lock().map(|()| lock)).at(dir)?;
    for (base, (name, _)) in index.base().iter().flat_map(|base| base.files.iter().map(move |file| (base, file))) {
        let (from, to) = (base.dir.join(name), dir.join(name));
        if !is_table_file(name) || fs::hard_link(&from, &to).is_err() {
            fs::copy(&from, &to).at(&from)?;
        }
    }
    write_entries(index, dir)?;
    let mut files = Vec::new();
    for name in disk::list(dir)? {
        if is_table_file(&name) || name == "CURRENT" || name.starts_with("MANIFEST") {
            files.push((name.clone(), fingerprint(dir, &name)?));
        } else {
            fs::remove_file(dir.join(name)).at(dir)?;
        }
    }
    // Not synced: a seal that a power cut tears fails its checksum, and the index is rebuilt.
    let mut bytes = wire::encode(&SealFile { layout: LAYOUT, seal, files });
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    fs::write(dir.join(SEAL_FILE), bytes).at(dir)?;
    Ok(Written(PrivateDir { dir: private, _lock: lock }, seal))
}

impl Written {
    pub fn keep_private(self) -> Result<Generation> {
        let mut generation = Generation::open(self.0.dir.path())?;
        generation.private = Some(self.0);
        Ok(generation)
    }

    /// Gives the generation its public name, and deletes those that it supersedes.
    pub fn publish(self) -> Result<Generation> {
        let (from, commit) = (self.0.dir.path(), self.1.head.commit);
        let parent = from.parent().unwrap_or(from);
        let dir = parent.join(format!("{commit:020}-{:08x}", fastrand::u32(..)));
        let superseded = published(parent)?.into_iter().filter(|(other, _)| *other <= commit);
        fs::rename(from, &dir).at(&dir)?;
        let generation = Generation::open(&dir);
        superseded.for_each(|(_, old)| drop(fs::remove_dir_all(old)));
        generation
    }
}
