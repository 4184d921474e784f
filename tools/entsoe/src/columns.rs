//! Arrow columns of times and numbers, to and from plain values.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, Float64Array, RecordBatch, TimestampNanosecondArray};
use arrow_cast::CastOptions;
use arrow_schema::{DataType, TimeUnit};
use vintagedb::Result;

/// A column of times in UTC.
pub(crate) fn instants(nanos: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::from_iter_values(nanos).with_timezone("UTC"))
}

/// A frame's column of timestamps, in nanoseconds.
pub(crate) fn times(frame: &RecordBatch, name: &str) -> Result<Vec<i64>> {
    let unusable = || {
        invalid!("the frame needs a timestamp in every row of a column {name:?}, or as its index")
    };
    let column = frame.column_by_name(name).ok_or_else(unusable)?;
    let DataType::Timestamp(_, zone) = column.data_type() else {
        return Err(unusable());
    };
    if column.null_count() > 0 {
        return Err(unusable());
    }
    let in_nanos = DataType::Timestamp(TimeUnit::Nanosecond, zone.clone());
    let refusing_overflow = CastOptions {
        safe: false,
        ..CastOptions::default()
    };
    let nanos = arrow_cast::cast_with_options(column, &in_nanos, &refusing_overflow)?;
    Ok(nanos
        .as_primitive::<TimestampNanosecondType>()
        .values()
        .to_vec())
}

/// A column of numbers, or of nothing but nulls, as floats.
pub(crate) fn floats(column: &dyn Array, name: &str) -> Result<Float64Array> {
    if !column.data_type().is_numeric() && column.logical_null_count() != column.len() {
        return Err(invalid!(
            "column {name:?} does not hold numbers; correct it, or map another"
        ));
    }
    let floats = arrow_cast::cast(column, &DataType::Float64)?;
    Ok(floats.as_primitive::<Float64Type>().clone())
}

pub(crate) fn is_all_null(column: &dyn Array) -> bool {
    column.null_count() == column.len()
}

pub(crate) fn value_at(column: &Float64Array, row: usize) -> Option<f64> {
    column.is_valid(row).then(|| column.value(row))
}

/// The sum of some columns in each row. A hole in any of them leaves a hole.
pub(crate) fn sums(columns: &[Float64Array], rows: usize) -> Vec<Option<f64>> {
    (0..rows).map(|row| sum_at(columns, row)).collect()
}

fn sum_at(columns: &[Float64Array], row: usize) -> Option<f64> {
    let finite = |column| value_at(column, row).filter(|value| value.is_finite());
    let (first, others) = columns.split_first()?;
    let mut sum = finite(first)?;
    for column in others {
        sum += finite(column)?;
    }
    Some(sum)
}

/// A frame in whose schema every column may hold nulls.
pub(crate) fn nullable_frame<Name: AsRef<str>>(
    columns: Vec<(Name, ArrayRef)>,
) -> Result<RecordBatch> {
    let nullable = columns.into_iter().map(|(name, array)| (name, array, true));
    Ok(RecordBatch::try_from_iter_with_nullable(nullable)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_null_or_a_nan_leaves_a_hole_in_a_sum() {
        let onshore = Float64Array::from(vec![Some(1.0), None, Some(3.0)]);
        let offshore = Float64Array::from(vec![0.5, 2.0, f64::NAN]);
        assert_eq!(sums(&[onshore, offshore], 3), [Some(1.5), None, None]);
    }
}
