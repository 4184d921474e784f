//! The times of a column of any type, as they are written.

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, LargeStringArray};
use arrow_schema::{DataType, TimeUnit};
use jiff::tz::TimeZone;
use vintagedb::internals::{Civil, Precision};
use vintagedb::{Error, Result};

use super::Purpose;
use super::cells::TimeTexts;
use super::epoch::{since_1970, tick_nanos};
use crate::sheet::Column;
use crate::{Reading, Sheet};

const DAY_NANOS: i128 = 86_400_000_000_000;

/// Gives a row's time as it is written, or `None` where it is missing.
pub(crate) type Written<'a> = Box<dyn Fn(usize) -> Result<Option<Civil>> + 'a>;

pub(super) fn missing() -> Error {
    invalid!("the time is missing; fill it in or leave the row out")
}

/// How a type of dates or timestamps counts from 1970.
struct Scale {
    tick_nanos: i128,
    precision: Precision,
    zone: Option<TimeZone>,
}

impl Scale {
    fn of(ty: &DataType) -> Option<Self> {
        let dates = |nanos| Self {
            tick_nanos: nanos,
            precision: Precision::Day,
            zone: None,
        };
        match ty {
            DataType::Timestamp(unit, zone) => Some(Self {
                tick_nanos: tick_nanos(*unit),
                precision: Precision::Instant,
                zone: zone.as_ref().map(|_| TimeZone::UTC),
            }),
            DataType::Date32 => Some(dates(DAY_NANOS)),
            DataType::Date64 => Some(dates(tick_nanos(TimeUnit::Millisecond))),
            _ => None,
        }
    }

    fn time(&self, ticks: i64) -> Result<Civil> {
        let start = since_1970(i128::from(ticks) * self.tick_nanos)?;
        Ok(Civil {
            start,
            precision: self.precision,
            zone: self.zone.clone(),
        })
    }
}

/// The cells of a column of text, or of numbers, which may spell times too.
fn texts_or_numerals(column: &Column) -> Option<LargeStringArray> {
    if column.array.data_type().is_numeric() {
        column.spelled()
    } else {
        column.texts()
    }
}

impl Reading {
    pub(crate) fn written<'a>(
        &'a self,
        sheet: &'a Sheet,
        at: usize,
        purpose: Purpose,
    ) -> Result<Written<'a>> {
        let column = &sheet.columns[at];
        if let Some(texts) = texts_or_numerals(column) {
            let times = TimeTexts::new(self, sheet, at, texts, purpose)?;
            return Ok(Box::new(move |row| times.get(row)));
        }
        let ty = column.array.data_type();
        if *ty == DataType::Null {
            return Ok(Box::new(|_| Ok(None)));
        }
        let Some(scale) = Scale::of(ty) else {
            let name = &column.name;
            return Err(sheet.complain(format!(
                "column {name:?} is {ty}, not a time; name another column"
            )));
        };
        let ticks = arrow_cast::cast(&column.array, &DataType::Int64)?;
        let ticks = ticks.as_primitive::<Int64Type>().clone();
        Ok(Box::new(move |row| {
            if ticks.is_null(row) {
                return Ok(None);
            }
            scale.time(ticks.value(row)).map(Some)
        }))
    }
}
