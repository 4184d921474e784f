//! Storing files in a panel.

use std::path::PathBuf;
use std::str::FromStr;

use vintagedb::{
    Dataset, Error, Panel, PanelOptions, PanelReadOptions, PanelWriter, Result, Store, Transaction,
};

use super::alike::SymbolNames;
use super::changed;
use super::long::{LongColumns, LongSheet};
use super::report::Report;
use crate::reading::SymbolLevel;
use crate::{Reading, Sheet, Table, position};

/// What is done with the cells.
#[derive(Debug, Clone, Copy)]
pub enum PanelOperation {
    Write,
    Create,
    Append,
    WidenAndAppend,
    Insert,
    Revise,
}

impl FromStr for PanelOperation {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "write" => Ok(Self::Write),
            "create" => Ok(Self::Create),
            "append" => Ok(Self::Append),
            "widen_and_append" => Ok(Self::WidenAndAppend),
            "insert" => Ok(Self::Insert),
            "revise" => Ok(Self::Revise),
            _ => Err(invalid!(
                "{text:?} is none of write, create, append, widen_and_append, insert and revise"
            )),
        }
    }
}

impl PanelOperation {
    fn replaces_panel(self) -> bool {
        matches!(self, Self::Write | Self::Create)
    }

    pub fn needs_panel(self) -> bool {
        matches!(self, Self::Insert | Self::Revise)
    }

    pub fn apply(
        self,
        panel: &mut PanelWriter,
        dataset: &Dataset,
        options: &PanelOptions,
    ) -> Result<Option<u64>> {
        match self {
            Self::Write => panel.write(dataset, options),
            Self::Create => panel.create(dataset, options),
            Self::Append => panel.append(dataset, options),
            Self::WidenAndAppend => panel.widen_and_append(dataset, options),
            Self::Insert => panel.insert(dataset, options),
            Self::Revise => panel.revise(dataset, options),
        }
    }
}

pub struct PanelImportOptions {
    pub panel: String,
    pub operation: PanelOperation,
    pub columns: LongColumns,
    pub write: PanelOptions,
    /// Do all but commit.
    pub dry_run: bool,
    pub reading: Reading,
}

/// Files that were read, and are ready to be stored in a panel.
pub struct PanelImport {
    options: PanelImportOptions,
    sheet: Sheet,
    files: usize,
    has_joined_times: bool,
}

/// The axes and variables that the panel has, unless the operation does away with them.
fn kept_outline(panel: &Panel, operation: PanelOperation) -> Result<Option<Dataset>> {
    if operation.replaces_panel() || !panel.exists()? {
        return Ok(None);
    }
    Ok(Some(panel.info(&PanelReadOptions::new())?.outline))
}

/// A fill names its variable as loosely as any flag names a column.
fn with_exact_fill_names(mut options: PanelOptions, dataset: &Dataset) -> PanelOptions {
    for (name, _) in options.fill_values.iter_mut().flatten() {
        let names = dataset.variables.iter().map(|it| it.name.as_str());
        if let Some(at) = position(names, name) {
            name.clone_from(&dataset.variables[at].name);
        }
    }
    options
}

fn symbols_of(dataset: Option<&Dataset>) -> Result<SymbolNames> {
    let mut names = SymbolNames::default();
    names.add_rows(dataset.map(|it| &it.symbol.labels).as_slice())?;
    Ok(names)
}

impl PanelImport {
    pub fn open(mut options: PanelImportOptions, paths: &[PathBuf]) -> Result<Self> {
        let PanelImportOptions {
            columns, reading, ..
        } = &mut options;
        reading.symbol_level =
            (columns.symbol_column.clone()).map_or(SymbolLevel::Lowest, SymbolLevel::Titled);
        let mut files = Table::open(reading, paths)?;
        let sheet = files.whole()?;
        columns.check_types(&sheet)?;
        let width = sheet.columns.len();
        let sheet = reading.with_joined_times(sheet, columns.time_column.as_deref())?;
        Ok(Self {
            has_joined_times: sheet.columns.len() < width,
            files: files.files(),
            sheet,
            options,
        })
    }

    /// It may be called again, with another store.
    pub fn load(&self, store: &Store) -> Result<Report> {
        let options = &self.options;
        let held = kept_outline(&store.panel(&options.panel), options.operation)?;
        let long = LongSheet {
            sheet: &self.sheet,
            reading: &options.reading,
            columns: &options.columns,
            has_joined_times: self.has_joined_times,
            held: held.as_ref(),
        };
        let (dataset, rows) = long.dataset()?;
        symbols_of(Some(&dataset))?
            .warn_beside(&symbols_of(held.as_ref())?, &options.reading.warnings);
        let write_options = with_exact_fill_names(options.write.clone(), &dataset);
        let write = |transaction: &mut Transaction| {
            let mut panel = transaction.panel(&options.panel);
            (options.operation).apply(&mut panel, &dataset, &write_options)
        };
        let (change, commit) = changed(store, options.dry_run, write)?;

        let mut report = Report::of_whole(self.files, &self.sheet, &rows);
        report.commit = commit;
        report.receipt.symbols = dataset.symbol.labels.len() as u64;
        report.receipt.written = change.is_some().into();
        report.receipt.unchanged = change.is_none().into();
        Ok(report)
    }
}
