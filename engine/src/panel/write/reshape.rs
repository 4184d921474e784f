//! The operations that change axes and variables, and write no cells.

use std::collections::HashSet;

use vintagedb_format::log::{PanelEdit, SYMBOL_AXIS, TIME_AXIS};

use super::given::variable_column;
use super::proposal::{Coverage, Proposal};
use crate::error::Remedy;
use crate::panel::dataset::{Axes, Variable};
use crate::panel::labels::{self, quoted};
use crate::panel::spelling::Label;
use crate::panel::state::PanelState;
use crate::panel::value::{Value, time_bound};
use crate::{Period, Result};

/// The number of any axis.
fn axis_number(state: &PanelState, name: &str) -> Result<u32> {
    let axis = state
        .axis_named(name)
        .or((name == state.time.name()).then_some(TIME_AXIS));
    axis.ok_or_else(|| {
        invalid!(
            "it has no axis {name:?}; name one of {}",
            state.quoted_axes()
        )
    })
}

pub(super) fn extend_axis(proposal: &mut Proposal, name: &str, labels: &[Value]) -> Result<()> {
    match axis_number(proposal.state(), name)? {
        TIME_AXIS => Err(invalid!(
            "{name:?} is its time axis; use append or insert for new times"
        )),
        axis => extend(proposal, axis, labels),
    }
}

pub(super) fn extend(proposal: &mut Proposal, axis: u32, labels: &[Value]) -> Result<()> {
    let labels = labels::spelled(&proposal.state().axis(axis).field, labels)?;
    add_lacking_labels(proposal, axis, &labels)
}

/// Adds those of the labels that an axis lacks, each once.
fn add_lacking_labels(proposal: &mut Proposal, axis: u32, labels: &[Label]) -> Result<()> {
    let mut seen: HashSet<&Label> = proposal.state().axis(axis).labels.iter().collect();
    let new = labels.iter().filter(|label| seen.insert(label));
    let new: Vec<Label> = new.cloned().collect();
    proposal.add_labels(axis, &new, |_, _| Coverage::Partial)
}

pub(super) fn widen_symbol_axis(proposal: &mut Proposal, symbols: &[Value]) -> Result<()> {
    let axis = proposal.state().symbol();
    let wanted = labels::spelled(&axis.field, symbols)?;
    labels::check_unique(&axis.field, &wanted)?;
    let dropped = labels::without(&axis.labels, &wanted);
    if !dropped.is_empty() {
        let error = invalid!(
            "the new axis would drop the symbols {}; include them, or use extend_symbol_axis to \
             add some",
            quoted(dropped)
        );
        return Err(error.with_remedies(&[Remedy::ExtendSymbolAxis]));
    }
    add_lacking_labels(proposal, SYMBOL_AXIS, &wanted)?;
    let axis = proposal.state().symbol();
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
            let dims = dims_of(proposal.state(), variable)?;
            proposal.add_variable(variable, dims, &no_cells.ty, Coverage::Partial)?;
        }
    }
    Ok(())
}

/// A variable on both axes that names no further ones gets them all.
fn dims_of(state: &PanelState, variable: &Variable) -> Result<Vec<u32>> {
    if variable.axes == Axes::Both && variable.further.is_empty() {
        return Ok((TIME_AXIS..state.axes().end).collect());
    }
    let mut dims = Vec::from_iter(variable.axes.has_time().then_some(TIME_AXIS));
    dims.extend(variable.axes.has_symbol().then_some(SYMBOL_AXIS));
    for name in &variable.further {
        let axis = axis_number(state, name)?;
        if axis <= SYMBOL_AXIS || dims.contains(&axis) {
            return Err(invalid!(
                "variable {:?} names {name:?} twice, or as a further axis that it is not; correct it",
                variable.name
            ));
        }
        dims.push(axis);
    }
    Ok(dims)
}

pub(super) fn shorten_axis(
    proposal: &mut Proposal,
    last: &Value,
    name: Option<&str>,
) -> Result<()> {
    match name
        .map(|name| axis_number(proposal.state(), name))
        .transpose()?
    {
        None | Some(TIME_AXIS) => shorten_time_axis(proposal, last),
        Some(axis) => shorten_other_axis(proposal, axis, last),
    }
}

fn shorten_time_axis(proposal: &mut Proposal, last: &Value) -> Result<()> {
    let axis = &proposal.state().time;
    let last = time_bound(&axis.field, last, Period::end)?;
    let kept = axis.count_through(last)?;
    if kept < axis.len() {
        proposal.edit(PanelEdit::KeepTimes(kept as u32))?;
    }
    Ok(())
}

fn shorten_other_axis(proposal: &mut Proposal, number: u32, last: &Value) -> Result<()> {
    let axis = proposal.state().axis(number);
    let last = labels::spelled(&axis.field, std::slice::from_ref(last))?;
    let Some(position) = axis.labels.iter().position(|label| *label == last[0]) else {
        return Err(not_found!(
            "axis {:?} has no label {}; name the last one to keep",
            axis.name(),
            quoted(&last)
        ));
    };
    let count = position as u32 + 1;
    match number {
        _ if position + 1 == axis.len() => Ok(()),
        SYMBOL_AXIS => proposal.edit(PanelEdit::KeepSymbols(count)),
        axis => proposal.edit(PanelEdit::KeepLabels { axis, count }),
    }
}
