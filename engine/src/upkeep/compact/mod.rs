//! `compact`: a new store without what was dropped or reverted.
//!
//! It reads the log twice. The survey finds out until which commit each item shows, and the
//! compactor then copies those that show now or at a pin: `series` and `panels` say how. In format 2
//! they also repack what came a little at a time. `estimate` says beforehand what will be left.

mod compactor;
mod estimate;
mod gaps;
mod panels;
mod series;
mod survey;

use std::path::Path;

use super::rewrite::NewStore;
use crate::schema::Recorder;
use crate::store::Draft;
use crate::{Result, Store};
pub(super) use compactor::Compactor;
pub(super) use estimate::Estimate;
pub(super) use survey::Survey;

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
    /// not found. [`Store::vacuum`] does the same in place.
    pub fn compact(
        &self,
        destination: impl AsRef<Path>,
        options: &CompactOptions,
    ) -> Result<Compaction> {
        self.read(|source| {
            let path = destination.as_ref();
            let new = NewStore::beside(path, &source.state().files, &self.open.options)?;
            let survey = Survey::of(source, options.discard_replaced_cells)?;
            let mut compactor = Compactor::new(source, &survey);
            compactor.copy_all(&new, new.store.open.files().log.id)?;
            new.finish(path)?;
            Ok(compactor.report())
        })
    }
}

/// Whether a new store is in a format that can be repacked.
fn repacks(draft: &Draft) -> Result<bool> {
    Ok(draft.format()? > 1)
}
