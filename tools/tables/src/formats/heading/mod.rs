//! The *heading* of a CSV file or a worksheet: all the rows above its data.
//!
//! From the top it may have titles, a header of one row or of several levels, and rows of units or
//! codes. Any row of it may hold the release dates of the columns.

mod guess;
mod levels;
mod looks;

use csv::StringRecord;
use vintagedb::Result;

use crate::Reading;
use crate::numbers::as_written;
use crate::reading::SymbolLevel;
use crate::sheet::{LineUnit, MOST_COLUMNS, folded};
use levels::Levels;
pub(crate) use levels::SYMBOL;
pub(super) use levels::Stack;

/// The heading is looked for in this many rows.
pub(super) const SAMPLE_ROWS: usize = 200;

pub(super) fn is_blank(row: &StringRecord) -> bool {
    row.iter().all(|cell| cell.trim().is_empty())
}

/// A row that holds anything.
#[derive(Debug, Clone)]
pub(super) struct Row {
    /// From 1, as an editor or a spreadsheet shows it.
    pub number: u64,
    pub cells: StringRecord,
}

impl Row {
    /// Trimmed, and empty beyond the row's end.
    pub fn cell(&self, column: usize) -> &str {
        as_written(self.cells.get(column).unwrap_or_default()).trim()
    }

    fn filled(&self) -> impl Iterator<Item = &str> {
        let cells = (0..self.cells.len()).map(|column| self.cell(column));
        cells.filter(|cell| !cell.is_empty())
    }

    /// The number of its last line. A cell of a text file may have line ends in it.
    fn last_number(&self, unit: LineUnit) -> u64 {
        match unit {
            LineUnit::Line => self.number + self.cells.as_slice().matches('\n').count() as u64,
            LineUnit::Row => self.number,
        }
    }
}

pub(super) struct Heading {
    /// Empty for a column that has none.
    pub names: Vec<String>,
    /// How many cells a row may have.
    pub width: usize,
    pub stack: Option<Stack>,
    pub releases: Option<Row>,
    /// The numbers of the header's rows.
    pub header: Vec<u64>,
    /// The number of the last row that is no data.
    pub end: u64,
    pub warnings: Vec<String>,
}

impl Reading {
    /// The number of the first line that counts. Those above it are not even looked at.
    pub(super) fn first_line(&self) -> u64 {
        let Some(&header) = self.header_rows.iter().min().filter(|first| **first > 0) else {
            return self.skip_rows.unwrap_or(0).saturating_add(1);
        };
        match &self.as_of_row {
            Some(row) => row.parse().unwrap_or(1).min(header),
            None => header,
        }
    }
}

fn numbered<'a>(sample: &'a [Row], number: u64, unit: LineUnit, flag: &str) -> Result<&'a Row> {
    let found = sample.iter().find(|row| row.number == number);
    found.ok_or_else(|| {
        invalid!(
            "{unit} {number} of {flag} is empty, skipped, or not among the first {SAMPLE_ROWS} \
             that hold anything; count from 1, with the empty ones"
        )
    })
}

/// The row that `--as-of-row` names by its number or its first cell.
fn releases_in<'a>(sample: &'a [Row], wanted: &str, unit: LineUnit) -> Result<&'a Row> {
    if let Ok(number) = wanted.parse() {
        return numbered(sample, number, unit, "--as-of-row");
    }
    let plain = |label: &str| folded(label.trim_end_matches(':'));
    let is_wanted = |row: &&Row| row.filled().next().map(plain) == Some(plain(wanted));
    sample.iter().find(is_wanted).ok_or_else(|| {
        invalid!("no {unit} starts with {wanted:?}, for --as-of-row; write its number instead")
    })
}

/// The rows of the header, from the top. `rows` are those of the sample, without that of releases.
fn header_in<'a>(
    sample: &'a [Row],
    rows: &[&'a Row],
    unit: LineUnit,
    reading: &Reading,
) -> Result<Vec<&'a Row>> {
    match reading.header_rows[..] {
        [0] => Ok(Vec::new()),
        [] => Ok(match levels::find(rows) {
            Some(levels) => rows[levels].to_vec(),
            None => Vec::from_iter(guess::header_row(rows).map(|at| rows[at])),
        }),
        _ => {
            let row = |number: &u64| numbered(sample, *number, unit, "--header-row");
            reading.header_rows.iter().map(row).collect()
        }
    }
}

/// Takes the row that names the index off the end of several levels, or off the rows beneath them.
fn take_index_names<'a>(header: &mut Vec<&'a Row>, beneath: &mut &[&'a Row]) -> Option<&'a Row> {
    if let [_, .., lowest, last] = header[..]
        && levels::names_index(last, lowest, beneath.first().copied())
    {
        return header.pop();
    }
    let (next, rest) = beneath.split_first().filter(|_| header.len() > 1)?;
    levels::names_index(next, header.last()?, rest.first().copied()).then(|| {
        *beneath = rest;
        *next
    })
}

impl Heading {
    /// That of a file with these first rows, which have up to `width` cells.
    pub fn find(sample: &[Row], width: usize, unit: LineUnit, reading: &Reading) -> Result<Self> {
        if width > MOST_COLUMNS {
            return Err(invalid!(
                "the header has more than {MOST_COLUMNS} columns; split the file"
            ));
        }
        let wanted = reading.as_of_row.as_deref();
        let releases = wanted.map(|it| releases_in(sample, it, unit)).transpose()?;
        let is_other = |row: &&Row| releases.is_none_or(|it| it.number != row.number);
        let rows = Vec::from_iter(sample.iter().filter(is_other));
        let mut header = header_in(sample, &rows, unit, reading)?;
        if header.is_empty() && reading.header_rows.is_empty() {
            header.extend(releases);
        }
        let mut heading = Self {
            names: vec![String::new(); width],
            width,
            stack: None,
            releases: releases.cloned(),
            header: header.iter().map(|row| row.number).collect(),
            end: reading.first_line() - 1,
            warnings: Vec::new(),
        };
        let Some(last) = header.last() else {
            return Ok(heading);
        };
        heading.end = last.last_number(unit);
        let mut beneath = &rows[rows.partition_point(|row| row.number <= heading.end)..];
        let index_names = take_index_names(&mut header, &mut beneath);
        match reading
            .skip_rows
            .filter(|_| !reading.header_rows.is_empty())
        {
            Some(skipped) => heading.end = heading.end.saturating_add(skipped),
            None => beneath = heading.pass_notes(beneath, unit, reading),
        }
        heading.end = heading.end.max(index_names.map_or(0, |row| row.number));
        match header[..] {
            [only] => {
                heading.take_names(only);
                if reading.header_rows.is_empty() {
                    heading.warnings.extend(guess::doubt(&rows, only, unit));
                }
            }
            _ => {
                let data = beneath.iter().find(|row| row.number > heading.end);
                let levels = Levels::new(&header, index_names, data.copied());
                heading.take_levels(&levels, &reading.symbol_level)?
            }
        }
        Ok(heading)
    }

    /// The flags that keep this header, and pass over so many lines beneath it.
    pub fn flags_to_skip(&self, lines: u64, reading: &Reading) -> String {
        let header = Vec::from_iter(self.header.iter().map(u64::to_string)).join(",");
        match reading.header_rows.is_empty() {
            true => format!("--header-row {header} --skip-rows {lines}"),
            false => format!("--skip-rows {lines}"),
        }
    }

    /// Returns the rows that follow those of units or codes.
    fn pass_notes<'a, 'r>(
        &mut self,
        mut rows: &'a [&'r Row],
        unit: LineUnit,
        reading: &Reading,
    ) -> &'a [&'r Row] {
        const CELLS_SHOWN: usize = 3;
        let header_end = self.end;
        while let Some((row, following)) = rows.split_first()
            && looks::is_note(row, following, reading)
        {
            let as_level = match self.header[..] {
                [only] if self.end == header_end => format!(
                    ", and if it names symbols, the header is --header-row {only},{}",
                    row.number
                ),
                _ => String::new(),
            };
            self.warnings.push(format!(
                "{unit} {} was passed over, as it seems to hold units or codes, such as {:?}; \
                 if it is data, give {}{as_level}",
                row.number,
                Vec::from_iter(row.filled().take(CELLS_SHOWN)).join(", "),
                self.flags_to_skip(self.end - header_end, reading)
            ));
            self.end = row.number;
            rows = following;
        }
        rows
    }

    fn take_names(&mut self, header: &Row) {
        self.width = header.cells.len();
        self.names = Vec::from_iter((0..self.width).map(|column| header.cell(column).into()));
    }

    fn take_levels(&mut self, levels: &Levels, wanted: &SymbolLevel) -> Result<()> {
        self.names = levels.names();
        self.width = self.names.len();
        self.warnings.extend(levels.warning(wanted));
        if let Some(level) = levels.level_of_symbols(wanted) {
            let name = match wanted {
                SymbolLevel::Titled(title) => title,
                _ => SYMBOL,
            };
            let (names, stack) = levels.stacked(level, name)?;
            self.names = names;
            self.stack = Some(stack);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn rows_of(lines: &[&str]) -> Vec<Row> {
        let row = |(number, line): (u64, &&str)| Row {
            number,
            cells: line.split(',').collect(),
        };
        (1..).zip(lines).map(row).collect()
    }

    fn heading(lines: &[&str], reading: &Reading) -> Result<(String, u64)> {
        let heading = Heading::find(&rows_of(lines), 3, LineUnit::Line, reading)?;
        Ok((heading.names.join(","), heading.end))
    }

    #[test]
    fn levels_are_joined_unless_the_lower_is_the_same_everywhere() -> Result<()> {
        let data = "2024-01-01,1,2";
        for (lines, names, end) in [
            (&["F,a,b", "N,X,X", "Date,,", data][..], "Date,a,b", 3),
            (&["F,a,", "N,X,Y", "Date,,", data], "Date,a/X,a/Y", 3),
            (&[",a,b", ",X,X", data], ",a,b", 2),
        ] {
            assert_eq!(heading(lines, &Reading::default())?, (names.into(), end));
        }
        Ok(())
    }

    #[test]
    fn stated_rows_are_taken_as_they_are() -> Result<()> {
        let lines = ["t,a,b", "x,y,z", "2024-01-01,1,2", "2024-01-02,1,2"];
        let stated = |header_rows: &[u64], skip_rows| Reading {
            header_rows: header_rows.into(),
            skip_rows,
            ..Reading::default()
        };
        assert_eq!(heading(&lines, &stated(&[1], None))?, ("t,a,b".into(), 2));
        assert_eq!(heading(&lines, &stated(&[1], Some(2)))?.1, 3);
        assert_eq!(heading(&lines, &stated(&[1, 2], None))?.0, "t,a/y,b/z");
        assert_eq!(heading(&lines, &stated(&[0], Some(2)))?, (",,".into(), 2));
        Ok(())
    }
}
