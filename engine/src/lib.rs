//! An embedded store of what a value was (`valid_time`) and when it became known (`as_of`).
//!
//! Start at [`Store::open`]. Frames go in and out as Arrow record batches. Take their types from
//! [`arrow_array`] and [`arrow_schema`] here, and those of a panel's attributes from [`serde_json`] here,
//! which are always the versions that the engine uses.

#[macro_use]
mod macros;

mod cache;
mod catalog;
mod chunks;
mod columns;
mod disk;
mod error;
mod index;
mod inspect;
mod interrupt;
mod log;
mod machine;
mod notices;
mod panel;
mod process;
mod series;
mod store;
mod symbology;
mod time;
mod tuning;
mod upkeep;
mod view;
mod warnings;

pub use arrow_array;
pub use arrow_schema;
pub use cache::Cache;
pub use catalog::{At, Mode};
pub use error::{Error, ErrorKind, Result};
pub use inspect::Verification;
pub use panel::{
    Attributes, Axes, Axis, Dataset, Grouping, Method, Panel, PanelInfo, PanelOptions, PanelReadOptions, PanelWriter,
    Value, Variable,
};
pub use serde_json;
pub use series::{
    Ahead, JoinOptions, Library, LoadOptions, LoadReceipt, Match, Outcome, ReadOptions, Receipt, VintageOptions,
};
pub use store::{OpenOptions, Store, Transaction};
pub use symbology::Instrument;
pub use time::{Period, Time};
use tuning::Tuning;
pub use upkeep::{Backup, CompactOptions, Compaction, Salvage};
pub use warnings::{Warning, WarningKind};

/// What this workspace's tools and tests share with the engine. It changes without notice.
#[doc(hidden)]
pub mod internals {
    pub use crate::columns::type_name;
    pub use crate::disk::{Access, Disk, DiskFile, OsDisk};
    pub use crate::inspect::{Dump, dump, dump_log};
    pub use crate::interrupt::{progress, watched};
    pub use crate::panel::panels_at;
    pub use crate::process::{Mutex, without_fork};
    pub use crate::series::{DATES_KEY, for_each_history, has_symbol, stored_columns};
    pub use crate::time::civil::{Civil, Precision, instant, zone};
    pub use crate::time::duration;
    pub use crate::tuning::Tuning;

    /// What tells a commit from one of that number in another store, or in a restored backup that was written to since.
    pub fn commit_id(store: &crate::Store, commit: u64) -> crate::Result<([u8; 16], i64)> {
        store.shared.read(|view| Ok((view.files.log.id, view.commit_entry(commit)?.committed_at)))
    }

    /// Options that open a store with other bounds, on another disk.
    pub fn open_options(tuning: Tuning, disk: std::sync::Arc<dyn Disk>) -> crate::OpenOptions {
        let mut options = crate::OpenOptions::new();
        (options.tuning, options.disk) = (tuning, disk);
        options
    }

    /// Options that open a store with another clock.
    pub fn with_clock(mut options: crate::OpenOptions, clock: fn() -> crate::Time) -> crate::OpenOptions {
        options.clock = clock;
        options
    }

    /// The as_of that a write of this transaction would take by default, for giving to several writes.
    pub fn stamp(transaction: &mut crate::Transaction) -> crate::Result<crate::Time> {
        transaction.step(crate::Transaction::stamp)
    }
}

/// The README's program, compiled and run as a test.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
