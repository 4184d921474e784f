//! Which symbol each row of a long frame belongs to.

use std::fmt::Write;

use vintagedb_format::{Column, ColumnType};

use crate::names::check_name;
use crate::{Result, machine};

/// A row's symbol, joined from its columns with `/`.
#[derive(Default)]
struct JoinedName {
    text: String,
    /// Where the joining `/` are. They tell "a/b" and "c" from "a" and "b/c".
    joints: Vec<usize>,
}

impl JoinedName {
    /// Becomes the name of a row, in the memory that it has.
    fn read(&mut self, columns: &[(&str, Column)], row: usize) -> Result<()> {
        self.text.clear();
        self.joints.clear();
        for (position, (title, column)) in columns.iter().enumerate() {
            if position > 0 {
                self.joints.push(self.text.len());
                self.text.push('/');
            }
            self.push(title, column, row)?;
        }
        Ok(())
    }

    fn push(&mut self, title: &str, column: &Column, row: usize) -> Result<()> {
        if column.is_null(row) {
            let error = invalid!(
                "column {title:?}: the symbol is missing; fill it in or leave the row out"
            );
            return Err(error.at_row(row));
        }
        // Writing to a string cannot fail.
        let _ = match &column.ty {
            ColumnType::Text => self.text.write_str(column.text(row)),
            ColumnType::Int(_) => write!(self.text, "{}", column.words[row] as i64),
            ColumnType::UInt(_) => write!(self.text, "{}", column.words[row]),
            ty => {
                return Err(invalid!(
                    "column {title:?} is {ty}; symbols are named by text or integers"
                ));
            }
        };
        Ok(())
    }
}

/// A name that has appeared, with the joints that it first had.
struct KnownName {
    number: u64,
    joints: Vec<usize>,
}

/// Symbols, numbered as they first appear.
#[derive(Default)]
pub(super) struct SymbolNumbers {
    pub names: Vec<String>,
    known: foldhash::HashMap<String, KnownName>,
}

impl SymbolNumbers {
    /// The number of each row's symbol. Several columns are joined with `/`.
    pub fn number_rows(&mut self, columns: &[(&str, Column)], rows: usize) -> Result<Vec<u64>> {
        let mut numbers = machine::room(rows)?;
        let mut name = JoinedName::default();
        // In a single column, rows with one word have one name.
        let single = match columns {
            [(_, column)] => Some(column),
            _ => None,
        };
        let mut by_word = foldhash::HashMap::<u64, u64>::default();
        while numbers.len() < rows {
            let row = numbers.len();
            let word = single.filter(|it| !it.is_null(row)).map(|it| it.words[row]);
            let number = match word.and_then(|word| by_word.get(&word)) {
                Some(number) => *number,
                None => {
                    name.read(columns, row)?;
                    let number = self.number(&name).map_err(|error| error.at_row(row))?;
                    by_word.extend(word.map(|word| (word, number)));
                    number
                }
            };
            let differs = |later: &usize| !columns.iter().all(|(_, it)| repeats(it, *later));
            let end = match single.filter(|column| column.nulls.is_none()) {
                Some(column) => row + count_repeats(&column.words[row..]),
                None => (row + 1..rows).find(differs).unwrap_or(rows),
            };
            numbers.resize(end, number);
        }
        Ok(numbers)
    }

    fn number(&mut self, JoinedName { text, joints }: &JoinedName) -> Result<u64> {
        if let Some(known) = self.known.get(text) {
            if known.joints.iter().eq(joints) {
                return Ok(known.number);
            }
            return Err(invalid!(
                "two different keys both join to the symbol {text:?}; take the \"/\" out of one of \
                 them"
            ));
        }
        check_name("symbol", text)?;
        let number = self.names.len() as u64;
        let joints = joints.clone();
        self.known
            .insert(text.clone(), KnownName { number, joints });
        self.names.push(text.clone());
        Ok(number)
    }
}

/// How many words, from the first on, are equal.
fn count_repeats(words: &[u64]) -> usize {
    words.iter().take_while(|word| **word == words[0]).count()
}

/// Whether a row has the value of the one before it.
#[inline]
fn repeats(column: &Column, row: usize) -> bool {
    column.words[row] == column.words[row - 1] && !column.is_null(row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_are_numbered_as_they_first_appear() {
        let zones = Column::of_texts(["de", "fr", "de"]);
        let units = Column::new(ColumnType::INT64, vec![7_u64; 3]);
        let mut symbols = SymbolNumbers::default();
        let numbers = symbols.number_rows(&[("zone", zones), ("unit", units)], 3);
        assert_eq!(numbers.unwrap(), [0, 1, 0]);
        assert_eq!(symbols.names, ["de/7", "fr/7"]);
    }

    #[test]
    fn two_keys_may_not_join_to_one_name() {
        let columns = [
            ("left", Column::of_texts(["a/b", "a"])),
            ("right", Column::of_texts(["c", "b/c"])),
        ];
        let error = SymbolNumbers::default()
            .number_rows(&columns, 2)
            .unwrap_err();
        assert_eq!(error.row(), Some(1));
    }
}
