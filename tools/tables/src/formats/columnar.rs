//! Parquet and Arrow files, whose columns have types already.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::{DataType, Field};
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use vintagedb::Result;

use super::failures::{io_failure, unreadable};
use super::row_size::row_bytes;
use super::{Pieces, int96};
use crate::portable;
use crate::sheet::{Column, Origin, Sheet};

pub(super) const PARQUET: &str = "Parquet";
pub(super) const ARROW: &str = "Arrow";

/// pandas saves a period as a count of periods since 1970, which would pass for a number or a year.
fn check_not_periods(field: &Field) -> Result<()> {
    if field.extension_type_name() != Some("pandas.period") {
        return Ok(());
    }
    Err(invalid!(
        "column {:?} holds pandas periods, which only pandas can read; save it as text, with \
         astype(str), or load the frame from Python",
        field.name()
    ))
}

fn sheet(batch: &RecordBatch, rows_before: usize, format: &'static str) -> Result<Sheet> {
    let mut columns = Vec::new();
    for (field, array) in batch.schema_ref().fields().iter().zip(batch.columns()) {
        // pandas saves the row numbers of a filtered frame under this name.
        if field.name() == "__index_level_0__" && *array.data_type() == DataType::Int64 {
            continue;
        }
        check_not_periods(field)?;
        columns.push(Column::typed(
            field.name().clone(),
            portable::restored(field, array),
        ));
    }
    Sheet::new(
        columns,
        Origin::counted(format, rows_before, batch.num_rows()),
    )
}

fn pieces(mut reader: impl RecordBatchReader + 'static, format: &'static str) -> Pieces {
    let mut rows = 0;
    // A file without rows still tells its columns.
    let mut empty = Some(RecordBatch::new_empty(reader.schema()));
    Box::new(move || {
        let next = reader
            .next()
            .transpose()
            .map_err(|error| unreadable(format, error))?;
        let if_first = empty.take();
        let Some(batch) = next.or(if_first) else {
            return Ok(None);
        };
        let sheet = sheet(&batch, rows, format)?;
        rows += batch.num_rows();
        Ok(Some(sheet))
    })
}

/// A whole Parquet or Arrow file ends with the letters that it starts with.
fn check_ending(mut file: &File, letters: &[u8]) -> Result<()> {
    let mut ending = Vec::new();
    file.seek(SeekFrom::End(-(letters.len() as i64)))
        .map_err(io_failure)?;
    file.read_to_end(&mut ending).map_err(io_failure)?;
    if ending != letters {
        return Err(invalid!(
            "the file is cut short or damaged, as it lacks its footer; fetch or save it again"
        ));
    }
    file.rewind().map_err(io_failure)
}

/// A file may encrypt single columns, and leave its footer readable.
fn check_unencrypted(metadata: &ArrowReaderMetadata) -> Result<()> {
    let groups = metadata.metadata().row_groups();
    let mut chunks = groups.iter().flat_map(|group| group.columns());
    match chunks.find(|chunk| chunk.crypto_metadata().is_some()) {
        Some(chunk) => Err(invalid!(
            "column {:?} is encrypted, which is not supported; save the file without encryption",
            chunk.column_path().string()
        )),
        None => Ok(()),
    }
}

pub(super) fn open_parquet(file: File, piece_bytes: usize) -> Result<Pieces> {
    check_ending(&file, b"PAR1")?;
    let failed = |error| unreadable(PARQUET, error);
    let metadata = ArrowReaderMetadata::load(&file, ArrowReaderOptions::new()).map_err(failed)?;
    check_unencrypted(&metadata)?;
    let piece_rows = piece_bytes.div_ceil(row_bytes(&file, metadata.metadata())?);
    let metadata = int96::in_units_that_fit(&file, metadata).map_err(failed)?;
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(file, metadata);
    let reader = builder
        .with_batch_size(piece_rows)
        .build()
        .map_err(failed)?;
    Ok(pieces(reader, PARQUET))
}

pub(super) fn open_arrow_file(file: File) -> Result<Pieces> {
    check_ending(&file, b"ARROW1")?;
    let reader = FileReader::try_new(BufReader::new(file), None)
        .map_err(|error| unreadable(ARROW, error))?;
    Ok(pieces(reader, ARROW))
}

pub(super) fn open_arrow_stream(file: File) -> Result<Pieces> {
    let reader = StreamReader::try_new(BufReader::new(file), None)
        .map_err(|error| unreadable(ARROW, error))?;
    Ok(pieces(reader, ARROW))
}
