//! An embedded store of what a value was (`valid_time`) and when it became known (`as_of`).
//!
//! Start at [`Store::open`]. Frames go in and out as Arrow record batches. Take their types from
//! [`arrow_array`] and [`arrow_schema`] here, and those of a panel's attributes from [`serde_json`]
//! here, which are always the versions that the engine uses.

// The foundation, which knows nothing of a store.
#[macro_use]
mod macros;

mod activity;
mod attributes;
mod columns;
mod error;
mod interrupt;
mod machine;
mod names;
mod narrowing;
mod notices;
mod process;
mod time;
mod tuning;
mod warnings;
mod work;

// The layers. Each uses only those before it; docs/architecture.md draws them.
mod storage;

mod schema;

mod panel;
mod series;

mod apply;
mod features;

mod store;

mod upkeep;

#[doc(hidden)]
pub mod internals;

pub use arrow_array;
pub use arrow_schema;
pub use attributes::Attributes;
pub use error::{Error, ErrorKind, Result};
pub use features::{Aggregate, Feature, FeatureOptions};
pub use panel::{
    Axes, Axis, Dataset, Grouping, Method, PanelInfo, PanelOptions, PanelReadOptions, Value,
    Variable,
};
pub use schema::{At, Check, ColumnRule, Instrument, Mode, OnDuplicate, Settings};
pub use serde_json;
pub use series::{
    Ahead, JoinOptions, LoadOptions, LoadReceipt, Match, MetadataOptions, OnMissing, Outcome,
    ReadOptions, Receipt, ReleaseOptions, Replay, ReplayOptions, SymbolOptions, TableOptions,
    VintageOptions, Where,
};
pub use store::{
    Batches, Cache, Library, OpenOptions, Panel, PanelWriter, Since, Snapshot, SnapshotOptions,
    Store, Table, Transaction,
};
pub use time::{Known, Period, Time};
use tuning::Tuning;
pub use upkeep::{
    Backup, CompactOptions, Compaction, ExtractOptions, Extraction, Repair, Salvage, Vacuum,
    VacuumOptions, Verification,
};
pub use warnings::{Warning, WarningKind};

/// The README's program, compiled and run as a test.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
