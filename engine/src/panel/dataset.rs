//! A panel's data in memory.

use std::fmt;

use arrow_array::ArrayRef;
use vintagedb_format::log::VariableSpec;

use super::combinations;
use super::labels::quoted;
use crate::{Attributes, Result};

/// The numbers of a dataset's axes.
pub(super) const TIME: usize = 0;
pub(super) const SYMBOL: usize = 1;
const FIRST_FURTHER: usize = 2;

/// The labels along one side of a panel.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Axis {
    /// By default `timestamp` and `symbol`.
    pub name: String,
    /// For time: timestamps, dates or integers, strictly rising. For symbols: unique texts or
    /// integers. In a panel with further axes, all but time may also hold floats, timestamps or
    /// durations.
    pub labels: ArrayRef,
    /// Its metadata.
    pub attributes: Attributes,
}

impl Axis {
    fn new(name: impl Into<String>, labels: ArrayRef) -> Self {
        Self {
            name: name.into(),
            labels,
            attributes: Attributes::new(),
        }
    }
}

impl PartialEq for Axis {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
            && *self.labels == *other.labels
            && self.attributes == other.attributes
    }
}

/// Which of the time and the symbol axis a variable lies on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Axes {
    /// A value for each time and symbol: all symbols of the first time, then of the second, and so
    /// on.
    Both,
    /// A value for each time.
    Time,
    /// A value for each symbol.
    Symbol,
    /// One value.
    Neither,
}

impl Axes {
    pub(super) fn of(spec: &VariableSpec) -> Self {
        match (spec.on_time, spec.on_symbol) {
            (true, true) => Self::Both,
            (true, false) => Self::Time,
            (false, true) => Self::Symbol,
            (false, false) => Self::Neither,
        }
    }

    /// Whether it lies on the time axis.
    pub fn has_time(self) -> bool {
        matches!(self, Self::Both | Self::Time)
    }

    /// Whether it lies on the symbol axis.
    pub fn has_symbol(self) -> bool {
        matches!(self, Self::Both | Self::Symbol)
    }
}

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Both => "both axes",
            Self::Time => "the time axis",
            Self::Symbol => "the symbol axis",
            Self::Neither => "no axis",
        })
    }
}

/// The axes of a variable, in words.
pub(super) fn place(axes: Axes, further: &[impl AsRef<str>]) -> String {
    match (axes, further) {
        (_, []) => axes.to_string(),
        (Axes::Neither, _) => quoted(further),
        _ => format!("{axes} and {}", quoted(further)),
    }
}

/// Floats, integers, bools, texts, timestamps or durations, on some axes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// Which of the time and the symbol axis it lies on.
    pub axes: Axes,
    /// The names of the further axes that it lies on. Its cells run by time, then along these in
    /// this order, and fastest by symbol.
    pub further: Vec<String>,
    /// The names of all its axes, in the order that xarray shows. A write heeds it only for a new
    /// variable on further axes.
    #[doc(hidden)]
    pub dims: Vec<String>,
    /// Its cells. In a write, a null is a cell that is not given: a new cell takes the fill value,
    /// and a held one stays. In a read, only a missing timestamp or duration is null.
    pub values: ArrayRef,
    /// Whether xarray counts it as a coordinate.
    pub is_coordinate: bool,
    /// Its metadata.
    pub attributes: Attributes,
}

impl PartialEq for Variable {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
            && self.axes == other.axes
            && self.further == other.further
            && *self.values == *other.values
            && self.is_coordinate == other.is_coordinate
            && self.attributes == other.attributes
    }
}

impl Variable {
    /// A data variable without attributes.
    pub fn new(name: impl Into<String>, axes: Axes, values: ArrayRef) -> Self {
        Self {
            name: name.into(),
            axes,
            further: Vec::new(),
            dims: Vec::new(),
            values,
            is_coordinate: false,
            attributes: Attributes::new(),
        }
    }

    /// Its axes, in words.
    #[doc(hidden)]
    pub fn place(&self) -> String {
        place(self.axes, &self.further)
    }

    /// On these further axes too.
    pub fn on(mut self, further: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.further = further.into_iter().map(Into::into).collect();
        self
    }
}

/// A whole panel or a window of one, as it is written and read.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Dataset {
    /// The time axis.
    pub time: Axis,
    /// The symbol axis.
    pub symbol: Axis,
    /// Any further axes.
    pub further: Vec<Axis>,
    /// The variables.
    pub variables: Vec<Variable>,
    /// Its metadata.
    pub attributes: Attributes,
    /// It came from a long frame, which fixes neither the order of symbols, nor a variable's axes,
    /// nor the width of numbers.
    pub(super) is_long: bool,
    /// When a rule says that each time is known, where that was settled before the labels got
    /// their zone.
    pub(super) known_from: Option<Vec<i64>>,
}

impl Dataset {
    /// A dataset with these labels on axes named `timestamp` and `symbol`, and no variables.
    pub fn new(times: ArrayRef, symbols: ArrayRef) -> Self {
        Self {
            time: Axis::new("timestamp", times),
            symbol: Axis::new("symbol", symbols),
            further: Vec::new(),
            variables: Vec::new(),
            attributes: Attributes::new(),
            is_long: false,
            known_from: None,
        }
    }

    /// With one more further axis.
    pub fn with_axis(mut self, name: impl Into<String>, labels: ArrayRef) -> Self {
        self.further.push(Axis::new(name, labels));
        self
    }

    /// With one more variable, which lies on no further axis.
    pub fn with(mut self, name: impl Into<String>, axes: Axes, values: ArrayRef) -> Self {
        self.variables.push(Variable::new(name, axes, values));
        self
    }

    /// The variable of this name.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// The time axis, the symbol axis and the further ones. An axis's place here is its number in
    /// the dataset.
    pub(super) fn axes(&self) -> Vec<&Axis> {
        [&self.time, &self.symbol]
            .into_iter()
            .chain(&self.further)
            .collect()
    }

    /// The numbers of a variable's axes, in the order in which its cells run. Refuses a variable that
    /// has not one cell for each combination of their labels.
    pub(super) fn axes_of(&self, variable: &Variable) -> Result<Vec<usize>> {
        let name = &variable.name;
        let mut numbers = Vec::from_iter(variable.axes.has_time().then_some(TIME));
        for axis in &variable.further {
            match self.further.iter().position(|own| own.name == *axis) {
                Some(at) if !numbers.contains(&(FIRST_FURTHER + at)) => {
                    numbers.push(FIRST_FURTHER + at)
                }
                _ => {
                    return Err(invalid!(
                        "variable {name:?} lies on {axis:?} twice, or the dataset has no such further axis; correct either"
                    ));
                }
            }
        }
        numbers.extend(variable.axes.has_symbol().then_some(SYMBOL));
        let axes = self.axes();
        let needed = combinations::count(numbers.iter().map(|at| axes[*at].labels.len()));
        let len = variable.values.len();
        if len != needed {
            return Err(invalid!(
                "variable {name:?} lies on {} and needs {needed} values, not {len}",
                variable.place()
            ));
        }
        Ok(numbers)
    }
}
