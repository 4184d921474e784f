//! Copying a stretch of a segment to a file, in bounded memory.

use std::ops::Range;
use std::path::Path;

use super::segment::Segment;
use crate::Result;
use crate::error::AtPath;
use crate::storage::disk::DiskFile;

const COPY_BYTES: usize = 1 << 20;

/// The file of a segment that is written to.
#[derive(Clone, Copy)]
pub(crate) struct CopyTarget<'a> {
    pub file: &'a dyn DiskFile,
    pub path: &'a Path,
    /// The position of its first byte.
    pub base: u64,
}

/// What a copy does where its source ends too early.
#[derive(Clone, Copy)]
pub(crate) enum IfShort {
    /// It fails, and gives this cause of the damage.
    Fail(&'static str),
    /// It goes on with an empty write. Its caller has to check what came of it.
    WriteNothing,
}

impl Segment {
    /// Copies some positions to the same positions of a target, and syncs nothing.
    pub fn copy_to(
        &self,
        target: CopyTarget,
        positions: Range<u64>,
        if_short: IfShort,
    ) -> Result<()> {
        let end = positions.end;
        for position in positions.step_by(COPY_BYTES) {
            let len = (end - position).min(COPY_BYTES as u64) as usize;
            let bytes = match (self.read(position, len)?, if_short) {
                (None, IfShort::Fail(cause)) => return Err(self.damage(position, cause)),
                (bytes, _) => bytes.unwrap_or_default(),
            };
            let offset = position - target.base;
            target.file.write_at(offset, &bytes).at(target.path)?;
        }
        Ok(())
    }
}
