//! The metadata of libraries, symbols and tables. It crosses as JSON.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::{MetadataOptions, Period, serde_json};

use crate::handle::Handle;
use crate::options::Given;

/// Returns the commit that makes the change, if there is any.
#[pyfunction]
fn set_metadata(
    handle: &Handle,
    name: &str,
    symbol: Option<&str>,
    given: &Bound<PyDict>,
) -> PyResult<Option<u64>> {
    let py = given.py();
    let given = Given(given);
    let values = given.metadata()?.unwrap_or_default();
    let mut options = MetadataOptions::new()
        .always(given.flag("always")?)
        .allow_future(given.flag("allow_future")?);
    options.as_of = given.period("as_of")?.map(Period::as_of);
    let is_table = given.flag("is_table")?;
    handle.write(py, |transaction| match is_table {
        true => transaction.set_table_metadata(name, &values, &options),
        false => transaction.set_metadata(name, symbol, &values, &options),
    })
}

#[pyfunction]
fn metadata(
    handle: &Handle,
    name: &str,
    symbol: Option<&str>,
    given: &Bound<PyDict>,
) -> PyResult<String> {
    let options = Given(given).read()?;
    let is_table = Given(given).flag("is_table")?;
    let values = handle.call(given.py(), |store| match is_table {
        true => store.table(name).metadata(&options),
        false => store
            .library_at(name, options.at_commit.as_ref())?
            .metadata(symbol, &options),
    })?;
    Ok(serde_json::Value::from(values).to_string())
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(set_metadata, module)?)?;
    module.add_function(wrap_pyfunction!(metadata, module)?)
}
