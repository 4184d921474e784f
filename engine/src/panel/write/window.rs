//! A caller's dataset, checked and in the engine's terms.

use std::collections::HashSet;

use arrow_array::Array;
use vintagedb_format::{Column, ColumnType, Field, TimeUnit};

use crate::columns::{cast, from_arrow};
use crate::error::Remedy;
use crate::names::check_name;
use crate::panel::dataset::{Axes, Dataset, Variable};
use crate::panel::labels::{self, AxisLabels, Label};
use crate::panel::missing::{gather, with_missing_times};
use crate::panel::state::PanelState;
use crate::panel::value::NOT_A_TIME;
use crate::{Error, Result};

/// Which types a window's variable may have, given the panel's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Types {
    /// The same, but for the unit and zone of a timestamp.
    Same,
    /// Any whose values the panel's type holds.
    Castable,
}

/// One variable of a window.
pub(super) struct Given<'a> {
    pub variable: &'a Variable,
    pub axes: Axes,
    pub column: Column,
}

pub(super) struct Window<'a> {
    pub dataset: &'a Dataset,
    pub time: Field,
    pub symbol: Field,
    pub times: Vec<i64>,
    pub symbols: Vec<Label>,
    pub variables: Vec<Given<'a>>,
}

/// An array as a column of a type that a variable can have.
pub(super) fn variable_column(name: &str, values: &dyn Array) -> Result<Column> {
    check_name("variable", name)?;
    let column =
        from_arrow(values).map_err(|error| error.within(format_args!("variable {name:?}")))?;
    match column.ty {
        ColumnType::Date32 | ColumnType::Date64 => {
            let flawed =
                |row| invalid!("variable {name:?} holds a date that is out of range").at_row(row);
            cast(&column, &ColumnType::Timestamp(TimeUnit::Millisecond, None)).map_err(flawed)
        }
        ColumnType::List(..) => Err(invalid!(
            "variable {name:?} has a further dimension; a panel has time and symbol only, so \
             store each part as a variable"
        )),
        ColumnType::Decimal(..) | ColumnType::Duration(_) => Err(invalid!(
            "variable {name:?} is {}, which a panel cannot hold; convert it to a float or an integer, or leave it out",
            column.ty
        )),
        _ => Ok(column),
    }
}

fn check_names(dataset: &Dataset) -> Result<()> {
    let axes = [&dataset.time.name, &dataset.symbol.name];
    let variables = dataset.variables.iter().map(|variable| &variable.name);
    let mut seen = HashSet::new();
    for name in axes.into_iter().chain(variables) {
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

impl<'a> Window<'a> {
    pub fn new(dataset: &'a Dataset) -> Result<Self> {
        check_names(dataset)?;
        let time = labels::time_labels(&dataset.time.labels, &dataset.time.name)?;
        check_rising(&time)?;
        let symbol = labels::symbol_labels(&dataset.symbol.labels, &dataset.symbol.name)?;
        let given = |variable| Given::new(variable, time.labels.len(), symbol.labels.len());
        let variables = dataset.variables.iter().map(given).collect::<Result<_>>()?;
        let symbols = labels::respell(&symbol.field, symbol.labels)?;
        Ok(Self {
            dataset,
            time: time.field,
            symbol: symbol.field,
            times: time.labels,
            symbols,
            variables,
        })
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
        self.check_axis_names(state)?;
        if !self.times.is_empty() {
            self.check_time_type(&state.time.field)?;
        }
        self.symbols = labels::respell(&state.symbol.field, std::mem::take(&mut self.symbols))?;
        if self.symbols != state.symbol.labels {
            labels::check_unique(&self.symbols)?;
        }
        let is_long = self.dataset.is_long;
        let types = if is_long { Types::Castable } else { types };
        for given in &mut self.variables {
            let Some(at) = state.variable(given.name()) else {
                continue;
            };
            let held = &state.variables[at];
            let axes = Axes::of(&held.spec);
            if given.axes != axes {
                if !is_long {
                    return Err(given.misplaced(axes));
                }
                given.drop_repeats(axes, self.times.len(), self.symbols.len())?;
            }
            given.fit_type(held.ty(), types)?;
        }
        Ok(())
    }

    fn check_axis_names(&self, state: &PanelState) -> Result<()> {
        let held = [&state.time.field.name, &state.symbol.field.name];
        let given = [&self.time.name, &self.symbol.name];
        if held == given || self.dataset.is_long {
            return Ok(());
        }
        Err(invalid!(
            "the panel's axes are {held:?} and the window's are {given:?}; rename them"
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
        if let ColumnType::Timestamp(_, held_zone) = &held.ty
            && let ColumnType::Timestamp(_, given_zone) = &self.time.ty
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
}

impl<'a> Given<'a> {
    fn new(variable: &'a Variable, times: usize, symbols: usize) -> Result<Self> {
        let name = &variable.name;
        let axes = variable.axes;
        let needed = axes.extent(times, symbols).cells();
        let len = variable.values.len();
        if len != needed {
            return Err(invalid!(
                "variable {name:?} lies on {axes} and needs {needed} values, not {len}"
            ));
        }
        let column = variable_column(name, &variable.values)?;
        Ok(Self {
            variable,
            axes,
            column,
        })
    }

    pub fn name(&self) -> &str {
        &self.variable.name
    }

    fn fit_type(&mut self, to: &ColumnType, types: Types) -> Result<()> {
        let from = &self.column.ty;
        if from == to {
            return Ok(());
        }
        let are_times = matches!(
            (from, to),
            (ColumnType::Timestamp(..), ColumnType::Timestamp(..))
        );
        let may_cast = types == Types::Castable || are_times || *from == ColumnType::Null;
        if !may_cast {
            return Err(self.mistyped(to));
        }
        let given = with_missing_times(self.column.clone());
        let mut fitted = cast(&given, to).map_err(|_| self.mistyped(to))?;
        if are_times {
            // The cast saw NaT as null, but it is a value that was given.
            let word = |(given, fitted): (&u64, &u64)| {
                if *given == NOT_A_TIME {
                    NOT_A_TIME
                } else {
                    *fitted
                }
            };
            let pairs = given.words.iter().zip(fitted.words.iter());
            fitted.words = pairs.map(word).collect();
            fitted.nulls = self.column.nulls.clone();
        }
        self.column = fitted;
        Ok(())
    }

    fn mistyped(&self, held: &ColumnType) -> Error {
        let error = invalid!(
            "variable {:?} is stored as {held} and arrives as {}; convert it if {held} holds it, \
             or else write the panel anew in the right type",
            self.name(),
            self.column.ty
        );
        error.with_remedies(&[Remedy::VariableType])
    }

    /// A long frame repeats a variable along the axes that it lacks. This takes one of each.
    fn drop_repeats(&mut self, axes: Axes, times: usize, symbols: usize) -> Result<()> {
        let extent = axes.extent(times, symbols);
        let mut picks = vec![None; extent.cells()];
        for cell in 0..times * symbols {
            if self.column.is_null(cell) {
                continue;
            }
            let own_cell = extent.cell_at(cell / symbols, cell % symbols);
            let pick = *picks[own_cell].get_or_insert(cell);
            if !self.column.same(pick, &self.column, cell) {
                return Err(self.misplaced(axes));
            }
        }
        self.column = gather(&self.column, picks.into_iter());
        self.axes = axes;
        Ok(())
    }

    fn misplaced(&self, held: Axes) -> Error {
        invalid!(
            "variable {:?} lies on {held} in the panel, and varies otherwise here; correct it, or \
             replace the panel with write",
            self.name()
        )
    }
}
