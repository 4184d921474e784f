//! What callers pass to the series calls, and what they get back.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::ops::AddAssign;
use std::str::FromStr;
use std::time::Duration;

use super::ahead::Ahead;
use super::keys::Where;
use crate::Attributes;
use crate::schema::{At, OnDuplicate};
use crate::time::nanos_of;
use crate::{Error, Known, Period, Result, Time};

options! {
    /// When a vintage became known, where it came from, and which guards to lift.
    VintageOptions {
        /// When it became known. The default is now; for bars, their `fetched_at`.
        as_of: Option<Time>,
        /// Who published it.
        source: Option<String>,
        /// Where it was fetched.
        source_url: Option<String>,
        /// When it was fetched. The default is now.
        fetched_at: Option<Time>,
        /// Marks a backfill whose as_of is assumed, not witnessed. Setting it to false says that
        /// an old as_of is the real release time, and so spares a warning.
        reconstructed: Mark,
        /// Replaces a vintage with this as_of, and records a frame that changes nothing.
        force: bool,
        /// Accepts an as_of more than a day ahead of the clock.
        allow_future: bool,
        /// Takes the columns that the frame lacks from its rows as known at its as_of, where they
        /// would otherwise be null. For merge and degenerate mode.
        patch: bool,
        /// Makes a batch of events take the place of those from its first to its last time.
        overwrite: bool,
        /// What to do where rows have one valid_time and the same keys. The default keeps the last.
        on_duplicate: Option<OnDuplicate>,
        /// Lifts the library's `checks`, `columns` and `on_duplicate` for this write.
        skip_checks: bool,
        /// Anything else to be kept with the vintage, up to 1 MiB of JSON.
        metadata: Option<Attributes>,
        /// The frame's column of valid times. The default is `valid_time`.
        time_column: Option<String>,
    } hidden {
        /// The first and last time that `write_events` overwrites, in nanoseconds, where those reach
        /// further than its batch. The batch may then be empty.
        overwritten: Option<(i64, i64)>,
        /// Whether the caller has said that it is reconstructed, or that it is not.
        is_marked: bool,
        /// Whether the as_of was written as a date alone, where that is known.
        as_of_is_date: Option<bool>,
        /// Whether it lies over the vintages with its as_of in any mode, and replaces none.
        is_further: bool,
    }
}

impl VintageOptions {
    /// With its times as a user wrote them, which tells a date alone from midnight.
    #[doc(hidden)]
    pub fn dated(mut self, as_of: Option<Period>, fetched_at: Option<Period>) -> Self {
        self.as_of = as_of.map(Period::as_of);
        self.fetched_at = fetched_at.map(Period::as_of);
        self.as_of_is_date = as_of.or(fetched_at).map(Period::is_day);
        self
    }
}

options! {
    /// How a long frame divides into symbols and vintages.
    LoadOptions {
        /// The one symbol that all rows belong to.
        symbol: Option<String>,
        /// The column that names each row's symbol. Several are joined with `/`.
        symbol_column: List<String>,
        /// The column that holds each row's as_of.
        as_of_column: Option<String>,
        /// What holds for every vintage.
        vintage: Option<VintageOptions>,
        /// When each row became known, in place of an as_of. A row that the library never held is
        /// known from then, and a revised one only from the fetch.
        known: Option<Known>,
        /// With `known`: dates a row by the rule even where an earlier fetch should have had it.
        backfill: bool,
    } hidden {
        /// The metadata of the vintages that an exported history names, by symbol and version.
        carried_metadata: HashMap<(String, u64), Attributes>,
        /// The as_ofs at which that history has several versions. They are kept apart in any mode,
        /// and at any size, for which the rows of each such as_of are held in memory.
        tied_as_ofs: HashSet<i64>,
        /// For each symbol of that history whose columns changed, those that it has from each as_of and
        /// version on.
        carried_columns: HashMap<String, BTreeMap<(i64, u64), Vec<String>>>,
    }
}

options! {
    /// How a table's rows are told apart, and when they became known.
    TableOptions {
        /// The columns that identify a row. The default is the table's own key, and in a new table none.
        key: List<String>,
        /// When the table stood so, and where it came from.
        vintage: Option<VintageOptions>,
    }
}

options! {
    /// Which of a library's symbols to list.
    SymbolOptions {
        /// A pattern for their names, in which `*` stands for any text and `?` for one letter.
        pattern: Option<String>,
        /// The values that some keys of their metadata may have.
        where_metadata: Option<Where>,
        /// Leaves out the symbols and the metadata that became known after this instant.
        as_of: Option<Time>,
        /// Reads the store as it was after this commit or pin.
        at_commit: Option<At>,
    }
}

impl SymbolOptions {
    /// A read at the same as_of and commit.
    pub(crate) fn moment(&self) -> ReadOptions {
        ReadOptions {
            as_of: self.as_of,
            at_commit: self.at_commit.clone(),
            ..ReadOptions::new()
        }
    }
}

options! {
    /// From when a change to metadata is known.
    MetadataOptions {
        /// When it became known. The default is now.
        as_of: Option<Time>,
        /// Makes it known at every as_of, for what never changes, such as a unit.
        always: bool,
        /// Accepts an as_of more than a day ahead of the clock.
        allow_future: bool,
    }
}

impl LoadOptions {
    /// The first version of the format that can hold such a load.
    pub(crate) fn format(&self) -> u32 {
        let has_metadata = self
            .vintage
            .as_ref()
            .is_some_and(|it| it.metadata.is_some())
            || !self.carried_metadata.is_empty();
        if self.known.is_some() || has_metadata {
            2
        } else {
            1
        }
    }
}

options! {
    /// Which part of a series to read, and as of when.
    ReadOptions {
        /// Leaves out what became known after this instant. The default takes every vintage.
        as_of: Option<Time>,
        /// The first valid_time to include.
        start: Option<Time>,
        /// The last valid_time to include.
        end: Option<Time>,
        /// The columns to return, after `valid_time`. The default is all that were known.
        columns: List<String>,
        /// Reads the store as it was after this commit or pin.
        at_commit: Option<At>,
        /// Adds `as_of`, `version`, `source`, `source_url`, `fetched_at` and
        /// `vintage_reconstructed`.
        provenance: bool,
        /// Answers as if no reconstructed vintage were stored.
        exclude_reconstructed: bool,
        /// Takes each row as it was known this long before its own valid_time.
        ahead: Option<Ahead>,
        /// Takes only the rows with these keys.
        where_keys: Option<Where>,
        /// For a history: every row that each stored vintage stated, changed or not.
        stated: bool,
    }
}

/// Which row answers a request's valid_time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Match {
    /// The row of that very valid_time.
    Exact,
    /// The newest row at or before it.
    Backward,
}

impl Match {
    /// How much older than asked a matched row may be.
    pub(crate) fn tolerance_nanos(self, tolerance: Option<Duration>) -> Result<u64> {
        match (self, tolerance) {
            (Self::Exact, Some(_)) => Err(invalid!(
                "a tolerance applies only where rows are matched backward; leave it out"
            )),
            (Self::Exact, None) => Ok(0),
            (Self::Backward, tolerance) => Ok(tolerance.map_or(u64::MAX, nanos_of)),
        }
    }
}

impl FromStr for Match {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "exact" => Ok(Self::Exact),
            "backward" => Ok(Self::Backward),
            _ => Err(invalid!(
                "{text:?} is not a way to match; use exact or backward"
            )),
        }
    }
}

options! {
    /// How [`Library::asof_join`](crate::Library::asof_join) matches rows.
    JoinOptions {
        /// The default is exact, and for events backward. Requests without valid_time always match
        /// backward, from their as_of.
        matching: Option<Match>,
        /// How much older than asked a row that is matched backward may be.
        tolerance: Option<Duration>,
        /// The columns, the commit, provenance, and whether reconstructed vintages count. An as_of
        /// or a range here limits what any request can match.
        read: Option<ReadOptions>,
        /// Makes each request's as_of from its valid_time, in place of a column.
        ahead: Option<Ahead>,
        /// What a symbol that the library lacks gives. The default is an error.
        missing: Option<OnMissing>,
    }
}

/// What a join makes of a symbol that its library lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnMissing {
    /// The join is refused.
    Error,
    /// Its requests have no match.
    Null,
}

impl FromStr for OnMissing {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "error" => Ok(Self::Error),
            "null" => Ok(Self::Null),
            _ => Err(invalid!(
                "{text:?} does not say what a missing symbol gives; use error or null"
            )),
        }
    }
}

options! {
    /// Which release of each row [`Library::release`](crate::Library::release) takes.
    ///
    /// ```
    /// let second = vintagedb::ReleaseOptions::new().n(2).lags([1, 4]);
    /// assert_eq!(second.lags, Some(vec![1, 4]));
    /// ```
    ReleaseOptions {
        /// Its number among the stored vintages that state the row, from 1. The default is 1.
        n: Count,
        /// For each of these, adds the values of the row so many before. The default is 1 alone.
        lags: Counts,
        /// The rows, the columns, the commit and provenance.
        read: Option<ReadOptions>,
    }
}

options! {
    /// Which rows [`Library::replay`](crate::Library::replay) gives at each time.
    ReplayOptions {
        /// Leaves out the rows whose valid_time is this long before that time, or longer.
        window: Option<Duration>,
        /// The rows, the columns, the commit and provenance. An as_of here limits every time.
        read: Option<ReadOptions>,
    }
}

/// What became of a vintage.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It is stored.
    Written,
    /// It would have changed nothing at its as_of, so nothing was written.
    Unchanged,
    /// A vintage with its as_of exists, so nothing was written.
    Exists,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Written => "written",
            Self::Unchanged => "unchanged",
            Self::Exists => "exists",
        })
    }
}

/// The result of writing one vintage.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// What became of it.
    pub outcome: Outcome,
    /// The version that was written, that exists, or that is in effect at the as_of.
    pub version: Option<u64>,
    /// The commit that writes it, or `None` where nothing is written.
    pub commit: Option<u64>,
    /// Rows added, revised or removed.
    pub rows_changed: u64,
    /// Rows left out because a later row of the frame has the same valid_time and keys.
    pub duplicates_dropped: u64,
    /// Whether a vintage with its as_of was kept, although the frame is other than it. Where new keys
    /// were written beside that vintage, this is about the others.
    pub differs: bool,
}

/// The result of a bulk load.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoadReceipt {
    /// The commit that writes it, or `None` where nothing is written.
    pub commit: Option<u64>,
    /// Symbols in the frame.
    pub symbols: u64,
    /// Vintages stored.
    pub written: u64,
    /// Vintages that changed nothing.
    pub unchanged: u64,
    /// Vintages whose as_of exists.
    pub existing: u64,
    /// Those of the existing vintages that are other than the frame says.
    pub differing: u64,
    /// Rows added, revised or removed.
    pub rows_changed: u64,
    /// Rows left out because a later row has the same symbol, as_of, valid_time and keys.
    pub duplicates_dropped: u64,
}

impl LoadReceipt {
    /// Counts one vintage of the load.
    pub(super) fn count(&mut self, receipt: &Receipt) {
        match receipt.outcome {
            Outcome::Written => self.written += 1,
            Outcome::Unchanged => self.unchanged += 1,
            Outcome::Exists => self.existing += 1,
        }
        self.commit = self.commit.or(receipt.commit);
        self.differing += u64::from(receipt.differs);
        self.rows_changed += receipt.rows_changed;
        self.duplicates_dropped += receipt.duplicates_dropped;
    }
}

impl AddAssign for LoadReceipt {
    fn add_assign(&mut self, other: Self) {
        self.commit = self.commit.or(other.commit);
        self.symbols += other.symbols;
        self.written += other.written;
        self.unchanged += other.unchanged;
        self.existing += other.existing;
        self.differing += other.differing;
        self.rows_changed += other.rows_changed;
        self.duplicates_dropped += other.duplicates_dropped;
    }
}
