//! Columns of times, as UTC nanoseconds.

use std::sync::Arc;

use arrow_array::{ArrayRef, TimestampNanosecondArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use jiff::tz::TimeZone;
use vintagedb_format::{Column, ColumnType};

use super::cast::tick_nanos;
use crate::time::{DAY_NANOS, civil};
use crate::{Error, Period, Result, Time, machine};

pub(crate) fn time_array(nanos: ScalarBuffer<i64>, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::new(nanos, nulls).with_timezone("UTC"))
}

/// The instants of a column of timestamps, dates or written times. `meaning` picks the instant of a
/// written period.
pub(crate) fn instants(
    column: &Column,
    name: &str,
    meaning: fn(Period) -> Time,
) -> Result<ScalarBuffer<i64>> {
    if let Some(row) = first_null(column) {
        let missing = invalid!("the time is missing; fill it in or leave the row out");
        return Err(placed(missing, name, row));
    }
    let ticks = ScalarBuffer::<i64>::from(column.words.inner().clone());
    if ticks.is_empty() {
        return Ok(ticks);
    }
    if let Some(tick) = tick_nanos(&column.ty) {
        return ticks_as_nanos(ticks, tick as i64, name);
    }
    if column.ty == ColumnType::Text {
        return parse_times(column, name, meaning);
    }
    Err(invalid!(
        "column {name:?} is {}, not a time; convert it to timestamps or dates",
        column.ty
    ))
}

/// The zone of a type of timestamps. For any other it is UTC.
pub(crate) fn zone_of(ty: &ColumnType) -> Result<TimeZone> {
    match ty {
        ColumnType::Timestamp(_, Some(name)) => zone_named(name),
        _ => Ok(TimeZone::UTC),
    }
}

/// A zone as Arrow names it: by its IANA name, or as an offset.
fn zone_named(name: &str) -> Result<TimeZone> {
    if let Ok(parsed) = jiff::fmt::strtime::parse("%:z", name)
        && let Some(offset) = parsed.offset()
    {
        return Ok(TimeZone::fixed(offset));
    }
    civil::zone(name)
}

fn first_null(column: &Column) -> Option<usize> {
    column.nulls.as_ref()?.iter().position(|is_valid| !is_valid)
}

/// The error, with its column and row named.
fn placed(error: Error, name: &str, row: usize) -> Error {
    error.within(format_args!("column {name:?}")).at_row(row)
}

fn ticks_as_nanos(ticks: ScalarBuffer<i64>, tick: i64, name: &str) -> Result<ScalarBuffer<i64>> {
    let most_ticks = (i64::MAX / tick) as u64;
    let out_of_range = ticks
        .iter()
        .position(|count| count.unsigned_abs() > most_ticks);
    if let Some(row) = out_of_range {
        let nanos = i128::from(ticks[row]) * i128::from(tick);
        Time::checked(nanos).map_err(|error| placed(error, name, row))?;
    }
    if tick == 1 {
        return Ok(ticks);
    }
    let mut nanos = machine::room(ticks.len())?;
    nanos.extend(ticks.iter().map(|count| count * tick));
    Ok(nanos.into())
}

fn parse_times(
    column: &Column,
    name: &str,
    meaning: fn(Period) -> Time,
) -> Result<ScalarBuffer<i64>> {
    let mut nanos = Vec::with_capacity(column.rows());
    for row in 0..column.rows() {
        let parsed = column.text(row).parse();
        let period = parsed.map_err(|error| placed(error, name, row))?;
        nanos.push(meaning(period).nanos());
    }
    Ok(nanos.into())
}

/// The latest instant in a column of timestamps or dates, in nanoseconds.
pub(crate) fn latest_instant(column: &Column) -> Option<i128> {
    let tick = tick_nanos(&column.ty)?;
    let held_rows = (0..column.rows()).filter(|row| !column.is_null(*row));
    let latest = held_rows.map(|row| column.words[row] as i64).max()?;
    Some(i128::from(latest) * tick)
}

/// Whether a column of times has dates alone in it. pandas holds those as midnights without a zone.
pub(crate) fn holds_dates(column: &Column) -> bool {
    match &column.ty {
        ColumnType::Date32 | ColumnType::Date64 => true,
        ColumnType::Timestamp(unit, None) => {
            let day = DAY_NANOS / unit.nanos();
            column.words.iter().all(|ticks| *ticks as i64 % day == 0)
        }
        ColumnType::Text => (0..column.rows()).any(|row| is_written_date(column.text(row))),
        _ => false,
    }
}

fn is_written_date(text: &str) -> bool {
    // A time of day has a colon, which saves parsing it again.
    !text.contains(':') && text.parse().is_ok_and(Period::is_day)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_texts_become_nanoseconds() {
        let dates = Column::new(ColumnType::Date32, vec![0, 2]);
        assert_eq!(
            instants(&dates, "t", Period::start).unwrap()[..],
            [0, 2 * DAY_NANOS]
        );
        let texts = Column::of_texts(["1970-01-01"]);
        assert_eq!(
            instants(&texts, "t", Period::end).unwrap()[..],
            [DAY_NANOS - 1]
        );
    }

    #[test]
    fn a_time_out_of_range_is_refused_at_its_row() {
        let dates = Column::new(ColumnType::Date32, vec![0, 200_000]);
        let error = instants(&dates, "t", Period::start).unwrap_err();
        assert_eq!(error.row(), Some(1));
    }
}
