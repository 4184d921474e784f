//! Pages: stretches of a symbol's valid-time axis that no run crosses.
//!
//! A page holds a *delta* for each vintage that changed a row in it, and the times that each vintage
//! *restated* there. Both are keyed (symbol, page, as_of, version, commit): a repair writes a new
//! entry and leaves the old for reads at earlier commits. Now and then the page also holds an
//! *image* of all its rows, so a read takes one image and a few deltas however deep the history is.

mod edit;
mod images;
mod split;
pub(crate) mod state;

use std::ops::Range;

use bincode::{Decode, Encode};
use vintagedb_format::Times;
use vintagedb_format::key::{Key, KeyReader};
use vintagedb_format::log::Data;

use super::Place;
use crate::index::{Table, decode};
use crate::view::View;
use crate::{Result, Tuning};
pub(crate) use edit::{Edit, Editor, difference, stated_times, statement};

/// A page, by its symbol and the valid_time at which it starts. It ends where the next one starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct PageId {
    pub symbol: u64,
    pub start: i64,
}

/// What a write needs to know of a page without reading its rows.
#[derive(Debug, Clone, Default, Encode, Decode)]
pub(crate) struct Page {
    /// The first and last valid_time that any vintage has stated in it.
    pub span: Option<(i64, i64)>,
    /// About how many rows it has.
    pub rows: usize,
    /// The latest vintage that has an entry in it.
    pub newest: Option<Place>,
    /// The cost of the deltas after its last image, in rows.
    pub debt: usize,
    pub has_images: bool,
}

/// The rows that a vintage changed in a page.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct Delta {
    pub reconstructed: bool,
    /// Rows stored and removed.
    pub rows: usize,
    pub run: Data,
}

/// The times that a vintage stated in a page without changing them.
#[derive(Debug, Clone, Encode, Decode)]
pub(crate) struct Restated {
    pub reconstructed: bool,
    pub times: Times,
}

/// A kind of entry that a page holds per vintage and commit. `None` as its value cancels the earlier ones.
pub(crate) trait PageEntry: Encode + Decode<()> {
    const TABLE: Table;
    const LETTER: u8;
}

impl PageEntry for Delta {
    const TABLE: Table = Table::Rows;
    const LETTER: u8 = b'd';
}

impl PageEntry for Restated {
    const TABLE: Table = Table::Vintages;
    const LETTER: u8 = b's';
}

impl PageId {
    pub fn key(self, letter: u8) -> Key {
        Key::new(letter).number(self.symbol).time(self.start)
    }

    /// The vintage in a key of this kind, and the rest of the key.
    pub fn read_place(key: &[u8]) -> Result<(Place, KeyReader<'_>)> {
        let mut key = KeyReader::new(key);
        key.number().and(key.time())?;
        Ok((Place::read(&mut key)?, key))
    }
}

/// Where the first of some rising times go.
pub(crate) struct Stretch {
    /// The page that covers the first time.
    pub id: PageId,
    pub page: Page,
    /// How many of the times go together.
    pub len: usize,
}

impl Stretch {
    /// Whether these times, all beyond one end of the page, are too many to join it.
    pub fn overflows(&self, tuning: &Tuning) -> bool {
        self.page.rows + self.len > tuning.growing_page_rows
    }
}

fn read_page(symbol: u64, entry: Result<(Key, bytes::Bytes)>) -> Result<(PageId, Page)> {
    let (key, value) = entry?;
    let mut key = KeyReader::new(&key);
    Ok((PageId { symbol, start: key.number().and(key.time())? }, decode(&value)?))
}

impl View {
    fn page_covering(&self, symbol: u64, time: i64) -> Result<Option<(PageId, Page)>> {
        let (first, last) = (Key::new(b'p').number(symbol), PageId { symbol, start: time }.key(b'p'));
        self.index.scan_back(Table::Rows, first, last.after()).next().map(|entry| read_page(symbol, entry)).transpose()
    }

    fn pages_after(&self, symbol: u64, after: i64, last: i64) -> impl Iterator<Item = Result<(PageId, Page)>> {
        let bound = |start| PageId { symbol, start }.key(b'p').after();
        self.index.scan(Table::Rows, bound(after), bound(last)).map(move |entry| read_page(symbol, entry))
    }

    /// The pages that hold any time from `first` to `last`.
    pub fn pages(&self, symbol: u64, first: i64, last: i64) -> Result<Vec<(PageId, Page)>> {
        let covering = if first == i64::MIN { None } else { self.page_covering(symbol, first)? };
        let start = covering.as_ref().map_or(Key::new(b'p').number(symbol), |(id, _)| id.key(b'p').after());
        let later = self.index.scan(Table::Rows, start, PageId { symbol, start: last }.key(b'p').after());
        let mut pages = covering
            .map(Ok)
            .into_iter()
            .chain(later.map(|entry| read_page(symbol, entry)))
            .collect::<Result<Vec<_>>>()?;
        pages.retain(|(_, page)| page.span.is_some_and(|span| span.0 <= last && first <= span.1));
        Ok(pages)
    }

    pub fn page(&self, id: PageId) -> Result<Page> {
        Ok(self.index.get(Table::Rows, &id.key(b'p'))?.unwrap_or_default())
    }

    pub fn put_page(&mut self, id: PageId, page: &Page) {
        self.index.put(Table::Rows, id.key(b'p'), page);
    }

    /// How many of these rising times make one run. A writer cuts by this, so that its runs go into the index as they are.
    pub fn stretch(&self, symbol: u64, times: &[i64]) -> Result<Stretch> {
        let tuning = self.tuning();
        let times = &times[..times.len().min(tuning.page_rows)];
        let (first, last) = (times[0], times[times.len() - 1]);
        // A symbol's first page starts at the beginning of time, so without one here it has none.
        let Some((id, page)) =
            (if symbol == super::symbol::UNBORN { None } else { self.page_covering(symbol, first)? })
        else {
            return Ok(Stretch { id: PageId { symbol, start: i64::MIN }, page: Page::default(), len: times.len() });
        };
        let next = self.pages_after(symbol, first, last).next().transpose()?;
        let len = next.map_or(times.len(), |(next, _)| times.partition_point(|time| *time < next.start));
        let Some(span) = page.span else { return Ok(Stretch { id, page, len }) };
        let Range { start, end } = crate::time::between(&times[..len], span.0, span.1);
        let len = match end {
            _ if page.rows + len - (end - start) <= tuning.growing_page_rows => len,
            _ if start > 0 => start,
            0 => len,
            _ => end,
        };
        Ok(Stretch { id, page, len })
    }

    /// A page's entries as they were at a commit, for the vintages from `start` up to, but without, `end`.
    pub fn entries<T: PageEntry>(&self, id: PageId, start: Place, end: Place, at: u64) -> Result<Vec<(Place, T)>> {
        let mut found = Vec::<(Place, T)>::new();
        for entry in self.index.scan(T::TABLE, start.key(id.key(T::LETTER)), end.key(id.key(T::LETTER))) {
            let (key, value) = entry?;
            let (place, mut key) = PageId::read_place(&key)?;
            if key.number()? <= at {
                found.pop_if(|(last, _)| *last == place);
                found.extend(decode::<Option<T>>(&value)?.map(|value| (place, value)));
            }
        }
        Ok(found)
    }

    pub fn put_entry<T: PageEntry>(&mut self, id: PageId, place: Place, entry: Option<&T>) {
        self.index.put(T::TABLE, place.key(id.key(T::LETTER)).number(self.next_commit()), &entry);
    }
}
