//! Adding a window's cells to a proposal, as blocks by slot.

use std::collections::HashMap;

use vintagedb_format::{Column, ColumnType};

use super::chunks::Block;
use super::given::Given;
use super::proposal::Proposal;
use super::window::{GivenAxis, Window};
use crate::panel::combinations::{combine, count, strides};
use crate::panel::edits::edits_adding_times;
use crate::panel::fill::fill_column;
use crate::panel::labels::{quoted, time_value};
use crate::panel::missing::{gather, has_nulls, laid_over};
use crate::panel::spelling::Label;
use crate::panel::state::{ONLY_SLOT, PanelState};
use crate::schema::SlotsAlong;
use crate::{ErrorKind, Result};

/// Adds the window's times, and writes every cell of them. The panel has all the window's other
/// labels, and its variables.
pub(super) fn add_times(proposal: &mut Proposal, window: &Window) -> Result<()> {
    let first_slot = proposal.state().time.next_slot;
    for edit in edits_adding_times(&window.times) {
        proposal.edit(edit?)?;
    }
    let rows: Vec<u32> = (first_slot..proposal.state().time.next_slot).collect();
    for (variable, given) in window.numbered_variables(proposal.state()) {
        if !given.has_time() {
            continue;
        }
        let state = proposal.state();
        let axes = window.axes_of(given, state);
        let numbers: Vec<u32> = axes.iter().map(|(axis, _)| *axis).collect();
        let columns = state.columns_along(variable, &numbers);
        let mut values = Column {
            ty: state.variables[variable].ty().clone(),
            ..given.column.clone()
        };
        if axes
            .iter()
            .any(|(axis, own)| own.labels != state.axis(*axis).labels)
        {
            values = aligned(state, &values, rows.len(), &axes)?;
        }
        if has_nulls(&values) {
            values = filled(proposal, window, variable, &numbers, &values)?;
        }
        proposal.add_block(Block {
            variable,
            rows: rows.clone(),
            columns,
            values,
        });
    }
    Ok(())
}

/// The window's cells under all the panel's labels of these axes, null for those that it lacks.
fn aligned(
    state: &PanelState,
    values: &Column,
    rows: usize,
    axes: &[(u32, &GivenAxis)],
) -> Result<Column> {
    let lengths: Vec<usize> = axes.iter().map(|(_, own)| own.labels.len()).collect();
    let mut offsets = Vec::new();
    for ((axis, own), stride) in axes.iter().zip(strides(&lengths)) {
        let positions: HashMap<&Label, usize> = own.labels.iter().zip(0..).collect();
        let offset = |label| Some(positions.get(label)? * stride);
        offsets.push(state.axis(*axis).labels.iter().map(offset).collect());
    }
    let columns = combine(&offsets, Some(0), |sum, offset| Some(sum? + offset?))?;
    let width = count(lengths);
    let picks_in = |row: usize| {
        columns
            .iter()
            .map(move |column| column.map(|column| row * width + column))
    };
    Ok(gather(values, (0..rows).flat_map(picks_in)))
}

/// The cells of new times on these other axes, with the variable's fill for each null.
fn filled(
    proposal: &Proposal,
    window: &Window,
    variable: usize,
    axes: &[u32],
    values: &Column,
) -> Result<Column> {
    if let Some(fill) = proposal.fill(variable)? {
        return Ok(laid_over(values, &fill_column(&values.ty, &fill), |_| 0));
    }
    let state = proposal.state();
    let mut cell = (0..values.rows())
        .find(|at| values.is_null(*at))
        .unwrap_or(0);
    let mut labels = Vec::new();
    for axis in axes.iter().rev().map(|axis| state.axis(*axis)) {
        labels.push(&axis.labels[cell % axis.len()]);
        cell /= axis.len();
    }
    let mut place = format!(
        "no value at {}",
        time_value(&state.time.field, window.times[cell])
    );
    if !labels.is_empty() {
        place += &format!(" for {}", quoted(labels));
    }
    Err(proposal.no_fill(variable).within(place))
}

/// The slots of a window's labels, all of which the panel has.
struct WindowSlots {
    times: Vec<u32>,
    across: HashMap<u32, Vec<u32>>,
}

impl WindowSlots {
    fn new(state: &PanelState, window: &Window) -> Result<Self> {
        let mut across = HashMap::new();
        for (number, given) in window.numbered_axes(state) {
            let axis = state.axis(number);
            let positions = axis.positions();
            let slot = |label: &Label| axis.slots[positions[&**label]];
            across.insert(number, given.labels.iter().map(slot).collect());
        }
        let times = window
            .times
            .iter()
            .filter_map(|label| state.time.slot_of(*label).transpose());
        Ok(Self {
            times: times.collect::<Result<_>>()?,
            across,
        })
    }

    /// A variable's given cells, with their places in the panel.
    fn block(&self, state: &PanelState, window: &Window, variable: usize, given: &Given) -> Block {
        let along = |(axis, _)| SlotsAlong {
            axis,
            slots: self.across[&axis].clone(),
        };
        let wanted: Vec<SlotsAlong> = window
            .axes_of(given, state)
            .into_iter()
            .map(along)
            .collect();
        let held = &state.variables[variable];
        Block {
            variable,
            rows: if given.has_time() {
                &self.times
            } else {
                ONLY_SLOT
            }
            .to_vec(),
            columns: held.columns.columns(&wanted),
            values: Column {
                ty: held.ty().clone(),
                ..given.column.clone()
            },
        }
    }
}

/// Writes the window's cells over those at its labels, for the variables that `is_chosen` picks.
pub(super) fn overwrite(
    proposal: &mut Proposal,
    window: &Window,
    is_chosen: impl Fn(&Given) -> bool,
) -> Result<()> {
    let mut chosen = window.numbered_variables(proposal.state());
    chosen.retain(|(_, given)| is_chosen(given));
    if chosen.is_empty() {
        return Ok(());
    }
    let slots = WindowSlots::new(proposal.state(), window)?;
    for (variable, given) in chosen {
        let block = slots.block(proposal.state(), window, variable, given);
        let held = proposal
            .held_cells(variable)
            .column(&block.rows, &block.columns);
        if let Some(values) = revised(&block.values, held)? {
            proposal.add_block(Block { values, ..block });
        }
    }
    Ok(())
}

/// The given cells, with the held one for each null. `None` where that changes nothing.
fn revised(given: &Column, held: Result<Column>) -> Result<Option<Column>> {
    let held = match held {
        // Cells that salvage gave up can be written again, as long as all of them are given.
        Err(error) if error.kind() == ErrorKind::NotFound && !has_nulls(given) => {
            return Ok(Some(given.clone()));
        }
        held => held?,
    };
    let values = laid_over(given, &held, |at| at);
    Ok((!are_equal(&held, &values)).then_some(values))
}

/// Whether the panel, which has all the window's labels and variables, has the very cells that
/// adding the window would have given it.
pub(super) fn are_held(proposal: &Proposal, window: &Window) -> Result<bool> {
    let slots = WindowSlots::new(proposal.state(), window)?;
    for (variable, given) in window.numbered_variables(proposal.state()) {
        let Block {
            rows,
            columns,
            mut values,
            ..
        } = slots.block(proposal.state(), window, variable, given);
        if given.has_time() && has_nulls(&values) {
            let Some(fill) = proposal.fill(variable)? else {
                return Ok(false);
            };
            values = laid_over(&values, &fill_column(&values.ty, &fill), |_| 0);
        }
        if revised(
            &values,
            proposal.held_cells(variable).column(&rows, &columns),
        )?
        .is_some()
        {
            return Ok(false);
        }
    }
    Ok(true)
}

fn are_equal(held: &Column, values: &Column) -> bool {
    match held.ty {
        ColumnType::Text => (0..values.rows()).all(|at| held.text(at) == values.text(at)),
        _ => held.words[..] == values.words[..],
    }
}
