//! The three text formats.

use std::io::{self, Write};
use std::sync::Once;

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema};

use super::Encoder;
use super::spelling::Speller;
use crate::console::{printable, warn};

/// A table's widths are taken from this many lines, so that a long result starts to print at once.
const MEASURED_LINES: usize = 10_000;
const WIDEST: usize = 200;

fn names(schema: &Schema) -> impl Iterator<Item = &str> {
    schema.fields().iter().map(|field| field.name().as_str())
}

fn spellers(batch: &RecordBatch) -> io::Result<Vec<Speller<'_>>> {
    batch.columns().iter().map(Speller::new).collect()
}

pub struct Table<W> {
    out: W,
    is_numeric: Vec<bool>,
    /// The first lines, until the widths are known.
    waiting: Vec<Vec<String>>,
    widths: Option<Vec<usize>>,
}

impl<W: Write> Table<W> {
    pub fn new(schema: &Schema, out: W) -> Self {
        let fields = schema.fields().iter();
        Self {
            out,
            is_numeric: fields.map(|it| it.data_type().is_numeric()).collect(),
            waiting: vec![names(schema).map(|name| printable(name).into()).collect()],
            widths: None,
        }
    }

    fn print_waiting(&mut self) -> io::Result<()> {
        let widths = self.widths.get_or_insert_with(|| widths_of(&self.waiting));
        for line in self.waiting.drain(..) {
            writeln!(
                self.out,
                "{}",
                aligned(&line, widths, &self.is_numeric).trim_end()
            )?;
        }
        Ok(())
    }
}

impl<W: Write + Send> Encoder for Table<W> {
    fn add(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let columns = spellers(batch)?;
        for row in 0..batch.num_rows() {
            self.waiting.push(printable_row(&columns, row));
            if self.widths.is_some() || self.waiting.len() == MEASURED_LINES {
                self.print_waiting()?;
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.print_waiting()?;
        self.out.flush()
    }
}

fn widths_of(lines: &[Vec<String>]) -> Vec<usize> {
    let mut widths = vec![0; lines.first().map_or(0, Vec::len)];
    for line in lines {
        for (width, text) in widths.iter_mut().zip(line) {
            *width = text.chars().count().clamp(*width, WIDEST);
        }
    }
    widths
}

fn printable_row(columns: &[Speller], row: usize) -> Vec<String> {
    let texts = columns
        .iter()
        .map(|column| column.get(row).unwrap_or_default());
    texts.map(|text| printable(&text).into()).collect()
}

/// One line of a table, with numbers to the right and all else to the left.
fn aligned(line: &[String], widths: &[usize], is_numeric: &[bool]) -> String {
    let mut padded = Vec::with_capacity(line.len());
    for ((text, width), is_numeric) in line.iter().zip(widths).zip(is_numeric) {
        if *is_numeric {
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

pub struct Csv<W: Write> {
    writer: csv::Writer<W>,
    formulas: Formulas,
}

impl<W: Write> Csv<W> {
    pub fn new(schema: &Schema, formulas: Formulas, out: W) -> io::Result<Self> {
        let mut writer = csv::Writer::from_writer(out);
        let header = names(schema).map(|name| formulas.apply(name.into()));
        writer.write_record(header).map_err(unwrapped)?;
        Ok(Self { writer, formulas })
    }
}

impl<W: Write + Send> Encoder for Csv<W> {
    fn add(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let columns = spellers(batch)?;
        for row in 0..batch.num_rows() {
            let fields = columns
                .iter()
                .map(|column| csv_field(column, row, self.formulas));
            self.writer.write_record(fields).map_err(unwrapped)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.writer.flush()
    }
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

pub struct Json<W> {
    out: W,
    keys: Vec<String>,
    has_rows: bool,
}

impl<W: Write> Json<W> {
    pub fn new(schema: &Schema, mut out: W) -> io::Result<Self> {
        out.write_all(b"[")?;
        Ok(Self {
            out,
            keys: names(schema).map(json_string).collect(),
            has_rows: false,
        })
    }
}

impl<W: Write + Send> Encoder for Json<W> {
    fn add(&mut self, batch: &RecordBatch) -> io::Result<()> {
        let columns = spellers(batch)?;
        for row in 0..batch.num_rows() {
            let member = |(key, column)| format!("{key}:{}", json_value(column, row));
            let members: Vec<String> = self.keys.iter().zip(&columns).map(member).collect();
            let separator = if self.has_rows { "," } else { "" };
            write!(self.out, "{separator}\n{{{}}}", members.join(","))?;
            self.has_rows = true;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> io::Result<()> {
        let end = if self.has_rows { "\n]\n" } else { "]\n" };
        self.out.write_all(end.as_bytes())?;
        self.out.flush()
    }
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
    use crate::output::{Format, Output};

    /// Two rows, each a batch of its own.
    fn written(format: Format, raw: bool) -> String {
        let texts: ArrayRef = Arc::new(StringArray::from(vec![Some("=1"), None]));
        let numbers: ArrayRef = Arc::new(Float64Array::from(vec![-10.5, f64::NAN]));
        let batch = RecordBatch::try_from_iter([("a", texts), ("b", numbers)]).unwrap();
        let (read, write) = io::pipe().unwrap();
        let mut encoder = Output::raw(raw)
            .encoder(batch.schema(), format, write)
            .unwrap();
        encoder.add(&batch.slice(0, 1)).unwrap();
        encoder.add(&batch.slice(1, 1)).unwrap();
        encoder.finish().unwrap();
        io::read_to_string(read).unwrap()
    }

    #[test]
    fn a_table_has_its_numbers_to_the_right() {
        assert_eq!(
            written(Format::Table, false),
            "a       b\n=1  -10.5\n      NaN\n"
        );
    }

    #[test]
    fn csv_defuses_text_and_leaves_numbers() {
        let defused = written(Format::Csv, false);
        assert_eq!(defused, "a,b\n'=1,-10.5\n,NaN\n");
        let kept = written(Format::Csv, true);
        assert_eq!(kept, "a,b\n=1,-10.5\n,NaN\n");
    }

    #[test]
    fn json_tells_nan_from_null() {
        let expected = "[\n{\"a\":\"=1\",\"b\":-10.5},\n{\"a\":null,\"b\":\"NaN\"}\n]\n";
        assert_eq!(written(Format::Json, false), expected);
    }
}
