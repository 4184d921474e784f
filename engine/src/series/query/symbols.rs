//! Finding the symbols that a read names.

use std::sync::Arc;

use vintagedb_format::log::Target;

use super::keyed::SeriesKeys;
use super::reading::Reading;
use crate::Result;
use crate::schema::{LibraryEntry, Mode, Place, Symbol, names};
use crate::series::reader::Reader;

/// A symbol to read.
#[derive(Clone)]
pub(super) struct Series {
    /// What the caller called it.
    pub name: String,
    pub symbol: Symbol,
    pub mode: Mode,
    pub is_table: bool,
    /// `None` where it has none, or is not yet known.
    pub keys: Option<Arc<SeriesKeys>>,
}

impl Series {
    /// The symbol with the columns that the selected vintages show.
    pub fn new(
        reading: Reading,
        library: &LibraryEntry,
        name: String,
        mut symbol: Symbol,
    ) -> Result<Self> {
        let Reading {
            reader, selection, ..
        } = reading;
        let LibraryEntry { mode, is_table, .. } = *library;
        if selection.witnessed_only {
            let live = reader.live_vintages(symbol.id, Place::FIRST, Place::LAST, selection.at)?;
            let witnessed = live.iter().filter(|vintage| !vintage.reconstructed);
            let columns = witnessed.map(|vintage| (vintage.place, names(&vintage.columns)));
            symbol = symbol.shown_by(mode, columns);
        }
        let keys = SeriesKeys::read(reading, library, &symbol)?.map(Arc::new);
        Ok(Self {
            name,
            symbol,
            mode,
            is_table,
            keys,
        })
    }
}

/// A symbol, by its name or an instrument id, whose history at this commit is all there.
pub(super) fn kept_symbol(
    reader: Reader,
    library: &LibraryEntry,
    name: &str,
    at: u64,
) -> Result<Symbol> {
    reader.check_symbol_kept(&library.name, name, at)?;
    let missing = match reader.symbol(library, name, at) {
        Ok(symbol) => return Ok(symbol),
        Err(error) => error,
    };
    if let Some(instrument) = reader.catalog().find_instrument(name, at)?
        && instrument.library == library.name
        && reader
            .find_symbol(library, &instrument.symbol, at)?
            .is_some()
    {
        reader.check_symbol_kept(&library.name, &instrument.symbol, at)?;
        return reader.symbol(library, &instrument.symbol, at);
    }
    Err(missing)
}

/// The symbols of a library whose history at this commit is all there, by name.
pub(super) fn kept_symbols(
    reader: Reader,
    library: &LibraryEntry,
    at: u64,
) -> Result<Vec<(String, Symbol)>> {
    let target = || Target::Library(library.name.clone());
    reader.catalog().check_kept(target, at)?;
    reader.symbols(library, at)
}
