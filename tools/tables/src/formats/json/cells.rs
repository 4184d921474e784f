//! The values of a record, spelled as a CSV file would spell them.

use jiter::{Jiter, JiterResult, JsonErrorType, Peek};
use serde_json::{Number, Value};

use super::cursor::{DEEPEST, fault};
use crate::numbers;
use crate::sheet::MOST_COLUMNS;

/// Keys and their cells.
pub(super) type Record = Vec<(String, Option<String>)>;

/// Of a record with too many keys it keeps enough to show that.
pub(super) fn record(parser: &mut Jiter) -> JiterResult<Record> {
    let mut record = Vec::new();
    let mut next = parser.next_object()?.map(str::to_owned);
    while let Some(key) = next {
        let cell = cell(parser)?;
        if record.len() <= MOST_COLUMNS {
            record.push((key, cell));
        }
        next = parser.next_key()?.map(str::to_owned);
    }
    Ok(record)
}

pub(super) fn cell(parser: &mut Jiter) -> JiterResult<Option<String>> {
    let kind = parser.peek()?;
    let text = match kind {
        Peek::Null => return parser.known_null().map(|()| None),
        Peek::String => parser.known_str()?.trim().to_owned(),
        _ if kind.is_num() => numbers::unmistakable(number(parser)?),
        _ => {
            let mut text = String::new();
            write_compactly(parser, 1, &mut text)?;
            text
        }
    };
    Ok(Some(text))
}

/// Integers, `NaN` and `Infinity` stay as they are, and floats get their shortest spelling.
fn number(parser: &mut Jiter) -> JiterResult<String> {
    let written = String::from_utf8_lossy(parser.next_number_bytes()?).into_owned();
    if !written.contains(['.', 'e', 'E']) {
        return Ok(written);
    }
    match written.parse().ok().and_then(Number::from_f64) {
        Some(float) => Ok(float.to_string()),
        None => Err(fault(JsonErrorType::NumberOutOfRange, parser)),
    }
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// Writes a value without white space.
fn write_compactly(parser: &mut Jiter, depth: usize, out: &mut String) -> JiterResult<()> {
    if depth > DEEPEST {
        return Err(fault(JsonErrorType::RecursionLimitExceeded, parser));
    }
    match parser.peek()? {
        Peek::Array => {
            out.push('[');
            let mut next = parser.known_array()?;
            while next.is_some() {
                write_compactly(parser, depth + 1, out)?;
                next = parser.array_step()?;
                out.extend(next.map(|_| ','));
            }
            out.push(']');
        }
        Peek::Object => {
            out.push('{');
            let mut next = parser.known_object()?.map(quoted);
            while let Some(key) = next {
                out.extend([&key, ":"]);
                write_compactly(parser, depth + 1, out)?;
                next = parser.next_key()?.map(quoted);
                out.extend(next.as_ref().map(|_| ','));
            }
            out.push('}');
        }
        Peek::String => *out += &quoted(parser.known_str()?),
        Peek::Null => *out += parser.known_null().map(|()| "null")?,
        Peek::True | Peek::False => *out += &parser.next_bool()?.to_string(),
        _ => *out += &number(parser)?,
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_are_trimmed_and_nested_values_lose_their_spaces() {
        let json = r#"{"a": " x ", "b": [1.50, NaN], "c": {"k": [null, true, " "]}, "d": null}"#;
        let read = record(&mut Jiter::new(json.as_bytes()).with_allow_inf_nan()).unwrap();
        let read = Vec::from_iter(read.iter().map(|(key, it)| (key.as_str(), it.as_deref())));
        let expected = [
            ("a", Some("x")),
            ("b", Some("[1.5,NaN]")),
            ("c", Some(r#"{"k":[null,true," "]}"#)),
            ("d", None),
        ];
        assert_eq!(read, expected);
    }
}
