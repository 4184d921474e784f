//! Looking at a vintage for the slips that deserve a warning.

use vintagedb_format::Ids;

use super::patch::nulled_columns;
use super::submission::{Submission, given_as_of};
use crate::columns::latest_instant;
use crate::schema::{Mode, NEWEST, Place, Tip};
use crate::series::baseline::Baseline;
use crate::series::frame::Frame;
use crate::series::reader::Reader;
use crate::{Result, Time, Warning};

/// What the frames of a vintage have shown so far.
#[derive(Default)]
pub(super) struct Findings {
    /// Where the vintages start that should not lie over it, if there are any.
    hiding_from: Option<Place>,
    /// One that does.
    hidden_by: Option<Place>,
    /// The columns that hold a time after its as_of.
    later_columns: Vec<String>,
    /// The columns in which it nulls a value by lacking them.
    nulled_columns: Vec<String>,
    /// In replace mode, the rows of the series before it.
    pub rows_held: usize,
    /// How many of those it removes.
    pub rows_removed: usize,
}

impl Findings {
    /// A caller who gives no as_of expects to read the write back. A vintage dated after now may
    /// lie over it.
    pub fn new(submission: Submission, tip: &Tip) -> Self {
        let after_now = Place::after(submission.now.nanos());
        let has_as_of = given_as_of(submission.library.mode, submission.options).is_some();
        let may_be_hidden = !has_as_of && tip.newest > Some(after_now);
        Self {
            hiding_from: may_be_hidden.then_some(after_now),
            ..Self::default()
        }
    }

    pub fn look_at(&mut self, frame: &Frame, as_of: i64) {
        for (name, column) in &frame.columns {
            if latest_instant(column).is_some_and(|latest| latest > i128::from(as_of)) {
                self.later_columns.push(name.clone());
            }
        }
    }

    /// The warnings that are due if the vintage is stored.
    pub fn warnings(&self, submission: Submission) -> Vec<Warning> {
        let Submission {
            library,
            name,
            options,
            ..
        } = submission;
        let mut warnings = dating_warnings(submission);
        // Reference data is full of dates that are known in advance, such as expiries.
        for column in self.later_columns.iter().filter(|_| !library.is_table) {
            warnings.push(Warning::later_times(&library.name, column));
        }
        for column in &self.nulled_columns {
            warnings.push(Warning::column_nulled(&library.name, name, column));
        }
        let drops_most = library.mode == Mode::Replace
            && !library.is_table
            && 2 * self.rows_removed > self.rows_held;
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

    pub fn look_for_nulls(
        &mut self,
        reader: Reader,
        baseline: Baseline,
        frame: &Frame,
    ) -> Result<()> {
        self.nulled_columns
            .extend(nulled_columns(reader, baseline, frame)?);
        Ok(())
    }

    /// Looks for a vintage that lies over any of the frame's rows.
    pub fn look_for_hiding(
        &mut self,
        reader: Reader,
        baseline: Baseline,
        frame: &Frame,
    ) -> Result<()> {
        let Some(start) = self.hiding_from else {
            return Ok(());
        };
        for ids in [frame.ids(), frame.retracted.ids()] {
            if self.hidden_by.is_none() {
                self.hidden_by = vintage_stating(reader, baseline, start, ids)?;
            }
        }
        Ok(())
    }

    /// It is due even if nothing is stored, since the caller still does not read what it wrote.
    pub fn hidden(&self, submission: Submission) -> Option<Warning> {
        let as_of = Time::from_nanos(self.hidden_by?.as_of);
        let library = &submission.library.name;
        Some(Warning::hidden(library, submission.name, as_of))
    }
}

/// The warnings about a vintage's as_of.
pub(crate) fn dating_warnings(submission: Submission) -> Vec<Warning> {
    let Submission {
        library,
        options,
        now,
        ..
    } = submission;
    let Some(as_of) = given_as_of(library.mode, options) else {
        return Vec::new();
    };
    let mut warnings = Vec::new();
    if !options.reconstructed && !options.is_marked {
        let fetched_at = options.fetched_at.unwrap_or(now);
        warnings.extend(Warning::of_old_as_of(&library.name, as_of, fetched_at));
    }
    warnings.extend(Warning::of_date_alone(
        &library.name,
        as_of,
        options.as_of_is_date,
    ));
    warnings
}

/// A live vintage from `start` on that has a say about any of these ids.
fn vintage_stating(
    reader: Reader,
    baseline: Baseline,
    start: Place,
    ids: Ids,
) -> Result<Option<Place>> {
    let symbol = baseline.symbol.id;
    if baseline.mode == Mode::Replace && !ids.is_empty() {
        let later = reader.first_live_vintage(symbol, start, NEWEST)?;
        return Ok(later.map(|vintage| vintage.place));
    }
    reader.vintage_stating(symbol, start, ids)
}
