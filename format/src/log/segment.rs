//! The header that each log file starts with.

use crate::wire::Cursor;
use crate::{Error, Result, ensure};

/// The version of the format in which new stores are made, and the newest that this release reads.
pub const FORMAT_VERSION: u32 = 2;
const MAGIC: [u8; 8] = *b"VINTAGE\n";
/// The store follows the magic and the version.
const STORE_OFFSET: usize = MAGIC.len() + 4;

/// Random bytes that tell one store from another.
pub type StoreId = [u8; 16];

/// Which store a segment belongs to, and where in its log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SegmentHeader {
    /// The version of the format that the segment's commits keep to.
    pub format: u32,
    /// The store.
    pub store: StoreId,
    /// The log position of the segment's first byte: the total size of the segments before it.
    pub base: u64,
}

impl SegmentHeader {
    /// The header's size in bytes.
    pub const LEN: usize = 40;

    /// The header's bytes.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = [
            &MAGIC[..],
            &self.format.to_le_bytes(),
            &self.store,
            &self.base.to_le_bytes(),
        ]
        .concat();
        out.extend(crc32fast::hash(&out).to_le_bytes());
        out
    }

    /// The store that a damaged header seems to name. Where one of its bytes is wrong, the checksum
    /// puts that right. Only a sound header of a newer format is an error.
    pub fn guess_store(bytes: &[u8; Self::LEN]) -> Result<StoreId> {
        let is_sound = |bytes: &[u8; Self::LEN]| {
            let (fields, checksum) = bytes.split_at(Self::LEN - 4);
            crc32fast::hash(fields).to_le_bytes() == checksum
        };
        if let Err(newer @ Error::Newer(_)) = Self::decode(bytes)
            && is_sound(bytes)
        {
            return Err(newer);
        }
        let with_byte = |at: usize, byte| {
            let mut changed = *bytes;
            changed[STORE_OFFSET + at] = byte;
            changed
        };
        let places = 0..size_of::<StoreId>();
        let mut tried = places.flat_map(|at| (0..=u8::MAX).map(move |byte| with_byte(at, byte)));
        Cursor(&tried.find(is_sound).unwrap_or(*bytes)[STORE_OFFSET..]).array()
    }

    /// The format that a header names, even if it is damaged. In doubt it is the newest.
    pub fn guess_format(bytes: &[u8]) -> u32 {
        let stated = Cursor(bytes.get(MAGIC.len()..).unwrap_or_default()).u32();
        match stated {
            Ok(format @ 1..=FORMAT_VERSION) => format,
            _ => FORMAT_VERSION,
        }
    }

    /// Reads the header at the start of `bytes`.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let mut cursor = Cursor(bytes);
        ensure(
            cursor.array()? == MAGIC,
            "the file does not start as a log segment does",
        )?;
        let version = cursor.u32()?;
        let store = cursor.array()?;
        let base = cursor.u64()?;
        let sum = cursor.u32()?;
        if version > FORMAT_VERSION {
            return Err(Error::Newer(version));
        }
        ensure(version > 0, "the segment header has no format version")?;
        ensure(
            sum == crc32fast::hash(&bytes[..Self::LEN - 4]),
            "the segment header fails its checksum",
        )?;
        Ok(Self {
            format: version,
            store,
            base,
        })
    }
}
