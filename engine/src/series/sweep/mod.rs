//! One pass over a symbol's history, for questions whose as_of never falls.
//!
//! A page is opened when a question first needs it. From then on it keeps its rows as known so far,
//! and each later question costs it only the releases that have come since.

mod open_page;
mod pages;
mod row_numbers;
mod tail;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use super::reader::Reader;
use super::selected::PageRows;
use crate::Result;
use open_page::OpenPage;
pub(super) use pages::SlidingPages;
pub(crate) use pages::SymbolPages;
use row_numbers::RowNumbers;
pub(crate) use tail::{Pick, SeriesTail};

/// How far back from its time a question looks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Reach {
    /// It needs this many of the newest rows,
    pub rows: usize,
    /// unless even the newest is older than this many nanoseconds.
    pub tolerance: u64,
    /// It also needs all rows that are younger than this.
    pub window: u64,
}

impl Reach {
    pub const NOTHING: Self = Self {
        rows: 0,
        tolerance: 0,
        window: 0,
    };

    /// What two questions need together.
    pub fn joined(self, other: Self) -> Self {
        Self {
            rows: self.rows.max(other.rows),
            tolerance: self.tolerance.max(other.tolerance),
            window: self.window.max(other.window),
        }
    }

    /// No row before this can matter to a question about a time.
    pub fn earliest(self, time: i64) -> i64 {
        match self.rows {
            0 | 1 => time.saturating_sub_unsigned(self.tolerance.max(self.window)),
            _ => i64::MIN,
        }
    }
}

/// A question about the rows up to a time, as known at an as_of. They sort by that as_of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ask {
    pub as_of: i64,
    /// The slot of the rows' keys, or 0 in a library without any.
    pub slot: u64,
    pub time: i64,
}

/// It borrows nothing. Each call takes a reader of the state in which it was made.
pub(crate) struct Sweep {
    pages: SymbolPages,
    /// The positions of those that no question has needed yet.
    unopened: BTreeSet<usize>,
    /// The others, in the order of their opening.
    open: Vec<OpenPage>,
    /// For each of these, its position among all.
    positions: Vec<usize>,
    /// The as_of of each open page's next release, if it has one.
    due: BinaryHeap<Reverse<(i64, usize)>>,
    numbers_by_slot: foldhash::HashMap<u64, RowNumbers>,
    /// The slot and the time of each row that has changed, once someone has asked for them.
    changed: Option<Vec<(u64, i64)>>,
}

impl Sweep {
    pub fn new(pages: SymbolPages) -> Self {
        Self {
            unopened: (0..pages.len()).collect(),
            pages,
            open: Vec::new(),
            positions: Vec::new(),
            due: BinaryHeap::new(),
            numbers_by_slot: foldhash::HashMap::default(),
            changed: None,
        }
    }

    /// Moves on to a question's as_of, and opens the pages that it reaches.
    pub fn look_back(&mut self, reader: Reader, ask: Ask, reach: Reach) -> Result<()> {
        while let Some(&Reverse((as_of, number))) = self.due.peek()
            && as_of <= ask.as_of
        {
            self.due.pop();
            self.advance(number, ask.as_of);
        }
        while let Some(position) = self.next_to_open(ask, reach) {
            self.unopened.remove(&position);
            self.open
                .push(self.pages.open(reader, position, ask.as_of)?);
            self.positions.push(position);
            self.advance(self.open.len() - 1, ask.as_of);
        }
        Ok(())
    }

    /// The latest page that is not open, if a question reaches it.
    fn next_to_open(&self, ask: Ask, reach: Reach) -> Option<usize> {
        if self.unopened.is_empty() {
            return None;
        }
        let end = self.pages.count_begun_by(ask.time);
        let position = *self.unopened.range(..end).next_back()?;
        let age = ask
            .time
            .abs_diff(self.pages.last_time(position).min(ask.time));
        let count = self.tail(ask).rows_after_page(position);
        let needs_rows = count < reach.rows && (count > 0 || age <= reach.tolerance);
        (needs_rows || age < reach.window).then_some(position)
    }

    fn advance(&mut self, number: usize, as_of: i64) {
        let position = self.positions[number];
        let page = &mut self.open[number];
        page.advance_to(as_of, self.changed.as_mut(), |slot, rows| {
            let numbers = self.numbers_by_slot.entry(slot).or_default();
            numbers.set(position, number, rows);
        });
        self.due
            .extend(page.next_as_of().map(|next| Reverse((next, number))));
    }

    /// The rows up to the time of the last question. Those beyond its reach may have gaps.
    pub fn tail(&self, ask: Ask) -> SeriesTail<'_> {
        let numbers = self.numbers_by_slot.get(&ask.slot);
        SeriesTail::new(numbers.unwrap_or(RowNumbers::none()), &self.open, ask)
    }

    /// Makes it note the rows that change from now on.
    pub fn note_changes(&mut self) {
        self.changed.get_or_insert_default();
    }

    /// The slot and the time of each row that it has noted since the last call.
    pub fn take_changes(&mut self) -> impl Iterator<Item = (u64, i64)> {
        self.changed.iter_mut().flat_map(|noted| noted.drain(..))
    }

    /// The number of blocks that it may have.
    pub(super) fn len(&self) -> usize {
        self.pages.len()
    }

    /// Ends the sweep with some rows of each block, by their positions there.
    pub(super) fn into_rows(self, chosen: &[Vec<u32>]) -> Vec<PageRows> {
        let rows_of = |(page, chosen): (OpenPage, &Vec<u32>)| {
            let rows = chosen.iter().map(|at| page.releases[*at as usize].row);
            PageRows::new(self.pages.symbol, page.runs, &Vec::from_iter(rows))
        };
        self.open.into_iter().zip(chosen).map(rows_of).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lag_has_no_earliest_row() {
        let newest = Reach {
            rows: 1,
            tolerance: 3,
            window: 5,
        };
        assert_eq!(newest.earliest(10), 5);
        assert_eq!(Reach { rows: 2, ..newest }.earliest(10), i64::MIN);
    }
}
