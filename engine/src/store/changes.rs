//! What has changed in a store since some commit.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use vintagedb_format::log::Target;

use super::status::Subject;
use super::touches::{Discarded, TouchedPanel, TouchedSymbol, Touches};
use super::{Since, Store, View};
use crate::activity::{Counts, Difference};
use crate::columns::BatchBuilder;
use crate::schema::{LibraryEntry, NEWEST, PanelId, Symbol, SymbolId};
use crate::{Result, machine};

/// Comparing a symbol with what it was is about as much work as handling this many values.
const SYMBOL_WORK: usize = 4096;

type Row = (Subject, Difference);

impl Store {
    /// A row for each symbol, table and panel that was touched since a commit, by name.
    ///
    /// After `library` and `symbol`, it counts the rows, or a panel's times, that were `added`,
    /// `revised` and `removed` between then and now, which lie from `first_valid_time` to
    /// `last_valid_time`. `rewritten` says whether a backfill, a force, a revert or a drop has
    /// changed what was known earlier. Last comes its `kind`, as in [`Store::status`].
    pub fn changes(&self, since: &Since) -> Result<RecordBatch> {
        self.read(|view| self.changes_in(view, since))
    }

    pub(crate) fn changes_in(&self, view: &View, since: &Since) -> Result<RecordBatch> {
        let now = (self.open.options.clock)();
        let mut rows = rows_since(view, since.commit(view, now)?)?;
        rows.sort_by(|row, other| row.0.cmp(&other.0));
        let each = || rows.iter().map(|(_, difference)| difference);
        let count = |which: fn(Counts) -> u64| each().map(move |it| it.counts.map(which));
        let columns = |batch: BatchBuilder| {
            batch
                .numbers("added", count(|it| it.added))
                .numbers("revised", count(|it| it.revised))
                .numbers("removed", count(|it| it.removed))
                .times("first_valid_time", each().map(|it| Some(it.times?.0)))
                .times("last_valid_time", each().map(|it| Some(it.times?.1)))
                .flags("rewritten", each().map(|it| it.is_rewritten))
        };
        Subject::table(rows.iter().map(|(subject, _)| subject), columns)
    }
}

fn rows_since(view: &View, since: u64) -> Result<Vec<Row>> {
    let Touches {
        symbols,
        panels,
        discarded,
        ..
    } = Touches::since(view, since)?;
    let work = symbols.len() * SYMBOL_WORK;
    let of_one = |(id, touched)| of_symbol(view, since, id, touched);
    let mut rows = machine::map(Vec::from_iter(symbols), work, of_one)?;
    for (id, touched) in panels {
        rows.push(of_panel(view, since, id, touched)?);
    }
    add_discarded(view, since, discarded, &mut rows)?;
    Ok(rows)
}

/// What has an id, under the names that it has at a commit.
struct Named {
    library: LibraryEntry,
    name: String,
    /// `None` where it does not exist there.
    symbol: Option<Symbol>,
}

impl Named {
    fn at(view: &View, id: SymbolId, touched: &TouchedSymbol, at: u64) -> Result<Self> {
        let catalog = view.catalog();
        let mut library = touched.library.clone();
        library.name = catalog.name_at(library.id.0, &library.name, at)?;
        let name = catalog.name_at(id.0, &touched.name, at)?;
        let holder = catalog.find_library(&library.name, at)?;
        let has_library = holder.is_some_and(|it| it.id == library.id);
        let symbol = view.series().find_symbol(&library, &name, at)?;
        Ok(Self {
            symbol: symbol.filter(|it| has_library && it.id == id && it.exists()),
            library,
            name,
        })
    }
}

fn of_symbol(view: &View, since: u64, id: SymbolId, touched: TouchedSymbol) -> Result<Row> {
    let then = Named::at(view, id, &touched, since)?;
    let now = Named::at(view, id, &touched, NEWEST)?;
    let sides = (then.symbol.as_ref(), now.symbol.as_ref());
    let mode = now.library.mode;
    let mut difference = view
        .series()
        .difference(mode, since, sides, &touched.touch)?;
    difference.times.take_if(|_| now.library.is_table);
    Ok((Subject::in_library(&now.library, now.name), difference))
}

fn of_panel(view: &View, since: u64, id: PanelId, touched: TouchedPanel) -> Result<Row> {
    let catalog = view.catalog();
    let entry_at = |at| -> Result<_> {
        let entry = catalog.find_panel(&catalog.name_at(id.0, &touched.name, at)?, at)?;
        Ok(entry.filter(|it| it.id == id))
    };
    let sides = (entry_at(since)?, entry_at(NEWEST)?);
    let name = catalog.name_at(id.0, &touched.name, NEWEST)?;
    Ok((
        Subject::panel(name),
        view.panels().difference(sides, &touched.touch)?,
    ))
}

/// What cannot be read as it was then has been reverted or dropped since, by commits that may no
/// longer say so.
fn add_discarded(
    view: &View,
    since: u64,
    discarded: Vec<Discarded>,
    rows: &mut Vec<Row>,
) -> Result<()> {
    let mut subjects = BTreeSet::new();
    for gone in discarded.into_iter().filter(|it| it.is_gone_at_start) {
        match (gone.then, gone.now) {
            (_, Target::Panel(name)) => drop(subjects.insert(Subject::panel(name))),
            (Target::Symbol { library, .. }, Target::Symbol { symbol, .. }) => {
                if let Some(mut entry) = view.catalog().find_library(&library, since)? {
                    entry.name = view.catalog().name_at(entry.id.0, &library, NEWEST)?;
                    subjects.insert(Subject::in_library(&entry, symbol));
                }
            }
            _ => {}
        }
    }
    rows.retain(|(subject, _)| !subjects.contains(subject));
    rows.extend(subjects.into_iter().map(|it| (it, Difference::UNKNOWN)));
    Ok(())
}
