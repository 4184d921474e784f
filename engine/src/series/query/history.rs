//! Every value that each valid_time has had.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};

use super::answer::{Answer, with_symbols};
use super::provenance::with_provenance;
use super::reading::Reading;
use super::symbols::Series;
use crate::Result;
use crate::columns::BatchBuilder;
use crate::narrowing::SymbolsAs;
use crate::series::column_names::{RETRACTED, ROW_ORDER};
use crate::series::reader::Reader;
use crate::series::selected::Selected;
use crate::series::selection::Question;

/// The whole history of one symbol.
pub(super) fn whole(reading: Reading, series: Series) -> Result<RecordBatch> {
    let series = [series];
    let answer = reading.ask(&series, Question::All)?;
    finish(reading.reader, &series, answer.batch, &answer.selected)
}

/// The whole histories of some symbols, with a `symbol` column.
pub(super) fn of_many(reading: Reading, series: &[Series]) -> Result<RecordBatch> {
    let Answer { batch, selected } = reading.ask(series, Question::All)?;
    let batch = with_symbols(batch, series, &selected, SymbolsAs::Text)?;
    finish(reading.reader, series, batch, &selected)
}

/// Ends a result with the columns that a history has besides the values.
pub(super) fn finish(
    reader: Reader,
    series: &[Series],
    mut batch: BatchBuilder,
    selected: &Selected,
) -> Result<RecordBatch> {
    if matches!(series, [only] if only.is_table && only.symbol.keys.is_none()) {
        batch = batch.insert(0, ROW_ORDER, Arc::new(Int64Array::from(selected.times()?)));
    }
    let batch = with_provenance(reader, batch, selected)?;
    batch.flags(RETRACTED, selected.absences()).finish()
}
