//! Writing one vintage: the guards, the two idempotencies, and its records.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;
use vintagedb_format::log::{Record, Rows, Vintage, VintageColumn};
use vintagedb_format::{Field, limits};

use super::frame::Frame;
use super::plan::{Comparison, Piece};
use super::schema::conform;
use super::symbol::{Symbol, names, shown_after};
use super::{Outcome, Place, Receipt, VintageOptions};
use crate::catalog::{LibraryEntry, check_name};
use crate::time::DAY_NANOS;
use crate::view::NEWEST;
use crate::{ErrorKind, Mode, Result, Time, Transaction};

pub(crate) fn check_not_future(as_of: Time, now: Time, allow_future: bool) -> Result<()> {
    if allow_future || as_of.nanos() <= now.nanos() + DAY_NANOS {
        return Ok(());
    }
    Err(invalid!("as_of {as_of} is more than a day ahead of the clock; correct it, or set allow_future if it is meant"))
}

/// The vintage's as_of and fetched_at.
fn clocks(mode: Mode, options: &VintageOptions) -> Result<(Time, Time)> {
    let now = Time::now();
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
struct Plan {
    columns: Vec<VintageColumn>,
    pieces: Vec<Piece>,
    rows_changed: usize,
    changes_series: bool,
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

    /// How a frame that is fitted to its symbol differs from the series as known before a bound.
    pub(super) fn compare(
        &self,
        mode: Mode,
        symbol: &Symbol,
        frame: &Frame,
        reconstructed: bool,
        before: Place,
    ) -> Result<Vec<Piece>> {
        let given: BTreeSet<&String> = frame.columns.iter().map(|(name, _)| name).collect();
        let own = frame.columns.iter().map(|(name, column)| Field { name: name.clone(), ty: column.ty.clone() });
        let others = symbol.columns.iter().map(|column| &column.field).filter(|field| !given.contains(&field.name));
        let fields: Vec<Field> = own.chain(others.cloned()).collect();
        Comparison { view: &self.view, symbol: symbol.id, mode, fields: &fields, frame, reconstructed, before }.pieces()
    }

    fn plan(&self, mode: Mode, symbol: &Symbol, frame: &mut Frame, reconstructed: bool, before: Place) -> Result<Plan> {
        let columns = conform(frame, symbol)?;
        let given = names(&columns);
        let pieces = self.compare(mode, symbol, frame, reconstructed, before)?;
        let rows_changed = pieces.iter().map(|piece| piece.rows_changed).sum();
        let shown = symbol.shown(before).unwrap_or_default();
        let changes_columns =
            || shown_after(mode, shown, given).iter().collect::<BTreeSet<_>>() != shown.iter().collect();
        let changes_series = rows_changed > 0 || (!frame.times.is_empty() && changes_columns());
        Ok(Plan { columns, pieces, rows_changed, changes_series })
    }

    pub(crate) fn write_vintage(
        &mut self,
        library: &LibraryEntry,
        name: &str,
        mut frame: Frame,
        options: &VintageOptions,
    ) -> Result<Receipt> {
        check_name("symbol", name)?;
        let (mode, (as_of, fetched_at)) = (library.mode, clocks(library.mode, options)?);
        if [&options.source, &options.source_url].into_iter().flatten().any(|text| text.len() > limits::CELL_BYTES) {
            return Err(invalid!("source and source_url are limited to {} bytes; shorten them", limits::CELL_BYTES));
        }
        let symbol = self.view.find_symbol(library, name, NEWEST)?.unwrap_or_default();
        let tip = self.view.tip(symbol.id)?;
        let (before, through) = (Place::before(as_of.nanos()), Place::after(as_of.nanos()));
        let duplicates_dropped = frame.duplicates_dropped as u64;
        let nothing = |outcome, version, differs| Receipt {
            outcome,
            version,
            commit: None,
            rows_changed: 0,
            duplicates_dropped,
            differs,
        };

        let may_exist = mode != Mode::Degenerate && !options.force && tip.newest >= Some(before);
        if may_exist && let Some(held) = self.view.last_live_vintage(symbol.id, before, through, NEWEST)? {
            let stated = (frame.times.len() + frame.retracted.len()) as u64;
            let differs = match self.plan(mode, &symbol, &mut frame, true, through) {
                Err(error) if error.kind() == ErrorKind::InvalidInput => true,
                plan => {
                    plan?.changes_series || (mode == Mode::Merge && stated != held.rows_changed + held.rows_restated)
                }
            };
            return Ok(nothing(Outcome::Exists, Some(held.place.version), differs));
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
        let plan = self.plan(mode, &symbol, &mut frame, options.reconstructed, under)?;
        if !plan.changes_series && !options.force {
            let in_effect = self.view.last_live_vintage(symbol.id, Place::FIRST, through, NEWEST)?;
            return Ok(nothing(Outcome::Unchanged, in_effect.map(|vintage| vintage.place.version), false));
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
        self.record_pieces(plan.pieces)?;
        let (commit, rows_changed) = (Some(self.view.next_commit()), plan.rows_changed as u64);
        Ok(Receipt { commit, rows_changed, ..nothing(Outcome::Written, Some(tip.next_version), false) })
    }

    pub(crate) fn record_pieces(&mut self, pieces: Vec<Piece>) -> Result<()> {
        for Piece { changed, restated, .. } in pieces {
            let changed = changed.map(|run| self.data(run)).transpose()?;
            self.record(Record::Rows(Rows { changed, restated }))?;
        }
        Ok(())
    }
}
