//! A sheet in the long shape that the engine loads.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::{Field, SchemaBuilder};
use arrow_select::take::take;
use vintagedb::internals::{DATES_KEY, OFFSET_KEY};
use vintagedb::{Error, LoadOptions, Result};

use super::shapes::{Melted, Named};
use crate::{Sheet, Times};

/// Rows to load, the sheet that they were made of, and how to load them.
pub(super) struct Frame {
    pub sheet: Sheet,
    /// The sheet's column of valid times.
    pub time_column: usize,
    pub batch: RecordBatch,
    pub options: LoadOptions,
    pub keys: Vec<String>,
    /// Each row's as_of, where the file gives it.
    pub as_of: Option<Times>,
    /// The sheet's row for each of the frame's, where they differ.
    sheet_rows: Option<UInt64Array>,
}

impl Frame {
    pub fn valid_times(&self) -> &[i64] {
        self.batch
            .column(0)
            .as_primitive::<TimestampNanosecondType>()
            .values()
    }

    /// The sheet's row for one of the frame's.
    pub fn sheet_row(&self, row: usize) -> usize {
        match &self.sheet_rows {
            Some(rows) => rows.value(row) as usize,
            None => row,
        }
    }

    /// The error, with the file and the line of one of the frame's rows.
    pub fn blame(&self, row: Option<usize>, error: Error) -> Error {
        self.sheet.blame(row.map(|row| self.sheet_row(row)), error)
    }
}

/// The columns of a frame while they are gathered.
pub(super) struct FrameBuilder {
    /// The valid times, and then the columns of provenance, of symbols and of keys.
    pub labels: Vec<Named>,
    pub values: Vec<Named>,
    pub as_of: Option<Times>,
    pub options: LoadOptions,
    pub keys: Vec<String>,
    /// A valid time that was written with an offset from UTC.
    pub with_offset: Option<String>,
    sheet_rows: Option<UInt64Array>,
}

/// Tells the engine how a column's timestamps were written.
fn marked(batch: &RecordBatch, column: &str, key: &str, value: &str) -> Result<RecordBatch> {
    let mut schema = SchemaBuilder::from(batch.schema_ref().fields());
    let field = schema.field_mut(batch.schema_ref().index_of(column)?);
    let mark = HashMap::from([(key.to_owned(), value.to_owned())]);
    *field = Arc::new(Field::clone(field).with_metadata(mark));
    Ok(RecordBatch::try_new(
        Arc::new(schema.finish()),
        batch.columns().to_vec(),
    )?)
}

impl FrameBuilder {
    pub fn new(valid_times: ArrayRef) -> Self {
        Self {
            labels: vec![Named::new("valid_time", valid_times)],
            values: Vec::new(),
            as_of: None,
            options: LoadOptions::new(),
            keys: Vec::new(),
            with_offset: None,
            sheet_rows: None,
        }
    }

    /// Puts the melted cells for the columns of values, and repeats the rows so far for them.
    pub fn melt(&mut self, melted: Melted) -> Result<()> {
        for label in &mut self.labels {
            label.array = take(&label.array, &melted.rows, None)?;
        }
        if let Some(as_of) = &mut self.as_of {
            as_of.array = take(&as_of.array, &melted.rows, None)?
                .as_primitive()
                .clone();
        }
        self.values = vec![Named::new("value", melted.value)];
        self.sheet_rows = Some(melted.rows);
        Ok(())
    }

    /// Gives the rows the symbols that their headers name.
    pub fn add_symbols(&mut self, symbols: ArrayRef) {
        self.options.symbol_column = Some(vec!["symbol".into()]);
        self.labels.push(Named::new("symbol", symbols));
    }

    pub fn finish(self, sheet: Sheet, time_column: usize, as_of_name: &str) -> Result<Frame> {
        let Self {
            labels: mut columns,
            values,
            as_of,
            mut options,
            keys,
            with_offset,
            sheet_rows,
        } = self;
        if let Some(as_of) = &as_of {
            options.as_of_column = Some(as_of_name.into());
            columns.insert(1, Named::new(as_of_name, Arc::new(as_of.array.clone())));
        }
        columns.extend(values);
        let columns = columns
            .into_iter()
            .map(|column| (column.name, column.array));
        let mut batch = RecordBatch::try_from_iter(columns)?;
        if as_of.as_ref().is_some_and(|as_of| as_of.has_days) {
            batch = marked(&batch, as_of_name, DATES_KEY, "true")?;
        }
        if let Some(time) = with_offset {
            batch = marked(&batch, "valid_time", OFFSET_KEY, &time)?;
        }
        Ok(Frame {
            sheet,
            time_column,
            batch,
            options,
            keys,
            as_of,
            sheet_rows,
        })
    }
}
