//! Times in a layout that the user states, in strftime notation.

use std::fmt::Display;

use jiff::civil::{Time, Weekday};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ToSpan};
use vintagedb::internals::{self, Civil, Precision};
use vintagedb::{Error, Result};

const FINER_THAN_QUARTERS: [&str; 6] = ["%m", "%b", "%B", "%d", "%F", "%j"];
/// Each way in which a time that has a type is spelled as text.
const TYPED_SPELLINGS: [&str; 3] = [
    "2024-01-02",
    "2024-01-02T03:04:05",
    "2024-01-02T03:04:05.000",
];

/// A layout such as `%d/%m/%y`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct DateFormat<'a>(pub &'a str);

/// A time as a format reads it.
pub(crate) struct Stamp {
    pub civil: Civil,
    /// Whether it names a whole week. [`Precision`] has no word for that, so `civil` is the week's
    /// first day.
    pub is_week: bool,
}

impl Stamp {
    /// The time as an as_of. A week then means its last instant, as a month does.
    pub fn into_as_of(self) -> Civil {
        if !self.is_week {
            return self.civil;
        }
        let last_day = self.civil.start.date().saturating_add(6.days());
        Civil {
            start: last_day.to_datetime(Time::MAX),
            precision: Precision::Instant,
            zone: self.civil.zone,
        }
    }
}

fn cause(error: impl Display) -> Error {
    invalid!(
        "{}",
        error
            .to_string()
            .trim_start_matches("strptime parsing failed: ")
    )
}

/// Seconds since 1970, with the fraction that `%.f` may have read.
fn epoch_time(seconds: Timestamp, fields: &BrokenDownTime) -> Result<Civil> {
    let nanos = i64::from(fields.subsec_nanosecond().unwrap_or(0));
    let sign = if seconds < Timestamp::UNIX_EPOCH {
        -1
    } else {
        1
    };
    let fraction = SignedDuration::from_nanos(sign * nanos);
    let start = Offset::UTC
        .to_datetime(seconds)
        .checked_add(fraction)
        .map_err(cause)?;
    Ok(Civil {
        start,
        precision: Precision::Instant,
        zone: Some(TimeZone::UTC),
    })
}

fn stated_zone(fields: &BrokenDownTime) -> Result<Option<TimeZone>> {
    match fields.offset() {
        Some(offset) => Ok(Some(TimeZone::fixed(offset))),
        None => fields.iana_time_zone().map(internals::zone).transpose(),
    }
}

fn has_day(fields: &BrokenDownTime) -> bool {
    fields.day().is_some() || fields.day_of_year().is_some()
}

/// The day on which the week starts, if the fields tell the time by a week's number.
fn first_weekday(fields: &BrokenDownTime) -> Result<Option<Weekday>> {
    if has_day(fields) {
        return Ok(None);
    }
    if fields.iso_week().is_some() && fields.iso_week_year().is_none() {
        return Err(invalid!("the year of an ISO week %V is %G"));
    }
    if fields.iso_week().is_some() || fields.monday_based_week().is_some() {
        return Ok(Some(Weekday::Monday));
    }
    Ok(fields.sunday_based_week().map(|_| Weekday::Sunday))
}

/// Turns the number that was read as a month into the first day of that quarter.
fn start_quarter(fields: &mut BrokenDownTime) -> Result<Precision> {
    let Some(quarter @ ..=4) = fields.month() else {
        return Err(invalid!("a quarter is 1 to 4"));
    };
    fields.set_month(Some(quarter * 3 - 2)).map_err(cause)?;
    fields.set_day(Some(1)).map_err(cause)?;
    Ok(Precision::Months(3))
}

/// Fills in the first day of a month or a year.
fn start_month_or_year(fields: &mut BrokenDownTime) -> Result<Precision> {
    let months = if fields.month().is_some() { 1 } else { 12 };
    fields
        .set_month(fields.month().or(Some(1)))
        .map_err(cause)?;
    fields.set_day(Some(1)).map_err(cause)?;
    Ok(Precision::Months(months))
}

impl DateFormat<'_> {
    /// Whether the format has a directive such as `%q`. `%%` is a percent sign, and starts none.
    fn has(self, directive: &str) -> bool {
        self.0.contains(directive)
            && self
                .0
                .split("%%")
                .any(|stretch| stretch.contains(directive))
    }

    /// jiff writes quarters and does not read them, so a quarter's number is read as a month's.
    fn fields(self, text: &str) -> Result<BrokenDownTime> {
        if !self.has("%q") {
            return strtime::parse(self.0, text).map_err(cause);
        }
        let stretches: Vec<String> = self
            .0
            .split("%%")
            .map(|stretch| stretch.replace("%q", "%m"))
            .collect();
        let with_months = stretches.join("%%");
        strtime::parse(with_months, text)
            .map_err(|_| invalid!("it is not a year and a quarter in that layout"))
    }

    /// The time in a text, or the reason why it does not fit.
    pub fn parse(self, text: &str) -> Result<Stamp> {
        let mut fields = self.fields(text.trim())?;
        if let Some(seconds) = fields.timestamp() {
            return Ok(Stamp {
                civil: epoch_time(seconds, &fields)?,
                is_week: false,
            });
        }
        if self.has("%q") && FINER_THAN_QUARTERS.into_iter().any(|finer| self.has(finer)) {
            return Err(invalid!("a quarter %q goes with a year alone"));
        }
        let first_weekday = first_weekday(&fields)?;
        let is_week = first_weekday.is_some() && fields.weekday().is_none();
        if is_week {
            fields.set_weekday(first_weekday);
        }
        let precision = if self.has("%q") {
            start_quarter(&mut fields)?
        } else if !has_day(&fields) && first_weekday.is_none() {
            start_month_or_year(&mut fields)?
        } else if fields.hour().is_some() {
            Precision::Instant
        } else {
            Precision::Day
        };
        let start = fields.to_datetime().map_err(cause)?;
        let zone = stated_zone(&fields)?;
        let civil = Civil {
            start,
            precision,
            zone,
        };
        Ok(Stamp { civil, is_week })
    }

    /// The ISO reading of a text that does not fit, so that ISO columns can stand beside others. A
    /// text that has the format's layout and only wrong numbers has none: under `%Y-%d-%m`,
    /// `2024-01-13` is a mistake.
    pub fn iso_instead(self, text: &str) -> Option<Civil> {
        let civil = Civil::recognise(text)?;
        let with_harmless_numbers = text
            .trim()
            .replace(|letter: char| letter.is_ascii_digit(), "1");
        let has_the_layout = self.fields(&with_harmless_numbers).is_ok();
        if has_the_layout { None } else { Some(civil) }
    }

    fn misreads(self, iso: &str) -> bool {
        self.parse(iso)
            .is_ok_and(|stamp| Some(stamp.civil) != Civil::recognise(iso))
    }

    /// Times that have a type are spelled in ISO where they stand among text. Refuses a format
    /// that would misread those.
    pub fn check_beside_typed_times(self) -> Result<()> {
        if TYPED_SPELLINGS.into_iter().any(|iso| self.misreads(iso)) {
            return Err(invalid!(
                "some times have a type already, and --date-format {:?} would read them as other \
                 times; leave it out, or save them as text",
                self.0
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_is_read_as_its_start() -> Result<()> {
        let quarter = DateFormat("%Y:%q").parse("2024:02")?.civil;
        assert_eq!(quarter.start.to_string(), "2024-04-01T00:00:00");
        assert_eq!(quarter.precision, Precision::Months(3));
        let week = DateFormat("%G-%V").parse("2024-02")?;
        assert_eq!(week.civil.start.to_string(), "2024-01-08T00:00:00");
        assert_eq!(
            week.into_as_of().start.to_string(),
            "2024-01-14T23:59:59.999999999"
        );
        Ok(())
    }

    #[test]
    fn iso_is_read_only_where_the_layout_is_another() {
        assert!(DateFormat("%d/%m/%y").iso_instead("2024-01-13").is_some());
        assert!(DateFormat("%Y-%d-%m").iso_instead("2024-01-13").is_none());
        assert!(DateFormat("%Y-%d-%m").check_beside_typed_times().is_err());
    }
}
