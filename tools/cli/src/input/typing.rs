//! Finding the type of a column of text from all its cells.

use std::sync::Arc;

use arrow_array::types::Float64Type;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Date32Array, FixedSizeListArray, Float64Array, Int64Array, LargeStringArray,
    NullArray, UInt64Array,
};
use arrow_schema::DataType;
use vintagedb::Result;
use vintagedb::internals::Precision;

use super::numbers::{self, Mark, Number};
use super::{Meaning, Reading, Sheet, sheet};

/// The cells that are not marked as missing.
type Cells<'a> = Vec<Option<&'a str>>;

fn all<'a, T>(cells: &Cells<'a>, parse: impl Fn(&'a str) -> Option<T>) -> Option<Vec<Option<T>>> {
    cells.iter().map(|cell| cell.map_or(Some(None), |cell| parse(cell).map(Some))).collect()
}

fn flags(cells: &Cells) -> Option<ArrayRef> {
    let flag = |cell: &str| ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word)).map(|at| at == 1);
    Some(Arc::new(BooleanArray::from(all(cells, flag)?)))
}

/// `[1.5, null, 2]`, with the same length in every row.
fn lists(cells: &Cells) -> Option<ArrayRef> {
    let item = |item: &str| {
        Some(item.trim_matches([' ', '"'])).filter(|item| *item != "null").map(str::parse::<f64>).transpose().ok()
    };
    let lists =
        all(cells, |cell| cell.strip_prefix('[')?.strip_suffix(']')?.split(',').map(item).collect::<Option<Vec<_>>>())?;
    let len = lists.iter().flatten().next()?.len();
    let is_even = lists.iter().flatten().all(|list| list.len() == len);
    is_even
        .then(|| Arc::new(FixedSizeListArray::from_iter_primitive::<Float64Type, _, _>(lists, len as i32)) as ArrayRef)
}

/// Integers where every number is one. `None` for integers too long for 64 bits, which are codes.
fn number_array(numbers: &[Option<Number>]) -> Option<ArrayRef> {
    fn integers<T: TryFrom<i128>>(numbers: &[Option<Number>]) -> Option<Vec<Option<T>>> {
        let integer = |number| if let Number::Integer(integer) = number { T::try_from(integer).ok() } else { None };
        numbers.iter().map(|number| number.map_or(Some(None), |number| integer(number).map(Some))).collect()
    }
    if numbers.iter().any(|number| matches!(number, Some(Number::Float(_)))) {
        return Some(Arc::new(numbers.iter().map(|number| number.map(Number::float)).collect::<Float64Array>()));
    }
    let signed = integers::<i64>(numbers).map(|integers| Arc::new(Int64Array::from(integers)) as ArrayRef);
    signed.or_else(|| Some(Arc::new(UInt64Array::from(integers::<u64>(numbers)?))))
}

impl Reading {
    /// The decimal mark of a column: as it shows itself, as stated, or as the other columns show.
    fn mark(&self, sheet: &Sheet, at: usize, cells: &Cells) -> Result<Mark> {
        if let Some(stated) = &self.decimal {
            return Ok(if stated == "," { Mark::Comma } else { Mark::Point });
        }
        let is_open = |cell: &str| cell.contains(['.', ',']) && numbers::could_be_number(cell);
        let Some(row) = cells.iter().position(|cell| cell.is_some_and(is_open)) else { return Ok(Mark::Point) };
        let cell = cells[row].unwrap_or_default();
        let mut others = sheet.columns.iter().filter(|column| column.is_untyped).filter_map(sheet::Column::texts);
        let proven = cells.iter().flatten().find_map(|cell| numbers::proven_mark(cell));
        match proven
            .or_else(|| others.find_map(|texts| texts.iter().flatten().take(1000).find_map(numbers::proven_mark)))
        {
            Some(mark) => Ok(mark),
            None if !cell.contains(',') && !sheet.origins.iter().any(|origin| origin.has_semicolons) => Ok(Mark::Point),
            None => Err(sheet.blame_cell(
                at,
                row,
                invalid!("the mark in {cell:?} could be decimal or group thousands; give --decimal . or --decimal ,"),
            )),
        }
    }

    /// The column as numbers, if it is that. One that is mostly numbers has a flawed cell, which is an error.
    fn numbers(&self, sheet: &Sheet, at: usize, cells: &Cells) -> Result<Option<ArrayRef>> {
        let first: Vec<&str> = cells.iter().flatten().copied().take(1000).collect();
        let is_mostly_numbers = first.iter().filter(|cell| numbers::could_be_number(cell)).count() * 2 >= first.len();
        if !is_mostly_numbers || cells.iter().flatten().any(|cell| numbers::is_code(cell)) {
            return Ok(None);
        }
        let mark = self.mark(sheet, at, cells)?;
        let number = |(row, cell): (usize, &Option<&str>)| {
            let flawed = |cell| {
                invalid!(
                    "{cell:?} is not a number, as the other cells are; correct it, give --null if it means \"missing\", or keep the column as text with --text"
                )
            };
            cell.map(|cell| numbers::parse(cell, mark).ok_or_else(|| sheet.blame_cell(at, row, flawed(cell))))
                .transpose()
        };
        let numbers = cells.iter().enumerate().map(number).collect::<Result<Vec<_>>>()?;
        let array = number_array(&numbers);
        let is_rounded = |number: &Option<Number>| matches!(number, Some(Number::Integer(integer)) if *integer as f64 as i128 != *integer);
        match numbers
            .iter()
            .position(is_rounded)
            .filter(|_| array.as_ref().is_some_and(|array| array.data_type().is_floating()))
        {
            Some(row) => Err(sheet.blame_cell(
                at,
                row,
                invalid!(
                    "beside the column's fractions this integer would be rounded; keep the column as text with --text"
                ),
            )),
            None => Ok(array),
        }
    }

    /// Dates where every cell is a date alone, and otherwise instants. Months and quarters stay labels.
    fn dates(&self, sheet: &Sheet, at: usize) -> Result<Option<ArrayRef>> {
        let written = self.written(sheet, at)?;
        let Ok(civil) = (0..sheet.rows()).map(written).collect::<Result<Vec<_>>>() else { return Ok(None) };
        if civil.iter().flatten().any(|civil| matches!(civil.precision, Precision::Months(_))) {
            return Ok(None);
        }
        if civil.iter().flatten().any(|civil| civil.precision == Precision::Instant) {
            return Ok(Some(Arc::new(self.times(sheet, at, Meaning::Value)?.array)));
        }
        let epoch = jiff::civil::date(1970, 1, 1);
        let days =
            civil.iter().map(|civil| Some((civil.as_ref()?.start.date().duration_since(epoch).as_hours() / 24) as i32));
        Ok(Some(Arc::new(days.collect::<Date32Array>())))
    }

    /// A column as text, in which only the marks given with `--null` mean "missing".
    pub fn text(&self, sheet: &Sheet, at: usize) -> Result<ArrayRef> {
        let column = &sheet.columns[at];
        match column.texts() {
            Some(texts) if !self.null.is_empty() => Ok(Arc::new(
                texts
                    .iter()
                    .map(|cell| cell.filter(|cell| !self.null.iter().any(|mark| mark == cell)))
                    .collect::<LargeStringArray>(),
            )),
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
        let cells: Cells = texts.iter().map(|cell| cell.filter(|cell| !self.is_missing(cell))).collect();
        if cells.iter().all(Option::is_none) {
            return Ok(Arc::new(NullArray::new(texts.len())));
        }
        let typed = match flags(&cells).or_else(|| lists(&cells)) {
            None if self.holds_times(sheet, at) => self.dates(sheet, at)?,
            None => self.numbers(sheet, at, &cells)?,
            typed => typed,
        };
        typed.map_or_else(|| self.text(sheet, at), Ok)
    }
}
