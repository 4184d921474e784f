//! Writing one vintage: the guards, the two idempotencies, and its records.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::iter::once;

use arrow_array::RecordBatch;
use vintagedb_format::limits;
use vintagedb_format::log::{Record, Rows, Vintage, VintageColumn};

use super::frame::Frame;
use super::plan::Piece;
use super::schema::conform;
use super::slips::{Findings, Subject};
use super::symbol::{Symbol, names, shown_after};
use super::{Outcome, Place, Receipt, VintageOptions};
use crate::catalog::{LibraryEntry, check_name};
use crate::time::check_not_future;
use crate::view::NEWEST;
use crate::{ErrorKind, Mode, Result, Time, Transaction};

/// The vintage's as_of and fetched_at.
fn clocks(mode: Mode, options: &VintageOptions, now: Time) -> Result<(Time, Time)> {
    let (as_of, fetched_at) = match (mode, options.as_of, options.fetched_at) {
        (Mode::Degenerate, Some(as_of), Some(fetched_at)) if as_of != fetched_at => {
            return Err(invalid!(
                "bars are known from their fetched_at ({fetched_at}), so as_of cannot be {as_of}; give one of the two"
            ));
        }
        (Mode::Degenerate, as_of, fetched_at) => (as_of.or(fetched_at), as_of.or(fetched_at)),
        (_, as_of, fetched_at) => (as_of, fetched_at),
    };
    let [as_of, fetched_at] = [as_of, fetched_at].map(|time| Time::checked(time.unwrap_or(now).nanos().into()));
    let as_of = as_of?;
    check_not_future(as_of, now, options.allow_future)?;
    Ok((as_of, fetched_at?))
}

/// A frame that was fitted to its symbol and compared with the series.
#[derive(Default)]
struct Plan {
    columns: Vec<VintageColumn>,
    rows: Vec<Rows>,
    rows_changed: u64,
    stated: u64,
    duplicates_dropped: u64,
    changes_series: bool,
    findings: Findings,
}

impl Transaction {
    /// Stores a frame as what became known of a symbol at an as_of. The library is in merge or replace mode.
    pub fn commit_vintage(
        &mut self,
        library: &str,
        symbol: &str,
        frame: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.step(|transaction| {
            let library = transaction.library_in(library, &[Mode::Merge, Mode::Replace], "use write_bars")?;
            transaction.write_vintage(&library, symbol, Frame::from_batch(frame)?, options)
        })
    }

    /// Stores bars, known from their `fetched_at`. The library is in degenerate mode.
    pub fn write_bars(
        &mut self,
        library: &str,
        symbol: &str,
        frame: &RecordBatch,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.step(|transaction| {
            let library = transaction.library_in(library, &[Mode::Degenerate], "use commit_vintage")?;
            transaction.write_vintage(&library, symbol, Frame::from_batch(frame)?, options)
        })
    }

    /// Stores a vintage from which on these valid_times are absent. The library is in merge mode.
    pub fn retract(
        &mut self,
        library: &str,
        symbol: &str,
        valid_times: &[Time],
        options: &VintageOptions,
    ) -> Result<Receipt> {
        self.step(|transaction| {
            let advice = "only merge mode has retractions; in replace mode, commit the series without those rows";
            let library = transaction.library_in(library, &[Mode::Merge], advice)?;
            transaction.view.symbol(&library, symbol, NEWEST)?;
            let times: BTreeSet<i64> = valid_times.iter().map(|time| time.nanos()).collect();
            let frame = Frame::sorted(Vec::new().into(), Vec::new(), times.into_iter().collect());
            transaction.write_vintage(&library, symbol, frame, options)
        })
    }

    fn library_in(&self, name: &str, modes: &[Mode], advice: &str) -> Result<LibraryEntry> {
        let library = self.view.library(name, NEWEST)?;
        if modes.contains(&library.mode) {
            Ok(library)
        } else {
            Err(invalid!("library {name:?} is in {} mode; {advice}", library.mode))
        }
    }

    /// Compares the parts of a vintage with the series. Unless it is a trial, what differs goes to the
    /// log at once, so that a vintage of any size needs the memory of one part.
    fn plan(
        &mut self,
        mode: Mode,
        symbol: &Symbol,
        parts: impl Iterator<Item = Result<Frame>>,
        (reconstructed, before): (bool, Place),
        is_trial: bool,
    ) -> Result<Plan> {
        let (mut plan, mut symbol, mut has_rows) = (Plan::default(), Cow::Borrowed(symbol), false);
        for frame in parts {
            let mut frame = frame?;
            if !plan.columns.is_empty() {
                symbol.to_mut().widen(&plan.columns)?;
            }
            let mut columns = conform(&mut frame, &symbol)?;
            columns
                .iter_mut()
                .zip(&plan.columns)
                .for_each(|(column, earlier)| column.beyond_float |= earlier.beyond_float);
            let difference = self.view.compare(mode, &symbol, &frame, reconstructed, before)?;
            plan.findings.look_at(&frame, before.as_of);
            plan.findings.rows_held += difference.rows_held;
            plan.findings.rows_removed += difference.rows_removed;
            for piece in difference.pieces {
                plan.rows_changed += piece.rows_changed as u64;
                if !is_trial {
                    plan.rows.push(self.log_piece(piece)?);
                }
            }
            if plan.rows_changed == 0 && !plan.changes_series && !reconstructed {
                plan.changes_series = self.view.changes_witnessed(mode, &symbol, &frame, before)?;
            }
            plan.stated += (frame.times.len() + frame.retracted.len()) as u64;
            plan.duplicates_dropped += frame.duplicates_dropped as u64;
            (plan.columns, has_rows) = (columns, has_rows || !frame.times.is_empty());
        }
        let shown = symbol.shown(before).unwrap_or_default();
        let changes_columns =
            || shown_after(mode, shown, names(&plan.columns)).iter().collect::<BTreeSet<_>>() != shown.iter().collect();
        plan.changes_series |= plan.rows_changed > 0 || (has_rows && changes_columns());
        Ok(plan)
    }

    pub(crate) fn write_vintage(
        &mut self,
        library: &LibraryEntry,
        name: &str,
        frame: Frame,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        let now = self.stamp()?;
        self.write_parts(library, name, frame, &mut std::iter::empty(), options, now)
    }

    /// Writes a vintage whose first frame is followed by others with later rows.
    pub(super) fn write_parts(
        &mut self,
        library: &LibraryEntry,
        name: &str,
        mut frame: Frame,
        rest: &mut dyn Iterator<Item = Result<Frame>>,
        options: &VintageOptions,
        now: Time,
    ) -> Result<Receipt> {
        check_name("symbol", name)?;
        let (mode, (as_of, fetched_at)) = (library.mode, clocks(library.mode, options, now)?);
        if [&options.source, &options.source_url].into_iter().flatten().any(|text| text.len() > limits::CELL_BYTES) {
            return Err(invalid!("source and source_url are limited to {} bytes; shorten them", limits::CELL_BYTES));
        }
        let symbol = self.view.find_symbol(library, name, NEWEST)?.unwrap_or_default();
        let tip = self.view.tip(symbol.id)?;
        let (before, through) = (Place::before(as_of.nanos()), Place::after(as_of.nanos()));
        let nothing = |outcome, version, differs, duplicates_dropped| Receipt {
            outcome,
            version,
            commit: None,
            rows_changed: 0,
            duplicates_dropped,
            differs,
        };

        let may_exist = mode != Mode::Degenerate && !options.force && tip.newest >= Some(before);
        if may_exist && let Some(held) = self.view.last_live_vintage(symbol.id, before, through, NEWEST)? {
            let misfit =
                Plan { changes_series: true, duplicates_dropped: frame.duplicates_dropped as u64, ..Plan::default() };
            let plan = match self.plan(mode, &symbol, once(Ok(frame)).chain(rest), (true, through), true) {
                Err(error) if error.kind() == ErrorKind::InvalidInput => misfit,
                plan => plan?,
            };
            let differs =
                plan.changes_series || (mode == Mode::Merge && plan.stated != held.rows_changed + held.rows_restated);
            return Ok(nothing(Outcome::Exists, Some(held.place.version), differs, plan.duplicates_dropped));
        }
        if mode == Mode::Replace && frame.is_empty() && !options.force {
            return Err(invalid!(
                "an empty frame would hide the whole series {name:?} in replace mode; set force if that is meant"
            ));
        }
        if frame.is_empty() && !options.force {
            frame.columns.clear();
        }
        let under = Place::under(mode, as_of.nanos());
        let plan = self.plan(mode, &symbol, once(Ok(frame)).chain(rest), (options.reconstructed, under), false)?;
        let subject = Subject { library, name, symbol: &symbol, options, now, findings: &plan.findings };
        if tip.newest > Some(through) {
            self.warn(subject.hidden(&self.view)?);
        }
        if !plan.changes_series && !options.force {
            let in_effect = self.view.last_live_vintage(symbol.id, Place::FIRST, through, NEWEST)?;
            return Ok(nothing(
                Outcome::Unchanged,
                in_effect.map(|vintage| vintage.place.version),
                false,
                plan.duplicates_dropped,
            ));
        }
        self.warn(subject.look_ahead());
        self.warn(subject.dropped_rows());
        if as_of == now {
            self.check_clock(now);
        }
        self.record(Record::Vintage(Vintage {
            library: library.name.clone(),
            mode: mode.into(),
            symbol: name.into(),
            version: tip.next_version,
            follows: tip.commit,
            as_of: as_of.nanos(),
            fetched_at: fetched_at.nanos(),
            reconstructed: options.reconstructed,
            source: options.source.clone(),
            source_url: options.source_url.clone(),
            columns: plan.columns,
        }))?;
        plan.rows.into_iter().try_for_each(|rows| self.record(Record::Rows(rows)))?;
        let written = nothing(Outcome::Written, Some(tip.next_version), false, plan.duplicates_dropped);
        Ok(Receipt { commit: Some(self.view.next_commit()), rows_changed: plan.rows_changed, ..written })
    }

    fn log_piece(&mut self, Piece { changed, restated, .. }: Piece) -> Result<Rows> {
        Ok(Rows { changed: changed.map(|run| self.data(run)).transpose()?, restated })
    }

    pub(crate) fn record_pieces(&mut self, pieces: Vec<Piece>) -> Result<()> {
        pieces.into_iter().try_for_each(|piece| self.log_piece(piece).and_then(|rows| self.record(Record::Rows(rows))))
    }
}
