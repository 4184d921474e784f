//! What each route answers.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use axum::http::Uri;
use axum::response::Response;
use vintagedb::internals::{known_libraries, known_panels, known_symbols};
use vintagedb::{Error, ErrorKind, Library, Panel, ReadOptions, Result, Store, Table};

use super::parameters::{Extra, Parameters};
use super::reply::{self, Encoding};
use crate::commands::read_metadata;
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
    let tail = asked.parsed("tail")?.unwrap_or(usize::MAX);

    let rows = rows(store, uri.path(), asked, max_rows)?;
    let kept = rows.num_rows().min(tail);
    check_limit(kept, max_rows)?;
    let rows = rows.slice(rows.num_rows() - kept, kept);

    let mut body = Vec::new();
    let encoded = output.encode(&rows, encoding.format, &mut body);
    encoded.map_err(|error| Error::new(ErrorKind::Io, error.to_string()))?;
    Ok(reply::ok(encoding.media, body))
}

fn rows(store: &Store, path: &str, asked: Parameters, max_rows: usize) -> Result<RecordBatch> {
    match path {
        "/libraries" => libraries(store, asked),
        "/symbols" => symbols(store, asked),
        "/series" => series(store, asked),
        "/tables" => tables(store, asked),
        "/table" => read_table(store, asked, &[Extra::Provenance], Table::read),
        "/vintages" if asked.has("table") => read_table(store, asked, &[], Table::vintages),
        "/history" if asked.has("table") => read_table(store, asked, &[], Table::history),
        "/vintages" => vintages(store, asked),
        "/history" => history(store, asked),
        "/diff" => diff(store, asked),
        "/curve" => curve(store, asked),
        "/panels" => panels(store, asked),
        "/panel" => panel(store, asked, max_rows),
        _ => Err(not_found!(
            "there is no route {path:?}; the routes are /healthz, /libraries, /symbols, /series, \
             /vintages, /history, /diff, /curve, /metadata, /tables, /table, /panels, /panel and /plot"
        )),
    }
}

fn check_limit(rows: usize, max_rows: usize) -> Result<()> {
    if rows > max_rows {
        return Err(invalid!(
            "{rows} rows are past the limit of {max_rows} for a reply; \
             narrow the request with start and end, or raise --max-rows"
        ));
    }
    Ok(())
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
        let valid_time = asked.parsed("valid_time")?;
        let read = SeriesRead::new(store, asked, &[Extra::Ahead])?;
        vintagedb_plot::series(&read.library, &read.symbol, valid_time, &read.options)?
    };
    Ok(reply::ok("image/svg+xml", picture.svg()?.into()))
}

fn libraries(store: &Store, asked: Parameters) -> Result<RecordBatch> {
    let known = known_libraries(store, asked.into_as_of()?)?;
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
    known_symbols(&store.library(&library)?, &options)
}

fn metadata(store: &Store, mut asked: Parameters) -> Result<Response> {
    let name = asked.needed(if asked.has("table") {
        "table"
    } else {
        "library"
    })?;
    let symbol = asked.text("symbol")?;
    let values = read_metadata(store, &name, symbol.as_deref(), &asked.into_moment()?)?;
    Ok(reply::ok(
        "application/json",
        serde_json::Value::from(values).to_string().into(),
    ))
}

fn tables(store: &Store, asked: Parameters) -> Result<RecordBatch> {
    let mut options = ReadOptions::new();
    options.as_of = asked.into_as_of()?;
    let mut names = Vec::new();
    let mut keys = Vec::new();
    for table in store.tables()? {
        if table.vintages(&options)?.num_rows() > 0 {
            names.push(table.name().to_owned());
            keys.push(table.key()?.join(","));
        }
    }
    Ok(RecordBatch::try_from_iter([
        ("name", texts(names)),
        ("key", texts(keys)),
    ])?)
}

fn read_table(
    store: &Store,
    mut asked: Parameters,
    extras: &[Extra],
    read: impl FnOnce(&Table, &ReadOptions) -> Result<RecordBatch>,
) -> Result<RecordBatch> {
    let table = store.table(&asked.needed("table")?);
    read(&table, &asked.into_series_options(extras)?)
}

fn series(store: &Store, asked: Parameters) -> Result<RecordBatch> {
    let read = SeriesRead::new(store, asked, &[Extra::Ahead, Extra::Provenance])?;
    read.library.read_as_of(&read.symbol, &read.options)
}

fn vintages(store: &Store, mut asked: Parameters) -> Result<RecordBatch> {
    let library = asked.needed("library")?;
    let symbol = asked.needed("symbol")?;
    let options = asked.into_vintage_options()?;
    let library = store.library_at(&library, options.at_commit.as_ref())?;
    library.vintages(&symbol, &options)
}

fn history(store: &Store, asked: Parameters) -> Result<RecordBatch> {
    let read = SeriesRead::new(store, asked, &[])?;
    read.library.history(&read.symbol, &read.options)
}

fn diff(store: &Store, mut asked: Parameters) -> Result<RecordBatch> {
    let Some(since) = asked.parsed("since")? else {
        return Err(invalid!(
            "the parameter since is missing; add the earlier as_of"
        ));
    };
    if asked.has("table") {
        return read_table(store, asked, &[], |table, options| {
            table.diff(since, options)
        });
    }
    let read = SeriesRead::new(store, asked, &[])?;
    read.library.diff(&read.symbol, since, &read.options)
}

fn curve(store: &Store, mut asked: Parameters) -> Result<RecordBatch> {
    let commodity = asked.needed("commodity")?;
    let options = asked.into_series_options(&[Extra::Ahead, Extra::Provenance])?;
    store.read_curve(&commodity, &options)
}

fn panels(store: &Store, asked: Parameters) -> Result<RecordBatch> {
    let known = known_panels(store, asked.into_as_of()?)?;
    let names = texts(known.iter().map(Panel::name));
    Ok(RecordBatch::try_from_iter([("name", names)])?)
}

fn panel(store: &Store, mut asked: Parameters, max_rows: usize) -> Result<RecordBatch> {
    let panel = store.panel(&asked.needed("panel")?);
    let options = asked.into_panel_options()?;
    check_limit(panel.info(&options)?.outline.long_rows(), max_rows)?;
    panel.read(&options)?.to_long()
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
        let options = asked.into_series_options(extras)?;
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
