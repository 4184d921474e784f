//! Where a copy of a store may go.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::error::AtPath;

/// The absolute path of a destination. One that lies in the store at `root` is refused, since it
/// would be deleted or copied with it.
pub(super) fn outside(root: &Path, destination: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(destination).at(destination)?;
    let nearest_existing = path
        .ancestors()
        .find_map(|ancestor| ancestor.canonicalize().ok());
    if let Some(existing) = nearest_existing
        && let Ok(root) = root.canonicalize()
        && existing.starts_with(root)
    {
        return Err(invalid!(
            "{} is the store itself, or lies in it; give a destination outside it",
            path.display()
        ));
    }
    Ok(path)
}
