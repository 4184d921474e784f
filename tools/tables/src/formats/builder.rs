//! Collecting rows of text under a header.

use std::collections::HashSet;
use std::sync::Arc;

use arrow_array::Array;
use arrow_array::builder::LargeStringBuilder;
use csv::StringRecord;
use vintagedb::Result;

use super::PIECE_CELLS;
use super::heading::Heading;
use crate::Reading;
use crate::sheet::{Column, LineUnit, Origin, Release, Sheet};

/// A column of text while it is read.
pub(super) struct ColumnBuilder {
    pub name: String,
    pub cells: LargeStringBuilder,
}

impl ColumnBuilder {
    /// Reserves nothing, since a file may have very many columns.
    pub fn new(name: String) -> Self {
        Self {
            name,
            cells: LargeStringBuilder::with_capacity(0, 0),
        }
    }
}

pub(super) struct SheetBuilder {
    heading: Heading,
    columns: Vec<ColumnBuilder>,
    /// What every piece says of the file. Its lines are those of the piece at hand.
    origin: Origin,
    /// Without a column of times, nothing stops a row of totals.
    is_timeless: bool,
    /// The line of the latest row and what is odd about it, if it looks like a footer.
    footer: Option<(u64, &'static str)>,
}

/// How a file's header was found, in words.
fn header_in_words(heading: &Heading) -> String {
    match heading.header[..] {
        [] => "no header".into(),
        [only] => format!("header in line {only}"),
        [first, .., last] => format!("header in lines {first} to {last}"),
    }
}

/// The line after the heading and the flags that would pass over it, unless the user has set it.
fn first_row(heading: &Heading, reading: &Reading) -> Option<(u64, String)> {
    let last = (heading.header.last()).filter(|_| reading.skip_rows.is_none())?;
    let line = heading.end + 1;
    Some((line, heading.flags_to_skip(line - last, reading)))
}

fn filled(cell: Option<&str>) -> Option<&str> {
    cell.map(str::trim).filter(|cell| !cell.is_empty())
}

impl SheetBuilder {
    pub fn new(heading: Heading, format: &str, unit: LineUnit, reading: &Reading) -> Self {
        let format = format!("{format}, {}", header_in_words(&heading));
        let mut origin = Origin::new(&format, unit, Vec::new());
        origin.warnings.clone_from(&heading.warnings);
        origin.is_stacked = heading.stack.is_some();
        origin.first_row = first_row(&heading, reading);
        if reading.header_rows.is_empty() {
            origin.advice = Some(
                "if another line is the header, give --header-row, or --header-row 1,2 if two lines are",
            );
        }
        let mut names = HashSet::new();
        // Vintages may share a header, since their release dates tell them apart.
        let column = |(number, name): (usize, &String)| {
            let is_repeat =
                heading.releases.is_some() && !name.is_empty() && !names.insert(name.clone());
            ColumnBuilder::new(match is_repeat {
                true => format!("{name} ({number})"),
                false => name.clone(),
            })
        };
        Self {
            columns: (1..).zip(&heading.names).map(column).collect(),
            heading,
            origin,
            is_timeless: reading.is_timeless,
            footer: None,
        }
    }

    pub fn origin_mut(&mut self) -> &mut Origin {
        &mut self.origin
    }

    /// Short rows under a wide header make more cells than bytes.
    pub fn is_full(&self) -> bool {
        self.columns.len() * self.origin.lines.len() >= PIECE_CELLS
    }

    /// Adds a row, unless it belongs to the heading.
    pub fn push(&mut self, line: u64, row: &StringRecord) -> Result<()> {
        let Heading {
            width,
            end,
            releases,
            stack,
            ..
        } = &self.heading;
        if line <= *end || releases.as_ref().is_some_and(|it| it.number == line) {
            return Ok(());
        }
        if row.iter().skip(*width).any(|cell| !cell.trim().is_empty()) {
            return Err(self.origin.advised(format!(
                "line {line} has {} cells and the header has {width}; \
                 put quotes around cells that hold the separator",
                row.len()
            )));
        }
        self.footer = self.sign_of_footer(row).map(|sign| (line, sign));
        let Some(stack) = stack else {
            for (at, column) in self.columns.iter_mut().enumerate() {
                column.cells.append_option(filled(row.get(at)));
            }
            self.origin.lines.push(line);
            return Ok(());
        };
        for (symbol, sources) in &stack.symbols {
            let index = stack.index.iter().map(|at| row.get(*at));
            let values = sources.iter().map(|at| row.get((*at)?));
            let cells = index.chain([Some(symbol.as_str())]).chain(values);
            for (column, cell) in self.columns.iter_mut().zip(cells) {
                column.cells.append_option(filled(cell));
            }
            self.origin.lines.push(line);
        }
        Ok(())
    }

    fn sign_of_footer(&self, row: &StringRecord) -> Option<&'static str> {
        if row.len() == 1 && self.heading.width > 1 {
            return Some("has one cell");
        }
        let first = row.get(0).filter(|_| self.is_timeless)?;
        let first = first.trim().trim_end_matches(':');
        let is_total = |word: &&str| first.eq_ignore_ascii_case(word);
        ["total", "totals", "grand total"]
            .iter()
            .any(is_total)
            .then_some("says total")
    }

    /// For the end of a file. A footer cannot be told from a row for certain.
    pub fn warn_if_footer(&mut self) {
        if let Some((line, sign)) = self.footer.take() {
            self.origin.warnings.push(format!(
                "line {line}, the last, {sign} and is read as a row; if it is a footer, remove it"
            ));
        }
    }

    /// The rows since the last call. A column without a name is called by its number, or left out
    /// if it is empty too.
    pub fn finish(&mut self) -> Result<Sheet> {
        let lines = std::mem::take(&mut self.origin.lines);
        let mut columns = Vec::new();
        for (at, builder) in self.columns.iter_mut().enumerate() {
            let texts = builder.cells.finish();
            let name = match builder.name.is_empty() {
                true if texts.null_count() == lines.len() => continue,
                true => format!("column_{}", at + 1),
                false => builder.name.clone(),
            };
            let mut column = Column::untyped(name, texts);
            column.release = self.heading.releases.as_ref().map(|row| {
                Arc::new(Release {
                    header: self.heading.names[at].clone(),
                    line: row.number,
                    cell: filled(row.cells.get(at)).map(str::to_owned),
                })
            });
            columns.push(column);
        }
        let mut origin = self.origin.clone();
        origin.lines = lines;
        Sheet::new(columns, origin)
    }
}
