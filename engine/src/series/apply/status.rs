//! Making a vintage stop counting, by a revert or a replacement, and making it count again.

use std::collections::BTreeMap;

use vintagedb_format::log::Vintage;

use super::{Applier, NamedSymbol};
use crate::Result;
use crate::schema::keys::TipKey;
use crate::schema::{LibraryEntry, Mode, NEWEST, Place, Span, Status, Tip, VintageEntry, names};
use crate::series::pages::Edit;

impl Applier<'_> {
    /// Makes the vintages of a commit count as never stored.
    pub fn revert(&mut self, commit: u64, vintages: Vec<Vintage>) -> Result<()> {
        let mut by_symbol = BTreeMap::<(String, String), Vec<u64>>::new();
        for Vintage {
            library,
            symbol,
            version,
            ..
        } in vintages
        {
            by_symbol
                .entry((library, symbol))
                .or_default()
                .push(version);
        }
        for ((library, name), versions) in by_symbol {
            if let Some(library) = self.reader().catalog().find_library(&library, NEWEST)? {
                self.revert_symbol(&library, name, commit, &versions)?;
            }
        }
        Ok(())
    }

    fn revert_symbol(
        &mut self,
        library: &LibraryEntry,
        name: String,
        commit: u64,
        versions: &[u64],
    ) -> Result<()> {
        let then = self.reader().find_symbol(library, &name, commit)?;
        let now = self.reader().find_symbol(library, &name, NEWEST)?;
        // A symbol that was dropped since has nothing left to revert, even if its name is in use
        // again.
        let symbol = match (then, now) {
            (Some(then), Some(now)) if then.id == now.id => now,
            _ => return Ok(()),
        };
        let named = NamedSymbol {
            library,
            name: &name,
            symbol: &symbol,
        };
        // The newest first, so that each has the fewest later vintages to repair.
        for version in versions.iter().rev() {
            self.revert_vintage(named, commit, *version)?;
        }
        let derived = self.derive_symbol(symbol.id, library.mode)?;
        let mut tip = self.reader().tip(symbol.id)?;
        tip.commit = self.commit();
        self.bind(library, name, Some(derived));
        self.0.put(&TipKey { symbol: symbol.id }, &tip);
        Ok(())
    }

    /// Reverts one vintage of a commit, and brings back the one that it replaced.
    fn revert_vintage(&mut self, named: NamedSymbol, commit: u64, version: u64) -> Result<()> {
        let id = named.symbol.id;
        let entry = self.reader().vintage(id, version)?;
        let place = entry.place;
        let was_live = entry.is_live(NEWEST);
        self.set_status(named, entry, Status::Reverted)?;
        if !was_live || named.library.mode == Mode::Degenerate {
            return Ok(());
        }
        let mut replaced = None;
        for earlier in self
            .reader()
            .vintages(id, Place::before(place.as_of), place)
        {
            let earlier = earlier?;
            if earlier.commit != commit && earlier.status(NEWEST) == Some(Status::Replaced) {
                replaced = Some(earlier);
            }
        }
        if let Some(replaced) = replaced {
            self.set_status(named, replaced, Status::Live)?;
        }
        Ok(())
    }

    /// Withdraws the vintage that a new one replaces, if any, and returns its columns' names.
    pub(super) fn replace_same_as_of(
        &mut self,
        named: NamedSymbol,
        tip: Tip,
        place: Place,
    ) -> Result<Option<Vec<String>>> {
        let is_later_than_all = tip.newest.is_none_or(|newest| newest.as_of < place.as_of);
        if is_later_than_all || named.library.mode == Mode::Degenerate {
            return Ok(None);
        }
        let start = Place::before(place.as_of);
        let Some(replaced) =
            self.reader()
                .last_live_vintage(named.symbol.id, start, place, NEWEST)?
        else {
            return Ok(None);
        };
        let columns = names(&replaced.columns);
        self.set_status(named, replaced, Status::Replaced)?;
        Ok(Some(columns))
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

        let symbol_then = self.reader().find_symbol(library, name, last_live_at)?;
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
        let mut editor = self.editor(symbol.id, library.mode, &fields, &entry);
        for (id, page) in pages {
            editor.edit(id, page, edit)?;
        }
        Ok(())
    }
}
