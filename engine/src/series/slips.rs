//! Looking at a vintage for the slips that deserve a warning.

use vintagedb_format::Column;

use super::frame::Frame;
use super::symbol::Symbol;
use super::{Place, VintageOptions};
use crate::catalog::LibraryEntry;
use crate::columns::latest_instant;
use crate::view::{NEWEST, View};
use crate::{Mode, Result, Time, Warning};

/// What the parts of a vintage have shown so far.
#[derive(Default)]
pub(super) struct Findings {
    /// The first and last valid_time that it states.
    span: Option<(i64, i64)>,
    /// The columns that hold a time after its as_of.
    later_columns: Vec<String>,
    /// In replace mode, the rows of the series before it, and how many of those it removes.
    pub rows_held: usize,
    pub rows_removed: usize,
}

impl Findings {
    pub fn look_at(&mut self, frame: &Frame, as_of: i64) {
        let ends = [frame.times.first(), frame.times.last(), frame.retracted.first(), frame.retracted.last()];
        for time in ends.into_iter().flatten().copied() {
            let (first, last) = self.span.unwrap_or((time, time));
            self.span = Some((first.min(time), last.max(time)));
        }
        let is_later = |column: &Column| latest_instant(column).is_some_and(|latest| latest > i128::from(as_of));
        let later = frame.columns.iter().filter(|(_, column)| is_later(column));
        self.later_columns.extend(later.map(|(name, _)| name.clone()));
    }
}

/// A vintage that is being written.
pub(super) struct Subject<'a> {
    pub library: &'a LibraryEntry,
    pub name: &'a str,
    pub symbol: &'a Symbol,
    pub options: &'a VintageOptions,
    /// What the transaction takes the time to be.
    pub now: Time,
    pub findings: &'a Findings,
}

impl Subject<'_> {
    /// The as_of that the caller gave. Bars may give it as their `fetched_at`.
    fn given_as_of(&self) -> Option<Time> {
        self.options.as_of.or(self.options.fetched_at.filter(|_| self.library.mode == Mode::Degenerate))
    }

    /// The warnings that are due if it is stored.
    pub fn look_ahead(&self) -> Vec<Warning> {
        let library = &self.library.name;
        let mut warnings = Vec::new();
        if let Some(as_of) = self.given_as_of() {
            if !self.options.reconstructed && !self.options.is_marked {
                warnings.extend(Warning::of_old_as_of(library, as_of, self.options.fetched_at.unwrap_or(self.now)));
            }
            warnings.extend(Warning::of_date_alone(library, as_of, self.options.as_of_is_date));
        }
        warnings.extend(self.findings.later_columns.iter().map(|column| Warning::later_times(library, column)));
        warnings
    }

    pub fn dropped_rows(&self) -> Option<Warning> {
        let Findings { rows_held, rows_removed, .. } = *self.findings;
        let drops_most = self.library.mode == Mode::Replace && 2 * rows_removed > rows_held;
        (drops_most && !self.options.force)
            .then(|| Warning::most_rows_dropped(&self.library.name, self.name, rows_removed, rows_held))
    }

    /// A caller who gives no as_of expects to read the write back. A vintage dated after now may lie over it.
    pub fn hidden(&self, view: &View) -> Result<Option<Warning>> {
        let (None, Some((first, last))) = (self.given_as_of(), self.findings.span) else { return Ok(None) };
        let later = view.live_vintages(self.symbol.id, Place::after(self.now.nanos()), Place::LAST, NEWEST)?;
        let hiding = later.iter().find(|vintage| {
            self.library.mode == Mode::Replace || vintage.span.is_some_and(|span| span.0 <= last && first <= span.1)
        });
        Ok(hiding.map(|vintage| Warning::hidden(&self.library.name, self.name, Time::from_nanos(vintage.place.as_of))))
    }
}
