//! Reducing the cells of each group and column to one, a block of rows at a time.

use std::sync::Arc;

use arrow_array::ArrayRef;
use vintagedb_format::log::Fill;
use vintagedb_format::{Column, ColumnType, Field};

use super::method::{Method, Rules};
use crate::columns::cast;
use crate::panel::fill::natural_fill;
use crate::panel::missing::{cell_array, nulls_unless};
use crate::panel::value::NOT_A_TIME;
use crate::{Result, machine};

/// A cell or a sum. Floats and integers each have their own field, and the other stays 0.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Number {
    float: f64,
    integer: i128,
}

impl Number {
    /// `None` for a cell that is missing. `floats` has a float column's cells as float64.
    #[inline]
    fn of_cell(cells: &Column, floats: &[u64], at: usize) -> Option<Self> {
        if cells.is_null(at) {
            return None;
        }
        let word = cells.words[at];
        let integer = match cells.ty {
            ColumnType::Float(_) => {
                let float = f64::from_bits(floats[at]);
                return (!float.is_nan()).then_some(Self { float, integer: 0 });
            }
            ColumnType::Timestamp(..) | ColumnType::Duration(_) if word == NOT_A_TIME => {
                return None;
            }
            ColumnType::UInt(_) => i128::from(word),
            _ => i128::from(word as i64),
        };
        Some(Self {
            float: 0.0,
            integer,
        })
    }
}

/// What is kept of the numbers, bools or times of one group and column so far.
#[derive(Clone, Default)]
struct NumberTally {
    count: u64,
    /// The cell that `first`, `last`, `min` or `max` has picked.
    word: u64,
    /// That cell as a number, or else the sum.
    number: Number,
}

impl NumberTally {
    #[inline]
    fn add(&mut self, method: Method, word: u64, number: Number) {
        self.count += 1;
        let is_picked = match method {
            Method::Sum | Method::Mean | Method::Count => {
                self.number.float += number.float;
                self.number.integer += number.integer;
                return;
            }
            Method::First => false,
            Method::Last => true,
            Method::Min => number < self.number,
            Method::Max => number > self.number,
        };
        if is_picked || self.count == 1 {
            self.word = word;
            self.number = number;
        }
    }

    fn mean(&self) -> f64 {
        if self.count == 0 {
            return f64::NAN;
        }
        (self.number.float + self.number.integer as f64) / self.count as f64
    }

    /// Worked out in floats, as pandas does.
    fn mean_time(&self) -> u64 {
        if self.count == 0 {
            NOT_A_TIME
        } else {
            self.mean() as i64 as u64
        }
    }
}

/// What is kept of the texts of one group and column so far.
#[derive(Clone, Default)]
struct TextTally {
    count: u64,
    /// The cell that `first`, `last`, `min` or `max` has picked.
    picked: Option<Arc<str>>,
    /// What `sum` has put together.
    joined: String,
}

impl TextTally {
    #[inline]
    fn add(&mut self, method: Method, text: &Arc<str>) {
        self.count += 1;
        let is_picked = match (method, &self.picked) {
            (Method::Count | Method::Mean, _) => false,
            (Method::Sum, _) => {
                self.joined.push_str(text);
                false
            }
            (Method::Last, _) | (_, None) => true,
            (Method::First, Some(_)) => false,
            (Method::Min, Some(picked)) => text < picked,
            (Method::Max, Some(picked)) => text > picked,
        };
        if is_picked {
            self.picked = Some(text.clone());
        }
    }

    fn text(&self) -> Arc<str> {
        match &self.picked {
            Some(picked) => picked.clone(),
            None if self.joined.is_empty() => Arc::default(),
            None => self.joined.as_str().into(),
        }
    }
}

enum Kept {
    Numbers(Vec<NumberTally>),
    Texts(Vec<TextTally>),
}

/// A tally for each group and column of one variable, group by group.
pub(crate) struct Tallies<'a> {
    field: &'a Field,
    method: Method,
    rules: Rules,
    width: usize,
    kept: Kept,
}

impl<'a> Tallies<'a> {
    /// The rules have to allow the method for the field's type.
    pub fn new(
        field: &'a Field,
        method: Method,
        rules: Rules,
        groups: usize,
        width: usize,
    ) -> Result<Self> {
        let len = groups.saturating_mul(width);
        let kept = match field.ty {
            ColumnType::Text => Kept::Texts(machine::zeroed(len)?),
            _ => Kept::Numbers(machine::zeroed(len)?),
        };
        Ok(Self {
            field,
            method,
            rules,
            width,
            kept,
        })
    }

    /// Takes in the next rows of cells, each for its group.
    pub fn add(&mut self, cells: &Column, groups: &[usize]) {
        let method = self.method;
        match &mut self.kept {
            Kept::Numbers(tallies) => {
                let floats = cells
                    .ty
                    .float_bytes()
                    .and_then(|_| cast(cells, &ColumnType::FLOAT64).ok());
                let floats = floats.as_ref().map_or(&[][..], |floats| &floats.words);
                let add = |tally: &mut NumberTally, at: usize| {
                    if let Some(number) = Number::of_cell(cells, floats, at) {
                        tally.add(method, cells.words[at], number);
                    }
                };
                each_cell(tallies, self.width, groups, add);
            }
            Kept::Texts(tallies) => {
                let rules = self.rules;
                let add = |tally: &mut TextTally, at: usize| {
                    if let Some(text) = text_of_cell(cells, at, rules) {
                        tally.add(method, text);
                    }
                };
                each_cell(tallies, self.width, groups, add);
            }
        }
    }

    /// A cell for each group and column.
    pub fn finish(self) -> Result<ArrayRef> {
        let column = match &self.kept {
            Kept::Numbers(tallies) => self.reduced_numbers(tallies)?,
            Kept::Texts(tallies) => self.reduced_texts(tallies),
        };
        cell_array(column)
    }

    fn reduced_numbers(&self, tallies: &[NumberTally]) -> Result<Column> {
        let ty = &self.field.ty;
        Ok(match (self.method, ty) {
            (Method::Count, _) => column_of(&ColumnType::INT64, tallies, |tally| tally.count),
            (Method::Mean, ColumnType::Timestamp(..)) => {
                column_of(ty, tallies, NumberTally::mean_time)
            }
            (Method::Mean, _) => self.floats(tallies, NumberTally::mean),
            (Method::Sum, ColumnType::Float(_)) => self.floats(tallies, |tally| tally.number.float),
            (Method::Sum, _) => self.integer_sums(tallies)?,
            _ => self.picked_numbers(tallies),
        })
    }

    /// float32 stays float32, and all else becomes float64.
    fn floats(&self, tallies: &[NumberTally], value: impl Fn(&NumberTally) -> f64) -> Column {
        if self.field.ty == ColumnType::Float(4) {
            let word = |tally: &NumberTally| (value(tally) as f32).to_bits().into();
            return column_of(&self.field.ty, tallies, word);
        }
        column_of(&ColumnType::FLOAT64, tallies, |tally| {
            value(tally).to_bits()
        })
    }

    fn integer_sums(&self, tallies: &[NumberTally]) -> Result<Column> {
        let is_unsigned =
            self.rules == Rules::InMemory && matches!(self.field.ty, ColumnType::UInt(_));
        let ty = if is_unsigned {
            ColumnType::UInt(8)
        } else {
            ColumnType::INT64
        };
        let most: i128 = if is_unsigned {
            u64::MAX.into()
        } else {
            i64::MAX.into()
        };
        let held = i128::from(i64::MIN)..=most;
        if tallies
            .iter()
            .any(|tally| !held.contains(&tally.number.integer))
        {
            return Err(invalid!(
                "a sum of {:?} is too large for {ty}; use mean, or shorter groups",
                self.field.name
            ));
        }
        Ok(column_of(&ty, tallies, |tally| tally.number.integer as u64))
    }

    /// A group without a cell is NaN or NaT, and null in a type that has neither.
    fn picked_numbers(&self, tallies: &[NumberTally]) -> Column {
        let ty = &self.field.ty;
        if let Some(Fill::Word(missing)) = natural_fill(ty) {
            let word = |tally: &NumberTally| {
                if tally.count == 0 {
                    missing
                } else {
                    tally.word
                }
            };
            return column_of(ty, tallies, word);
        }
        Column {
            nulls: nulls_unless(tallies.iter().map(|tally| tally.count > 0).collect()),
            ..column_of(ty, tallies, |tally| tally.word)
        }
    }

    fn reduced_texts(&self, tallies: &[TextTally]) -> Column {
        if self.method == Method::Count {
            return column_of(&ColumnType::INT64, tallies, |tally| tally.count);
        }
        let mut column = Column::of_texts(tallies.iter().map(TextTally::text));
        if self.rules == Rules::InMemory {
            column.nulls = nulls_unless(tallies.iter().map(|tally| tally.count > 0).collect());
        }
        column
    }
}

/// `None` for a cell that is missing.
#[inline]
fn text_of_cell(cells: &Column, at: usize, rules: Rules) -> Option<&Arc<str>> {
    if cells.is_null(at) {
        return None;
    }
    let text = cells.texts.get(cells.words[at] as usize)?;
    let is_missing = rules == Rules::Stored && text.is_empty();
    (!is_missing).then_some(text)
}

/// Gives `add` the place of each cell in some rows, with the tally of its group and column.
#[inline]
fn each_cell<T>(tallies: &mut [T], width: usize, groups: &[usize], add: impl Fn(&mut T, usize)) {
    for (row, group) in groups.iter().enumerate() {
        let tallies = &mut tallies[group * width..][..width];
        for (column, tally) in tallies.iter_mut().enumerate() {
            add(tally, row * width + column);
        }
    }
}

fn column_of<T>(ty: &ColumnType, tallies: &[T], word: impl Fn(&T) -> u64) -> Column {
    let words: Vec<u64> = tallies.iter().map(word).collect();
    Column::new(ty.clone(), words)
}

#[cfg(test)]
mod tests {
    use arrow_array::{Array, StringArray};

    use super::*;

    /// Reduces stored cells that all lie in one group and column.
    fn stored(cells: &Column, method: Method) -> Result<ArrayRef> {
        let field = Field {
            name: "v".into(),
            ty: cells.ty.clone(),
        };
        let mut tallies = Tallies::new(&field, method, Rules::Stored, 1, 1)?;
        tallies.add(cells, &vec![0; cells.rows()]);
        tallies.finish()
    }

    #[test]
    fn a_stored_empty_text_is_skipped_and_is_what_an_empty_group_gives() {
        for (texts, last) in [(["a", ""], "a"), (["", ""], "")] {
            let reduced = stored(&Column::of_texts(texts), Method::Last).unwrap();
            assert_eq!(reduced.to_data(), StringArray::from(vec![last]).to_data());
        }
    }

    #[test]
    fn a_stored_unsigned_sum_has_to_fit_int64() {
        let cells = Column::new(ColumnType::UInt(8), vec![i64::MAX as u64, 1]);
        assert_eq!(
            stored(&cells, Method::Sum).unwrap_err().message(),
            "a sum of \"v\" is too large for int64; use mean, or shorter groups"
        );
    }
}
