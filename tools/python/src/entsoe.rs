//! The calls of the ENTSO-E feature store.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::Period;
use vintagedb_entsoe::{Build, Fetch, Hours, Load, Mapping, Service, Source, datasets};
use vintagedb_tables::Reading;

use crate::arrow::{Frame, frame_in};
use crate::call::{engine, exception, invalid};
use crate::handle::Handle;
use crate::options::{Given, text};

fn mappings(given: &Given) -> PyResult<Vec<Mapping>> {
    let texts: Vec<String> = given.get("mapping")?.unwrap_or_default();
    texts.iter().map(|text| text.parse().map_err(exception)).collect()
}

fn period(given: &Given, name: &str) -> PyResult<Option<Period>> {
    let zone: String = given.get("tz")?.unwrap_or("UTC".into());
    given.with(name, |object| Period::parse_in(&text(object)?, &zone).map_err(exception))
}

fn build(given: &Given) -> PyResult<Build> {
    let source = match (given.with("frame", frame_in)?, given.get("library")?, given.get("symbol")?) {
        (Some(frame), None, None) => Source::Frame(frame),
        (None, Some(library), Some(symbol)) => Source::Series(library, symbol),
        (None, None, None) => Source::Observations,
        _ => return Err(exception(invalid("a series to build from needs a store, a library and a symbol"))),
    };
    Ok(Build {
        zone: given.parsed("zone")?,
        start: period(given, "start")?.map(Period::start),
        end: period(given, "end")?.map(Period::start),
        source,
        mappings: mappings(given)?,
        cutoff: given.parsed("cutoff")?,
        horizons: given.get("horizons")?.unwrap_or_default(),
        version: given.get("feature_version")?,
        as_of: period(given, "as_of")?.map(Period::as_of),
        at_commit: given.at_commit()?,
    })
}

/// Returns the inputs, then the cache hits, hours held, requests made and values stored, and then the notices.
#[pyfunction]
fn entsoe_fetch(handle: &Handle, given: &Bound<PyDict>) -> PyResult<(Frame, [u64; 4], Vec<String>)> {
    let (py, given) = (given.py(), Given(given));
    let build = build(&given)?;
    let (Some(zone), Some(start), Some(end)) = (build.zone.clone(), build.start, build.end) else {
        return Err(exception(invalid("say what to fetch, with a zone, a start and an end")));
    };
    let service = Service::new(given.get("base_url")?, given.get("token")?, given.length("request_timeout")?)
        .map_err(exception)?;
    let (hours, with_lags) = (Hours::new(start, end).map_err(exception)?, given.flag("with_lags")?);
    let hours = if with_lags { build.reach(hours).map_err(exception)? } else { hours };
    let fetch = Fetch {
        zone,
        hours,
        service,
        backfill: given.flag("backfill")?,
        refresh: given.flag("refresh")?,
        ttl: given.length("cache_ttl")?,
    };
    let done = handle.call(py, |store| fetch.run(store, &vintagedb::internals::progress))?;
    Ok((
        Frame::new(done.inputs),
        [done.is_cache_hit.into(), done.hours_held as u64, done.requests as u64, done.values_stored],
        done.notices,
    ))
}

type Counts = Vec<(String, usize)>;
/// The complete rows, the others by their reason, what the cutoff hides, an unreported input, advice, and the commit.
type Report = (usize, Counts, Counts, Option<&'static str>, Option<&'static str>, Option<u64>);

#[pyfunction]
fn entsoe_features(handle: Option<&Handle>, given: &Bound<PyDict>) -> PyResult<(Frame, Report)> {
    let (build, persists) = (build(&Given(given))?, Given(given).flag("persist")?);
    let run = |store: Option<&vintagedb::Store>| {
        let features = build.run(store)?;
        let commit = persists.then(|| {
            build.persist(store.ok_or_else(|| invalid("rows are persisted to a store; build from one"))?, &features)
        });
        let (frame, advice, report) = (Frame::new(features.frame()?), features.report.advice(), features.report);
        Ok((
            frame,
            (
                report.complete,
                report.skipped,
                report.not_yet_known,
                report.unreported,
                advice,
                commit.transpose()?.flatten(),
            ),
        ))
    };
    handle.map_or_else(|| engine(given.py(), || run(None)), |handle| handle.call(given.py(), |store| run(Some(store))))
}

/// The commit, the values stored, and the notices.
type Loaded = (Option<u64>, u64, Vec<String>);

/// `open` gives the handle. It is called once the files are read, so that bad ones leave no new store.
#[pyfunction]
fn entsoe_load(open: &Bound<PyAny>, files: Vec<PathBuf>, given: &Bound<PyDict>) -> PyResult<Loaded> {
    let (py, given) = (given.py(), Given(given));
    let load = Load {
        zone: given.parsed("zone")?.ok_or_else(|| exception(invalid("name the bidding zone")))?,
        files,
        mappings: mappings(&given)?,
        time_column: given.get("time_column")?,
        reading: Reading { tz: given.get("tz")?, date_format: given.get("date_format")?, ..Reading::default() },
        backfill: given.flag("backfill")?,
        as_of: period(&given, "as_of")?.map(Period::as_of),
    };
    let read = engine(py, || load.read())?;
    let handle = open.call0()?.cast_into::<Handle>()?;
    let done = handle.get().call(py, |store| load.commit(store, &read.points))?;
    let notices = [load.reading.warnings.take(), read.passed_over.notices(&load.zone)].concat();
    Ok((done.commit, done.values_stored, notices))
}

#[pyfunction]
fn entsoe_dataset(handle: &Handle, name: Option<&str>, metadata: &str, given: &Bound<PyDict>) -> PyResult<Frame> {
    let metadata =
        serde_json::from_str(metadata).map_err(|error| exception(invalid(format!("argument metadata: {error}"))))?;
    let build = build(&Given(given))?;
    handle
        .call(given.py(), |store| {
            name.map_or_else(|| datasets::list(store), |name| datasets::named(store, name, build, &metadata))
        })
        .map(Frame::new)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(entsoe_fetch, module)?)?;
    module.add_function(wrap_pyfunction!(entsoe_features, module)?)?;
    module.add_function(wrap_pyfunction!(entsoe_load, module)?)?;
    module.add_function(wrap_pyfunction!(entsoe_dataset, module)?)
}
