//! A panel's data in memory.

use std::fmt;

use arrow_array::ArrayRef;
use vintagedb_format::log::VariableSpec;

/// Free metadata, as a JSON object.
pub type Attributes = serde_json::Map<String, serde_json::Value>;

/// The labels along one side of a panel.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Axis {
    /// By default `timestamp` and `symbol`.
    pub name: String,
    /// For time: timestamps, dates or integers, strictly rising. For symbols: unique texts or
    /// integers.
    pub labels: ArrayRef,
    /// Its metadata.
    pub attributes: Attributes,
}

impl PartialEq for Axis {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
            && *self.labels == *other.labels
            && self.attributes == other.attributes
    }
}

/// The axes that a variable lies on.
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

/// The rows and columns of a variable. It has one of each along an axis that it lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Extent {
    pub rows: usize,
    pub columns: usize,
}

impl Extent {
    pub fn cells(self) -> usize {
        self.rows * self.columns
    }

    /// Which of the variable's cells holds at these positions on the two axes.
    pub fn cell_at(self, time: usize, symbol: usize) -> usize {
        time % self.rows * self.columns + symbol % self.columns
    }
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

    /// The rows and columns of such a variable in a panel of this size.
    pub(super) fn extent(self, times: usize, symbols: usize) -> Extent {
        Extent {
            rows: if self.has_time() { times } else { 1 },
            columns: if self.has_symbol() { symbols } else { 1 },
        }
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

/// Floats, integers, bools, texts or timestamps, on some axes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Variable {
    /// Its name.
    pub name: String,
    /// The axes that it lies on.
    pub axes: Axes,
    /// Its cells. In a write, a null is a cell that is not given: a new cell takes the fill value,
    /// and a held one stays. In a read, only a missing timestamp is null.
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
            values,
            is_coordinate: false,
            attributes: Attributes::new(),
        }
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
        let axis = |name: &str, labels| Axis {
            name: name.into(),
            labels,
            attributes: Attributes::new(),
        };
        Self {
            time: axis("timestamp", times),
            symbol: axis("symbol", symbols),
            variables: Vec::new(),
            attributes: Attributes::new(),
            is_long: false,
            known_from: None,
        }
    }

    /// With one more variable.
    pub fn with(mut self, name: impl Into<String>, axes: Axes, values: ArrayRef) -> Self {
        self.variables.push(Variable::new(name, axes, values));
        self
    }

    /// The variable of this name.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_repeats_along_the_axes_that_it_lacks() {
        let all = [Axes::Both, Axes::Time, Axes::Symbol, Axes::Neither];
        let extents = all.map(|axes| axes.extent(3, 4));
        assert_eq!(extents.map(Extent::cells), [12, 3, 4, 1]);
        assert_eq!(extents.map(|extent| extent.cell_at(2, 1)), [9, 2, 1, 0]);
    }
}
