//! Writing the history of a library or a table into another store.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use vintagedb_format::log::Record;

use crate::narrowing::Narrowing;
use crate::schema::{Mode, Recorder, VintageEntry};
use crate::series::{
    Asked, LoadOptions, Query, ReadOptions, TABLE_SYMBOL, TableOptions, VintageOptions, Writer,
    fetch_times, parse_metadata, restore_metadata,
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
        let is_whole = library.mode == Mode::Replace;
        let mut loaded = HashSet::new();
        if !is_whole {
            loaded = load_history(&history, draft, symbol, &vintages)?;
        }
        // Each of the others is the whole series, or else changed no row and may have brought columns.
        for vintage in vintages
            .iter()
            .filter(|it| !loaded.contains(&it.place.as_of))
        {
            let mut then = as_of(vintage);
            if !is_whole {
                then = then.start(Time::from_nanos(0)).end(Time::from_nanos(0));
            }
            let rows = view.query_library(name, &then, None)?.read_as_of(symbol)?;
            let rows = if is_whole { rows } else { rows.slice(0, 0) };
            let options = options_of(vintage, library.mode)?;
            Writer::new(draft).write_batch(library.mode, name, symbol, &rows, &options)?;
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

/// Loads each row that a symbol's vintages state. Returns the as_ofs that have any.
fn load_history(
    query: &Query,
    draft: &mut Draft,
    symbol: &str,
    vintages: &[VintageEntry],
) -> Result<HashSet<i64>> {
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
    let mut as_ofs = HashSet::new();
    let note = |batch: &Result<RecordBatch>| {
        if let Ok(batch) = batch {
            let times = batch["as_of"]
                .as_primitive::<TimestampNanosecondType>()
                .values();
            as_ofs.extend(times.chunk_by(|it, next| it == next).map(|same| same[0]));
        }
    };
    let mut batches = history.pass(&Narrowing::default()).inspect(note);
    Writer::new(draft).load(&query.library().name, &mut batches, &options)?;
    drop(batches);
    Ok(as_ofs)
}

/// The columns that each vintage has, from each as_of and version at which those change. One without
/// rows is not copied beside others of its as_of, so they bring its columns.
fn own_columns(vintages: &[VintageEntry]) -> BTreeMap<(i64, u64), Vec<String>> {
    let mut changes = BTreeMap::new();
    for tied in vintages.chunk_by(|it, next| it.place.as_of == next.place.as_of) {
        let without_rows = tied.iter().filter(|it| it.span.is_none());
        let brought = distinct(without_rows.flat_map(column_names));
        for vintage in tied {
            let names = distinct(column_names(vintage).chain(&brought));
            if changes.values().next_back() != Some(&names) {
                changes.insert((vintage.place.as_of, vintage.place.version), names);
            }
        }
    }
    changes
}

fn column_names(vintage: &VintageEntry) -> impl Iterator<Item = &String> {
    vintage.columns.iter().map(|column| &column.field.name)
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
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
