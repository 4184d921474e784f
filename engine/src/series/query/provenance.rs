//! The columns that say which vintage each row came from.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, UInt32Array};
use arrow_schema::DataType;
use arrow_select::take::take;

use crate::Result;
use crate::columns::BatchBuilder;
use crate::schema::VintageEntry;
use crate::series::column_names::{
    AS_OF, FETCHED_AT, PROVENANCE, RECONSTRUCTED, SOURCE, SOURCE_URL, VERSION,
};
use crate::series::reader::Reader;
use crate::series::selected::{Repeated, Selected};

/// Adds the provenance of the selected rows.
pub(super) fn with_provenance(
    reader: Reader,
    batch: BatchBuilder,
    selected: &Selected,
) -> Result<BatchBuilder> {
    let mut vintages = Vec::new();
    let mut positions = HashMap::new();
    let mut vintage_of_row = Vec::<u32>::new();
    for Repeated { value: id, rows } in selected.vintages() {
        let position = *positions.entry(id).or_insert(vintages.len());
        if position == vintages.len() {
            let vintage = id.map(|id| reader.vintage(id.symbol, id.version));
            vintages.push(vintage.transpose()?);
        }
        vintage_of_row.extend(std::iter::repeat_n(position as u32, rows));
    }
    provenance_table(batch, &vintages, Some(&vintage_of_row.into()))
}

/// Adds the provenance columns of some vintages: a row for each, or else for each position in
/// `rows`. A row without a vintage is null.
pub(crate) fn provenance_table(
    mut batch: BatchBuilder,
    vintages: &[Option<VintageEntry>],
    rows: Option<&UInt32Array>,
) -> Result<BatchBuilder> {
    let distinct = row_for_each(vintages)?;
    for (name, array) in PROVENANCE.iter().zip(distinct.columns()) {
        let array = match rows {
            Some(rows) => take(&with_room_for(array, vintages, rows.len())?, rows, None)?,
            None => array.clone(),
        };
        batch = batch.with(name, array);
    }
    Ok(batch)
}

fn row_for_each(vintages: &[Option<VintageEntry>]) -> Result<RecordBatch> {
    let each = || vintages.iter().map(Option::as_ref);
    let versions: Int64Array = each()
        .map(|entry| Some(entry?.place.version as i64))
        .collect();
    let flags: BooleanArray = each().map(|entry| Some(entry?.reconstructed)).collect();
    BatchBuilder::default()
        .times(AS_OF, each().map(|entry| Some(entry?.place.as_of)))
        .with(VERSION, Arc::new(versions))
        .optional_texts(SOURCE, each().map(|entry| entry?.source.as_ref()))
        .optional_texts(SOURCE_URL, each().map(|entry| entry?.source_url.as_ref()))
        .times(FETCHED_AT, each().map(|entry| Some(entry?.fetched_at)))
        .with(RECONSTRUCTED, Arc::new(flags))
        .finish()
}

/// The array in a type that can hold this many rows of it. Arrow's plain text arrays end at 2 GiB.
fn with_room_for(
    array: &ArrayRef,
    vintages: &[Option<VintageEntry>],
    rows: usize,
) -> Result<ArrayRef> {
    let is_text = *array.data_type() == DataType::Utf8;
    if is_text && longest_text(vintages).saturating_mul(rows) > i32::MAX as usize {
        return Ok(arrow_cast::cast(array, &DataType::LargeUtf8)?);
    }
    Ok(array.clone())
}

fn longest_text(vintages: &[Option<VintageEntry>]) -> usize {
    let entries = vintages.iter().flatten();
    let texts = entries.flat_map(|entry| [&entry.source, &entry.source_url]);
    texts.flatten().map(String::len).max().unwrap_or(0)
}
