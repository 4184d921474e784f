//! Whether a witnessed frame that repeats the series is news all the same.
//!
//! A read can leave out the reconstructed vintages. If one of those removed a row or brought a
//! column, a witnessed frame that agrees with it changes nothing in a plain read, but does in that one.

use std::collections::BTreeSet;

use super::Place;
use super::frame::Frame;
use super::queries::Question;
use super::read::{Selection, Series};
use super::symbol::Symbol;
use super::vintages::VintageEntry;
use crate::view::{NEWEST, View};
use crate::{Mode, Result};

impl View {
    /// Whether a frame that changes no row of the series before a bound changes what its witnessed vintages show.
    pub(super) fn changes_witnessed(&self, mode: Mode, symbol: &Symbol, frame: &Frame, before: Place) -> Result<bool> {
        if mode == Mode::Replace {
            return self.differs_from_last_witnessed(symbol, frame, before);
        }
        Ok(self.retracts_witnessed_row(mode, symbol, frame, before)?
            || self.brings_unwitnessed_column(symbol, frame, before)?)
    }

    fn last_witnessed(
        &self,
        symbol: &Symbol,
        before: Place,
        is_wanted: impl Fn(&VintageEntry) -> bool,
    ) -> Result<Option<VintageEntry>> {
        let mut end = before;
        while let Some(vintage) = self.last_live_vintage(symbol.id, Place::FIRST, end, NEWEST)? {
            if !vintage.reconstructed && is_wanted(&vintage) {
                return Ok(Some(vintage));
            }
            end = vintage.place;
        }
        Ok(None)
    }

    fn differs_from_last_witnessed(&self, symbol: &Symbol, frame: &Frame, before: Place) -> Result<bool> {
        let last = self.last_live_vintage(symbol.id, Place::FIRST, before, NEWEST)?;
        if !last.is_some_and(|last| last.reconstructed) {
            return Ok(false);
        }
        let Some(witnessed) = self.last_witnessed(symbol, before, |_| true)? else { return Ok(true) };
        let held: BTreeSet<&String> = witnessed.columns.iter().map(|column| &column.field.name).collect();
        let given: BTreeSet<&String> = frame.columns.iter().map(|(name, _)| name).collect();
        let difference = self.compare(Mode::Replace, symbol, frame, true, witnessed.place.next())?;
        Ok(held != given || difference.pieces.iter().any(|piece| piece.rows_changed > 0))
    }

    fn retracts_witnessed_row(&self, mode: Mode, symbol: &Symbol, frame: &Frame, before: Place) -> Result<bool> {
        let (Some(&first), Some(&last)) = (frame.retracted.first(), frame.retracted.last()) else { return Ok(false) };
        let series = Series { name: String::new(), symbol: symbol.clone(), mode };
        let selection = Selection { first, last, witnessed_only: true, ..Selection::all(before, NEWEST) };
        let held = self.select_series(&series, &selection, Question::Last)?.times()?;
        Ok(held.iter().any(|time| frame.retracted.binary_search(time).is_ok()))
    }

    /// A column with a value in it equals that of a witnessed row, so only one of nulls can be new.
    fn brings_unwitnessed_column(&self, symbol: &Symbol, frame: &Frame, before: Place) -> Result<bool> {
        for (name, _) in frame.columns.iter().filter(|(_, column)| column.rows() > 0 && column.is_all_null()) {
            let has_it = |vintage: &VintageEntry| vintage.columns.iter().any(|column| column.field.name == *name);
            if self.last_witnessed(symbol, before, has_it)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
