//! The formats that keep a result's types.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::ArrowError;
use parquet::arrow::ArrowWriter;
use vintagedb_tables::export;

pub fn parquet(batch: &RecordBatch, out: impl Write + Send) -> io::Result<()> {
    let batch = export::for_parquet(batch).map_err(io::Error::other)?;
    let properties = export::parquet_properties();
    let mut writer = ArrowWriter::try_new(out, batch.schema(), Some(properties))?;
    writer.write(&batch)?;
    writer.close()?;
    Ok(())
}

pub fn arrow_stream(batch: &RecordBatch, out: impl Write) -> Result<(), ArrowError> {
    let mut writer = StreamWriter::try_new(out, batch.schema_ref())?;
    writer.write(batch)?;
    writer.finish()
}

pub fn arrow_file(batch: &RecordBatch, out: impl Write) -> Result<(), ArrowError> {
    let mut writer = FileWriter::try_new(out, batch.schema_ref())?;
    writer.write(batch)?;
    writer.finish()
}
