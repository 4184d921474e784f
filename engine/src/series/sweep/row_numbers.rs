//! Numbering the rows of one slot through a sweep's open pages, so that a row is found by its number
//! without passing every page.

use std::collections::VecDeque;

/// The rows that one page has of the slot.
#[derive(Clone, Copy)]
pub(super) struct PageCount {
    /// Its place among all pages.
    pub position: usize,
    /// Its place among the open ones.
    pub number: usize,
    /// Only the differences between two of these mean anything.
    start: i64,
    rows: usize,
}

/// The pages that have any, in their order.
#[derive(Default)]
pub(super) struct RowNumbers(VecDeque<PageCount>);

impl RowNumbers {
    pub fn none() -> &'static Self {
        static NONE: RowNumbers = RowNumbers(VecDeque::new());
        &NONE
    }

    pub fn pages(&self) -> &VecDeque<PageCount> {
        &self.0
    }

    /// How many rows the first so many pages have.
    pub fn rows_before(&self, count: usize) -> usize {
        (self.start_of(count) - self.start_of(0)) as usize
    }

    /// Which of the pages has the row of a number.
    pub fn page_with(&self, row: usize) -> usize {
        let wanted = self.start_of(0) + row as i64;
        self.0.partition_point(|page| page.start <= wanted) - 1
    }

    fn start_of(&self, at: usize) -> i64 {
        match (self.0.get(at), self.0.back()) {
            (Some(page), _) => page.start,
            (None, Some(last)) => last.start + last.rows as i64,
            (None, None) => 0,
        }
    }

    /// Notes that a page now has so many rows. That is quick near either end.
    pub fn set(&mut self, position: usize, number: usize, rows: usize) {
        let at = self.0.partition_point(|page| page.position < position);
        if self.0.get(at).is_none_or(|page| page.position != position) {
            let page = PageCount {
                position,
                number,
                start: self.start_of(at),
                rows: 0,
            };
            self.0.insert(at, page);
        }
        let growth = rows as i64 - std::mem::replace(&mut self.0[at].rows, rows) as i64;
        if at < self.0.len() / 2 {
            self.0
                .range_mut(..=at)
                .for_each(|page| page.start -= growth);
        } else {
            self.0
                .range_mut(at + 1..)
                .for_each(|page| page.start += growth);
        }
        if rows == 0 {
            self.0.remove(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_come_grow_and_go_anywhere() {
        let mut numbers = RowNumbers::default();
        for (position, rows) in [(5, 1), (2, 10), (9, 100), (3, 7), (2, 20), (5, 2), (3, 0)] {
            numbers.set(position, 0, rows);
        }
        assert_eq!(
            [0, 1, 2, 3].map(|it| numbers.rows_before(it)),
            [0, 20, 22, 122]
        );
    }
}
