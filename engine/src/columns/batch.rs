//! A record batch, put together column by column.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, RecordBatch, StringArray, TimestampNanosecondArray, UInt64Array,
};
use arrow_schema::{Field, Schema};
use arrow_select::take::take;

use super::instants::time_array;
use crate::Result;

#[derive(Default)]
pub(crate) struct BatchBuilder {
    columns: Vec<(String, ArrayRef)>,
    /// The order in which the rows are to come, where it is not their own.
    order: Option<UInt64Array>,
}

impl BatchBuilder {
    pub fn with(mut self, name: &str, array: ArrayRef) -> Self {
        self.columns.push((name.into(), array));
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.columns.iter().any(|(held, _)| held == name)
    }

    /// The number of its columns.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn insert(mut self, at: usize, name: &str, array: ArrayRef) -> Self {
        self.columns.insert(at, (name.into(), array));
        self
    }

    /// Makes the rows come in this order, in the columns that are yet to be added too.
    pub fn in_order(mut self, rows: Vec<u64>) -> Self {
        self.order = Some(rows.into());
        self
    }

    pub fn numbers(
        self,
        name: &str,
        values: impl IntoIterator<Item = impl Into<Option<u64>>>,
    ) -> Self {
        let array: UInt64Array = values.into_iter().map(Into::into).collect();
        self.with(name, Arc::new(array))
    }

    pub fn flags(self, name: &str, values: impl IntoIterator<Item = bool>) -> Self {
        let array: BooleanArray = values.into_iter().map(Some).collect();
        self.with(name, Arc::new(array))
    }

    pub fn texts(self, name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.optional_texts(name, values.into_iter().map(Some))
    }

    pub fn optional_texts(
        self,
        name: &str,
        values: impl IntoIterator<Item = Option<impl AsRef<str>>>,
    ) -> Self {
        let array: StringArray = values.into_iter().collect();
        self.with(name, Arc::new(array))
    }

    pub fn times(
        self,
        name: &str,
        values: impl IntoIterator<Item = impl Into<Option<i64>>>,
    ) -> Self {
        let array: TimestampNanosecondArray = values.into_iter().map(Into::into).collect();
        let (_, values, nulls) = array.into_parts();
        self.with(name, time_array(values, nulls))
    }

    pub fn finish(self) -> Result<RecordBatch> {
        let mut fields = Vec::with_capacity(self.columns.len());
        let mut arrays = Vec::with_capacity(self.columns.len());
        for (name, array) in self.columns {
            fields.push(Field::new(name, array.data_type().clone(), true));
            arrays.push(match &self.order {
                Some(order) => take(&array, order, None)?,
                None => array,
            });
        }
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), arrays)?)
    }
}

/// A batch's columns, each with its name.
pub(crate) fn named_columns(batch: &RecordBatch) -> impl Iterator<Item = (&str, &ArrayRef)> {
    let fields = batch.schema_ref().fields().iter();
    fields
        .map(|field| field.name().as_str())
        .zip(batch.columns())
}
