//! Storing users' files as vintages, in one commit.
//!
//! Each sheet of the files becomes a *frame*, in the long shape that the engine loads: a row for
//! each symbol, as_of and valid time. `roles` finds which column plays which role, `shapes` melts
//! wide files, and `arranger` puts the frame together.

mod arranger;
mod collisions;
mod frame;
mod loader;
mod options;
mod report;
mod roles;
mod shapes;

use std::path::PathBuf;

use vintagedb::internals::stored_columns;
use vintagedb::{ErrorKind, Library, Mode, Result, Store};

use crate::{Table, export};
use arranger::StoredColumns;
use loader::Loader;
pub use options::{AsOfSource, ImportOptions, Roles, Symbols};
pub use report::{Preview, Report, TimeRange};

/// Files that were looked through, and are ready to be stored.
pub struct Import {
    options: ImportOptions,
    tables: Vec<Table>,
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

impl Import {
    /// Looks through the files, and through the folders among them. This needs no store, so no
    /// writer waits meanwhile.
    pub fn open(mut options: ImportOptions, paths: &[PathBuf]) -> Result<Self> {
        let layouts = export::layouts(paths)?;
        if layouts.is_some() && !options.roles.name_symbols() {
            options.roles.symbols = Symbols::InColumns(vec!["symbol".into()]);
        }
        let mut tables = Vec::new();
        for files in layouts.unwrap_or_else(|| vec![paths.to_vec()]) {
            tables.push(Table::open(&options.reading, &files)?);
        }
        Ok(Self { options, tables })
    }

    /// Stores all the rows or none, and creates the library if need be. It may be called again,
    /// with another store.
    pub fn load(&mut self, store: &Store) -> Result<Report> {
        let options = routed(store, &self.options)?;
        let existing = existing_library(store, &options.library)?;
        let stored = match &existing {
            Some(library) => StoredColumns::new(stored_columns(library)?),
            None => StoredColumns::default(),
        };
        let mode = options.mode.or(existing.map(|library| library.mode()));

        let mut transaction = store.transaction()?;
        transaction.create_library(&options.library, mode.unwrap_or(Mode::Merge))?;
        let loader = Loader {
            options: &options,
            stored: &stored,
        };
        let mut report = Report::default();
        for table in &mut self.tables {
            loader.load(table, &mut transaction, &mut report)?;
        }
        if !options.dry_run {
            report.commit = transaction.commit()?;
        }
        Ok(report)
    }

    /// What the readers have to tell of the files, whether or not they were stored.
    pub fn take_warnings(&self) -> Vec<String> {
        self.options.reading.warnings.take()
    }
}
