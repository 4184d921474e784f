//! A panel's axes and variables at one moment. `edits.rs` has what changes them.

use std::collections::BTreeMap;

use vintagedb_format::log::{Owner, SYMBOL_AXIS, TIME_AXIS};
use vintagedb_format::{ColumnType, Field};

use super::axis::AxisState;
use super::labels::quoted;
use super::spelling::Label;
use super::time_axis::TimeAxis;
use super::value::ZONELESS_NANOS;
use crate::schema::{SlotsAlong, VariableEntry};
use crate::{Attributes, Error, Result};

/// The time slots of a variable that lacks that axis.
pub(super) const ONLY_SLOT: &[u32] = &[0];

/// The time slots and the columns in one square.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Grid {
    pub times: u32,
    pub symbols: u32,
}

impl Grid {
    pub fn cells(self) -> usize {
        self.times as usize * self.symbols as usize
    }

    /// As the log and the public types have it.
    pub fn pair(self) -> (u32, u32) {
        (self.times, self.symbols)
    }
}

/// All of a panel but its cells.
#[derive(Debug, Clone)]
pub(crate) struct PanelState {
    pub grid: Grid,
    pub time: TimeAxis,
    /// The axes that run across a row of cells: the symbol axis, and then each further one.
    pub(super) across: Vec<AxisState>,
    pub variables: Vec<VariableEntry>,
    pub attributes: BTreeMap<Owner, String>,
}

/// What the attributes of an axis other than time belong to.
pub(super) fn axis_owner(axis: u32) -> Owner {
    match axis {
        SYMBOL_AXIS => Owner::SymbolAxis,
        _ => Owner::FurtherAxis(axis),
    }
}

pub(super) fn misfit() -> Error {
    invalid!("an edit does not fit the panel")
}

impl Default for PanelState {
    fn default() -> Self {
        let time = Field {
            name: "timestamp".into(),
            ty: ZONELESS_NANOS,
        };
        let symbol = Field {
            name: "symbol".into(),
            ty: ColumnType::Text,
        };
        let grid = Grid {
            times: 512,
            symbols: 1024,
        };
        Self::new(time, symbol, grid)
    }
}

impl PanelState {
    pub(super) fn new(time: Field, symbol: Field, grid: Grid) -> Self {
        Self {
            grid,
            time: TimeAxis::new(time),
            across: vec![AxisState::new(symbol)],
            variables: Vec::new(),
            attributes: BTreeMap::new(),
        }
    }

    /// The same axes, with no labels, variables or attributes.
    pub fn emptied(self) -> Self {
        let across = self
            .across
            .into_iter()
            .map(|axis| AxisState::new(axis.field));
        Self {
            grid: self.grid,
            time: TimeAxis::new(self.time.field),
            across: across.collect(),
            ..Self::default()
        }
    }

    pub fn symbol(&self) -> &AxisState {
        self.axis(SYMBOL_AXIS)
    }

    /// An axis other than time, which the panel has.
    pub fn axis(&self, axis: u32) -> &AxisState {
        &self.across[(axis - SYMBOL_AXIS) as usize]
    }

    pub fn axis_mut(&mut self, axis: u32) -> Result<&mut AxisState> {
        let at = axis.checked_sub(SYMBOL_AXIS).ok_or_else(misfit)?;
        self.across.get_mut(at as usize).ok_or_else(misfit)
    }

    /// The numbers of the axes other than time.
    pub fn axes(&self) -> std::ops::Range<u32> {
        SYMBOL_AXIS..SYMBOL_AXIS + self.across.len() as u32
    }

    pub fn has_further_axes(&self) -> bool {
        self.across.len() > 1
    }

    /// The number of the axis of this name, unless that is the time axis.
    pub fn axis_named(&self, name: &str) -> Option<u32> {
        self.axes().find(|axis| self.axis(*axis).name() == name)
    }

    /// The name of any axis.
    pub fn axis_name(&self, axis: u32) -> &str {
        match axis {
            TIME_AXIS => self.time.name(),
            _ => self.axis(axis).name(),
        }
    }

    /// The number of labels on any axis.
    pub fn axis_len(&self, axis: u32) -> usize {
        match axis {
            TIME_AXIS => self.time.len(),
            _ => self.axis(axis).len(),
        }
    }

    /// The names of all axes, for a message.
    pub fn quoted_axes(&self) -> String {
        quoted((TIME_AXIS..self.axes().end).map(|axis| self.axis_name(axis)))
    }

    /// Some labels of an axis and what they are, for a message.
    pub fn named_labels<'l>(
        &self,
        axis: u32,
        labels: impl IntoIterator<Item = &'l Label>,
    ) -> String {
        match axis {
            SYMBOL_AXIS => format!("symbols {}", quoted(labels)),
            _ => format!("{:?} labels {}", self.axis(axis).name(), quoted(labels)),
        }
    }

    /// The columns of all of a variable's cells.
    pub fn columns(&self, variable: usize) -> Vec<u32> {
        self.columns_along(variable, self.variables[variable].columns.axes())
    }

    /// The same, with the variable's axes in this order.
    pub fn columns_along(&self, variable: usize, axes: &[u32]) -> Vec<u32> {
        let along = |&axis: &u32| SlotsAlong {
            axis,
            slots: self.axis(axis).slots.clone(),
        };
        self.variables[variable]
            .columns
            .columns(&Vec::from_iter(axes.iter().map(along)))
    }

    /// The number of the variable of this name.
    pub fn variable(&self, name: &str) -> Option<usize> {
        self.variables
            .iter()
            .position(|variable| variable.name() == name)
    }

    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().map(VariableEntry::name)
    }

    /// Those of the names that no variable has.
    pub fn unknown_variables<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<&'n str> {
        names.filter(|name| self.variable(name).is_none()).collect()
    }

    pub fn attributes_of(&self, owner: Owner) -> Attributes {
        let Some(json) = self.attributes.get(&owner) else {
            return Attributes::new();
        };
        serde_json::from_str(json).unwrap_or_default()
    }
}
