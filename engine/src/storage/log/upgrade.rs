//! Moving a log to a later format.
//!
//! A segment of a later format shuts older releases out for good, so a commit that may yet be
//! refused must not make one. Its frames wait as an unfinished tail of the last segment instead,
//! behind the new segment's header. There they have the very positions that they will have in the
//! new segment, and are copied into it just before the commit point.

use super::copy::{CopyTarget, IfShort};
use super::segment::segment_path;
use super::{Head, Log};
use crate::Result;
use crate::error::AtPath;
use crate::storage::disk::{self, DiskFile};

impl Log {
    /// Whether a commit has to come before the next segment. An open handle looks for one only
    /// right after a commit.
    pub fn ends_in_empty_segment(&self, head: &Head) -> Result<bool> {
        let last = self.remainder_after(head)?;
        Ok(last.start == last.segment.first_frame())
    }

    /// Makes a new segment of the bytes that follow `head` in its own, up to the position `end`.
    pub(super) fn move_tail_to_new_segment(&self, head: &Head, end: u64) -> Result<()> {
        let base = head.end;
        let old = self.segment_at(base)?;
        let old_file = self.open_for_writing(&old)?;
        let path = segment_path(&self.dir, base);
        let fill = |new_file: &dyn DiskFile| {
            let target = CopyTarget {
                file: new_file,
                path: &path,
                base,
            };
            let if_short = IfShort::Fail("the file ends inside a commit");
            old.copy_to(target, base..end, if_short)?;
            // The new segment may get its name only once the old one ends where it starts.
            old_file.truncate(base - old.base).at(&old.path)?;
            old_file.sync().at(&old.path)
        };
        disk::create_atomically(&*self.disk, &path, fill)
    }
}
