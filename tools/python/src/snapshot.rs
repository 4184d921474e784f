//! A handle that stands for a snapshot, in whichever process it finds itself.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::internals::{CommitId, commit_id, same_snapshot, store_behind};
use vintagedb::{ExtractOptions, OpenOptions, Period, Snapshot, SnapshotOptions, Store, Time};

use crate::call::engine;
use crate::handle::Handle;
use crate::options::Given;

/// What another process needs to read the same: the path that it opens, the commit, the as_of in
/// nanoseconds, and what tells that commit from others of its number.
type Address = (PathBuf, u64, Option<i64>, CommitId);

/// A snapshot, which each process opens at its first read.
pub struct Portable {
    address: Address,
    /// By process id, a handle on the store behind it. Python's lock guards it even across a fork.
    opened: Py<PyDict>,
}

impl Portable {
    /// This process's handle.
    pub fn handle<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, Handle>> {
        if let Some(handle) = self.opened.bind(py).get_item(std::process::id())? {
            return Ok(handle.cast_into()?);
        }
        let (path, commit, as_of, id) = &self.address;
        let snapshot = engine(py, || {
            let store = OpenOptions::new().read_only(true).open(path)?;
            same_snapshot(&store, *commit, as_of.map(Time::from_nanos), *id)
        })?;
        self.keep(py, &snapshot)
    }

    fn keep<'py>(&self, py: Python<'py>, snapshot: &Snapshot) -> PyResult<Bound<'py, Handle>> {
        let handle = Bound::new(py, Handle::over(store_behind(snapshot).clone(), None))?;
        self.opened.bind(py).set_item(std::process::id(), &handle)?;
        Ok(handle)
    }

    /// Lets go of the store's files. A later read opens them again.
    pub fn close(&self, py: Python) {
        self.opened.bind(py).clear();
    }

    pub fn address(&self) -> &Address {
        &self.address
    }
}

/// The handle on a snapshot of another handle's store, with its commit and as_of.
#[pyfunction]
fn snapshot(handle: &Handle, given: &Bound<PyDict>) -> PyResult<(Handle, u64, Option<i64>)> {
    let py = given.py();
    let given = Given(given);
    let mut options = SnapshotOptions::new();
    options.at_commit = given.at_commit()?;
    options.as_of = given.period("as_of")?.map(Period::as_of);
    options.stored_by = given.period("stored_by")?.map(Period::as_of);
    let (snapshot, id) = handle.call(py, |store| {
        let snapshot = store.at(&options)?;
        let id = commit_id(&snapshot)?;
        Ok((snapshot, id))
    })?;
    let inherited = handle.portable().map(|it| it.address.0.clone());
    let path = given.get("worker_path")?.or(inherited);
    let path = path.unwrap_or_else(|| snapshot.path().into());
    let as_of = snapshot.as_of().map(Time::nanos);
    let portable = Portable {
        address: (path, snapshot.commit(), as_of, id),
        opened: PyDict::new(py).unbind(),
    };
    portable.keep(py, &snapshot)?;
    Ok((Handle::of_snapshot(portable), snapshot.commit(), as_of))
}

/// What a pickled snapshot's handle is made from.
#[pyfunction]
fn snapshot_at(py: Python, address: Address) -> Handle {
    Handle::of_snapshot(Portable {
        address,
        opened: PyDict::new(py).unbind(),
    })
}

/// Returns the numbers of symbols, tables and panels.
#[pyfunction]
fn extract(handle: &Handle, path: PathBuf, given: &Bound<PyDict>) -> PyResult<(u64, u64, u64)> {
    let mut options = ExtractOptions::new();
    options.libraries = Given(given).get("libraries")?;
    options.symbols = Given(given).get("symbols")?;
    options.tables = Given(given).get("tables")?;
    options.panels = Given(given).get("panels")?;
    let extract = |store: &Store| store.at(&SnapshotOptions::new())?.extract(path, &options);
    let done = handle.call(given.py(), extract)?;
    Ok((done.symbols, done.tables, done.panels))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(snapshot, module)?)?;
    module.add_function(wrap_pyfunction!(snapshot_at, module)?)?;
    module.add_function(wrap_pyfunction!(extract, module)?)
}
