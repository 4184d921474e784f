//! The handles that users hold, and what keeps them up with the log.
//!
//! A [`Store`] takes a [`View`] for each read and a [`Transaction`] for each write. A [`Snapshot`] is a
//! store whose views all end at one horizon. [`Library`], [`Table`] and [`Panel`] are names within
//! either. None of them has logic of its own about rows or cells: they pass each call on to `series`
//! or `panel`.

mod cache;
mod changes;
mod commits;
mod create;
mod diff_scan;
mod draft;
mod features;
mod library;
mod names;
mod open_store;
mod options;
mod panel;
mod panel_writer;
mod pins;
mod publish;
mod recovery;
mod revisions;
mod scan;
mod settings;
mod since;
mod snapshot;
mod snapshot_options;
mod status;
mod succession;
mod symbology;
mod table;
mod tail;
mod touches;
mod transaction;
mod view;
mod written;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use vintagedb_format::log::{FORMAT_VERSION, Record};

pub use cache::Cache;
pub(crate) use create::{create_missing, existing_root};
pub use diff_scan::DiffScan;
pub(crate) use draft::Draft;
pub use library::Library;
pub(crate) use open_store::OpenStore;
pub use options::OpenOptions;
pub use panel::Panel;
pub use panel_writer::PanelWriter;
pub(crate) use recovery::open_newest_generation;
pub use scan::{Batches, Scan};
pub use settings::Configured;
pub use since::Since;
pub use snapshot::Snapshot;
pub use table::Table;
pub use transaction::Transaction;
pub(crate) use view::{Horizon, View};
pub use written::{Argument, WrittenRead};

use crate::schema::{At, Mode, NEWEST, Recorder};
use crate::storage::State;
use crate::{Result, Warning, series};
pub use snapshot_options::SnapshotOptions;

/// An open store. Clones share it, and any thread may use it.
///
/// Each read sees every commit that any process acknowledged before the read began. The writer's
/// lock is held only for the length of a write or a [`Transaction`].
#[derive(Clone)]
pub struct Store {
    pub(crate) open: Arc<OpenStore>,
    /// There in the store behind a [`Snapshot`], which no caller gets to hold.
    horizon: Option<Horizon>,
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.path()).finish()
    }
}

impl OpenOptions {
    /// Opens the store in this directory.
    pub fn open(self, path: impl AsRef<Path>) -> Result<Store> {
        let open = Arc::new(OpenStore::new(path.as_ref(), self)?);
        Ok(Store {
            open,
            horizon: None,
        })
    }
}

impl Store {
    /// Opens the store in this directory for reading and writing, and creates it if it is missing.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(path)
    }

    /// The store's directory.
    pub fn path(&self) -> &Path {
        &self.open.root
    }

    /// Runs `read` on the newest view, and once more if it met damage in the index.
    pub(crate) fn read<T>(&self, read: impl Fn(&View) -> Result<T>) -> Result<T> {
        self.open.read(|view| read(&view.within(self.horizon)))
    }

    /// The number of the newest commit, or 0 in a new store.
    pub fn last_commit(&self) -> Result<u64> {
        self.read(|view| Ok(view.commit()))
    }

    /// What the store has mended by itself since the last call, such as a torn tail or a lost
    /// index, what it failed to do without harm to a commit, such as saving its index, and a move to
    /// a later format.
    pub fn take_notices(&self) -> Vec<String> {
        self.open.notices.take()
    }

    /// What may be amiss with the writes and the features since the last call. Of a write's, a
    /// process gets each kind once for each library or panel.
    pub fn take_warnings(&self) -> Vec<Warning> {
        self.open.warnings.take()
    }

    /// Creates a library, or returns the one of this name if its mode agrees.
    pub fn create_library(&self, name: &str, mode: Mode) -> Result<Library> {
        self.create_keyed_library(name, mode, &[])
    }

    /// The same for a library whose rows are identified by these columns besides their valid_time.
    pub fn create_keyed_library(&self, name: &str, mode: Mode, keys: &[&str]) -> Result<Library> {
        let names: Vec<String> = keys.iter().map(|key| key.to_string()).collect();
        let held = self.read(|view| view.catalog().find_library(name, NEWEST))?;
        if held.is_none_or(|held| series::check_is_as_asked(&held, mode, &names).is_err()) {
            self.with_transaction(|transaction| {
                transaction.create_keyed_library(name, mode, keys)
            })?;
        }
        self.library(name)
    }

    /// The library of this name.
    pub fn library(&self, name: &str) -> Result<Library> {
        self.library_at(name, None)
    }

    /// The library that had this name at a commit or pin, even if it was dropped since. Its reads
    /// are at that commit unless they name another, and it takes no writes. With `None` it is
    /// [`Self::library`].
    pub fn library_at(&self, name: &str, at_commit: Option<&At>) -> Result<Library> {
        self.read(|view| {
            let vantage = view.vantage(at_commit)?;
            let entry = view.series().known_library(name, vantage)?;
            // A pin may be removed while the handle is in use.
            let at = at_commit.map(|_| At::Commit(vantage.at.min(view.commit())));
            Ok(Library::new(self.clone(), entry).at(at))
        })
    }

    /// Every library, by name.
    pub fn libraries(&self) -> Result<Vec<Library>> {
        let entries = self.read(|view| view.series().known_libraries(view.vantage(None)?))?;
        Ok(entries
            .into_iter()
            .map(|entry| Library::new(self.clone(), entry))
            .collect())
    }

    /// The handle on a table, which need not exist yet.
    pub fn table(&self, name: &str) -> Table {
        Table::new(self.clone(), name)
    }

    /// Every table, by name.
    pub fn tables(&self) -> Result<Vec<Table>> {
        let entries = self.read(|view| view.series().known_tables(view.vantage(None)?))?;
        Ok(entries.iter().map(|it| self.table(&it.name)).collect())
    }

    /// The handle on a panel, which need not exist yet.
    pub fn panel(&self, name: &str) -> Panel {
        Panel::new(self.clone(), name)
    }

    /// Every panel, by name.
    pub fn panels(&self) -> Result<Vec<Panel>> {
        let names = self.read(|view| view.panels().known_panels(view.vantage(None)?))?;
        Ok(names.iter().map(|name| self.panel(name)).collect())
    }

    /// The cached results of this namespace.
    pub fn cache(&self, namespace: &str) -> Result<Cache> {
        Cache::new(self.clone(), namespace)
    }

    /// Takes the writer's lock and starts a commit of any number of changes.
    pub fn transaction(&self) -> Result<Transaction> {
        if let Some(Horizon { commit, .. }) = self.horizon {
            return Err(invalid!(
                "this is a snapshot of commit {commit}, which takes no writes; write to the store"
            ));
        }
        Transaction::begin(self.open.clone())
    }

    /// Runs `change` as one transaction and commits it. Returns the commit too, if anything was
    /// written.
    ///
    /// If `change` meets a damaged index, the index is rebuilt and `change` runs once more.
    pub fn with_transaction<T>(
        &self,
        change: impl Fn(&mut Transaction) -> Result<T>,
    ) -> Result<(T, Option<u64>)> {
        let attempt = || -> Result<(T, Option<u64>)> {
            let mut transaction = self.transaction()?;
            let result = change(&mut transaction)?;
            Ok((result, transaction.commit()?))
        };
        match attempt() {
            // A transaction that meets a damaged index has it rebuilt, so a second can succeed.
            Err(error) if error.is_in_index() => attempt(),
            done => done,
        }
    }

    /// Commits the one record that `record` makes, and returns the commit's number.
    fn record_alone(&self, record: impl Fn(&State) -> Result<Record>) -> Result<u64> {
        let change = |draft: &mut Draft| draft.record(record(draft.state())?);
        let ((), commit) =
            self.with_transaction(|transaction| transaction.step_upgrading(change))?;
        Ok(commit.unwrap_or_default())
    }

    /// Makes a commit's changes count as never stored, and returns the number of the commit that
    /// does so.
    pub fn revert(&self, commit: u64) -> Result<u64> {
        let ((), reverting) = self.with_transaction(|transaction| transaction.revert(commit))?;
        Ok(reverting.unwrap_or_default())
    }

    /// Moves the store to the newest format, which older releases cannot open. Returns the commit
    /// that does so, or `None` if the store is in that format.
    ///
    /// No stored byte changes. The first write that needs the format does the same by itself.
    pub fn upgrade(&self) -> Result<Option<u64>> {
        let mut transaction = self.transaction()?;
        if transaction.draft()?.format()? == FORMAT_VERSION {
            return Ok(None);
        }
        let committed_at = transaction.step_in_format(FORMAT_VERSION, |draft| draft.stamp())?;
        transaction.commit_even_if_empty(committed_at).map(Some)
    }

    /// Makes the index anew from the log, and returns the number of commits.
    pub fn rebuild(&self) -> Result<u64> {
        self.open.rebuild()
    }

    /// Publishes this handle's part of the index, so that other processes open the store faster.
    /// Dropping the last clone does the same. An idle handle holds no lock, so there is none to
    /// let go.
    pub fn release(&self) {
        self.open.release();
    }
}
