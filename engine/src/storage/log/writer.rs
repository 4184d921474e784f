//! Appending one commit to the log. The caller holds the store's lock.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use vintagedb_format::log::{Closing, Data, FrameHeader, FrameKind, Record, SegmentHeader, chain, encode_records};
use vintagedb_format::wire;

use super::reader::Tail;
use super::{Head, Log, Segment, create_segment};
use crate::disk::{Access, DiskFile};
use crate::error::AtPath;
use crate::{Result, Tuning};

const COPY_BYTES: usize = 1 << 20;

impl Log {
    fn open_for_writing(&self, segment: &Segment) -> Result<Box<dyn DiskFile>> {
        let file = self.disk.open(&segment.path, Access::Write).at(&segment.path);
        self.check_in_place().and(file)
    }

    /// Cuts off an unfinished commit.
    pub fn drop_tail(&self, tail: &Tail) -> Result<()> {
        let file = self.open_for_writing(&tail.segment)?;
        file.truncate(tail.start - tail.segment.base).and_then(|()| file.sync()).at(&tail.segment.path)
    }

    /// Makes the commit from `before` to `head` durable, whatever became of its writer. It is written
    /// again, because after a failed sync Linux keeps pages that it will never retry.
    pub fn harden(&self, before: &Head, head: &Head) -> Result<()> {
        let segment = self.segment_at(head.closing)?;
        let file = self.open_for_writing(&segment)?;
        for position in (before.end.max(segment.base)..head.end).step_by(COPY_BYTES) {
            let bytes = segment.read(position, (head.end - position).min(COPY_BYTES as u64) as usize)?;
            file.write_at(position - segment.base, &bytes.unwrap_or_default()).at(&segment.path)?;
        }
        file.sync().at(&segment.path)?;
        // Such pages may also have been evicted since this process read them, and then stale bytes were written.
        self.commit_after(before).map(drop)
    }

    /// Syncs a commit that a reader is about to show, so that no power cut takes back what was seen.
    pub fn sync_for_reader(&self, head: &Head) -> Result<()> {
        let segment = self.segment_at(head.closing)?;
        match segment.file.sync() {
            // A read-only file system refuses, and has nothing to sync.
            Err(error) if matches!(error.kind(), ErrorKind::ReadOnlyFilesystem | ErrorKind::InvalidInput) => Ok(()),
            synced => synced.at(&segment.path),
        }
    }
}

struct OpenSegment {
    file: Box<dyn DiskFile>,
    path: PathBuf,
    base: u64,
    /// The position of the commit's first frame.
    start: u64,
}

/// The state to go back to when a step of the commit is refused.
#[derive(Default)]
struct Mark {
    written: u64,
    chain: u32,
    records_len: usize,
    /// The records from before the mark, once they have left the buffer.
    records: Option<Vec<u8>>,
}

pub(crate) struct Writer {
    log: Arc<Log>,
    tuning: Tuning,
    after: Head,
    /// Opened at the first write, so that a commit with nothing to say touches nothing.
    segment: Option<OpenSegment>,
    written: u64,
    chain: u32,
    records: Vec<u8>,
    mark: Mark,
}

impl Writer {
    pub fn new(log: Arc<Log>, after: Head, tuning: Tuning) -> Self {
        let mark = Mark { chain: after.chain, ..Mark::default() };
        Self { log, tuning, after, segment: None, written: 0, chain: after.chain, records: Vec::new(), mark }
    }

    pub fn is_empty(&self) -> bool {
        self.written == 0 && self.records.is_empty()
    }

    fn open_segment(&self) -> Result<OpenSegment> {
        let log = &self.log;
        log.check_in_place()?;
        let (mut segment, mut start, _) = log.start_after(&self.after)?;
        let holds_commits = start > segment.base + SegmentHeader::LEN as u64;
        if holds_commits && start - segment.base >= self.tuning.segment_bytes {
            create_segment(&*log.disk, &log.dir, SegmentHeader { store: log.id, base: start })?;
            (segment, start, _) = log.start_after(&self.after)?;
        } else if !holds_commits {
            // Whoever created the segment may have died before its name was durable.
            log.disk.sync_dir(&log.dir).at(&log.dir)?;
        }
        let file = log.open_for_writing(&segment)?;
        Ok(OpenSegment { file, path: segment.path.clone(), base: segment.base, start })
    }

    /// Writes a frame, and returns its position and the position after it.
    fn frame(&mut self, kind: FrameKind, payload: &[u8]) -> Result<(u64, u64)> {
        let header = FrameHeader::new(kind, self.after.commit + 1, payload)?;
        let segment = match self.segment.take() {
            Some(segment) => segment,
            None => self.open_segment()?,
        };
        let segment = self.segment.insert(segment);
        let position = segment.start + self.written;
        self.written += header.frame_len();
        self.chain = chain(self.chain, &header);
        let frame = [&header.encode(&self.log.id, position), payload].concat();
        segment.file.write_at(position - segment.base, &frame).at(&segment.path)?;
        Ok((position, position + header.frame_len()))
    }

    /// Makes bytes ready to be named by a record: small ones inside it, large ones in a frame of their own.
    pub fn data(&mut self, bytes: Vec<u8>) -> Result<Data> {
        if bytes.len() <= self.tuning.inline_bytes {
            return Ok(Data::Inline(bytes));
        }
        Ok(Data::Blob { position: self.frame(FrameKind::Blob, &bytes)?.0, len: bytes.len() as u32 })
    }

    pub fn record(&mut self, record: &Record) -> Result<()> {
        wire::put(&mut self.records, record);
        if self.records.len() >= self.tuning.frame_bytes {
            let (records, mut payload) = (std::mem::take(&mut self.records), Vec::new());
            self.mark.records.get_or_insert_with(|| records[..self.mark.records_len].to_vec());
            encode_records(&records, &mut payload)?;
            self.frame(FrameKind::Records, &payload)?;
        }
        Ok(())
    }

    /// Keeps what was written so far through a later [`Self::roll_back`].
    pub fn mark(&mut self) {
        self.mark = Mark { written: self.written, chain: self.chain, records_len: self.records.len(), records: None };
    }

    /// Takes back what was written since the mark.
    pub fn roll_back(&mut self) -> Result<()> {
        if let Some(records) = self.mark.records.take() {
            self.records = records;
        }
        self.records.truncate(self.mark.records_len);
        self.chain = self.mark.chain;
        let written = std::mem::replace(&mut self.written, self.mark.written);
        match &self.segment {
            Some(OpenSegment { file, path, base, start }) if written > self.written => {
                file.truncate(start + self.written - base).and_then(|()| file.sync()).at(path)
            }
            _ => Ok(()),
        }
    }

    /// Takes back the whole commit.
    pub fn abandon(&mut self) -> Result<()> {
        self.mark = Mark { chain: self.after.chain, ..Mark::default() };
        self.roll_back()
    }

    /// Writes the closing frame and syncs: the commit point. A reader may hold the commit from the
    /// moment that frame is written, so nothing is taken back from here on, even after an error.
    pub fn commit(mut self, committed_at: i64) -> Result<Head> {
        self.log.check_in_place()?;
        let mut payload = Closing { chain: self.chain, committed_at, bytes_before: self.written }.encode();
        encode_records(&self.records, &mut payload)?;
        let (closing, end) = self.frame(FrameKind::Closing, &payload)?;
        if let Some(segment) = &self.segment {
            segment.file.sync().at(&segment.path)?;
        }
        Ok(Head { commit: self.after.commit + 1, closing, end, chain: self.chain })
    }
}
