//! The calls of the ENTSO-E feature store.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::{Period, Result, Store};
use vintagedb_entsoe::{Build, Count, Fetch, Hours, Load, Mapping, Service, Source, datasets};
use vintagedb_tables::Reading;

use crate::arrow::{Frame, frame_in};
use crate::call::{engine, exception, invalid};
use crate::exit::calling_python;
use crate::handle::Handle;
use crate::options::{Given, text};

/// The cache hits, hours held, requests made and values stored.
type FetchCounts = [u64; 4];
/// Columns, each with a number of rows.
type RowCounts = Vec<(String, usize)>;
/// The complete rows, the others by their reason, what the cutoff hides, an unreported input,
/// advice, and the commit.
type Report = (
    usize,
    RowCounts,
    RowCounts,
    Option<&'static str>,
    Option<&'static str>,
    Option<u64>,
);
/// The commit, the values stored, and the notices.
type Loaded = (Option<u64>, u64, Vec<String>);

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(entsoe_fetch, module)?)?;
    module.add_function(wrap_pyfunction!(entsoe_features, module)?)?;
    module.add_function(wrap_pyfunction!(entsoe_load, module)?)?;
    module.add_function(wrap_pyfunction!(entsoe_dataset, module)?)
}

/// Returns the inputs, the counts and the notices.
#[pyfunction]
fn entsoe_fetch(
    handle: &Handle,
    given: &Bound<PyDict>,
) -> PyResult<(Frame, FetchCounts, Vec<String>)> {
    let py = given.py();
    let fetch = given_fetch(&Given(given))?;
    let fetched = handle.call(py, |store| {
        fetch.run(store, &vintagedb::internals::progress)
    })?;
    let counts = [
        fetched.is_cache_hit.into(),
        fetched.hours_held as u64,
        fetched.requests as u64,
        fetched.values_stored,
    ];
    Ok((Frame::new(fetched.inputs), counts, fetched.notices))
}

#[pyfunction]
fn entsoe_features(handle: Option<&Handle>, given: &Bound<PyDict>) -> PyResult<(Frame, Report)> {
    let py = given.py();
    let given = Given(given);
    let job = FeaturesJob {
        build: given_build(&given)?,
        persists: given.flag("persist")?,
    };
    match handle {
        Some(handle) => handle.call(py, |store| job.run(Some(store))),
        None => engine(py, || job.run(None)),
    }
}

/// `open` gives the handle. It is called once the files are read, so that bad ones leave no new
/// store.
#[pyfunction]
fn entsoe_load(
    open: &Bound<PyAny>,
    files: Vec<PathBuf>,
    given: &Bound<PyDict>,
) -> PyResult<Loaded> {
    let py = given.py();
    let load = given_load(&Given(given), files)?;
    let values = engine(py, || load.read())?;
    let handle = calling_python(|| open.call0())?.cast_into::<Handle>()?;
    let recorded = handle
        .get()
        .call(py, |store| load.commit(store, &values.points))?;
    let mut notices = load.reading.warnings.take();
    notices.extend(values.passed_over.notices(&load.zone));
    Ok((recorded.commit, recorded.values_stored, notices))
}

/// The rows of a training set, or without a name the list of all.
#[pyfunction]
fn entsoe_dataset(
    handle: &Handle,
    name: Option<&str>,
    metadata: &str,
    given: &Bound<PyDict>,
) -> PyResult<Frame> {
    let py = given.py();
    let metadata = serde_json::from_str(metadata)
        .map_err(|error| refusal(format!("argument metadata: {error}")))?;
    let build = given_build(&Given(given))?;
    let rows = match name {
        Some(name) => handle.call(py, |store| datasets::named(store, name, build, &metadata))?,
        None => handle.call(py, datasets::list)?,
    };
    Ok(Frame::new(rows))
}

/// A build, and whether to store its rows.
struct FeaturesJob {
    build: Build,
    persists: bool,
}

impl FeaturesJob {
    fn run(&self, store: Option<&Store>) -> Result<(Frame, Report)> {
        let features = self.build.run(store)?;
        let mut commit = None;
        if self.persists {
            let store =
                store.ok_or_else(|| invalid("rows are persisted to a store; build from one"))?;
            commit = self.build.persist(store, &features)?;
        }
        let report = (
            features.report.complete,
            row_counts(&features.report.skipped),
            row_counts(&features.report.not_yet_known),
            features.report.unreported,
            features.report.advice(),
            commit,
        );
        Ok((Frame::new(features.frame()?), report))
    }
}

fn row_counts(counts: &[Count]) -> RowCounts {
    counts
        .iter()
        .map(|count| (count.column.clone(), count.rows))
        .collect()
}

fn given_fetch(given: &Given) -> PyResult<Fetch> {
    let build = given_build(given)?;
    let (Some(zone), Some(start), Some(end)) = (&build.zone, build.start, build.end) else {
        return Err(refusal(
            "say what to fetch, with a zone, a start and an end",
        ));
    };
    let service = given_service(given)?;
    let mut hours = Hours::new(start, end).map_err(exception)?;
    if given.flag("with_lags")? {
        hours = build.reach(hours).map_err(exception)?;
    }
    Ok(Fetch {
        zone: zone.clone(),
        hours,
        service,
        backfill: given.flag("backfill")?,
        refresh: given.flag("refresh")?,
        ttl: given.length("cache_ttl")?,
    })
}

fn given_service(given: &Given) -> PyResult<Service> {
    let base_url = given.get("base_url")?;
    let token = given.get("token")?;
    let timeout = given.length("request_timeout")?;
    Service::new(base_url, token, timeout).map_err(exception)
}

fn given_load(given: &Given, files: Vec<PathBuf>) -> PyResult<Load> {
    let Some(zone) = given.parsed("zone")? else {
        return Err(refusal("name the bidding zone"));
    };
    Ok(Load {
        zone,
        files,
        mappings: given_mappings(given)?,
        time_column: given.get("time_column")?,
        reading: Reading {
            tz: given.get("tz")?,
            date_format: given.get("date_format")?,
            ..Reading::default()
        },
        backfill: given.flag("backfill")?,
        as_of: given_period(given, "as_of")?.map(Period::as_of),
    })
}

fn given_build(given: &Given) -> PyResult<Build> {
    let source = given_source(given)?;
    Ok(Build {
        zone: given.parsed("zone")?,
        start: given_period(given, "start")?.map(Period::start),
        end: given_period(given, "end")?.map(Period::start),
        source,
        mappings: given_mappings(given)?,
        cutoff: given.parsed("cutoff")?,
        horizons: given.get("horizons")?.unwrap_or_default(),
        version: given.get("feature_version")?,
        as_of: given_period(given, "as_of")?.map(Period::as_of),
        at_commit: given.at_commit()?,
    })
}

fn given_source(given: &Given) -> PyResult<Source> {
    let frame = given.with("frame", frame_in)?;
    let library = given.get("library")?;
    let symbol = given.get("symbol")?;
    match (frame, library, symbol) {
        (Some(frame), None, None) => Ok(Source::Frame(frame)),
        (None, Some(library), Some(symbol)) => Ok(Source::Series { library, symbol }),
        (None, None, None) => Ok(Source::Observations),
        _ => Err(refusal(
            "a series to build from needs a store, a library and a symbol",
        )),
    }
}

fn given_mappings(given: &Given) -> PyResult<Vec<Mapping>> {
    let texts: Vec<String> = given.get("mapping")?.unwrap_or_default();
    texts
        .iter()
        .map(|text| text.parse().map_err(exception))
        .collect()
}

fn given_period(given: &Given, name: &str) -> PyResult<Option<Period>> {
    let time_zone: String = given.get("tz")?.unwrap_or("UTC".into());
    let parse =
        |object: &Bound<PyAny>| Period::parse_in(&text(object)?, &time_zone).map_err(exception);
    given.with(name, parse)
}

/// The exception for an argument that cannot be used.
fn refusal(message: impl Into<String>) -> PyErr {
    exception(invalid(message))
}
