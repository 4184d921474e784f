//! CSV and its relatives: finding the separator and the header.

use std::collections::HashMap;

use arrow_array::builder::LargeStringBuilder;
use csv::StringRecord;
use vintagedb::Result;

use super::sheet::{Column, MOST_COLUMNS, Origin, Sheet};
use super::{numbers, spelling};

/// The header is looked for in this many rows.
const SAMPLE_ROWS: usize = 200;

fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim().is_empty())
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn sample(text: &str, separator: u8) -> Vec<StringRecord> {
    reader(text, separator)
        .into_records()
        .map_while(Result::ok)
        .filter(|record| !is_blank(record))
        .take(SAMPLE_ROWS)
        .collect()
}

/// The separator that gives most rows one width above 1. On a tie the comma loses, since it is also a decimal mark.
fn separator(text: &str) -> u8 {
    let score = |separator: &u8| {
        let mut widths = HashMap::<usize, usize>::new();
        sample(text, *separator)
            .iter()
            .filter(|record| record.len() > 1)
            .for_each(|record| *widths.entry(record.len()).or_default() += 1);
        (widths.values().copied().max().unwrap_or(0), widths.values().sum::<usize>())
    };
    let best = [b',', b'|', b';', b'\t']
        .map(|separator| (score(&separator), separator))
        .into_iter()
        .max_by_key(|(score, _)| *score);
    best.filter(|(score, _)| score.0 > 0).map_or(b',', |(_, separator)| separator)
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
    fullest(&mut (0..data).filter(has_names_only)).or_else(|| fullest(&mut (0..data)))
}

/// Collects rows under a header.
pub(super) struct Rows {
    columns: Vec<(String, LargeStringBuilder)>,
    lines: Vec<u64>,
}

impl Rows {
    pub fn new<'a>(header: impl Iterator<Item = &'a str>) -> Result<Self> {
        let columns: Vec<_> = header
            .take(MOST_COLUMNS + 1)
            .map(|name| (name.trim().to_owned(), LargeStringBuilder::with_capacity(0, 0)))
            .collect();
        if columns.len() > MOST_COLUMNS {
            return Err(invalid!("the header has more than {MOST_COLUMNS} columns; split the file"));
        }
        Ok(Self { columns, lines: Vec::new() })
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

    /// A column without a name is called by its number, or dropped if it is empty too.
    pub fn finish(self, has_semicolons: bool) -> Result<Sheet> {
        let rows = self.lines.len();
        let column = |(at, (name, cells))| match Column::untyped(name, cells) {
            named if !named.name.is_empty() => Some(named),
            unnamed => {
                (unnamed.array.null_count() < rows).then(|| Column { name: format!("column_{}", at + 1), ..unnamed })
            }
        };
        let columns = self.columns.into_iter().enumerate().filter_map(column).collect();
        Sheet::new(columns, Origin { rows, lines: Some(self.lines), has_semicolons, ..Origin::default() })
    }
}

/// Turns byte offsets into line numbers, whatever ends the lines. The offsets must rise.
struct Lines<'a> {
    text: &'a [u8],
    at: usize,
    line: u64,
}

impl Lines<'_> {
    /// The line on which the record starts that the parser began to look for at this offset.
    fn of(&mut self, offset: usize) -> u64 {
        let start = offset + self.text[offset..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        let is_end =
            |at: &usize| self.text[*at] == b'\n' || (self.text[*at] == b'\r' && self.text.get(at + 1) != Some(&b'\n'));
        self.line += (self.at..start).filter(is_end).count() as u64;
        self.at = start;
        self.line
    }
}

pub(super) fn read(text: &str) -> Result<Sheet> {
    let separator = separator(text);
    let first = sample(text, separator);
    let widest = first.iter().map(StringRecord::len).max().ok_or_else(|| invalid!("the file is empty"))?;
    let header = header_row(&first);
    let mut rows = match header {
        Some(at) => Rows::new(first[at].iter())?,
        None => Rows::new(std::iter::repeat_n("", widest))?,
    };
    let (mut reader, mut record, mut above) =
        (reader(text, separator), StringRecord::new(), header.map_or(0, |at| at + 1));
    let mut lines = Lines { text: text.as_bytes(), at: 0, line: 1 };
    while reader.read_record(&mut record).map_err(|error| invalid!("{error}"))? {
        let (start, end) =
            (record.position().map_or(0, |position| position.byte() as usize), reader.position().byte() as usize);
        let line = lines.of(start);
        // The parser takes all that follows an open quote for one cell.
        let is_open = |raw: &[u8]| raw.iter().filter(|byte| **byte == b'"').count() % 2 == 1;
        if end == text.len() && record.as_slice().contains(['\n', '\r']) && is_open(&text.as_bytes()[start..]) {
            return Err(invalid!("line {line} opens a quote that is never closed; close it"));
        }
        match (is_blank(&record), above) {
            (true, _) => {}
            (false, 0) => rows.push(line, &record)?,
            (false, _) => above -= 1,
        }
    }
    rows.finish(separator == b';')
}
