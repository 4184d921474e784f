//! Making a vintage stop counting, by a revert or a replacement, and making it count again.

use std::collections::BTreeMap;

use super::{Applier, NamedSymbol};
use crate::Result;
use crate::schema::keys::{BundledVintagesKey, TipKey};
use crate::schema::{LibraryEntry, Mode, NEWEST, Place, Span, Status, Tie, Tip, VintageEntry};
use crate::series::pages::Edit;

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
        // The newest first, so that each has the fewest later vintages to repair.
        for one in stored.iter().rev() {
            match one.bundled {
                Some(count) => self.revert_bundled(named, one.version, count)?,
                None => self.revert_vintage(named, commit, one.version)?,
            }
        }
        let derived = self.derive_symbol(&symbol, library.mode)?;
        tip.commit = self.commit();
        self.bind(library, name, Some(derived));
        self.0.put(&TipKey { symbol: symbol.id }, &tip);
        Ok(())
    }

    /// Reverts one vintage of a commit, and brings back those that it replaced.
    fn revert_vintage(&mut self, named: NamedSymbol, commit: u64, version: u64) -> Result<()> {
        let id = named.symbol.id;
        let entry = self.reader().vintage(id, version)?;
        let place = entry.place;
        let has_replaced = entry.is_live(NEWEST) && entry.tie == Tie::Replaces;
        self.set_status(named, entry, Status::Reverted)?;
        if !has_replaced {
            return Ok(());
        }
        // What counts at an as_of is the last vintage that replaces, and the further ones after it.
        let mut returning = Vec::new();
        for earlier in self
            .reader()
            .vintages(id, Place::before(place.as_of), place)
        {
            let earlier = earlier?;
            if earlier.commit == commit || earlier.status(NEWEST) != Some(Status::Replaced) {
                continue;
            }
            if earlier.tie == Tie::Replaces {
                returning.clear();
            }
            returning.push(earlier);
        }
        for earlier in returning {
            self.set_status(named, earlier, Status::Live)?;
        }
        Ok(())
    }

    /// Reverts the vintages that a bundle's record stored, with one edit of each page.
    fn revert_bundled(&mut self, named: NamedSymbol, version: u64, count: u32) -> Result<()> {
        let symbol = named.symbol.id;
        let versions = version..=version + u64::from(count) - 1;
        let VintageEntry {
            place: first,
            reconstructed,
            ..
        } = self.reader().vintage(symbol, version)?;
        let mut vintages = Vec::with_capacity(count as usize);
        for vintage in self.reader().vintages(symbol, first, Place::LAST) {
            let vintage = vintage?;
            if versions.contains(&vintage.place.version) {
                vintages.push(vintage);
            }
            if vintages.len() == count as usize {
                break;
            }
        }
        let last = vintages.last().map_or(first, |vintage| vintage.place);
        let spans = vintages.iter().filter_map(|vintage| vintage.span);
        let span = spans.reduce(|all, span| span.joined(Some(all)));

        let key = BundledVintagesKey { symbol, first };
        let held = self.reader().entries().get(&key)?;
        if let Some(mut whole) = held.filter(|entry| entry.bundle.last == last) {
            whole.bundle.withdrawn_by = Some(self.commit());
            self.0.put(&key, &whole);
            // Only those whose status has changed have entries of their own.
            vintages.retain(|vintage| !vintage.changes.is_empty());
        }
        for mut vintage in vintages {
            vintage.changes.push((self.commit(), Status::Reverted));
            self.put_vintage(symbol, &vintage);
        }

        let pages = self.reader().pages(symbol, span.unwrap_or(Span::ALL))?;
        let fields = named.symbol.fields();
        let mut editor = self.editor(symbol, named.library.mode, &fields, first, reconstructed);
        for (id, page) in pages {
            editor.withdraw_through(id, page, last)?;
        }
        Ok(())
    }

    /// Withdraws the vintages that a new one replaces, and returns them.
    pub(super) fn replace_same_as_of(
        &mut self,
        named: NamedSymbol,
        tip: Tip,
        new: &VintageEntry,
    ) -> Result<Vec<VintageEntry>> {
        let start = Place::before(new.place.as_of);
        if tip.newest < Some(start) || new.tie == Tie::LiesOver {
            return Ok(Vec::new());
        }
        let id = named.symbol.id;
        let replaced = self.reader().live_vintages(id, start, new.place, NEWEST)?;
        for vintage in replaced.iter().rev() {
            self.set_status(named, vintage.clone(), Status::Replaced)?;
        }
        Ok(replaced)
    }

    /// Changes whether a vintage counts, and edits its pages to match.
    fn set_status(
        &mut self,
        named: NamedSymbol,
        mut entry: VintageEntry,
        status: Status,
    ) -> Result<()> {
        let NamedSymbol {
            library,
            name,
            symbol,
        } = named;
        let was_live = entry.is_live(NEWEST);
        let is_live = status == Status::Live;
        // One that comes back states what it did just before a commit that replaced it.
        let last_live_at = entry.changes.first().map_or(0, |(commit, _)| commit - 1);
        entry.changes.push((self.commit(), status));
        self.put_vintage(symbol.id, &entry);
        if was_live == is_live {
            return Ok(());
        }
        let span = match entry.span {
            _ if library.mode == Mode::Replace => Span::ALL,
            Some(span) => span,
            None => return Ok(()),
        };

        let name_then = self
            .reader()
            .catalog()
            .name_at(symbol.id.0, name, last_live_at)?;
        let symbol_then = self
            .reader()
            .find_symbol(library, &name_then, last_live_at)?;
        let fields_then = symbol_then.unwrap_or_default().fields();
        let edit = if is_live {
            Edit::Reinstate {
                at: last_live_at,
                fields: &fields_then,
            }
        } else {
            Edit::Withdraw
        };
        let pages = self.reader().pages(symbol.id, span)?;
        let fields = symbol.fields();
        let mut editor = self.editor(
            symbol.id,
            library.mode,
            &fields,
            entry.place,
            entry.reconstructed,
        );
        for (id, page) in pages {
            editor.edit(id, page, edit)?;
        }
        Ok(())
    }
}
