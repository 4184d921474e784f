//! Columns of times, as UTC nanoseconds.

use std::sync::Arc;

use arrow_array::{ArrayRef, TimestampNanosecondArray};
use arrow_buffer::{NullBuffer, ScalarBuffer};
use vintagedb_format::{Column, ColumnType};

use super::cast::tick_nanos;
use crate::time::DAY_NANOS;
use crate::{Period, Result, Time};

pub(crate) fn time_array(nanos: ScalarBuffer<i64>, nulls: Option<NullBuffer>) -> ArrayRef {
    Arc::new(TimestampNanosecondArray::new(nanos, nulls).with_timezone("UTC"))
}

/// The instants of a column of timestamps, dates or written times. `meaning` picks the instant of a written period.
pub(crate) fn instants(column: &Column, name: &str, meaning: fn(Period) -> Time) -> Result<ScalarBuffer<i64>> {
    let at = |row| move |error: crate::Error| error.within(format_args!("column {name:?}")).at_row(row);
    if let Some(row) = column.nulls.as_ref().and_then(|nulls| nulls.iter().position(|valid| !valid)) {
        return Err(at(row)(invalid!("the time is missing; fill it in or leave the row out")));
    }
    let ticks = ScalarBuffer::<i64>::from(column.words.inner().clone());
    match tick_nanos(&column.ty) {
        _ if ticks.is_empty() => Ok(ticks),
        Some(tick) => {
            let (tick, most) = (tick as i64, (i64::MAX / tick as i64) as u64);
            if let Some(row) = ticks.iter().position(|ticks| ticks.unsigned_abs() > most) {
                Time::checked(i128::from(ticks[row]) * i128::from(tick)).map_err(at(row))?;
            }
            if tick == 1 {
                return Ok(ticks);
            }
            let mut nanos = crate::machine::room(ticks.len())?;
            nanos.extend(ticks.iter().map(|ticks| ticks * tick));
            Ok(nanos.into())
        }
        None if column.ty == ColumnType::Text => {
            let parse = |row| column.text(row).parse().map(|period| meaning(period).nanos()).map_err(at(row));
            Ok((0..column.rows()).map(parse).collect::<Result<Vec<_>>>()?.into())
        }
        None => Err(invalid!("column {name:?} is {}, not a time; convert it to timestamps or dates", column.ty)),
    }
}

/// The latest instant in a column of timestamps or dates, in nanoseconds.
pub(crate) fn latest_instant(column: &Column) -> Option<i128> {
    let tick = tick_nanos(&column.ty)?;
    let held = (0..column.rows()).filter(|row| !column.is_null(*row));
    held.map(|row| column.words[row] as i64).max().map(|ticks| i128::from(ticks) * tick)
}

/// Whether a column of times has dates alone in it. pandas holds those as midnights without a zone.
pub(crate) fn holds_dates(column: &Column) -> bool {
    match &column.ty {
        ColumnType::Date32 | ColumnType::Date64 => true,
        ColumnType::Timestamp(unit, None) => {
            let day = DAY_NANOS / unit.nanos();
            column.words.iter().all(|ticks| *ticks as i64 % day == 0)
        }
        ColumnType::Text => (0..column.rows()).any(|row| {
            // A time of day has a colon, which saves parsing it again.
            !column.text(row).contains(':') && column.text(row).parse().is_ok_and(Period::is_day)
        }),
        _ => false,
    }
}
