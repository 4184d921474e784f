//! Parquet and Arrow files, whose columns have types already.

use std::fs::File;
use std::io::BufReader;

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::DataType;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use vintagedb::Result;

use super::{Pieces, unreadable};
use crate::sheet::{Column, Origin, Sheet};

pub(super) enum Kind {
    Parquet,
    ArrowFile,
    ArrowStream,
}

impl Kind {
    pub fn of(start: &[u8]) -> Option<Self> {
        let kinds =
            [(&b"PAR1"[..], Self::Parquet), (b"ARROW1", Self::ArrowFile), (b"\xff\xff\xff\xff", Self::ArrowStream)];
        kinds.into_iter().find(|(magic, _)| start.starts_with(magic)).map(|(_, kind)| kind)
    }
}

fn sheet(batch: &RecordBatch, rows_before: usize, format: &'static str) -> Result<Sheet> {
    let mut columns = Vec::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        // pandas saves the row numbers of a filtered frame under this name.
        if field.name() != "__index_level_0__" || *array.data_type() != DataType::Int64 {
            columns.push(Column::new(field.name().clone(), array.clone(), false));
        }
    }
    Sheet::new(columns, Origin::counted(format, rows_before, batch.num_rows()))
}

pub(super) fn open(file: File, kind: Kind, piece_bytes: usize) -> Result<Pieces> {
    let format = if matches!(kind, Kind::Parquet) { "Parquet" } else { "Arrow" };
    let mut reader: Box<dyn RecordBatchReader> = match kind {
        Kind::Parquet => {
            let builder = ParquetRecordBatchReaderBuilder::try_new(file).map_err(unreadable)?;
            let rows = piece_bytes.div_ceil(8 * builder.parquet_schema().num_columns().max(1));
            Box::new(builder.with_batch_size(rows).build().map_err(unreadable)?)
        }
        Kind::ArrowFile => Box::new(FileReader::try_new(BufReader::new(file), None).map_err(unreadable)?),
        Kind::ArrowStream => Box::new(StreamReader::try_new(BufReader::new(file), None).map_err(unreadable)?),
    };
    let (mut rows, mut empty) = (0, Some(RecordBatch::new_empty(reader.schema())));
    Ok(Box::new(move || {
        let Some(batch) = reader.next().transpose().map_err(unreadable)?.or(empty.take()) else { return Ok(None) };
        rows += batch.num_rows();
        sheet(&batch, rows - batch.num_rows(), format).map(Some)
    }))
}
