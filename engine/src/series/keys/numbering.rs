//! Turning the key columns of a caller's frame into slots.

use std::sync::Arc;

use arrow_cast::display::array_value_to_string;
use foldhash::HashMap;
use vintagedb_format::log::{Keys, Record};
use vintagedb_format::{Column, ColumnType, Field, limits};

use super::book::{KeyRows, compare_keys, first_slot, key_type};
use crate::Result;
use crate::columns::{cast, to_arrow};
use crate::schema::{LibraryEntry, NEWEST, Recorder, Symbol};
use crate::series::reader::Reader;

/// Gives combinations of keys numbers from 0, as they first appear.
#[derive(Default)]
struct Combinations {
    texts: HashMap<Arc<str>, u64>,
    /// For each key, the number of each combination of it and the keys before it.
    by_key: Vec<HashMap<(u64, u64), u64>>,
}

impl Combinations {
    fn number_rows(&mut self, columns: &[Column]) -> Vec<u64> {
        self.by_key.resize_with(columns.len(), HashMap::default);
        let mut numbers = vec![0; columns.first().map_or(0, Column::rows)];
        for (column, known) in columns.iter().zip(&mut self.by_key) {
            let mut of_text = vec![None; column.texts.len()];
            for (number, word) in numbers.iter_mut().zip(&column.words) {
                let word = match of_text.get_mut(*word as usize) {
                    Some(found) => *found.get_or_insert_with(|| {
                        let next = self.texts.len() as u64;
                        *self
                            .texts
                            .entry(column.texts[*word as usize].clone())
                            .or_insert(next)
                    }),
                    None => *word,
                };
                let next = known.len() as u64;
                *number = *known.entry((*number, word)).or_insert(next);
            }
        }
        numbers
    }
}

/// The keys of one symbol: those that it has, and those that a write brings.
pub(crate) struct Numbering {
    /// Empty until the first row of a symbol without keys.
    fields: Vec<Field>,
    combinations: Combinations,
    /// The slot of each combination, by its number.
    slots: Vec<u64>,
    first_slot: u64,
    next_slot: u64,
    held: KeyRows,
    /// The keys that the symbol did not have.
    new: Vec<KeyRows>,
}

impl Numbering {
    pub fn read(reader: Reader, symbol: &Symbol) -> Result<Self> {
        // A symbol whose vintages are all reverted starts afresh, and its keys may change their types.
        let book = symbol.keys.as_ref().filter(|_| symbol.exists());
        let start = first_slot(reader.state().next_commit());
        let slots = book.map_or(start..start, |book| book.slots.clone());
        let mut numbering = Self {
            fields: book.map(|book| book.fields.clone()).unwrap_or_default(),
            combinations: Combinations::default(),
            slots: Vec::new(),
            first_slot: slots.start,
            next_slot: slots.end,
            held: KeyRows::default(),
            new: Vec::new(),
        };
        if book.is_some() {
            numbering.held = reader.key_rows(symbol)?;
            let numbers = numbering.combinations.number_rows(&numbering.held.columns);
            let rows = first_rows(&numbers, 0).into_iter();
            numbering.slots = rows.map(|row| slots.start + row as u64).collect();
        }
        Ok(numbering)
    }

    /// Gives a new symbol's keys the types that they have in the others, so that all can be read together.
    pub fn typed_as_in(mut self, reader: Reader, library: &LibraryEntry) -> Result<Self> {
        if self.fields.is_empty() {
            self.fields = reader.key_fields(library)?;
        }
        Ok(self)
    }

    /// The keys of a slot, as a message names them.
    pub fn describe(&self, slot: u64) -> Result<String> {
        let mut named = Vec::new();
        for rows in self
            .new
            .iter()
            .chain([&self.held])
            .filter(|rows| rows.slots.contains(&slot))
        {
            let row = (slot - rows.slots.start) as usize;
            for (field, column) in self.fields.iter().zip(&rows.columns) {
                let value = array_value_to_string(&to_arrow(&column.slice(row..row + 1))?, 0)?;
                named.push(format!("{}={value}", field.name));
            }
        }
        Ok(named.join(", "))
    }

    /// The keys that the symbol did not have, by name. A name may come several times.
    pub fn new_columns(&self) -> impl Iterator<Item = (&str, &Column)> {
        let names = || self.fields.iter().map(|field| field.name.as_str());
        (self.new.iter()).flat_map(move |rows| names().zip(&rows.columns))
    }

    /// The slot of each row, given a column for each key.
    pub fn slots_of(&mut self, given: &[(String, Column)]) -> Result<Vec<u64>> {
        if given.iter().all(|(_, column)| column.rows() == 0) {
            return Ok(Vec::new());
        }
        let columns = self.fitted(given)?;
        let mut numbers = self.combinations.number_rows(&columns);
        self.add_new(&columns, &numbers)?;
        for number in &mut numbers {
            *number = self.slots[*number as usize];
        }
        Ok(numbers)
    }

    /// The columns in the types of the symbol's keys.
    fn fitted(&mut self, given: &[(String, Column)]) -> Result<Vec<Column>> {
        let own_fields = given.iter().map(|(name, column)| key_field(name, column));
        let own_fields: Vec<Field> = own_fields.collect::<Result<_>>()?;
        if self.fields.is_empty() {
            self.fields = own_fields;
        }
        let fit = |((name, column), Field { ty, .. }): (&(String, Column), &Field)| {
            cast(column, ty).map_err(|row| {
                let given = &column.ty;
                invalid!("key {name:?} is stored as {ty}, and this value is {given}; convert the column to {ty}").at_row(row)
            })
        };
        given.iter().zip(&self.fields).map(fit).collect()
    }

    /// New keys get their slots in their own order, so that reads seldom have to sort.
    fn add_new(&mut self, columns: &[Column], numbers: &[u64]) -> Result<()> {
        let mut rows = first_rows(numbers, self.slots.len() as u64);
        if rows.is_empty() {
            return Ok(());
        }
        let slots = self.next_slot..self.next_slot + rows.len() as u64;
        if slots.end - self.first_slot > limits::KEYS {
            return Err(invalid!(
                "a symbol or table is limited to {} combinations of keys; spread them over several",
                limits::KEYS
            ));
        }
        rows.sort_by(|row, other| compare_keys(columns, *row, *other));
        self.slots.resize(self.slots.len() + rows.len(), 0);
        for (row, slot) in rows.iter().zip(slots.clone()) {
            self.slots[numbers[*row] as usize] = slot;
        }
        self.next_slot = slots.end;
        let columns = columns.iter().map(|column| column.take(&rows)).collect();
        self.new.push(KeyRows { slots, columns });
        Ok(())
    }

    /// Records the new keys, unless that was done. A vintage that uses them has to follow.
    pub fn record(
        &self,
        recorder: &mut dyn Recorder,
        library: &LibraryEntry,
        symbol: &str,
    ) -> Result<()> {
        if self.new.is_empty() {
            return Ok(());
        }
        let held = Reader::new(recorder.state()).find_symbol(library, symbol, NEWEST)?;
        if held
            .and_then(|held| held.keys)
            .is_some_and(|book| book.slots.end == self.next_slot)
        {
            return Ok(());
        }
        let new = KeyRows::concatenated(&self.new);
        let page_rows = recorder.state().tuning().page_rows;
        for start in (0..new.len()).step_by(page_rows) {
            let part = new.slice(start..new.len().min(start + page_rows));
            let run = recorder.data(part.encode(&self.fields)?)?;
            recorder.record(Record::Keys(Keys {
                library: library.name.clone(),
                mode: library.logged_mode(),
                symbol: symbol.into(),
                fields: self.fields.clone(),
                run,
            }))?;
        }
        Ok(())
    }
}

/// The row at which each number from `first` on first appears. They appear in their order.
fn first_rows(numbers: &[u64], first: u64) -> Vec<usize> {
    let mut rows = Vec::new();
    for (row, number) in numbers.iter().enumerate() {
        if *number == first + rows.len() as u64 {
            rows.push(row);
        }
    }
    rows
}

/// How a column would be stored as a key. One that cannot be a key is an error.
fn key_field(name: &str, column: &Column) -> Result<Field> {
    if column.nulls.is_some()
        && let Some(row) = (0..column.rows()).find(|row| column.is_null(*row))
    {
        return Err(
            invalid!("key {name:?} is missing; fill it in or leave the row out").at_row(row),
        );
    }
    let given: &ColumnType = &column.ty;
    match key_type(given) {
        Some(ty) => Ok(Field {
            name: name.into(),
            ty,
        }),
        None => Err(invalid!(
            "key {name:?} is {given}; convert it to text, integers, dates or timestamps"
        )
        .at_row(0)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_combination_keeps_its_number_from_batch_to_batch() {
        let members = |words: Vec<u64>| Column::new(ColumnType::INT64, words);
        let mut combinations = Combinations::default();
        let first = [
            Column::of_texts(["gfs", "ifs", "gfs"]),
            members(vec![1, 1, 1]),
        ];
        assert_eq!(combinations.number_rows(&first), [0, 1, 0]);
        let second = [Column::of_texts(["ifs", "ifs"]), members(vec![2, 1])];
        assert_eq!(combinations.number_rows(&second), [2, 1]);
        assert_eq!(first_rows(&[2, 1, 2, 3], 2), [0, 3]);
    }
}
