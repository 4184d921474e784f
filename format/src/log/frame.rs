//! Frames: the checksummed units that the log is written in.

use super::{Record, StoreId};
use crate::codec::squeeze;
use crate::wire::{Cursor, put_varint};
use crate::{Error, Result, ensure, ensure_fits, limits};

/// What a frame's payload is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameKind {
    /// Bytes that a later record of the same commit names by their position.
    Blob = 1,
    /// Records of a commit that goes on.
    Records = 2,
    /// A [`Closing`] and the last records. This frame makes the commit.
    Closing = 3,
}

/// What precedes each payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FrameHeader {
    /// What the payload is.
    pub kind: FrameKind,
    /// The commit that the frame belongs to.
    pub commit: u64,
    /// The payload's size in bytes.
    pub len: u32,
    /// The payload's CRC-32.
    pub payload_crc: u32,
}

/// The header's checksum covers where it stands, so that a frame in a user's data, or one left by
/// another store, is never taken for a frame of this log.
fn header_crc(store: &StoreId, position: u64, fields: &[u8]) -> u32 {
    let mut placed = [0; 24 + FrameHeader::LEN - 4];
    placed[..16].copy_from_slice(store);
    placed[16..24].copy_from_slice(&position.to_le_bytes());
    placed[24..].copy_from_slice(fields);
    crc32fast::hash(&placed)
}

impl FrameHeader {
    /// The header's size in bytes.
    pub const LEN: usize = 21;

    /// The header for a payload.
    pub fn new(kind: FrameKind, commit: u64, payload: &[u8]) -> Result<Self> {
        ensure_fits("a log frame", payload.len(), limits::FRAME_BYTES)?;
        Ok(Self {
            kind,
            commit,
            len: payload.len() as u32,
            payload_crc: crc32fast::hash(payload),
        })
    }

    /// The size of the header and its payload.
    pub fn frame_len(&self) -> u64 {
        Self::LEN as u64 + u64::from(self.len)
    }

    /// The header's bytes, for this position in this store's log.
    pub fn encode(&self, store: &StoreId, position: u64) -> [u8; Self::LEN] {
        let mut out = [0; Self::LEN];
        out[0] = self.kind as u8;
        out[1..9].copy_from_slice(&self.commit.to_le_bytes());
        out[9..13].copy_from_slice(&self.len.to_le_bytes());
        out[13..17].copy_from_slice(&self.payload_crc.to_le_bytes());
        let crc = header_crc(store, position, &out[..17]);
        out[17..].copy_from_slice(&crc.to_le_bytes());
        out
    }

    /// Reads the header at the start of `bytes`, which stand at this position in this store's log.
    pub fn decode(bytes: &[u8], store: &StoreId, position: u64) -> Result<Self> {
        let mut cursor = Cursor(bytes);
        let kind = match cursor.byte()? {
            1 => FrameKind::Blob,
            2 => FrameKind::Records,
            3 => FrameKind::Closing,
            _ => return Err(Error::Malformed("no frame starts here")),
        };
        let header = Self {
            kind,
            commit: cursor.u64()?,
            len: cursor.u32()?,
            payload_crc: cursor.u32()?,
        };
        ensure(
            cursor.u32()? == header_crc(store, position, &bytes[..17]),
            "a frame header fails its checksum",
        )?;
        ensure(
            header.len as usize <= limits::FRAME_BYTES,
            "a frame is past the limit of a frame",
        )?;
        Ok(header)
    }

    /// Checks a payload against this header.
    pub fn check(&self, payload: &[u8]) -> Result<()> {
        let holds =
            payload.len() == self.len as usize && crc32fast::hash(payload) == self.payload_crc;
        ensure(holds, "a frame fails its checksum")
    }
}

/// The chain value after one more frame. It runs over every frame of the log, so a closing frame
/// vouches for exactly the frames that were written before it.
pub fn chain(before: u32, header: &FrameHeader) -> u32 {
    let mut hasher = crc32fast::Hasher::new_with_initial(before);
    hasher.update(&header.payload_crc.to_le_bytes());
    hasher.finalize()
}

/// The start of a closing frame's payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Closing {
    /// The [`chain`] value before this frame.
    pub chain: u32,
    /// The clock at the commit, in nanoseconds from 1970.
    pub committed_at: i64,
    /// The size of the commit's earlier frames. After damage it shows where the commit starts.
    pub bytes_before: u64,
}

impl Closing {
    /// The bytes.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = [
            &self.chain.to_le_bytes()[..],
            &self.committed_at.to_le_bytes(),
        ]
        .concat();
        put_varint(&mut out, self.bytes_before);
        out
    }

    /// Splits a closing frame's payload into this and the records.
    pub fn decode(payload: &[u8]) -> Result<(Self, &[u8])> {
        let mut cursor = Cursor(payload);
        let closing = Self {
            chain: cursor.u32()?,
            committed_at: cursor.u64()? as i64,
            bytes_before: cursor.varint()?,
        };
        Ok((closing, cursor.0))
    }
}

/// Appends the payload for records that were encoded one after another.
pub fn encode_records(records: &[u8], payload: &mut Vec<u8>) -> Result<()> {
    ensure_fits("a log record", records.len(), limits::RECORD_BYTES)?;
    squeeze::encode(records, payload);
    Ok(())
}

/// The records of a payload, decoded one at a time. It ends after an error.
pub fn decode_records(payload: &[u8]) -> Result<impl Iterator<Item = Result<Record>> + use<>> {
    let mut cursor = Cursor(payload);
    let bytes = squeeze::decode(&mut cursor, limits::RECORD_BYTES)?.into_owned();
    cursor.finish()?;
    let mut left = bytes.len();
    Ok(std::iter::from_fn(move || {
        if left == 0 {
            return None;
        }
        let mut cursor = Cursor(&bytes[bytes.len() - left..]);
        let record = cursor.value();
        left = if record.is_ok() { cursor.0.len() } else { 0 };
        Some(record)
    }))
}
