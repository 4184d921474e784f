//! The folder of an export, and storing the history of a table from it.

use std::path::PathBuf;

use arrow_array::RecordBatch;
use vintagedb::internals::load_table_history;
use vintagedb::{ErrorKind, LoadOptions, ReadOptions, Result, Store, VintageOptions};

use super::report::Report;
use crate::manifest::{Manifest, as_ofs};
use crate::{Reading, Sheet, Table, export};

/// An export whose files were looked through.
pub(super) struct Exported {
    pub manifest: Manifest,
    /// Its files, apart by their columns.
    pub layouts: Vec<Table>,
}

impl Exported {
    /// `None` if the paths are not just one export.
    pub fn open(reading: &Reading, paths: &[PathBuf]) -> Result<Option<Self>> {
        let Some(layouts) = export::layouts(paths)? else {
            return Ok(None);
        };
        let manifest = Manifest::read(&paths[0])?;
        let layouts = layouts.iter().map(|files| Table::open(reading, files));
        Ok(Some(Self {
            manifest,
            layouts: layouts.collect::<Result<_>>()?,
        }))
    }
}

/// The export of a table, with what the user says of its import.
pub(super) struct TableHistory {
    pub exported: Exported,
    pub table: String,
    pub vintage: VintageOptions,
    /// Do all but commit.
    pub dry_run: bool,
}

/// Refuses the flags that would arrange the rows of a table's export.
pub(super) fn check_not_arranged(flags: &[(&str, bool)]) -> Result<()> {
    match flags.iter().find(|(_, is_given)| *is_given) {
        Some((flag, _)) => Err(invalid!(
            "the export of a table is stored whole, with its own key, columns and as_ofs; leave \
             out {flag}"
        )),
        None => Ok(()),
    }
}

fn as_it_is(sheet: Result<Sheet>) -> Result<RecordBatch> {
    let columns = sheet?.columns.into_iter();
    let columns = columns.map(|column| (column.name, column.array, true));
    Ok(RecordBatch::try_from_iter_with_nullable(columns)?)
}

impl TableHistory {
    /// It may be called again, with another store.
    pub fn load(&mut self, store: &Store) -> Result<Report> {
        let mut transaction = store.transaction()?;
        // The history lists changes, which over other writes would give a table that nobody wrote.
        let mixed = invalid!(
            "table {:?} has writes that the export lacks; import it under a new name",
            self.table
        );
        if self.meets_other_writes(store)? {
            return Err(mixed);
        }
        let Exported { manifest, layouts } = &mut self.exported;
        let mut options = LoadOptions::new().vintage(self.vintage.clone());
        manifest.inform(&mut options);
        let mut report = Report::default();
        for layout in layouts {
            let batches = layout.sheets().map(as_it_is);
            let key = &manifest.keys;
            report.receipt +=
                load_table_history(&mut transaction, &self.table, key, batches, &options)?;
            report.files += layout.files();
        }
        if report.receipt.differing > 0 {
            return Err(mixed);
        }
        manifest.restore_metadata(&mut transaction, &self.table)?;
        if !self.dry_run {
            report.commit = transaction.commit()?;
        }
        Ok(report)
    }

    fn meets_other_writes(&self, store: &Store) -> Result<bool> {
        let exported = &self.exported.manifest.writes;
        match store.table(&self.table).vintages(&ReadOptions::new()) {
            Ok(held) => Ok((as_ofs(&held).iter()).any(|it| exported.binary_search(it).is_err())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            Err(error) => Err(error),
        }
    }
}
