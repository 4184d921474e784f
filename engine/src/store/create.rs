//! Finding a store's directory, and making a new one.

use std::path::{Path, PathBuf};

use vintagedb_format::log::{SegmentHeader, StoreId};

use super::OpenOptions;
use super::lock::{self, WriteLock};
use crate::error::AtPath;
use crate::process::unique_number;
use crate::{Result, disk, index, log};

/// Whether `root` holds a store. What holds something else is an error.
fn holds_store(root: &Path) -> Result<bool> {
    if root.is_file() {
        return Err(invalid!("{} is a file, and a store is a directory; give the store's path", root.display()));
    }
    // Listed first: a store that another process is creating has its log before anything else.
    let names = disk::list(root)?;
    let log_dir = root.join(log::DIR);
    if log_dir.is_dir() && !log::segment_bases(&log_dir)?.is_empty() {
        return Ok(true);
    }
    if index::acknowledged::read_any(&root.join(index::DIR)).is_some() {
        return Err(corrupt!(
            "{} has an index but no log; restore {} from a backup",
            root.display(),
            log_dir.display()
        ));
    }
    let is_ours =
        |name: &&String| [log::DIR, lock::FILE, "lost+found"].contains(&name.as_str()) || name.starts_with(".DS_");
    match names.iter().find(|name| !is_ours(name)) {
        Some(name) => Err(invalid!(
            "{} is not a VintageDB store, and holds other files such as {name:?}; give a store's path or a new one",
            root.display()
        )),
        None => Ok(false),
    }
}

/// The absolute path of the store at `path`.
pub(crate) fn existing_root(path: &Path) -> Result<PathBuf> {
    let root = std::path::absolute(path).at(path)?;
    if holds_store(&root)? {
        Ok(root)
    } else {
        Err(not_found!("there is no store at {}; check the path", path.display()))
    }
}

/// Creates an empty store with this id, unless `root` holds a store.
pub(crate) fn create_missing(root: &Path, options: &OpenOptions, id: StoreId) -> Result<()> {
    if !holds_store(root)? {
        let (disk, log_dir) = (&*options.disk, root.join(log::DIR));
        disk::ensure_dir(disk, root)?;
        let _lock = WriteLock::take(root, options.timeout)?;
        if !holds_store(root)? {
            disk::ensure_dir(disk, &log_dir)?;
            log::create_segment(disk, &log_dir, SegmentHeader { store: id, base: 0 })?;
        }
    }
    Ok(())
}

/// The absolute path of the store at `path`, which is created where the options allow.
pub(super) fn root(path: &Path, options: &OpenOptions) -> Result<PathBuf> {
    if path.as_os_str().is_empty() {
        return Err(invalid!("the store's path is empty; name a directory"));
    }
    if path.to_string_lossy().contains("://") {
        return Err(invalid!("{} is a URL, and a store is a local directory; give its path", path.display()));
    }
    if options.create && !options.read_only {
        create_missing(&std::path::absolute(path).at(path)?, options, new_store_id())?;
    }
    existing_root(path)
}

fn new_store_id() -> StoreId {
    (u128::from(unique_number()) << 64 | u128::from(unique_number())).to_le_bytes()
}
