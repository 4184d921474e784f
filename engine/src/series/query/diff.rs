//! What changed between two as_of.

use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_select::take::take;
use vintagedb_format::{Column, Field};

use super::fields::Showing;
use super::reading::Reading;
use super::symbols::Series;
use crate::columns::{BatchBuilder, to_arrow};
use crate::schema::{LibraryEntry, Place};
use crate::series::column_names::VALID_TIME;
use crate::series::cursor::last_values;
use crate::series::selection::Selection;
use crate::series::times::union;
use crate::{Result, Time};

/// `valid_time`, `change`, and each column as `NAME_old` and `NAME_new`.
pub(super) fn diff(
    reading: Reading,
    library: &LibraryEntry,
    symbol: &str,
    since: Time,
) -> Result<RecordBatch> {
    if let Some(as_of) = reading.options.as_of
        && as_of < since
    {
        return Err(invalid!(
            "the first as_of, {since}, is after the second, {as_of}; swap the two"
        ));
    }
    reading.refuse_ahead()?;
    let series = reading.series(library, symbol)?;
    let fields = reading.fields(std::slice::from_ref(&series), Showing::Ever)?;
    let old = Side::read(reading, &series, &fields, Place::after(since.nanos()))?;
    let new = Side::read(reading, &series, &fields, reading.selection.before)?;
    let lines = differing_lines(&old, &new);

    let old_rows = positions(lines.iter().map(|line| line.old_row));
    let new_rows = positions(lines.iter().map(|line| line.new_row));
    let mut batch = BatchBuilder::default()
        .times(VALID_TIME, lines.iter().map(|line| line.time))
        .texts("change", lines.iter().map(Line::change));
    for (position, Field { name, .. }) in fields.iter().enumerate() {
        batch = batch
            .with(&format!("{name}_old"), old.values(position, &old_rows)?)
            .with(&format!("{name}_new"), new.values(position, &new_rows)?);
    }
    batch.finish()
}

/// The series as known at one of the two as_of.
struct Side {
    times: Vec<i64>,
    columns: Vec<Column>,
}

impl Side {
    fn read(reading: Reading, series: &Series, fields: &[Field], before: Place) -> Result<Self> {
        let selection = Selection {
            before,
            ..reading.selection
        };
        let selected = last_values(reading.reader, &series.symbol, series.mode, selection)?;
        let times = selected.times()?;
        let columns = fields.iter().map(|field| selected.column(field));
        Ok(Self {
            times,
            columns: columns.collect::<Result<_>>()?,
        })
    }

    fn row_at(&self, time: i64) -> Option<usize> {
        self.times.binary_search(&time).ok()
    }

    fn same(&self, row: usize, other: &Self, other_row: usize) -> bool {
        let mut pairs = self.columns.iter().zip(&other.columns);
        pairs.all(|(column, other)| column.same(row, other, other_row))
    }

    /// Some rows of one column.
    fn values(&self, column: usize, rows: &UInt64Array) -> Result<ArrayRef> {
        Ok(take(&to_arrow(&self.columns[column])?, rows, None)?)
    }
}

/// A valid_time at which the sides differ, with its row in each that has one.
struct Line {
    time: i64,
    old_row: Option<usize>,
    new_row: Option<usize>,
}

impl Line {
    fn change(&self) -> &'static str {
        match (self.old_row, self.new_row) {
            (Some(_), Some(_)) => "revised",
            (None, _) => "added",
            (_, None) => "removed",
        }
    }
}

fn differing_lines(old: &Side, new: &Side) -> Vec<Line> {
    let mut lines = Vec::new();
    for time in union(&[&old.times, &new.times]) {
        let old_row = old.row_at(time);
        let new_row = new.row_at(time);
        if let (Some(old_row), Some(new_row)) = (old_row, new_row)
            && old.same(old_row, new, new_row)
        {
            continue;
        }
        lines.push(Line {
            time,
            old_row,
            new_row,
        });
    }
    lines
}

fn positions(rows: impl Iterator<Item = Option<usize>>) -> UInt64Array {
    rows.map(|row| Some(row? as u64)).collect()
}

#[cfg(test)]
mod tests {
    use vintagedb_format::ColumnType;

    use super::*;

    fn side(times: &[i64], values: &[u64]) -> Side {
        Side {
            times: times.to_vec(),
            columns: vec![Column::new(ColumnType::INT64, values.to_vec())],
        }
    }

    #[test]
    fn only_rows_that_differ_are_listed() {
        let old = side(&[1, 2, 3], &[10, 20, 30]);
        let new = side(&[2, 3, 4], &[20, 31, 40]);
        let lines = differing_lines(&old, &new);
        let changes: Vec<_> = lines
            .iter()
            .map(|line| (line.time, line.change()))
            .collect();
        assert_eq!(changes, [(1, "removed"), (3, "revised"), (4, "added")]);
    }
}
