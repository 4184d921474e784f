//! The columns of a symbol or a table, and the order in which they are shown.

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, StringArray};
use arrow_schema::{DataType, FieldRef, Schema};
use vintagedb::{Mode, Result};

use super::sheet::{Heading, exact};

/// A read with provenance ends in so many columns, of which the first is the as_of.
const PROVENANCE_COLUMNS: usize = 6;

/// Those of a read with provenance.
pub struct Columns {
    /// `None` for a table.
    pub mode: Option<Mode>,
    /// Those that tell rows apart: the valid_time, if there is one, and the keys.
    pub ids: Vec<FieldRef>,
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
    pub fn in_order(&self) -> impl Iterator<Item = &FieldRef> {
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
    pub fn ids_in(&self, batch: &RecordBatch) -> Result<Vec<Id>> {
        let mut ids = vec![Id::new(); batch.num_rows()];
        for column in &batch.columns()[..self.ids.len()] {
            for (id, text) in ids.iter_mut().zip(exact(column)?) {
                id.push(text.unwrap_or_default());
            }
        }
        Ok(ids)
    }

    /// What a diff says of each of its rows.
    pub fn kinds_in<'a>(&self, changes: &'a RecordBatch) -> &'a StringArray {
        changes.column(self.ids.len()).as_string()
    }
}

pub type Id = Vec<String>;
