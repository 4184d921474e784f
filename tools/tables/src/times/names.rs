//! The time in the name of a file or a column: `gdp_2024-01-25.csv`, `GDP_20240125`, `ROUTPUT09Q1`.

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use vintagedb::Result;
use vintagedb::internals::{Civil, Precision};

use super::date_format::DateFormat;
use super::numbered::Numbered;
use crate::Reading;

/// What is left of a name while a time is read from it.
#[derive(Clone, Copy)]
struct Rest<'a>(&'a str);

impl Rest<'_> {
    fn number(&mut self, len: usize) -> Option<i16> {
        let (digits, rest) =
            self.0.split_at_checked(len).filter(|(digits, _)| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
        self.0 = rest;
        digits.parse().ok()
    }

    fn skip(&mut self, marks: &str) -> bool {
        self.0.strip_prefix(|letter| marks.contains(letter)).map(|rest| self.0 = rest).is_some()
    }

    fn after(&mut self, marks: &str, len: usize) -> Option<i8> {
        let mut rest = *self;
        rest.skip(marks);
        rest.number(len).map(|number| number as i8).inspect(|_| *self = rest)
    }

    fn has_digit(self) -> bool {
        self.0.starts_with(|letter: char| letter.is_ascii_digit())
    }

    /// Whether a number follows, which would be a part of the time that was not understood.
    fn goes_on(mut self) -> bool {
        self.skip("Tt_- .+:");
        self.has_digit()
    }

    fn next_word(self) -> String {
        self.0
            .trim_start_matches(['_', '-', ' '])
            .chars()
            .take_while(char::is_ascii_alphabetic)
            .collect::<String>()
            .to_lowercase()
    }

    /// A date, with a time of day and a Z if they follow.
    fn day(mut self) -> Option<(Civil, Self)> {
        let year = self.number(4).filter(|year| (1900..2200).contains(year))?;
        let date = Date::new(year, self.after("-_.", 2)?, self.after("-_.", 2)?).ok()?;
        let mut clock = self;
        let time = clock.after("Tt_- ", 2).and_then(|hour| {
            let minute = clock.after(":-_.h", 2);
            let second = minute.and_then(|_| clock.after(":-_.", 2));
            Time::new(hour, minute.unwrap_or(0), second.unwrap_or(0), 0).ok().filter(|_| !clock.has_digit())
        });
        let Some(time) = time else {
            return (!self.goes_on())
                .then_some((Civil { start: date.into(), precision: Precision::Day, zone: None }, self));
        };
        let is_utc = clock.skip("Zz") || clock.next_word() == "utc";
        if clock.goes_on() || ["am", "pm"].contains(&&*clock.next_word()) {
            return None;
        }
        let zone = is_utc.then_some(TimeZone::UTC);
        Some((Civil { start: date.to_datetime(time), precision: Precision::Instant, zone }, clock))
    }

    /// `2024Q1`, `24Q1`, `24M12` or `2024-12`. A year of two digits is the last one that is not in the future.
    fn months(mut self) -> Option<(Civil, Self)> {
        let (now, full) = (TimeZone::UTC.to_datetime(jiff::Timestamp::now()).year(), self.number(4));
        let year = full.or_else(|| self.number(2).map(|year| now - (now - year).rem_euclid(100)))?;
        let is_parted = self.skip(":-_");
        let (month, length) = match () {
            _ if self.skip("Qq") => (self.number(1)? * 3 - 2, 3),
            _ if self.skip("Mm") => (self.number(2).or_else(|| self.number(1))?, 1),
            _ => (
                self.number(2).filter(|_| is_parted && full.is_some() && !self.0.starts_with(char::is_alphabetic))?,
                1,
            ),
        };
        let start =
            Date::new(year, month as i8, 1).ok().filter(|_| !self.goes_on() && (1900..2200).contains(&year))?.into();
        Some((Civil { start, precision: Precision::Months(length), zone: None }, self))
    }
}

/// A time that was found in a name.
struct Found<'a> {
    civil: Civil,
    /// The part of the name that spells it.
    text: &'a str,
    /// The name without that part.
    rest: String,
}

/// The as_of in a name that has this format, with or without its extension.
fn formatted(name: &str, format: DateFormat) -> Result<Civil> {
    let stem = name.split('.').next().unwrap_or(name);
    match format.parse(name).or_else(|_| format.parse(stem)) {
        Ok(stamp) => Ok(stamp.into_as_of()),
        Err(cause) => Err(invalid!("the name {name:?} does not fit the format {:?} ({cause})", format.0)),
    }
}

/// The one time that a name holds.
fn find(name: &str) -> Result<Found<'_>> {
    let (mut found, mut rest) = (Vec::new(), name);
    while let Some(start) = rest.find(|letter: char| letter.is_ascii_digit()) {
        let here = Rest(&rest[start..]);
        rest = match here.day().or_else(|| here.months()) {
            Some((civil, after)) => {
                let without = format!("{}{}", &name[..name.len() - here.0.len()], after.0);
                let text = &here.0[..here.0.len() - after.0.len()];
                found.push(Found { civil, text, rest: without.trim_matches(['_', '-', ' ', '.']).to_owned() });
                after.0
            }
            None => here.0.trim_start_matches(|letter: char| letter.is_ascii_digit()),
        };
    }
    match found.len() {
        1 => Ok(found.swap_remove(0)),
        0 => Err(invalid!("the name {name:?} holds no time such as 2024-01-25, 20240125T1330 or 2024Q1")),
        _ => Err(invalid!("the name {name:?} holds several times")),
    }
}

/// The as_of that a name holds, and the name without it. `format` is that of the whole name, in strftime notation.
pub fn in_name(name: &str, format: Option<&str>) -> Result<(Civil, String)> {
    match format {
        Some(format) => Ok((formatted(name, DateFormat(format))?, String::new())),
        None => find(name).map(|found| (found.civil, found.rest)),
    }
}

impl Reading {
    /// As [`in_name`], with a care for names that may mean another time than they seem to.
    pub fn as_of_in_name(&self, name: &str, format: Option<&str>) -> Result<(Civil, String)> {
        if format.is_some() {
            return in_name(name, format);
        }
        let found = find(name)?;
        self.check_against_date_format(name, &found)?;
        if Numbered::parse(found.text).is_some_and(|period| period.could_be_quarter_alone()) {
            let warning = format!(
                "{:?} in the name {name:?} is read as a month; if it is a quarter, give the name's FORMAT, with %Y:%q in it",
                found.text
            );
            self.warnings.add("quarters in names", warning);
        }
        Ok((found.civil, found.rest))
    }

    /// `--date-format` is for cells. Where it would give a name another time of about that year, either may be meant.
    fn check_against_date_format(&self, name: &str, found: &Found) -> Result<()> {
        let Some(stamp) = self.formatted(found.text) else { return Ok(()) };
        let is_near = stamp.civil.start.year().abs_diff(found.civil.start.year()) <= 1;
        let is_same = stamp.civil.start == found.civil.start && stamp.civil.precision == found.civil.precision;
        if is_near && !is_same {
            return Err(invalid!(
                "--date-format is for cells, and would read {:?} in the name {name:?} otherwise than ISO does",
                found.text
            ));
        }
        Ok(())
    }
}
