//! Getting back the frame that a stored vintage stated.
//!
//! A vintage moves to a store whose earlier vintages differ by what it states, not by what it
//! changed.

use vintagedb_format::log::{Record, Vintage};
use vintagedb_format::{Column, Field, IdList};

use super::clears::Cleared;
use super::cursor::last_values;
use super::frame::Frame;
use super::pages::PageReader;
use super::reader::Reader;
use super::selected::Selected;
use super::selection::Selection;
use crate::Result;
use crate::columns::cast;
use crate::schema::{LibraryEntry, Mode, Span, Symbol, SymbolId, Tie, VintageEntry};

/// A vintage apart from its base: its own record, the ids that it names, and the records that add
/// anything but rows to it.
pub(crate) struct Statement {
    pub vintage: Vintage,
    pub tie: Tie,
    pub ids: IdList,
    pub others: Vec<Record>,
}

impl Reader<'_> {
    /// That of a vintage whose records are lost, from the index.
    pub fn statement(
        self,
        library: &LibraryEntry,
        name: &str,
        symbol: SymbolId,
        entry: VintageEntry,
    ) -> Result<Statement> {
        let place = entry.place;
        let mut ids = IdList::default();
        for (id, page) in entry
            .span
            .map_or(Ok(Vec::new()), |it| self.pages(symbol, it))?
        {
            let named = PageReader::new(self, id).named_by(&page, place, entry.commit)?;
            ids.extend(named.ids());
        }
        let mut others = Vec::new();
        for found in self.clearings(symbol, place..place.next(), Span::ALL, entry.commit) {
            others.push(Record::Clears(found?.1.stretches));
        }
        let metadata = entry.metadata.as_deref().map(String::from);
        others.extend(metadata.map(|json| Record::VintageMetadata { json }));
        let vintage = Vintage {
            library: library.name.clone(),
            mode: library.logged_mode(),
            symbol: name.into(),
            version: place.version,
            follows: 0,
            as_of: place.as_of,
            fetched_at: entry.fetched_at,
            reconstructed: entry.reconstructed,
            source: entry.source.as_deref().map(String::from),
            source_url: entry.source_url.as_deref().map(String::from),
            columns: entry.columns.to_vec(),
        };
        Ok(Statement {
            vintage,
            tie: entry.tie,
            ids,
            others,
        })
    }

    /// The frame of a vintage from its commit. `None` where that same commit replaced it, so that no
    /// read ever shows it.
    pub fn stated_frame(self, statement: &Statement, commit: u64) -> Result<Option<Frame>> {
        let vintage = &statement.vintage;
        let stated = statement.ids.ids();
        let library = self.catalog().library(&vintage.library, commit)?;
        let symbol = self.symbol(&library, &vintage.symbol, commit)?;
        let entry = self.vintage(symbol.id, vintage.version)?;
        if !entry.is_live(commit) {
            return Ok(None);
        }
        let states_all = library.mode == Mode::Replace;
        let span = if states_all {
            Span::ALL
        } else {
            entry.span.unwrap_or(Span::of_times(0, 0))
        };
        let selection = Selection::plain(span, entry.place.next(), commit);
        let selected = last_values(self, &symbol, library.mode, selection)?;

        let known = selected.ids()?;
        let known = known.ids();
        let mut rows = Vec::from_iter(0..known.len());
        let mut retracted = IdList::default();
        if !states_all {
            rows.retain(|row| stated.contains(known.at(*row)));
            retracted = stated.iter().filter(|id| !known.contains(*id)).collect();
        }
        let ids = known.take(rows.iter().copied());
        let columns = stated_columns(vintage, &symbol, &selected, &rows)?;
        let mut frame = Frame::sorted(ids.into(), columns);
        frame.retracted = retracted;
        frame.cleared =
            Cleared::decode(statement.others.iter().filter_map(|record| match record {
                Record::Clears(clears) => Some(clears),
                _ => None,
            }))?;
        Ok(Some(frame))
    }
}

/// Some of the selected rows, in the columns and types that a vintage had.
fn stated_columns(
    vintage: &Vintage,
    symbol: &Symbol,
    selected: &Selected,
    rows: &[usize],
) -> Result<Vec<(String, Column)>> {
    let stored = symbol.columns_by_name();
    let mut columns = Vec::new();
    for described in &vintage.columns {
        let Field { name, ty } = &described.field;
        let misfit = || corrupt!("column {name:?} does not fit its vintage");
        let held = stored.get(name.as_str()).ok_or_else(misfit)?;
        let values = selected.column(&held.field)?.take(rows);
        let column = cast(&values, ty).map_err(|_| misfit())?;
        columns.push((name.clone(), column));
    }
    Ok(columns)
}
