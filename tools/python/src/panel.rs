//! The calls on a panel. A dataset crosses as plain tuples of names, arrays and JSON.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::{Attributes, Axes, Axis, Dataset, Grouping, Method, PanelReadOptions, PanelWriter, Variable};

use crate::arrow::{Array, Frame, array_in, frame_in};
use crate::call::{exception, invalid};
use crate::handle::Handle;
use crate::options::{Given, value};

/// Name, labels, attributes.
type AxisParts<A> = (String, A, String);
/// Name, values, attributes, whether it lies on time and on symbols, whether it is a coordinate.
type VariableParts<A> = (String, A, String, bool, bool, bool);
/// The time axis, the symbol axis, the variables, the attributes.
type Parts<A> = (AxisParts<A>, AxisParts<A>, Vec<VariableParts<A>>, String);

/// The outline, the grid, and the as_of and commit of the last change.
type Info = (Parts<Array>, (u32, u32), i64, u64);

fn attributes(json: &str) -> PyResult<Attributes> {
    serde_json::from_str(json).map_err(|error| exception(invalid(format!("the attributes cannot be stored: {error}"))))
}

fn variable_in(
    (name, values, json, on_time, on_symbol, is_coordinate): VariableParts<Bound<PyAny>>,
) -> PyResult<Variable> {
    let axes = [[Axes::Neither, Axes::Symbol], [Axes::Time, Axes::Both]][usize::from(on_time)][usize::from(on_symbol)];
    let mut variable = Variable::new(name, axes, array_in(&values)?);
    (variable.attributes, variable.is_coordinate) = (attributes(&json)?, is_coordinate);
    Ok(variable)
}

/// A dataset's parts, or a long frame with the names of its time and symbol columns. Where the frame has no
/// column of the usual name, one that is not given is that of the panel's own axis.
fn dataset_in(handle: &Handle, panel: &str, source: &Bound<PyAny>) -> PyResult<Dataset> {
    if source.len()? == 3 {
        let (frame, time, symbol): (Bound<PyAny>, Option<String>, Option<String>) = source.extract()?;
        let frame = frame_in(&frame)?;
        return handle.call(source.py(), |store| {
            let panel = store.panel(panel);
            let name = |given: Option<String>, usual: &str, axis: fn(Dataset) -> Axis| match given {
                None if frame.column_by_name(usual).is_none() && panel.exists()? => {
                    panel.info(&PanelReadOptions::new()).map(|info| axis(info.outline).name)
                }
                given => Ok(given.unwrap_or(usual.into())),
            };
            Dataset::from_long(
                &frame,
                &name(time, "timestamp", |held| held.time)?,
                &name(symbol, "symbol", |held| held.symbol)?,
            )
        });
    }
    let (time, symbol, variables, json): Parts<Bound<PyAny>> = source.extract()?;
    let mut dataset = Dataset::new(array_in(&time.1)?, array_in(&symbol.1)?);
    (dataset.time.name, dataset.time.attributes) = (time.0, attributes(&time.2)?);
    (dataset.symbol.name, dataset.symbol.attributes) = (symbol.0, attributes(&symbol.2)?);
    (dataset.variables, dataset.attributes) =
        (variables.into_iter().map(variable_in).collect::<PyResult<_>>()?, attributes(&json)?);
    Ok(dataset)
}

fn dataset_out(dataset: Dataset) -> Parts<Array> {
    let json = |attributes: Attributes| serde_json::Value::Object(attributes).to_string();
    let axis = |axis: Axis| (axis.name, Array::new(axis.labels), json(axis.attributes));
    let variable = |held: Variable| {
        (
            held.name,
            Array::new(held.values),
            json(held.attributes),
            held.axes.has_time(),
            held.axes.has_symbol(),
            held.is_coordinate,
        )
    };
    (
        axis(dataset.time),
        axis(dataset.symbol),
        dataset.variables.into_iter().map(variable).collect(),
        json(dataset.attributes),
    )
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
    let (dataset, options) = (dataset_in(handle, name, dataset)?, Given(given).panel()?);
    handle.write(given.py(), |transaction| {
        let write = match operation {
            "write" => PanelWriter::write,
            "create" => PanelWriter::create,
            "widen_and_append" => PanelWriter::widen_and_append,
            "insert" => PanelWriter::insert,
            "revise" => PanelWriter::revise,
            _ => PanelWriter::append,
        };
        write(&mut transaction.panel(name), &dataset, &options)
    })
}

#[pyfunction]
fn panel_symbols(handle: &Handle, name: &str, is_whole_axis: bool, given: &Bound<PyDict>) -> PyResult<Option<u64>> {
    let (symbols, options) = (Given(given).values("symbols")?.unwrap_or_default(), Given(given).panel()?);
    handle.write(given.py(), |transaction| {
        let change = if is_whole_axis { PanelWriter::widen_symbol_axis } else { PanelWriter::extend_symbol_axis };
        change(&mut transaction.panel(name), &symbols, &options)
    })
}

#[pyfunction]
fn panel_variables(
    handle: &Handle,
    name: &str,
    variables: Vec<VariableParts<Bound<PyAny>>>,
    given: &Bound<PyDict>,
) -> PyResult<Option<u64>> {
    let (variables, options) =
        (variables.into_iter().map(variable_in).collect::<PyResult<Vec<_>>>()?, Given(given).panel()?);
    handle.write(given.py(), |transaction| transaction.panel(name).widen_data_vars(&variables, &options))
}

#[pyfunction]
fn panel_shorten(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<Option<u64>> {
    let (py, given) = (given.py(), Given(given));
    let last =
        given.with("last", value)?.ok_or_else(|| exception(invalid("argument last: give the last label to keep")))?;
    let (axis, options) = (given.get::<String>("axis")?, given.panel()?);
    handle.write(py, |transaction| transaction.panel(name).shorten_axis(&last, axis.as_deref(), &options))
}

#[pyfunction]
fn panel_read(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<Parts<Array>> {
    let options = Given(given).panel_read()?;
    handle.call(given.py(), |store| store.panel(name).read(&options)).map(dataset_out)
}

/// The long frame, or its first rows.
#[pyfunction]
fn panel_long(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<Frame> {
    let (options, rows) = (Given(given).panel_read()?, Given(given).get("n")?);
    handle.call(given.py(), |store| store.panel(name).head(rows.unwrap_or(usize::MAX), &options)).map(Frame::new)
}

#[pyfunction]
fn panel_info(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<Info> {
    let options = Given(given).panel_read()?;
    let info = handle.call(given.py(), |store| store.panel(name).info(&options))?;
    Ok((dataset_out(info.outline), info.grid, info.as_of.nanos(), info.commit))
}

#[pyfunction]
fn panel_resample(handle: &Handle, name: &str, given: &Bound<PyDict>) -> PyResult<Parts<Array>> {
    let (py, given) = (given.py(), Given(given));
    let grouping = match (given.with("labels", array_in)?, given.with("groups", array_in)?) {
        (Some(from), Some(to)) => Grouping::Mapping { from, to },
        _ => Grouping::Period(given.get("period")?.unwrap_or_default()),
    };
    let (how, options) = (given.get::<Vec<(String, String)>>("how")?.unwrap_or_default(), given.panel_read()?);
    let resample = |store: &vintagedb::Store| {
        let how = how
            .iter()
            .map(|(name, method)| Ok((name.as_str(), method.parse::<Method>()?)))
            .collect::<vintagedb::Result<Vec<_>>>()?;
        store.panel(name).resample(&grouping, &how, &options)
    };
    handle.call(py, resample).map(dataset_out)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(panel_write, module)?)?;
    module.add_function(wrap_pyfunction!(panel_symbols, module)?)?;
    module.add_function(wrap_pyfunction!(panel_variables, module)?)?;
    module.add_function(wrap_pyfunction!(panel_shorten, module)?)?;
    module.add_function(wrap_pyfunction!(panel_read, module)?)?;
    module.add_function(wrap_pyfunction!(panel_long, module)?)?;
    module.add_function(wrap_pyfunction!(panel_info, module)?)?;
    module.add_function(wrap_pyfunction!(panel_resample, module)?)
}
