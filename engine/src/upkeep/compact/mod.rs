//! `compact`: a new store without what was dropped or reverted.
//!
//! It reads the log twice. The survey finds out until which commit each item shows, and the
//! compactor then copies those that show now or at a pin.

mod compactor;
mod survey;

use std::path::Path;

use super::rewrite::{NewStore, for_each_item};
use crate::store::View;
use crate::{Result, Store, interrupt};
use compactor::Compactor;
use survey::Survey;

options! {
    /// What [`Store::compact`] leaves out, beyond what was dropped or reverted.
    CompactOptions {
        /// Also leaves out the cells that panels have replaced or cut since the newest pin. Such a
        /// panel can then be read as it is now and at the pins, and not in between.
        discard_replaced_cells: bool,
    }
}

/// What [`Store::compact`] made.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Compaction {
    /// Commits in the new store, which keep their numbers.
    pub commits: u64,
    /// Vintages left out.
    pub vintages_discarded: u64,
    /// Panel changes left out, or left without their cells.
    pub panel_changes_discarded: u64,
}

impl Store {
    /// Writes a new store without what was dropped or reverted, and leaves this one untouched.
    ///
    /// Commits keep their numbers, and every pin reads as it does here. History that is left out is
    /// not found.
    pub fn compact(
        &self,
        destination: impl AsRef<Path>,
        options: &CompactOptions,
    ) -> Result<Compaction> {
        self.read(|source| {
            let new = NewStore::create(&self.open.files, destination.as_ref(), &self.open.options)?;
            let report = copy_commits(source, &new, options)?;
            new.finish()?;
            Ok(report)
        })
    }
}

fn copy_commits(source: &View, new: &NewStore, options: &CompactOptions) -> Result<Compaction> {
    let mut compactor = Compactor::new(source, Survey::of(source)?);
    if options.discard_replaced_cells {
        compactor.flatten_panels()?;
    }
    let commits = source.commit();
    for number in 1..=commits {
        interrupt::progress(number as usize, commits as usize)?;
        let commit = source.catalog().read_commit(number)?;
        new.commit(commit.committed_at, |transaction| {
            let draft = transaction.draft()?;
            for_each_item(&commit, |item| compactor.copy(draft, number, item))
        })?;
    }
    Ok(Compaction {
        commits,
        vintages_discarded: compactor.vintages_discarded,
        panel_changes_discarded: compactor.panel_changes_discarded,
    })
}
