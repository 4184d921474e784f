//! Reverting what a commit stored of each symbol, and bringing back what it replaced.

use std::collections::BTreeMap;

use super::columns::{RevertedAlike, derive_symbol};
use super::status::{StatusChange, WithdrawnBundle};
use super::{Applier, NamedSymbol};
use crate::Result;
use crate::schema::keys::{BundledVintagesKey, TipKey};
use crate::schema::{
    LibraryEntry, NEWEST, Place, Places, Span, Status, Symbol, SymbolId, Tie, VintageEntry,
};

/// What one record stored of one symbol.
pub(crate) struct Stored {
    pub library: String,
    pub symbol: String,
    pub version: u64,
    /// The number of vintages, where the record is a bundle.
    pub bundled: Option<u32>,
}

impl Applier<'_> {
    /// Makes the vintages of a commit count as never stored.
    pub fn revert(&mut self, commit: u64, stored: &[Stored]) -> Result<()> {
        let mut by_symbol = BTreeMap::<(&str, &str), Vec<&Stored>>::new();
        for one in stored {
            let names = (one.library.as_str(), one.symbol.as_str());
            by_symbol.entry(names).or_default().push(one);
        }
        for ((library, name), own) in by_symbol {
            let catalog = self.reader().catalog();
            let Some(then) = catalog.find_library(library, commit)? else {
                continue;
            };
            let now =
                catalog.find_library(&catalog.name_at(then.id.0, library, NEWEST)?, NEWEST)?;
            if let Some(library) = now.filter(|now| now.id == then.id) {
                self.revert_symbol(&library, name, commit, &own)?;
            }
        }
        Ok(())
    }

    fn revert_symbol(
        &mut self,
        library: &LibraryEntry,
        name_then: &str,
        commit: u64,
        stored: &[&Stored],
    ) -> Result<()> {
        let then = self
            .reader()
            .find_symbol(library, name_then, commit)?
            .unwrap_or_default();
        let name = self
            .reader()
            .catalog()
            .name_at(then.id.0, name_then, NEWEST)?;
        let now = self.reader().find_symbol(library, &name, NEWEST)?;
        // A symbol that was dropped since has nothing left to revert, even if its name is in use
        // again.
        let Some(symbol) = now.filter(|now| now.id == then.id) else {
            return Ok(());
        };
        let named = NamedSymbol {
            library,
            name: &name,
            symbol: &symbol,
        };
        let tip = self.reader().tip(symbol.id)?;
        let mut tip = self.close_open_bundle(&symbol, library.mode, tip)?;
        let mut changes = Vec::new();
        let mut bundles = Vec::new();
        for one in stored {
            match one.bundled {
                Some(count) => bundles.push(self.withdraw_bundle(symbol.id, one.version, count)?),
                None => changes.extend(self.reversal(symbol.id, commit, one.version)?),
            }
        }
        let withdrawn = changes.iter().filter(|it| it.entry.is_live(NEWEST)).count() as u64;
        let returned = changes.iter().filter(|it| it.is_return()).count() as u64;
        let withdrawn = withdrawn + bundles.iter().map(|bundle| bundle.live).sum::<u64>();
        tip.live = (tip.live + returned).saturating_sub(withdrawn);
        tip.commit = self.commit();
        self.entries.put(&TipKey { symbol: symbol.id }, &tip);

        self.change_statuses(named, &changes, &bundles)?;
        let after = self.symbol_after(named, &changes, &bundles)?;
        self.bind(library, name, Some(&symbol), Some(after))
    }

    /// What reverting one vintage of a commit does to it, and to those that it replaced.
    fn reversal(&self, symbol: SymbolId, commit: u64, version: u64) -> Result<Vec<StatusChange>> {
        let entry = self.reader().vintage(symbol, version)?;
        let place = entry.place;
        let mut changes = Vec::new();
        if entry.is_live(NEWEST) && entry.tie == Tie::Replaces {
            // What counts at an as_of is the last vintage that replaces, and the further ones after it.
            for earlier in self
                .reader()
                .vintages(symbol, Place::before(place.as_of), place)
            {
                let earlier = earlier?;
                if earlier.commit == commit || earlier.status(NEWEST) != Some(Status::Replaced) {
                    continue;
                }
                if earlier.tie == Tie::Replaces {
                    changes.clear();
                }
                changes.push(StatusChange {
                    entry: earlier,
                    status: Status::Live,
                });
            }
        }
        changes.push(StatusChange {
            entry,
            status: Status::Reverted,
        });
        Ok(changes)
    }

    /// Lists the vintages that a bundle's record stored as reverted. Their pages are yet to be edited.
    fn withdraw_bundle(
        &mut self,
        symbol: SymbolId,
        version: u64,
        count: u32,
    ) -> Result<WithdrawnBundle> {
        let versions = version..version + u64::from(count);
        let first = self.reader().vintage(symbol, version)?;
        let is_own = |vintage: &VintageEntry| versions.contains(&vintage.place.version);
        let later = self.reader().vintages(symbol, first.place, Place::LAST);
        let own = later.filter(|vintage| vintage.as_ref().map_or(true, is_own));
        let mut vintages: Vec<VintageEntry> = own.take(count as usize).collect::<Result<_>>()?;
        let last = vintages.last().map_or(first.place, |vintage| vintage.place);
        let withdrawn = WithdrawnBundle {
            places: Places {
                first: first.place,
                last,
            },
            span: Span::around(vintages.iter().map(|vintage| vintage.span)),
            live: vintages.iter().filter(|it| it.is_live(NEWEST)).count() as u64,
            columns: first.columns,
        };

        let first = first.place;
        let key = BundledVintagesKey { symbol, first };
        let held = self.reader().entries().get(&key)?;
        if let Some(mut whole) = held.filter(|entry| entry.bundle.last == last) {
            whole.bundle.withdrawn_by = Some(self.commit());
            self.entries.put(&key, &whole);
            // Only those whose status has changed have entries of their own.
            vintages.retain(|vintage| !vintage.changes.is_empty());
        }
        for mut vintage in vintages {
            vintage.changes.push((self.commit(), Status::Reverted));
            self.put_vintage(symbol, &vintage);
        }
        Ok(withdrawn)
    }

    /// A symbol's entry, once a revert has made these changes.
    fn symbol_after(
        &self,
        named: NamedSymbol,
        changes: &[StatusChange],
        bundles: &[WithdrawnBundle],
    ) -> Result<Symbol> {
        if let Some(reverted) = reverted_alike(changes, bundles)
            && let Some(symbol) = reverted.symbol_without(self.reader(), named.symbol)?
        {
            return Ok(symbol);
        }
        derive_symbol(self.reader(), named.symbol, named.library.mode)
    }
}

/// `None` where the reverted vintages differ in their columns.
fn reverted_alike<'a>(
    changes: &'a [StatusChange],
    bundles: &'a [WithdrawnBundle],
) -> Option<RevertedAlike<'a>> {
    let singles = changes.iter().filter(|change| !change.is_return());
    let singles = singles.map(|it| (Places::of_one(it.entry.place), &it.entry.columns));
    let mut all = singles.chain(bundles.iter().map(|it| (it.places, &it.columns)));
    let (mut places, columns) = all.next()?;
    let mut first_version = places.first.version;
    for (own_places, own_columns) in all {
        if own_columns != columns {
            return None;
        }
        places = own_places.joined(Some(places));
        first_version = first_version.min(own_places.first.version);
    }
    let returned = changes.iter().filter(|change| change.is_return());
    Some(RevertedAlike {
        first_version,
        as_ofs: places.first.as_of..=places.last.as_of,
        columns,
        returned: returned.map(|change| &*change.entry.columns).collect(),
    })
}
