//! Looking at a vintage for the slips that deserve a warning.

use super::compare::Difference;
use super::submission::{Submission, given_as_of};
use crate::columns::latest_instant;
use crate::schema::{Mode, NEWEST, Place, Span, SymbolId, VintageEntry};
use crate::series::frame::Frame;
use crate::series::reader::Reader;
use crate::{Result, Time, Warning};

/// What the frames of a vintage have shown so far.
#[derive(Default)]
pub(super) struct Findings {
    /// The valid_times that it states.
    span: Option<Span>,
    /// The columns that hold a time after its as_of.
    later_columns: Vec<String>,
    /// In replace mode, the rows of the series before it.
    rows_held: usize,
    /// How many of those it removes.
    rows_removed: usize,
}

impl Findings {
    pub fn look_at(&mut self, frame: &Frame, difference: &Difference, as_of: i64) {
        for times in [&frame.times[..], &frame.retracted] {
            if let Some(span) = Span::of(times) {
                self.span = Some(span.joined(self.span));
            }
        }
        for (name, column) in &frame.columns {
            if latest_instant(column).is_some_and(|latest| latest > i128::from(as_of)) {
                self.later_columns.push(name.clone());
            }
        }
        self.rows_held += difference.rows_held;
        self.rows_removed += difference.rows_removed();
    }

    /// The warnings that are due if the vintage is stored.
    pub fn warnings(&self, submission: Submission) -> Vec<Warning> {
        let Submission {
            library,
            name,
            options,
            now,
        } = submission;
        let mut warnings = Vec::new();
        if let Some(as_of) = given_as_of(library.mode, options) {
            if !options.reconstructed && !options.is_marked {
                let fetched_at = options.fetched_at.unwrap_or(now);
                warnings.extend(Warning::of_old_as_of(&library.name, as_of, fetched_at));
            }
            warnings.extend(Warning::of_date_alone(
                &library.name,
                as_of,
                options.as_of_is_date,
            ));
        }
        for column in &self.later_columns {
            warnings.push(Warning::later_times(&library.name, column));
        }
        let drops_most = library.mode == Mode::Replace && 2 * self.rows_removed > self.rows_held;
        if drops_most && !options.force {
            warnings.push(Warning::most_rows_dropped(
                &library.name,
                name,
                self.rows_removed,
                self.rows_held,
            ));
        }
        warnings
    }

    /// A caller who gives no as_of expects to read the write back. A vintage dated after now may
    /// lie over it.
    pub fn hidden(
        &self,
        reader: Reader,
        submission: Submission,
        symbol: SymbolId,
    ) -> Result<Option<Warning>> {
        let Submission {
            library,
            name,
            options,
            now,
        } = submission;
        if given_as_of(library.mode, options).is_some() {
            return Ok(None);
        }
        let Some(stated) = self.span else {
            return Ok(None);
        };
        let hides = |vintage: &VintageEntry| {
            library.mode == Mode::Replace || vintage.span.is_some_and(|span| span.overlaps(stated))
        };
        let later = reader.live_vintages(symbol, Place::after(now.nanos()), Place::LAST, NEWEST)?;
        let Some(hiding) = later.into_iter().find(hides) else {
            return Ok(None);
        };
        let as_of = Time::from_nanos(hiding.place.as_of);
        Ok(Some(Warning::hidden(&library.name, name, as_of)))
    }
}
