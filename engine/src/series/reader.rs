//! Looking up symbols and their pages. `vintages.rs` adds their vintages.

use std::ops::Bound;

use vintagedb_format::Field;
use vintagedb_format::log::Target;
use vintagedb_format::{Ids, RowId};

use super::clears::Cleared;
use super::pages::PageReader;
use crate::error::some_of;
use crate::schema::keys::{PageKey, SymbolKey, TipKey};
use crate::schema::{
    Catalog, Entries, Found, LibraryEntry, NEWEST, Page, PageId, Place, Span, Symbol, SymbolId,
    Tip, at_commit,
};
use crate::storage::State;
use crate::{Error, Result};

/// Reads the series entries of one state. An argument `at` is the commit to read at, or `NEWEST`.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(Entries<'a>);

impl<'a> Reader<'a> {
    pub fn new(state: &'a State) -> Self {
        Self(Entries::new(state))
    }

    pub(super) fn state(self) -> &'a State {
        self.0.state()
    }

    pub(super) fn entries(self) -> Entries<'a> {
        self.0
    }

    pub(super) fn catalog(self) -> Catalog<'a> {
        Catalog::new(self.state())
    }
}

/// Symbols.
impl Reader<'_> {
    /// The symbol's entry, even where all its vintages are reverted.
    pub fn find_symbol(
        self,
        library: &LibraryEntry,
        name: &str,
        at: u64,
    ) -> Result<Option<Symbol>> {
        self.0.lookup::<SymbolKey, _>(library.id, name, at)
    }

    /// A symbol that exists.
    pub fn symbol(self, library: &LibraryEntry, name: &str, at: u64) -> Result<Symbol> {
        match self.find_symbol(library, name, at)? {
            Some(symbol) if symbol.exists() => Ok(symbol),
            _ => Err(self.why_no_symbol(library, name, at)?),
        }
    }

    fn why_no_symbol(self, library: &LibraryEntry, name: &str, at: u64) -> Result<Error> {
        if !name.contains('\0')
            && let Some(unbinding) = self.0.holding_at::<SymbolKey>(&(library.id, name), at)?
            && let Some(held) = self.find_symbol(library, name, unbinding.key()?.since.0 - 1)?
            && let new_name = self.catalog().name_at(held.id.0, name, at)?
            && new_name != name
        {
            return Ok(not_found!(
                "library {:?} has no symbol {name:?}{}: it was renamed to {new_name:?}",
                library.name,
                at_commit(at)
            ));
        }
        let mut symbols = self.symbols(library, at)?;
        // Only a few are named, so the likeliest come first.
        let wanted = name.to_lowercase();
        symbols.sort_by_cached_key(|(held, _)| !held.to_lowercase().contains(&wanted));
        let held = some_of(symbols.iter().map(|(held, _)| format!("{held:?}")));
        Ok(not_found!(
            "library {:?} has no symbol {name:?}{}; it has: {held}",
            library.name,
            at_commit(at)
        ))
    }

    /// The keys with the types that the library's symbols give them. Without a symbol there are none.
    pub fn key_fields(self, library: &LibraryEntry) -> Result<Vec<Field>> {
        let has_keys = |symbol: &Symbol| symbol.exists() && symbol.keys.is_some();
        let mut symbols = self
            .0
            .lookup_until::<SymbolKey, _>(library.id, NEWEST, has_keys)?;
        let book = symbols
            .pop()
            .filter(|(_, symbol)| has_keys(symbol))
            .and_then(|(_, symbol)| symbol.keys);
        Ok(book.map(|book| book.fields.clone()).unwrap_or_default())
    }

    /// The library's entries by name, even those whose vintages are all reverted.
    pub fn symbol_entries(self, library: &LibraryEntry, at: u64) -> Result<Vec<(String, Symbol)>> {
        self.0.lookup_all::<SymbolKey, _>(library.id, at)
    }

    /// The library's symbols that exist, by name.
    pub fn symbols(self, library: &LibraryEntry, at: u64) -> Result<Vec<(String, Symbol)>> {
        let mut symbols = self.symbol_entries(library, at)?;
        symbols.retain(|(_, symbol)| symbol.exists());
        Ok(symbols)
    }

    /// Whether a symbol exists. Discarded history is an error.
    pub fn has_symbol(self, library: &str, symbol: &str, at: u64) -> Result<bool> {
        self.check_symbol_kept(library, symbol, at)?;
        let Some(library) = self.catalog().find_library(library, at)? else {
            return Ok(false);
        };
        let entry = self.find_symbol(&library, symbol, at)?;
        Ok(entry.is_some_and(|symbol| symbol.exists()))
    }

    /// Refuses a commit for which `compact` left out the symbol's history.
    pub(super) fn check_symbol_kept(self, library: &str, symbol: &str, at: u64) -> Result<()> {
        let target = || Target::Symbol {
            library: library.into(),
            symbol: symbol.into(),
        };
        self.catalog().check_kept(target, at)
    }

    pub fn tip(self, symbol: SymbolId) -> Result<Tip> {
        if symbol == SymbolId::UNBORN {
            return Ok(Tip::default());
        }
        Ok(self.0.get(&TipKey { symbol })?.unwrap_or_default())
    }
}

/// Where pages lie. `pages::PageReader` reads what is in one.
impl Reader<'_> {
    /// The pages that hold any id in a span, in order.
    pub fn pages(self, symbol: SymbolId, span: Span) -> Result<Vec<(PageId, Page)>> {
        let up_to_last = page_key(symbol, RowId::MIN)..=page_key(symbol, span.last);
        let mut pages = Vec::new();
        if span.first == RowId::MIN {
            for found in self.0.range(up_to_last) {
                pages.push(decode_page(found)?);
            }
        } else {
            for found in self.0.range_back(up_to_last) {
                let (id, page) = decode_page(found)?;
                pages.push((id, page));
                if id.start <= span.first {
                    break;
                }
            }
            pages.reverse();
        }
        pages.retain(|(_, page)| page.span.is_some_and(|held| held.overlaps(span)));
        Ok(pages)
    }

    /// The page in which an id belongs.
    pub(super) fn page_covering(
        self,
        symbol: SymbolId,
        id: RowId,
    ) -> Result<Option<(PageId, Page)>> {
        let up_to_id = page_key(symbol, RowId::MIN)..=page_key(symbol, id);
        self.0
            .range_back(up_to_id)
            .next()
            .map(decode_page)
            .transpose()
    }

    /// The first page that starts in a span, other than at its very first id.
    pub(super) fn page_starting_within(
        self,
        symbol: SymbolId,
        span: Span,
    ) -> Result<Option<PageId>> {
        let start = Bound::Excluded(page_key(symbol, span.first));
        let end = Bound::Included(page_key(symbol, span.last));
        match self.0.range::<PageKey, _>((start, end)).next() {
            Some(found) => Ok(Some(found?.key()?.page)),
            None => Ok(None),
        }
    }

    /// A live vintage from `start` on that has a say about any of some rising ids.
    pub(super) fn vintage_stating(
        self,
        symbol: SymbolId,
        start: Place,
        ids: Ids,
    ) -> Result<Option<Place>> {
        let Some(span) = Span::of(ids) else {
            return Ok(None);
        };
        let later = start..Place::LAST;
        for (place, clearing) in self.clearings(symbol, later.clone(), span, NEWEST)? {
            let cleared = Cleared::decode([&clearing.stretches])?;
            if ids.times().iter().any(|time| cleared.contains(*time)) {
                return Ok(Some(place));
            }
        }
        let states_any =
            |place, stated: Ids| stated.iter().any(|id| ids.contains(id)).then_some(place);
        for (id, page) in self.pages(symbol, span)? {
            let found =
                PageReader::new(self, id).find_in_statements(&page, later.clone(), states_any)?;
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }
}

fn page_key(symbol: SymbolId, start: RowId) -> PageKey {
    PageKey {
        page: PageId { symbol, start },
    }
}

fn decode_page(found: Result<Found<PageKey>>) -> Result<(PageId, Page)> {
    let found = found?;
    Ok((found.key()?.page, found.value()?))
}
