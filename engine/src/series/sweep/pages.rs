//! The pages of one symbol, opened as an as_of rises.

use std::sync::Arc;

use vintagedb_format::Field;

use super::open_page::OpenPage;
use crate::Result;
use crate::schema::{Mode, Page, PageId, Place, Span, Symbol, SymbolId};
use crate::series::cursor::SelectedPages;
use crate::series::pages::{PageReader, RowRef};
use crate::series::reader::Reader;
use crate::series::revisions::SelectedPage;
use crate::series::selected::PageRows;
use crate::series::selection::Selection;

/// Those that a selection may have rows in, and what it takes to open one.
pub(crate) struct SymbolPages {
    pub(super) symbol: SymbolId,
    mode: Mode,
    /// All the symbol's columns, unless no read of a page needs them.
    all_fields: Vec<Field>,
    selection: Selection,
    entries: Vec<(PageId, Page)>,
    /// The columns that are decoded as a page is opened.
    decoded: Arc<[Field]>,
    /// Whether the rows of each combination of keys are a series of their own.
    is_by_keys: bool,
}

impl SymbolPages {
    pub(in crate::series) fn new(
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
            entries: pages,
            decoded: Arc::default(),
            is_by_keys: symbol.keys.is_some(),
        })
    }

    /// The same pages, whose blocks have these columns.
    pub fn decoding(self, decoded: Arc<[Field]>) -> Self {
        Self { decoded, ..self }
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// How many may have a row at or before a time.
    pub(super) fn count_begun_by(&self, time: i64) -> usize {
        (self.entries).partition_point(|(_, page)| span_of(page).first.time <= time)
    }

    pub(super) fn last_time(&self, position: usize) -> i64 {
        span_of(&self.entries[position].1).last.time
    }

    /// A page that can be advanced to an as_of, or to any later one.
    pub(super) fn open(&self, reader: Reader, position: usize, as_of: i64) -> Result<OpenPage> {
        let (id, entry) = &self.entries[position];
        let selected = SelectedPage {
            page: PageReader::new(reader, *id),
            entry,
            mode: self.mode,
            fields: &self.all_fields,
            selection: self.selection,
        };
        OpenPage::new(
            selected.history_since(as_of)?,
            &self.decoded,
            self.is_by_keys,
        )
    }
}

fn span_of(page: &Page) -> Span {
    page.span.unwrap_or(Span::ALL)
}

/// The pages under a window whose start never falls. The rows of all keys are one series.
pub(in crate::series) struct SlidingPages {
    pages: SymbolPages,
    open: Vec<Option<OpenPage>>,
}

impl SlidingPages {
    pub fn new(pages: SymbolPages) -> Self {
        Self {
            open: pages.entries.iter().map(|_| None).collect(),
            pages: SymbolPages {
                is_by_keys: false,
                ..pages
            },
        }
    }

    /// All rows from a time on whose slots are wanted, as known at an as_of. The pages before that
    /// time are let go.
    pub fn rows_from(
        &mut self,
        reader: Reader,
        start: i64,
        as_of: i64,
        is_wanted: impl Fn(u64) -> bool,
    ) -> Result<Vec<PageRows>> {
        let Self { pages, open } = self;
        let passed = (pages.entries).partition_point(|(_, page)| span_of(page).last.time < start);
        pages.entries.drain(..passed);
        open.drain(..passed);
        let mut all = Vec::new();
        for (position, page) in open.iter_mut().enumerate() {
            let page = match page {
                Some(page) => page,
                None if !pages.entries[position].1.is_begun(Place::after(as_of)) => continue,
                None => page.insert(pages.open(reader, position, as_of)?),
            };
            page.advance_to(as_of, None, |_, _| {});
            let known = page.known(0);
            let earlier = known.partition_point(|row| page.block.times[*row as usize] < start);
            let in_block = |row: &u32| RowRef {
                run: 0,
                row: *row,
                ..page.releases[*row as usize].row
            };
            let mut rows: Vec<RowRef> = known[earlier..].iter().map(in_block).collect();
            rows.retain(|row| is_wanted(row.id.slot));
            let fields = pages.decoded.clone();
            all.push(PageRows::of_block(
                pages.symbol,
                fields,
                page.block.clone(),
                &rows,
            ));
        }
        Ok(all)
    }
}
