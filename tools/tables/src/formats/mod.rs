//! The formats of files. Each gives its rows as one sheet or several.

mod columnar;
mod delimited;
mod json;
mod rows;
mod text;
mod workbook;

use std::cell::Cell;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};

use vintagedb::Result;

use crate::{Reading, Sheet, files};

/// The pieces of one file. There is at least one, though it may have no rows.
pub(crate) type Pieces = Box<dyn FnMut() -> Result<Option<Sheet>>>;

/// Runs another crate's reader. Those panic on some damaged files, which is reported as any other damage.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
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
    result.unwrap_or_else(|_| Err(invalid!("the file is damaged; save it again")))
}

fn unreadable(error: impl std::fmt::Display) -> vintagedb::Error {
    invalid!("the file is cut short or damaged ({error}); save it again")
}

pub(crate) fn open(mut file: File, reading: &Reading) -> Result<Pieces> {
    let start = files::start(&mut file).map_err(unreadable)?;
    if start.starts_with(b"PK\x03\x04") {
        let mut sheet = Some(guarded(|| workbook::read(file, reading.sheet.as_deref()))?);
        return Ok(Box::new(move || Ok(sheet.take())));
    }
    if start.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(invalid!("this is an old or a locked Excel file; save it as xlsx or CSV"));
    }
    if let Some(kind) = columnar::Kind::of(&start) {
        let mut pieces = guarded(|| columnar::open(file, kind, reading.piece_bytes()))?;
        return Ok(Box::new(move || guarded(&mut pieces)));
    }
    let text = text::Text::new(file, reading)?;
    let first = text.held.trim_start();
    match first.strip_prefix('[').map(str::trim_start) {
        Some(rest) if rest.starts_with(['{', ']']) => Ok(json::open(text)),
        None if first.starts_with('{') => Ok(json::open(text)),
        _ => delimited::open(text),
    }
}
