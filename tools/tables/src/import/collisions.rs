//! Why rows were dropped: rows that differ, and yet have the same symbol, as_of and valid_time.

use std::collections::{HashMap, HashSet};

use arrow_array::ArrayRef;

use super::frame::Frame;
use super::options::{AsOfSource, ImportOptions};
use crate::sheet::{Sheet, cell_text};
use crate::warnings::quoted_names;

/// The sheet's rows for one symbol, as_of and valid_time.
type Group = Vec<usize>;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    valid_time: i64,
    symbol_and_as_of: Vec<String>,
}

/// The frame's columns that give each row its symbol, its keys and its as_of.
fn key_columns(frame: &Frame) -> Vec<&ArrayRef> {
    let symbols = frame.options.symbol_column.iter().flatten();
    let as_of = frame.options.as_of_column.as_deref().unwrap_or("as_of");
    let names = symbols
        .chain(&frame.keys)
        .map(String::as_str)
        .chain([as_of]);
    names
        .filter_map(|name| frame.batch.column_by_name(name))
        .collect()
}

/// The groups of more than one row, in the file's order.
fn groups(frame: &Frame) -> Vec<Group> {
    let key_columns = key_columns(frame);
    let mut by_key = HashMap::<Key, Group>::new();
    for (row, &valid_time) in frame.valid_times().iter().enumerate() {
        let cells = key_columns.iter().map(|column| cell_text(column, row));
        let key = Key {
            valid_time,
            symbol_and_as_of: cells.collect(),
        };
        by_key.entry(key).or_default().push(frame.sheet_row(row));
    }
    let mut groups: Vec<Group> = by_key
        .into_values()
        .filter(|group| group.len() > 1)
        .collect();
    groups.sort();
    groups.dedup();
    groups
}

fn distinct_cells(sheet: &Sheet, column: usize, rows: &[usize]) -> HashSet<String> {
    rows.iter().map(|row| sheet.cell(column, *row)).collect()
}

/// The columns in which a group's rows differ.
fn differing_columns(sheet: &Sheet, group: &Group) -> Vec<usize> {
    let differs = |column: &usize| distinct_cells(sheet, *column, group).len() > 1;
    (0..sheet.columns.len()).filter(differs).collect()
}

fn is_word_or_time(cell: &str) -> bool {
    cell.contains(|letter: char| letter.is_alphabetic() || letter == ':')
}

/// Whether a column labels rows, and does not measure: its cells are words or times, recur, or
/// count from 1.
fn is_label(sheet: &Sheet, column: usize) -> bool {
    let all_rows: Vec<usize> = (0..sheet.rows()).collect();
    let cells = distinct_cells(sheet, column, &all_rows);
    let are_words_or_times = cells.iter().all(|cell| is_word_or_time(cell));
    let recur = cells.len() * 2 <= sheet.rows();
    let count_from_one = (1..=cells.len()).all(|number| cells.contains(&number.to_string()));
    are_words_or_times || recur || count_from_one
}

/// Whether a column gives every row of every group a cell of its own.
fn tells_apart(sheet: &Sheet, column: usize, groups: &[Group]) -> bool {
    groups
        .iter()
        .all(|group| distinct_cells(sheet, column, group).len() == group.len())
}

/// The first of some columns that gives every row of every group a label of its own.
fn telling_column(sheet: &Sheet, columns: &[usize], groups: &[Group]) -> Option<usize> {
    // Where rows differ in one column alone, that is the value.
    if columns.len() == 1 {
        return None;
    }
    let is_telling =
        |column: &usize| tells_apart(sheet, *column, groups) && is_label(sheet, *column);
    columns.iter().copied().find(is_telling)
}

/// What tells apart the first rows of this frame that collide, and how to keep them all.
/// `None` where no rows collide, or only those that are the same in every column.
pub(super) fn cause(frame: &Frame, options: &ImportOptions) -> Option<String> {
    let sheet = &frame.sheet;
    let mut groups = groups(frame);
    groups.retain(|group| !differing_columns(sheet, group).is_empty());
    let first = groups.first()?;
    let columns = differing_columns(sheet, first);
    let place = sheet.place(Some(first[0]));
    let Some(column) = telling_column(sheet, &columns, &groups) else {
        let names = Vec::from_iter(columns.iter().map(|column| &sheet.columns[*column].name));
        let clock_change = match options.reading.tz {
            None => ", or give --tz if a clock change repeats their hour",
            Some(_) => "",
        };
        return Some(format!(
            "they are no repeats, since they differ in {}, first at {place}. To keep them all, find \
             the column that tells them apart, and {}{clock_change}",
            quoted_names(&names),
            ways_to_keep(options)
        ));
    };
    let counts = (first.iter()).all(|row| sheet.cell(column, *row).parse::<u16>().is_ok());
    let intervals = match counts && options.reading.interval_column.is_none() {
        true => "give it as --interval-column if it numbers the parts of an hour or a day, ",
        false => "",
    };
    Some(format!(
        "they are no repeats, since column {:?} tells them apart, first at {place}. \
         To keep them all, {intervals}{}",
        sheet.columns[column].name,
        ways_to_keep(options)
    ))
}

/// What to do with a column that tells rows apart.
fn ways_to_keep(options: &ImportOptions) -> String {
    let as_of = match options.roles.as_of {
        AsOfSource::Unstated => "give it as --as-of-column if it is the time of release, ",
        _ => "",
    };
    format!(
        "add it to --symbol-column if it names a series, {as_of}or add it to --key-column to keep \
         them in one symbol (or use --mode events, for trades or the like)"
    )
}
