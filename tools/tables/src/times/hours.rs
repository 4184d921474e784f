//! A column of hours beside a column of dates.

use jiff::civil::Time;

use super::spelling::{self, ClockTime, HalfDay};
use crate::Sheet;
use crate::sheet::folded;

/// What a column of hours is usually called.
const HOUR_NAMES: [&str; 8] = [
    "hour",
    "hr",
    "he",
    "hour_ending",
    "hourending",
    "hour_beginning",
    "delivery_hour",
    "deliveryhour",
];

/// Whether a column seems to hold hours, by its name or its first cell.
pub(super) fn seems_hours(sheet: &Sheet, at: usize) -> bool {
    let name = folded(&sheet.columns[at].name);
    let cell = sheet.cell(at, 0);
    HOUR_NAMES.contains(&name.as_str())
        || (cell.contains(':') && spelling::clock(&cell, None).is_some())
}

/// `7`, `HE7`, `2*`, `7 p.m.` or `07:00`. Of an interval it is the start.
pub(super) fn parse(cell: &str) -> Option<ClockTime> {
    // A typed column spells the hour 1 as 1.0.
    if let Some(hour) = cell.strip_suffix(".0") {
        return spelling::clock(hour.trim(), None);
    }
    let lower = cell.to_lowercase().replace('.', "");
    let start = lower.split(spelling::DASHES).next()?.trim();
    let word = start.trim_start_matches("he").trim_end_matches(['*', 'x']);
    if let Some(hour) = word.strip_suffix("am") {
        return spelling::clock(hour.trim(), Some(HalfDay::BeforeNoon));
    }
    if let Some(hour) = word.strip_suffix("pm") {
        return spelling::clock(hour.trim(), Some(HalfDay::AfterNoon));
    }
    spelling::clock(word.trim(), None)
}

/// Whether a cell can name the end of an hour of its date. An interval and 00:00 cannot.
pub(super) fn can_be_an_end(cell: &str, hour: ClockTime) -> bool {
    let starts_day = !hour.ends_day && hour.time == Time::midnight();
    !starts_day && !cell.contains(spelling::DASHES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hours_are_read_as_publishers_write_them() {
        let hour = |cell| parse(cell).map(|clock| clock.time.hour());
        let cells = ["HE7", "2*", "7 p.m.", "12 AM", "1.0", "10:00 - 11:00"];
        assert_eq!(cells.map(hour), [7, 2, 19, 0, 1, 10].map(Some));
        assert_eq!(hour("25"), None);
        assert!(parse("24").is_some_and(|clock| clock.ends_day));
    }
}
