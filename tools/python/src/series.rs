//! The calls on a library.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::{JoinOptions, LoadOptions, Period, Receipt};

use crate::arrow::{Frame, frame_in};
use crate::call::{exception, invalid};
use crate::handle::Handle;
use crate::options::Given;

type Fields = (String, Option<u64>, Option<u64>, u64, u64, bool);

fn fields(done: Receipt) -> Fields {
    (done.outcome.to_string(), done.version, done.commit, done.rows_changed, done.duplicates_dropped, done.differs)
}

#[pyfunction]
fn write_frame(
    handle: &Handle,
    library: &str,
    symbol: &str,
    frame: &Bound<PyAny>,
    is_bars: bool,
    given: &Bound<PyDict>,
) -> PyResult<Fields> {
    let (frame, options) = (frame_in(frame)?, Given(given).vintage()?);
    let write = if is_bars { vintagedb::Transaction::write_bars } else { vintagedb::Transaction::commit_vintage };
    handle.write(given.py(), |transaction| write(transaction, library, symbol, &frame, &options)).map(fields)
}

#[pyfunction]
fn retract(
    handle: &Handle,
    library: &str,
    symbol: &str,
    times: Vec<String>,
    given: &Bound<PyDict>,
) -> PyResult<Fields> {
    let times =
        times.iter().map(|time| time.parse().map(Period::start)).collect::<Result<Vec<_>, _>>().map_err(exception)?;
    let options = Given(given).vintage()?;
    handle.write(given.py(), |transaction| transaction.retract(library, symbol, &times, &options)).map(fields)
}

#[pyfunction]
fn load(
    handle: &Handle,
    library: &str,
    frame: &Bound<PyAny>,
    given: &Bound<PyDict>,
) -> PyResult<(Option<u64>, [u64; 7])> {
    let (py, given, frame) = (given.py(), Given(given), frame_in(frame)?);
    let mut options = LoadOptions::new().vintage(given.vintage()?);
    (options.symbol, options.symbol_column, options.as_of_column) =
        (given.get("symbol")?, given.get("symbol_column")?, given.get("as_of_column")?);
    let done = handle.write(py, |transaction| transaction.load(library, &frame, &options))?;
    Ok((
        done.commit,
        [
            done.symbols,
            done.written,
            done.unchanged,
            done.existing,
            done.differing,
            done.rows_changed,
            done.duplicates_dropped,
        ],
    ))
}

/// The reads of one symbol, by their names in the engine.
#[pyfunction]
fn read(handle: &Handle, question: &str, library: &str, symbol: &str, given: &Bound<PyDict>) -> PyResult<Frame> {
    let (options, since) = (Given(given).read()?, Given(given).parsed("since")?);
    let frame = handle.call(given.py(), |store| {
        let library = store.library_at(library, options.at_commit.as_ref())?;
        match question {
            "vintages" => library.vintages(symbol, &options),
            "history" => library.history(symbol, &options),
            "first_release" => library.first_release(symbol, &options),
            "diff" => {
                library.diff(symbol, since.ok_or_else(|| invalid("argument since: give the earlier as_of"))?, &options)
            }
            _ => library.read_as_of(symbol, &options),
        }
    });
    frame.map(Frame::new)
}

pub fn borrowed(symbols: &Option<Vec<String>>) -> Option<Vec<&str>> {
    symbols.as_ref().map(|symbols| symbols.iter().map(String::as_str).collect())
}

#[pyfunction]
fn read_many(handle: &Handle, library: &str, given: &Bound<PyDict>) -> PyResult<Frame> {
    let (options, symbols) = (Given(given).read()?, Given(given).get("symbols")?);
    handle
        .call(given.py(), |store| {
            store.library_at(library, options.at_commit.as_ref())?.read_many(borrowed(&symbols).as_deref(), &options)
        })
        .map(Frame::new)
}

#[pyfunction]
fn pivot(
    handle: &Handle,
    library: &str,
    panel: &str,
    given: &Bound<PyDict>,
    writing: &Bound<PyDict>,
) -> PyResult<Option<u64>> {
    let (read, symbols, write) = (Given(given).read()?, Given(given).get("symbols")?, Given(writing).panel()?);
    handle.call(given.py(), |store| {
        store.library_at(library, read.at_commit.as_ref())?.pivot(panel, borrowed(&symbols).as_deref(), &read, &write)
    })
}

#[pyfunction]
fn asof_join(handle: &Handle, library: &str, requests: &Bound<PyAny>, given: &Bound<PyDict>) -> PyResult<Frame> {
    let (py, given, requests) = (given.py(), Given(given), frame_in(requests)?);
    let mut options = JoinOptions::new().read(given.read()?);
    (options.matching, options.tolerance) = (given.parsed("match")?, given.length("tolerance")?);
    let at_commit = given.at_commit()?;
    handle
        .call(py, |store| store.library_at(library, at_commit.as_ref())?.asof_join(&requests, &options))
        .map(Frame::new)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(write_frame, module)?)?;
    module.add_function(wrap_pyfunction!(retract, module)?)?;
    module.add_function(wrap_pyfunction!(load, module)?)?;
    module.add_function(wrap_pyfunction!(read, module)?)?;
    module.add_function(wrap_pyfunction!(read_many, module)?)?;
    module.add_function(wrap_pyfunction!(pivot, module)?)?;
    module.add_function(wrap_pyfunction!(asof_join, module)?)
}
