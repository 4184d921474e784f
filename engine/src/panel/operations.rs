//! The operations that change a panel, and what each refuses.

use std::collections::HashSet;

use vintagedb_format::log::{PanelEdit, Target};

use super::history::Moment;
use super::labels::{self, Label, quoted, shown_times};
use super::plan::Plan;
use super::state::PanelState;
use super::window::{Window, variable_column};
use super::{Dataset, PanelOptions, Value, Variable};
use crate::view::{NEWEST, View};
use crate::{Period, Result, Transaction};

/// Changes one panel as part of a [`Transaction`]. [`super::Panel`] describes each operation.
pub struct PanelWriter<'a> {
    transaction: &'a mut Transaction,
    name: &'a str,
}

impl Transaction {
    /// The panel of this name, which need not exist yet.
    pub fn panel<'a>(&'a mut self, name: &'a str) -> PanelWriter<'a> {
        PanelWriter { transaction: self, name }
    }
}

/// How far a window may depart from the panel that it joins.
#[derive(Clone, Copy, PartialEq)]
enum Joining {
    Append,
    Widen,
    Insert,
}

fn check_times(state: &PanelState, window: &Window, joining: Joining) -> Result<()> {
    let (axis, times) = (&state.time, window.times.iter().copied());
    let held: Vec<i64> = times.clone().filter(|label| axis.labels.binary_search(label).is_ok()).collect();
    if !held.is_empty() {
        return Err(invalid!(
            "the window overlaps the panel, which already has {}; use revise to overwrite cells there, or shorten_axis first",
            shown_times(&axis.field, held)
        ));
    }
    match axis
        .labels
        .last()
        .filter(|last| joining != Joining::Insert && window.times.first().is_some_and(|first| first < last))
    {
        Some(last) => Err(invalid!(
            "the window overlaps the panel, which ends at {}: {} lie before that; use insert for earlier times",
            labels::time_value(&axis.field, *last),
            shown_times(&axis.field, times.filter(|label| label < last))
        )),
        None => Ok(()),
    }
}

fn check_symbols(state: &PanelState, window: &Window, advice: &str) -> Result<()> {
    let (held, given) = (&state.symbol.labels, &window.symbols);
    if held == given {
        return Ok(());
    }
    let without = |labels: &[Label], others: &[Label]| {
        let others: HashSet<&Label> = others.iter().collect();
        labels.iter().filter(|label| !others.contains(label)).cloned().collect::<Vec<_>>()
    };
    let (new, lacking) = (without(given, held), without(held, given));
    let flaw = match (new.is_empty(), lacking.is_empty()) {
        (true, true) if window.dataset.is_long => return Ok(()),
        (true, true) => format!(
            "has the symbols {} in another order",
            quoted(given.iter().zip(held).filter(|(given, held)| given != held).map(|pair| pair.0))
        ),
        (false, true) => format!("has the new symbols {}", quoted(&new)),
        (true, false) => format!("lacks the symbols {}", quoted(&lacking)),
        (false, false) => format!("has the new symbols {} and lacks {}", quoted(&new), quoted(&lacking)),
    };
    Err(invalid!("the window {flaw}; {advice}"))
}

fn check_known_variables(state: &PanelState, window: &Window, advice: &str) -> Result<()> {
    let new: Vec<&str> =
        window.variables.iter().map(|given| given.name()).filter(|name| state.variable(name).is_none()).collect();
    if new.is_empty() { Ok(()) } else { Err(invalid!("the window has the new variables {}; {advice}", quoted(new))) }
}

fn check_joins(state: &PanelState, window: &Window, joining: Joining) -> Result<()> {
    check_times(state, window, joining)?;
    let is_given = |name: &str| window.variables.iter().any(|given| given.name() == name);
    let missing: Vec<&str> = state
        .variables
        .iter()
        .filter(|held| held.spec.on_time && !is_given(held.name()))
        .map(|held| held.name())
        .collect();
    if !missing.is_empty() {
        return Err(invalid!(
            "the window lacks the variables {}; add them to it, or replace the panel with write",
            quoted(missing)
        ));
    }
    let advice = match joining {
        Joining::Widen => return Ok(()),
        Joining::Append => {
            ["use widen_and_append, which aligns by label", "use widen_and_append, or widen_data_vars first"]
        }
        Joining::Insert => [
            "give the panel's symbols in its order, after extend_symbol_axis for new ones",
            "use widen_data_vars first",
        ],
    };
    check_symbols(state, window, advice[0]).and(check_known_variables(state, window, advice[1]))
}

/// Adds a window to a panel, or to an empty one where there is none `held`.
fn join(
    plan: &mut Plan,
    view: &View,
    held: Option<&Moment>,
    dataset: &Dataset,
    joining: Joining,
    sorts: bool,
) -> Result<()> {
    let mut window = Window::new(dataset)?;
    if held.is_none() {
        plan.reset(window.time.clone(), window.symbol.clone())?;
    }
    window.fit(&plan.state, true)?;
    if held.is_some() {
        check_joins(&plan.state, &window, joining)?;
    }
    plan.widen_for(&window, sorts)?;
    plan.add_window(&window)?;
    plan.overwrite(view, held, &window, |axes| !axes.has_time())?;
    plan.window_attributes(&window)
}

#[allow(missing_docs)]
impl PanelWriter<'_> {
    /// Plans and writes one operation. Returns the commit's number, or `None` where nothing changes.
    fn run(
        &mut self,
        operation: &str,
        options: &PanelOptions,
        creates: bool,
        plan: impl FnOnce(&mut Plan, &View, Option<&Moment>) -> Result<()>,
    ) -> Result<Option<u64>> {
        let name = self.name;
        self.transaction
            .step(|transaction| {
                if options.tz.is_some() || options.zoneless {
                    return Err(invalid!("tz and zoneless are for pivot; give the labels their zone instead"));
                }
                let view = &transaction.view;
                if !creates {
                    view.panel(name, NEWEST)?;
                }
                let held = view.latest_moment(name)?;
                if let Some(held) = held.as_ref().filter(|_| !matches!(operation, "write" | "create")) {
                    view.check_kept(|| Target::Panel(name.into()), held.commit)?;
                }
                let mut planned = Plan::new(held.as_ref().map(|held| held.state.clone()).unwrap_or_default(), options);
                plan(&mut planned, view, held.as_ref()).and_then(|()| planned.check_fill_names()).and_then(|()| {
                    transaction.write_plan(
                        name,
                        operation,
                        held.map(|held| held.as_of),
                        options,
                        planned.edits,
                        planned.blocks,
                    )
                })
            })
            .map_err(|error| {
                if error.kind() == crate::ErrorKind::InvalidInput {
                    error.within(format_args!("panel {name:?}"))
                } else {
                    error
                }
            })
    }

    pub fn write(&mut self, dataset: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run("write", options, true, |plan, view, _| join(plan, view, None, dataset, Joining::Widen, false))
    }

    pub fn create(&mut self, dataset: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run("create", options, true, |plan, view, _| join(plan, view, None, dataset, Joining::Widen, true))
    }

    pub fn append(&mut self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run("append", options, true, |plan, view, held| join(plan, view, held, window, Joining::Append, false))
    }

    pub fn widen_and_append(&mut self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run("widen_and_append", options, true, |plan, view, held| {
            join(plan, view, held, window, Joining::Widen, true)
        })
    }

    pub fn insert(&mut self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run("insert", options, false, |plan, view, held| join(plan, view, held, window, Joining::Insert, false))
    }

    pub fn revise(&mut self, window: &Dataset, options: &PanelOptions) -> Result<Option<u64>> {
        self.run("revise", options, false, |plan, view, held| {
            let (mut window, state) = (Window::new(window)?, &plan.state);
            window.fit(state, false)?;
            let absent: Vec<i64> =
                window.times.iter().copied().filter(|label| state.time.labels.binary_search(label).is_err()).collect();
            if !absent.is_empty() {
                return Err(invalid!(
                    "it does not have the times {}; use append or insert for new times",
                    shown_times(&state.time.field, absent)
                ));
            }
            let positions = state.symbol.positions();
            let absent: Vec<&Label> =
                window.symbols.iter().filter(|label| !positions.contains_key(&***label)).collect();
            if !absent.is_empty() {
                return Err(invalid!("it does not have the symbols {}; use extend_symbol_axis first", quoted(absent)));
            }
            check_known_variables(state, &window, "use widen_data_vars first")?;
            plan.overwrite(view, held, &window, |_| true)?;
            plan.window_attributes(&window)
        })
    }

    pub fn extend_symbol_axis(&mut self, symbols: &[Value], options: &PanelOptions) -> Result<Option<u64>> {
        self.run("extend_symbol_axis", options, false, |plan, _, _| {
            extend(plan, labels::spelled(&plan.state.symbol.field, symbols)?)
        })
    }

    pub fn widen_symbol_axis(&mut self, symbols: &[Value], options: &PanelOptions) -> Result<Option<u64>> {
        self.run("widen_symbol_axis", options, false, |plan, _, _| {
            let wanted = labels::spelled(&plan.state.symbol.field, symbols)?;
            labels::check_unique(&wanted)?;
            let kept: HashSet<&Label> = wanted.iter().collect();
            let dropped: Vec<&Label> = plan.state.symbol.labels.iter().filter(|label| !kept.contains(label)).collect();
            if !dropped.is_empty() {
                return Err(invalid!(
                    "the new axis would drop the symbols {}; include them, or use extend_symbol_axis to add some",
                    quoted(dropped)
                ));
            }
            extend(plan, wanted.clone())?;
            let positions = plan.state.symbol.positions();
            let order = wanted.iter().map(|label| positions[&**label] as u32).collect();
            if wanted == plan.state.symbol.labels { Ok(()) } else { plan.edit(PanelEdit::OrderSymbols(order)) }
        })
    }

    pub fn widen_data_vars(&mut self, variables: &[Variable], options: &PanelOptions) -> Result<Option<u64>> {
        self.run("widen_data_vars", options, false, |plan, _, _| {
            variables.iter().try_for_each(|variable| match plan.state.variable(&variable.name) {
                Some(_) => Ok(()),
                None => plan.add_variable(
                    variable,
                    &variable_column(&variable.name, &variable.values.slice(0, 0))?.ty,
                    false,
                ),
            })
        })
    }

    pub fn shorten_axis(&mut self, last: &Value, axis: Option<&str>, options: &PanelOptions) -> Result<Option<u64>> {
        self.run("shorten_axis", options, false, |plan, _, _| {
            let (time, symbol) = (&plan.state.time, &plan.state.symbol);
            let edit = if axis.is_none_or(|name| name == time.field.name) {
                let last = labels::time_bound(&time.field, last, Period::end)?;
                let kept = time.labels.partition_point(|label| *label <= last);
                (kept < time.len()).then_some(PanelEdit::KeepTimes(kept as u32))
            } else if axis == Some(&symbol.field.name) {
                let last = labels::spelled(&symbol.field, std::slice::from_ref(last))?;
                let at = symbol.labels.iter().position(|label| *label == last[0]);
                let kept = 1 + at.ok_or_else(|| {
                    not_found!("the panel has no symbol {}; name the last one to keep", quoted(&last))
                })?;
                (kept < symbol.len()).then_some(PanelEdit::KeepSymbols(kept as u32))
            } else {
                return Err(invalid!(
                    "its axes are {:?} and {:?}; name one of them",
                    time.field.name,
                    symbol.field.name
                ));
            };
            edit.map_or(Ok(()), |edit| plan.edit(edit))
        })
    }
}

/// Adds those of the labels that the panel lacks, each once.
fn extend(plan: &mut Plan, mut labels: Vec<Label>) -> Result<()> {
    let mut seen: HashSet<Label> = plan.state.symbol.labels.iter().cloned().collect();
    labels.retain(|label| seen.insert(label.clone()));
    plan.add_symbols(&labels, |_| false)
}
