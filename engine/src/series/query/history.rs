//! Every value that each valid_time has had, at once or in batches.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};

use super::fields::Showing;
use super::provenance::with_provenance;
use super::reading::{Reading, with_symbols};
use super::symbols::Series;
use crate::columns::BatchBuilder;
use crate::series::column_names::{RETRACTED, ROW_ORDER};
use crate::series::cursor::PageCursor;
use crate::series::options::ReadOptions;
use crate::series::reader::Reader;
use crate::series::selected::Selected;
use crate::series::selection::{Question, Selection};
use crate::storage::State;
use crate::{Result, interrupt};

/// A batch holds the history of at most this many pages.
const BATCH_PAGES: usize = 16;

/// The whole history of one symbol.
pub(super) fn whole(reading: Reading, series: Series) -> Result<RecordBatch> {
    let answer = reading.ask(std::slice::from_ref(&series), Question::All)?;
    finish(reading.reader, &series, answer.batch, &answer.selected)
}

fn finish(
    reader: Reader,
    series: &Series,
    mut batch: BatchBuilder,
    selected: &Selected,
) -> Result<RecordBatch> {
    if series.is_table && series.symbol.keys.is_none() {
        batch = batch.insert(0, ROW_ORDER, Arc::new(Int64Array::from(selected.times()?)));
    }
    let batch = with_provenance(reader, batch, selected)?;
    batch.flags(RETRACTED, selected.absences()).finish()
}

/// The history of some symbols, from one state and in bounded memory. Each batch holds rows of one
/// symbol, with a `symbol` column unless it is a table. It ends after an error.
pub(crate) struct HistoryCursor {
    state: State,
    options: ReadOptions,
    selection: Selection,
    series: Vec<Series>,
    /// How many of the symbols are done.
    done: usize,
    /// What is left of the next symbol, once it is begun.
    pages: Option<PageCursor<'static>>,
}

impl HistoryCursor {
    pub(super) fn new(reading: Reading, series: Vec<Series>) -> Self {
        Self {
            state: reading.reader.state().clone(),
            options: reading.options.clone(),
            selection: reading.selection,
            series,
            done: 0,
            pages: None,
        }
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let reading = Reading {
            reader: Reader::new(&self.state),
            options: &self.options,
            selection: self.selection,
        };
        while let Some(series) = self.series.get(self.done) {
            let pages = match &mut self.pages {
                Some(pages) => pages,
                none => none.insert(reading.cursor(series, Question::All)?),
            };
            if !pages.is_finished() {
                interrupt::progress(self.done, self.series.len())?;
                return read_batch(reading, series, pages).map(Some);
            }
            self.pages = None;
            self.done += 1;
        }
        Ok(None)
    }
}

impl Iterator for HistoryCursor {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let batch = self.next_batch();
        if batch.is_err() {
            self.done = self.series.len();
        }
        batch.transpose()
    }
}

fn read_batch(reading: Reading, series: &Series, pages: &mut PageCursor) -> Result<RecordBatch> {
    reading.refuse_ahead()?;
    let alone = std::slice::from_ref(series);
    let heading = reading.heading(alone, Showing::Ever)?;
    let selected = pages.take_pages(reading.reader, BATCH_PAGES)?;
    let mut batch = heading.decode(alone, &selected)?;
    if !series.is_table {
        batch = with_symbols(batch, alone, &selected)?;
    }
    finish(reading.reader, series, batch, &selected)
}
