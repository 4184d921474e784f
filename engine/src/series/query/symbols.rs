//! Finding the symbols that a read names.

use std::sync::Arc;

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
        if reading.vantage.horizon.is_some() {
            symbol = symbol.known_before(reading.vantage.bound());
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

/// A symbol, by its name or an instrument id, that a read can see.
pub(super) fn known_symbol(reading: Reading, library: &LibraryEntry, name: &str) -> Result<Symbol> {
    let Reading {
        reader, vantage, ..
    } = reading;
    if let Some(symbol) = reader.find_known_symbol(library, name, vantage)? {
        return Ok(symbol);
    }
    if let Some(instrument) = reader.catalog().find_instrument(name, vantage.at)?
        && instrument.library == library.name
        && let Some(symbol) = reader.find_known_symbol(library, &instrument.symbol, vantage)?
    {
        return Ok(symbol);
    }
    Err(reader.why_no_symbol(library, name, vantage)?)
}
