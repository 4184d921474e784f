//! A commit's records, grouped into the items that are copied or left out as a whole.

use vintagedb_format::log::{PanelEdit, Record, Repacked, Target};

use crate::Result;
use crate::storage::log::Commit;

/// A record with those that add to it: a vintage with its rows, a panel change with its cells.
pub(crate) struct Item {
    pub head: Record,
    pub additions: Vec<Record>,
}

impl Item {
    /// The library, the symbol or the panel that it creates or changes.
    pub fn target(&self) -> Option<Target> {
        match &self.head {
            Record::Keys(keys) => Some(symbol_target(&keys.library, &keys.symbol)),
            Record::Metadata(change) => Some(match &change.symbol {
                Some(symbol) => symbol_target(&change.library, symbol),
                None => Target::Library(change.library.clone()),
            }),
            Record::Settings { target, .. } => Some(target.clone()),
            Record::Library { name, .. } | Record::KeyedLibrary { name, .. } => {
                Some(Target::Library(name.clone()))
            }
            Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
                Some(symbol_target(&vintage.library, &vintage.symbol))
            }
            Record::Panel(change) => Some(Target::Panel(change.name.clone())),
            // A bundle is taken apart, symbol by symbol.
            Record::Bundle(_) | Record::Repacked(_) => None,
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
            | Record::Rewritten { .. }
            | Record::Symbology { .. } => None,
        }
    }

    /// Its target, or those of its bundle.
    pub fn targets(&self) -> Vec<Target> {
        let (Record::Bundle(bundle) | Record::Repacked(Repacked { bundle, .. })) = &self.head
        else {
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

/// Groups records into items as they come.
#[derive(Default)]
pub(crate) struct Gatherer(Option<Item>);

impl Gatherer {
    /// Takes the next record, and returns the item that it ends.
    pub fn push(&mut self, record: Record) -> Option<Item> {
        if let Some(item) = &mut self.0
            && record.is_addition()
        {
            item.additions.push(record);
            return None;
        }
        self.0.replace(Item {
            head: record,
            additions: Vec::new(),
        })
    }

    /// Ends the last item.
    pub fn finish(&mut self) -> Option<Item> {
        self.0.take()
    }
}

/// What is shown each record of a commit.
type Visitor<'a> = &'a mut dyn FnMut(Record) -> Result<()>;

/// Visits the items of the records that `records` shows to its visitor.
pub(crate) fn for_each_item(
    records: impl FnOnce(Visitor) -> Result<()>,
    mut visit: impl FnMut(Item) -> Result<()>,
) -> Result<()> {
    let mut gatherer = Gatherer::default();
    records(&mut |record| gatherer.push(record).map_or(Ok(()), &mut visit))?;
    gatherer.finish().map_or(Ok(()), visit)
}

/// The same for the records that lie in a commit.
pub(crate) fn for_each_logged_item(
    commit: &Commit,
    visit: impl FnMut(Item) -> Result<()>,
) -> Result<()> {
    for_each_item(
        |show| commit.for_each_record(|_, record| show(record)),
        visit,
    )
}
