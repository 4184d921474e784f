//! The ways in which the disk and other crates' readers fail, as errors.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use vintagedb::{Error, ErrorKind, Result};

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// Keeps the panics that become errors from being printed as well.
fn silence_guarded_panics() {
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !IS_GUARDED.get() {
            usual(info);
        }
    }));
}

/// Runs another crate's reader. Those panic on some files, which is reported as their errors are.
pub(super) fn guarded<T>(format: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(silence_guarded_panics);
    IS_GUARDED.set(true);
    let result = panic::catch_unwind(AssertUnwindSafe(read));
    IS_GUARDED.set(false);
    result.unwrap_or_else(|_| Err(unreadable(format, "its reader gave up")))
}

/// An error of another crate's reader. Those do not tell a damaged file from a sound one that is
/// beyond them.
pub(super) fn unreadable(format: &str, cause: impl Display) -> Error {
    invalid!(
        "the file cannot be read as {format} ({cause}); if another program opens it, \
         save it from there with the usual settings, and otherwise fetch it again"
    )
}

/// A failure of the disk, which says nothing of the file.
pub(super) fn io_failure(error: std::io::Error) -> Error {
    Error::new(ErrorKind::Io, error.to_string())
}
