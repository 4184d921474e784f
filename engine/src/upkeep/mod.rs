//! Looking after a store: copying it, freeing its space, mending it, and looking inside it.
//!
//! `backup` copies the files byte for byte, and `repair` copies some back. `compact` and `salvage`
//! write a new store record by record, through `rewrite`, and `extract` writes one from what a
//! snapshot reads. Each is built `aside`. `vacuum` compacts a store within itself, and then makes
//! the `swap` of the two logs.

mod aside;
mod backup;
mod compact;
mod damaged;
mod destination;
mod extract;
mod inspect;
mod reconcile;
mod repair;
mod rewrite;
mod salvage;
mod swap;
mod vacuum;

pub use backup::Backup;
pub use compact::{CompactOptions, Compaction};
pub use extract::{ExtractOptions, Extraction};
pub use inspect::{Dump, Verification, dump, dump_log, list_damage};
pub use repair::{Repair, repair_with};
pub use salvage::{Salvage, salvage_with};
pub use vacuum::{Vacuum, VacuumOptions};
