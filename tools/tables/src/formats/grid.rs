//! The cells of a worksheet, spelled as a CSV file would spell them.

use std::collections::HashMap;

use calamine::{DataRef, ExcelDateTime};
use csv::StringRecord;
use vintagedb::Result;

use super::header::is_blank;
use super::serials::{DateSystem, Serial};
use crate::numbers;
use crate::sheet::MOST_COLUMNS;

/// A sheet is read whole.
const MOST_CELLS: usize = 50_000_000;
const MOST_TEXT_BYTES: usize = 1 << 30;

/// A row that holds anything.
pub(super) struct Row {
    /// From 1, as a spreadsheet shows it.
    pub number: u64,
    pub cells: StringRecord,
}

/// How many of a column's cells are certainly dates, and how many certainly clock times.
#[derive(Default, Clone, Copy)]
struct Tally {
    dates: usize,
    clock_times: usize,
}

/// A cell that is midnight or a date. It is spelled as midnight until the rest of its column is
/// known.
struct OpenCell {
    /// Its place in `Grid::rows`.
    row: usize,
    column: usize,
    serial: Serial,
}

pub(super) struct Grid {
    system: DateSystem,
    pub rows: Vec<Row>,
    width: usize,
    text_bytes: usize,
    tallies: HashMap<usize, Tally>,
    open_cells: Vec<OpenCell>,
    /// The first date before 1900 that was met.
    pub early_date: Option<String>,
}

fn number(value: f64) -> String {
    numbers::unmistakable(value.to_string())
}

impl Grid {
    pub fn new(system: DateSystem) -> Self {
        Self {
            system,
            rows: Vec::new(),
            width: 0,
            text_bytes: 0,
            tallies: HashMap::new(),
            open_cells: Vec::new(),
            early_date: None,
        }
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
            self.open_cells.push(OpenCell {
                row: self.rows.len() - 1,
                column,
                serial,
            });
            return Some(serial.as_clock());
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
        let cells = self.width * self.rows.len();
        if self.width > MOST_COLUMNS || cells > MOST_CELLS || self.text_bytes > MOST_TEXT_BYTES {
            return Err(invalid!(
                "the sheet is past {MOST_CELLS} cells or 1 GiB of text; save it as CSV"
            ));
        }
        Ok(())
    }

    /// Adds the next cell. Rows are numbered from 1, and columns from 0.
    pub fn push(&mut self, row_number: u64, column: usize, value: &DataRef) -> Result<()> {
        if is_empty(value) {
            return Ok(());
        }
        if self
            .rows
            .last()
            .is_none_or(|last| last.number != row_number)
        {
            self.rows.push(Row {
                number: row_number,
                cells: StringRecord::new(),
            });
        }
        let text = self.spelled(value, column);
        self.width = self.width.max(column + 1);
        self.text_bytes += text.len();
        self.check_size()?;
        if let Some(row) = self.rows.last_mut() {
            while row.cells.len() < column {
                row.cells.push_field("");
            }
            row.cells.push_field(&text);
        }
        Ok(())
    }

    /// Whether a 0 or a 1 is a date: it is where its column has dates, and a 1 also where it has
    /// no clock times.
    fn is_date(&self, cell: &OpenCell) -> bool {
        let tally = self.tallies.get(&cell.column).copied().unwrap_or_default();
        tally.dates > tally.clock_times || (tally.clock_times == 0 && !cell.serial.is_zero())
    }

    /// Settles the cells that were left open, and drops the blank rows.
    pub fn finish(&mut self) {
        let mut dates = std::mem::take(&mut self.open_cells);
        dates.retain(|cell| self.is_date(cell));
        for of_one_row in dates.chunk_by(|one, next| one.row == next.row) {
            let row = of_one_row[0].row;
            let mut texts: Vec<String> = self.rows[row].cells.iter().map(str::to_owned).collect();
            for cell in of_one_row {
                texts[cell.column] = self.date(cell.serial, cell.column).unwrap_or_default();
            }
            self.rows[row].cells = texts.into();
        }
        self.rows.retain(|row| !is_blank(&row.cells));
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
