//! Scans, and passes over them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::RecordBatch;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use vintagedb::Store;
use vintagedb::internals::{self, Asked, Narrowing, Partition, SymbolsAs, measured};

use crate::arrow::Frame;
use crate::call::{engine, next_of};
use crate::condition::Condition;
use crate::handle::Handle;
use crate::options::{Given, borrowed};

/// By all scans of this process.
static PAGES_DECODED: AtomicU64 = AtomicU64::new(0);

/// The first and the end of a partition's symbols, and its first and last valid_time.
type PartitionTuple = (usize, usize, i64, i64);

#[pyclass(frozen)]
struct Scan(internals::Scan);

#[pymethods]
impl Scan {
    /// `shape` is `library`, `table` or `panel`.
    #[new]
    fn new(handle: &Handle, shape: &str, name: &str, given: &Bound<PyDict>) -> PyResult<Self> {
        let py = given.py();
        let given = Given(given);
        if shape == "panel" {
            let options = given.panel_read()?;
            let scan = |store: &Store| internals::scan_panel(&store.panel(name), &options);
            return handle.call(py, scan).map(Self);
        }
        let options = given.read()?;
        let symbols = given.get("symbols")?;
        let asked = match given.flag("history")? {
            true => Asked::History,
            false => Asked::Known,
        };
        let scan = |store: &Store| {
            if shape == "table" {
                return internals::scan_table(&store.table(name), asked, &options);
            }
            let library = store.library_at(name, options.at_commit.as_ref())?;
            internals::scan(&library, borrowed(&symbols).as_deref(), asked, &options)
        };
        handle.call(py, scan).map(Self)
    }

    /// Its columns, without rows.
    fn outline(&self) -> Frame {
        Frame::new(RecordBatch::new_empty(self.0.schema().clone()))
    }

    fn label_columns(&self) -> Vec<String> {
        self.0.label_columns()
    }

    fn partitions(&self, py: Python, rows: usize) -> PyResult<Vec<PartitionTuple>> {
        let partitions = engine(py, || self.0.partitions(rows))?.into_iter();
        let as_tuple = |Partition { symbols, times }| {
            (symbols.start, symbols.end, *times.start(), *times.end())
        };
        Ok(partitions.map(as_tuple).collect())
    }

    fn batches(&self, given: &Bound<PyDict>) -> PyResult<Batches> {
        let py = given.py();
        let given = Given(given);
        let partition = |(start, end, first, last): PartitionTuple| Partition {
            symbols: start..end,
            times: first..=last,
        };
        let narrowing = Narrowing {
            condition: given.get::<Condition>("condition")?.unwrap_or_default().0,
            columns: given.get("columns")?,
            limit: given.get("limit")?,
            partition: given.get("partition")?.map(partition),
            symbols_as: match given.get::<String>("symbols_as")?.as_deref() {
                Some("dictionary") => SymbolsAs::Dictionary,
                Some("views") => SymbolsAs::Views,
                _ => SymbolsAs::Text,
            },
            empty_cells_as_null: given.flag("empty_cells_as_null")?,
        };
        let batches = engine(py, || self.0.narrowed(&narrowing))?;
        Ok(Batches(Mutex::new(batches)))
    }
}

#[pyclass(frozen)]
struct Batches(Mutex<vintagedb::Batches>);

#[pymethods]
impl Batches {
    fn __iter__(this: Py<Self>) -> Py<Self> {
        this
    }

    fn __next__(&self, py: Python) -> PyResult<Option<Frame>> {
        engine(py, || {
            let (batch, work) = measured(|| next_of(&self.0));
            PAGES_DECODED.fetch_add(work.pages, Ordering::Relaxed);
            Ok(batch?.map(Frame::new))
        })
    }
}

/// How many columns of pages, and tiles, the scans of this process have decoded.
#[pyfunction]
fn pages_decoded() -> u64 {
    PAGES_DECODED.load(Ordering::Relaxed)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<Scan>()?;
    module.add_class::<Condition>()?;
    module.add_function(wrap_pyfunction!(pages_decoded, module)?)
}
