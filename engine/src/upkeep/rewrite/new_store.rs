//! A store that is built aside, and is put in place only when it is whole.

use std::path::Path;
use std::sync::Arc;

use vintagedb_format::log::FORMAT_VERSION;

use crate::error::AtPath;
use crate::storage::Files;
use crate::storage::disk::{self, Disk};
use crate::storage::log::Lenient;
use crate::store::{Draft, OpenStore};
use crate::upkeep::aside::Aside;
use crate::upkeep::destination;
use crate::{OpenOptions, Result, Store, Time, Transaction};

pub(crate) struct NewStore {
    /// Declared before `aside`, so that it is closed before its files are removed. Its commits are
    /// durable only after [`Self::sync`].
    pub store: Store,
    disk: Arc<dyn Disk>,
    aside: Aside,
}

impl NewStore {
    /// Starts a store in the format of `source`, that is to stand at `path` outside it.
    pub fn beside(path: &Path, source: &Files, options: &OpenOptions) -> Result<Self> {
        let path = destination::outside(&source.root, path)?;
        if path.is_file() || !disk::list(&path)?.is_empty() {
            return Err(invalid!("{} exists; give a new path", path.display()));
        }
        let aside = Aside::beside(&path, &options.disk)?;
        Self::start(aside, options, source.log.format()?)
    }

    /// Starts one in the newest format, that is to take the place of an open store.
    pub fn within(store: &OpenStore) -> Result<Self> {
        Self::start(Aside::within(store)?, &store.options, FORMAT_VERSION)
    }

    fn start(aside: Aside, options: &OpenOptions, format: u32) -> Result<Self> {
        let disk = options.disk.clone();
        let mut options = options.clone().read_only(false).create(true);
        options.format = format;
        options.is_aside = true;
        options.disk = Lenient::skipping_log_syncs(disk.clone());
        let store = options.open(aside.store_dir())?;
        Ok(Self { store, disk, aside })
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

    /// Makes its commits so far durable, and saves its index.
    pub fn sync(&self) -> Result<()> {
        self.store.open.files().log.sync_all(&*self.disk)?;
        self.store.release();
        Ok(())
    }

    /// Syncs and closes the store.
    pub(in crate::upkeep) fn close(self) -> Result<Aside> {
        self.sync()?;
        drop(self.store);
        Ok(self.aside)
    }

    /// Closes the store and moves it to the path that it was started for.
    pub fn finish(self, path: &Path) -> Result<()> {
        let path = std::path::absolute(path).at(path)?;
        let disk = self.disk.clone();
        let aside = self.close()?;
        disk.rename(&aside.store_dir(), &path).at(&path)?;
        let parent = path.parent().unwrap_or(&path);
        disk.sync_dir(parent).at(parent)
    }
}
