//! One sheet of an xlsx workbook.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, DataType, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use csv::StringRecord;
use vintagedb::{Error, Result};
use zip::ZipArchive;

use super::builder::SheetBuilder;
use super::failures;
use super::grid::{Grid, is_empty};
use super::header::{SAMPLE_ROWS, header_row};
use super::serials::DateSystem;
use crate::sheet::LineUnit;
use crate::{Reading, Sheet, position};

const MOST_UNPACKED_BYTES: u64 = 2 << 30;

/// Other spreadsheets that are zip files, each with an entry that gives it away.
const OTHER_SPREADSHEETS: [(&str, &str); 3] = [
    ("xl/workbook.bin", "a binary Excel workbook (xlsb)"),
    ("META-INF/manifest.xml", "an OpenDocument file (ods)"),
    ("Index/Document.iwa", "a Numbers file"),
];

type Book = Xlsx<BufReader<File>>;

fn unreadable(error: XlsxError) -> Error {
    failures::unreadable("xlsx", error)
}

/// Refuses a zip file that is no xlsx workbook, or too large a one.
fn check_archive(file: &File) -> Result<()> {
    let mut archive =
        ZipArchive::new(file).map_err(|error| failures::unreadable("xlsx or zip", error))?;
    let mut unpacked_bytes = 0_u64;
    let mut has_xml = false;
    for at in 0..archive.len() {
        let Ok(entry) = archive.by_index_raw(at) else {
            continue;
        };
        if entry.encrypted() {
            return Err(invalid!(
                "this zip file is encrypted; unpack it with its password"
            ));
        }
        unpacked_bytes = unpacked_bytes.saturating_add(entry.size());
        has_xml |= entry.name_raw().to_ascii_lowercase().ends_with(b".xml");
    }
    for (entry, kind) in OTHER_SPREADSHEETS {
        if archive.index_for_name(entry).is_some() {
            return Err(invalid!(
                "this is {kind}, which is not supported; save it as xlsx or CSV"
            ));
        }
    }
    if !has_xml {
        return Err(invalid!(
            "this is a zip archive, and no xlsx workbook; unpack it, and name its files"
        ));
    }
    // The workbook's texts are all read on opening it. An entry that outgrows its stated size is
    // an error.
    if unpacked_bytes > MOST_UNPACKED_BYTES {
        return Err(invalid!(
            "the workbook unpacks to more than 2 GiB; save the sheet as CSV"
        ));
    }
    Ok(())
}

fn has_cells(book: &mut Book, name: &str) -> Result<bool> {
    let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
    while let Some(cell) = cells.next_cell().map_err(unreadable)? {
        let value = cell.get_value();
        let is_blank = value
            .get_string()
            .is_some_and(|text| text.trim().is_empty());
        if !is_empty(value) && !is_blank {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The name of the sheet that is asked for, or else of the only one that shows anything.
fn choose_sheet(book: &mut Book, wanted: Option<&str>) -> Result<String> {
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let mut names = Vec::new();
    for sheet in sheets {
        let is_visible = sheet.visible == SheetVisible::Visible;
        if wanted.is_some() || (is_visible && has_cells(book, &sheet.name)?) {
            names.push(sheet.name);
        }
    }
    let chosen = match wanted {
        Some(wanted) => position(names.iter().map(String::as_str), wanted),
        None if names.len() == 1 => Some(0),
        None => None,
    };
    match chosen {
        Some(at) => Ok(names.swap_remove(at)),
        None if names.is_empty() => Err(invalid!("the workbook is empty")),
        None => Err(invalid!(
            "the workbook has the sheets {names:?}; choose one with --sheet"
        )),
    }
}

fn read_grid(book: &mut Book, name: &str) -> Result<Grid> {
    let system = if book.has_1904_epoch() {
        DateSystem::From1904
    } else {
        DateSystem::From1900
    };
    let mut grid = Grid::new(system);
    let mut cells = book.worksheet_cells_reader(name).map_err(unreadable)?;
    while let Some(cell) = cells
        .next_cell_with_formula_metadata()
        .map_err(unreadable)?
    {
        let row_number = u64::from(cell.pos.0) + 1;
        let column = cell.pos.1 as usize;
        // A library that writes a formula does not work it out.
        if cell.formula.is_some() && cell.value == DataRef::Empty {
            return Err(invalid!(
                "row {row_number}, column {} has a formula that was saved without its value; \
                 open the workbook in a spreadsheet program, and save it again",
                column + 1
            ));
        }
        grid.push(row_number, column, &cell.value)?;
    }
    grid.finish();
    Ok(grid)
}

fn rows_beneath_header(grid: &Grid, name: &str) -> Result<Sheet> {
    let Some(width) = grid.rows.iter().map(|row| row.cells.len()).max() else {
        return Err(invalid!("sheet {name:?} is empty"));
    };
    let first_rows = grid.rows.iter().take(SAMPLE_ROWS);
    let sample: Vec<StringRecord> = first_rows.map(|row| row.cells.clone()).collect();
    let header_at = header_row(&sample);
    let header = header_at.map(|at| &grid.rows[at]);

    let given_names = header.iter().flat_map(|row| &row.cells);
    let names = given_names.chain(std::iter::repeat("")).take(width);
    let format = format!("xlsx, sheet {name:?}");
    let mut builder = SheetBuilder::new(names, &format, header.map(|row| row.number))?;
    let first_data = header_at.map_or(0, |at| at + 1);
    for row in &grid.rows[first_data..] {
        builder.push(row.number, &row.cells)?;
    }
    builder.finish(LineUnit::Row)
}

fn open_book(file: File) -> Result<Book> {
    check_archive(&file)?;
    Xlsx::new(BufReader::new(file)).map_err(|error| {
        invalid!(
            "this is a zip file, and cannot be read as xlsx ({error}); \
             unpack it, or save it as xlsx or CSV"
        )
    })
}

fn early_date_warning(date: &str) -> String {
    format!(
        "Excel has no dates before 1900, and the programs that write them differ by a day; \
         check that {date} is right, or save such dates as text"
    )
}

pub(super) fn read(file: File, reading: &Reading) -> Result<Sheet> {
    let mut book = open_book(file)?;
    let name = choose_sheet(&mut book, reading.sheet.as_deref())?;
    let grid = read_grid(&mut book, &name)?;
    if let Some(format) = reading.stated_format()
        && grid.has_dates()
    {
        format.check_beside_typed_times()?;
    }
    let mut sheet = rows_beneath_header(&grid, &name)?;
    sheet.origin_mut().warning = grid.early_date.as_deref().map(early_date_warning);
    Ok(sheet)
}
