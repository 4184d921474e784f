//! Appending one commit to the log. The caller holds the store's lock.

use std::path::PathBuf;
use std::sync::Arc;

use vintagedb_format::log::{
    Closing, Data, FrameHeader, FrameKind, Record, SegmentHeader, chain, encode_records,
};
use vintagedb_format::wire;

use super::reader::Remainder;
use super::segment::{PlacedHeader, create_segment};
use super::{Head, Log};
use crate::error::AtPath;
use crate::storage::disk::DiskFile;
use crate::{Result, Tuning};

/// A large commit hands its bytes to the disk in steps of this size, while it makes the rest.
const EARLY_SYNC_BYTES: u64 = 2 << 20;

/// The segment that a commit is written to.
struct OpenSegment {
    file: Box<dyn DiskFile>,
    path: PathBuf,
    base: u64,
    /// The position of the commit's first byte.
    start: u64,
}

impl OpenSegment {
    /// Cuts the commit back to this many bytes.
    fn cut_back(&self, kept_bytes: u64) -> Result<()> {
        let file_len = self.start + kept_bytes - self.base;
        self.file.truncate(file_len).at(&self.path)?;
        self.file.sync().at(&self.path)
    }
}

/// The state to go back to when a step of the commit is refused.
struct Mark {
    written_bytes: u64,
    chain: u32,
    records_len: usize,
    /// The records from before the mark, once they have left the buffer.
    records: Option<Vec<u8>>,
    upgrade: Option<u32>,
}

impl Mark {
    /// The start of the commit that follows `after`.
    fn start(after: &Head) -> Self {
        Self {
            written_bytes: 0,
            chain: after.chain,
            records_len: 0,
            records: None,
            upgrade: None,
        }
    }
}

/// The frames of one commit.
pub(crate) struct Writer {
    log: Arc<Log>,
    tuning: Tuning,
    after: Head,
    /// Opened at the first write, so that a commit with nothing to say touches nothing.
    segment: Option<OpenSegment>,
    written_bytes: u64,
    chain: u32,
    /// Encoded records that wait for a frame.
    records: Vec<u8>,
    /// The later format that the commit moves the log to. Its first bytes are then the header of a
    /// new segment, as `upgrade.rs` explains.
    upgrade: Option<u32>,
    mark: Mark,
}

impl Writer {
    pub fn new(log: Arc<Log>, after: Head, tuning: Tuning) -> Self {
        Self {
            log,
            tuning,
            after,
            segment: None,
            written_bytes: 0,
            chain: after.chain,
            records: Vec::new(),
            upgrade: None,
            mark: Mark::start(&after),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.written_bytes == 0 && self.records.is_empty()
    }

    /// The format that the commit is in.
    pub fn format(&self) -> Result<u32> {
        self.upgrade.map_or_else(|| self.log.format(), Ok)
    }

    /// Makes this the commit that moves the log to a later format.
    pub fn upgrade(&mut self, format: u32) -> Result<()> {
        if self.written_bytes > 0 || self.log.ends_in_empty_segment(&self.after)? {
            return Err(invalid!(
                "this needs format {format}, and the transaction has begun to write in format {}; \
                 upgrade the store first, or make this its first change",
                self.format()?
            ));
        }
        self.upgrade = Some(format);
        Ok(())
    }

    /// Makes bytes ready to be named by a record: small ones inside it, large ones in a frame of
    /// their own.
    pub fn data(&mut self, bytes: Vec<u8>) -> Result<Data> {
        if bytes.len() <= self.tuning.inline_bytes {
            return Ok(Data::Inline(bytes));
        }
        let frame = self.write_frame(FrameKind::Blob, &bytes)?;
        Ok(Data::Blob {
            position: frame.position,
            len: frame.header.len,
        })
    }

    pub fn record(&mut self, record: &Record) -> Result<()> {
        wire::put(&mut self.records, record);
        if self.records.len() >= self.tuning.frame_bytes {
            self.write_records()?;
        }
        Ok(())
    }

    /// Keeps the records so far out of the frame of those to come.
    pub fn end_frame(&mut self) -> Result<()> {
        if self.records.is_empty() {
            return Ok(());
        }
        self.write_records()
    }

    /// Keeps what was written so far through a later [`Self::roll_back`].
    pub fn mark(&mut self) {
        self.mark = Mark {
            written_bytes: self.written_bytes,
            chain: self.chain,
            records_len: self.records.len(),
            records: None,
            upgrade: self.upgrade,
        };
    }

    /// Takes back what was written since the mark.
    pub fn roll_back(&mut self) -> Result<()> {
        if let Some(records) = self.mark.records.take() {
            self.records = records;
        }
        self.records.truncate(self.mark.records_len);
        self.chain = self.mark.chain;
        self.upgrade = self.mark.upgrade;
        let wrote_frames = self.written_bytes > self.mark.written_bytes;
        self.written_bytes = self.mark.written_bytes;
        if wrote_frames && let Some(segment) = &self.segment {
            segment.cut_back(self.written_bytes)?;
        }
        Ok(())
    }

    /// Takes back the whole commit.
    pub fn abandon(&mut self) -> Result<()> {
        self.mark = Mark::start(&self.after);
        self.roll_back()
    }

    /// Writes the closing frame and syncs: the commit point. A reader may hold the commit from the
    /// moment that frame is written, so nothing is taken back from here on, even after an error.
    pub fn commit(mut self, committed_at: i64) -> Result<Head> {
        self.log.check_in_place()?;
        if self.upgrade.is_some() {
            self.move_to_new_segment()?;
        }
        let closing = Closing {
            chain: self.chain,
            committed_at,
            bytes_before: self.written_bytes,
        };
        let mut payload = closing.encode();
        encode_records(&self.records, &mut payload)?;
        let frame = self.write_frame(FrameKind::Closing, &payload)?;
        if let Some(segment) = &self.segment {
            segment.file.sync().at(&segment.path)?;
        }
        Ok(Head {
            commit: frame.header.commit,
            closing: frame.position,
            end: frame.end(),
            chain: self.chain,
        })
    }

    /// Empties the buffer of records into a frame.
    fn write_records(&mut self) -> Result<()> {
        let records = std::mem::take(&mut self.records);
        if self.mark.records.is_none() {
            self.mark.records = Some(records[..self.mark.records_len].to_vec());
        }
        let mut payload = Vec::new();
        encode_records(&records, &mut payload)?;
        self.write_frame(FrameKind::Records, &payload)?;
        Ok(())
    }

    fn write_frame(&mut self, kind: FrameKind, payload: &[u8]) -> Result<PlacedHeader> {
        let header = FrameHeader::new(kind, self.after.commit + 1, payload)?;
        self.write_header_if_due()?;
        let position = self.segment()?.start + self.written_bytes;
        self.chain = chain(self.chain, &header);
        self.append(&[&header.encode(&self.log.id, position), payload].concat())?;
        Ok(PlacedHeader { position, header })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let written_bytes = self.written_bytes;
        self.segment()?;
        // Counted before the write, so that a rollback cuts off what was written in part.
        self.written_bytes += bytes.len() as u64;
        let segment = self.segment()?;
        let offset = segment.start + written_bytes - segment.base;
        segment.file.write_at(offset, bytes).at(&segment.path)?;
        if written_bytes % EARLY_SYNC_BYTES + bytes.len() as u64 >= EARLY_SYNC_BYTES {
            segment.file.start_sync();
        }
        Ok(())
    }

    /// Starts a commit that upgrades the log with the header of its segment.
    fn write_header_if_due(&mut self) -> Result<()> {
        let (Some(format), 0) = (self.upgrade, self.written_bytes) else {
            return Ok(());
        };
        let header = SegmentHeader {
            format,
            store: self.log.id,
            base: self.after.end,
        };
        self.append(&header.encode())
    }

    fn move_to_new_segment(&mut self) -> Result<()> {
        self.write_header_if_due()?;
        let end = self.after.end + self.written_bytes;
        self.log.move_tail_to_new_segment(&self.after, end)?;
        self.written_bytes -= SegmentHeader::LEN as u64;
        self.upgrade = None;
        self.segment = None;
        Ok(())
    }

    fn segment(&mut self) -> Result<&OpenSegment> {
        let segment = match self.segment.take() {
            Some(segment) => segment,
            None => self.open_segment()?,
        };
        Ok(self.segment.insert(segment))
    }

    fn open_segment(&self) -> Result<OpenSegment> {
        let Remainder { segment, start, .. } = match self.choose_segment() {
            Ok(chosen) => chosen,
            Err(error) => {
                // A store that was moved or replaced explains the failure better.
                self.log.check_in_place()?;
                return Err(error);
            }
        };
        let file = self.log.open_for_writing(&segment)?;
        Ok(OpenSegment {
            file,
            path: segment.path.clone(),
            base: segment.base,
            start,
        })
    }

    /// Where the commit goes: in the last segment, or in a new one if that is full.
    fn choose_segment(&self) -> Result<Remainder> {
        let log = &self.log;
        let last = log.remainder_after(&self.after)?;
        let holds_commits = last.start > last.segment.first_frame();
        if !holds_commits {
            // Whoever created the segment may have died before its name was durable.
            log.disk.sync_dir(&log.dir).at(&log.dir)?;
            return Ok(last);
        }
        let is_full = last.start - last.segment.base >= self.tuning.segment_bytes;
        if !is_full || self.upgrade.is_some() {
            return Ok(last);
        }
        // The file is created by its path, so it would land in a store that has replaced this one.
        log.check_in_place()?;
        let header = SegmentHeader {
            format: last.segment.format,
            store: log.id,
            base: last.start,
        };
        create_segment(&*log.disk, &log.dir, header)?;
        log.remainder_after(&self.after)
    }
}
