//! `vintagedb._native`: the engine's calls with Python's types. The typed package beside it is
//! what users see.

mod arrow;
mod call;
mod condition;
mod dataset;
mod entsoe;
mod exit;
mod handle;
mod importing;
mod metadata;
mod options;
mod panel;
mod pictures;
mod research;
mod scan;
mod series;
mod snapshot;
mod table;
mod upkeep;

use pyo3::prelude::*;

/// It keeps freed memory for a moment, which spares each large result its page faults. A
/// sanitizer can watch only the system's allocator.
#[cfg(all(target_os = "linux", not(sanitized)))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs the command line and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| vintagedb_cli::run(arguments))
}

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    // From here on forks are watched, so that no first use of the engine can race with one.
    vintagedb::internals::without_fork(|| ());
    exit::register(module.py())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<handle::Handle>()?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(arrow::repeated_texts, module)?)?;
    series::register(module)?;
    importing::register(module)?;
    research::register(module)?;
    scan::register(module)?;
    snapshot::register(module)?;
    table::register(module)?;
    upkeep::register(module)?;
    metadata::register(module)?;
    entsoe::register(module)?;
    pictures::register(module)?;
    panel::register(module)
}
