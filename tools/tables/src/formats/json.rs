//! JSON records: an array of objects, an object per line, or such an array under a key.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, LargeStringBuilder};
use serde_json::Value;
use vintagedb::Result;

use super::Pieces;
use super::text::Text;
use crate::numbers;
use crate::sheet::{Column, MOST_COLUMNS, Origin, Sheet};

/// Records that share few keys make a table of mostly empty cells. This many are too many.
const MOST_EMPTY_CELLS: usize = 100_000_000;

/// One value is read whole. A longer file has a record on each line.
const LONGEST_VALUE_BYTES: usize = 512 << 20;

/// The arrays of objects anywhere under an object, each with its path.
fn record_lists<'a>(path: String, value: &'a mut Value, found: &mut Vec<(String, &'a mut Vec<Value>)>) {
    match value {
        Value::Array(items) if items.first().is_some_and(Value::is_object) => found.push((path, items)),
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, value)| record_lists(format!("{path}.{key}"), value, found))
        }
        _ => {}
    }
}

/// The records in a file that holds just these values.
fn records(mut values: Vec<Value>) -> Result<Vec<Value>> {
    match &mut values[..] {
        [Value::Array(items)] => Ok(std::mem::take(items)),
        [only] => {
            let mut found = Vec::new();
            record_lists(String::new(), only, &mut found);
            found.sort_by_key(|(_, items)| items.len());
            match &mut found[..] {
                [] => Ok(values),
                [.., (other, shorter), (path, items)] if shorter.len() == items.len() => Err(invalid!(
                    "both {other} and {path} hold records; save the one that you mean as a file of its own"
                )),
                [.., (_, longest)] => Ok(std::mem::take(longest)),
            }
        }
        _ => Ok(values),
    }
}

fn sheet(records: Vec<Value>, rows_before: usize, bytes: usize) -> Result<Sheet> {
    let (rows, mut positions, mut columns) =
        (records.len(), HashMap::new(), Vec::<(String, LargeStringBuilder)>::new());
    for (row, record) in records.into_iter().enumerate() {
        let Value::Object(members) = record else {
            return Err(invalid!(
                "row {} is not an object; give records such as {{\"valid_time\": ...}}",
                rows_before + row + 1
            ));
        };
        for (key, value) in members {
            let at = *positions.entry(key.clone()).or_insert(columns.len());
            if at == columns.len() {
                if at == MOST_COLUMNS || at * rows > bytes + MOST_EMPTY_CELLS {
                    return Err(invalid!(
                        "row {}: the records have too many different keys to be a table",
                        rows_before + row + 1
                    ));
                }
                columns.push((key, LargeStringBuilder::with_capacity(0, 0)));
            }
            let cells = &mut columns[at].1;
            cells.append_nulls(row - cells.len());
            match value {
                Value::Null => cells.append_null(),
                Value::String(text) => cells.append_value(text),
                Value::Number(number) => cells.append_value(numbers::unmistakable(number.to_string())),
                other => cells.append_value(other.to_string()),
            }
        }
    }
    let column = |(name, mut cells): (String, LargeStringBuilder)| {
        cells.append_nulls(rows - cells.len());
        Column::new(name, Arc::new(cells.finish()), true)
    };
    Sheet::new(columns.into_iter().map(column).collect(), Origin::counted("JSON", rows_before, rows))
}

pub(super) fn open(mut text: Text) -> Pieces {
    let (mut rows, mut lines) = (0, 0);
    Box::new(move || {
        loop {
            let (mut stream, mut values) = (serde_json::Deserializer::from_str(&text.held).into_iter(), Vec::new());
            match stream.try_for_each(|value| value.map(|value| values.push(value))) {
                Err(error) if text.has_ended || !error.is_eof() => {
                    let (cause, line) = (error.to_string(), lines + error.line());
                    let cause = cause.split(" at line").next().unwrap_or_default();
                    return Err(invalid!("this is not valid JSON: {cause} at line {line} column {}", error.column()));
                }
                _ if values.is_empty() && text.has_ended => return Ok(None),
                // The first value may be the only one, and then holds the records.
                _ if !text.has_ended && values.len() < if rows == 0 { 2 } else { 1 } => {
                    if text.held.len() >= LONGEST_VALUE_BYTES {
                        return Err(invalid!(
                            "one JSON value is past the limit of 512 MiB; save a record on each line"
                        ));
                    }
                    text.read_on()?;
                }
                _ => {
                    let bytes = stream.byte_offset();
                    let sheet = sheet(if rows == 0 { records(values)? } else { values }, rows, bytes)?;
                    (rows, lines) = (rows + sheet.rows(), lines + text.held[..bytes].matches('\n').count());
                    text.held.drain(..bytes);
                    return Ok(Some(sheet));
                }
            }
        }
    })
}
