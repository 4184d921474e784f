//! What each operation that takes a window adds to a proposal.

use vintagedb_format::log::{Owner, SYMBOL_AXIS};

use super::checks::{self, Joining};
use super::given::{Given, Types};
use super::proposal::{Coverage, Proposal};
use super::ruled::{Dating, Doubts};
use super::window::Window;
use super::{widening, window_cells};
use crate::Result;
use crate::panel::dataset::{Dataset, SYMBOL};
use crate::panel::labels;
use crate::panel::missing::has_nulls;
use crate::panel::spelling::Label;
use crate::panel::state::{PanelState, axis_owner};

/// The order in which a window's new symbols join the axis. Labels of further axes join as given.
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
    match joining_window(proposal, dataset, joining)? {
        Some(window) => add_window(proposal, &window, order),
        None => Ok(()),
    }
}

/// What [`join_ruled`] found.
#[derive(Default)]
pub(super) struct Joined {
    /// Whether the window has variables without a time axis, which [`add_timeless`] then adds.
    pub has_timeless: bool,
    pub doubts: Doubts,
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
    let Some(mut window) = joining_window(proposal, dataset, joining)? else {
        return Ok(Joined::default());
    };
    if window.times.is_empty() {
        add_window(proposal, &window, order)?;
        return Ok(Joined::default());
    }
    let timeless: Vec<Given> = window
        .variables
        .extract_if(.., |it| !it.has_time())
        .collect();
    for given in &timeless {
        proposal.postpone(given.name());
    }
    let state = proposal.state();
    let lengths_before = state
        .axes()
        .map(|axis| (axis, state.axis(axis).len()))
        .collect();
    add_window(proposal, &window, order)?;
    let dated = dating.date(proposal, &window, &lengths_before)?;
    proposal.date(&dated.known)?;
    Ok(Joined {
        has_timeless: !timeless.is_empty(),
        doubts: dated.doubts,
    })
}

/// Adds or overwrites the variables of a window that lack a time axis.
pub(super) fn add_timeless(proposal: &mut Proposal, dataset: &Dataset) -> Result<()> {
    let mut window = Window::new(dataset)?;
    widening::fit(proposal, &mut window, Types::Same)?;
    add_new_variables(proposal, &window)?;
    window_cells::overwrite(proposal, &window, |given| !given.has_time())?;
    add_attributes(proposal, &window)
}

/// The dataset as a window that fits the panel, which is first emptied if it is to be replaced.
/// `None` where the panel holds it already, as when a job is run again.
fn joining_window<'d>(
    proposal: &mut Proposal,
    dataset: &'d Dataset,
    joining: Joining,
) -> Result<Option<Window<'d>>> {
    let mut window = Window::new(dataset)?;
    if !proposal.builds_on_panel() {
        proposal.reset(window.time.clone(), window.axis(SYMBOL).field.clone())?;
    }
    widening::fit(proposal, &mut window, Types::Same)?;
    if proposal.builds_on_panel() {
        if checks::has_all_labels(proposal.state(), &window)?
            && window_cells::are_held(proposal, &window)?
        {
            proposal.take_back_edits();
            return Ok(None);
        }
        checks::check_joins(proposal.state(), &window, joining)?;
    }
    Ok(Some(window))
}

fn add_window(proposal: &mut Proposal, window: &Window, order: NewSymbols) -> Result<()> {
    add_new_labels(proposal, window, order)?;
    add_new_variables(proposal, window)?;
    window_cells::add_times(proposal, window)?;
    window_cells::overwrite(proposal, window, |given| !given.has_time())?;
    add_attributes(proposal, window)
}

pub(super) fn revise(proposal: &mut Proposal, dataset: &Dataset) -> Result<()> {
    let mut window = Window::new(dataset)?;
    widening::fit(proposal, &mut window, Types::Castable)?;
    checks::check_revises(proposal.state(), &window)?;
    window_cells::overwrite(proposal, &window, |_| true)?;
    add_attributes(proposal, &window)
}

/// Whether the window has all of a variable's cells that the panel shows, apart from the labels of
/// an axis that is `growing`. It has none of the earlier times.
fn coverage(state: &PanelState, window: &Window, given: &Given, growing: Option<u32>) -> Coverage {
    let has_all_labels = || {
        let mut axes = window.axes_of(given, state).into_iter();
        axes.all(|(axis, own)| {
            Some(axis) == growing
                || labels::without(&state.axis(axis).labels, &own.labels).is_empty()
        })
    };
    if !given.has_time() && !has_nulls(&given.column) && has_all_labels() {
        Coverage::Whole
    } else {
        Coverage::Partial
    }
}

/// Adds the axes that the panel lacks too.
fn add_new_labels(proposal: &mut Proposal, window: &Window, order: NewSymbols) -> Result<()> {
    for given in &window.across {
        let number = match proposal.state().axis_named(given.name()) {
            Some(number) => number,
            None => proposal.add_axis(given.field.clone())?,
        };
        let axis = proposal.state().axis(number);
        if given.labels == axis.labels {
            continue;
        }
        let new = labels::without(&given.labels, &axis.labels);
        let mut new: Vec<Label> = new.into_iter().cloned().collect();
        if order == NewSymbols::Sorted && number == SYMBOL_AXIS {
            labels::sort(&axis.field, &mut new);
        }
        proposal.add_labels(number, &new, |state, name| match window.variable(name) {
            Some(given) => coverage(state, window, given, Some(number)),
            None => Coverage::Partial,
        })?;
    }
    Ok(())
}

fn add_new_variables(proposal: &mut Proposal, window: &Window) -> Result<()> {
    for given in &window.variables {
        let state = proposal.state();
        if state.variable(given.name()).is_none() {
            let coverage = coverage(state, window, given, None);
            let dims = window.dims_of(given, state);
            proposal.add_variable(given.variable, dims, &given.column.ty, coverage)?;
        }
    }
    Ok(())
}

/// Takes in the attributes of a window, of its axes and of its variables.
fn add_attributes(proposal: &mut Proposal, window: &Window) -> Result<()> {
    let dataset = window.dataset;
    proposal.add_attributes(Owner::Panel, &dataset.attributes)?;
    proposal.add_attributes(Owner::TimeAxis, &dataset.time.attributes)?;
    for (axis, given) in window.numbered_axes(proposal.state()) {
        proposal.add_attributes(axis_owner(axis), given.attributes)?;
    }
    for (variable, given) in window.numbered_variables(proposal.state()) {
        proposal.add_attributes(Owner::Variable(variable as u32), &given.variable.attributes)?;
    }
    Ok(())
}
