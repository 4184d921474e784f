//! Looking after a store: its settings, the morning check, copies, space and damage.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::internals::{self, Configured, parse_metadata};
use vintagedb::{CompactOptions, Period, Settings, Since, Store, VacuumOptions};

use crate::arrow::Frame;
use crate::call::{engine, exception, invalid};
use crate::handle::Handle;
use crate::options::{Given, commit_or_pin};

fn configured<'a>(kind: &str, name: &'a str) -> Configured<'a> {
    match kind {
        "panel" => Configured::Panel(name),
        "table" => Configured::Table(name),
        _ => Configured::Library(name),
    }
}

/// `json` is an object of the settings to change.
#[pyfunction]
fn configure(
    py: Python,
    handle: &Handle,
    kind: &str,
    name: &str,
    json: &str,
) -> PyResult<Option<u64>> {
    let values = parse_metadata(json).map_err(exception)?;
    let update = |settings: &mut Settings| settings.update(&values);
    handle.call(py, |store| configured(kind, name).configure(store, &update))
}

#[pyfunction]
fn settings(handle: &Handle, kind: &str, name: &str, given: &Bound<PyDict>) -> PyResult<String> {
    let at = Given(given).at_commit()?;
    let read = |store: &Store| configured(kind, name).settings_as_json(store, at.as_ref());
    Ok(handle.call(given.py(), read)?.to_string())
}

#[pyfunction]
fn status(py: Python, handle: &Handle) -> PyResult<Frame> {
    handle.call(py, |store| store.status().map(Frame::new))
}

/// A time comes as the argument `time`, and all else as `since`.
fn since(given: &Bound<PyDict>) -> PyResult<Option<Since>> {
    let time = Given(given).period("time")?.map(Period::start);
    let at = Given(given).with("since", commit_or_pin)?;
    Ok(time.map(Since::from).or(at.map(Since::from)))
}

#[pyfunction]
fn commits(handle: &Handle, given: &Bound<PyDict>) -> PyResult<Frame> {
    let since = since(given)?;
    handle.call(given.py(), |store| {
        store.commits(since.as_ref()).map(Frame::new)
    })
}

#[pyfunction]
fn changes(handle: &Handle, given: &Bound<PyDict>) -> PyResult<Frame> {
    let since = since(given)?
        .ok_or_else(|| exception(invalid("argument since: give a commit, a pin or a time")))?;
    handle.call(given.py(), |store| store.changes(&since).map(Frame::new))
}

#[pyfunction]
fn reconcile_orphans(py: Python, handle: &Handle) -> PyResult<Vec<String>> {
    handle.call(py, Store::reconcile_orphans)
}

#[pyfunction]
fn rebuild(py: Python, handle: &Handle) -> PyResult<u64> {
    handle.call(py, Store::rebuild)
}

#[pyfunction]
fn format(py: Python, handle: &Handle) -> PyResult<u32> {
    handle.call(py, internals::format)
}

#[pyfunction]
fn upgrade(py: Python, handle: &Handle) -> PyResult<Option<u64>> {
    handle.call(py, Store::upgrade)
}

#[pyfunction]
fn verify(py: Python, handle: &Handle) -> PyResult<(u64, u64, u64, u64)> {
    let done = handle.call(py, Store::verify)?;
    Ok((
        done.commits,
        done.log_bytes,
        done.chunks,
        done.index_entries,
    ))
}

#[pyfunction]
fn backup(py: Python, handle: &Handle, path: PathBuf) -> PyResult<(u64, u64, u64)> {
    let done = handle.call(py, |store| store.backup(path))?;
    Ok((done.commits, done.commits_copied, done.bytes_copied))
}

#[pyfunction]
fn compact(
    py: Python,
    handle: &Handle,
    path: PathBuf,
    discard_replaced_cells: bool,
) -> PyResult<(u64, u64, u64)> {
    let options = CompactOptions::new().discard_replaced_cells(discard_replaced_cells);
    let done = handle.call(py, |store| store.compact(path, &options))?;
    Ok((
        done.commits,
        done.vintages_discarded,
        done.panel_changes_discarded,
    ))
}

#[pyfunction]
fn vacuum(
    py: Python,
    handle: &Handle,
    discard_replaced_cells: bool,
    dry_run: bool,
) -> PyResult<(u64, u64, u64, u64, u64)> {
    let options = VacuumOptions::new()
        .discard_replaced_cells(discard_replaced_cells)
        .dry_run(dry_run);
    let done = handle.call(py, |store| store.vacuum(&options))?;
    Ok((
        done.commits,
        done.vintages_discarded,
        done.panel_changes_discarded,
        done.bytes_freed,
        done.bytes_needed,
    ))
}

#[pyfunction]
fn repair(py: Python, path: PathBuf, backup: PathBuf) -> PyResult<(u64, u64, u64)> {
    let done = engine(py, || Store::repair(path, backup))?;
    Ok((done.commits, done.places_mended, done.bytes_copied))
}

#[pyfunction]
fn salvage(py: Python, path: PathBuf, destination: PathBuf) -> PyResult<(u64, Vec<String>)> {
    let done = engine(py, || Store::salvage(path, destination))?;
    Ok((done.commits, done.losses))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(configure, module)?)?;
    module.add_function(wrap_pyfunction!(settings, module)?)?;
    module.add_function(wrap_pyfunction!(status, module)?)?;
    module.add_function(wrap_pyfunction!(commits, module)?)?;
    module.add_function(wrap_pyfunction!(changes, module)?)?;
    module.add_function(wrap_pyfunction!(reconcile_orphans, module)?)?;
    module.add_function(wrap_pyfunction!(rebuild, module)?)?;
    module.add_function(wrap_pyfunction!(format, module)?)?;
    module.add_function(wrap_pyfunction!(upgrade, module)?)?;
    module.add_function(wrap_pyfunction!(verify, module)?)?;
    module.add_function(wrap_pyfunction!(backup, module)?)?;
    module.add_function(wrap_pyfunction!(compact, module)?)?;
    module.add_function(wrap_pyfunction!(vacuum, module)?)?;
    module.add_function(wrap_pyfunction!(repair, module)?)?;
    module.add_function(wrap_pyfunction!(salvage, module)?)
}
