//! Small frames to write, and results as plain values.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch, TimestampNanosecondArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use vintagedb::{ReadOptions, Time, VintageOptions};

pub fn time(text: &str) -> Time {
    text.parse().unwrap()
}

pub fn known_at(nanos: i64) -> VintageOptions {
    VintageOptions::new().as_of(Time::from_nanos(nanos))
}

pub fn as_of(nanos: i64) -> ReadOptions {
    ReadOptions::new().as_of(Time::from_nanos(nanos))
}

pub fn instants(nanos: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::from_iter_values(nanos).with_timezone("UTC"))
}

/// A frame with these valid_times and columns.
pub fn frame<'a>(
    times: impl IntoIterator<Item = i64>,
    columns: impl IntoIterator<Item = (&'a str, ArrayRef)>,
) -> RecordBatch {
    RecordBatch::try_from_iter([("valid_time", instants(times))].into_iter().chain(columns))
        .unwrap()
}

/// A frame with one column, `value`.
pub fn values(rows: &[(i64, f64)]) -> RecordBatch {
    frame(
        rows.iter().map(|row| row.0),
        [(
            "value",
            Arc::new(Float64Array::from_iter_values(rows.iter().map(|row| row.1))) as ArrayRef,
        )],
    )
}

pub fn nanos(array: &ArrayRef) -> Vec<i64> {
    array
        .as_primitive::<TimestampNanosecondType>()
        .values()
        .to_vec()
}

/// The reverse of [`values`].
pub fn pairs(batch: &RecordBatch) -> Vec<(i64, f64)> {
    nanos(&batch["valid_time"])
        .into_iter()
        .zip(
            batch["value"]
                .as_primitive::<Float64Type>()
                .iter()
                .map(Option::unwrap),
        )
        .collect()
}

pub fn names(batch: &RecordBatch) -> Vec<String> {
    batch
        .schema()
        .fields()
        .iter()
        .map(|field| field.name().clone())
        .collect()
}

/// Each cell as text, and `None` for a null.
pub fn cells(array: &ArrayRef) -> Vec<Option<String>> {
    let (formatter, nulls) = (
        ArrayFormatter::try_new(array, &FormatOptions::new()).unwrap(),
        array.logical_nulls(),
    );
    (0..array.len())
        .map(|row| {
            nulls
                .as_ref()
                .is_none_or(|nulls| nulls.is_valid(row))
                .then(|| formatter.value(row).to_string())
        })
        .collect()
}
