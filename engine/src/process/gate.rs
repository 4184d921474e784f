//! A gate that makes a fork wait while any thread uses a lock that the whole process shares.
//!
//! RocksDB and the zone database both have such locks. One that is held at the moment of a fork
//! stays held in the child for ever.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::{io, panic, thread};

use super::{POLL, background};

/// The number of threads inside the gate, and the bit [`FORKING`].
static STATE: AtomicU32 = AtomicU32::new(0);
const FORKING: u32 = 1 << 31;

static IS_EXITING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, and lets no thread fork meanwhile. The work must not wait for a thread that may
/// fork or come to this gate, unless `on_own_thread` starts it.
pub fn without_fork<T>(work: impl FnOnce() -> T) -> T {
    if IS_INSIDE.get() {
        return work();
    }
    let _inside = Inside::enter();
    work()
}

/// Runs `work` on a new thread, which begins and ends inside the gate.
pub(crate) fn on_own_thread<T: Send>(work: impl FnOnce() -> T + Send) -> io::Result<T> {
    let work_inside = || {
        // It shares its starter's stay. At the gate it would wait for a fork that waits for them.
        IS_INSIDE.set(true);
        work()
    };
    without_fork(|| {
        thread::scope(|scope| {
            let joined = thread::Builder::new()
                .spawn_scoped(scope, work_inside)?
                .join();
            Ok(joined.unwrap_or_else(|cause| panic::resume_unwind(cause)))
        })
    })
}

/// Whether long work inside the gate should give up, since the process waits to fork or to exit.
pub(crate) fn is_asked_to_leave() -> bool {
    STATE.load(SeqCst) & FORKING != 0 || IS_EXITING.load(SeqCst)
}

/// Makes the process wait at its exit until the gate is empty. RocksDB frees its globals then, and
/// a thread that nobody has joined may still use them.
pub(crate) fn watch_exit() {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.swap(true, SeqCst) {
        // SAFETY: the handler is a plain function that lives as long as the process.
        unsafe { libc::atexit(before_exit) };
    }
}

extern "C" fn before_exit() {
    IS_EXITING.store(true, SeqCst);
    while STATE.load(SeqCst) & !FORKING > u32::from(IS_INSIDE.get()) {
        thread::sleep(POLL);
    }
}

/// This thread's stay inside the gate.
struct Inside;

impl Inside {
    fn enter() -> Self {
        watch_forks();
        let admit = |state: u32| (state & FORKING == 0).then(|| state + 1);
        while STATE.fetch_update(SeqCst, SeqCst, admit).is_err() {
            thread::sleep(POLL);
        }
        IS_INSIDE.set(true);
        Self
    }
}

impl Drop for Inside {
    fn drop(&mut self) {
        IS_INSIDE.set(false);
        STATE.fetch_sub(1, SeqCst);
    }
}

fn watch_forks() {
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.swap(true, SeqCst) {
        // SAFETY: the handlers are plain functions that live as long as the process.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork)) };
    }
}

extern "C" fn before_fork() {
    // Close the gate, once no other thread is forking.
    while STATE.fetch_or(FORKING, SeqCst) & FORKING != 0 {
        thread::sleep(POLL);
    }
    // Wait for those inside to leave.
    while STATE.load(SeqCst) != FORKING {
        thread::sleep(POLL);
    }
    background::end();
}

extern "C" fn after_fork() {
    STATE.store(0, SeqCst);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_is_started_inside_does_not_come_to_the_gate() {
        assert!(on_own_thread(|| IS_INSIDE.get()).unwrap());
        assert!(!IS_INSIDE.get());
    }
}
