//! Reading commits from the log, and telling an unfinished one from a damaged one.

use std::sync::Arc;

use vintagedb_format::log::{Closing, FrameHeader, FrameKind, Record, SegmentHeader, chain, decode_records};

use super::{Head, Log, Segment, segment_bases};
use crate::Result;

const SEARCH_BYTES: usize = 1 << 20;

/// A whole commit, with every checksum checked.
pub(crate) struct Commit {
    pub head: Head,
    pub committed_at: i64,
    pub segment: Arc<Segment>,
    pub(super) frames: Vec<(u64, FrameHeader)>,
    pub(super) closing_payload: Vec<u8>,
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
    cut_short: bool,
}

impl Tail {
    pub fn describe(&self, commit: u64) -> String {
        let (bytes, place) = (self.end - self.start, self.segment.place(self.start));
        format!(
            "commit {commit} is unfinished ({}): its {bytes} bytes in {place} are dropped as a torn tail",
            self.flaw
        )
    }
}

/// What follows a commit.
pub(crate) enum Next {
    Commit(Commit),
    /// A commit that is being written, or whose writer died.
    Unfinished(Tail),
    End,
}

/// The payload of a frame, or why it is not there.
pub(super) fn payload(segment: &Segment, position: u64, header: &FrameHeader) -> Result<Result<Vec<u8>, String>> {
    let bytes = segment.read(position + FrameHeader::LEN as u64, header.len as usize)?.unwrap_or_default();
    Ok(header.check(&bytes).map(|()| bytes).map_err(|error| error.to_string()))
}

impl Commit {
    /// Visits each record, with the position of its frame.
    pub fn for_each_record(&self, mut visit: impl FnMut(u64, Record) -> Result<()>) -> Result<()> {
        for (position, header) in &self.frames {
            let damage = |error: String| self.segment.damage(*position, error);
            let records = match header.kind {
                FrameKind::Blob => continue,
                FrameKind::Records => decode_records(&payload(&self.segment, *position, header)?.map_err(damage)?),
                FrameKind::Closing => Closing::decode(&self.closing_payload).and_then(|(_, rest)| decode_records(rest)),
            };
            for record in records.map_err(|error| damage(error.to_string()))? {
                visit(*position, record.map_err(|error| damage(error.to_string()))?)?;
            }
        }
        Ok(())
    }
}

impl Log {
    /// The segment and position at which the commit after `head` starts, and that segment's end.
    pub(super) fn start_after(&self, head: &Head) -> Result<(Arc<Segment>, u64, u64)> {
        let mut segment = self.segment_at(head.end)?;
        let mut end = segment.end()?;
        if end < head.end {
            return Err(segment.damage(end, format!("the file ends before acknowledged commit {} does", head.commit)));
        }
        if end == head.end
            && let Some(next) = self.add_segment(end)?
        {
            (end, segment) = (next.end()?, next);
        }
        let start = head.end.max(segment.base + SegmentHeader::LEN as u64);
        Ok((segment, start, end))
    }

    /// Reads the frames from `start` as this commit. Headers come first, so that passing a long
    /// unfinished commit is cheap.
    fn scan(&self, segment: Arc<Segment>, start: u64, end: u64, after: &Head) -> Result<Next> {
        let commit = after.commit + 1;
        let unfinished = |flaw_at, flaw: &str, cut_short| {
            Ok(Next::Unfinished(Tail { segment: segment.clone(), start, end, flaw_at, flaw: flaw.into(), cut_short }))
        };
        let (mut frames, mut position) = (Vec::<(u64, FrameHeader)>::new(), start);
        while frames.last().is_none_or(|(_, header)| header.kind != FrameKind::Closing) {
            let Some(bytes) = segment.read(position, FrameHeader::LEN)? else {
                return unfinished(position, "the file ends inside a commit", true);
            };
            let header = match FrameHeader::decode(&bytes, &self.id, position) {
                Ok(header) if header.commit == commit => header,
                Ok(_) => return unfinished(position, "a frame belongs to another commit", false),
                Err(error) => return unfinished(position, &error.to_string(), false),
            };
            if position + header.frame_len() > end {
                return unfinished(position, "the file ends inside a frame", true);
            }
            frames.push((position, header));
            position += header.frame_len();
        }
        let mut head = Head { commit, closing: start, end: position, chain: after.chain };
        let (mut closing_payload, mut chain_before) = (Vec::new(), 0);
        for (position, header) in &frames {
            match payload(&segment, *position, header)? {
                Ok(bytes) => closing_payload = bytes,
                Err(flaw) => return unfinished(*position, &flaw, false),
            }
            (head.closing, chain_before, head.chain) = (*position, head.chain, chain(head.chain, header));
        }
        match Closing::decode(&closing_payload) {
            Ok((Closing { chain, committed_at, .. }, _)) if chain == chain_before => {
                Ok(Next::Commit(Commit { head, committed_at, segment, frames, closing_payload }))
            }
            _ => unfinished(head.closing, "a commit closes other frames than those before it", false),
        }
    }

    /// Whether any bytes follow `head`.
    pub fn goes_past(&self, head: &Head) -> Result<bool> {
        self.start_after(head).map(|(_, start, end)| start < end)
    }

    fn scan_after(&self, head: &Head) -> Result<Next> {
        let (segment, start, end) = self.start_after(head)?;
        if start >= end { Ok(Next::End) } else { self.scan(segment, start, end, head) }
    }

    /// The first sound frame header at or after `from` of a commit later than `commit`.
    pub(super) fn find_later_frame(
        &self,
        segment: &Segment,
        from: u64,
        end: u64,
        commit: u64,
    ) -> Result<Option<(u64, FrameHeader)>> {
        // In a sound stretch the frame is at the very start, so the first look is a short one.
        for (start, starts) in
            [(from, 1)].into_iter().chain((from..end).step_by(SEARCH_BYTES).map(|start| (start, SEARCH_BYTES)))
        {
            let len = end.saturating_sub(start).min((starts + FrameHeader::LEN - 1) as u64);
            let bytes = segment.read(start, len as usize)?.unwrap_or_default();
            let frames = bytes.windows(FrameHeader::LEN).zip(start..);
            let mut headers =
                frames.filter_map(|(bytes, at)| Some((at, FrameHeader::decode(bytes, &self.id, at).ok()?)));
            if let Some(found) = headers.find(|(_, header)| header.commit > commit) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// What follows `head`. Commits up to `acknowledged` are known to have been whole.
    ///
    /// A writer starts a commit only once the one before is synced. So a frame of a later commit, or
    /// a later segment, also proves that a broken commit is damage and not a torn tail.
    pub fn next(&self, head: &Head, acknowledged: u64) -> Result<Next> {
        let commit = head.commit + 1;
        let next = self.scan_after(head)?;
        let was_whole = match &next {
            Next::Commit(_) => false,
            _ if commit <= acknowledged => true,
            Next::End => false,
            Next::Unfinished(tail) => {
                segment_bases(&self.dir)?.last() > Some(&tail.segment.base)
                    || !tail.cut_short
                        && self.find_later_frame(&tail.segment, tail.flaw_at, tail.end, commit)?.is_some()
            }
        };
        if !was_whole {
            return Ok(next);
        }
        // A live writer may have finished the commit since the first look. Now it cannot be unfinished.
        match self.scan_after(head)? {
            Next::Unfinished(tail) => Err(tail.segment.damage(tail.flaw_at, format!("commit {commit}: {}", tail.flaw))),
            Next::End => {
                let segment = self.segment_at(head.end)?;
                Err(segment.damage(head.end, format!("the log ends before acknowledged commit {commit}")))
            }
            whole => Ok(whole),
        }
    }

    /// The commit after `head`, which is known to exist.
    pub fn commit_after(&self, head: &Head) -> Result<Commit> {
        match self.next(head, head.commit + 1)? {
            Next::Commit(commit) => Ok(commit),
            _ => Err(corrupt!("commit {} is missing from the log", head.commit + 1)),
        }
    }

    /// Whether this log has the very commit that `head` describes.
    pub fn has(&self, head: &Head) -> Result<bool> {
        let segment = self.segment_at(head.closing)?;
        let bytes = segment.read(head.closing, FrameHeader::LEN)?.unwrap_or_default();
        let Ok(header) = FrameHeader::decode(&bytes, &self.id, head.closing) else { return Ok(*head == Head::EMPTY) };
        let closing =
            payload(&segment, head.closing, &header)?.ok().and_then(|bytes| Some(Closing::decode(&bytes).ok()?.0));
        Ok(header.commit == head.commit && closing.is_some_and(|closing| chain(closing.chain, &header) == head.chain))
    }
}
