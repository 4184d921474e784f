//! Finding the symbols that a read names.

use std::sync::Arc;

use vintagedb_format::{Column, Field};

use super::keys_to_read::KeysToRead;
use super::reading::Reading;
use crate::Result;
use crate::schema::{LibraryEntry, Mode, Place, Span, Symbol};
use crate::series::keys::{Numbering, as_key};
use crate::series::reader::Reader;
use crate::series::selection::Selection;
use crate::series::sweep::SymbolPages;

/// A symbol to read.
#[derive(Clone)]
pub(super) struct Series {
    /// What the caller called it.
    pub name: String,
    pub symbol: Symbol,
    pub mode: Mode,
    pub is_table: bool,
    /// `None` where it has none, or is not yet known.
    pub keys: Option<Arc<KeysToRead>>,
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
        let keys = KeysToRead::read(reading, library, &symbol)?.map(Arc::new);
        Ok(Self {
            name,
            symbol,
            mode,
            is_table,
            keys,
        })
    }

    /// What a pass over its rows in a span goes through, as known up to an as_of.
    pub fn pages(&self, reading: Reading, span: Span, last_as_of: i64) -> Result<SymbolPages> {
        let selection = Selection {
            span,
            ..reading.selection.known_by(last_as_of)
        };
        SymbolPages::new(reading.reader, &self.symbol, self.mode, selection)
    }

    /// The slot of the keys in each of some rows, or `None` where the read has no such keys.
    pub fn slots(
        &self,
        reader: Reader,
        given: &[(String, Column)],
        rows: &[usize],
    ) -> Result<Vec<Option<u64>>> {
        let Some(keys) = &self.keys else {
            return Ok(vec![given.is_empty().then_some(0); rows.len()]);
        };
        let typed = |((name, column), field): (&(String, Column), &Field)| {
            Ok((name.clone(), as_key(column.take(rows), field)?))
        };
        let own = given.iter().zip(&keys.fields).map(typed);
        let own: Result<Vec<_>> = own.collect();
        let slots = own.and_then(|own| Numbering::read(reader, &self.symbol)?.slots_of(&own));
        let slots = slots.map_err(|error| error.among_rows(rows))?;
        let is_read = |slot: &u64| match &keys.chosen {
            Some(chosen) => chosen.contains(*slot),
            None => keys.book.slots.contains(slot),
        };
        Ok(Vec::from_iter(
            slots.iter().map(|slot| is_read(slot).then_some(*slot)),
        ))
    }
}

impl Reading<'_> {
    /// As [`Self::series`], with `None` for a symbol that the library lacks.
    pub fn find_series(&self, library: &LibraryEntry, name: &str) -> Result<Option<Series>> {
        let symbol = find_known_symbol(*self, library, name)?;
        let series = symbol.map(|symbol| Series::new(*self, library, name.into(), symbol));
        series.transpose()
    }

    /// One symbol, by its name or an instrument id.
    pub fn series(&self, library: &LibraryEntry, name: &str) -> Result<Series> {
        let symbol = known_symbol(*self, library, name)?;
        Series::new(*self, library, name.into(), symbol)
    }

    /// The named symbols, or all of the library's.
    pub fn many_series(
        &self,
        library: &LibraryEntry,
        names: Option<&[&str]>,
    ) -> Result<Vec<Series>> {
        if let Some(names) = names {
            return names
                .iter()
                .map(|name| self.series(library, name))
                .collect();
        }
        let symbols = self.reader.known_symbols(library, self.vantage)?;
        let series = |(name, symbol)| Series::new(*self, library, name, symbol);
        symbols.map(|found| series(found?)).collect()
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
    match find_known_symbol(reading, library, name)? {
        Some(symbol) => Ok(symbol),
        None => Err((reading.reader).why_no_symbol(library, name, reading.vantage)?),
    }
}

/// The same, or `None`.
fn find_known_symbol(
    reading: Reading,
    library: &LibraryEntry,
    name: &str,
) -> Result<Option<Symbol>> {
    let Reading {
        reader, vantage, ..
    } = reading;
    if let Some(symbol) = reader.find_known_symbol(library, name, vantage)? {
        return Ok(Some(symbol));
    }
    match reader.catalog().find_instrument(name, vantage.at)? {
        Some(instrument) if instrument.library == library.name => {
            reader.find_known_symbol(library, &instrument.symbol, vantage)
        }
        _ => Ok(None),
    }
}
