//! What a caller says about a vintage, and the checks that need nothing from the store.

use vintagedb_format::limits;

use crate::names::check_name;
use crate::schema::{LibraryEntry, Mode, OnDuplicate, Settings, Tie};
use crate::series::frame::Duplicate;
use crate::series::keys::Numbering;
use crate::series::options::VintageOptions;
use crate::time::check_not_future;
use crate::{Result, Time};

/// A vintage that a caller wants stored, apart from its rows.
#[derive(Clone, Copy)]
pub(crate) struct Submission<'a> {
    pub library: &'a LibraryEntry,
    /// The name of its symbol.
    pub name: &'a str,
    pub options: &'a VintageOptions,
    /// Those of its library that bind it.
    pub settings: &'a Settings,
    pub tie: Tie,
    /// What the commit takes the time to be.
    pub now: Time,
    /// What gave its rows their slots, in a library with keys.
    pub keys: Option<&'a Numbering>,
}

impl Submission<'_> {
    pub(in crate::series) fn refuses_duplicates(&self) -> bool {
        self.library.is_table
            || self.options.on_duplicate == Some(OnDuplicate::Error)
            || self.settings.on_duplicate == OnDuplicate::Error
    }

    /// Refuses two rows with one id.
    pub(in crate::series) fn refuse(&self, Duplicate { id, row }: Duplicate) -> Result<()> {
        let time = Time::from_nanos(id.time);
        let error = match self.keys.map(|keys| keys.describe(id.slot)).transpose()? {
            Some(key) if self.library.is_table => invalid!(
                "an earlier row has the same key ({key}); drop one of them, or use a key that tells them apart"
            ),
            Some(keys) => invalid!(
                "an earlier row has the same valid_time ({time}) and keys ({keys}); drop one of them, or use a library with more keys"
            ),
            None => invalid!(
                "an earlier row has the same valid_time ({time}); drop one of them, or keep both in a library with keys or in events mode"
            ),
        };
        Err(error.at_row(row))
    }

    /// Refuses what cannot be stored, and settles the vintage's times.
    pub(in crate::series) fn check(&self) -> Result<Clocks> {
        check_name("symbol", self.name)?;
        check_mode(self.library, self.options)?;
        let clocks = Clocks::settle(self.library.mode, self.options, self.now)?;
        let limit = limits::CELL_BYTES;
        let sources = [&self.options.source, &self.options.source_url];
        if sources.into_iter().flatten().any(|text| text.len() > limit) {
            return Err(invalid!(
                "source and source_url are limited to {limit} bytes; shorten them"
            ));
        }
        Ok(clocks)
    }
}

/// Refuses the options that a library's mode has no use for.
pub(crate) fn check_mode(library: &LibraryEntry, options: &VintageOptions) -> Result<()> {
    let LibraryEntry { name, mode, .. } = library;
    if options.patch && matches!(mode, Mode::Replace | Mode::Events) {
        return Err(invalid!(
            "patch is for merge and degenerate mode, and {name:?} is in {mode} mode; give all columns"
        ));
    }
    if options.metadata.is_some() && *mode == Mode::Degenerate {
        return Err(invalid!(
            "{name:?} is in degenerate mode, which lists no vintages to keep metadata with; set it for the symbol"
        ));
    }
    if options.overwrite && *mode != Mode::Events {
        return Err(invalid!(
            "overwrite is for events, and {name:?} is in {mode} mode; leave it out, or set force to replace a vintage"
        ));
    }
    Ok(())
}

/// The as_of that the caller gave. Bars and events may give it as their `fetched_at`.
pub(crate) fn given_as_of(mode: Mode, options: &VintageOptions) -> Option<Time> {
    options
        .as_of
        .or(options.fetched_at.filter(|_| mode.is_dated_by_fetch()))
}

/// A vintage's two times.
#[derive(Debug, Clone, Copy)]
pub(in crate::series) struct Clocks {
    pub as_of: Time,
    pub fetched_at: Time,
}

impl Clocks {
    fn settle(mode: Mode, options: &VintageOptions, now: Time) -> Result<Self> {
        let is_dated_by_fetch = mode.is_dated_by_fetch();
        let rows = if mode == Mode::Events {
            "events"
        } else {
            "bars"
        };
        if is_dated_by_fetch
            && let (Some(as_of), Some(fetched_at)) = (options.as_of, options.fetched_at)
            && as_of != fetched_at
        {
            return Err(invalid!(
                "{rows} are known from their fetched_at ({fetched_at}), so as_of cannot be {as_of}; \
                 give one of the two"
            ));
        }
        let or_now = |given: Option<Time>| Time::checked(given.unwrap_or(now).nanos().into());
        let as_of = or_now(given_as_of(mode, options))?;
        check_not_future(as_of, now, options.allow_future)?;
        let fetched_at = if is_dated_by_fetch {
            as_of
        } else {
            or_now(options.fetched_at)?
        };
        Ok(Self { as_of, fetched_at })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Time = Time::from_nanos(100);
    const EARLIER: Time = Time::from_nanos(5);

    #[test]
    fn only_bars_are_known_from_when_they_were_fetched() {
        let options = VintageOptions::new().fetched_at(EARLIER);
        for (mode, as_of) in [(Mode::Merge, NOW), (Mode::Degenerate, EARLIER)] {
            let clocks = Clocks::settle(mode, &options, NOW).unwrap();
            assert_eq!(clocks.as_of, as_of);
            assert_eq!(clocks.fetched_at, EARLIER);
        }
    }

    #[test]
    fn bars_cannot_have_two_times() {
        let options = VintageOptions::new().as_of(EARLIER).fetched_at(NOW);
        assert!(Clocks::settle(Mode::Degenerate, &options, NOW).is_err());
        assert!(Clocks::settle(Mode::Replace, &options, NOW).is_ok());
    }
}
