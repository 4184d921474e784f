//! Cores and memory for large calls.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::process::ProcessLocal;
use crate::{Error, Result, interrupt, work};

/// Below this many values, handing work to another thread costs more than it saves.
const PARALLEL_VALUES: usize = 1 << 16;
/// The most items that a thread takes at once, so that all threads end at about the same time.
const ITEMS_PER_TASK: usize = 8;

/// This process's threads, unless none could be started.
fn pool() -> Option<Arc<ThreadPool>> {
    static POOL: ProcessLocal<Option<Arc<ThreadPool>>> = ProcessLocal::new();
    Option::clone(&POOL.get(start_pool))
}

fn start_pool() -> Option<Arc<ThreadPool>> {
    let builder = rayon::ThreadPoolBuilder::new().thread_name(|at| format!("vintagedb-{at}"));
    let pool = builder.build().ok()?;
    // The threads' queues share a collector that is made at its first use, which a fork must not
    // interrupt.
    pool.install(|| ());
    Some(Arc::new(pool))
}

/// How many things [`map`] does at once.
pub(crate) fn cores() -> usize {
    pool().map_or(1, |pool| pool.current_num_threads())
}

/// Does `work` on each item, on all cores where the items hold about this many `values` in all.
pub(crate) fn map<T: Send, U: Send>(
    items: Vec<T>,
    values: usize,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let is_worth_sharing = values >= PARALLEL_VALUES && items.len() > 1;
    let pool = if is_worth_sharing { pool() } else { None };
    let Some(pool) = pool else {
        return items.into_iter().map(work).collect();
    };
    let counted = |item| {
        let (result, done) = work::set_apart(|| work(item));
        Ok((result?, done))
    };
    let results = match pool.current_thread_index() {
        Some(_) => map_in_parallel(items, counted)?,
        None => map_from_outside(&pool, items, counted)?,
    };
    results.iter().for_each(|(_, done)| work::add(*done));
    Ok(results.into_iter().map(|(result, _)| result).collect())
}

/// Does `work` on another thread while this one does `own`, whose error comes first.
pub(crate) fn meanwhile<T: Send>(
    work: impl FnOnce() -> Result<T> + Send,
    own: impl FnOnce() -> Result<()>,
) -> Result<T> {
    let Some(pool) = pool() else {
        own()?;
        return work();
    };
    let mut result = Err(died());
    pool.in_place_scope(|scope| {
        scope.spawn(|_| result = work());
        own()
    })?;
    result
}

/// Does two things, on two cores where they handle about this many `values` in all.
pub(crate) fn both<T: Send, U>(
    values: usize,
    one: impl FnOnce() -> Result<T> + Send,
    other: impl FnOnce() -> Result<U>,
) -> Result<(T, U)> {
    if values < PARALLEL_VALUES {
        return Ok((one()?, other()?));
    }
    let mut second = Err(died());
    let first = meanwhile(one, || {
        second = other();
        Ok(())
    })?;
    Ok((first, second?))
}

fn died() -> Error {
    invalid!("a worker thread has died")
}

/// To be called on one of the pool's threads.
fn map_in_parallel<T: Send, U: Send>(
    items: Vec<T>,
    work: impl Fn(T) -> Result<U> + Send + Sync,
) -> Result<Vec<U>> {
    items
        .into_par_iter()
        .with_max_len(ITEMS_PER_TASK)
        .map(work)
        .collect()
}

/// The caller's thread stays behind to hear of an interruption, and passes it on.
fn map_from_outside<T: Send, U: Send>(
    pool: &ThreadPool,
    items: Vec<T>,
    work: impl Fn(T) -> Result<U> + Sync,
) -> Result<Vec<U>> {
    let interruption = OnceLock::<Error>::new();
    let work_unless_interrupted = |item| match interruption.get() {
        Some(error) => Err(error.clone()),
        None => work(item),
    };
    let (sender, receiver) = mpsc::channel();
    pool.in_place_scope(|scope| {
        scope.spawn(move |_| {
            let _ = sender.send(map_in_parallel(items, work_unless_interrupted));
        });
        await_result(&receiver, &interruption)
    })
}

fn await_result<T>(receiver: &Receiver<Result<T>>, interruption: &OnceLock<Error>) -> Result<T> {
    let result = loop {
        match receiver.recv_timeout(interrupt::PATIENCE) {
            Ok(result) => break result,
            Err(RecvTimeoutError::Disconnected) => return Err(died()),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if let Err(error) = interrupt::check() {
            let _ = interruption.set(error);
        }
    };
    match interruption.get() {
        Some(error) => Err(error.clone()),
        None => result,
    }
}

/// Asks for huge pages under a large result, which saves a page fault per 4 KiB.
fn advise<T>(memory: &mut Vec<T>) {
    #[cfg(target_os = "linux")]
    {
        const LEAST_BYTES: usize = 4 << 20;
        const PAGE_BYTES: usize = 4096;
        let bytes = memory.capacity() * size_of::<T>();
        if bytes < LEAST_BYTES {
            return;
        }
        let start = memory.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(PAGE_BYTES);
        // SAFETY: the range lies inside the allocation, and the advice changes no contents.
        unsafe {
            libc::madvise(
                start.add(skipped).cast(),
                bytes - skipped,
                libc::MADV_HUGEPAGE,
            )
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
    if room.try_reserve_exact(len).is_err() {
        return Err(invalid!(
            "a result of {len} values does not fit in memory; read it in parts"
        ));
    }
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
