//! The calls on a table.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::{Store, TableOptions};

use crate::arrow::{Frame, frame_in};
use crate::call::invalid;
use crate::handle::Handle;
use crate::options::Given;
use crate::series::{ReceiptFields, receipt_out};

#[pyfunction]
fn table_write(
    handle: &Handle,
    name: &str,
    frame: &Bound<PyAny>,
    given: &Bound<PyDict>,
) -> PyResult<ReceiptFields> {
    let frame = frame_in(frame)?;
    let mut options = TableOptions::new().vintage(Given(given).vintage()?);
    options.key = Given(given).get("key")?;
    let done = handle.write(given.py(), |transaction| {
        transaction.write_table(name, &frame, &options)
    })?;
    Ok(receipt_out(done))
}

/// The reads, by their names in the engine.
#[pyfunction]
fn table_read(
    handle: &Handle,
    question: &str,
    name: &str,
    given: &Bound<PyDict>,
) -> PyResult<Frame> {
    let options = Given(given).read()?;
    let since = Given(given).parsed("since")?;
    let answer = |store: &Store| {
        let table = store.table(name);
        match (question, since) {
            ("read", _) => table.read(&options),
            ("history", _) => table.history(&options),
            ("vintages", _) => table.vintages(&options),
            ("describe", _) => table.describe(),
            ("diff", Some(since)) => table.diff(since, &options),
            ("diff", None) => Err(invalid("argument since: give the earlier as_of")),
            (other, _) => Err(invalid(format!("a table has no read called {other:?}"))),
        }
    };
    handle.call(given.py(), answer).map(Frame::new)
}

#[pyfunction]
fn table_key(py: Python, handle: &Handle, name: &str) -> PyResult<Vec<String>> {
    handle.call(py, |store| store.table(name).key())
}

/// Returns the numbers of rows and of files.
#[pyfunction]
fn table_export(
    handle: &Handle,
    name: &str,
    path: PathBuf,
    given: &Bound<PyDict>,
) -> PyResult<(u64, u64)> {
    let options = Given(given).read()?;
    let done = handle.call(given.py(), |store| {
        vintagedb_tables::export::write_table(&store.table(name), &options, &path)
    })?;
    Ok((done.rows, done.files))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(table_write, module)?)?;
    module.add_function(wrap_pyfunction!(table_read, module)?)?;
    module.add_function(wrap_pyfunction!(table_key, module)?)?;
    module.add_function(wrap_pyfunction!(table_export, module)?)
}
