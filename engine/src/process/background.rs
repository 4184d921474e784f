//! Ending RocksDB's background threads before a fork.
//!
//! Left alive, they would seem to exist in the child, which would hand them work and wait for ever.
//! The next open of a database starts new ones, in the parent and in the child.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::POLL;

/// RocksDB starts one thread to flush and one to compact.
const THREADS: usize = 2;
/// How long they get to end where the system does not list a process's threads.
const BLIND_WAIT: Duration = Duration::from_millis(20);
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const MOST_LISTINGS: usize = 20;

static ARE_STARTED: AtomicBool = AtomicBool::new(false);

/// To be called where a database is opened, inside the gate.
pub(crate) fn note_background_threads() {
    ARE_STARTED.store(true, Ordering::SeqCst);
}

/// The folders of the threads whose names start so, where the system lists them.
///
/// A listing can pass over a live thread when another one ends meanwhile. So it is repeated until it
/// has shown as many as are expected, and it is no way to tell that a thread has ended.
fn threads_named(prefix: &str, expected: usize) -> Option<BTreeSet<PathBuf>> {
    let is_named = |thread: &PathBuf| {
        fs::read_to_string(thread.join("comm")).is_ok_and(|name| name.starts_with(prefix))
    };
    let mut found = BTreeSet::new();
    for _ in 0..MOST_LISTINGS {
        let threads = fs::read_dir("/proc/self/task").ok()?.flatten();
        found.extend(threads.map(|thread| thread.path()).filter(is_named));
        if found.len() >= expected {
            break;
        }
    }
    Some(found)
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
    // Those of any other copy of RocksDB in this process are among them.
    let threads = threads_named("rocksdb:", THREADS);
    environment.set_low_priority_background_threads(0);
    environment.set_high_priority_background_threads(0);
    match threads {
        Some(threads) => wait_until_at_most(&threads, threads.len().saturating_sub(THREADS)),
        None => std::thread::sleep(BLIND_WAIT),
    }
}

fn wait_until_at_most(threads: &BTreeSet<PathBuf>, most: usize) {
    let since = Instant::now();
    let left = || threads.iter().filter(|thread| thread.exists()).count();
    while left() > most && since.elapsed() < LONGEST_WAIT {
        std::thread::sleep(POLL);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::sync::Barrier;
    use std::thread;

    use super::*;

    #[test]
    fn a_thread_is_found_while_others_end() {
        for round in 0..500 {
            let name = format!("stays {round}:");
            let (ending, staying) = (Barrier::new(5), Barrier::new(2));
            let found = thread::scope(|scope| {
                for _ in 0..4 {
                    scope.spawn(|| ending.wait());
                }
                let named = thread::Builder::new().name(name.clone());
                let stay = || [staying.wait(), staying.wait()];
                named.spawn_scoped(scope, stay).unwrap();
                staying.wait();
                ending.wait();
                let found = threads_named(&name, 1);
                staying.wait();
                found
            });
            assert_eq!(found.unwrap().len(), 1, "round {round}");
        }
    }
}
