//! Cores and memory for large calls.

use std::sync::{Arc, OnceLock, mpsc};

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::process::ProcessLocal;
use crate::{Error, Result, interrupt};

/// Below this many values, handing work to another thread costs more than it saves.
const PARALLEL_VALUES: usize = 1 << 16;

/// This process's threads, unless none could be started.
fn pool() -> Option<Arc<ThreadPool>> {
    static POOL: ProcessLocal<Option<Arc<ThreadPool>>> = ProcessLocal::new();
    let start = || {
        // The threads' queues share a collector that is made at its first use, which a fork must not interrupt.
        let pool = rayon::ThreadPoolBuilder::new().thread_name(|at| format!("vintagedb-{at}")).build().ok()?;
        pool.install(|| ());
        Some(Arc::new(pool))
    };
    Option::clone(&POOL.get(start))
}

/// Does `work` on each item, on all cores where the items hold about this many `values` in all.
pub(crate) fn map<T: Send, U: Send>(
    items: Vec<T>,
    values: usize,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let Some(pool) = (values >= PARALLEL_VALUES && items.len() > 1).then(pool).flatten() else {
        return items.into_iter().map(work).collect();
    };
    if pool.current_thread_index().is_some() {
        return items.into_par_iter().with_max_len(8).map(&work).collect();
    }
    // The caller's thread stays behind to hear of an interruption, and passes it on.
    let (stop, (sender, receiver)) = (OnceLock::<Error>::new(), mpsc::channel());
    let unless_stopped = |item| stop.get().map_or_else(|| work(item), |error| Err(error.clone()));
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| drop(sender.send(items.into_par_iter().with_max_len(8).map(unless_stopped).collect())));
        loop {
            match receiver.recv_timeout(interrupt::PATIENCE) {
                Ok(done) => return stop.get().map_or(done, |error| Err(error.clone())),
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    interrupt::check().unwrap_or_else(|error| drop(stop.set(error)))
                }
                Err(_) => return Err(invalid!("a worker thread has died")),
            }
        }
    })
}

/// Asks for huge pages under a large result, which saves a page fault per 4 KiB.
fn advise<T>(memory: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    if memory.capacity() * size_of::<T>() >= 4 << 20 {
        let start = memory.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(4096);
        // SAFETY: the range lies inside the allocation, and the advice changes no contents.
        unsafe {
            libc::madvise(start.add(skipped).cast(), memory.capacity() * size_of::<T>() - skipped, libc::MADV_HUGEPAGE)
        };
    }
}

/// Asks for memory that is about to be written, where the processor cannot foresee that.
pub(crate) fn prefetch<T>(memory: &[T]) {
    #[cfg(target_arch = "x86_64")]
    for line in memory.chunks(64 / size_of::<T>()) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has the instruction, and it changes no memory.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(line.as_ptr().cast()) };
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = memory;
}

/// Room for a result.
pub(crate) fn room<T>(len: usize) -> Result<Vec<T>> {
    let mut room = Vec::<T>::new();
    room.try_reserve_exact(len)
        .map_err(|_| invalid!("a result of {len} values does not fit in memory; read it in parts"))?;
    advise(&mut room);
    Ok(room)
}

/// A result of zeros, whose pages are not touched until they are written.
pub(crate) fn zeroed<T: Clone + Default>(len: usize) -> Result<Vec<T>> {
    // `vec!` aborts where there is no memory, so ask first.
    drop(room::<T>(len)?);
    let mut zeros = vec![T::default(); len];
    advise(&mut zeros);
    Ok(zeros)
}
