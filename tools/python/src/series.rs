//! The calls on a library.

use std::cell::Cell;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::internals::read_as_of;
use vintagedb::{
    Error, ErrorKind, JoinOptions, LoadOptions, LoadReceipt, Period, Receipt, Store, SymbolOptions,
};

use crate::arrow::{Frame, Stream, frame_in};
use crate::call::{engine, exception, invalid};
use crate::handle::Handle;
use crate::options::{Given, borrowed};

/// The fields of the package's `Receipt`, in their order.
pub type ReceiptFields = (String, Option<u64>, Option<u64>, u64, u64, bool);

pub fn receipt_out(done: Receipt) -> ReceiptFields {
    (
        done.outcome.to_string(),
        done.version,
        done.commit,
        done.rows_changed,
        done.duplicates_dropped,
        done.differs,
    )
}

/// The writes of one frame, by their names in the engine.
#[pyfunction]
fn write(
    handle: &Handle,
    call: &str,
    library: &str,
    symbol: &str,
    frame: &Bound<PyAny>,
    given: &Bound<PyDict>,
) -> PyResult<ReceiptFields> {
    let frame = frame_in(frame)?;
    let options = Given(given).vintage()?;
    let done = handle.write(given.py(), |transaction| match call {
        "commit_vintage" => transaction.commit_vintage(library, symbol, &frame, &options),
        "write_bars" => transaction.write_bars(library, symbol, &frame, &options),
        "write_events" => transaction.write_events(library, symbol, &frame, &options),
        other => Err(invalid(format!("a library has no write called {other:?}"))),
    })?;
    Ok(receipt_out(done))
}

#[pyfunction]
fn retract(
    handle: &Handle,
    library: &str,
    symbol: &str,
    times: Vec<String>,
    given: &Bound<PyDict>,
) -> PyResult<ReceiptFields> {
    let times = times.iter().map(|time| time.parse().map(Period::start));
    let times = times.collect::<Result<Vec<_>, _>>().map_err(exception)?;
    let options = Given(given).vintage()?;
    let keys = Given(given).choice()?.unwrap_or_default();
    let done = handle.write(given.py(), |transaction| {
        transaction.retract_where(library, symbol, &times, &keys, &options)
    })?;
    Ok(receipt_out(done))
}

/// Returns the commit, and the counts of the package's `LoadReceipt` in their order.
#[pyfunction]
fn load(
    handle: &Handle,
    library: &str,
    frame: &Bound<PyAny>,
    given: &Bound<PyDict>,
) -> PyResult<(Option<u64>, [u64; 7])> {
    let py = given.py();
    let given = Given(given);
    let mut options = LoadOptions::new().vintage(given.vintage()?);
    options.symbol = given.get("symbol")?;
    options.symbol_column = given.get("symbol_column")?;
    options.as_of_column = given.get("as_of_column")?;
    options.known = given.parsed("known")?;
    options.backfill = given.flag("backfill")?;
    let done = if given.flag("is_stream")? {
        load_stream(py, handle, library, Stream::new(frame)?, &options)?
    } else {
        let frame = frame_in(frame)?;
        handle.write(py, |transaction| {
            transaction.load(library, &frame, &options)
        })?
    };
    Ok((done.commit, counts_out(&done)))
}

/// The fields of the package's `LoadReceipt` after its commit.
pub fn counts_out(receipt: &LoadReceipt) -> [u64; 7] {
    [
        receipt.symbols,
        receipt.written,
        receipt.unchanged,
        receipt.existing,
        receipt.differing,
        receipt.rows_changed,
        receipt.duplicates_dropped,
    ]
}

/// Loads a stream without holding it whole. A short one is read before the writer's lock is taken.
fn load_stream(
    py: Python,
    handle: &Handle,
    library: &str,
    mut stream: Stream,
    options: &LoadOptions,
) -> PyResult<LoadReceipt> {
    let first = engine(py, || stream.next_batch())?;
    if stream.is_finished() {
        return handle.write(py, |transaction| transaction.load(library, &first, options));
    }
    let unread = Cell::new(Some((first, stream)));
    handle.write(py, move |transaction| {
        let Some((first, mut stream)) = unread.take() else {
            return Err(Error::new(
                ErrorKind::Io,
                "the index was rebuilt meanwhile, and a stream can be read only once; nothing is \
                 stored, so load it again",
            ));
        };
        let rest = std::iter::from_fn(|| (!stream.is_finished()).then(|| stream.next_batch()));
        transaction.load_batches(library, std::iter::once(Ok(first)).chain(rest), options)
    })
}

/// The reads of one symbol, by their names in the engine.
#[pyfunction]
fn read(
    handle: &Handle,
    question: &str,
    library: &str,
    symbol: &str,
    given: &Bound<PyDict>,
) -> PyResult<Frame> {
    let options = Given(given).read()?;
    let since = Given(given).parsed("since")?;
    let answer = |store: &Store| {
        if question == "read_as_of" {
            return read_as_of(store, library, symbol, &options);
        }
        let library = store.library_at(library, options.at_commit.as_ref())?;
        match question {
            "vintages" => library.vintages(symbol, &options),
            "history" => library.history(symbol, &options),
            "first_release" => library.first_release(symbol, &options),
            "triangle" => library.triangle(symbol, &options),
            "diff" => match since {
                Some(since) => library.diff(symbol, since, &options),
                None => Err(invalid("argument since: give the earlier as_of")),
            },
            other => Err(invalid(format!("a library has no read called {other:?}"))),
        }
    };
    handle.call(given.py(), answer).map(Frame::new)
}

/// The reads of many symbols, by their names in the engine.
#[pyfunction]
fn read_many(
    handle: &Handle,
    question: &str,
    library: &str,
    given: &Bound<PyDict>,
) -> PyResult<Frame> {
    let options = Given(given).read()?;
    let symbols = Given(given).get("symbols")?;
    let symbols = borrowed(&symbols);
    let rows = handle.call(given.py(), |store| {
        let library = store.library_at(library, options.at_commit.as_ref())?;
        match question {
            "read_many" => library.read_many(symbols.as_deref(), &options),
            "history_many" => library.history_many(symbols.as_deref(), &options),
            "revision_summary" => library.revision_summary(symbols.as_deref(), &options),
            other => Err(invalid(format!("a library has no read called {other:?}"))),
        }
    })?;
    Ok(Frame::new(rows))
}

#[pyfunction]
fn symbols(handle: &Handle, library: &str, given: &Bound<PyDict>) -> PyResult<Vec<String>> {
    let read = Given(given).read()?;
    let mut options = SymbolOptions::new();
    options.pattern = Given(given).get("pattern")?;
    options.where_metadata = read.where_keys;
    options.as_of = read.as_of;
    handle.call(given.py(), |store| {
        store
            .library_at(library, read.at_commit.as_ref())?
            .find_symbols(&options)
    })
}

#[pyfunction]
fn pivot(
    handle: &Handle,
    library: &str,
    panel: &str,
    given: &Bound<PyDict>,
    writing: &Bound<PyDict>,
) -> PyResult<Option<u64>> {
    let read = Given(given).read()?;
    let symbols = Given(given).get("symbols")?;
    let write = Given(writing).panel()?;
    handle.call(given.py(), |store| {
        let library = store.library_at(library, read.at_commit.as_ref())?;
        library.pivot(panel, borrowed(&symbols).as_deref(), &read, &write)
    })
}

#[pyfunction]
fn asof_join(
    handle: &Handle,
    library: &str,
    requests: &Bound<PyAny>,
    given: &Bound<PyDict>,
) -> PyResult<Frame> {
    let py = given.py();
    let given = Given(given);
    let requests = frame_in(requests)?;
    let mut read = given.read()?;
    let mut options = JoinOptions::new();
    options.ahead = read.ahead.take();
    options.read = Some(read);
    options.missing = given.parsed("missing")?;
    options.matching = given.parsed("match")?;
    options.tolerance = given.length("tolerance")?;
    let at_commit = given.at_commit()?;
    let rows = handle.call(py, |store| {
        let library = store.library_at(library, at_commit.as_ref())?;
        library.asof_join(&requests, &options)
    })?;
    Ok(Frame::new(rows))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write, module)?)?;
    module.add_function(wrap_pyfunction!(symbols, module)?)?;
    module.add_function(wrap_pyfunction!(retract, module)?)?;
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(read, module)?)?;
    module.add_function(wrap_pyfunction!(read_many, module)?)?;
    module.add_function(wrap_pyfunction!(pivot, module)?)?;
    module.add_function(wrap_pyfunction!(asof_join, module)?)
}
