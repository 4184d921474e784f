//! One open store in one process: its newest view, kept up with the log before each read and
//! each write.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use super::publish::{self, Backlog};
use super::{OpenOptions, View, create, recovery};
use crate::process::Mutex;
use crate::storage::index::{self, acknowledged};
use crate::storage::lock::WriteLock;
use crate::storage::log::{Log, Next};
use crate::storage::{Files, State};
use crate::warnings::{Warning, Warnings};
use crate::{Error, ErrorKind, Result};

/// What the clones of a [`super::Store`] have in common.
pub(crate) struct OpenStore {
    pub files: Arc<Files>,
    pub options: OpenOptions,
    pub warnings: Warnings,
    newest: Mutex<View>,
    /// The I/O error after which this handle writes no more.
    failure: Mutex<Option<Error>>,
    has_written: AtomicBool,
    /// Whether the last attempt to publish failed. The notice is given once, not at each commit.
    cannot_publish: AtomicBool,
    process: u32,
}

struct CaughtUp {
    view: View,
    /// Whether the log had anything that the view before lacked, be it only a torn tail.
    was_behind: bool,
}

impl OpenStore {
    pub fn new(path: &Path, options: OpenOptions) -> Result<Self> {
        let root = create::root(path, &options)?;
        let log = Log::open(options.disk.clone(), &root, &options.tuning)?;
        let files = Files::new(root, log, options.tuning);
        let state = recovery::recover(&files)?;
        Ok(Self {
            files,
            options,
            warnings: Warnings::default(),
            newest: Mutex::new(View::new(state)),
            failure: Mutex::default(),
            has_written: AtomicBool::new(false),
            cannot_publish: AtomicBool::new(false),
            process: std::process::id(),
        })
    }

    pub fn warn(&self, warning: Warning) {
        self.warnings.add(self.files.log.id, warning);
    }

    pub fn check_process(&self) -> Result<()> {
        let opener = self.process;
        if opener == std::process::id() {
            return Ok(());
        }
        Err(invalid!(
            "this store was opened before a fork, by process {opener}; open it again in this \
             process"
        ))
    }

    pub fn check_not_read_only(&self) -> Result<()> {
        if self.options.read_only {
            return Err(invalid!(
                "{} was opened read-only; open it for writing",
                self.files.root.display()
            ));
        }
        Ok(())
    }

    /// The view after every commit in the log. Those up to `acknowledged` must be whole.
    fn catch_up(&self, acknowledged: u64) -> Result<CaughtUp> {
        self.check_process()?;
        self.files.log.check_in_place()?;
        let mut newest = self.newest.lock();
        let held = newest.state();
        let was_behind = self.files.log.goes_past(&held.head)? || held.head.commit < acknowledged;
        if was_behind {
            let start = self.better_start(held).unwrap_or_else(|| held.clone());
            let acknowledged = acknowledged.max(recovery::noted_commit(&self.files));
            let state = match recovery::replay(start, acknowledged) {
                Err(error) if error.is_in_index() => {
                    recovery::rebuilt(&self.files, error.message())?
                }
                replayed => replayed?,
            };
            *newest = View::new(state);
        }
        let view = newest.clone();
        Ok(CaughtUp { view, was_behind })
    }

    /// A newer generation, where taking it saves a long replay or much memory.
    fn better_start(&self, held: &State) -> Option<State> {
        let published = index::published(&self.files.index_dir())
            .ok()?
            .pop()?
            .commit;
        let base = held.index.base().map_or(0, |base| base.seal.head.commit);
        // Halfway to the size at which this process would publish a generation itself.
        let is_heavy = held.index.recent_entries() > self.files.tuning.publish_entries / 2;
        if published > held.head.commit || (published > base && is_heavy) {
            return recovery::newest_generation(&self.files).ok().flatten();
        }
        None
    }

    /// Runs `read` on the newest view, and once more if it met damage in the index.
    pub fn read<T>(&self, read: impl Fn(&View) -> Result<T>) -> Result<T> {
        match read(&self.catch_up(0)?.view) {
            Err(error) if error.is_in_index() => {
                self.heal(&error)?;
                read(&self.catch_up(0)?.view)
            }
            done => done,
        }
    }

    /// Rebuilds the index if the error lies in it.
    pub fn heal(&self, error: &Error) -> Result<()> {
        if error.is_in_index() {
            let mut newest = self.newest.lock();
            *newest = View::new(recovery::rebuilt(&self.files, error.message())?);
        }
        Ok(())
    }

    /// Takes the writer's lock, and finishes what a dead writer left.
    pub fn lock(&self) -> Result<(WriteLock, View)> {
        self.check_process()?;
        self.check_not_read_only()?;
        if let Some(failure) = &*self.failure.lock() {
            let message = format!(
                "this handle writes no more since a write failed ({failure}); open the store again"
            );
            return Err(Error::new(ErrorKind::Io, message));
        }
        // Checked here too, so that no `LOCK` is written into a store that has taken this one's
        // place.
        self.files.log.check_in_place()?;
        let lock = WriteLock::take(&self.files.root, self.options.timeout)?;

        let acknowledged = recovery::noted_commit(&self.files);
        let CaughtUp { view, was_behind } = self.catch_up(acknowledged)?;
        if was_behind {
            self.cut_torn_tail(view.state(), acknowledged)?;
        }
        if acknowledged < view.commit() {
            self.acknowledge_for_dead_writer(view.state())?;
        }
        if !self.has_written.swap(true, Ordering::Relaxed) {
            index::clear_stale(&self.files.index_dir());
        }
        Ok((lock, view))
    }

    fn cut_torn_tail(&self, state: &State, acknowledged: u64) -> Result<()> {
        if let Next::Unfinished(tail) = self.files.log.next(&state.head, acknowledged)? {
            self.writing(self.files.log.drop_tail(&tail))?;
            self.files.notices.add(tail.describe(state.next_commit()));
        }
        Ok(())
    }

    /// The last commit is whole, but its writer may have died before the sync.
    fn acknowledge_for_dead_writer(&self, state: &State) -> Result<()> {
        let commit = state.head.commit;
        let before = self
            .read(|view| view.catalog().commit_entry(commit))?
            .before;
        self.writing(self.files.log.harden(&before, &state.head))?;
        acknowledged::write(&self.files.index_dir(), &self.files.log.id, commit);
        Ok(())
    }

    /// Passes on the result of a write. After an I/O error nobody knows what is on the disk, so
    /// that write is the last.
    pub fn writing<T>(&self, result: Result<T>) -> Result<T> {
        if let Err(error) = &result
            && error.kind() == ErrorKind::Io
        {
            self.failure.lock().get_or_insert_with(|| error.clone());
        }
        result
    }

    /// Makes a synced commit this process's newest view.
    pub fn acknowledge(&self, state: State) {
        acknowledged::write(
            &self.files.index_dir(),
            &self.files.log.id,
            state.head.commit,
        );
        let mut newest = self.newest.lock();
        if newest.commit() < state.head.commit {
            *newest = View::new(state);
        }
    }

    /// Sets the directory's modification time. Dask takes two opens of a path with one such time
    /// for the same data, and would reuse what it has read of a panel.
    pub fn touch(&self) {
        let _ = File::open(&self.files.root).and_then(|root| root.set_modified(SystemTime::now()));
    }

    /// Publishes the index if more than this is unpublished. A failure harms no commit, and only
    /// means that the next open replays more, so it is a notice.
    pub(super) fn publish_past(&self, bound: Backlog) {
        let view = self.newest.lock().clone();
        if bound.is_exceeded_by(view.state()) {
            self.publish(&view);
        }
    }

    fn publish(&self, view: &View) {
        let published = publish::published(view.state().clone());
        let failed_before = self
            .cannot_publish
            .swap(published.is_err(), Ordering::Relaxed);
        match published {
            Ok(state) => {
                let mut newest = self.newest.lock();
                if newest.commit() <= state.head.commit {
                    *newest = View::new(state);
                }
            }
            Err(_) if failed_before => {}
            Err(error) => self.files.notices.add(format!(
                "the index could not be saved ({error}); every commit is safe, but opens are \
                 slower until it is"
            )),
        }
    }

    pub fn rebuild(&self) -> Result<u64> {
        let _lock = self.lock()?;
        let mut state = recovery::replay_all(&self.files)?;
        recovery::replace_index(&mut state)?;
        let commit = state.head.commit;
        *self.newest.lock() = View::new(state);
        Ok(commit)
    }

    /// Publishes what this handle has written, unless it is very little on top of a generation,
    /// and the merge that it has under way.
    pub fn release(&self) {
        let may_publish = self.has_written.load(Ordering::Relaxed)
            && self.check_process().is_ok()
            && self.files.log.check_in_place().is_ok()
            && self.failure.lock().is_none();
        if may_publish {
            let has_generation = self.newest.lock().state().index.base().is_some();
            self.publish_past(if has_generation {
                Backlog::ON_CLOSING
            } else {
                Backlog::NONE
            });
            let view = self.newest.lock().clone();
            if view.state().index.await_merge(&self.files.merger) {
                self.publish(&view);
            }
        }
    }
}

impl Drop for OpenStore {
    fn drop(&mut self) {
        // In a forked child the locks may be held for ever.
        if self.check_process().is_err() {
            return;
        }
        self.files.notices.take();
        self.release();
        // Nobody is left to take what closing has to say.
        for notice in self.files.notices.take() {
            let _ = writeln!(std::io::stderr(), "vintagedb: {notice}");
        }
    }
}
