//! Telling the changes that leave a panel's rows and columns in their places.

use vintagedb_format::log::{PanelChange, PanelEdit};

use super::state::PanelState;
use crate::Result;

/// Whether a change adds times after the last, and leaves every other label and cell on the time
/// axis as it is.
pub(super) fn only_appends(record: &PanelChange) -> bool {
    let is_about_times =
        |edit: &PanelEdit| matches!(edit, PanelEdit::AddTimes(_) | PanelEdit::TimesKnown(_));
    matches!(record.operation.as_str(), "append" | "widen_and_append")
        && record.edits.iter().all(is_about_times)
}

/// Whether some edits leave each time of a panel at its position, and each cell with its labels, its
/// type and its fill.
pub(super) fn only_grows(before: &PanelState, edits: &[PanelEdit]) -> Result<bool> {
    let mut last_time = before.time.last();
    for edit in edits {
        let grows = match edit {
            PanelEdit::AddTimes(times) => {
                let times = times.to_vec()?;
                let follows = times.first().copied() > last_time;
                last_time = times.last().copied();
                follows
            }
            PanelEdit::Fill {
                variable,
                from_column,
                ..
            } => (before.variables.get(*variable as usize))
                .is_none_or(|held| *from_column >= held.columns.count()),
            PanelEdit::AddSymbols(_)
            | PanelEdit::OrderSymbols(_)
            | PanelEdit::AddLabels { .. }
            | PanelEdit::AddAxis(_)
            | PanelEdit::AddVariable(_)
            | PanelEdit::AddFurtherVariable { .. }
            | PanelEdit::Attributes { .. }
            | PanelEdit::TimesKnown(_)
            | PanelEdit::LabelsKnown { .. } => true,
            PanelEdit::Reset { .. }
            | PanelEdit::KeepTimes(_)
            | PanelEdit::KeepSymbols(_)
            | PanelEdit::KeepLabels { .. }
            | PanelEdit::Widen { .. } => false,
        };
        if !grows {
            return Ok(false);
        }
    }
    Ok(true)
}
