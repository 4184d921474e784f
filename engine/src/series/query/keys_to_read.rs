//! Which of a symbol's keys a read takes.

use arrow_array::ArrayRef;
use vintagedb_format::{Column, Field};

use super::reading::Reading;
use crate::Result;
use crate::columns::{cast, to_arrow};
use crate::schema::{LibraryEntry, Symbol};
use crate::series::keys::{ChosenSlots, KeyRows};

/// The keys of a symbol that is read.
pub(super) struct KeysToRead {
    pub fields: Vec<Field>,
    pub book: KeyRows,
    /// `None` where the read takes all.
    pub chosen: Option<ChosenSlots>,
}

impl KeysToRead {
    pub fn read(reading: Reading, library: &LibraryEntry, symbol: &Symbol) -> Result<Option<Self>> {
        let choice = reading.options.where_keys.as_ref();
        choice
            .map(|choice| choice.check_names(&library.keys))
            .transpose()?;
        let is_known = |_: &_| symbol.shown(reading.selection.before).is_some();
        let Some(fields) = symbol
            .keys
            .as_ref()
            .filter(is_known)
            .map(|book| book.fields.clone())
        else {
            return Ok(None);
        };
        let book = reading.reader.key_rows(symbol)?;
        let chosen = choice
            .map(|choice| ChosenSlots::new(choice, &fields, &book))
            .transpose()?;
        Ok(Some(Self {
            fields,
            book,
            chosen,
        }))
    }

    /// A key's value in some rows of the book.
    pub fn values(&self, key: &Field, rows: &[usize]) -> Result<ArrayRef> {
        let Some(position) = self.fields.iter().position(|own| own.name == key.name) else {
            return to_arrow(&Column::all_null(key.ty.clone(), rows.len()));
        };
        let column = self.book.columns[position].take(rows);
        to_arrow(
            &cast(&column, &key.ty)
                .map_err(|_| invalid!("key {:?} is not {}", key.name, key.ty))?,
        )
    }
}
