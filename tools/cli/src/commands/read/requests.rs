//! A file of requests, for a join or for features.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use vintagedb::internals::{stored_columns, table_columns};
use vintagedb::{Axis, Library, Panel, PanelReadOptions, Result, Table};
use vintagedb_tables::{Meaning, Reading, Sheet, ValidTimes};

use crate::console::warn;

/// A key that the requests may have a column for.
pub struct Key {
    pub name: String,
    /// One that is stored as text is read as text, whatever it looks like.
    is_text: bool,
}

impl Key {
    pub fn of_library(library: &Library) -> Result<Vec<Self>> {
        match library.keys() {
            [] => Ok(Vec::new()),
            names => Ok(Self::all(names, &stored_columns(library)?)),
        }
    }

    pub fn of_table(table: &Table) -> Result<Vec<Self>> {
        Ok(Self::all(&table.key()?, &table_columns(table)?))
    }

    /// Its further axes of text. The labels of any other are read as values are.
    pub fn of_panel(panel: &Panel) -> Result<Vec<Self>> {
        let axes = panel
            .info(&PanelReadOptions::new())?
            .outline
            .further
            .into_iter();
        let of_text = axes.filter(|axis| axis.labels.data_type().is_string());
        let key = |axis: Axis| Self {
            name: axis.name,
            is_text: true,
        };
        Ok(of_text.map(key).collect())
    }

    fn all(names: &[String], stored: &BTreeSet<(String, String)>) -> Vec<Self> {
        let key = |name: &String| Self {
            name: name.clone(),
            is_text: stored.contains(&(name.clone(), "text".into())),
        };
        names.iter().map(key).collect()
    }
}

/// Calls `answer` with a sheet's requests. An error about one of them names its line. `is_ahead` says
/// that their as_ofs are made from their valid_times.
pub fn answered(
    sheet: &Sheet,
    reading: &Reading,
    keys: &[Key],
    is_ahead: bool,
    answer: impl FnOnce(&RecordBatch) -> Result<RecordBatch>,
) -> Result<RecordBatch> {
    sheet.require(if is_ahead { "valid_time" } else { "as_of" }, "a request")?;
    let requests = requests_in(sheet, reading, keys)?;
    reading.warnings.take().into_iter().for_each(warn);
    answer(&requests).map_err(|error| match error.row() {
        Some(row) => sheet.blame(Some(row), error),
        None => error,
    })
}

/// The sheet's columns in their order and their types, without those that only help to read times.
fn requests_in(sheet: &Sheet, reading: &Reading, keys: &[Key]) -> Result<RecordBatch> {
    let symbol = sheet.require("symbol", "a request")?;
    let as_of = sheet.find("as_of");
    let valid_time = sheet.find("valid_time");
    let found = keys.iter().map(|key| Some((sheet.find(&key.name)?, key)));
    let keys: HashMap<usize, &Key> = found.flatten().collect();
    let mut times = ValidTimes::new(reading);
    let helpers = times.helpers(sheet)?;

    let mut columns: Vec<(&str, ArrayRef)> = Vec::new();
    for (at, column) in sheet.columns.iter().enumerate() {
        columns.push(match keys.get(&at) {
            _ if helpers.contains(&Some(at)) => continue,
            _ if at == symbol => ("symbol", reading.text(sheet, at)?),
            Some(key) if key.is_text => (&key.name, reading.text(sheet, at)?),
            Some(key) => (&key.name, reading.key(sheet, at)?),
            None if Some(at) == as_of => {
                let as_ofs = reading.times(sheet, at, Meaning::AsOf(None))?;
                ("as_of", Arc::new(as_ofs.array))
            }
            None if Some(at) == valid_time => {
                let series = Vec::from_iter(keys.keys().copied().chain([symbol]).chain(as_of));
                ("valid_time", Arc::new(times.read(sheet, at, &series)?))
            }
            None => (&column.name, reading.values(sheet, at)?),
        });
    }
    Ok(RecordBatch::try_from_iter(columns)?)
}
