//! Choosing rows by their keys.

use std::collections::HashSet;

use vintagedb_format::{Column, ColumnType, Field};

use super::book::KeyRows;
use crate::columns::{cast, instants};
use crate::error::{some_of, without_row};
use crate::{Period, Result};

/// The values that some keys may have. A row is chosen if each key that is named has one of its own.
///
/// ```
/// let gas_or_coal = vintagedb::Where::new().any_of("fuel", ["gas", "coal"]).any_of("unit", [3]);
/// ```
///
/// Values are given as they are written: a date as `2024-01-02`, and a timestamp as any
/// [`Time`](crate::Time).
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Where(Vec<(String, Vec<String>)>);

impl Where {
    /// Chooses everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets a key have any of these values, besides those that it was allowed before.
    pub fn any_of(mut self, key: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        let values = values.into_iter().map(|value| value.to_string());
        match self.0.iter_mut().find(|(named, _)| named == key) {
            Some((_, earlier)) => earlier.extend(values),
            None => self.0.push((key.into(), values.collect())),
        }
        self
    }

    /// The choice that some texts of the form `KEY=VALUE` make, as the command and the routes take them.
    /// Commas part the values of a key that is named once.
    #[doc(hidden)]
    pub fn written(texts: &[String]) -> Result<Option<Self>> {
        let mut choice = Self::new();
        for text in texts {
            let Some((key, value)) = text.split_once('=') else {
                return Err(invalid!(
                    "{text:?} does not say which key; write it like fuel=gas,coal"
                ));
            };
            choice = choice.any_of(key, [value]);
        }
        for (_, values) in &mut choice.0 {
            if let [only] = &values[..] {
                *values = only.split(',').map(Into::into).collect();
            }
        }
        Ok((!texts.is_empty()).then_some(choice))
    }

    pub(crate) fn conditions(&self) -> &[(String, Vec<String>)] {
        &self.0
    }

    /// Refuses a name that is none of these keys.
    pub(crate) fn check_names(&self, keys: &[String]) -> Result<()> {
        let Some((unknown, _)) = self.0.iter().find(|(name, _)| !keys.contains(name)) else {
            return Ok(());
        };
        let keys = some_of(keys.iter().map(|key| format!("{key:?}")));
        Err(invalid!(
            "where names {unknown:?}, which is no key; the keys are: {keys}"
        ))
    }
}

/// The slots of one symbol that a [`Where`] chooses.
#[derive(Clone)]
pub(crate) struct ChosenSlots {
    first: u64,
    is_chosen: Vec<bool>,
}

impl ChosenSlots {
    /// `fields` are those of the book's columns.
    pub fn new(choice: &Where, fields: &[Field], book: &KeyRows) -> Result<Self> {
        let mut is_chosen = vec![true; book.len()];
        for (Field { name, ty }, column) in fields.iter().zip(&book.columns) {
            let Some((_, values)) = choice.0.iter().find(|(named, _)| named == name) else {
                continue;
            };
            let texts: HashSet<&str> = values.iter().map(String::as_str).collect();
            let words = words_of(values, name, ty)?;
            for (row, is_chosen) in is_chosen.iter_mut().enumerate() {
                *is_chosen &= match ty {
                    ColumnType::Text => texts.contains(column.text(row)),
                    _ => words.contains(&column.words[row]),
                };
            }
        }
        let first = book.slots.start;
        Ok(Self { first, is_chosen })
    }

    #[inline]
    pub fn contains(&self, slot: u64) -> bool {
        self.is_chosen.get(slot.wrapping_sub(self.first) as usize) == Some(&true)
    }

    /// The slots, rising.
    pub fn iter(&self) -> impl Iterator<Item = u64> {
        let slots = self.is_chosen.iter().zip(self.first..);
        slots.filter_map(|(is_chosen, slot)| is_chosen.then_some(slot))
    }
}

/// Written values as the words of a key's column. Texts have none.
fn words_of(values: &[String], key: &str, ty: &ColumnType) -> Result<HashSet<u64>> {
    let misfit = |value: &String| {
        invalid!("where gives {value:?} for key {key:?}, which is {ty}; give a value of that type")
    };
    match ty {
        ColumnType::Text => Ok(HashSet::new()),
        ColumnType::Int(_) => {
            let word = |value: &String| value.trim().parse::<i64>().map_err(|_| misfit(value));
            values.iter().map(|value| Ok(word(value)? as u64)).collect()
        }
        _ => {
            let written = Column::of_texts(values.iter().map(String::as_str));
            let nanos = instants(&written, key, Period::start)
                .map_err(|error| without_row(error).within("where"))?;
            let times = ColumnType::Timestamp(vintagedb_format::TimeUnit::Nanosecond, None);
            let column = cast(&Column::new(times, nanos.into_inner()), ty)
                .map_err(|row| misfit(&values[row]))?;
            Ok(column.words.iter().copied().collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(choice: Where) -> Result<Vec<u64>> {
        let field = |name: &str, ty| Field {
            name: name.into(),
            ty,
        };
        let fields = [
            field("fuel", ColumnType::Text),
            field("day", ColumnType::Date32),
        ];
        let columns = vec![
            Column::of_texts(["gas", "gas", "oil"]),
            Column::new(ColumnType::Date32, vec![0, 1, 1]),
        ];
        let book = KeyRows {
            slots: 5..8,
            columns,
        };
        Ok(ChosenSlots::new(&choice, &fields, &book)?.iter().collect())
    }

    #[test]
    fn each_key_that_is_named_must_have_one_of_its_values() {
        let gas = || Where::new().any_of("fuel", ["gas"]);
        assert_eq!(chosen(gas()).unwrap(), [5, 6]);
        assert_eq!(chosen(gas().any_of("fuel", ["oil"])).unwrap(), [5, 6, 7]);
        assert_eq!(chosen(gas().any_of("day", ["1970-01-02"])).unwrap(), [6]);
        assert!(chosen(gas().any_of("day", ["1970-01-02T09:00Z"])).is_err());
    }
}
