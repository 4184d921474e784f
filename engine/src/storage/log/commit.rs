//! What a reader finds in the log: whole commits, and the unfinished one that may follow them.

use std::sync::Arc;

use vintagedb_format::log::{Closing, FrameKind, Record, decode_records};

use super::Head;
use super::segment::{PlacedHeader, Segment};
use crate::Result;

/// What follows a commit.
pub(crate) enum Next {
    Commit(Commit),
    /// A commit that is being written, or whose writer died.
    Unfinished(Tail),
    End,
}

/// A whole commit, with every checksum checked.
pub(crate) struct Commit {
    pub head: Head,
    pub committed_at: i64,
    pub segment: Arc<Segment>,
    pub(super) frames: Vec<PlacedHeader>,
    pub(super) closing_payload: Vec<u8>,
}

impl Commit {
    /// Visits each record, with the position of its frame.
    pub fn for_each_record(&self, mut visit: impl FnMut(u64, Record) -> Result<()>) -> Result<()> {
        for frame in &self.frames {
            let damage = |error| self.segment.damage(frame.position, error);
            let records = match frame.header.kind {
                FrameKind::Blob => continue,
                FrameKind::Records => {
                    let payload = self.segment.payload(frame)?.map_err(damage)?;
                    decode_records(&payload)
                }
                FrameKind::Closing => {
                    let (_, rest) = Closing::decode(&self.closing_payload).map_err(damage)?;
                    decode_records(rest)
                }
            };
            for record in records.map_err(damage)? {
                let record = record.map_err(damage)?;
                if record.format() > self.segment.format {
                    let cause = "a record is of a later format than its segment";
                    return Err(self.segment.damage(frame.position, cause));
                }
                visit(frame.position, record)?;
            }
        }
        Ok(())
    }
}

/// Bytes after the last commit that are no commit.
pub(crate) struct Tail {
    pub segment: Arc<Segment>,
    pub start: u64,
    pub end: u64,
    /// Where reading them failed, and why.
    pub flaw_at: u64,
    pub flaw: String,
    /// Every frame is sound as far as the file goes, so no later commit can hide in them.
    pub(super) cut_short: bool,
}

impl Tail {
    pub fn describe(&self, commit: u64) -> String {
        let bytes = self.end - self.start;
        let place = self.segment.place(self.start);
        format!(
            "commit {commit} is unfinished ({}): its {bytes} bytes in {place} are dropped as a \
             torn tail",
            self.flaw
        )
    }
}
