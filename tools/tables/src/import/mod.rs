//! Storing users' files in one commit: as vintages, as a [table](TableImport) or in a
//! [panel](PanelImport).
//!
//! Each sheet of the files becomes a *frame*, in the long shape that the engine loads: a row for
//! each symbol, as_of and valid time. `roles` finds which column plays which role, `shapes` melts
//! wide files, and `arranger` puts the frame together.

mod alike;
mod arranger;
mod collisions;
mod exported;
mod frame;
mod loader;
mod long;
mod options;
mod panel;
mod report;
mod roles;
mod shapes;
mod stored;
mod table;
mod vintages;

use std::path::PathBuf;

use vintagedb::internals::stored_columns;
use vintagedb::{ErrorKind, Library, Mode, Result, Store, Transaction};

use crate::Table;
use crate::formats::SYMBOL;
use crate::manifest::Manifest;
use exported::{Exported, TableHistory, check_not_arranged};
use loader::Loader;
pub use long::{LongColumns, type_named};
pub use options::{AsOfSource, ImportOptions, Roles, Symbols};
pub use panel::{PanelImport, PanelImportOptions, PanelOperation};
pub use report::Report;
use stored::{StoredColumns, keys_as_stored};
pub use table::{TableImport, TableImportOptions};

/// Files that were looked through, and are ready to be stored.
pub struct Import(Contents);

enum Contents {
    Series(Box<SeriesFiles>),
    Table(Box<TableHistory>),
}

struct SeriesFiles {
    options: ImportOptions,
    tables: Vec<Table>,
    /// What an export says of itself. Other files say nothing.
    manifest: Manifest,
}

/// The options, with an instrument id replaced by its library and its symbol.
fn routed(store: &Store, options: &ImportOptions) -> Result<ImportOptions> {
    let mut options = options.clone();
    if options.roles.name_symbols() {
        return Ok(options);
    }
    let is_library = store.library_at(&options.library, None).is_ok();
    if !is_library && let Ok(instrument) = store.instrument(&options.library, None) {
        options.library = instrument.library;
        options.roles.symbols = Symbols::One(instrument.symbol);
        return Ok(options);
    }
    Err(invalid!(
        "say which symbols the rows belong to, with --symbol, --symbol-column or --wide"
    ))
}

fn existing_library(store: &Store, name: &str) -> Result<Option<Library>> {
    match store.library(name) {
        Ok(library) => Ok(Some(library)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error),
    }
}

/// Makes a change, and commits it unless this is a dry run. Returns the commit too.
fn changed<T>(
    store: &Store,
    is_dry_run: bool,
    change: impl Fn(&mut Transaction) -> Result<T>,
) -> Result<(T, Option<u64>)> {
    match is_dry_run {
        true => Ok((change(&mut store.transaction()?)?, None)),
        false => store.with_transaction(change),
    }
}

impl Import {
    /// Looks through the files, and through the folders among them. This needs no store, so no
    /// writer waits meanwhile.
    pub fn open(mut options: ImportOptions, paths: &[PathBuf]) -> Result<Self> {
        options.settle()?;
        Ok(Self(match Exported::open(&options.reading, paths)? {
            Some(exported) if exported.manifest.is_table() => {
                check_not_arranged(&options.arranging_flags())?;
                Contents::Table(Box::new(TableHistory {
                    exported,
                    table: options.library,
                    vintage: options.vintage,
                    dry_run: options.dry_run,
                }))
            }
            exported => Contents::Series(SeriesFiles::open(options, paths, exported)?.into()),
        }))
    }

    /// Stores all the rows or none, and creates the library if need be. It may be called again,
    /// with another store.
    pub fn load(&mut self, store: &Store) -> Result<Report> {
        match &mut self.0 {
            Contents::Series(files) => files.load(store),
            Contents::Table(history) => history.load(store),
        }
    }
}

impl SeriesFiles {
    fn open(
        mut options: ImportOptions,
        paths: &[PathBuf],
        exported: Option<Exported>,
    ) -> Result<Self> {
        let is_export = exported.is_some();
        options.reading.keeps_decimals |= is_export;
        let (manifest, tables) = match exported {
            Some(exported) => (exported.manifest, exported.layouts),
            None => (
                Manifest::default(),
                vec![Table::open(&options.reading, paths)?],
            ),
        };
        let is_wide = matches!(options.roles.symbols, Symbols::Wide);
        let is_stacked = is_wide && tables.iter().any(Table::is_stacked);
        if is_stacked || (is_export && !options.roles.name_symbols()) {
            options.roles.symbols = Symbols::InColumns(vec![SYMBOL.into()]);
        }
        Ok(Self {
            options,
            tables,
            manifest,
        })
    }

    fn load(&mut self, store: &Store) -> Result<Report> {
        let mut report = Report::default();
        let transaction = self.write(store, &mut report)?;
        if !self.options.dry_run {
            report.commit = transaction.commit()?;
        }
        report.warn(&self.options.reading.warnings);
        Ok(report)
    }

    fn write(&mut self, store: &Store, report: &mut Report) -> Result<Transaction> {
        let mut options = routed(store, &self.options)?;
        let existing = existing_library(store, &options.library)?;
        let stored = match &existing {
            Some(library) => StoredColumns::new(stored_columns(library)?),
            None => StoredColumns::default(),
        };
        let mode = options
            .mode
            .or(self.manifest.mode())
            .or(existing.as_ref().map(Library::mode));
        options.mode = mode;
        let named_keys = [&options.roles.key_columns, &self.manifest.keys]
            .into_iter()
            .find(|keys| !keys.is_empty());
        let held_keys = existing.as_ref().map(Library::keys).unwrap_or_default();
        options.roles.key_columns =
            keys_as_stored(named_keys.map_or(&[], Vec::as_slice), held_keys);
        let keys: Vec<&str> = options
            .roles
            .key_columns
            .iter()
            .map(String::as_str)
            .collect();

        let mut transaction = store.transaction()?;
        transaction.create_keyed_library(&options.library, mode.unwrap_or(Mode::Merge), &keys)?;
        let loader = Loader {
            options: &options,
            stored: &stored,
            manifest: &self.manifest,
        };
        for table in &mut self.tables {
            loader.load(table, &mut transaction, report)?;
        }
        self.manifest
            .restore_metadata(&mut transaction, &options.library)?;
        let symbols = std::mem::take(&mut report.symbols);
        symbols.warn_in_library(store, existing.as_ref(), &options.reading.warnings)?;
        Ok(transaction)
    }
}
