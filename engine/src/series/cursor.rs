//! A cursor over the pages of one symbol, from which reads take their rows.

use vintagedb_format::{Column, Field, Ids, RowId};

use super::ids::span_of;
use super::keys::ChosenSlots;
use super::pages::{PageReader, RowRef, Runs};
use super::reader::Reader;
use super::revisions::{SelectedPage, answer};
use super::selected::{PageRows, Selected};
use super::selection::{Question, Selection};
use crate::schema::{Mode, NEWEST, Page, PageId, Place, Span, Symbol, SymbolId};
use crate::{Result, machine};

/// Going through a row's whole history is about this many times the work of taking its last value.
pub(super) const HISTORY_WORK: usize = 16;
/// How many times the work it is to lay rows with slots over each other, against plain ones.
const SLOT_WORK: usize = 4;

/// The pages of a symbol that a selection has to look at.
pub(super) struct SelectedPages {
    pub pages: Vec<(PageId, Page)>,
    /// The same rows, by bounds that may be tighter.
    pub selection: Selection,
}

impl SelectedPages {
    /// Those that had a row in any selected vintage.
    pub fn ever_filled(reader: Reader, symbol: SymbolId, selection: Selection) -> Result<Self> {
        Self::find(reader, symbol, selection, false, None)
    }

    /// `is_replaced` says that only the rows of the last selected vintage count. `all` is all the
    /// symbol's pages, where they were read already.
    fn find(
        reader: Reader,
        symbol: SymbolId,
        mut selection: Selection,
        is_replaced: bool,
        all: Option<Vec<(PageId, Page)>>,
    ) -> Result<Self> {
        let mut span = Some(selection.span);
        if let Some(frontier) = reader.frontier(symbol, selection.at)? {
            selection.before = selection.before.min(frontier.newest.next());
            span = selection.span.within(Span {
                first: RowId::MIN,
                last: frontier.latest_id,
            });
        }
        let Selection { before, at, .. } = selection;
        if is_replaced {
            let extent = reader.extent(symbol, before, at)?;
            span = span.zip(extent).and_then(|(span, it)| span.within(it));
        }
        let mut pages = match (span, all) {
            (Some(span), None) => reader.pages(symbol, span)?,
            (_, all) => all.unwrap_or_default(),
        };
        pages.retain(|(_, page)| {
            span.is_some_and(|span| page.overlaps(span))
                && page.is_begun(before)
                && !(is_replaced && page.is_emptied(before, at))
        });
        Ok(Self { pages, selection })
    }
}

/// Yields the selected rows of a symbol in valid_time order, some pages at a time.
///
/// It borrows no state, so that it can be kept beside one. Each call takes a reader of the state on
/// which it was opened.
pub(super) struct PageCursor<'a> {
    pages: std::vec::IntoIter<(PageId, Page)>,
    selection: Selection,
    question: Question<'a>,
    mode: Mode,
    /// Empty unless only the witnessed vintages are selected.
    fields: Vec<Field>,
    /// `None` where the rows of all keys are wanted.
    slots: Option<ChosenSlots>,
}

impl<'a> PageCursor<'a> {
    /// `all` is all the symbol's pages, where they were read already.
    pub fn open(
        reader: Reader,
        symbol: &Symbol,
        mode: Mode,
        mut selection: Selection,
        question: Question<'a>,
        all: Option<Vec<(PageId, Page)>>,
    ) -> Result<Self> {
        selection.witnessed_only =
            selection.witnessed_only && reader.tip(symbol.id)?.has_reconstructed;
        let is_plain = matches!(question, Question::Last) && !selection.witnessed_only;
        let is_replaced = is_plain && mode == Mode::Replace;
        let SelectedPages { pages, selection } =
            SelectedPages::find(reader, symbol.id, selection, is_replaced, all)?;
        Ok(Self {
            pages: pages.into_iter(),
            selection,
            question,
            mode,
            fields: match selection.witnessed_only {
                true => symbol.fields(),
                false => Vec::new(),
            },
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
        let work_of = |(_, page): &(PageId, Page)| {
            if !self.can_overlay(page) {
                page.rows * HISTORY_WORK
            } else if page.span.is_some_and(|span| span.last.slot > 0) {
                page.rows * SLOT_WORK
            } else {
                page.rows
            }
        };
        let work = pages.iter().map(work_of).sum();
        let found = machine::map(pages, work, |(id, page)| {
            self.select_page(reader, id, &page)
        })?;
        Ok(Selected(found))
    }

    /// Whether a page's nearest image and the deltas after it can answer.
    fn can_overlay(&self, page: &Page) -> bool {
        matches!(self.question, Question::Last)
            && (!self.selection.witnessed_only || page.has_witnessed_on_top())
    }

    fn select_page(&self, reader: Reader, id: PageId, page: &Page) -> Result<PageRows> {
        if self.can_overlay(page) {
            return self.overlay(reader, id, page);
        }
        let mut selected = SelectedPage {
            page: PageReader::new(reader, id),
            entry: page,
            mode: self.mode,
            fields: &self.fields,
            selection: self.selection,
        };
        let span = self.selection.span;
        let history = match (self.question, page.span.and_then(|held| held.within(span))) {
            (Question::Ahead(ahead), Some(wanted)) => {
                let (least, greatest) = ahead.cutoffs(wanted).into_inner();
                selected.selection = self.selection.known_by(greatest);
                selected.history_since(least)?
            }
            _ => selected.history()?,
        };
        let rows = answer(history.revisions, span, self.question);
        Ok(PageRows::new(id.symbol, history.runs, &self.chosen(rows)))
    }

    fn overlay(&self, reader: Reader, id: PageId, page: &Page) -> Result<PageRows> {
        let selection = self.selection;
        let mut stack = PageReader::new(reader, id).stack(page, selection)?;
        let leaves_some_out = selection.witnessed_only && page.reconstructed.is_some();
        // A page that is one run, and is wanted whole, needs no look at its rows.
        let is_wanted_whole = self.slots.is_none()
            && !leaves_some_out
            && page.span.is_some_and(|held| selection.span.covers(held));
        if is_wanted_whole && let Some((run, origin)) = stack.take_only_run(selection.needs_origins)
        {
            return Ok(PageRows::whole_run(id.symbol, run, origin));
        }
        let mut runs = Runs::default();
        let mut rows = stack.rows(selection.span, &mut runs)?;
        if leaves_some_out {
            rows.retain(|row| selection.takes(row.origin));
        }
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
    PageCursor::open(reader, symbol, mode, selection, Question::Last, None)?.take_rest(reader)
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
