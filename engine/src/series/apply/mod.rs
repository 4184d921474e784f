//! What the series records of a commit do to the index.
//!
//! `vintage` applies a new vintage and its rows, `bundle` many at once, with `open_bundle` for a
//! symbol's last, and `status` makes one stop counting or count again.

mod bundle;
mod open_bundle;
mod status;
mod vintage;

use vintagedb_format::Field;

use super::pages::{Editor, PageWriter};
use super::reader::Reader;
use crate::Result;
use crate::schema::keys::{FetchKey, SeriesKeys, SymbolKey, VintageKey};
use crate::schema::{
    EntriesMut, LibraryEntry, Mode, NEWEST, Place, Status, Symbol, SymbolId, VintageEntry, names,
};
pub(crate) use status::Stored;
pub(crate) use vintage::OpenVintage;

/// A symbol, with where the catalog has it.
#[derive(Clone, Copy)]
struct NamedSymbol<'a> {
    library: &'a LibraryEntry,
    name: &'a str,
    symbol: &'a Symbol,
}

/// Writes the series entries for the commit that is being applied.
pub(crate) struct Applier<'a>(EntriesMut<'a, SeriesKeys>);

impl<'a> Applier<'a> {
    pub fn new(entries: EntriesMut<'a, SeriesKeys>) -> Self {
        Self(entries)
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(self.0.state())
    }

    fn commit(&self) -> u64 {
        self.0.state().next_commit()
    }

    /// Makes a symbol's name stand for nothing.
    pub fn drop_symbol(&mut self, library: &str, symbol: &str) -> Result<()> {
        if let Some(library) = self.reader().catalog().find_library(library, NEWEST)? {
            self.bind(&library, symbol.into(), None);
        }
        Ok(())
    }

    /// Notes a ruled load of a library.
    pub fn fetch(&mut self, library: &str, fetched_at: i64) -> Result<()> {
        let commit = self.commit();
        let key = FetchKey {
            library: self.reader().catalog().library(library, NEWEST)?.id,
            fetched_at,
            commit,
        };
        self.0.put(&key, &commit);
        Ok(())
    }

    /// Forgets a ruled load of an earlier commit.
    pub fn revert_fetch(&mut self, commit: u64, library: &str, fetched_at: i64) -> Result<()> {
        if let Some(library) = self.reader().catalog().find_library(library, commit)? {
            self.0.delete(&FetchKey {
                library: library.id,
                fetched_at,
                commit,
            });
        }
        Ok(())
    }

    /// Works a symbol's entry out from all its vintages. A replaced vintage keeps its say in the
    /// types, so that it fits when a revert brings it back.
    fn derive_symbol(&self, id: SymbolId, mode: Mode) -> Result<Symbol> {
        let mut symbol = Symbol::new(id);
        let mut last_shown = None;
        for vintage in self.reader().vintages(id, Place::FIRST, Place::LAST) {
            let vintage = vintage?;
            let is_reverted = vintage.status(NEWEST) == Some(Status::Reverted);
            if is_reverted || last_shown.as_ref() == Some(&vintage.columns) {
                continue;
            }
            symbol.widen(&vintage.columns)?;
            if vintage.is_live(NEWEST) {
                symbol.show_newest(mode, vintage.place, names(&vintage.columns));
                last_shown = Some(vintage.columns);
            }
        }
        Ok(symbol)
    }

    fn editor<'b>(
        &'b mut self,
        symbol: SymbolId,
        mode: Mode,
        fields: &'b [Field],
        place: Place,
        reconstructed: bool,
    ) -> Editor<'b, 'a> {
        Editor {
            pages: PageWriter::new(&mut self.0, fields),
            symbol,
            mode,
            place,
            reconstructed,
        }
    }

    /// Makes a name stand for a symbol, or for nothing, from this commit on.
    fn bind(&mut self, library: &LibraryEntry, name: String, symbol: Option<Symbol>) {
        let key = SymbolKey {
            library: library.id,
            name,
            since: self.0.since_now(),
        };
        self.0.put(&key, &symbol);
    }

    fn put_vintage(&mut self, symbol: SymbolId, entry: &VintageEntry) {
        self.0.put(
            &VintageKey {
                symbol,
                place: entry.place,
            },
            entry,
        );
    }
}
