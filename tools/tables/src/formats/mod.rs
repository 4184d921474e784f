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
    match Kind::of(&start)? {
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
    if json::starts(&text.held) && reading.first_line() == 1 {
        json::open(text, reading)
    } else {
        delimited::open(text, reading)
    }
}
