//! The part of a panel that a read asks for.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use vintagedb_format::log::SYMBOL_AXIS;

use super::labels::{self, quoted};
use super::options::PanelReadOptions;
use super::spelling::Label;
use super::state::PanelState;
use super::time_axis::TimeAxis;
use super::value::{Value, time_bound};
use crate::{Period, Result};

/// Labels by their positions, and variables by their numbers.
#[derive(Clone)]
pub(super) struct Choice {
    pub times: Range<usize>,
    /// By the number of the axis. It has the symbol axis, and the further ones of the result.
    pub across: BTreeMap<u32, Vec<usize>>,
    pub variables: Vec<usize>,
}

impl Choice {
    pub fn new(state: &PanelState, panel: &str, options: &PanelReadOptions) -> Result<Self> {
        let times = chosen_times(&state.time, options)?;
        let wanted = wanted_labels(state, panel, options)?;
        let mut across = BTreeMap::new();
        for axis in state.axes() {
            let positions = match wanted.get(&axis) {
                Some(wanted) => chosen_labels(state, axis, wanted, panel, options)?,
                None => (0..state.axis(axis).len()).collect(),
            };
            across.insert(axis, positions);
        }
        let variables = chosen_variables(state, panel, options)?;
        if options.variables.is_some() {
            let used = further_axes_of(state, &variables);
            across.retain(|axis, _| *axis == SYMBOL_AXIS || used.contains(axis));
        }
        Ok(Self {
            times,
            across,
            variables,
        })
    }

    /// Every axis, and nothing on it.
    pub fn nothing(state: &PanelState) -> Self {
        Self {
            times: 0..0,
            across: state.axes().map(|axis| (axis, Vec::new())).collect(),
            variables: Vec::new(),
        }
    }

    /// Leaves out labels that the first rows of the long frame do not need.
    pub fn narrow_to_rows(&mut self, mut rows: usize) {
        for positions in self.across.values_mut().rev() {
            positions.truncate(rows);
            rows = rows.div_ceil(positions.len().max(1));
        }
        self.times.end = self.times.end.min(self.times.start.saturating_add(rows));
    }
}

fn chosen_times(axis: &TimeAxis, options: &PanelReadOptions) -> Result<Range<usize>> {
    let first = match &options.start {
        Some(start) => time_bound(&axis.field, start, Period::start)?,
        None => i64::MIN,
    };
    let last = match &options.end {
        Some(end) => time_bound(&axis.field, end, Period::end)?,
        None => i64::MAX,
    };
    if first > last {
        return Err(invalid!("the range starts after its end; swap the two"));
    }
    Ok(axis.count_before(first)?..axis.count_through(last)?)
}

/// What `symbols` and `select` ask for, by the number of the axis.
fn wanted_labels<'o>(
    state: &PanelState,
    panel: &str,
    options: &'o PanelReadOptions,
) -> Result<BTreeMap<u32, &'o [Value]>> {
    let mut wanted = BTreeMap::from_iter(
        options
            .symbols
            .as_deref()
            .map(|symbols| (SYMBOL_AXIS, symbols)),
    );
    for (name, labels) in options.select.iter().flatten() {
        if name == state.time.name() {
            return Err(invalid!(
                "select names the time axis {name:?}; choose its labels by a range"
            ));
        }
        let Some(axis) = state.axis_named(name) else {
            let axes = state.quoted_axes();
            return Err(not_found!(
                "panel {panel:?} has no axis {name:?}{}; it has {axes}",
                when(options)
            ));
        };
        if wanted.insert(axis, labels).is_some() {
            return Err(invalid!(
                "the labels of axis {name:?} are chosen twice; give one list"
            ));
        }
    }
    Ok(wanted)
}

fn chosen_labels(
    state: &PanelState,
    number: u32,
    wanted: &[Value],
    panel: &str,
    options: &PanelReadOptions,
) -> Result<Vec<usize>> {
    let axis = state.axis(number);
    let wanted = labels::spelled(&axis.field, wanted)?;
    labels::check_unique(&axis.field, &wanted)?;
    let positions = axis.positions();
    let position = |label: &Label| positions.get(&**label).copied();
    if let Some(chosen) = wanted.iter().map(position).collect() {
        return Ok(chosen);
    }
    let unknown = state.named_labels(
        number,
        wanted.iter().filter(|label| position(label).is_none()),
    );
    Err(not_found!(
        "panel {panel:?} has no {unknown}{}",
        when(options)
    ))
}

fn when(options: &PanelReadOptions) -> String {
    options
        .as_of
        .map(|as_of| format!(" as of {as_of}"))
        .unwrap_or_default()
}

fn further_axes_of(state: &PanelState, variables: &[usize]) -> BTreeSet<u32> {
    let axes = variables.iter().flat_map(|at| &state.variables[*at].dims);
    axes.copied().filter(|axis| *axis > SYMBOL_AXIS).collect()
}

/// The variables that are asked for and then the coordinates that add no axis, each once.
fn chosen_variables(
    state: &PanelState,
    panel: &str,
    options: &PanelReadOptions,
) -> Result<Vec<usize>> {
    let all = 0..state.variables.len();
    let Some(wanted) = &options.variables else {
        return Ok(all.collect());
    };
    let numbers: Option<Vec<usize>> = wanted.iter().map(|name| state.variable(name)).collect();
    let Some(mut chosen) = numbers else {
        let unknown = quoted(state.unknown_variables(wanted.iter().map(String::as_str)));
        let held = quoted(state.variable_names());
        return Err(not_found!(
            "panel {panel:?} has no variables {unknown}; it has {held}"
        ));
    };
    let axes = further_axes_of(state, &chosen);
    let comes_along = |at: &usize| {
        state.variables[*at].spec.is_coordinate && further_axes_of(state, &[*at]).is_subset(&axes)
    };
    chosen.extend(all.filter(comes_along));
    let mut seen = HashSet::new();
    chosen.retain(|at| seen.insert(*at));
    Ok(chosen)
}
