//! Writing a result: as a table, CSV or JSON, or to a file by its extension.

mod cells;
mod text;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use vintagedb::Result;

use crate::console::{io_error, unless_closed};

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

#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// How to print the result [default: table]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,
    /// Write to this file instead: .csv, .json, .parquet or .arrow
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// In CSV, leave text that starts with = + - or @ as it is. By default it gets a ' in front, so
    /// that no spreadsheet runs it as a formula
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
        Self { raw, ..Self::default() }
    }

    /// Whether a flag asks for the result, where it is not shown anyway.
    pub fn is_asked_for(&self) -> bool {
        self.format.is_some() || self.output.is_some()
    }

    /// Whether the result is spelled out, and not kept in its types.
    pub fn is_text(&self) -> bool {
        !matches!(self.output.as_deref().and_then(format_of), Some(Format::Parquet | Format::Arrow))
    }

    pub fn encode(&self, batch: &RecordBatch, format: Format, out: impl Write + Send) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        match format {
            Format::Table => text::table(batch, &mut out)?,
            Format::Csv => text::csv(batch, self.raw, &mut out)?,
            Format::Json => text::json(batch, &mut out)?,
            Format::Parquet => {
                let batch = &vintagedb_tables::export::for_parquet(batch).map_err(io::Error::other)?;
                let properties = vintagedb_tables::export::parquet_properties();
                let mut writer = parquet::arrow::ArrowWriter::try_new(&mut out, batch.schema(), Some(properties))?;
                writer.write(batch)?;
                writer.close()?;
            }
            Format::ArrowStream => {
                let mut writer =
                    arrow_ipc::writer::StreamWriter::try_new(&mut out, batch.schema_ref()).map_err(io::Error::other)?;
                writer.write(batch).and_then(|()| writer.finish()).map_err(io::Error::other)?;
            }
            Format::Arrow => {
                let mut writer =
                    arrow_ipc::writer::FileWriter::try_new(&mut out, batch.schema_ref()).map_err(io::Error::other)?;
                writer.write(batch).and_then(|()| writer.finish()).map_err(io::Error::other)?;
            }
        }
        out.flush()
    }

    pub fn write(&self, batch: &RecordBatch) -> Result<()> {
        let Some(path) = &self.output else {
            return unless_closed(self.encode(batch, self.format.unwrap_or(Format::Table), io::stdout()));
        };
        let format = match (format_of(path), self.format) {
            (Some(named), Some(asked)) if named != asked => {
                return Err(invalid!("--format disagrees with the extension of {}; leave it out", path.display()));
            }
            (named, asked) => named.or(asked),
        };
        let format =
            format.ok_or_else(|| invalid!("{}: end the name in .csv, .json, .parquet or .arrow", path.display()))?;
        std::fs::File::create(path)
            .and_then(|file| self.encode(batch, format, file))
            .map_err(|error| io_error(path, error))
    }
}

/// One cell as the text formats spell it.
pub fn spelled(array: &arrow_array::ArrayRef, row: usize) -> String {
    cells::Cells::new(array).ok().and_then(|cells| cells.get(row)).unwrap_or_default()
}
