//! What a user states about files, where their content leaves it open.

use std::time::Duration;

use jiff::tz::TimeZone;
use vintagedb::{Result, internals};

use crate::numbers::{self, Mark};
use crate::warnings::Warnings;

const USUAL_PIECE_BYTES: usize = 16 << 20;

/// The unit of epoch numbers.
#[derive(Debug, Clone, Copy)]
pub enum Epoch {
    Ns,
    Us,
    Ms,
    S,
}

impl Epoch {
    pub(crate) fn tick_nanos(self) -> i128 {
        match self {
            Self::Ns => 1,
            Self::Us => 1_000,
            Self::Ms => 1_000_000,
            Self::S => 1_000_000_000,
        }
    }
}

/// How to read files.
#[derive(Debug, Clone, Default)]
pub struct Reading {
    /// The zone of times that state none, as an IANA name. The default is UTC.
    pub tz: Option<String>,
    /// How times are written, in strftime notation.
    pub date_format: Option<String>,
    /// Times are numbers of this unit since 1970.
    pub epoch: Option<Epoch>,
    /// The column with the hour or clock time that goes with a column of dates.
    pub hour_column: Option<String>,
    /// Times name the end of a period of this length, whose start is stored.
    pub hour_ending: Option<Duration>,
    /// The column that tells the two readings of autumn's repeated hour apart.
    pub dst_column: Option<String>,
    /// Further texts that mean "missing".
    pub null: Vec<String>,
    /// The columns to keep as text, whatever they look like.
    pub text: Vec<String>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<String>,
    /// The columns to read as exact decimals, each as `NAME`, or for text as `NAME=PLACES`.
    pub exact: Vec<String>,
    /// Whether every column that its file types as decimals stays so.
    pub keeps_decimals: bool,
    /// The encoding of text files that are not UTF-8 or UTF-16.
    pub encoding: Option<String>,
    /// The sheet of a workbook that has several.
    pub sheet: Option<String>,
    /// Other names for columns, each as `OLD=NEW`.
    pub rename: Vec<String>,
    /// Bytes that are read at a time, where tests want fewer than the usual.
    pub piece_bytes: Option<usize>,
    /// What there is to tell of the files that were read so far.
    pub warnings: Warnings,
}

pub(crate) fn zone_or_utc(name: Option<&str>) -> Result<TimeZone> {
    match name {
        Some(name) => internals::zone(name),
        None => Ok(TimeZone::UTC),
    }
}

impl Reading {
    pub fn zone(&self) -> Result<TimeZone> {
        zone_or_utc(self.tz.as_deref())
    }

    pub(crate) fn piece_bytes(&self) -> usize {
        self.piece_bytes.unwrap_or(USUAL_PIECE_BYTES)
    }

    pub(crate) fn stated_mark(&self) -> Option<Mark> {
        match self.decimal.as_deref()? {
            "," => Some(Mark::Comma),
            _ => Some(Mark::Point),
        }
    }

    /// Whether a cell of a column of numbers or times means "missing".
    pub(crate) fn is_missing(&self, cell: &str) -> bool {
        numbers::is_missing(cell)
            || cell == "NaT"
            || self
                .null
                .iter()
                .any(|mark| mark == numbers::as_written(cell))
    }
}
