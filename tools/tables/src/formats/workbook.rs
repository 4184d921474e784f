//! One sheet of an xlsx workbook.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, DataType, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use vintagedb::{Error, Result};
use zip::ZipArchive;

use super::builder::SheetBuilder;
use super::grid::{Grid, Rows, is_empty};
use super::heading::{Heading, Row, SAMPLE_ROWS};
use super::serials::DateSystem;
use super::{Pieces, failures};
use crate::archive::OTHER_SPREADSHEETS;
use crate::sheet::LineUnit;
use crate::{Reading, Sheet, position};

const MOST_UNPACKED_BYTES: u64 = 2 << 30;
/// The parts that are held in memory, and how large each may be.
const HELD_PARTS: [&str; 2] = ["sharedstrings.xml", "styles.xml"];
const MOST_HELD_BYTES: u64 = 128 << 20;
const MOST_SAMPLE_BYTES: usize = 64 << 20;

type Book = Xlsx<BufReader<File>>;

fn unreadable(error: XlsxError) -> Error {
    failures::unreadable("xlsx", error)
}

/// Refuses another kind of spreadsheet, and too large a workbook. It goes by the sizes that are
/// stated, since a part that outgrows its size is an error.
fn check_archive(file: &File) -> Result<()> {
    const ADVICE: &str = "save the sheet as CSV";
    let mut archive =
        ZipArchive::new(file).map_err(|error| failures::unreadable("xlsx or zip", error))?;
    for (entry, kind) in OTHER_SPREADSHEETS {
        if archive.index_for_name(entry).is_some() {
            return Err(invalid!(
                "this is {kind}, which is not supported; save it as xlsx or CSV"
            ));
        }
    }
    let mut unpacked_bytes = 0_u64;
    for at in 0..archive.len() {
        let Ok(entry) = archive.by_index_raw(at) else {
            continue;
        };
        let name = String::from_utf8_lossy(entry.name_raw());
        unpacked_bytes = unpacked_bytes.saturating_add(entry.size());
        if unpacked_bytes > MOST_UNPACKED_BYTES {
            return Err(invalid!(
                "the workbook unpacks to more than 2 GiB; {ADVICE}"
            ));
        }
        let is_held = HELD_PARTS
            .iter()
            .any(|it| name.to_lowercase().ends_with(it));
        if is_held && entry.size() > MOST_HELD_BYTES {
            return Err(invalid!(
                "the workbook's texts or styles, in {name}, unpack to more than 128 MiB; {ADVICE}"
            ));
        }
        failures::check_expansion(name, entry.compressed_size(), entry.size(), ADVICE)?;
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
        None => Err(match wanted {
            Some(wanted) => invalid!("there is no sheet {wanted:?}; the workbook has {names:?}"),
            None => invalid!("the workbook has the sheets {names:?}; choose one with --sheet"),
        }),
    }
}

fn read_grid(book: &mut Book, name: &str) -> Result<Grid> {
    let system = if book.has_1904_epoch() {
        DateSystem::From1904
    } else {
        DateSystem::From1900
    };
    let mut grid = Grid::new(system)?;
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
    Ok(grid)
}

/// The first rows that count, filled up to the sheet's width.
fn sample(rows: &mut Rows, reading: &Reading) -> Result<Vec<Row>> {
    let mut sample = Vec::new();
    let mut bytes = 0;
    while sample.len() < SAMPLE_ROWS
        && bytes < MOST_SAMPLE_BYTES
        && let Some(mut row) = rows.next_row()?
    {
        if row.number >= reading.first_line() {
            bytes += row.cells.as_slice().len();
            let lacking = rows.width.saturating_sub(row.cells.len());
            row.cells.extend(std::iter::repeat_n("", lacking));
            sample.push(row);
        }
    }
    Ok(sample)
}

struct Worksheet {
    rows: Rows,
    builder: SheetBuilder,
    piece_bytes: usize,
    has_ended: bool,
}

impl Worksheet {
    fn next_piece(&mut self) -> Result<Option<Sheet>> {
        if self.has_ended {
            return Ok(None);
        }
        let mut bytes = 0;
        while bytes < self.piece_bytes && !self.builder.is_full() {
            let Some(row) = self.rows.next_row()? else {
                self.has_ended = true;
                self.builder.warn_if_footer();
                break;
            };
            bytes += row.cells.as_slice().len();
            self.builder.push(row.number, &row.cells)?;
        }
        let mut sheet = self.builder.finish()?;
        let early_date = self.rows.early_date.as_deref();
        (sheet.origin_mut().warnings).extend(early_date.map(early_date_warning));
        Ok(Some(sheet))
    }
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

pub(super) fn open(file: File, reading: &Reading) -> Result<Pieces> {
    let mut book = open_book(file)?;
    let name = choose_sheet(&mut book, reading.sheet.as_deref())?;
    let grid = read_grid(&mut book, &name)?;
    if let Some(format) = reading.stated_format()
        && grid.has_dates()
    {
        format.check_beside_typed_times()?;
    }
    let mut rows = grid.finish()?;
    let sample = sample(&mut rows, reading)?;
    if sample.is_empty() {
        let what = format!("sheet {name:?}");
        return Err(failures::empty(&what, LineUnit::Row, reading));
    }
    let heading = Heading::find(&sample, rows.width, LineUnit::Row, reading)?;
    let format = format!("xlsx, sheet {name:?}");
    let mut builder = SheetBuilder::new(heading, &format, LineUnit::Row, reading);
    for row in sample {
        builder.push(row.number, &row.cells)?;
    }
    let mut worksheet = Worksheet {
        rows,
        builder,
        piece_bytes: reading.piece_bytes(),
        has_ended: false,
    };
    Ok(Box::new(move || worksheet.next_piece()))
}
