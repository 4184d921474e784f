//! Finding the header among the first rows of text, which may have titles above it.

use std::collections::HashSet;

use super::Row;
use super::looks::{Look, is_value, look, start_of_run};
use crate::numbers::is_missing;
use crate::sheet::LineUnit;
use crate::times::spelling::could_be_time;

/// What a column of times is usually called.
const TIME_NAMES: [&str; 14] = [
    "date",
    "time",
    "datetime",
    "timestamp",
    "valid_time",
    "day",
    "week",
    "month",
    "quarter",
    "year",
    "period",
    "datum",
    "zeit",
    "when",
];
const UNITS: [&str; 22] = [
    "unit", "units", "utc", "cet", "kw", "mw", "gw", "kwh", "mwh", "gwh", "twh", "eur", "usd",
    "gbp", "percent", "index", "level", "count", "t", "kg", "m3", "hz",
];

pub(super) fn has_repeats(row: &Row) -> bool {
    let mut seen = HashSet::new();
    !row.filled().all(|cell| seen.insert(cell))
}

fn seems_unit(cell: &str) -> bool {
    let cell = cell.to_lowercase();
    is_missing(&cell)
        || UNITS.contains(&cell.trim_end_matches(':'))
        || cell.starts_with(['[', '('])
        || cell.contains(['/', '%', '$', '\u{20ac}', '\u{a3}', '\u{b0}'])
        || cell.contains("yy")
}

pub(super) fn seems_units(row: &Row) -> bool {
    row.filled().all(seems_unit)
}

fn has_names_only(row: &Row) -> bool {
    !row.filled().any(is_value)
}

fn mentions_time(row: &Row) -> bool {
    let has_name = |cell: &str| TIME_NAMES.iter().any(|it| cell.to_lowercase().contains(it));
    row.filled().any(has_name)
}

/// Whether a row of words could be data: the data has words, and no number where it has any.
fn may_be_data(row: &Row, data: &Row) -> bool {
    let mut looks = (0..data.cells.len()).filter(|at| !is_missing(data.cell(*at)));
    let fits = |at| look(data.cell(at)) != Look::Number || is_missing(row.cell(at));
    looks.clone().all(fits) && looks.any(|at| look(data.cell(at)) == Look::Words)
}

/// Whether one row is the header, although a lower one has as many names.
fn heads(upper: &Row, lower: &Row, data: &Row) -> bool {
    let is_named = |column| lower.cell(column).is_empty() || !upper.cell(column).is_empty();
    if !(1..lower.cells.len()).all(is_named) || has_repeats(upper) {
        return false;
    }
    let is_called_units = lower.cell(0).to_lowercase().trim_end_matches(['s', ':']) == "unit";
    if has_repeats(lower) || seems_units(lower) || is_called_units {
        return true;
    }
    let is_time_name = |cell: &str| TIME_NAMES.contains(&cell.to_lowercase().as_str());
    if upper.filled().any(is_time_name) {
        return !mentions_time(lower) || lower.filled().skip(1).all(seems_unit);
    }
    !mentions_time(lower) && has_names_only(upper) && may_be_data(lower, data)
}

/// What to say where the row above the header would do as well.
pub(super) fn doubt(rows: &[&Row], header: &Row, unit: LineUnit) -> Option<String> {
    let above = rows.iter().find(|row| row.number + 1 == header.number)?;
    let is_as_good = above.filled().count() >= header.filled().count()
        && has_names_only(above)
        && !has_repeats(above);
    // With two columns, the row above is mostly a note such as "Source,ECB".
    let is_open = mentions_time(above) || header.cells.len() > 2;
    (is_as_good && is_open && !mentions_time(header)).then(|| {
        format!(
            "{unit} {} is taken for the header, and {unit} {} for a title; \
             say which is the header with --header-row",
            header.number, above.number
        )
    })
}

fn look_alike(one: &Row, other: &Row) -> bool {
    one.cells.iter().map(look).eq(other.cells.iter().map(look))
}

/// Of the rows above the data, the one that names most of its columns. The lowest wins a tie.
fn best_header(above: &[&Row], data: &Row) -> Option<usize> {
    let named_columns = |at: &usize| above[*at].filled().count().min(data.cells.len());
    // A row of names beats one with values in it, which may be a first row of data with a flaw.
    let is_row_of_names = |at: &usize| {
        let row = above[*at];
        has_names_only(row) && row.filled().count() * 2 >= data.filled().count()
    };
    let all = 0..above.len();
    if let Some(names) = all
        .clone()
        .filter(is_row_of_names)
        .max_by_key(named_columns)
    {
        return Some(names);
    }
    // Without a row of names, one that has times and numbers just where the data has is data,
    // whatever follows it.
    let before_data = all.take_while(|at| !look_alike(above[*at], data));
    before_data.max_by_key(named_columns)
}

/// Which of the first rows is the header. Rows above it are titles. `None` where the data starts
/// at once.
pub(super) fn header_row(rows: &[&Row]) -> Option<usize> {
    // Data starts where a column starts to hold times, or failing that numbers.
    let data = start_of_run(rows, could_be_time).or_else(|| start_of_run(rows, is_value));
    let Some(data) = data else {
        return (!rows.is_empty()).then_some(0);
    };
    let mut header = best_header(&rows[..data], rows[data])?;
    // Rows of codes may stand between the header and a row of units.
    while let Some(upper) = (rows[..header].iter().rposition(|row| has_names_only(row)))
        .into_iter()
        .chain(header.checked_sub(1))
        .find(|upper| heads(rows[*upper], rows[header], rows[data]))
    {
        header = upper;
    }
    // Where files were joined, the header stands twice, with rows between.
    rows.iter().position(|row| row.cells == rows[header].cells)
}

#[cfg(test)]
mod tests {
    use super::super::tests::rows_of;
    use super::*;

    fn header_of(lines: &[&str]) -> Option<usize> {
        header_row(&Vec::from_iter(&rows_of(lines)))
    }

    #[test]
    fn titles_may_stand_above_the_header() {
        assert_eq!(header_of(&["Output", "day,a,b", "2024-01-01,1,2"]), Some(1));
        assert_eq!(header_of(&["name,kind", "a,b"]), Some(0));
        for header in ["day,MW", "MTU,MW", "obs,price"] {
            assert_eq!(header_of(&["Source,us", header, "2024-01-01,1"]), Some(1));
        }
    }

    #[test]
    fn a_row_of_words_is_data_only_where_no_number_belongs() {
        let titled = ["Report,Prices,Acme", "obs,ticker,px", "2024-01-01,AAA,2"];
        assert_eq!(header_of(&titled), Some(1));
        assert_eq!(header_of(&["id,until", "A,never", "B,2024-01-01"]), Some(0));
    }

    #[test]
    fn a_full_row_of_units_is_no_header() {
        for [header, units] in [
            ["MTU,price,load", "UTC,EUR/MWh,[MW]"],
            ["MTU,sun,wind", "clock,output,output"],
            ["Date,price,load", "local,euros,megawatts"],
            ["sasdate,RPI,CPI", "Units,Dollars,1982=100"],
            ["Date,Load,Price", "Local time,MW,EUR/MWh"],
            ["MTU,2023-01-01,2023-02-01", ",MW,MW"],
        ] {
            assert_eq!(header_of(&[header, units, "2024-01-01,1,2"]), Some(0));
        }
    }

    #[test]
    fn a_flawed_first_row_is_no_header() {
        assert_eq!(header_of(&["2024-01-01,1", "2024-01-02,2"]), None);
        assert_eq!(header_of(&["2024-13-45,1", "2024-01-02,2"]), None);
    }
}
