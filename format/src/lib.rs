//! The bytes of a VintageDB store, as `SPEC.md` gives them. This crate does no I/O.
//!
//! Every decoder takes any bytes: it returns an [`Error`] and never panics, and it checks a size
//! against [`limits`] before it allocates.

#![deny(unsafe_code)]

mod chunk;
mod codec;
mod column;
mod column_builder;
mod ids;
pub mod key;
pub mod limits;
pub mod log;
mod releases;
mod run;
mod types;
pub mod wire;

pub use chunk::{Chunk, Shape};
pub use column::Column;
pub use column_builder::ColumnBuilder;
pub use ids::{IdList, Ids, RowId};
pub use releases::{Releases, Stamps};
pub use run::{Numbers, Run, Times};
pub use types::{ColumnType, Field, TimeUnit};

/// Why bytes could not be read or written.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The bytes are not what this format writes.
    #[error("{0}")]
    Malformed(&'static str),
    /// The data to encode is past one of the [`limits`].
    #[error("{what} takes {size} bytes, and the limit is {limit}")]
    TooLarge {
        /// What is too large.
        what: &'static str,
        /// Its size in bytes.
        size: usize,
        /// The limit in bytes.
        limit: usize,
    },
    /// A later release wrote the bytes, in this format version.
    #[error("format version {0} is newer than this release reads; upgrade VintageDB")]
    Newer(u32),
}

/// The result of encoding or decoding.
pub type Result<T> = std::result::Result<T, Error>;

fn ensure(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(Error::Malformed(otherwise))
    }
}

fn ensure_fits(what: &'static str, size: usize, limit: usize) -> Result<()> {
    if size <= limit {
        Ok(())
    } else {
        Err(Error::TooLarge { what, size, limit })
    }
}
