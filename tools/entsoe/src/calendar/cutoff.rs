//! The moment, on the day before delivery, by which something is known.

use std::fmt;
use std::str::FromStr;

use jiff::civil;
use jiff::tz::TimeZone;
use vintagedb::{Error, Result};

use super::{MARKET, delivery_date, instant};

/// A clock time on the day before delivery.
#[derive(Debug, Clone, PartialEq)]
pub struct Cutoff {
    time: civil::Time,
    zone: TimeZone,
}

impl Cutoff {
    pub(crate) fn on_market_clock(hour: i8) -> Self {
        Self {
            time: civil::time(hour, 0, 0, 0),
            zone: MARKET.clone(),
        }
    }

    /// The moment for the delivery day that a time lies in.
    pub(crate) fn before(&self, time: i64) -> i64 {
        let date = delivery_date(time);
        let day_before = date.yesterday().unwrap_or(date);
        instant(day_before.to_datetime(self.time), &self.zone)
    }

    fn parse(text: &str) -> Option<Self> {
        let text = text.trim().trim_end_matches(" the day before");
        let (time, zone) = text.split_once(' ')?;
        Some(Self {
            time: civil::Time::strptime("%H:%M", time).ok()?,
            zone: vintagedb::internals::zone(zone.trim()).ok()?,
        })
    }
}

impl FromStr for Cutoff {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            invalid!(
                "{text:?} is not a cutoff; give a time and an IANA zone, \
                 such as \"12:00 Europe/Berlin\""
            )
        })
    }
}

impl fmt::Display for Cutoff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let zone = self.zone.iana_name().unwrap_or("UTC");
        write!(f, "{} {zone}", self.time.strftime("%H:%M"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::{HOUR, NEW_YEAR};

    #[test]
    fn a_cutoff_follows_the_delivery_day_and_not_the_day_in_utc() -> Result<()> {
        let noon: Cutoff = "12:00 Europe/Berlin".parse()?;
        assert_eq!(noon.before(NEW_YEAR + 22 * HOUR), NEW_YEAR - 13 * HOUR);
        assert_eq!(noon.before(NEW_YEAR + 23 * HOUR), NEW_YEAR + 11 * HOUR);
        Ok(())
    }
}
