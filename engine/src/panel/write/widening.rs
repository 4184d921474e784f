//! Widening a variable of numbers, where a window brings a type that holds more.

use vintagedb_format::ColumnType;
use vintagedb_format::log::PanelEdit;

use super::given::Types;
use super::proposal::Proposal;
use super::window::Window;
use crate::Result;
use crate::columns::{cast, holds_all_of, wider_type};
use crate::panel::edits::is_number;
use crate::panel::state::ONLY_SLOT;

/// Cells that are checked at once.
const CHECKED_CELLS: usize = 1 << 22;

/// Fits a window to the panel, and first the panel's variables to the window where they are too
/// narrow.
pub(super) fn fit(proposal: &mut Proposal, window: &mut Window, types: Types) -> Result<()> {
    let may_cast = types == Types::Castable || window.dataset.is_long;
    for given in &mut window.variables {
        let Some(variable) = proposal.state().variable(given.name()) else {
            continue;
        };
        let held = proposal.state().variables[variable].ty();
        // A job goes on bringing its own type after one window has widened the variable.
        if proposal.state().variables[variable].is_widened
            && wider_type(&given.column.ty, held).as_ref() == Some(held)
            && let Ok(column) = cast(&given.column, held)
        {
            given.column = column;
        }
        let Some(ty) = wider_type(held, &given.column.ty).filter(is_number) else {
            continue;
        };
        if may_cast && cast(&given.column, held).is_ok() {
            continue;
        }
        if let Ok(column) = cast(&given.column, &ty)
            && (holds_all_of(&ty, held) || holds_cells(proposal, variable, &ty)?)
        {
            given.column = column;
            let variable = variable as u32;
            proposal.edit(PanelEdit::Widen { variable, ty })?;
        }
    }
    window.fit(proposal.state(), types)
}

/// Whether a type holds every cell that a variable shows.
fn holds_cells(proposal: &Proposal, variable: usize, ty: &ColumnType) -> Result<bool> {
    let columns = proposal.state().columns(variable);
    let height = (CHECKED_CELLS / columns.len().max(1)).max(1);
    let state = proposal.state();
    let slots = match state.variables[variable].spec.on_time {
        true => state.time.part(0..state.time.len())?.slots,
        false => ONLY_SLOT.to_vec(),
    };
    for rows in slots.chunks(height) {
        if cast(&proposal.held_cells(variable).column(rows, &columns)?, ty).is_err() {
            return Ok(false);
        }
    }
    Ok(true)
}
