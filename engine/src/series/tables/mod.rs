//! Tables: reference data, which has no valid_time but changes.
//!
//! A table is a replace library with one symbol, so it stores only the rows that change. With a key,
//! all its rows have the time 0 and differ by their slots. Without one, a row's time is a label that
//! gives its `order`.

mod order;

use arrow_array::RecordBatch;
use vintagedb_format::log::{self, Record};
use vintagedb_format::{Column, ColumnType, TimeUnit};

use super::column_names::{PROVENANCE, RETRACTED, ROW_ORDER, VALID_TIME};
use super::frame::Frame;
use super::given_columns::GivenColumns;
use super::ids::SharedIds;
use super::options::{Receipt, TableOptions};
use super::reader::Reader;
use super::slots::Slotting;
use super::write::{Submission, Terms, write_frame};
use crate::Result;
use crate::columns::cast;
use crate::error::some_of;
use crate::names::check_key_names;
use crate::schema::{LibraryEntry, NEWEST, Recorder, Vantage, at_commit};

/// The name of a table's one symbol.
pub const TABLE_SYMBOL: &str = "table";

impl Reader<'_> {
    /// Whether a name is in use. That of a table whose writes are all reverted is not.
    pub fn is_in_use(self, entry: &LibraryEntry, at: u64) -> Result<bool> {
        Ok(!entry.is_table || self.has_symbol(&entry.name, TABLE_SYMBOL, at)?)
    }

    /// The library or the table that has a name.
    pub fn name_holder(self, name: &str, at: u64) -> Result<Option<LibraryEntry>> {
        match self.catalog().find_library(name, at)? {
            Some(entry) if self.is_in_use(&entry, at)? => Ok(Some(entry)),
            _ => Ok(None),
        }
    }

    pub fn table(self, name: &str, at: u64) -> Result<LibraryEntry> {
        self.check_symbol_kept(name, TABLE_SYMBOL, at)?;
        match self.name_holder(name, at)? {
            Some(entry) if entry.is_table => Ok(entry),
            Some(_) => Err(not_found!(
                "{name:?} is a library, not a table; use it as a library"
            )),
            None => {
                // The history of another table may be discarded, which is no news about this one.
                let held = self.known_tables(Vantage::at(at));
                let held = held.or_else(|_| self.known_tables(Vantage::ALL))?;
                let names = some_of(held.iter().map(|table| format!("{:?}", table.name)));
                Err(not_found!(
                    "there is no table {name:?}{} (the tables are: {names}); write creates one",
                    at_commit(at)
                ))
            }
        }
    }
}

/// The table of a name, which is created unless it exists. Without a key it keeps the one it has.
pub(super) fn open(
    recorder: &mut dyn Recorder,
    name: &str,
    key: Option<&[String]>,
) -> Result<LibraryEntry> {
    check_key_names(key.unwrap_or_default())?;
    match Reader::new(recorder.state()).name_holder(name, NEWEST)? {
        Some(library) if !library.is_table => Err(invalid!(
            "{name:?} is a library; give the table another name"
        )),
        Some(table) if key.is_none_or(|key| key == table.keys) => Ok(table),
        Some(table) => Err(invalid!(
            "its key is {:?}, not {:?}; leave the key out, or write another table",
            table.keys,
            key.unwrap_or_default()
        )),
        None => {
            // One whose writes are all reverted still has its key, settings and metadata.
            let emptied = Reader::new(recorder.state())
                .catalog()
                .find_library(name, NEWEST)?;
            if emptied.is_none_or(|table| key.is_some_and(|key| key != table.keys)) {
                let key = key.unwrap_or_default().to_vec();
                recorder.record(Record::library(name, log::Mode::Table, key))?;
            }
            Reader::new(recorder.state())
                .catalog()
                .library(name, NEWEST)
        }
    }
}

/// Stores a frame as the whole table at an as_of.
pub(super) fn write(
    recorder: &mut dyn Recorder,
    name: &str,
    batch: &RecordBatch,
    options: &TableOptions,
) -> Result<Receipt> {
    write_rows(recorder, name, batch, options)
        .map_err(|error| error.refusal_within(format_args!("table {name:?}")))
}

fn write_rows(
    recorder: &mut dyn Recorder,
    name: &str,
    batch: &RecordBatch,
    options: &TableOptions,
) -> Result<Receipt> {
    let table = open(recorder, name, options.key.as_deref())?;
    let mut columns = GivenColumns::new(batch)?;
    columns.take_provenance()?;
    check_names(&columns)?;
    let keys = columns.take_keys(&table.keys)?;
    let vintage = options.vintage.clone().unwrap_or_default();
    let terms = Terms::read(recorder, &table, &vintage)?;
    let submission = terms.submission(TABLE_SYMBOL, &vintage);

    let reader = Reader::new(recorder.state());
    let rows = batch.num_rows();
    let mut slotting = Slotting::read(reader, &table, TABLE_SYMBOL)?;
    let ids = SharedIds::new(vec![0; rows].into(), slotting.slots_of(&keys, rows)?);
    let frame = match table.has_keys() {
        true => Frame::whole(ids, columns),
        false => order::labelled(reader, submission, Frame::sorted(ids, columns.0))?,
    };
    let keys = slotting.numbering();
    write_frame(recorder, Submission { keys, ..submission }, frame)
}

fn check_names(columns: &GivenColumns) -> Result<()> {
    check_lacks(columns, [VALID_TIME, ROW_ORDER, RETRACTED])?;
    check_lacks(columns, PROVENANCE)
}

fn check_lacks<const N: usize>(columns: &GivenColumns, reserved: [&str; N]) -> Result<()> {
    match reserved.into_iter().find(|name| columns.has(name)) {
        Some(VALID_TIME) => Err(invalid!(
            "the column name \"valid_time\" is reserved; rename the column, or keep rows with a valid_time in a library"
        )),
        Some(name) => Err(invalid!(
            "the column name {name:?} is reserved for a table's history; rename the column, or use import if this is an export"
        )),
        None => Ok(()),
    }
}

/// Takes what stands for their valid_times out of some rows of a table's history.
pub(super) fn take_times(
    table: &LibraryEntry,
    columns: &mut GivenColumns,
    rows: usize,
) -> Result<Column> {
    let mut times = Column::new(ColumnType::INT64, vec![0; rows]);
    if !table.has_keys() {
        let labels = columns.take(ROW_ORDER, "the history of a table without a key has it")?;
        let misfit = |row| invalid!("column {ROW_ORDER:?} has to hold integers").at_row(row);
        times = cast(&labels, &ColumnType::INT64).map_err(misfit)?;
    }
    check_lacks(columns, [VALID_TIME, ROW_ORDER])?;
    times.ty = ColumnType::Timestamp(TimeUnit::Nanosecond, None);
    Ok(times)
}
