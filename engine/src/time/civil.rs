//! Times as they are written, before a zone places them.

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::{Pieces, TimeZoneAnnotationKind};
use jiff::tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase};
use jiff::{Span, Timestamp};

use super::{Period, Time};
use crate::Result;
use crate::process::without_fork;

/// How much of a time was written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// A date and a time of day.
    Instant,
    /// A date alone.
    Day,
    /// A month, a quarter or a year, by its number of months.
    Months(i8),
}

/// A reading of a wall clock or a calendar.
#[derive(Debug, Clone, PartialEq)]
pub struct Civil {
    /// Where the written period starts.
    pub start: DateTime,
    /// How long it is.
    pub precision: Precision,
    /// The zone or offset that was written with it.
    pub zone: Option<TimeZone>,
}

/// The zone with this IANA name: the system's, which is kept up to date, or else the bundled one.
pub fn zone(name: &str) -> Result<TimeZone> {
    let found = without_fork(|| TimeZone::get(name).or_else(|_| TimeZoneDatabase::bundled().get(name)));
    found.map_err(|_| invalid!("{name:?} is not a time zone; use an IANA name such as Europe/Berlin"))
}

/// The instant of a timestamp, or an error if it is out of range.
pub fn instant(timestamp: Timestamp) -> Result<Time> {
    Time::checked(timestamp.as_nanosecond())
}

/// `2024`, `2024-01`, `2024M01`, `2024Q1`, `2024-Q1` and `2024:Q1`.
fn months(text: &str) -> Option<Civil> {
    let number = |digits: &str| digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| digits.parse::<i16>().ok())?;
    let (year, rest) = text.split_at_checked(4)?;
    let period = rest.trim_start_matches(['-', ':', ' ', '/']);
    let (month, length) = match (period.strip_prefix(['Q', 'q']), period.strip_prefix(['M', 'm'])) {
        _ if rest.is_empty() => (1, 12),
        (Some(quarter), _) => (number(quarter)?.checked_mul(3)? - 2, 3),
        (_, Some(month)) => (number(month)?, 1),
        _ if period.len() < rest.len() => (number(period)?, 1),
        _ => return None,
    };
    let start = Date::new(number(year)?, i8::try_from(month).ok()?, 1).ok()?;
    Some(Civil { start: start.into(), precision: Precision::Months(length), zone: None })
}

fn iso(text: &str) -> Option<Civil> {
    let pieces = Pieces::parse(text).ok()?;
    let annotated = match pieces.time_zone_annotation().map(|annotation| annotation.kind()) {
        Some(TimeZoneAnnotationKind::Named(name)) => Some(zone(name.as_str()).ok()?),
        Some(TimeZoneAnnotationKind::Offset(offset)) => Some(TimeZone::fixed(*offset)),
        _ => None,
    };
    Some(Civil {
        start: pieces.date().to_datetime(pieces.time().unwrap_or_default()),
        precision: if pieces.time().is_some() { Precision::Instant } else { Precision::Day },
        zone: pieces.to_numeric_offset().map(TimeZone::fixed).or(annotated),
    })
}

impl Civil {
    /// Reads the spellings that [`Period`] lists.
    pub fn recognise(text: &str) -> Option<Self> {
        let text = text.trim();
        let with_zone_name = || {
            let (time, name) = text.rsplit_once(' ')?;
            let civil = iso(time).filter(|civil| civil.zone.is_none())?;
            // Short names such as EST or CET are also zones' names, but people mean an offset by them.
            let zone = (name.contains('/') || name == "UTC" || name == "GMT").then(|| zone(name).ok())??;
            Some(Self { zone: Some(zone), ..civil })
        };
        if text.len() < 8 { months(text) } else { iso(text).or_else(|| months(text)).or_else(with_zone_name) }
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        Self::recognise(text).ok_or_else(|| {
            invalid!("{text:?} is not a time; write it like 2024-01-02, 2024-01-02T08:30Z, 2024-01 or 2024Q1")
        })
    }

    /// The period, in its own zone or else in this one. A clock time that the zone skips or repeats is an error.
    pub fn in_zone(&self, zone: &TimeZone) -> Result<Period> {
        let zone = self.zone.as_ref().unwrap_or(zone);
        let out_of_range = |_| invalid!("{} is outside the years 1677 to 2262; correct it or leave it out", self.start);
        let placed = zone.to_ambiguous_timestamp(self.start);
        let name = zone.iana_name().unwrap_or("its zone");
        let length = match (self.precision, placed.offset()) {
            (Precision::Day, _) => Span::new().days(1),
            (Precision::Months(months), _) => Span::new().months(months),
            (_, AmbiguousOffset::Unambiguous { .. }) => {
                return Ok(instant(placed.earlier().map_err(out_of_range)?)?.into());
            }
            (_, AmbiguousOffset::Gap { .. }) => {
                return Err(invalid!("{} does not exist in {name}: the clocks skip it; check the zone", self.start));
            }
            (_, AmbiguousOffset::Fold { before, after }) => {
                return Err(invalid!("{} occurs twice in {name}; add its offset, {before} or {after}", self.start));
            }
        };
        let start = instant(placed.compatible().map_err(out_of_range)?)?;
        let next = self.start.checked_add(length).and_then(|next| zone.to_timestamp(next)).map_err(out_of_range)?;
        let end = Time::from_nanos(i64::try_from(next.as_nanosecond() - 1).unwrap_or(i64::MAX));
        Ok(Period { start, end, precision: self.precision })
    }
}
