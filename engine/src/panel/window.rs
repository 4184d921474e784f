//! A caller's dataset, checked and in the engine's terms.

use std::collections::HashSet;

use arrow_array::Array;
use vintagedb_format::{Column, ColumnType, Field, TimeUnit};

use super::cells::with_missing_times;
use super::labels::{self, Label};
use super::state::{PanelState, VariableState};
use super::value::NOT_A_TIME;
use super::{Axes, Dataset, Variable};
use crate::Result;
use crate::catalog::check_name;
use crate::columns::{cast, from_arrow};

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
    let column = from_arrow(values).map_err(|error| error.within(format_args!("variable {name:?}")))?;
    let ty = match &column.ty {
        ColumnType::Date32 | ColumnType::Date64 => ColumnType::Timestamp(TimeUnit::Millisecond, None),
        ColumnType::List(..) => {
            return Err(invalid!(
                "variable {name:?} has a further dimension; a panel has time and symbol only, so store each part as a variable"
            ));
        }
        _ => return Ok(column),
    };
    cast(&column, &ty).map_err(|row| invalid!("variable {name:?} holds a date that is out of range").at_row(row))
}

impl<'a> Window<'a> {
    pub fn new(dataset: &'a Dataset) -> Result<Self> {
        let (time_name, symbol_name) = (&dataset.time.name, &dataset.symbol.name);
        let mut names = HashSet::new();
        for name in [time_name, symbol_name].into_iter().chain(dataset.variables.iter().map(|variable| &variable.name))
        {
            check_name("variable or axis", name)?;
            if !names.insert(name) {
                return Err(invalid!("two variables or axes are named {name:?}; rename one"));
            }
        }
        let (ty, times) = labels::time_labels(&dataset.time.labels, time_name)?;
        let time = Field { name: time_name.clone(), ty };
        if let Some(pair) = times.windows(2).find(|pair| pair[0] >= pair[1]) {
            let [before, after] = [pair[0], pair[1]].map(|label| labels::time_value(&time, label));
            return Err(invalid!(
                "axis {time_name:?} must rise strictly, and {after} follows {before}; sort it and drop repeats"
            ));
        }
        let (ty, symbols) = labels::symbol_labels(&dataset.symbol.labels, symbol_name)?;
        let symbol = Field { name: symbol_name.clone(), ty };
        let given = |variable: &'a Variable| {
            let ((rows, columns), len) = (variable.axes.shape(times.len(), symbols.len()), variable.values.len());
            if len != rows * columns {
                return Err(invalid!(
                    "variable {:?} lies on {} and needs {} values, not {len}",
                    variable.name,
                    variable.axes,
                    rows * columns
                ));
            }
            Ok(Given { variable, axes: variable.axes, column: variable_column(&variable.name, &variable.values)? })
        };
        let variables = dataset.variables.iter().map(given).collect::<Result<_>>()?;
        Ok(Self { dataset, symbols: labels::respell(&symbol, symbols)?, time, symbol, times, variables })
    }

    /// Re-spells the labels and casts the variables that the panel has. `strict` refuses any other type.
    pub fn fit(&mut self, state: &PanelState, strict: bool) -> Result<()> {
        let (held, given) = ([&state.time.field.name, &state.symbol.field.name], [&self.time.name, &self.symbol.name]);
        if held != given && !self.dataset.is_long {
            return Err(invalid!("the panel's axes are {held:?} and the window's are {given:?}; rename them"));
        }
        if state.time.field.ty.is_integer() != self.time.ty.is_integer() && !self.times.is_empty() {
            return Err(invalid!(
                "axis {:?} is {} and the window's is {}; convert it, or replace the panel with write",
                held[0],
                state.time.field.ty,
                self.time.ty
            ));
        }
        if let (ColumnType::Timestamp(_, held), ColumnType::Timestamp(_, given)) = (&state.time.field.ty, &self.time.ty)
            && let Some(zone) =
                held.as_ref().xor(given.as_ref()).filter(|zone| *zone != "UTC" && !self.times.is_empty())
        {
            return Err(invalid!(
                "times without a zone are UTC, and would not line up with those in {zone}; give the window's times a zone just if the panel's have one"
            ));
        }
        self.symbols = labels::respell(&state.symbol.field, std::mem::take(&mut self.symbols))?;
        if self.symbols != state.symbol.labels {
            labels::check_unique(&self.symbols)?;
        }
        let (is_long, shape) = (self.dataset.is_long, (self.times.len(), self.symbols.len()));
        for given in &mut self.variables {
            if let Some(at) = state.variable(&given.variable.name) {
                given.fit_axes(&state.variables[at], is_long, shape)?;
                given.fit_type(&state.variables[at], strict && !is_long)?;
            }
        }
        Ok(())
    }
}

impl Given<'_> {
    pub fn name(&self) -> &str {
        &self.variable.name
    }

    fn fit_type(&mut self, held: &VariableState, strict: bool) -> Result<()> {
        let (from, to) = (self.column.ty.clone(), held.ty());
        let are_times = matches!((&from, to), (ColumnType::Timestamp(..), ColumnType::Timestamp(..)));
        if from == *to {
            return Ok(());
        }
        let fitted = cast(&with_missing_times(self.column.clone()), to)
            .ok()
            .filter(|_| !strict || are_times || from == ColumnType::Null);
        let mut fitted = fitted.ok_or_else(|| {
            invalid!("variable {:?} is stored as {to} and arrives as {from}; convert it if {to} holds it, or else write the panel anew in the right type", self.name())
        })?;
        if are_times {
            let word = |(at, word): (usize, &u64)| if self.column.words[at] == NOT_A_TIME { NOT_A_TIME } else { *word };
            fitted = Column {
                words: fitted.words.iter().enumerate().map(word).collect(),
                nulls: self.column.nulls.clone(),
                ..fitted
            };
        }
        self.column = fitted;
        Ok(())
    }

    /// A long frame repeats a variable along the axes that it lacks. This takes one of each.
    fn fit_axes(&mut self, held: &VariableState, is_long: bool, (times, symbols): (usize, usize)) -> Result<()> {
        let (name, axes) = (self.name(), held.axes());
        if self.axes == axes {
            return Ok(());
        }
        let misplaced = || {
            invalid!(
                "variable {name:?} lies on {axes} in the panel, and varies otherwise here; correct it, or replace the panel with write"
            )
        };
        let (rows, columns) = axes.shape(times, symbols);
        let mut picks = vec![None; rows * columns];
        is_long.then_some(()).ok_or_else(misplaced)?;
        for cell in (0..times * symbols).filter(|cell| !self.column.is_null(*cell)) {
            let pick = *picks[cell / symbols % rows * columns + cell % symbols % columns].get_or_insert(cell);
            self.column.same(pick, &self.column, cell).then_some(()).ok_or_else(misplaced)?;
        }
        (self.column, self.axes) = (super::plan::gather(&self.column, picks.into_iter()), axes);
        Ok(())
    }
}
