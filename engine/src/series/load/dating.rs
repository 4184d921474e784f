//! When each row of a ruled load is known, given what its symbol already holds.

use std::ops::Range;

use vintagedb_format::{Ids, RowId};

use super::fetches::Fetches;
use super::given::Given;
use super::intake::Intake;
use super::rows::LoadRows;
use crate::schema::{Mode, NEWEST, Place, Span, Symbol};
use crate::series::baseline::Baseline;
use crate::series::clears::Cleared;
use crate::series::frame::Duplicate;
use crate::series::held::HeldRows;
use crate::series::ids::{ranges_of_equals, span_of};
use crate::series::provenance::Provenance;
use crate::series::reader::Reader;
use crate::series::selection::Question;
use crate::series::write::fields_to_compare;
use crate::time::Schedule;
use crate::{Error, Result, Time};

/// When a row is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dating {
    /// From the rule's time.
    ByRule,
    /// From the rule's time, although the library's first fetch, which came after that, probably
    /// lacked it: an earlier row of the load is held.
    DatedBack,
    /// From the rule's time, although that is an hour of its own day before its valid_time.
    Early,
    /// From the fetch: it is a revision, or came before the rule's time.
    ByFetch,
    /// From the fetch, because an earlier fetch should have had it.
    Late,
    /// As before, since it is held with these values.
    Held,
    /// Never, since a later row of the load has its id.
    Superseded,
}

/// A row was removed after the fetch that brings it.
struct TooOld;

/// Dates the rows of one ruled load.
pub(super) struct Dater<'a> {
    pub reader: Reader<'a>,
    pub intake: &'a Intake<'a>,
    pub schedule: &'a Schedule,
    pub fetches: &'a Fetches,
    pub fetched_at: i64,
}

impl Dater<'_> {
    /// Fills in the rule's time for each of a symbol's rows, which are by id, and returns
    /// whether that is when it is known.
    pub fn date(&self, name: &str, rows: &LoadRows, rule_times: &mut [i64]) -> Result<Vec<Dating>> {
        let ids = rows.ids();
        let ids = ids.get();
        let schedule =
            self.schedule
                .for_symbol(ids.times())
                .map_err(|error| match error.row() {
                    Some(row) => error.at_row(rows.key(row).number as usize),
                    None => error,
                })?;
        for (rule_time, time) in rule_times.iter_mut().zip(ids.times()) {
            *rule_time = schedule.at(*time);
        }
        let mut datings: Vec<Dating> = rule_times
            .iter()
            .map(|at| self.if_never_held(*at))
            .collect();
        if !ids.is_rising() {
            self.mark_superseded(rows, &mut datings)?;
        }
        let symbol = self
            .reader
            .find_symbol(self.intake.terms.library, name, NEWEST)?;
        if let Some(symbol) = symbol {
            self.date_by_history(&symbol, rows, rule_times, &mut datings)?;
        }
        if schedule.may_be_early() {
            mark_early(ids.times(), rule_times, &mut datings);
        }
        Ok(datings)
    }

    /// Dates anew the rows of which the symbol's vintages say anything.
    fn date_by_history(
        &self,
        symbol: &Symbol,
        rows: &LoadRows,
        rule_times: &[i64],
        datings: &mut [Dating],
    ) -> Result<()> {
        let tip = self.reader.tip(symbol.id)?;
        if tip.reaches(RowId::first_at(rows.key(0).valid_time)) {
            let never_held = self.date_held_rows(symbol, rows, datings)?;
            self.date_removed_rows(symbol, rows, &never_held, rule_times, datings)?;
        }
        let library = self.intake.terms.library;
        if library.mode == Mode::Events || library.has_keys() {
            self.date_cleared_rows(symbol, rows, rule_times, datings)?;
        }
        self.mark_dated_back(rule_times, datings);
        Ok(())
    }

    fn mark_dated_back(&self, rule_times: &[i64], datings: &mut [Dating]) {
        let Some(earlier) = self.fetches.earlier.as_ref() else {
            return;
        };
        if self.intake.options.backfill {
            return;
        }
        let rows = datings.iter_mut().zip(rule_times);
        for (dating, rule_time) in rows.skip_while(|(dating, _)| **dating != Dating::Held) {
            if *dating == Dating::ByRule && rule_time < earlier.start() {
                *dating = Dating::DatedBack;
            }
        }
    }

    /// Dates by the fetch a new row that the vintage at a place removes after its rule's time. Dated
    /// back, it would lie under that vintage, and no read of the latest rows would show it.
    fn date_above(&self, place: Place, rule_time: i64, dating: &mut Dating) -> Result<(), TooOld> {
        match dating {
            Dating::Held | Dating::Superseded => {}
            _ if place.as_of > self.fetched_at => return Err(TooOld),
            Dating::ByRule if place.as_of > rule_time => *dating = Dating::ByFetch,
            _ => {}
        }
        Ok(())
    }

    /// Does so for rows that a retraction named although they were never held.
    fn date_removed_rows(
        &self,
        symbol: &Symbol,
        rows: &LoadRows,
        never_held: &[usize],
        rule_times: &[i64],
        datings: &mut [Dating],
    ) -> Result<()> {
        let ids = rows.ids().get().take(never_held.iter().copied());
        let is_merge = self.intake.terms.library.mode == Mode::Merge;
        let Some(span) = Span::of(ids.ids()).filter(|_| is_merge) else {
            return Ok(());
        };
        let times = never_held.iter().map(|row| rule_times[*row]);
        let later = Place::after(times.fold(self.fetched_at, i64::min));
        let mut too_old = None;
        self.reader
            .vintage_naming(symbol.id, later, span, |place, named| {
                let named = named.iter().filter_map(|id| ids.ids().position(id));
                too_old = named.map(|at| never_held[at]).find(|row| {
                    self.date_above(place, rule_times[*row], &mut datings[*row])
                        .is_err()
                });
                too_old.is_some()
            })?;
        too_old.map_or(Ok(()), |row| Err(self.too_old(rows, row)))
    }

    /// The same for rows at times that were cleared.
    fn date_cleared_rows(
        &self,
        symbol: &Symbol,
        rows: &LoadRows,
        rule_times: &[i64],
        datings: &mut [Dating],
    ) -> Result<()> {
        let ids = rows.ids();
        let times = ids.get().times();
        let earliest = rule_times.iter().copied().fold(self.fetched_at, i64::min);
        let later = Place::after(earliest)..Place::LAST;
        let span = span_of(ids.get()).whole_times();
        for found in self.reader.clearings(symbol.id, later, span, NEWEST) {
            let (place, clearing) = found?;
            let cleared = Cleared::decode([&clearing.stretches])?;
            let first = times.partition_point(|time| *time < clearing.span.first.time);
            let end = times.partition_point(|time| *time <= clearing.span.last.time);
            for row in (first..end).filter(|row| cleared.contains(times[*row])) {
                self.date_above(place, rule_times[row], &mut datings[row])
                    .map_err(|TooOld| self.too_old(rows, row))?;
            }
        }
        Ok(())
    }

    fn if_never_held(&self, rule_time: i64) -> Dating {
        let was_due = self
            .fetches
            .earlier
            .as_ref()
            .is_some_and(|fetches| fetches.contains(&rule_time));
        if rule_time > self.fetched_at {
            Dating::ByFetch
        } else if was_due && !self.intake.options.backfill {
            Dating::Late
        } else {
            Dating::ByRule
        }
    }

    fn mark_superseded(&self, rows: &LoadRows, datings: &mut [Dating]) -> Result<()> {
        let submission = self
            .intake
            .submission(rows.key(0).symbol, &self.intake.given);
        let ids = rows.ids();
        for row in (1..rows.len()).filter(|row| ids.get().at(row - 1) == ids.get().at(*row)) {
            if submission.refuses_duplicates() {
                let (id, row) = (ids.get().at(row), rows.key(row).number as usize);
                return submission.refuse(Duplicate { id, row });
            }
            datings[row - 1] = Dating::Superseded;
        }
        Ok(())
    }

    /// The rows that are compared as one, each with the ids that they stand for: every row by itself,
    /// or all events of a time.
    fn lists(&self, ids: Ids, datings: &[Dating]) -> Vec<(Range<usize>, Span)> {
        if self.intake.terms.library.mode == Mode::Events {
            let with_span =
                |rows: Range<usize>| (rows.clone(), Span::of_one(ids.at(rows.start)).whole_times());
            return ranges_of_equals(ids.times()).map(with_span).collect();
        }
        let counting = (0..ids.len()).filter(|row| datings[*row] != Dating::Superseded);
        counting
            .map(|row| (row..row + 1, Span::of_one(ids.at(row))))
            .collect()
    }

    /// Dates anew the rows that the symbol holds or once held, and returns the others.
    fn date_held_rows(
        &self,
        symbol: &Symbol,
        rows: &LoadRows,
        datings: &mut [Dating],
    ) -> Result<Vec<usize>> {
        let baseline = Baseline::latest(self.intake.terms.library.mode, symbol);
        let frame = Given::fitted(self.reader, self.intake, rows, symbol)?.frame;
        let mut fields = fields_to_compare(&frame, baseline);
        if self.intake.given.patch {
            fields.truncate(frame.columns.len());
        }
        let span = span_of(frame.ids()).whole_times();
        let held = HeldRows::read(self.reader, baseline, span, Question::Last, &fields)?;
        let mut revised = Vec::new();
        let mut absent = Vec::new();
        for (list, span) in self.lists(frame.ids(), datings) {
            let releases = held.within(span);
            if releases.is_empty() {
                absent.push((list, span));
            } else if held.same_list(releases, &frame, list.clone()) {
                datings[list].fill(Dating::Held);
            } else {
                revised.push((list, span));
            }
        }
        self.date_revisions(&held, revised, rows, datings)?;
        // Those that it lacks may have been retracted.
        let Some(span) = absent
            .iter()
            .map(|(_, span)| *span)
            .reduce(|all, span| span.joined(Some(all)))
        else {
            return Ok(Vec::new());
        };
        let history = HeldRows::read(self.reader, baseline, span, Question::All, &[])?;
        let (never_held, retracted): (Vec<_>, Vec<_>) = absent
            .into_iter()
            .partition(|(_, span)| history.within(*span).is_empty());
        self.date_revisions(&history, retracted, rows, datings)?;
        Ok(never_held.into_iter().flat_map(|(list, _)| list).collect())
    }

    /// Dates some lists of rows by the fetch, since they differ from releases in their spans.
    fn date_revisions(
        &self,
        held: &HeldRows,
        lists: Vec<(Range<usize>, Span)>,
        rows: &LoadRows,
        datings: &mut [Dating],
    ) -> Result<()> {
        if lists.is_empty() {
            return Ok(());
        }
        let provenance = held.provenance(self.reader)?;
        let ids = held.ids();
        for (list, span) in lists {
            let releases = held.within(span);
            let is_last_of_id = |release: &usize| {
                release + 1 == releases.end || ids.at(release + 1) != ids.at(*release)
            };
            for release in releases.clone().filter(is_last_of_id) {
                self.check_not_older(&provenance[release], rows, list.start)?;
            }
            datings[list].fill(Dating::ByFetch);
        }
        Ok(())
    }

    /// Refuses to revise a row with what was fetched before it.
    fn check_not_older(&self, held: &Provenance, rows: &LoadRows, row: usize) -> Result<()> {
        // Bars and events count as fetched at their as_of, so only their commit shows a later ruled fetch.
        let is_later = held.fetched_at.max(held.place.as_of) > self.fetched_at
            || self.fetches.later_commits.contains(&held.commit);
        match is_later {
            true => Err(self.too_old(rows, row)),
            false => Ok(()),
        }
    }

    fn too_old(&self, rows: &LoadRows, row: usize) -> Error {
        let key = rows.key(row);
        let error = invalid!(
            "the row at {} differs from one that was fetched or known after this fetch, at {}, and \
             a revision is never dated back; load the newer file, or correct fetched_at",
            Time::from_nanos(key.valid_time),
            Time::from_nanos(self.fetched_at)
        );
        error.at_row(key.number as usize)
    }
}

fn mark_early(valid_times: &[i64], rule_times: &[i64], datings: &mut [Dating]) {
    for (row, dating) in datings.iter_mut().enumerate() {
        if *dating == Dating::ByRule && rule_times[row] < valid_times[row] {
            *dating = Dating::Early;
        }
    }
}
