//! The one error type, and its few kinds.

use std::fmt::{self, Display};
use std::io;
use std::path::Path;

const INDEX_DAMAGE: &str = "the index is damaged: ";

/// The system's errors for having run out of files, memory, threads or space.
const SHORTAGES: [i32; 6] = [
    libc::EMFILE,
    libc::ENFILE,
    libc::ENOMEM,
    libc::EAGAIN,
    libc::ENOSPC,
    libc::EDQUOT,
];

/// What went wrong, by what the caller does next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The arguments or data were refused and the store is as it was. Mend them and call again.
    InvalidInput,
    /// No such store, library, symbol, panel, column, commit or pin.
    NotFound,
    /// Another writer held the store for the whole timeout. Try again later.
    Busy,
    /// The store is damaged or of a newer format. Restore a backup, salvage it, or upgrade.
    Corrupt,
    /// The disk or an outside service failed.
    Io,
}

/// An option or call that an error's message names as the way out. An interface that spells it
/// differently, as the command line does, can add its own spelling.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    /// The option `allow_future`.
    AllowFuture,
    /// The option `force`.
    Force,
    /// The option `skip_checks`.
    SkipChecks,
    /// Giving a column another name.
    Rename,
    /// The option `as_of_column`.
    AsOfColumn,
    /// The option `fill_values`.
    FillValues,
    /// Giving a panel's variable another type.
    VariableType,
    /// The panel operation of this name.
    WidenAndAppend,
    /// The panel operation of this name.
    WidenDataVars,
    /// The panel operation of this name.
    ExtendSymbolAxis,
    /// The panel operation of this name.
    ShortenAxis,
    /// The panel operation of this name.
    ExtendAxis,
    /// Making a column of a long frame a further axis.
    FurtherAxis,
    /// The option `where`.
    Where,
    /// Reading at a later commit.
    LaterCommit,
}

/// The remedies that an error's message names.
pub fn remedies(error: &Error) -> &'static [Remedy] {
    error.remedies
}

/// The same error, marked as one whose message ends in these remedies.
pub fn with_remedies(error: Error, remedies: &'static [Remedy]) -> Error {
    error.with_remedies(remedies)
}

/// The same error without its row, for a caller that has named the place in its own terms.
pub fn without_row(error: Error) -> Error {
    Error { row: None, ..error }
}

/// An error whose message says what is wrong, where, and what to do.
#[derive(Debug, Clone, thiserror::Error)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    row: Option<usize>,
    remedies: &'static [Remedy],
    /// The fault lies in the index, which can be made again from the log.
    in_index: bool,
    /// The change would be taken by a store in the newest format.
    needs_upgrade: bool,
}

/// The result of any call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error of this kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            row: None,
            remedies: &[],
            in_index: false,
            needs_upgrade: false,
        }
    }

    /// What kind of error this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The message, without the row.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The row of the caller's frame that was refused, counted from 0.
    pub fn row(&self) -> Option<usize> {
        self.row
    }

    /// The same error, with `place` named before its message.
    pub fn within(self, place: impl Display) -> Self {
        Self {
            message: format!("{place}: {}", self.message),
            ..self
        }
    }

    /// The same for invalid input. Any other error is not about that place, and stays as it is.
    pub(crate) fn refusal_within(self, place: impl Display) -> Self {
        match self.kind() {
            ErrorKind::InvalidInput => self.within(place),
            _ => self,
        }
    }

    pub(crate) fn at_row(self, row: usize) -> Self {
        Self {
            row: Some(row),
            ..self
        }
    }

    /// For an error about some of a frame's rows, which were taken out of it: names the frame's row.
    pub(crate) fn among_rows(self, rows: &[usize]) -> Self {
        match self.row() {
            Some(row) => self.at_row(rows[row]),
            None => self,
        }
    }

    pub(crate) fn with_remedies(self, remedies: &'static [Remedy]) -> Self {
        Self { remedies, ..self }
    }

    /// Damage that a rebuild of the index mends.
    pub(crate) fn index(cause: impl Display) -> Self {
        let error = corrupt!("{INDEX_DAMAGE}{cause}");
        Self {
            in_index: true,
            ..error
        }
    }

    /// The message, without the words that [`Self::index`] put before it.
    pub(crate) fn cause(&self) -> &str {
        self.message.trim_start_matches(INDEX_DAMAGE)
    }

    pub(crate) fn is_in_index(&self) -> bool {
        self.in_index
    }

    /// The refusal of a change that the store's format cannot hold.
    pub(crate) fn older_format(needed: u32) -> Self {
        Self {
            needs_upgrade: true,
            ..invalid!(
                "this needs format {needed}, as a column of a new or a wider type does; run `vintagedb upgrade` on the store, and try again"
            )
        }
    }

    pub(crate) fn needs_upgrade(&self) -> bool {
        self.needs_upgrade
    }

    /// Whether the machine ran out of something, which says nothing against the files. RocksDB
    /// gives the system's error only as its words, at times inside a report of corruption.
    pub(crate) fn is_shortage(&self) -> bool {
        SHORTAGES
            .into_iter()
            .any(|code| self.mentions_os_error(code))
    }

    fn mentions_os_error(&self, code: i32) -> bool {
        let described = io::Error::from_raw_os_error(code).to_string();
        // Rust adds " (os error 24)" to the system's words.
        match described.split_once(" (") {
            Some((words, _)) => self.message.contains(words),
            None => self.message.contains(&described),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.row {
            Some(row) => write!(f, "row {row} (from 0): {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl From<vintagedb_format::Error> for Error {
    fn from(error: vintagedb_format::Error) -> Self {
        match error {
            vintagedb_format::Error::TooLarge { .. } => {
                invalid!("{error}; store it in smaller parts")
            }
            _ => corrupt!("{error}"),
        }
    }
}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        invalid!("{error}")
    }
}

/// Names the file in an I/O error.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::new(ErrorKind::Io, format!("{}: {error}", path.display())))
    }
}

/// The most items that a message lists.
pub(crate) const LISTED_ITEMS: usize = 8;

/// A few of the items, for a message.
pub(crate) fn some_of<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let first_items = items.by_ref().take(LISTED_ITEMS);
    let names: Vec<String> = first_items.map(|item| item.to_string()).collect();
    let shown = names.join(", ");
    match items.count() {
        0 if shown.is_empty() => "none".into(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_cut_short() {
        assert_eq!(some_of(0..0), "none");
        assert_eq!(some_of(1..3), "1, 2");
        assert_eq!(some_of(1..11), "1, 2, 3, 4, 5, 6, 7, 8 and 2 more");
    }

    #[test]
    fn a_shortage_is_known_by_its_words() {
        assert!(corrupt!("while opening 7.sst: Too many open files").is_shortage());
        assert!(!corrupt!("block checksum mismatch").is_shortage());
    }
}
