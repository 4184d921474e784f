//! The rows that were built, in their two shapes: flat for a model, and with lists for the store.

use std::sync::Arc;

use arrow_array::builder::Float64Builder;
use arrow_array::{ArrayRef, BooleanArray, FixedSizeListArray, Float64Array, RecordBatch};
use arrow_schema::{DataType, Field};
use arrow_select::filter::filter_record_batch;
use vintagedb::Result;

use super::report::Report;
use crate::calendar::Hours;
use crate::columns::{nullable_frame, value_at};

pub(super) struct Column {
    pub name: String,
    pub content: Content,
}

pub(super) enum Content {
    Plain(ArrayRef),
    /// Its lags from 1 on, which are stored as one list.
    Lags(Vec<Float64Array>),
    /// It is not stored.
    Label(ArrayRef),
}

pub struct Features {
    pub(super) columns: Vec<Column>,
    /// For each row, whether it has all that a stored row needs.
    pub(super) complete: BooleanArray,
    pub hours: Hours,
    pub report: Report,
}

impl Features {
    /// Every row that has its price and price lags, with a column for each lag, and with the
    /// labels.
    pub fn frame(&self) -> Result<RecordBatch> {
        let mut flat: Vec<(String, ArrayRef)> = Vec::new();
        for Column { name, content } in &self.columns {
            match content {
                Content::Plain(array) | Content::Label(array) => {
                    flat.push((name.clone(), array.clone()))
                }
                Content::Lags(lags) => {
                    for (lag, array) in (1..).zip(lags) {
                        flat.push((format!("{name}_{lag}"), Arc::new(array.clone())));
                    }
                }
            }
        }
        nullable_frame(flat)
    }

    /// The complete rows of [`Self::frame`].
    pub fn complete_frame(&self) -> Result<RecordBatch> {
        Ok(filter_record_batch(&self.frame()?, &self.complete)?)
    }

    /// The complete rows, with lags as lists and without labels.
    pub(super) fn stored_frame(&self) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for Column { name, content } in &self.columns {
            match content {
                Content::Plain(array) => columns.push((name, array.clone())),
                Content::Lags(lags) => columns.push((name, as_lists(lags, self.complete.len())?)),
                Content::Label(_) => {}
            }
        }
        let all_rows = nullable_frame(columns)?;
        Ok(filter_record_batch(&all_rows, &self.complete)?)
    }
}

/// For each row, a list of its value in each of the lags.
fn as_lists(lags: &[Float64Array], rows: usize) -> Result<ArrayRef> {
    let mut items = Float64Builder::with_capacity(rows * lags.len());
    for row in 0..rows {
        for lag in lags {
            items.append_option(value_at(lag, row));
        }
    }
    let field = Arc::new(Field::new_list_field(DataType::Float64, true));
    let items = Arc::new(items.finish());
    let lists = FixedSizeListArray::try_new(field, lags.len() as i32, items, None)?;
    Ok(Arc::new(lists))
}
