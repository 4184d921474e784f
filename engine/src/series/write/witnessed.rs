//! Whether a witnessed frame that repeats the series is news all the same.
//!
//! A read can leave out the reconstructed vintages. If one of those removed a row or brought a
//! column, a witnessed frame that agrees with it changes nothing in a plain read, but does in that
//! one.

use std::collections::BTreeSet;

use super::compare::compare;
use crate::Result;
use crate::schema::{Mode, NEWEST, Place, Span, VintageEntry};
use crate::series::baseline::Baseline;
use crate::series::cursor::last_values;
use crate::series::frame::Frame;
use crate::series::reader::Reader;
use crate::series::selection::Selection;

/// Whether a frame that changes no row of the series changes what its witnessed vintages show.
pub(super) fn changes_witnessed(reader: Reader, baseline: Baseline, frame: &Frame) -> Result<bool> {
    if baseline.mode == Mode::Replace {
        return differs_from_last_witnessed(reader, baseline, frame);
    }
    Ok(retracts_witnessed_row(reader, baseline, frame)?
        || brings_unwitnessed_column(reader, baseline, frame)?)
}

fn differs_from_last_witnessed(reader: Reader, baseline: Baseline, frame: &Frame) -> Result<bool> {
    let last =
        reader.last_live_vintage(baseline.symbol.id, Place::FIRST, baseline.before, NEWEST)?;
    if !last.is_some_and(|last| last.reconstructed) {
        return Ok(false);
    }
    let Some(witnessed) = last_witnessed(reader, baseline, |_| true)? else {
        return Ok(true);
    };
    let held: BTreeSet<&String> = witnessed
        .columns
        .iter()
        .map(|column| &column.field.name)
        .collect();
    let given: BTreeSet<&String> = frame.column_names().collect();
    // As if reconstructed, so that only the values decide.
    let with_witnessed = Baseline {
        before: witnessed.place.next(),
        reconstructed: true,
        ..baseline
    };
    let difference = compare(reader, with_witnessed, frame)?;
    Ok(held != given || difference.changes_rows())
}

fn retracts_witnessed_row(reader: Reader, baseline: Baseline, frame: &Frame) -> Result<bool> {
    let retracted = frame.retracted.ids();
    let Some(span) = Span::of(retracted).or(frame.cleared.span()) else {
        return Ok(false);
    };
    let selection = Selection {
        witnessed_only: true,
        ..Selection::plain(span, baseline.before, NEWEST)
    };
    let held = last_values(reader, baseline.symbol, baseline.mode, selection)?.ids()?;
    Ok(held
        .ids()
        .iter()
        .any(|id| retracted.contains(id) || frame.cleared.contains(id.time)))
}

fn brings_unwitnessed_column(reader: Reader, baseline: Baseline, frame: &Frame) -> Result<bool> {
    for (name, column) in &frame.columns {
        // A column with a value in it equals that of a witnessed row, so only one of nulls can be
        // new.
        if column.rows() == 0 || !column.is_all_null() {
            continue;
        }
        let has_it =
            |vintage: &VintageEntry| vintage.columns.iter().any(|held| held.field.name == *name);
        if last_witnessed(reader, baseline, has_it)?.is_none() {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The last of the series' witnessed vintages that is wanted.
fn last_witnessed(
    reader: Reader,
    baseline: Baseline,
    is_wanted: impl Fn(&VintageEntry) -> bool,
) -> Result<Option<VintageEntry>> {
    let symbol = baseline.symbol.id;
    let mut end = baseline.before;
    while let Some(vintage) = reader.last_live_vintage(symbol, Place::FIRST, end, NEWEST)? {
        if !vintage.reconstructed && is_wanted(&vintage) {
            return Ok(Some(vintage));
        }
        end = vintage.place;
    }
    Ok(None)
}
