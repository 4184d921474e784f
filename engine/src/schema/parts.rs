//! The parts that keys are made of. Keys sort by their parts, first to last.

use bincode::{Decode, Encode};
use vintagedb_format::key::{Key, KeyReader};

use crate::Result;

/// A part of a key, or several of them.
pub(crate) trait Part {
    fn write(&self, key: Key) -> Key;
}

/// A part that can be read back, and shown by `dump`.
pub(crate) trait StoredPart: Part + Sized {
    fn read(key: &mut KeyReader) -> Result<Self>;
    fn show(self, label: &'static str, shown: &mut Vec<(&'static str, Shown)>);
}

/// A part of a key, for a person to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Shown {
    Number(u64),
    /// Nanoseconds after the start of 1970.
    Time(i64),
    Name(String),
    /// The id of a library, a symbol or a panel. The three share one count.
    Id(u64),
}

/// No part: as a prefix it takes in all keys of a kind.
impl Part for () {
    fn write(&self, key: Key) -> Key {
        key
    }
}

impl<A: Part, B: Part> Part for (A, B) {
    fn write(&self, key: Key) -> Key {
        self.1.write(self.0.write(key))
    }
}

impl Part for u64 {
    fn write(&self, key: Key) -> Key {
        key.number(*self)
    }
}

impl StoredPart for u64 {
    fn read(key: &mut KeyReader) -> Result<Self> {
        Ok(key.number()?)
    }

    fn show(self, label: &'static str, shown: &mut Vec<(&'static str, Shown)>) {
        shown.push((label, Shown::Number(self)));
    }
}

/// A time.
impl Part for i64 {
    fn write(&self, key: Key) -> Key {
        key.time(*self)
    }
}

impl StoredPart for i64 {
    fn read(key: &mut KeyReader) -> Result<Self> {
        Ok(key.time()?)
    }

    fn show(self, label: &'static str, shown: &mut Vec<(&'static str, Shown)>) {
        shown.push((label, Shown::Time(self)));
    }
}

impl Part for &str {
    fn write(&self, key: Key) -> Key {
        key.name(self)
    }
}

/// Any text as a name in a key, which cannot hold a zero byte. No two texts get the same one.
pub(crate) fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('\0', "\\0")
}

impl Part for String {
    fn write(&self, key: Key) -> Key {
        key.name(self)
    }
}

impl StoredPart for String {
    fn read(key: &mut KeyReader) -> Result<Self> {
        Ok(key.name()?.to_owned())
    }

    fn show(self, label: &'static str, shown: &mut Vec<(&'static str, Shown)>) {
        shown.push((label, Shown::Name(self)));
    }
}

/// A name that may be left out. Exactly two numbers follow it, which is how its absence shows.
impl Part for Option<String> {
    fn write(&self, key: Key) -> Key {
        match self {
            Some(name) => key.name(name),
            None => key,
        }
    }
}

impl StoredPart for Option<String> {
    fn read(key: &mut KeyReader) -> Result<Self> {
        let is_there = key.remaining() > 2 * size_of::<u64>();
        is_there.then(|| String::read(key)).transpose()
    }

    fn show(self, label: &'static str, shown: &mut Vec<(&'static str, Shown)>) {
        shown.extend(self.map(|name| (label, Shown::Name(name))));
    }
}

/// A number whose highest values sort first, so that a scan meets the newest entry first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Descending(pub u64);

impl Part for Descending {
    fn write(&self, key: Key) -> Key {
        key.number(!self.0)
    }
}

impl StoredPart for Descending {
    fn read(key: &mut KeyReader) -> Result<Self> {
        Ok(Self(!key.number()?))
    }

    fn show(self, label: &'static str, shown: &mut Vec<(&'static str, Shown)>) {
        self.0.show(label, shown);
    }
}

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode)]
        pub(crate) struct $name(pub u64);

        impl Part for $name {
            fn write(&self, key: Key) -> Key {
                key.number(self.0)
            }
        }

        impl StoredPart for $name {
            fn read(key: &mut KeyReader) -> Result<Self> {
                Ok(Self(key.number()?))
            }

            fn show(self, label: &'static str, shown: &mut Vec<(&'static str, Shown)>) {
                shown.push((label, Shown::Id(self.0)));
            }
        }
    )*};
}

ids! {
    /// What stands for a library in other keys. A name that is used again gets a new id.
    LibraryId,
    /// What stands for a symbol in other keys.
    SymbolId,
    /// What stands for a panel in other keys.
    PanelId,
}

impl SymbolId {
    /// The id of a symbol that has no vintage yet. Nothing is stored under it.
    pub const UNBORN: Self = Self(0);
}
