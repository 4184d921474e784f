//! The market's calendar: hours, delivery days and cutoffs. Times are nanoseconds since 1970.

mod cutoff;
mod hours;

use std::ops::Range;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

pub use cutoff::Cutoff;
pub use hours::Hours;

pub(crate) const MINUTE: i64 = 60_000_000_000;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;
/// The years 1990 to 2099. Nothing outside them is market data, and inside them no sum of times
/// overflows.
pub(crate) const YEARS: Range<i64> = 7305 * DAY..47_482 * DAY;
/// A moment at which everything in the store is known.
pub(crate) const LATEST: i64 = i64::MAX;

/// Monday, 2024-01-01T00:00Z.
#[cfg(test)]
pub(crate) const NEW_YEAR: i64 = 19_723 * DAY;

/// The clock of the day-ahead market, in every zone. As a rule it needs no time zone database.
static MARKET: LazyLock<TimeZone> =
    LazyLock::new(|| TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap_or(TimeZone::UTC));

pub(crate) fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_nanosecond(time.into()).unwrap_or_default()
}

/// Of a clock time that is skipped or repeated, the earlier reading is taken.
fn instant(time: DateTime, zone: &TimeZone) -> i64 {
    let earlier = zone.to_ambiguous_timestamp(time).earlier();
    earlier.map_or(0, |instant| instant.as_nanosecond() as i64)
}

/// The start of the hour that a time lies in.
pub(crate) fn hour_of(time: i64) -> i64 {
    time - time.rem_euclid(HOUR)
}

/// The first whole hour at or after a time.
pub(crate) fn hour_from(time: i64) -> i64 {
    hour_of(time + HOUR - 1)
}

fn delivery_date(time: i64) -> Date {
    MARKET.to_datetime(timestamp(time)).date()
}

/// The delivery day that a time lies in.
pub(crate) fn delivery_day(time: i64) -> Range<i64> {
    let date = delivery_date(time);
    let next_date = date.tomorrow().unwrap_or(date);
    instant(date.into(), &MARKET)..instant(next_date.into(), &MARKET)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hours_in_day(days_after_new_year: i64) -> i64 {
        let day = delivery_day(NEW_YEAR + days_after_new_year * DAY);
        (day.end - day.start) / HOUR
    }

    #[test]
    fn a_delivery_day_starts_at_midnight_in_brussels() {
        assert_eq!(
            delivery_day(NEW_YEAR),
            NEW_YEAR - HOUR..NEW_YEAR + 23 * HOUR
        );
    }

    #[test]
    fn the_days_on_which_clocks_change_have_23_and_25_hours() {
        let march_31 = 90;
        let october_27 = 300;
        assert_eq!(hours_in_day(march_31), 23);
        assert_eq!(hours_in_day(october_27), 25);
    }
}
