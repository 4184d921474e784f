//! Bytes on disk: the log, the chunk files, the index and the result cache.
//!
//! Nothing here knows what a series or a panel is. To this layer a record is something to log,
//! and an index entry is a key and a value of bytes.

mod appender;
pub(crate) mod cache;
pub(crate) mod chunks;
pub(crate) mod disk;
pub(crate) mod index;
pub(crate) mod lock;
pub(crate) mod log;
mod state;

pub(crate) use appender::Appender;
pub(crate) use state::{Files, State};
