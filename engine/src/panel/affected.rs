//! Saying which cells a damaged chunk held.

use vintagedb_format::log::{Cells, Stretches};

use super::applier::OpenPanel;
use super::labels::time_value;
use super::state::AxisState;

/// The cells that a chunk holds, in words.
pub(crate) fn affected(open: &OpenPanel, cells: &Cells) -> String {
    let state = &open.moment.state;
    let mut words = format!("panel {:?}, commit {}", open.name, open.moment.commit);
    let Some(variable) = state.variables.get(cells.variable as usize) else {
        return words;
    };
    words += &format!(", variable {:?}", variable.name());
    if variable.spec.on_time {
        let show = |label: &i64| time_value(&state.time.field, *label).to_string();
        let times = first_to_last(&state.time, &cells.rows, show);
        words += &format!(", times {times}");
    }
    if variable.spec.on_symbol {
        let symbols = first_to_last(&state.symbol, &cells.columns, |label| format!("{label:?}"));
        words += &format!(", symbols {symbols}");
    }
    words
}

/// The first and last of the labels that have these slots.
fn first_to_last<T>(axis: &AxisState<T>, slots: &Stretches, show: impl Fn(&T) -> String) -> String {
    let positions = 0..axis.slots.len();
    let mut positions = positions.filter(|at| contains(slots, axis.slots[*at]));
    let Some(first) = positions.next() else {
        return String::new();
    };
    let first = show(&axis.labels[first]);
    match positions.next_back() {
        Some(last) => format!("{first} to {}", show(&axis.labels[last])),
        None => first,
    }
}

fn contains(slots: &Stretches, slot: u32) -> bool {
    let mut stretches = slots.pairs().iter();
    stretches.any(|(first, count)| slot.wrapping_sub(*first) < *count)
}
