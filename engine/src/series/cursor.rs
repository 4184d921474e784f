//! A cursor over the pages of one symbol, from which reads take their rows.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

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

/// The pages that hold the selected rows of a symbol, in valid_time order.
///
/// It borrows nothing, so that it can be kept beside a state. Each call takes a reader of that state,
/// and the question for which it was opened.
pub(super) struct PageCursor {
    pages: VecDeque<(PageId, Page)>,
    selection: Selection,
    mode: Mode,
    /// Empty unless only the witnessed vintages are selected.
    fields: Vec<Field>,
    /// `None` where the rows of all keys are wanted.
    slots: Option<ChosenSlots>,
}

impl PageCursor {
    /// `all` is all the symbol's pages, where they were read already.
    pub fn open(
        reader: Reader,
        symbol: &Symbol,
        mode: Mode,
        mut selection: Selection,
        question: Question,
        all: Option<Vec<(PageId, Page)>>,
    ) -> Result<Self> {
        selection.witnessed_only =
            selection.witnessed_only && reader.tip(symbol.id)?.has_reconstructed;
        let is_plain = matches!(question, Question::Last) && !selection.witnessed_only;
        let is_replaced = is_plain && mode == Mode::Replace;
        let SelectedPages { pages, selection } =
            SelectedPages::find(reader, symbol.id, selection, is_replaced, all)?;
        Ok(Self {
            pages: pages.into(),
            selection,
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

    /// Leaves out the pages whose first and last valid_time show that no row is wanted.
    pub fn retain_pages(&mut self, is_wanted: impl Fn(RangeInclusive<i64>) -> bool) {
        self.pages.retain(|(_, page)| is_wanted(times_of(page)));
    }

    pub fn is_finished(&self) -> bool {
        self.pages.is_empty()
    }

    /// The most rows that its pages have had at once.
    pub fn page_rows(&self) -> usize {
        self.pages.iter().map(|(_, page)| page.rows).sum()
    }

    /// The valid_times that it selects.
    pub fn times(&self) -> RangeInclusive<i64> {
        self.selection.span.first.time..=self.selection.span.last.time
    }

    /// Takes out the first pages with about this many rows, as a cursor of their own.
    ///
    /// Rows with one valid_time stay together, since they are yet to be put in the order of their
    /// keys. A page with rows on both sides of the cut is in both cursors.
    pub fn take_first(&mut self, rows: usize) -> Self {
        let mut first = Self {
            pages: VecDeque::new(),
            fields: self.fields.clone(),
            slots: self.slots.clone(),
            ..*self
        };
        let Some(cut) = self.time_after(rows) else {
            first.pages = std::mem::take(&mut self.pages);
            return first;
        };
        first.selection.span.last = RowId::last_at(cut - 1);
        self.selection.span.first = RowId::first_at(cut);
        let ends_earlier = self
            .pages
            .partition_point(|it| *times_of(&it.1).end() < cut);
        first.pages = self.pages.drain(..ends_earlier).collect();
        let shared = self.pages.iter();
        let shared = shared.take_while(|(_, page)| *times_of(page).start() < cut);
        first.pages.extend(shared.cloned());
        first
    }

    /// The first valid_time of the page that follows this many rows, and at least one valid_time.
    fn time_after(&self, rows: usize) -> Option<i64> {
        let start = *times_of(&self.pages.front()?.1).start();
        let start = start.max(self.selection.span.first.time);
        let mut earlier_rows = 0;
        for (_, page) in &self.pages {
            let time = *times_of(page).start();
            if earlier_rows >= rows && time > start {
                return Some(time);
            }
            earlier_rows += page.rows;
        }
        None
    }

    /// The rows of all its pages, found on all cores if they are many.
    pub fn rows(mut self, reader: Reader, question: Question) -> Result<Selected> {
        let pages = Vec::from(std::mem::take(&mut self.pages));
        let work_of = |(_, page): &(PageId, Page)| {
            if !self.can_overlay(page, question) {
                page.rows * HISTORY_WORK
            } else if page.span.is_some_and(|span| span.last.slot > 0) {
                page.rows * SLOT_WORK
            } else {
                page.rows
            }
        };
        let work = pages.iter().map(work_of).sum();
        let found = machine::map(pages, work, |(id, page)| {
            self.select_page(reader, question, id, &page)
        })?;
        Ok(Selected(found))
    }

    /// Whether a page's nearest image and the deltas after it can answer.
    fn can_overlay(&self, page: &Page, question: Question) -> bool {
        matches!(question, Question::Last)
            && (!self.selection.witnessed_only || page.has_witnessed_on_top())
    }

    fn select_page(
        &self,
        reader: Reader,
        question: Question,
        id: PageId,
        page: &Page,
    ) -> Result<PageRows> {
        if self.can_overlay(page, question) {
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
        let history = match (question, page.span.and_then(|held| held.within(span))) {
            (Question::Ahead(ahead), Some(wanted)) => {
                let (least, greatest) = ahead.cutoffs(wanted).into_inner();
                selected.selection = self.selection.known_by(greatest);
                selected.history_since(least)?
            }
            _ => selected.history()?,
        };
        let rows = answer(history.releases, question);
        Ok(PageRows::new(id.symbol, history.runs, &self.chosen(rows)))
    }

    fn overlay(&self, reader: Reader, id: PageId, page: &Page) -> Result<PageRows> {
        let selection = self.selection;
        let mut stack = PageReader::new(reader, id).stack(page, selection)?;
        let leaves_some_out = selection.witnessed_only && page.reconstructed.is_some();
        // A page that is one run, and is wanted whole, needs no look at its rows.
        let takes_any_row = self.slots.is_none() && !leaves_some_out;
        let is_wanted_whole =
            takes_any_row && page.span.is_some_and(|held| selection.span.covers(held));
        if is_wanted_whole && let Some((run, origin)) = stack.take_only_run(selection.needs_origins)
        {
            return Ok(PageRows::whole_run(id.symbol, run, origin));
        }
        if takes_any_row
            && !selection.needs_origins
            && let Some(stretch) = stack.take_only_stretch(selection.span)?
        {
            return Ok(PageRows::of_stretch(id.symbol, stretch));
        }
        let mut runs = Runs::default();
        let mut rows = stack.rows(selection.span, &mut runs)?;
        if leaves_some_out {
            rows.retain(|row| selection.takes(row.origin));
        }
        Ok(PageRows::new(id.symbol, runs, &self.chosen(rows)))
    }
}

/// From the first valid_time that a page has had to the last.
fn times_of(page: &Page) -> RangeInclusive<i64> {
    let span = page.span.unwrap_or(Span::ALL);
    span.first.time..=span.last.time
}

/// The last value of each selected row of a symbol, all at once.
pub(super) fn last_values(
    reader: Reader,
    symbol: &Symbol,
    mode: Mode,
    selection: Selection,
) -> Result<Selected> {
    PageCursor::open(reader, symbol, mode, selection, Question::Last, None)?
        .rows(reader, Question::Last)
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
