//! One time as people write it, beyond the spellings that the engine reads itself.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use vintagedb::internals::{Civil, Precision};

use crate::numbers::{could_be_number, is_digits};

/// Which of the first two numbers in `01/02/2024` is the day.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    DayFirst,
    MonthFirst,
}

#[derive(Clone, Copy)]
pub(super) enum HalfDay {
    BeforeNoon,
    AfterNoon,
}

impl HalfDay {
    fn named(word: &str) -> Option<Self> {
        match word {
            "am" => Some(Self::BeforeNoon),
            "pm" => Some(Self::AfterNoon),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct ClockTime {
    pub time: Time,
    /// Whether it is the `24:00` that ends a day.
    pub ends_day: bool,
}

impl ClockTime {
    pub fn on(self, date: Date) -> Result<DateTime, jiff::Error> {
        let date = if self.ends_day {
            date.tomorrow()?
        } else {
            date
        };
        Ok(date.to_datetime(self.time))
    }
}

/// What stands between the start and the end of an interval.
pub(super) const DASHES: [char; 2] = ['-', '\u{2013}'];
const BETWEEN_WORDS: [char; 6] = [' ', ',', '(', ')', '\u{a0}', '\u{202f}'];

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
const WEEKDAYS: [&str; 7] = [
    "monday",
    "tuesday",
    "wednesday",
    "thursday",
    "friday",
    "saturday",
    "sunday",
];

/// Zone marks, with their hours east of UTC. The three-letter ones are read the European and North
/// American way.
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

/// The place of the name that a word spells, in full or by three letters or more.
fn named(names: &[&str], word: &str) -> Option<usize> {
    names
        .iter()
        .position(|name| word.len() >= 3 && name.starts_with(word))
}

fn digits<T: std::str::FromStr>(word: &str) -> Option<T> {
    if is_digits(word) {
        word.parse().ok()
    } else {
        None
    }
}

/// A year has four digits: two would leave the century open.
fn year(word: &str) -> Option<i16> {
    if word.len() == 4 { digits(word) } else { None }
}

pub(super) fn named_month(word: &str) -> Option<i8> {
    named(&MONTHS, word).map(|at| at as i8 + 1)
}

fn month(word: &str) -> Option<i8> {
    named_month(word).or_else(|| digits(word))
}

/// `5` or `5th`.
fn day(word: &str) -> Option<i8> {
    let endings = ["st", "nd", "rd", "th"];
    let number = endings.iter().find_map(|ending| word.strip_suffix(ending));
    digits(number.unwrap_or(word))
}

/// A month or a quarter, with its year before or after it.
fn month_or_quarter(first: &str, second: &str, zone: Option<TimeZone>) -> Option<Civil> {
    let is_year_first = year(first).is_some();
    let year = year(if is_year_first { first } else { second })?;
    let period = if is_year_first { second } else { first };
    let quarter = period.strip_prefix('q').and_then(digits::<i8>);
    let first_month = match quarter {
        Some(quarter) => quarter.checked_mul(3)? - 2,
        None => month(period)?,
    };
    let months = if quarter.is_some() { 3 } else { 1 };
    let start = Date::new(year, first_month, 1).ok()?;
    Some(Civil {
        start: start.into(),
        precision: Precision::Months(months),
        zone,
    })
}

fn date([first, second, third]: [&str; 3], order: Order) -> Option<Date> {
    if let Some(year) = year(first) {
        return Date::new(year, month(second)?, day(third)?).ok();
    }
    let year = year(third)?;
    if let Some(month) = named_month(first) {
        return Date::new(year, month, day(second)?).ok();
    }
    if let Some(month) = named_month(second) {
        return Date::new(year, month, day(first)?).ok();
    }
    match order {
        Order::DayFirst => Date::new(year, digits(second)?, digits(first)?).ok(),
        Order::MonthFirst => Date::new(year, digits(first)?, digits(second)?).ok(),
    }
}

/// `6`, `6:30` or `06:30:15.5`.
pub(super) fn clock(word: &str, half: Option<HalfDay>) -> Option<ClockTime> {
    let (hour, rest) = word.split_once(':').unwrap_or((word, "00"));
    let hour: i8 = digits(hour)?;
    let hour = match half {
        None => hour,
        Some(_) if !(1..=12).contains(&hour) => return None,
        Some(HalfDay::BeforeNoon) => hour % 12,
        Some(HalfDay::AfterNoon) => hour % 12 + 12,
    };
    let ends_day = hour == 24;
    let hour = if ends_day { 0 } else { hour };
    let time: Time = format!("{hour:02}:{rest}").parse().ok()?;
    if ends_day && time != Time::midnight() {
        return None;
    }
    Some(ClockTime { time, ends_day })
}

/// `cest`, `+0100` or `utc+01`.
fn zone_mark(word: &str) -> Option<TimeZone> {
    if let Some((_, hours)) = ZONE_MARKS.iter().find(|(mark, _)| *mark == word) {
        return Some(TimeZone::fixed(Offset::constant(*hours)));
    }
    let offset = word.trim_start_matches("utc").trim_start_matches("gmt");
    let fields = strtime::parse("%z", offset).or_else(|_| strtime::parse("%:::z", offset));
    fields.ok()?.offset().map(TimeZone::fixed)
}

/// In lower case, with `am` and `pm` as words of their own.
fn normalised(cell: &str) -> String {
    let lower = cell
        .to_lowercase()
        .replace("a.m.", "am")
        .replace("p.m.", "pm");
    lower.replace("am", " am").replace("pm", " pm")
}

/// A time, taken apart from its end.
struct Words<'a> {
    date: Vec<&'a str>,
    time: Option<ClockTime>,
    zone: Option<TimeZone>,
}

impl<'a> Words<'a> {
    /// `None` where the clock time or its offset is flawed.
    fn of(normalised: &'a str) -> Option<Self> {
        let is_wanted = |word: &&str| !word.is_empty() && named(&WEEKDAYS, word).is_none();
        let mut words: Vec<&str> = normalised.split(BETWEEN_WORDS).filter(is_wanted).collect();
        let mut zone = pop_parsed(&mut words, zone_mark);
        let half = pop_parsed(&mut words, HalfDay::named);
        // ISO's T, before a clock time that ISO refuses.
        if let [only] = words[..]
            && let Some((date, time)) = only.split_once('t')
            && date.len() == 10
        {
            words = vec![date, time];
        }
        let mut time = None;
        if let Some(word) = words.pop_if(|word| word.contains(':') || half.is_some()) {
            let offset_at = word.find(['+', '-', 'z']).unwrap_or(word.len());
            if offset_at < word.len() {
                zone = Some(zone_mark(&word[offset_at..])?);
            }
            time = Some(clock(&word[..offset_at], half)?);
        }
        let fields = words.iter().flat_map(|word| word.split(['/', '.', '-']));
        let date = fields.filter(|field| !field.is_empty()).collect();
        Some(Self { date, time, zone })
    }
}

/// Takes the last word, if `parse` reads it.
fn pop_parsed<T>(words: &mut Vec<&str>, parse: fn(&str) -> Option<T>) -> Option<T> {
    let parsed = parse(words.last()?)?;
    words.pop();
    Some(parsed)
}

fn lenient(cell: &str, order: Order) -> Option<Civil> {
    let normalised = normalised(cell);
    let Words {
        date: fields,
        time,
        zone,
    } = Words::of(&normalised)?;
    if let [first, second] = fields[..] {
        // 12.2024 and 1 2024 are as likely to be numbers.
        let is_no_number = cell.contains(|letter: char| letter.is_alphabetic() || letter == '/');
        if !is_no_number || time.is_some() {
            return None;
        }
        return month_or_quarter(first, second, zone);
    }
    let date = date(fields.try_into().ok()?, order)?;
    Some(match time {
        Some(time) => Civil {
            start: time.on(date).ok()?,
            precision: Precision::Instant,
            zone,
        },
        None => Civil {
            start: date.into(),
            precision: Precision::Day,
            zone,
        },
    })
}

/// The start of `DATE 10:00-11:00`, where what follows the dash could be a period's end. It could
/// also be an offset from UTC, which only the column's other cells tell.
pub(crate) fn interval_start(cell: &str) -> Option<&str> {
    const CLOCK_LEN: usize = "10:00".len();
    let (start, end) = cell.rsplit_once(DASHES)?;
    if end.len() != CLOCK_LEN {
        return None;
    }
    let (_, start_clock) = start.rsplit_once(' ')?;
    if start_clock.len() > CLOCK_LEN {
        return None;
    }
    let from = clock(start_clock, None)?.time;
    let to = clock(end, None)?.time;
    let minutes = to.duration_since(from).as_mins().rem_euclid(24 * 60);
    matches!(minutes, 15 | 30 | 60).then_some(start)
}

/// The time in a cell. Of an interval `A - B` it is the start.
pub(crate) fn parse(cell: &str, order: Order) -> Option<Civil> {
    /// No time is spelled longer, and long text should not be searched for one.
    const LONGEST: usize = 100;
    let cell = cell.trim();
    if cell.len() > LONGEST {
        return None;
    }
    let one_time = |text: &str| Civil::recognise(text).or_else(|| lenient(text, order));
    if let Some(civil) = one_time(cell) {
        return Some(civil);
    }
    let (start, _) = cell.split_once(" - ").or(cell.split_once(" \u{2013} "))?;
    one_time(start)
}

/// Whether a cell is a time on its face. A bare number is not, though it may be a year.
pub(crate) fn could_be_time(cell: &str) -> bool {
    if could_be_number(cell) {
        return false;
    }
    let cell = interval_start(cell).unwrap_or(cell);
    parse(cell, Order::DayFirst).is_some() || parse(cell, Order::MonthFirst).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(cell: &str, order: Order) -> String {
        parse(cell, order)
            .map(|civil| civil.start.to_string())
            .unwrap_or_default()
    }

    #[test]
    fn times_are_read_as_people_write_them() {
        for (cell, expected) in [
            ("Tue, 5th Jan 2021", "2021-01-05T00:00:00"),
            ("March 2024", "2024-03-01T00:00:00"),
            ("Q2 2024", "2024-04-01T00:00:00"),
            ("4/9/2022 12 a.m. PDT", "2022-09-04T00:00:00"),
            ("2024-01-25T24:00", "2024-01-26T00:00:00"),
            ("01.02.2024 10:00 - 01.02.2024 11:00", "2024-02-01T10:00:00"),
            ("12.2024", ""),
            ("01/02/24", ""),
        ] {
            assert_eq!(start(cell, Order::DayFirst), expected, "{cell}");
        }
        assert_eq!(
            start("01/02/2024", Order::MonthFirst),
            "2024-01-02T00:00:00"
        );
    }

    #[test]
    fn only_a_usual_length_makes_an_interval() {
        assert_eq!(
            interval_start("13.01.2024 23:00-00:00"),
            Some("13.01.2024 23:00")
        );
        assert_eq!(interval_start("13.01.2024 10:00-05:00"), None);
    }
}
