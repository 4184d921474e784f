//! Times as they are written, before a zone places them.

use jiff::civil::{Date, DateTime};
use jiff::fmt::temporal::{Pieces, TimeZoneAnnotationKind};
use jiff::tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase};
use jiff::{Span, Timestamp, ZonedDateTime};

use super::{Period, Time, outside_the_years};
use crate::process::without_fork;
use crate::{Error, Result};

/// Anything shorter can only be a month, a quarter or a year.
const SHORTEST_DATE: &str = "20240102";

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
    let find = || TimeZone::get(name).or_else(|_| TimeZoneDatabase::bundled().get(name));
    without_fork(find).map_err(|_| {
        invalid!("{name:?} is not a time zone; use an IANA name such as Europe/Berlin")
    })
}

/// The instant of a timestamp, or an error if it is out of range.
pub(crate) fn instant(timestamp: Timestamp) -> Result<Time> {
    Time::checked(timestamp.as_nanosecond())
}

impl Civil {
    /// Reads the spellings that [`Period`] lists.
    pub fn recognise(text: &str) -> Option<Self> {
        let text = text.trim();
        if text.len() < SHORTEST_DATE.len() {
            return months(text);
        }
        iso(text)
            .or_else(|| months(text))
            .or_else(|| iso_with_zone_name(text))
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        Self::recognise(text).ok_or_else(|| {
            invalid!(
                "{text:?} is not a time; write it like 2024-01-02, 2024-01-02T08:30Z, 2024-01 \
                 or 2024Q1"
            )
        })
    }

    /// Its start, if it was written with a zone or an offset that differs from UTC.
    pub fn with_offset(&self) -> Option<ZonedDateTime> {
        let start = self.start.to_zoned_datetime(self.zone.clone()?).ok()?;
        (!start.offset().is_zero()).then_some(start)
    }

    /// The period, in its own zone or else in this one. A clock time that the zone skips or repeats
    /// is an error.
    pub fn in_zone(&self, zone: &TimeZone) -> Result<Period> {
        let zone = self.zone.as_ref().unwrap_or(zone);
        match self.precision {
            Precision::Instant => Ok(self.clock_time_in(zone)?.into()),
            Precision::Day => self.period_in(zone, Span::new().days(1)),
            Precision::Months(months) => self.period_in(zone, Span::new().months(months)),
        }
    }

    fn clock_time_in(&self, zone: &TimeZone) -> Result<Time> {
        let clock = self.start;
        let placed = zone.to_ambiguous_timestamp(clock);
        let name = zone.iana_name().unwrap_or("its zone");
        match placed.offset() {
            AmbiguousOffset::Unambiguous { .. } => {
                instant(placed.earlier().map_err(|_| self.out_of_range())?)
            }
            AmbiguousOffset::Gap { .. } => Err(invalid!(
                "{clock} does not exist in {name}: the clocks skip it; check the zone"
            )),
            AmbiguousOffset::Fold { before, after } => Err(invalid!(
                "{clock} occurs twice in {name}; add its offset, {before} or {after}"
            )),
        }
    }

    fn period_in(&self, zone: &TimeZone, length: Span) -> Result<Period> {
        let out_of_range = |_| self.out_of_range();
        let placed = zone.to_ambiguous_timestamp(self.start);
        let start = instant(placed.compatible().map_err(out_of_range)?)?;
        let next_start = self.start.checked_add(length).map_err(out_of_range)?;
        let next_start = zone.to_timestamp(next_start).map_err(out_of_range)?;
        let end = i64::try_from(next_start.as_nanosecond() - 1).unwrap_or(i64::MAX);
        Ok(Period {
            start,
            end: Time::from_nanos(end),
            precision: self.precision,
        })
    }

    fn out_of_range(&self) -> Error {
        outside_the_years(self.start)
    }

    /// The period of `length` months from the start of a month.
    fn of_months(year: i16, first_month: i16, length: i8) -> Option<Self> {
        let first_month = i8::try_from(first_month).ok()?;
        let start = Date::new(year, first_month, 1).ok()?;
        Some(Self {
            start: start.into(),
            precision: Precision::Months(length),
            zone: None,
        })
    }
}

/// `2024`, `2024-01`, `2024M01`, `2024Q1`, `2024-Q1` and `2024:Q1`.
fn months(text: &str) -> Option<Civil> {
    let (year, rest) = text.split_at_checked(4)?;
    let year = number(year)?;
    if rest.is_empty() {
        return Civil::of_months(year, 1, 12);
    }
    let period = rest.trim_start_matches(['-', ':', ' ', '/']);
    if let Some(quarter) = period.strip_prefix(['Q', 'q']) {
        let last_month = number(quarter)?.checked_mul(3)?;
        return Civil::of_months(year, last_month - 2, 3);
    }
    let has_separator = period.len() < rest.len();
    let month = match period.strip_prefix(['M', 'm']) {
        Some(month) => month,
        None if has_separator => period,
        None => return None,
    };
    Civil::of_months(year, number(month)?, 1)
}

/// Digits alone, without a sign.
fn number(digits: &str) -> Option<i16> {
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    digits.parse().ok()
}

/// A date or a time as ISO 8601 has it. An offset counts before a zone in brackets.
fn iso(text: &str) -> Option<Civil> {
    let pieces = Pieces::parse(text).ok()?;
    let annotation = pieces.time_zone_annotation();
    let annotated_zone = match annotation.map(|annotation| annotation.kind()) {
        Some(TimeZoneAnnotationKind::Named(name)) => Some(zone(name.as_str()).ok()?),
        Some(TimeZoneAnnotationKind::Offset(offset)) => Some(TimeZone::fixed(*offset)),
        _ => None,
    };
    let offset = pieces.to_numeric_offset().map(TimeZone::fixed);
    let precision = match pieces.time() {
        Some(_) => Precision::Instant,
        None => Precision::Day,
    };
    Some(Civil {
        start: pieces.date().to_datetime(pieces.time().unwrap_or_default()),
        precision,
        zone: offset.or(annotated_zone),
    })
}

/// `2024-01-02 08:30 Europe/Berlin`.
fn iso_with_zone_name(text: &str) -> Option<Civil> {
    let (time, name) = text.rsplit_once(' ')?;
    let mut civil = iso(time)?;
    // Short names such as EST or CET are also zones' names, but people mean an offset by them.
    let is_zone_name = name.contains('/') || name == "UTC" || name == "GMT";
    if civil.zone.is_some() || !is_zone_name {
        return None;
    }
    civil.zone = Some(zone(name).ok()?);
    Some(civil)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn months_quarters_and_years_are_recognised() {
        assert_eq!(Civil::recognise("2024"), Civil::of_months(2024, 1, 12));
        assert_eq!(Civil::recognise("2024:Q3"), Civil::of_months(2024, 7, 3));
        assert_eq!(Civil::recognise("2024M02"), Civil::of_months(2024, 2, 1));
        assert_eq!(Civil::recognise(" 2024-02 "), Civil::of_months(2024, 2, 1));
    }

    #[test]
    fn doubtful_spellings_are_refused() {
        for text in ["202402", "2024Q5", "2024-+2", "2024-01-02 08:30 CET"] {
            assert_eq!(Civil::recognise(text), None, "{text}");
        }
    }

    #[test]
    fn a_clock_time_that_is_skipped_or_repeated_is_an_error() {
        let error = |text| Period::parse_in(text, "Europe/Berlin").unwrap_err();
        assert!(
            error("2024-03-31 02:30")
                .message()
                .contains("the clocks skip it")
        );
        assert!(error("2024-10-27 02:30").message().contains("occurs twice"));
    }
}
