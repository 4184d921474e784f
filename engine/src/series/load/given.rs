//! The rows that a load gives for one symbol, fitted to its types.

use std::ops::Range;

use arrow_buffer::ScalarBuffer;
use vintagedb_format::log::VintageColumn;
use vintagedb_format::{Ids, RowId};

use super::intake::Intake;
use super::rows::LoadRows;
use crate::Result;
use crate::schema::{Span, Symbol};
use crate::series::baseline::Baseline;
use crate::series::frame::Frame;
use crate::series::held::HeldRows;
use crate::series::ids::{ranges_of_equals, span_of};
use crate::series::reader::Reader;
use crate::series::selection::Question;
use crate::series::write::{conform, fields_to_compare};

/// One or more rows of one symbol, by as_of and then id.
pub(super) struct Given {
    /// The ids and values. Unlike in any other frame, its ids may repeat and fall.
    pub frame: Frame,
    pub as_ofs: ScalarBuffer<i64>,
    pub columns: Vec<VintageColumn>,
    /// Whether each row has a later id than the one before, so that none can repeat another.
    pub ids_rise: bool,
}

/// The ids and values of some rows as they are.
pub(super) fn frame_of(intake: &Intake, rows: &LoadRows) -> Frame {
    let names = intake.value_names.iter().cloned();
    Frame::sorted(rows.ids(), names.zip(rows.payload()).collect()).numbered(&rows.numbers())
}

impl Given {
    pub fn fitted(
        reader: Reader,
        intake: &Intake,
        rows: &LoadRows,
        symbol: &Symbol,
    ) -> Result<Self> {
        let mut frame = frame_of(intake, rows);
        Ok(Self {
            columns: conform(reader, &mut frame, symbol)?.columns,
            ids_rise: frame.ids().is_rising(),
            frame,
            as_ofs: rows.as_ofs(),
        })
    }

    pub fn len(&self) -> usize {
        self.as_ofs.len()
    }

    #[inline]
    pub fn ids(&self) -> Ids<'_> {
        self.frame.ids()
    }

    pub fn span(&self) -> Span {
        if self.ids_rise {
            return span_of(self.ids());
        }
        Span {
            first: self.ids().iter().min().unwrap_or(RowId::MIN),
            last: self.ids().iter().max().unwrap_or(RowId::MIN),
        }
    }

    /// The symbol's rows in their span that answer a question.
    pub fn held(&self, reader: Reader, baseline: Baseline, question: Question) -> Result<HeldRows> {
        let fields = fields_to_compare(&self.frame, baseline);
        HeldRows::read(reader, baseline, self.span(), question, &fields)
    }

    /// The rows of each vintage.
    pub fn vintages(&self) -> impl Iterator<Item = Range<usize>> {
        ranges_of_equals(&self.as_ofs)
    }

    /// Whether the next row has the same as_of and id, and so counts instead.
    #[inline]
    pub fn is_superseded(&self, row: usize) -> bool {
        !self.ids_rise
            && self.as_ofs.get(row + 1) == Some(&self.as_ofs[row])
            && self.ids().at(row + 1) == self.ids().at(row)
    }

    pub fn same(&self, row: usize, other_row: usize) -> bool {
        self.frame
            .values()
            .all(|column| column.same(row, column, other_row))
    }
}
