//! An input's hourly values, each with the moment from which it was known.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, TimestampNanosecondType};
use arrow_array::{Float64Array, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use vintagedb::{Result, Time};

use crate::calendar::{HOUR, Hours};

pub(crate) fn times(frame: &RecordBatch, name: &str) -> Result<Vec<i64>> {
    let column = frame
        .column_by_name(name)
        .filter(|column| matches!(column.data_type(), DataType::Timestamp(..)) && column.null_count() == 0);
    let column = column
        .ok_or_else(|| invalid!("the frame needs a timestamp in every row of a column {name:?}, or as its index"))?;
    let zone = if let DataType::Timestamp(_, zone) = column.data_type() { zone.clone() } else { None };
    let options = arrow_cast::CastOptions { safe: false, ..Default::default() };
    let nanos = arrow_cast::cast_with_options(column, &DataType::Timestamp(TimeUnit::Nanosecond, zone), &options)?;
    Ok(nanos.as_primitive::<TimestampNanosecondType>().values().to_vec())
}

pub(crate) fn floats(column: &dyn arrow_array::Array, name: &str) -> Result<Float64Array> {
    if !(column.data_type().is_numeric() || column.logical_null_count() == column.len()) {
        return Err(invalid!("column {name:?} does not hold numbers; correct it, or map another"));
    }
    Ok(arrow_cast::cast(column, &DataType::Float64)?.as_primitive::<Float64Type>().clone())
}

/// The sum of some columns in each row. A hole in any of them leaves a hole.
pub(crate) fn sums(columns: &[Float64Array], rows: usize) -> Vec<Option<f64>> {
    let held = |column: &Float64Array, row| {
        arrow_array::Array::is_valid(column, row).then(|| column.value(row)).filter(|value| value.is_finite())
    };
    (0..rows)
        .map(|row| columns.iter().map(|column| held(column, row)).reduce(|sum, value| Some(sum? + value?))?)
        .collect()
}

#[derive(Default)]
pub(crate) struct Timeline {
    /// For each hour, where its values start.
    starts: Vec<u32>,
    /// From when on the hour had which value.
    values: Vec<(i64, Option<f64>)>,
}

impl Timeline {
    /// Of some columns' sum in a frame that is in order of valid_time and then of as_of, if it is a history.
    pub fn new(frame: &RecordBatch, columns: &[&str], hours: Hours, is_history: bool) -> Result<Self> {
        let column = |name: &&str| {
            let missing = || {
                not_found!(
                    "there is no column {name:?}; say which columns hold the inputs with a mapping such as load_forecast=COLUMN"
                )
            };
            floats(frame.column_by_name(name).ok_or_else(missing)?, name)
        };
        let (valid_times, values) = (
            times(frame, "valid_time")?,
            sums(&columns.iter().map(column).collect::<Result<Vec<_>>>()?, frame.num_rows()),
        );
        if let Some(time) = valid_times.iter().find(|time| *time % HOUR != 0) {
            let time = Time::from_nanos(*time);
            return Err(invalid!(
                "{time} is not a whole hour; average the rows to hours, as `vintagedb entsoe load` does"
            ));
        }
        let known = if is_history { times(frame, "as_of")? } else { vec![i64::MIN; values.len()] };
        let starts = hours.widened(0, 1).each().map(|hour| valid_times.partition_point(|time| *time < hour) as u32);
        Ok(Self { starts: starts.collect(), values: known.into_iter().zip(values).collect() })
    }

    /// The value of an hour, by its position, as known at a moment.
    pub fn at(&self, hour: usize, known_at: i64) -> Option<f64> {
        let values = &self.values[*self.starts.get(hour)? as usize..*self.starts.get(hour + 1)? as usize];
        values.iter().rfind(|(as_of, _)| *as_of <= known_at)?.1
    }

    pub fn has_values(&self) -> bool {
        self.values.iter().any(|(_, value)| value.is_some())
    }
}
