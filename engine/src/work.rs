//! Counting the work that a call does.
//!
//! A writer publishes its index by how much work an open would have to do again, and tests show by
//! these counts that a cost does not grow. Unlike a time, they are the same on every run.

use std::cell::Cell;
use std::ops::AddAssign;

/// Counts of what costs time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Work {
    /// Index entries looked up, passed in a scan, or written, and frames of the log read.
    pub entries: u64,
    /// Bytes of those.
    pub bytes: u64,
    /// Rows and labels that were decoded in order to be put in their places.
    pub rows: u64,
    /// Columns of pages, and tiles, that were decoded for a result.
    pub pages: u64,
}

impl Work {
    const NONE: Self = Self {
        entries: 0,
        bytes: 0,
        rows: 0,
        pages: 0,
    };

    /// All of it, counted in rows. A hundred take about a microsecond.
    pub fn in_rows(self) -> u64 {
        64 * self.entries + self.bytes / 4 + self.rows
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.entries += other.entries;
        self.bytes += other.bytes;
        self.rows += other.rows;
        self.pages += other.pages;
    }
}

thread_local! {
    static DONE: Cell<Work> = const { Cell::new(Work::NONE) };
}

/// Counts work as this thread's.
pub(crate) fn add(work: Work) {
    let mut done = DONE.get();
    done += work;
    DONE.set(done);
}

pub(crate) fn count_entry(bytes: usize) {
    add(Work {
        entries: 1,
        bytes: bytes as u64,
        ..Work::NONE
    });
}

pub(crate) fn count_rows(rows: usize) {
    add(Work {
        rows: rows as u64,
        ..Work::NONE
    });
}

pub(crate) fn count_pages(pages: usize) {
    add(Work {
        pages: pages as u64,
        ..Work::NONE
    });
}

/// Runs `call`, and returns its work in place of counting it as this thread's.
pub(crate) fn set_apart<T>(call: impl FnOnce() -> T) -> (T, Work) {
    let before = DONE.replace(Work::NONE);
    let result = call();
    (result, DONE.replace(before))
}

/// Runs `call`, and returns its work too.
pub fn measured<T>(call: impl FnOnce() -> T) -> (T, Work) {
    let (result, work) = set_apart(call);
    add(work);
    (result, work)
}
