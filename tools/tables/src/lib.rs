//! Users' files as tables: found by their content, read in pieces, and typed by all that a column holds.
//!
//! This crate serves the command line and the Python package, and changes without notice.

#![allow(missing_docs)]

#[macro_use]
extern crate vintagedb;

mod evidence;
pub mod export;
mod files;
mod formats;
mod numbers;
mod portable;
mod sheet;
mod table;
mod times;
mod typing;
mod warnings;

use std::time::Duration;

pub use files::{expand, io_error, read_bytes};
pub use sheet::{Sheet, position};
pub use table::Table;
pub use times::{Meaning, TimeOfDay, Times, ValidTimes, in_name};
pub use warnings::{Warnings, quoted_names};

/// The unit of epoch numbers.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub enum Epoch {
    Ns,
    Us,
    Ms,
    S,
}

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading the files")]
pub struct Reading {
    /// The zone of times that state none, as an IANA name [default: UTC]
    #[arg(long, value_name = "ZONE")]
    pub tz: Option<String>,
    /// How times are written, in strftime notation, such as %d/%m/%y, %Y:%q for quarters or %G-%V for weeks
    #[arg(long, value_name = "F")]
    pub date_format: Option<String>,
    /// Times are numbers of this unit since 1970
    #[arg(long, value_name = "UNIT", value_enum, ignore_case = true, conflicts_with = "date_format")]
    pub epoch: Option<Epoch>,
    /// The column with the hour or clock time that goes with a column of dates
    #[arg(long, value_name = "COL")]
    pub hour_column: Option<String>,
    /// Times name the end of an hour, or of a period of this length; its start is stored
    #[arg(long, value_name = "LENGTH", num_args = 0..=1, require_equals = true, default_missing_value = "1h")]
    #[arg(value_parser = vintagedb::internals::duration)]
    pub hour_ending: Option<Duration>,
    /// The column that tells the two readings of autumn's repeated hour apart
    #[arg(long, value_name = "COL", requires = "tz")]
    pub dst_column: Option<String>,
    /// A further text that means "missing"; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Vec<String>,
    /// Keep these columns as text, whatever they look like
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub text: Vec<String>,
    /// The decimal mark, where numbers such as 1,234 leave it open
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    pub decimal: Option<String>,
    /// The encoding of text files that are not UTF-8 or UTF-16, such as windows-1252
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,
    /// The sheet of a workbook that has several
    #[arg(long, value_name = "NAME")]
    pub sheet: Option<String>,
    /// Give a column another name; may be repeated. Without a header the columns are column_1, column_2, ...
    #[arg(long, value_name = "OLD=NEW")]
    pub rename: Vec<String>,
    /// Bytes that are read at a time, where tests want fewer than the usual.
    #[arg(skip)]
    pub piece_bytes: Option<usize>,
    /// What there is to tell of the files that were read so far.
    #[arg(skip)]
    pub warnings: Warnings,
}

impl Reading {
    fn piece_bytes(&self) -> usize {
        self.piece_bytes.unwrap_or(16 << 20)
    }
}
