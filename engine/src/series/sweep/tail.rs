//! The rows of a series up to a request's time, as known at its as_of.

use std::ops::Range;

use vintagedb_format::Column;

use super::Ask;
use super::open_page::OpenPage;
use super::row_numbers::{PageCount, RowNumbers};
use crate::series::selected::Block;

/// Where a value is: the number of its block, and its row there.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Pick {
    pub block: usize,
    pub row: usize,
}

/// The rows of a tail that lie in one block.
#[derive(Clone, Copy)]
struct TailStretch<'a> {
    block: &'a Block,
    /// That of its block.
    number: usize,
    /// The number of its first row in the tail.
    start: usize,
    /// Their positions in the block.
    rows: &'a [u32],
}

impl TailStretch<'_> {
    fn time(&self, at: usize) -> i64 {
        self.block.times[self.rows[at] as usize]
    }

    fn end(&self) -> usize {
        self.start + self.rows.len()
    }
}

/// Rows in the order of their times, numbered from 0, which may lie in many blocks.
pub(crate) struct SeriesTail<'a> {
    /// `None` where it has no rows.
    newest: Option<TailStretch<'a>>,
    /// How many of the numbered pages lie before that one.
    earlier: usize,
    numbers: &'a RowNumbers,
    open: &'a [OpenPage],
    slot: u64,
}

impl<'a> SeriesTail<'a> {
    pub(super) fn new(numbers: &'a RowNumbers, open: &'a [OpenPage], ask: Ask) -> Self {
        let mut tail = Self {
            newest: None,
            earlier: 0,
            numbers,
            open,
            slot: ask.slot,
        };
        let has_begun = |page: &PageCount| {
            let page = &open[page.number];
            page.block.times[page.known(ask.slot)[0] as usize] <= ask.time
        };
        if let Some(last) = numbers.pages().partition_point(has_begun).checked_sub(1) {
            let whole = tail.whole_page(last);
            let rows = &whole.rows[..open[whole.number].count_through(ask.slot, ask.time)];
            tail.newest = Some(TailStretch { rows, ..whole });
            tail.earlier = last;
        }
        tail
    }

    /// The rows at these positions of one block.
    pub fn of_block(block: &'a Block, rows: &'a [u32]) -> Self {
        let only = TailStretch {
            block,
            number: 0,
            start: 0,
            rows,
        };
        Self {
            newest: (!rows.is_empty()).then_some(only),
            earlier: 0,
            numbers: RowNumbers::none(),
            open: &[],
            slot: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.newest.map_or(0, |newest| newest.end())
    }

    /// How many of its rows lie in later pages than the one at a position.
    pub(super) fn rows_after_page(&self, position: usize) -> usize {
        let through = (self.numbers.pages()).partition_point(|page| page.position <= position);
        self.len().saturating_sub(self.numbers.rows_before(through))
    }

    pub fn last_time(&self) -> Option<i64> {
        self.newest.map(|newest| newest.time(newest.rows.len() - 1))
    }

    pub fn time(&self, row: usize) -> i64 {
        let segment = self.segment_with(row);
        segment.time(row - segment.start)
    }

    pub fn pick(&self, row: usize) -> Pick {
        let segment = self.segment_with(row);
        Pick {
            block: segment.number,
            row: segment.rows[row - segment.start] as usize,
        }
    }

    /// The number of the first row whose time is not early. The early ones come first.
    pub fn partition_point(&self, is_early: impl Fn(i64) -> bool) -> usize {
        let begins_early = |segment: &TailStretch| is_early(segment.time(0));
        let Some(TailStretch {
            block, start, rows, ..
        }) = self.last_segment_that(begins_early)
        else {
            return 0;
        };
        // A window is mostly short beside its page, so its start is looked for near the end first.
        let is_row_early = |row: &u32| is_early(block.times[*row as usize]);
        let mut reach = 32;
        while reach < rows.len() && !is_row_early(&rows[rows.len() - reach]) {
            reach *= 8;
        }
        let passed = rows.len().saturating_sub(reach);
        start + passed + rows[passed..].partition_point(is_row_early)
    }

    /// Shows `visit` each value that some rows have in a column, with that column of its block.
    #[inline(always)]
    pub fn each_value(
        &self,
        mut rows: Range<usize>,
        column: usize,
        mut visit: impl FnMut(&Column, Pick),
    ) {
        while !rows.is_empty() {
            let segment = self.segment_with(rows.start);
            let values = &segment.block.columns[column];
            let block = segment.number;
            let end = rows.end.min(segment.end());
            for row in &segment.rows[rows.start - segment.start..end - segment.start] {
                let row = *row as usize;
                if !values.is_null(row) {
                    visit(values, Pick { block, row });
                }
            }
            rows.start = end;
        }
    }

    /// A column of the block that a value was picked from.
    pub fn column_of(&self, pick: Pick, column: usize) -> &Column {
        match self.newest {
            Some(newest) if newest.number == pick.block => &newest.block.columns[column],
            _ => &self.open[pick.block].block.columns[column],
        }
    }

    #[inline]
    fn segment_with(&self, row: usize) -> TailStretch<'a> {
        match self.newest {
            Some(newest) if newest.start <= row => newest,
            _ => self.whole_page(self.numbers.page_with(row)),
        }
    }

    /// The last segment that has a property, which only the first so many have.
    #[inline]
    fn last_segment_that(&self, has: impl Fn(&TailStretch) -> bool) -> Option<TailStretch<'a>> {
        if let Some(newest) = self.newest.filter(&has) {
            return Some(newest);
        }
        let mut unsure = 0..self.earlier;
        while !unsure.is_empty() {
            let middle = unsure.start.midpoint(unsure.end);
            match has(&self.whole_page(middle)) {
                true => unsure.start = middle + 1,
                false => unsure.end = middle,
            }
        }
        Some(self.whole_page(unsure.start.checked_sub(1)?))
    }

    fn whole_page(&self, at: usize) -> TailStretch<'a> {
        let number = self.numbers.pages()[at].number;
        let page = &self.open[number];
        TailStretch {
            block: &page.block,
            number,
            start: self.numbers.rows_before(at),
            rows: page.known(self.slot),
        }
    }
}
