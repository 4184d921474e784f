//! Times that are counted: from 1970, or as a spreadsheet counts days.

use arrow_schema::TimeUnit;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use vintagedb::internals::{Civil, Precision};
use vintagedb::{Error, Result};

use crate::Epoch;
use crate::formats::{DateSystem, Serial};
use crate::numbers::{self, Mark, Number};

fn out_of_range() -> Error {
    invalid!("the time is outside the years 1677 to 2262; correct it, or check the unit of --epoch")
}

/// What a clock in UTC shows so long after 1970.
pub(super) fn since_1970(nanos: i128) -> Result<DateTime> {
    i64::try_from(nanos).map_err(|_| out_of_range())?;
    let time = Timestamp::from_nanosecond(nanos).map_err(|_| out_of_range())?;
    Ok(Offset::UTC.to_datetime(time))
}

pub(super) fn tick_nanos(unit: TimeUnit) -> i128 {
    match unit {
        TimeUnit::Nanosecond => 1,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Second => 1_000_000_000,
    }
}

fn nanos_in(ticks: Number, unit: TimeUnit) -> Option<i128> {
    match ticks {
        Number::Integer(ticks) => ticks.checked_mul(tick_nanos(unit)),
        Number::Float(ticks) if ticks.is_finite() => {
            // A float holds today's times to a microsecond at best.
            let micros = (ticks * tick_nanos(unit) as f64 / 1e3).round() as i128;
            micros.checked_mul(1000)
        }
        Number::Float(_) => None,
    }
}

fn epoch_time(ticks: Number, unit: TimeUnit) -> Result<Civil> {
    let nanos = nanos_in(ticks, unit).ok_or_else(out_of_range)?;
    Ok(Civil {
        start: since_1970(nanos)?,
        precision: Precision::Instant,
        zone: Some(TimeZone::UTC),
    })
}

/// A spreadsheet shows a number of days with few places, so unless it has many it is rounded to the
/// second.
fn excel_time(cell: &str) -> Option<Result<Civil>> {
    const PLACES_FOR_MILLIS: usize = 9;
    const DAY_SECONDS: f64 = 86_400.0;
    let cell = numbers::as_written(cell).replace(',', ".");
    let mut days: f64 = cell.parse().ok()?;
    let places = cell.split_once('.').map_or(0, |(_, it)| it.len());
    if places < PLACES_FOR_MILLIS {
        days = (days * DAY_SECONDS).round() / DAY_SECONDS;
    }
    let serial = Serial::new(days).filter(|_| days >= 1.0);
    let spelled = serial.and_then(|it| it.as_date(DateSystem::From1900));
    let civil = spelled.and_then(|it| Civil::recognise(&it));
    Some(civil.ok_or_else(|| invalid!("{cell} is no day of a spreadsheet; correct it")))
}

impl Epoch {
    /// The time of a cell, if that is a number.
    pub(super) fn time(self, cell: &str) -> Option<Result<Civil>> {
        match self {
            Self::Unix(unit) => Some(epoch_time(numbers::parse(cell, Mark::Point)?, unit)),
            Self::Excel => excel_time(cell),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_is_rounded_to_microseconds() -> Result<()> {
        let time = epoch_time(Number::Float(1_700_000_000.1), TimeUnit::Second)?;
        assert_eq!(time.start.to_string(), "2023-11-14T22:13:20.1");
        Ok(())
    }

    #[test]
    fn a_spreadsheets_days_are_local_and_rounded_as_far_as_they_were_cut() {
        let time = |cell| Some(excel_time(cell)?.ok()?).map(|it| (it.start.to_string(), it.zone));
        for (cell, expected) in [
            ("45292", "2024-01-01T00:00:00"),
            ("45292,04167", "2024-01-01T01:00:00"),
            ("45292.500002893517", "2024-01-01T12:00:00.25"),
        ] {
            assert_eq!(time(cell), Some((expected.into(), None)));
        }
        assert_eq!(
            ["60", "0.5", "1e9", "x"].map(time),
            [None, None, None, None]
        );
    }

    #[test]
    fn a_wrong_unit_is_out_of_range() {
        assert!(epoch_time(Number::Integer(1_700_000_000_000), TimeUnit::Second).is_err());
        assert!(epoch_time(Number::Float(f64::NAN), TimeUnit::Second).is_err());
    }
}
