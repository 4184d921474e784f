//! Finding the symbols that a read names.

use std::sync::Arc;

use vintagedb_format::log::Target;

use super::keyed::SeriesKeys;
use super::reading::Reading;
use crate::Result;
use crate::schema::{LibraryEntry, Mode, Place, Symbol};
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
            symbol = as_witnessed(reader, symbol, mode, selection.at)?;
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

/// A symbol with the columns that its witnessed vintages alone show.
fn as_witnessed(reader: Reader, symbol: Symbol, mode: Mode, at: u64) -> Result<Symbol> {
    let tip = reader.tip(symbol.id)?;
    if !tip.has_reconstructed {
        return Ok(symbol);
    }
    let start = tip.first_witnessed.unwrap_or(Place::LAST);
    let end = reader.bound_at(symbol.id, Place::LAST, at)?;
    let live = reader.live_vintages(symbol.id, start, end, at);
    let witnessed = live.filter(|it| !it.as_ref().is_ok_and(|it| it.reconstructed));
    symbol.shown_by(mode, witnessed)
}

/// A symbol, by its name or an instrument id, whose history at this commit is all there.
pub(super) fn kept_symbol(
    reader: Reader,
    library: &LibraryEntry,
    name: &str,
    at: u64,
) -> Result<Symbol> {
    reader.check_symbol_kept(&library.name, name, at)?;
    if let Some(symbol) = reader
        .find_symbol(library, name, at)?
        .filter(Symbol::exists)
    {
        return Ok(symbol);
    }
    if let Some(instrument) = reader.catalog().find_instrument(name, at)?
        && instrument.library == library.name
        && reader
            .find_symbol(library, &instrument.symbol, at)?
            .is_some()
    {
        reader.check_symbol_kept(&library.name, &instrument.symbol, at)?;
        return reader.symbol(library, &instrument.symbol, at);
    }
    Err(reader.why_no_symbol(library, name, at)?)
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
