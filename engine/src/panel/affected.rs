//! Saying which cells a damaged chunk held.

use vintagedb_format::log::{Cells, Stretches};

use super::history::OpenPanel;
use super::labels::time_value;
use super::state::AxisState;

/// The first and last of the labels that have these slots.
fn span<T>(axis: &AxisState<T>, slots: &Stretches, show: impl Fn(&T) -> String) -> String {
    let has = |slot: &u32| slots.pairs().iter().any(|(first, count)| slot.wrapping_sub(*first) < *count);
    let mut labels = axis.labels.iter().zip(&axis.slots).filter(|(_, slot)| has(slot)).map(|(label, _)| label);
    let first = labels.next().map(&show).unwrap_or_default();
    labels.next_back().map_or(first.clone(), |last| format!("{first} to {}", show(last)))
}

/// The cells that a chunk holds, in words.
pub(crate) fn affected(open: &OpenPanel, cells: &Cells) -> String {
    let (state, mut words) = (&open.moment.state, format!("panel {:?}, commit {}", open.name, open.moment.commit));
    if let Some(variable) = state.variables.get(cells.variable as usize) {
        words += &format!(", variable {:?}", variable.name());
        let times = || span(&state.time, &cells.rows, |label| time_value(&state.time.field, *label).to_string());
        words.extend(variable.spec.on_time.then(|| format!(", times {}", times())));
        words.extend(
            variable
                .spec
                .on_symbol
                .then(|| format!(", symbols {}", span(&state.symbol, &cells.columns, |label| format!("{label:?}")))),
        );
    }
    words
}
