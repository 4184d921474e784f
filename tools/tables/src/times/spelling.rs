//! One time as people write it, beyond the spellings that the engine reads itself.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use vintagedb::internals::{Civil, Precision};

/// Which of the first two numbers in `01/02/2024` is the day.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Zone marks, with their hours east of UTC. The three-letter ones are read the European and North American way.
const ZONE_MARKS: [(&str, i8); 20] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("wet", 0),
    ("west", 1),
    ("bst", 1),
    ("cet", 1),
    ("cest", 2),
    ("mez", 1),
    ("mesz", 2),
    ("eet", 2),
    ("eest", 3),
    ("est", -5),
    ("edt", -4),
    ("cst", -6),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
];

fn named(names: &[&str], word: &str) -> Option<usize> {
    names.iter().position(|name| word.len() >= 3 && name.starts_with(word))
}

fn digits<T: std::str::FromStr>(word: &str) -> Option<T> {
    word.bytes().all(|byte| byte.is_ascii_digit()).then(|| word.parse().ok())?
}

/// A date from its words, and how long a period it is. A year has four digits: two would leave the century open.
fn date(words: &[&str], order: Order) -> Option<(Date, Precision)> {
    let year = |word: &str| digits::<i16>(word).filter(|_| word.len() == 4);
    let month = |word: &str| named(&MONTHS, word).map(|at| at as i8 + 1);
    let day = |word: &str| {
        digits::<i8>(["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word))
    };
    let months = |year, month, length| Some((Date::new(year, month, 1).ok()?, Precision::Months(length)));
    let (year, month, day) = match *words {
        [first, second] => {
            let (year, other) = year(first).map(|year| (year, second)).or_else(|| Some((year(second)?, first)))?;
            return match other.strip_prefix('q').and_then(digits::<i8>) {
                Some(quarter) => months(year, quarter.checked_mul(3)? - 2, 3),
                None => months(year, month(other).or_else(|| digits(other))?, 1),
            };
        }
        [first, second, third] if first.len() == 4 && year(first).is_some() => {
            (year(first)?, month(second).or_else(|| digits(second))?, day(third)?)
        }
        [first, second, third] => match (month(first), month(second), order) {
            (Some(month), ..) => (year(third)?, month, day(second)?),
            (_, Some(month), _) => (year(third)?, month, day(first)?),
            (.., Order::DayFirst) => (year(third)?, digits(second)?, digits(first)?),
            (.., Order::MonthFirst) => (year(third)?, digits(first)?, digits(second)?),
        },
        _ => return None,
    };
    Some((Date::new(year, month, day).ok()?, Precision::Day))
}

/// `6`, `6:30` or `06:30:15.5`, and whether it is the `24:00` that ends a day.
pub(crate) fn clock(word: &str, after_noon: Option<bool>) -> Option<(Time, bool)> {
    let (hour, rest) = word.split_once(':').unwrap_or((word, "00"));
    let hour = match (digits::<i8>(hour)?, after_noon) {
        (hour @ 1..=12, Some(after_noon)) => hour % 12 + if after_noon { 12 } else { 0 },
        (hour, None) => hour,
        _ => return None,
    };
    let time: Time = format!("{:02}:{rest}", if hour == 24 { 0 } else { hour }).parse().ok()?;
    (hour != 24 || time == Time::midnight()).then_some((time, hour == 24))
}

fn zone_mark(word: &str) -> Option<TimeZone> {
    let hours = ZONE_MARKS.iter().find(|(mark, _)| *mark == word).map(|(_, hours)| Offset::constant(*hours));
    let offset = word.trim_start_matches("utc").trim_start_matches("gmt");
    let written = || strtime::parse("%z", offset).or_else(|_| strtime::parse("%:::z", offset)).ok()?.offset();
    hours.or_else(written).map(TimeZone::fixed)
}

fn lenient(cell: &str, order: Order) -> Option<Civil> {
    let lower =
        cell.to_lowercase().replace("a.m.", "am").replace("p.m.", "pm").replace("am", " am").replace("pm", " pm");
    let mut words: Vec<&str> =
        lower.split([' ', ',', '(', ')', '\u{a0}', '\u{202f}']).filter(|word| !word.is_empty()).collect();
    words.retain(|word| named(&WEEKDAYS, word).is_none());
    let mut zone = words.pop_if(|word| zone_mark(word).is_some()).and_then(zone_mark);
    let after_noon = words.pop_if(|word| matches!(*word, "am" | "pm")).map(|word| word == "pm");
    // ISO's T, before a clock time that ISO refuses.
    if let [only] = words[..]
        && let Some((date, time)) = only.split_once('t').filter(|(date, _)| date.len() == 10)
    {
        words = vec![date, time];
    }
    let time = match words.pop_if(|word| word.contains(':') || after_noon.is_some()) {
        Some(word) => {
            let (time, offset) = word.split_at(word.find(['+', '-', 'z']).unwrap_or(word.len()));
            if !offset.is_empty() {
                zone = Some(zone_mark(offset)?);
            }
            Some(clock(time, after_noon)?)
        }
        None => None,
    };
    let parts: Vec<&str> =
        words.iter().flat_map(|word| word.split(['/', '.', '-'])).filter(|part| !part.is_empty()).collect();
    // 12.2024 and 1 2024 are as likely to be numbers.
    if parts.len() == 2 && !cell.contains(|letter: char| letter.is_alphabetic() || letter == '/') {
        return None;
    }
    match (date(&parts, order)?, time) {
        ((date, precision), None) => Some(Civil { start: date.into(), precision, zone }),
        ((date, Precision::Day), Some((time, is_next_day))) => {
            let date = if is_next_day { date.tomorrow().ok()? } else { date };
            Some(Civil { start: date.to_datetime(time), precision: Precision::Instant, zone })
        }
        _ => None,
    }
}

/// The start of `DATE 10:00-11:00`, where what follows the dash could be a period's end. It could also be an
/// offset from UTC, which only the column's other cells tell.
pub(crate) fn interval_start(cell: &str) -> Option<&str> {
    let (start, end) = cell.rsplit_once(['-', '\u{2013}']).filter(|(_, end)| end.len() == 5)?;
    let (from, to) =
        (clock(start.rsplit_once(' ').filter(|(_, time)| time.len() <= 5)?.1, None)?.0, clock(end, None)?.0);
    [15, 30, 60].contains(&to.duration_since(from).as_mins().rem_euclid(24 * 60)).then_some(start)
}

/// The time in a cell. Of an interval `A - B` it is the start.
pub(crate) fn parse(cell: &str, order: Order) -> Option<Civil> {
    /// No time is spelled longer, and long text should not be searched for one.
    const LONGEST: usize = 100;
    let cell = Some(cell.trim()).filter(|cell| cell.len() <= LONGEST)?;
    let one = |cell: &str| Civil::recognise(cell).or_else(|| lenient(cell, order));
    one(cell).or_else(|| one(cell.split_once(" - ").or(cell.split_once(" \u{2013} "))?.0))
}

/// Whether a cell is a time on its face. A bare number is not, though it may be a year.
pub(crate) fn could_be_time(cell: &str) -> bool {
    !crate::numbers::could_be_number(cell)
        && [Order::DayFirst, Order::MonthFirst]
            .iter()
            .any(|order| parse(interval_start(cell).unwrap_or(cell), *order).is_some())
}
