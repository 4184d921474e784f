//! A record batch, put together column by column.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch, StringArray, UInt64Array};
use arrow_schema::{Field, Schema};

use super::time_array;
use crate::Result;

#[derive(Default)]
pub(crate) struct BatchBuilder(Vec<(String, ArrayRef)>);

impl BatchBuilder {
    pub fn with(mut self, name: &str, array: ArrayRef) -> Self {
        self.0.push((name.into(), array));
        self
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(held, _)| held == name)
    }

    pub fn insert(mut self, at: usize, name: &str, array: ArrayRef) -> Self {
        self.0.insert(at, (name.into(), array));
        self
    }

    pub fn numbers(self, name: &str, values: impl IntoIterator<Item = impl Into<Option<u64>>>) -> Self {
        self.with(name, Arc::new(values.into_iter().map(Into::into).collect::<UInt64Array>()))
    }

    pub fn flags(self, name: &str, values: impl IntoIterator<Item = bool>) -> Self {
        self.with(name, Arc::new(values.into_iter().map(Some).collect::<BooleanArray>()))
    }

    pub fn texts(self, name: &str, values: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.optional_texts(name, values.into_iter().map(Some))
    }

    pub fn optional_texts(self, name: &str, values: impl IntoIterator<Item = Option<impl AsRef<str>>>) -> Self {
        self.with(name, Arc::new(values.into_iter().collect::<StringArray>()))
    }

    pub fn times(self, name: &str, values: impl IntoIterator<Item = impl Into<Option<i64>>>) -> Self {
        let array: arrow_array::TimestampNanosecondArray = values.into_iter().map(Into::into).collect();
        let (_, values, nulls) = array.into_parts();
        self.with(name, time_array(values, nulls))
    }

    pub fn finish(self) -> Result<RecordBatch> {
        let fields: Vec<Field> =
            self.0.iter().map(|(name, array)| Field::new(name, array.data_type().clone(), true)).collect();
        Ok(RecordBatch::try_new(Arc::new(Schema::new(fields)), self.0.into_iter().map(|(_, array)| array).collect())?)
    }
}
