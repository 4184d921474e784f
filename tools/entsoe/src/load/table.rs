//! Observations in a table: the portal's CSV downloads, and any other with a mapping.

use std::collections::HashMap;
use std::path::Path;

use arrow_array::{Float64Array, TimestampNanosecondArray};
use vintagedb::Result;
use vintagedb_tables::{Reading, Sheet, ValidTimes};

use super::Load;
use super::headers::{self, InputColumns};
use super::periods::{TimedRow, resolutions};
use super::units::RowUnits;
use crate::calendar::hour_of;
use crate::columns::{floats, is_all_null, sums};
use crate::input::Input;
use crate::points::Point;
use crate::values::{OtherUnit, Values};

pub(super) fn read(load: &Load, path: &Path) -> Result<Values> {
    let sheet = load.reading.read(&[path.into()])?;
    let sheet = (load.reading).with_joined_times(sheet, load.time_column.as_deref())?;
    let inputs = headers::find_inputs(&sheet, &load.mappings)?;
    headers::check_units(&sheet, &inputs)?;
    headers::check_zone(&sheet, &load.zone)?;

    let time_column = find_time_column(load, &sheet)?;
    let sequence = sheet.find("Sequence");
    let mut clock = ValidTimes::new(&load.reading);
    let sheet = clock.without_skipped(sheet, time_column, sequence.as_slice())?;
    let times = clock.read(&sheet, time_column, sequence.as_slice())?;
    let rows = rows_of_first_auction(&sheet, time_column, &times, sequence)?;

    let mut values = Values::default();
    for InputColumns { input, columns } in inputs {
        let sums = sum_columns(&load.reading, &sheet, &columns)?;
        add_input(&mut values, input, &sheet, &rows, &sums)?;
    }
    Ok(values)
}

fn find_time_column(load: &Load, sheet: &Sheet) -> Result<usize> {
    let named = load.time_column.as_deref();
    let column = load.reading.time_column(sheet, named, &[])?;
    if sheet.holds_dates(column) && !load.reading.splits_days() {
        return Err(sheet.complain(
            "the times are dates alone, and the inputs are hourly; \
             name the hours' column with --hour-column",
        ));
    }
    Ok(column)
}

fn rows_of_first_auction(
    sheet: &Sheet,
    time_column: usize,
    times: &TimestampNanosecondArray,
    sequence: Option<usize>,
) -> Result<Vec<TimedRow>> {
    let mut rows = Vec::new();
    for index in 0..sheet.rows() {
        // Sequence 2 is another auction.
        if sequence.is_some_and(|column| sheet.cell(column, index).ends_with(['2', '3'])) {
            continue;
        }
        let written = sheet.cell(time_column, index);
        let row = TimedRow::new(index, times.value(index), &written)
            .map_err(|error| sheet.blame_cell(time_column, index, error))?;
        rows.push(row);
    }
    Ok(rows)
}

/// The sum of some columns in each row.
fn sum_columns(reading: &Reading, sheet: &Sheet, columns: &[usize]) -> Result<Vec<Option<f64>>> {
    let mut terms = Vec::new();
    for column in columns {
        terms.push(numbers(reading, sheet, *column)?);
    }
    let has_values = terms.iter().any(|term| !is_all_null(term));
    if has_values && let Some(empty) = terms.iter().position(|term| is_all_null(term)) {
        return Err(sheet.complain(format!(
            "column {:?} has no value, so the sum has none; \
             if the zone does not report it, leave it out of the mapping",
            sheet.columns[columns[empty]].name
        )));
    }
    Ok(sums(&terms, sheet.rows()))
}

fn numbers(reading: &Reading, sheet: &Sheet, column: usize) -> Result<Float64Array> {
    let values = reading.values(sheet, column)?;
    floats(&values, &sheet.columns[column].name).map_err(|error| sheet.blame(None, error))
}

/// Adds one input's value in each row, or passes it over where the row states another currency or
/// unit.
fn add_input(
    values: &mut Values,
    input: Input,
    sheet: &Sheet,
    rows: &[TimedRow],
    sums: &[Option<f64>],
) -> Result<()> {
    let minutes_by_day = resolutions(rows, sums);
    let units = RowUnits::new(sheet);
    let mut first_values = HashMap::new();
    for row in rows {
        let Some(value) = sums[row.index] else {
            continue;
        };
        if let Some(unit) = units.other(input, row.index) {
            values
                .passed_over
                .add(OtherUnit { input, unit }, [hour_of(row.time)]);
            continue;
        }
        let first_value = *first_values.entry(row.time).or_insert(value);
        if value != first_value {
            let error = invalid!(
                "an earlier row has another {} for this time; \
                 if the times are local, give their zone with --tz",
                input.name()
            );
            return Err(sheet.blame(Some(row.index), error));
        }
        let minutes = minutes_by_day[&row.day];
        values.points.add(input, row.time, Point { minutes, value });
    }
    Ok(())
}
