//! One sheet of an xlsx workbook.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use csv::StringRecord;
use vintagedb::Result;

use super::rows::{Rows, SAMPLE_ROWS, header_row, is_blank};
use super::unreadable;
use crate::sheet::MOST_COLUMNS;
use crate::{Sheet, numbers, position};

/// A workbook is read whole.
const MOST_CELLS: usize = 50_000_000;
const MOST_TEXT_BYTES: usize = 1 << 30;
const MOST_UNPACKED_BYTES: u64 = 2 << 30;

/// A cell as a CSV file would spell it.
fn spelled(cell: &DataRef) -> String {
    match cell {
        DataRef::Int(integer) => integer.to_string(),
        DataRef::Float(float) => numbers::unmistakable(float.to_string()),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).into(),
        DataRef::Bool(flag) => flag.to_string(),
        DataRef::DateTime(time) if time.is_duration() || (0.0..=1.0).contains(&time.as_f64()) => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, 0) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, milli) => {
                format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}")
            }
        },
        DataRef::Error(error) => error.to_string(),
        DataRef::Empty => String::new(),
    }
}

/// The rows of a sheet that hold anything, each with its number.
fn rows(book: &mut Xlsx<BufReader<File>>, name: &str, most: usize) -> Result<(Vec<u64>, Vec<StringRecord>)> {
    let (mut cells, mut rows) =
        (book.worksheet_cells_reader(name).map_err(unreadable)?, Vec::<(u64, StringRecord)>::new());
    let (mut widest, mut bytes) = (0, 0);
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(unreadable)?.filter(|_| rows.len() < most) {
        let ((row, column), text) = (cell.pos, spelled(&cell.value));
        // A library that writes a formula does not work it out. A look at a sheet's first row may pass over that.
        if cell.formula.is_some() && cell.value == DataRef::Empty && most > 1 {
            return Err(invalid!(
                "row {}, column {} has a formula that was saved without its value; open the workbook in a spreadsheet program, and save it again",
                u64::from(row) + 1,
                u64::from(column) + 1
            ));
        }
        if text.is_empty() {
            continue;
        }
        if rows.last().is_none_or(|(last, _)| *last != u64::from(row) + 1) {
            rows.push((u64::from(row) + 1, StringRecord::new()));
        }
        (widest, bytes) = (widest.max(column as usize + 1), bytes + text.len());
        if widest > MOST_COLUMNS || widest * rows.len() > MOST_CELLS || bytes > MOST_TEXT_BYTES {
            return Err(invalid!("the sheet is past {MOST_CELLS} cells or 1 GiB of text; save it as CSV"));
        }
        if let Some((_, record)) = rows.last_mut() {
            (record.len()..column as usize).for_each(|_| record.push_field(""));
            record.push_field(&text);
        }
    }
    Ok(rows.into_iter().filter(|(_, record)| !is_blank(record)).unzip())
}

pub(super) fn read(file: File, wanted: Option<&str>) -> Result<Sheet> {
    let not_xlsx =
        |error| invalid!("this is a zip file, but no sound xlsx workbook ({error}); unpack it, or save it again");
    // The workbook's texts are all read on opening it. A part that outgrows its stated size is an error.
    if let Ok(mut parts) = zip::ZipArchive::new(&file) {
        let sizes = (0..parts.len()).filter_map(|at| parts.by_index_raw(at).map(|part| part.size()).ok());
        if sizes.fold(0, u64::saturating_add) > MOST_UNPACKED_BYTES {
            return Err(invalid!("the workbook unpacks to more than 2 GiB; save the sheet as CSV"));
        }
    }
    let mut book = Xlsx::new(BufReader::new(file)).map_err(not_xlsx)?;
    let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut names = Vec::new();
    for sheet in sheets.cloned().collect::<Vec<_>>() {
        if wanted.is_some()
            || (sheet.visible == SheetVisible::Visible && !rows(&mut book, &sheet.name, 1)?.0.is_empty())
        {
            names.push(sheet.name);
        }
    }
    let chosen =
        wanted.map_or((names.len() == 1).then_some(0), |wanted| position(names.iter().map(String::as_str), wanted));
    let name = match (chosen, names.len()) {
        (Some(at), _) => &names[at],
        (None, 0) => return Err(invalid!("the workbook is empty")),
        (None, _) => return Err(invalid!("the workbook has the sheets {names:?}; choose one with --sheet")),
    };
    let (numbers, records) = rows(&mut book, name, usize::MAX)?;
    let widest = records.iter().map(StringRecord::len).max().ok_or_else(|| invalid!("sheet {name:?} is empty"))?;
    let header = header_row(&records[..records.len().min(SAMPLE_ROWS)]);
    let titles = header.iter().flat_map(|at| &records[*at]).chain(std::iter::repeat("")).take(widest);
    let mut rows = Rows::new(titles, format!("xlsx, sheet {name:?}"), header.map(|at| numbers[at]))?;
    for (number, record) in numbers.iter().zip(&records).skip(header.map_or(0, |at| at + 1)) {
        rows.push(*number, record)?;
    }
    rows.finish("row", false)
}
