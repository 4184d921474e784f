//! Point-in-time series.
//!
//! A write goes `frame` -> `write` -> `plan`, which yields log records. `apply` turns those into index
//! entries, kept by `symbol`, `vintages` and `pages`. `read` answers from them.

mod apply;
pub(crate) mod frame;
mod library;
mod load;
mod options;
pub(crate) mod pages;
mod plan;
mod queries;
pub(crate) mod read;
mod restate;
mod result_fields;
mod schema;
mod slips;
pub(crate) mod symbol;
pub(crate) mod vintages;
mod witnessed;
mod write;

pub(crate) use apply::OpenVintage;
pub use library::{Library, has_symbol, stored_columns};
pub use load::DATES_KEY;
pub use options::{LoadOptions, LoadReceipt, Outcome, ReadOptions, Receipt, VintageOptions};
pub use queries::{Ahead, JoinOptions, Match, for_each_history};

/// A vintage's rank in its symbol's history. The version only decides between bars fetched at one instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bincode::Encode, bincode::Decode)]
pub(crate) struct Place {
    pub as_of: i64,
    pub version: u64,
}

impl Place {
    pub const FIRST: Self = Self::before(i64::MIN);
    pub const LAST: Self = Self::after(i64::MAX);

    /// A bound that leaves out the vintages at this as_of.
    pub const fn before(as_of: i64) -> Self {
        Self { as_of, version: 0 }
    }

    /// A bound that takes in the vintages at this as_of.
    pub const fn after(as_of: i64) -> Self {
        Self { as_of, version: u64::MAX }
    }

    /// The bound for what a new vintage at this as_of lies over. Outside degenerate mode it replaces one that is there.
    pub fn under(mode: crate::Mode, as_of: i64) -> Self {
        if mode == crate::Mode::Degenerate { Self::after(as_of) } else { Self::before(as_of) }
    }

    /// A bound that takes in this vintage.
    pub fn next(self) -> Self {
        Self { version: self.version.saturating_add(1), ..self }
    }

    pub fn key(self, prefix: vintagedb_format::key::Key) -> vintagedb_format::key::Key {
        prefix.time(self.as_of).number(self.version)
    }

    pub fn read(key: &mut vintagedb_format::key::KeyReader) -> crate::Result<Self> {
        Ok(Self { as_of: key.time()?, version: key.number()? })
    }
}
