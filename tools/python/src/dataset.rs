//! A dataset across the border, as plain tuples of names, arrays and JSON.

use pyo3::prelude::*;
use vintagedb::{Attributes, Axes, Axis, Dataset, Variable};

use crate::arrow::{Array, array_in};
use crate::call::{exception, invalid};

/// Name, labels, attributes.
type AxisTuple<A> = (String, A, String);
/// Name, values, attributes, whether it lies on time and on symbols, whether it is a coordinate.
pub type VariableTuple<A> = (String, A, String, bool, bool, bool);
/// The time axis, the symbol axis, the variables, the attributes.
pub type DatasetTuple<A> = (AxisTuple<A>, AxisTuple<A>, Vec<VariableTuple<A>>, String);

pub fn dataset_in(given: DatasetTuple<Bound<PyAny>>) -> PyResult<Dataset> {
    let (time, symbol, variables, attributes) = given;
    let (time_name, times, time_attributes) = time;
    let (symbol_name, symbols, symbol_attributes) = symbol;
    let mut dataset = Dataset::new(array_in(&times)?, array_in(&symbols)?);
    dataset.time.name = time_name;
    dataset.time.attributes = attributes_in(&time_attributes)?;
    dataset.symbol.name = symbol_name;
    dataset.symbol.attributes = attributes_in(&symbol_attributes)?;
    dataset.variables = variables_in(variables)?;
    dataset.attributes = attributes_in(&attributes)?;
    Ok(dataset)
}

pub fn variables_in(given: Vec<VariableTuple<Bound<PyAny>>>) -> PyResult<Vec<Variable>> {
    given.into_iter().map(variable_in).collect()
}

fn variable_in(given: VariableTuple<Bound<PyAny>>) -> PyResult<Variable> {
    let (name, values, attributes, on_time, on_symbol, is_coordinate) = given;
    let axes = match (on_time, on_symbol) {
        (true, true) => Axes::Both,
        (true, false) => Axes::Time,
        (false, true) => Axes::Symbol,
        (false, false) => Axes::Neither,
    };
    let mut variable = Variable::new(name, axes, array_in(&values)?);
    variable.attributes = attributes_in(&attributes)?;
    variable.is_coordinate = is_coordinate;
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
    )
}

fn attributes_out(attributes: Attributes) -> String {
    serde_json::Value::Object(attributes).to_string()
}
