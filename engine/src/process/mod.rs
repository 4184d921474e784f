//! Living through a fork.
//!
//! A forked child has all of its parent's memory and open files, but only the thread that forked.
//! So it must find no lock held by another thread, wait for no thread of its parent, and clean up
//! nothing that its parent still uses.

mod background;
mod gate;
mod locks;

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use background::note_background_threads;
pub use gate::without_fork;
pub(crate) use gate::{is_asked_to_leave, on_own_thread, watch_exit};
pub use locks::Mutex;
pub(crate) use locks::{FileLock, RwLock};

/// Waiting around a fork is done by polling, since a lock would have the very fault that the gate
/// mends.
const POLL: Duration = Duration::from_micros(100);

/// A global value of which each process makes its own.
pub(crate) struct ProcessLocal<T>(Mutex<Option<ProcessOwned<Arc<T>>>>);

impl<T> ProcessLocal<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// This process's value, which `make` is asked for the first time.
    pub fn get(&self, make: impl FnOnce() -> T) -> Arc<T> {
        without_fork(|| {
            let mut slot = self.0.lock();
            let is_inherited = slot.as_ref().is_some_and(|held| !held.is_ours());
            if is_inherited {
                *slot = None;
            }
            let held = slot.get_or_insert_with(|| ProcessOwned::new(Arc::new(make())));
            Arc::clone(held)
        })
    }
}

/// A value that only the process which made it may drop. A forked child leaves it alone.
pub(crate) struct ProcessOwned<T> {
    value: ManuallyDrop<T>,
    process: u32,
}

impl<T> ProcessOwned<T> {
    pub fn new(value: T) -> Self {
        Self {
            value: ManuallyDrop::new(value),
            process: std::process::id(),
        }
    }

    pub fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }
}

impl<T> std::ops::Deref for ProcessOwned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Drop for ProcessOwned<T> {
    fn drop(&mut self) {
        if self.is_ours() {
            // SAFETY: the value is dropped here alone, and never used again.
            without_fork(|| unsafe { ManuallyDrop::drop(&mut self.value) });
        }
    }
}

/// A random number that differs between a parent and its children, whose generators are in one
/// state.
pub(crate) fn unique_number() -> u64 {
    let process = u64::from(std::process::id());
    let clock = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    // The multiplier spreads a small number over all the bits.
    let spread_process = process.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    fastrand::u64(..) ^ clock.as_nanos() as u64 ^ spread_process
}
