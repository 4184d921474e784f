//! A store's files, and what they hold after one commit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use vintagedb_format::log::Data;

use super::chunks::{self, Chunks};
use super::index::{self, Index, Merger, Seal};
use super::log::{Head, Log};
use crate::notices::Notices;
use crate::{Result, Tuning};

/// What all states of an open store have in common.
pub(crate) struct Files {
    pub root: PathBuf,
    pub log: Arc<Log>,
    pub chunks: Chunks,
    pub tuning: Tuning,
    /// They outlast these files, where a vacuum replaces them.
    pub notices: Arc<Notices>,
    pub merger: Merger,
}

impl Files {
    pub fn new(root: PathBuf, log: Log, tuning: Tuning, notices: Arc<Notices>) -> Arc<Self> {
        let chunks = Chunks::new(log.disk.clone(), root.join(chunks::DIR));
        Arc::new(Self {
            root,
            log: Arc::new(log),
            chunks,
            tuning,
            notices,
            merger: Merger::default(),
        })
    }

    pub fn index_dir(&self) -> PathBuf {
        self.root.join(index::DIR)
    }
}

/// The store after one commit: a place in the log, and the index of the log up to there.
///
/// A clone is cheap and independent, so keeping one is a snapshot and going back to it is a
/// rollback.
#[derive(Clone)]
pub(crate) struct State {
    pub files: Arc<Files>,
    pub head: Head,
    pub index: Index,
    /// What applying the commits after the published index took, counted in rows.
    pub unpublished_work: u64,
    /// The index's bytes in memory when moving them to disk last failed.
    unspillable_bytes: usize,
}

impl State {
    pub fn new(files: Arc<Files>, head: Head, index: Index) -> Self {
        Self {
            files,
            head,
            index,
            unpublished_work: 0,
            unspillable_bytes: 0,
        }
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

    /// The bytes that a record names.
    pub fn bytes(&self, data: Data) -> Result<Bytes> {
        self.files.log.bytes(data, self.head.end)
    }

    fn seal(&self) -> Seal {
        Seal {
            store: self.files.log.id,
            head: self.head,
            tuning: self.files.tuning,
        }
    }

    /// Writes the index where other processes find it.
    pub fn publish(&mut self) -> Result<()> {
        let Files { log, merger, .. } = &*self.files;
        let dir = self.files.index_dir();
        self.index = self.index.publish(&*log.disk, merger, &dir, self.seal())?;
        self.unpublished_work = 0;
        Ok(())
    }

    /// Frees memory by moving a large index to a private directory. Without room for one it stays
    /// in memory.
    pub fn spill_if_large(&mut self) {
        if self.index.recent_bytes() <= self.unspillable_bytes + self.tuning().spill_bytes {
            return;
        }
        let spill = |dir: &Path| self.index.spill(&self.files.merger, dir, self.seal());
        match spill(&self.files.index_dir()).or_else(|_| spill(&std::env::temp_dir())) {
            Ok(index) => {
                self.index = index;
                self.unspillable_bytes = 0;
            }
            Err(error) => {
                if self.unspillable_bytes == 0 {
                    let notice = format!(
                        "the index could not be moved to disk ({error}), so it grows in memory"
                    );
                    self.files.notices.add(notice);
                }
                self.unspillable_bytes = self.index.recent_bytes();
            }
        }
    }
}
