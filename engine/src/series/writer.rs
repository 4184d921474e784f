//! The writes that a commit can make to series.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use vintagedb_format::log::{Record, Vintage};

use super::frame::Frame;
use super::load::load;
use super::options::{LoadOptions, LoadReceipt, Receipt, VintageOptions};
use super::reader::Reader;
use super::write::{Baseline, Difference, compare, write_frame};
use crate::schema::{LibraryEntry, Mode, NEWEST, Place, Recorder, Tie};
use crate::{Result, Time};

/// The modes in which a write applies, and what to do in any other.
struct Modes {
    allowed: &'static [Mode],
    advice: &'static str,
}

const FOR_VINTAGES: Modes = Modes {
    allowed: &[Mode::Merge, Mode::Replace],
    advice: "use write_bars",
};
const FOR_BARS: Modes = Modes {
    allowed: &[Mode::Degenerate],
    advice: "use commit_vintage",
};
const FOR_RETRACTIONS: Modes = Modes {
    allowed: &[Mode::Merge],
    advice: "only merge mode has retractions; in replace mode, commit the series without those \
             rows",
};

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

    /// Stores a frame as what became known of a symbol at an as_of.
    pub fn commit_vintage(
        &mut self,
        library: &str,
        symbol: &str,
        batch: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write_batch(&FOR_VINTAGES, library, symbol, batch, options)
    }

    /// Stores bars, known from their `fetched_at`.
    pub fn write_bars(
        &mut self,
        library: &str,
        symbol: &str,
        batch: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.write_batch(&FOR_BARS, library, symbol, batch, options)
    }

    /// Stores a vintage from which on these valid_times are absent.
    pub fn retract(
        &mut self,
        library: &str,
        symbol: &str,
        valid_times: &[Time],
        options: &VintageOptions,
    ) -> Result<Receipt> {
        let library = self.library_in(&FOR_RETRACTIONS, library)?;
        // A retraction cannot be what creates a symbol.
        self.reader().symbol(&library, symbol, NEWEST)?;
        let distinct: BTreeSet<i64> = valid_times.iter().map(|time| time.nanos()).collect();
        let frame = Frame::sorted(
            Vec::new().into(),
            Vec::new(),
            distinct.into_iter().collect(),
        );
        write_frame(self.0, &library, symbol, frame, options)
    }

    /// Stores a long frame, which comes in batches, as one vintage per symbol and as_of.
    pub fn load(
        &mut self,
        library: &str,
        batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
        options: &LoadOptions,
    ) -> Result<LoadReceipt> {
        let library = self.reader().catalog().library(library, NEWEST)?;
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

    fn write_batch(
        &mut self,
        modes: &Modes,
        library: &str,
        symbol: &str,
        batch: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        let library = self.library_in(modes, library)?;
        let frame = Frame::from_batch(batch)?;
        write_frame(self.0, &library, symbol, frame, options)
    }

    fn library_in(&self, modes: &Modes, name: &str) -> Result<LibraryEntry> {
        let library = self.reader().catalog().library(name, NEWEST)?;
        let mode = library.mode;
        if !modes.allowed.contains(&mode) {
            return Err(invalid!(
                "library {name:?} is in {mode} mode; {}",
                modes.advice
            ));
        }
        Ok(library)
    }
}
