//! What the series records of a commit do to the index.
//!
//! `vintage` applies a new vintage and its rows, `bundle` many at once, with `open_bundle` for a
//! symbol's last, and `status` makes one stop counting or count again.

mod bundle;
mod keys;
mod open_bundle;
mod status;
mod vintage;

use vintagedb_format::{Field, log};

use super::metadata;
use super::pages::{Editor, PageWriter};
use super::reader::Reader;
use crate::Result;
use crate::names::check_name;
use crate::schema::keys::{FetchKey, MetadataKey, SeriesKeys, SymbolKey, VintageKey};
use crate::schema::{
    EntriesMut, LibraryEntry, MetadataEntry, Mode, NEWEST, Place, Status, Symbol, SymbolId,
    VintageEntry, names,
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

    /// Makes a name stand for the symbol that another stood for, if any. Returns its id.
    pub fn move_symbol(&mut self, library: &str, from: &str, to: &str) -> Result<Option<u64>> {
        check_name("symbol", to)?;
        let Some(library) = self.reader().catalog().find_library(library, NEWEST)? else {
            return Ok(None);
        };
        let held = self.reader().find_symbol(&library, from, NEWEST)?;
        let id = held.as_ref().map(|held| held.id.0);
        self.bind(&library, from.into(), None);
        self.bind(&library, to.into(), held);
        Ok(id)
    }

    /// Stores a change to the metadata of a library or a symbol.
    pub fn metadata(&mut self, record: log::Metadata) -> Result<()> {
        metadata::parse(&record.json)?;
        let library = self.reader().catalog().library(&record.library, NEWEST)?;
        let mut id = library.id.0;
        if let Some(name) = record.symbol {
            // Compaction may have left out all its vintages.
            let (held, _) = vintage::symbol_and_tip(self.reader(), &library, &name)?;
            let symbol = self.held_or_new(&held)?;
            id = symbol.id.0;
            if held.is_none() {
                self.bind(&library, name, Some(symbol));
            }
        }
        let commit = self.commit();
        let number = self
            .reader()
            .entries()
            .under::<MetadataKey>(&(id, commit))
            .count() as u64;
        let entry = MetadataEntry {
            as_of: record.as_of,
            json: record.json,
            reverted_by: None,
        };
        self.0.put(&MetadataKey { id, commit, number }, &entry);
        Ok(())
    }

    /// Makes the changes that a commit made to the metadata of a library or a symbol stop counting.
    pub fn revert_metadata(
        &mut self,
        commit: u64,
        library: &str,
        symbol: Option<&str>,
    ) -> Result<()> {
        let reader = self.reader();
        let library = reader.catalog().library(library, commit)?;
        let id = match symbol {
            Some(name) => {
                reader
                    .find_symbol(&library, name, commit)?
                    .unwrap_or_default()
                    .id
                    .0
            }
            None => library.id.0,
        };
        let changes = reader.entries().under::<MetadataKey>(&(id, commit));
        for found in changes.collect::<Result<Vec<_>>>()? {
            let mut entry = found.value()?;
            entry.reverted_by = Some(self.commit());
            self.0.put(&found.key()?, &entry);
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
    fn derive_symbol(&self, held: &Symbol, mode: Mode) -> Result<Symbol> {
        let mut symbol = held.emptied();
        let mut typing = Vec::new();
        let mut last_shown = None;
        for vintage in self.reader().vintages(symbol.id, Place::FIRST, Place::LAST) {
            let vintage = vintage?;
            if vintage.status(NEWEST) == Some(Status::Reverted) {
                continue;
            }
            if vintage.is_live(NEWEST) && last_shown.as_ref() != Some(&vintage.columns) {
                symbol.show_newest(mode, vintage.place, names(&vintage.columns));
                last_shown = Some(vintage.columns.clone());
            }
            typing.push((vintage.place.version, vintage.columns));
        }
        symbol.retype(typing);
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
