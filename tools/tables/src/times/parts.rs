//! A date whose parts have a column each: a year with a quarter, a month or a week, or with a month
//! and a day.

use std::sync::Arc;

use arrow_array::Date32Array;
use jiff::civil::{Date, ISOWeekDate, Weekday};
use vintagedb::Result;

use super::spelling::named_month;
use crate::sheet::{Column, folded};
use crate::typing::days_since_1970;
use crate::{Reading, Sheet};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Part {
    Year,
    Quarter,
    Month,
    Week,
    Day,
}

impl Part {
    /// Each with its name, and what else a header may call it.
    const NAMES: [(Self, &str, &[&str]); 5] = [
        (Self::Year, "year", &["y", "yr", "yyyy"]),
        (Self::Quarter, "quarter", &["q", "qtr"]),
        (Self::Month, "month", &["m", "mo", "mon", "mm"]),
        (Self::Week, "week", &["w", "wk"]),
        (Self::Day, "day", &["d", "dy", "dd"]),
    ];

    fn of_header(header: &str) -> Option<Self> {
        let header = folded(header);
        let mut named = Self::NAMES
            .iter()
            .filter(|(_, name, short)| header.contains(name) || short.contains(&header.as_str()));
        let (part, ..) = named.next()?;
        named.next().is_none().then_some(*part)
    }

    /// The part and the number in `Q1`, `M01`, `W05` or `March`.
    fn of_cell(cell: &str) -> Option<(Self, i16)> {
        let cell = cell.to_lowercase();
        if let Some(month) = named_month(cell.trim_end_matches('.')) {
            return Some((Self::Month, month.into()));
        }
        let (letter, number) = cell.split_at_checked(1)?;
        let part = match letter {
            "q" => Self::Quarter,
            "m" => Self::Month,
            "w" => Self::Week,
            _ => return None,
        };
        Some((part, number.parse().ok()?))
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::Year => "a year of four digits",
            Self::Quarter => "a quarter from 1 to 4",
            Self::Month => "a month from 1 to 12, or the name of one",
            Self::Week => "an ISO week of that year",
            Self::Day => "a day of that month",
        }
    }

    /// The start of this part, within the period that starts on a date.
    fn start(self, cell: &str, within: Date) -> Option<Date> {
        // A typed column spells 1 as 1.0.
        let plain = cell.strip_suffix(".0").unwrap_or(cell).parse().ok();
        let marked = || Self::of_cell(cell).filter(|(part, _)| *part == self);
        let number: i16 = plain.or_else(|| Some(marked()?.1))?;
        let small = i8::try_from(number).ok();
        let year = within.year();
        let start = match self {
            Self::Year if number < 1000 => return None,
            Self::Year => Date::new(number, 1, 1),
            Self::Quarter => Date::new(year, small?.checked_mul(3)?.checked_sub(2)?, 1),
            Self::Month => Date::new(year, small?, 1),
            Self::Week => ISOWeekDate::new(year, small?, Weekday::Monday).map(Date::from),
            Self::Day => Date::new(year, within.month(), small?),
        };
        start.ok()
    }
}

/// What each of some columns holds, the year first. Headers and cells tell, or else their order.
fn parts_in(sheet: &Sheet, columns: &[usize]) -> Result<Vec<(Part, usize)>> {
    use Part::{Day, Month, Quarter, Week, Year};
    let usual: &[Part] = if columns.len() == 3 {
        &[Year, Month, Day]
    } else {
        &[Year]
    };
    let misfit = || {
        sheet.complain(
            "the parts of --time-column are a year with a quarter, a month or a week, or else a \
             year, a month and a day; name hours or times of day with --hour-column",
        )
    };
    if columns.len() > 3 || columns.iter().any(|at| sheet.holds_dates(*at)) {
        return Err(misfit());
    }
    let mut parts = Vec::new();
    for (place, &at) in columns.iter().enumerate() {
        let name = &sheet.columns[at].name;
        let first = (sheet.rows() > 0).then(|| sheet.cell(at, 0));
        let of_cell = first.and_then(|it| Some(Part::of_cell(&it)?.0));
        let Some(part) = of_cell
            .or(Part::of_header(name))
            .or(usual.get(place).copied())
        else {
            return Err(sheet.complain(format!(
                "column {name:?} of --time-column could hold quarters, months or weeks; if so, \
                 call it that in both places, as in --rename {name}=quarter"
            )));
        };
        parts.push((part, at));
    }
    parts.sort_by_key(|(part, _)| *part as u8);
    match parts[..] {
        [(Year, _), (Quarter | Month | Week, _)] | [(Year, _), (Month, _), (Day, _)] => Ok(parts),
        _ => Err(misfit()),
    }
}

fn day_in(sheet: &Sheet, parts: &[(Part, usize)], row: usize) -> Result<i32> {
    let mut date = Date::default();
    for &(part, at) in parts {
        let cell = sheet.cell(at, row);
        date = part.start(cell.trim(), date).ok_or_else(|| {
            let error = invalid!("{cell:?} is not {}; correct it", part.in_words());
            sheet.blame_cell(at, row, error)
        })?;
    }
    Ok(days_since_1970(date))
}

impl Reading {
    /// Where `--time-column` lists several columns, the sheet with one column of dates in their
    /// place. That has the list as its name.
    pub fn with_joined_times(&self, mut sheet: Sheet, named: Option<&str>) -> Result<Sheet> {
        let Some(list) = named.filter(|name| name.contains(',') && sheet.find(name).is_none())
        else {
            return Ok(sheet);
        };
        let names = Vec::from_iter(list.split(',').map(str::to_owned));
        let columns = sheet.require_all(&names, "--time-column")?;
        let parts = parts_in(&sheet, &columns)?;
        let days = (0..sheet.rows()).map(|row| day_in(&sheet, &parts, row));
        let days = Date32Array::from(days.collect::<Result<Vec<_>>>()?);
        let mut places = 0..;
        (sheet.columns).retain(|_| places.next().is_some_and(|at| !columns.contains(&at)));
        let joined = Column::typed(list.into(), Arc::new(days));
        sheet.columns.insert(0, joined);
        Ok(sheet)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{refusal, sheet_of};

    fn joined(header: &str, row: &str) -> Result<String> {
        let reading = Reading::default();
        let sheet = sheet_of(&reading, format!("{header},v\n{row},1.5\n"))?;
        Ok(reading.with_joined_times(sheet, Some(header))?.cell(0, 0))
    }

    #[test]
    fn headers_or_cells_say_what_a_part_is() -> Result<()> {
        for (header, row, expected) in [
            ("YEAR,QUARTER", "2023.0,4", "2023-10-01"),
            ("year,period", "2023,M04", "2023-04-01"),
            ("fy,when", "2023,Sept.", "2023-09-01"),
            ("Year,ISO week", "2025,1", "2024-12-30"),
            ("a,b,c", "2024,2,29", "2024-02-29"),
            ("Day,Month,Year", "1,2,2024", "2024-02-01"),
        ] {
            assert_eq!(joined(header, row)?, expected);
        }
        Ok(())
    }

    #[test]
    fn a_flaw_is_blamed_on_its_part() {
        for (header, row, words) in [
            ("y,m,d", "2023,2,29", r#"column "d": "29" is not a day"#),
            ("y,q", "2023,5", r#"column "q": "5" is not a quarter"#),
            ("y,q", "23,1", r#"column "y": "23" is not a year"#),
            ("y,period", "2023,1", "--rename period=quarter"),
            ("date,time", "2023-01-01,10:00", "with --hour-column"),
        ] {
            assert!(refusal(joined(header, row)).contains(words), "{words}");
        }
    }
}
