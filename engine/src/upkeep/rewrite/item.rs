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
            Record::Library { name, .. } => Some(Target::Library(name.clone())),
            Record::Vintage(vintage) => Some(Target::Symbol {
                library: vintage.library.clone(),
                symbol: vintage.symbol.clone(),
            }),
            Record::Panel(change) => Some(Target::Panel(change.name.clone())),
            Record::Rows(_)
            | Record::Cells(_)
            | Record::Revert { .. }
            | Record::Pin { .. }
            | Record::Drop(_)
            | Record::Discarded { .. }
            | Record::Symbology { .. } => None,
        }
    }

    /// Whether it starts by emptying a panel.
    pub fn resets_panel(&self) -> bool {
        let Record::Panel(change) = &self.head else {
            return false;
        };
        matches!(change.edits.first(), Some(PanelEdit::Reset { .. }))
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
            && matches!(record, Record::Rows(_) | Record::Cells(_))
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
