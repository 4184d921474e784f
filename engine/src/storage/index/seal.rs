//! The seal: a file that says what a generation is an index of, and which files it consists of.

use std::fs;
use std::path::Path;

use vintagedb_format::log::StoreId;
use vintagedb_format::wire;

use crate::error::AtPath;
use crate::storage::log::Head;
use crate::{Result, Tuning};

pub(super) const FILE: &str = "SEAL";
/// Raised whenever the keys or values of the index change. An index of another layout is rebuilt.
const LAYOUT: u32 = 9;

/// What a generation is an index of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bincode::Encode, bincode::Decode)]
pub(crate) struct Seal {
    pub store: StoreId,
    pub head: Head,
    pub tuning: Tuning,
}

/// One of a generation's files.
#[derive(bincode::Encode, bincode::Decode)]
pub(super) struct ListedFile {
    pub name: String,
    /// The size of a table file, and the checksum of any other. RocksDB checks its tables itself,
    /// but would take a manifest with a damaged end for one that a crash cut short.
    fingerprint: u64,
}

impl ListedFile {
    pub fn new(dir: &Path, name: String) -> Result<Self> {
        let fingerprint = fingerprint(dir, &name)?;
        Ok(Self { name, fingerprint })
    }

    /// Its size, if it is a table file.
    pub fn table_bytes(&self) -> Option<u64> {
        is_table_file(&self.name).then_some(self.fingerprint)
    }

    pub fn check_unchanged(&self, dir: &Path) -> Result<()> {
        if fingerprint(dir, &self.name)? != self.fingerprint {
            let path = dir.join(&self.name);
            return Err(corrupt!(
                "{} has changed since it was written",
                path.display()
            ));
        }
        Ok(())
    }
}

/// Whether this is one of the files in which RocksDB keeps entries, and which it never changes.
pub(super) fn is_table_file(name: &str) -> bool {
    name.ends_with(".sst")
}

fn fingerprint(dir: &Path, name: &str) -> Result<u64> {
    let path = dir.join(name);
    if is_table_file(name) {
        return Ok(fs::metadata(&path).at(&path)?.len());
    }
    let bytes = fs::read(&path).at(&path)?;
    Ok(crc32fast::hash(&bytes).into())
}

/// What the file holds, before its checksum.
#[derive(bincode::Encode, bincode::Decode)]
pub(super) struct SealFile {
    layout: u32,
    pub seal: Seal,
    pub files: Vec<ListedFile>,
}

impl SealFile {
    pub fn new(seal: Seal, files: Vec<ListedFile>) -> Self {
        Self {
            layout: LAYOUT,
            seal,
            files,
        }
    }

    pub fn read(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE);
        let bytes = fs::read(&path).at(&path)?;
        let Some(body) = checked_body(&bytes) else {
            return Err(corrupt!("{} fails its checksum", path.display()));
        };
        match wire::decode::<Self>(body) {
            Ok(file) if file.layout == LAYOUT => Ok(file),
            _ => Err(corrupt!("it has the layout of another release")),
        }
    }

    pub fn write(&self, dir: &Path) -> Result<()> {
        let mut bytes = wire::encode(self);
        let checksum = crc32fast::hash(&bytes);
        bytes.extend(checksum.to_le_bytes());
        fs::write(dir.join(FILE), bytes).at(dir)
    }
}

/// The bytes before a closing checksum, if they match it.
fn checked_body(bytes: &[u8]) -> Option<&[u8]> {
    let (body, checksum) = bytes.split_last_chunk()?;
    (crc32fast::hash(body) == u32::from_le_bytes(*checksum)).then_some(body)
}
