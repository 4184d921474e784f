//! The timestamps of Spark, Hive and Impala, which Parquet calls INT96.
//!
//! They reach far beyond the years 1677 to 2262 that 64 bits of nanoseconds hold, and 9999-12-31
//! is a usual "no end". The Parquet reader wraps such a time around without a word, unless it is
//! asked for a coarser unit.

use std::fs::File;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampMillisecondType;
use arrow_schema::{DataType, Schema, TimeUnit};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::basic::Type;
use parquet::errors::Result;

/// The places of the INT96 columns that would be read as nanoseconds.
fn columns_at_risk(metadata: &ArrowReaderMetadata) -> Vec<usize> {
    let stored = metadata.parquet_schema().root_schema().get_fields();
    let mut at_risk = Vec::new();
    for (at, column) in stored.iter().enumerate() {
        if !column.is_primitive() || column.get_physical_type() != Type::INT96 {
            continue;
        }
        let read_as = metadata.schema().field(at).data_type();
        if matches!(read_as, DataType::Timestamp(TimeUnit::Nanosecond, _)) {
            at_risk.push(at);
        }
    }
    at_risk
}

/// The metadata under which a column of timestamps is read in another unit.
fn with_unit(
    metadata: &ArrowReaderMetadata,
    column: usize,
    unit: TimeUnit,
) -> Result<ArrowReaderMetadata> {
    let mut fields = metadata.schema().fields().to_vec();
    if let DataType::Timestamp(_, zone) = fields[column].data_type().clone() {
        Arc::make_mut(&mut fields[column]).set_data_type(DataType::Timestamp(unit, zone));
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), options)
}

/// How far a column's times lie from 1970 at most, in milliseconds. That unit holds every INT96.
fn reach_millis(file: &File, metadata: &ArrowReaderMetadata, column: usize) -> Result<u64> {
    let in_millis = with_unit(metadata, column, TimeUnit::Millisecond)?;
    let only_column = ProjectionMask::roots(metadata.parquet_schema(), [column]);
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file.try_clone()?, in_millis);
    let mut reach = 0;
    for batch in builder.with_projection(only_column).build()? {
        let batch = batch?;
        let times = batch.column(0).as_primitive::<TimestampMillisecondType>();
        for millis in times.iter().flatten() {
            reach = reach.max(millis.unsigned_abs());
        }
    }
    Ok(reach)
}

/// The metadata under which each INT96 column is read in the finest unit that holds all its times.
pub(super) fn in_units_that_fit(
    file: &File,
    mut metadata: ArrowReaderMetadata,
) -> Result<ArrowReaderMetadata> {
    const MOST_TICKS: u64 = i64::MAX.unsigned_abs();
    for column in columns_at_risk(&metadata) {
        let reach = reach_millis(file, &metadata, column)?;
        if reach >= MOST_TICKS / 1_000 {
            metadata = with_unit(&metadata, column, TimeUnit::Millisecond)?;
        } else if reach >= MOST_TICKS / 1_000_000 {
            metadata = with_unit(&metadata, column, TimeUnit::Microsecond)?;
        }
    }
    Ok(metadata)
}
