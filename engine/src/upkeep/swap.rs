//! Putting a log that was built aside in the place of a store's own. SPEC.md has the protocol.

use std::path::Path;

use vintagedb_format::log::StoreId;

use super::aside::Aside;
use crate::Result;
use crate::error::AtPath;
use crate::storage::disk::{self, Disk};
use crate::storage::index::{self, acknowledged};
use crate::storage::{chunks, log};
use crate::store::View;

/// `old` is the store under its writer's lock. The one aside has the same commits under the id
/// `new_id`, and is synced, verified and closed. The old log ends up in its place.
pub(super) fn swap(old: &View, aside: &mut Aside, new_id: StoreId, commits: u64) -> Result<()> {
    let files = &old.state().files;
    let disk = &*files.log.disk;
    let built = aside.store_dir();
    let chunk_files = disk::list(&built.join(chunks::DIR))?;
    move_in(disk, &built, &files.root, chunks::DIR, chunk_files)?;
    let mut generations = disk::list(&built.join(index::DIR))?;
    generations.retain(|name| built.join(index::DIR).join(name).is_dir());
    move_in(disk, &built, &files.root, index::DIR, generations)?;

    let log_dir = files.root.join(log::DIR);
    let exchanged = disk.exchange(&log_dir, &built.join(log::DIR));
    aside.must_stay = !files.log.is_in_place();
    exchanged.at(&log_dir)?;
    disk.sync_dir(&files.root).at(&files.root)?;
    acknowledged::write(&files.index_dir(), &new_id, commits);
    aside.must_stay = false;
    Ok(())
}

/// Moves some entries of one store's directory `name` to another's, durably.
fn move_in(
    disk: &dyn Disk,
    from: &Path,
    to: &Path,
    name: &str,
    entries: Vec<String>,
) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let dir = to.join(name);
    disk::ensure_dir(disk, &dir)?;
    for entry in entries {
        let path = dir.join(&entry);
        disk.rename(&from.join(name).join(entry), &path).at(&path)?;
    }
    disk.sync_dir(&dir).at(&dir)
}
