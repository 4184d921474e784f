//! The writes that a commit can make to series.

use std::collections::BTreeSet;
use std::fmt::Display;

use arrow_array::RecordBatch;
use vintagedb_format::RowId;
use vintagedb_format::log::{Record, Vintage};

use super::baseline::Baseline;
use super::clears::Cleared;
use super::column_names::{PROVENANCE, RETRACTED, SYMBOL, VALID_TIME};
use super::frame::Frame;
use super::given_columns::GivenColumns;
use super::ids::SharedIds;
use super::keys::{ChosenSlots, Where};
use super::load::load;
use super::options::{
    LoadOptions, LoadReceipt, MetadataOptions, Receipt, TableOptions, VintageOptions,
};
use super::reader::Reader;
use super::slots::Slotting;
use super::write::{Difference, Submission, Terms, compare, write_frame};
use super::{metadata, tables};
use crate::columns::instants;
use crate::schema::{LibraryEntry, Mode, NEWEST, Place, Recorder, Tie};
use crate::{Attributes, Error, Period, Result, Time};

/// The call that writes a frame in a mode.
fn call_for(mode: Mode) -> &'static str {
    match mode {
        Mode::Merge | Mode::Replace => "commit_vintage",
        Mode::Degenerate => "write_bars",
        Mode::Events => "write_events",
    }
}

/// Turns writes into the records of one commit. One that fails may have recorded some, which the
/// caller has to take back.
pub(crate) struct Writer<'a>(&'a mut dyn Recorder);

impl<'a> Writer<'a> {
    pub fn new(recorder: &'a mut dyn Recorder) -> Self {
        Self(recorder)
    }

    fn reader(&self) -> Reader<'_> {
        Reader::new(self.0.state())
    }

    /// Stores a frame as one vintage. `mode` is one that the caller's call is for.
    pub fn write_batch(
        &mut self,
        mode: Mode,
        library: &str,
        name: &str,
        batch: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        let library = self.library(library)?;
        if call_for(library.mode) != call_for(mode) {
            return Err(wrong_mode(
                &library,
                format_args!("use {}", call_for(library.mode)),
            ));
        }
        let mut columns = GivenColumns::new(batch)?;
        let times = instants(
            &columns.take_valid_time(options)?,
            VALID_TIME,
            Period::start,
        )?;
        let keys = columns.take_keys(&library.keys)?;
        columns.take_provenance()?;
        columns.check_reserved()?;
        let mut slotting = Slotting::read(self.reader(), &library, name)?;
        let slots = slotting.slots_of(&keys, times.len())?;
        let terms = Terms::read(self.0, &library, options)?;
        let submission = Submission {
            keys: slotting.numbering(),
            ..terms.submission(name, options)
        };
        write_frame(
            self.0,
            submission,
            Frame::whole(SharedIds::new(times, slots), columns),
        )
    }

    /// Stores a vintage from which on these valid_times are absent: with the chosen keys, or with any.
    pub fn retract(
        &mut self,
        library: &str,
        name: &str,
        valid_times: &[Time],
        choice: &Where,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        let library = self.library(library)?;
        if library.mode != Mode::Merge {
            let advice = match library.mode {
                Mode::Events => "write the events of that range again with overwrite",
                _ => "in replace mode, commit the series without those rows",
            };
            return Err(wrong_mode(
                &library,
                format_args!("only merge mode has retractions; {advice}"),
            ));
        }
        choice.check_names(&library.keys)?;
        // A retraction cannot be what creates a symbol.
        let symbol = self.reader().symbol(&library, name, NEWEST)?;
        let times: BTreeSet<i64> = valid_times.iter().map(|time| time.nanos()).collect();
        let mut frame = Frame::empty();
        match &symbol.keys {
            None if library.has_keys() => {}
            None => frame.retracted = times.into_iter().map(RowId::first_at).collect(),
            Some(_) if choice.conditions().is_empty() => frame.cleared = Cleared::times(times),
            Some(book) => {
                let chosen =
                    ChosenSlots::new(choice, &book.fields, &self.reader().key_rows(&symbol)?)?;
                let slots = Vec::from_iter(chosen.iter());
                check_retraction_size(times.len().saturating_mul(slots.len()))?;
                let at = |time| slots.iter().map(move |slot| RowId { time, slot: *slot });
                frame.retracted = times.into_iter().flat_map(at).collect();
            }
        }
        let terms = Terms::read(self.0, &library, options)?;
        write_frame(self.0, terms.submission(name, options), frame)
    }

    /// Stores a frame as the whole table at an as_of.
    pub fn write_table(
        &mut self,
        name: &str,
        batch: &RecordBatch,
        options: &TableOptions,
    ) -> Result<Receipt> {
        tables::write(self.0, name, batch, options)
    }

    /// Stores the history of a table, as an export has it.
    pub fn load_table(
        &mut self,
        name: &str,
        key: &[String],
        batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
        options: &LoadOptions,
    ) -> Result<LoadReceipt> {
        let table = tables::open(self.0, name, Some(key))?;
        load(
            self.0,
            &table,
            batches,
            &options.clone().symbol(tables::TABLE_SYMBOL),
        )
    }

    /// Changes the metadata of a library or a table, or of one of a library's symbols.
    pub fn set_metadata(
        &mut self,
        library: &str,
        symbol: Option<&str>,
        values: &Attributes,
        options: &MetadataOptions,
    ) -> Result<Option<u64>> {
        metadata::set(self.0, library, symbol, values, options)
    }

    pub fn set_table_metadata(
        &mut self,
        table: &str,
        values: &Attributes,
        options: &MetadataOptions,
    ) -> Result<Option<u64>> {
        self.reader().table(table, NEWEST)?;
        metadata::set(self.0, table, None, values, options)
    }

    /// Creates a library, unless one of this name and mode exists. That has to have the keys, if any are given.
    pub fn create_library(&mut self, name: &str, mode: Mode, keys: &[String]) -> Result<()> {
        match self.reader().name_holder(name, NEWEST)? {
            Some(held) => check_is_as_asked(&held, mode, keys),
            None => {
                let reserved = |key: &&String| {
                    [VALID_TIME, SYMBOL, RETRACTED]
                        .iter()
                        .chain(&PROVENANCE)
                        .any(|name| name == key)
                };
                if let Some(key) = keys.iter().find(reserved) {
                    return Err(invalid!(
                        "{key:?} cannot name a key, since results have such a column; use another name"
                    ));
                }
                self.0
                    .record(Record::library(name, mode.into(), keys.to_vec()))
            }
        }
    }

    /// Stores a long frame, which comes in batches, as one vintage per symbol and as_of.
    pub fn load(
        &mut self,
        library: &str,
        batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
        options: &LoadOptions,
    ) -> Result<LoadReceipt> {
        let library = self.library(library)?;
        load(self.0, &library, batches, options)
    }

    /// How the frame of another store's vintage differs from what this store knows before it.
    pub fn difference_for(&self, vintage: &Vintage, tie: Tie, frame: &Frame) -> Result<Difference> {
        let reader = self.reader();
        let library = reader.catalog().library(&vintage.library, NEWEST)?;
        let symbol = reader.find_symbol(&library, &vintage.symbol, NEWEST)?;
        let baseline = Baseline {
            mode: library.mode,
            symbol: &symbol.unwrap_or_default(),
            before: Place::under(tie, vintage.as_of),
            reconstructed: vintage.reconstructed,
        };
        compare(reader, baseline, frame)
    }

    /// Records a difference as the rows of the vintage that was recorded last.
    pub fn record_difference(&mut self, difference: Difference) -> Result<()> {
        for stretch in difference.stretches {
            let rows = stretch.log(self.0)?;
            self.0.record(Record::Rows(rows))?;
        }
        Ok(())
    }

    fn library(&self, name: &str) -> Result<LibraryEntry> {
        self.reader().catalog().series_library(name, NEWEST)
    }
}

fn wrong_mode(library: &LibraryEntry, advice: impl Display) -> Error {
    invalid!(
        "library {:?} is in {} mode; {advice}",
        library.name,
        library.mode
    )
}

fn check_retraction_size(rows: usize) -> Result<()> {
    const MOST_ROWS: usize = 1 << 26;
    if rows > MOST_ROWS {
        return Err(invalid!(
            "a retraction of {rows} times and keys is past the limit of {MOST_ROWS}; retract in parts, or leave out where"
        ));
    }
    Ok(())
}

/// Refuses a library that is other than a caller would create it.
pub(crate) fn check_is_as_asked(library: &LibraryEntry, mode: Mode, keys: &[String]) -> Result<()> {
    let LibraryEntry {
        name, mode: held, ..
    } = library;
    if library.is_table {
        return Err(invalid!(
            "{name:?} is a table; give the library another name"
        ));
    }
    if *held != mode {
        return Err(invalid!(
            "library {name:?} is in {held} mode, not {mode}; ask for {held}, or use another library"
        ));
    }
    if !keys.is_empty() && library.keys != keys {
        return Err(invalid!(
            "library {name:?} has the keys {:?}, not {keys:?}; ask for those, or use another library",
            library.keys
        ));
    }
    Ok(())
}
