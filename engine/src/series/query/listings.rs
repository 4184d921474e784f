//! The reads that list symbols, vintages and columns, and touch no row.

use std::sync::Arc;

use arrow_array::{Int64Array, RecordBatch};
use glob::Pattern;
use serde_json::Value;

use super::provenance::provenance_table;
use super::reading::Reading;
use super::symbols::known_symbol;
use crate::columns::BatchBuilder;
use crate::schema::{LibraryEntry, Mode, Place, Symbol, SymbolId, VintageEntry};
use crate::series::column_names::SYMBOL;
use crate::series::metadata::{MetadataHistory, is_chosen};
use crate::series::options::SymbolOptions;
use crate::series::reader::Reader;
use crate::{Attributes, Result};

const FIRST_AS_OF: &str = "first_as_of";

/// The vintages of a symbol that a read sees, in as_of order.
pub(super) fn vintage_entries(
    reading: Reading,
    library: &LibraryEntry,
    name: &str,
) -> Result<Vec<VintageEntry>> {
    let Reading {
        reader, selection, ..
    } = reading;
    let symbol = known_symbol(reading, library, name)?;
    let end = reader.bound_at(symbol.id, selection.before, selection.at)?;
    let each = reader.live_vintages(symbol.id, Place::FIRST, end, selection.at);
    let mut live: Vec<VintageEntry> = each.collect::<Result<_>>()?;
    if selection.witnessed_only {
        live.retain(|entry| !entry.reconstructed);
    }
    Ok(live)
}

/// A symbol's vintages: provenance, `commit`, and the `rows_changed` at that commit. A degenerate
/// library lists none.
pub(super) fn vintages(
    reading: Reading,
    library: &LibraryEntry,
    name: &str,
) -> Result<RecordBatch> {
    let live = match library.mode {
        Mode::Degenerate => known_symbol(reading, library, name).map(|_| Vec::new())?,
        _ => vintage_entries(reading, library, name)?,
    };
    let commits: Int64Array = live.iter().map(|entry| entry.commit as i64).collect();
    let changed: Int64Array = live.iter().map(|entry| entry.rows_changed as i64).collect();
    let batch = provenance_table(BatchBuilder::default(), &live)?
        .insert(2, "commit", Arc::new(commits))
        .with("rows_changed", Arc::new(changed));
    with_metadata(batch, live.iter().map(|entry| entry.metadata.as_deref())).finish()
}

/// Adds a `metadata` column of JSON, if any row has some.
fn with_metadata<'a>(
    batch: BatchBuilder,
    rows: impl Iterator<Item = Option<&'a str>> + Clone,
) -> BatchBuilder {
    if rows.clone().all(|json| json.is_none()) {
        return batch;
    }
    batch.optional_texts("metadata", rows)
}

/// One row of [`describe`].
struct Summary {
    name: String,
    /// Bars are not counted.
    vintages: Option<u64>,
    first_as_of: Option<i64>,
    last_as_of: Option<i64>,
    columns: String,
    metadata: Option<String>,
}

pub(super) fn describe(reading: Reading, library: &LibraryEntry) -> Result<RecordBatch> {
    let Reading {
        reader, selection, ..
    } = reading;
    let mut rows = Vec::new();
    for found in reader.known_symbols(library, reading.vantage)? {
        let (name, mut symbol) = found?;
        if reading.vantage.horizon.is_some() {
            symbol = symbol.known_before(selection.before);
        }
        let end = reader.bound_at(symbol.id, selection.before, selection.at)?;
        let last = reader.last_live_vintage(symbol.id, Place::FIRST, end, selection.at)?;
        let count = || count_vintages(reader, symbol.id, end, selection.at);
        let metadata = known_metadata(reading, &symbol)?;
        rows.push(Summary {
            metadata: (!metadata.is_empty()).then(|| Value::from(metadata).to_string()),
            name,
            vintages: (library.mode != Mode::Degenerate).then(count).transpose()?,
            first_as_of: symbol.first_as_of(),
            last_as_of: last.map(|entry| entry.place.as_of),
            columns: list_columns(&symbol),
        });
    }
    let batch = BatchBuilder::default()
        .texts(SYMBOL, rows.iter().map(|row| &row.name))
        .numbers("vintages", rows.iter().map(|row| row.vintages))
        .times(FIRST_AS_OF, rows.iter().map(|row| row.first_as_of))
        .times("last_as_of", rows.iter().map(|row| row.last_as_of))
        .texts("columns", rows.iter().map(|row| &row.columns));
    with_metadata(batch, rows.iter().map(|row| row.metadata.as_deref())).finish()
}

/// How many vintages before a bound count at a commit.
fn count_vintages(reader: Reader, symbol: SymbolId, end: Place, at: u64) -> Result<u64> {
    let tip = reader.tip(symbol)?;
    if tip.commit <= at && tip.newest < Some(end) {
        return Ok(tip.live);
    }
    let mut live = reader.live_vintages(symbol, Place::FIRST, end, at);
    live.try_fold(0, |count, vintage| vintage.map(|_| count + 1))
}

fn list_columns(symbol: &Symbol) -> String {
    let keys = symbol.keys.iter().flat_map(|book| &book.fields);
    let keys = keys.map(|key| format!("{}: {} (key)", key.name, key.ty));
    let values = symbol
        .columns
        .iter()
        .map(|column| format!("{}: {}", column.field.name, column.field.ty));
    Vec::from_iter(keys.chain(values)).join(", ")
}

/// The symbols that are chosen, and were known by the read's as_of.
pub(super) fn symbols(
    reading: Reading,
    library: &LibraryEntry,
    options: &SymbolOptions,
) -> Result<Vec<(String, Symbol)>> {
    let Reading {
        reader, selection, ..
    } = reading;
    let unreadable = |error| {
        invalid!("the pattern cannot be read ({error}); write [[] for a bracket and [*] for a star")
    };
    // To the crate, two stars are about folders.
    let with_single_stars = |pattern: &str| {
        let mut letters: Vec<char> = pattern.chars().collect();
        letters.dedup_by(|next, last| (*next, *last) == ('*', '*'));
        Pattern::new(&String::from_iter(letters))
    };
    let pattern = options
        .pattern
        .as_deref()
        .map(with_single_stars)
        .transpose()
        .map_err(unreadable)?;
    let mut chosen = Vec::new();
    for found in reader.known_symbols(library, reading.vantage)? {
        let (name, symbol) = found?;
        let is_known = symbol.shown(selection.before).is_some();
        if !is_known
            || pattern
                .as_ref()
                .is_some_and(|pattern| !pattern.matches(&name))
        {
            continue;
        }
        if let Some(choice) = &options.where_metadata
            && !is_chosen(&known_metadata(reading, &symbol)?, choice)
        {
            continue;
        }
        chosen.push((name, symbol));
    }
    Ok(chosen)
}

/// The changes to the metadata of a library or one of its symbols that are known by the read's as_of.
pub(super) fn metadata(
    reading: Reading,
    library: &LibraryEntry,
    symbol: Option<&str>,
) -> Result<MetadataHistory> {
    let at = reading.selection.at;
    let id = match symbol {
        Some(name) => known_symbol(reading, library, name)?.id.0,
        None => {
            reading.reader.catalog().check_own_kept(&library.name, at)?;
            library.id.0
        }
    };
    Ok(MetadataHistory::read(reading.reader, id, at)?.known_by(reading.as_of()))
}

fn known_metadata(reading: Reading, symbol: &Symbol) -> Result<Attributes> {
    let history = MetadataHistory::read(reading.reader, symbol.id.0, reading.selection.at)?;
    Ok(history.as_of(reading.as_of()))
}

pub(super) fn metadata_of_each(
    reading: Reading,
    library: &LibraryEntry,
) -> Result<Vec<(String, Attributes)>> {
    let mut each = Vec::new();
    for found in reading.reader.known_symbols(library, reading.vantage)? {
        let (name, symbol) = found?;
        each.push((name, known_metadata(reading, &symbol)?));
    }
    Ok(each)
}

pub(super) fn known_symbols(
    reading: Reading,
    library: &LibraryEntry,
    options: &SymbolOptions,
) -> Result<RecordBatch> {
    let chosen = symbols(reading, library, options)?;
    let first_as_ofs = chosen.iter().map(|(_, symbol)| symbol.first_as_of());
    BatchBuilder::default()
        .texts(SYMBOL, chosen.iter().map(|(name, _)| name))
        .times(FIRST_AS_OF, first_as_ofs)
        .finish()
}
