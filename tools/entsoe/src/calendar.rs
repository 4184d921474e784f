//! Hours, delivery days, and the moments on the day before at which things are known. Times are nanoseconds.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use vintagedb::{Error, ReadOptions, Result, Time};

pub(crate) const MINUTE: i64 = 60_000_000_000;
pub(crate) const HOUR: i64 = 60 * MINUTE;
pub(crate) const DAY: i64 = 24 * HOUR;
/// The years 1990 to 2099. Nothing outside them is market data, and inside them no sum of times overflows.
pub(crate) const YEARS: Range<i64> = 7305 * DAY..47_482 * DAY;

/// The clock of the day-ahead market, in every zone. As a rule it needs no time zone database.
static MARKET: LazyLock<TimeZone> =
    LazyLock::new(|| TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap_or(TimeZone::UTC));

pub(crate) fn timestamp(time: i64) -> Timestamp {
    Timestamp::from_nanosecond(time.into()).unwrap_or_default()
}

/// Of a clock time that is skipped or repeated, the earlier reading is taken.
fn instant(time: DateTime, zone: &TimeZone) -> i64 {
    zone.to_ambiguous_timestamp(time).earlier().map_or(0, |instant| instant.as_nanosecond() as i64)
}

pub(crate) fn hour_of(time: i64) -> i64 {
    time - time.rem_euclid(HOUR)
}

fn delivery_date(time: i64) -> Date {
    MARKET.to_datetime(timestamp(time)).date()
}

/// The delivery day that a time lies in.
pub(crate) fn delivery_day(time: i64) -> Range<i64> {
    let date = delivery_date(time);
    instant(date.into(), &MARKET)..instant(date.tomorrow().unwrap_or(date).into(), &MARKET)
}

/// The whole hours from a start up to, but without, an end.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Hours {
    pub(crate) start: i64,
    pub(crate) end: i64,
}

impl Hours {
    pub fn new(start: Time, end: Time) -> Result<Self> {
        if let Some(outside) = [start, end].into_iter().find(|time| !YEARS.contains(&time.nanos())) {
            return Err(invalid!("{outside} is outside the years 1990 to 2099; correct it"));
        }
        let [first, last] = [start, end].map(|time| hour_of(time.nanos() + HOUR - 1));
        if first >= last {
            return Err(invalid!(
                "the end {end} is not an hour after the start {start}; the end is left out, so give a later one"
            ));
        }
        Ok(Self { start: first, end: last })
    }

    pub fn count(self) -> usize {
        ((self.end - self.start) / HOUR) as usize
    }

    pub(crate) fn contains(self, time: i64) -> bool {
        (self.start..self.end).contains(&time)
    }

    pub(crate) fn each(self) -> impl Iterator<Item = i64> + Clone {
        (0..self.count() as i64).map(move |at| self.start + at * HOUR)
    }

    pub(crate) fn widened(self, before: usize, after: usize) -> Self {
        Self { start: self.start - before as i64 * HOUR, end: self.end + after as i64 * HOUR }
    }

    pub(crate) fn whole_days(self) -> Self {
        Self { start: delivery_day(self.start).start, end: delivery_day(self.end - 1).end }
    }

    pub(crate) fn limit(self, options: ReadOptions) -> ReadOptions {
        options.start(Time::from_nanos(self.start)).end(Time::from_nanos(self.end - 1))
    }
}

impl fmt::Display for Hours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} to {}", Time::from_nanos(self.start), Time::from_nanos(self.end))
    }
}

/// A clock time on the day before delivery.
#[derive(Debug, Clone, PartialEq)]
pub struct Cutoff {
    time: jiff::civil::Time,
    zone: TimeZone,
}

impl Cutoff {
    pub(crate) fn on_market_clock(hour: i8) -> Self {
        Self { time: jiff::civil::time(hour, 0, 0, 0), zone: MARKET.clone() }
    }

    /// The moment for the delivery day that a time lies in.
    pub(crate) fn before(&self, time: i64) -> i64 {
        let date = delivery_date(time);
        instant(date.yesterday().unwrap_or(date).to_datetime(self.time), &self.zone)
    }
}

impl FromStr for Cutoff {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.trim().trim_end_matches(" the day before").split_once(' ').and_then(|(time, zone)| {
            let time = jiff::civil::Time::strptime("%H:%M", time).ok()?;
            Some(Self { time, zone: vintagedb::internals::zone(zone.trim()).ok()? })
        });
        parsed.ok_or_else(|| {
            invalid!("{text:?} is not a cutoff; give a time and an IANA zone, such as \"12:00 Europe/Berlin\"")
        })
    }
}

impl fmt::Display for Cutoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.time.strftime("%H:%M"), self.zone.iana_name().unwrap_or("UTC"))
    }
}
