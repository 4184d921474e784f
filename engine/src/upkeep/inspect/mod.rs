//! Looking inside a store: `dump` and `verify`.

mod chunks;
mod damage;
mod keys;
mod log;
mod rows;
mod stats;
mod verify;
mod whereabouts;

use std::path::Path;

use arrow_array::RecordBatch;

use crate::storage::log::Log;
use crate::store::existing_root;
use crate::{Error, OpenOptions, Result, Store};
pub use damage::list_damage;
pub use verify::Verification;
pub(super) use verify::check_commit;

/// What [`dump`] shows. Its columns are for people and may change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dump {
    /// Every entry of the index.
    Keys,
    /// Every stored row of a series.
    Rows,
    /// Every vintage, whether it counts or not.
    Vintages,
    /// Every chunk of a panel.
    Chunks,
    /// How large each part of the store is.
    Stats,
}

/// Decodes the index of a store, for one library or symbol where they are named.
pub fn dump(
    store: &Store,
    what: Dump,
    library: Option<&str>,
    symbol: Option<&str>,
) -> Result<RecordBatch> {
    store.read(|view| match what {
        Dump::Keys => keys::dump(view),
        Dump::Rows => rows::dump_rows(view, &rows::choose(view, library, symbol)?),
        Dump::Vintages => rows::dump_vintages(view, &rows::choose(view, library, symbol)?),
        Dump::Chunks => chunks::dump(view),
        Dump::Stats => stats::dump(view.state()),
    })
}

/// Decodes the log's records without the index. Where the log is damaged, it returns the records
/// before the damage together with the error.
pub fn dump_log(path: &Path) -> Result<(RecordBatch, Option<Error>)> {
    let root = existing_root(path)?;
    let options = OpenOptions::new();
    log::dump(&Log::open(options.disk, &root, &options.tuning)?)
}
