//! Why rows were dropped: rows that differ, and yet have the same symbol, as_of and valid_time.

use std::collections::{HashMap, HashSet};

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::TimestampNanosecondType;
use vintagedb_tables::{Sheet, quoted_names};

use super::roles::Long;
use crate::output::spelled;

/// The sheet's rows for one symbol, as_of and valid_time.
type Group = Vec<usize>;

#[derive(PartialEq, Eq, Hash)]
struct Key {
    valid_time: i64,
    symbol_and_as_of: Vec<String>,
}

/// The frame's columns that give each row its symbol and its as_of.
fn key_columns(long: &Long) -> Vec<&ArrayRef> {
    let symbols = long.options.symbol_column.iter().flatten().map(String::as_str);
    let as_of = long.options.as_of_column.as_deref().unwrap_or("as_of");
    symbols.chain([as_of]).filter_map(|name| long.frame.column_by_name(name)).collect()
}

/// The groups of more than one row, in the file's order.
fn groups(long: &Long) -> Vec<Group> {
    let key_columns = key_columns(long);
    let valid_times = long.frame.column(0).as_primitive::<TimestampNanosecondType>().values();
    let mut by_key = HashMap::<Key, Group>::new();
    for (row, valid_time) in valid_times.iter().enumerate() {
        let symbol_and_as_of = key_columns.iter().map(|column| spelled(column, row)).collect();
        by_key.entry(Key { valid_time: *valid_time, symbol_and_as_of }).or_default().push(long.sheet_row(row));
    }
    let mut groups: Vec<Group> = by_key.into_values().filter(|group| group.len() > 1).collect();
    groups.sort();
    groups.dedup();
    groups
}

fn distinct_cells(sheet: &Sheet, column: usize, rows: &[usize]) -> HashSet<String> {
    rows.iter().map(|row| sheet.cell(column, *row)).collect()
}

/// The columns in which a group's rows differ.
fn differing_columns(sheet: &Sheet, group: &Group) -> Vec<usize> {
    (0..sheet.columns.len()).filter(|column| distinct_cells(sheet, *column, group).len() > 1).collect()
}

/// Whether a column labels rows, and does not measure: its cells are words or times, recur, or count from 1.
fn is_label(sheet: &Sheet, column: usize) -> bool {
    let all_rows: Vec<usize> = (0..sheet.rows()).collect();
    let cells = distinct_cells(sheet, column, &all_rows);
    let is_numeral = |cell: &String| !cell.contains(|letter: char| letter.is_alphabetic() || letter == ':');
    let recur = cells.len() * 2 <= sheet.rows();
    let count_from_one = (1..=cells.len()).all(|number| cells.contains(&number.to_string()));
    !cells.iter().any(is_numeral) || recur || count_from_one
}

/// The first of some columns that gives every row of every group a label of its own.
fn telling_column(sheet: &Sheet, columns: &[usize], groups: &[Group]) -> Option<usize> {
    let tells_apart = |column| groups.iter().all(|group| distinct_cells(sheet, column, group).len() == group.len());
    // Where rows differ in one column alone, that is the value.
    columns.iter().copied().find(|column| columns.len() > 1 && tells_apart(*column) && is_label(sheet, *column))
}

/// What tells apart the first rows of this frame that collide, and how to keep them all.
/// `None` where no rows collide, or only those that are the same in every column.
pub fn cause(long: &Long) -> Option<String> {
    let sheet = &long.sheet;
    let mut groups = groups(long);
    groups.retain(|group| !differing_columns(sheet, group).is_empty());
    let first = groups.first()?;
    let columns = differing_columns(sheet, first);
    let place = sheet.place(Some(first[0]));
    if let Some(column) = telling_column(sheet, &columns, &groups) {
        return Some(format!(
            "they are no repeats, since column {:?} tells them apart, first at {place}. To keep them all, \
             write it into the times if it counts parts of an hour or a day, add it to --symbol-column if it names \
             a series, or give it as --as-of-column if it is the time of release",
            sheet.columns[column].name
        ));
    }
    let names: Vec<&String> = columns.iter().map(|column| &sheet.columns[*column].name).collect();
    Some(format!(
        "they are no repeats, since they differ in {}, first at {place}. To keep them all, name what tells them \
         apart with --symbol-column or --as-of-column, or give --tz if a clock change repeats their hour",
        quoted_names(&names)
    ))
}
