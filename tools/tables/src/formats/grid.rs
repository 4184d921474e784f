//! The cells of a worksheet, spelled as a CSV file would spell them.
//!
//! What a cell means may depend on its whole column. So the rows wait in a temporary file until all
//! have been seen.

use std::collections::HashMap;
use std::fs::File;
use std::io::Seek;

use calamine::{DataRef, ExcelDateTime};
use csv::StringRecord;
use vintagedb::{Error, Result};

use super::failures::io_failure;
use super::heading::{Row, is_blank};
use super::serials::{DateSystem, Serial};
use crate::numbers;
use crate::sheet::MOST_COLUMNS;

/// Cells may share one text and rows may be short, so a small file can stand for a vast table.
const MOST_EMPTY_CELLS: usize = 100_000_000;
const MOST_TEXT_BYTES: usize = 1 << 30;
const LONGEST_ROW_BYTES: usize = 16 << 20;
/// Stand for the numbers 0 and 1 where they are formatted as times. Each is midnight or a date.
const OPEN_CELLS: [&str; 2] = ["\x000", "\x001"];

/// How many of a column's cells are certainly dates, and how many certainly clock times.
#[derive(Default, Clone, Copy)]
struct Tally {
    dates: usize,
    clock_times: usize,
}

pub(super) struct Grid {
    system: DateSystem,
    /// Each row as its number, and then its cells.
    spool: csv::Writer<File>,
    /// The row at hand.
    row: StringRecord,
    row_number: u64,
    rows: usize,
    width: usize,
    cells: usize,
    text_bytes: usize,
    tallies: HashMap<usize, Tally>,
    early_date: Option<String>,
}

/// The rows of a grid that hold anything.
pub(super) struct Rows {
    system: DateSystem,
    spool: csv::Reader<File>,
    tallies: HashMap<usize, Tally>,
    pub width: usize,
    /// The first date before 1900 that was met.
    pub early_date: Option<String>,
}

fn spool_failure(error: csv::Error) -> Error {
    io_failure(error.into())
}

fn number(value: f64) -> String {
    numbers::unmistakable(value.to_string())
}

impl Grid {
    pub fn new(system: DateSystem) -> Result<Self> {
        let file = tempfile::tempfile().map_err(io_failure)?;
        Ok(Self {
            system,
            spool: csv::WriterBuilder::new().flexible(true).from_writer(file),
            row: StringRecord::new(),
            row_number: 0,
            rows: 0,
            width: 0,
            cells: 0,
            text_bytes: 0,
            tallies: HashMap::new(),
            early_date: None,
        })
    }

    pub fn has_dates(&self) -> bool {
        self.tallies.values().any(|tally| tally.dates > 0)
    }

    fn date(&mut self, serial: Serial, column: usize) -> Option<String> {
        let date = serial.as_date(self.system)?;
        self.tallies.entry(column).or_default().dates += 1;
        if serial.is_before_1900(self.system) && self.early_date.is_none() {
            self.early_date = Some(date.clone());
        }
        Some(date)
    }

    /// A number that is formatted as a time. `None` where no time has that number.
    fn time(&mut self, time: &ExcelDateTime, column: usize) -> Option<String> {
        let serial = Serial::new(time.as_f64())?;
        if time.is_duration() {
            return Some(serial.as_clock());
        }
        if serial.is_within_a_day() {
            self.tallies.entry(column).or_default().clock_times += 1;
            return Some(serial.as_clock());
        }
        if serial.is_midnight_or_date() {
            return Some(OPEN_CELLS[usize::from(!serial.is_zero())].into());
        }
        self.date(serial, column)
    }

    fn spelled(&mut self, value: &DataRef, column: usize) -> String {
        match value {
            DataRef::Int(integer) => integer.to_string(),
            DataRef::Float(float) => number(*float),
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                text.clone()
            }
            DataRef::SharedString(text) => (*text).into(),
            DataRef::Bool(flag) => flag.to_string(),
            DataRef::DateTime(time) => self
                .time(time, column)
                .unwrap_or_else(|| number(time.as_f64())),
            DataRef::Error(error) => error.to_string(),
            DataRef::Empty => String::new(),
        }
    }

    fn check_size(&self) -> Result<()> {
        if self.width > MOST_COLUMNS
            || self.width * self.rows > self.cells + MOST_EMPTY_CELLS
            || self.text_bytes > MOST_TEXT_BYTES
            || self.row.as_slice().len() > LONGEST_ROW_BYTES
        {
            return Err(invalid!(
                "at row {}, the sheet is past {MOST_EMPTY_CELLS} empty cells, 1 GiB of text or \
                 16 MiB in a row; save it as CSV",
                self.row_number
            ));
        }
        Ok(())
    }

    fn end_row(&mut self) -> Result<()> {
        if !self.row.is_empty() {
            let number = self.row_number.to_string();
            let fields = [number.as_str()].into_iter().chain(&self.row);
            self.spool.write_record(fields).map_err(spool_failure)?;
            self.row.clear();
        }
        Ok(())
    }

    /// Adds the next cell. Rows are numbered from 1, and columns from 0.
    pub fn push(&mut self, row_number: u64, column: usize, value: &DataRef) -> Result<()> {
        if is_empty(value) {
            return Ok(());
        }
        if row_number != self.row_number {
            self.end_row()?;
            self.row_number = row_number;
            self.rows += 1;
        }
        let text = self.spelled(value, column);
        self.width = self.width.max(column + 1);
        self.cells += 1;
        self.text_bytes += text.len();
        self.check_size()?;
        while self.row.len() < column {
            self.row.push_field("");
        }
        self.row.push_field(&text);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Rows> {
        self.end_row()?;
        let flushed = self.spool.into_inner().map_err(|it| it.into_error());
        let mut file = flushed.map_err(io_failure)?;
        file.rewind().map_err(io_failure)?;
        let mut reader = csv::ReaderBuilder::new();
        Ok(Rows {
            system: self.system,
            spool: reader.has_headers(false).flexible(true).from_reader(file),
            tallies: self.tallies,
            width: self.width,
            early_date: self.early_date,
        })
    }
}

impl Rows {
    /// A 0 or a 1 is a date where its column has dates, and a 1 also where it has no clock times.
    fn settled(&mut self, cell: &str, column: usize) -> Option<String> {
        let number = OPEN_CELLS.iter().position(|open| *open == cell)?;
        let serial = Serial::new(number as f64)?;
        let tally = self.tallies.get(&column).copied().unwrap_or_default();
        if tally.dates <= tally.clock_times && (tally.clock_times > 0 || serial.is_zero()) {
            return Some(serial.as_clock());
        }
        let date = serial.as_date(self.system)?;
        if serial.is_before_1900(self.system) {
            self.early_date.get_or_insert_with(|| date.clone());
        }
        Some(date)
    }

    pub fn next_row(&mut self) -> Result<Option<Row>> {
        let mut fields = StringRecord::new();
        while self.spool.read_record(&mut fields).map_err(spool_failure)? {
            let mut cells = StringRecord::with_capacity(fields.as_slice().len(), fields.len());
            for (column, cell) in fields.iter().skip(1).enumerate() {
                cells.push_field(self.settled(cell, column).as_deref().unwrap_or(cell));
            }
            if !is_blank(&cells) {
                let number = fields.get(0).and_then(|it| it.parse().ok()).unwrap_or(0);
                return Ok(Some(Row { number, cells }));
            }
        }
        Ok(None)
    }
}

pub(super) fn is_empty(value: &DataRef) -> bool {
    match value {
        DataRef::Empty => true,
        DataRef::String(text) => text.is_empty(),
        DataRef::SharedString(text) => text.is_empty(),
        _ => false,
    }
}
