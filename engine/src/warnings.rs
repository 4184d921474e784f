//! Warnings of writes that were stored as asked, and are probably not what was meant.

use std::collections::HashSet;
use std::fmt;
use std::time::Duration;

use vintagedb_format::log::StoreId;

use crate::Time;
use crate::process::{Mutex, ProcessLocal};
use crate::time::DAY_NANOS;

/// An as_of this long before its fetch was probably not witnessed.
const OLD_NANOS: i64 = 7 * DAY_NANOS;
/// A clock that is corrected by less than this is not worth a word.
const CLOCK_SLACK_NANOS: i64 = 60_000_000_000;

/// What a [`Warning`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// An as_of is a date alone, and so earlier than the real release.
    DateAlone,
    /// An as_of is long before its fetch, and is marked neither as reconstructed nor as witnessed.
    OldAsOf,
    /// A column holds times after its rows' as_of.
    LaterTimes,
    /// A panel has a variable named `as_of`, which hides no cell from any read.
    AsOfVariable,
    /// A write with the default as_of lies under a vintage with a later one.
    Hidden,
    /// A write to a replace library removed most of a symbol's rows.
    MostRowsDropped,
    /// The clock is behind the store's last commit.
    ClockBehind,
}

/// A write was stored as asked, but may leak the future or not read as expected.
///
/// It is displayed as its message, followed by what to do about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    kind: WarningKind,
    /// The library, panel or column of which one such warning is enough.
    subject: String,
    message: String,
}

impl Warning {
    /// What it is about.
    pub fn kind(&self) -> WarningKind {
        self.kind
    }

    /// What was found, without the advice.
    pub fn message(&self) -> &str {
        &self.message
    }

    fn new(kind: WarningKind, subject: &str, message: String) -> Self {
        Self { kind, subject: subject.into(), message }
    }

    /// `is_date` says whether the as_of was written as a date, where that is known. A [`Time`] does
    /// not remember, so otherwise 00:00 UTC counts as one.
    pub(crate) fn of_date_alone(subject: &str, as_of: Time, is_date: Option<bool>) -> Option<Self> {
        let message = "an as_of that is a date alone means 00:00, earlier than the real release";
        let is_date = is_date.unwrap_or(as_of.nanos() % DAY_NANOS == 0);
        is_date.then(|| Self::new(WarningKind::DateAlone, subject, message.into()))
    }

    pub(crate) fn of_old_as_of(library: &str, as_of: Time, fetched_at: Time) -> Option<Self> {
        let is_old = as_of.nanos() < fetched_at.nanos().saturating_sub(OLD_NANOS);
        is_old.then(|| {
            let message = format!("as_of {as_of} is long before the fetch, and is stored as witnessed");
            Self::new(WarningKind::OldAsOf, library, message)
        })
    }

    pub(crate) fn of_clock_behind(clock: Time, stamp: Time) -> Option<Self> {
        let lag = stamp.nanos().saturating_sub(clock.nanos());
        (lag > CLOCK_SLACK_NANOS).then(|| {
            let seconds = Duration::from_nanos(lag as u64).as_secs();
            let message = format!("the clock is {seconds} s behind the last commit, so now is taken to be {stamp}");
            Self::new(WarningKind::ClockBehind, "", message)
        })
    }

    pub(crate) fn later_times(library: &str, column: &str) -> Self {
        let message = format!("column {column:?} holds times after their row's as_of, so it may tell the future");
        Self::new(WarningKind::LaterTimes, &format!("{library}\0{column}"), message)
    }

    pub(crate) fn as_of_variable(panel: &str) -> Self {
        Self::new(WarningKind::AsOfVariable, panel, "the column \"as_of\" is stored as a plain variable".into())
    }

    pub(crate) fn hidden(library: &str, symbol: &str, later: Time) -> Self {
        let message = format!(
            "symbol {symbol:?} has a vintage as of {later}, which is after now and hides this write from a read of the latest values"
        );
        Self::new(WarningKind::Hidden, library, message)
    }

    pub(crate) fn most_rows_dropped(library: &str, symbol: &str, dropped: usize, held: usize) -> Self {
        let message = format!(
            "library {library:?} is in replace mode, so this write drops {dropped} of the {held} rows of {symbol:?}"
        );
        Self::new(WarningKind::MostRowsDropped, library, message)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let advice = match self.kind {
            WarningKind::DateAlone => "give its time of day and zone, as in 2024-01-02T13:30Z",
            WarningKind::OldAsOf => {
                "set reconstructed to true if it is assumed, or to false if it is the real release time"
            }
            WarningKind::LaterTimes => "leave it out, unless those times were known in advance",
            WarningKind::AsOfVariable => {
                "to keep rows from being read too early, load them into a library and pivot it"
            }
            WarningKind::Hidden => "revert that vintage if it was misdated, or give a later as_of",
            WarningKind::MostRowsDropped => "write the whole series, or use a merge library to add rows",
            WarningKind::ClockBehind => "correct the clock, or give an as_of",
        };
        write!(f, "{}; {advice}", self.message)
    }
}

/// The warnings that wait to be taken from one open store.
#[derive(Default)]
pub(crate) struct Warnings(Mutex<Vec<Warning>>);

impl Warnings {
    /// Adds a warning, unless this process has had its like of this store. A loop may open the store in each turn.
    pub fn add(&self, store: StoreId, warning: Warning) {
        static GIVEN: ProcessLocal<Mutex<HashSet<(StoreId, WarningKind, String)>>> = ProcessLocal::new();
        let is_new = GIVEN.get(Mutex::default).lock().insert((store, warning.kind, warning.subject.clone()));
        if is_new {
            self.0.lock().push(warning);
        }
    }

    pub fn take(&self) -> Vec<Warning> {
        std::mem::take(&mut self.0.lock())
    }
}

/// The warnings of one change, which count only if it succeeds.
#[derive(Default)]
pub(crate) struct Pending(Vec<Warning>);

impl Pending {
    /// Keeps the first of each kind and subject, so that a load of a million vintages holds a few.
    pub fn add(&mut self, warning: Warning) {
        if !self.0.iter().any(|held| held.kind == warning.kind && held.subject == warning.subject) {
            self.0.push(warning);
        }
    }

    pub fn take(&mut self) -> Vec<Warning> {
        std::mem::take(&mut self.0)
    }
}
