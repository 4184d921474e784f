//! Reads of series that may not exist yet, and the moment at which to write to one.

use arrow_array::RecordBatch;
use vintagedb::internals::stamp;
use vintagedb::{ErrorKind, Library, ReadOptions, Result, Store, Transaction};

use crate::columns::times;

/// Reads from a library. `None` where the library or the symbol does not exist yet.
pub(crate) fn read_if_found<T>(
    store: &Store,
    library: &str,
    read: impl FnOnce(Library) -> Result<T>,
) -> Result<Option<T>> {
    match store.library(library).and_then(read) {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// `None` for a symbol that has never had a value.
pub(crate) fn vintages(store: &Store, library: &str, symbol: &str) -> Result<Option<RecordBatch>> {
    let options = ReadOptions::new();
    read_if_found(store, library, |library| library.vintages(symbol, &options))
}

/// The times at which a symbol has a row, in order.
pub(crate) fn valid_times(
    store: &Store,
    library: &str,
    symbol: &str,
    options: ReadOptions,
) -> Result<Vec<i64>> {
    let no_columns: [&str; 0] = [];
    let options = options.columns(no_columns);
    match read_if_found(store, library, |library| {
        library.read_as_of(symbol, &options)
    })? {
        Some(rows) => times(&rows, "valid_time"),
        None => Ok(Vec::new()),
    }
}

/// The store's own now, which never goes back, with the nanosecond before it free for a retraction.
pub(crate) fn now_with_room(transaction: &mut Transaction) -> Result<i64> {
    stamp(transaction)?;
    Ok(stamp(transaction)?.nanos())
}
