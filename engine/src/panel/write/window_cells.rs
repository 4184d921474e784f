//! Adding a window's cells to a proposal, as blocks by slot.

use vintagedb_format::{Column, ColumnType};

use super::chunks::Block;
use super::proposal::Proposal;
use super::window::{Given, Window};
use crate::panel::dataset::Axes;
use crate::panel::labels::{Label, time_value};
use crate::panel::missing::{gather, has_nulls, laid_over};
use crate::panel::state::{ONLY_SLOT, PanelState, edits_adding_times};
use crate::panel::value::fill_column;
use crate::{ErrorKind, Result};

/// Adds the window's times, and writes every cell of them. The panel has all the window's symbols
/// and variables.
pub(super) fn add_times(proposal: &mut Proposal, window: &Window) -> Result<()> {
    let first_slot = proposal.state().time.next_slot;
    for edit in edits_adding_times(&window.times) {
        proposal.edit(edit?)?;
    }
    let rows: Vec<u32> = (first_slot..proposal.state().time.next_slot).collect();
    let window_columns = window_columns(proposal.state(), window);
    for (variable, given) in window.numbered_variables(proposal.state()) {
        if !given.axes.has_time() {
            continue;
        }
        let state = proposal.state();
        let mut values = Column {
            ty: state.variables[variable].ty().clone(),
            ..given.column.clone()
        };
        let mut columns = ONLY_SLOT;
        if given.axes.has_symbol() {
            columns = &state.symbol.slots;
            if let Some(window_columns) = &window_columns {
                values = aligned(&values, window, window_columns);
            }
        }
        if has_nulls(&values) {
            values = filled(proposal, window, variable, &values)?;
        }
        let block = Block {
            variable,
            rows: rows.clone(),
            columns: columns.to_vec(),
            values,
        };
        proposal.add_block(block);
    }
    Ok(())
}

/// For each of the panel's symbols, its column in the window. `None` where the two are the same.
fn window_columns(state: &PanelState, window: &Window) -> Option<Vec<Option<usize>>> {
    if window.symbols == state.symbol.labels {
        return None;
    }
    let positions = state.symbol.positions();
    let mut columns = vec![None; state.symbol.len()];
    for (column, label) in window.symbols.iter().enumerate() {
        columns[positions[&**label]] = Some(column);
    }
    Some(columns)
}

/// The window's cells under the panel's symbols, null for those that it lacks.
fn aligned(values: &Column, window: &Window, window_columns: &[Option<usize>]) -> Column {
    let width = window.symbols.len();
    let picks_in = |row: usize| {
        let columns = window_columns.iter();
        columns.map(move |column| column.map(|column| row * width + column))
    };
    gather(values, (0..window.times.len()).flat_map(picks_in))
}

/// The cells of new times, with the variable's fill for each null.
fn filled(
    proposal: &Proposal,
    window: &Window,
    variable: usize,
    values: &Column,
) -> Result<Column> {
    if let Some(fill) = proposal.fill(variable)? {
        return Ok(laid_over(values, &fill_column(&values.ty, &fill), |_| 0));
    }
    let state = proposal.state();
    let first_null = (0..values.rows())
        .find(|at| values.is_null(*at))
        .unwrap_or(0);
    let width = values.rows() / window.times.len();
    let time = time_value(&state.time.field, window.times[first_null / width]);
    let mut place = format!("no value at {time}");
    if state.variables[variable].spec.on_symbol {
        place += &format!(" for {:?}", state.symbol.labels[first_null % width]);
    }
    Err(proposal.no_fill(variable).within(place))
}

/// Writes the window's cells over those at its labels, for the variables that `is_chosen` picks.
pub(super) fn overwrite(
    proposal: &mut Proposal,
    window: &Window,
    is_chosen: impl Fn(Axes) -> bool,
) -> Result<()> {
    let state = proposal.state();
    let mut chosen = window.numbered_variables(state);
    chosen.retain(|(_, given)| is_chosen(given.axes));
    if chosen.is_empty() {
        return Ok(());
    }
    let positions = state.symbol.positions();
    let times = window.times.iter();
    let time_slots: Vec<u32> = times
        .filter_map(|label| state.time.slot_of(*label))
        .collect();
    let symbol_slot = |label: &Label| state.symbol.slots[positions[&**label]];
    let symbol_slots: Vec<u32> = window.symbols.iter().map(symbol_slot).collect();

    for (variable, given) in chosen {
        let rows = if given.axes.has_time() {
            &time_slots
        } else {
            ONLY_SLOT
        };
        let columns = if given.axes.has_symbol() {
            &symbol_slots
        } else {
            ONLY_SLOT
        };
        let held = proposal.held_cells(variable).column(rows, columns);
        if let Some(values) = revised(given, held)? {
            proposal.add_block(Block {
                variable,
                rows: rows.to_vec(),
                columns: columns.to_vec(),
                values,
            });
        }
    }
    Ok(())
}

/// The given cells, with the held one for each null. `None` where that changes nothing.
fn revised(given: &Given, held: Result<Column>) -> Result<Option<Column>> {
    let held = match held {
        // Cells that salvage gave up can be written again, as long as all of them are given.
        Err(error) if error.kind() == ErrorKind::NotFound && !has_nulls(&given.column) => {
            return Ok(Some(given.column.clone()));
        }
        held => held?,
    };
    let given = Column {
        ty: held.ty.clone(),
        ..given.column.clone()
    };
    let values = laid_over(&given, &held, |at| at);
    let is_same = match held.ty {
        ColumnType::Text => (0..values.rows()).all(|at| held.text(at) == values.text(at)),
        _ => held.words[..] == values.words[..],
    };
    Ok((!is_same).then_some(values))
}
