//! `reconcile`: deleting the chunk files that a crash leaves behind.

use std::collections::BTreeSet;

use vintagedb_format::log::FileId;

use crate::view::View;
use crate::{Result, Store, disk};

impl Store {
    /// Removes the chunk files that no commit names, which a crash leaves, and returns their names.
    pub fn reconcile_orphans(&self) -> Result<Vec<String>> {
        let _lock = self.shared.lock()?;
        let chunks = &self.shared.files.chunks;
        let named: BTreeSet<String> = self.shared.read(View::chunk_files)?.into_iter().map(FileId::name).collect();
        let mut orphans = disk::list(&chunks.dir)?;
        orphans.retain(|name| !named.contains(name) && (name.ends_with(".chunk") || name.ends_with(disk::UNFINISHED)));
        orphans.iter().try_for_each(|name| chunks.remove(name))?;
        Ok(orphans)
    }
}
