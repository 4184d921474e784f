//! Writing the history of a library or a table into another store.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::iter::once;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{RecordBatch, new_empty_array};
use arrow_schema::DataType;
use vintagedb_format::log::Record;

use crate::narrowing::Narrowing;
use crate::schema::{LibraryEntry, Mode, Recorder, VintageEntry};
use crate::series::{
    Asked, LoadOptions, Query, ReadOptions, TABLE_SYMBOL, TableOptions, VALID_TIME, VintageOptions,
    Writer, fetch_times, parse_metadata, restore_metadata,
};
use crate::store::{Draft, View};
use crate::{Result, Time, interrupt};

pub(super) fn copy_library(
    view: &View,
    draft: &mut Draft,
    name: &str,
    symbols: &BTreeSet<String>,
) -> Result<()> {
    let all = ReadOptions::new();
    let query = view.query_library(name, &all, None)?;
    let stated = ReadOptions::new().stated(true);
    let history = view.query_library(name, &stated, None)?;
    let library = query.library();
    Writer::new(draft).create_library(name, library.mode, &library.keys)?;
    restore_metadata(draft, name, None, &query.metadata(None)?.0)?;
    for fetched_at in fetch_times(view.series(), library.id, view.vantage(None)?)? {
        let library = name.into();
        draft.record(Record::Fetch {
            library,
            fetched_at,
        })?;
    }
    for (done, symbol) in symbols.iter().enumerate() {
        interrupt::progress(done, symbols.len())?;
        let vintages = query.vintage_entries(symbol)?;
        if library.mode == Mode::Replace {
            for vintage in &vintages {
                let then = as_of(vintage);
                let rows = view.query_library(name, &then, None)?.read_as_of(symbol)?;
                let options = options_of(vintage, library.mode)?;
                Writer::new(draft).write_batch(library.mode, name, symbol, &rows, &options)?;
            }
        } else {
            let loaded = load_history(&history, draft, symbol, &vintages)?;
            let has_no_rows = |it: &&VintageEntry| !loaded.contains(&it.place.version);
            for vintage in vintages.iter().filter(has_no_rows) {
                copy_without_rows(view, draft, library, symbol, vintage)?;
            }
        }
        let metadata = query.metadata(Some(symbol))?;
        restore_metadata(draft, name, Some(symbol), &metadata.0)?;
    }
    Ok(())
}

pub(super) fn copy_table(view: &View, draft: &mut Draft, name: &str) -> Result<()> {
    let all = ReadOptions::new();
    let query = view.query_table(name, &all)?;
    for vintage in query.vintage_entries(TABLE_SYMBOL)? {
        let then = as_of(&vintage);
        let rows = view.query_table(name, &then)?.read_as_of(TABLE_SYMBOL)?;
        let options = TableOptions::new()
            .key(query.keys())
            .vintage(options_of(&vintage, Mode::Replace)?);
        Writer::new(draft).write_table(name, &rows, &options)?;
    }
    restore_metadata(draft, name, None, &query.metadata(None)?.0)
}

/// Loads each row that a symbol's vintages state. Returns the versions that have any.
fn load_history(
    query: &Query,
    draft: &mut Draft,
    symbol: &str,
    vintages: &[VintageEntry],
) -> Result<HashSet<u64>> {
    let mut options = LoadOptions::new()
        .symbol(symbol)
        .vintage(VintageOptions::new().allow_future(true).force(true));
    let by_as_of = vintages.chunk_by(|it, next| it.place.as_of == next.place.as_of);
    let tied = by_as_of.filter(|same| same.len() > 1);
    options.tied_as_ofs = tied.map(|same| same[0].place.as_of).collect();
    for vintage in vintages {
        if let Some(json) = &vintage.metadata {
            let version = (symbol.to_owned(), vintage.place.version);
            options
                .carried_metadata
                .insert(version, parse_metadata(json)?);
        }
    }
    let columns = own_columns(vintages);
    if columns.len() > 1 {
        options.carried_columns = HashMap::from([(symbol.to_owned(), columns)]);
    }
    let history = query.scan_one(symbol, Asked::History)?;
    let mut versions = HashSet::new();
    let note = |batch: &Result<RecordBatch>| {
        if let Ok(batch) = batch {
            let own = batch["version"].as_primitive::<Int64Type>().values();
            versions.extend(
                own.chunk_by(|it, next| it == next)
                    .map(|same| same[0] as u64),
            );
        }
    };
    let mut batches = history.pass(&Narrowing::default()).inspect(note);
    Writer::new(draft).load(&query.library().name, &mut batches, &options)?;
    drop(batches);
    Ok(versions)
}

/// Copies a vintage that states no row, with any columns that it brought. It comes after the others
/// of its as_of.
fn copy_without_rows(
    view: &View,
    draft: &mut Draft,
    library: &LibraryEntry,
    symbol: &str,
    vintage: &VintageEntry,
) -> Result<()> {
    let LibraryEntry { name, mode, .. } = library;
    let instant = Time::from_nanos(0);
    let then = as_of(vintage).start(instant).end(instant);
    let shown = view.query_library(name, &then, None)?.read_as_of(symbol)?;
    let own = column_names(vintage).chain(&library.keys);
    let names = once(VALID_TIME).chain(own.map(String::as_str));
    let empty = |name| match shown.column_by_name(name) {
        Some(column) => column.slice(0, 0),
        // Keys get their types from a symbol's first row.
        None => new_empty_array(&DataType::Null),
    };
    let frame = RecordBatch::try_from_iter(names.map(|name| (name, empty(name))))?;
    let mut options = options_of(vintage, *mode)?;
    options.is_further = true;
    Writer::new(draft).write_batch(*mode, name, symbol, &frame, &options)?;
    Ok(())
}

/// The columns that each vintage has, from each as_of and version at which those change.
fn own_columns(vintages: &[VintageEntry]) -> BTreeMap<(i64, u64), Vec<String>> {
    let mut changes = BTreeMap::new();
    for vintage in vintages {
        let names = Vec::from_iter(column_names(vintage).cloned());
        if changes.values().next_back() != Some(&names) {
            changes.insert((vintage.place.as_of, vintage.place.version), names);
        }
    }
    changes
}

fn column_names(vintage: &VintageEntry) -> impl Iterator<Item = &String> {
    vintage.columns.iter().map(|column| &column.field.name)
}

fn as_of(vintage: &VintageEntry) -> ReadOptions {
    ReadOptions::new().as_of(Time::from_nanos(vintage.place.as_of))
}

/// The options that store a frame as this vintage.
fn options_of(vintage: &VintageEntry, mode: Mode) -> Result<VintageOptions> {
    let mut options = VintageOptions::new()
        .fetched_at(Time::from_nanos(vintage.fetched_at))
        .reconstructed(vintage.reconstructed)
        .force(true)
        .allow_future(true);
    options.as_of = (!mode.is_dated_by_fetch()).then(|| Time::from_nanos(vintage.place.as_of));
    options.source = vintage.source.as_deref().map(Into::into);
    options.source_url = vintage.source_url.as_deref().map(Into::into);
    options.metadata = vintage
        .metadata
        .as_deref()
        .map(parse_metadata)
        .transpose()?;
    Ok(options)
}
