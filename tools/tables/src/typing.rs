//! A column of text in the type that all its cells show.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, Date32Array, FixedSizeListArray,
    LargeStringArray, NullArray, PrimitiveArray,
};
use arrow_schema::DataType;
use jiff::civil::Date;
use vintagedb::{Error, Result};

use crate::evidence::Evidence;
use crate::literals::{flag, list};
use crate::numbers::{self, Mark, Number, as_written};
use crate::times::Purpose;
use crate::{Meaning, Reading, Sheet, position};

/// For a cell that is not as the first reading of the file found it.
fn changed() -> Error {
    invalid!("the file changed while it was read; try again")
}

fn exact_integer<T: TryFrom<i128>>(number: Number) -> Option<T> {
    match number {
        Number::Integer(integer) => T::try_from(integer).ok(),
        Number::Float(_) => None,
    }
}

fn exact_float(number: Number) -> Option<f64> {
    match number {
        Number::Integer(integer) if integer as f64 as i128 == integer => Some(integer as f64),
        Number::Integer(_) => None,
        Number::Float(float) => Some(float),
    }
}

/// A column that is mostly numbers has a flawed cell wherever one is not.
fn number_in(cell: &str, mark: Mark) -> Result<Number> {
    match numbers::parse(cell, mark) {
        Some(number) => Ok(number),
        None if numbers::is_amount(cell) => Err(invalid!(
            "{cell:?} is a number with a unit; save the column as plain numbers, \
             or add it to --text"
        )),
        None => Err(invalid!(
            "{cell:?} is not a number, as the other cells are; correct it, \
             add it to --null if it means \"missing\", or add the column to --text"
        )),
    }
}

fn rounded() -> Error {
    invalid!(
        "beside the column's fractions this integer would be rounded; \
         add the column to --text"
    )
}

pub(crate) fn days_since_1970(date: Date) -> i32 {
    let since = date.duration_since(jiff::civil::date(1970, 1, 1));
    (since.as_hours() / 24) as i32
}

/// One sheet's cells of a column whose type is still to be found.
struct UntypedColumn<'a> {
    reading: &'a Reading,
    sheet: &'a Sheet,
    at: usize,
    evidence: &'a Evidence,
    texts: LargeStringArray,
}

impl UntypedColumn<'_> {
    /// `None` where the column stays text, as weeks, months and quarters do.
    fn typed(&self) -> Result<Option<ArrayRef>> {
        if self.evidence.filled == 0 {
            Ok(Some(Arc::new(NullArray::new(self.texts.len()))))
        } else if !self.evidence.has_non_flags {
            self.flags().map(Some)
        } else if let Some(len) = self.evidence.list_len {
            self.lists(len).map(Some)
        } else if self.are_times() {
            self.times().map(Some)
        } else if self.are_numbers() {
            self.numbers()
        } else {
            Ok(None)
        }
    }

    /// What `parse` makes of each cell that is not marked as missing.
    fn parsed<T>(&self, parse: impl Fn(&str) -> Result<T>) -> Result<Vec<Option<T>>> {
        let mut values = Vec::with_capacity(self.texts.len());
        for (row, cell) in self.texts.iter().enumerate() {
            let filled = cell.filter(|cell| !self.reading.is_missing(cell));
            let value = filled.map(&parse).transpose();
            values.push(value.map_err(|error| self.sheet.blame_cell(self.at, row, error))?);
        }
        Ok(values)
    }

    fn flags(&self) -> Result<ArrayRef> {
        let flags = self.parsed(|cell| flag(cell).ok_or_else(changed))?;
        Ok(Arc::new(BooleanArray::from(flags)))
    }

    fn lists(&self, len: usize) -> Result<ArrayRef> {
        let of_that_length = |cell: &str| list(cell).filter(|items| items.len() == len);
        let lists = self.parsed(|cell| of_that_length(cell).ok_or_else(changed))?;
        let array = FixedSizeListArray::from_iter_primitive::<Float64Type, _, _>(lists, len as i32);
        Ok(Arc::new(array))
    }

    /// Whether the cells become dates or timestamps. Weeks, months, quarters and years do not.
    fn are_times(&self) -> bool {
        if !self.evidence.is_mostly_times() || self.evidence.times.has_periods {
            return false;
        }
        if !self.evidence.times.has_non_times {
            return true;
        }
        if let Some(format) = &self.reading.date_format {
            self.warn_of_type(format_args!(
                "is not read as times, as it has cells that do not fit --date-format {format:?}; \
                 correct those, or name it with --text"
            ));
        }
        false
    }

    /// Dates where every cell is a date alone, and otherwise instants.
    fn times(&self) -> Result<ArrayRef> {
        if self.evidence.times.has_instants {
            let times = self.reading.times(self.sheet, self.at, Meaning::Value)?;
            return Ok(Arc::new(times.array));
        }
        let written = self.reading.written(self.sheet, self.at, Purpose::Value)?;
        let day = |row| Ok(written(row)?.map(|civil| days_since_1970(civil.start.date())));
        let days = (0..self.sheet.rows()).map(day);
        Ok(Arc::new(days.collect::<Result<Date32Array>>()?))
    }

    fn are_numbers(&self) -> bool {
        let evidence = self.evidence;
        // Plain numbers may fit a format such as %Y by chance.
        let are_flawed_times = evidence.is_mostly_times() && !evidence.is_all_numbers();
        if are_flawed_times || !evidence.is_mostly_numbers() || evidence.numbers.has_codes {
            return false;
        }
        let Some(code) = evidence.numbers.code_with_e() else {
            return true;
        };
        if evidence.numbers.has_sign {
            self.warn_of_type(format_args!(
                "is read as numbers, though {code:?} looks like a code; name it with --text if it \
                 is one"
            ));
            return true;
        }
        self.warn_of_type(format_args!(
            "is kept as text, as {code:?} looks like a code; name it with --text if it is one, \
             and write it as 1.5E3 is written if it is a number"
        ));
        false
    }

    /// Integers where every number is one. `None` for integers too long for 64 bits, which are
    /// codes.
    fn numbers(&self) -> Result<Option<ArrayRef>> {
        let mark = match self.reading.stated_mark() {
            Some(stated) => stated,
            None => self.evidence.numbers.marks.decimal_mark()?,
        };
        let range = self.evidence.numbers.range(mark);
        if range.has_fractions {
            self.numbers_as::<Float64Type>(mark, exact_float).map(Some)
        } else if range.fits::<i64>() {
            self.numbers_as::<Int64Type>(mark, exact_integer).map(Some)
        } else if range.fits::<u64>() {
            self.numbers_as::<UInt64Type>(mark, exact_integer).map(Some)
        } else {
            Ok(None)
        }
    }

    fn numbers_as<T: ArrowPrimitiveType>(
        &self,
        mark: Mark,
        exactly: impl Fn(Number) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let numbers = self.parsed(|cell| exactly(number_in(cell, mark)?).ok_or_else(rounded))?;
        Ok(Arc::new(PrimitiveArray::<T>::from_iter(numbers)))
    }

    fn warn_of_type(&self, finding: impl Display) {
        let name = &self.sheet.columns[self.at].name;
        let warning = self.sheet.complain(format!("column {name:?} {finding}"));
        self.reading
            .warnings
            .add(format_args!("the type of column {name}"), warning);
    }
}

impl Reading {
    /// A column as text, in which only the marks given with `--null` mean "missing".
    pub fn text(&self, sheet: &Sheet, at: usize) -> Result<ArrayRef> {
        let column = &sheet.columns[at];
        let Some(texts) = column.texts() else {
            return Ok(arrow_cast::cast(&column.array, &DataType::LargeUtf8)?);
        };
        let is_respelled = |cell: &str| as_written(cell).len() != cell.len();
        if self.null.is_empty() && !texts.iter().flatten().any(is_respelled) {
            return Ok(column.array.clone());
        }
        let is_filled = |cell: &&str| !self.null.iter().any(|mark| mark == cell);
        let cells = texts
            .iter()
            .map(|cell| cell.map(as_written).filter(is_filled));
        Ok(Arc::new(cells.collect::<LargeStringArray>()))
    }

    /// A column of values, in the type that its file gives it or that all its cells show.
    pub fn values(&self, sheet: &Sheet, at: usize) -> Result<ArrayRef> {
        let column = &sheet.columns[at];
        if position(self.text.iter().map(String::as_str), &column.name).is_some() {
            return self.text(sheet, at);
        }
        if let Some(decimals) = self.asked_decimals(sheet, at)? {
            return Ok(decimals);
        }
        if column.is_untyped
            && let Some(texts) = column.texts()
        {
            let untyped = UntypedColumn {
                reading: self,
                sheet,
                at,
                evidence: &column.evidence,
                texts,
            };
            return match untyped.typed()? {
                Some(typed) => Ok(typed),
                None => self.text(sheet, at),
            };
        }
        if column.array.data_type().is_decimal() {
            // By way of text, which gives the float nearest to the decimal.
            return Ok(arrow_cast::cast(
                &self.text(sheet, at)?,
                &DataType::Float64,
            )?);
        }
        Ok(column.array.clone())
    }

    /// A column of keys: integers or times where all its cells are, and otherwise text.
    pub fn key(&self, sheet: &Sheet, at: usize) -> Result<ArrayRef> {
        let column = &sheet.columns[at];
        if !column.is_untyped {
            return self.values(sheet, at);
        }
        if column.evidence.is_all_integers() || column.evidence.is_mostly_times() {
            let values = self.values(sheet, at)?;
            if values.data_type().is_signed_integer() || values.data_type().is_temporal() {
                return Ok(values);
            }
        }
        self.text(sheet, at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{refusal, sheet_of};

    fn type_of(cells: &[&str]) -> Result<DataType> {
        let rows: Vec<String> = cells
            .iter()
            .map(|cell| format!("2024-01-01\t{cell}\n"))
            .collect();
        let reading = Reading::default();
        let sheet = sheet_of(&reading, format!("day\tvalue\n{}", rows.concat()))?;
        Ok(reading.values(&sheet, 1)?.data_type().clone())
    }

    #[test]
    fn a_column_has_the_type_that_holds_all_its_cells() -> Result<()> {
        assert_eq!(type_of(&["NA", ""])?, DataType::Null);
        assert_eq!(type_of(&["true", "False"])?, DataType::Boolean);
        assert_eq!(type_of(&["1", "-2"])?, DataType::Int64);
        assert_eq!(type_of(&["1", "18446744073709551615"])?, DataType::UInt64);
        assert_eq!(
            type_of(&["1", "18446744073709551616"])?,
            DataType::LargeUtf8
        );
        assert_eq!(type_of(&["1,234", "2,5"])?, DataType::Float64);
        assert_eq!(type_of(&["1", "007"])?, DataType::LargeUtf8);
        assert_eq!(type_of(&["01/02/2024", "01/13/2024"])?, DataType::Date32);
        Ok(())
    }

    #[test]
    fn what_is_open_or_flawed_is_refused() {
        assert!(refusal(type_of(&["1,234"])).contains("give --decimal"));
        assert!(refusal(type_of(&["1", "2", "x"])).contains("line 4: column \"value\""));
        assert!(refusal(type_of(&["0.5", "9007199254740993"])).contains("would be rounded"));
        assert!(refusal(type_of(&["01/02/2024"])).contains("day first or month first"));
    }
}
