//! Looking up symbols and their pages. `vintages.rs` adds their vintages.

use std::collections::BTreeSet;
use std::ops::Bound;

use vintagedb_format::Field;
use vintagedb_format::RowId;
use vintagedb_format::log::Target;

use crate::error::{LISTED_ITEMS, some_of};
use crate::schema::keys::{
    ColumnCountKey, ColumnHistoryKey, PageKey, SymbolCountKey, SymbolKey, TipKey,
};
use crate::schema::{
    Catalog, Entries, Found, LibraryEntry, NEWEST, Page, PageId, Span, StoredSymbol, Symbol,
    SymbolId, Tip, Vantage, at_commit,
};
use crate::storage::State;
use crate::{Error, Result};

/// A message about a missing symbol looks at no more of those that are there.
const SEARCHED_SYMBOLS: usize = 1000;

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
impl<'a> Reader<'a> {
    /// The symbol's entry, even where all its vintages are reverted.
    pub fn find_symbol(
        self,
        library: &LibraryEntry,
        name: &str,
        at: u64,
    ) -> Result<Option<Symbol>> {
        let stored = self.0.lookup::<SymbolKey, _>(library.id, name, at)?;
        stored.map(|stored| self.restored(stored, at)).transpose()
    }

    fn restored(self, stored: StoredSymbol, at: u64) -> Result<Symbol> {
        match stored {
            StoredSymbol::Whole(symbol) => Ok(symbol),
            StoredSymbol::Apart { id, keys } => {
                let history = self.0.get(&ColumnHistoryKey { symbol: id })?;
                let history = history.ok_or_else(|| Error::index("a symbol lacks its columns"))?;
                Ok(history.into_symbol(id, keys, at))
            }
        }
    }

    /// A symbol that exists.
    pub fn symbol(self, library: &LibraryEntry, name: &str, at: u64) -> Result<Symbol> {
        match self.find_symbol(library, name, at)? {
            Some(symbol) if symbol.exists() => Ok(symbol),
            _ => Err(self.why_no_symbol(library, name, Vantage::at(at))?),
        }
    }

    pub fn why_no_symbol(
        self,
        library: &LibraryEntry,
        name: &str,
        vantage: Vantage,
    ) -> Result<Error> {
        if let Some(horizon) = vantage.horizon {
            return Ok(not_found!(
                "library {:?} has no symbol {name:?} as of {horizon}; it has: {}",
                library.name,
                self.likely_symbols(library, name, vantage)?
            ));
        }
        let at = vantage.at;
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
        Ok(not_found!(
            "library {:?} has no symbol {name:?}{}; it has: {}",
            library.name,
            at_commit(at),
            self.likely_symbols(library, name, vantage)?
        ))
    }

    /// A few of a library's symbols for a message, the likeliest to be meant by a name first.
    fn likely_symbols(
        self,
        library: &LibraryEntry,
        name: &str,
        vantage: Vantage,
    ) -> Result<String> {
        let is_known = |symbol: &Symbol| symbol.shown(vantage.bound()).is_some();
        let all = self.symbol_entries(library, vantage.at);
        let known = all.filter(|found| found.as_ref().map_or(true, |(_, it)| is_known(it)));
        let first = known.take(SEARCHED_SYMBOLS);
        let mut names: Vec<String> = first.map(|it| Ok(it?.0)).collect::<Result<_>>()?;
        let is_all = names.len() < SEARCHED_SYMBOLS;
        let wanted = name.to_lowercase();
        for other_case in [name.to_uppercase(), wanted.clone()] {
            let held = self.find_symbol(library, &other_case, vantage.at)?;
            if held.as_ref().is_some_and(is_known) && !names.contains(&other_case) {
                names.push(other_case);
            }
        }
        names.sort_by_cached_key(|held| !held.to_lowercase().contains(&wanted));
        let quoted = names.iter().map(|held| format!("{held:?}"));
        if is_all {
            return Ok(some_of(quoted));
        }
        Ok(some_of(quoted.take(LISTED_ITEMS)) + " and many more")
    }

    /// The keys with the types that the library's symbols give them. Without a symbol there are none.
    pub fn key_fields(self, library: &LibraryEntry) -> Result<Vec<Field>> {
        for found in self.each_symbol(library, NEWEST) {
            if let Some(book) = found?.1.keys {
                return Ok(book.fields);
            }
        }
        Ok(Vec::new())
    }

    /// The library's entries by name, even those whose vintages are all reverted.
    pub fn symbol_entries(
        self,
        library: &LibraryEntry,
        at: u64,
    ) -> impl Iterator<Item = Result<(String, Symbol)>> + use<'a> {
        let all = self.0.lookup_each::<SymbolKey, _, _>(library.id, at);
        all.map(move |found| found.and_then(|(name, it)| Ok((name, self.restored(it, at)?))))
    }

    fn each_symbol(
        self,
        library: &LibraryEntry,
        at: u64,
    ) -> impl Iterator<Item = Result<(String, Symbol)>> + use<'a> {
        let all = self.symbol_entries(library, at);
        all.filter(|found| found.as_ref().map_or(true, |(_, symbol)| symbol.exists()))
    }

    /// The library's symbols that exist, by name.
    pub fn symbols(self, library: &LibraryEntry, at: u64) -> Result<Vec<(String, Symbol)>> {
        self.each_symbol(library, at).collect()
    }

    /// How many symbols a vantage shows.
    pub fn symbol_count(self, library: &LibraryEntry, vantage: Vantage) -> Result<u64> {
        if vantage.at != NEWEST || vantage.horizon.is_some() {
            let mut all = self.known_symbols(library, vantage)?;
            return all.try_fold(0, |count, found| found.map(|_| count + 1));
        }
        let library = library.id;
        Ok(self.0.get(&SymbolCountKey { library })?.unwrap_or(0))
    }

    /// The name of every column that any symbol has now, with the name of a type that it has there.
    pub fn stored_columns(self, library: &LibraryEntry) -> Result<BTreeSet<(String, String)>> {
        let counts = self.0.under::<ColumnCountKey>(&library.id);
        let column = |(name, type_name, _)| (name, type_name);
        counts.map(|found| found?.value().map(column)).collect()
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
        pages.retain(|(_, page)| page.overlaps(span));
        Ok(pages)
    }

    /// Every page of some symbols whose ids follow one another, with one seek for all.
    pub(super) fn all_pages(self, first: SymbolId, last: SymbolId) -> Result<Vec<(PageId, Page)>> {
        let keys = page_key(first, RowId::MIN)..=page_key(last, RowId::MAX);
        self.0.range(keys).map(decode_page).collect()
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
