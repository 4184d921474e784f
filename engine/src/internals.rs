//! What this workspace's tools and tests share with the engine. It changes without notice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use vintagedb_format::log::FORMAT_VERSION;

pub use crate::columns::type_name;
pub use crate::error::{Remedy, remedies, with_remedies, without_row};
pub use crate::features::every_pair;
pub use crate::interrupt::{progress, watched};
pub use crate::narrowing::{BatchStream, Comparison, Condition, Narrowing, Partition, SymbolsAs};
pub use crate::panel::reduce_groups;
pub use crate::process::{Mutex, without_fork};
pub use crate::schema::CommitId;
pub use crate::series::{
    Asked, DATES_KEY, MetadataChange, OFFSET_KEY, TABLE_SYMBOL, parse_metadata,
};
pub use crate::storage::disk::{Access, Disk, DiskFile, OsDisk};
pub use crate::store::{Argument, Configured, DiffScan, Scan, WrittenRead};
pub use crate::time::civil::{Civil, Precision, zone};
pub use crate::time::{duration, nanos_in};
pub use crate::tuning::Tuning;
pub use crate::upkeep::{Dump, dump, dump_log, list_damage, repair_with, salvage_with};
pub use crate::work::{Work, measured};

use crate::schema::Recorder;
use crate::store::Horizon;
use crate::{
    At, Attributes, Library, LoadOptions, LoadReceipt, OpenOptions, Panel, PanelReadOptions,
    ReadOptions, Result, Since, Snapshot, Store, SymbolOptions, Table, Time, Transaction, series,
};

/// Options that open a store with other bounds, on another disk.
pub fn open_options(tuning: Tuning, disk: Arc<dyn Disk>) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.tuning = tuning;
    options.disk = disk;
    options
}

/// Options that open a store with another clock.
pub fn with_clock(mut options: OpenOptions, clock: fn() -> Time) -> OpenOptions {
    options.clock = clock;
    options
}

/// Options that create a store in an older format.
pub fn with_format(mut options: OpenOptions, format: u32) -> OpenOptions {
    options.format = format;
    options
}

/// The as_of that a write of this transaction would take by default, for giving to several writes.
pub fn stamp(transaction: &mut Transaction) -> Result<Time> {
    transaction.step(|draft| draft.stamp())
}

/// The version of the format that a store is in.
pub fn format(store: &Store) -> Result<u32> {
    store.read(|view| view.state().files.log.format())
}

/// Refuses a store whose directory was moved, deleted, replaced or vacuumed since its last call.
pub fn check_in_place(store: &Store) -> Result<()> {
    store.open.files().log.check_in_place()
}

/// That of a snapshot's commit.
pub fn commit_id(snapshot: &Snapshot) -> Result<CommitId> {
    (snapshot.store).read(|view| view.catalog().commit_id(snapshot.commit()))
}

/// A snapshot that another process has taken of this store, or of one that this is a backup of.
pub fn same_snapshot(
    store: &Store,
    commit: u64,
    as_of: Option<Time>,
    id: CommitId,
) -> Result<Snapshot> {
    let snapshot = store.within(Horizon { commit, as_of });
    let path = store.path().display();
    if store.last_commit()? < commit {
        return Err(not_found!(
            "the store at {path} does not have commit {commit}: another store has taken the place \
             of the snapshot's, or it is a backup that needs to be brought up to date"
        ));
    }
    if commit_id(&snapshot)? != id {
        return Err(not_found!(
            "another store has taken the place of {path}; take a new snapshot, or open the \
             dataset again. A worker_path has to be a backup of the snapshot's store"
        ));
    }
    Ok(snapshot)
}

/// A store whose reads are a snapshot's, and which refuses transactions. Its upkeep and its list
/// of commits are still those of the whole store, so it is not for users.
pub fn store_behind(snapshot: &Snapshot) -> &Store {
    &snapshot.store
}

/// Whether a symbol exists, now or at a commit. An unknown commit and discarded history are errors.
pub fn has_symbol(
    store: &Store,
    library: &str,
    symbol: &str,
    at_commit: Option<&At>,
) -> Result<bool> {
    store.read(|view| {
        let at = view.vantage(at_commit)?.at;
        view.series().has_symbol(library, symbol, at)
    })
}

/// The same as a read asks it, for which the library has to exist.
pub fn contains(store: &Store, library: &str, symbol: &str, options: &ReadOptions) -> Result<bool> {
    store.read(|view| {
        view.query_library(library, options, None)?
            .has_symbol(symbol)
    })
}

/// As [`Library::read_as_of`], without first asking for the library.
pub fn read_as_of(
    store: &Store,
    library: &str,
    symbol: &str,
    options: &ReadOptions,
) -> Result<RecordBatch> {
    store.read(|view| {
        view.query_library(library, options, None)?
            .read_as_of(symbol)
    })
}

/// How many symbols a library has.
pub fn symbol_count(library: &Library) -> Result<u64> {
    library.query(&ReadOptions::new(), |query| query.symbol_count())
}

/// The name of every column that any symbol of a library has, with the name of a type that it has
/// there.
pub fn stored_columns(library: &Library) -> Result<BTreeSet<(String, String)>> {
    library.query(&ReadOptions::new(), |query| query.stored_columns())
}

/// The same for a table.
pub fn table_columns(table: &Table) -> Result<BTreeSet<(String, String)>> {
    table.query(&ReadOptions::new(), |query| query.stored_columns())
}

/// A scan of some symbols, or of all with `None`, with a `symbol` column.
pub fn scan(
    library: &Library,
    symbols: Option<&[&str]>,
    asked: Asked,
    options: &ReadOptions,
) -> Result<Scan> {
    library.scan(options, |query| query.scan(symbols, asked))
}

/// A scan of one symbol, without that column.
pub fn scan_one(
    library: &Library,
    symbol: &str,
    asked: Asked,
    options: &ReadOptions,
) -> Result<Scan> {
    library.scan(options, |query| query.scan_one(symbol, asked))
}

/// A scan of a table.
pub fn scan_table(table: &Table, asked: Asked, options: &ReadOptions) -> Result<Scan> {
    table.scan(options, asked)
}

/// A scan of a panel's long frame.
pub fn scan_panel(panel: &Panel, options: &PanelReadOptions) -> Result<Scan> {
    panel.scan(options)
}

/// A scan of what [`Store::read_curve`] gives.
pub fn scan_curve(store: &Store, commodity: &str, options: &ReadOptions) -> Result<Scan> {
    let scan = store.read(|view| {
        let vantage = view.vantage(options.at_commit.as_ref())?;
        series::scan_curve(view.state(), commodity, options, vantage)
    })?;
    Ok(Scan::of_series(store, scan))
}

/// The same library, for several reads that have to agree, and the options for those.
pub fn library_at_one_commit(
    library: &Library,
    options: &ReadOptions,
) -> Result<(Library, ReadOptions)> {
    library.at_one_commit(options)
}

/// The same for a table.
pub fn table_at_one_commit(table: &Table, options: &ReadOptions) -> Result<(Table, ReadOptions)> {
    table.at_one_commit(options)
}

/// Stores a table's history in a table with this key.
pub fn load_table_history(
    transaction: &mut Transaction,
    table: &str,
    key: &[String],
    batches: impl IntoIterator<Item = Result<RecordBatch>>,
    options: &LoadOptions,
) -> Result<LoadReceipt> {
    transaction.step_in_format(FORMAT_VERSION, |draft| {
        series::Writer::new(draft).load_table(table, key, &mut batches.into_iter(), options)
    })
}

/// The changes that make up the metadata of a symbol, or with `None` of the library.
pub fn metadata_changes(
    library: &Library,
    symbol: Option<&str>,
    options: &ReadOptions,
) -> Result<Vec<MetadataChange>> {
    library.query(options, |query| Ok(query.metadata(symbol)?.0))
}

/// The same for a table.
pub fn table_metadata_changes(table: &Table, options: &ReadOptions) -> Result<Vec<MetadataChange>> {
    table.query(options, |query| Ok(query.metadata(None)?.0))
}

/// Makes those of some changes to metadata that it has not had.
pub fn restore_metadata(
    transaction: &mut Transaction,
    library: &str,
    symbol: Option<&str>,
    changes: &[MetadataChange],
) -> Result<()> {
    transaction.step_in_format(FORMAT_VERSION, |draft| {
        series::restore_metadata(draft, library, symbol, changes)
    })
}

/// The columns of a symbol's history, from each as_of at which they change.
pub fn column_changes(
    library: &Library,
    symbol: &str,
    options: &ReadOptions,
) -> Result<BTreeMap<i64, Vec<String>>> {
    library.query(options, |query| query.column_changes(symbol))
}

/// The same for a table.
pub fn table_column_changes(
    table: &Table,
    options: &ReadOptions,
) -> Result<BTreeMap<i64, Vec<String>>> {
    table.query(options, |query| query.column_changes(TABLE_SYMBOL))
}

/// The panels that a store has, now or at a commit.
pub fn panels_at(store: &Store, at_commit: Option<&At>) -> Result<Vec<Panel>> {
    let names = store.read(|view| view.panels().known_panels(view.vantage(at_commit)?))?;
    Ok(names.iter().map(|name| store.panel(name)).collect())
}

/// The symbols that [`Library::find_symbols`] gives: `symbol` and `first_as_of`.
pub fn known_symbols(library: &Library, options: &SymbolOptions) -> Result<RecordBatch> {
    library.query(&options.moment(), |query| query.known_symbols(options))
}

/// Every symbol of a library, with its metadata as it was known.
pub fn metadata_of_each(
    library: &Library,
    options: &ReadOptions,
) -> Result<Vec<(String, Attributes)>> {
    library.query(options, |query| query.metadata_of_each())
}

/// A column for each key, with a row for each combination that a symbol has had.
pub fn key_columns(library: &Library, symbol: &str) -> Result<Vec<ArrayRef>> {
    library.query(&ReadOptions::new(), |query| query.key_columns(symbol))
}

/// The same for a table.
pub fn table_key_columns(table: &Table) -> Result<Vec<ArrayRef>> {
    table.query(&ReadOptions::new(), |query| query.key_columns(TABLE_SYMBOL))
}

/// Each as_of at which a panel changes by a snapshot's commit, in nanoseconds and rising.
pub fn panel_as_ofs(snapshot: &Snapshot, panel: &str) -> Result<Vec<i64>> {
    (snapshot.store).read(|view| view.panels().as_ofs(panel, snapshot.commit()))
}

/// [`Store::status`] and [`Store::changes`] from one commit, after its number.
pub fn status_and_changes(store: &Store, since: &Since) -> Result<(u64, RecordBatch, RecordBatch)> {
    store.read(|view| {
        Ok((
            view.commit(),
            store.status_in(view)?,
            store.changes_in(view, since)?,
        ))
    })
}
