//! What a user states about files, where their content leaves it open.

use std::str::FromStr;
use std::time::Duration;

use arrow_schema::TimeUnit;
use jiff::tz::TimeZone;
use vintagedb::{Error, Result, internals};

use crate::numbers::{self, Mark};
use crate::warnings::Warnings;

const USUAL_PIECE_BYTES: usize = 16 << 20;

/// What the numbers count that stand for times.
#[derive(Debug, Clone, Copy)]
pub enum Epoch {
    /// This unit, since 1970 in UTC.
    Unix(TimeUnit),
    /// Days as a spreadsheet counts them, on a local clock.
    Excel,
}

impl FromStr for Epoch {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "ns" => Ok(Self::Unix(TimeUnit::Nanosecond)),
            "us" => Ok(Self::Unix(TimeUnit::Microsecond)),
            "ms" => Ok(Self::Unix(TimeUnit::Millisecond)),
            "s" => Ok(Self::Unix(TimeUnit::Second)),
            "excel" => Ok(Self::Excel),
            _ => Err(invalid!("{text:?} is none of s, ms, us, ns and excel")),
        }
    }
}

/// Which level of a header of several rows becomes a column of symbols.
#[derive(Debug, Clone, Default)]
pub enum SymbolLevel {
    #[default]
    None,
    Lowest,
    /// The one that starts with this cell, if there is one.
    Titled(String),
}

/// How to read files.
#[derive(Debug, Clone, Default)]
pub struct Reading {
    /// The zone of times that state none, as an IANA name. The default is UTC.
    pub tz: Option<String>,
    /// How times are written, in strftime notation.
    pub date_format: Option<String>,
    /// Times are numbers of this kind.
    pub epoch: Option<Epoch>,
    /// The column with the hour or clock time that goes with a column of dates.
    pub hour_column: Option<String>,
    /// Times name the end of a period of this length, whose start is stored.
    pub hour_ending: Option<Duration>,
    /// The column that numbers the intervals of an hour or a day from 1, and their length.
    pub interval_column: Option<String>,
    pub interval: Option<Duration>,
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
    /// The lines of the header, counted from 1, or a 0 where there is none. By default it is found.
    pub header_rows: Vec<u64>,
    /// How many lines to pass over: beneath a header that is stated, and otherwise at the top.
    pub skip_rows: Option<u64>,
    /// The line with each column's release date, by its number or its first cell.
    pub as_of_row: Option<String>,
    pub symbol_level: SymbolLevel,
    /// Whether the rows need no valid time, as in a table.
    pub is_timeless: bool,
    /// The path to the records in JSON.
    pub records: Option<String>,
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

/// Refuses more than one of some flags, each with whether it was given.
pub(crate) fn check_one_at_most(flags: &[(&str, bool)]) -> Result<()> {
    let given = Vec::from_iter(flags.iter().filter(|(_, is_given)| *is_given));
    match given[..] {
        [(one, _), (other, _), ..] => Err(invalid!(
            "{one} cannot be used with {other}; leave out one of the two"
        )),
        _ => Ok(()),
    }
}

impl Reading {
    /// Refuses what cannot be meant, whatever the files hold.
    pub fn check(&self) -> Result<()> {
        self.zone()?;
        check_one_at_most(&[
            ("--epoch", self.epoch.is_some()),
            ("--date-format", self.date_format.is_some()),
        ])?;
        if self.dst_column.is_some() && self.tz.is_none() {
            return Err(invalid!("--dst-column needs a zone; give --tz"));
        }
        if let Some(mark) = self
            .decimal
            .as_deref()
            .filter(|it| ![".", ","].contains(it))
        {
            return Err(invalid!("--decimal is \".\" or \",\", not {mark:?}"));
        }
        let lines = &self.header_rows;
        if !lines.is_sorted_by(|one, next| one < next) || (lines.len() > 1 && lines[0] == 0) {
            return Err(invalid!(
                "the lines of --header-row rise, and count from 1; 0 alone says that there is none"
            ));
        }
        self.check_intervals()
    }

    pub fn zone(&self) -> Result<TimeZone> {
        zone_or_utc(self.tz.as_deref())
    }

    /// Whether another column than that of the dates tells the time of day.
    pub fn splits_days(&self) -> bool {
        self.hour_column.is_some() || self.interval_column.is_some()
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
