//! The values that a column may have.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use vintagedb_format::{Column, ColumnType};

use crate::Result;
use crate::columns::{float_at, holds_numbers};
use crate::error::some_of;

options! {
    /// The values that a column may have. A null passes all but `null`, and so does NaN, unless
    /// `finite` is set.
    #[derive(PartialEq, Serialize, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    Check {
        /// The least number.
        min: Option<f64>,
        /// The greatest number.
        max: Option<f64>,
        /// With `false`, neither a null nor NaN.
        null: Option<bool>,
        /// Neither an infinity nor NaN.
        finite: bool,
        /// Only these texts, numbers or bools, each as a [`serde_json::Value`].
        one_of: List<Value>,
    }
}

/// A check, made ready for the numbers of one type.
struct Judge<'a> {
    check: &'a Check,
    min: f64,
    max: f64,
    /// The listed texts, and the bits of the listed numbers.
    texts: HashSet<&'a str>,
    numbers: HashSet<u64>,
}

/// Why a value fails.
#[derive(Clone, Copy)]
pub(crate) enum Failure {
    Missing,
    NotFinite,
    BelowMin,
    AboveMax,
    NotListed,
}

impl Check {
    pub(super) fn check_makes_sense(&self) -> Result<()> {
        let mut listed = self.one_of.iter().flatten();
        let is_plain = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
        let flaw = if !self.min.iter().chain(&self.max).all(|it| it.is_finite()) {
            "min and max have to be finite; leave out the one that is not"
        } else if self.max.is_some() && self.min > self.max {
            "its min is above its max; swap the two"
        } else if self.one_of.as_ref().is_some_and(Vec::is_empty) || !listed.all(is_plain) {
            "one_of takes a list of one or more texts, numbers or bools"
        } else {
            return Ok(());
        };
        Err(invalid!("{flaw}"))
    }

    pub(crate) fn refuses_nulls(&self) -> bool {
        self.null == Some(false)
    }

    /// The rows of a column that fail. A type that it cannot judge is an error.
    pub(crate) fn failures(&self, column: &Column) -> Result<Vec<(usize, Failure)>> {
        let (numbers, per_row) = match column.ty {
            ColumnType::List(size, items) => {
                let items_alone = Column::new(ColumnType::Float(size), column.words.clone());
                (items_alone, items as usize)
            }
            _ => (column.clone(), 1),
        };
        self.check_can_judge(&numbers.ty)?;
        let judge = Judge::new(self, &numbers.ty);
        let has_numbers = holds_numbers(&numbers.ty);
        let is_null = |at: usize| match per_row {
            1 if column.item_nulls.is_none() => column.is_null(at),
            _ => column.is_word_null(at),
        };
        let of_value = |at: usize| match column.ty {
            _ if is_null(at) => self.refuses_nulls().then_some(Failure::Missing),
            ColumnType::Text => judge.text(column.text(at)),
            _ if has_numbers => judge.number(float_at(&numbers, at)),
            _ => None,
        };
        let of_row = |row: usize| {
            Some((
                row,
                (row * per_row..(row + 1) * per_row).find_map(of_value)?,
            ))
        };
        Ok((0..column.rows()).filter_map(of_row).collect())
    }

    fn check_can_judge(&self, ty: &ColumnType) -> Result<()> {
        let needs_numbers = self.min.is_some() || self.max.is_some() || self.finite;
        let takes_texts = *ty == ColumnType::Text || self.one_of.is_none();
        if holds_numbers(ty) || (takes_texts && !needs_numbers) {
            return Ok(());
        }
        Err(invalid!("is {ty}, which its check cannot judge"))
    }

    /// A failure in words, to follow the value.
    pub(crate) fn explain(&self, failure: Failure) -> String {
        match failure {
            Failure::Missing => "and its check allows no missing value".into(),
            Failure::NotFinite => "which is not finite".into(),
            Failure::BelowMin => format!("below its min of {}", self.min.unwrap_or_default()),
            Failure::AboveMax => format!("above its max of {}", self.max.unwrap_or_default()),
            Failure::NotListed => {
                format!(
                    "which is not one of {}",
                    some_of(self.one_of.iter().flatten())
                )
            }
        }
    }
}

impl<'a> Judge<'a> {
    fn new(check: &'a Check, ty: &ColumnType) -> Self {
        // The float32 that is written as 0.1 is not above a max of 0.1.
        let as_stored = |number: f64| match ty {
            ColumnType::Float(4) => f64::from(number as f32),
            _ => number,
        };
        let listed = || check.one_of.iter().flatten();
        let number = |value: &Value| value.as_f64().or(value.as_bool().map(f64::from));
        Self {
            check,
            min: check.min.map_or(f64::NEG_INFINITY, as_stored),
            max: check.max.map_or(f64::INFINITY, as_stored),
            texts: listed().filter_map(Value::as_str).collect(),
            numbers: listed()
                .filter_map(number)
                .map(as_stored)
                .map(bits)
                .collect(),
        }
    }

    fn text(&self, text: &str) -> Option<Failure> {
        (self.check.one_of.is_some() && !self.texts.contains(text)).then_some(Failure::NotListed)
    }

    fn number(&self, number: f64) -> Option<Failure> {
        if self.check.finite && !number.is_finite() {
            Some(Failure::NotFinite)
        } else if number.is_nan() {
            self.check.refuses_nulls().then_some(Failure::Missing)
        } else if number < self.min {
            Some(Failure::BelowMin)
        } else if number > self.max {
            Some(Failure::AboveMax)
        } else {
            let is_listed = self.check.one_of.is_none() || self.numbers.contains(&bits(number));
            (!is_listed).then_some(Failure::NotListed)
        }
    }
}

/// Adding 0 makes the two zeros one.
fn bits(number: f64) -> u64 {
    (number + 0.0).to_bits()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failing(check: &Check, column: &Column) -> Vec<usize> {
        let failures = check.failures(column).unwrap();
        failures.into_iter().map(|(row, _)| row).collect()
    }

    #[test]
    fn each_rule_fails_its_own_values() {
        let values = [-9999.0, -0.0, 5.0, f64::INFINITY, f64::NAN].map(f64::to_bits);
        let column = Column::new(ColumnType::FLOAT64, values.to_vec());
        assert_eq!(failing(&Check::new().min(0).max(5), &column), [0, 3]);
        assert_eq!(failing(&Check::new().finite(true), &column), [3, 4]);
        assert_eq!(failing(&Check::new().null(false), &column), [4]);
        assert_eq!(failing(&Check::new().one_of([0, 5]), &column), [0, 3]);
        let lists = Column::new(ColumnType::List(8, 2), values[..4].to_vec());
        assert_eq!(failing(&Check::new().finite(true), &lists), [1]);
    }

    #[test]
    fn a_bound_is_rounded_as_the_values_are() {
        let column = Column::new(ColumnType::Float(4), vec![u64::from(0.1_f32.to_bits())]);
        assert!(failing(&Check::new().max(0.1), &column).is_empty());
        assert!(
            Check::new()
                .max(1)
                .failures(&Column::of_texts(["n/a"]))
                .is_err()
        );
    }
}
