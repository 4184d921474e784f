//! Calling the engine: without the GIL, open to Ctrl-C, and with its errors as the package's exceptions.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use vintagedb::{Error, ErrorKind};

/// Looking for signals takes the GIL, so it is done no more often than this.
const SIGNAL_PERIOD: Duration = Duration::from_millis(40);

pub fn exception(error: Error) -> PyErr {
    let name = match error.kind() {
        ErrorKind::InvalidInput => "InvalidInput",
        ErrorKind::NotFound => "NotFound",
        ErrorKind::Busy => "Busy",
        ErrorKind::Corrupt => "Corrupt",
        _ => "StorageError",
    };
    Python::attach(|py| {
        py.import("vintagedb._errors")?.getattr(name)?.call1((error.to_string(),)).map(PyErr::from_value)
    })
    .unwrap_or_else(|failed| failed)
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

pub fn engine<T: Send>(py: Python, call: impl FnOnce() -> vintagedb::Result<T> + Send) -> PyResult<T> {
    py.detach(|| {
        let (raised, looked) = (Rc::new(RefCell::new(None::<PyErr>)), Cell::new(Instant::now()));
        let signal = raised.clone();
        let goes_on = move |_| {
            if looked.get().elapsed() >= SIGNAL_PERIOD && signal.borrow().is_none() {
                let found = Python::try_attach(|py| py.check_signals().err()).flatten();
                signal.replace(found);
                looked.set(Instant::now());
            }
            signal.borrow().is_none()
        };
        let done = catch_unwind(AssertUnwindSafe(|| vintagedb::internals::watched(goes_on, call)));
        let done = done
            .unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "VintageDB met a fault of its own; please report it")));
        raised.take().map_or(Ok(done), Err)
    })?
    .map_err(exception)
}
