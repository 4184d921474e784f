//! A cursor over the pages of one symbol, from which reads take their rows.

use vintagedb_format::{Column, Field, Ids};

use super::ids::span_of;
use super::keys::ChosenSlots;
use super::pages::{PageReader, RowRef, Runs};
use super::reader::Reader;
use super::revisions::{PageHistory, answer};
use super::selected::{PageRows, Selected};
use super::selection::{Question, Selection};
use crate::schema::{Mode, NEWEST, Page, PageId, Place, Symbol};
use crate::{Result, machine};

/// Going through a row's whole history is about this many times the work of taking its last value.
pub(super) const HISTORY_WORK: usize = 16;
/// How many times the work it is to lay rows with slots over each other, against plain ones.
const SLOT_WORK: usize = 4;

/// How a page's rows are found.
enum Method<'a> {
    /// From the nearest image and the deltas after it. That gives only the last values.
    Overlay,
    /// From every change that the page has had.
    History {
        question: Question<'a>,
        mode: Mode,
        fields: Vec<Field>,
    },
}

/// Yields the selected rows of a symbol in valid_time order, some pages at a time.
///
/// It borrows no state, so that it can be kept beside one. Each call takes a reader of the state on
/// which it was opened.
pub(super) struct PageCursor<'a> {
    pages: std::vec::IntoIter<(PageId, Page)>,
    selection: Selection,
    method: Method<'a>,
    /// `None` where the rows of all keys are wanted.
    slots: Option<ChosenSlots>,
}

impl<'a> PageCursor<'a> {
    pub fn open(
        reader: Reader,
        symbol: &Symbol,
        mode: Mode,
        selection: Selection,
        question: Question<'a>,
    ) -> Result<Self> {
        let method = match question {
            Question::Last if !selection.witnessed_only => Method::Overlay,
            _ => Method::History {
                question,
                mode,
                fields: symbol.fields(),
            },
        };
        let pages = reader.pages(symbol.id, selection.span)?.into_iter();
        Ok(Self {
            pages,
            selection,
            method,
            slots: None,
        })
    }

    /// The same cursor, for the rows of some keys alone.
    pub fn only(self, slots: Option<ChosenSlots>) -> Self {
        Self { slots, ..self }
    }

    fn chosen(&self, mut rows: Vec<RowRef>) -> Vec<RowRef> {
        if let Some(slots) = &self.slots {
            rows.retain(|row| slots.contains(row.id.slot));
        }
        rows
    }

    pub fn is_finished(&self) -> bool {
        self.pages.as_slice().is_empty()
    }

    /// The rows of the next pages, of which it takes at most `limit`.
    pub fn take_pages(&mut self, reader: Reader, limit: usize) -> Result<Selected> {
        let pages = self.pages.by_ref().take(limit).collect();
        self.select(reader, pages)
    }

    /// The rows of all pages that are left.
    pub fn take_rest(mut self, reader: Reader) -> Result<Selected> {
        let pages = std::mem::take(&mut self.pages).collect();
        self.select(reader, pages)
    }

    /// The rows of some pages, found on all cores if they are many.
    fn select(&self, reader: Reader, pages: Vec<(PageId, Page)>) -> Result<Selected> {
        let work_of = |(_, page): &(PageId, Page)| match self.method {
            Method::History { .. } => page.rows * HISTORY_WORK,
            Method::Overlay if page.span.is_some_and(|span| span.last.slot > 0) => {
                page.rows * SLOT_WORK
            }
            Method::Overlay => page.rows,
        };
        let work = pages.iter().map(work_of).sum();
        let found = machine::map(pages, work, |(id, page)| {
            self.select_page(reader, id, &page)
        })?;
        Ok(Selected(found))
    }

    fn select_page(&self, reader: Reader, id: PageId, page: &Page) -> Result<PageRows> {
        let Method::History {
            question,
            mode,
            fields,
        } = &self.method
        else {
            return self.overlay(reader, id, page);
        };
        let history = PageHistory::read(
            PageReader::new(reader, id),
            page,
            *mode,
            fields,
            &self.selection,
        )?;
        let rows = answer(history.revisions, self.selection.span, *question);
        Ok(PageRows::new(id.symbol, history.runs, &self.chosen(rows)))
    }

    fn overlay(&self, reader: Reader, id: PageId, page: &Page) -> Result<PageRows> {
        let Selection {
            before,
            at,
            span,
            needs_origins,
            ..
        } = self.selection;
        let mut stack = PageReader::new(reader, id).stack(page, before, at)?;
        // A page that is one run, and is wanted whole, needs no look at its rows.
        let is_wanted_whole =
            self.slots.is_none() && page.span.is_some_and(|held| span.covers(held));
        if is_wanted_whole && let Some((run, origin)) = stack.take_only_run(needs_origins) {
            return Ok(PageRows::whole_run(id.symbol, run, origin));
        }
        let mut runs = Runs::default();
        let rows = stack.rows(span, &mut runs)?;
        Ok(PageRows::new(id.symbol, runs, &self.chosen(rows)))
    }
}

/// The last value of each selected row of a symbol, all at once.
pub(super) fn last_values(
    reader: Reader,
    symbol: &Symbol,
    mode: Mode,
    selection: Selection,
) -> Result<Selected> {
    PageCursor::open(reader, symbol, mode, selection, Question::Last)?.take_rest(reader)
}

/// Those of a symbol's rows at some rising ids, with a row of nulls for each that it lacks.
pub(super) fn values_at(
    reader: Reader,
    symbol: &Symbol,
    before: Place,
    ids: Ids,
    fields: &[Field],
) -> Result<Vec<Column>> {
    let selection = Selection::plain(span_of(ids), before, NEWEST);
    let mut selected = last_values(reader, symbol, Mode::Merge, selection)?;
    let held = selected.ids()?;
    let row_of = |id| held.ids().position(id).unwrap_or(held.len());
    let rows: Vec<usize> = ids.iter().map(row_of).collect();
    selected.0.push(PageRows::one_absent());
    fields
        .iter()
        .map(|field| Ok(selected.column(field)?.take(&rows)))
        .collect()
}
