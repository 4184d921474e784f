//! The formats that keep a result's types.

use std::io::{self, Write};

use arrow_array::{RecordBatch, RecordBatchWriter};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use arrow_schema::{ArrowError, SchemaRef};
use parquet::arrow::ArrowWriter;
use vintagedb_tables::export;

use super::Encoder;

pub struct Parquet<W: Write + Send>(ArrowWriter<W>);

impl<W: Write + Send> Parquet<W> {
    pub fn new(schema: &SchemaRef, out: W) -> io::Result<Self> {
        let no_rows = portable(&RecordBatch::new_empty(schema.clone()))?;
        let properties = Some(export::parquet_properties());
        Ok(Self(ArrowWriter::try_new(
            out,
            no_rows.schema(),
            properties,
        )?))
    }
}

fn portable(batch: &RecordBatch) -> io::Result<RecordBatch> {
    export::for_parquet(batch).map_err(io::Error::other)
}

impl<W: Write + Send> Encoder for Parquet<W> {
    fn add(&mut self, batch: &RecordBatch) -> io::Result<()> {
        Ok(self.0.write(&portable(batch)?)?)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.0.into_inner()?.flush()
    }
}

/// One of Arrow's two formats. Closing either flushes its output.
struct Arrow<W>(W);

impl<W: RecordBatchWriter + Send> Encoder for Arrow<W> {
    fn add(&mut self, batch: &RecordBatch) -> io::Result<()> {
        self.0.write(batch).map_err(unwrapped)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        self.0.close().map_err(unwrapped)
    }
}

fn unwrapped(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, error) => error,
        other => io::Error::other(other),
    }
}

pub fn arrow_stream(
    schema: &SchemaRef,
    out: impl Write + Send + 'static,
) -> io::Result<Box<dyn Encoder>> {
    Ok(Box::new(Arrow(
        StreamWriter::try_new(out, schema).map_err(unwrapped)?,
    )))
}

pub fn arrow_file(
    schema: &SchemaRef,
    out: impl Write + Send + 'static,
) -> io::Result<Box<dyn Encoder>> {
    Ok(Box::new(Arrow(
        FileWriter::try_new(out, schema).map_err(unwrapped)?,
    )))
}
