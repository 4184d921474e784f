//! One open store in one process: its newest view, kept up with the log before each read and
//! each write.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use super::publish::{self, Backlog};
use super::{OpenOptions, View, create, recovery, succession};
use crate::error::AtPath;
use crate::notices::Notices;
use crate::process::Mutex;
use crate::storage::index::{self, acknowledged};
use crate::storage::lock::WriteLock;
use crate::storage::log::Next;
use crate::storage::{Files, State};
use crate::warnings::{Warning, Warnings};
use crate::{Error, ErrorKind, Result};

/// How many vacuums in a row may take a read's files away before it fails.
const MOST_ATTEMPTS: usize = 8;

/// What the clones of a [`super::Store`] have in common.
pub(crate) struct OpenStore {
    pub root: PathBuf,
    pub notices: Arc<Notices>,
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
        let notices = Arc::default();
        let state = recovery::open(&root, &options, &notices)?;
        Ok(Self {
            root,
            notices,
            options,
            warnings: Warnings::default(),
            newest: Mutex::new(View::new(state)),
            failure: Mutex::default(),
            has_written: AtomicBool::new(false),
            cannot_publish: AtomicBool::new(false),
            process: std::process::id(),
        })
    }

    /// Those of the newest view. They stay the store's for as long as the writer's lock is held.
    pub fn files(&self) -> Arc<Files> {
        self.newest.lock().state().files.clone()
    }

    pub fn warn(&self, warning: Warning) {
        self.warnings.add(self.files().log.id, warning);
    }

    /// Gives a notice if the store has moved to a later format.
    pub fn note_format(&self, before: u32, now: u32) {
        if now > before {
            self.notices.add(format!(
                "the store is now in format {now}, which releases that know only format {before} \
                 cannot open"
            ));
        }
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
                self.root.display()
            ));
        }
        Ok(())
    }

    /// The view after every commit in the log. Those up to `acknowledged` must be whole.
    fn catch_up(&self, acknowledged: u64) -> Result<CaughtUp> {
        self.check_process()?;
        let mut newest = self.newest.lock();
        let held = newest.state();
        let later = self.later_state(held, acknowledged);
        // Asked last, since what was found in a log that is swapped meanwhile means nothing.
        let later = match held.files.log.is_in_place() {
            true => later?,
            false => Some(succession::successor(held, &self.options)?),
        };
        let was_behind = later.is_some();
        if let Some(state) = later {
            *newest = View::new(state);
        }
        let view = newest.clone();
        Ok(CaughtUp { view, was_behind })
    }

    /// `None` where a state's log has nothing more.
    fn later_state(&self, held: &State, acknowledged: u64) -> Result<Option<State>> {
        let files = &held.files;
        if !files.log.goes_past(&held.head)? && held.head.commit >= acknowledged {
            return Ok(None);
        }
        files.log.check_in_place()?;
        let start = self.better_start(held).unwrap_or_else(|| held.clone());
        let acknowledged = acknowledged.max(recovery::noted_commit(files));
        match recovery::replay(start, acknowledged) {
            Err(error) if error.is_in_index() => recovery::rebuilt(files, error.message()),
            replayed => replayed,
        }
        .map(Some)
    }

    /// A newer generation, where taking it saves a long replay or much memory.
    fn better_start(&self, held: &State) -> Option<State> {
        let files = &held.files;
        let published = index::published(&files.index_dir()).ok()?.pop()?.commit;
        let base = held.index.base().map_or(0, |base| base.seal.head.commit);
        // Halfway to the size at which this process would publish a generation itself.
        let is_heavy = held.index.recent_entries() > files.tuning.publish_entries / 2;
        if published > held.head.commit || (published > base && is_heavy) {
            return recovery::newest_generation(files).ok().flatten();
        }
        None
    }

    /// Runs `read` on the newest view, and again if it met damage in the index or a vacuum took
    /// its files away.
    pub fn read<T>(&self, read: impl Fn(&View) -> Result<T>) -> Result<T> {
        let mut attempts = 1;
        let mut has_healed = false;
        loop {
            let view = self.catch_up(0)?.view;
            match read(&view) {
                Err(_) if !view.state().files.log.is_in_place() && attempts < MOST_ATTEMPTS => {
                    attempts += 1
                }
                Err(error) if error.is_in_index() && !has_healed => {
                    self.heal(&error)?;
                    has_healed = true;
                }
                done => return done,
            }
        }
    }

    /// Rebuilds the index if the error lies in it.
    pub fn heal(&self, error: &Error) -> Result<()> {
        if error.is_in_index() {
            let mut newest = self.newest.lock();
            *newest = View::new(recovery::rebuilt(&newest.state().files, error.message())?);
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
        if !self.files().log.is_in_place() {
            self.catch_up(0)?;
        }
        let lock = WriteLock::take(&self.root, self.options.timeout)?;

        let files = self.files();
        let mut acknowledged = recovery::noted_commit(&files);
        let CaughtUp { view, was_behind } = self.catch_up(acknowledged)?;
        // A vacuum has ended while this waited.
        if !Arc::ptr_eq(&files, &view.state().files) {
            acknowledged = recovery::noted_commit(&view.state().files);
        }
        if was_behind {
            self.cut_torn_tail(view.state(), acknowledged)?;
        }
        if acknowledged < view.commit() {
            self.acknowledge_for_dead_writer(view.state())?;
        }
        if !self.has_written.swap(true, Ordering::Relaxed) {
            index::clear_stale(&files.index_dir());
        }
        Ok((lock, view))
    }

    fn cut_torn_tail(&self, state: &State, acknowledged: u64) -> Result<()> {
        let log = &state.files.log;
        if let Next::Unfinished(tail) = log.next(&state.head, acknowledged)? {
            self.writing(log.drop_tail(&tail))?;
            self.notices.add(tail.describe(state.next_commit()));
        }
        Ok(())
    }

    /// The last commit is whole, but its writer may have died before the sync. So may a vacuum that
    /// had just put this log in place.
    fn acknowledge_for_dead_writer(&self, state: &State) -> Result<()> {
        let State { files, head, .. } = state;
        let before = self
            .read(|view| view.catalog().commit_entry(head.commit))?
            .before;
        self.writing(files.log.harden(&before, head))?;
        self.writing(files.log.disk.sync_dir(&self.root).at(&self.root))?;
        acknowledged::write(&files.index_dir(), &files.log.id, head.commit);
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
        let files = &state.files;
        acknowledged::write(&files.index_dir(), &files.log.id, state.head.commit);
        let mut newest = self.newest.lock();
        if newest.commit() < state.head.commit {
            *newest = View::new(state);
        }
    }

    /// Sets the directory's modification time. Dask takes two opens of a path with one such time
    /// for the same data, and would reuse what it has read of a panel.
    pub fn touch(&self) {
        let _ = File::open(&self.root).and_then(|root| root.set_modified(SystemTime::now()));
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
        let log = &view.state().files.log;
        let published = publish::published(view.state().clone());
        if !log.is_in_place() {
            return;
        }
        let failed_before = self
            .cannot_publish
            .swap(published.is_err(), Ordering::Relaxed);
        match published {
            Ok(state) => {
                let mut newest = self.newest.lock();
                let is_same_log = Arc::ptr_eq(&newest.state().files, &state.files);
                if is_same_log && newest.commit() <= state.head.commit {
                    *newest = View::new(state);
                }
            }
            Err(_) if failed_before => {}
            Err(error) => self.notices.add(format!(
                "the index could not be saved ({error}); every commit is safe, but opens are \
                 slower until it is"
            )),
        }
    }

    pub fn rebuild(&self) -> Result<u64> {
        let _lock = self.lock()?;
        let mut state = recovery::replay_all(&self.files())?;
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
            && self.files().log.is_in_place()
            && self.failure.lock().is_none();
        if may_publish {
            let has_generation = self.newest.lock().state().index.base().is_some();
            self.publish_past(if has_generation {
                Backlog::ON_CLOSING
            } else {
                Backlog::NONE
            });
            let view = self.newest.lock().clone();
            let State { index, files, .. } = view.state();
            if index.await_merge(&files.merger) {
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
        self.notices.take();
        self.release();
        // Nobody is left to take what closing has to say.
        for notice in self.notices.take() {
            let _ = writeln!(std::io::stderr(), "vintagedb: {notice}");
        }
    }
}
