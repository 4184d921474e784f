//! The number of the last acknowledged commit, kept beside the index.
//!
//! It is written after the commit's sync and is not synced itself, so it can be behind the truth but
//! never ahead. That makes it evidence: a log that ends before it has lost a commit.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::FileExt;
use std::path::Path;

use vintagedb_format::log::StoreId;

const FILE: &str = "ACKNOWLEDGED";

fn encode(store: &StoreId, commit: u64) -> Vec<u8> {
    let mut bytes = [&store[..], &commit.to_le_bytes()].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// The store and the commit that the file in `dir` names, if it is sound.
pub(crate) fn read_any(dir: &Path) -> Option<(StoreId, u64)> {
    let bytes = fs::read(dir.join(FILE)).ok()?;
    let (store, rest) = bytes.split_first_chunk()?;
    let commit = u64::from_le_bytes(*rest.first_chunk()?);
    (bytes == encode(store, commit)).then_some((*store, commit))
}

/// The commit, or 0 where the file is missing, torn or another store's.
pub(crate) fn read(dir: &Path, store: &StoreId) -> u64 {
    read_any(dir).filter(|(named, _)| named == store).map_or(0, |(_, commit)| commit)
}

/// Notes a commit. A failure only weakens the evidence, so it is no error.
pub(crate) fn write(dir: &Path, store: &StoreId, commit: u64) {
    let open = || OpenOptions::new().write(true).create(true).truncate(false).open(dir.join(FILE));
    let file = open().or_else(|_| fs::create_dir(dir).and_then(|()| open()));
    let _ = file.and_then(|file| file.write_all_at(&encode(store, commit), 0));
}
