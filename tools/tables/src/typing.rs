//! A column of text in the type that all its cells show.

use std::fmt::Display;
use std::sync::Arc;

use arrow_array::types::{Float64Type, Int64Type, UInt64Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, BooleanArray, Date32Array, FixedSizeListArray, LargeStringArray, NullArray,
    PrimitiveArray,
};
use arrow_schema::DataType;
use vintagedb::Result;

use crate::numbers::{self, Mark, Number, as_written};
use crate::times::Role;
use crate::{Meaning, Reading, Sheet, sheet};

pub(crate) fn flag(cell: &str) -> Option<bool> {
    ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word)).map(|at| at == 1)
}

/// `[1.5, null, 2]`.
pub(crate) fn list(cell: &str) -> Option<Vec<Option<f64>>> {
    let item = |item: &str| {
        Some(item.trim_matches([' ', '"'])).filter(|item| *item != "null").map(str::parse).transpose().ok()
    };
    cell.strip_prefix('[')?.strip_suffix(']')?.split(',').map(item).collect()
}

/// The cells of a column that are not marked as missing.
struct Cells<'a> {
    reading: &'a Reading,
    sheet: &'a Sheet,
    at: usize,
    texts: LargeStringArray,
}

impl Cells<'_> {
    fn parsed<T, C: FromIterator<Option<T>>>(&self, parse: impl Fn(&str) -> Result<T>) -> Result<C> {
        let cells = self.texts.iter().map(|cell| cell.filter(|cell| !self.reading.is_missing(cell)));
        let cell = |(row, cell): (usize, Option<&str>)| {
            cell.map(&parse).transpose().map_err(|error| self.sheet.blame_cell(self.at, row, error))
        };
        cells.enumerate().map(cell).collect()
    }

    /// A column that is mostly numbers has a flawed cell wherever one is not.
    fn numbers<T: ArrowPrimitiveType>(
        &self,
        mark: Mark,
        exactly: impl Fn(Number) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let number = |cell: &str| match numbers::parse(cell, mark).map(&exactly) {
            Some(Some(number)) => Ok(number),
            Some(None) => Err(invalid!(
                "beside the column's fractions this integer would be rounded; keep the column as text with --text"
            )),
            None if numbers::is_amount(cell) => Err(invalid!(
                "{cell:?} is a number with a unit; save the column as plain numbers, or keep it as text with --text"
            )),
            None => Err(invalid!(
                "{cell:?} is not a number, as the other cells are; correct it, give --null if it means \"missing\", or keep the column as text with --text"
            )),
        };
        Ok(Arc::new(PrimitiveArray::<T>::from_iter(self.parsed::<_, Vec<_>>(number)?)))
    }

    /// Integers where every number is one. `None` for integers too long for 64 bits, which are codes.
    fn number_array(&self) -> Result<Option<ArrayRef>> {
        fn integer<T: TryFrom<i128>>(number: Number) -> Option<T> {
            if let Number::Integer(integer) = number { T::try_from(integer).ok() } else { None }
        }
        let evidence = &self.sheet.columns[self.at].evidence;
        let mark = self.reading.stated_mark().map_or_else(|| evidence.decimal_mark(), Ok)?;
        let float = |number| match number {
            Number::Integer(integer) => Some(integer as f64).filter(|float| *float as i128 == integer),
            Number::Float(float) => Some(float),
        };
        let range = evidence.ranges[mark as usize];
        match () {
            _ if range.has_fractions => self.numbers::<Float64Type>(mark, float).map(Some),
            _ if i64::try_from(range.least).and(i64::try_from(range.most)).is_ok() => {
                self.numbers::<Int64Type>(mark, integer).map(Some)
            }
            _ if u64::try_from(range.least).and(u64::try_from(range.most)).is_ok() => {
                self.numbers::<UInt64Type>(mark, integer).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// Dates where every cell is a date alone, and otherwise instants.
    fn time_array(&self) -> Result<ArrayRef> {
        let Self { reading, sheet, at, .. } = *self;
        if sheet.columns[at].evidence.has_instants {
            return Ok(Arc::new(reading.times(sheet, at, Meaning::Value)?.array));
        }
        let written = reading.written(sheet, at, Role::Value)?;
        let epoch = jiff::civil::date(1970, 1, 1);
        let day =
            |row| Ok(written(row)?.map(|civil| (civil.start.date().duration_since(epoch).as_hours() / 24) as i32));
        Ok(Arc::new((0..sheet.rows()).map(day).collect::<Result<Date32Array>>()?))
    }

    fn warn_of_type(&self, finding: impl Display) {
        let name = &self.sheet.columns[self.at].name;
        let warning = self.sheet.complain(format!("column {name:?} {finding}"));
        self.reading.warnings.add(format_args!("the type of column {name}"), warning);
    }

    /// Whether the cells become dates or timestamps. Weeks, months, quarters and years do not.
    fn are_times(&self) -> bool {
        let evidence = &self.sheet.columns[self.at].evidence;
        if !evidence.is_mostly_times() || evidence.has_periods {
            return false;
        }
        if let Some(format) = self.reading.date_format.as_ref().filter(|_| evidence.has_non_times) {
            self.warn_of_type(format_args!(
                "is not read as times, as it has cells that do not fit --date-format {format:?}; \
                 correct those, or name it with --text"
            ));
        }
        !evidence.has_non_times
    }

    fn are_numbers(&self) -> bool {
        let evidence = &self.sheet.columns[self.at].evidence;
        // Plain numbers may fit a format such as %Y by chance.
        let are_flawed_times = evidence.is_mostly_times() && !evidence.is_all_numbers();
        if are_flawed_times || !evidence.is_mostly_numbers() || evidence.has_codes {
            return false;
        }
        let Some(code) = evidence.code_with_e() else { return true };
        self.warn_of_type(format_args!(
            "is kept as text, as {code:?} looks like a code; name it with --text if it is one, \
             and write it as 1.5E3 is written if it is a number"
        ));
        false
    }

    /// `None` where the column stays text, as weeks, months and quarters do.
    fn typed(&self) -> Result<Option<ArrayRef>> {
        let (evidence, changed) =
            (&self.sheet.columns[self.at].evidence, || invalid!("the file changed while it was read; try again"));
        Ok(Some(match evidence.list_len {
            _ if evidence.filled == 0 => Arc::new(NullArray::new(self.texts.len())),
            _ if !evidence.has_non_flags => {
                Arc::new(self.parsed::<_, BooleanArray>(|cell| flag(cell).ok_or_else(changed))?)
            }
            Some(len) => {
                let lists: Vec<_> =
                    self.parsed(|cell| list(cell).filter(|items| items.len() == len).ok_or_else(changed))?;
                Arc::new(FixedSizeListArray::from_iter_primitive::<Float64Type, _, _>(lists, len as i32))
            }
            None if self.are_times() => self.time_array()?,
            None if self.are_numbers() => return self.number_array(),
            None => return Ok(None),
        }))
    }
}

impl Reading {
    pub(crate) fn stated_mark(&self) -> Option<Mark> {
        self.decimal.as_ref().map(|stated| if stated == "," { Mark::Comma } else { Mark::Point })
    }

    pub(crate) fn is_missing(&self, cell: &str) -> bool {
        numbers::is_missing(cell)
            || cell == "NaT"
            || self.null.iter().any(|mark| mark == as_written(cell).unwrap_or(cell))
    }

    /// A column as text, in which only the marks given with `--null` mean "missing".
    pub fn text(&self, sheet: &Sheet, at: usize) -> Result<ArrayRef> {
        let column = &sheet.columns[at];
        match column.texts() {
            Some(texts) if !self.null.is_empty() || texts.iter().flatten().any(|cell| as_written(cell).is_some()) => {
                let cells = texts.iter().map(|cell| cell.map(|cell| as_written(cell).unwrap_or(cell)));
                let cells = cells.map(|cell| cell.filter(|cell| !self.null.iter().any(|mark| mark == cell)));
                Ok(Arc::new(cells.collect::<LargeStringArray>()))
            }
            Some(_) => Ok(column.array.clone()),
            None => Ok(arrow_cast::cast(&column.array, &DataType::LargeUtf8)?),
        }
    }

    /// A column of values, in the type that its file gives it or that all its cells show.
    pub fn values(&self, sheet: &Sheet, at: usize) -> Result<ArrayRef> {
        let column = &sheet.columns[at];
        if sheet::position(self.text.iter().map(String::as_str), &column.name).is_some() {
            return self.text(sheet, at);
        }
        let Some(texts) = column.texts().filter(|_| column.is_untyped) else {
            return Ok(match column.array.data_type() {
                // By way of text, which gives the float nearest to the decimal.
                ty if ty.is_decimal() => arrow_cast::cast(&self.text(sheet, at)?, &DataType::Float64)?,
                _ => column.array.clone(),
            });
        };
        Cells { reading: self, sheet, at, texts }.typed()?.map_or_else(|| self.text(sheet, at), Ok)
    }
}
