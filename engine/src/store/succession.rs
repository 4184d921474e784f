//! Following a store to the log that a vacuum has put in the place of its old one.

use super::{OpenOptions, existing_root, recovery};
use crate::Result;
use crate::schema::Catalog;
use crate::storage::State;

/// The newest state of the log that has taken the place of the one that `held` is of. A log of
/// any other store is refused.
pub(super) fn successor(held: &State, options: &OpenOptions) -> Result<State> {
    let files = &held.files;
    if existing_root(&files.root).is_ok() {
        let state = recovery::open(&files.root, options, &files.notices)?;
        if succeeds(&state, held)? {
            return Ok(state);
        }
    }
    files.log.check_in_place().map(|()| held.clone())
}

/// A restored backup has the same id, and one that was written to has other clock times.
fn succeeds(new: &State, old: &State) -> Result<bool> {
    let commit = old.head.commit;
    Ok(new.files.log.id != old.files.log.id
        && new.head.commit >= commit
        && Catalog::new(new).commit_id(commit)? == Catalog::new(old).commit_id(commit)?)
}
