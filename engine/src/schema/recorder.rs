//! What the writers of series and panels need from the commit that they add to.

use vintagedb_format::Chunk;
use vintagedb_format::log::{ChunkPlace, Data, Record};

use crate::storage::State;
use crate::{Error, Result, Time, Warning};

/// A commit that is being made. A writer changes the store only by giving it records.
pub(crate) trait Recorder {
    /// The store with every record so far applied.
    fn state(&self) -> &State;

    /// Logs a record and applies it.
    fn record(&mut self, record: Record) -> Result<()>;

    /// The version of the format that the commit is in. It takes no record of a later one.
    fn format(&self) -> Result<u32>;

    /// Refuses what needs a later format, with an error on which the change may be tried in that one.
    fn check_format(&self, needed: u32) -> Result<()> {
        if needed > 1 && needed > self.format()? {
            return Err(Error::older_format(needed));
        }
        Ok(())
    }

    /// Keeps the records so far out of the frame of those to come, so that damage to one frame
    /// cannot cost both.
    fn end_frame(&mut self) -> Result<()>;

    /// Logs bytes for a record to name.
    fn data(&mut self, bytes: Vec<u8>) -> Result<Data>;

    /// Writes chunks as a new file for records to name.
    fn chunk_file(&mut self, chunks: &[Chunk]) -> Result<Vec<ChunkPlace>>;

    /// Now, but later than every stamp before it, even where the clock has stepped back.
    fn stamp(&mut self) -> Result<Time>;

    /// Warns if a stamp that stands for now is far ahead of the clock.
    fn check_clock(&mut self, stamp: Time);

    /// Warns of the change that is running, if it succeeds.
    fn warn(&mut self, warning: Warning);
}
