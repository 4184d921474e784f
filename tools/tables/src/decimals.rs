//! Columns of exact decimals. Unless a user asks for them, or a library has them, they are read as
//! floats.

use std::sync::Arc;

use arrow_array::{ArrayRef, Decimal128Array};
use arrow_schema::{DECIMAL128_MAX_PRECISION as MOST_DIGITS, DataType};
use vintagedb::Result;

use crate::numbers::{self, Mark};
use crate::{Reading, Sheet};

impl Reading {
    /// A column as decimals, if it is asked for so.
    pub(crate) fn asked_decimals(&self, sheet: &Sheet, at: usize) -> Result<Option<ArrayRef>> {
        for asked in &self.exact {
            let (name, places) = match asked.rsplit_once('=') {
                Some((name, places)) => (name, Some(places_of(places)?)),
                None => (asked.as_str(), None),
            };
            if sheet.require(name, "--exact")? == at {
                return self.decimals(sheet, at, places).map(Some);
            }
        }
        let is_kept = self.keeps_decimals && sheet.columns[at].array.data_type().is_decimal();
        is_kept.then(|| self.decimals(sheet, at, None)).transpose()
    }

    /// The mark before the fractions in a column's cells.
    pub(crate) fn decimal_mark(&self, sheet: &Sheet, at: usize) -> Result<Mark> {
        let column = &sheet.columns[at];
        match self.stated_mark() {
            _ if !column.is_untyped => Ok(Mark::Point),
            Some(stated) => Ok(stated),
            None => column.evidence.numbers.marks.decimal_mark(),
        }
    }

    /// A column as decimals: in the type that its file gives it, or else with this many places.
    pub(crate) fn decimals(
        &self,
        sheet: &Sheet,
        at: usize,
        places: Option<i8>,
    ) -> Result<ArrayRef> {
        let column = &sheet.columns[at];
        let places = match (column.array.data_type(), places) {
            (DataType::Decimal128(..), _) => return Ok(column.array.clone()),
            (
                DataType::Decimal32(_, own)
                | DataType::Decimal64(_, own)
                | DataType::Decimal256(_, own),
                _,
            ) => *own,
            (_, Some(places)) => places,
            (_, None) => {
                let name = &column.name;
                return Err(sheet.complain(format!("column {name:?} has no type of decimals; give its places, as in --exact {name}=2")));
            }
        };
        let mark = self.decimal_mark(sheet, at)?;
        let cells = column
            .spelled()
            .ok_or_else(|| sheet.complain(format!("column {:?} holds no numbers", column.name)))?;
        let mut integers = Vec::new();
        for (row, cell) in cells.iter().enumerate() {
            let exactly = |cell| {
                let integer = numbers::scaled(cell, mark, places)
                    .filter(|it| it.unsigned_abs() < 10_u128.pow(MOST_DIGITS.into()));
                let misfit = || {
                    invalid!(
                        "{:?} is no number of {places} places and at most {MOST_DIGITS} digits; correct it, or give more places with --exact",
                        numbers::as_written(cell)
                    )
                };
                integer.ok_or_else(|| sheet.blame_cell(at, row, misfit()))
            };
            integers.push(
                cell.filter(|cell| !self.is_missing(cell) && !cell.eq_ignore_ascii_case("nan"))
                    .map(exactly)
                    .transpose()?,
            );
        }
        Ok(Arc::new(
            Decimal128Array::from(integers).with_precision_and_scale(MOST_DIGITS, places)?,
        ))
    }
}

fn places_of(text: &str) -> Result<i8> {
    let places = text
        .parse()
        .ok()
        .filter(|places| (0..=MOST_DIGITS as i8).contains(places));
    places.ok_or_else(|| {
        invalid!("--exact takes NAME=PLACES with 0 to {MOST_DIGITS} places, not {text:?}")
    })
}
