//! What the cells and the columns of a file's first rows seem to hold.

use super::Row;
use crate::Reading;
use crate::numbers::{could_be_number, is_missing};
use crate::times::spelling::could_be_time;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Look {
    Time,
    Number,
    Words,
}

pub(super) fn is_value(cell: &str) -> bool {
    could_be_number(cell) || could_be_time(cell)
}

fn has_digit(cell: &str) -> bool {
    cell.contains(|letter: char| letter.is_ascii_digit())
}

pub(super) fn look(cell: &str) -> Look {
    if could_be_time(cell) {
        return Look::Time;
    }
    if could_be_number(cell) {
        return Look::Number;
    }
    let trimmed = cell.trim();
    let digits = cell.bytes().filter(u8::is_ascii_digit).count();
    let starts_with_digit = trimmed.starts_with(|first: char| first.is_ascii_digit());
    let is_flawed_time = digits > 6 && trimmed.len() <= 25 && starts_with_digit;
    if is_flawed_time {
        Look::Time
    } else {
        Look::Words
    }
}

/// The first row from which some column holds such cells, row after row.
pub(super) fn start_of_run(rows: &[&Row], is_such: fn(&str) -> bool) -> Option<usize> {
    for (at, row) in rows.iter().enumerate() {
        let run = &rows[at..rows.len().min(at + 3)];
        let goes_on = |column| run.iter().all(|row| is_such(row.cell(column)));
        if (0..row.cells.len()).any(goes_on) {
            return Some(at);
        }
    }
    None
}

/// What a column holds in half or more of some rows, or `None` where it is empty in all.
fn look_of_column(rows: &[&Row], column: usize, reading: &Reading) -> Option<Look> {
    let cells = rows.iter().map(|row| row.cell(column));
    let looks = Vec::from_iter(cells.filter(|cell| !reading.is_missing(cell)).map(look));
    let prevails = |kind: &Look| 2 * looks.iter().filter(|it| *it == kind).count() >= looks.len();
    let value = [Look::Time, Look::Number].into_iter().find(prevails);
    (!looks.is_empty()).then(|| value.unwrap_or(Look::Words))
}

/// Whether a row beneath the header only describes the columns, as one of units or codes does. It
/// then has no time, and has words where the rows that follow have values.
pub(super) fn is_note(row: &Row, following: &[&Row], reading: &Reading) -> bool {
    const ROWS_COMPARED: usize = 10;
    let following = &following[..following.len().min(ROWS_COMPARED)];
    // What each filled cell's column holds, and whether the cell is like that.
    let mut cells = Vec::new();
    for column in (0..row.cells.len()).filter(|at| !reading.is_missing(row.cell(*at))) {
        let cell = row.cell(column);
        match look_of_column(following, column, reading) {
            Some(Look::Time) if has_digit(cell) => return false,
            Some(kind) => cells.push((kind, kind == look(cell))),
            None => {}
        }
    }
    let misfits = cells.iter().filter(|(_, fits)| !fits).count();
    let has_label_for_time = cells.contains(&(Look::Time, false));
    if cells.contains(&(Look::Number, true)) {
        // Codes have a label in front, where the times are. In a table, that may be a value.
        return !reading.is_timeless
            && misfits == 1
            && has_label_for_time
            && cells[0].0 == Look::Time;
    }
    if cells.contains(&(Look::Words, true)) {
        // Beside a name, words are rather flaws in a row of data.
        return has_label_for_time && misfits > 1;
    }
    let has_only_marks = !following.is_empty() && row.filled().all(is_missing);
    misfits > 0 || (has_only_marks && !reading.is_timeless)
}

#[cfg(test)]
mod tests {
    use super::super::tests::rows_of;
    use super::*;

    #[test]
    fn a_note_is_told_from_a_flawed_row_of_data() {
        let is = |first: &str, data: &str| {
            let rows = rows_of(&[first, data]);
            is_note(&rows[0], &[&rows[1]], &Reading::default())
        };
        for note in [
            "Codes:,5,2",
            ",EUR/MWh,MW",
            ",,m3",
            ",2024-01-25,2024-02-28",
        ] {
            assert!(is(note, "2024-01-01,1,2"), "{note}");
        }
        for flawed in [",5,2", "NA,5,2", "2024-13-45,x,y", "1st,5,2"] {
            assert!(!is(flawed, "2024-01-01,1,2"), "{flawed}");
        }
        assert!(is("name,date,USD", "AAA,2024-01-01,1"));
        assert!(is(",-,-", "2023,4,1.5"));
        for (first, next) in [
            ("BBB,never,2", "AAA,2024-01-01,1"),
            ("AAPL,2023,6.1", "7203,2023,1.5"),
            ("AD,:,:", "AT,1.5,9"),
            ("NaT,1,2", "2024-01-01,1,2"),
            ("never,2024-01-01,5", "2024-01-01,2024-01-01,5"),
        ] {
            assert!(!is(first, next), "{first}");
        }
    }
}
