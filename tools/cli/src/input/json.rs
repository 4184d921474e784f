//! JSON records: an array of objects, an object per line, or such an array under a key.

use std::collections::HashMap;

use arrow_array::builder::{ArrayBuilder, LargeStringBuilder};
use serde_json::Value;
use vintagedb::Result;

use super::sheet::{Column, MOST_COLUMNS, Origin, Sheet};

/// Records that share few keys make a table of mostly empty cells. This many are too many.
const MOST_EMPTY_CELLS: usize = 100_000_000;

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

fn records(text: &str) -> Result<Vec<Value>> {
    let values = serde_json::Deserializer::from_str(text).into_iter::<Value>().collect::<Result<Vec<_>, _>>();
    let mut values = values.map_err(|error| invalid!("this is not valid JSON: {error}"))?;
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

pub(super) fn read(text: &str) -> Result<Sheet> {
    let records = records(text)?;
    let (rows, mut positions, mut columns) =
        (records.len(), HashMap::new(), Vec::<(String, LargeStringBuilder)>::new());
    for (row, record) in records.into_iter().enumerate() {
        let Value::Object(members) = record else {
            return Err(invalid!("row {} is not an object; give records such as {{\"valid_time\": ...}}", row + 1));
        };
        for (key, value) in members {
            let at = *positions.entry(key.clone()).or_insert(columns.len());
            if at == columns.len() {
                if at == MOST_COLUMNS || at * rows > text.len() + MOST_EMPTY_CELLS {
                    return Err(invalid!("row {}: the records have too many different keys to be a table", row + 1));
                }
                columns.push((key, LargeStringBuilder::with_capacity(0, 0)));
            }
            let cells = &mut columns[at].1;
            cells.append_nulls(row - cells.len());
            match value {
                Value::Null => cells.append_null(),
                Value::String(text) => cells.append_value(text),
                other => cells.append_value(other.to_string()),
            }
        }
    }
    let column = |(name, mut cells): (String, LargeStringBuilder)| {
        cells.append_nulls(rows - cells.len());
        Column::untyped(name, cells)
    };
    Sheet::new(columns.into_iter().map(column).collect(), Origin { rows, ..Origin::default() })
}
