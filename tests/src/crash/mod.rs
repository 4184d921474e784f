//! Tools for breaking stores: a disk that records and fails, power cuts made from its record, and a
//! workload for both.

pub mod disk;
pub mod power;
pub mod workload;

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::thread;

use crate::first_seed;

/// Whether to run the long checks whole. Otherwise each runs a seeded slice.
pub fn is_soak() -> bool {
    crate::soak_factor() > 1
}

/// Calls `work` with one seed after another, until what it returns adds up to `wanted`. Returns that
/// sum, and the seeds. Only a soak takes more than one core.
pub fn on_all_cores(wanted: usize, work: impl Fn(u64) -> usize + Sync) -> (usize, Range<u64>) {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let (done, next) = (AtomicUsize::new(0), AtomicU64::new(first_seed()));
    thread::scope(|scope| {
        for _ in 0..if is_soak() { cores } else { 1 } {
            scope.spawn(|| {
                while done.load(SeqCst) < wanted {
                    done.fetch_add(work(next.fetch_add(1, SeqCst)), SeqCst);
                }
            });
        }
    });
    (done.into_inner(), first_seed()..next.into_inner())
}
