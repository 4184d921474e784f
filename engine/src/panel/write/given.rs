//! One variable of a window.

use std::mem::discriminant;

use arrow_array::Array;
use vintagedb_format::{Column, ColumnType, TimeUnit};

use crate::columns::{cast, from_arrow};
use crate::error::Remedy;
use crate::names::check_name;
use crate::panel::combinations::{cells_over, count};
use crate::panel::dataset::{Dataset, TIME, Variable};
use crate::panel::missing::{gather, with_missing_times};
use crate::panel::value::{NOT_A_TIME, has_not_a_time};
use crate::{Error, Result};

/// Which types a window's variable may have, given the panel's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Types {
    /// The same, but for the unit and zone of a timestamp.
    Same,
    /// Any whose values the panel's type holds.
    Castable,
}

pub(super) struct Given<'a> {
    pub variable: &'a Variable,
    /// The numbers that its axes have in the dataset, in the order in which its cells run.
    pub axes: Vec<usize>,
    pub column: Column,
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
            "variable {name:?} has a list in each cell; give the items a further axis, or a variable each"
        )),
        ColumnType::Decimal(..) => Err(invalid!(
            "variable {name:?} is {}, which a panel cannot hold; convert it to a float or an integer, or leave it out",
            column.ty
        )),
        _ => Ok(column),
    }
}

impl<'a> Given<'a> {
    pub fn new(dataset: &Dataset, variable: &'a Variable) -> Result<Self> {
        Ok(Self {
            variable,
            axes: dataset.axes_of(variable)?,
            column: variable_column(&variable.name, &variable.values)?,
        })
    }

    pub fn name(&self) -> &str {
        &self.variable.name
    }

    pub fn has_time(&self) -> bool {
        self.axes.first() == Some(&TIME)
    }

    /// Its axes other than time.
    pub fn across(&self) -> &[usize] {
        &self.axes[usize::from(self.has_time())..]
    }

    pub fn fit_type(&mut self, to: &ColumnType, types: Types) -> Result<()> {
        let from = &self.column.ty;
        if from == to {
            return Ok(());
        }
        let are_times = has_not_a_time(to) && discriminant(from) == discriminant(to);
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

    /// A long frame repeats a variable along the axes that it lacks. This takes one cell for each
    /// combination on its `own` axes. Returns whether the repeats agree.
    pub fn drop_repeats(
        &mut self,
        own: Vec<usize>,
        length: impl Fn(usize) -> usize,
    ) -> Result<bool> {
        let mut picks = vec![None; count(own.iter().copied().map(&length))];
        for (cell, own_cell) in cells_over(&own, &self.axes, &length)?
            .into_iter()
            .enumerate()
        {
            if self.column.is_null(cell) {
                continue;
            }
            let pick = *picks[own_cell].get_or_insert(cell);
            if !self.column.same(pick, &self.column, cell) {
                return Ok(false);
            }
        }
        self.column = gather(&self.column, picks.into_iter());
        self.axes = own;
        Ok(true)
    }
}
