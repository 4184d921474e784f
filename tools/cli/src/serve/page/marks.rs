//! The rows of a symbol or a table as lines, marked with what their vintage did to them.

use std::cmp::Reverse;
use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_select::take::take_record_batch;
use vintagedb::{Result, Time};

use super::columns::{Columns, Id};
use super::sheet::{Line, exact, shorten_times, shown};

/// The ids of a long diff are turned into text this many at a time.
const SPELLED_ROWS: usize = 4096;

/// The valid_times of a read or a diff of a symbol.
pub fn times_of(batch: &RecordBatch) -> &[i64] {
    nanos(batch.column(0))
}

fn nanos(column: &ArrayRef) -> &[i64] {
    column.as_primitive::<TimestampNanosecondType>().values()
}

pub struct MarkedLines<'a> {
    columns: &'a Columns,
    rows: &'a RecordBatch,
    /// One for each of the rows, and then those that were removed.
    lines: Vec<Line>,
    /// Those of the lines. A table has none.
    times: Vec<i64>,
    /// The line of each of the rows.
    by_id: HashMap<Id, usize>,
}

impl<'a> MarkedLines<'a> {
    pub fn new(columns: &'a Columns, rows: &'a RecordBatch) -> Result<Self> {
        let mut marked = Self {
            columns,
            rows,
            lines: Vec::new(),
            times: Vec::new(),
            by_id: columns.ids_in(rows)?.into_iter().zip(0..).collect(),
        };
        marked.add(rows, |name| rows.column_by_name(name))?;
        let reconstructed = rows["vintage_reconstructed"].as_boolean();
        for ((line, as_of), is_reconstructed) in marked
            .lines
            .iter_mut()
            .zip(shown(&rows["as_of"])?)
            .zip(reconstructed)
        {
            line.cells.push(as_of);
            line.marks
                .extend((is_reconstructed == Some(true)).then_some("reconstructed"));
        }
        Ok(marked)
    }

    /// Adds a line for each row of a read or a diff, whose values `column` finds by their name.
    fn add<'b>(
        &mut self,
        batch: &'b RecordBatch,
        column: impl Fn(&str) -> Option<&'b ArrayRef>,
    ) -> Result<()> {
        let Columns { mode, ids, .. } = self.columns;
        let mut lines = Vec::from_iter((0..batch.num_rows()).map(|_| Line::default()));
        for field in self.columns.in_order() {
            let id = ids
                .iter()
                .position(|id| id == field)
                .map(|at| batch.column(at));
            let cells = id.or(column(field.name())).map(exact).transpose()?;
            let mut cells = cells.into_iter().flatten();
            lines
                .iter_mut()
                .for_each(|line| line.cells.push(cells.next().flatten()));
        }
        if mode.is_some() {
            self.times.extend(times_of(batch));
        }
        if mode.is_some() && self.columns.tell_rows_apart() {
            for (line, id) in lines.iter_mut().zip(self.columns.ids_in(batch)?) {
                let keys = ids.iter().zip(&id).skip(1);
                line.link.push(("period", id[0].clone()));
                line.link
                    .extend(keys.map(|(key, value)| ("of", format!("{}={value}", key.name()))));
            }
        }
        self.lines.extend(lines);
        Ok(())
    }

    /// Marks the rows that came with the vintage of an as_of: as revised among the first so many, and
    /// else as added.
    pub fn mark_by_as_of(&mut self, as_of: Time, replaced: usize) {
        for (row, own) in nanos(&self.rows["as_of"]).iter().enumerate() {
            if *own == as_of.nanos() {
                self.lines[row]
                    .marks
                    .push(if row < replaced { "revised" } else { "added" });
            }
        }
    }

    /// Marks the rows that a diff adds or revises, if they can be told apart.
    pub fn mark_by_diff(&mut self, changes: &RecordBatch) -> Result<()> {
        if !self.columns.tell_rows_apart() {
            return Ok(());
        }
        for start in (0..changes.num_rows()).step_by(SPELLED_ROWS) {
            let rows = SPELLED_ROWS.min(changes.num_rows() - start);
            self.mark_by_part(&changes.slice(start, rows))?;
        }
        Ok(())
    }

    fn mark_by_part(&mut self, changes: &RecordBatch) -> Result<()> {
        let kinds = self.columns.kinds_in(changes);
        for (change, id) in self.columns.ids_in(changes)?.iter().enumerate() {
            match (self.by_id.get(id), kinds.value(change)) {
                (Some(line), "added") => self.lines[*line].marks.push("added"),
                (Some(line), _) => self.mark_revised(*line, &changes.slice(change, 1))?,
                (None, _) => {}
            }
        }
        Ok(())
    }

    fn mark_revised(&mut self, line: usize, change: &RecordBatch) -> Result<()> {
        let line = &mut self.lines[line];
        line.marks.push("revised");
        for (at, field) in self.columns.in_order().enumerate() {
            let Some(old) = change.column_by_name(&format!("{}_old", field.name())) else {
                continue;
            };
            let old = exact(old)?.pop().flatten();
            if old != line.cells[at] {
                line.before.insert(at, old);
            }
        }
        Ok(())
    }

    /// Adds the last of the rows that a diff removes before a valid_time, until it has so many
    /// removed ones. Returns whether they all had room.
    pub fn add_removed(
        &mut self,
        changes: &RecordBatch,
        before: Option<i64>,
        most: usize,
    ) -> Result<bool> {
        let kinds = self.columns.kinds_in(changes);
        let is_shown = |row: &usize| {
            kinds.value(*row) == "removed"
                && before.is_none_or(|time| times_of(changes)[*row] < time)
        };
        let shown = (0..changes.num_rows()).filter(is_shown);
        let all = Vec::from_iter(shown.map(|row| row as u64));
        let room = most + self.rows.num_rows() - self.lines.len();
        let left_out = all.len().saturating_sub(room);
        let removed = take_record_batch(changes, &UInt64Array::from(all[left_out..].to_vec()))?;
        let first = self.lines.len();
        self.add(&removed, |name| {
            removed.column_by_name(&format!("{name}_old"))
        })?;
        for line in &mut self.lines[first..] {
            line.cells.push(Some("removed".into()));
            line.marks.push("removed");
        }
        Ok(left_out == 0)
    }

    /// A symbol's lines with the latest first, or a table's after those that were removed.
    pub fn finish(mut self) -> Vec<Line> {
        if self.columns.mode.is_none() {
            self.lines.rotate_left(self.rows.num_rows());
            return self.lines;
        }
        shorten_times(
            self.lines
                .iter_mut()
                .filter_map(|line| line.cells[0].as_mut())
                .collect(),
        );
        let mut timed = Vec::from_iter(self.times.into_iter().zip(self.lines).rev());
        timed.sort_by_key(|(time, _)| Reverse(*time));
        timed.into_iter().map(|(_, line)| line).collect()
    }
}
