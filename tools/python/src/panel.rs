//! The calls on a panel.

use arrow_array::RecordBatch;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::{
    Axis, Dataset, Grouping, Method, PanelReadOptions, PanelWriter, Store, Value, internals,
};
use vintagedb_tables::import::PanelOperation;

use crate::arrow::{Array, Frame, array_in, frame_in};
use crate::call::{engine, exception, invalid};
use crate::dataset::{DatasetTuple, VariableTuple, dataset_in, dataset_out, variables_in};
use crate::handle::Handle;
use crate::options::{Given, value};

/// The outline, the grid, and the as_of and commit of the last change.
type InfoTuple = (DatasetTuple<Array>, (u32, u32), i64, u64);

/// A long frame, and the names of its columns of times, of symbols and of further labels.
type LongTuple<'py> = (
    Bound<'py, PyAny>,
    Option<String>,
    Option<String>,
    Option<Vec<String>>,
);

/// The cells to write: a dataset's tuple, or a long frame's.
fn cells_in(handle: &Handle, panel: &str, source: &Bound<PyAny>) -> PyResult<Dataset> {
    let is_long = source.len()? == 4;
    if !is_long {
        return dataset_in(source.extract()?);
    }
    let (frame, time, symbol, further): LongTuple = source.extract()?;
    let rows = frame_in(&frame)?;
    handle.call(source.py(), |store| {
        let panel = store.panel(panel);
        let mut held = None;
        if panel.exists()? {
            held = Some(
                panel
                    .info(&PanelReadOptions::new().symbols(Vec::<Value>::new()))?
                    .outline,
            );
        }
        let held = held.as_ref();
        let time =
            time.unwrap_or_else(|| label_column("timestamp", &rows, held.map(|held| &held.time)));
        let symbol =
            symbol.unwrap_or_else(|| label_column("symbol", &rows, held.map(|held| &held.symbol)));
        let own = held
            .iter()
            .flat_map(|held| &held.further)
            .map(|axis| &axis.name);
        let is_free = |name: &&String| rows.column_by_name(name).is_some() && **name != symbol;
        let further = further.unwrap_or_else(|| own.filter(is_free).cloned().collect());
        let further: Vec<&str> = further.iter().map(String::as_str).collect();
        Dataset::from_long_on(&rows, &time, &symbol, &further)
    })
}

/// The name of the column with an axis's labels: the usual one, unless the rows have no such column
/// and the panel has the axis already.
fn label_column(usual: &str, rows: &RecordBatch, held: Option<&Axis>) -> String {
    let held = held.filter(|_| rows.column_by_name(usual).is_none());
    held.map_or(usual, |axis| &axis.name).into()
}

/// The operations that take cells, by their names in the engine.
#[pyfunction]
fn panel_write(
    handle: &Handle,
    operation: &str,
    name: &str,
    dataset: &Bound<PyAny>,
    given: &Bound<PyDict>,
) -> PyResult<Option<u64>> {
    let dataset = cells_in(handle, name, dataset)?;
    let options = Given(given).panel()?;
    let operation: PanelOperation = operation.parse().map_err(exception)?;
    handle.write(given.py(), |transaction| {
        operation.apply(&mut transaction.panel(name), &dataset, &options)
    })
}

/// The operations that change the symbol axis, by their names in the engine.
#[pyfunction]
fn panel_symbols(
    handle: &Handle,
    operation: &str,
    name: &str,
    given: &Bound<PyDict>,
) -> PyResult<Option<u64>> {
    let symbols = Given(given).values("symbols")?.unwrap_or_default();
    let options = Given(given).panel()?;
    handle.write(given.py(), |transaction| {
        let change = match operation {
            "widen_symbol_axis" => PanelWriter::widen_symbol_axis,
            _ => PanelWriter::extend_symbol_axis,
        };
        change(&mut transaction.panel(name), &symbols, &options)
    })
}

#[pyfunction]
fn panel_extend(
    handle: &Handle,
    name: &str,
    axis: &str,
    given: &Bound<PyDict>,
) -> PyResult<Option<u64>> {
    let labels = Given(given).values("labels")?.unwrap_or_default();
    let options = Given(given).panel()?;
    handle.write(given.py(), |transaction| {
        transaction.panel(name).extend_axis(axis, &labels, &options)
    })
}

#[pyfunction]
fn panel_variables(
    handle: &Handle,
    name: &str,
    variables: Vec<VariableTuple<Bound<PyAny>>>,
    given: &Bound<PyDict>,
) -> PyResult<Option<u64>> {
    let variables = variables_in(variables)?;
    let options = Given(given).panel()?;
    handle.write(given.py(), |transaction| {
        transaction
            .panel(name)
            .widen_data_vars(&variables, &options)
    })
}

#[pyfunction]
fn panel_shorten(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<Option<u64>> {
    let py = given.py();
    let given = Given(given);
    let Some(last) = given.with("last", value)? else {
        return Err(exception(invalid(
            "argument last: give the last label to keep",
        )));
    };
    let axis: Option<String> = given.get("axis")?;
    let options = given.panel()?;
    handle.write(py, |transaction| {
        transaction
            .panel(name)
            .shorten_axis(&last, axis.as_deref(), &options)
    })
}

#[pyfunction]
fn panel_read(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<DatasetTuple<Array>> {
    let options = Given(given).panel_read()?;
    let dataset = handle.call(given.py(), |store| store.panel(name).read(&options))?;
    Ok(dataset_out(dataset))
}

/// The long frame, or its first rows.
#[pyfunction]
fn panel_long(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<Frame> {
    let options = Given(given).panel_read()?;
    let count = Given(given).get("n")?.unwrap_or(usize::MAX);
    let rows = handle.call(given.py(), |store| store.panel(name).head(count, &options))?;
    Ok(Frame::new(rows))
}

#[pyfunction]
fn panel_info(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<InfoTuple> {
    let options = Given(given).panel_read()?;
    let info = handle.call(given.py(), |store| store.panel(name).info(&options))?;
    Ok((
        dataset_out(info.outline),
        info.grid,
        info.as_of.nanos(),
        info.commit,
    ))
}

#[pyfunction]
fn panel_resample(
    handle: &Handle,
    name: &str,
    given: &Bound<PyDict>,
) -> PyResult<DatasetTuple<Array>> {
    let py = given.py();
    let given = Given(given);
    let grouping = grouping(&given)?;
    let how: Vec<(String, String)> = given.get("how")?.unwrap_or_default();
    let options = given.panel_read()?;
    let resample = |store: &Store| {
        let mut methods = Vec::new();
        for (variable, method) in &how {
            methods.push((variable.as_str(), method.parse::<Method>()?));
        }
        store.panel(name).resample(&grouping, &methods, &options)
    };
    handle.call(py, resample).map(dataset_out)
}

fn grouping(given: &Given) -> PyResult<Grouping> {
    let labels = given.with("labels", array_in)?;
    let groups = given.with("groups", array_in)?;
    match (labels, groups) {
        (Some(from), Some(to)) => Ok(Grouping::Mapping { from, to }),
        _ => Ok(Grouping::Period(given.get("period")?.unwrap_or_default())),
    }
}

/// Resamples cells that are in memory. They lie in rows of `width`, and `groups` has each row's.
#[pyfunction]
fn reduce_groups(
    cells: &Bound<PyAny>,
    width: usize,
    groups: Vec<usize>,
    group_count: usize,
    method: &str,
    name: &str,
) -> PyResult<Array> {
    let py = cells.py();
    let cells = array_in(cells)?;
    let method = method.parse().map_err(exception)?;
    let reduce = || internals::reduce_groups(&cells, width, &groups, group_count, method, name);
    engine(py, reduce).map(Array::new)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(panel_write, module)?)?;
    module.add_function(wrap_pyfunction!(panel_symbols, module)?)?;
    module.add_function(wrap_pyfunction!(panel_extend, module)?)?;
    module.add_function(wrap_pyfunction!(panel_variables, module)?)?;
    module.add_function(wrap_pyfunction!(panel_shorten, module)?)?;
    module.add_function(wrap_pyfunction!(panel_read, module)?)?;
    module.add_function(wrap_pyfunction!(panel_long, module)?)?;
    module.add_function(wrap_pyfunction!(panel_info, module)?)?;
    module.add_function(wrap_pyfunction!(panel_resample, module)?)?;
    module.add_function(wrap_pyfunction!(reduce_groups, module)?)
}
