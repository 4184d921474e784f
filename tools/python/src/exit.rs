//! Lets the interpreter exit while daemon threads are using a store.
//!
//! Before 3.14, Python ends a daemon thread that asks for the GIL during exit by unwinding its
//! stack, and the process aborts if Rust is on that stack. PyO3 stops the thread in time where Rust
//! itself asks, but not where Python code that Rust has called does. So the exit waits for such
//! calls to return, and no new one starts.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// How long the exit waits. A call may never return, as when a stream waits for its next batch.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long new calls are held back. An interpreter that still runs by then was not exiting: a
/// program can run the exit handlers itself.
const HOLD: Duration = Duration::from_secs(5);

static CALLS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
static EXIT: OnceLock<Exit> = OnceLock::new();

struct Exit {
    thread: ThreadId,
    began: Instant,
}

/// Runs `call`, which runs Python code. The caller may hold the GIL or not.
pub fn calling_python<T>(call: impl FnOnce() -> T) -> T {
    // Counted before the look at `EXIT`, so that the exit sees the call or the call sees the exit.
    let under_way = UnderWay::new();
    let Some(hold) = time_to_hold() else {
        return call();
    };
    drop(under_way);
    // During exit PyO3 does not return from `detach`.
    while Python::try_attach(|py| py.detach(|| thread::sleep(hold))).is_none() {
        thread::park();
    }
    call()
}

fn time_to_hold() -> Option<Duration> {
    let exit = EXIT.get()?;
    let left = HOLD.checked_sub(exit.began.elapsed())?;
    (exit.thread != thread::current().id()).then_some(left)
}

/// Counts as a call under way until it is dropped.
struct UnderWay;

impl UnderWay {
    fn new() -> Self {
        CALLS_UNDER_WAY.fetch_add(1, SeqCst);
        Self
    }
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        CALLS_UNDER_WAY.fetch_sub(1, SeqCst);
    }
}

/// An exit handler that acts when it is dropped. Python drops the handlers after it has called the
/// last, so the others can still wait for a thread that uses a store.
#[pyclass(frozen)]
#[derive(Default)]
struct ExitHandler {
    /// A child of `multiprocessing` drops its parent's handlers without calling them.
    was_called: AtomicBool,
}

#[pymethods]
impl ExitHandler {
    fn __call__(&self) {
        self.was_called.store(true, SeqCst);
    }
}

impl Drop for ExitHandler {
    fn drop(&mut self) {
        if self.was_called.load(SeqCst) {
            Python::try_attach(|py| py.detach(begin_exit));
        }
    }
}

fn begin_exit() {
    let exit = EXIT.get_or_init(|| Exit {
        thread: thread::current().id(),
        began: Instant::now(),
    });
    while CALLS_UNDER_WAY.load(SeqCst) > 0 && exit.began.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(1));
    }
}

pub fn register(py: Python) -> PyResult<()> {
    let atexit = py.import("atexit")?;
    atexit.call_method1("register", (ExitHandler::default(),))?;
    Ok(())
}
