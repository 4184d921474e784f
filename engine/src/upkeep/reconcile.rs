//! `reconcile`: deleting the chunk files that a crash leaves behind.

use std::collections::BTreeSet;

use vintagedb_format::log::FileId;

use crate::storage::disk;
use crate::{Result, Store};

/// Whether a store could have written a file of this name among its chunks.
fn is_chunk_file(name: &str) -> bool {
    name.ends_with(".chunk") || name.ends_with(disk::UNFINISHED)
}

impl Store {
    /// Removes the chunk files that no commit names, which a crash leaves, and returns their names.
    pub fn reconcile_orphans(&self) -> Result<Vec<String>> {
        let _lock = self.open.lock()?;
        let files = self.read(|view| view.panels().chunk_files())?;
        let named: BTreeSet<String> = files.into_iter().map(FileId::name).collect();

        let chunks = &self.open.files.chunks;
        let mut orphans = disk::list(&chunks.dir)?;
        orphans.retain(|name| is_chunk_file(name) && !named.contains(name));
        for name in &orphans {
            chunks.remove(name)?;
        }
        Ok(orphans)
    }
}
