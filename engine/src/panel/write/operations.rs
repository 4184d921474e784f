//! What each operation adds to a proposal.

use std::collections::HashSet;

use vintagedb_format::log::{Owner, PanelEdit};

use super::checks::{self, Joining};
use super::proposal::{Coverage, Proposal};
use super::ruled::Dating;
use super::window::{Given, Types, Window, variable_column};
use super::{widening, window_cells};
use crate::error::Remedy;
use crate::panel::dataset::{Dataset, Variable};
use crate::panel::labels::{self, Label, quoted};
use crate::panel::missing::has_nulls;
use crate::panel::value::Value;
use crate::{Period, Result, Time};

/// The order in which a window's new symbols join the axis.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NewSymbols {
    AsGiven,
    Sorted,
}

/// Adds a window to the panel, or to an empty one where the proposal builds on none.
pub(super) fn join(
    proposal: &mut Proposal,
    dataset: &Dataset,
    joining: Joining,
    order: NewSymbols,
) -> Result<()> {
    let window = joining_window(proposal, dataset, joining)?;
    add_window(proposal, &window, order)
}

/// What [`join_ruled`] found.
#[derive(Default)]
pub(super) struct Joined {
    /// Whether the window has variables without a time axis, which [`add_timeless`] then adds.
    pub has_timeless: bool,
    /// The panel's previous change, where that is later than the rule's first time.
    pub held_back_to: Option<Time>,
}

/// As [`join`], for a window whose times a rule dates, but without the variables that lack a time
/// axis.
pub(super) fn join_ruled(
    proposal: &mut Proposal,
    dataset: &Dataset,
    joining: Joining,
    order: NewSymbols,
    dating: Dating,
) -> Result<Joined> {
    let mut window = joining_window(proposal, dataset, joining)?;
    if window.times.is_empty() {
        add_window(proposal, &window, order)?;
        return Ok(Joined::default());
    }
    let timeless: Vec<Given> = window
        .variables
        .extract_if(.., |it| !it.axes.has_time())
        .collect();
    for given in &timeless {
        proposal.postpone(given.name());
    }
    let first_new = proposal.state().symbol.len();
    add_window(proposal, &window, order)?;
    let dated = dating.date(proposal, &window, first_new)?;
    proposal.date(&dated.known)?;
    Ok(Joined {
        has_timeless: !timeless.is_empty(),
        held_back_to: dated.held_back_to,
    })
}

/// Adds or overwrites the variables of a window that lack a time axis.
pub(super) fn add_timeless(proposal: &mut Proposal, dataset: &Dataset) -> Result<()> {
    let mut window = Window::new(dataset)?;
    widening::fit(proposal, &mut window, Types::Same)?;
    add_new_variables(proposal, &window)?;
    window_cells::overwrite(proposal, &window, |axes| !axes.has_time())?;
    add_attributes(proposal, &window)
}

/// The dataset as a window that fits the panel, which is first emptied if it is to be replaced.
fn joining_window<'d>(
    proposal: &mut Proposal,
    dataset: &'d Dataset,
    joining: Joining,
) -> Result<Window<'d>> {
    let mut window = Window::new(dataset)?;
    if !proposal.builds_on_panel() {
        proposal.reset(window.time.clone(), window.symbol.clone())?;
    }
    widening::fit(proposal, &mut window, Types::Same)?;
    if proposal.builds_on_panel() {
        checks::check_joins(proposal.state(), &window, joining)?;
    }
    Ok(window)
}

fn add_window(proposal: &mut Proposal, window: &Window, order: NewSymbols) -> Result<()> {
    add_new_symbols(proposal, window, order)?;
    add_new_variables(proposal, window)?;
    window_cells::add_times(proposal, window)?;
    window_cells::overwrite(proposal, window, |axes| !axes.has_time())?;
    add_attributes(proposal, window)
}

pub(super) fn revise(proposal: &mut Proposal, dataset: &Dataset) -> Result<()> {
    let mut window = Window::new(dataset)?;
    widening::fit(proposal, &mut window, Types::Castable)?;
    checks::check_revises(proposal.state(), &window)?;
    window_cells::overwrite(proposal, &window, |_| true)?;
    add_attributes(proposal, &window)
}

/// Whether a variable has a value for each of the window's symbols, and no times to lack one at.
fn is_whole(given: &Given) -> bool {
    !given.axes.has_time() && !has_nulls(&given.column)
}

fn add_new_symbols(proposal: &mut Proposal, window: &Window, order: NewSymbols) -> Result<()> {
    let axis = &proposal.state().symbol;
    if window.symbols == axis.labels {
        return Ok(());
    }
    let new = labels::without(&window.symbols, &axis.labels);
    let mut new: Vec<Label> = new.into_iter().cloned().collect();
    if order == NewSymbols::Sorted {
        labels::sort(&axis.field, &mut new);
    }
    let coverage = |name: &str| match window.variable(name) {
        Some(given) if is_whole(given) => Coverage::Whole,
        _ => Coverage::Partial,
    };
    proposal.add_symbols(&new, coverage)
}

fn add_new_variables(proposal: &mut Proposal, window: &Window) -> Result<()> {
    let has_all_symbols = window.symbols.len() == proposal.state().symbol.len();
    for given in &window.variables {
        if proposal.state().variable(given.name()).is_some() {
            continue;
        }
        let coverage = if is_whole(given) && (has_all_symbols || !given.axes.has_symbol()) {
            Coverage::Whole
        } else {
            Coverage::Partial
        };
        proposal.add_variable(given.variable, &given.column.ty, coverage)?;
    }
    Ok(())
}

/// Takes in the attributes of a window, of its axes and of its variables.
fn add_attributes(proposal: &mut Proposal, window: &Window) -> Result<()> {
    let dataset = window.dataset;
    proposal.add_attributes(Owner::Panel, &dataset.attributes)?;
    proposal.add_attributes(Owner::TimeAxis, &dataset.time.attributes)?;
    proposal.add_attributes(Owner::SymbolAxis, &dataset.symbol.attributes)?;
    for (variable, given) in window.numbered_variables(proposal.state()) {
        proposal.add_attributes(Owner::Variable(variable as u32), &given.variable.attributes)?;
    }
    Ok(())
}

pub(super) fn extend_symbol_axis(proposal: &mut Proposal, symbols: &[Value]) -> Result<()> {
    let labels = labels::spelled(&proposal.state().symbol.field, symbols)?;
    add_lacking_symbols(proposal, &labels)
}

/// Adds those of the labels that the panel lacks, each once.
fn add_lacking_symbols(proposal: &mut Proposal, labels: &[Label]) -> Result<()> {
    let mut seen: HashSet<&Label> = proposal.state().symbol.labels.iter().collect();
    let new = labels.iter().filter(|label| seen.insert(label));
    let new: Vec<Label> = new.cloned().collect();
    proposal.add_symbols(&new, |_| Coverage::Partial)
}

pub(super) fn widen_symbol_axis(proposal: &mut Proposal, symbols: &[Value]) -> Result<()> {
    let axis = &proposal.state().symbol;
    let wanted = labels::spelled(&axis.field, symbols)?;
    labels::check_unique(&wanted)?;
    let dropped = labels::without(&axis.labels, &wanted);
    if !dropped.is_empty() {
        let error = invalid!(
            "the new axis would drop the symbols {}; include them, or use extend_symbol_axis to \
             add some",
            quoted(dropped)
        );
        return Err(error.with_remedies(&[Remedy::ExtendSymbolAxis]));
    }
    add_lacking_symbols(proposal, &wanted)?;
    let axis = &proposal.state().symbol;
    if wanted == axis.labels {
        return Ok(());
    }
    let positions = axis.positions();
    let order = wanted
        .iter()
        .map(|label| positions[&**label] as u32)
        .collect();
    proposal.edit(PanelEdit::OrderSymbols(order))
}

pub(super) fn widen_data_vars(proposal: &mut Proposal, variables: &[Variable]) -> Result<()> {
    for variable in variables {
        if proposal.state().variable(&variable.name).is_none() {
            let no_cells = variable_column(&variable.name, &variable.values.slice(0, 0))?;
            proposal.add_variable(variable, &no_cells.ty, Coverage::Partial)?;
        }
    }
    Ok(())
}

pub(super) fn shorten_axis(
    proposal: &mut Proposal,
    last: &Value,
    axis: Option<&str>,
) -> Result<()> {
    let time = &proposal.state().time.field.name;
    let symbol = &proposal.state().symbol.field.name;
    if axis.is_none_or(|axis| axis == time) {
        shorten_time_axis(proposal, last)
    } else if axis == Some(symbol) {
        shorten_symbol_axis(proposal, last)
    } else {
        Err(invalid!(
            "its axes are {time:?} and {symbol:?}; name one of them"
        ))
    }
}

fn shorten_time_axis(proposal: &mut Proposal, last: &Value) -> Result<()> {
    let axis = &proposal.state().time;
    let last = labels::time_bound(&axis.field, last, Period::end)?;
    let kept = axis.labels.partition_point(|label| *label <= last);
    if kept < axis.len() {
        proposal.edit(PanelEdit::KeepTimes(kept as u32))?;
    }
    Ok(())
}

fn shorten_symbol_axis(proposal: &mut Proposal, last: &Value) -> Result<()> {
    let axis = &proposal.state().symbol;
    let last = labels::spelled(&axis.field, std::slice::from_ref(last))?;
    let Some(position) = axis.labels.iter().position(|label| *label == last[0]) else {
        return Err(not_found!(
            "the panel has no symbol {}; name the last one to keep",
            quoted(&last)
        ));
    };
    let kept = position + 1;
    if kept < axis.len() {
        proposal.edit(PanelEdit::KeepSymbols(kept as u32))?;
    }
    Ok(())
}
