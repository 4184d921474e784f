//! `salvage`: a new store of all that is provably intact in a damaged one.
//!
//! The `salvager` copies each item that the log still has, unless it builds on something that is lost.
//! Where the index is sound, it takes what is missing from that `evidence`.

mod evidence;
mod losses;
mod packs;
mod salvager;
mod sound_items;
mod standing;

use std::path::Path;

use super::damaged::Damaged;
use super::rewrite::NewStore;
use crate::{OpenOptions, Result, Store};
use evidence::Evidence;
use salvager::Salvager;

/// What [`Store::salvage`] made.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Salvage {
    /// Commits in the new store, which keep their numbers.
    pub commits: u64,
    /// Each thing that the new store lacks, and why.
    pub losses: Vec<String>,
}

impl Store {
    /// Copies all that is provably intact in the store at `path` into a new one, and lists what is
    /// not. It uses the index where that is sound, and leaves the original untouched.
    pub fn salvage(path: impl AsRef<Path>, destination: impl AsRef<Path>) -> Result<Salvage> {
        salvage_with(path.as_ref(), destination.as_ref(), OpenOptions::new())
    }
}

/// The same for stores that are opened with these options.
pub fn salvage_with(path: &Path, destination: &Path, options: OpenOptions) -> Result<Salvage> {
    let store = Damaged::open(path, &options, None)?;
    let new = NewStore::beside(destination, &store.state.files, &options)?;
    let evidence = Evidence::find(path, &store, &options);
    let mut salvager = Salvager::new(&store.state, evidence, &new);
    let mut last = store.acknowledged;
    let at_end = store.log().for_each_remains(|remains| {
        last = last.max(remains.number);
        match store.was_committed(&remains) || salvager.has_evidence_of(remains.number) {
            true => salvager.copy_commit(&remains),
            false => Ok(()),
        }
    })?;
    let mut losses = salvager.finish(last)?;
    if last == 0 {
        let unread = |flaw| format!("whatever the log held, since no frame of it is sound: {flaw}");
        losses.extend(at_end.iter().map(unread));
    }
    let commits = new.commits()?;
    new.finish(destination)?;
    Ok(Salvage { commits, losses })
}
