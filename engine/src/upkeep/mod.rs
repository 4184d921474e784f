//! Looking after a store: the three ways to copy it, tidying it, and looking inside it.
//!
//! `backup` copies the files byte for byte. `compact` and `salvage` write a new store record by
//! record, through `rewrite`.

mod backup;
mod compact;
mod destination;
mod inspect;
mod reconcile;
mod rewrite;
mod salvage;

pub use backup::Backup;
pub use compact::{CompactOptions, Compaction};
pub use inspect::{Dump, Verification, dump, dump_log};
pub use salvage::Salvage;
