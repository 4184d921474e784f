//! Opening the store that a command names.

use std::path::{Path, PathBuf};
use std::time::Duration;

use vintagedb::{ErrorKind, OpenOptions, Result, Store};

use crate::console::{io_error, tell, warn_of};

/// Runs `call` on the store, and passes on its notices and warnings.
fn using<T>(options: OpenOptions, path: &Path, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
    let store = options.open(path)?;
    let result = call(&store);
    store.release();
    if result.is_ok() {
        store.take_warnings().iter().for_each(warn_of);
    }
    store.take_notices().iter().for_each(|notice| tell("notice", notice));
    result
}

#[derive(Debug, clap::Args)]
pub struct Reader {
    /// The store's directory
    pub store: PathBuf,
}

impl Reader {
    pub fn with<T>(&self, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        using(OpenOptions::new().read_only(true), &self.store, call)
    }
}

fn seconds(text: &str) -> Result<Duration, String> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds".into())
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
    /// Runs `call` on a store that exists.
    pub fn with<T>(&self, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        using(OpenOptions::new().create(false).timeout(self.timeout), &self.store, call)
    }

    /// Runs `call` on the store, which it creates if need be, and which keeps what `call` commits before it fails.
    pub fn with_created<T>(&self, call: impl FnOnce(&Store) -> Result<T>) -> Result<T> {
        using(OpenOptions::new().timeout(self.timeout), &self.store, call)
    }

    /// Runs `call` on the store, which it creates if need be. A new store is made aside and moved into
    /// place, so that a refused call or a trial leaves none behind.
    pub fn with_new<T>(&self, is_trial: bool, mut call: impl FnMut(&Store) -> Result<T>) -> Result<T> {
        let options = OpenOptions::new().timeout(self.timeout);
        match options.clone().read_only(true).open(&self.store) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            held => {
                held?.take_notices().iter().for_each(|notice| tell("notice", notice));
                return self.with(call);
            }
        }
        let failed = |error| io_error(&self.store, error);
        if is_trial {
            return using(options, tempfile::tempdir().map_err(failed)?.path(), call);
        }
        let path = std::path::absolute(&self.store).map_err(failed)?;
        let Some(parent) = path.parent().filter(|parent| parent.is_dir() && !path.exists()) else {
            return using(options, &path, call);
        };
        let aside = tempfile::Builder::new().prefix(".vintagedb-new-").tempdir_in(parent).map_err(failed)?;
        let result = using(options.clone(), aside.path(), &mut call)?;
        if std::fs::rename(aside.path(), &path).is_err() {
            // Another process has created the store meanwhile.
            return using(options, &path, call);
        }
        std::fs::File::open(parent).and_then(|parent| parent.sync_all()).map_err(failed)?;
        Ok(result)
    }
}
