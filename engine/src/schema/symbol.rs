//! A symbol's entry in the catalog: its columns, and which of them were known when.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use bincode::{Decode, Encode};
use vintagedb_format::log::{Stretches, VintageColumn};
use vintagedb_format::{ColumnType, Field};

use super::{Mode, Place, SymbolId, VintageEntry};
use crate::Result;

/// The columns that a read shows from one vintage on.
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub(super) struct Layout {
    pub from: Place,
    /// Where they are among the symbol's columns.
    pub positions: Stretches,
}

/// Some of a symbol's columns, in the order in which a read shows them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct ShownColumns<'a> {
    all: &'a [VintageColumn],
    positions: &'a Stretches,
}

impl<'a> ShownColumns<'a> {
    pub fn iter(self) -> impl Iterator<Item = &'a VintageColumn> {
        let positions = self.positions.iter();
        positions.filter_map(|at| self.all.get(at as usize))
    }

    pub fn names(self) -> impl Iterator<Item = &'a String> {
        self.iter().map(|column| &column.field.name)
    }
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
    pub(super) layouts: Vec<Layout>,
}

fn names(columns: &[VintageColumn]) -> impl Iterator<Item = &String> {
    columns.iter().map(|column| &column.field.name)
}

pub(crate) fn have_same_names(one: &[VintageColumn], other: &[VintageColumn]) -> bool {
    names(one).eq(names(other))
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

    fn columns_of<'a>(&'a self, layout: &'a Layout) -> ShownColumns<'a> {
        ShownColumns {
            all: &self.columns,
            positions: &layout.positions,
        }
    }

    fn layouts_before(&self, before: Place) -> &[Layout] {
        &self.layouts[..self.layouts.partition_point(|layout| layout.from < before)]
    }

    /// The columns that the vintages before this bound show. `None` before the first vintage.
    pub fn shown(&self, before: Place) -> Option<ShownColumns<'_>> {
        Some(self.columns_of(self.layouts_before(before).last()?))
    }

    /// The same one by one.
    pub fn each_shown(&self, before: Place) -> impl Iterator<Item = &VintageColumn> {
        self.shown(before).into_iter().flat_map(ShownColumns::iter)
    }

    /// The columns of the first vintage.
    pub fn first_shown(&self) -> impl Iterator<Item = &VintageColumn> {
        let first = self.layouts.iter().take(1);
        first.flat_map(|layout| self.columns_of(layout).iter())
    }

    /// The as_of of the first vintage that counts.
    pub fn first_as_of(&self) -> Option<i64> {
        Some(self.layouts.first()?.from.as_of)
    }

    /// The as_ofs after the first at which the columns that it shows change.
    pub fn later_changes(&self) -> impl Iterator<Item = i64> {
        self.layouts.iter().skip(1).map(|layout| layout.from.as_of)
    }

    /// Every column that any vintage before this bound has shown.
    pub fn ever_shown(&self, before: Place) -> Vec<&VintageColumn> {
        let layouts = self.layouts_before(before).iter();
        let mut seen = HashSet::new();
        let positions = layouts.flat_map(|layout| layout.positions.iter());
        let new = positions.filter(|at| seen.insert(*at));
        new.filter_map(|at| self.columns.get(at as usize)).collect()
    }

    /// The columns from each as_of before this bound at which they change. Unless columns `may_go`, they
    /// are all that were ever shown.
    pub fn column_changes(&self, before: Place, may_go: bool) -> BTreeMap<i64, Vec<String>> {
        let mut changes = BTreeMap::new();
        let mut shown = Vec::new();
        let mut seen = HashSet::new();
        for layout in self.layouts_before(before) {
            if may_go {
                shown.clear();
                seen.clear();
            }
            let names = self.columns_of(layout).names();
            shown.extend(names.filter(|name| seen.insert(*name)).cloned());
            changes.insert(layout.from.as_of, shown.clone());
        }
        changes
    }

    /// Whether it would show other columns, in whatever order, with a vintage of these at a bound.
    pub fn would_show_others(&self, mode: Mode, before: Place, columns: &[VintageColumn]) -> bool {
        let shown = self.each_shown(before).map(|column| &column.field.name);
        let shown: HashSet<&String> = shown.collect();
        let given: HashSet<&String> = names(columns).collect();
        !given.is_subset(&shown) || (mode == Mode::Replace && given.len() < shown.len())
    }

    /// The same symbol without the columns that only vintages from a bound on show, and with the
    /// others in the order in which they were first shown.
    pub fn known_before(mut self, before: Place) -> Self {
        self.layouts.truncate(self.layouts_before(before).len());
        let all = 0..self.columns.len() as u32;
        if self
            .layouts
            .last()
            .is_some_and(|it| it.positions.iter().eq(all))
        {
            return self;
        }
        let mut kept = Vec::new();
        let mut new_positions = foldhash::HashMap::default();
        for Layout { positions, .. } in &mut self.layouts {
            let moved = |at| {
                *new_positions.entry(at).or_insert_with(|| {
                    kept.push(at);
                    kept.len() as u32 - 1
                })
            };
            *positions = positions.iter().map(moved).collect();
        }
        let column = |at: &u32| self.columns.get(*at as usize).cloned();
        self.columns = kept.iter().filter_map(column).collect();
        self
    }

    /// Takes in the types of a vintage with a later version than all so far.
    pub fn widen(&mut self, columns: &[VintageColumn]) {
        if self.columns == columns {
            return;
        }
        let mut new: foldhash::HashMap<&String, &VintageColumn> =
            names(columns).zip(columns).collect();
        for held in &mut self.columns {
            if let Some(given) = new.remove(&held.field.name) {
                widen_column(held, given);
            }
        }
        let added = names(columns).filter_map(|name| new.remove(name));
        self.columns.extend(added.cloned());
    }

    /// The same symbol without any vintage, and with the columns that some vintages give it. Each is
    /// given by its version and its columns.
    pub fn typed_by(&self, mut vintages: Vec<(u64, Arc<[VintageColumn]>)>) -> Self {
        vintages.sort_by_key(|(version, _)| *version);
        vintages.dedup_by(|(_, next), (_, last)| next == last);
        let mut symbol = Self {
            keys: self.keys.clone(),
            ..Self::new(self.id)
        };
        let mut positions = HashMap::new();
        for column in vintages.iter().flat_map(|(_, columns)| columns.iter()) {
            let position = *positions
                .entry(&column.field.name)
                .or_insert(symbol.columns.len());
            match symbol.columns.get_mut(position) {
                Some(held) => widen_column(held, column),
                None => symbol.columns.push(column.clone()),
            }
        }
        symbol
    }

    /// Gives its columns the types that they have in another symbol, where that has them.
    pub fn take_types_of(&mut self, other: &Self) {
        let typed = other.columns_by_name();
        for column in &mut self.columns {
            if let Some(typed) = typed.get(column.field.name.as_str()) {
                column.clone_from(typed);
            }
        }
    }

    /// Takes in the column names of a vintage that lies after all others. The symbol has its types.
    pub fn show_newest(&mut self, mode: Mode, place: Place, columns: &[VintageColumn]) {
        if let Some(layout) = self.serve_or_lay_out(mode, place, columns) {
            self.layouts.push(layout);
        }
    }

    /// The same for a vintage that lies before another. Returns false where that changes what later
    /// vintages show, so that the entry has to be worked out anew.
    pub fn show_backfill(&mut self, mode: Mode, place: Place, columns: &[VintageColumn]) -> bool {
        self.serve_or_lay_out(mode, place, columns).is_none()
    }

    /// Takes in a vintage that is the only one to count from `start` up to `next`, the one after it.
    /// Returns false where that changes what `next` shows, so that the entry has to be worked out anew.
    pub fn show_between(
        &mut self,
        mode: Mode,
        start: Place,
        new: &VintageEntry,
        next: Option<&VintageEntry>,
    ) -> bool {
        let end = next.map_or(Place::LAST, |next| next.place.next());
        let later = self.layouts.split_off(self.layouts_before(end).len());
        let last_shown = |symbol: &Self| symbol.layouts.last().map(|it| it.positions.clone());
        let shown_by_next = last_shown(self);
        self.layouts.truncate(self.layouts_before(start).len());
        for vintage in std::iter::once(new).chain(next) {
            self.show_newest(mode, vintage.place, &vintage.columns);
        }
        let is_as_before = next.is_none() || last_shown(self) == shown_by_next;
        self.layouts.extend(later);
        is_as_before
    }

    /// Notes that this vintage is now the first that counts. Returns false where it has other column
    /// names than the first had, so that the entry has to be worked out anew.
    pub fn show_as_first(&mut self, place: Place, columns: &[VintageColumn]) -> bool {
        let positions = self.positions_of(columns).into_iter().collect();
        let lies_before_next = self.layouts.get(1).is_none_or(|next| place < next.from);
        match self.layouts.first_mut() {
            Some(first) if lies_before_next && first.positions == positions => {
                first.from = place;
                true
            }
            _ => false,
        }
    }

    fn positions_of(&self, columns: &[VintageColumn]) -> Vec<u32> {
        if have_same_names(&self.columns, columns) {
            return (0..columns.len() as u32).collect();
        }
        let given: foldhash::HashMap<&String, usize> = names(columns).zip(0..).collect();
        let held = names(&self.columns).zip(0..);
        let mut found: Vec<(usize, u32)> = held
            .filter_map(|(name, position)| Some((*given.get(name)?, position)))
            .collect();
        found.sort_unstable();
        found.into_iter().map(|(_, position)| position).collect()
    }

    /// The layout that a vintage needs, unless one that is there can serve it. The first moves back
    /// to serve one that lies before it.
    fn serve_or_lay_out(
        &mut self,
        mode: Mode,
        place: Place,
        own: &[VintageColumn],
    ) -> Option<Layout> {
        let before = self.layouts_before(place).last().map(|it| &it.positions);
        let own = self.positions_of(own).into_iter();
        let positions: Stretches = match before {
            Some(held) if mode != Mode::Replace && !held.iter().eq(own.clone()) => {
                let mut seen = HashSet::new();
                held.iter()
                    .chain(own)
                    .filter(|at| seen.insert(*at))
                    .collect()
            }
            _ => own.collect(),
        };
        if before == Some(&positions) {
            return None;
        }
        match self.layouts.first_mut() {
            Some(first) if place < first.from && first.positions == positions => {
                first.from = place;
                None
            }
            _ => Some(Layout {
                from: place,
                positions,
            }),
        }
    }

    /// The symbol as these of its vintages alone show it, which come in order. It takes no more of
    /// them than can make a difference.
    ///
    /// Without any, it shows nothing at any bound, and an empty read still has its first vintage's
    /// columns.
    pub fn shown_by(
        &self,
        mode: Mode,
        vintages: impl Iterator<Item = Result<VintageEntry>>,
    ) -> Result<Self> {
        let mut symbol = Self {
            layouts: Vec::new(),
            ..self.clone()
        };
        let count = |symbol: &Self| symbol.each_shown(Place::LAST).count();
        for vintage in vintages {
            let vintage = vintage?;
            symbol.show_newest(mode, vintage.place, &vintage.columns);
            let is_complete = match mode {
                Mode::Replace => self.layouts.len() == 1,
                _ => count(&symbol) == count(self),
            };
            if is_complete {
                break;
            }
        }
        if let (None, Some(first)) = (symbol.layouts.first(), self.layouts.first()) {
            symbol.layouts.push(Layout {
                from: Place::LAST,
                positions: first.positions.clone(),
            });
        }
        Ok(symbol)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    fn typed(names: &str, ty: ColumnType) -> Vec<VintageColumn> {
        let column = |name: &str| VintageColumn {
            field: Field {
                name: name.into(),
                ty: ty.clone(),
            },
            beyond_float: false,
        };
        names.split(' ').map(column).collect()
    }

    /// Gives a symbol a newest vintage with columns of these names.
    pub fn show(symbol: &mut Symbol, mode: Mode, as_of: i64, names: &str) {
        let columns = typed(names, ColumnType::INT64);
        symbol.widen(&columns);
        symbol.show_newest(mode, Place::before(as_of), &columns);
    }

    fn spelled<'a>(columns: impl IntoIterator<Item = &'a VintageColumn>) -> String {
        Vec::from_iter(columns.into_iter().map(|it| it.field.name.as_str())).join(" ")
    }

    #[test]
    fn a_merge_adds_columns_and_a_replacement_swaps_them() {
        for (mode, last) in [(Mode::Merge, "a b c"), (Mode::Replace, "c a")] {
            let mut symbol = Symbol::default();
            show(&mut symbol, mode, 1, "a b");
            show(&mut symbol, mode, 2, "c a");
            assert!(symbol.shown(Place::after(0)).is_none());
            assert_eq!(spelled(symbol.each_shown(Place::after(1))), "a b");
            assert_eq!(spelled(symbol.each_shown(Place::LAST)), last);
            assert_eq!(spelled(symbol.ever_shown(Place::LAST)), "a b c");
        }
    }

    #[test]
    fn only_a_backfill_with_other_columns_needs_the_entry_worked_out_anew() {
        let mut symbol = Symbol::default();
        show(&mut symbol, Mode::Merge, 5, "a");
        let [same, other] = ["a", "b"].map(|name| typed(name, ColumnType::INT64));
        assert!(symbol.show_backfill(Mode::Merge, Place::before(3), &same));
        assert_eq!(spelled(symbol.each_shown(Place::after(3))), "a");
        symbol.widen(&other);
        assert!(!symbol.show_backfill(Mode::Merge, Place::before(1), &other));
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
            symbol.widen(&typed("x", ty));
        }
        assert_eq!(symbol.columns, typed("x", ColumnType::FLOAT64));
        symbol.widen(&typed("x", ColumnType::Text));
        assert_eq!(symbol.columns, typed("x", ColumnType::Text));
    }
}
