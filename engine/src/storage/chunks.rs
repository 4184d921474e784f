//! The chunk files: written and synced before the commit that names them, and never changed.

use std::collections::HashMap;
use std::fmt::Display;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use vintagedb_format::Chunk;
use vintagedb_format::log::{ChunkPlace, FileId};

use crate::disk::{self, Access, Disk};
use crate::error::AtPath;
use crate::process::Mutex;
use crate::{Error, Result};

pub(crate) const DIR: &str = "chunks";
/// Well under the mappings that a process may have.
const MOST_MAPPED: usize = 4096;

pub(crate) struct Chunks {
    disk: Arc<dyn Disk>,
    pub dir: PathBuf,
    mapped: Mutex<HashMap<FileId, Bytes>>,
}

impl Chunks {
    pub fn new(disk: Arc<dyn Disk>, dir: PathBuf) -> Self {
        Self { disk, dir, mapped: Mutex::default() }
    }

    pub fn path(&self, file: FileId) -> PathBuf {
        self.dir.join(file.name())
    }

    pub fn damage(&self, file: FileId, offset: u64, cause: impl Display) -> Error {
        let path = self.path(file);
        corrupt!(
            "{} is damaged at offset {offset}: {cause}. Copy that file from a backup, or run `vintagedb salvage`",
            path.display()
        )
    }

    /// The whole file, mapped.
    pub fn map(&self, file: FileId) -> Result<Bytes> {
        if let Some(bytes) = self.mapped.lock().get(&file) {
            return Ok(bytes.clone());
        }
        let path = self.path(file);
        let bytes = match self.disk.open(&path, Access::Read) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(self.damage(file, 0, "the file is missing"));
            }
            opened => opened.and_then(|opened| opened.map(opened.size()?)).at(&path)?,
        };
        let mut mapped = self.mapped.lock();
        if mapped.len() >= MOST_MAPPED {
            mapped.clear();
        }
        mapped.insert(file, bytes.clone());
        Ok(bytes)
    }

    /// Lets go of the mappings, and of the memory that they hold.
    pub fn unmap(&self) {
        self.mapped.lock().clear();
    }

    pub fn chunk(&self, file: FileId, offset: u64, len: u32, checksum: u32) -> Result<Chunk> {
        let (bytes, end) = (self.map(file)?, offset.saturating_add(len.into()));
        if end > bytes.len() as u64 {
            return Err(self.damage(file, offset, "the file ends inside a chunk"));
        }
        let chunk = Chunk::parse(bytes.slice(offset as usize..end as usize))
            .map_err(|error| self.damage(file, offset, error))?;
        if chunk.checksum() == checksum {
            Ok(chunk)
        } else {
            Err(self.damage(file, offset, "this is not the chunk that the log names"))
        }
    }

    /// Writes chunks one after another as a new file, and makes it durable.
    pub fn write(&self, file: FileId, chunks: &[Chunk]) -> Result<Vec<ChunkPlace>> {
        let (path, mut offset, mut places) = (self.path(file), 0, Vec::new());
        disk::ensure_dir(&*self.disk, &self.dir)?;
        let out = self.disk.open(&path, Access::Create).at(&path)?;
        for chunk in chunks {
            out.write_at(offset, chunk.bytes()).at(&path)?;
            places.push(ChunkPlace::File { file, offset, len: chunk.bytes().len() as u32, checksum: chunk.checksum() });
            offset += chunk.bytes().len() as u64;
        }
        out.sync().at(&path)?;
        self.disk.sync_dir(&self.dir).at(&self.dir)?;
        Ok(places)
    }

    /// Deletes a file that no commit names.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.mapped.lock().retain(|file, _| file.name() != name);
        let path = self.dir.join(name);
        self.disk.remove(&path).at(&path)
    }
}
