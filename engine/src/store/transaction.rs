//! Transactions: many changes, one commit.

use std::sync::Arc;

use vintagedb_format::Chunk;
use vintagedb_format::log::{ChunkPlace, Data, FileId, Record};

use super::Shared;
use super::lock::WriteLock;
use crate::log::Writer;
use crate::process::unique_number;
use crate::view::{NEWEST, View};
use crate::warnings::Pending;
use crate::{ErrorKind, Mode, Result, Time, Warning, interrupt};

/// Changes that become one commit, or none if the transaction is dropped.
///
/// Each change sees those before it. One that is refused leaves the transaction as it was. The
/// writer's lock is held until the end, and readers see nothing until [`Transaction::commit`].
#[must_use = "a transaction that is dropped commits nothing"]
pub struct Transaction {
    shared: Arc<Shared>,
    pub(crate) view: View,
    /// `None` once the commit has been tried.
    writer: Option<Writer>,
    /// The chunk files written so far, which go if no commit comes to name them.
    chunk_files: Vec<FileId>,
    /// The latest time that the store has taken for now, once this transaction has needed it.
    last_stamp: Option<Time>,
    warnings: Pending,
    /// Declared last, so that it is released last.
    lock: Option<WriteLock>,
}

impl Transaction {
    pub(super) fn begin(shared: Arc<Shared>) -> Result<Self> {
        let (lock, view) = shared.lock()?;
        let writer = Writer::new(shared.files.log.clone(), view.head, shared.files.tuning);
        Ok(Self {
            shared,
            view: View::clone(&view),
            writer: Some(writer),
            chunk_files: Vec::new(),
            last_stamp: None,
            warnings: Pending::default(),
            lock: Some(lock),
        })
    }

    fn writer(&mut self) -> Result<&mut Writer> {
        self.writer.as_mut().ok_or_else(|| invalid!("this transaction has failed and committed nothing; start another"))
    }

    /// Runs one change, and takes all of it back if it fails.
    pub(crate) fn step<T>(&mut self, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.shared.check_process()?;
        self.writer()?.mark();
        let (before, kept_files) = (self.view.clone(), self.chunk_files.len());
        let changed = change(self);
        let warnings = self.warnings.take();
        let error = match changed {
            Ok(result) => {
                warnings.into_iter().for_each(|warning| self.shared.warnings.add(self.shared.files.log.id, warning));
                return Ok(result);
            }
            Err(error) => error,
        };
        self.view = before;
        self.remove_chunk_files(kept_files);
        let rolled_back = self.writer()?.roll_back();
        let is_fatal = error.kind() == ErrorKind::Io || error.is_in_index();
        if self.shared.writing(rolled_back).is_err() || is_fatal {
            self.abandon();
            self.shared.heal(&error)?;
        }
        self.shared.writing(Err(error))
    }

    /// Warns of the change that is running, if it succeeds.
    pub(crate) fn warn(&mut self, warnings: impl IntoIterator<Item = Warning>) {
        warnings.into_iter().for_each(|warning| self.warnings.add(warning));
    }

    /// Now, but later than every stamp before it, even where the clock has stepped back. Each
    /// commit is stamped too, after all its changes, which carries the bound between processes.
    pub(crate) fn stamp(&mut self) -> Result<Time> {
        let last = match (self.last_stamp, self.view.head.commit) {
            (Some(last), _) => last.nanos(),
            (None, 0) => i64::MIN,
            (None, commit) => self.view.commit_entry(commit)?.committed_at,
        };
        let stamp = self.clock().max(Time::from_nanos(last.saturating_add(1)));
        self.last_stamp = Some(stamp);
        Ok(stamp)
    }

    /// Warns if a stamp that stands for now is far ahead of the clock.
    pub(crate) fn check_clock(&mut self, stamp: Time) {
        self.warn(Warning::of_clock_behind(self.clock(), stamp));
    }

    fn clock(&self) -> Time {
        (self.shared.options.clock)()
    }

    /// Logs a record and applies it.
    pub(crate) fn record(&mut self, record: Record) -> Result<()> {
        interrupt::check()?;
        self.writer()?.record(&record)?;
        self.view.apply(record)
    }

    /// Logs bytes for a record to name.
    pub(crate) fn data(&mut self, bytes: Vec<u8>) -> Result<Data> {
        self.writer()?.data(bytes)
    }

    /// Writes chunks as a new file for records to name.
    pub(crate) fn chunk_file(&mut self, chunks: &[Chunk]) -> Result<Vec<ChunkPlace>> {
        self.shared.files.log.check_in_place()?;
        let file = FileId(self.view.next_commit(), unique_number());
        self.chunk_files.push(file);
        self.shared.files.chunks.write(file, chunks)
    }

    fn remove_chunk_files(&mut self, kept: usize) {
        // One that stays is an orphan, and harmless.
        self.chunk_files.drain(kept..).for_each(|file| drop(self.shared.files.chunks.remove(&file.name())));
    }

    /// Creates a library, unless one of this name and mode exists.
    pub fn create_library(&mut self, name: &str, mode: Mode) -> Result<()> {
        self.step(|transaction| match transaction.view.find_library(name, NEWEST)? {
            None => transaction.record(Record::Library { name: name.into(), mode: mode.into() }),
            Some(library) if library.mode == mode => Ok(()),
            Some(library) => Err(invalid!(
                "library {name:?} is in {held} mode, not {mode}; ask for {held}, or use another library",
                held = library.mode
            )),
        })
    }

    /// Makes the changes of an earlier commit count as never stored. Vintages that it replaced count again.
    pub fn revert(&mut self, commit: u64) -> Result<()> {
        self.step(|transaction| transaction.record(Record::Revert { commit }))
    }

    /// Makes the changes durable and visible, all at once, and returns the commit's number. Where
    /// nothing changed, nothing is written and there is no number.
    ///
    /// After an error of kind [`ErrorKind::Io`] the commit is either whole or absent.
    pub fn commit(mut self) -> Result<Option<u64>> {
        self.shared.check_process()?;
        if self.writer()?.is_empty() {
            return Ok(None);
        }
        let committed_at = self.step(Self::stamp)?;
        self.commit_even_if_empty(committed_at).map(Some)
    }

    pub(crate) fn commit_even_if_empty(mut self, committed_at: Time) -> Result<u64> {
        interrupt::check()?;
        let writer = self.writer.take().ok_or_else(|| invalid!("this transaction has ended"))?;
        let head = self.shared.writing(writer.commit(committed_at.nanos()))?;
        self.view.close_commit(head, committed_at.nanos());
        self.shared.acknowledge(self.view.clone());
        self.lock = None;
        let tuning = self.shared.files.tuning;
        self.shared.publish_past((tuning.publish_entries, tuning.publish_commits, tuning.publish_bytes));
        Ok(head.commit)
    }

    fn abandon(&mut self) {
        if let Some(mut writer) = self.writer.take() {
            // If this fails, the next writer finds a torn tail and drops it.
            let _ = self.shared.writing(writer.abandon());
            self.remove_chunk_files(0);
        }
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if self.shared.check_process().is_ok() {
            self.abandon();
        }
    }
}
