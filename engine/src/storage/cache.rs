//! The result cache: bytes by namespace and key, with an expiry. It is not logged, since losing an
//! entry costs only a refetch, and so any fault in it reads as a miss.
//!
//! Its column family lives in a RocksDB database of its own, because the index is only ever what
//! the log makes it. The database is open for the length of one call, under a lock on its
//! directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rocksdb::{
    ColumnFamily, ColumnFamilyDescriptor, CompactionDecision, DB, Options, WaitForCompactOptions,
    WriteBatch,
};
use vintagedb_format::key::Key;

use super::index::database::{self, failure};
use crate::error::AtPath;
use crate::notices::Notices;
use crate::process::FileLock;
use crate::{Error, ErrorKind, Result, Time};

pub(crate) const DIR: &str = "cache";
const DATABASE: &str = "db";
const FAMILY: &str = "cache";
const KEY_BYTES: usize = 4096;
const VALUE_BYTES: usize = 1 << 30;
/// The expiry of an entry that is kept for ever.
const NEVER: i64 = i64::MAX;

/// Refuses an entry that is too large to cache.
pub(crate) fn check_size(key: &[u8], bytes: &[u8]) -> Result<()> {
    if key.len() > KEY_BYTES || bytes.len() > VALUE_BYTES {
        return Err(invalid!(
            "a cache entry has a key of up to {KEY_BYTES} bytes and up to 1 GiB of data; \
             cache it in parts"
        ));
    }
    Ok(())
}

/// The entries of one namespace.
pub(crate) struct Namespace<'a> {
    /// The store's directory.
    root: &'a Path,
    notices: &'a Notices,
    name: &'a str,
}

impl<'a> Namespace<'a> {
    pub fn new(root: &'a Path, notices: &'a Notices, name: &'a str) -> Self {
        Self {
            root,
            notices,
            name,
        }
    }

    /// The bytes that were put under this key, unless they have expired.
    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.find(key).ok().flatten()
    }

    /// Keeps bytes under a key, for a time or with `None` for ever.
    pub fn put(&self, key: &[u8], bytes: &[u8], ttl: Option<Duration>) -> Result<()> {
        let expiry = ttl.map_or(NEVER, |ttl| expiry_after(Time::now(), ttl));
        let kept = self.change(|db, family| {
            let mut batch = WriteBatch::default();
            batch.put_cf(family, self.stored_key(key), encode_entry(expiry, bytes));
            db.write_without_wal(batch)
        });
        kept.or_else(|error| self.excuse(key, error))
    }

    /// Removes every entry of the namespace, and frees the space of all entries that have expired.
    pub fn clear(&self) -> Result<()> {
        self.change(|db, family| {
            db.delete_range_cf(family, self.prefix(), self.prefix().after())?;
            db.compact_range_cf(family, None::<&[u8]>, None::<&[u8]>);
            Ok(())
        })
    }

    fn dir(&self) -> PathBuf {
        self.root.join(DIR)
    }

    fn prefix(&self) -> Key {
        Key::new(b'c').name(self.name)
    }

    fn stored_key(&self, key: &[u8]) -> Vec<u8> {
        [&self.prefix(), key].concat()
    }

    fn find(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let dir = self.dir();
        let database_dir = dir.join(DATABASE);
        if !database_dir.exists() {
            return Ok(None);
        }
        let _lock = FileLock::shared(&dir).at(&dir)?;
        let db = database::open_read_only::<DB>(&database_dir, descriptors)?;
        let found = db.get_pinned_cf(handle(&db)?, self.stored_key(key));
        let entry = found.map_err(failure)?;
        Ok(entry.as_deref().and_then(unexpired).map(Vec::from))
    }

    /// Makes a change. A damaged cache is dropped instead, so that no older entry stands for a
    /// newer.
    fn change(
        &self,
        change: impl FnOnce(&DB, &ColumnFamily) -> Result<(), rocksdb::Error> + Send,
    ) -> Result<()> {
        let dir = self.dir();
        fs::create_dir_all(&dir).at(&dir)?;
        let _lock = FileLock::exclusive(&dir).at(&dir)?;
        let change_and_flush = |db: &DB| {
            let family = handle(db)?;
            change(db, family).map_err(failure)?;
            db.flush_cf(family).map_err(failure)?;
            db.wait_for_compact(&WaitForCompactOptions::default())
                .map_err(failure)
        };
        let database_dir = dir.join(DATABASE);
        match database::write(&database_dir, descriptors, change_and_flush) {
            Err(error) if is_damage(&error) && database_dir.exists() => {
                let cause = error.cause();
                let notice = format!("the result cache was damaged ({cause}), and is emptied");
                self.notices.add(notice);
                fs::remove_dir_all(&database_dir).at(&database_dir)
            }
            changed => changed,
        }
    }

    /// A result that could not be kept costs only a refetch, unless an older one would be found in
    /// its place.
    fn excuse(&self, key: &[u8], error: Error) -> Result<()> {
        let is_miss = matches!(self.find(key), Ok(None));
        if !is_miss {
            return Err(error);
        }
        let notice = format!("a result could not be cached ({error})");
        self.notices.add(notice);
        Ok(())
    }
}

/// Whether RocksDB found the database's files corrupt, missing or at odds with each other.
fn is_damage(error: &Error) -> bool {
    let words = error.message();
    let is_incomplete = words.contains("No such file") || words.starts_with("Invalid argument");
    !error.is_shortage() && (error.kind() == ErrorKind::Corrupt || is_incomplete)
}

fn expiry_after(now: Time, ttl: Duration) -> i64 {
    match i64::try_from(ttl.as_nanos()) {
        Ok(nanos) => now.nanos().saturating_add(nanos),
        Err(_) => NEVER,
    }
}

/// An entry is its expiry and then its bytes.
fn encode_entry(expiry: i64, bytes: &[u8]) -> Vec<u8> {
    [&expiry.to_le_bytes(), bytes].concat()
}

/// The bytes of an entry that is still good.
fn unexpired(entry: &[u8]) -> Option<&[u8]> {
    let (expiry, bytes) = entry.split_first_chunk()?;
    let expiry = i64::from_le_bytes(*expiry);
    (Time::now().nanos() < expiry).then_some(bytes)
}

fn drop_if_expired(_level: u32, _key: &[u8], entry: &[u8]) -> CompactionDecision {
    match unexpired(entry) {
        Some(_) => CompactionDecision::Keep,
        None => CompactionDecision::Remove,
    }
}

fn descriptors(options: &Options) -> Vec<ColumnFamilyDescriptor> {
    let mut options = options.clone();
    options.set_compaction_filter("expiry", drop_if_expired);
    vec![ColumnFamilyDescriptor::new(FAMILY, options)]
}

fn handle(db: &DB) -> Result<&ColumnFamily> {
    db.cf_handle(FAMILY)
        .ok_or_else(|| corrupt!("the cache lacks its column family"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_good_until_its_expiry() {
        assert_eq!(unexpired(&encode_entry(NEVER, b"kept")), Some(&b"kept"[..]));
        assert_eq!(unexpired(&encode_entry(0, b"old")), None);
        assert_eq!(unexpired(b"short"), None);
    }

    #[test]
    fn a_database_that_only_could_not_be_reached_is_not_damaged() {
        let io = |words: &str| Error::new(ErrorKind::Io, words);
        assert!(is_damage(&corrupt!("block checksum mismatch")));
        assert!(is_damage(&io("IO error: No such file or directory: 7.sst")));
        assert!(!is_damage(&io("IO error: LOCK: Permission denied")));
        assert!(!is_damage(&corrupt!("7.sst: Too many open files")));
    }

    #[test]
    fn a_ttl_beyond_the_clock_never_expires() {
        let now = Time::now();
        assert_eq!(expiry_after(now, Duration::from_nanos(5)), now.nanos() + 5);
        assert_eq!(
            expiry_after(now, Duration::from_nanos(i64::MAX as u64)),
            NEVER
        );
        assert_eq!(expiry_after(now, Duration::MAX), NEVER);
    }
}
