//! The steps that all reads share, from their symbols to their result.

use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Int32Array, RecordBatch, StringArray};
use arrow_schema::DataType;
use vintagedb_format::Field;

use super::fields::{Showing, result_fields};
use super::keyed::{KeyColumns, key_fields};
use super::provenance::with_provenance;
use super::reading::Reading;
use super::symbols::Series;
use crate::columns::{BatchBuilder, repeated_texts};
use crate::narrowing::SymbolsAs;
use crate::schema::{Mode, NEWEST, Page, PageId, Span, SymbolId};
use crate::series::column_names::{SYMBOL, VALID_TIME};
use crate::series::cursor::PageCursor;
use crate::series::selected::Selected;
use crate::series::selection::Question;
use crate::{Result, machine};

/// Finding a symbol's pages is about as much work as handling this many values.
pub(super) const SYMBOL_WORK: usize = 512;

/// The same for finding the keys of a row.
const KEY_WORK: usize = 8;

/// A read of many symbols makes at least this many sweeps, so that the cores can share them evenly.
const LEAST_SWEEPS: usize = 128;

/// `valid_time`, the keys and the values of a result, and the rows behind them.
pub(super) struct Answer {
    pub batch: BatchBuilder,
    pub selected: Selected,
}

impl Reading<'_> {
    /// The columns that a result about these symbols has.
    pub fn fields(&self, series: &[Series], showing: Showing) -> Result<Vec<Field>> {
        let wanted = self.options.columns.as_deref();
        result_fields(self.reader, series, &self.selection, showing, wanted)
    }

    pub fn cursor(&self, series: &Series, question: Question) -> Result<PageCursor> {
        self.cursor_over(series, question, None)
    }

    fn cursor_over(
        &self,
        series: &Series,
        question: Question,
        all_pages: Option<Vec<(PageId, Page)>>,
    ) -> Result<PageCursor> {
        let Series { symbol, mode, .. } = series;
        let cursor = PageCursor::open(
            self.reader,
            symbol,
            *mode,
            self.selection,
            question,
            all_pages,
        )?;
        Ok(cursor.only(series.keys.as_ref().and_then(|keys| keys.chosen.clone())))
    }

    /// Opens a cursor for each of some symbols and makes something of it, on all cores. Those whose
    /// pages lie side by side in the index, and are all wanted, are found in one sweep.
    pub fn map_cursors<T: Send>(
        &self,
        series: &[&Series],
        question: Question,
        make: impl Fn(PageCursor) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let wants_all_pages = self.selection.span == Span::ALL && self.selection.at == NEWEST;
        let lie_together = |one: &&Series, next: &&Series| {
            wants_all_pages && one.mode != Mode::Replace && one.symbol.id.0 + 1 == next.symbol.id.0
        };
        let most = (series.len() / LEAST_SWEEPS).max(1);
        let sweeps = series.chunk_by(lie_together).flat_map(|it| it.chunks(most));
        let sweep = |neighbours| self.sweep(neighbours, question, &make);
        let each = machine::map(sweeps.collect(), series.len() * SYMBOL_WORK, sweep)?;
        Ok(each.into_iter().flatten().collect())
    }

    fn sweep<T>(
        &self,
        neighbours: &[&Series],
        question: Question,
        make: impl Fn(PageCursor) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut pages = match neighbours {
            [first, .., last] => Some(self.reader.all_pages(first.symbol.id, last.symbol.id)?),
            _ => None,
        }
        .map(|pages| pages.into_iter().peekable());
        let of_one = |series: &&Series| {
            let is_own = |(id, _): &(PageId, Page)| id.symbol == series.symbol.id;
            let own = pages
                .as_mut()
                .map(|pages| std::iter::from_fn(|| pages.next_if(is_own)).collect());
            make(self.cursor_over(series, question, own)?)
        };
        neighbours.iter().map(of_one).collect()
    }

    /// The columns that answer a question about some symbols.
    pub fn heading(&self, series: &[Series], question: Question) -> Result<ResultColumns> {
        if !matches!(question, Question::Ahead(_)) {
            self.refuse_ahead()?;
        }
        if !matches!(question, Question::All) {
            self.refuse_stated()?;
        }
        let showing = match question {
            Question::Last => Showing::Last,
            _ => Showing::Ever,
        };
        Ok(ResultColumns {
            has_times: !series.iter().any(|series| series.is_table),
            values: self.fields(series, showing)?,
            keys: key_fields(series)?,
        })
    }

    /// The answers of some symbols, one after another.
    pub fn ask(&self, series: &[Series], question: Question) -> Result<Answer> {
        let heading = self.heading(series, question)?;
        let rows = |cursor: PageCursor| cursor.rows(self.reader, question);
        let each = self.map_cursors(&Vec::from_iter(series), question, rows)?;
        let selected = Selected(each.into_iter().flat_map(|it| it.0).collect());
        let batch = heading.decode(series, &selected)?;
        Ok(Answer { batch, selected })
    }

    /// Reads symbols into one frame with a `symbol` column.
    pub fn long_frame(&self, series: &[Series]) -> Result<RecordBatch> {
        let Answer { batch, selected } = self.ask(series, self.usual_question())?;
        let batch = with_symbols(batch, series, &selected, SymbolsAs::Text)?;
        self.finish(batch, &selected)
    }

    /// Ends a result, with provenance if the caller asked for it.
    pub fn finish(&self, mut batch: BatchBuilder, selected: &Selected) -> Result<RecordBatch> {
        if self.options.provenance {
            batch = with_provenance(self.reader, batch, selected)?;
        }
        batch.finish()
    }
}

/// The columns of a result.
#[derive(Clone)]
pub(super) struct ResultColumns {
    /// A table has none.
    pub has_times: bool,
    pub keys: Vec<Field>,
    pub values: Vec<Field>,
}

impl ResultColumns {
    /// These columns of some rows of these symbols.
    pub fn decode(&self, series: &[Series], selected: &Selected) -> Result<BatchBuilder> {
        let values = || selected.decode(self.has_times, &self.values);
        if self.keys.is_empty() {
            return values();
        }
        let keys = || KeyColumns::new(&self.keys, series, selected.ids_by_symbol());
        let (keys, batch) = machine::both(selected.len() * KEY_WORK, keys, values)?;
        keys.added_to(batch, self.values.len())
    }
}

/// Adds the `symbol` column of a long frame.
pub(super) fn with_symbols(
    batch: BatchBuilder,
    series: &[Series],
    selected: &Selected,
    symbols_as: SymbolsAs,
) -> Result<BatchBuilder> {
    if batch.has(SYMBOL) {
        return Err(invalid!(
            "the result names its own column {SYMBOL:?}, and so does the data; list the other \
             columns to read"
        ));
    }
    let names: foldhash::HashMap<SymbolId, &str> = series
        .iter()
        .map(|series| (series.symbol.id, series.name.as_str()))
        .collect();
    let stretches = selected
        .symbols()
        .map(|page| (names[&page.value], page.rows));
    let after_times = usize::from(batch.has(VALID_TIME));
    let symbols = match symbols_as {
        SymbolsAs::Text => repeated_texts(stretches, None)?,
        SymbolsAs::Dictionary => dictionary_of(stretches)?,
        SymbolsAs::Views => arrow_cast::cast(&dictionary_of(stretches)?, &DataType::Utf8View)?,
    };
    Ok(batch.insert(after_times, SYMBOL, symbols))
}

/// Texts, each with how many rows have it.
fn dictionary_of<'a>(stretches: impl Iterator<Item = (&'a str, usize)>) -> Result<ArrayRef> {
    let mut texts = Vec::new();
    let mut keys = Vec::new();
    for (text, rows) in stretches {
        if texts.last() != Some(&text) {
            texts.push(text);
        }
        keys.resize(keys.len() + rows, texts.len() as i32 - 1);
    }
    let texts = Arc::new(StringArray::from(texts));
    Ok(Arc::new(DictionaryArray::try_new(
        Int32Array::from(keys),
        texts,
    )?))
}
