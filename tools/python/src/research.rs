//! Feature matrices, releases and replays.

use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::internals::every_pair;
use vintagedb::{Feature, FeatureOptions, ReleaseOptions, ReplayOptions, Time};

use crate::arrow::{Frame, array_in, frame_in};
use crate::call::{engine, exception, invalid, next_of};
use crate::handle::Handle;
use crate::options::{Given, borrowed, count, text};

fn feature(name: &str, given: &Bound<PyDict>) -> PyResult<Feature> {
    let read = |given: Given| -> PyResult<Feature> {
        let source: Option<String> = given.get("source")?;
        let column: Option<String> = given.get("column")?;
        let mut feature = Feature::new(source.unwrap_or_default(), column.unwrap_or_default());
        feature.lag = given.count("lag")?;
        feature.last = given.count("last")?;
        feature.window = given.length("window")?;
        feature.agg = given.parsed("agg")?;
        feature.min_count = given.count("min_count")?;
        feature.symbol = given.get("symbol")?;
        feature.where_keys = given.choice()?;
        feature.matching = given.parsed("match")?;
        feature.tolerance = given.length("tolerance")?;
        Ok(feature)
    };
    read(Given(given)).map_err(|error| {
        let cause = error.value(given.py());
        exception(invalid(format!("feature {name:?}: {cause}")))
    })
}

/// The requests are the argument `requests`, or else every pair of `times` and `symbols`.
#[pyfunction]
fn features(
    handle: &Handle,
    features: Vec<(String, Bound<PyDict>)>,
    given: &Bound<PyDict>,
) -> PyResult<Frame> {
    let py = given.py();
    let given = Given(given);
    let read = given.read()?;
    let mut options = FeatureOptions::new().exclude_reconstructed(read.exclude_reconstructed);
    options.ahead = read.ahead;
    options.as_of = read.as_of;
    options.at_commit = read.at_commit;
    let named = |(name, given): &(String, _)| Ok((name.clone(), feature(name, given)?));
    let features: Vec<_> = features.iter().map(named).collect::<PyResult<_>>()?;
    let pairs = given.with("times", array_in)?;
    let pairs = pairs.zip(given.with("symbols", array_in)?);
    let requests = match (given.with("requests", frame_in)?, pairs) {
        (Some(requests), None) => requests,
        (None, Some((times, symbols))) => engine(py, || every_pair(&times, &symbols, &options))?,
        _ => {
            return Err(exception(invalid(
                "give either requests, or times and symbols",
            )));
        }
    };
    let matrix = handle.call(py, |store| store.features(&requests, &features, &options))?;
    Ok(Frame::new(matrix))
}

#[pyfunction]
fn release(handle: &Handle, library: &str, symbol: &str, given: &Bound<PyDict>) -> PyResult<Frame> {
    let py = given.py();
    let given = Given(given);
    let at_commit = given.at_commit()?;
    let mut options = ReleaseOptions::new().read(given.read()?);
    options.n = given.count("n")?;
    options.lags = given.with("lags", |lags| {
        lags.try_iter()?.map(|lag| count(&lag?)).collect()
    })?;
    let rows = handle.call(py, |store| {
        let library = store.library_at(library, at_commit.as_ref())?;
        library.release(symbol, &options)
    })?;
    Ok(Frame::new(rows))
}

#[pyclass(frozen)]
struct Replay(Mutex<vintagedb::Replay>);

#[pymethods]
impl Replay {
    #[new]
    fn new(handle: &Handle, library: &str, given: &Bound<PyDict>) -> PyResult<Self> {
        let py = given.py();
        let given = Given(given);
        let at_commit = given.at_commit()?;
        let symbols = given.get("symbols")?;
        let time = |time: PyResult<Bound<PyAny>>| text(&time?)?.parse().map_err(exception);
        let times = given.with("times", |times| times.try_iter()?.map(time).collect())?;
        let times: Vec<Time> = times.unwrap_or_default();
        let mut options = ReplayOptions::new().read(given.read()?);
        options.window = given.length("window")?;
        let replay = handle.call(py, |store| {
            let library = store.library_at(library, at_commit.as_ref())?;
            library.replay(&times, borrowed(&symbols).as_deref(), &options)
        })?;
        Ok(Self(Mutex::new(replay)))
    }

    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    /// The next time in nanoseconds, and its rows.
    fn __next__(&self, py: Python) -> PyResult<Option<(i64, Frame)>> {
        let step = engine(py, || next_of(&self.0))?;
        Ok(step.map(|(time, rows)| (time.nanos(), Frame::new(rows))))
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Replay>()?;
    module.add_function(wrap_pyfunction!(features, module)?)?;
    module.add_function(wrap_pyfunction!(release, module)?)
}
