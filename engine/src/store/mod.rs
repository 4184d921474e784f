//! Opening a store, and what is asked of it as a whole.

mod create;
pub(crate) mod lock;
mod recovery;
mod transaction;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crate::disk::{Disk, OsDisk};
use crate::view::NEWEST;
use crate::{At, Library, Mode, Result, Time, Tuning, Warning};
pub(crate) use create::{create_missing, existing_root};
pub(crate) use recovery::Shared;
pub use transaction::Transaction;

/// How to open a store.
#[derive(Debug, Clone)]
pub struct OpenOptions {
    pub(crate) read_only: bool,
    create: bool,
    timeout: Duration,
    pub(crate) tuning: Tuning,
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) clock: fn() -> Time,
}

impl Default for OpenOptions {
    fn default() -> Self {
        let timeout = Duration::from_secs(30);
        Self {
            read_only: false,
            create: true,
            timeout,
            tuning: Tuning::default(),
            disk: Arc::new(OsDisk),
            clock: Time::now,
        }
    }
}

impl OpenOptions {
    /// For reading and writing, creating the store if it is missing, with a timeout of 30 seconds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Refuses writes, and needs no permission to write. Such an open never creates a store.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// Whether a missing store is created, or is not found.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// How long a write waits for another writer.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Opens the store in this directory.
    pub fn open(self, path: impl AsRef<Path>) -> Result<Store> {
        Ok(Store { shared: Arc::new(Shared::open(path.as_ref(), self)?) })
    }
}

/// An open store. Clones share it, and any thread may use it.
///
/// Each read sees every commit that any process acknowledged before the read began. The writer's
/// lock is held only for the length of a write or a [`Transaction`].
#[derive(Clone)]
pub struct Store {
    pub(crate) shared: Arc<Shared>,
}

impl std::fmt::Debug for Store {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Store").field(&self.path()).finish()
    }
}

impl Store {
    /// Opens the store in this directory for reading and writing, and creates it if it is missing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(path)
    }

    /// The store's directory.
    pub fn path(&self) -> &Path {
        &self.shared.files.root
    }

    /// The number of the newest commit, or 0 in a new store.
    pub fn last_commit(&self) -> Result<u64> {
        self.shared.read(|view| Ok(view.head.commit))
    }

    /// What the store has mended by itself since the last call, such as a torn tail or a lost index,
    /// and what it failed to do without harm to a commit, such as saving its index.
    pub fn take_notices(&self) -> Vec<String> {
        self.shared.files.notices.take()
    }

    /// What may be amiss with the writes since the last call. A process gets each kind once for each library or panel.
    pub fn take_warnings(&self) -> Vec<Warning> {
        self.shared.warnings.take()
    }

    /// Creates a library, or returns the one of this name if its mode agrees.
    pub fn create_library(&self, name: &str, mode: Mode) -> Result<Library> {
        match self.shared.read(|view| view.find_library(name, NEWEST))? {
            Some(library) if library.mode == mode => {}
            _ => self.with_transaction(|transaction| transaction.create_library(name, mode))?.0,
        }
        self.library(name)
    }

    /// The library of this name.
    pub fn library(&self, name: &str) -> Result<Library> {
        self.library_at(name, None)
    }

    /// The library that had this name at a commit or pin, even if it was dropped since. Its reads are
    /// at that commit unless they name another, and it takes no writes. With `None` it is [`Self::library`].
    pub fn library_at(&self, name: &str, at_commit: Option<&At>) -> Result<Library> {
        self.shared.read(|view| {
            let at = view.resolve(at_commit)?;
            Ok(Library::new(self.clone(), view.library(name, at)?, at))
        })
    }

    /// Every library, by name.
    pub fn libraries(&self) -> Result<Vec<Library>> {
        let libraries = self.shared.read(|view| view.libraries(NEWEST))?;
        Ok(libraries.into_iter().map(|library| Library::new(self.clone(), library, NEWEST)).collect())
    }

    /// Takes the writer's lock and starts a commit of any number of changes.
    pub fn transaction(&self) -> Result<Transaction> {
        Transaction::begin(self.shared.clone())
    }

    /// Makes a commit's changes count as never stored, and returns the number of the commit that does so.
    pub fn revert(&self, commit: u64) -> Result<u64> {
        Ok(self.with_transaction(|transaction| transaction.revert(commit))?.1.unwrap_or_default())
    }

    /// Makes the index anew from the log, and returns the number of commits.
    pub fn rebuild(&self) -> Result<u64> {
        self.shared.rebuild()
    }

    /// Publishes this handle's part of the index, so that other processes open the store faster.
    /// Dropping the last clone does the same. An idle handle holds no lock, so there is none to let go.
    pub fn release(&self) {
        self.shared.flush();
    }

    /// Runs `change` as one transaction and commits it. Returns the commit too, if anything was written.
    ///
    /// If `change` meets a damaged index, the index is rebuilt and `change` runs once more.
    pub fn with_transaction<T>(&self, change: impl Fn(&mut Transaction) -> Result<T>) -> Result<(T, Option<u64>)> {
        let attempt = || {
            let mut transaction = self.transaction()?;
            let result = change(&mut transaction)?;
            Ok((result, transaction.commit()?))
        };
        // A transaction that meets a damaged index has it rebuilt, so a second one can succeed.
        attempt().or_else(|error: crate::Error| if error.is_in_index() { attempt() } else { Err(error) })
    }
}
