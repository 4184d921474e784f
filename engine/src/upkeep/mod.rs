//! Looking after a store: undoing, naming and dropping, and the three ways to copy it.

mod backup;
mod compact;
mod discarded;
mod drop;
mod pins;
mod reconcile;
mod revert;
mod rewrite;
mod salvage;

pub use backup::Backup;
pub use compact::{CompactOptions, Compaction};
pub use salvage::Salvage;
