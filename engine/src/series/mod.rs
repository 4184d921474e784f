//! Point-in-time series.
//!
//! There are four ways in:
//!
//! - [`Writer`] turns a caller's frame into log records, by way of `write` and `load`.
//! - [`Applier`] turns those records into index entries, most of which `pages` keeps.
//! - [`Reader`] looks up symbols, vintages and pages in those entries.
//! - [`Query`] answers a caller's reads, taking its rows from a `cursor` over pages.

mod ahead;
mod apply;
mod bundles;
mod column_names;
mod cursor;
mod frame;
mod load;
mod options;
mod pages;
mod provenance;
mod query;
mod reader;
mod restate;
mod revisions;
mod selected;
mod selection;
mod symbol_numbers;
mod times;
mod vintages;
mod write;
mod writer;

pub use ahead::Ahead;
pub(crate) use apply::{Applier, OpenVintage, Stored};
pub(crate) use bundles::{BundlePart, Unfolded, read_releases};
pub(crate) use column_names::{SYMBOL, VALID_TIME};
pub use load::{DATES_KEY, OFFSET_KEY};
pub use options::{
    JoinOptions, LoadOptions, LoadReceipt, Match, Outcome, ReadOptions, Receipt, VintageOptions,
};
pub(crate) use query::{Query, provenance_table, read_curve};
pub(crate) use reader::Reader;
pub(crate) use write::vintage_record;
pub(crate) use writer::Writer;
