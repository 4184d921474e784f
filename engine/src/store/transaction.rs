//! Transactions: many changes, one commit.

use std::sync::Arc;

use arrow_array::RecordBatch;
use vintagedb_format::log::{FORMAT_VERSION, Record};

use super::publish::Backlog;
use super::{Draft, OpenStore};
use crate::columns::format_needed;
use crate::schema::{Mode, Recorder};
use crate::series::{
    self, LoadOptions, LoadReceipt, MetadataOptions, Receipt, TableOptions, VintageOptions, Where,
};
use crate::storage::State;
use crate::storage::lock::WriteLock;
use crate::{Attributes, Error, ErrorKind, Result, Time, interrupt};

/// Changes that become one commit, or none if the transaction is dropped.
///
/// Each change sees those before it. One that is refused leaves the transaction as it was. The
/// writer's lock is held until the end, and readers see nothing until [`Transaction::commit`].
#[must_use = "a transaction that is dropped commits nothing"]
pub struct Transaction {
    store: Arc<OpenStore>,
    /// `None` once the transaction has failed, or its commit has been tried.
    draft: Option<Draft>,
    /// Declared last, so that it is released last.
    lock: Option<WriteLock>,
}

fn failed() -> Error {
    invalid!("this transaction has failed and committed nothing; start another")
}

impl Transaction {
    pub(super) fn begin(store: Arc<OpenStore>) -> Result<Self> {
        let (lock, view) = store.lock()?;
        let draft = Draft::new(view.state().clone(), store.options.clock);
        Ok(Self {
            store,
            draft: Some(draft),
            lock: Some(lock),
        })
    }

    /// The commit so far. What is recorded outside a [`Self::step`] cannot be taken back by itself.
    pub(crate) fn draft(&mut self) -> Result<&mut Draft> {
        self.store.check_process()?;
        self.draft.as_mut().ok_or_else(failed)
    }

    /// Runs one change, and takes all of it back if it fails.
    pub(crate) fn step<T>(&mut self, change: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        let draft = self.draft()?;
        let savepoint = draft.savepoint();
        let changed = change(draft);
        let warnings = draft.take_warnings();
        let Err(error) = &changed else {
            for warning in warnings {
                self.store.warn(warning);
            }
            return changed;
        };
        let rolled_back = draft.roll_back(savepoint);
        let is_fatal = error.kind() == ErrorKind::Io || error.is_in_index();
        if self.store.writing(rolled_back).is_err() || is_fatal {
            self.abandon();
            self.store.heal(error)?;
        }
        self.store.writing(changed)
    }

    /// Runs one change that needs a format. If it is committed, the store is in that format.
    pub(crate) fn step_in_format<T>(
        &mut self,
        format: u32,
        change: impl FnOnce(&mut Draft) -> Result<T>,
    ) -> Result<T> {
        if format > 1 {
            self.fill_empty_segment(format)?;
        }
        self.step(|draft| {
            draft.require_format(format)?;
            change(draft)
        })
    }

    /// Gives the last segment an empty commit, if it has none and a later format is to follow it.
    fn fill_empty_segment(&mut self, format: u32) -> Result<()> {
        let draft = self.draft()?;
        let State { files, head, .. } = draft.state();
        if draft.format()? >= format
            || !draft.is_empty()
            || !files.log.ends_in_empty_segment(head)?
        {
            return Ok(());
        }
        let committed_at = self.step(|draft| draft.stamp())?;
        let empty = self.draft.take().ok_or_else(failed)?;
        let state = self.store.writing(empty.commit(committed_at))?;
        self.store.acknowledge(state.clone());
        self.draft = Some(Draft::new(state, self.store.options.clock));
        Ok(())
    }

    /// Runs one change. If the store's format cannot hold it, it runs again in the newest.
    pub(crate) fn step_upgrading<T>(
        &mut self,
        change: impl Fn(&mut Draft) -> Result<T>,
    ) -> Result<T> {
        match self.step(&change) {
            Err(error) if error.needs_upgrade() => self.step_in_format(FORMAT_VERSION, change),
            done => done,
        }
    }

    /// The same for a change to series.
    fn write<T>(&mut self, change: impl Fn(&mut series::Writer) -> Result<T>) -> Result<T> {
        self.step_upgrading(|draft| change(&mut series::Writer::new(draft)))
    }

    /// Creates a library, unless one of this name and mode exists.
    pub fn create_library(&mut self, name: &str, mode: Mode) -> Result<()> {
        self.create_keyed_library(name, mode, &[])
    }

    /// The same for a library whose rows are identified by these columns besides their valid_time.
    pub fn create_keyed_library(&mut self, name: &str, mode: Mode, keys: &[&str]) -> Result<()> {
        let keys: Vec<String> = keys.iter().map(|key| key.to_string()).collect();
        self.write(|writer| writer.create_library(name, mode, &keys))
    }

    /// Stores a frame as what became known of a symbol at an as_of. The library is in merge or
    /// replace mode.
    pub fn commit_vintage(
        &mut self,
        library: &str,
        symbol: &str,
        frame: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write(|writer| writer.write_batch(Mode::Merge, library, symbol, frame, options))
    }

    /// Stores bars, known from their `fetched_at`. The library is in degenerate mode.
    pub fn write_bars(
        &mut self,
        library: &str,
        symbol: &str,
        frame: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write(|writer| writer.write_batch(Mode::Degenerate, library, symbol, frame, options))
    }

    /// Stores a batch of events, known from its `fetched_at`. The library is in events mode.
    pub fn write_events(
        &mut self,
        library: &str,
        symbol: &str,
        frame: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write(|writer| writer.write_batch(Mode::Events, library, symbol, frame, options))
    }

    /// Stores a vintage from which on these valid_times are absent. The library is in merge mode.
    pub fn retract(
        &mut self,
        library: &str,
        symbol: &str,
        valid_times: &[Time],
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.retract_where(library, symbol, valid_times, &Where::new(), options)
    }

    /// The same for the rows with some keys alone.
    pub fn retract_where(
        &mut self,
        library: &str,
        symbol: &str,
        valid_times: &[Time],
        keys: &Where,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write(|writer| writer.retract(library, symbol, valid_times, keys, options))
    }

    /// Stores a frame as the whole table at an as_of, and creates the table if it is missing.
    pub fn write_table(
        &mut self,
        table: &str,
        frame: &RecordBatch,
        options: &TableOptions,
    ) -> Result<Receipt> {
        self.write(|writer| writer.write_table(table, frame, options))
    }

    /// Adds or replaces keys of a symbol's metadata, or with `None` of the library's or table's own. A
    /// null removes its key. Returns the commit's number, or `None` where nothing changes.
    pub fn set_metadata(
        &mut self,
        library: &str,
        symbol: Option<&str>,
        values: &Attributes,
        options: &MetadataOptions,
    ) -> Result<Option<u64>> {
        self.write(|writer| writer.set_metadata(library, symbol, values, options))
    }

    /// The same for a table.
    pub fn set_table_metadata(
        &mut self,
        table: &str,
        values: &Attributes,
        options: &MetadataOptions,
    ) -> Result<Option<u64>> {
        self.write(|writer| writer.set_table_metadata(table, values, options))
    }

    /// Stores a long frame as one vintage per symbol and as_of, each symbol's in as_of order.
    ///
    /// A frame with the whole set of provenance columns keeps that provenance, unless the options
    /// give one as_of.
    pub fn load(
        &mut self,
        library: &str,
        frame: &RecordBatch,
        options: &LoadOptions,
    ) -> Result<LoadReceipt> {
        let load = |transaction: &mut Self, format| {
            transaction.load_in_format(format, library, [Ok(frame.clone())], options)
        };
        match load(self, options.format()) {
            Err(error) if error.needs_upgrade() => load(self, FORMAT_VERSION),
            done => done,
        }
    }

    /// As [`Self::load`], for a frame that comes in batches of one schema and may be larger than
    /// memory. Its rows may be in any order. An error counts them from the start of the first
    /// batch. Since the batches can be read only once, a store in format 1 has to be upgraded before
    /// they can widen a column in a way that it lacks.
    pub fn load_batches(
        &mut self,
        library: &str,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
        options: &LoadOptions,
    ) -> Result<LoadReceipt> {
        let mut batches = batches.into_iter().peekable();
        let first = batches.peek().and_then(|first| first.as_ref().ok());

        let format = first
            .map_or(1, |first| format_needed(first.schema_ref()))
            .max(options.format());
        self.load_in_format(format, library, batches, options)
    }

    fn load_in_format(
        &mut self,
        format: u32,
        library: &str,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
        options: &LoadOptions,
    ) -> Result<LoadReceipt> {
        self.step_in_format(format, |draft| {
            series::Writer::new(draft).load(library, &mut batches.into_iter(), options)
        })
    }

    /// Makes the changes of an earlier commit count as never stored. Vintages that it replaced
    /// count again.
    pub fn revert(&mut self, commit: u64) -> Result<()> {
        self.step(|draft| {
            draft.record(Record::Revert { commit })?;
            for warning in series::warnings_of_revert(draft.state(), commit)? {
                draft.warn(warning);
            }
            Ok(())
        })
    }

    /// Makes the changes durable and visible, all at once, and returns the commit's number. Where
    /// nothing changed, nothing is written and there is no number.
    ///
    /// After an error of kind [`ErrorKind::Io`] the commit is either whole or absent.
    pub fn commit(mut self) -> Result<Option<u64>> {
        if self.draft()?.is_empty() {
            return Ok(None);
        }
        let committed_at = self.step(|draft| draft.stamp())?;
        self.commit_even_if_empty(committed_at).map(Some)
    }

    pub(crate) fn commit_even_if_empty(mut self, committed_at: Time) -> Result<u64> {
        self.step(Draft::finish_records)?;
        interrupt::check()?;
        let draft = self.draft.take().ok_or_else(failed)?;
        let may_change_panels = draft.may_change_panels();
        let log = draft.state().files.log.clone();
        let format_before = log.format()?;
        let state = self.store.writing(draft.commit(committed_at))?;
        let commit = state.head.commit;
        if let Ok(format) = log.format() {
            self.store.note_format(format_before, format);
        }
        self.store.acknowledge(state);
        if may_change_panels {
            self.store.touch();
        }
        // The next writer need not wait for the index.
        self.lock = None;
        let options = &self.store.options;
        if !options.is_aside {
            (self.store).publish_past(Backlog::while_writing(&options.tuning));
        }
        Ok(commit)
    }

    fn abandon(&mut self) {
        if let Some(draft) = self.draft.take() {
            // If this fails, the next writer finds a torn tail and drops it.
            let _ = self.store.writing(draft.abandon());
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if self.store.check_process().is_ok() {
            self.abandon();
        }
    }
}
