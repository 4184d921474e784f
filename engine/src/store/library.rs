//! The handle on a library.

use arrow_array::RecordBatch;
use vintagedb_format::log::Target;

use super::read::{Selection, provenance_table};
use super::{LoadOptions, LoadReceipt, Place, ReadOptions, Receipt, VintageOptions};
use crate::catalog::LibraryEntry;
use crate::columns::Table;
use crate::view::{NEWEST, View};
use crate::{At, Mode, Result, Store, Time, Transaction};

/// A named set of symbols with one revision mode. Each write here is one commit; [`Transaction`] joins several.
#[derive(Debug, Clone)]
pub struct Library {
    pub(crate) store: Store,
    name: String,
    mode: Mode,
    /// The commit that its reads are at by default.
    at: u64,
}

impl Library {
    pub(crate) fn new(store: Store, entry: LibraryEntry, at: u64) -> Self {
        Self { store, name: entry.name, mode: entry.mode, at }
    }

    /// Makes one write as one commit.
    fn write<T>(&self, write: impl Fn(&mut Transaction) -> Result<T>) -> Result<T> {
        if self.at != NEWEST {
            let Self { name, at, .. } = self;
            return Err(invalid!("library {name:?} was asked for at commit {at}; ask for it without one to write"));
        }
        Ok(self.store.with_transaction(write)?.0)
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How its vintages combine.
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Stores a frame as what became known of a symbol at an as_of. For merge and replace mode.
    pub fn commit_vintage(&self, symbol: &str, frame: &RecordBatch, options: &VintageOptions) -> Result<Receipt> {
        self.write(|transaction| transaction.commit_vintage(&self.name, symbol, frame, options))
    }

    /// Stores bars, known from their `fetched_at`. For degenerate mode.
    pub fn write_bars(&self, symbol: &str, frame: &RecordBatch, options: &VintageOptions) -> Result<Receipt> {
        self.write(|transaction| transaction.write_bars(&self.name, symbol, frame, options))
    }

    /// Stores a vintage from which on these valid_times are absent. For merge mode.
    pub fn retract(&self, symbol: &str, valid_times: &[Time], options: &VintageOptions) -> Result<Receipt> {
        self.write(|transaction| transaction.retract(&self.name, symbol, valid_times, options))
    }

    /// Stores a long frame as one vintage per symbol and as_of, in one commit.
    pub fn load(&self, frame: &RecordBatch, options: &LoadOptions) -> Result<LoadReceipt> {
        self.write(|transaction| transaction.load(&self.name, frame, options))
    }

    /// Runs a read on one snapshot.
    pub(crate) fn read<T>(
        &self,
        options: &ReadOptions,
        read: impl Fn(&View, &LibraryEntry, &Selection) -> Result<T>,
    ) -> Result<T> {
        self.store.shared.read(|view| {
            let mut selection = Selection::new(view, options)?;
            if options.at_commit.is_none() {
                selection.at = self.at;
            }
            read(view, &view.library(&self.name, selection.at)?, &selection)
        })
    }

    /// A symbol as it was known, sorted by `valid_time`.
    pub fn read_as_of(&self, symbol: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.read(options, |view, library, selection| {
            view.read_series(&view.series(library, Some(&[symbol]), selection)?, selection, options, false)
        })
    }

    /// Some symbols, or all with `None`, from one snapshot: `valid_time`, `symbol`, and the columns of any of them.
    pub fn read_many(&self, symbols: Option<&[&str]>, options: &ReadOptions) -> Result<RecordBatch> {
        self.read(options, |view, library, selection| {
            view.read_series(&view.series(library, symbols, selection)?, selection, options, true)
        })
    }

    /// The names of its symbols, sorted.
    pub fn symbols(&self) -> Result<Vec<String>> {
        self.read(&ReadOptions::new(), |view, library, selection| {
            view.check_kept(|| Target::Library(library.name.clone()), selection.at)?;
            Ok(view.symbols(library, selection.at)?.into_iter().map(|(name, _)| name).collect())
        })
    }

    /// A row for each symbol: its name, number of vintages, first and last as_of, and columns.
    pub fn describe(&self) -> Result<RecordBatch> {
        self.read(&ReadOptions::new(), |view, library, selection| {
            view.check_kept(|| Target::Library(library.name.clone()), selection.at)?;
            let symbols = view.symbols(library, selection.at)?;
            let mut summaries = Vec::new();
            for (_, symbol) in &symbols {
                let live = view.live_vintages(symbol.id, Place::FIRST, Place::LAST, selection.at)?;
                summaries.push((live.len() as u64, [live.first(), live.last()].map(|entry| Some(entry?.place.as_of))));
            }
            let columns = symbols.iter().map(|(_, symbol)| {
                symbol
                    .fields()
                    .iter()
                    .map(|field| format!("{}: {}", field.name, field.ty))
                    .collect::<Vec<_>>()
                    .join(", ")
            });
            Table::default()
                .texts("symbol", symbols.iter().map(|(name, _)| name))
                .numbers(
                    "vintages",
                    summaries.iter().map(|(count, _)| (library.mode != Mode::Degenerate).then_some(*count)),
                )
                .times("first_as_of", summaries.iter().map(|(_, [first, _])| *first))
                .times("last_as_of", summaries.iter().map(|(_, [_, last])| *last))
                .texts("columns", columns)
                .finish()
        })
    }

    /// A symbol's vintages in as_of order: provenance, `commit`, and the `rows_changed` at that commit.
    /// Of the options, `as_of`, `at_commit` and `exclude_reconstructed` apply. A degenerate library lists none.
    pub fn vintages(&self, symbol: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.read(options, |view, library, selection| {
            let symbol = view.kept_symbol(library, symbol, selection.at)?;
            let end = if library.mode == Mode::Degenerate { Place::FIRST } else { selection.before };
            let mut live = view.live_vintages(symbol.id, Place::FIRST, end, selection.at)?;
            live.retain(|entry| !(selection.witnessed_only && entry.reconstructed));
            let commits: arrow_array::Int64Array = live.iter().map(|entry| entry.commit as i64).collect();
            let changed: arrow_array::Int64Array = live.iter().map(|entry| entry.rows_changed as i64).collect();
            provenance_table(Table::default(), &live.into_iter().map(Some).collect::<Vec<_>>(), None)?
                .insert(2, "commit", std::sync::Arc::new(commits))
                .with("rows_changed", std::sync::Arc::new(changed))
                .finish()
        })
    }
}

/// The name of every column that any symbol of a library has, with the name of a type that it has there.
pub fn stored_columns(library: &Library) -> Result<std::collections::BTreeSet<(String, String)>> {
    library.read(&ReadOptions::new(), |view, library, _| {
        let columns = view.symbols(library, NEWEST)?.into_iter().flat_map(|(_, symbol)| symbol.columns);
        Ok(columns.map(|column| (column.field.name, column.field.ty.to_string())).collect())
    })
}

/// Whether a symbol exists, now or at a commit. An unknown commit and discarded history are errors.
pub fn has_symbol(store: &Store, library: &str, symbol: &str, at_commit: Option<&At>) -> Result<bool> {
    store.shared.read(|view| {
        let at = view.resolve(at_commit)?;
        view.check_kept(|| Target::Symbol { library: library.into(), symbol: symbol.into() }, at)?;
        let Some(library) = view.find_library(library, at)? else { return Ok(false) };
        Ok(view.find_symbol(&library, symbol, at)?.is_some_and(|symbol| symbol.exists()))
    })
}
