//! Warnings of calls that were done as asked, and are probably not what was meant.

mod once;

use std::fmt;
use std::time::Duration;

use crate::Time;
use crate::time::DAY_NANOS;
pub(crate) use once::{Pending, Warnings};

/// An as_of this long before its fetch was probably not witnessed.
const OLD_NANOS: i64 = 7 * DAY_NANOS;
/// A clock that is corrected by less than this is not worth a word.
const CLOCK_SLACK_NANOS: i64 = 60_000_000_000;

/// What a [`Warning`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WarningKind {
    /// An as_of is a date alone, and so earlier than the real release.
    AsOfDateAlone,
    /// An as_of is long before its fetch, and is marked neither as reconstructed nor as witnessed.
    OldAsOf,
    /// A column holds times after its rows' as_of.
    LaterTimes,
    /// A panel has a variable named `as_of`, which hides no cell from any read.
    AsOfVariable,
    /// A write with the default as_of lies under a vintage with a later one.
    WriteHidden,
    /// A write to a replace library removed most of a symbol's rows.
    MostRowsDropped,
    /// The clock is behind the store's last commit.
    ClockBehind,
    /// A load has rows that an earlier fetch should have had by its rule.
    LateRows,
    /// A load puts a long history under one as_of, and so shows its rows too early or too late.
    HistoryUnderOneAsOf,
    /// A ruled append is known later than its rule says, since the panel has a later change.
    TimesHeldBack,
    /// A ruled pivot lacks rows that were not yet known at their rule's time.
    RowsLeftOut,
    /// A ruled load dates rows by a `fetched_at` that is a date alone.
    FetchDateAlone,
    /// A frame lacks a column, and so nulls it in rows that had a value.
    ColumnNulled,
    /// A feature is null in every row.
    NullFeature,
    /// A check names a column that its library does not have.
    UnknownCheckedColumn,
    /// A pin names a commit of which some history was discarded.
    PinLacksHistory,
    /// A ruled load dates rows back that its library's first fetch may have lacked.
    RowsDatedBack,
    /// A ruled load is reverted, and a later one may have passed over its rows as held.
    HeldRowsReverted,
    /// A ruled panel shows a label early, since a 0 counts as a value.
    ZerosShowLabel,
    /// A panel's change with an early as_of shows a label that a rule had left for later.
    ChangeShowsLabel,
    /// A rule's time of day lies before some of the rows that it dates.
    RowsKnownEarly,
}

/// A call was done as asked, but may leak the future or not read as expected.
///
/// It is displayed as its message, followed by what to do about it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    kind: WarningKind,
    /// The library, panel or column of which one such warning is enough.
    subject: String,
    /// Not empty where each symbol of the library deserves its own.
    symbol: String,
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
        Self {
            kind,
            subject: subject.into(),
            symbol: String::new(),
            message,
        }
    }

    fn about_symbol(mut self, symbol: &str) -> Self {
        self.symbol = symbol.into();
        self
    }

    pub(crate) fn of_date_alone(subject: &str, as_of: Time, is_date: Option<bool>) -> Option<Self> {
        if !is_date_alone(as_of, is_date) {
            return None;
        }
        let message = "an as_of that is a date alone means 00:00, earlier than the real release";
        Some(Self::new(
            WarningKind::AsOfDateAlone,
            subject,
            message.into(),
        ))
    }

    /// The same for a ruled load that dates some rows by its fetch.
    pub(crate) fn of_fetch_date(
        library: &str,
        fetched_at: Time,
        is_date: Option<bool>,
    ) -> Option<Self> {
        let message = "fetched_at is a date alone, so revised and late rows count as known from \
                       00:00, earlier than the real fetch";
        let warning = Self::new(WarningKind::FetchDateAlone, library, message.into());
        is_date_alone(fetched_at, is_date).then_some(warning)
    }

    pub(crate) fn of_old_as_of(library: &str, as_of: Time, fetched_at: Time) -> Option<Self> {
        let oldest_plausible = fetched_at.nanos().saturating_sub(OLD_NANOS);
        if as_of.nanos() >= oldest_plausible {
            return None;
        }
        let message = format!("as_of {as_of} is long before the fetch, and is stored as witnessed");
        Some(Self::new(WarningKind::OldAsOf, library, message))
    }

    pub(crate) fn of_clock_behind(clock: Time, stamp: Time) -> Option<Self> {
        let lag = stamp.nanos().saturating_sub(clock.nanos());
        if lag <= CLOCK_SLACK_NANOS {
            return None;
        }
        let seconds = Duration::from_nanos(lag as u64).as_secs();
        let message = format!(
            "the clock is {seconds} s behind the last commit, so now is taken to be {stamp}"
        );
        Some(Self::new(WarningKind::ClockBehind, "", message))
    }

    pub(crate) fn late_rows(library: &str, rows: u64, symbol: &str, first: Time) -> Self {
        let message = format!(
            "rows that were due before an earlier fetch, which lacked them, are known only from \
             this fetch: {rows} in all, such as that of {symbol:?} at {first}"
        );
        Self::new(WarningKind::LateRows, library, message)
    }

    pub(crate) fn rows_dated_back(library: &str, rows: u64, symbol: &str, first: Time) -> Self {
        let message = format!(
            "rows that were due before the library's first fetch, and are new beside held ones, are \
             dated back by the rule: {rows} in all, such as that of {symbol:?} at {first}"
        );
        Self::new(WarningKind::RowsDatedBack, library, message)
    }

    pub(crate) fn rows_known_early(library: &str, rows: u64, symbol: &str, first: Time) -> Self {
        let message = format!(
            "rows that follow the rule's time of day are known before their own valid_time: {rows} \
             in all, such as that of {symbol:?} at {first}"
        );
        Self::new(WarningKind::RowsKnownEarly, library, message)
    }

    pub(crate) fn times_known_early(panel: &str, first: Time) -> Self {
        let message = format!(
            "times of panel {panel:?} that follow the rule's time of day are known before they \
             come, such as {first}"
        );
        Self::new(WarningKind::RowsKnownEarly, panel, message)
    }

    pub(crate) fn held_rows_reverted(library: &str, commit: u64, later: u64) -> Self {
        let message = format!(
            "the rows of commit {commit} are gone even where a later load of {library:?}, such as \
             commit {later}, repeated them, since a ruled load does not store what is held"
        );
        Self::new(WarningKind::HeldRowsReverted, library, message).about_symbol(&commit.to_string())
    }

    pub(crate) fn zeros_show_label(panel: &str, variable: &str, label: &str) -> Self {
        let message = format!(
            "panel {panel:?} shows {label:?} from a time at which it has no value but a 0 in \
             {variable:?}, which may tell of a later listing"
        );
        Self::new(WarningKind::ZerosShowLabel, panel, message)
    }

    pub(crate) fn change_shows_label(panel: &str, label: &str) -> Self {
        let message = format!(
            "panel {panel:?} shows {label:?} from this change's as_of on, although a rule had kept \
             it back for having no value yet"
        );
        Self::new(WarningKind::ChangeShowsLabel, panel, message)
    }

    pub(crate) fn unknown_checked_column(library: &str, column: &str) -> Self {
        let message = format!("a check names column {column:?}, which {library:?} does not have");
        Self::new(WarningKind::UnknownCheckedColumn, library, message).about_symbol(column)
    }

    /// `lacking` names what cannot be read at its commit.
    pub(crate) fn pin_lacks_history(pin: &str, commit: u64, lacking: &str) -> Self {
        let message = format!(
            "pin {pin:?} names commit {commit}, at which compact or vacuum has discarded {lacking}"
        );
        Self::new(WarningKind::PinLacksHistory, pin, message)
    }

    pub(crate) fn times_held_back(panel: &str, previous: Time) -> Self {
        let message = format!(
            "panel {panel:?} has a change as of {previous}, so the new times are known no earlier, \
             whatever the rule says"
        );
        Self::new(WarningKind::TimesHeldBack, panel, message)
    }

    pub(crate) fn of_rows_left_out(panel: &str, rows: usize) -> Option<Self> {
        let message = format!(
            "panel {panel:?} lacks the rows that were not yet known when the rule says: \
             {rows} in all"
        );
        (rows > 0).then(|| Self::new(WarningKind::RowsLeftOut, panel, message))
    }

    pub(crate) fn history_known_early(library: &str, as_of: Time, latest: Time) -> Self {
        let message = format!(
            "rows up to {latest} are stored as known at {as_of}, so a read as of then sees the \
             future, unless they are forecasts"
        );
        Self::new(WarningKind::HistoryUnderOneAsOf, library, message)
    }

    pub(crate) fn history_known_now(library: &str, earliest: Time) -> Self {
        let message = format!(
            "rows back to {earliest} are stored as known from now, so a read as of any earlier \
             time sees none of them"
        );
        Self::new(WarningKind::HistoryUnderOneAsOf, library, message)
    }

    pub(crate) fn later_times(library: &str, column: &str) -> Self {
        let subject = format!("{library}\0{column}");
        let message = format!(
            "column {column:?} holds times after their row's as_of, so it may tell the future"
        );
        Self::new(WarningKind::LaterTimes, &subject, message)
    }

    pub(crate) fn column_nulled(library: &str, symbol: &str, column: &str) -> Self {
        let subject = format!("{library}\0{column}");
        let message = format!(
            "the frame lacks column {column:?}, which is now null in rows of {symbol:?} that had a value"
        );
        Self::new(WarningKind::ColumnNulled, &subject, message)
    }

    pub(crate) fn as_of_variable(panel: &str) -> Self {
        let message = "the column \"as_of\" is stored as a plain variable";
        Self::new(WarningKind::AsOfVariable, panel, message.into())
    }

    pub(crate) fn hidden(library: &str, symbol: &str, later: Time) -> Self {
        let message = format!(
            "symbol {symbol:?} has a vintage as of {later}, which is after now and hides this \
             write from a read of the latest values"
        );
        Self::new(WarningKind::WriteHidden, library, message).about_symbol(symbol)
    }

    pub(crate) fn null_feature(feature: &str, reason: &str) -> Self {
        let message = format!("feature {feature:?} is null in every row: {reason}");
        Self::new(WarningKind::NullFeature, feature, message)
    }

    pub(crate) fn most_rows_dropped(
        library: &str,
        symbol: &str,
        dropped: usize,
        held: usize,
    ) -> Self {
        let message = format!(
            "library {library:?} is in replace mode, so this write drops {dropped} of the {held} \
             rows of {symbol:?}"
        );
        Self::new(WarningKind::MostRowsDropped, library, message).about_symbol(symbol)
    }
}

/// `is_date` says whether a time was written as a date, where that is known. A [`Time`] does not
/// remember, so otherwise 00:00 UTC counts as one.
fn is_date_alone(time: Time, is_date: Option<bool>) -> bool {
    is_date.unwrap_or(time.nanos() % DAY_NANOS == 0)
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let advice = match self.kind {
            WarningKind::AsOfDateAlone | WarningKind::FetchDateAlone => {
                "give its time of day and zone, as in 2024-01-02T13:30Z"
            }
            WarningKind::OldAsOf => {
                "set reconstructed to true if it is assumed, or to false if it is the real \
                 release time"
            }
            WarningKind::LaterTimes => "leave it out, unless those times were known in advance",
            WarningKind::AsOfVariable => {
                "to keep rows from being read too early, load them into a library and pivot it"
            }
            WarningKind::WriteHidden => {
                "revert that vintage if it was misdated, or give a later as_of"
            }
            WarningKind::MostRowsDropped => {
                "write the whole series, or use a merge library to add rows"
            }
            WarningKind::ClockBehind => "correct the clock, or give an as_of",
            WarningKind::LateRows => "set backfill if they were published on time",
            WarningKind::HistoryUnderOneAsOf => {
                "to date each row by itself, revert this commit and load with a rule as known, \
                 such as \"16:30 America/New_York the same day\""
            }
            WarningKind::TimesHeldBack => {
                "write the history first, and last its revisions and variables without a time axis"
            }
            WarningKind::ColumnNulled => {
                "to keep such values, revert this commit and write with patch"
            }
            WarningKind::NullFeature => {
                "compare the requests with the source's symbols, valid_times and as_ofs"
            }
            WarningKind::UnknownCheckedColumn => "correct its name, unless it is yet to come",
            WarningKind::PinLacksHistory => {
                "a pin brings nothing back, so read that from an earlier copy of the store"
            }
            WarningKind::RowsDatedBack => {
                "if they came late, revert this commit and write them without the rule; if they \
                 were published on time, set backfill"
            }
            WarningKind::HeldRowsReverted => {
                "revert the later loads too; then load this one's file, mended, and theirs in \
                 order, each with its own fetched_at"
            }
            WarningKind::RowsKnownEarly => {
                "unless they are forecasts, revert this commit and give a rule such as \"0s after\""
            }
            WarningKind::ZerosShowLabel => {
                "if 0 stands for no value, revert this commit and make 0 that variable's fill value"
            }
            WarningKind::ChangeShowsLabel => {
                "if that tells of a later listing, revert this commit, and give a rule or no as_of"
            }
            WarningKind::RowsLeftOut => "give a later rule if they belong in it",
        };
        write!(f, "{}; {advice}", self.message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_as_of_is_old_after_a_week() {
        let as_of = Time::from_nanos(0);
        let fetched = |nanos| Warning::of_old_as_of("prices", as_of, Time::from_nanos(nanos));
        assert_eq!(fetched(7 * DAY_NANOS), None);
        assert_eq!(
            fetched(7 * DAY_NANOS + 1).unwrap().kind(),
            WarningKind::OldAsOf
        );
    }
}
