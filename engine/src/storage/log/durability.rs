//! Settling what another writer left at the end of the log: cutting it off, or making it durable.

use std::io::ErrorKind;

use super::commit::Tail;
use super::copy::{CopyTarget, IfShort};
use super::{Head, Log};
use crate::Result;
use crate::error::AtPath;

impl Log {
    /// Cuts off an unfinished commit.
    pub fn drop_tail(&self, tail: &Tail) -> Result<()> {
        let segment = &tail.segment;
        let file = self.open_for_writing(segment)?;
        file.truncate(tail.start - segment.base).at(&segment.path)?;
        file.sync().at(&segment.path)
    }

    /// Makes the commit from `before` to `head` durable, whatever became of its writer. It is
    /// written again, because after a failed sync Linux keeps pages that it will never retry.
    pub fn harden(&self, before: &Head, head: &Head) -> Result<()> {
        let segment = self.segment_at(head.closing)?;
        let file = self.open_for_writing(&segment)?;
        let start = before.end.max(segment.base);
        let itself = CopyTarget {
            file: &*file,
            path: &segment.path,
            base: segment.base,
        };
        segment.copy_to(itself, start..head.end, IfShort::WriteNothing)?;
        file.sync().at(&segment.path)?;
        // Such pages may also have been evicted since this process read them, and then stale bytes
        // were written.
        self.commit_after(before)?;
        Ok(())
    }

    /// Syncs a commit that a reader is about to show, so that no power cut takes back what was
    /// seen.
    pub fn sync_for_reader(&self, head: &Head) -> Result<()> {
        // A read-only file system refuses, and has nothing to sync.
        let refusals = [ErrorKind::ReadOnlyFilesystem, ErrorKind::InvalidInput];
        let segment = self.segment_at(head.closing)?;
        match segment.file.sync() {
            Err(error) if refusals.contains(&error.kind()) => Ok(()),
            synced => synced.at(&segment.path),
        }
    }
}
