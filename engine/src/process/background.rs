//! Ending RocksDB's background threads before a fork.
//!
//! Left alive, they would seem to exist in the child, which would hand them work and wait for ever.
//! The next open of a database starts new ones, in the parent and in the child.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::POLL;

/// RocksDB starts one thread to flush and one to compact.
const THREADS: usize = 2;
/// How long they get to end where the system does not list a process's threads.
const BLIND_WAIT: Duration = Duration::from_millis(20);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

static ARE_STARTED: AtomicBool = AtomicBool::new(false);

/// To be called where a database is opened, inside the gate.
pub(crate) fn note_background_threads() {
    ARE_STARTED.store(true, Ordering::SeqCst);
}

/// The number of RocksDB's threads, those of any other copy of it in this process included.
fn count() -> Option<usize> {
    let threads = fs::read_dir("/proc/self/task").ok()?;
    Some(threads.flatten().filter(is_rocksdb_thread).count())
}

fn is_rocksdb_thread(thread: &fs::DirEntry) -> bool {
    let name = fs::read_to_string(thread.path().join("comm"));
    name.is_ok_and(|name| name.starts_with("rocksdb:"))
}

/// Tells the idle threads to end, and waits until they have. RocksDB has no call that joins them,
/// and they take its locks on their way out.
pub(super) fn end() {
    if !ARE_STARTED.swap(false, Ordering::SeqCst) {
        return;
    }
    let Ok(mut environment) = rocksdb::Env::new() else {
        return;
    };
    let before = count();
    environment.set_low_priority_background_threads(0);
    environment.set_high_priority_background_threads(0);
    match before {
        Some(before) => wait_until_at_most(before.saturating_sub(THREADS)),
        None => std::thread::sleep(BLIND_WAIT),
    }
}

fn wait_until_at_most(threads: usize) {
    let since = Instant::now();
    while count().is_some_and(|left| left > threads) && since.elapsed() < LONGEST_WAIT {
        std::thread::sleep(POLL);
    }
}
