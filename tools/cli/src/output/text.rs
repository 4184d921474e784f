//! The three text formats.

use std::io::{self, Write};
use std::sync::Once;

use arrow_array::RecordBatch;
use arrow_schema::DataType;

use super::spelling::Speller;
use crate::console::{printable, warn};

fn names(batch: &RecordBatch) -> impl Iterator<Item = &str> {
    batch
        .schema_ref()
        .fields()
        .iter()
        .map(|field| field.name().as_str())
}

fn spellers(batch: &RecordBatch) -> io::Result<Vec<Speller<'_>>> {
    batch.columns().iter().map(Speller::new).collect()
}

pub fn table(batch: &RecordBatch, out: &mut impl Write) -> io::Result<()> {
    /// Widths are taken from this many lines, so that a long result starts to print at once.
    const MEASURED_LINES: usize = 10_000;
    const WIDEST: usize = 200;

    let columns = spellers(batch)?;
    let header: Vec<String> = names(batch).map(|name| printable(name).into()).collect();
    let lines = || {
        let rows = (0..batch.num_rows()).map(|row| printable_row(&columns, row));
        std::iter::once(header.clone()).chain(rows)
    };

    let mut widths = vec![0; columns.len()];
    for line in lines().take(MEASURED_LINES) {
        for (width, text) in widths.iter_mut().zip(line) {
            *width = text.chars().count().clamp(*width, WIDEST);
        }
    }
    for line in lines() {
        writeln!(out, "{}", aligned(&line, &widths, &columns).trim_end())?;
    }
    Ok(())
}

fn printable_row(columns: &[Speller], row: usize) -> Vec<String> {
    let texts = columns
        .iter()
        .map(|column| column.get(row).unwrap_or_default());
    texts.map(|text| printable(&text).into()).collect()
}

/// One line of a table, with numbers to the right and all else to the left.
fn aligned(line: &[String], widths: &[usize], columns: &[Speller]) -> String {
    let mut padded = Vec::with_capacity(line.len());
    for ((text, width), column) in line.iter().zip(widths).zip(columns) {
        if column.data_type().is_numeric() {
            padded.push(format!("{text:>width$}"));
        } else {
            padded.push(format!("{text:<width$}"));
        }
    }
    padded.join("  ")
}

/// What CSV does with text that a spreadsheet would run as a formula.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Formulas {
    Kept,
    Defused,
}

impl Formulas {
    fn apply(self, text: String) -> String {
        static WARNING: Once = Once::new();
        const ADVICE: &str = "text that a spreadsheet would run as a formula has a ' put in front; \
                              give --raw, or raw=true over HTTP, to keep it as it is";
        if self == Self::Kept || !is_formula(&text) {
            return text;
        }
        WARNING.call_once(|| warn(ADVICE));
        format!("'{text}")
    }
}

fn is_formula(text: &str) -> bool {
    text.trim_start_matches(' ')
        .starts_with(['=', '+', '-', '@', '\t', '\r'])
}

pub fn csv(batch: &RecordBatch, formulas: Formulas, out: &mut impl Write) -> io::Result<()> {
    let columns = spellers(batch)?;
    let mut writer = csv::Writer::from_writer(out);
    let header = names(batch).map(|name| formulas.apply(name.into()));
    writer.write_record(header).map_err(unwrapped)?;
    for row in 0..batch.num_rows() {
        let fields = columns
            .iter()
            .map(|column| csv_field(column, row, formulas));
        writer.write_record(fields).map_err(unwrapped)?;
    }
    writer.flush()
}

fn csv_field(column: &Speller, row: usize, formulas: Formulas) -> String {
    match column.get(row) {
        Some(text) if column.is_text() => formulas.apply(text),
        Some(text) => text,
        None => String::new(),
    }
}

/// The csv crate wraps an I/O error, and a closed pipe has to stay recognisable.
fn unwrapped(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

pub fn json(batch: &RecordBatch, out: &mut impl Write) -> io::Result<()> {
    let columns = spellers(batch)?;
    let keys: Vec<String> = names(batch).map(json_string).collect();
    out.write_all(b"[")?;
    for row in 0..batch.num_rows() {
        let member = |(key, column)| format!("{key}:{}", json_value(column, row));
        let members: Vec<String> = keys.iter().zip(&columns).map(member).collect();
        let separator = if row == 0 { "" } else { "," };
        write!(out, "{separator}\n{{{}}}", members.join(","))?;
    }
    if batch.num_rows() > 0 {
        out.write_all(b"\n")?;
    }
    out.write_all(b"]\n")
}

fn json_value(column: &Speller, row: usize) -> String {
    let Some(text) = column.get(row) else {
        return "null".into();
    };
    match column.data_type() {
        DataType::Boolean => text,
        DataType::FixedSizeList(..) => {
            let items = text.trim_matches(['[', ']']).split(", ");
            let numbers: Vec<String> = items.map(json_number).collect();
            format!("[{}]", numbers.join(","))
        }
        ty if ty.is_numeric() => json_number(&text),
        _ => json_string(&text),
    }
}

fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// JSON has no NaN or infinity, and they are not null, so they go out as the strings "NaN", "inf"
/// and "-inf".
fn json_number(text: &str) -> String {
    if text.ends_with(|last: char| last.is_ascii_digit()) || text == "null" {
        text.into()
    } else {
        format!("\"{text}\"")
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Float64Array, StringArray};

    use super::*;

    fn written(write: impl Fn(&RecordBatch, &mut Vec<u8>) -> io::Result<()>) -> String {
        let texts: ArrayRef = Arc::new(StringArray::from(vec![Some("=1"), None]));
        let numbers: ArrayRef = Arc::new(Float64Array::from(vec![-10.5, f64::NAN]));
        let batch = RecordBatch::try_from_iter([("a", texts), ("b", numbers)]).unwrap();
        let mut out = Vec::new();
        write(&batch, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_table_has_its_numbers_to_the_right() {
        assert_eq!(written(table), "a       b\n=1  -10.5\n      NaN\n");
    }

    #[test]
    fn csv_defuses_text_and_leaves_numbers() {
        let defused = written(|batch, out| csv(batch, Formulas::Defused, out));
        assert_eq!(defused, "a,b\n'=1,-10.5\n,NaN\n");
        let kept = written(|batch, out| csv(batch, Formulas::Kept, out));
        assert_eq!(kept, "a,b\n=1,-10.5\n,NaN\n");
    }

    #[test]
    fn json_tells_nan_from_null() {
        let expected = "[\n{\"a\":\"=1\",\"b\":-10.5},\n{\"a\":null,\"b\":\"NaN\"}\n]\n";
        assert_eq!(written(json), expected);
    }
}
