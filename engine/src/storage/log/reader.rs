//! Reading commits from the log, and telling an unfinished one from a damaged one.

use std::fmt::Display;
use std::sync::Arc;

use vintagedb_format::log::{Closing, FrameHeader, FrameKind, chain};

use super::commit::{Commit, Next, Tail};
use super::segment::{PlacedHeader, Segment, segment_bases};
use super::{Head, Log};
use crate::{Result, work};

/// How many positions a search for a frame tries with one read.
const SEARCH_BYTES: usize = 1 << 20;

/// The rest of a segment, from where a commit starts or would start.
pub(super) struct Remainder {
    pub segment: Arc<Segment>,
    pub start: u64,
    pub end: u64,
}

impl Remainder {
    fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    /// These bytes as a commit whose frames are sound, but end too soon.
    fn cut_short(self, flaw_at: u64, flaw: &str) -> Next {
        Next::Unfinished(Tail {
            cut_short: true,
            ..self.into_tail(flaw_at, flaw)
        })
    }

    /// These bytes as a commit with a frame that is not sound.
    fn broken(self, flaw_at: u64, flaw: impl Display) -> Next {
        Next::Unfinished(self.into_tail(flaw_at, flaw))
    }

    fn into_tail(self, flaw_at: u64, flaw: impl Display) -> Tail {
        Tail {
            segment: self.segment,
            start: self.start,
            end: self.end,
            flaw_at,
            flaw: flaw.to_string(),
            cut_short: false,
        }
    }

    /// Checks the payloads of these frames, and that the last one closes those before it.
    fn check_frames(self, frames: Vec<PlacedHeader>, after: &Head) -> Result<Next> {
        let mut head = Head {
            commit: after.commit + 1,
            ..*after
        };
        let mut chain_before_closing = 0;
        let mut closing_payload = Vec::new();
        for frame in &frames {
            match self.segment.payload(frame)? {
                Ok(payload) => closing_payload = payload,
                Err(flaw) => return Ok(self.broken(frame.position, flaw)),
            }
            chain_before_closing = head.chain;
            head.chain = chain(head.chain, &frame.header);
            head.closing = frame.position;
            head.end = frame.end();
        }
        let committed_at = match Closing::decode(&closing_payload) {
            Ok((closing, _)) if closing.chain == chain_before_closing => closing.committed_at,
            _ => {
                let flaw = "a commit closes other frames than those before it";
                return Ok(self.broken(head.closing, flaw));
            }
        };
        Ok(Next::Commit(Commit {
            head,
            committed_at,
            segment: self.segment,
            frames,
            closing_payload,
        }))
    }
}

/// How the frames of a commit end. A flaw comes with its position.
enum Ending {
    Closed,
    CutShort(u64, &'static str),
    Broken(u64, String),
}

/// Whether an unfinished commit is in a later segment than at the first look.
fn has_moved(first_look: &Next, tail: &Tail) -> bool {
    matches!(first_look, Next::Unfinished(first) if first.segment.base < tail.segment.base)
}

impl Log {
    /// What follows `head`. Commits up to `acknowledged` are known to have been whole.
    pub fn next(&self, head: &Head, acknowledged: u64) -> Result<Next> {
        let commit = head.commit + 1;
        let next = self.scan_after(head)?;
        let is_suspect = match &next {
            Next::Commit(_) => false,
            Next::End => commit <= acknowledged,
            Next::Unfinished(tail) => commit <= acknowledged || self.is_followed(tail, commit)?,
        };
        if !is_suspect {
            return Ok(next);
        }
        // A live writer may have finished the commit since the first look. Now it cannot be
        // unfinished.
        match self.scan_after(head)? {
            Next::Commit(whole) => Ok(Next::Commit(whole)),
            // Its writer has moved it to a segment of a later format.
            Next::Unfinished(tail) if has_moved(&next, &tail) => self.next(head, acknowledged),
            Next::Unfinished(tail) => {
                let cause = format!("commit {commit}: {}", tail.flaw);
                Err(tail.segment.damage(tail.flaw_at, cause))
            }
            Next::End => {
                let cause = format!("the log ends before acknowledged commit {commit}");
                Err(self.segment_at(head.end)?.damage(head.end, cause))
            }
        }
    }

    /// The commit after `head`, which is known to exist.
    pub fn commit_after(&self, head: &Head) -> Result<Commit> {
        let number = head.commit + 1;
        match self.next(head, number)? {
            Next::Commit(commit) => Ok(commit),
            _ => Err(corrupt!("commit {number} is missing from the log")),
        }
    }

    /// Whether any bytes follow `head`.
    pub fn goes_past(&self, head: &Head) -> Result<bool> {
        Ok(!self.remainder_after(head)?.is_empty())
    }

    /// Whether this log has the very commit that `head` describes.
    pub fn has(&self, head: &Head) -> Result<bool> {
        let position = head.closing;
        let segment = self.segment_at(position)?;
        let bytes = segment
            .read(position, FrameHeader::LEN)?
            .unwrap_or_default();
        let Ok(header) = FrameHeader::decode(&bytes, &self.id, position) else {
            return Ok(*head == Head::EMPTY);
        };
        let Ok(payload) = segment.payload(&PlacedHeader { position, header })? else {
            return Ok(false);
        };
        let Ok((closing, _)) = Closing::decode(&payload) else {
            return Ok(false);
        };
        Ok(header.commit == head.commit && chain(closing.chain, &header) == head.chain)
    }

    /// Where the commit after `head` starts, which may be in the next segment.
    pub(super) fn remainder_after(&self, head: &Head) -> Result<Remainder> {
        let mut segment = self.segment_at(head.end)?;
        let mut end = segment.end()?;
        if end < head.end {
            let commit = head.commit;
            let cause = format!("the file ends before acknowledged commit {commit} does");
            return Err(segment.damage(end, cause));
        }
        if end == head.end
            && let Some(next) = self.add_segment(end)?
        {
            end = next.end()?;
            segment = next;
        }
        let start = head.end.max(segment.first_frame());
        Ok(Remainder {
            segment,
            start,
            end,
        })
    }

    /// Reads the frames after `head` as the next commit. Headers come first, so that passing a long
    /// unfinished commit is cheap, and the next look at it starts where this one ends.
    fn scan_after(&self, head: &Head) -> Result<Next> {
        let rest = self.remainder_after(head)?;
        if rest.is_empty() {
            return Ok(Next::End);
        }
        let passed = self.passed.lock().take();
        if let Some(passed) = passed.filter(|frame| frame.position > rest.start)
            && let (frames, Ending::CutShort(position, flaw)) =
                self.read_headers(&rest, passed.position, head)?
            && frames.first().map(|first| first.header) == Some(passed.header)
        {
            *self.passed.lock() = frames.last().copied();
            return Ok(rest.cut_short(position, flaw));
        }
        let (frames, ending) = self.read_headers(&rest, rest.start, head)?;
        match ending {
            Ending::Closed => rest.check_frames(frames, head),
            Ending::Broken(position, flaw) => Ok(rest.broken(position, flaw)),
            Ending::CutShort(position, flaw) => {
                *self.passed.lock() = frames.last().copied();
                Ok(rest.cut_short(position, flaw))
            }
        }
    }

    /// The frames of the commit after `head` from a position on, and how they end.
    fn read_headers(
        &self,
        rest: &Remainder,
        mut position: u64,
        head: &Head,
    ) -> Result<(Vec<PlacedHeader>, Ending)> {
        let mut frames = Vec::new();
        let ending = loop {
            work::count_entry(FrameHeader::LEN);
            let Some(bytes) = rest.segment.read(position, FrameHeader::LEN)? else {
                break Ending::CutShort(position, "the file ends inside a commit");
            };
            let header = match FrameHeader::decode(&bytes, &self.id, position) {
                Ok(header) => header,
                Err(flaw) => break Ending::Broken(position, flaw.to_string()),
            };
            if header.commit != head.commit + 1 {
                break Ending::Broken(position, "a frame belongs to another commit".into());
            }
            let frame = PlacedHeader { position, header };
            if frame.end() > rest.end {
                break Ending::CutShort(position, "the file ends inside a frame");
            }
            frames.push(frame);
            if header.kind == FrameKind::Closing {
                break Ending::Closed;
            }
            position = frame.end();
        };
        Ok((frames, ending))
    }

    /// Whether a later segment, or a frame of a later commit, follows the tail. A writer starts a
    /// commit only once the one before is synced, so either proves that the broken commit is damage
    /// and not a torn tail.
    fn is_followed(&self, tail: &Tail, commit: u64) -> Result<bool> {
        let bases = segment_bases(&self.dir)?;
        if bases.last().is_some_and(|last| *last > tail.segment.base) {
            return Ok(true);
        }
        if tail.cut_short {
            return Ok(false);
        }
        let later = self.find_later_frame(&tail.segment, tail.flaw_at, tail.end, commit)?;
        Ok(later.is_some())
    }

    /// The first sound frame header at or after `from` of a commit later than `commit`.
    pub(super) fn find_later_frame(
        &self,
        segment: &Segment,
        from: u64,
        end: u64,
        commit: u64,
    ) -> Result<Option<PlacedHeader>> {
        let search = |start: u64, positions: usize| -> Result<Option<PlacedHeader>> {
            let wanted = (positions + FrameHeader::LEN - 1) as u64;
            let len = end.saturating_sub(start).min(wanted);
            let bytes = segment.read(start, len as usize)?.unwrap_or_default();
            Ok(self.later_frame_in(&bytes, start, commit))
        };
        // In a sound stretch the frame is at the very start, so the first look is a short one.
        if let Some(found) = search(from, 1)? {
            return Ok(Some(found));
        }
        for start in (from..end).step_by(SEARCH_BYTES) {
            if let Some(found) = search(start, SEARCH_BYTES)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The same search among bytes that were read from the position `start`.
    fn later_frame_in(&self, bytes: &[u8], start: u64, commit: u64) -> Option<PlacedHeader> {
        for (candidate, position) in bytes.windows(FrameHeader::LEN).zip(start..) {
            if let Ok(header) = FrameHeader::decode(candidate, &self.id, position)
                && header.commit > commit
            {
                return Some(PlacedHeader { position, header });
            }
        }
        None
    }
}
