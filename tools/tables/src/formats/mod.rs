//! The formats of files. Each gives its rows as one sheet or several.

mod columnar;
mod delimited;
mod grid;
mod int96;
mod json;
mod kind;
mod records;
mod rows;
mod serials;
mod text;
mod workbook;

use std::cell::Cell;
use std::fmt::Display;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};

use vintagedb::{Error, ErrorKind, Result};

use crate::{Reading, Sheet, files};
use columnar::{ARROW, PARQUET};
use kind::Kind;

/// The pieces of one file. There is at least one, though it may have no rows.
pub(crate) type Pieces = Box<dyn FnMut() -> Result<Option<Sheet>>>;

/// Runs another crate's reader. Those panic on some files, which is reported as their errors are.
fn guarded<T>(format: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: std::sync::Once = std::sync::Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                usual(info)
            }
        }));
    });
    IS_QUIET.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    IS_QUIET.set(false);
    result.unwrap_or_else(|_| Err(unreadable(format, "its reader gave up")))
}

/// An error of another crate's reader. Those do not tell a damaged file from a sound one that is beyond them.
fn unreadable(format: &str, cause: impl Display) -> Error {
    invalid!(
        "the file cannot be read as {format} ({cause}); if another program opens it, \
         save it from there with the usual settings, and otherwise fetch it again"
    )
}

/// A failure of the disk, which says nothing of the file.
fn io_failure(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}

/// The pieces that another crate's reader gives.
fn guarded_pieces(format: &'static str, open: impl FnOnce() -> Result<Pieces>) -> Result<Pieces> {
    let mut pieces = guarded(format, open)?;
    Ok(Box::new(move || guarded(format, &mut pieces)))
}

pub(crate) fn open(mut file: File, reading: &Reading) -> Result<Pieces> {
    let start = files::start(&mut file).map_err(io_failure)?;
    match Kind::of(&start)? {
        Kind::Workbook => {
            let mut sheet = Some(guarded("xlsx", || workbook::read(file, reading))?);
            Ok(Box::new(move || Ok(sheet.take())))
        }
        Kind::Parquet => guarded_pieces(PARQUET, || columnar::open_parquet(file, reading.piece_bytes())),
        Kind::ArrowFile => guarded_pieces(ARROW, || columnar::open_arrow_file(file)),
        Kind::ArrowStream => guarded_pieces(ARROW, || columnar::open_arrow_stream(file)),
        Kind::Text => open_text(file, reading),
    }
}

fn open_text(file: File, reading: &Reading) -> Result<Pieces> {
    let text = text::Text::new(file, reading)?;
    let first = text.held.trim_start();
    match first.strip_prefix('[').map(str::trim_start) {
        Some(rest) if rest.starts_with(['{', ']']) => Ok(json::open(text)),
        None if first.starts_with('{') => Ok(json::open(text)),
        _ => delimited::open(text),
    }
}
