//! The formats of files. Each gives its rows as one sheet or several.

mod builder;
mod columnar;
mod delimited;
mod failures;
mod grid;
mod header;
mod int96;
mod json;
mod kind;
mod records;
mod serials;
mod text;
mod workbook;

use std::fs::File;

use vintagedb::Result;

use crate::{Reading, Sheet, files};
use columnar::{ARROW, PARQUET};
use failures::{guarded, io_failure};
use kind::Kind;
use text::Text;

/// Gives the next piece of one file. There is at least one, though it may have no rows.
pub(crate) type Pieces = Box<dyn FnMut() -> Result<Option<Sheet>>>;

pub(crate) fn open(mut file: File, reading: &Reading) -> Result<Pieces> {
    let start = files::first_bytes(&mut file).map_err(io_failure)?;
    match Kind::of(&start)? {
        Kind::Workbook => {
            let mut sheet = Some(guarded("xlsx", || workbook::read(file, reading))?);
            Ok(Box::new(move || Ok(sheet.take())))
        }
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
        Ok(json::open(text))
    } else {
        delimited::open(text)
    }
}
