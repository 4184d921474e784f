//! Times that are counted from 1970.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use vintagedb::internals::{Civil, Precision};
use vintagedb::{Error, Result};

use crate::Epoch;
use crate::numbers::Number;

fn out_of_range() -> Error {
    invalid!("the time is outside the years 1677 to 2262; correct it, or check the unit of --epoch")
}

/// What a clock in UTC shows so long after 1970.
pub(super) fn since_1970(nanos: i128) -> Result<DateTime> {
    i64::try_from(nanos).map_err(|_| out_of_range())?;
    let time = Timestamp::from_nanosecond(nanos).map_err(|_| out_of_range())?;
    Ok(Offset::UTC.to_datetime(time))
}

fn nanos_in(ticks: Number, unit: Epoch) -> Option<i128> {
    match ticks {
        Number::Integer(ticks) => ticks.checked_mul(unit.tick_nanos()),
        Number::Float(ticks) if ticks.is_finite() => {
            // A float holds today's times to a microsecond at best.
            let micros = (ticks * unit.tick_nanos() as f64 / 1e3).round() as i128;
            micros.checked_mul(1000)
        }
        Number::Float(_) => None,
    }
}

pub(super) fn epoch_time(ticks: Number, unit: Epoch) -> Result<Civil> {
    let nanos = nanos_in(ticks, unit).ok_or_else(out_of_range)?;
    Ok(Civil {
        start: since_1970(nanos)?,
        precision: Precision::Instant,
        zone: Some(TimeZone::UTC),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_is_rounded_to_microseconds() -> Result<()> {
        let time = epoch_time(Number::Float(1_700_000_000.1), Epoch::S)?;
        assert_eq!(time.start.to_string(), "2023-11-14T22:13:20.1");
        Ok(())
    }

    #[test]
    fn a_wrong_unit_is_out_of_range() {
        assert!(epoch_time(Number::Integer(1_700_000_000_000), Epoch::S).is_err());
        assert!(epoch_time(Number::Float(f64::NAN), Epoch::S).is_err());
    }
}
