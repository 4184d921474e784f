//! JSON records: an array of objects, an object per line, or such an array under a key.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, LargeStringBuilder};
use serde_json::Value;
use vintagedb::{Error, Result};

use super::Pieces;
use super::records::Records;
use super::text::Text;
use crate::numbers;
use crate::sheet::{Column, MOST_COLUMNS, Origin, Sheet};

/// Records that share few keys make a table of mostly empty cells. This many are too many.
const MOST_EMPTY_CELLS: usize = 100_000_000;

/// One value is read whole. A longer file has a record on each line.
const LONGEST_VALUE_BYTES: usize = 512 << 20;

/// What the parser says of JSON that is valid, and beyond its limits.
const PARSER_LIMITS: [&str; 2] = ["recursion limit exceeded", "number out of range"];

/// The parser's error, for text that comes after so many lines.
fn parse_error(error: &serde_json::Error, lines_before: usize) -> Error {
    let message = error.to_string();
    let cause = message.split(" at line").next().unwrap_or_default();
    let place = format!("line {} column {}", lines_before + error.line(), error.column());
    if PARSER_LIMITS.contains(&cause) {
        return invalid!("the JSON is past a limit: {cause} at {place}; write that value as text, or leave it out");
    }
    invalid!("this is not valid JSON: {cause} at {place}")
}

fn sheet(found: Records, rows_before: usize, bytes: usize) -> Result<Sheet> {
    let warning = found.warning();
    let format = found.path.map_or("JSON".into(), |path| format!("JSON, records under {path:?}"));
    let records = found.records;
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
    let sheet = Sheet::new(columns.into_iter().map(column).collect(), Origin::counted(&format, rows_before, rows))?;
    Ok(sheet.with_warning(warning))
}

pub(super) fn open(mut text: Text) -> Pieces {
    let (mut rows, mut lines) = (0, 0);
    Box::new(move || {
        loop {
            let (mut stream, mut values) = (serde_json::Deserializer::from_str(&text.held).into_iter(), Vec::new());
            match stream.try_for_each(|value| value.map(|value| values.push(value))) {
                Err(error) if text.has_ended || !error.is_eof() => return Err(parse_error(&error, lines)),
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
                    let records = if rows == 0 { Records::among(values)? } else { Records::plain(values) };
                    let sheet = sheet(records, rows, bytes)?;
                    (rows, lines) = (rows + sheet.rows(), lines + text.held[..bytes].matches('\n').count());
                    text.held.drain(..bytes);
                    return Ok(Some(sheet));
                }
            }
        }
    })
}
