//! The rows of a symbol or a table as lines, marked with what their vintage did to them.

use std::cmp::Reverse;
use std::collections::HashMap;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::{DataType, FieldRef, Schema};
use arrow_select::take::take_record_batch;
use vintagedb::{Mode, Result, Time};

use super::sheet::{Heading, Line, exact, shorten_times, shown};

/// A read with provenance ends in so many columns, of which the first is the as_of.
const PROVENANCE_COLUMNS: usize = 6;

/// The columns of a read with provenance, and the order in which they are shown.
pub struct Columns {
    /// `None` for a table.
    mode: Option<Mode>,
    /// Those that tell rows apart: the valid_time, if there is one, and the keys.
    ids: Vec<FieldRef>,
    values: Vec<FieldRef>,
    plotted: Option<FieldRef>,
}

impl Columns {
    /// The plotted column is the `wanted` one if that holds numbers, or else the first that does.
    pub fn new(schema: &Schema, mode: Option<Mode>, keys: usize, wanted: Option<&String>) -> Self {
        let own = &schema.fields()[..schema.fields().len() - PROVENANCE_COLUMNS];
        let (ids, values) = own.split_at(own.len().min(usize::from(mode.is_some()) + keys));
        let mut numbers = values
            .iter()
            .filter(|it| mode.is_some() && it.data_type().is_numeric());
        let plotted = numbers
            .clone()
            .find(|it| Some(it.name()) == wanted)
            .or(numbers.next());
        Self {
            mode,
            ids: ids.into(),
            values: values.into(),
            plotted: plotted.cloned(),
        }
    }

    pub fn plotted(&self) -> Option<&String> {
        self.plotted.as_ref().map(|field| field.name())
    }

    /// Those that can be plotted.
    pub fn numbers(&self) -> Vec<String> {
        let numbers = self
            .values
            .iter()
            .filter(|it| self.mode.is_some() && it.data_type().is_numeric());
        numbers.map(|field| field.name().clone()).collect()
    }

    /// The plotted value stands beside the time, so that both are seen however wide the rest is.
    fn in_order(&self) -> impl Iterator<Item = &FieldRef> {
        let (time, keys) = self.ids.split_at(usize::from(self.mode.is_some()));
        let others = self
            .values
            .iter()
            .filter(|it| Some(it.name()) != self.plotted());
        time.iter().chain(&self.plotted).chain(keys).chain(others)
    }

    pub fn headings(&self) -> Vec<Heading> {
        let own = self
            .in_order()
            .map(|it| Heading::new(it.name(), it.data_type()));
        own.chain([Heading::new("as_of", &DataType::Utf8)])
            .collect()
    }

    /// Events share their times, and a table without a key has only positions.
    pub fn tell_rows_apart(&self) -> bool {
        self.mode != Some(Mode::Events) && !self.ids.is_empty()
    }

    /// What each row of a read or a diff has in the columns that tell rows apart.
    fn ids_in(&self, batch: &RecordBatch) -> Result<Vec<Id>> {
        let mut ids = vec![Id::new(); batch.num_rows()];
        for column in &batch.columns()[..self.ids.len()] {
            for (id, text) in ids.iter_mut().zip(exact(column)?) {
                id.push(text.unwrap_or_default());
            }
        }
        Ok(ids)
    }

    /// What a diff says of each of its rows.
    fn kinds_in(&self, changes: &RecordBatch) -> Result<Vec<Option<String>>> {
        exact(changes.column(self.ids.len()))
    }
}

type Id = Vec<String>;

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
}

impl<'a> MarkedLines<'a> {
    pub fn new(columns: &'a Columns, rows: &'a RecordBatch) -> Result<Self> {
        let mut marked = Self {
            columns,
            rows,
            lines: Vec::new(),
            times: Vec::new(),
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
    pub fn mark_by_as_of(&mut self, as_of: Option<Time>, replaced: usize) {
        for (row, own) in nanos(&self.rows["as_of"]).iter().enumerate() {
            if Some(Time::from_nanos(*own)) == as_of {
                self.lines[row]
                    .marks
                    .push(if row < replaced { "revised" } else { "added" });
            }
        }
    }

    /// Marks the rows that a diff adds or revises.
    pub fn mark_by_diff(&mut self, changes: &RecordBatch) -> Result<()> {
        let lines: HashMap<Id, usize> = self
            .columns
            .ids_in(self.rows)?
            .into_iter()
            .zip(0..)
            .collect();
        let kinds = self.columns.kinds_in(changes)?;
        for ((id, kind), change) in self.columns.ids_in(changes)?.iter().zip(kinds).zip(0..) {
            match (lines.get(id), kind.as_deref()) {
                (Some(line), Some("added")) => self.lines[*line].marks.push("added"),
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

    /// Adds the last so many of the rows that a diff removes before a valid_time. Returns how many it
    /// leaves out.
    pub fn add_removed(
        &mut self,
        changes: &RecordBatch,
        before: Option<i64>,
        most: usize,
    ) -> Result<usize> {
        let kinds = self.columns.kinds_in(changes)?;
        let is_shown = |row: &usize| {
            kinds[*row].as_deref() == Some("removed")
                && before.is_none_or(|time| times_of(changes)[*row] < time)
        };
        let all = Vec::from_iter(
            (0..changes.num_rows())
                .filter(is_shown)
                .map(|row| row as u64),
        );
        let left_out = all.len().saturating_sub(most);
        let removed = take_record_batch(changes, &UInt64Array::from(all[left_out..].to_vec()))?;
        let first = self.lines.len();
        self.add(&removed, |name| {
            removed.column_by_name(&format!("{name}_old"))
        })?;
        for line in &mut self.lines[first..] {
            line.cells.push(Some("removed".into()));
            line.marks.push("removed");
        }
        Ok(left_out)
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
