//! A caller's dataset, checked and in the engine's terms.

use std::collections::HashSet;

use vintagedb_format::log::{SYMBOL_AXIS, TIME_AXIS};
use vintagedb_format::{ColumnType, Field};

use super::given::{Given, Types};
use crate::names::check_name;
use crate::panel::dataset::{Axes, Axis, Dataset, SYMBOL, TIME, place};
use crate::panel::labels::{self, AxisLabels, quoted};
use crate::panel::spelling::Label;
use crate::panel::state::{PanelState, axis_owner};
use crate::schema::VariableEntry;
use crate::{Attributes, Error, Result};

/// The attribute by which Python marks an axis that came without labels, and has its positions.
const UNLABELLED: &str = "$vintagedb.unlabelled";

/// An axis of a window, other than time.
pub(super) struct GivenAxis<'a> {
    pub field: Field,
    pub labels: Vec<Label>,
    pub attributes: &'a Attributes,
}

pub(super) struct Window<'a> {
    pub dataset: &'a Dataset,
    pub time: Field,
    pub times: Vec<i64>,
    /// The dataset's symbol axis, and then its further ones. Each is the panel's axis of its name.
    pub across: Vec<GivenAxis<'a>>,
    pub variables: Vec<Given<'a>>,
}

fn check_names(dataset: &Dataset) -> Result<()> {
    let axes = dataset.axes().into_iter().map(|axis| &axis.name);
    let variables = dataset.variables.iter().map(|variable| &variable.name);
    let mut seen = HashSet::new();
    for name in axes.chain(variables) {
        check_name("variable or axis", name)?;
        if !seen.insert(name) {
            return Err(invalid!(
                "two variables or axes are named {name:?}; rename one"
            ));
        }
    }
    Ok(())
}

fn check_rising(time: &AxisLabels<i64>) -> Result<()> {
    let Some(pair) = time.labels.windows(2).find(|pair| pair[0] >= pair[1]) else {
        return Ok(());
    };
    let before = labels::time_value(&time.field, pair[0]);
    let after = labels::time_value(&time.field, pair[1]);
    Err(invalid!(
        "axis {:?} must rise strictly, and {after} follows {before}; sort it and drop repeats",
        time.field.name
    ))
}

fn check_zones(held: &ColumnType, given: &ColumnType) -> Result<()> {
    if let ColumnType::Timestamp(_, held_zone) = held
        && let ColumnType::Timestamp(_, given_zone) = given
        && let Some(zone) = held_zone.as_ref().xor(given_zone.as_ref())
        && zone != "UTC"
    {
        return Err(invalid!(
            "times without a zone are UTC, and would not line up with those in {zone}; give \
             the window's times a zone just if the panel's have one"
        ));
    }
    Ok(())
}

impl<'a> GivenAxis<'a> {
    fn new(axis: &'a Axis) -> Result<Self> {
        let AxisLabels { field, labels } = labels::axis_labels(&axis.labels, &axis.name)?;
        Ok(Self {
            labels: labels::respell(&field, labels)?,
            field,
            attributes: &axis.attributes,
        })
    }

    pub fn name(&self) -> &str {
        &self.field.name
    }

    /// Spells the labels as the panel's axis of this name does, if it has one.
    fn fit(&mut self, state: &PanelState) -> Result<()> {
        let held = state.axis_named(self.name()).map(|axis| state.axis(axis));
        if let Some(held) = held.filter(|held| held.field.ty != self.field.ty) {
            check_zones(&held.field.ty, &self.field.ty)?;
            self.labels = labels::respell(&held.field, std::mem::take(&mut self.labels))?;
        }
        if held.is_none_or(|held| held.labels != self.labels) {
            labels::check_unique(&self.field, &self.labels)?;
        }
        self.check_positions(state)
    }

    /// Positions can stand for labels only on an axis that has no others, and only from its start.
    fn check_positions(&self, state: &PanelState) -> Result<()> {
        let number = state.axis_named(self.name());
        let Some(number) = number.filter(|_| self.attributes.contains_key(UNLABELLED)) else {
            return Ok(());
        };
        let held = &state.axis(number).labels;
        let is_unlabelled = state
            .attributes_of(axis_owner(number))
            .contains_key(UNLABELLED);
        if held.is_empty() || (is_unlabelled && self.labels.starts_with(held)) {
            return Ok(());
        }
        Err(invalid!(
            "dimension {:?} has no labels here, and in the panel has {}; give it a coordinate that says which are meant",
            self.name(),
            quoted(held)
        ))
    }
}

impl<'a> Window<'a> {
    pub fn new(dataset: &'a Dataset) -> Result<Self> {
        check_names(dataset)?;
        let time = labels::time_labels(&dataset.time.labels, &dataset.time.name)?;
        check_rising(&time)?;
        let across = dataset.axes().into_iter().skip(SYMBOL).map(GivenAxis::new);
        let mut across: Vec<GivenAxis> = across.collect::<Result<_>>()?;
        // NumPy takes an empty list for floats.
        if let [symbol] = &mut across[..]
            && symbol.labels.is_empty()
            && !symbol.field.ty.is_integer()
        {
            symbol.field.ty = ColumnType::Text;
        }
        let variables = dataset
            .variables
            .iter()
            .map(|variable| Given::new(dataset, variable));
        Ok(Self {
            dataset,
            time: time.field,
            times: time.labels,
            across,
            variables: variables.collect::<Result<_>>()?,
        })
    }

    /// An axis other than time, by its number in the dataset.
    pub fn axis(&self, number: usize) -> &GivenAxis<'a> {
        &self.across[number - SYMBOL]
    }

    /// The axes other than time that the panel has, each with its number there.
    pub fn numbered_axes(&self, state: &PanelState) -> Vec<(u32, &GivenAxis<'a>)> {
        let axes = self.across.iter();
        axes.filter_map(|axis| Some((state.axis_named(axis.name())?, axis)))
            .collect()
    }

    /// A variable's axes other than time, as far as the panel has them, each with its number there.
    pub fn axes_of(&self, given: &Given, state: &PanelState) -> Vec<(u32, &GivenAxis<'a>)> {
        let axes = given.across().iter().map(|number| self.axis(*number));
        axes.filter_map(|axis| Some((state.axis_named(axis.name())?, axis)))
            .collect()
    }

    /// The panel's numbers for all of a variable's axes, in the order that it asks to be shown in.
    pub fn dims_of(&self, given: &Given, state: &PanelState) -> Vec<u32> {
        let mut dims = Vec::from_iter(given.has_time().then_some(TIME_AXIS));
        dims.extend(self.axes_of(given, state).iter().map(|(axis, _)| axis));
        let asked = |axis: u32| {
            given
                .variable
                .dims
                .iter()
                .position(|name| name == state.axis_name(axis))
        };
        dims.sort_by_key(|axis| (asked(*axis), *axis));
        dims
    }

    pub fn variable(&self, name: &str) -> Option<&Given<'a>> {
        self.variables.iter().find(|given| given.name() == name)
    }

    /// The variables that the panel has, each with its number there.
    pub fn numbered_variables(&self, state: &PanelState) -> Vec<(usize, &Given<'a>)> {
        let variables = self.variables.iter();
        variables
            .filter_map(|given| Some((state.variable(given.name())?, given)))
            .collect()
    }

    /// Re-spells the labels and casts the variables that the panel has.
    pub fn fit(&mut self, state: &PanelState, types: Types) -> Result<()> {
        self.match_axis_names(state)?;
        self.check_symbol_type(state)?;
        if !self.times.is_empty() {
            self.check_time_type(&state.time.field)?;
        }
        for axis in &mut self.across {
            axis.fit(state)?;
        }
        let types = if self.dataset.is_long {
            Types::Castable
        } else {
            types
        };
        let mut variables = std::mem::take(&mut self.variables);
        for given in &mut variables {
            if let Some(at) = state.variable(given.name()) {
                self.fit_axes(given, &state.variables[at], state)?;
                given.fit_type(state.variables[at].ty(), types)?;
            }
        }
        self.variables = variables;
        Ok(())
    }

    /// Any of the panel's axes may stand as the window's symbol axis. A long frame may have other
    /// names for its times and symbols.
    fn match_axis_names(&mut self, state: &PanelState) -> Result<()> {
        let symbol = state.symbol().name();
        let has_symbols = self.across.iter().any(|axis| axis.name() == symbol);
        let is_placed = has_symbols || state.axis_named(self.axis(SYMBOL).name()).is_some();
        if self.dataset.is_long {
            if !is_placed {
                self.across[0].field.name = symbol.into();
            }
            return Ok(());
        }
        if is_placed && self.time.name == state.time.name() {
            return Ok(());
        }
        Err(invalid!(
            "the panel's axes are {} and the window's are {}; rename them",
            state.quoted_axes(),
            quoted(self.dataset.axes().iter().map(|axis| &axis.name))
        ))
    }

    /// Floats as symbols are most likely a slip, unless they are one side of a cube.
    fn check_symbol_type(&self, state: &PanelState) -> Result<()> {
        let Field { name, ty } = &self.axis(SYMBOL).field;
        let is_cube = state.has_further_axes() || self.across.len() > 1;
        if is_cube || ty.is_integer() || *ty == ColumnType::Text {
            return Ok(());
        }
        Err(invalid!(
            "axis {name:?} is {ty}; symbols are texts or integers"
        ))
    }

    fn check_time_type(&self, held: &Field) -> Result<()> {
        if held.ty.is_integer() != self.time.ty.is_integer() {
            return Err(invalid!(
                "axis {:?} is {} and the window's is {}; convert it, or replace the panel with \
                 write",
                held.name,
                held.ty,
                self.time.ty
            ));
        }
        check_zones(&held.ty, &self.time.ty)
    }

    /// Refuses a variable that lies on other axes than the panel's of its name.
    fn fit_axes(&self, given: &mut Given, held: &VariableEntry, state: &PanelState) -> Result<()> {
        let is_held = |number: &usize| {
            let axis = match *number {
                TIME => Some(TIME_AXIS),
                _ => state.axis_named(self.axis(*number).name()),
            };
            axis.is_some_and(|axis| held.dims.contains(&axis))
        };
        let own: Vec<usize> = given.axes.iter().copied().filter(is_held).collect();
        let axes = self.dataset.axes();
        let fits = own.len() == held.dims.len()
            && (own == given.axes
                || (self.dataset.is_long
                    && given.drop_repeats(own, |at| axes[at].labels.len())?));
        if fits {
            Ok(())
        } else {
            Err(misplaced(held, state))
        }
    }
}

fn misplaced(held: &VariableEntry, state: &PanelState) -> Error {
    let further = held.dims.iter().filter(|axis| **axis > SYMBOL_AXIS);
    let further: Vec<&str> = further.map(|axis| state.axis_name(*axis)).collect();
    invalid!(
        "variable {:?} lies on {} in the panel, and varies otherwise here; give it those \
         axes, even where one has a single label, or replace the panel with write",
        held.name(),
        place(Axes::of(&held.spec), &further)
    )
}
