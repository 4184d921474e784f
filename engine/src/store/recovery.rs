//! Keeping a process's view up with the log: on open, before each read, and before each write.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::lock::WriteLock;
use super::{OpenOptions, create};
use crate::chunks::{self, Chunks};
use crate::index::{self, Generation, Index, acknowledged};
use crate::log::{Head, Log, Next};
use crate::process::Mutex;
use crate::view::{Files, View};
use crate::warnings::Warnings;
use crate::{Error, ErrorKind, Result};

/// On closing, a writer leaves this many index entries, commits or log bytes for the next open to replay.
const LEFTOVER: (usize, u64, u64) = (100, 100, 1 << 20);
/// A process that finds this many index entries in memory looks for a newer generation.
const REBASE_FACTOR: usize = 2;
/// How often publishing is tried while other processes delete the generations that it builds on.
const PUBLISH_ATTEMPTS: usize = 8;

/// What the clones of a [`super::Store`] share.
pub(crate) struct Shared {
    pub files: Arc<Files>,
    pub warnings: Warnings,
    pub options: OpenOptions,
    current: Mutex<Arc<View>>,
    /// The I/O error after which this handle writes no more.
    failure: Mutex<Option<Error>>,
    has_written: AtomicBool,
    /// Whether the last attempt to publish failed. The notice is given once, and not at each commit.
    cannot_publish: AtomicBool,
    process: u32,
}

/// Index entries, commits and log bytes that an open would have to replay.
fn unpublished(view: &View) -> (usize, u64, u64) {
    let base = view.index.base().filter(|base| !base.is_private()).map_or(Head::EMPTY, |base| base.seal.head);
    (view.index.recent_entries(), view.head.commit - base.commit, view.head.end - base.end)
}

impl Shared {
    pub fn open(path: &Path, options: OpenOptions) -> Result<Self> {
        let root = create::root(path, &options)?;
        let log = Arc::new(Log::open(options.disk.clone(), &root)?);
        let chunks = Chunks::new(options.disk.clone(), root.join(chunks::DIR));
        let files = Arc::new(Files { root, log, chunks, tuning: options.tuning, notices: Default::default() });
        let shared = Self {
            current: Mutex::new(Arc::new(View::empty(files.clone()))),
            files,
            warnings: Warnings::default(),
            options,
            failure: Mutex::default(),
            has_written: AtomicBool::new(false),
            cannot_publish: AtomicBool::new(false),
            process: std::process::id(),
        };
        let view = match shared.newest_generation() {
            Ok(view) => {
                let mut view = view.unwrap_or_else(|| View::empty(shared.files.clone()));
                let is_missing = view.index.base().is_none();
                match shared.replay(&mut view, shared.acknowledged()) {
                    Err(error) if error.is_in_index() => shared.rebuilt(error.message())?,
                    Err(error) => return Err(error),
                    Ok(()) if is_missing && view.head.commit > 0 && !shared.files.index_dir().exists() => {
                        shared.adopt(view, "the index was missing")
                    }
                    Ok(()) => view,
                }
            }
            Err(error) if error.is_shortage() => {
                let message = format!("{}; the index was left as it is, so try again with more room", error.message());
                return Err(Error::new(ErrorKind::Io, message));
            }
            Err(error) => shared.rebuilt(&format!("the index could not be used ({error})"))?,
        };
        shared.report_torn_tail(&view)?;
        *shared.current.lock() = Arc::new(view);
        Ok(shared)
    }

    /// The last commit that the index directory shows to have been acknowledged.
    pub fn acknowledged(&self) -> u64 {
        let (dir, id) = (self.files.index_dir(), self.files.log.id);
        let seals = index::published(&dir)
            .unwrap_or_default()
            .into_iter()
            .filter_map(|(_, dir)| Generation::read_seal(&dir).ok());
        seals.filter(|seal| seal.store == id).map(|seal| seal.head.commit).fold(acknowledged::read(&dir, &id), u64::max)
    }

    /// A view of the newest published generation.
    fn newest_generation(&self) -> Result<Option<View>> {
        let (dir, log) = (self.files.index_dir(), &self.files.log);
        let mut listed = index::published(&dir)?;
        let generation = loop {
            let Some((_, newest)) = listed.last() else { return Ok(None) };
            // A writer deletes a generation once it has published the next, maybe while this one opens.
            match (Generation::open(newest), index::published(&dir)?) {
                (Err(_), again) if again != listed => listed = again,
                (generation, _) => break generation?,
            }
        };
        let seal = generation.seal;
        log.find_segments()?;
        if seal.store != log.id || !log.has(&seal.head)? {
            return Err(corrupt!("it does not match this log"));
        }
        if seal.tuning != self.files.tuning {
            return Err(corrupt!("it has the layout of another release"));
        }
        Ok(Some(View::new(self.files.clone(), seal.head, Index::over(generation))))
    }

    /// Applies the commits that follow `view`.
    fn replay(&self, view: &mut View, acknowledged: u64) -> Result<()> {
        let (log, from) = (&self.files.log, view.head);
        while let Next::Commit(commit) = log.next(&view.head, acknowledged)? {
            view.replay(&commit)?;
        }
        if view.head != from && acknowledged::read(&self.files.index_dir(), &log.id) < view.head.commit {
            log.sync_for_reader(&view.head)?;
        }
        Ok(())
    }

    /// A view made from the log alone.
    pub fn replayed(&self) -> Result<View> {
        let mut view = View::empty(self.files.clone());
        self.replay(&mut view, self.acknowledged())?;
        Ok(view)
    }

    fn rebuilt(&self, reason: &str) -> Result<View> {
        Ok(self.adopt(self.replayed()?, reason))
    }

    /// Puts a view that was made from the log in the place of an unusable index, if the store may be written.
    fn adopt(&self, mut view: View, reason: &str) -> View {
        let unsaved = self.replace_index(&mut view).err().map(|error| format!(", in memory only ({error})"));
        self.files.notices.add(format!("{reason}; it was rebuilt from the log{}", unsaved.unwrap_or_default()));
        view
    }

    fn replace_index(&self, view: &mut View) -> Result<()> {
        let dir = self.files.index_dir();
        let unusable = index::published(&dir)?;
        view.publish()?;
        unusable.into_iter().for_each(|(_, old)| index::retire(&old));
        Ok(())
    }

    /// A reader leaves a torn tail for the next writer to cut off, but says that it is there.
    fn report_torn_tail(&self, view: &View) -> Result<()> {
        let unfinished = || match self.files.log.next(&view.head, 0) {
            Ok(Next::Unfinished(tail)) => Ok(Some(tail)),
            other => other.map(|_| None),
        };
        // The second look is for a writer that finished between the first and the probe of the lock.
        if unfinished()?.is_some()
            && !WriteLock::is_held(&self.files.root)
            && let Some(tail) = unfinished()?
        {
            self.files.notices.add(tail.describe(view.next_commit()));
        }
        Ok(())
    }

    pub fn check_process(&self) -> Result<()> {
        if self.process == std::process::id() {
            return Ok(());
        }
        Err(invalid!("this store was opened before a fork, by process {}; open it again in this process", self.process))
    }

    /// The view after every commit in the log, of which those up to `acknowledged` must be whole.
    fn catch_up(&self, acknowledged: u64) -> Result<Arc<View>> {
        self.check_process()?;
        self.files.log.check_in_place()?;
        let mut current = self.current.lock();
        if self.files.log.goes_past(&current.head)? || current.head.commit < acknowledged {
            let mut view = self.rebased(&current).unwrap_or_else(|| View::clone(&current));
            let acknowledged = acknowledged.max(acknowledged::read(&self.files.index_dir(), &self.files.log.id));
            match self.replay(&mut view, acknowledged) {
                Err(error) if error.is_in_index() => view = self.rebuilt(error.message())?,
                done => done?,
            }
            *current = Arc::new(view);
        }
        Ok(current.clone())
    }

    /// A newer generation, where taking it saves a long replay or much memory.
    fn rebased(&self, view: &View) -> Option<View> {
        let (newest, _) = index::published(&self.files.index_dir()).ok()?.pop()?;
        let base = view.index.base().map_or(0, |base| base.seal.head.commit);
        let is_heavy = view.index.recent_entries() > self.files.tuning.publish_entries / REBASE_FACTOR;
        (newest > view.head.commit || (newest > base && is_heavy)).then(|| self.newest_generation().ok())??
    }

    /// Runs `read` on the newest view, and once more if it met damage in the index.
    pub fn read<T>(&self, read: impl Fn(&View) -> Result<T>) -> Result<T> {
        read(&*self.catch_up(0)?).or_else(|error| {
            self.heal(&error)?;
            if error.is_in_index() { read(&*self.catch_up(0)?) } else { Err(error) }
        })
    }

    /// Rebuilds the index if the error lies in it.
    pub fn heal(&self, error: &Error) -> Result<()> {
        if error.is_in_index() {
            let mut current = self.current.lock();
            *current = Arc::new(self.rebuilt(error.message())?);
        }
        Ok(())
    }

    /// Takes the writer's lock, and finishes what a dead writer left.
    pub fn lock(&self) -> Result<(WriteLock, Arc<View>)> {
        self.check_process()?;
        if self.options.read_only {
            return Err(invalid!("{} was opened read-only; open it for writing", self.files.root.display()));
        }
        if let Some(failure) = &*self.failure.lock() {
            let message = format!("this handle writes no more since a write failed ({failure}); open the store again");
            return Err(Error::new(ErrorKind::Io, message));
        }
        self.files.log.check_in_place()?;
        let lock = WriteLock::take(&self.files.root, self.options.timeout)?;
        let (log, index_dir) = (&self.files.log, self.files.index_dir());
        let acknowledged = acknowledged::read(&index_dir, &log.id);
        let view = self.catch_up(acknowledged)?;
        if let Next::Unfinished(tail) = log.next(&view.head, acknowledged)? {
            self.writing(log.drop_tail(&tail))?;
            self.files.notices.add(tail.describe(view.next_commit()));
        }
        if acknowledged < view.head.commit {
            let before = self.read(|view| Ok(view.commit_entry(view.head.commit)?.before))?;
            self.writing(log.harden(&before, &view.head))?;
            acknowledged::write(&index_dir, &log.id, view.head.commit);
        }
        if !self.has_written.swap(true, Ordering::Relaxed) {
            index::clear_stale(&index_dir);
        }
        Ok((lock, view))
    }

    /// Passes on the result of a write. After an I/O error nobody knows what is on the disk, so it is the last.
    pub fn writing<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|error| {
            if error.kind() == ErrorKind::Io {
                self.failure.lock().get_or_insert_with(|| error.clone());
            }
        })
    }

    /// Makes a synced commit this process's view.
    pub fn acknowledge(&self, view: View) {
        acknowledged::write(&self.files.index_dir(), &self.files.log.id, view.head.commit);
        // Dask takes two opens of a path with one modification time for the same data.
        let _ = std::fs::File::open(&self.files.root).and_then(|root| root.set_modified(std::time::SystemTime::now()));
        let mut current = self.current.lock();
        if current.head.commit < view.head.commit {
            *current = Arc::new(view);
        }
    }

    /// Publishes the index if it holds more than this much in memory. It needs no lock. A failure
    /// harms no commit, and only means that the next open replays more, so it is a notice.
    pub fn publish_past(&self, (entries, commits, bytes): (usize, u64, u64)) {
        let view = self.current.lock().clone();
        let held = unpublished(&view);
        let is_little = held.0 <= entries && held.1 <= commits && held.2 <= bytes;
        if is_little && !view.index.base().is_some_and(Generation::is_private) {
            return;
        }
        let published = self.published(View::clone(&view));
        let failed_before = self.cannot_publish.swap(published.is_err(), Ordering::Relaxed);
        match published {
            Ok(view) => {
                let mut current = self.current.lock();
                if view.head.commit >= current.head.commit {
                    *current = Arc::new(view);
                }
            }
            Err(_) if failed_before => {}
            Err(error) => self.files.notices.add(format!(
                "the index could not be saved ({error}); every commit is safe, but opens are slower until it is"
            )),
        }
    }

    /// This view or a later one, over a published generation that has all of this view's commits.
    fn published(&self, mut view: View) -> Result<View> {
        let wanted = view.head.commit;
        let mut attempts = 1..PUBLISH_ATTEMPTS;
        loop {
            match view.publish() {
                Ok(()) => return Ok(view),
                Err(error) if error.is_in_index() => return self.rebuilt(error.message()),
                Err(error) if error.is_shortage() || attempts.next().is_none() => return Err(error),
                Err(_) => {}
            }
            // Another process has most likely published a generation, and deleted the one that was in use here.
            let Some(newest) = self.newest_generation()? else {
                // A missing base means that `index/` was deleted.
                if view.index.base().is_some_and(|base| Generation::read_seal(base.dir()).is_err()) {
                    view = self.replayed()?;
                }
                continue;
            };
            if newest.head.commit >= wanted {
                return Ok(newest);
            }
            view = newest;
            self.replay(&mut view, 0)?;
        }
    }

    pub fn rebuild(&self) -> Result<u64> {
        let _lock = self.lock()?;
        let mut view = self.replayed()?;
        self.replace_index(&mut view)?;
        let commit = view.head.commit;
        *self.current.lock() = Arc::new(view);
        Ok(commit)
    }

    /// Publishes what this handle has written, unless it is very little on top of a generation.
    pub fn flush(&self) {
        let is_usable = || self.check_process().and(self.files.log.check_in_place()).is_ok();
        if self.has_written.load(Ordering::Relaxed) && is_usable() && self.failure.lock().is_none() {
            let has_generation = self.current.lock().index.base().is_some();
            self.publish_past(if has_generation { LEFTOVER } else { (0, 0, 0) });
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // In a forked child the locks may be held for ever.
        if self.check_process().is_err() {
            return;
        }
        self.files.notices.take();
        self.flush();
        // Nobody is left to take what closing has to say.
        for notice in self.files.notices.take() {
            let _ = writeln!(std::io::stderr(), "vintagedb: {notice}");
        }
    }
}
