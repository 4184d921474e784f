//! The directories of generations: published ones, named by their commit, and private ones.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use vintagedb_format::log::StoreId;

use super::seal::SealFile;
use crate::Result;
use crate::error::AtPath;
use crate::process::{FileLock, unique_number};
use crate::storage::disk;

const PRIVATE_PREFIX: &str = "tmp-";

/// A generation that any process may open.
#[derive(PartialEq)]
pub(crate) struct Published {
    /// The commit that its name states.
    pub commit: u64,
    pub dir: PathBuf,
}

impl Published {
    /// Whether its seal names another log.
    pub fn is_foreign_to(&self, store: &StoreId) -> bool {
        SealFile::read(&self.dir).is_ok_and(|file| file.seal.store != *store)
    }
}

/// A new name for a published generation. Names sort as their commits do.
pub(super) fn published_name(commit: u64) -> String {
    format!("{commit:020}-{:08x}", unique_number() as u32)
}

fn commit_in_name(name: &str) -> Option<u64> {
    let (commit, _) = name.split_once('-')?;
    commit.parse().ok()
}

/// The published generations in `dir`, oldest first.
pub(crate) fn published(dir: &Path) -> Result<Vec<Published>> {
    let mut generations = Vec::new();
    for name in disk::list(dir)? {
        if let Some(commit) = commit_in_name(&name) {
            generations.push(Published {
                commit,
                dir: dir.join(name),
            });
        }
    }
    Ok(generations)
}

/// The same without empty directories. Opening a database makes its directory, so one is left
/// where a generation was deleted just as another process opened it.
pub(crate) fn openable(dir: &Path) -> Result<Vec<Published>> {
    let is_empty = |dir: &Path| disk::list(dir).is_ok_and(|names| names.is_empty());
    let mut generations = published(dir)?;
    generations.retain(|generation| !is_empty(&generation.dir));
    Ok(generations)
}

/// Deletes a published generation. It loses its name first, so that no open finds it half deleted.
pub(crate) fn retire(dir: &Path) {
    let aside = dir.with_file_name(format!("{PRIVATE_PREFIX}{:016x}", unique_number()));
    if fs::rename(dir, &aside).is_ok() {
        let _ = fs::remove_dir_all(aside);
    }
}

/// Deletes the private directories of processes that died.
pub(crate) fn clear_stale(dir: &Path) {
    for name in disk::list(dir).unwrap_or_default() {
        if !name.starts_with(PRIVATE_PREFIX) {
            continue;
        }
        let path = dir.join(name);
        // Held through the removal, since the directory's maker may be just about to lock it.
        if let Ok(lock) = FileLock::open(&path)
            && lock.file().try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(path);
        }
    }
}

/// A directory that is deleted on drop, and locked so that others can tell it from a dead
/// process's.
pub(super) struct PrivateDir {
    dir: TempDir,
    _lock: FileLock,
}

impl PrivateDir {
    pub fn create_in(parent: &Path) -> Result<Self> {
        fs::create_dir_all(parent).at(parent)?;
        let dir = tempfile::Builder::new()
            .prefix(PRIVATE_PREFIX)
            .tempdir_in(parent)
            .at(parent)?;
        let lock = FileLock::exclusive(dir.path()).at(dir.path())?;
        Ok(Self { dir, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_published_name_states_a_commit() {
        assert_eq!(commit_in_name(&published_name(42)), Some(42));
        assert_eq!(commit_in_name("tmp-0123"), None);
        assert_eq!(commit_in_name("ACKNOWLEDGED"), None);
    }

    #[test]
    fn names_sort_as_their_commits() {
        assert!(published_name(9) < published_name(10));
    }
}
