//! The rows that a symbol holds, ready to be compared with those of a frame.

use std::ops::Range;

use vintagedb_format::{Column, Field, IdList, Ids, RowId};

use super::baseline::Baseline;
use super::cursor::PageCursor;
use super::frame::{Frame, fingerprint};
use super::ids::positions_within;
use super::provenance::{Provenance, Provenances};
use super::reader::Reader;
use super::selected::Selected;
use super::selection::{Question, Selection};
use crate::Result;
use crate::schema::{NEWEST, Span};

/// Releases by id, and then in the order of their vintages.
#[derive(Default)]
pub(super) struct HeldRows {
    selected: Selected,
    ids: IdList,
    is_absent: Vec<bool>,
    is_reconstructed: Vec<bool>,
    /// The compared frame's columns in their order, and then any others.
    columns: Vec<Column>,
}

impl HeldRows {
    /// Those in a span that answer a question, with these columns.
    pub fn read(
        reader: Reader,
        baseline: Baseline,
        span: Span,
        question: Question,
        fields: &[Field],
    ) -> Result<Self> {
        let Baseline {
            mode,
            symbol,
            before,
            ..
        } = baseline;
        let selection = Selection {
            needs_origins: true,
            ..Selection::plain(span, before, NEWEST)
        };
        let selected = PageCursor::open(reader, symbol, mode, selection, question, None)?
            .rows(reader, question)?;
        let columns = fields.iter().map(|field| selected.column(field));
        Ok(Self {
            ids: selected.ids()?,
            is_absent: selected.absences().collect(),
            is_reconstructed: selected.reconstructions().collect(),
            columns: columns.collect::<Result<_>>()?,
            selected,
        })
    }

    pub fn ids(&self) -> Ids<'_> {
        self.ids.ids()
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    pub fn is_absent(&self, release: usize) -> bool {
        self.is_absent[release]
    }

    /// The releases of an id.
    pub fn at(&self, id: RowId) -> Range<usize> {
        self.within(Span::of_one(id))
    }

    pub fn within(&self, span: Span) -> Range<usize> {
        positions_within(self.ids(), span)
    }

    /// Whether a release has the values of a frame's row. A column that the row lacks is null in it.
    pub fn same(&self, release: usize, frame: &Frame, row: usize) -> bool {
        let agrees = |(position, held): (usize, &Column)| match frame.columns.get(position) {
            Some((_, column)) => column.same(row, held, release),
            None => held.is_null(release),
        };
        !self.is_absent[release] && self.columns.iter().enumerate().all(agrees)
    }

    /// Whether some releases have the times and the values of some rows, one by one.
    pub fn same_list(
        &self,
        releases: impl ExactSizeIterator<Item = usize>,
        frame: &Frame,
        rows: impl ExactSizeIterator<Item = usize>,
    ) -> bool {
        let agrees = |(release, row): (usize, usize)| {
            self.ids().times()[release] == frame.ids().times()[row]
                && self.same(release, frame, row)
        };
        releases.len() == rows.len() && releases.zip(rows).all(agrees)
    }

    /// Whether a frame's row only repeats a release. A witnessed row is news even where a
    /// reconstructed one had its values.
    pub fn is_repeated(
        &self,
        release: usize,
        frame: &Frame,
        row: usize,
        reconstructed: bool,
    ) -> bool {
        (reconstructed || !self.is_reconstructed[release]) && self.same(release, frame, row)
    }

    /// The [`fingerprint`] of some releases.
    pub fn fingerprint(&self, releases: &[usize]) -> u64 {
        fingerprint(self.columns.iter(), releases.iter().copied())
    }

    /// The provenance of each release.
    pub fn provenance(&self, reader: Reader) -> Result<Vec<Provenance>> {
        let parts = Provenances::of_selected(reader, &self.selected)?;
        Ok(parts.iter().flat_map(Provenances::each).flatten().collect())
    }
}
