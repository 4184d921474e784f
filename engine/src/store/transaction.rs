//! Transactions: many changes, one commit.

use std::sync::Arc;

use arrow_array::RecordBatch;
use vintagedb_format::log::Record;

use super::publish::Backlog;
use super::{Draft, OpenStore, PanelWriter};
use crate::schema::{Catalog, Mode, NEWEST, Recorder};
use crate::series::{self, LoadOptions, LoadReceipt, Receipt, VintageOptions};
use crate::storage::State;
use crate::storage::lock::WriteLock;
use crate::{Error, ErrorKind, Result, Time, interrupt};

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
        let (lock, snapshot) = store.lock()?;
        let draft = Draft::new(snapshot.state().clone(), store.options.clock);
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

    /// Creates a library, unless one of this name and mode exists.
    pub fn create_library(&mut self, name: &str, mode: Mode) -> Result<()> {
        self.step(|draft| match Catalog::new(draft.state()).find_library(name, NEWEST)? {
            None => draft.record(Record::Library { name: name.into(), mode: mode.into() }),
            Some(library) if library.mode == mode => Ok(()),
            Some(library) => Err(invalid!(
                "library {name:?} is in {held} mode, not {mode}; ask for {held}, or use another \
                 library",
                held = library.mode
            )),
        })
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
        self.step(|draft| {
            series::Writer::new(draft).commit_vintage(library, symbol, frame, options)
        })
    }

    /// Stores bars, known from their `fetched_at`. The library is in degenerate mode.
    pub fn write_bars(
        &mut self,
        library: &str,
        symbol: &str,
        frame: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.step(|draft| series::Writer::new(draft).write_bars(library, symbol, frame, options))
    }

    /// Stores a vintage from which on these valid_times are absent. The library is in merge mode.
    pub fn retract(
        &mut self,
        library: &str,
        symbol: &str,
        valid_times: &[Time],
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.step(|draft| series::Writer::new(draft).retract(library, symbol, valid_times, options))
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
        self.load_batches(library, [Ok(frame.clone())], options)
    }

    /// As [`Self::load`], for a frame that comes in batches of one schema and may be larger than
    /// memory. Its rows may be in any order. An error counts them from the start of the first
    /// batch.
    pub fn load_batches(
        &mut self,
        library: &str,
        batches: impl IntoIterator<Item = Result<RecordBatch>>,
        options: &LoadOptions,
    ) -> Result<LoadReceipt> {
        self.step_in_format(options.format(), |draft| {
            series::Writer::new(draft).load(library, &mut batches.into_iter(), options)
        })
    }

    /// The panel of this name, which need not exist yet.
    pub fn panel<'a>(&'a mut self, name: &'a str) -> PanelWriter<'a> {
        PanelWriter::new(self, name)
    }

    /// Makes the changes of an earlier commit count as never stored. Vintages that it replaced
    /// count again.
    pub fn revert(&mut self, commit: u64) -> Result<()> {
        self.step(|draft| draft.record(Record::Revert { commit }))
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
        interrupt::check()?;
        let draft = self.draft.take().ok_or_else(failed)?;
        let may_change_panels = draft.may_change_panels();
        let log = &self.store.files.log;
        let format_before = log.format()?;
        let state = self.store.writing(draft.commit(committed_at))?;
        let commit = state.head.commit;
        if let Ok(format) = log.format()
            && format > format_before
        {
            self.store.files.notices.add(format!(
                "the store is now in format {format}, which releases that know only format \
                 {format_before} cannot open"
            ));
        }
        self.store.acknowledge(state);
        if may_change_panels {
            self.store.touch();
        }
        // The next writer need not wait for the index.
        self.lock = None;
        self.store
            .publish_past(Backlog::while_writing(&self.store.files.tuning));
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
