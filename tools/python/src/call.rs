//! Calling the engine: without the GIL, open to Ctrl-C, and with its errors as the package's
//! exceptions.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use vintagedb::internals::watched;
use vintagedb::{Error, ErrorKind};

use crate::exit::calling_python;

/// Looking for signals takes the GIL, so it is done no more often than this.
const SIGNAL_PERIOD: Duration = Duration::from_millis(40);

/// The package's exception for an error.
pub fn exception(error: Error) -> PyErr {
    match calling_python(|| Python::attach(|py| instance(py, &error))) {
        Ok(exception) => exception,
        Err(failure) => failure,
    }
}

fn instance(py: Python, error: &Error) -> PyResult<PyErr> {
    let name = match error.kind() {
        ErrorKind::InvalidInput => "InvalidInput",
        ErrorKind::NotFound => "NotFound",
        ErrorKind::Busy => "Busy",
        ErrorKind::Corrupt => "Corrupt",
        _ => "StorageError",
    };
    let class = py.import("vintagedb._errors")?.getattr(name)?;
    Ok(PyErr::from_value(class.call1((error.to_string(),))?))
}

/// Gives each message as one of Python's warnings.
pub fn warn_of(py: Python, messages: impl IntoIterator<Item = String>) -> PyResult<()> {
    for message in messages {
        calling_python(|| {
            py.import("vintagedb._errors")?
                .call_method1("warn", (message,))
        })?;
    }
    Ok(())
}

pub fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidInput, message)
}

/// Runs `call` while other Python threads go on.
pub fn engine<T: Send>(
    py: Python,
    call: impl FnOnce() -> vintagedb::Result<T> + Send,
) -> PyResult<T> {
    let done = py.detach(|| interruptible(call))?;
    done.map_err(exception)
}

/// The next item of an iterator that Python's threads share.
pub fn next_of<T>(
    items: &Mutex<impl Iterator<Item = vintagedb::Result<T>>>,
) -> vintagedb::Result<Option<T>> {
    // Waiting could be for ever, where a thread had it at a fork.
    match items.try_lock() {
        Ok(mut items) => items.next().transpose(),
        Err(_) => Err(invalid(
            "another thread is reading these batches; give each its own",
        )),
    }
}

/// The result of `call`, unless a signal handler raised an exception meanwhile.
fn interruptible<T>(call: impl FnOnce() -> vintagedb::Result<T>) -> PyResult<vintagedb::Result<T>> {
    let signals = Rc::new(Signals {
        raised: RefCell::new(None),
        last_look: Cell::new(Instant::now()),
    });
    let watching = signals.clone();
    let goes_on = move |_| !watching.has_raised();
    let done = catch_unwind(AssertUnwindSafe(|| watched(goes_on, call)));
    if let Some(raised) = signals.raised.take() {
        return Err(raised);
    }
    const FAULT: &str = "VintageDB met a fault of its own; please report it";
    Ok(done.unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, FAULT))))
}

/// Python's signal handlers, as seen during one call.
struct Signals {
    raised: RefCell<Option<PyErr>>,
    last_look: Cell<Instant>,
}

impl Signals {
    /// Runs the handlers if that is due, and says whether one has raised an exception.
    fn has_raised(&self) -> bool {
        if self.last_look.get().elapsed() >= SIGNAL_PERIOD && self.raised.borrow().is_none() {
            let raised = Python::try_attach(|py| py.check_signals().err()).flatten();
            self.raised.replace(raised);
            self.last_look.set(Instant::now());
        }
        self.raised.borrow().is_some()
    }
}
