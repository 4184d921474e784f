//! A symbol's entry in the catalog: its columns, and which of them were known when.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use bincode::{Decode, Encode};
use vintagedb_format::log::VintageColumn;
use vintagedb_format::{ColumnType, Field};

use super::{Mode, Place, SymbolId};

/// The columns that a read shows from one vintage on.
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
struct Layout {
    from: Place,
    names: Vec<String>,
}

/// The combinations of keys that a symbol has had. Each has a slot, and they follow each other.
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub(crate) struct KeyBook {
    pub fields: Vec<Field>,
    pub slots: Range<u64>,
}

/// But for its keys it follows from the vintages that are not reverted. It is stored anew only when it changes.
#[derive(Debug, Clone, Default, PartialEq, Encode, Decode)]
pub(crate) struct Symbol {
    pub id: SymbolId,
    /// Every column, with the widest type that a vintage gave it.
    pub columns: Vec<VintageColumn>,
    /// Which slots stand for keys, in a library that has any.
    pub keys: Option<KeyBook>,
    /// Empty where every vintage is reverted, and the symbol does not exist.
    layouts: Vec<Layout>,
}

pub(crate) fn names(columns: &[VintageColumn]) -> Vec<String> {
    columns
        .iter()
        .map(|column| column.field.name.clone())
        .collect()
}

/// The columns shown once a vintage with `columns` lies over those `shown`.
pub(crate) fn shown_after(mode: Mode, shown: &[String], columns: Vec<String>) -> Vec<String> {
    if mode == Mode::Replace || shown == columns {
        return columns;
    }
    let held: HashSet<&String> = shown.iter().collect();
    let added = columns.into_iter().filter(|name| !held.contains(name));
    shown.iter().cloned().chain(added).collect()
}

/// A writer stores each column in a type that holds all its earlier values, so the later type counts.
fn widen_column(held: &mut VintageColumn, given: &VintageColumn) {
    let ty = &given.field.ty;
    let fits_float = ty.is_integer() && !given.beyond_float;
    let gives_way = *ty == ColumnType::Null || (fits_float && held.field.ty == ColumnType::FLOAT64);
    if !gives_way {
        held.field.ty = ty.clone();
    }
    held.beyond_float |= given.beyond_float;
}

impl Symbol {
    pub fn new(id: SymbolId) -> Self {
        Self {
            id,
            ..Self::default()
        }
    }

    pub fn exists(&self) -> bool {
        !self.layouts.is_empty()
    }

    pub fn columns_by_name(&self) -> HashMap<&str, &VintageColumn> {
        self.columns
            .iter()
            .map(|column| (column.field.name.as_str(), column))
            .collect()
    }

    pub fn fields(&self) -> Vec<Field> {
        self.columns
            .iter()
            .map(|column| column.field.clone())
            .collect()
    }

    /// The columns that the vintages before this bound show. `None` before the first vintage.
    pub fn shown(&self, before: Place) -> Option<&[String]> {
        let count = self.layouts.partition_point(|layout| layout.from < before);
        self.layouts[..count].last().map(|layout| &layout.names[..])
    }

    /// The columns of the first vintage.
    pub fn first_shown(&self) -> &[String] {
        self.layouts.first().map_or(&[], |layout| &layout.names)
    }

    /// Every column that any vintage before this bound has shown.
    pub fn ever_shown(&self, before: Place) -> Vec<String> {
        let layouts = self
            .layouts
            .iter()
            .take_while(|layout| layout.from < before);
        layouts.fold(Vec::new(), |shown, layout| {
            shown_after(Mode::Merge, &shown, layout.names.clone())
        })
    }

    /// The columns from each as_of before this bound at which they change. Unless columns `may_go`, they
    /// are all that were ever shown.
    pub fn column_changes(&self, before: Place, may_go: bool) -> BTreeMap<i64, Vec<String>> {
        let layouts = self
            .layouts
            .iter()
            .take_while(|layout| layout.from < before);
        let names = |layout: &Layout| match may_go {
            true => layout.names.clone(),
            false => self.ever_shown(layout.from.next()),
        };
        layouts
            .map(|layout| (layout.from.as_of, names(layout)))
            .collect()
    }

    /// Takes in the types of a vintage with a later version than all so far.
    pub fn widen(&mut self, columns: &[VintageColumn]) {
        if self.columns == columns {
            return;
        }
        let positions: HashMap<String, usize> = names(&self.columns).into_iter().zip(0..).collect();
        for column in columns {
            match positions.get(&column.field.name) {
                Some(at) => widen_column(&mut self.columns[*at], column),
                None => self.columns.push(column.clone()),
            }
        }
    }

    /// Works the columns out anew from some vintages, each given by its version and its columns.
    pub fn retype(&mut self, mut vintages: Vec<(u64, Arc<[VintageColumn]>)>) {
        vintages.sort_by_key(|(version, _)| *version);
        self.columns.clear();
        for (_, columns) in vintages {
            self.widen(&columns);
        }
    }

    /// The same symbol as it is without any vintage.
    pub fn emptied(&self) -> Self {
        Self {
            keys: self.keys.clone(),
            ..Self::new(self.id)
        }
    }

    /// Takes in the column names of a vintage that lies after all others.
    pub fn show_newest(&mut self, mode: Mode, place: Place, columns: Vec<String>) {
        if let Some(layout) = self.layout_needed(mode, place, columns) {
            self.layouts.push(layout);
        }
    }

    /// Takes in the column names of a vintage that lies before another. Returns false where that
    /// changes what later vintages show, so that the entry has to be worked out anew.
    pub fn show_backfill(&mut self, mode: Mode, place: Place, columns: Vec<String>) -> bool {
        self.layout_needed(mode, place, columns).is_none()
    }

    /// The layout that a vintage needs, unless one that is there can serve it.
    fn layout_needed(&mut self, mode: Mode, place: Place, columns: Vec<String>) -> Option<Layout> {
        let before = self.shown(place);
        let names = shown_after(mode, before.unwrap_or_default(), columns);
        if before == Some(&names) {
            return None;
        }
        match self.layouts.first_mut() {
            Some(first) if place < first.from && first.names == names => {
                first.from = place;
                None
            }
            _ => Some(Layout { from: place, names }),
        }
    }

    /// The symbol as these of its vintages alone show it, each given in order by its place and
    /// column names.
    ///
    /// Without any, it shows nothing at any bound, and an empty read still has its first vintage's
    /// columns.
    pub fn shown_by(
        &self,
        mode: Mode,
        vintages: impl IntoIterator<Item = (Place, Vec<String>)>,
    ) -> Self {
        let mut symbol = Self {
            columns: self.columns.clone(),
            ..self.emptied()
        };
        for (place, columns) in vintages {
            symbol.show_newest(mode, place, columns);
        }
        if !symbol.exists() {
            symbol.layouts.push(Layout {
                from: Place::LAST,
                names: self.first_shown().into(),
            });
        }
        symbol
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(names: &str) -> Vec<String> {
        names.split(' ').map(Into::into).collect()
    }

    fn column(ty: ColumnType) -> [VintageColumn; 1] {
        [VintageColumn {
            field: Field {
                name: "x".into(),
                ty,
            },
            beyond_float: false,
        }]
    }

    #[test]
    fn a_merge_adds_columns_and_a_replacement_swaps_them() {
        for (mode, last) in [(Mode::Merge, "a b c"), (Mode::Replace, "c a")] {
            let mut symbol = Symbol::default();
            symbol.show_newest(mode, Place::before(1), texts("a b"));
            symbol.show_newest(mode, Place::before(2), texts("c a"));
            assert_eq!(symbol.shown(Place::after(0)), None);
            assert_eq!(symbol.shown(Place::after(1)).unwrap(), texts("a b"));
            assert_eq!(symbol.shown(Place::LAST).unwrap(), texts(last));
            assert_eq!(symbol.ever_shown(Place::LAST), texts("a b c"));
        }
    }

    #[test]
    fn only_a_backfill_with_other_columns_needs_the_entry_worked_out_anew() {
        let mut symbol = Symbol::default();
        symbol.show_newest(Mode::Merge, Place::before(5), texts("a"));
        assert!(symbol.show_backfill(Mode::Merge, Place::before(3), texts("a")));
        assert_eq!(symbol.shown(Place::after(3)).unwrap(), texts("a"));
        assert!(!symbol.show_backfill(Mode::Merge, Place::before(1), texts("b")));
    }

    #[test]
    fn the_later_type_counts_unless_it_gives_way() {
        let mut symbol = Symbol::default();
        for ty in [
            ColumnType::Null,
            ColumnType::INT64,
            ColumnType::FLOAT64,
            ColumnType::INT64,
        ] {
            symbol.widen(&column(ty));
        }
        assert_eq!(symbol.columns, column(ColumnType::FLOAT64));
        symbol.widen(&column(ColumnType::Text));
        assert_eq!(symbol.columns, column(ColumnType::Text));
    }
}
