//! What is left of one commit in a damaged log.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use vintagedb_format::log::{Closing, Data, FrameHeader, FrameKind, Record, decode_records};

use super::segment::{PlacedHeader, Segment};
use crate::Result;

/// One damaged place.
pub(crate) struct Flaw(String);

impl Flaw {
    pub(super) fn new(segment: &Segment, position: u64, cause: impl Display) -> Self {
        Self(format!("{}: {cause}", segment.place(position)))
    }

    /// That of some bytes between two frames, if there are any.
    pub(super) fn of_gap(segment: &Segment, gap: Range<u64>) -> Option<Self> {
        let cause = format_args!(
            "{} bytes are no sound frame",
            gap.end.saturating_sub(gap.start)
        );
        (!gap.is_empty()).then(|| Self::new(segment, gap.start, cause))
    }
}

impl Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A frame whose header is sound.
pub(crate) struct Frame {
    pub position: u64,
    pub header: FrameHeader,
    /// Whether its payload is too, and any records in it decode.
    pub is_sound: bool,
}

impl Frame {
    fn end(&self) -> u64 {
        self.position + self.header.frame_len()
    }
}

pub(crate) struct Remains {
    pub number: u64,
    pub segment: Arc<Segment>,
    pub frames: Vec<Frame>,
    /// Those in it, and those between the frame before it and its first.
    pub flaws: Vec<Flaw>,
    /// There where its closing frame is sound.
    pub closing: Option<Closing>,
    /// Whether a later commit was begun, which proves that this one was made.
    pub is_followed: bool,
    /// Where it starts at the earliest.
    after: u64,
    /// The bytes of the blobs that its sound records name.
    blobs: HashSet<Range<u64>>,
}

impl Remains {
    pub(super) fn new(number: u64, segment: &Arc<Segment>, after: u64) -> Self {
        Self {
            number,
            segment: segment.clone(),
            frames: Vec::new(),
            flaws: Vec::new(),
            closing: None,
            is_followed: false,
            after,
            blobs: HashSet::new(),
        }
    }

    /// Takes in its next frame, and the flaws before that.
    pub(super) fn add(&mut self, frame: PlacedHeader, passed: Vec<Flaw>) -> Result<()> {
        let PlacedHeader { position, header } = frame;
        self.flaws.extend(passed);
        let read = self.read(position, header)?;
        match &read {
            Err(cause) => self.flaws.push(Flaw::new(&self.segment, position, cause)),
            Ok((closing, records)) => {
                self.closing = *closing;
                for data in records.iter().flat_map(Record::data) {
                    if let Data::Blob { position, len } = *data {
                        let len = FrameHeader::LEN as u64 + u64::from(len);
                        self.blobs.insert(position..position.saturating_add(len));
                    }
                }
            }
        }
        self.frames.push(Frame {
            position,
            header,
            is_sound: read.is_ok(),
        });
        Ok(())
    }

    /// The outer error is the disk's, and the inner says what is wrong with the frame.
    fn read(
        &self,
        position: u64,
        header: FrameHeader,
    ) -> Result<vintagedb_format::Result<Content>> {
        let payload = self.segment.payload(&PlacedHeader { position, header })?;
        Ok(payload.and_then(|payload| match header.kind {
            FrameKind::Blob => Ok((None, Vec::new())),
            FrameKind::Records => Ok((None, decode_records(&payload)?.collect::<Result<_, _>>()?)),
            FrameKind::Closing => {
                let (closing, rest) = Closing::decode(&payload)?;
                Ok((
                    Some(closing),
                    decode_records(rest)?.collect::<Result<_, _>>()?,
                ))
            }
        }))
    }

    pub fn is_damaged(&self) -> bool {
        let starts = self.frames.iter().map(|frame| frame.position);
        let ends = [self.start()]
            .into_iter()
            .chain(self.frames.iter().map(Frame::end));
        self.closing.is_none()
            || self.frames.iter().any(|frame| !frame.is_sound)
            || starts.zip(ends).any(|(start, end)| start != end)
    }

    /// Where it starts, as far as can be told.
    pub fn start(&self) -> u64 {
        match (self.closing, self.frames.last()) {
            (Some(closing), Some(last)) => last.position.saturating_sub(closing.bytes_before),
            _ => self.after,
        }
    }

    /// Visits each record that can be read, and `None` wherever some may be lost.
    pub fn for_each_record(
        &self,
        mut visit: impl FnMut(Option<Record>) -> Result<()>,
    ) -> Result<()> {
        let mut position = self.start();
        for frame in &self.frames {
            let gap = position..frame.position;
            if gap.start != gap.end && !self.blobs.contains(&gap) {
                visit(None)?;
            }
            position = frame.end();
            if frame.header.kind == FrameKind::Blob {
                continue;
            }
            match self.read(frame.position, frame.header)? {
                Ok((_, records)) => records.into_iter().map(Some).try_for_each(&mut visit)?,
                Err(_) => visit(None)?,
            }
        }
        match self.frames.last() {
            Some(last) if last.header.kind == FrameKind::Closing => Ok(()),
            _ => visit(None),
        }
    }
}

/// What a frame holds, but for a blob's bytes.
type Content = (Option<Closing>, Vec<Record>);
