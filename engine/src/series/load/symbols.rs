//! Which symbol each row of a long frame belongs to.

use std::collections::HashMap;
use std::fmt::Write;

use vintagedb_format::{Column, ColumnType};

use crate::Result;
use crate::catalog::check_name;

/// Symbols, numbered as they first appear.
#[derive(Default)]
pub(crate) struct Symbols {
    pub names: Vec<String>,
    /// Each name's number, and where the parts of the key that first gave it end.
    known: HashMap<String, (u64, Vec<usize>)>,
}

impl Symbols {
    /// The number of each row's symbol. Several columns are joined with `/`.
    pub fn number(&mut self, columns: &[(&str, Column)], rows: usize) -> Result<Vec<u64>> {
        let (mut of_row, mut name, mut ends) = (Vec::with_capacity(rows), String::new(), Vec::new());
        for row in 0..rows {
            let repeats = |column: &Column| column.words[row] == column.words[row - 1] && !column.is_null(row);
            if row > 0 && columns.iter().all(|(_, column)| repeats(column)) {
                of_row.push(of_row[row - 1]);
                continue;
            }
            name.clear();
            ends.clear();
            for (at, (title, column)) in columns.iter().enumerate() {
                if at > 0 {
                    ends.push(name.len());
                    name.push('/');
                }
                let _ = match column.ty {
                    _ if column.is_null(row) => {
                        let error =
                            invalid!("column {title:?}: the symbol is missing; fill it in or leave the row out");
                        return Err(error.at_row(row));
                    }
                    ColumnType::Text => name.write_str(column.text(row)),
                    ColumnType::Int(_) => write!(name, "{}", column.words[row] as i64),
                    ColumnType::UInt(_) => write!(name, "{}", column.words[row]),
                    _ => {
                        return Err(invalid!(
                            "column {title:?} is {}; symbols are named by text or integers",
                            column.ty
                        ));
                    }
                };
            }
            of_row.push(match self.known.get(&name) {
                Some((number, held)) if held.iter().eq(&ends) => *number,
                Some(_) => {
                    let advice = "take the \"/\" out of one of them";
                    return Err(invalid!("two different keys both join to the symbol {name:?}; {advice}").at_row(row));
                }
                None => {
                    check_name("symbol", &name).map_err(|error| error.at_row(row))?;
                    self.known.insert(name.clone(), (self.names.len() as u64, ends.clone()));
                    self.names.push(name.clone());
                    self.names.len() as u64 - 1
                }
            });
        }
        Ok(of_row)
    }
}
