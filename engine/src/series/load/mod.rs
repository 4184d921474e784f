//! The bulk load: a long frame of many symbols and vintages, in one commit.
//!
//! `intake` gives each batch's columns their roles, `sort` puts the rows in order of symbol, as_of
//! and id, and `vintages` writes them. Small vintages take a shorter way: `plan` compares
//! many at once, and `rounds` records them as bundles. Under a rule, `ruled` first gives each row
//! its as_of. Without one, `repeats` leaves out the batches of events that are held.

mod appended;
mod compared;
mod dating;
mod fetches;
mod given;
mod intake;
mod pass;
mod plan;
mod provenance;
mod repeats;
mod rounds;
mod rows;
mod ruled;
mod slips;
mod sort;
mod spill;
mod verdicts;
mod vintages;

use arrow_array::RecordBatch;

use super::frame::Frame;
use super::options::{LoadOptions, LoadReceipt, Receipt};
use super::reader::Reader;
use super::write::{Submission, check_mode, note_pull, write_frame};
use crate::schema::{LibraryEntry, NEWEST, Recorder};
use crate::{Error, Result, interrupt};
pub(crate) use fetches::{fetch_times, warnings_of_revert};
use intake::Intake;
pub use intake::{DATES_KEY, OFFSET_KEY};
use pass::LoadPass;
pub(crate) use rounds::symbols_in_frame;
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
    check_vintage_options(library, options)?;
    let mut intake = Intake::new(recorder, library, options)?;
    let mut sorter = Sorter::for_store(recorder.state());
    let mut receipt = LoadReceipt::default();
    let mut batches = batches.peekable();
    while let Some(batch) = batches.next().transpose()? {
        interrupt::check()?;
        let batch = intake.assign_roles(Reader::new(recorder.state()), &batch)?;
        if intake.has_own_as_ofs && intake.given.overwrite {
            return Err(overwrite_dated_back());
        }
        // A lone batch that is one vintage needs no sorter.
        if options.symbol.is_some()
            && batch.as_ofs.is_none()
            && options.known.is_none()
            && intake.rows == 0
            && batches.peek().is_none()
        {
            let frame = Frame::whole(batch.ids, batch.values);
            let submission = Submission {
                now: recorder.stamp()?,
                ..intake.submission(0, &intake.given)
            };
            receipt.count(&write_frame(recorder, submission, frame)?);
        } else if !batch.ids.times.is_empty() {
            sorter.add(intake.sortable(batch))?;
        }
    }
    receipt += match &options.known {
        Some(known) => ruled::write(recorder, &intake, sorter, known)?,
        None => write_as_given(recorder, &intake, sorter)?,
    };
    if let Some(warning) = slips::of_history(&intake, &receipt) {
        recorder.warn(warning);
    }
    if options.known.is_some() && intake.terms.settings.keep_unchanged {
        receipt += note_idle_symbols(recorder, &intake)?;
    }
    receipt.symbols = intake.symbols.names.len() as u64;
    Ok(receipt)
}

/// Writes a load without a rule, whose rows are all in the sorter.
fn write_as_given(
    recorder: &mut dyn Recorder,
    intake: &Intake,
    sorter: Sorter,
) -> Result<LoadReceipt> {
    let pass = LoadPass::as_given(intake);
    let (sorter, repeats) = repeats::leave_out(Reader::new(recorder.state()), &pass, sorter)?;
    let mut receipt = SortedLoad::new(&pass, sorter).write(recorder)?;
    receipt.unchanged += repeats.count;
    for (symbol, as_of) in repeats.pulls {
        let options = pass.dated(pass.options.clone(), as_of);
        count_noted(
            &mut receipt,
            &note_pull(recorder, pass.submission(symbol, &options))?,
        );
    }
    Ok(receipt)
}

/// A rule leaves out the rows that are held, so each symbol that has got nothing is given a vintage
/// without rows.
fn note_idle_symbols(recorder: &mut dyn Recorder, intake: &Intake) -> Result<LoadReceipt> {
    let mut receipt = LoadReceipt::default();
    let mut options = intake.given.clone();
    options.as_of = options.fetched_at;
    options.is_marked = true;
    for (number, name) in (0..).zip(&intake.symbols.names) {
        let reader = Reader::new(recorder.state());
        let symbol = reader.find_symbol(intake.terms.library, name, NEWEST)?;
        if reader.tip(symbol.unwrap_or_default().id)?.commit == recorder.state().next_commit() {
            continue;
        }
        count_noted(
            &mut receipt,
            &note_pull(recorder, intake.submission(number, &options))?,
        );
    }
    Ok(receipt)
}

/// A pull that leaves no trace is counted as unchanged already.
fn count_noted(receipt: &mut LoadReceipt, noted: &Receipt) {
    if noted.commit.is_some() {
        receipt.count(noted);
    }
}

fn check_vintage_options(library: &LibraryEntry, options: &LoadOptions) -> Result<()> {
    let Some(given) = &options.vintage else {
        return Ok(());
    };
    check_mode(library, given)?;
    if given.overwrite && options.known.is_some() {
        return Err(overwrite_dated_back());
    }
    Ok(())
}

fn overwrite_dated_back() -> Error {
    invalid!(
        "an overwrite counts from its fetch, and is never dated back; leave out either overwrite, or known and the as_of column"
    )
}
