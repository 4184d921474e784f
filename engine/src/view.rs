//! A snapshot of the store, and the one function that moves it forward.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use vintagedb_format::log::{Data, Record};

use crate::chunks::Chunks;
use crate::index::{self, Index, Seal};
use crate::log::{Commit, Head, Log};
use crate::notices::Notices;
use crate::panel::history::OpenPanel;
use crate::series::OpenVintage;
use crate::{ErrorKind, Result, Tuning, interrupt};

/// As a commit to read at: everything, the commit that is being made included.
pub(crate) const NEWEST: u64 = u64::MAX;

/// What all snapshots of an open store share.
pub(crate) struct Files {
    pub root: PathBuf,
    pub log: Arc<Log>,
    pub chunks: Chunks,
    pub tuning: Tuning,
    pub notices: Notices,
}

impl Files {
    pub fn index_dir(&self) -> PathBuf {
        self.root.join(index::DIR)
    }
}

/// The store after one commit. A clone is cheap and independent.
#[derive(Clone)]
pub(crate) struct View {
    pub files: Arc<Files>,
    pub head: Head,
    pub index: Index,
    /// The vintage that the next `Rows` record belongs to.
    pub open_vintage: Option<OpenVintage>,
    /// The panel change that the next `Cells` record belongs to.
    pub open_panel: Option<OpenPanel>,
    /// The bytes in memory at which spilling last failed.
    unspillable_bytes: usize,
}

impl View {
    pub fn new(files: Arc<Files>, head: Head, index: Index) -> Self {
        Self { files, head, index, open_vintage: None, open_panel: None, unspillable_bytes: 0 }
    }

    /// The store before its first commit.
    pub fn empty(files: Arc<Files>) -> Self {
        Self::new(files, Head::EMPTY, Index::default())
    }

    pub fn tuning(&self) -> &Tuning {
        &self.files.tuning
    }

    /// The number of the commit that records are being applied for.
    pub fn next_commit(&self) -> u64 {
        self.head.commit + 1
    }

    pub fn seal(&self) -> Seal {
        Seal { store: self.files.log.id, head: self.head, tuning: self.files.tuning }
    }

    pub fn bytes(&self, data: Data) -> Result<Bytes> {
        self.files.log.bytes(data, self.head.end)
    }

    /// Applies one record of the next commit. Commit, recovery, rebuild and a reader's catching up all come here.
    pub fn apply(&mut self, record: Record) -> Result<()> {
        let (vintage, panel) = (self.open_vintage.take(), self.open_panel.take());
        match record {
            Record::Library { name, mode } => self.apply_library(&name, mode),
            Record::Vintage(vintage) => self.apply_vintage(vintage),
            Record::Rows(rows) => self.apply_rows(vintage.ok_or_else(|| invalid!("rows follow no vintage"))?, rows),
            Record::Revert { commit } => self.apply_revert(commit),
            Record::Pin { name, commit } => self.apply_pin(&name, commit),
            Record::Symbology { toml } => self.apply_symbology(&toml),
            Record::Drop(target) => self.apply_drop(&target),
            Record::Discarded { target, from, to } => {
                self.apply_discarded(target, from, to);
                Ok(())
            }
            Record::Panel(change) => self.apply_panel(change),
            Record::Cells(cells) => {
                self.apply_cells(panel.ok_or_else(|| invalid!("cells follow no panel change"))?, cells)
            }
        }?;
        if self.index.recent_bytes() > self.unspillable_bytes + self.tuning().spill_bytes {
            self.spill();
        }
        Ok(())
    }

    /// Frees memory by moving the index to a private directory. Without room for one it stays in memory.
    fn spill(&mut self) {
        let spill = |dir: &Path| self.index.spill(dir, self.seal());
        match spill(&self.files.index_dir()).or_else(|_| spill(&std::env::temp_dir())) {
            Ok(index) => (self.index, self.unspillable_bytes) = (index, 0),
            Err(error) => {
                if self.unspillable_bytes == 0 {
                    let notice = format!("the index could not be moved to disk ({error}), so it grows in memory");
                    self.files.notices.add(notice);
                }
                self.unspillable_bytes = self.index.recent_bytes();
            }
        }
    }

    /// Writes the index where other processes find it.
    pub fn publish(&mut self) -> Result<()> {
        self.index = self.index.publish(&*self.files.log.disk, &self.files.index_dir(), self.seal())?;
        Ok(())
    }

    /// Ends the commit whose records were applied.
    pub fn close_commit(&mut self, head: Head, committed_at: i64) {
        self.note_commit(committed_at);
        (self.head, self.open_vintage, self.open_panel) = (head, None, None);
    }

    /// Applies the commit that follows this view in the log.
    pub fn replay(&mut self, commit: &Commit) -> Result<()> {
        self.replay_watching(commit, |_, _| Ok(()))
    }

    /// The same, showing `watch` each record and the view that it is about to be applied to.
    pub fn replay_watching(
        &mut self,
        commit: &Commit,
        mut watch: impl FnMut(&Self, &Record) -> Result<()>,
    ) -> Result<()> {
        commit.for_each_record(|position, record| {
            watch(self, &record)?;
            interrupt::check()?;
            self.apply(record).map_err(|error| match error.kind() {
                ErrorKind::InvalidInput | ErrorKind::NotFound => commit.segment.damage(position, error.message()),
                _ => error,
            })
        })?;
        self.close_commit(commit.head, commit.committed_at);
        Ok(())
    }
}
