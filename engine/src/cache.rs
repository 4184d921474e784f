//! The result cache: bytes by namespace and key, with an expiry. It is not logged, since losing an
//! entry costs only a refetch, and so any fault in it reads as a miss.
//!
//! Its column family lives in a RocksDB database of its own, because the index is only ever what the
//! log makes it. The database is open for the length of one call, under a lock on its directory.

use std::fs::{self, File};
use std::path::PathBuf;
use std::time::Duration;

use rocksdb::{ColumnFamily, ColumnFamilyDescriptor, CompactionDecision, DB, WaitForCompactOptions, WriteBatch};
use vintagedb_format::key::Key;

use crate::catalog::check_name;
use crate::error::AtPath;
use crate::index::{database_options, has_background_threads};
use crate::{Result, Store, Time};

pub(crate) const DIR: &str = "cache";
const FAMILY: &str = "cache";
const KEY_BYTES: usize = 4096;
const VALUE_BYTES: usize = 1 << 30;

/// One namespace of a store's result cache. It is no part of commits, backups or pins.
#[derive(Debug, Clone)]
pub struct Cache {
    store: Store,
    namespace: String,
}

impl Store {
    /// The cached results of this namespace.
    pub fn cache(&self, namespace: &str) -> Result<Cache> {
        check_name("cache namespace", namespace)?;
        Ok(Cache { store: self.clone(), namespace: namespace.into() })
    }
}

/// An entry is its expiry and then its bytes.
fn unexpired(entry: &[u8]) -> Option<&[u8]> {
    let (expiry, bytes) = entry.split_first_chunk()?;
    (Time::now().nanos() < i64::from_le_bytes(*expiry)).then_some(bytes)
}

impl Cache {
    fn dir(&self) -> PathBuf {
        self.store.path().join(DIR)
    }

    fn prefix(&self) -> Key {
        Key::new(b'c').name(&self.namespace)
    }

    fn open(&self, read_only: bool) -> Result<DB, rocksdb::Error> {
        let (options, mut family, path) = (database_options(), database_options(), self.dir().join("db"));
        family.set_compaction_filter("expiry", |_, _, entry| match unexpired(entry) {
            Some(_) => CompactionDecision::Keep,
            None => CompactionDecision::Remove,
        });
        let families = [ColumnFamilyDescriptor::new(FAMILY, family)];
        if read_only {
            DB::open_cf_descriptors_read_only(&options, path, families, false)
        } else {
            DB::open_cf_descriptors(&options, path, families)
        }
    }

    /// The bytes that were put under this key, unless they have expired.
    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        let _lock = File::open(self.dir()).ok().filter(|dir| dir.lock_shared().is_ok())?;
        let db = self.open(true).ok()?;
        let entry = db.get_pinned_cf(db.cf_handle(FAMILY)?, [&self.prefix(), key].concat()).ok()??;
        unexpired(&entry).map(Vec::from)
    }

    /// Makes a change. Where that fails the whole cache is dropped, so that no older entry stands for a newer.
    fn change(&self, change: impl FnOnce(&DB, &ColumnFamily) -> Result<(), rocksdb::Error>) -> Result<()> {
        let dir = self.dir();
        let _lock = fs::create_dir_all(&dir)
            .and_then(|()| File::open(&dir))
            .and_then(|dir| dir.lock().map(|()| dir))
            .at(&dir)?;
        let changed = || {
            let db = has_background_threads().then(|| self.open(false).ok())??;
            let family = db.cf_handle(FAMILY)?;
            change(&db, family).and_then(|()| db.flush_cf(family)).ok()?;
            db.wait_for_compact(&WaitForCompactOptions::default()).ok()
        };
        match changed() {
            None if dir.join("db").exists() => fs::remove_dir_all(dir.join("db")).at(&dir),
            _ => Ok(()),
        }
    }

    /// Keeps bytes under a key, for a time or with `None` for ever. A store that was opened read-only keeps nothing.
    pub fn put(&self, key: &[u8], bytes: &[u8], ttl: Option<Duration>) -> Result<()> {
        if key.len() > KEY_BYTES || bytes.len() > VALUE_BYTES {
            return Err(invalid!(
                "a cache entry has a key of up to {KEY_BYTES} bytes and up to 1 GiB of data; cache it in parts"
            ));
        }
        if self.store.shared.options.read_only {
            return Ok(());
        }
        let expiry =
            ttl.and_then(|ttl| Time::now().nanos().checked_add(ttl.as_nanos().try_into().ok()?)).unwrap_or(i64::MAX);
        self.change(|db, family| {
            let mut batch = WriteBatch::default();
            batch.put_cf(family, [&self.prefix(), key].concat(), [&expiry.to_le_bytes(), bytes].concat());
            db.write_without_wal(batch)
        })
    }

    /// Removes every entry of the namespace, and frees the space of all entries that have expired.
    pub fn clear(&self) -> Result<()> {
        if self.store.shared.options.read_only {
            return Err(invalid!("{} was opened read-only; open it for writing", self.store.path().display()));
        }
        self.change(|db, family| {
            db.delete_range_cf(family, self.prefix(), self.prefix().after())?;
            db.compact_range_cf(family, None::<&[u8]>, None::<&[u8]>);
            Ok(())
        })
    }
}
