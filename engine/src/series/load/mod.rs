//! The bulk load: a long frame of many symbols and vintages, in one commit.
//!
//! `intake` gives each batch's columns their roles, `sort` puts the rows in order of symbol, as_of
//! and valid_time, and `vintages` writes them. Small vintages take a shorter way: `plan` compares
//! many at once, and `rounds` records them as bundles. Under a rule, `ruled` first gives each row
//! its as_of.

mod appended;
mod compared;
mod dating;
mod given;
mod held;
mod intake;
mod keyed;
mod pass;
mod plan;
mod provenance;
mod rounds;
mod ruled;
mod slips;
mod sort;
mod spill;
mod verdicts;
mod vintages;

use arrow_array::RecordBatch;

use super::frame::Frame;
use super::options::{LoadOptions, LoadReceipt};
use super::write::write_frame;
use crate::schema::{LibraryEntry, Recorder};
use crate::{Result, interrupt};
use intake::Intake;
pub use intake::{DATES_KEY, OFFSET_KEY};
use pass::Pass;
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
    ruled::check_options(library, options)?;
    let mut intake = Intake::new(library, options, recorder.stamp()?);
    let mut sorter = Sorter::for_store(recorder.state());
    let mut receipt = LoadReceipt::default();
    let mut batches = batches.peekable();
    while let Some(batch) = batches.next().transpose()? {
        interrupt::check()?;
        let batch = intake.assign_roles(&batch)?;
        // A lone batch that is one vintage needs no sorter.
        if let Some(symbol) = &options.symbol
            && batch.as_ofs.is_none()
            && options.known.is_none()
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
    receipt += match &options.known {
        Some(known) => ruled::write(recorder, &intake, sorter, known)?,
        None => SortedLoad::new(&Pass::as_given(&intake), sorter).write(recorder)?,
    };
    if let Some(warning) = slips::of_history(&intake, &receipt) {
        recorder.warn(warning);
    }
    receipt.symbols = intake.symbols.names.len() as u64;
    Ok(receipt)
}
