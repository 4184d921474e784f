//! Looking inside a store: `dump` and `verify`.

mod chunks;
mod keys;
mod log;
mod rows;
mod stats;
mod verify;

use std::path::Path;

use arrow_array::RecordBatch;

use crate::{OpenOptions, Result, Store};
pub use verify::Verification;

/// What [`dump`] shows. Its columns are for people and may change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Dump {
    Keys,
    Rows,
    Vintages,
    Chunks,
    Stats,
}

/// Decodes the index of a store, for one library or symbol where they are named.
pub fn dump(store: &Store, what: Dump, library: Option<&str>, symbol: Option<&str>) -> Result<RecordBatch> {
    store.shared.read(|view| match what {
        Dump::Keys => keys::dump(view),
        Dump::Rows => rows::rows(view, &rows::chosen(view, library, symbol)?),
        Dump::Vintages => rows::vintages(view, &rows::chosen(view, library, symbol)?),
        Dump::Chunks => chunks::dump(view),
        Dump::Stats => stats::dump(view),
    })
}

/// Decodes the log's records without the index. Where the log is damaged, it returns the records before
/// the damage together with the error.
pub fn dump_log(path: &Path) -> Result<(RecordBatch, Option<crate::Error>)> {
    log::dump(&crate::log::Log::open(OpenOptions::new().disk, &crate::store::existing_root(path)?)?)
}
