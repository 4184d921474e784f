//! A symbol's entry in the catalog: its columns, and which of them were known when.

use std::collections::{HashMap, HashSet};

use bincode::{Decode, Encode};
use vintagedb_format::key::Key;
use vintagedb_format::log::VintageColumn;
use vintagedb_format::{ColumnType, Field};

use super::Place;
use super::vintages::Status;
use crate::catalog::{LibraryEntry, at_commit};
use crate::error::some_of;
use crate::index::Table;
use crate::view::{NEWEST, View};
use crate::{Mode, Result};

/// The id of a symbol that has no vintage yet. Nothing is stored under it.
pub(crate) const UNBORN: u64 = 0;

/// The columns that a read shows from one vintage on.
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
struct Layout {
    from: Place,
    names: Vec<String>,
}

/// It follows from the vintages that are not reverted, and is stored anew only when it changes.
#[derive(Debug, Clone, Default, PartialEq, Encode, Decode)]
pub(crate) struct Symbol {
    pub id: u64,
    /// Every column, with the widest type that a vintage gave it.
    pub columns: Vec<VintageColumn>,
    /// Empty where every vintage is reverted, and the symbol does not exist.
    layouts: Vec<Layout>,
}

/// What the next vintage of a symbol needs to know.
#[derive(Debug, Clone, Copy, Default, Encode, Decode)]
pub(crate) struct Tip {
    pub next_version: u64,
    /// The last commit that changed the symbol.
    pub commit: u64,
    /// The latest place that any vintage has had.
    pub newest: Option<Place>,
}

pub(crate) fn names(columns: &[VintageColumn]) -> Vec<String> {
    columns.iter().map(|column| column.field.name.clone()).collect()
}

/// The columns shown once a vintage with `columns` lies over those `shown`.
pub(crate) fn shown_after(mode: Mode, shown: &[String], columns: Vec<String>) -> Vec<String> {
    if mode == Mode::Replace || shown == columns {
        return columns;
    }
    let held: HashSet<&String> = shown.iter().collect();
    shown.iter().cloned().chain(columns.into_iter().filter(|name| !held.contains(name))).collect()
}

impl Symbol {
    pub fn new(id: u64) -> Self {
        Self { id, ..Self::default() }
    }

    pub fn exists(&self) -> bool {
        !self.layouts.is_empty()
    }

    pub fn columns_by_name(&self) -> HashMap<&str, &VintageColumn> {
        self.columns.iter().map(|column| (column.field.name.as_str(), column)).collect()
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns.iter().map(|column| column.field.clone()).collect()
    }

    /// The columns that the vintages before this bound show. `None` before the first vintage.
    pub fn shown(&self, before: Place) -> Option<&[String]> {
        let at = self.layouts.partition_point(|layout| layout.from < before);
        Some(&self.layouts[at.checked_sub(1)?].names)
    }

    /// As `shown`, with the first vintage's columns before that vintage.
    pub fn shown_or_first(&self, before: Place) -> &[String] {
        self.shown(before).or(self.layouts.first().map(|layout| &layout.names[..])).unwrap_or_default()
    }

    /// Every column that any vintage before this bound has shown, or else the first vintage's.
    pub fn ever_shown(&self, before: Place) -> Vec<String> {
        let layouts = self.layouts.iter().enumerate().take_while(|(at, layout)| *at == 0 || layout.from < before);
        layouts.fold(Vec::new(), |shown, (_, layout)| shown_after(Mode::Merge, &shown, layout.names.clone()))
    }

    /// Takes in a vintage's types: null gives way to anything, and an integer to float64.
    pub fn widen(&mut self, columns: &[VintageColumn]) -> Result<()> {
        if self.columns == columns {
            return Ok(());
        }
        let positions: HashMap<String, usize> = names(&self.columns).into_iter().zip(0..).collect();
        for column in columns {
            let Some(held) = positions.get(&column.field.name).map(|at| &mut self.columns[*at]) else {
                self.columns.push(column.clone());
                continue;
            };
            let gives_way = |narrow: &ColumnType, wide: &ColumnType| {
                narrow == wide || *narrow == ColumnType::Null || (narrow.is_integer() && *wide == ColumnType::FLOAT64)
            };
            if gives_way(&held.field.ty, &column.field.ty) {
                held.field.ty = column.field.ty.clone();
            } else if !gives_way(&column.field.ty, &held.field.ty) {
                return Err(invalid!(
                    "column {:?} changes from {} to {}",
                    held.field.name,
                    held.field.ty,
                    column.field.ty
                ));
            }
            held.beyond_float |= column.beyond_float;
        }
        Ok(())
    }

    /// Takes in the column names of a vintage. Returns false where the later layouts have to be worked out anew.
    pub fn show(&mut self, mode: Mode, place: Place, columns: Vec<String>, is_newest: bool) -> bool {
        let before = self.shown(place);
        let names = shown_after(mode, before.unwrap_or_default(), columns);
        if before == Some(&names) {
            return true;
        }
        match self.layouts.first_mut() {
            Some(first) if place < first.from && first.names == names => first.from = place,
            _ if is_newest => self.layouts.push(Layout { from: place, names }),
            _ => return false,
        }
        true
    }
}

fn prefix(library: &LibraryEntry) -> Key {
    Key::new(b's').number(library.id)
}

impl View {
    /// The symbol's entry, even where all its vintages are reverted.
    pub fn find_symbol(&self, library: &LibraryEntry, name: &str, at: u64) -> Result<Option<Symbol>> {
        self.lookup(prefix(library), name, at)
    }

    /// The library's entries, even those whose vintages are all reverted.
    pub fn symbol_entries(&self, library: &LibraryEntry, at: u64) -> Result<Vec<(String, Symbol)>> {
        self.named(prefix(library), at)
    }

    pub fn symbols(&self, library: &LibraryEntry, at: u64) -> Result<Vec<(String, Symbol)>> {
        let mut symbols = self.symbol_entries(library, at)?;
        symbols.retain(|(_, symbol)| symbol.exists());
        Ok(symbols)
    }

    pub fn symbol(&self, library: &LibraryEntry, name: &str, at: u64) -> Result<Symbol> {
        let Some(symbol) = self.find_symbol(library, name, at)?.filter(Symbol::exists) else {
            let (mut symbols, wanted) = (self.symbols(library, at)?, name.to_lowercase());
            symbols.sort_by_cached_key(|(held, _)| !held.to_lowercase().contains(&wanted));
            let held = some_of(symbols.iter().map(|(held, _)| format!("{held:?}")));
            return Err(not_found!(
                "library {:?} has no symbol {name:?}{}; it has: {held}",
                library.name,
                at_commit(at)
            ));
        };
        Ok(symbol)
    }

    pub fn bind_symbol(&mut self, library: &LibraryEntry, name: &str, symbol: Option<&Symbol>) {
        self.bind(prefix(library), name, symbol);
    }

    pub fn tip(&self, symbol: u64) -> Result<Tip> {
        if symbol == UNBORN {
            return Ok(Tip::default());
        }
        Ok(self.index.get(Table::Catalog, &Key::new(b't').number(symbol))?.unwrap_or_default())
    }

    pub fn put_tip(&mut self, symbol: u64, tip: Tip) {
        self.index.put(Table::Catalog, Key::new(b't').number(symbol), &tip);
    }

    /// The symbol with the columns that its witnessed vintages alone show.
    pub fn witnessed(&self, symbol: Symbol, mode: Mode, at: u64) -> Result<Symbol> {
        let mut witnessed = Symbol { layouts: Vec::new(), ..symbol.clone() };
        for vintage in self
            .live_vintages(symbol.id, Place::FIRST, Place::LAST, at)?
            .iter()
            .filter(|vintage| !vintage.reconstructed)
        {
            witnessed.show(mode, vintage.place, names(&vintage.columns), true);
        }
        if !witnessed.exists() {
            witnessed.layouts.push(Layout { from: Place::LAST, names: symbol.shown_or_first(Place::FIRST).into() });
        }
        Ok(witnessed)
    }

    /// Works a symbol's entry out from all its vintages. A replaced vintage keeps its say in the
    /// types, so that it fits when a revert brings it back.
    pub fn derive_symbol(&self, id: u64, mode: Mode) -> Result<Symbol> {
        let mut symbol = Symbol::new(id);
        for vintage in self.vintages(id, Place::FIRST, Place::LAST) {
            let vintage = vintage?;
            if vintage.status(NEWEST) != Some(Status::Reverted) {
                symbol.widen(&vintage.columns)?;
            }
            if vintage.is_live(NEWEST) {
                symbol.show(mode, vintage.place, names(&vintage.columns), true);
            }
        }
        Ok(symbol)
    }
}
