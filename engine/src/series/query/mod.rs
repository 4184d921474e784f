//! The reads of one library.
//!
//! Each is a method of [`Query`], and one of any length has a file here. They share the steps of a
//! `reading`: find the `symbols`, settle the result's `fields`, and select and decode its `answer`.

mod answer;
mod curve;
mod diff;
mod fields;
mod history;
mod join;
mod keyed;
mod keys_to_read;
mod listings;
mod provenance;
mod reading;
mod replay;
mod scan;
mod source;
mod study;
mod symbols;

use std::collections::BTreeSet;

use arrow_array::{ArrayRef, RecordBatch};
use jiff::tz::TimeZone;

use super::metadata::MetadataHistory;
use super::options::{JoinOptions, ReadOptions, ReplayOptions, SymbolOptions};
use super::selection::Question;
use crate::columns::to_arrow;
use crate::schema::{LibraryEntry, Vantage, VintageEntry};
use crate::storage::State;
use crate::time::TimesSeen;
use crate::{Attributes, Result, Time};
pub(crate) use curve::{read_curve, scan_curve};
pub(crate) use fields::common_type;
pub(crate) use keyed::keys_in_symbols;
pub(crate) use provenance::provenance_table;
use reading::Reading;
pub use replay::Replay;
pub use scan::Asked;
pub(crate) use scan::Scan;
pub(crate) use source::Source;

/// A library in one state, and the options to read it with.
pub(crate) struct Query<'a> {
    reading: Reading<'a>,
    library: LibraryEntry,
}

impl<'a> Query<'a> {
    /// The options' commit is in the vantage already.
    pub fn new(
        state: &'a State,
        library: &str,
        options: &'a ReadOptions,
        vantage: Vantage,
    ) -> Result<Self> {
        let reading = Reading::new(state, options, vantage)?;
        Self::of(reading, reading.reader.library_to_read(library, vantage)?)
    }

    /// The same for a table, whose rows are those of the symbol [`super::TABLE_SYMBOL`].
    pub fn of_table(
        state: &'a State,
        table: &str,
        options: &'a ReadOptions,
        vantage: Vantage,
    ) -> Result<Self> {
        if options.start.is_some() || options.end.is_some() || options.ahead.is_some() {
            return Err(invalid!(
                "a table has no valid_time, so it takes no range and no `ahead`; leave them out"
            ));
        }
        let reading = Reading::new(state, options, vantage)?;
        Self::of(reading, reading.reader.known_table(table, vantage)?)
    }

    fn of(reading: Reading<'a>, library: LibraryEntry) -> Result<Self> {
        if let Some(choice) = &reading.options.where_keys {
            choice.check_names(&library.keys)?;
        }
        Ok(Self { reading, library })
    }

    pub fn state(&self) -> &'a State {
        self.reading.reader.state()
    }

    pub fn vantage(&self) -> Vantage {
        self.reading.vantage
    }

    /// The columns that tell rows of one valid_time apart.
    pub fn keys(&self) -> &[String] {
        &self.library.keys
    }

    /// The changes to the metadata of a symbol, or with `None` of the library.
    pub fn metadata(&self, symbol: Option<&str>) -> Result<MetadataHistory> {
        listings::metadata(self.reading, &self.library, symbol)
    }

    /// The columns of a symbol's history, from each as_of at which they change.
    pub fn column_changes(
        &self,
        symbol: &str,
    ) -> Result<std::collections::BTreeMap<i64, Vec<String>>> {
        let series = self.reading.series(&self.library, symbol)?;
        Ok(series
            .symbol
            .column_changes(self.reading.selection.before, series.is_table))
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
            seen.add(&cursor.rows(self.reading.reader, Question::First)?.times()?);
        }
        Ok(seen)
    }

    /// Every value that each valid_time has had, with its provenance and a `retracted` column.
    pub fn history(&self, symbol: &str) -> Result<RecordBatch> {
        let series = self.reading.series(&self.library, symbol)?;
        history::whole(self.reading, series)
    }

    /// The same for some symbols, or all with `None`, with a `symbol` column.
    pub fn history_many(&self, symbols: Option<&[&str]>) -> Result<RecordBatch> {
        let series = self.reading.many_series(&self.library, symbols)?;
        history::of_many(self.reading, &series)
    }

    /// A scan of some symbols, or of all with `None`, with a `symbol` column unless it is a table.
    pub fn scan(&self, symbols: Option<&[&str]>, asked: Asked) -> Result<Scan> {
        let series = self.reading.many_series(&self.library, symbols)?;
        Scan::new(self.reading, series, asked, !self.library.is_table)
    }

    /// A scan of one symbol, without that column.
    pub fn scan_one(&self, symbol: &str, asked: Asked) -> Result<Scan> {
        let series = self.reading.series(&self.library, symbol)?;
        Scan::new(self.reading, vec![series], asked, false)
    }

    /// The rows that differ between the series as known at `since` and at the options' as_of.
    pub fn diff(&self, symbol: &str, since: Time) -> Result<RecordBatch> {
        diff::diff(self.reading, &self.library, symbol, since)
    }

    /// For each request, in their order, the row as known at that request's own as_of. The query's
    /// options are the join's `read`.
    pub fn asof_join(&self, batch: &RecordBatch, options: &JoinOptions) -> Result<RecordBatch> {
        let join = join::Join::new(batch, &self.library, options)?;
        join.matches(self.reading, &self.library)?
            .appended_to(batch)
    }

    /// The library as a source of features, for requests up to an as_of.
    pub fn into_source(self, last_as_of: i64) -> Source<'a> {
        Source::new(self.reading.known_by(last_as_of), self.library)
    }

    /// Some symbols, or all with `None`, as known at each of some times. The query's options are the
    /// replay's `read`.
    pub fn replay(
        &self,
        times: &[Time],
        symbols: Option<&[&str]>,
        options: &ReplayOptions,
    ) -> Result<Replay> {
        let series = self.reading.many_series(&self.library, symbols)?;
        Replay::new(self.reading, series, times, options)
    }

    /// A symbol's one chosen column by valid_time and as_of.
    pub fn triangle(&self, symbol: &str) -> Result<RecordBatch> {
        study::check_is_revised(&self.library)?;
        study::triangle(self.reading, self.reading.series(&self.library, symbol)?)
    }

    /// How the one chosen column of some symbols, or of all with `None`, is revised.
    pub fn revision_summary(&self, symbols: Option<&[&str]>) -> Result<RecordBatch> {
        study::check_is_revised(&self.library)?;
        let series = self.reading.many_series(&self.library, symbols)?;
        study::summary(self.reading, series)
    }

    /// Each row at the nth vintage that states it.
    pub fn nth_release(&self, symbol: &str, n: usize) -> Result<RecordBatch> {
        study::check_is_revised(&self.library)?;
        let mut reading = self.reading;
        // A row's first statement always changes it.
        reading.selection.restated_too = n > 1;
        let series = reading.series(&self.library, symbol)?;
        let answer = reading.ask(&[series], Question::Nth(n))?;
        reading.finish(answer.batch, &answer.selected)
    }

    /// A symbol's vintages in as_of order.
    pub fn vintages(&self, symbol: &str) -> Result<RecordBatch> {
        listings::vintages(self.reading, &self.library, symbol)
    }

    /// The names of the chosen symbols, sorted. The query's options are the choice's as_of and commit.
    pub fn symbols(&self, choice: &SymbolOptions) -> Result<Vec<String>> {
        let chosen = listings::symbols(self.reading, &self.library, choice)?;
        Ok(chosen.into_iter().map(|(name, _)| name).collect())
    }

    /// The same with the `first_as_of` of each.
    pub fn known_symbols(&self, choice: &SymbolOptions) -> Result<RecordBatch> {
        listings::known_symbols(self.reading, &self.library, choice)
    }

    /// Every symbol, whenever it became known, with its metadata as known at the read's as_of.
    pub fn metadata_of_each(&self) -> Result<Vec<(String, Attributes)>> {
        listings::metadata_of_each(self.reading, &self.library)
    }

    /// A column for each key, with a row for each combination that a symbol has had.
    pub fn key_columns(&self, symbol: &str) -> Result<Vec<ArrayRef>> {
        let keys = self.reading.series(&self.library, symbol)?.keys;
        let columns = keys.iter().flat_map(|keys| &keys.book.columns);
        columns.map(to_arrow).collect()
    }

    /// A row for each symbol: its name, number of vintages, first and last as_of, and columns.
    pub fn describe(&self) -> Result<RecordBatch> {
        listings::describe(self.reading, &self.library)
    }

    /// The name of every column that any symbol has now, with the name of a type that it has there.
    pub fn stored_columns(&self) -> Result<BTreeSet<(String, String)>> {
        self.reading.reader.stored_columns(&self.library)
    }

    /// How many symbols the library has.
    pub fn symbol_count(&self) -> Result<u64> {
        let Reading {
            reader, vantage, ..
        } = self.reading;
        reader.symbol_count(&self.library, vantage)
    }

    pub fn has_symbol(&self, name: &str) -> Result<bool> {
        let Reading {
            reader, vantage, ..
        } = self.reading;
        let symbol = reader.find_known_symbol(&self.library, name, vantage)?;
        Ok(symbol.is_some())
    }

    pub fn library(&self) -> &LibraryEntry {
        &self.library
    }

    /// The entries of a symbol's vintages in as_of order.
    pub fn vintage_entries(&self, symbol: &str) -> Result<Vec<VintageEntry>> {
        listings::vintage_entries(self.reading, &self.library, symbol)
    }
}
