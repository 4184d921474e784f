//! Collecting rows of text under a header.

use arrow_array::Array;
use arrow_array::builder::LargeStringBuilder;
use csv::StringRecord;
use vintagedb::Result;

use crate::numbers::as_written;
use crate::sheet::{Column, LineUnit, MOST_COLUMNS, Origin, Sheet};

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
    columns: Vec<ColumnBuilder>,
    format: String,
    lines: Vec<u64>,
}

impl SheetBuilder {
    pub fn new<'a>(
        header: impl Iterator<Item = &'a str>,
        format: &str,
        header_line: Option<u64>,
    ) -> Result<Self> {
        let column = |name: &str| ColumnBuilder::new(as_written(name).trim().into());
        let columns: Vec<_> = header.take(MOST_COLUMNS + 1).map(column).collect();
        if columns.len() > MOST_COLUMNS {
            return Err(invalid!(
                "the header has more than {MOST_COLUMNS} columns; split the file"
            ));
        }
        let format = match header_line {
            Some(line) => format!("{format}, header in line {line}"),
            None => format!("{format}, no header"),
        };
        Ok(Self {
            columns,
            format,
            lines: Vec::new(),
        })
    }

    pub fn cell_count(&self) -> usize {
        self.columns.len() * self.lines.len()
    }

    pub fn push(&mut self, line: u64, row: &StringRecord) -> Result<()> {
        let width = self.columns.len();
        if row.iter().skip(width).any(|cell| !cell.trim().is_empty()) {
            return Err(invalid!(
                "line {line} has {} cells and the header has {width}; \
                 put quotes around cells that hold the separator",
                row.len()
            ));
        }
        for (at, column) in self.columns.iter_mut().enumerate() {
            let cell = row.get(at).map(str::trim).filter(|cell| !cell.is_empty());
            column.cells.append_option(cell);
        }
        self.lines.push(line);
        Ok(())
    }

    /// The rows since the last call. A column without a name is called by its number, or left out
    /// if it is empty too.
    pub fn finish(&mut self, unit: LineUnit) -> Result<Sheet> {
        let lines = std::mem::take(&mut self.lines);
        let mut columns = Vec::new();
        for (at, column) in self.columns.iter_mut().enumerate() {
            let texts = column.cells.finish();
            if !column.name.is_empty() {
                columns.push(Column::untyped(column.name.clone(), texts));
            } else if texts.null_count() < lines.len() {
                columns.push(Column::untyped(format!("column_{}", at + 1), texts));
            }
        }
        Sheet::new(columns, Origin::new(&self.format, unit, lines))
    }
}
