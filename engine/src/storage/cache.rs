//! The result cache: bytes by namespace and key, with an expiry. It is not logged, since losing an
//! entry costs only a refetch, and so any fault in it reads as a miss.
//!
//! Its column family lives in a RocksDB database of its own, because the index is only ever what the
//! log makes it. The database is open for the length of one call, under a lock on its directory.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use rocksdb::{
    ColumnFamily, ColumnFamilyDescriptor, CompactionDecision, DB, Options, WaitForCompactOptions, WriteBatch,
};
use vintagedb_format::key::Key;

use crate::catalog::check_name;
use crate::error::AtPath;
use crate::index::database::{self, failure};
use crate::process::FileLock;
use crate::{Error, Result, Store, Time};

pub(crate) const DIR: &str = "cache";
const DATABASE: &str = "db";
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

fn families(options: &Options) -> Vec<ColumnFamilyDescriptor> {
    let mut options = options.clone();
    options.set_compaction_filter("expiry", |_, _, entry| match unexpired(entry) {
        Some(_) => CompactionDecision::Keep,
        None => CompactionDecision::Remove,
    });
    vec![ColumnFamilyDescriptor::new(FAMILY, options)]
}

fn family(db: &DB) -> Result<&ColumnFamily> {
    db.cf_handle(FAMILY).ok_or_else(|| corrupt!("the cache lacks its column family"))
}

impl Cache {
    fn dir(&self) -> PathBuf {
        self.store.path().join(DIR)
    }

    fn prefix(&self) -> Key {
        Key::new(b'c').name(&self.namespace)
    }

    fn find(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let dir = self.dir();
        if !dir.join(DATABASE).exists() {
            return Ok(None);
        }
        let _lock = FileLock::shared(&dir).at(&dir)?;
        let db = database::open_read_only(&dir.join(DATABASE), families)?;
        let entry = db.get_pinned_cf(family(&db)?, [&self.prefix(), key].concat()).map_err(failure)?;
        Ok(entry.and_then(|entry| unexpired(&entry).map(Vec::from)))
    }

    /// The bytes that were put under this key, unless they have expired.
    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.find(key).ok().flatten()
    }

    /// Makes a change. A damaged cache is dropped instead, so that no older entry stands for a newer.
    fn change(&self, change: impl FnOnce(&DB, &ColumnFamily) -> Result<(), rocksdb::Error> + Send) -> Result<()> {
        let dir = self.dir();
        fs::create_dir_all(&dir).at(&dir)?;
        let _lock = FileLock::exclusive(&dir).at(&dir)?;
        let database = dir.join(DATABASE);
        let changed = database::write(&database, families, |db| {
            let family = family(db)?;
            change(db, family).map_err(failure)?;
            db.flush_cf(family).map_err(failure)?;
            db.wait_for_compact(&WaitForCompactOptions::default()).map_err(failure)
        });
        match changed {
            Err(error) if !error.is_shortage() && database.exists() => {
                self.notice(format!("the result cache was damaged ({}), and is emptied", error.message()));
                fs::remove_dir_all(&database).at(&database)
            }
            changed => changed,
        }
    }

    fn notice(&self, notice: String) {
        self.store.shared.files.notices.add(notice);
    }

    /// A result that could not be kept costs only a refetch, unless an older one would be found in its place.
    fn excuse(&self, key: &[u8], error: Error) -> Result<()> {
        if !matches!(self.find(key), Ok(None)) {
            return Err(error);
        }
        self.notice(format!("a result could not be cached ({error})"));
        Ok(())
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
        let kept = self.change(|db, family| {
            let mut batch = WriteBatch::default();
            batch.put_cf(family, [&self.prefix(), key].concat(), [&expiry.to_le_bytes(), bytes].concat());
            db.write_without_wal(batch)
        });
        kept.or_else(|error| self.excuse(key, error))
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
