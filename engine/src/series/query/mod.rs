//! The reads of one library.
//!
//! Each is a method of [`Query`], and one of any length has a file here. They share the steps in
//! `reading`: find the symbols, settle the result's `fields`, select the rows, and decode them.

mod curve;
mod diff;
mod fields;
mod history;
mod join;
mod listings;
mod provenance;
mod reading;
mod requests;
mod symbols;

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use jiff::tz::TimeZone;

use super::options::{JoinOptions, ReadOptions};
use super::selection::Question;
use crate::schema::LibraryEntry;
use crate::storage::State;
use crate::time::TimesSeen;
use crate::{Result, Time};
pub(crate) use curve::read_curve;
use history::HistoryCursor;
pub(crate) use provenance::provenance_table;
use reading::Reading;
use requests::Requests;

/// A library in one state, and the options to read it with.
pub(crate) struct Query<'a> {
    reading: Reading<'a>,
    library: LibraryEntry,
}

impl<'a> Query<'a> {
    /// `default_at` is the commit to read at where the options name none.
    pub fn new(
        state: &'a State,
        library: &str,
        options: &'a ReadOptions,
        default_at: u64,
    ) -> Result<Self> {
        let reading = Reading::new(state, options, default_at)?;
        let catalog = reading.reader.catalog();
        let library = catalog.library(library, reading.selection.at)?;
        Ok(Self { reading, library })
    }

    /// A symbol as it was known.
    pub fn read_as_of(&self, symbol: &str) -> Result<RecordBatch> {
        self.read_one(symbol, self.reading.usual_question())
    }

    /// Each row as it was first published.
    pub fn first_release(&self, symbol: &str) -> Result<RecordBatch> {
        self.read_one(symbol, Question::First)
    }

    fn read_one(&self, symbol: &str, question: Question) -> Result<RecordBatch> {
        let series = self.reading.series(&self.library, symbol)?;
        let answer = self.reading.ask(&[series], question)?;
        self.reading.finish(answer.batch, &answer.selected)
    }

    /// Some symbols, or all with `None`, as one long frame.
    pub fn read_many(&self, symbols: Option<&[&str]>) -> Result<RecordBatch> {
        let series = self.reading.many_series(&self.library, symbols)?;
        self.reading.long_frame(&series)
    }

    /// Every valid_time that some symbols have had, or all with `None`, as seen in a zone.
    pub fn times_seen(&self, symbols: Option<&[&str]>, zone: TimeZone) -> Result<TimesSeen> {
        let mut seen = TimesSeen::new(zone);
        for series in self.reading.many_series(&self.library, symbols)? {
            let cursor = self.reading.cursor(&series, Question::First)?;
            seen.add(&cursor.take_rest(self.reading.reader)?.times()?);
        }
        Ok(seen)
    }

    /// Every value that each valid_time has had, with its provenance and a `retracted` column.
    pub fn history(&self, symbol: &str) -> Result<RecordBatch> {
        let series = self.reading.series(&self.library, symbol)?;
        history::whole(self.reading, series)
    }

    /// The history of some symbols, or of all with `None`, in batches of bounded size.
    pub fn history_cursor(&self, symbols: Option<&[&str]>) -> Result<HistoryCursor> {
        let series = self.reading.many_series(&self.library, symbols)?;
        Ok(HistoryCursor::new(self.reading, series))
    }

    /// The rows that differ between the series as known at `since` and at the options' as_of.
    pub fn diff(&self, symbol: &str, since: Time) -> Result<RecordBatch> {
        diff::diff(self.reading, &self.library, symbol, since)
    }

    /// For each request, in their order, the row as known at that request's own as_of. The query's
    /// options are the join's `read`.
    pub fn asof_join(&self, batch: &RecordBatch, options: &JoinOptions) -> Result<RecordBatch> {
        let requests = Requests::from_batch(batch, options)?;
        let matches = join::match_requests(self.reading, &self.library, &requests)?;
        matches.appended_to(batch)
    }

    /// A symbol's vintages in as_of order.
    pub fn vintages(&self, symbol: &str) -> Result<RecordBatch> {
        listings::vintages(self.reading, &self.library, symbol)
    }

    /// The names of the library's symbols, sorted.
    pub fn symbols(&self) -> Result<Vec<String>> {
        let Reading {
            reader, selection, ..
        } = self.reading;
        let symbols = symbols::kept_symbols(reader, &self.library, selection.at)?;
        Ok(symbols.into_iter().map(|(name, _)| name).collect())
    }

    /// The symbols whose first vintage is at or before the options' as_of, with that `first_as_of`.
    pub fn known_symbols(&self) -> Result<RecordBatch> {
        listings::known_symbols(self.reading, &self.library)
    }

    /// A row for each symbol: its name, number of vintages, first and last as_of, and columns.
    pub fn describe(&self) -> Result<RecordBatch> {
        listings::describe(self.reading, &self.library)
    }

    /// The name of every column that any symbol has now, with the name of a type that it has there.
    pub fn stored_columns(&self) -> Result<BTreeSet<(String, String)>> {
        listings::stored_columns(self.reading.reader, &self.library)
    }
}
