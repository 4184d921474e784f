//! The ways in which the disk and other crates' readers fail, as errors.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use vintagedb::{Error, ErrorKind, Result};

use crate::Reading;
use crate::sheet::LineUnit;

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

/// For a file or a sheet that has no row, or none from its first line that counts.
pub(super) fn empty(what: &str, unit: LineUnit, reading: &Reading) -> Error {
    match reading.first_line() {
        1 => invalid!("{what} is empty"),
        first => invalid!("{what} has nothing from {unit} {first} on; start at an earlier one"),
    }
}

/// Refuses a part of a file that is read whole, if it would take far more memory than the file
/// suggests.
pub(super) fn check_expansion(
    part: impl Display,
    packed: u64,
    unpacked: u64,
    advice: &str,
) -> Result<()> {
    const HARMLESS_BYTES: u64 = 128 << 20;
    const MOST_TIMES: u64 = 100;
    if unpacked <= HARMLESS_BYTES.max(packed.saturating_mul(MOST_TIMES)) {
        return Ok(());
    }
    Err(invalid!(
        "{part} unpacks from {packed} to {unpacked} bytes, which is past both 128 MiB and \
         {MOST_TIMES} times its size; {advice}"
    ))
}
