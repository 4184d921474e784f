//! Living through a fork.
//!
//! A forked child has all of its parent's memory and open files, but only the thread that forked.
//! So it must find no lock held by another thread, wait for no thread of its parent, and clean up
//! nothing that its parent still uses.

mod background;
mod gate;
mod locks;

use std::sync::Arc;

pub(crate) use background::note_background_threads;
pub use gate::without_fork;
pub use locks::Mutex;
pub(crate) use locks::{FileLock, RwLock};

/// A global value of which each process makes its own.
pub(crate) struct ProcessLocal<T>(Mutex<Option<ProcessOwned<Arc<T>>>>);

impl<T> ProcessLocal<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// This process's value, which `make` is asked for the first time.
    pub fn get(&self, make: impl FnOnce() -> T) -> Arc<T> {
        without_fork(|| {
            let mut held = self.0.lock();
            held.take_if(|held| !held.is_ours());
            let held = held.get_or_insert_with(|| ProcessOwned::new(Arc::new(make())));
            Arc::clone(held)
        })
    }
}

/// A value that only the process which made it may drop. A forked child leaves it alone.
pub(crate) struct ProcessOwned<T> {
    value: std::mem::ManuallyDrop<T>,
    process: u32,
}

impl<T> ProcessOwned<T> {
    pub fn new(value: T) -> Self {
        Self { value: std::mem::ManuallyDrop::new(value), process: std::process::id() }
    }

    fn is_ours(&self) -> bool {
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
            without_fork(|| unsafe { std::mem::ManuallyDrop::drop(&mut self.value) });
        }
    }
}

/// A random number that differs between a parent and its children, whose generators are in one state.
pub(crate) fn unique_number() -> u64 {
    let process = u64::from(std::process::id());
    let clock = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    fastrand::u64(..) ^ clock.as_nanos() as u64 ^ process.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}
