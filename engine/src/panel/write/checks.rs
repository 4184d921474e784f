//! Which windows each operation refuses, and what it advises instead.

use super::window::{Given, Window};
use crate::error::Remedy;
use crate::panel::labels::{self, quoted, shown_times};
use crate::panel::state::PanelState;
use crate::{Error, Result};

/// How far a window may depart from the panel that it joins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Joining {
    /// Later times, with the panel's symbols and variables.
    Append,
    /// Later times, with any symbols and with further variables.
    Widen,
    /// Any new times, with the panel's symbols and variables.
    Insert,
}

/// The way out that ends a refusal.
struct Advice {
    text: &'static str,
    remedies: &'static [Remedy],
}

impl Advice {
    const ALIGN: Self = Self {
        text: "use widen_and_append, which aligns by label",
        remedies: &[Remedy::WidenAndAppend],
    };
    const WIDEN_NOW_OR_FIRST: Self = Self {
        text: "use widen_and_append, or widen_data_vars first",
        remedies: &[Remedy::WidenAndAppend, Remedy::WidenDataVars],
    };
    const WIDEN_FIRST: Self = Self {
        text: "use widen_data_vars first",
        remedies: &[Remedy::WidenDataVars],
    };
    const MATCH_SYMBOLS: Self = Self {
        text: "give the panel's symbols in its order, after extend_symbol_axis for new ones",
        remedies: &[Remedy::ExtendSymbolAxis],
    };
    const EXTEND_FIRST: Self = Self {
        text: "use extend_symbol_axis first",
        remedies: &[Remedy::ExtendSymbolAxis],
    };
    const REVISE_OR_SHORTEN: Self = Self {
        text: "use revise to overwrite cells there, or shorten_axis first",
        remedies: &[Remedy::ShortenAxis],
    };

    fn after(self, flaw: &str) -> Error {
        invalid!("{flaw}; {}", self.text).with_remedies(self.remedies)
    }
}

/// Refuses a window whose times cannot be added to the panel in this way.
pub(super) fn check_joins(state: &PanelState, window: &Window, joining: Joining) -> Result<()> {
    check_times_are_new(state, window)?;
    if joining != Joining::Insert {
        check_times_are_later(state, window)?;
    }
    check_no_variable_is_lacking(state, window)?;
    match joining {
        Joining::Widen => Ok(()),
        Joining::Append => {
            check_same_symbols(state, window, Advice::ALIGN)?;
            check_variables_are_held(state, window, Advice::WIDEN_NOW_OR_FIRST)
        }
        Joining::Insert => {
            check_same_symbols(state, window, Advice::MATCH_SYMBOLS)?;
            check_variables_are_held(state, window, Advice::WIDEN_FIRST)
        }
    }
}

/// Refuses a window with a label or a variable that the panel lacks.
pub(super) fn check_revises(state: &PanelState, window: &Window) -> Result<()> {
    let times = window.times.iter().copied();
    let new_times: Vec<i64> = times
        .filter(|label| state.time.slot_of(*label).is_none())
        .collect();
    if !new_times.is_empty() {
        return Err(invalid!(
            "it does not have the times {}; use append or insert for new times",
            shown_times(&state.time.field, new_times)
        ));
    }
    let new_symbols = labels::without(&window.symbols, &state.symbol.labels);
    if !new_symbols.is_empty() {
        let flaw = format!("it does not have the symbols {}", quoted(new_symbols));
        return Err(Advice::EXTEND_FIRST.after(&flaw));
    }
    check_variables_are_held(state, window, Advice::WIDEN_FIRST)
}

fn check_times_are_new(state: &PanelState, window: &Window) -> Result<()> {
    let axis = &state.time;
    let times = window.times.iter().copied();
    let held: Vec<i64> = times
        .filter(|label| axis.slot_of(*label).is_some())
        .collect();
    if held.is_empty() {
        return Ok(());
    }
    let held = shown_times(&axis.field, held);
    let flaw = format!("the window overlaps the panel, which already has {held}");
    Err(Advice::REVISE_OR_SHORTEN.after(&flaw))
}

fn check_times_are_later(state: &PanelState, window: &Window) -> Result<()> {
    let axis = &state.time;
    let Some(&last) = axis.labels.last() else {
        return Ok(());
    };
    if window.times.first().is_none_or(|first| *first >= last) {
        return Ok(());
    }
    let earlier = window.times.iter().copied().filter(|label| *label < last);
    Err(invalid!(
        "the window overlaps the panel, which ends at {}: {} lie before that; use insert for \
         earlier times",
        labels::time_value(&axis.field, last),
        shown_times(&axis.field, earlier)
    ))
}

fn check_no_variable_is_lacking(state: &PanelState, window: &Window) -> Result<()> {
    let on_time = state.variables.iter().filter(|held| held.spec.on_time);
    let names = on_time.map(|held| held.name());
    let lacking: Vec<&str> = names
        .filter(|name| window.variable(name).is_none())
        .collect();
    if lacking.is_empty() {
        return Ok(());
    }
    Err(invalid!(
        "the window lacks the variables {}; add them to it, or replace the panel with write",
        quoted(lacking)
    ))
}

fn check_same_symbols(state: &PanelState, window: &Window, advice: Advice) -> Result<()> {
    let held = &state.symbol.labels;
    let given = &window.symbols;
    if held == given {
        return Ok(());
    }
    let new = labels::without(given, held);
    let lacking = labels::without(held, given);
    let flaw = match (new.as_slice(), lacking.as_slice()) {
        ([], []) if window.dataset.is_long => return Ok(()),
        ([], []) => {
            let moved = given.iter().zip(held).filter(|(given, held)| given != held);
            let moved = quoted(moved.map(|(given, _)| given));
            format!("has the symbols {moved} in another order")
        }
        (new, []) => format!("has the new symbols {}", quoted(new)),
        ([], lacking) => format!("lacks the symbols {}", quoted(lacking)),
        (new, lacking) => format!(
            "has the new symbols {} and lacks {}",
            quoted(new),
            quoted(lacking)
        ),
    };
    Err(advice.after(&format!("the window {flaw}")))
}

fn check_variables_are_held(state: &PanelState, window: &Window, advice: Advice) -> Result<()> {
    let new = state.unknown_variables(window.variables.iter().map(Given::name));
    if new.is_empty() {
        return Ok(());
    }
    Err(advice.after(&format!("the window has the new variables {}", quoted(new))))
}
