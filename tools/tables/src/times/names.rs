//! The time in the name of a file or a column: `gdp_2024-01-25.csv`, `GDP_20240125`, `ROUTPUT09Q1`.

use std::ops::Range;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use vintagedb::Result;
use vintagedb::internals::{Civil, Precision};

use super::date_format::DateFormat;
use super::numbered::Numbered;
use crate::Reading;
use crate::numbers::is_digits;

/// Other numbers in a name are not taken for years.
const YEARS: Range<i16> = 1900..2200;

/// The as_of that a name holds.
pub struct NamedTime {
    pub civil: Civil,
    /// The name without it.
    pub rest: String,
}

fn is_digit(letter: char) -> bool {
    letter.is_ascii_digit()
}

/// A year of two digits is the last one that is not in the future.
fn latest_year_ending_in(two_digits: i16) -> i16 {
    let now = TimeZone::UTC.to_datetime(Timestamp::now()).year();
    now - (now - two_digits).rem_euclid(100)
}

/// Reads a time from a name. To try a reading that may fail, read from a copy.
#[derive(Clone, Copy)]
struct Scanner<'a> {
    rest: &'a str,
}

impl Scanner<'_> {
    fn number(&mut self, len: usize) -> Option<i16> {
        let (digits, rest) = self.rest.split_at_checked(len)?;
        if !is_digits(digits) {
            return None;
        }
        self.rest = rest;
        digits.parse().ok()
    }

    /// Passes over one of these marks, and tells whether there was one.
    fn skip(&mut self, marks: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(|letter| marks.contains(letter)) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Two digits, which may have one of these marks before them.
    fn two_digits_after(&mut self, marks: &str) -> Option<i8> {
        let mut ahead = *self;
        ahead.skip(marks);
        let number = ahead.number(2)?;
        *self = ahead;
        Some(number as i8)
    }

    fn is_at_digit(self) -> bool {
        self.rest.starts_with(is_digit)
    }

    /// Whether a number follows, which would be a part of the time that was not understood.
    fn goes_on(mut self) -> bool {
        self.skip("Tt_- .+:");
        self.is_at_digit()
    }

    fn next_word(self) -> String {
        let letters = self.rest.trim_start_matches(['_', '-', ' ']).chars();
        let word: String = letters.take_while(char::is_ascii_alphabetic).collect();
        word.to_lowercase()
    }

    fn date(&mut self) -> Option<Date> {
        let year = self.number(4).filter(|year| YEARS.contains(year))?;
        let month = self.two_digits_after("-_.")?;
        let day = self.two_digits_after("-_.")?;
        Date::new(year, month, day).ok()
    }

    /// Moves on only where there is one.
    fn time_of_day(&mut self) -> Option<Time> {
        let mut ahead = *self;
        let hour = ahead.two_digits_after("Tt_- ")?;
        let minute = ahead.two_digits_after(":-_.h");
        let second = if minute.is_some() {
            ahead.two_digits_after(":-_.")
        } else {
            None
        };
        let time = Time::new(hour, minute.unwrap_or(0), second.unwrap_or(0), 0).ok()?;
        if ahead.is_at_digit() {
            return None;
        }
        *self = ahead;
        Some(time)
    }

    /// A date, with a time of day and a Z if they follow.
    fn day(&mut self) -> Option<Civil> {
        let date = self.date()?;
        let Some(time) = self.time_of_day() else {
            if self.goes_on() {
                return None;
            }
            return Some(Civil {
                start: date.into(),
                precision: Precision::Day,
                zone: None,
            });
        };
        let is_utc = self.skip("Zz") || self.next_word() == "utc";
        if self.goes_on() || matches!(self.next_word().as_str(), "am" | "pm") {
            return None;
        }
        Some(Civil {
            start: date.to_datetime(time),
            precision: Precision::Instant,
            zone: is_utc.then_some(TimeZone::UTC),
        })
    }

    /// `2024Q1`, `24Q1`, `24M12` or `2024-12`.
    fn month_or_quarter(&mut self) -> Option<Civil> {
        let full_year = self.number(4);
        let year = match full_year {
            Some(year) => year,
            None => latest_year_ending_in(self.number(2)?),
        };
        let is_parted = self.skip(":-_");
        let is_quarter = self.skip("Qq");
        let month = if is_quarter {
            self.number(1)? * 3 - 2
        } else if self.skip("Mm") {
            self.number(2).or_else(|| self.number(1))?
        } else if is_parted && full_year.is_some() {
            self.unmarked_month()?
        } else {
            return None;
        };
        if self.goes_on() || !YEARS.contains(&year) {
            return None;
        }
        let start = Date::new(year, month as i8, 1).ok()?;
        let months = if is_quarter { 3 } else { 1 };
        Some(Civil {
            start: start.into(),
            precision: Precision::Months(months),
            zone: None,
        })
    }

    /// Two digits that start no word.
    fn unmarked_month(&mut self) -> Option<i16> {
        let month = self.number(2)?;
        if self.rest.starts_with(char::is_alphabetic) {
            None
        } else {
            Some(month)
        }
    }

    /// A time of any kind. Moves on only where there is one.
    fn time(&mut self) -> Option<Civil> {
        for read in [Self::day, Self::month_or_quarter] {
            let mut ahead = *self;
            if let Some(civil) = read(&mut ahead) {
                *self = ahead;
                return Some(civil);
            }
        }
        None
    }
}

/// A time that was found in a name.
struct Found<'a> {
    time: NamedTime,
    /// The letters of the name that spell it.
    text: &'a str,
}

impl<'a> Found<'a> {
    fn new(name: &'a str, place: Range<usize>, civil: Civil) -> Self {
        let without = [&name[..place.start], &name[place.end..]].concat();
        let rest = without.trim_matches(['_', '-', ' ', '.']).to_owned();
        Self {
            time: NamedTime { civil, rest },
            text: &name[place],
        }
    }
}

/// The one time that a name holds.
fn find(name: &str) -> Result<Found<'_>> {
    let mut found = Vec::new();
    let mut scanner = Scanner { rest: name };
    while let Some(first_digit) = scanner.rest.find(is_digit) {
        scanner.rest = &scanner.rest[first_digit..];
        let start = name.len() - scanner.rest.len();
        match scanner.time() {
            Some(civil) => {
                let end = name.len() - scanner.rest.len();
                found.push(Found::new(name, start..end, civil));
            }
            None => scanner.rest = scanner.rest.trim_start_matches(is_digit),
        }
    }
    match found.len() {
        1 => Ok(found.swap_remove(0)),
        0 => Err(invalid!(
            "the name {name:?} holds no time such as 2024-01-25, 20240125T1330 or 2024Q1"
        )),
        _ => Err(invalid!("the name {name:?} holds several times")),
    }
}

/// The as_of in a name that has this format, with or without its extension.
fn formatted(name: &str, format: DateFormat) -> Result<NamedTime> {
    let stem = name.split('.').next().unwrap_or(name);
    match format.parse(name).or_else(|_| format.parse(stem)) {
        Ok(stamp) => Ok(NamedTime {
            civil: stamp.into_as_of(),
            rest: String::new(),
        }),
        Err(cause) => Err(invalid!(
            "the name {name:?} does not fit the format {:?} ({cause})",
            format.0
        )),
    }
}

impl Reading {
    /// The as_of that a name holds, with a care for names that may mean another time than they
    /// seem to. `format` is that of the whole name, in strftime notation.
    pub fn as_of_in_name(&self, name: &str, format: Option<&str>) -> Result<NamedTime> {
        if let Some(format) = format {
            return formatted(name, DateFormat(format));
        }
        let found = find(name)?;
        self.check_against_date_format(name, &found)?;
        if Numbered::parse(found.text).is_some_and(|period| period.could_be_quarter_alone()) {
            let warning = format!(
                "{:?} in the name {name:?} is read as a month; \
                 if it is a quarter, give the name's FORMAT, with %Y:%q in it",
                found.text
            );
            self.warnings.add("quarters in names", warning);
        }
        Ok(found.time)
    }

    /// `--date-format` is for cells. Where it would give a name another time of about that year,
    /// either may be meant.
    fn check_against_date_format(&self, name: &str, found: &Found) -> Result<()> {
        let Some(stamp) = self.formatted(found.text) else {
            return Ok(());
        };
        let by_format = &stamp.civil;
        let by_iso = &found.time.civil;
        let is_near = by_format.start.year().abs_diff(by_iso.start.year()) <= 1;
        let is_same = by_format.start == by_iso.start && by_format.precision == by_iso.precision;
        if is_near && !is_same {
            return Err(invalid!(
                "--date-format is for cells, and would read {:?} in the name {name:?} \
                 otherwise than ISO does",
                found.text
            ));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::refusal;

    #[test]
    fn a_name_gives_its_time_and_the_rest() -> Result<()> {
        for (name, start, rest) in [
            ("GDP_20240125", "2024-01-25T00:00:00", "GDP"),
            ("2024-01-25T1330Z_v2", "2024-01-25T13:30:00", "v2"),
            ("ROUTPUT09Q2", "2009-04-01T00:00:00", "ROUTPUT"),
            ("m2_2024-12", "2024-12-01T00:00:00", "m2"),
        ] {
            let time = find(name)?.time;
            assert_eq!(time.civil.start.to_string(), start);
            assert_eq!(time.rest, rest);
        }
        Ok(())
    }

    #[test]
    fn a_name_needs_just_one_time() {
        assert!(refusal(find("gdp_12345")).contains("holds no time"));
        assert!(refusal(find("2024Q1_to_2024Q2")).contains("several times"));
    }
}
