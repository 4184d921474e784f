//! Which libraries, tables and symbols a vantage shows.

use vintagedb_format::log::Target;

use super::TABLE_SYMBOL;
use super::reader::Reader;
use crate::schema::{LibraryEntry, Symbol, Vantage, not_known};
use crate::{ErrorKind, Result};

impl<'a> Reader<'a> {
    /// A library's symbols by name. Discarded history is an error.
    pub fn known_symbols(
        self,
        library: &LibraryEntry,
        vantage: Vantage,
    ) -> Result<impl Iterator<Item = Result<(String, Symbol)>> + use<'a>> {
        let target = || Target::Library(library.name.clone());
        self.catalog().check_kept(target, vantage.at)?;
        let is_hidden = move |(_, symbol): &(String, Symbol)| !is_known(symbol, vantage);
        let all = self.symbol_entries(library, vantage.at);
        Ok(all.filter(move |found| !found.as_ref().is_ok_and(is_hidden)))
    }

    /// One of them.
    pub fn find_known_symbol(
        self,
        library: &LibraryEntry,
        name: &str,
        vantage: Vantage,
    ) -> Result<Option<Symbol>> {
        self.check_symbol_kept(&library.name, name, vantage.at)?;
        let symbol = self.find_symbol(library, name, vantage.at)?;
        Ok(symbol.filter(|symbol| is_known(symbol, vantage)))
    }

    /// Under a horizon, a library is known from its first vintage on.
    fn knows(self, library: &LibraryEntry, vantage: Vantage) -> Result<bool> {
        if library.is_table {
            let rows = self.find_known_symbol(library, TABLE_SYMBOL, vantage);
            // One whose history is discarded there had rows, though nothing says since when.
            return Ok((is_not_found(&rows) && vantage.horizon.is_none()) || rows?.is_some());
        }
        if vantage.horizon.is_none() {
            return Ok(true);
        }
        let first = self.known_symbols(library, vantage)?.next();
        Ok(first.transpose()?.is_some())
    }

    /// The libraries that are no tables, by name.
    pub fn known_libraries(self, vantage: Vantage) -> Result<Vec<LibraryEntry>> {
        self.those_known(self.catalog().series_libraries(vantage.at)?, vantage)
    }

    /// The tables, by name.
    pub fn known_tables(self, vantage: Vantage) -> Result<Vec<LibraryEntry>> {
        let mut all = self.catalog().libraries(vantage.at)?;
        all.retain(|entry| entry.is_table);
        self.those_known(all, vantage)
    }

    fn those_known(self, all: Vec<LibraryEntry>, vantage: Vantage) -> Result<Vec<LibraryEntry>> {
        let mut known = Vec::new();
        for entry in all {
            if self.knows(&entry, vantage)? {
                known.push(entry);
            }
        }
        Ok(known)
    }

    /// A library to read from. It may have no known symbol, which would take a search to tell.
    pub fn library_to_read(self, name: &str, vantage: Vantage) -> Result<LibraryEntry> {
        let found = self.catalog().series_library(name, vantage.at);
        match vantage.horizon {
            Some(horizon) if is_not_found(&found) => {
                let known = self.known_libraries(vantage)?;
                Err(not_known("library", name, horizon, names(known)))
            }
            _ => found,
        }
    }

    /// The library or the table of a name, if it is known.
    pub fn find_known(self, name: &str, vantage: Vantage) -> Result<Option<LibraryEntry>> {
        match self.catalog().find_library(name, vantage.at)? {
            Some(entry) if self.knows(&entry, vantage)? => Ok(Some(entry)),
            _ => Ok(None),
        }
    }

    pub fn known_library(self, name: &str, vantage: Vantage) -> Result<LibraryEntry> {
        let library = self.library_to_read(name, vantage)?;
        match vantage.horizon {
            Some(horizon) if !self.knows(&library, vantage)? => {
                let known = self.known_libraries(vantage)?;
                Err(not_known("library", name, horizon, names(known)))
            }
            _ => Ok(library),
        }
    }

    pub fn known_table(self, name: &str, vantage: Vantage) -> Result<LibraryEntry> {
        let Some(horizon) = vantage.horizon else {
            return self.table(name, vantage.at);
        };
        match self.find_known(name, vantage)? {
            Some(table) if table.is_table => Ok(table),
            _ => {
                let known = self.known_tables(vantage)?;
                Err(not_known("table", name, horizon, names(known)))
            }
        }
    }
}

fn is_known(symbol: &Symbol, vantage: Vantage) -> bool {
    symbol.shown(vantage.bound()).is_some()
}

fn is_not_found<T>(result: &Result<T>) -> bool {
    matches!(result, Err(error) if error.kind() == ErrorKind::NotFound)
}

fn names(entries: Vec<LibraryEntry>) -> impl Iterator<Item = String> {
    entries.into_iter().map(|entry| entry.name)
}
