//! The steps that all reads share.

use arrow_array::RecordBatch;
use vintagedb_format::Field;

use super::fields::{Showing, result_fields};
use super::keyed::{KeyColumns, key_fields};
use super::provenance::with_provenance;
use super::symbols::{Series, kept_symbol, kept_symbols};
use crate::columns::{BatchBuilder, repeated_texts};
use crate::schema::{LibraryEntry, Mode, NEWEST, Page, PageId, Span, SymbolId};
use crate::series::column_names::SYMBOL;
use crate::series::cursor::PageCursor;
use crate::series::options::ReadOptions;
use crate::series::reader::Reader;
use crate::series::selected::Selected;
use crate::series::selection::{Question, Selection};
use crate::storage::State;
use crate::{Result, machine};

/// Finding a symbol's pages is about as much work as handling this many values.
const SYMBOL_WORK: usize = 512;
/// The same for finding the keys of a row.
const KEY_WORK: usize = 8;
/// A read of many symbols makes at least this many sweeps, so that the cores can share them evenly.
const LEAST_SWEEPS: usize = 128;

/// One read of one state.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub reader: Reader<'a>,
    pub options: &'a ReadOptions,
    pub selection: Selection,
}

/// `valid_time`, the keys and the values of a result, and the rows behind them.
pub(super) struct Answer {
    pub batch: BatchBuilder,
    pub selected: Selected,
}

impl<'a> Reading<'a> {
    pub fn new(state: &'a State, options: &'a ReadOptions, default_at: u64) -> Result<Self> {
        let reader = Reader::new(state);
        let selection = Selection::from_options(reader.catalog(), options, default_at)?;
        Ok(Self {
            reader,
            options,
            selection,
        })
    }

    /// What an ordinary read asks.
    pub fn usual_question(&self) -> Question<'a> {
        match &self.options.ahead {
            Some(ahead) => Question::Ahead(ahead),
            None => Question::Last,
        }
    }

    pub fn refuse_ahead(&self) -> Result<()> {
        if self.options.ahead.is_some() {
            return Err(invalid!(
                "`ahead` does not apply to this read; leave it out"
            ));
        }
        Ok(())
    }

    /// One symbol, by its name or an instrument id.
    pub fn series(&self, library: &LibraryEntry, name: &str) -> Result<Series> {
        let symbol = kept_symbol(self.reader, library, name, self.selection.at)?;
        Series::new(*self, library, name.into(), symbol)
    }

    /// The named symbols, or all of the library's.
    pub fn many_series(
        &self,
        library: &LibraryEntry,
        names: Option<&[&str]>,
    ) -> Result<Vec<Series>> {
        if let Some(names) = names {
            return names
                .iter()
                .map(|name| self.series(library, name))
                .collect();
        }
        let symbols = kept_symbols(self.reader, library, self.selection.at)?;
        let series = |(name, symbol)| Series::new(*self, library, name, symbol);
        symbols.into_iter().map(series).collect()
    }

    /// The columns that a result about these symbols has.
    pub fn fields(&self, series: &[Series], showing: Showing) -> Result<Vec<Field>> {
        let wanted = self.options.columns.as_deref();
        result_fields(self.reader, series, &self.selection, showing, wanted)
    }

    pub fn heading(&self, series: &[Series], showing: Showing) -> Result<Heading> {
        Ok(Heading {
            has_times: !series.iter().any(|series| series.is_table),
            values: self.fields(series, showing)?,
            keys: key_fields(series)?,
        })
    }

    pub fn cursor<'q>(&self, series: &Series, question: Question<'q>) -> Result<PageCursor<'q>> {
        self.cursor_over(series, question, None)
    }

    fn cursor_over<'q>(
        &self,
        series: &Series,
        question: Question<'q>,
        all_pages: Option<Vec<(PageId, Page)>>,
    ) -> Result<PageCursor<'q>> {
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

    /// The rows of some symbols, on all cores. Those whose pages lie side by side in the index, and
    /// are all wanted, are found in one sweep.
    fn select(&self, series: &[Series], question: Question) -> Result<Selected> {
        let wants_all_pages = self.selection.span == Span::ALL && self.selection.at == NEWEST;
        let lie_together = |one: &Series, next: &Series| {
            wants_all_pages && one.mode != Mode::Replace && one.symbol.id.0 + 1 == next.symbol.id.0
        };
        let most = (series.len() / LEAST_SWEEPS).max(1);
        let sweeps = series.chunk_by(lie_together).flat_map(|it| it.chunks(most));
        let sweep = |neighbours| self.sweep(neighbours, question);
        let each = machine::map(sweeps.collect(), series.len() * SYMBOL_WORK, sweep)?;
        Ok(Selected(each.into_iter().flat_map(|it| it.0).collect()))
    }

    fn sweep(&self, neighbours: &[Series], question: Question) -> Result<Selected> {
        let mut pages = match neighbours {
            [first, .., last] => Some(self.reader.all_pages(first.symbol.id, last.symbol.id)?),
            _ => None,
        }
        .map(|pages| pages.into_iter().peekable());
        let mut selected = Selected::default();
        for series in neighbours {
            let is_own = |(id, _): &(PageId, Page)| id.symbol == series.symbol.id;
            let own = pages
                .as_mut()
                .map(|pages| std::iter::from_fn(|| pages.next_if(is_own)).collect());
            let cursor = self.cursor_over(series, question, own)?;
            selected.0.extend(cursor.take_rest(self.reader)?.0);
        }
        Ok(selected)
    }

    /// The answers of some symbols, one after another.
    pub fn ask(&self, series: &[Series], question: Question) -> Result<Answer> {
        if !matches!(question, Question::Ahead(_)) {
            self.refuse_ahead()?;
        }
        let showing = match question {
            Question::Last => Showing::Last,
            _ => Showing::Ever,
        };
        let heading = self.heading(series, showing)?;
        let selected = self.select(series, question)?;
        let batch = heading.decode(series, &selected)?;
        Ok(Answer { batch, selected })
    }

    /// Reads symbols into one frame with a `symbol` column.
    pub fn long_frame(&self, series: &[Series]) -> Result<RecordBatch> {
        let Answer { batch, selected } = self.ask(series, self.usual_question())?;
        let batch = with_symbols(batch, series, &selected)?;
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
pub(super) struct Heading {
    /// A table has none.
    pub has_times: bool,
    pub keys: Vec<Field>,
    pub values: Vec<Field>,
}

impl Heading {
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
    Ok(batch.insert(1, SYMBOL, repeated_texts(stretches, None)?))
}
