//! Saying which cells a damaged chunk held.

use vintagedb_format::log::{Cells, SYMBOL_AXIS, Stretches};

use super::applier::OpenPanel;
use super::combinations::strides;
use super::labels::time_value;
use super::state::PanelState;

/// The cells that a chunk holds, in words.
pub(crate) fn affected(open: &OpenPanel, cells: &Cells) -> String {
    let state = &open.moment.state;
    let mut words = format!("panel {:?}, commit {}", open.name, open.moment.commit);
    let Some(variable) = state.variables.get(cells.variable as usize) else {
        return words;
    };
    words += &format!(", variable {:?}", variable.name());
    if variable.spec.on_time {
        let first = cells.rows.iter().min().map_or(0, u64::from);
        let last = cells.rows.iter().max().map_or(0, u64::from);
        // Damage to the index too only leaves the times unsaid.
        let near = state
            .time
            .with_slots_in(first..last + 1)
            .unwrap_or_default();
        let positions = (0..near.len()).filter(|at| contains(&cells.rows, near.slots[*at]));
        let show = |at: usize| time_value(&state.time.field, near.labels[at]).to_string();
        words += &format!(", times {}", first_to_last(positions, show));
    }
    words + &labels_across(state, cells)
}

/// The labels of a chunk's columns, axis by axis.
fn labels_across(state: &PanelState, cells: &Cells) -> String {
    let variable = cells.variable as usize;
    let columns = state.columns(variable);
    let held: Vec<usize> = (0..columns.len())
        .filter(|at| contains(&cells.columns, columns[*at]))
        .collect();
    let axes = state.variables[variable].columns.axes();
    let lengths: Vec<usize> = axes.iter().map(|axis| state.axis(*axis).len()).collect();
    let mut words = String::new();
    for (&number, stride) in axes.iter().zip(strides(&lengths)) {
        let axis = state.axis(number);
        let name = if number == SYMBOL_AXIS {
            "symbols"
        } else {
            axis.name()
        };
        let positions = held.iter().map(|at| at / stride % axis.len());
        let labels = first_to_last(positions, |at| format!("{:?}", axis.labels[at]));
        words += &format!(", {name} {labels}");
    }
    words
}

/// The labels at the least and the greatest of some positions.
fn first_to_last(
    positions: impl Iterator<Item = usize> + Clone,
    show: impl Fn(usize) -> String,
) -> String {
    match (positions.clone().min(), positions.max()) {
        (Some(first), Some(last)) if first < last => format!("{} to {}", show(first), show(last)),
        (only, _) => only.map(show).unwrap_or_default(),
    }
}

fn contains(slots: &Stretches, slot: u32) -> bool {
    let mut stretches = slots.pairs().iter();
    stretches.any(|(first, count)| slot.wrapping_sub(*first) < *count)
}
