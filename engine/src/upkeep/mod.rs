//! Looking after a store: the four ways to copy it, tidying it, and looking inside it.
//!
//! `backup` copies the files byte for byte. `compact` and `salvage` write a new store record by
//! record, through `rewrite`. `extract` writes one from what a snapshot reads.

mod backup;
mod compact;
mod destination;
mod extract;
mod inspect;
mod reconcile;
mod rewrite;
mod salvage;

pub use backup::Backup;
pub use compact::{CompactOptions, Compaction};
pub use extract::{ExtractOptions, Extraction};
pub use inspect::{Dump, Verification, dump, dump_log};
pub use salvage::Salvage;
