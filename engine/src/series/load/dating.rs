//! When each row of a ruled load is known, given what its symbol already holds.

use std::collections::BTreeSet;

use super::given::Given;
use super::held::{HeldRows, select};
use super::intake::Intake;
use super::keyed::KeyedRows;
use crate::schema::keys::FetchKey;
use crate::schema::{LibraryId, NEWEST, Span, Symbol};
use crate::series::provenance::Provenance;
use crate::series::reader::Reader;
use crate::series::selection::Question;
use crate::time::Schedule;
use crate::{Result, Time};

/// When a row is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dating {
    /// From the rule's time.
    ByRule,
    /// From the fetch: it is a revision, or came before the rule's time.
    ByFetch,
    /// From the fetch, because an earlier fetch should have had it.
    Late,
    /// As before, since it is held with these values.
    Held,
    /// Never, since a later row of the load has its valid_time.
    Superseded,
}

/// A library's other ruled loads, as one that was fetched at some time sees them.
pub(super) struct Fetches {
    /// From the first to the latest of those that were fetched earlier.
    earlier: Option<Span>,
    /// The commits of those that were fetched later.
    later_commits: BTreeSet<u64>,
    pub has_same_time: bool,
}

impl Fetches {
    pub fn read(reader: Reader, library: LibraryId, fetched_at: i64) -> Result<Self> {
        let key = |fetched_at, commit| FetchKey {
            library,
            fetched_at,
            commit,
        };
        let entries = reader.entries();
        let earlier = || key(i64::MIN, 0)..key(fetched_at, 0);
        let first = entries.range(earlier()).next();
        let latest = entries.range_back(earlier()).next();
        let mut ends = Vec::new();
        for found in first.into_iter().chain(latest) {
            ends.push(found?.key()?.fetched_at);
        }
        let mut fetches = Self {
            earlier: Span::of(&ends),
            later_commits: BTreeSet::new(),
            has_same_time: false,
        };
        for found in entries.range(key(fetched_at, 0)..=key(i64::MAX, u64::MAX)) {
            let other = found?.key()?;
            if other.fetched_at == fetched_at {
                fetches.has_same_time = true;
            } else {
                fetches.later_commits.insert(other.commit);
            }
        }
        Ok(fetches)
    }
}

/// Dates the rows of one ruled load.
pub(super) struct Dater<'a> {
    pub reader: Reader<'a>,
    pub intake: &'a Intake<'a>,
    pub schedule: &'a Schedule,
    pub fetches: &'a Fetches,
    pub fetched_at: i64,
}

impl Dater<'_> {
    /// Fills in the rule's time for each of a symbol's rows, which are by valid_time, and returns
    /// whether that is when it is known.
    pub fn date(
        &self,
        name: &str,
        rows: &KeyedRows,
        rule_times: &mut [i64],
    ) -> Result<Vec<Dating>> {
        let times = rows.times();
        let schedule = self
            .schedule
            .for_symbol(&times)
            .map_err(|error| match error.row() {
                Some(row) => error.at_row(rows.key(row).number as usize),
                None => error,
            })?;
        for (rule_time, time) in rule_times.iter_mut().zip(&times) {
            *rule_time = schedule.at(*time);
        }
        let mut datings: Vec<Dating> = rule_times
            .iter()
            .map(|at| self.if_never_held(*at))
            .collect();
        for (row, pair) in times.windows(2).enumerate() {
            if pair[0] == pair[1] {
                datings[row] = Dating::Superseded;
            }
        }
        let symbol = self.reader.find_symbol(self.intake.library, name, NEWEST)?;
        if let Some(symbol) = symbol
            && Some(times[0]) <= self.reader.tip(symbol.id)?.latest_time
        {
            self.date_held_rows(&symbol, rows, &mut datings)?;
        }
        Ok(datings)
    }

    fn if_never_held(&self, rule_time: i64) -> Dating {
        let was_due = self
            .fetches
            .earlier
            .is_some_and(|span| span.contains(rule_time));
        if rule_time > self.fetched_at {
            Dating::ByFetch
        } else if was_due && !self.intake.options.backfill {
            Dating::Late
        } else {
            Dating::ByRule
        }
    }

    /// Dates anew the rows that the symbol holds or once held.
    fn date_held_rows(
        &self,
        symbol: &Symbol,
        rows: &KeyedRows,
        datings: &mut [Dating],
    ) -> Result<()> {
        let mode = self.intake.library.mode;
        let given = Given::fitted(self.intake, rows, symbol)?;
        let held = HeldRows::read(self.reader, symbol, mode, &given, Question::Last)?;
        let mut revised = Vec::new();
        let mut absent = Vec::new();
        for (row, dating) in datings.iter_mut().enumerate() {
            match held.at(given.times()[row]).last() {
                _ if *dating == Dating::Superseded => {}
                Some(release) if held.same(release, &given, row) => *dating = Dating::Held,
                Some(release) => revised.push((row, release)),
                None => absent.push(row),
            }
        }
        if !revised.is_empty() {
            let provenance = held.provenance(self.reader)?;
            for (row, release) in revised {
                self.check_not_older(&provenance[release], rows, row)?;
                datings[row] = Dating::ByFetch;
            }
        }
        for (row, retraction) in self.retracted(symbol, given.times(), &absent)? {
            self.check_not_older(&retraction, rows, row)?;
            datings[row] = Dating::ByFetch;
        }
        Ok(())
    }

    /// Those of some rows that the symbol once held and now lacks, each with its retraction.
    fn retracted(
        &self,
        symbol: &Symbol,
        times: &[i64],
        absent: &[usize],
    ) -> Result<Vec<(usize, Provenance)>> {
        let (Some(first), Some(last)) = (absent.first(), absent.last()) else {
            return Ok(Vec::new());
        };
        let span = Span {
            first: times[*first],
            last: times[*last],
        };
        let mode = self.intake.library.mode;
        let history = HeldRows::of(select(self.reader, symbol, mode, span, Question::All)?, &[])?;
        let last_release = |row: &usize| Some((*row, history.at(times[*row]).last()?));
        let retracted: Vec<(usize, usize)> = absent.iter().filter_map(last_release).collect();
        if retracted.is_empty() {
            return Ok(Vec::new());
        }
        let provenance = history.provenance(self.reader)?;
        let with_provenance = |(row, release): (usize, usize)| (row, provenance[release]);
        Ok(retracted.into_iter().map(with_provenance).collect())
    }

    /// Refuses to revise a row with what was fetched before it.
    fn check_not_older(&self, held: &Provenance, rows: &KeyedRows, row: usize) -> Result<()> {
        // Bars count as fetched at their as_of, so only their commit shows a later ruled fetch.
        let is_later = held.fetched_at.max(held.place.as_of) > self.fetched_at
            || self.fetches.later_commits.contains(&held.commit);
        if !is_later {
            return Ok(());
        }
        let key = rows.key(row);
        let error = invalid!(
            "the row at {} differs from one that was fetched or known after this fetch, at {}, and \
             a revision is never dated back; load the newer file, or correct fetched_at",
            Time::from_nanos(key.valid_time),
            Time::from_nanos(self.fetched_at)
        );
        Err(error.at_row(key.number as usize))
    }
}
