//! Storing files in a table of the store, whose rows have no valid time.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use vintagedb::internals::{load_table_history, table_columns};
use vintagedb::{
    ErrorKind, LoadOptions, Outcome, ReadOptions, Result, Store, TableOptions, Transaction,
};

use super::changed;
use super::options::ImportOptions;
use super::report::Report;
use super::stored::{StoredColumns, keys_as_stored};
use crate::manifest::{Manifest, as_ofs};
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

/// Files that were read, and are ready to be stored as a whole table.
pub struct TableImport {
    options: TableImportOptions,
    sheet: Sheet,
    files: usize,
}

impl TableImport {
    pub fn open(mut options: TableImportOptions, paths: &[PathBuf]) -> Result<Self> {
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

    /// It may be called again, with another store.
    pub fn load(&self, store: &Store) -> Result<Report> {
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

/// Stores the history in an export of a table.
pub(super) fn load_history(
    store: &Store,
    options: &ImportOptions,
    manifest: &Manifest,
    files: &mut [Table],
    report: &mut Report,
) -> Result<Transaction> {
    let mut load = LoadOptions::new().vintage(options.vintage.clone());
    manifest.inform(&mut load);
    let as_it_is = |sheet: Result<Sheet>| {
        let columns = sheet?
            .columns
            .into_iter()
            .map(|column| (column.name, column.array, true));
        Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
    };
    let mut transaction = store.transaction()?;
    // The history lists changes, which over other writes would give a table that nobody wrote.
    let has_other_writes = match store.table(&options.library).vintages(&ReadOptions::new()) {
        Ok(held) => as_ofs(&held)
            .iter()
            .any(|as_of| manifest.writes.binary_search(as_of).is_err()),
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        Err(error) => return Err(error),
    };
    let mixed = || {
        invalid!(
            "table {:?} has writes that the export lacks; import it under a new name",
            options.library
        )
    };
    if has_other_writes {
        return Err(mixed());
    }
    for layout in files {
        let batches = layout.sheets().map(as_it_is);
        report.receipt += load_table_history(
            &mut transaction,
            &options.library,
            &manifest.keys,
            batches,
            &load,
        )?;
        report.files += layout.files();
    }
    if report.receipt.differing > 0 {
        return Err(mixed());
    }
    manifest.restore_metadata(&mut transaction, &options.library)?;
    Ok(transaction)
}
