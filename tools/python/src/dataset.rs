//! A dataset across the border, as plain tuples of names, arrays and JSON.

use pyo3::prelude::*;
use vintagedb::{Attributes, Axes, Axis, Dataset, Variable};

use crate::arrow::{Array, array_in};
use crate::call::{exception, invalid};

/// Name, labels, attributes.
type AxisTuple<A> = (String, A, String);
/// Name, values, attributes, whether it lies on time and on symbols, whether it is a coordinate,
/// and the names of its further axes and of all its axes.
pub type VariableTuple<A> = (
    String,
    A,
    String,
    bool,
    bool,
    bool,
    Vec<String>,
    Vec<String>,
);
/// The time axis, the symbol axis, the further axes, the variables, the attributes.
pub type DatasetTuple<A> = (
    AxisTuple<A>,
    AxisTuple<A>,
    Vec<AxisTuple<A>>,
    Vec<VariableTuple<A>>,
    String,
);

pub fn dataset_in(given: DatasetTuple<Bound<PyAny>>) -> PyResult<Dataset> {
    let (time, symbol, further, variables, attributes) = given;
    let mut dataset = Dataset::new(array_in(&time.1)?, array_in(&symbol.1)?);
    for (name, labels, _) in &further {
        dataset = dataset.with_axis(name, array_in(labels)?);
    }
    let axes = [&mut dataset.time, &mut dataset.symbol]
        .into_iter()
        .chain(&mut dataset.further);
    for (axis, (name, _, attributes)) in axes.zip([time, symbol].into_iter().chain(further)) {
        axis.name = name;
        axis.attributes = attributes_in(&attributes)?;
    }
    dataset.variables = variables_in(variables)?;
    dataset.attributes = attributes_in(&attributes)?;
    Ok(dataset)
}

pub fn variables_in(given: Vec<VariableTuple<Bound<PyAny>>>) -> PyResult<Vec<Variable>> {
    given.into_iter().map(variable_in).collect()
}

fn variable_in(given: VariableTuple<Bound<PyAny>>) -> PyResult<Variable> {
    let (name, values, attributes, on_time, on_symbol, is_coordinate, further, dims) = given;
    let axes = match (on_time, on_symbol) {
        (true, true) => Axes::Both,
        (true, false) => Axes::Time,
        (false, true) => Axes::Symbol,
        (false, false) => Axes::Neither,
    };
    let mut variable = Variable::new(name, axes, array_in(&values)?).on(further);
    variable.attributes = attributes_in(&attributes)?;
    variable.is_coordinate = is_coordinate;
    variable.dims = dims;
    Ok(variable)
}

fn attributes_in(json: &str) -> PyResult<Attributes> {
    let unfit = |error| exception(invalid(format!("the attributes cannot be stored: {error}")));
    serde_json::from_str(json).map_err(unfit)
}

pub fn dataset_out(dataset: Dataset) -> DatasetTuple<Array> {
    (
        axis_out(dataset.time),
        axis_out(dataset.symbol),
        dataset.further.into_iter().map(axis_out).collect(),
        dataset.variables.into_iter().map(variable_out).collect(),
        attributes_out(dataset.attributes),
    )
}

fn axis_out(axis: Axis) -> AxisTuple<Array> {
    (
        axis.name,
        Array::new(axis.labels),
        attributes_out(axis.attributes),
    )
}

fn variable_out(variable: Variable) -> VariableTuple<Array> {
    (
        variable.name,
        Array::new(variable.values),
        attributes_out(variable.attributes),
        variable.axes.has_time(),
        variable.axes.has_symbol(),
        variable.is_coordinate,
        variable.further,
        variable.dims,
    )
}

fn attributes_out(attributes: Attributes) -> String {
    serde_json::Value::Object(attributes).to_string()
}
