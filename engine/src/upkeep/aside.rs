//! The directory in which a store is built, until it is whole.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::AtPath;
use crate::process::FileLock;
use crate::storage::disk::{self, Disk};
use crate::storage::log;
use crate::store::OpenStore;
use crate::{Error, ErrorKind, Result};

/// Within a store, where its next log is built.
const DIR: &str = "vacuum";

/// Dropping it removes it.
pub(super) struct Aside {
    path: PathBuf,
    disk: Arc<dyn Disk>,
    /// Set while it may hold a log that a power cut could make the store's again.
    pub must_stay: bool,
    /// Held so that the next attempt can tell a dead one's remains from live work.
    _lock: FileLock,
}

impl Aside {
    /// For a store that is to stand at `destination`.
    pub fn beside(destination: &Path, disk: &Arc<dyn Disk>) -> Result<Self> {
        let name = destination.file_name().unwrap_or_default();
        let path = destination.with_file_name(format!(".{}.unfinished", name.display()));
        let aside = Self::take(path, disk)?;
        let aside = aside.ok_or_else(|| busy(format!("writing {}", destination.display())))?;
        aside.cleared()
    }

    /// For a store whose log is to take the place of that of an open one.
    pub fn within(store: &OpenStore) -> Result<Self> {
        store.check_not_read_only()?;
        let aside = Self::take(store.root.join(DIR), &store.options.disk)?;
        let aside = aside.ok_or_else(|| busy(format!("rewriting {}", store.root.display())))?;
        if aside.store_dir().exists() {
            // Taking the lock makes the swap of a dead vacuum durable.
            drop(store.lock()?);
        }
        aside.cleared()
    }

    /// Removes what a dead vacuum has left in a store. The caller holds the writer's lock.
    pub fn remove_dead(store: &OpenStore) -> Result<()> {
        let path = store.root.join(DIR);
        if path.exists() {
            Self::take(path, &store.options.disk)?
                .map(Self::cleared)
                .transpose()?;
        }
        Ok(())
    }

    /// `None` where another process has it.
    fn take(path: PathBuf, disk: &Arc<dyn Disk>) -> Result<Option<Self>> {
        disk::ensure_dir(&**disk, &path)?;
        let Ok(lock) = FileLock::open(&path) else {
            return Ok(None);
        };
        // Its last holder may have removed it between the open and the lock.
        let inode = lock.file().metadata().at(&path)?.ino();
        if lock.file().try_lock().is_err() || !path.metadata().is_ok_and(|it| it.ino() == inode) {
            return Ok(None);
        }
        Ok(Some(Self {
            path,
            disk: disk.clone(),
            must_stay: true,
            _lock: lock,
        }))
    }

    fn cleared(mut self) -> Result<Self> {
        self.remove_store()?;
        self.must_stay = false;
        Ok(self)
    }

    /// Where the store goes.
    pub fn store_dir(&self) -> PathBuf {
        self.path.join("store")
    }

    fn remove_store(&self) -> Result<()> {
        let dir = self.store_dir();
        let log_dir = dir.join(log::DIR);
        for name in disk::list(&log_dir)? {
            self.disk.remove(&log_dir.join(name)).at(&log_dir)?;
        }
        match dir.exists() {
            true => fs::remove_dir_all(&dir).at(&dir),
            false => Ok(()),
        }
    }
}

fn busy(work: String) -> Error {
    let message = format!("another process is {work}; let it finish");
    Error::new(ErrorKind::Busy, message)
}

impl Drop for Aside {
    fn drop(&mut self) {
        if !self.must_stay && self.remove_store().is_ok() {
            let _ = fs::remove_dir(&self.path);
        }
    }
}
