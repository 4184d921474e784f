//! A store that is built aside, and moved into place only when it is whole.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::AtPath;
use crate::process::FileLock;
use crate::storage::Files;
use crate::storage::disk::{self, Disk};
use crate::store::Draft;
use crate::upkeep::destination;
use crate::{Error, ErrorKind, OpenOptions, Result, Store, Time, Transaction};

pub(crate) struct NewStore {
    /// Declared before `aside`, so that it is closed before its files are removed.
    store: Store,
    options: OpenOptions,
    aside: Aside,
    /// Where it goes when it is whole.
    path: PathBuf,
}

impl NewStore {
    /// Starts a store in the format of `source`, that is to stand at `path` outside it.
    pub fn create(source: &Files, path: &Path, options: &OpenOptions) -> Result<Self> {
        let path = destination::outside(&source.root, path)?;
        if path.is_file() || !disk::list(&path)?.is_empty() {
            return Err(invalid!("{} exists; give a new path", path.display()));
        }
        let mut options = options.clone().read_only(false).create(true);
        options.format = source.log.format()?;
        let aside = Aside::beside(&path, &*options.disk)?;
        let store_dir = aside.path.join("store");
        if store_dir.exists() {
            fs::remove_dir_all(&store_dir).at(&store_dir)?;
        }
        let store = options.clone().open(&store_dir)?;
        Ok(Self {
            store,
            options,
            aside,
            path,
        })
    }

    pub fn commits(&self) -> Result<u64> {
        self.store.last_commit()
    }

    /// Makes the next commit, even if `fill` leaves it empty, so that commits keep their numbers.
    pub fn commit(
        &self,
        committed_at: i64,
        fill: impl FnOnce(&mut Transaction) -> Result<()>,
    ) -> Result<()> {
        let mut transaction = self.store.transaction()?;
        fill(&mut transaction)?;
        transaction.commit_even_if_empty(Time::from_nanos(committed_at))?;
        Ok(())
    }

    /// Makes a commit with the time of the clock, unless `fill` leaves it empty.
    pub fn commit_now(&self, fill: impl FnOnce(&mut Draft) -> Result<()>) -> Result<()> {
        let mut transaction = self.store.transaction()?;
        fill(transaction.draft()?)?;
        // They were given when the data was first written.
        transaction.draft()?.take_warnings();
        transaction.commit().map(drop)
    }

    /// Closes the store and moves it into place.
    pub fn finish(self) -> Result<()> {
        let Self {
            store,
            options,
            aside,
            path,
        } = self;
        let built = store.path().to_owned();
        drop(store);
        options.disk.rename(&built, &path).at(&path)?;
        let parent = aside.path.parent().unwrap_or(&path);
        options.disk.sync_dir(parent).at(parent)
    }
}

/// The directory that a store is built in. Dropping it removes it.
struct Aside {
    path: PathBuf,
    /// Held so that the next attempt can tell a dead one's remains from live work.
    _lock: FileLock,
}

impl Aside {
    fn beside(destination: &Path, disk: &dyn Disk) -> Result<Self> {
        let name = destination.file_name().unwrap_or_default();
        let path = destination.with_file_name(format!(".{}.unfinished", name.display()));
        disk::ensure_dir(disk, &path)?;
        let lock = FileLock::open(&path).at(&path)?;
        if lock.file().try_lock().is_err() {
            let message = format!("another process is writing {}", destination.display());
            return Err(Error::new(ErrorKind::Busy, message));
        }
        Ok(Self { path, _lock: lock })
    }
}

impl Drop for Aside {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.path);
    }
}
