//! Putting one commit on disk: its frames in the log, and the chunk files that they name.

use std::sync::Arc;

use vintagedb_format::Chunk;
use vintagedb_format::log::{ChunkPlace, Data, FileId, Record};

use super::log::{self, Head};
use super::{Files, State};
use crate::Result;
use crate::process::unique_number;

/// The bytes of a commit that is being made. Its maker holds the writer's lock.
pub(crate) struct Appender {
    files: Arc<Files>,
    commit: u64,
    log: log::Writer,
    /// The chunk files written so far, which go if no commit comes to name them.
    chunk_files: Vec<FileId>,
    /// How many of those a rollback keeps.
    marked_files: usize,
}

impl Appender {
    /// Starts the commit that follows a state.
    pub fn new(after: &State) -> Self {
        let files = after.files.clone();
        let log = log::Writer::new(files.log.clone(), after.head, files.tuning);
        Self {
            files,
            commit: after.next_commit(),
            log,
            chunk_files: Vec::new(),
            marked_files: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.log.is_empty()
    }

    /// The format that the commit is in.
    pub fn format(&self) -> Result<u32> {
        self.log.format()
    }

    /// Makes this the commit that moves the store to a later format.
    pub fn upgrade(&mut self, format: u32) -> Result<()> {
        self.log.upgrade(format)
    }

    /// Keeps the records so far out of the frame of those to come.
    pub fn end_frame(&mut self) -> Result<()> {
        self.log.end_frame()
    }

    pub fn record(&mut self, record: &Record) -> Result<()> {
        self.log.record(record)
    }

    /// Logs bytes for a record to name.
    pub fn data(&mut self, bytes: Vec<u8>) -> Result<Data> {
        self.log.data(bytes)
    }

    /// Writes chunks as a new file for records to name.
    pub fn chunk_file(&mut self, chunks: &[Chunk]) -> Result<Vec<ChunkPlace>> {
        self.files.log.check_in_place()?;
        let file = FileId(self.commit, unique_number());
        self.chunk_files.push(file);
        self.files.chunks.write(file, chunks)
    }

    /// Keeps what was written so far through a later [`Self::roll_back`].
    pub fn mark(&mut self) {
        self.log.mark();
        self.marked_files = self.chunk_files.len();
    }

    /// Takes back what was written since the mark.
    pub fn roll_back(&mut self) -> Result<()> {
        self.remove_chunk_files(self.marked_files);
        self.log.roll_back()
    }

    /// Takes back the whole commit.
    pub fn abandon(mut self) -> Result<()> {
        let abandoned = self.log.abandon();
        self.remove_chunk_files(0);
        abandoned
    }

    /// The commit point. Returns where the log then stands.
    pub fn commit(self, committed_at: i64) -> Result<Head> {
        self.log.commit(committed_at)
    }

    fn remove_chunk_files(&mut self, kept: usize) {
        for file in self.chunk_files.drain(kept..) {
            // One that stays is an orphan, and harmless.
            let _ = self.files.chunks.remove(&file.name());
        }
    }
}
