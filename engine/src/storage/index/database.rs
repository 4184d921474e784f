//! Opening RocksDB databases, for the index and for the result cache.
//!
//! RocksDB takes process-wide locks when a database is opened, written or closed, so those all
//! happen where no fork can. Reading a read-only database takes none but the block cache's.

use std::path::Path;

use rocksdb::{
    BlockBasedOptions, Cache, ColumnFamilyDescriptor, DB, DBCompactionStyle, DBCompressionType,
    LogLevel, LruCacheOptions, Options,
};

use crate::process::{
    ProcessLocal, ProcessOwned, note_background_threads, on_own_thread, without_fork,
};
use crate::{Error, ErrorKind, Result};

const BLOCK_CACHE_BYTES: usize = 64 << 20;
const BLOCK_BYTES: usize = 16 << 10;
/// For entries that are looked up one by one, since each lookup may have to unpack a block.
const SMALL_BLOCK_BYTES: usize = 4 << 10;

/// The column families of a database, given the options that they all start from.
pub(crate) type Descriptors = fn(&Options) -> Vec<ColumnFamilyDescriptor>;

fn block_cache() -> Cache {
    let mut options = LruCacheOptions::default();
    options.set_capacity(BLOCK_CACHE_BYTES);
    // A block that is larger than its shard is never kept, and each seek near it would unpack it again.
    options.set_num_shard_bits(3);
    Cache::new_lru_cache_opts(&options)
}

fn block_options(block_bytes: usize) -> BlockBasedOptions {
    static BLOCK_CACHE: ProcessLocal<Cache> = ProcessLocal::new();
    let cache = BLOCK_CACHE.get(block_cache);
    let mut options = BlockBasedOptions::default();
    options.set_block_cache(&cache);
    options.set_block_size(block_bytes);
    options
}

pub(super) fn use_small_blocks(options: &mut Options) {
    options.set_block_based_table_factory(&block_options(SMALL_BLOCK_BYTES));
}

/// The options for an open, which also starts RocksDB's threads.
fn options() -> Options {
    note_background_threads();
    let mut options = Options::default();
    options.set_block_based_table_factory(&block_options(BLOCK_BYTES));
    options.create_if_missing(true);
    options.create_missing_column_families(true);
    options.set_atomic_flush(true);
    options.set_compression_type(DBCompressionType::Zstd);
    options.set_compression_options(-14, 1, 0, 0);
    // Small generations follow each other, and tiers merge those without rewriting the large old
    // files.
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

/// Damage is reported as damage in the index, and anything else as a failure of the disk.
pub(crate) fn failure(error: rocksdb::Error) -> Error {
    let is_corruption = error.kind() == rocksdb::ErrorKind::Corruption;
    let failure = Error::new(ErrorKind::Io, error.into_string());
    if is_corruption && !failure.is_shortage() {
        Error::index(failure)
    } else {
        failure
    }
}

pub(crate) fn open_read_only<T: From<DB>>(
    dir: &Path,
    descriptors: Descriptors,
) -> Result<ProcessOwned<T>> {
    without_fork(|| {
        let options = options();
        let families = descriptors(&options);
        let opened = DB::open_cf_descriptors_read_only(&options, dir, families, false);
        opened
            .map(|db| ProcessOwned::new(db.into()))
            .map_err(failure)
    })
}

/// Opens or creates a database for the length of `change`.
pub(crate) fn write(
    dir: &Path,
    descriptors: Descriptors,
    change: impl FnOnce(&DB) -> Result<()> + Send,
) -> Result<()> {
    let open_and_change = || {
        let options = options();
        let opened = DB::open_cf_descriptors(&options, dir, descriptors(&options));
        change(&opened.map_err(failure)?)
    };
    // A thread that has written takes one of RocksDB's locks when it ends, so it has to end inside
    // the gate.
    on_own_thread(open_and_change).map_err(|error| {
        let message = format!("no thread could be started: {error}");
        Error::new(ErrorKind::Io, message)
    })?
}
