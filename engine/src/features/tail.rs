//! The last rows of a series up to a request's time, as known at its as_of.

use std::ops::Range;

use smallvec::SmallVec;
use vintagedb_format::Column;

use crate::series::Segment;

/// Where a value is: the number of its block, and its row there.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Pick {
    pub block: usize,
    pub row: usize,
}

/// Rows in the order of their times, numbered from 0, which may lie in several blocks.
pub(super) struct Tail<'a> {
    /// Each with the number of its first row. None is empty, and their own numbers rise.
    segments: SmallVec<[(usize, Segment<'a>); 4]>,
    len: usize,
}

impl<'a> Tail<'a> {
    pub fn new(segments: impl Iterator<Item = Segment<'a>>) -> Self {
        let mut tail = Self {
            segments: SmallVec::new(),
            len: 0,
        };
        for segment in segments.filter(|it| !it.rows.is_empty()) {
            tail.segments.push((tail.len, segment));
            tail.len += segment.rows.len();
        }
        tail
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn last_time(&self) -> Option<i64> {
        self.segments.last().map(|(_, last)| last_time(last))
    }

    pub fn time(&self, row: usize) -> i64 {
        let (start, segment) = &self.segments[self.segment_with(row)];
        segment.block.times[segment.rows[row - start] as usize]
    }

    /// The number of the first row whose time is not early. The early ones come first.
    pub fn partition_point(&self, is_early: impl Fn(i64) -> bool) -> usize {
        let early = (self.segments).partition_point(|(_, segment)| is_early(last_time(segment)));
        let Some((start, Segment { block, rows, .. })) = self.segments.get(early) else {
            return self.len;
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

    /// Where a row is.
    pub fn pick(&self, row: usize) -> Pick {
        let (start, segment) = &self.segments[self.segment_with(row)];
        Pick {
            block: segment.number,
            row: segment.rows[row - start] as usize,
        }
    }

    /// Shows `visit` each value that some rows have in a column, with that column of its block.
    #[inline(always)]
    pub fn each_value(
        &self,
        rows: Range<usize>,
        column: usize,
        mut visit: impl FnMut(&Column, Pick),
    ) {
        let from_first = self.segments[self.segment_with(rows.start)..].iter();
        for (start, segment) in from_first.take_while(|(start, _)| *start < rows.end) {
            let values = &segment.block.columns[column];
            let end = segment.rows.len().min(rows.end - start);
            let block = segment.number;
            for row in &segment.rows[rows.start.saturating_sub(*start)..end] {
                let row = *row as usize;
                if !values.is_null(row) {
                    visit(values, Pick { block, row });
                }
            }
        }
    }

    /// A column of the block that a value was picked from.
    pub fn column_of(&self, pick: Pick, column: usize) -> &Column {
        let at = (self.segments).partition_point(|(_, segment)| segment.number < pick.block);
        &self.segments[at].1.block.columns[column]
    }

    fn segment_with(&self, row: usize) -> usize {
        let begun = self.segments.partition_point(|(start, _)| *start <= row);
        begun.saturating_sub(1)
    }
}

fn last_time(segment: &Segment) -> i64 {
    segment.block.times[segment.rows[segment.rows.len() - 1] as usize]
}
