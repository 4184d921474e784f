//! The chunk files: written and synced before the commit that names them, and never changed.

use std::collections::HashMap;
use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use vintagedb_format::Chunk;
use vintagedb_format::log::{ChunkPlace, FileId};

use super::disk::{self, Access, Disk};
use crate::error::AtPath;
use crate::process::Mutex;
use crate::{Error, Result};

pub(crate) const DIR: &str = "chunks";
/// Well under the mappings that a process may have.
const MOST_MAPPED: usize = 4096;

/// A store's directory of chunk files.
pub(crate) struct Chunks {
    disk: Arc<dyn Disk>,
    pub dir: PathBuf,
    mapped: Mutex<HashMap<FileId, Bytes>>,
}

impl Chunks {
    pub fn new(disk: Arc<dyn Disk>, dir: PathBuf) -> Self {
        Self {
            disk,
            dir,
            mapped: Mutex::default(),
        }
    }

    pub fn path(&self, file: FileId) -> PathBuf {
        self.dir.join(file.name())
    }

    pub fn damage(&self, file: FileId, offset: u64, cause: impl Display) -> Error {
        let path = self.path(file);
        corrupt!(
            "{} is damaged at offset {offset}: {cause}. Run `vintagedb repair` with a backup, or \
             else `vintagedb salvage`",
            path.display()
        )
    }

    /// The whole file, mapped.
    pub fn map(&self, file: FileId) -> Result<Bytes> {
        let held = self.mapped.lock().get(&file).cloned();
        if let Some(bytes) = held.filter(|bytes| !self.has_other_size(file, bytes)) {
            return Ok(bytes);
        }
        let bytes = self.map_anew(file)?;
        let mut mapped = self.mapped.lock();
        if mapped.len() >= MOST_MAPPED {
            mapped.clear();
        }
        mapped.insert(file, bytes.clone());
        Ok(bytes)
    }

    /// Past the end of a file that was cut short, its mapping would end the process. That of a
    /// deleted file stays whole.
    fn has_other_size(&self, file: FileId, mapped: &Bytes) -> bool {
        let now = self.path(file).metadata();
        now.is_ok_and(|now| now.len() != mapped.len() as u64)
    }

    fn map_anew(&self, file: FileId) -> Result<Bytes> {
        let path = self.path(file);
        let opened = match self.disk.open(&path, Access::Read) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(self.damage(file, 0, "the file is missing"));
            }
            opened => opened.at(&path)?,
        };
        let size = opened.size().at(&path)?;
        opened.map(size).at(&path)
    }

    /// Lets go of the mappings, and of the memory that they hold.
    pub fn unmap(&self) {
        self.mapped.lock().clear();
    }

    /// The chunk that a record names by its place and its checksum.
    pub fn chunk(&self, file: FileId, offset: u64, len: u32, checksum: u32) -> Result<Chunk> {
        let whole_file = self.map(file)?;
        let end = offset.saturating_add(len.into());
        if end > whole_file.len() as u64 {
            return Err(self.damage(file, offset, "the file ends inside a chunk"));
        }
        let bytes = whole_file.slice(offset as usize..end as usize);
        let chunk = Chunk::parse(bytes).map_err(|error| self.damage(file, offset, error))?;
        if chunk.checksum() != checksum {
            return Err(self.damage(file, offset, "this is not the chunk that the log names"));
        }
        Ok(chunk)
    }

    /// Writes chunks one after another as a new file, and makes it durable.
    pub fn write(&self, file: FileId, chunks: &[Chunk]) -> Result<Vec<ChunkPlace>> {
        disk::ensure_dir(&*self.disk, &self.dir)?;
        let path = self.path(file);
        let out = self.disk.open(&path, Access::Create).at(&path)?;
        let mut places = Vec::new();
        let mut offset = 0;
        for chunk in chunks {
            let bytes = chunk.bytes();
            out.write_at(offset, bytes).at(&path)?;
            places.push(ChunkPlace::File {
                file,
                offset,
                len: bytes.len() as u32,
                checksum: chunk.checksum(),
            });
            offset += bytes.len() as u64;
        }
        out.sync().at(&path)?;
        self.disk.sync_dir(&self.dir).at(&self.dir)?;
        Ok(places)
    }

    /// Deletes a file that no commit names.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.unmap();
        let path = self.dir.join(name);
        self.disk.remove(&path).at(&path)
    }
}
