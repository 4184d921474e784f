//! `reconcile`: deleting the files that a crash or a vacuum leaves behind.

use std::collections::BTreeSet;

use vintagedb_format::log::FileId;

use super::aside::Aside;
use crate::storage::{disk, index};
use crate::{Result, Store};

/// Whether a store could have written a file of this name among its chunks.
fn is_chunk_file(name: &str) -> bool {
    name.ends_with(".chunk") || name.ends_with(disk::UNFINISHED)
}

impl Store {
    /// Removes the chunk files that no commit names, which a crash leaves, and returns their names.
    /// It also removes the remains of a vacuum that was cut short.
    pub fn reconcile_orphans(&self) -> Result<Vec<String>> {
        let _lock = self.open.lock()?;
        let named = self.read(|view| view.panels().chunk_files())?;
        let named: BTreeSet<String> = named.into_iter().map(FileId::name).collect();

        let files = self.open.files();
        let chunks = &files.chunks;
        let mut orphans = disk::list(&chunks.dir)?;
        orphans.retain(|name| is_chunk_file(name) && !named.contains(name));
        for name in &orphans {
            chunks.remove(name)?;
        }
        for generation in index::published(&files.index_dir())? {
            if generation.is_foreign_to(&files.log.id) {
                index::retire(&generation.dir);
            }
        }
        Aside::remove_dead(&self.open)?;
        Ok(orphans)
    }
}
