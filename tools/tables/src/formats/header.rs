//! Finding the header among the first rows of text, which may have titles above it.

use csv::StringRecord;

use crate::numbers::could_be_number;
use crate::times::spelling::could_be_time;

/// The header is looked for in this many rows.
pub(super) const SAMPLE_ROWS: usize = 200;

pub(super) fn is_blank(row: &StringRecord) -> bool {
    row.iter().all(|cell| cell.trim().is_empty())
}

fn filled_cells(row: &StringRecord) -> usize {
    row.iter().filter(|cell| !cell.trim().is_empty()).count()
}

fn is_value(cell: &str) -> bool {
    could_be_number(cell) || could_be_time(cell)
}

/// What a cell seems to hold.
#[derive(PartialEq, Eq)]
enum Look {
    Time,
    Number,
    Words,
}

fn look(cell: &str) -> Look {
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

fn look_alike(one: &StringRecord, other: &StringRecord) -> bool {
    one.iter().map(look).eq(other.iter().map(look))
}

/// The first row from which some column holds such cells, row after row.
fn start_of_run(rows: &[StringRecord], is_such: fn(&str) -> bool) -> Option<usize> {
    for (at, row) in rows.iter().enumerate() {
        let run = &rows[at..rows.len().min(at + 3)];
        let goes_on = |column| run.iter().all(|row| row.get(column).is_some_and(is_such));
        if (0..row.len()).any(goes_on) {
            return Some(at);
        }
    }
    None
}

/// Of the rows above the data, the one that names most of its columns. The lowest wins a tie.
fn best_header<'a>(above: &'a [StringRecord], data: &StringRecord) -> Option<&'a StringRecord> {
    let named_columns = |row: &&StringRecord| filled_cells(row).min(data.len());
    // A row of names beats one with values in it, which may be a first row of data with a flaw.
    let has_names_only = |row: &&StringRecord| {
        !row.iter().any(is_value) && filled_cells(row) * 2 >= filled_cells(data)
    };
    if let Some(names) = above
        .iter()
        .filter(has_names_only)
        .max_by_key(named_columns)
    {
        return Some(names);
    }
    // Without a row of names, one that has times and numbers just where the data has is data,
    // whatever follows it.
    let before_data = above.iter().take_while(|row| !look_alike(row, data));
    before_data.max_by_key(named_columns)
}

/// Which of the first rows is the header. Rows above it are titles. `None` where the data starts
/// at once.
pub(super) fn header_row(rows: &[StringRecord]) -> Option<usize> {
    // Data starts where a column starts to hold times, or failing that numbers.
    let data = start_of_run(rows, could_be_time).or_else(|| start_of_run(rows, is_value));
    let Some(data) = data else { return Some(0) };
    let header = best_header(&rows[..data], &rows[data])?;
    // Where files were joined, the header stands twice, with rows between.
    rows.iter().position(|row| row == header)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header_of(lines: &[&str]) -> Option<usize> {
        let rows: Vec<StringRecord> = lines.iter().map(|line| line.split(',').collect()).collect();
        header_row(&rows)
    }

    #[test]
    fn titles_may_stand_above_the_header() {
        assert_eq!(header_of(&["Output", "day,a,b", "2024-01-01,1,2"]), Some(1));
        assert_eq!(header_of(&["name,kind", "a,b"]), Some(0));
    }

    #[test]
    fn a_flawed_first_row_is_no_header() {
        assert_eq!(header_of(&["2024-01-01,1", "2024-01-02,2"]), None);
        assert_eq!(header_of(&["2024-13-45,1", "2024-01-02,2"]), None);
    }
}
