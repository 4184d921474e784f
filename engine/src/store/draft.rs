//! A commit that is being made: each record goes to the log, and to a private copy of the index.

use vintagedb_format::Chunk;
use vintagedb_format::log::{ChunkPlace, Data, Record};

use crate::apply::Applier;
use crate::panel::OpenPanel;
use crate::schema::{Catalog, Recorder};
use crate::storage::{Appender, State};
use crate::warnings::Pending;
use crate::{Result, Time, Warning, interrupt};

pub(crate) struct Draft {
    applier: Applier,
    appender: Appender,
    clock: fn() -> Time,
    /// The latest time that was taken for now, once one was needed.
    last_stamp: Option<Time>,
    warnings: Pending,
    /// Whether it has a record that is about more than a series.
    may_change_panels: bool,
}

/// What [`Draft::roll_back`] returns to.
pub(super) struct Savepoint(Applier);

impl Draft {
    pub(super) fn new(after: State, clock: fn() -> Time) -> Self {
        Self {
            appender: Appender::new(&after),
            applier: Applier::new(after),
            clock,
            last_stamp: None,
            warnings: Pending::default(),
            may_change_panels: false,
        }
    }

    /// The panel change that a `Cells` record would add to.
    pub fn open_panel(&self) -> Option<&OpenPanel> {
        self.applier.open_panel()
    }

    pub fn is_empty(&self) -> bool {
        self.appender.is_empty()
    }

    /// Makes the commit move the store to this format, unless it is there.
    pub(super) fn require_format(&mut self, format: u32) -> Result<()> {
        if self.format()? >= format {
            return Ok(());
        }
        self.appender.upgrade(format)
    }

    pub(super) fn may_change_panels(&self) -> bool {
        self.may_change_panels
    }

    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.warnings.take()
    }

    /// Only the latest savepoint can be rolled back to.
    pub(super) fn savepoint(&mut self) -> Savepoint {
        self.appender.mark();
        Savepoint(self.applier.clone())
    }

    pub(super) fn roll_back(&mut self, savepoint: Savepoint) -> Result<()> {
        self.applier = savepoint.0;
        self.appender.roll_back()
    }

    pub(super) fn abandon(self) -> Result<()> {
        self.appender.abandon()
    }

    /// To be called after the last record.
    pub(super) fn finish_records(&mut self) -> Result<()> {
        self.applier.finish_records()
    }

    /// Makes the commit durable, and returns the store after it.
    pub(super) fn commit(mut self, committed_at: Time) -> Result<State> {
        let head = self.appender.commit(committed_at.nanos())?;
        self.applier.close_commit(head, committed_at.nanos());
        Ok(self.applier.into_state())
    }

    /// A commit is stamped after all its changes, which carries this bound between processes.
    fn last_stamp(&self) -> Result<i64> {
        if let Some(stamp) = self.last_stamp {
            return Ok(stamp.nanos());
        }
        match self.state().head.commit {
            0 => Ok(i64::MIN),
            commit => Ok(Catalog::new(self.state())
                .commit_entry(commit)?
                .committed_at),
        }
    }
}

fn is_about_series(record: &Record) -> bool {
    matches!(
        record,
        Record::Vintage(_)
            | Record::FurtherVintage(_)
            | Record::Rows(_)
            | Record::Bundle(_)
            | Record::Fetch { .. }
            | Record::Keys(_)
            | Record::Clears(_)
            | Record::VintageMetadata { .. }
            | Record::Metadata(_)
    )
}

impl Recorder for Draft {
    fn state(&self) -> &State {
        self.applier.state()
    }

    fn record(&mut self, record: Record) -> Result<()> {
        interrupt::check()?;
        self.check_format(record.format())?;
        self.may_change_panels |= !is_about_series(&record);
        self.appender.record(&record)?;
        self.applier.apply(record)
    }

    fn format(&self) -> Result<u32> {
        self.appender.format()
    }

    fn end_frame(&mut self) -> Result<()> {
        self.appender.end_frame()
    }

    fn data(&mut self, bytes: Vec<u8>) -> Result<Data> {
        self.appender.data(bytes)
    }

    fn chunk_file(&mut self, chunks: &[Chunk]) -> Result<Vec<ChunkPlace>> {
        self.appender.chunk_file(chunks)
    }

    fn stamp(&mut self) -> Result<Time> {
        let earliest = Time::from_nanos(self.last_stamp()?.saturating_add(1));
        let stamp = (self.clock)().max(earliest);
        self.last_stamp = Some(stamp);
        Ok(stamp)
    }

    fn check_clock(&mut self, stamp: Time) {
        if let Some(warning) = Warning::of_clock_behind((self.clock)(), stamp) {
            self.warn(warning);
        }
    }

    fn warn(&mut self, warning: Warning) {
        self.warnings.add(warning);
    }
}
