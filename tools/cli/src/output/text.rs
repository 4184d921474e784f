//! The three text formats.

use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_schema::DataType;

use super::cells::Cells;
use crate::console::{printable, warn};

fn columns(batch: &RecordBatch) -> io::Result<(Vec<&str>, Vec<Cells<'_>>)> {
    let names = batch.schema_ref().fields().iter().map(|field| field.name().as_str()).collect();
    Ok((names, batch.columns().iter().map(Cells::new).collect::<io::Result<_>>()?))
}

pub fn table(batch: &RecordBatch, out: &mut impl Write) -> io::Result<()> {
    /// Widths are taken from this many rows, so that a long result starts to print at once.
    const MEASURED_ROWS: usize = 10_000;
    const WIDEST: usize = 200;
    let (names, columns) = columns(batch)?;
    let header: Vec<String> = names.iter().map(|name| printable(name).into()).collect();
    let line = |row| {
        columns.iter().map(|column| printable(&column.get(row).unwrap_or_default()).into()).collect::<Vec<String>>()
    };
    let lines = || [header.clone()].into_iter().chain((0..batch.num_rows()).map(line));
    let mut widths = vec![0; names.len()];
    for cells in lines().take(MEASURED_ROWS) {
        widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.chars().count().clamp(*width, WIDEST));
    }
    for cells in lines() {
        let padded = cells.iter().zip(&widths).zip(&columns).map(|((cell, width), column)| {
            match column.data_type().is_numeric() {
                true => format!("{cell:>width$}"),
                false => format!("{cell:<width$}"),
            }
        });
        writeln!(out, "{}", padded.collect::<Vec<_>>().join("  ").trim_end())?;
    }
    Ok(())
}

pub fn csv(batch: &RecordBatch, raw: bool, out: &mut impl Write) -> io::Result<()> {
    static WARNING: std::sync::Once = std::sync::Once::new();
    let defuse = |text: String| match !raw && text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
    {
        true => {
            WARNING.call_once(|| warn("text that a spreadsheet would run as a formula has a ' put in front; give --raw, or raw=true over HTTP, to keep it as it is"));
            format!("'{text}")
        }
        false => text,
    };
    // The csv crate wraps an I/O error, and a closed pipe has to stay recognisable.
    let unwrapped = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let (names, columns) = columns(batch)?;
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(names.into_iter().map(|name| defuse(name.into()))).map_err(unwrapped)?;
    for row in 0..batch.num_rows() {
        let cell = |column: &Cells| {
            column.get(row).map(|cell| if column.is_text() { defuse(cell) } else { cell }).unwrap_or_default()
        };
        writer.write_record(columns.iter().map(cell)).map_err(unwrapped)?;
    }
    writer.flush()
}

/// JSON has no NaN or infinity, and they are not null, so they go out as the strings "NaN", "inf" and "-inf".
fn json_number(text: &str) -> String {
    if text.ends_with(|last: char| last.is_ascii_digit()) || text == "null" {
        text.into()
    } else {
        format!("\"{text}\"")
    }
}

pub fn json(batch: &RecordBatch, out: &mut impl Write) -> io::Result<()> {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let (names, columns) = columns(batch)?;
    let keys: Vec<String> = names.into_iter().map(quoted).collect();
    out.write_all(b"[")?;
    for row in 0..batch.num_rows() {
        let member = |(key, column): (&String, &Cells)| {
            let value = match (column.get(row), column.data_type()) {
                (None, _) => "null".into(),
                (Some(cell), DataType::Boolean) => cell,
                (Some(cell), DataType::FixedSizeList(..)) => {
                    format!(
                        "[{}]",
                        cell.trim_matches(['[', ']']).split(", ").map(json_number).collect::<Vec<_>>().join(",")
                    )
                }
                (Some(cell), ty) if ty.is_numeric() => json_number(&cell),
                (Some(cell), _) => quoted(&cell),
            };
            format!("{key}:{value}")
        };
        let members: Vec<String> = keys.iter().zip(&columns).map(member).collect();
        write!(out, "{}\n{{{}}}", if row == 0 { "" } else { "," }, members.join(","))?;
    }
    out.write_all(if batch.num_rows() == 0 { b"]\n" } else { b"\n]\n" })
}
