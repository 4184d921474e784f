//! What the series records of a commit do to the index.
//!
//! `vintage` applies a new vintage and its rows, `bundle` many at once, with `open_bundle` for a
//! symbol's last, `status` makes vintages stop counting or count again, and `revert` chooses those.

mod bundle;
mod census;
mod columns;
mod extent;
mod keys;
mod open_bundle;
mod revert;
mod status;
mod tip;
mod vintage;

use vintagedb_format::{Field, RowId, log};

use super::metadata;
use super::pages::{Editor, PageWriter, Streaks};
use super::reader::Reader;
use crate::Result;
use crate::names::check_name;
use crate::schema::keys::{
    ColumnHistoryKey, FetchKey, FrontierKey, MetadataKey, SeriesKeys, SymbolKey, VintageKey,
};
use crate::schema::{
    EntriesMut, Frontier, LibraryEntry, MetadataEntry, Mode, NEWEST, StoredSymbol, Symbol,
    SymbolId, Tip, VintageEntry,
};
pub(crate) use bundle::may_be_repacked;
pub(super) use bundle::only_adds_rows;
use census::Census;
pub(crate) use revert::Stored;
pub(crate) use vintage::OpenVintage;

/// A symbol, with where the catalog has it.
#[derive(Clone, Copy)]
struct NamedSymbol<'a> {
    library: &'a LibraryEntry,
    name: &'a str,
    symbol: &'a Symbol,
}

/// What the records of a commit leave to be done once, at its end. A clone is cheap.
#[derive(Clone, Default)]
pub(crate) struct Postponed {
    streaks: Streaks,
    census: Census,
}

/// Writes the series entries for the commit that is being applied.
pub(crate) struct Applier<'a> {
    entries: EntriesMut<'a, SeriesKeys>,
    postponed: &'a mut Postponed,
}

impl<'a> Applier<'a> {
    pub fn new(entries: EntriesMut<'a, SeriesKeys>, postponed: &'a mut Postponed) -> Self {
        Self { entries, postponed }
    }

    /// To be called after the commit's last record.
    pub fn finish(&mut self) -> Result<()> {
        for (symbol, (mode, fields)) in self.postponed.streaks.symbols() {
            let tip = self.reader().tip(symbol)?;
            self.close_open_bundle_of(symbol, &fields, mode, tip)?;
        }
        let Postponed { streaks, census } = std::mem::take(self.postponed);
        streaks.finish(&mut self.entries)?;
        census.finish(&mut self.entries)
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(self.entries.state())
    }

    fn commit(&self) -> u64 {
        self.entries.state().next_commit()
    }

    /// Makes a symbol's name stand for nothing.
    pub fn drop_symbol(&mut self, library: &str, symbol: &str) -> Result<()> {
        if let Some(library) = self.reader().catalog().find_library(library, NEWEST)? {
            self.rebind(&library, symbol, None)?;
        }
        Ok(())
    }

    /// Makes a name stand for the symbol that another stood for, if any. Returns its id.
    pub fn move_symbol(&mut self, library: &str, from: &str, to: &str) -> Result<Option<u64>> {
        check_name("symbol", to)?;
        let Some(library) = self.reader().catalog().find_library(library, NEWEST)? else {
            return Ok(None);
        };
        let held = self.rebind(&library, from, None)?;
        let id = held.as_ref().map(|held| held.id.0);
        self.rebind(&library, to, held)?;
        Ok(id)
    }

    /// Stores a change to the metadata of a library or a symbol.
    pub fn metadata(&mut self, record: log::Metadata) -> Result<()> {
        metadata::parse(&record.json)?;
        let library = self.reader().catalog().library(&record.library, NEWEST)?;
        let mut id = library.id.0;
        if let Some(name) = record.symbol {
            // Compaction may have left out all its vintages.
            let (held, _) = tip::symbol_and_tip(self.reader(), &library, &name)?;
            let symbol = self.held_or_new(&held)?;
            id = symbol.id.0;
            if held.is_none() {
                self.bind(&library, name, None, Some(symbol))?;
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
        self.entries
            .put(&MetadataKey { id, commit, number }, &entry);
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
            self.entries.put(&found.key()?, &entry);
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
        self.entries.put(&key, &commit);
        Ok(())
    }

    /// Forgets a ruled load of an earlier commit.
    pub fn revert_fetch(&mut self, commit: u64, library: &str, fetched_at: i64) -> Result<()> {
        if let Some(library) = self.reader().catalog().find_library(library, commit)? {
            self.entries.delete(&FetchKey {
                library: library.id,
                fetched_at,
                commit,
            });
        }
        Ok(())
    }

    fn editor<'b>(
        &'b mut self,
        symbol: SymbolId,
        mode: Mode,
        fields: &'b [Field],
    ) -> Editor<'b, 'a> {
        self.postponed.streaks.note_fields(symbol, fields);
        Editor {
            pages: PageWriter::new(&mut self.entries, fields),
            streaks: &mut self.postponed.streaks,
            symbol,
            mode,
        }
    }

    /// Makes a name stand for a symbol, or for nothing. Returns what it stood for.
    fn rebind(
        &mut self,
        library: &LibraryEntry,
        name: &str,
        symbol: Option<Symbol>,
    ) -> Result<Option<Symbol>> {
        let held = self.reader().find_symbol(library, name, NEWEST)?;
        self.bind(library, name.into(), held.as_ref(), symbol)?;
        Ok(held)
    }

    /// Makes a name that stood for `held` stand for a symbol, or for nothing, from this commit on.
    fn bind(
        &mut self,
        library: &LibraryEntry,
        name: String,
        held: Option<&Symbol>,
        symbol: Option<Symbol>,
    ) -> Result<()> {
        if held == symbol.as_ref() {
            return Ok(());
        }
        self.postponed
            .census
            .note(library.id, held, symbol.as_ref());
        let stored = symbol.map(|symbol| self.stored(symbol)).transpose()?;
        let key = SymbolKey {
            library: library.id,
            name,
            since: self.entries.since_now(),
        };
        self.entries.put(&key, &stored);
        Ok(())
    }

    /// A symbol as the catalog is to hold it, with its columns stored apart if they change often.
    fn stored(&mut self, symbol: Symbol) -> Result<StoredSymbol> {
        let most_changes = self.entries.state().tuning().listed_column_changes;
        if symbol.later_changes().count() <= most_changes {
            return Ok(StoredSymbol::Whole(symbol));
        }
        let key = ColumnHistoryKey { symbol: symbol.id };
        let mut history = self.reader().entries().get(&key)?.unwrap_or_default();
        history.set(&symbol, self.commit());
        self.entries.put(&key, &history);
        Ok(StoredSymbol::Apart {
            id: symbol.id,
            keys: symbol.keys,
        })
    }

    /// Notes how far a symbol had come before a commit, for reads at earlier ones, unless that is noted.
    fn note_frontier(&mut self, symbol: SymbolId, commit: u64, tip: Tip) -> Result<()> {
        let key = FrontierKey { symbol, commit };
        if let Some(newest) = tip.newest
            && self.reader().entries().get(&key)?.is_none()
        {
            let latest_id = tip.latest_id.unwrap_or(RowId::MIN);
            self.entries.put(&key, &Frontier { newest, latest_id });
        }
        Ok(())
    }

    fn put_vintage(&mut self, symbol: SymbolId, entry: &VintageEntry) {
        self.entries.put(
            &VintageKey {
                symbol,
                place: entry.place,
            },
            entry,
        );
    }
}
