//! Keys of the index. Their byte order is the order of their parts: numbers are big-endian, times
//! have the sign bit flipped, and a name ends in a zero byte, which no name contains.

use smallvec::SmallVec;

use crate::wire::Cursor;
use crate::{Error, Result};

const SIGN: u64 = 1 << 63;

/// A key, or the first parts of one. Most fit without an allocation.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(SmallVec<[u8; 48]>);

impl Key {
    /// A key of the kind that this letter stands for.
    #[inline]
    pub fn new(kind: u8) -> Self {
        Self(SmallVec::from_slice(&[kind]))
    }

    /// With a number added.
    #[inline]
    pub fn number(mut self, number: u64) -> Self {
        self.0.extend_from_slice(&number.to_be_bytes());
        self
    }

    /// With a time added.
    #[inline]
    pub fn time(self, nanos: i64) -> Self {
        self.number(nanos as u64 ^ SIGN)
    }

    /// With a name added.
    pub fn name(mut self, name: &str) -> Self {
        self.0.extend_from_slice(name.as_bytes());
        self.0.push(0);
        self
    }

    /// The least key above every key that starts with this one.
    #[inline]
    pub fn after(mut self) -> Self {
        while self.0.last() == Some(&u8::MAX) {
            self.0.pop();
        }
        if let Some(last) = self.0.last_mut() {
            *last += 1;
        }
        self
    }
}

impl std::ops::Deref for Key {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl From<&[u8]> for Key {
    fn from(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }
}

impl AsRef<[u8]> for Key {
    #[inline]
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Takes a key apart, in the order in which it was built.
pub struct KeyReader<'a>(Cursor<'a>);

impl<'a> KeyReader<'a> {
    /// Starts after the letter of the key's kind.
    pub fn new(key: &'a [u8]) -> Self {
        Self(Cursor(key.get(1..).unwrap_or_default()))
    }

    /// How many bytes are still to be read.
    pub fn remaining(&self) -> usize {
        self.0.0.len()
    }

    /// The next part, a number.
    pub fn number(&mut self) -> Result<u64> {
        self.0.array().map(u64::from_be_bytes)
    }

    /// The next part, a time.
    pub fn time(&mut self) -> Result<i64> {
        Ok((self.number()? ^ SIGN) as i64)
    }

    /// The next part, a name.
    pub fn name(&mut self) -> Result<&'a str> {
        let Some(len) = self.0.0.iter().position(|byte| *byte == 0) else {
            return Err(Error::Malformed("a name in a key has no end"));
        };
        let name = &self.0.take(len + 1)?[..len];
        str::from_utf8(name).map_err(|_| Error::Malformed("a name in a key is not UTF-8"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_sort_as_their_keys_do() {
        let keys = [i64::MIN, -1, 0, 1, i64::MAX].map(|time| Key::new(b't').time(time));
        assert!(keys.is_sorted());
    }

    #[test]
    fn the_key_after_a_prefix_carries_over_full_bytes() {
        assert_eq!(*Key::new(b'a').number(u64::MAX).after(), *b"b");
    }
}
