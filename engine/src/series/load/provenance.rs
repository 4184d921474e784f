//! The provenance that a frame read from a store carries, and keeps when it is loaded again.

use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, ColumnType};

use crate::columns::{cast, instants};
use crate::series::VintageOptions;
use crate::series::frame::{Columns, PROVENANCE, RETRACTED};
use crate::{Mode, Period, Result, Time};

/// Each row's as_of, and the other provenance columns in their types, with `retracted` last if it is there.
pub(super) fn typed(set: &[Column], columns: &mut Columns) -> Result<(ScalarBuffer<i64>, Vec<Column>)> {
    let typed = |column: &Column, name: &str, ty| {
        cast(column, &ty)
            .map_err(|row| invalid!("column {name:?} is {}, and provenance needs {ty}", column.ty).at_row(row))
    };
    let mut others = vec![
        set[1].clone(),
        typed(&set[2], PROVENANCE[2], ColumnType::Text)?,
        typed(&set[3], PROVENANCE[3], ColumnType::Text)?,
        Column::new(ColumnType::INT64, instants(&set[4], PROVENANCE[4], Period::start)?.into_inner()),
        typed(&set[5], PROVENANCE[5], ColumnType::Bool)?,
    ];
    if columns.has(RETRACTED) {
        others.push(typed(&columns.take(RETRACTED, "")?, RETRACTED, ColumnType::Bool)?);
    }
    Ok((instants(&set[0], PROVENANCE[0], Period::as_of)?, others))
}

pub(super) fn retracted(columns: &[Column]) -> Option<&Column> {
    columns.get(5)
}

pub(super) fn is_set(flags: &Column, row: usize) -> bool {
    !flags.is_null(row) && flags.words[row] != 0
}

pub(super) fn disagreement() -> crate::Error {
    invalid!("rows of one symbol and as_of differ in their provenance, and a vintage has one; make them agree")
}

/// The options for the vintage that some rows make. `numbers` are their places in the caller's frame.
pub(super) fn options(
    columns: &[Column],
    numbers: &[u64],
    mode: Mode,
    given: &VintageOptions,
) -> Result<VintageOptions> {
    let [version, source, source_url, fetched_at, reconstructed, ..] = columns else { return Ok(given.clone()) };
    let last = (0..numbers.len()).max_by_key(|row| numbers[*row]).unwrap_or(0);
    let agrees =
        |row| [source, source_url, fetched_at, reconstructed].iter().all(|column| column.same(row, column, last));
    // Bars that were fetched at one instant have several versions, and become one vintage, with the last one's provenance.
    if let Some(row) = (0..numbers.len()).find(|row| version.same(*row, version, last) && !agrees(*row)) {
        return Err(disagreement().at_row(numbers[row] as usize));
    }
    let text = |column: &Column| (!column.is_null(last)).then(|| column.text(last).to_owned());
    Ok(VintageOptions {
        source: text(source).or_else(|| given.source.clone()),
        source_url: text(source_url).or_else(|| given.source_url.clone()),
        fetched_at: (mode != Mode::Degenerate).then(|| Time::from_nanos(fetched_at.words[last] as i64)),
        reconstructed: given.reconstructed || is_set(reconstructed, last),
        is_marked: true,
        ..given.clone()
    })
}
