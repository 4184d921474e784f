//! Lets a caller watch and stop long calls on its own thread. A stopped write commits nothing.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use crate::{Error, ErrorKind, Result};

/// The longest that a call waits for other threads before it asks whether to go on.
pub(crate) const PATIENCE: Duration = Duration::from_millis(50);

/// Told how many of how many steps are done, where the call knows. It returns whether to go on.
type Watcher = Rc<dyn Fn(Option<(u64, u64)>) -> bool>;

thread_local! {
    static WATCHER: RefCell<Option<Watcher>> = const { RefCell::new(None) };
}

/// Puts back the watcher of an outer call, even after a panic.
struct Restore(Option<Watcher>);

impl Drop for Restore {
    fn drop(&mut self) {
        WATCHER.set(self.0.take());
    }
}

/// Runs `call`, during which the engine asks `watcher` now and then whether to go on.
pub fn watched<T>(
    watcher: impl Fn(Option<(u64, u64)>) -> bool + 'static,
    call: impl FnOnce() -> T,
) -> T {
    let outer = WATCHER.replace(Some(Rc::new(watcher)));
    let _restore = Restore(outer);
    call()
}

fn ask(progress: Option<(u64, u64)>) -> Result<()> {
    let Some(watcher) = WATCHER.with_borrow(Clone::clone) else {
        return Ok(());
    };
    let goes_on = watcher(progress);
    if !goes_on {
        return Err(Error::new(ErrorKind::Busy, "the call was interrupted"));
    }
    Ok(())
}

/// Fails if the watcher wants the call to stop.
pub(crate) fn check() -> Result<()> {
    ask(None)
}

/// Tells the watcher how far a call is, and fails if it is to stop.
pub fn progress(done: usize, total: usize) -> Result<()> {
    ask(Some((done as u64, total as u64)))
}
