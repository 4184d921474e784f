//! The handle on a library.

use arrow_array::RecordBatch;
use jiff::tz::TimeZone;

use super::{Batches, Scan, SnapshotOptions, Store, Transaction};
use crate::error::without_row;
use crate::panel::{self, PanelOptions};
use crate::schema::{At, LibraryEntry, Mode};
use crate::series::{
    self, Ahead, Asked, JoinOptions, LoadOptions, LoadReceipt, MetadataOptions, Query, ReadOptions,
    Receipt, SYMBOL, SymbolOptions, VALID_TIME, VintageOptions, Where, keys_in_symbols,
};
use crate::time::{Schedule, civil};
use crate::{Attributes, Known, Result, Time, Warning};

/// A named set of symbols with one revision mode. Each write here is one commit; [`Transaction`]
/// joins several.
#[derive(Debug, Clone)]
pub struct Library {
    pub(super) store: Store,
    name: String,
    mode: Mode,
    keys: Vec<String>,
    /// The commit that its reads are at by default.
    pub(super) at: Option<At>,
}

impl Library {
    pub(crate) fn new(store: Store, entry: LibraryEntry) -> Self {
        Self {
            store,
            name: entry.name,
            mode: entry.mode,
            keys: entry.keys,
            at: None,
        }
    }

    pub(super) fn at(self, at: Option<At>) -> Self {
        Self { at, ..self }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How its vintages combine.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// The columns that identify a row besides its valid_time. There may be none.
    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    pub(super) fn check_takes_writes(&self) -> Result<()> {
        let Self { name, at, .. } = self;
        if let Some(At::Commit(at)) = at {
            return Err(invalid!(
                "library {name:?} was asked for at commit {at}; ask for it without one to write"
            ));
        }
        Ok(())
    }

    /// Makes one write as one commit.
    fn write<T>(&self, write: impl Fn(&mut Transaction) -> Result<T>) -> Result<T> {
        self.check_takes_writes()?;
        let (result, _commit) = self.store.with_transaction(write)?;
        Ok(result)
    }

    /// Stores a frame as what became known of a symbol at an as_of. For merge and replace mode.
    pub fn commit_vintage(
        &self,
        symbol: &str,
        frame: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write(|transaction| transaction.commit_vintage(&self.name, symbol, frame, options))
    }

    /// Stores bars, known from their `fetched_at`. For degenerate mode.
    pub fn write_bars(
        &self,
        symbol: &str,
        frame: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write(|transaction| transaction.write_bars(&self.name, symbol, frame, options))
    }

    /// Stores a batch of events, known from its `fetched_at`. For events mode. A batch that equals one
    /// which the symbol holds is unchanged.
    pub fn write_events(
        &self,
        symbol: &str,
        frame: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write(|transaction| transaction.write_events(&self.name, symbol, frame, options))
    }

    /// Stores a vintage from which on these valid_times are absent. For merge mode.
    pub fn retract(
        &self,
        symbol: &str,
        valid_times: &[Time],
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write(|transaction| transaction.retract(&self.name, symbol, valid_times, options))
    }

    /// The same for the rows with some keys alone.
    pub fn retract_where(
        &self,
        symbol: &str,
        valid_times: &[Time],
        keys: &Where,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write(|transaction| {
            transaction.retract_where(&self.name, symbol, valid_times, keys, options)
        })
    }

    /// Stores a long frame as one vintage per symbol and as_of, in one commit.
    pub fn load(&self, frame: &RecordBatch, options: &LoadOptions) -> Result<LoadReceipt> {
        self.write(|transaction| transaction.load(&self.name, frame, options))
    }

    /// Adds or replaces keys of a symbol's metadata, or with `None` of the library's own. A null removes
    /// its key. Returns the commit, or `None` where nothing changes.
    pub fn set_metadata(
        &self,
        symbol: Option<&str>,
        values: &Attributes,
        options: &MetadataOptions,
    ) -> Result<Option<u64>> {
        self.write(|transaction| transaction.set_metadata(&self.name, symbol, values, options))
    }

    /// Gives a symbol another name at every as_of, as a commit whose number it returns. A read at an
    /// earlier commit has the old name.
    pub fn rename(&self, old: &str, new: &str) -> Result<u64> {
        self.check_takes_writes()?;
        self.store.rename_symbol(&self.name, old, new)
    }

    /// Asks one question of one view.
    pub(crate) fn query<T>(
        &self,
        options: &ReadOptions,
        ask: impl Fn(Query) -> Result<T>,
    ) -> Result<T> {
        self.store
            .read(|view| ask(view.query_library(&self.name, options, self.at.as_ref())?))
    }

    /// The names of its symbols, sorted.
    pub fn symbols(&self) -> Result<Vec<String>> {
        self.find_symbols(&SymbolOptions::new())
    }

    /// The names of those that match a pattern, have some metadata, or were known at an as_of.
    pub fn find_symbols(&self, options: &SymbolOptions) -> Result<Vec<String>> {
        self.query(&options.moment(), |query| query.symbols(options))
    }

    /// The metadata of a symbol as it was known, or with `None` the library's own. Of the options,
    /// `as_of` and `at_commit` apply.
    pub fn metadata(&self, symbol: Option<&str>, options: &ReadOptions) -> Result<Attributes> {
        self.query(options, |query| Ok(query.metadata(symbol)?.as_of(None)))
    }

    /// A row for each symbol: its name, number of vintages, first and last as_of, and columns.
    pub fn describe(&self) -> Result<RecordBatch> {
        self.query(&ReadOptions::new(), |query| query.describe())
    }

    /// A symbol as it was known, sorted by `valid_time` and then its keys, or for events in the
    /// order written.
    pub fn read_as_of(&self, symbol: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.read_as_of(symbol))
    }

    /// Some symbols, or all with `None`, from one commit: `valid_time`, `symbol`, and the columns
    /// of any of them.
    pub fn read_many(
        &self,
        symbols: Option<&[&str]>,
        options: &ReadOptions,
    ) -> Result<RecordBatch> {
        self.query(options, |query| query.read_many(symbols))
    }

    /// The rows of [`Self::read_many`] in batches, for a result that need not fit in memory.
    pub fn batches(&self, symbols: Option<&[&str]>, options: &ReadOptions) -> Result<Batches> {
        self.scan(options, |query| query.scan(symbols, Asked::Known))?
            .batches()
    }

    pub(crate) fn scan(
        &self,
        options: &ReadOptions,
        settle: impl Fn(Query) -> Result<series::Scan>,
    ) -> Result<Scan> {
        Ok(Scan::of_series(&self.store, self.query(options, settle)?))
    }

    /// The same library, all of whose reads are at the commit that a read with these options is at,
    /// and the options for those reads.
    pub(crate) fn at_one_commit(&self, options: &ReadOptions) -> Result<(Self, ReadOptions)> {
        let mut options = options.clone();
        let mut moment = SnapshotOptions::new();
        moment.at_commit = options.at_commit.take().or(self.at.clone());
        Ok((self.store.at(&moment)?.library(&self.name)?, options))
    }

    /// Each row as it was known some time before its own valid_time. A row that was not yet known
    /// then is left out.
    pub fn read_ahead(
        &self,
        symbol: &str,
        ahead: &Ahead,
        options: &ReadOptions,
    ) -> Result<RecordBatch> {
        self.read_as_of(symbol, &options.clone().ahead(ahead.clone()))
    }

    /// A symbol's vintages in as_of order: provenance, `commit`, and the `rows_changed` at that
    /// commit. Of the options, `as_of`, `at_commit` and `exclude_reconstructed` apply. A degenerate
    /// library lists none.
    pub fn vintages(&self, symbol: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.vintages(symbol))
    }

    /// Every value that each valid_time has had, in order, with its provenance and a `retracted`
    /// column. Loaded into a merge library, it gives equal values at every as_of.
    ///
    /// It has no row where a vintage repeats a value, so a mean by lead time needs the option
    /// `stated`.
    pub fn history(&self, symbol: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.history(symbol))
    }

    /// The same for some symbols, or all with `None`, with a `symbol` column.
    pub fn history_many(
        &self,
        symbols: Option<&[&str]>,
        options: &ReadOptions,
    ) -> Result<RecordBatch> {
        self.query(options, |query| query.history_many(symbols))
    }

    /// Each row as it was first published. Its rows come from different vintages, so growth from
    /// one to the next needs [`Self::release`].
    pub fn first_release(&self, symbol: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.first_release(symbol))
    }

    /// The rows that differ between the series as known at `since` and at the options' as_of:
    /// `valid_time`, `change` (`added`, `revised` or `removed`), and each column as `NAME_old` and
    /// `NAME_new`.
    pub fn diff(&self, symbol: &str, since: Time, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.diff(symbol, since))
    }

    /// For each request, in their order, the row as known at that request's own as_of. No match
    /// gives nulls.
    ///
    /// The requests have the columns `symbol`, `as_of`, any keys, and optionally `valid_time`. The
    /// result has all their columns, then the matched row's time where it can differ (`valid_time`, or
    /// `matched_valid_time` if that name is taken), then its values. In its provenance, the row's
    /// own as_of is `vintage_as_of`.
    pub fn asof_join(&self, requests: &RecordBatch, options: &JoinOptions) -> Result<RecordBatch> {
        let read = options.read.clone().unwrap_or_default();
        self.query(&read, |query| query.asof_join(requests, options))
    }

    /// Replaces a panel with some symbols, or all with `None`, as they were known: a variable for
    /// each column, and a symbol `SYMBOL/KEY` for each key. With `known`,
    /// each cell is the value as known when the rule says that its time is.
    pub fn pivot(
        &self,
        panel: &str,
        symbols: Option<&[&str]>,
        read: &ReadOptions,
        write: &PanelOptions,
    ) -> Result<Option<u64>> {
        let (long, schedule, warning) = match &write.known {
            Some(known) => {
                let zone = civil::zone(write.tz.as_deref().unwrap_or("UTC"))?;
                let (long, schedule, left_out) = self.read_by_rule(symbols, read, known, zone)?;
                (
                    long,
                    Some(schedule),
                    Warning::of_rows_left_out(panel, left_out),
                )
            }
            None => (self.read_many(symbols, read)?, None, None),
        };
        let long = keys_in_symbols(long, &self.keys)?;
        let dataset = panel::pivoted(&long, VALID_TIME, SYMBOL, write, schedule.as_ref())?;
        drop(long);
        let write = PanelOptions {
            tz: None,
            zoneless: false,
            ..write.clone()
        };
        let commit = self.store.panel(panel).create(&dataset, &write)?;
        if let Some(warning) = warning {
            self.store.open.warn(warning);
        }
        Ok(commit)
    }

    /// Each row as it stood at its time by a rule, that rule's schedule, and how many rows were not
    /// yet known then.
    fn read_by_rule(
        &self,
        symbols: Option<&[&str]>,
        read: &ReadOptions,
        known: &Known,
        zone: TimeZone,
    ) -> Result<(RecordBatch, Schedule, usize)> {
        if read.ahead.is_some() {
            return Err(invalid!(
                "known and ahead both say when a cell is read; give one of them"
            ));
        }
        let seen = self.query(read, |query| query.times_seen(symbols, zone.clone()))?;
        let schedule = known.schedule(&seen).map_err(without_row)?;
        let ahead = Ahead::when_known(schedule.clone(), (self.store.open.options.clock)());
        let long = self.read_many(symbols, &read.clone().ahead(ahead))?;
        let left_out = seen.count().saturating_sub(long.num_rows());
        if long.num_rows() == 0 && left_out > 0 {
            return Err(invalid!(
                "no row was known by the time that the rule gives it; use the rule that the rows \
                 were loaded with, or a later one"
            ));
        }
        Ok((long, schedule, left_out))
    }
}
