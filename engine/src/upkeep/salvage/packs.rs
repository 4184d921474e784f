//! Finding the vintages of a damaged commit that are safe in a later one, where they were repacked.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use vintagedb_format::log::{Record, Target};

use crate::Result;
use crate::schema::{Catalog, VintageEntry};
use crate::upkeep::rewrite::symbol_target;

/// One record of repacked vintages.
struct Pack {
    first_commit: u64,
    versions: Range<u64>,
}

type BySymbol = HashMap<Target, Vec<Pack>>;

/// The packs of the commits that have been asked about. A damaged commit has none.
#[derive(Default)]
pub(super) struct SoundPacks(RefCell<HashMap<u64, BySymbol>>);

impl SoundPacks {
    /// Whether a commit holds a vintage of this symbol.
    pub fn has(
        &self,
        catalog: Catalog,
        commit: u64,
        target: &Target,
        vintage: &VintageEntry,
    ) -> bool {
        let mut by_commit = self.0.borrow_mut();
        let read = || read_packs(catalog, commit).unwrap_or_default();
        let packs = by_commit.entry(commit).or_insert_with(read).get(target);
        // A later symbol of the same name has the same versions.
        packs.into_iter().flatten().any(|pack| {
            pack.first_commit <= vintage.commit && pack.versions.contains(&vintage.place.version)
        })
    }
}

fn read_packs(catalog: Catalog, commit: u64) -> Result<BySymbol> {
    let mut packs = BySymbol::new();
    catalog.read_commit(commit)?.for_each_record(|_, record| {
        let Record::Repacked(repacked) = record else {
            return Ok(());
        };
        let first_commit = repacked
            .commits
            .to_vec()?
            .first()
            .map_or(0, |it| *it as u64);
        for symbol in &repacked.bundle.symbols {
            let target = symbol_target(&repacked.bundle.library, &symbol.name);
            let versions = symbol.version..symbol.version + u64::from(symbol.vintages);
            packs.entry(target).or_default().push(Pack {
                first_commit,
                versions,
            });
        }
        Ok(())
    })?;
    Ok(packs)
}
