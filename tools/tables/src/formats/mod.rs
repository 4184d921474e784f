//! The formats of files. Each gives its rows as one sheet or several.

mod builder;
mod columnar;
mod delimited;
mod failures;
mod grid;
mod heading;
mod int96;
mod json;
mod kind;
mod row_size;
mod serials;
mod text;
mod workbook;

use std::fs::File;

use vintagedb::Result;

use crate::{Reading, Sheet, files};
use columnar::{ARROW, PARQUET};
use failures::{guarded, io_failure};
pub(crate) use heading::SYMBOL;
use kind::Kind;
pub(crate) use serials::{DateSystem, Serial};
use text::Text;

/// A piece of text ends at about this many cells, however few bytes they have.
pub(crate) const PIECE_CELLS: usize = 4 << 20;

/// Gives the next piece of one file. There is at least one, though it may have no rows.
pub(crate) type Pieces = Box<dyn FnMut() -> Result<Option<Sheet>>>;

pub(crate) fn open(mut file: File, reading: &Reading) -> Result<Pieces> {
    let start = files::first_bytes(&mut file).map_err(io_failure)?;
    let kind = Kind::of(&start)?;
    if kind != Kind::Text {
        warn_of_records(reading);
    }
    if !matches!(kind, Kind::Text | Kind::Workbook) {
        warn_of_line_flags(reading);
    }
    match kind {
        Kind::Workbook => guarded("xlsx", || workbook::open(file, reading)),
        Kind::Parquet => guarded_pieces(PARQUET, || {
            columnar::open_parquet(file, reading.piece_bytes())
        }),
        Kind::ArrowFile => guarded_pieces(ARROW, || columnar::open_arrow_file(file)),
        Kind::ArrowStream => guarded_pieces(ARROW, || columnar::open_arrow_stream(file)),
        Kind::Text => open_text(file, reading),
    }
}

/// The pieces that another crate's reader gives.
fn guarded_pieces(format: &'static str, open: impl FnOnce() -> Result<Pieces>) -> Result<Pieces> {
    let mut pieces = guarded(format, open)?;
    Ok(Box::new(move || guarded(format, &mut pieces)))
}

fn open_text(file: File, reading: &Reading) -> Result<Pieces> {
    let text = Text::new(file, reading)?;
    if json::starts(&text.held) {
        warn_of_line_flags(reading);
        return json::open(text, reading);
    }
    if let Some((first, rest)) = text.held.split_once('\n')
        && ["```", "//", "/*", "#"]
            .iter()
            .any(|it| first.starts_with(it))
        && json::starts(rest)
    {
        return Err(invalid!(
            "this is JSON after a first line that is not, {:?}; remove all that is no JSON",
            String::from_iter(first.trim_end().chars().take(40))
        ));
    }
    warn_of_records(reading);
    delimited::open(text, reading)
}

fn warn_of_records(reading: &Reading) {
    if reading.records.is_some() {
        (reading.warnings).say("--records is not applied to files that are no JSON");
    }
}

fn warn_of_line_flags(reading: &Reading) {
    if !reading.header_rows.is_empty() || reading.skip_rows.is_some() {
        (reading.warnings).say("--header-row and --skip-rows are applied only to CSV and xlsx");
    }
}
