//! Holding a write to the settings of its library.

use std::collections::BTreeSet;

use arrow_cast::display::array_value_to_string;
use vintagedb_format::{Column, ColumnType, Field};

use super::submission::Submission;
use crate::columns::to_arrow;
use crate::error::{Remedy, some_of};
use crate::schema::{Check, ColumnRule, Failure, NEWEST, Place, Span};
use crate::series::baseline::Baseline;
use crate::series::cursor::last_values;
use crate::series::frame::Frame;
use crate::series::keys::Numbering;
use crate::series::reader::Reader;
use crate::series::selection::Selection;
use crate::{Error, Result, Time};

/// Refuses a frame, fitted to its symbol, that the settings do not let in.
pub(super) fn check_frame(
    reader: Reader,
    submission: Submission,
    baseline: Baseline,
    frame: &Frame,
) -> Result<()> {
    check_columns(submission, baseline, frame)?;
    for checked in checked_columns(submission, frame) {
        let failures = checked.failures(submission)?;
        if let Some((row, failure)) = first_news(reader, baseline, frame, &checked, failures)? {
            let error =
                checked.refusal(submission, place_of(submission, frame, row)?, row, failure);
            return Err(frame.blame(row, error));
        }
    }
    Ok(())
}

/// Whether some rows pass whatever their symbol holds. Their ids may repeat and fall.
pub(crate) fn surely_pass(submission: Submission, baseline: Baseline, frame: &Frame) -> bool {
    let passes = |it: Checked| it.failures(submission).is_ok_and(|rows| rows.is_empty());
    check_columns(submission, baseline, frame).is_ok()
        && checked_columns(submission, frame).all(passes)
}

/// Keys that a symbol has already were let in before.
pub(super) fn check_new_keys(submission: Submission, keys: &Numbering) -> Result<()> {
    for (name, column) in keys.new_columns() {
        let Some(check) = submission.settings.checks.get(name) else {
            continue;
        };
        let column = column.clone();
        let checked = Checked {
            name,
            check,
            column,
        };
        if let Some(&(row, failure)) = checked.failures(submission)?.first() {
            return Err(checked.refusal(submission, String::new(), row, failure));
        }
    }
    Ok(())
}

fn check_columns(submission: Submission, baseline: Baseline, frame: &Frame) -> Result<()> {
    if submission.settings.columns == ColumnRule::Any || frame.ids().is_empty() {
        return Ok(());
    }
    let Some(held) = baseline.symbol.shown(Place::LAST) else {
        return Ok(());
    };
    let held = BTreeSet::from_iter(held.names());
    let given = BTreeSet::from_iter(frame.column_names());
    let lacking = held
        .difference(&given)
        .filter(|_| !submission.options.patch);
    let lacking = Vec::from_iter(lacking.map(|name| format!("{name:?}")));
    let new = Vec::from_iter(given.difference(&held).map(|name| format!("{name:?}")));
    let flaws = [("lacks", lacking), ("brings", new)].into_iter();
    let flaws = flaws.filter(|(_, names)| !names.is_empty());
    let flaws = Vec::from_iter(flaws.map(|(verb, names)| format!("{verb} {}", some_of(names))));
    if flaws.is_empty() {
        return Ok(());
    }
    let error = invalid!(
        "the columns of {:?} are strict, and the frame{} {}; mend it, or set skip_checks if they \
         are meant to change",
        submission.library.name,
        of_symbol(submission),
        flaws.join(" and ")
    );
    Err(error.with_remedies(&[Remedy::SkipChecks]))
}

/// A column of a write that has a check.
struct Checked<'a> {
    name: &'a str,
    check: &'a Check,
    column: Column,
}

/// A column that the frame lacks is null in its rows.
fn checked_columns<'a>(
    submission: Submission<'a>,
    frame: &'a Frame,
) -> impl Iterator<Item = Checked<'a>> {
    let checks = submission.settings.checks.iter();
    let of_values = checks.filter(move |(name, _)| !submission.library.keys.contains(name));
    of_values.map(|(name, check)| {
        let given = frame.columns.iter().find(|(own, _)| own == name);
        let column = match given {
            Some((_, column)) => column.clone(),
            None => Column::all_null(ColumnType::Null, frame.ids().len()),
        };
        Checked {
            name,
            check,
            column,
        }
    })
}

impl Checked<'_> {
    fn failures(&self, submission: Submission) -> Result<Vec<(usize, Failure)>> {
        self.check.failures(&self.column).map_err(|error| {
            let name = self.name;
            let symbol = of_symbol(submission);
            invalid!("column {name:?}{symbol} {error}; convert the column, or change the check")
        })
    }

    fn refusal(
        &self,
        submission: Submission,
        place: String,
        row: usize,
        failure: Failure,
    ) -> Error {
        let shown = to_arrow(&self.column.slice(row..row + 1))
            .and_then(|value| Ok(array_value_to_string(&value, 0)?));
        let value = match (shown, &self.column.ty) {
            (Err(error), _) => return error,
            _ if self.column.is_null(row) => "null".into(),
            (Ok(text), ColumnType::Text) => format!("{text:.80?}"),
            (Ok(shown), _) => format!("{shown:.80}"),
        };
        let error = invalid!(
            "column {:?}{} is {value}{place}, {}; mend it, or set skip_checks if it is true",
            self.name,
            of_symbol(submission),
            self.check.explain(failure)
        );
        error.with_remedies(&[Remedy::SkipChecks])
    }
}

/// The first failure in a value that the series does not hold already. So an outlier that was let in
/// once does not stop the pulls that repeat it.
fn first_news(
    reader: Reader,
    baseline: Baseline,
    frame: &Frame,
    checked: &Checked,
    failures: Vec<(usize, Failure)>,
) -> Result<Option<(usize, Failure)>> {
    let id = |(row, _): &(usize, Failure)| frame.ids().at(*row);
    let (Some(first), Some(last)) = (failures.first().map(id), failures.last().map(id)) else {
        return Ok(None);
    };
    let selection = Selection::plain(Span { first, last }, baseline.before, NEWEST);
    let held = last_values(reader, baseline.symbol, baseline.mode, selection)?;
    let held_ids = held.ids()?;
    let stored = baseline.symbol.columns_by_name();
    let ty = match (&checked.column.ty, stored.get(checked.name)) {
        (ColumnType::Null, Some(stored)) => &stored.field.ty,
        (given, _) => given,
    };
    let values = held.column(&Field {
        name: checked.name.into(),
        ty: ty.clone(),
    })?;
    let is_held = |failure: &(usize, Failure)| {
        let at = held_ids.ids().position(id(failure));
        at.is_some_and(|at| checked.column.same(failure.0, &values, at))
    };
    Ok(failures.into_iter().find(|failure| !is_held(failure)))
}

fn of_symbol(submission: Submission) -> String {
    match submission.library.is_table {
        true => String::new(),
        false => format!(" of {:?}", submission.name),
    }
}

/// A row's time and keys, for a message.
fn place_of(submission: Submission, frame: &Frame, row: usize) -> Result<String> {
    let id = frame.ids().at(row);
    let mut place = String::new();
    if !submission.library.is_table {
        place += &format!(" at {}", Time::from_nanos(id.time));
    }
    if let Some(keys) = submission.keys {
        place += &format!(" ({})", keys.describe(id.slot)?);
    }
    Ok(place)
}
