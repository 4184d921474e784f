//! The rows that a load gives for one symbol, fitted to its types.

use std::ops::Range;

use arrow_buffer::ScalarBuffer;
use vintagedb_format::Column;
use vintagedb_format::log::VintageColumn;

use super::intake::Intake;
use super::keyed::KeyedRows;
use crate::Result;
use crate::schema::{Span, Symbol};
use crate::series::frame::{Frame, is_rising};
use crate::series::write::conform;

/// One or more rows of one symbol, by as_of and then valid_time.
pub(super) struct Given {
    /// The valid_times and values. Unlike in any other frame, its times may repeat and fall.
    pub frame: Frame,
    pub as_ofs: ScalarBuffer<i64>,
    pub columns: Vec<VintageColumn>,
    /// Whether each row has a later valid_time than the one before, so that none can repeat another.
    pub times_rise: bool,
}

impl Given {
    pub fn fitted(intake: &Intake, rows: &KeyedRows, symbol: &Symbol) -> Result<Self> {
        let names = intake.value_names.iter().cloned();
        let values = names.zip(rows.payload()).collect();
        let mut frame = Frame::sorted(rows.times(), values, Vec::new()).numbered(&rows.numbers());
        Ok(Self {
            columns: conform(&mut frame, symbol)?,
            times_rise: is_rising(&frame.times),
            frame,
            as_ofs: rows.as_ofs(),
        })
    }

    pub fn len(&self) -> usize {
        self.as_ofs.len()
    }

    pub fn times(&self) -> &[i64] {
        &self.frame.times
    }

    pub fn span(&self) -> Span {
        let times = self.times().iter().copied();
        Span {
            first: times.clone().min().unwrap_or(0),
            last: times.max().unwrap_or(0),
        }
    }

    /// The rows of each vintage.
    pub fn vintages(&self) -> impl Iterator<Item = Range<usize>> {
        ranges_of_equals(&self.as_ofs)
    }

    /// Whether the next row has the same as_of and valid_time, and so counts instead.
    #[inline]
    pub fn is_superseded(&self, row: usize) -> bool {
        let repeats = |keys: &[i64]| keys.get(row + 1) == Some(&keys[row]);
        !self.times_rise && repeats(self.times()) && repeats(&self.as_ofs)
    }

    pub fn same(&self, row: usize, other_row: usize) -> bool {
        let mut columns = self.frame.columns.iter();
        columns.all(|(_, column)| column.same(row, column, other_row))
    }

    /// Some rows of one vintage, as a frame.
    pub fn frame_of(&self, rows: Range<usize>) -> Frame {
        let slice = |(name, column): &(String, Column)| (name.clone(), column.slice(rows.clone()));
        let times = self.frame.times.slice(rows.start, rows.len());
        Frame::sorted(
            times,
            self.frame.columns.iter().map(slice).collect(),
            Vec::new(),
        )
    }
}

/// The positions of each stretch of equal values.
pub(super) fn ranges_of_equals(values: &[i64]) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    values
        .chunk_by(|value, next| value == next)
        .map(move |equal| {
            start += equal.len();
            start - equal.len()..start
        })
}
