//! What a caller says about a vintage, and the checks that need nothing from the store.

use vintagedb_format::limits;

use crate::names::check_name;
use crate::schema::{LibraryEntry, Mode, Tie};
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
    pub tie: Tie,
    /// What the commit takes the time to be.
    pub now: Time,
}

impl Submission<'_> {
    /// Refuses what cannot be stored, and settles the vintage's times.
    pub(in crate::series) fn check(&self) -> Result<Clocks> {
        check_name("symbol", self.name)?;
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

/// The as_of that the caller gave. Bars may give it as their `fetched_at`.
pub(crate) fn given_as_of(mode: Mode, options: &VintageOptions) -> Option<Time> {
    match mode {
        Mode::Degenerate => options.as_of.or(options.fetched_at),
        Mode::Merge | Mode::Replace => options.as_of,
    }
}

/// A vintage's two times.
#[derive(Debug, Clone, Copy)]
pub(in crate::series) struct Clocks {
    pub as_of: Time,
    pub fetched_at: Time,
}

impl Clocks {
    fn settle(mode: Mode, options: &VintageOptions, now: Time) -> Result<Self> {
        let is_bars = mode == Mode::Degenerate;
        if is_bars
            && let (Some(as_of), Some(fetched_at)) = (options.as_of, options.fetched_at)
            && as_of != fetched_at
        {
            return Err(invalid!(
                "bars are known from their fetched_at ({fetched_at}), so as_of cannot be {as_of}; \
                 give one of the two"
            ));
        }
        let or_now = |given: Option<Time>| Time::checked(given.unwrap_or(now).nanos().into());
        let as_of = or_now(given_as_of(mode, options))?;
        check_not_future(as_of, now, options.allow_future)?;
        let fetched_at = if is_bars {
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
