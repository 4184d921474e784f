//! Point-in-time series.
//!
//! There are four ways in:
//!
//! - [`Writer`] turns a caller's frame into log records, by way of `write` and `load`.
//! - [`Applier`] turns those records into index entries, most of which `pages` keeps.
//! - [`Reader`] looks up symbols, vintages and pages in those entries.
//! - [`Query`] answers a caller's reads, taking its rows from a `cursor` over pages.
//!
//! A row is stored under its time and a *slot*, which is 0 in a plain series. `keys`, events and
//! `tables` are three ways to give out `slots`, and all else is the same for them.

mod ahead;
mod apply;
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
mod pages;
mod provenance;
mod query;
mod reader;
mod restate;
mod revisions;
mod selected;
mod selection;
mod slots;
mod symbol_numbers;
mod tables;
mod vintages;
mod write;
mod writer;

pub use ahead::Ahead;
pub(crate) use apply::{Applier, OpenVintage, Postponed, Stored};
pub(crate) use bundles::{BundlePart, Unfolded, read_releases};
pub(crate) use column_names::{SYMBOL, VALID_TIME};
pub use keys::Where;
pub(crate) use keys::{KeyRows, starts_book};
pub use load::{DATES_KEY, OFFSET_KEY};
pub(crate) use metadata::restore as restore_metadata;
pub use metadata::{MetadataChange, parse as parse_metadata};
pub use options::{
    JoinOptions, LoadOptions, LoadReceipt, Match, MetadataOptions, OnDuplicate, Outcome,
    ReadOptions, Receipt, SymbolOptions, TableOptions, VintageOptions,
};
pub use query::Asked;
pub(crate) use query::{Query, Scan, keys_in_symbols, provenance_table, read_curve};
pub(crate) use reader::Reader;
pub use tables::TABLE_SYMBOL;
pub(crate) use write::vintage_record;
pub(crate) use writer::{Writer, check_is_as_asked};
