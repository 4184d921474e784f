//! Rows of text under a header, which may have titles above it.

use std::sync::Arc;

use arrow_array::builder::LargeStringBuilder;
use csv::StringRecord;
use vintagedb::Result;

use crate::numbers;
use crate::sheet::{Column, MOST_COLUMNS, Origin, Sheet};
use crate::times::spelling;

/// The header is looked for in this many rows.
pub(super) const SAMPLE_ROWS: usize = 200;

pub(super) fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty())
}

/// Which of the first rows is the header. Rows above it are titles. `None` where the data starts at once.
pub(super) fn header_row(rows: &[StringRecord]) -> Option<usize> {
    let is_time = |cell: &str| spelling::could_be_time(cell);
    let is_value = |cell: &str| numbers::could_be_number(cell) || is_time(cell);
    let filled = |row: &StringRecord| row.iter().filter(|cell| !cell.trim().is_empty()).count();
    // Data starts where a column starts to hold times, or failing that numbers, row after row.
    let starts = |like: &dyn Fn(&str) -> bool| {
        (0..rows.len()).find(|at| {
            let goes_on = |column| rows[*at..].iter().take(3).all(|row| row.get(column).is_some_and(like));
            (0..rows[*at].len()).any(goes_on)
        })
    };
    let Some(data) = starts(&is_time).or_else(|| starts(&is_value)) else { return Some(0) };
    // A row of names beats one with values in it, which may be a first row of data with a flaw.
    let has_names_only = |at: &usize| !rows[*at].iter().any(is_value) && filled(&rows[*at]) * 2 >= filled(&rows[data]);
    let fullest = |candidates: &mut dyn Iterator<Item = usize>| {
        candidates.max_by_key(|at| filled(&rows[*at]).min(rows[data].len()))
    };
    // Without a row of names, one that has times and numbers just where the data has is data, whatever follows it.
    let is_dated = |cell: &str| {
        is_time(cell)
            || (!is_value(cell)
                && cell.bytes().filter(u8::is_ascii_digit).count() > 6
                && cell.trim().len() <= 25
                && cell.trim().starts_with(|first: char| first.is_ascii_digit()))
    };
    let kinds = |at: usize| rows[at].iter().map(|cell| (is_dated(cell), is_dated(cell) || is_value(cell)));
    let first = (0..data).find(|at| kinds(*at).eq(kinds(data))).unwrap_or(data);
    let header = fullest(&mut (0..data).filter(has_names_only)).or_else(|| fullest(&mut (0..first)))?;
    // Where files were joined, the header stands twice, with rows between.
    rows.iter().position(|row| *row == rows[header])
}

/// Collects rows under a header.
pub(super) struct Rows {
    columns: Vec<(String, LargeStringBuilder)>,
    format: String,
    lines: Vec<u64>,
}

impl Rows {
    pub fn new<'a>(header: impl Iterator<Item = &'a str>, format: String, header_line: Option<u64>) -> Result<Self> {
        let column = |name: &str| {
            (numbers::as_written(name).unwrap_or(name).trim().to_owned(), LargeStringBuilder::with_capacity(0, 0))
        };
        let columns: Vec<_> = header.take(MOST_COLUMNS + 1).map(column).collect();
        if columns.len() > MOST_COLUMNS {
            return Err(invalid!("the header has more than {MOST_COLUMNS} columns; split the file"));
        }
        let header = header_line.map_or("no header".into(), |line| format!("header in line {line}"));
        Ok(Self { columns, format: format!("{format}, {header}"), lines: Vec::new() })
    }

    pub fn cells(&self) -> usize {
        self.columns.len() * self.lines.len()
    }

    pub fn push(&mut self, line: u64, record: &StringRecord) -> Result<()> {
        let width = self.columns.len();
        if record.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            let cells = record.len();
            return Err(invalid!(
                "line {line} has {cells} cells and the header has {width}; put quotes around cells that hold the separator"
            ));
        }
        for (at, (_, cells)) in self.columns.iter_mut().enumerate() {
            cells.append_option(record.get(at).map(str::trim).filter(|cell| !cell.is_empty()));
        }
        self.lines.push(line);
        Ok(())
    }

    /// The rows since the last call. A column without a name is called by its number, or left out if it is empty too.
    pub fn finish(&mut self, unit: &'static str, has_semicolons: bool) -> Result<Sheet> {
        let (lines, mut columns) = (std::mem::take(&mut self.lines), Vec::new());
        for (at, (name, cells)) in self.columns.iter_mut().enumerate() {
            let column = Column::new(name.clone(), Arc::new(cells.finish()), true);
            if !name.is_empty() {
                columns.push(column);
            } else if column.array.null_count() < lines.len() {
                columns.push(Column { name: format!("column_{}", at + 1), ..column });
            }
        }
        let format = self.format.clone();
        Sheet::new(columns, Origin { file: String::new(), format, unit, lines, has_semicolons, warning: None })
    }
}
