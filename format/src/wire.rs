//! Varints, a checked cursor, and the one bincode configuration.

use bincode::config::{Configuration, Limit, LittleEndian, Varint};

use crate::{Error, Result, ensure, limits};

// bincode charges a list by its size in memory, which is larger than its size on disk.
const MEMORY_LIMIT: usize = 2 * limits::RECORD_BYTES;
const CONFIG: Configuration<LittleEndian, Varint, Limit<MEMORY_LIMIT>> =
    bincode::config::standard().with_limit();

/// Appends a structure to `out`.
pub fn put<T: bincode::Encode>(out: &mut Vec<u8>, value: &T) {
    // The writer is a vector and every encoded type is plain data, so there is no error to report.
    let _ = bincode::encode_into_std_write(value, out, CONFIG);
}

/// The bytes of a structure.
pub fn encode<T: bincode::Encode>(value: &T) -> Vec<u8> {
    let mut out = Vec::with_capacity(64);
    put(&mut out, value);
    out
}

/// The structure that `bytes` hold, with nothing after it.
pub fn decode<T: bincode::Decode<()>>(bytes: &[u8]) -> Result<T> {
    let mut cursor = Cursor(bytes);
    let value = cursor.value()?;
    cursor.finish()?;
    Ok(value)
}

/// As [`decode`], for an index value, which may hold a run as large as a whole frame.
pub fn decode_large<T: bincode::Decode<()>>(bytes: &[u8]) -> Result<T> {
    match bincode::decode_from_slice(bytes, CONFIG.with_limit::<{ 2 * limits::FRAME_BYTES }>()) {
        Ok((value, len)) if len == bytes.len() => Ok(value),
        _ => Err(Error::Malformed("a value does not decode")),
    }
}

#[inline]
pub(crate) fn zigzag(word: u64) -> u64 {
    (word << 1) ^ ((word as i64 >> 63) as u64)
}

#[inline]
pub(crate) fn unzigzag(word: u64) -> u64 {
    (word >> 1) ^ (word & 1).wrapping_neg()
}

#[inline]
pub(crate) fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

pub(crate) fn put_sized(out: &mut Vec<u8>, bytes: &[u8]) {
    put_varint(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

/// The bytes that are still to be read.
pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let (head, rest) = self
            .0
            .split_at_checked(len)
            .ok_or(Error::Malformed("the bytes end too soon"))?;
        self.0 = rest;
        Ok(head)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut array = [0; N];
        array.copy_from_slice(self.take(N)?);
        Ok(array)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.array::<1>()?[0])
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    #[inline]
    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(Error::Malformed("a varint is longer than ten bytes"))
    }

    /// A varint that is at most `limit`.
    pub fn count(&mut self, limit: usize) -> Result<usize> {
        let count = self.varint()?;
        ensure(count <= limit as u64, "a count is past its limit")?;
        Ok(count as usize)
    }

    pub fn sized(&mut self) -> Result<&'a [u8]> {
        let len = self.count(self.0.len())?;
        self.take(len)
    }

    pub fn value<T: bincode::Decode<()>>(&mut self) -> Result<T> {
        let (value, len) = bincode::decode_from_slice(self.0, CONFIG)
            .map_err(|_| Error::Malformed("a record does not decode"))?;
        self.take(len)?;
        Ok(value)
    }

    pub fn finish(self) -> Result<()> {
        ensure(self.0.is_empty(), "bytes are left over")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zigzag_keeps_small_numbers_of_either_sign_small() {
        let words = [0, -1, 1, -2, i64::MIN].map(|number| number as u64);
        assert_eq!(words.map(zigzag), [0, 1, 2, 3, u64::MAX]);
        assert_eq!(words.map(zigzag).map(unzigzag), words);
    }

    #[test]
    fn a_varint_has_its_lowest_seven_bits_first() {
        let mut bytes = Vec::new();
        put_varint(&mut bytes, 300);
        assert_eq!(bytes, [0xac, 0x02]);
        assert_eq!(Cursor(&bytes).varint(), Ok(300));
    }
}
