//! Writing a result: as a table, CSV or JSON, or to a file by its extension.

mod binary;
mod spelling;
mod text;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use vintagedb::Result;

use crate::console::{io_error, unless_closed};
pub use spelling::spelled;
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

    pub fn encode(
        &self,
        batch: &RecordBatch,
        format: Format,
        out: impl Write + Send,
    ) -> io::Result<()> {
        let mut out = BufWriter::new(out);
        match format {
            Format::Table => text::table(batch, &mut out)?,
            Format::Csv => text::csv(batch, self.formulas(), &mut out)?,
            Format::Json => text::json(batch, &mut out)?,
            Format::Parquet => binary::parquet(batch, &mut out)?,
            Format::ArrowStream => {
                binary::arrow_stream(batch, &mut out).map_err(io::Error::other)?
            }
            Format::Arrow => binary::arrow_file(batch, &mut out).map_err(io::Error::other)?,
        }
        out.flush()
    }

    pub fn write(&self, batch: &RecordBatch) -> Result<()> {
        let Some(path) = &self.output else {
            let format = self.format.unwrap_or(Format::Table);
            return unless_closed(self.encode(batch, format, io::stdout()));
        };
        let format = self.format_for(path)?;
        let failed = |error| io_error(path, error);
        let file = File::create(path).map_err(failed)?;
        self.encode(batch, format, file).map_err(failed)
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
