//! One pass over a symbol's history, for questions whose as_of never falls.
//!
//! A page is opened when a question first needs it. From then on it keeps its rows as known so far,
//! and each later question costs it only the releases that have come since.

use std::sync::Arc;

use vintagedb_format::Field;

use super::cursor::SelectedPages;
use super::open_page::{Block, OpenPage};
use super::pages::{PageReader, RowRef};
use super::reader::Reader;
use super::revisions::SelectedPage;
use super::selected::PageRows;
use super::selection::Selection;
use crate::Result;
use crate::schema::{Mode, Page, PageId, Place, Span, Symbol, SymbolId};

/// How far back from its time a question looks.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Reach {
    /// It needs this many of the newest rows,
    pub rows: usize,
    /// unless even the newest is older than this many nanoseconds.
    pub tolerance: u64,
    /// It also needs all rows that are younger than this.
    pub window: u64,
}

impl Reach {
    pub const NOTHING: Self = Self {
        rows: 0,
        tolerance: 0,
        window: 0,
    };

    /// What two questions need together.
    pub fn joined(self, other: Self) -> Self {
        Self {
            rows: self.rows.max(other.rows),
            tolerance: self.tolerance.max(other.tolerance),
            window: self.window.max(other.window),
        }
    }

    /// No row before this can matter to a question about a time.
    pub fn earliest(self, time: i64) -> i64 {
        match self.rows {
            0 | 1 => time.saturating_sub_unsigned(self.tolerance.max(self.window)),
            _ => i64::MIN,
        }
    }
}

/// A question about the rows up to a time, as known at an as_of. They sort by that as_of.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ask {
    pub as_of: i64,
    /// The slot of the rows' keys, or 0 in a library without any.
    pub slot: u64,
    pub time: i64,
}

/// Some rows of a block, by their positions there, in the order of their times.
#[derive(Clone, Copy)]
pub(crate) struct Segment<'a> {
    pub block: &'a Block,
    /// It tells the block from the others of its sweep.
    pub number: usize,
    pub rows: &'a [u32],
}

/// It borrows nothing. Each call takes a reader of the state in which it was made.
pub(crate) struct Sweep {
    symbol: SymbolId,
    mode: Mode,
    /// All the symbol's columns, unless no read of a page needs them.
    all_fields: Vec<Field>,
    selection: Selection,
    pages: Vec<(PageId, Page)>,
    open: Vec<Option<OpenPage>>,
    /// The columns that are decoded as a page is opened.
    decoded: Arc<[Field]>,
    /// Whether the rows of each combination of keys are a series of their own.
    is_by_keys: bool,
    /// The pages with rows for the last question, the latest first, and how many each has.
    found: Vec<(usize, usize)>,
    /// The slot and the time of each row that has changed, once someone has asked for them.
    changed: Option<Vec<(u64, i64)>>,
}

impl Sweep {
    pub(super) fn new(
        reader: Reader,
        symbol: &Symbol,
        mode: Mode,
        selection: Selection,
    ) -> Result<Self> {
        let SelectedPages { pages, selection } =
            SelectedPages::ever_filled(reader, symbol.id, selection)?;
        Ok(Self {
            symbol: symbol.id,
            mode,
            all_fields: match selection.witnessed_only {
                true => symbol.fields(),
                false => Vec::new(),
            },
            selection,
            open: pages.iter().map(|_| None).collect(),
            pages,
            decoded: Arc::default(),
            is_by_keys: symbol.keys.is_some(),
            found: Vec::new(),
            changed: None,
        })
    }

    /// The same sweep, whose blocks have these columns.
    pub(super) fn decoding(self, decoded: Arc<[Field]>) -> Self {
        Self { decoded, ..self }
    }

    /// The same sweep, for which the rows of all keys are one series.
    pub(super) fn of_all_keys(self) -> Self {
        Self {
            is_by_keys: false,
            ..self
        }
    }

    /// Finds at least the rows that a question reaches, and none after its time.
    pub fn look_back(&mut self, reader: Reader, ask: Ask, reach: Reach) -> Result<()> {
        self.found.clear();
        let end = (self.pages).partition_point(|(_, page)| span_of(page).first.time <= ask.time);
        let mut count = 0;
        for position in (0..end).rev() {
            let last = span_of(&self.pages[position].1).last.time;
            let age = ask.time.abs_diff(last.min(ask.time));
            let needs_rows = count < reach.rows && (count > 0 || age <= reach.tolerance);
            if !needs_rows && age >= reach.window {
                break;
            }
            let Some(page) = self.advanced(reader, position, ask.as_of)? else {
                continue;
            };
            let rows = page.count_through(ask.slot, ask.time);
            if rows > 0 {
                self.found.push((position, rows));
                count += rows;
            }
        }
        Ok(())
    }

    /// The rows that the last look found for its slot, the oldest first.
    pub fn found(&self, slot: u64) -> impl DoubleEndedIterator<Item = Segment<'_>> {
        self.found.iter().rev().filter_map(move |&(number, rows)| {
            let page = self.open[number].as_ref()?;
            Some(Segment {
                block: &page.block,
                number,
                rows: &page.known(slot)[..rows],
            })
        })
    }

    /// Makes it note the rows that change from now on.
    pub fn note_changes(&mut self) {
        self.changed.get_or_insert_default();
    }

    /// The slot and the time of each row that it has noted since the last call.
    pub fn take_changes(&mut self) -> impl Iterator<Item = (u64, i64)> {
        self.changed.iter_mut().flat_map(|noted| noted.drain(..))
    }

    /// The number of blocks that it may have.
    pub(super) fn len(&self) -> usize {
        self.pages.len()
    }

    /// Ends the sweep with some rows of each block, by their positions there.
    pub(super) fn into_rows(self, chosen: &[Vec<u32>]) -> Vec<PageRows> {
        let rows_of = |(page, chosen): (Option<OpenPage>, &Vec<u32>)| {
            let page = page?;
            let rows = chosen.iter().map(|at| page.releases[*at as usize].row);
            Some(PageRows::new(self.symbol, page.runs, &Vec::from_iter(rows)))
        };
        let pages = self.open.into_iter().zip(chosen);
        pages.filter_map(rows_of).collect()
    }

    /// All rows from a time on whose slots are wanted, as known at an as_of. That time never falls
    /// either, so the pages before it are let go.
    pub(super) fn rows_from(
        &mut self,
        reader: Reader,
        start: i64,
        as_of: i64,
        is_wanted: impl Fn(u64) -> bool,
    ) -> Result<Vec<PageRows>> {
        let passed = (self.pages).partition_point(|(_, page)| span_of(page).last.time < start);
        self.pages.drain(..passed);
        self.open.drain(..passed);
        let symbol = self.symbol;
        let fields = self.decoded.clone();
        let mut all = Vec::new();
        for position in 0..self.pages.len() {
            let Some(page) = self.advanced(reader, position, as_of)? else {
                continue;
            };
            let known = page.known(0);
            let earlier = known.partition_point(|row| page.block.times[*row as usize] < start);
            let in_block = |row: &u32| RowRef {
                run: 0,
                row: *row,
                ..page.releases[*row as usize].row
            };
            let mut rows: Vec<RowRef> = known[earlier..].iter().map(in_block).collect();
            rows.retain(|row| is_wanted(row.id.slot));
            let block = page.block.clone();
            all.push(PageRows::of_block(symbol, fields.clone(), block, &rows));
        }
        Ok(all)
    }

    /// A page as known at an as_of, unless that is before its first vintage.
    fn advanced(&mut self, reader: Reader, at: usize, as_of: i64) -> Result<Option<&OpenPage>> {
        let (id, entry) = &self.pages[at];
        let page = match &mut self.open[at] {
            Some(page) => page,
            None if !entry.is_begun(Place::after(as_of)) => return Ok(None),
            unopened => {
                let selected = SelectedPage {
                    page: PageReader::new(reader, *id),
                    entry,
                    mode: self.mode,
                    fields: &self.all_fields,
                    selection: self.selection,
                };
                let history = selected.history_since(as_of)?;
                unopened.insert(OpenPage::new(history, &self.decoded, self.is_by_keys)?)
            }
        };
        page.advance_to(as_of, self.changed.as_mut());
        Ok(Some(page))
    }
}

fn span_of(page: &Page) -> Span {
    page.span.unwrap_or(Span::ALL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lag_has_no_earliest_row() {
        let newest = Reach {
            rows: 1,
            tolerance: 3,
            window: 5,
        };
        assert_eq!(newest.earliest(10), 5);
        assert_eq!(Reach { rows: 2, ..newest }.earliest(10), i64::MIN);
    }
}
