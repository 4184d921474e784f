//! Finding a store's directory, and making a new one.

use std::path::{Path, PathBuf};

use vintagedb_format::log::{SegmentHeader, StoreId};

use super::OpenOptions;
use crate::Result;
use crate::error::AtPath;
use crate::process::unique_number;
use crate::storage::lock::{self, WriteLock};
use crate::storage::{disk, index, log};

/// Whether a name may stand in a directory in which a store is yet to be made.
fn may_precede_a_store(name: &str) -> bool {
    [log::DIR, lock::FILE, "lost+found"].contains(&name) || name.starts_with(".DS_")
}

/// Whether `root` holds a store. What holds something else is an error.
fn holds_store(root: &Path) -> Result<bool> {
    let shown = root.display();
    if root.is_file() {
        return Err(invalid!(
            "{shown} is a file, and a store is a directory; give the store's path"
        ));
    }
    // Listed first: a store that another process is creating has its log before anything else.
    let names = disk::list(root)?;
    let log_dir = root.join(log::DIR);
    if log_dir.is_dir() && !log::segment_bases(&log_dir)?.is_empty() {
        return Ok(true);
    }
    if index::acknowledged::read_any(&root.join(index::DIR)).is_some() {
        return Err(corrupt!(
            "{shown} has an index but no log; restore {} from a backup",
            log_dir.display()
        ));
    }
    match names.iter().find(|name| !may_precede_a_store(name)) {
        Some(name) => Err(invalid!(
            "{shown} is not a VintageDB store, and holds other files such as {name:?}; give a \
             store's path or a new one"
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
        Err(not_found!(
            "there is no store at {}; check the path",
            path.display()
        ))
    }
}

/// Creates an empty store with this id, unless `root` holds a store.
pub(crate) fn create_missing(root: &Path, options: &OpenOptions, id: StoreId) -> Result<()> {
    if holds_store(root)? {
        return Ok(());
    }
    let disk = &*options.disk;
    disk::ensure_dir(disk, root)?;
    let _lock = WriteLock::take(root, options.timeout)?;
    // Another process may have held the lock to do the same.
    if holds_store(root)? {
        return Ok(());
    }
    let log_dir = root.join(log::DIR);
    disk::ensure_dir(disk, &log_dir)?;
    let header = SegmentHeader {
        format: options.format,
        store: id,
        base: 0,
    };
    log::create_segment(disk, &log_dir, header)
}

/// The absolute path of the store at `path`, which is created where the options allow.
pub(super) fn root(path: &Path, options: &OpenOptions) -> Result<PathBuf> {
    if path.as_os_str().is_empty() {
        return Err(invalid!("the store's path is empty; name a directory"));
    }
    if path.to_string_lossy().contains("://") {
        return Err(invalid!(
            "{} is a URL, and a store is a local directory; give its path",
            path.display()
        ));
    }
    if options.create && !options.read_only {
        create_missing(
            &std::path::absolute(path).at(path)?,
            options,
            new_store_id(),
        )?;
    }
    existing_root(path)
}

fn new_store_id() -> StoreId {
    (u128::from(unique_number()) << 64 | u128::from(unique_number())).to_le_bytes()
}
