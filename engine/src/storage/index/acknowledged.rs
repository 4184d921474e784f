//! The number of the last acknowledged commit, kept beside the index.
//!
//! It is written after the commit's sync and is not synced itself, so it can be behind the truth
//! but never ahead. That makes it evidence: a log that ends before it has lost a commit.
//!
//! The file is opened by its path each time, since anyone may delete or replace `index/`.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use vintagedb_format::log::StoreId;

const FILE: &str = "ACKNOWLEDGED";

/// The store and the commit that the file in `dir` names, if it is sound.
pub(crate) fn read_any(dir: &Path) -> Option<(StoreId, u64)> {
    let bytes = fs::read(dir.join(FILE)).ok()?;
    decode(&bytes)
}

/// The commit, or 0 where the file is missing, torn or another store's.
pub(crate) fn read(dir: &Path, store: &StoreId) -> u64 {
    match read_any(dir) {
        Some((named, commit)) if named == *store => commit,
        _ => 0,
    }
}

/// Notes a commit. A failure only weakens the evidence, so it is no error.
pub(crate) fn write(dir: &Path, store: &StoreId, commit: u64) {
    if let Ok(file) = open_for_writing(dir) {
        let _ = file.write_all_at(&encode(store, commit), 0);
    }
}

fn open_for_writing(dir: &Path) -> io::Result<File> {
    let path = dir.join(FILE);
    let mut options = OpenOptions::new();
    options.write(true).create(true).truncate(false);
    if let Ok(file) = options.open(&path) {
        return Ok(file);
    }
    fs::create_dir(dir)?;
    options.open(&path)
}

fn encode(store: &StoreId, commit: u64) -> Vec<u8> {
    let mut bytes = [&store[..], &commit.to_le_bytes()].concat();
    let checksum = crc32fast::hash(&bytes);
    bytes.extend(checksum.to_le_bytes());
    bytes
}

fn decode(bytes: &[u8]) -> Option<(StoreId, u64)> {
    let (store, rest) = bytes.split_first_chunk()?;
    let commit = u64::from_le_bytes(*rest.first_chunk()?);
    let is_sound = bytes == encode(store, commit);
    is_sound.then_some((*store, commit))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sound_bytes_name_a_commit() {
        let mut bytes = encode(&[7; 16], 42);
        assert_eq!(decode(&bytes), Some(([7; 16], 42)));
        assert_eq!(decode(&bytes[..bytes.len() - 1]), None);
        bytes[16] ^= 1;
        assert_eq!(decode(&bytes), None);
    }
}
