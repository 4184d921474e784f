//! The columns that a frame lacks, and what its rows hold in them so far.

use std::collections::HashSet;

use vintagedb_format::{Column, Field, Ids};

use crate::Result;
use crate::schema::Mode;
use crate::series::baseline::Baseline;
use crate::series::cursor::values_at;
use crate::series::frame::Frame;
use crate::series::ids::union;
use crate::series::reader::Reader;

/// The columns that the series shows and a frame lacks, with their values at some rising ids.
fn lacking_at(
    reader: Reader,
    baseline: Baseline,
    frame: &Frame,
    ids: Ids,
) -> Result<Vec<(String, Column)>> {
    let Baseline { symbol, before, .. } = baseline;
    let shown = || symbol.each_shown(before).map(|column| &column.field);
    if ids.is_empty() || shown().map(|field| &field.name).eq(frame.column_names()) {
        return Ok(Vec::new());
    }
    let given: HashSet<&String> = frame.column_names().collect();
    let lacking = shown().filter(|field| !given.contains(&field.name));
    let fields: Vec<Field> = lacking.cloned().collect();
    if fields.is_empty() {
        return Ok(Vec::new());
    }
    let columns = values_at(reader, symbol, before, ids, &fields)?;
    Ok(fields
        .into_iter()
        .map(|field| field.name)
        .zip(columns)
        .collect())
}

/// Gives a frame the columns that it lacks, as the series has them.
pub(super) fn patch(reader: Reader, baseline: Baseline, frame: &mut Frame) -> Result<()> {
    let lacking = lacking_at(reader, baseline, frame, frame.ids())?;
    frame.columns.extend(lacking);
    Ok(())
}

/// The columns in which a frame turns a value into null, only because it lacks them.
pub(crate) fn nulled_columns(
    reader: Reader,
    baseline: Baseline,
    frame: &Frame,
) -> Result<Vec<String>> {
    let lacks_none = baseline
        .symbol
        .columns
        .iter()
        .map(|held| &held.field.name)
        .eq(frame.column_names());
    if lacks_none || !matches!(baseline.mode, Mode::Merge | Mode::Degenerate) {
        return Ok(Vec::new());
    }
    let lacking = lacking_at(reader, baseline, frame, union(&[frame.ids()]).ids())?.into_iter();
    Ok(lacking
        .filter(|(_, held)| !held.is_all_null())
        .map(|(name, _)| name)
        .collect())
}
