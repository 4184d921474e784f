//! Choosing rows by their keys.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::civil::DateTime;
use vintagedb_format::{Column, ColumnType, Field, TimeUnit};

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
pub struct Where {
    conditions: Vec<(String, Vec<String>)>,
    /// Those of the values that were written with commas, and so were also taken as lists.
    lists: Vec<String>,
}

impl Where {
    /// Chooses everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets a key have any of these values, besides those that it was allowed before.
    pub fn any_of(mut self, key: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        let values = values.into_iter().map(|value| value.to_string());
        match self.conditions.iter_mut().find(|(named, _)| named == key) {
            Some((_, earlier)) => earlier.extend(values),
            None => self.conditions.push((key.into(), values.collect())),
        }
        self
    }

    /// The choice that some texts of the form `KEY=VALUE` make, as the command and the routes take them.
    /// Of a key that is named once, the parts between the commas are chosen, and the whole text too.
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
        for (_, values) in &mut choice.conditions {
            if let [only] = &values.clone()[..]
                && only.contains(',')
            {
                values.extend(only.split(',').map(Into::into));
                choice.lists.push(only.clone());
            }
        }
        Ok((!texts.is_empty()).then_some(choice))
    }

    pub(crate) fn conditions(&self) -> &[(String, Vec<String>)] {
        &self.conditions
    }

    /// Refuses a name that is none of these keys.
    pub(crate) fn check_names(&self, keys: &[String]) -> Result<()> {
        let Some((unknown, _)) = self
            .conditions
            .iter()
            .find(|(name, _)| !keys.contains(name))
        else {
            return Ok(());
        };
        let keys = some_of(keys.iter().map(|key| format!("{key:?}")));
        Err(invalid!(
            "the choice names {unknown:?}, which is no key; the keys are: {keys}"
        ))
    }
}

/// The slots of one symbol that a [`Where`] chooses.
#[derive(Clone)]
pub(crate) struct ChosenSlots {
    first: u64,
    is_chosen: Arc<[bool]>,
}

impl ChosenSlots {
    /// `fields` are those of the book's columns.
    pub fn new(choice: &Where, fields: &[Field], book: &KeyRows) -> Result<Self> {
        let mut is_chosen = vec![true; book.len()];
        for (Field { name, ty }, column) in fields.iter().zip(&book.columns) {
            let Some((_, values)) = choice.conditions.iter().find(|(named, _)| named == name)
            else {
                continue;
            };
            let texts: HashSet<&str> = values.iter().map(String::as_str).collect();
            let single: Vec<&str> = texts
                .iter()
                .copied()
                .filter(|it| !choice.lists.iter().any(|list| list == it))
                .collect();
            let words = words_of(&single, name, ty)?;
            for (row, is_chosen) in is_chosen.iter_mut().enumerate() {
                *is_chosen &= match ty {
                    ColumnType::Text => texts.contains(column.text(row)),
                    _ => words.contains(&column.words[row]),
                };
            }
        }
        Ok(Self::of_rows(book, is_chosen))
    }

    /// The slots of a book, given whether each of its rows is chosen.
    pub fn of_rows(book: &KeyRows, is_chosen: Vec<bool>) -> Self {
        Self {
            first: book.slots.start,
            is_chosen: is_chosen.into(),
        }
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
fn words_of(values: &[&str], key: &str, ty: &ColumnType) -> Result<HashSet<u64>> {
    let word = |value: &&str| word_of(value, key, ty, "the choice");
    match ty {
        ColumnType::Text => Ok(HashSet::new()),
        _ => values.iter().map(word).collect(),
    }
}

/// A column that is to be looked up in a key. Where it holds text and the key does not, the texts
/// are read as written values.
pub(crate) fn as_key(column: Column, Field { name, ty }: &Field) -> Result<Column> {
    if column.ty != ColumnType::Text || *ty == ColumnType::Text || column.nulls.is_some() {
        return Ok(column);
    }
    let mut words = Vec::with_capacity(column.rows());
    for same in column.words.chunk_by(|word, next| word == next) {
        let word = word_of(column.text(words.len()), name, ty, "the call")?;
        words.extend(std::iter::repeat_n(word, same.len()));
    }
    Ok(Column::new(ty.clone(), words))
}

/// `giver` is where the value was written.
fn word_of(value: &str, key: &str, ty: &ColumnType, giver: &str) -> Result<u64> {
    let misfit = || {
        invalid!(
            "{giver} gives {value:?} for key {key:?}, which is {ty}; give a value of that type"
        )
    };
    if let ColumnType::Int(_) = ty {
        return Ok(value.trim().parse::<i64>().map_err(|_| misfit())? as u64);
    }
    // A date may lie beyond the times, as the usual open end 9999-12-31 does.
    if let Some(days) = days_of(value).filter(|_| *ty == ColumnType::Date32) {
        return Ok(days as u64);
    }
    let nanos = instants(&Column::of_texts([value]), key, Period::start)
        .map_err(|error| without_row(error).within(giver))?;
    let times = ColumnType::Timestamp(TimeUnit::Nanosecond, None);
    let column = cast(&Column::new(times, nanos.into_inner()), ty);
    Ok(column.map_err(|_| misfit())?.words[0])
}

/// The days since 1970 of a date, or of a midnight.
fn days_of(text: &str) -> Option<i64> {
    let since = text
        .parse::<DateTime>()
        .ok()
        .filter(|it| it.time() == jiff::civil::Time::midnight())?
        .duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0));
    Some(since.as_hours() / 24)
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
        assert_eq!(chosen(gas().any_of("day", ["9999-12-31"])).unwrap(), [0; 0]);
    }

    #[test]
    fn a_written_value_with_commas_is_a_list_and_a_text() {
        let written = |text: &str| Where::written(&[text.into()]).unwrap().unwrap();
        assert_eq!(chosen(written("day=1970-01-01,1970-01-03")).unwrap(), [5]);
        assert_eq!(
            written("fuel=oil,gas").conditions()[0].1,
            ["oil,gas", "oil", "gas"]
        );
    }
}
