//! The cursors of one pass over a scan, without the symbols, pages and keys that it can do without.

use std::collections::VecDeque;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use super::Settled;
use crate::columns::to_arrow;
use crate::narrowing::{Condition, Label, Narrowing};
use crate::schema::Span;
use crate::series::column_names::{SYMBOL, VALID_TIME};
use crate::series::cursor::PageCursor;
use crate::series::keys::ChosenSlots;
use crate::series::query::keys_to_read::KeysToRead;
use crate::series::query::symbols::Series;
use crate::{Result, interrupt};

/// Small symbols are opened this many at a time, which the cores share.
const MOST_AT_ONCE: usize = 1024;
/// No more are opened at once than have about this many rows, if they are like those before them.
const OPEN_ROWS: usize = 1 << 22;

/// Some or all of one symbol's pages.
pub(super) struct ScanPiece {
    /// Its position among the scan's symbols.
    pub symbol: usize,
    pub cursor: PageCursor,
    pub is_whole: bool,
}

pub(super) struct Opened {
    scan: Arc<Settled>,
    condition: Condition,
    span: Span,
    /// The positions of the symbols that are not yet opened.
    waiting: Range<usize>,
    open: VecDeque<ScanPiece>,
    /// How many to open next. It starts small, for a consumer that stops soon.
    at_once: usize,
}

impl Opened {
    pub fn new(scan: Arc<Settled>, narrowing: &Narrowing) -> Self {
        let mut waiting = 0..scan.series.len();
        let mut span = Some(scan.kept.selection.span);
        if let Some(partition) = &narrowing.partition {
            waiting = partition.symbols.start..partition.symbols.end.min(waiting.end);
            let (first, last) = partition.times.clone().into_inner();
            span = span.and_then(|span| span.within(Span::of_times(first, last)));
        }
        if scan.columns.heading.has_times {
            let needed = span_of(narrowing.condition.instants(VALID_TIME));
            span = span.and_then(|span| span.within(needed));
        }
        Self {
            condition: narrowing.condition.clone(),
            span: span.unwrap_or(Span::ALL),
            waiting: if span.is_some() { waiting } else { 0..0 },
            open: VecDeque::new(),
            at_once: 1,
            scan,
        }
    }

    /// The next symbol, or its next pages with about this many rows.
    pub fn take(&mut self, rows: usize) -> Result<Option<ScanPiece>> {
        while self.open.is_empty() && !self.waiting.is_empty() {
            self.open_more()?;
        }
        let Some(next) = self.open.front_mut() else {
            return Ok(None);
        };
        let cursor = next.cursor.take_first(rows);
        next.is_whole &= next.cursor.is_finished();
        let piece = ScanPiece { cursor, ..*next };
        if next.cursor.is_finished() {
            self.open.pop_front();
        }
        Ok(Some(piece))
    }

    fn open_more(&mut self) -> Result<()> {
        interrupt::check()?;
        let scan = self.scan.clone();
        let is_about_symbols = self.condition.is_about(SYMBOL);
        let mut positions = Vec::new();
        while positions.len() < self.at_once
            && let Some(position) = self.waiting.next()
        {
            if !is_about_symbols || self.allows(&scan.series[position], i64::MIN..=i64::MAX) {
                positions.push(position);
            }
        }
        let series: Vec<&Series> = positions.iter().map(|at| &scan.series[*at]).collect();
        let mut reading = scan.reading();
        reading.selection.span = self.span;
        let cursors = reading.map_cursors(&series, scan.question(), Ok)?;
        let rows: usize = cursors.iter().map(PageCursor::page_rows).sum();
        let fitting = OPEN_ROWS * self.at_once / rows.max(1);
        self.at_once = fitting.clamp(1, MOST_AT_ONCE.min(4 * self.at_once));
        for (symbol, cursor) in positions.into_iter().zip(cursors) {
            let cursor = self.narrowed(&scan.series[symbol], cursor)?;
            let piece = |cursor| ScanPiece {
                symbol,
                cursor,
                is_whole: true,
            };
            self.open.extend(cursor.map(piece));
        }
        Ok(())
    }

    /// A symbol's cursor without the pages and the keys that the condition rules out, unless
    /// that is all of them.
    fn narrowed(&self, series: &Series, mut cursor: PageCursor) -> Result<Option<PageCursor>> {
        if self.condition.is_about(VALID_TIME) {
            cursor.retain_pages(|times| self.allows(series, times));
        }
        if let Some(keys) = &series.keys
            && let Some(slots) = self.allowed_slots(keys)?
        {
            if slots.iter().next().is_none() {
                return Ok(None);
            }
            cursor = cursor.only(Some(slots));
        }
        Ok((!cursor.is_finished()).then_some(cursor))
    }

    /// Whether the condition may hold of a symbol's rows at some valid_times.
    fn allows(&self, series: &Series, times: RangeInclusive<i64>) -> bool {
        let columns = &self.scan.columns;
        let name = Label::Text(series.name.clone());
        let [first, last] = [times.start(), times.end()].map(|it| Label::Instant((*it).into()));
        self.condition.allows(&|column| match column {
            SYMBOL if columns.has_symbols => Some((&name, &name)),
            VALID_TIME if columns.heading.has_times => Some((&first, &last)),
            _ => None,
        })
    }

    /// `None` where the condition is about no key.
    fn allowed_slots(&self, keys: &KeysToRead) -> Result<Option<ChosenSlots>> {
        let mut is_chosen: Option<Vec<bool>> = None;
        for (field, column) in keys.fields.iter().zip(&keys.book.columns) {
            if !self.condition.is_about(&field.name) {
                continue;
            }
            let Some(allowed) = self.condition.allowed_of(&field.name, &to_arrow(column)?) else {
                continue;
            };
            let by_where = |slot| keys.chosen.as_ref().is_none_or(|it| it.contains(slot));
            let slots = keys.book.slots.clone();
            let so_far = is_chosen.get_or_insert_with(|| slots.map(by_where).collect());
            for (is_chosen, is_allowed) in so_far.iter_mut().zip(allowed) {
                *is_chosen &= is_allowed;
            }
        }
        Ok(is_chosen.map(|is_chosen| ChosenSlots::of_rows(&keys.book, is_chosen)))
    }
}

/// The rows at some instants, which may lie beyond all that can be stored.
fn span_of(instants: RangeInclusive<i128>) -> Span {
    let stored = |nanos: &i128| (*nanos).clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    Span::of_times(stored(instants.start()), stored(instants.end()))
}
