//! Storing files in a table of the store, whose rows have no valid time.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use vintagedb::internals::table_columns;
use vintagedb::{ErrorKind, Outcome, Result, Store, TableOptions, Transaction};

use super::changed;
use super::exported::{Exported, TableHistory, check_not_arranged};
use super::report::Report;
use super::stored::{StoredColumns, keys_as_stored};
use crate::{Reading, Sheet, Table};

pub struct TableImportOptions {
    pub table: String,
    /// The columns to keep beside the key. With none, all are kept.
    pub columns: Vec<String>,
    pub write: TableOptions,
    /// Do all but commit.
    pub dry_run: bool,
    pub reading: Reading,
}

/// Files that were read, and are ready to be stored in a table.
pub struct TableImport(Contents);

enum Contents {
    Whole(Box<WholeTable>),
    History(Box<TableHistory>),
}

impl TableImport {
    /// The export of a table brings its history. Any other files are the whole table at one as_of.
    pub fn open(options: TableImportOptions, paths: &[PathBuf]) -> Result<Self> {
        let exported = Exported::open(&options.reading, paths)?;
        let Some(exported) = exported.filter(|it| it.manifest.is_table()) else {
            return Ok(Self(Contents::Whole(
                WholeTable::open(options, paths)?.into(),
            )));
        };
        let vintage = options.write.vintage.unwrap_or_default();
        let is_other_key = |key: &Vec<String>| *key != exported.manifest.keys;
        check_not_arranged(&[
            (
                "--key",
                options.write.key.as_ref().is_some_and(is_other_key),
            ),
            ("--columns", !options.columns.is_empty()),
            ("--as-of", vintage.as_of.is_some()),
        ])?;
        Ok(Self(Contents::History(Box::new(TableHistory {
            exported,
            table: options.table,
            vintage,
            dry_run: options.dry_run,
        }))))
    }

    /// It may be called again, with another store.
    pub fn load(&mut self, store: &Store) -> Result<Report> {
        match &mut self.0 {
            Contents::Whole(table) => table.load(store),
            Contents::History(history) => history.load(store),
        }
    }
}

struct WholeTable {
    options: TableImportOptions,
    sheet: Sheet,
    files: usize,
}

impl WholeTable {
    fn open(mut options: TableImportOptions, paths: &[PathBuf]) -> Result<Self> {
        options.reading.is_timeless = true;
        let mut files = Table::open(&options.reading, paths)?;
        Ok(Self {
            sheet: files.whole()?,
            files: files.files(),
            options,
        })
    }

    /// The rows, with the key first.
    fn rows(&self, key: &[String], stored: &StoredColumns) -> Result<RecordBatch> {
        let Self { options, sheet, .. } = self;
        let reading = &options.reading;
        let key_places = sheet.require_all(key, "--key")?;
        sheet.require_all(&reading.text, "--text")?;
        let mut chosen = sheet.require_all(&options.columns, "--columns")?;
        if chosen.is_empty() {
            chosen.extend(0..sheet.columns.len());
        }
        let mut arrays = Vec::new();
        for (name, at) in key.iter().zip(&key_places) {
            arrays.push((name.clone(), stored.key(reading, sheet, *at, name)?));
        }
        for at in chosen.into_iter().filter(|at| !key_places.contains(at)) {
            let values = stored.values(reading, sheet, at, stored.name_for(sheet, at))?;
            arrays.push((values.name, values.array));
        }
        Ok(RecordBatch::try_from_iter(arrays)?)
    }

    fn load(&self, store: &Store) -> Result<Report> {
        let Self { options, sheet, .. } = self;
        let table = store.table(&options.table);
        let (held_key, stored) = match table.key() {
            Ok(key) => (key, StoredColumns::new(table_columns(&table)?)),
            Err(error) if error.kind() == ErrorKind::NotFound => Default::default(),
            Err(error) => return Err(error),
        };
        let key = keys_as_stored(options.write.key.as_deref().unwrap_or_default(), &held_key);
        let rows = self.rows(&key, &stored)?;
        let write_options = options.write.clone().key(key);
        let write = |it: &mut Transaction| it.write_table(&options.table, &rows, &write_options);
        let written = changed(store, options.dry_run, write);
        let (receipt, commit) = written.map_err(|error| match error.row() {
            Some(row) => sheet.blame(Some(row), error),
            None => error,
        })?;

        let mut report = Report::of_whole(self.files, sheet, &rows);
        report.commit = commit;
        report.receipt.written = (receipt.outcome == Outcome::Written).into();
        report.receipt.unchanged = (receipt.outcome == Outcome::Unchanged).into();
        report.receipt.existing = (receipt.outcome == Outcome::Exists).into();
        report.receipt.differing = receipt.differs.into();
        report.receipt.rows_changed = receipt.rows_changed;
        report.warn(&options.reading.warnings);
        Ok(report)
    }
}
