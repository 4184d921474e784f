//! Opening the store that a command names.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use vintagedb::{ErrorKind, OpenOptions, Result, Store};

use crate::console::{io_error, tell_notices, warn_of};

/// Runs `call` on the store, and passes on its notices and warnings.
fn using<T>(store: Store, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
    let result = call(&store);
    store.release();
    if result.is_ok() {
        for warning in store.take_warnings() {
            warn_of(&warning);
        }
    }
    tell_notices(&store);
    result
}

#[derive(Debug, clap::Args)]
pub struct Reader {
    /// The store's directory
    pub store: PathBuf,
}

impl Reader {
    pub fn with<T>(&self, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let store = OpenOptions::new().read_only(true).open(&self.store)?;
        using(store, call)
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    const ADVICE: &str = "give a number of seconds";
    let seconds = text.parse().map_err(|_| ADVICE)?;
    Duration::try_from_secs_f64(seconds).map_err(|_| ADVICE)
}

#[derive(Debug, clap::Args)]
pub struct Writer {
    /// The store's directory
    pub store: PathBuf,
    /// How long to wait for another writer
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = seconds)]
    timeout: Duration,
}

impl Writer {
    /// The same store, for a run that only reads.
    pub fn reader(&self) -> Reader {
        Reader {
            store: self.store.clone(),
        }
    }

    /// Runs `call` on a store that exists.
    pub fn with<T>(&self, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        using(self.open_existing()?, call)
    }

    /// Runs `call` on the store, which it creates if need be, and which keeps what `call` commits
    /// before it fails.
    pub fn with_created<T>(&self, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        using(self.open_or_create(&self.store)?, call)
    }

    /// Runs `call` on the store, which it creates if need be. A new store is made aside and moved
    /// into place, so that a refused call or a trial leaves none behind.
    pub fn with_new<T>(&self, is_trial: bool, call: impl FnMut(&Store) -> Result<T>) -> Result<T> {
        match self.open_existing() {
            Ok(store) => {
                tell_notices(&store);
                using(store, call)
            }
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
            Err(_) if is_trial => self.with_temporary(call),
            Err(_) => self.with_made_aside(call),
        }
    }

    fn with_temporary<T>(&self, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        let directory = tempfile::tempdir().map_err(|error| io_error(&self.store, error))?;
        using(self.open_or_create(directory.path())?, call)
    }

    fn with_made_aside<T>(&self, mut call: impl FnMut(&Store) -> Result<T>) -> Result<T> {
        let failed = |error| io_error(&self.store, error);
        let path = std::path::absolute(&self.store).map_err(failed)?;
        let parent = match path.parent() {
            Some(parent) if parent.is_dir() && !path.exists() => parent,
            _ => return using(self.open_or_create(&path)?, call),
        };
        let aside = tempfile::Builder::new()
            .prefix(".vintagedb-new-")
            .tempdir_in(parent)
            .map_err(failed)?;
        let result = using(self.open_or_create(aside.path())?, &mut call)?;
        if std::fs::rename(aside.path(), &path).is_err() {
            // Another process has created the store meanwhile.
            return using(self.open_or_create(&path)?, call);
        }
        let parent = File::open(parent).map_err(failed)?;
        parent.sync_all().map_err(failed)?;
        Ok(result)
    }

    fn open_existing(&self) -> Result<Store> {
        OpenOptions::new()
            .timeout(self.timeout)
            .create(false)
            .open(&self.store)
    }

    fn open_or_create(&self, path: &Path) -> Result<Store> {
        OpenOptions::new().timeout(self.timeout).open(path)
    }
}
