//! What each route answers.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use axum::http::Uri;
use axum::response::Response;
use vintagedb::internals::{
    Asked, DiffScan, Scan, known_symbols, scan_curve, scan_one, scan_panel, scan_table,
};
use vintagedb::{Library, Panel, ReadOptions, Result, Snapshot, SnapshotOptions, Store, Table};
use vintagedb_plot::View;

use super::body::Rows;
use super::parameters::{Extra, Parameters};
use super::reply::{self, Encoding};
use crate::commands::USUAL_SINCE;
use crate::output::Output;

/// The reply to a request that may be answered. `accept` is its Accept header.
pub fn answer(store: &Store, uri: &Uri, accept: &str, max_rows: usize) -> Result<Response> {
    let mut asked = Parameters::of(uri)?;
    match uri.path() {
        "/healthz" => return health(store, max_rows),
        "/plot" => return plot(store, asked),
        "/metadata" => return metadata(store, asked),
        _ => {}
    }
    let encoding = match asked.text("format")? {
        Some(name) => Encoding::named(&name)?,
        None => Encoding::accepted(accept),
    };
    let output = Output::raw(asked.flag("raw")?);
    let tail = asked.parsed("tail")?.filter(|tail| *tail <= max_rows);

    let rows = rows(store, uri.path(), asked)?;
    if tail.is_none() && rows.are_more_than(max_rows)? {
        return Err(invalid!(
            "the rows are past the limit of {max_rows} for a reply; narrow the request with start \
             and end, or raise --max-rows"
        ));
    }
    let body = rows.into_body(tail, &output, encoding.format)?;
    Ok(reply::ok(encoding.media, body))
}

fn rows(store: &Store, path: &str, asked: Parameters) -> Result<Rows> {
    let scan = match path {
        "/series" => series(
            store,
            asked,
            &[Extra::Ahead, Extra::Provenance],
            Asked::Known,
        ),
        "/table" => table(store, asked, &[Extra::Provenance], Asked::Known),
        "/history" if asked.has("table") => table(store, asked, &[], Asked::History),
        "/history" => series(store, asked, &[Extra::Stated], Asked::History),
        "/panel" => panel(store, asked),
        "/curve" => curve(store, asked),
        "/diff" => return diff(store, asked),
        _ => return whole_rows(store, path, asked).map(Rows::Whole),
    };
    scan.map(Rows::Scan)
}

fn whole_rows(store: &Store, path: &str, asked: Parameters) -> Result<RecordBatch> {
    match path {
        "/libraries" => libraries(store, asked),
        "/symbols" => symbols(store, asked),
        "/tables" => tables(store, asked),
        "/vintages" => vintages(store, asked),
        "/panels" => panels(store, asked),
        "/status" => asked.finish().and_then(|()| store.status()),
        "/changes" => changes(store, asked),
        _ => Err(not_found!(
            "there is no route {path:?}; the routes are /healthz, /libraries, /symbols, /series, \
             /vintages, /history, /diff, /curve, /metadata, /tables, /table, /panels, /panel, /plot, \
             /status and /changes"
        )),
    }
}

/// The store as known at the request's as_of, for listing what it has.
fn snapshot(store: &Store, asked: Parameters) -> Result<Snapshot> {
    let mut options = SnapshotOptions::new();
    options.as_of = asked.into_as_of()?;
    store.at(&options)
}

fn health(store: &Store, max_rows: usize) -> Result<Response> {
    let commit = store.last_commit()?;
    let health = serde_json::json!({ "status": "ok", "commit": commit, "max_rows": max_rows });
    Ok(reply::ok("application/json", health.to_string().into()))
}

fn plot(store: &Store, mut asked: Parameters) -> Result<Response> {
    let picture = if asked.has("panel") {
        let panel = store.panel(&asked.needed("panel")?);
        vintagedb_plot::coverage(&panel, &asked.into_panel_options()?)?
    } else {
        let view = View::new(asked.parsed("valid_time")?, asked.flag("triangle")?)?;
        let read = SeriesRead::new(store, asked, &[Extra::Ahead])?;
        vintagedb_plot::series(&read.library, &read.symbol, view, &read.options)?
    };
    Ok(reply::ok("image/svg+xml", picture.svg()?.into()))
}

fn libraries(store: &Store, asked: Parameters) -> Result<RecordBatch> {
    let known = snapshot(store, asked)?.libraries()?;
    let names = texts(known.iter().map(Library::name));
    let modes = texts(known.iter().map(|library| library.mode().to_string()));
    let mut columns = vec![("name", names), ("mode", modes)];
    if known.iter().any(|library| !library.keys().is_empty()) {
        columns.push((
            "keys",
            texts(known.iter().map(|library| library.keys().join(","))),
        ));
    }
    Ok(RecordBatch::try_from_iter(columns)?)
}

fn symbols(store: &Store, mut asked: Parameters) -> Result<RecordBatch> {
    let library = asked.needed("library")?;
    let options = asked.into_symbol_options()?;
    known_symbols(
        &store.library_at(&library, options.at_commit.as_ref())?,
        &options,
    )
}

fn metadata(store: &Store, mut asked: Parameters) -> Result<Response> {
    let values = if asked.has("table") {
        let table = store.table(&asked.needed("table")?);
        table.metadata(&asked.into_moment()?)?
    } else {
        let library = asked.needed("library")?;
        let symbol = asked.text("symbol")?;
        let options = asked.into_moment()?;
        let library = store.library_at(&library, options.at_commit.as_ref())?;
        library.metadata(symbol.as_deref(), &options)?
    };
    Ok(reply::ok(
        "application/json",
        serde_json::Value::from(values).to_string().into(),
    ))
}

fn tables(store: &Store, asked: Parameters) -> Result<RecordBatch> {
    let mut names = Vec::new();
    let mut keys = Vec::new();
    for table in snapshot(store, asked)?.tables()? {
        names.push(table.name().to_owned());
        keys.push(table.key()?.join(","));
    }
    Ok(RecordBatch::try_from_iter([
        ("name", texts(names)),
        ("key", texts(keys)),
    ])?)
}

fn read_table<T>(
    store: &Store,
    mut asked: Parameters,
    extras: &[Extra],
    read: impl FnOnce(&Table, &ReadOptions) -> Result<T>,
) -> Result<T> {
    let table = store.table(&asked.needed("table")?);
    read(&table, &asked.into_series_options(extras)?)
}

fn table(store: &Store, asked: Parameters, extras: &[Extra], values: Asked) -> Result<Scan> {
    read_table(store, asked, extras, |table, options| {
        scan_table(table, values, options)
    })
}

fn series(store: &Store, asked: Parameters, extras: &[Extra], values: Asked) -> Result<Scan> {
    let read = SeriesRead::new(store, asked, extras)?;
    scan_one(&read.library, &read.symbol, values, &read.options)
}

fn vintages(store: &Store, mut asked: Parameters) -> Result<RecordBatch> {
    if asked.has("table") {
        let table = store.table(&asked.needed("table")?);
        return table.vintages(&asked.into_vintage_options()?);
    }
    let library = asked.needed("library")?;
    let symbol = asked.needed("symbol")?;
    let options = asked.into_vintage_options()?;
    let library = store.library_at(&library, options.at_commit.as_ref())?;
    library.vintages(&symbol, &options)
}

fn diff(store: &Store, mut asked: Parameters) -> Result<Rows> {
    let Some(since) = asked.parsed("since")? else {
        return Err(invalid!(
            "the parameter since is missing; add the earlier as_of"
        ));
    };
    if asked.has("table") {
        let diff = |table: &Table, options: &ReadOptions| table.diff(since, options);
        return read_table(store, asked, &[], diff).map(Rows::Whole);
    }
    let read = SeriesRead::new(store, asked, &[])?;
    let diff = DiffScan::new(&read.library, &read.symbol, since, &read.options)?;
    Ok(Rows::Diff(diff.into()))
}

fn changes(store: &Store, mut asked: Parameters) -> Result<RecordBatch> {
    let since = asked.text("since")?;
    asked.finish()?;
    store.changes(&since.as_deref().unwrap_or(USUAL_SINCE).into())
}

fn curve(store: &Store, mut asked: Parameters) -> Result<Scan> {
    let commodity = asked.needed("commodity")?;
    let options = asked.into_series_options(&[Extra::Ahead, Extra::Provenance, Extra::Range])?;
    scan_curve(store, &commodity, &options)
}

fn panels(store: &Store, asked: Parameters) -> Result<RecordBatch> {
    let known = snapshot(store, asked)?.panels()?;
    let names = texts(known.iter().map(Panel::name));
    Ok(RecordBatch::try_from_iter([("name", names)])?)
}

fn panel(store: &Store, mut asked: Parameters) -> Result<Scan> {
    let panel = store.panel(&asked.needed("panel")?);
    scan_panel(&panel, &asked.into_panel_options()?)
}

/// The series that a request names, and what to read of it.
struct SeriesRead {
    library: Library,
    symbol: String,
    options: ReadOptions,
}

impl SeriesRead {
    fn new(store: &Store, mut asked: Parameters, extras: &[Extra]) -> Result<Self> {
        let library = asked.needed("library")?;
        let symbol = asked.needed("symbol")?;
        let options = asked.into_series_options(&[extras, &[Extra::Range]].concat())?;
        let library = store.library_at(&library, options.at_commit.as_ref())?;
        Ok(Self {
            library,
            symbol,
            options,
        })
    }
}

fn texts(values: impl IntoIterator<Item = impl AsRef<str>>) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(values))
}
