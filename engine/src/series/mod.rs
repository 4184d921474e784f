//! Point-in-time series.
//!
//! There are four ways in:
//!
//! - [`Writer`] turns a caller's frame into log records, by way of `write` and `load`.
//! - [`Applier`] turns those records into index entries, most of which `pages` keeps.
//! - [`Reader`] looks up symbols, vintages and pages in those entries.
//! - [`Query`] answers a caller's reads, taking its rows from a `cursor` over pages or, where
//!   they have many as_ofs, from a `sweep`.
//!
//! A row is stored under its time and a *slot*, which is 0 in a plain series. `keys`, events and
//! `tables` are three ways to give out `slots`, and all else is the same for them.

mod activity;
mod agreement;
mod ahead;
mod apply;
mod baseline;
mod bundles;
mod clears;
mod column_names;
mod cursor;
mod frame;
mod given_columns;
mod held;
mod ids;
mod keys;
mod known;
mod load;
mod metadata;
mod options;
mod origin;
mod pages;
mod provenance;
mod query;
mod reader;
mod repack;
mod requests;
mod restate;
mod revisions;
mod selected;
mod selection;
mod slots;
mod stating;
mod sweep;
mod symbol_numbers;
mod tables;
mod vintages;
mod write;
mod writer;

pub(crate) use activity::Touch;
pub use ahead::Ahead;
pub(crate) use apply::{Applier, OpenVintage, Postponed, Stored, may_be_repacked};
pub(crate) use bundles::{BundlePart, Unfolded, Unpacker, read_releases};
pub(crate) use column_names::{AS_OF, PROVENANCE, SYMBOL, VALID_TIME};
pub use keys::Where;
pub(crate) use keys::{KeyRows, starts_book};
pub use load::{DATES_KEY, OFFSET_KEY};
pub(crate) use load::{fetch_times, warnings_of_revert};
pub use metadata::{MetadataChange, parse as parse_metadata};
pub(crate) use metadata::{MetadataHistory, restore as restore_metadata};
pub use options::{
    JoinOptions, LoadOptions, LoadReceipt, Match, MetadataOptions, OnMissing, Outcome, ReadOptions,
    Receipt, ReleaseOptions, ReplayOptions, SymbolOptions, TableOptions, VintageOptions,
};
pub use query::{Asked, Replay};
pub(crate) use query::{
    Query, Scan, Source, common_type, keys_in_symbols, provenance_table, read_curve, scan_curve,
};
pub(crate) use reader::Reader;
pub(crate) use repack::{Repacker, Small};
pub(crate) use requests::{Requests, check_count};
pub(crate) use restate::Statement;
pub(crate) use selected::Block;
pub(crate) use sweep::{Ask, Pick, Reach, SeriesTail, Sweep};
pub use tables::TABLE_SYMBOL;
pub(crate) use write::vintage_record;
pub(crate) use writer::{Writer, check_is_as_asked};
