//! Checking that a rewritten store has the series of its original.

use vintagedb_format::Column;

use super::cursor::PageCursor;
use super::metadata::MetadataHistory;
use super::provenance::Provenances;
use super::reader::Reader;
use super::selected::Selected;
use super::selection::{Question, Selection};
use crate::Result;
use crate::schema::{Mode, NEWEST, Place, Span, Symbol, VintageEntry};

impl Reader<'_> {
    /// Whether a symbol has the vintages, the history and the metadata that one of another store has.
    pub fn agrees(self, symbol: &Symbol, mode: Mode, other: Reader, twin: &Symbol) -> Result<bool> {
        let metadata = |reader, id| MetadataHistory::read(reader, id, NEWEST).map(|it| it.0);
        if symbol.fields() != twin.fields()
            || symbol.keys != twin.keys
            || metadata(self, symbol.id.0)? != metadata(other, twin.id.0)?
        {
            return Ok(false);
        }
        let mut twins = other.live_vintages(twin.id, Place::FIRST, Place::LAST, NEWEST);
        for vintage in self.live_vintages(symbol.id, Place::FIRST, Place::LAST, NEWEST) {
            let vintage = vintage?;
            if !twins
                .next()
                .transpose()?
                .is_some_and(|it| are_alike(&vintage, &it))
            {
                return Ok(false);
            }
        }
        for span in self
            .pages(symbol.id, Span::ALL)?
            .iter()
            .filter_map(|it| it.1.span)
        {
            let own = self.history_in(symbol, mode, span)?;
            let others = other.history_in(twin, mode, span)?;
            if own.ids()? != others.ids()?
                || !own.absences().eq(others.absences())
                || places(self, &own)? != places(other, &others)?
            {
                return Ok(false);
            }
            for field in symbol.fields() {
                if !are_same(&own.column(&field)?, &others.column(&field)?) {
                    return Ok(false);
                }
            }
        }
        Ok(twins.next().is_none())
    }

    fn history_in(self, symbol: &Symbol, mode: Mode, span: Span) -> Result<Selected> {
        let selection = Selection {
            needs_origins: true,
            ..Selection::plain(span, Place::LAST, NEWEST)
        };
        PageCursor::open(self, symbol, mode, selection, Question::All, None)?
            .rows(self, Question::All)
    }
}

fn are_alike(one: &VintageEntry, other: &VintageEntry) -> bool {
    one.place == other.place
        && one.commit == other.commit
        && one.fetched_at == other.fetched_at
        && one.reconstructed == other.reconstructed
        && one.source == other.source
        && one.source_url == other.source_url
        && one.metadata == other.metadata
}

/// The vintage of each release.
fn places(reader: Reader, releases: &Selected) -> Result<Vec<Place>> {
    let parts = Provenances::of_selected(reader, releases)?;
    let each = parts.iter().flat_map(Provenances::each).flatten();
    Ok(each.map(|provenance| provenance.place).collect())
}

fn are_same(one: &Column, other: &Column) -> bool {
    (0..one.rows()).all(|row| one.same(row, other, row))
}
