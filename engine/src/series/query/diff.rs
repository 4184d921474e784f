//! What changed between two as_of.

use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_select::take::take;
use vintagedb_format::{Column, Field, IdList, RowId};

use super::fields::Showing;
use super::keyed::{KeyColumns, key_fields};
use super::reading::Reading;
use super::symbols::Series;
use crate::columns::{BatchBuilder, to_arrow};
use crate::schema::{LibraryEntry, Place};
use crate::series::column_names::VALID_TIME;
use crate::series::ids::union;
use crate::series::selection::{Question, Selection};
use crate::{Result, Time};

/// `valid_time`, the keys, `change`, and each column as `NAME_old` and `NAME_new`.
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
    reading.refuse_ahead_and_stated()?;
    let series = reading.series(library, symbol)?;
    let fields = reading.fields(std::slice::from_ref(&series), Showing::Ever)?;
    let earlier = Place::after(since.nanos()).min(reading.selection.before);
    let old = DiffSide::read(reading, &series, &fields, earlier)?;
    let new = DiffSide::read(reading, &series, &fields, reading.selection.before)?;
    let lines = differing_lines(&old, &new);

    let old_rows = positions(lines.iter().map(|line| line.old_row));
    let new_rows = positions(lines.iter().map(|line| line.new_row));
    let mut batch = BatchBuilder::default();
    if !series.is_table {
        batch = batch.times(VALID_TIME, lines.iter().map(|line| line.id.time));
    }
    batch = batch.texts("change", lines.iter().map(Line::change));
    for (position, Field { name, .. }) in fields.iter().enumerate() {
        batch = batch
            .with(&format!("{name}_old"), old.values(position, &old_rows)?)
            .with(&format!("{name}_new"), new.values(position, &new_rows)?);
    }
    let series = [series];
    let key_fields = key_fields(&series)?;
    if !key_fields.is_empty() {
        let ids = lines.iter().map(|line| line.id).collect();
        let ids = std::iter::once((series[0].symbol.id, Ok(ids)));
        batch =
            KeyColumns::new(&key_fields, &series, ids)?.added_to(batch, 1 + 2 * fields.len())?;
    }
    batch.finish()
}

/// The series as known at one of the two as_of.
struct DiffSide {
    ids: IdList,
    columns: Vec<Column>,
}

impl DiffSide {
    fn read(reading: Reading, series: &Series, fields: &[Field], before: Place) -> Result<Self> {
        let selection = Selection {
            before,
            ..reading.selection
        };
        let cursor = Reading {
            selection,
            ..reading
        }
        .cursor(series, Question::Last)?;
        let selected = cursor.rows(reading.reader, Question::Last)?;
        let columns = fields.iter().map(|field| selected.column(field));
        Ok(Self {
            ids: selected.ids()?,
            columns: columns.collect::<Result<_>>()?,
        })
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

/// An id at which the sides differ, with its row in each that has one.
struct Line {
    id: RowId,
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

fn differing_lines(old: &DiffSide, new: &DiffSide) -> Vec<Line> {
    let mut lines = Vec::new();
    for id in union(&[old.ids.ids(), new.ids.ids()]).ids().iter() {
        let old_row = old.ids.ids().position(id);
        let new_row = new.ids.ids().position(id);
        if let (Some(old_row), Some(new_row)) = (old_row, new_row)
            && old.same(old_row, new, new_row)
        {
            continue;
        }
        lines.push(Line {
            id,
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

    fn side(times: &[i64], values: &[u64]) -> DiffSide {
        DiffSide {
            ids: IdList::new(times.to_vec(), Vec::new()),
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
            .map(|line| (line.id.time, line.change()))
            .collect();
        assert_eq!(changes, [(1, "removed"), (3, "revised"), (4, "added")]);
    }
}
