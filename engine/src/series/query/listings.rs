//! The reads that list symbols, vintages and columns, and touch no row.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};

use super::provenance::provenance_table;
use super::reading::Reading;
use super::symbols::{kept_symbol, kept_symbols};
use crate::columns::BatchBuilder;
use crate::schema::{LibraryEntry, Mode, NEWEST, Place, Symbol, SymbolId};
use crate::series::column_names::SYMBOL;
use crate::series::reader::Reader;
use crate::{Result, Time};

const FIRST_AS_OF: &str = "first_as_of";

/// A symbol's vintages: provenance, `commit`, and the `rows_changed` at that commit. A degenerate
/// library lists none.
pub(super) fn vintages(
    reading: Reading,
    library: &LibraryEntry,
    name: &str,
) -> Result<RecordBatch> {
    let Reading {
        reader, selection, ..
    } = reading;
    let symbol = kept_symbol(reader, library, name, selection.at)?;
    let mut live = Vec::new();
    if library.mode != Mode::Degenerate {
        live = reader.live_vintages(symbol.id, Place::FIRST, selection.before, selection.at)?;
    }
    if selection.witnessed_only {
        live.retain(|entry| !entry.reconstructed);
    }
    let commits: Int64Array = live.iter().map(|entry| entry.commit as i64).collect();
    let changed: Int64Array = live.iter().map(|entry| entry.rows_changed as i64).collect();
    provenance_table(BatchBuilder::default(), &live)?
        .insert(2, "commit", Arc::new(commits))
        .with("rows_changed", Arc::new(changed))
        .finish()
}

/// One row of [`describe`].
struct Summary {
    name: String,
    /// Bars are not counted.
    vintages: Option<u64>,
    first_as_of: Option<i64>,
    last_as_of: Option<i64>,
    columns: String,
}

pub(super) fn describe(reading: Reading, library: &LibraryEntry) -> Result<RecordBatch> {
    let Reading {
        reader, selection, ..
    } = reading;
    let mut rows = Vec::new();
    for (name, symbol) in kept_symbols(reader, library, selection.at)? {
        let live = reader.live_vintages(symbol.id, Place::FIRST, Place::LAST, selection.at)?;
        rows.push(Summary {
            name,
            vintages: (library.mode != Mode::Degenerate).then_some(live.len() as u64),
            first_as_of: live.first().map(|entry| entry.place.as_of),
            last_as_of: live.last().map(|entry| entry.place.as_of),
            columns: list_columns(&symbol),
        });
    }
    BatchBuilder::default()
        .texts(SYMBOL, rows.iter().map(|row| &row.name))
        .numbers("vintages", rows.iter().map(|row| row.vintages))
        .times(FIRST_AS_OF, rows.iter().map(|row| row.first_as_of))
        .times("last_as_of", rows.iter().map(|row| row.last_as_of))
        .texts("columns", rows.iter().map(|row| &row.columns))
        .finish()
}

fn list_columns(symbol: &Symbol) -> String {
    let fields = symbol.columns.iter().map(|column| &column.field);
    let described: Vec<String> = fields
        .map(|field| format!("{}: {}", field.name, field.ty))
        .collect();
    described.join(", ")
}

pub(super) fn known_symbols(reading: Reading, library: &LibraryEntry) -> Result<RecordBatch> {
    let at = reading.selection.at;
    let as_of = reading.options.as_of.map_or(i64::MAX, Time::nanos);
    let mut names = Vec::new();
    let mut first_as_ofs = Vec::new();
    for (name, symbol) in kept_symbols(reading.reader, library, at)? {
        if let Some(first) = first_as_of(reading.reader, symbol.id, at)?
            && first <= as_of
        {
            names.push(name);
            first_as_ofs.push(first);
        }
    }
    BatchBuilder::default()
        .texts(SYMBOL, names)
        .times(FIRST_AS_OF, first_as_ofs)
        .finish()
}

/// The as_of of the first vintage that counts at a commit.
fn first_as_of(reader: Reader, symbol: SymbolId, at: u64) -> Result<Option<i64>> {
    for vintage in reader.vintages(symbol, Place::FIRST, Place::LAST) {
        let vintage = vintage?;
        if vintage.is_live(at) {
            return Ok(Some(vintage.place.as_of));
        }
    }
    Ok(None)
}

pub(super) fn stored_columns(
    reader: Reader,
    library: &LibraryEntry,
) -> Result<BTreeSet<(String, String)>> {
    let mut stored = BTreeSet::new();
    for (_, symbol) in reader.symbols(library, NEWEST)? {
        for column in symbol.columns {
            stored.insert((column.field.name, column.field.ty.to_string()));
        }
    }
    Ok(stored)
}
