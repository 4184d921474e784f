//! A store, or a transaction or a snapshot of one, and what is asked of it as a whole.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use vintagedb::internals::{self, Mutex, panels_at};
use vintagedb::{Library, OpenOptions, ReadOptions, Result, Store, Transaction};

use crate::arrow::Frame;
use crate::call::{engine, exception, invalid, warn_of};
use crate::options::Given;
use crate::snapshot::Portable;

#[pyclass(frozen)]
pub struct Handle {
    /// `None` once closed.
    store: Mutex<Option<Store>>,
    /// There for a handle that stands for a transaction, and `None` inside once that has ended.
    transaction: Option<Mutex<Option<Transaction>>>,
    /// There for a handle that stands for a snapshot. It passes each call on, and has no store itself.
    snapshot: Option<Portable>,
    process: u32,
}

impl Handle {
    pub fn over(store: Store, transaction: Option<Transaction>) -> Self {
        Self {
            store: Mutex::new(Some(store)),
            transaction: transaction.map(|transaction| Mutex::new(Some(transaction))),
            snapshot: None,
            process: std::process::id(),
        }
    }

    pub fn of_snapshot(snapshot: Portable) -> Self {
        Self {
            store: Mutex::new(None),
            transaction: None,
            snapshot: Some(snapshot),
            process: std::process::id(),
        }
    }

    pub fn portable(&self) -> Option<&Portable> {
        self.snapshot.as_ref()
    }

    fn is_forked(&self) -> bool {
        self.process != std::process::id()
    }

    fn store(&self) -> Result<Store> {
        // Checked before any lock, which a thread of the parent may have held at the fork.
        if self.is_forked() {
            return Err(invalid(
                "this store was opened before a fork; open it again in this process",
            ));
        }
        let store = self.store.lock().clone();
        store.ok_or_else(|| invalid("this store is closed; open it again"))
    }

    /// Ends the transaction, if there is one that has not ended, and hands it over.
    fn take_transaction(&self) -> Option<Transaction> {
        self.transaction.as_ref()?.lock().take()
    }

    /// Calls the engine, and passes on the store's notices and warnings.
    pub fn call<T: Send>(
        &self,
        py: Python,
        call: impl FnOnce(&Store) -> Result<T> + Send,
    ) -> PyResult<T> {
        if let Some(snapshot) = &self.snapshot {
            return snapshot.handle(py)?.get().call(py, call);
        }
        let (done, notices) = engine(py, || {
            let store = self.store()?;
            let done = call(&store);
            Ok((done, notices_and_warnings(&store)))
        })?;
        warn_of(py, notices)?;
        done.map_err(exception)
    }

    /// Calls the engine on a library, as it was at the argument `at_commit`.
    fn on_library<T: Send>(
        &self,
        name: &str,
        given: &Bound<PyDict>,
        call: impl FnOnce(&Library) -> Result<T> + Send,
    ) -> PyResult<T> {
        let at_commit = Given(given).at_commit()?;
        self.call(given.py(), |store| {
            call(&store.library_at(name, at_commit.as_ref())?)
        })
    }

    /// Makes a change as part of this transaction, or as a commit of its own.
    pub fn write<T: Send>(
        &self,
        py: Python,
        change: impl Fn(&mut Transaction) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.call(py, move |store| {
            let Some(transaction) = &self.transaction else {
                let (done, _commit) = store.with_transaction(change)?;
                return Ok(done);
            };
            match transaction.lock().as_mut() {
                Some(transaction) => change(transaction),
                None => Err(invalid("this transaction has ended; start another")),
            }
        })
    }
}

fn notices_and_warnings(store: &Store) -> Vec<String> {
    let mut messages = store.take_notices();
    messages.extend(store.take_warnings().iter().map(ToString::to_string));
    messages
}

fn timeout_of(seconds: f64) -> Result<Duration> {
    if seconds == f64::INFINITY {
        return Ok(Duration::MAX);
    }
    Duration::try_from_secs_f64(seconds)
        .map_err(|_| invalid("argument timeout: give a number of seconds, 0 or more"))
}

#[pymethods]
impl Handle {
    #[new]
    fn open(
        py: Python,
        path: PathBuf,
        read_only: bool,
        create: bool,
        timeout: f64,
    ) -> PyResult<Self> {
        let timeout = timeout_of(timeout).map_err(exception)?;
        let options = OpenOptions::new()
            .read_only(read_only)
            .create(create)
            .timeout(timeout);
        let handle = engine(py, || Ok(Self::over(options.open(path)?, None)))?;
        // An empty call passes on what opening has mended.
        handle.call(py, |_| Ok(()))?;
        Ok(handle)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let Some(snapshot) = &self.snapshot else {
            return Err(PyTypeError::new_err(
                "an open store cannot be pickled, nor its libraries, tables and panels; take them \
                 from a snapshot, store.at(), or open the store in the other process",
            ));
        };
        let make = py.import("vintagedb._native")?.getattr("snapshot_at")?;
        (make, (snapshot.address().clone(),)).into_pyobject(py)
    }

    fn close(&self, py: Python) -> PyResult<()> {
        if let Some(snapshot) = &self.snapshot {
            snapshot.close(py);
            return Ok(());
        }
        if self.is_forked() {
            return Ok(());
        }
        // Closing publishes the index. Done beforehand, a failure of that can still be told.
        let is_open_store = engine(py, || {
            Ok(self.transaction.is_none() && self.store.lock().is_some())
        })?;
        let released = if is_open_store {
            self.release(py)
        } else {
            Ok(())
        };
        engine(py, || {
            let transaction = self.take_transaction();
            let store = self.store.lock().take();
            drop(transaction);
            drop(store);
            Ok(())
        })?;
        released
    }

    fn begin(&self, py: Python) -> PyResult<Self> {
        self.call(py, |store| {
            let transaction = store.transaction()?;
            Ok(Self::over(store.clone(), Some(transaction)))
        })
    }

    fn commit(&self, py: Python) -> PyResult<Option<u64>> {
        self.call(py, |_| match self.take_transaction() {
            Some(transaction) => transaction.commit(),
            None => Err(invalid("this transaction has ended")),
        })
    }

    fn create_library(
        &self,
        py: Python,
        name: &str,
        mode: &str,
        keys: Vec<String>,
    ) -> PyResult<()> {
        let keys: Vec<&str> = keys.iter().map(String::as_str).collect();
        if self.transaction.is_some() {
            return self.write(py, |transaction| {
                transaction.create_keyed_library(name, mode.parse()?, &keys)
            });
        }
        self.call(py, |store| {
            store
                .create_keyed_library(name, mode.parse()?, &keys)
                .map(drop)
        })
    }

    fn mode(&self, library: &str, given: &Bound<PyDict>) -> PyResult<String> {
        self.on_library(library, given, |library| Ok(library.mode().to_string()))
    }

    /// The as_of that a write of this transaction would take by default.
    fn stamp(&self, py: Python) -> PyResult<String> {
        Ok(self.write(py, internals::stamp)?.to_string())
    }

    fn libraries(&self, py: Python) -> PyResult<Vec<String>> {
        self.call(py, |store| {
            let libraries = store.libraries()?;
            Ok(libraries
                .iter()
                .map(|library| library.name().into())
                .collect())
        })
    }

    fn keys(&self, library: &str, given: &Bound<PyDict>) -> PyResult<Vec<String>> {
        self.on_library(library, given, |library| Ok(library.keys().to_vec()))
    }

    fn tables(&self, py: Python) -> PyResult<Vec<String>> {
        let tables = self.call(py, Store::tables)?;
        Ok(tables.iter().map(|table| table.name().into()).collect())
    }

    fn describe(&self, library: &str, given: &Bound<PyDict>) -> PyResult<Frame> {
        self.on_library(library, given, |library| library.describe().map(Frame::new))
    }

    fn panels(&self, given: &Bound<PyDict>) -> PyResult<Vec<String>> {
        let at_commit = Given(given).at_commit()?;
        let panels = self.call(given.py(), |store| panels_at(store, at_commit.as_ref()))?;
        Ok(panels.iter().map(|panel| panel.name().into()).collect())
    }

    fn last_commit(&self, py: Python) -> PyResult<u64> {
        self.call(py, Store::last_commit)
    }

    fn symbol_count(&self, library: &str, given: &Bound<PyDict>) -> PyResult<u64> {
        self.on_library(library, given, internals::symbol_count)
    }

    fn has_symbol(&self, library: &str, symbol: &str, given: &Bound<PyDict>) -> PyResult<bool> {
        let mut options = ReadOptions::new();
        options.at_commit = Given(given).at_commit()?;
        self.call(given.py(), |store| {
            internals::contains(store, library, symbol, &options)
        })
    }

    fn release(&self, py: Python) -> PyResult<()> {
        self.call(py, |store| {
            store.release();
            Ok(())
        })
    }

    fn revert(&self, py: Python, commit: u64) -> PyResult<u64> {
        self.call(py, |store| store.revert(commit))
    }

    fn pin(&self, py: Python, name: &str, commit: Option<u64>) -> PyResult<u64> {
        self.call(py, |store| store.pin(name, commit))
    }

    fn unpin(&self, py: Python, name: &str) -> PyResult<u64> {
        self.call(py, |store| store.unpin(name))
    }

    fn pins(&self, py: Python) -> PyResult<BTreeMap<String, u64>> {
        self.call(py, Store::pins)
    }

    fn drop_library(&self, py: Python, library: &str) -> PyResult<u64> {
        self.call(py, |store| store.drop_library(library))
    }

    fn drop_symbol(&self, py: Python, library: &str, symbol: &str) -> PyResult<u64> {
        self.call(py, |store| store.drop_symbol(library, symbol))
    }

    fn drop_panel(&self, py: Python, name: &str) -> PyResult<u64> {
        self.call(py, |store| store.drop_panel(name))
    }

    fn drop_table(&self, py: Python, name: &str) -> PyResult<u64> {
        self.call(py, |store| store.drop_table(name))
    }

    fn rename_library(&self, py: Python, old: &str, new: &str) -> PyResult<u64> {
        self.call(py, |store| store.rename_library(old, new))
    }

    fn rename_symbol(&self, py: Python, library: &str, old: &str, new: &str) -> PyResult<u64> {
        self.call(py, |store| store.library(library)?.rename(old, new))
    }

    fn rename_table(&self, py: Python, old: &str, new: &str) -> PyResult<u64> {
        self.call(py, |store| store.rename_table(old, new))
    }

    fn rename_panel(&self, py: Python, old: &str, new: &str) -> PyResult<u64> {
        self.call(py, |store| store.rename_panel(old, new))
    }

    fn load_symbology(&self, py: Python, toml: &str) -> PyResult<Option<u64>> {
        self.call(py, |store| store.load_symbology(toml))
    }

    fn symbology(&self, py: Python) -> PyResult<Option<String>> {
        self.call(py, Store::symbology)
    }

    fn instrument(
        &self,
        py: Python,
        id: &str,
        options: &Bound<PyDict>,
    ) -> PyResult<(String, String)> {
        let at_commit = Given(options).at_commit()?;
        let found = self.call(py, |store| store.instrument(id, at_commit.as_ref()))?;
        Ok((found.library, found.symbol))
    }

    fn read_curve(&self, py: Python, commodity: &str, options: &Bound<PyDict>) -> PyResult<Frame> {
        let options = Given(options).read()?;
        self.call(py, |store| {
            store.read_curve(commodity, &options).map(Frame::new)
        })
    }

    fn cache_get(&self, py: Python, namespace: &str, key: &[u8]) -> PyResult<Option<Vec<u8>>> {
        self.call(py, |store| Ok(store.cache(namespace)?.get(key)))
    }

    fn cache_put(
        &self,
        namespace: &str,
        key: &[u8],
        bytes: &[u8],
        given: &Bound<PyDict>,
    ) -> PyResult<()> {
        let ttl = Given(given).length("ttl")?;
        self.call(given.py(), |store| {
            store.cache(namespace)?.put(key, bytes, ttl)
        })
    }

    fn cache_clear(&self, py: Python, namespace: &str) -> PyResult<()> {
        self.call(py, |store| store.cache(namespace)?.clear())
    }
}
