//! Storing a symbol whose columns change often.
//!
//! A symbol's entry is stored anew at each change, and the old one serves reads at earlier commits.
//! Were every entry to list all past columns, they would grow with the square of the changes. So
//! such a symbol's entries share one history, which has each column and each layout once.

use std::collections::BTreeMap;

use bincode::{Decode, Encode};
use vintagedb_format::log::{Stretches, VintageColumn};

use super::symbol::Layout;
use super::{KeyBook, Place, Symbol, SymbolId};

/// A symbol as the catalog holds it.
#[derive(Debug, Encode, Decode)]
pub(crate) enum StoredSymbol {
    Whole(Symbol),
    /// Its columns are in its [`ColumnHistory`].
    Apart {
        id: SymbolId,
        keys: Option<KeyBook>,
    },
}

/// A value that a key had from one commit up to, but without, another.
#[derive(Debug, Encode, Decode)]
struct Spell<K, V> {
    key: K,
    value: V,
    since: u64,
    until: Option<u64>,
}

/// An ordered map, at every commit. The spells are in the order of their keys.
#[derive(Debug, Encode, Decode)]
struct Spells<K, V>(Vec<Spell<K, V>>);

impl<K, V> Default for Spells<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: Ord + Copy, V: PartialEq + Clone> Spells<K, V> {
    fn into_map_at(self, at: u64) -> impl Iterator<Item = (K, V)> {
        let holds = move |spell: &Spell<K, V>| {
            spell.since <= at && spell.until.is_none_or(|until| at < until)
        };
        let holding = self.0.into_iter().filter(holds);
        holding.map(|spell| (spell.key, spell.value))
    }

    /// Makes this the map from a commit on.
    fn set(&mut self, mut map: BTreeMap<K, &V>, commit: u64) {
        for spell in self.0.iter_mut().filter(|spell| spell.until.is_none()) {
            if map.get(&spell.key) == Some(&&spell.value) {
                map.remove(&spell.key);
            } else {
                spell.until = Some(commit);
            }
        }
        self.0.retain(|spell| spell.until != Some(spell.since));
        self.0.extend(map.into_iter().map(|(key, value)| Spell {
            key,
            value: value.clone(),
            since: commit,
            until: None,
        }));
        self.0.sort_by_key(|spell| spell.key);
    }
}

/// A symbol's columns, and which of them it shows when, at every commit.
#[derive(Debug, Default, Encode, Decode)]
pub(crate) struct ColumnHistory {
    /// By their positions.
    columns: Spells<u32, VintageColumn>,
    layouts: Spells<Place, Stretches>,
}

impl ColumnHistory {
    /// Notes what the symbol is from a commit on.
    pub fn set(&mut self, symbol: &Symbol, commit: u64) {
        self.columns
            .set((0..).zip(&symbol.columns).collect(), commit);
        let layouts = symbol.layouts.iter();
        let layouts = layouts.map(|layout| (layout.from, &layout.positions));
        self.layouts.set(layouts.collect(), commit);
    }

    pub fn into_symbol(self, id: SymbolId, keys: Option<KeyBook>, at: u64) -> Symbol {
        let columns = self.columns.into_map_at(at).map(|(_, column)| column);
        let layouts = self.layouts.into_map_at(at);
        let layouts = layouts.map(|(from, positions)| Layout { from, positions });
        Symbol {
            id,
            keys,
            columns: columns.collect(),
            layouts: layouts.collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Mode;
    use super::super::symbol::tests::show;
    use super::*;

    #[test]
    fn it_gives_back_the_symbol_of_each_commit_and_has_each_column_once() {
        let mut symbol = Symbol::default();
        let mut symbols = Vec::new();
        for (as_of, names) in (0..).zip(["a b", "b c", "c d"]) {
            show(&mut symbol, Mode::Replace, as_of, names);
            symbols.push(symbol.clone());
        }
        // As a revert leaves it.
        symbols.push(symbols[1].clone());
        let history = || {
            let mut history = ColumnHistory::default();
            for (commit, symbol) in (1..).zip(&symbols) {
                history.set(symbol, commit);
            }
            history
        };
        assert_eq!(history().columns.0.len(), 4);
        for (commit, symbol) in (1..).zip(&symbols) {
            assert_eq!(history().into_symbol(symbol.id, None, commit), *symbol);
        }
    }
}
