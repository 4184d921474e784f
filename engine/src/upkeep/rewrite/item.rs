//! A commit's records, grouped into the items that are copied or left out as a whole.

use vintagedb_format::log::{PanelEdit, Record, Target};

use crate::Result;
use crate::storage::log::Commit;

/// A record with those that add to it: a vintage with its rows, a panel change with its cells.
pub(crate) struct Item {
    pub head: Record,
    pub additions: Vec<Record>,
}

impl Item {
    /// The library that it creates, or the symbol or panel that it changes.
    pub fn target(&self) -> Option<Target> {
        match &self.head {
            Record::Keys(keys) => Some(symbol_target(&keys.library, &keys.symbol)),
            Record::Metadata(change) => {
                Some(symbol_target(&change.library, change.symbol.as_ref()?))
            }
            Record::Library { name, .. } | Record::KeyedLibrary { name, .. } => {
                Some(Target::Library(name.clone()))
            }
            Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
                Some(symbol_target(&vintage.library, &vintage.symbol))
            }
            Record::Panel(change) => Some(Target::Panel(change.name.clone())),
            // A bundle is taken apart, symbol by symbol.
            Record::Bundle(_) => None,
            Record::Rows(_)
            | Record::Cells(_)
            | Record::Clears(_)
            | Record::VintageMetadata { .. }
            | Record::Rename { .. }
            | Record::Fetch { .. }
            | Record::Revert { .. }
            | Record::Pin { .. }
            | Record::Drop(_)
            | Record::Discarded { .. }
            | Record::Symbology { .. } => None,
        }
    }

    /// Its target, or those of its bundle.
    pub fn targets(&self) -> Vec<Target> {
        let Record::Bundle(bundle) = &self.head else {
            return Vec::from_iter(self.target());
        };
        let symbols = bundle.symbols.iter();
        symbols
            .map(|symbol| symbol_target(&bundle.library, &symbol.name))
            .collect()
    }

    /// Whether it starts by emptying a panel.
    pub fn resets_panel(&self) -> bool {
        let Record::Panel(change) = &self.head else {
            return false;
        };
        matches!(change.edits.first(), Some(PanelEdit::Reset { .. }))
    }
}

pub(crate) fn symbol_target(library: &str, symbol: &str) -> Target {
    Target::Symbol {
        library: library.into(),
        symbol: symbol.into(),
    }
}

/// Visits the items of a commit.
pub(crate) fn for_each_item(
    commit: &Commit,
    mut visit: impl FnMut(Item) -> Result<()>,
) -> Result<()> {
    let mut open: Option<Item> = None;
    commit.for_each_record(|_, record| {
        if let Some(item) = &mut open
            && record.is_addition()
        {
            item.additions.push(record);
            return Ok(());
        }
        let next = Item {
            head: record,
            additions: Vec::new(),
        };
        match open.replace(next) {
            Some(finished) => visit(finished),
            None => Ok(()),
        }
    })?;
    match open {
        Some(last) => visit(last),
        None => Ok(()),
    }
}
