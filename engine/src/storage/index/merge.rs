//! Merging a generation's tables on another thread.
//!
//! Each generation adds a table to each family, and reads slow down as they gather. Now and then
//! RocksDB merges them by rewriting a whole family, which no commit should wait for. So a large
//! index is merged in a private copy, while further generations are published as they are. The
//! first after the merge is made from that copy, and from the entries that have come since.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::Index;
use super::family::Recent;
use super::generation::Generation;
use super::writer::Unpublished;
use crate::process::{self, Mutex, ProcessOwned};
use crate::{Result, interrupt};

const POLL: Duration = Duration::from_millis(1);

/// A generation with its tables merged.
pub(super) struct Merged {
    pub generation: Generation,
    /// What each generation since has added, oldest first.
    pub since: Vec<Recent>,
}

/// A thread that merges.
struct Worker {
    thread: Mutex<Option<JoinHandle<Result<Generation>>>>,
    is_unwanted: Arc<AtomicBool>,
}

impl Worker {
    fn start(source: Arc<Generation>) -> Option<Self> {
        let is_unwanted = Arc::new(AtomicBool::new(false));
        let flag = is_unwanted.clone();
        let merge = move || {
            let should_stop = || flag.load(Ordering::Relaxed) || process::is_asked_to_leave();
            process::without_fork(|| {
                // This may be its last holder, and RocksDB has to close it inside the gate.
                let source = source;
                Unpublished::merged(&source, &should_stop)?.keep_private()
            })
        };
        process::watch_exit();
        let builder = thread::Builder::new().name("vintagedb-merge".into());
        Some(Self {
            thread: Mutex::new(Some(builder.spawn(merge).ok()?)),
            is_unwanted,
        })
    }

    fn is_finished(&self) -> bool {
        let thread = self.thread.lock();
        thread.as_ref().is_none_or(JoinHandle::is_finished)
    }

    /// A failure only means that the tables stay as they are. Publishing reports what is amiss.
    fn join(&self) -> Option<Generation> {
        self.thread.lock().take()?.join().ok()?.ok()
    }
}

/// A merge under way, which is stopped on drop.
struct Merge {
    worker: ProcessOwned<Worker>,
    /// The generation that has the entries of the merged one and those of `since`.
    reaches: Weak<Generation>,
    since: Vec<Recent>,
}

impl Merge {
    fn start(source: &Arc<Generation>) -> Option<Self> {
        if !source.is_large() || !source.has_tables_to_merge() {
            return None;
        }
        Some(Self {
            worker: ProcessOwned::new(Worker::start(source.clone())?),
            reaches: Arc::downgrade(source),
            since: Vec::new(),
        })
    }

    fn serves(&self, generation: &Arc<Generation>) -> bool {
        self.reaches.as_ptr() == Arc::as_ptr(generation)
    }
}

impl Drop for Merge {
    fn drop(&mut self) {
        if self.worker.is_ours() {
            self.worker.is_unwanted.store(true, Ordering::Relaxed);
            self.worker.join();
        }
    }
}

/// The one merge that an open store may have under way.
#[derive(Default)]
pub(crate) struct Merger(Mutex<Option<Merge>>);

impl Merger {
    /// Notes that `next` was made from an index, and starts to merge it unless a merge serves it.
    pub(super) fn follow(&self, index: &Index, next: &Arc<Generation>) {
        let mut slot = self.0.lock();
        match (&mut *slot, &index.base) {
            (Some(merge), Some(base)) if merge.serves(base) => {
                merge.since.push(index.recent.clone());
                merge.reaches = Arc::downgrade(next);
            }
            _ => *slot = Merge::start(next),
        }
    }

    /// The finished merge that can stand for a generation.
    pub(super) fn take_result(&self, base: &Arc<Generation>) -> Option<Merged> {
        let is_ready = |merge: &mut Merge| merge.serves(base) && merge.worker.is_finished();
        let mut merge = self.0.lock().take_if(is_ready)?;
        Some(Merged {
            generation: merge.worker.join()?,
            since: std::mem::take(&mut merge.since),
        })
    }

    /// Waits for a merge of a generation, and starts one if that is due. Returns whether one has
    /// ended, which it has not if the caller was interrupted.
    pub(super) fn wait(&self, base: &Arc<Generation>) -> bool {
        let mut slot = self.0.lock();
        if !slot.as_ref().is_some_and(|merge| merge.serves(base)) {
            *slot = Merge::start(base);
        }
        drop(slot);
        loop {
            match &*self.0.lock() {
                Some(merge) if merge.worker.is_finished() => return merge.serves(base),
                Some(_) => {}
                None => return false,
            }
            if interrupt::check().is_err() {
                return false;
            }
            thread::sleep(POLL);
        }
    }
}
