//! The bulk load: a long frame of many symbols and vintages, in one commit.
//!
//! `intake` gives each batch's columns their roles, `sort` puts the rows in order of symbol, as_of
//! and valid_time, and `vintages` writes them one vintage after another.

mod intake;
mod keyed;
mod provenance;
mod sort;
mod spill;
mod vintages;

use arrow_array::RecordBatch;

use super::frame::Frame;
use super::options::{LoadOptions, LoadReceipt};
use super::write::write_frame;
use crate::schema::{LibraryEntry, Recorder};
use crate::{Result, interrupt};
pub use intake::DATES_KEY;
use intake::Intake;
use sort::Sorter;
use vintages::SortedLoad;

/// Stores batches of one schema, whose rows may be in any order, as one vintage per symbol and
/// as_of.
pub(super) fn load(
    recorder: &mut dyn Recorder,
    library: &LibraryEntry,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    options: &LoadOptions,
) -> Result<LoadReceipt> {
    let mut intake = Intake::new(library, options, recorder.stamp()?);
    let state = recorder.state();
    let mut sorter = Sorter::new(state.files.index_dir(), state.tuning().sort_words);
    let mut receipt = LoadReceipt::default();
    let mut batches = batches.peekable();
    while let Some(batch) = batches.next().transpose()? {
        interrupt::check()?;
        let batch = intake.assign_roles(&batch)?;
        // A lone batch that is one vintage needs no sorter.
        if let Some(symbol) = &options.symbol
            && batch.as_ofs.is_none()
            && intake.rows == 0
            && batches.peek().is_none()
        {
            let frame = Frame::whole(batch.times, batch.values);
            receipt.count(&write_frame(
                recorder,
                library,
                symbol,
                frame,
                &intake.given,
            )?);
        } else if !batch.times.is_empty() {
            sorter.add(intake.keyed(batch))?;
        }
    }
    let mut sorted = SortedLoad::new(&intake, sorter);
    while let Some(written) = sorted.write_next(recorder)? {
        receipt.count(&written);
    }
    receipt.symbols = intake.symbols.names.len() as u64;
    Ok(receipt)
}
