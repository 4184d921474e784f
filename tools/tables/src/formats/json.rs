//! JSON records: an array of objects, an object per line, or such an array under a key.

use std::collections::HashMap;

use arrow_array::builder::{ArrayBuilder, LargeStringBuilder};
use serde_json::{Deserializer, Value};
use vintagedb::{Error, Result};

use super::Pieces;
use super::builder::ColumnBuilder;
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

/// Whether a text starts with an object, or with an array that could hold records.
pub(super) fn starts(text: &str) -> bool {
    let text = text.trim_start();
    match text.strip_prefix('[') {
        Some(items) => items.trim_start().starts_with(['{', ']']),
        None => text.starts_with('{'),
    }
}

/// The parser's error, for text that comes after so many lines.
fn parse_error(error: &serde_json::Error, lines_before: usize) -> Error {
    let message = error.to_string();
    let cause = message.split(" at line").next().unwrap_or_default();
    let place = format!(
        "line {} column {}",
        lines_before + error.line(),
        error.column()
    );
    if PARSER_LIMITS.contains(&cause) {
        return invalid!(
            "the JSON is past a limit: {cause} at {place}; \
             write that value as text, or leave it out"
        );
    }
    invalid!("this is not valid JSON: {cause} at {place}")
}

/// Adds a value as a CSV file would spell it.
fn append(cells: &mut LargeStringBuilder, value: Value) {
    match value {
        Value::Null => cells.append_null(),
        Value::String(text) => cells.append_value(text),
        Value::Number(number) => cells.append_value(numbers::unmistakable(number.to_string())),
        other => cells.append_value(other.to_string()),
    }
}

/// A column for each key of some records, which were spelled in so many bytes.
fn columns(records: Vec<Value>, rows_before: usize, bytes: usize) -> Result<Vec<Column>> {
    let rows = records.len();
    let mut places = HashMap::new();
    let mut builders = Vec::new();
    for (row, record) in records.into_iter().enumerate() {
        let number = rows_before + row + 1;
        let Value::Object(members) = record else {
            return Err(invalid!(
                "row {number} is not an object; give records such as {{\"valid_time\": ...}}"
            ));
        };
        for (key, value) in members {
            let at = *places.entry(key.clone()).or_insert(builders.len());
            if at == builders.len() {
                if at == MOST_COLUMNS || at * rows > bytes + MOST_EMPTY_CELLS {
                    return Err(invalid!(
                        "row {number}: the records have too many different keys to be a table"
                    ));
                }
                builders.push(ColumnBuilder::new(key));
            }
            let cells = &mut builders[at].cells;
            cells.append_nulls(row - cells.len());
            append(cells, value);
        }
    }
    Ok(builders
        .into_iter()
        .map(|builder| filled_up(builder, rows))
        .collect())
}

/// The column, with nulls for the last records if they lack its key.
fn filled_up(builder: ColumnBuilder, rows: usize) -> Column {
    let ColumnBuilder { name, mut cells } = builder;
    cells.append_nulls(rows - cells.len());
    Column::untyped(name, cells.finish())
}

/// The whole values at the start of a text.
struct Parsed {
    values: Vec<Value>,
    bytes: usize,
}

struct JsonFile {
    text: Text,
    /// How many records and lines came before the held text.
    rows_before: usize,
    lines_before: usize,
}

impl JsonFile {
    fn next_piece(&mut self) -> Result<Option<Sheet>> {
        // The first value may be the only one, and then holds the records.
        let fewest_values = if self.rows_before == 0 { 2 } else { 1 };
        loop {
            let parsed = self.parse(&self.text.held)?;
            if self.text.has_ended && parsed.values.is_empty() {
                return Ok(None);
            }
            if self.text.has_ended || parsed.values.len() >= fewest_values {
                return self.take(parsed).map(Some);
            }
            if self.text.held.len() >= LONGEST_VALUE_BYTES {
                return Err(invalid!(
                    "one JSON value is past the limit of 512 MiB; save a record on each line"
                ));
            }
            self.text.read_on()?;
        }
    }

    fn parse(&self, text: &str) -> Result<Parsed> {
        let mut stream = Deserializer::from_str(text).into_iter();
        let mut values = Vec::new();
        for value in &mut stream {
            match value {
                Ok(value) => values.push(value),
                Err(error) if error.is_eof() && !self.text.has_ended => break,
                Err(error) => return Err(parse_error(&error, self.lines_before)),
            }
        }
        Ok(Parsed {
            values,
            bytes: stream.byte_offset(),
        })
    }

    /// Makes a sheet of the values, and lets go of their text.
    fn take(&mut self, parsed: Parsed) -> Result<Sheet> {
        let Parsed { values, bytes } = parsed;
        let found = if self.rows_before == 0 {
            Records::among(values)?
        } else {
            Records::plain(values)
        };
        let mut origin = Origin::counted(&found.format(), self.rows_before, found.records.len());
        origin.warning = found.warning();
        let sheet = Sheet::new(columns(found.records, self.rows_before, bytes)?, origin)?;

        self.rows_before += sheet.rows();
        self.lines_before += self.text.held[..bytes].matches('\n').count();
        self.text.held.drain(..bytes);
        Ok(sheet)
    }
}

pub(super) fn open(text: Text) -> Pieces {
    let mut file = JsonFile {
        text,
        rows_before: 0,
        lines_before: 0,
    };
    Box::new(move || file.next_piece())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Reading;
    use crate::testing::sheet_of;

    #[test]
    fn the_longest_array_of_records_is_read() -> Result<()> {
        let reading = Reading::default();
        let json = r#"{"notes": [{"n": 1}], "in": {"data": [{"a": 1}, {"b": "x"}]}}"#;
        let sheet = sheet_of(&reading, json)?;
        assert_eq!(sheet.format(), r#"JSON, records under "in.data""#);
        assert_eq!([0, 1].map(|column| sheet.cell(column, 1)), ["", "x"]);
        assert!(
            reading
                .warnings
                .take()
                .concat()
                .contains(r#"leaves out "notes""#)
        );
        Ok(())
    }
}
