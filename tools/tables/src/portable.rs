//! The two types of times that Parquet lacks: timestamps in seconds, and dates in milliseconds.
//!
//! The Parquet writer would store them as bare integers, and other programs would read them so.
//! They are written in the nearest type that Parquet has, with a note from which an import
//! restores them.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use vintagedb::Result;

/// Marks a column that was written in another type than it has.
const STAND_IN: &str = "vintagedb.stand_in";

fn stand_in_for(ty: &DataType) -> Option<DataType> {
    match ty {
        DataType::Timestamp(TimeUnit::Second, zone) => {
            Some(DataType::Timestamp(TimeUnit::Millisecond, zone.clone()))
        }
        DataType::Date64 => Some(DataType::Date32),
        _ => None,
    }
}

fn original_of(stand_in: &DataType) -> Option<DataType> {
    match stand_in {
        DataType::Timestamp(TimeUnit::Millisecond, zone) => {
            Some(DataType::Timestamp(TimeUnit::Second, zone.clone()))
        }
        DataType::Date32 => Some(DataType::Date64),
        _ => None,
    }
}

/// The array in another type, if that changes none of its values.
fn exactly(array: &ArrayRef, ty: &DataType) -> Option<ArrayRef> {
    let cast = arrow_cast::cast(array, ty).ok()?;
    let back = arrow_cast::cast(&cast, array.data_type()).ok()?;
    (*back == **array).then_some(cast)
}

/// The rows in types that every Parquet reader knows.
pub fn for_parquet(batch: &RecordBatch) -> Result<RecordBatch> {
    let mut fields = batch.schema_ref().fields().to_vec();
    let mut arrays = batch.columns().to_vec();
    for (field, array) in fields.iter_mut().zip(&mut arrays) {
        let Some(ty) = stand_in_for(field.data_type()) else {
            continue;
        };
        let Some(stand_in) = exactly(array, &ty) else {
            continue;
        };
        let note = HashMap::from([(STAND_IN.to_owned(), field.data_type().to_string())]);
        let noted = Field::new(field.name(), ty, field.is_nullable()).with_metadata(note);
        *field = Arc::new(noted);
        *array = stand_in;
    }
    let schema = Schema::new_with_metadata(fields, batch.schema_ref().metadata().clone());
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(
        Arc::new(schema),
        arrays,
        &options,
    )?)
}

/// A file's column in the type that it had before [`for_parquet`].
pub(crate) fn restored(field: &Field, array: &ArrayRef) -> ArrayRef {
    if field.metadata().contains_key(STAND_IN)
        && let Some(ty) = original_of(field.data_type())
        && let Some(original) = exactly(array, &ty)
    {
        return original;
    }
    array.clone()
}
