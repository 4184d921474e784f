//! Which windows each operation refuses, and what it advises instead.

use vintagedb_format::log::SYMBOL_AXIS;

use super::given::Given;
use super::window::{GivenAxis, Window};
use crate::error::Remedy;
use crate::panel::labels::{self, quoted, shown_times};
use crate::panel::state::PanelState;
use crate::{Error, ErrorKind, Result};

/// How far a window may depart from the panel that it joins.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Joining {
    /// Later times, with the panel's labels and variables.
    Append,
    /// Later times, with any labels, and with new axes and variables.
    Widen,
    /// Any new times, with the panel's labels and variables.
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
    const MATCH_LABELS: Self = Self {
        text: "give the panel's labels in its order, after extend_axis for new ones",
        remedies: &[Remedy::ExtendAxis],
    };
    const EXTEND_AXIS_FIRST: Self = Self {
        text: "use extend_axis first",
        remedies: &[Remedy::ExtendAxis],
    };
    const ADD_AXIS: Self = Self {
        text: "use widen_and_append, which adds axes",
        remedies: &[Remedy::WidenAndAppend],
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
    if joining == Joining::Widen {
        return Ok(());
    }
    check_axes_are_held(state, window)?;
    for (axis, given) in window.numbered_axes(state) {
        let advice = match (joining, axis) {
            (Joining::Append, _) => Advice::ALIGN,
            (_, SYMBOL_AXIS) => Advice::MATCH_SYMBOLS,
            _ => Advice::MATCH_LABELS,
        };
        if let Some(flaw) = label_difference(state, window, axis, given) {
            return Err(advice.after(&format!("the window {flaw}")));
        }
    }
    let advice = if joining == Joining::Append {
        Advice::WIDEN_NOW_OR_FIRST
    } else {
        Advice::WIDEN_FIRST
    };
    check_variables_are_held(state, window, advice)
}

/// Whether the window has times, and nothing that the panel has no place for.
pub(super) fn has_all_labels(state: &PanelState, window: &Window) -> Result<bool> {
    let Some(first) = window.times.first() else {
        return Ok(false);
    };
    if state.time.slot_of(*first)?.is_none() {
        return Ok(false);
    }
    match check_revises(state, window) {
        Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(false),
        checked => checked.map(|()| true),
    }
}

/// Refuses a window with a label or a variable that the panel lacks.
pub(super) fn check_revises(state: &PanelState, window: &Window) -> Result<()> {
    let new_times = state.time.lacking(&window.times)?;
    if !new_times.is_empty() {
        return Err(invalid!(
            "it does not have the times {}; use append or insert for new times",
            shown_times(&state.time.field, new_times)
        ));
    }
    check_axes_are_held(state, window)?;
    for (axis, given) in window.numbered_axes(state) {
        let new = labels::without(&given.labels, &state.axis(axis).labels);
        if !new.is_empty() {
            let advice = if axis == SYMBOL_AXIS {
                Advice::EXTEND_FIRST
            } else {
                Advice::EXTEND_AXIS_FIRST
            };
            return Err(advice.after(&format!(
                "it does not have the {}",
                state.named_labels(axis, new)
            )));
        }
    }
    check_variables_are_held(state, window, Advice::WIDEN_FIRST)
}

fn check_times_are_new(state: &PanelState, window: &Window) -> Result<()> {
    let axis = &state.time;
    let held = axis.held(&window.times)?;
    if held.is_empty() {
        return Ok(());
    }
    let held = shown_times(&axis.field, held);
    let flaw = format!("the window overlaps the panel, which already has {held}");
    Err(Advice::REVISE_OR_SHORTEN.after(&flaw))
}

fn check_times_are_later(state: &PanelState, window: &Window) -> Result<()> {
    let axis = &state.time;
    let Some(last) = axis.last() else {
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

fn check_axes_are_held(state: &PanelState, window: &Window) -> Result<()> {
    let names = window.across.iter().map(GivenAxis::name);
    let new: Vec<&str> = names
        .filter(|name| state.axis_named(name).is_none())
        .collect();
    if new.is_empty() {
        return Ok(());
    }
    Err(Advice::ADD_AXIS.after(&format!("the window has the new axes {}", quoted(new))))
}

/// How the window's labels on an axis differ from the panel's, in words.
fn label_difference(
    state: &PanelState,
    window: &Window,
    axis: u32,
    given: &GivenAxis,
) -> Option<String> {
    let held = &state.axis(axis).labels;
    let given = &given.labels;
    if held == given {
        return None;
    }
    let new = labels::without(given, held);
    let lacking = labels::without(held, given);
    Some(match (new.is_empty(), lacking.is_empty()) {
        (true, true) if window.dataset.is_long => return None,
        (true, true) => {
            let moved = given.iter().zip(held).filter(|(given, held)| given != held);
            let moved = state.named_labels(axis, moved.map(|(given, _)| given));
            format!("has the {moved} in another order")
        }
        (false, true) => format!("has the new {}", state.named_labels(axis, new)),
        (true, false) => format!("lacks the {}", state.named_labels(axis, lacking)),
        (false, false) => format!(
            "has the new {} and lacks {}",
            state.named_labels(axis, new),
            quoted(lacking)
        ),
    })
}

fn check_variables_are_held(state: &PanelState, window: &Window, advice: Advice) -> Result<()> {
    let new = state.unknown_variables(window.variables.iter().map(Given::name));
    if new.is_empty() {
        return Ok(());
    }
    Err(advice.after(&format!("the window has the new variables {}", quoted(new))))
}
