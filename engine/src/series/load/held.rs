//! The rows that a symbol holds, ready to be compared with those of a load.

use std::ops::Range;

use vintagedb_format::{Column, Field};

use super::given::Given;
use crate::Result;
use crate::schema::{Mode, NEWEST, Place, Span, Symbol};
use crate::series::cursor::PageCursor;
use crate::series::provenance::{Provenance, Provenances};
use crate::series::reader::Reader;
use crate::series::selected::Selected;
use crate::series::selection::{Question, Selection};
use crate::series::times::positions_within;
use crate::series::write::fields_to_compare;

/// Releases by valid_time, and then in the order of their vintages.
#[derive(Default)]
pub(super) struct HeldRows {
    selected: Selected,
    times: Vec<i64>,
    is_absent: Vec<bool>,
    is_reconstructed: Vec<bool>,
    /// The given rows' columns in their order, and then the symbol's others.
    columns: Vec<Column>,
}

/// What answers a question about a symbol's rows in a span, as all its vintages make them.
pub(super) fn select(
    reader: Reader,
    symbol: &Symbol,
    mode: Mode,
    span: Span,
    question: Question,
) -> Result<Selected> {
    let selection = Selection {
        needs_origins: true,
        ..Selection::plain(span, Place::LAST, NEWEST)
    };
    PageCursor::open(reader, symbol, mode, selection, question)?.take_rest(reader)
}

impl HeldRows {
    /// Those in the span of the given rows that answer a question.
    pub fn read(
        reader: Reader,
        symbol: &Symbol,
        mode: Mode,
        given: &Given,
        question: Question,
    ) -> Result<Self> {
        let selected = select(reader, symbol, mode, given.span(), question)?;
        Self::of(selected, &fields_to_compare(&given.frame, symbol))
    }

    /// Some selected rows, with these columns.
    pub fn of(selected: Selected, fields: &[Field]) -> Result<Self> {
        let columns = fields.iter().map(|field| selected.column(field));
        Ok(Self {
            times: selected.times()?,
            is_absent: selected.absences().collect(),
            is_reconstructed: selected.reconstructions().collect(),
            columns: columns.collect::<Result<_>>()?,
            selected,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// The releases of a valid_time.
    pub fn at(&self, time: i64) -> Range<usize> {
        let span = Span {
            first: time,
            last: time,
        };
        positions_within(&self.times, span)
    }

    /// Whether a release has the values of a given row. A column that the row lacks is null in it.
    pub fn same(&self, release: usize, given: &Given, row: usize) -> bool {
        let agrees = |(position, held): (usize, &Column)| match given.frame.columns.get(position) {
            Some((_, column)) => column.same(row, held, release),
            None => held.is_null(release),
        };
        !self.is_absent[release] && self.columns.iter().enumerate().all(agrees)
    }

    /// Whether a given row only repeats a release. A witnessed row is news even where a
    /// reconstructed one had its values.
    pub fn is_repeated(
        &self,
        release: usize,
        given: &Given,
        row: usize,
        reconstructed: bool,
    ) -> bool {
        (reconstructed || !self.is_reconstructed[release]) && self.same(release, given, row)
    }

    /// The provenance of each release.
    pub fn provenance(&self, reader: Reader) -> Result<Vec<Provenance>> {
        let parts = Provenances::of_selected(reader, &self.selected)?;
        Ok(parts.iter().flat_map(Provenances::each).flatten().collect())
    }
}
