//! A column of times: the order of day and month, the zone, and the hour that autumn repeats.

use std::collections::HashSet;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, LargeStringArray, TimestampNanosecondArray};
use arrow_schema::{DataType, TimeUnit};
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use vintagedb::internals::{self, Civil, Precision};
use vintagedb::{Period, Result};

use super::spelling::{self, Order};
use super::{Reading, Sheet};

/// What a column's times stand for.
#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    /// The periods that rows describe. The rows of a series have one key; within it, the second of
    /// two equal clock times in autumn is the later hour.
    ValidTime(&'a dyn Fn(usize) -> String),
    /// When rows became known. A date alone takes this time of day, if there is one.
    AsOf(Option<&'a (jiff::civil::Time, Option<TimeZone>)>),
    /// Plain values, which may be missing.
    Value,
}

pub struct Times {
    pub array: TimestampNanosecondArray,
    /// Whether any was a date without a time of day.
    pub has_days: bool,
}

/// Gives a row's time as it is written.
pub(super) type Written<'a> = Box<dyn Fn(usize) -> Result<Option<Civil>> + 'a>;

impl Reading {
    pub fn zone(&self) -> Result<TimeZone> {
        self.tz.as_deref().map_or(Ok(TimeZone::UTC), internals::zone)
    }

    pub fn has_date_format(&self) -> bool {
        self.date_format.is_some()
    }

    pub(super) fn is_missing(&self, cell: &str) -> bool {
        super::numbers::is_missing(cell) || cell == "NaT" || self.null.iter().any(|mark| mark == cell)
    }

    pub(super) fn could_be_time(&self, cell: &str) -> bool {
        self.date_format.as_ref().is_some_and(|format| spelling::parse_as(cell, format).is_some())
            || spelling::could_be_time(cell)
    }

    /// Whether a column holds times, going by most of its first cells.
    pub fn holds_times(&self, sheet: &Sheet, at: usize) -> bool {
        let column = &sheet.columns[at];
        let Some(texts) = column.texts() else {
            return matches!(column.array.data_type(), DataType::Timestamp(..) | DataType::Date32 | DataType::Date64);
        };
        let first: Vec<&str> = texts.iter().flatten().filter(|cell| !self.is_missing(cell)).take(50).collect();
        !first.is_empty() && first.iter().filter(|cell| self.could_be_time(cell)).count() * 2 >= first.len()
    }

    /// The order of day and month that the whole column shows.
    fn order(&self, sheet: &Sheet, at: usize, texts: &LargeStringArray) -> Result<Order> {
        let mut open = None;
        for (row, cell) in texts.iter().enumerate().filter_map(|(row, cell)| Some((row, cell?))) {
            let is_year_first =
                cell.as_bytes().first_chunk::<4>().is_some_and(|year| year.iter().all(u8::is_ascii_digit));
            if is_year_first
                || self.date_format.as_ref().is_some_and(|format| spelling::parse_as(cell, format).is_some())
            {
                continue;
            }
            match [Order::DayFirst, Order::MonthFirst]
                .map(|order| spelling::parse(cell, order).map(|civil| civil.start))
            {
                [Some(_), None] => return Ok(Order::DayFirst),
                [None, Some(_)] => return Ok(Order::MonthFirst),
                // Dots go with the day first wherever they are used.
                [day_first, month_first]
                    if day_first != month_first && !cell.split(' ').next().is_some_and(|date| date.contains('.')) =>
                {
                    open = open.or(Some((row, cell)));
                }
                _ => {}
            }
        }
        let Some((row, cell)) = open else { return Ok(Order::DayFirst) };
        let error = invalid!(
            "{cell:?} could be day first or month first, and no other row settles it; give --date-format, such as %d/%m/%Y or %m/%d/%Y"
        );
        Err(sheet.blame_cell(at, row, error))
    }

    pub(super) fn written<'a>(&'a self, sheet: &'a Sheet, at: usize) -> Result<Written<'a>> {
        let column = &sheet.columns[at];
        let integers = || {
            column.array.data_type().is_integer().then(|| arrow_cast::cast(&column.array, &DataType::LargeUtf8).ok())
        };
        if let Some(texts) = column.texts().or_else(|| Some(integers()??.as_string().clone())) {
            let order = self.order(sheet, at, &texts)?;
            return Ok(Box::new(move |row| {
                let Some(cell) = texts.is_valid(row).then(|| texts.value(row)).filter(|cell| !self.is_missing(cell))
                else {
                    return Ok(None);
                };
                let formatted = self.date_format.as_ref().and_then(|format| spelling::parse_as(cell, format));
                // Other columns may be in ISO whatever the format says, but an order that was stated is not guessed again.
                let civil = formatted.or_else(|| {
                    if self.date_format.is_some() { Civil::recognise(cell) } else { spelling::parse(cell, order) }
                });
                civil.map(Some).ok_or_else(|| {
                    invalid!("{cell:?} is not a time; correct it, or give its layout with --date-format")
                })
            }));
        }
        let (tick_nanos, precision, zone) = match column.array.data_type() {
            DataType::Timestamp(unit, zone) => {
                let units = [TimeUnit::Nanosecond, TimeUnit::Microsecond, TimeUnit::Millisecond, TimeUnit::Second];
                let thousands = units.iter().position(|other| other == unit).unwrap_or(0);
                (1000_i128.pow(thousands as u32), Precision::Instant, zone.as_ref().map(|_| TimeZone::UTC))
            }
            DataType::Date32 => (86_400_000_000_000, Precision::Day, None),
            DataType::Date64 => (1_000_000, Precision::Day, None),
            DataType::Null => return Ok(Box::new(|_| Ok(None))),
            other => {
                return Err(
                    sheet.complain(format!("column {:?} is {other}, not a time; name another column", column.name))
                );
            }
        };
        let ticks = arrow_cast::cast(&column.array, &DataType::Int64)?.as_primitive::<Int64Type>().clone();
        Ok(Box::new(move |row| {
            let time = ticks
                .is_valid(row)
                .then(|| jiff::Timestamp::from_nanosecond(i128::from(ticks.value(row)) * tick_nanos));
            let time = time
                .transpose()
                .map_err(|_| invalid!("the time is outside the years 1677 to 2262; correct it or leave it out"))?;
            Ok(time.map(|time| Civil { start: Offset::UTC.to_datetime(time), precision, zone: zone.clone() }))
        }))
    }

    /// The instants of a column.
    pub fn times(&self, sheet: &Sheet, at: usize, meaning: Meaning) -> Result<Times> {
        let (written, zone) = (self.written(sheet, at)?, self.zone()?);
        let (mut seen, mut has_days) = (HashSet::<(String, DateTime)>::new(), false);
        let mut last = None::<(Civil, i64)>;
        let mut place = |row| {
            let Some(mut civil) = written(row)? else {
                return if matches!(meaning, Meaning::Value) {
                    Ok(None)
                } else {
                    Err(invalid!("the time is missing; fill it in or leave the row out"))
                };
            };
            match meaning {
                Meaning::AsOf(Some((time, zone))) if civil.precision == Precision::Day => {
                    civil = Civil {
                        start: civil.start.date().to_datetime(*time),
                        precision: Precision::Instant,
                        zone: zone.clone().or(civil.zone),
                    };
                }
                Meaning::ValidTime(series) if civil.zone.is_none() && civil.precision == Precision::Instant => {
                    if let AmbiguousOffset::Fold { before, after } = zone.to_ambiguous_timestamp(civil.start).offset() {
                        civil.zone =
                            Some(TimeZone::fixed(if seen.insert((series(row), civil.start)) { before } else { after }));
                    }
                }
                _ => {}
            }
            has_days |= civil.precision == Precision::Day;
            if let Some((_, nanos)) = last.as_ref().filter(|(last, _)| *last == civil) {
                return Ok(Some(*nanos));
            }
            let instant = if matches!(meaning, Meaning::AsOf(_)) { Period::as_of } else { Period::start };
            let nanos = instant(civil.in_zone(&zone)?).nanos();
            last = Some((civil, nanos));
            Ok(Some(nanos))
        };
        let array = (0..sheet.rows()).map(|row| place(row).map_err(|error| sheet.blame_cell(at, row, error)));
        Ok(Times { array: array.collect::<Result<TimestampNanosecondArray>>()?.with_timezone("UTC"), has_days })
    }
}
