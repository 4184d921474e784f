//! Pictures and exports, which the command line makes with the same code.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb_plot::View;

use crate::call::{engine, exception};
use crate::handle::Handle;
use crate::options::{Given, borrowed};

#[pyclass(frozen)]
pub struct Picture(vintagedb_plot::Picture);

#[pymethods]
impl Picture {
    fn svg(&self, py: Python) -> PyResult<String> {
        engine(py, || self.0.svg())
    }

    fn png(&self, py: Python) -> PyResult<Vec<u8>> {
        engine(py, || self.0.png())
    }
}

#[pyfunction]
fn plot(handle: &Handle, library: &str, symbol: &str, given: &Bound<PyDict>) -> PyResult<Picture> {
    let options = Given(given).read()?;
    let valid_time = Given(given).parsed("valid_time")?;
    let view = View::new(valid_time, Given(given).flag("triangle")?).map_err(exception)?;
    let picture = handle.call(given.py(), |store| {
        let library = store.library_at(library, options.at_commit.as_ref())?;
        vintagedb_plot::series(&library, symbol, view, &options)
    })?;
    Ok(Picture(picture))
}

#[pyfunction]
fn panel_plot(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<Picture> {
    let options = Given(given).panel_read()?;
    let picture = handle.call(given.py(), |store| {
        vintagedb_plot::coverage(&store.panel(name), &options)
    })?;
    Ok(Picture(picture))
}

/// Returns the numbers of rows and of files.
#[pyfunction]
fn export(
    handle: &Handle,
    library: &str,
    path: PathBuf,
    given: &Bound<PyDict>,
) -> PyResult<(u64, u64)> {
    let options = Given(given).read()?;
    let symbols = Given(given).get("symbols")?;
    let symbols = borrowed(&symbols);
    let done = handle.call(given.py(), |store| {
        let library = store.library_at(library, options.at_commit.as_ref())?;
        vintagedb_tables::export::write(&library, symbols.as_deref(), &options, &path)
    })?;
    Ok((done.rows, done.files))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(plot, module)?)?;
    module.add_function(wrap_pyfunction!(panel_plot, module)?)?;
    module.add_function(wrap_pyfunction!(export, module)?)
}
