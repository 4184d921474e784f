//! Writing a result: as a table, CSV or JSON, or to a file by its extension.

mod binary;
mod spelling;
mod text;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use vintagedb::Result;
use vintagedb::internals::Scan;

use crate::console::{io_error, unless_closed};
pub use spelling::{Speller, spelled};
use text::Formulas;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Json,
    #[value(skip)]
    Parquet,
    #[value(skip)]
    Arrow,
    #[value(skip)]
    ArrowStream,
}

/// Writes the batches of one result in one format.
pub trait Encoder: Send {
    fn add(&mut self, batch: &RecordBatch) -> io::Result<()>;
    fn finish(self: Box<Self>) -> io::Result<()>;
}

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// How to print the result [default: table]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file instead: .csv, .json, .parquet or .arrow
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// In CSV, leave text that starts with = + - or @ as it is. By default it gets a ' in front,
    /// so that no spreadsheet runs it as a formula
    #[arg(long)]
    raw: bool,
}

fn format_of(path: &Path) -> Option<Format> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "csv" => Some(Format::Csv),
        "json" => Some(Format::Json),
        "parquet" => Some(Format::Parquet),
        "arrow" | "feather" => Some(Format::Arrow),
        _ => None,
    }
}

impl Output {
    /// An output that leaves formulas in CSV as they are, or does not.
    pub fn raw(raw: bool) -> Self {
        Self {
            raw,
            ..Self::default()
        }
    }

    /// Whether a flag asks for the result, where it is not shown anyway.
    pub fn is_asked_for(&self) -> bool {
        self.format.is_some() || self.output.is_some()
    }

    /// Whether the result is spelled out, and not kept in its types.
    pub fn is_text(&self) -> bool {
        let named = self.output.as_deref().and_then(format_of);
        !matches!(named, Some(Format::Parquet | Format::Arrow))
    }

    pub fn encoder(
        &self,
        schema: SchemaRef,
        format: Format,
        out: impl Write + Send + 'static,
    ) -> io::Result<Box<dyn Encoder>> {
        let out = BufWriter::new(out);
        Ok(match format {
            Format::Table => Box::new(text::Table::new(&schema, out)),
            Format::Csv => Box::new(text::Csv::new(&schema, self.formulas(), out)?),
            Format::Json => Box::new(text::Json::new(&schema, out)?),
            Format::Parquet => Box::new(binary::Parquet::new(&schema, out)?),
            Format::ArrowStream => binary::arrow_stream(&schema, out)?,
            Format::Arrow => binary::arrow_file(&schema, out)?,
        })
    }

    pub fn write(&self, batch: &RecordBatch) -> Result<()> {
        self.write_batches(batch.schema(), [Ok(batch.clone())])
    }

    /// Writes each batch as it is decoded, and decodes no more once a pipe is closed.
    pub fn write_scan(&self, scan: &Scan) -> Result<()> {
        self.write_batches(scan.schema().clone(), scan.batches()?)
    }

    pub fn write_batches(
        &self,
        schema: SchemaRef,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
    ) -> Result<()> {
        let mut batches = batches.into_iter();
        // A read that fails at once prints no header, and leaves a file as it was.
        let first = batches.next().transpose()?;
        let batches = first.map(Ok).into_iter().chain(batches);
        let Some(path) = &self.output else {
            let encoder = self.encoder(schema, self.format.unwrap_or(Format::Table), io::stdout());
            return unless_closed(encode(encoder, batches)?);
        };
        let format = self.format_for(path)?;
        let failed = |error| io_error(path, error);
        let file = File::create(path).map_err(failed)?;
        match encode(self.encoder(schema, format, file), batches) {
            Ok(written) => written.map_err(failed),
            Err(error) => {
                // A part of the rows must not pass for all of them.
                if path.is_file() {
                    fs::remove_file(path).map_err(failed)?;
                }
                Err(error)
            }
        }
    }

    fn formulas(&self) -> Formulas {
        if self.raw {
            Formulas::Kept
        } else {
            Formulas::Defused
        }
    }

    fn format_for(&self, path: &Path) -> Result<Format> {
        let file = path.display();
        match (format_of(path), self.format) {
            (Some(named), Some(asked)) if named != asked => Err(invalid!(
                "--format disagrees with the extension of {file}; leave it out"
            )),
            (Some(format), _) | (None, Some(format)) => Ok(format),
            (None, None) => Err(invalid!(
                "{file}: end the name in .csv, .json, .parquet or .arrow"
            )),
        }
    }
}

/// The outer error is the read's, and the inner one the output's.
fn encode(
    encoder: io::Result<Box<dyn Encoder>>,
    batches: impl Iterator<Item = Result<RecordBatch>>,
) -> Result<io::Result<()>> {
    let mut encoder = match encoder {
        Ok(encoder) => encoder,
        Err(error) => return Ok(Err(error)),
    };
    for batch in batches {
        if let Err(error) = encoder.add(&batch?) {
            return Ok(Err(error));
        }
    }
    Ok(encoder.finish())
}
