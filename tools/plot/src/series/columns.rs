//! Taking times and values out of what a read returned.

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, TimestampNanosecondType};
use arrow_schema::DataType;
use vintagedb::{Library, Result};

use crate::picture::Point;

/// A column of times.
pub(super) fn nanos<'a>(frame: &'a RecordBatch, name: &str) -> Result<&'a [i64]> {
    let column = frame.column(frame.schema_ref().index_of(name)?);
    Ok(column.as_primitive::<TimestampNanosecondType>().values())
}

pub(super) fn seconds(nanos: i64) -> f64 {
    nanos.div_euclid(1000) as f64 / 1e6
}

/// The first column of numbers among those that were read.
pub(super) fn first_numeric(
    library: &Library,
    frame: &RecordBatch,
    symbol: &str,
) -> Result<String> {
    // The values lie between the keys and the provenance, which starts with as_of.
    let fields =
        frame.schema_ref().fields().iter().skip_while(|field| {
            field.name() == "valid_time" || library.keys().contains(field.name())
        });
    let values = fields.take_while(|field| field.name() != "as_of");
    if let Some(field) = values.clone().find(|field| field.data_type().is_numeric()) {
        return Ok(field.name().clone());
    }
    let names: Vec<&String> = values.map(|field| field.name()).collect();
    Err(invalid!(
        "none of the columns {names:?} of {symbol:?} holds numbers; choose one that does"
    ))
}

/// A column's values by a column of times. Where there is no finite number, the value is NaN.
pub(super) fn points(frame: &RecordBatch, times: &str, column: &str) -> Result<Vec<Point>> {
    let column = frame.column(frame.schema_ref().index_of(column)?);
    let floats = arrow_cast::cast(column, &DataType::Float64)?;
    let values = floats.as_primitive::<Float64Type>();
    let point = |(time, value): (&i64, Option<f64>)| Point {
        x: seconds(*time),
        y: value.filter(|value| value.is_finite()).unwrap_or(f64::NAN),
    };
    Ok(nanos(frame, times)?.iter().zip(values).map(point).collect())
}
