//! A column of times: finding it, and reading what its cells say.

mod cells;
mod date_format;
mod local;
mod names;
pub(crate) mod numbered;
pub(crate) mod spelling;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, TimestampNanosecondArray};
use arrow_schema::{DataType, TimeUnit};
use jiff::tz::{Offset, TimeZone};
use vintagedb::internals::{self, Civil, Precision};
use vintagedb::{Period, Result};

use crate::numbers::{self, Number};
use crate::{Epoch, Reading, Sheet};
use cells::TimeCells;
use date_format::{DateFormat, Stamp};
pub use local::ValidTimes;
pub use names::in_name;
use spelling::Order;

/// Zones as publishers name them in a header.
const HEADER_ZONES: [(&str, &str); 3] =
    [("CET/CEST", "Europe/Brussels"), ("EET/EEST", "Europe/Helsinki"), ("WET/WEST", "Europe/Lisbon")];
/// What a column of epoch numbers is usually called.
const EPOCH_NAMES: [&str; 6] = ["timestamp", "time", "ts", "epoch", "datetime", "date"];

pub type TimeOfDay = (jiff::civil::Time, Option<TimeZone>);

/// What a column's times stand for, where they are not valid times.
#[derive(Clone, Copy)]
pub enum Meaning<'a> {
    /// When rows became known. A date alone takes this time of day, if there is one.
    AsOf(Option<&'a TimeOfDay>),
    /// Plain values, which may be missing.
    Value,
}

/// What a column's times are read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    ValidTime,
    AsOf,
    Value,
}

pub struct Times {
    pub array: TimestampNanosecondArray,
    /// Whether any was a date without a time of day.
    pub has_days: bool,
}

/// Gives a row's time as it is written.
pub(crate) type Written<'a> = Box<dyn Fn(usize) -> Result<Option<Civil>> + 'a>;

fn missing() -> vintagedb::Error {
    invalid!("the time is missing; fill it in or leave the row out")
}

fn since_1970(nanos: Option<i128>, precision: Precision, zone: Option<TimeZone>) -> Result<Civil> {
    let time = nanos.and_then(|nanos| i64::try_from(nanos).ok());
    let time = time.and_then(|nanos| jiff::Timestamp::from_nanosecond(nanos.into()).ok());
    let time = time.ok_or_else(|| {
        invalid!("the time is outside the years 1677 to 2262; correct it, or check the unit of --epoch")
    })?;
    Ok(Civil { start: Offset::UTC.to_datetime(time), precision, zone })
}

fn epoch_time(number: Number, unit: Epoch) -> Result<Civil> {
    let tick = 1000_i128.pow(unit as u32);
    let nanos = match number {
        Number::Integer(ticks) => ticks.checked_mul(tick),
        // A float holds today's times to a microsecond at best.
        Number::Float(ticks) => ticks
            .is_finite()
            .then(|| (ticks * tick as f64 / 1e3).round() as i128)
            .and_then(|micros| micros.checked_mul(1000)),
    };
    since_1970(nanos, Precision::Instant, Some(TimeZone::UTC))
}

impl Meaning<'_> {
    /// The instant of one time, whose zone is `zone` unless it states its own, and whether it was a date alone.
    pub fn instant(self, mut civil: Civil, zone: &TimeZone) -> Result<(i64, bool)> {
        if let (Self::AsOf(Some((time, zone))), Precision::Day) = (self, civil.precision) {
            let zone = zone.clone().or(civil.zone);
            civil = Civil { start: civil.start.date().to_datetime(*time), precision: Precision::Instant, zone };
        }
        let instant = if matches!(self, Self::AsOf(_)) { Period::as_of } else { Period::start };
        Ok((instant(civil.in_zone(zone)?).nanos(), civil.precision == Precision::Day))
    }
}

impl Reading {
    pub fn zone(&self) -> Result<TimeZone> {
        self.tz.as_deref().map_or(Ok(TimeZone::UTC), internals::zone)
    }

    /// The zone of a column's times that state none: the one that is given, or that its header names, or UTC.
    pub fn zone_of(&self, sheet: &Sheet, at: usize) -> Result<TimeZone> {
        let (column, header) = (&sheet.columns[at], sheet.columns[at].name.to_uppercase());
        let named = HEADER_ZONES.iter().find(|(mark, _)| header.contains(mark)).map(|(_, zone)| *zone);
        match (self.tz.as_deref().or(named), &column.evidence.unzoned) {
            (None, Some(unzoned)) if column.evidence.has_marks => Err(unzoned.clone()),
            (None, Some(_))
                if ["(CET", "(CEST", "(EET", "(EST", "(CST", "(MST", "(PST", "UTC+", "UTC-", "GMT+", "GMT-"]
                    .iter()
                    .any(|mark| header.contains(mark)) =>
            {
                Err(sheet.complain(format!(
                    "the header {:?} names a zone, which may or may not have summer time; give it with --tz",
                    column.name
                )))
            }
            (zone, _) => zone.map_or(Ok(TimeZone::UTC), internals::zone),
        }
    }

    pub(crate) fn stated_format(&self) -> Option<DateFormat<'_>> {
        self.date_format.as_deref().map(DateFormat)
    }

    /// The time in a cell that fits `--date-format`.
    pub(crate) fn formatted(&self, cell: &str) -> Option<Stamp> {
        self.stated_format()?.parse(numbers::as_written(cell).unwrap_or(cell)).ok()
    }

    /// The time in a cell that fits no `--date-format`. Beside one, only ISO is read: a stated order is not guessed again.
    pub(crate) fn unformatted(&self, cell: &str, order: Order) -> Option<Civil> {
        match self.stated_format() {
            Some(format) => format.iso_instead(cell),
            None => spelling::parse(cell, order),
        }
    }

    pub(crate) fn could_be_time(&self, cell: &str) -> bool {
        self.formatted(cell).is_some() || spelling::could_be_time(cell)
    }

    /// Whether a column holds times, going by its type or by most of its first cells.
    pub fn holds_times(&self, sheet: &Sheet, at: usize) -> bool {
        let column = &sheet.columns[at];
        column.evidence.is_mostly_times()
            || matches!(column.array.data_type(), DataType::Timestamp(..) | DataType::Date32 | DataType::Date64)
            || (self.epoch.is_some() && EPOCH_NAMES.iter().any(|name| column.name.eq_ignore_ascii_case(name)))
    }

    /// The column of valid times: the one that is named, `valid_time`, or the only free one that holds times.
    pub fn time_column(&self, sheet: &Sheet, named: Option<&str>, taken: &[usize]) -> Result<usize> {
        if let Some(name) = named {
            return sheet.require(name, "--time-column");
        }
        let holding = || (0..sheet.columns.len()).filter(|at| !taken.contains(at) && self.holds_times(sheet, *at));
        match sheet.find("valid_time").map_or_else(|| holding().collect(), |at| vec![at])[..] {
            [at] => Ok(at),
            [] if sheet.rows() == 0 => Err(sheet.complain("there are no rows, and no column \"valid_time\"; name the column of times with --time-column")),
            [] => Err(sheet.complain(format!(
                "there is no column \"valid_time\", and none of {} holds times; name it with --time-column, and give --date-format or --epoch if need be",
                sheet.names()
            ))),
            [first, second, ..] => Err(sheet.complain(format!(
                "there is no column \"valid_time\", and both {:?} and {:?} hold times; choose with --time-column, and name a column of release times with --as-of-column",
                sheet.columns[first].name, sheet.columns[second].name
            ))),
        }
    }

    pub(crate) fn written<'a>(&'a self, sheet: &'a Sheet, at: usize, role: Role) -> Result<Written<'a>> {
        let column = &sheet.columns[at];
        let numbers = || {
            column.array.data_type().is_numeric().then(|| arrow_cast::cast(&column.array, &DataType::LargeUtf8).ok())
        };
        if let Some(texts) = column.texts().or_else(|| Some(numbers()??.as_string().clone())) {
            let cells = TimeCells::new(self, sheet, at, texts, role)?;
            return Ok(Box::new(move |row| cells.get(row)));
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
            let time = || since_1970(Some(i128::from(ticks.value(row)) * tick_nanos), precision, zone.clone());
            ticks.is_valid(row).then(time).transpose()
        }))
    }

    /// The instants of a column that does not hold the valid times.
    pub fn times(&self, sheet: &Sheet, at: usize, meaning: Meaning) -> Result<Times> {
        let is_value = matches!(meaning, Meaning::Value);
        let written = self.written(sheet, at, if is_value { Role::Value } else { Role::AsOf })?;
        let zone = self.zone_of(sheet, at)?;
        let (mut has_days, mut last) = (false, None::<(Civil, i64)>);
        let mut place = |row| {
            let Some(civil) = written(row)? else { return if is_value { Ok(None) } else { Err(missing()) } };
            if last.as_ref().is_none_or(|(last, _)| *last != civil) {
                let (nanos, is_day) = meaning.instant(civil.clone(), &zone)?;
                (has_days, last) = (has_days || is_day, Some((civil, nanos)));
            }
            Ok(last.as_ref().map(|(_, nanos)| *nanos))
        };
        let array = (0..sheet.rows()).map(|row| place(row).map_err(|error| sheet.blame_cell(at, row, error)));
        Ok(Times { array: array.collect::<Result<TimestampNanosecondArray>>()?.with_timezone("UTC"), has_days })
    }
}
