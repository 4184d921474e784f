//! Looking after a store: undoing, naming and dropping, and the three ways to copy it.

mod backup;
mod compact;
mod discarded;
pub(crate) mod drop;
mod pins;
mod revert;
mod rewrite;
mod salvage;

pub use backup::Backup;
pub use compact::{CompactOptions, Compaction};
pub use salvage::Salvage;
