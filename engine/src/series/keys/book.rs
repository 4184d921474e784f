//! A symbol's book of keys: which combination each slot stands for.

use std::cmp::Ordering;
use std::ops::Range;

use vintagedb_format::{Column, ColumnBuilder, ColumnType, Field, Ids, Run, TimeUnit};

use crate::schema::Symbol;
use crate::schema::keys::KeysKey;
use crate::series::reader::Reader;
use crate::{Error, Result};

/// The slot at which a commit starts a book. No two books of a symbol share a slot, so a row can
/// never be read under the keys of another book, whatever is reverted or lost.
pub(super) fn first_slot(commit: u64) -> u64 {
    (commit << 32) + 1
}

pub(crate) fn starts_book(slot: u64) -> bool {
    slot as u32 == 1
}

/// The type in which a key of this type is stored, if it can be one.
pub(super) fn key_type(given: &ColumnType) -> Option<ColumnType> {
    match given {
        ColumnType::Text => Some(ColumnType::Text),
        ColumnType::Int(_) | ColumnType::UInt(_) => Some(ColumnType::INT64),
        ColumnType::Date32 | ColumnType::Date64 => Some(ColumnType::Date32),
        ColumnType::Timestamp(_, zone) => {
            Some(ColumnType::Timestamp(TimeUnit::Nanosecond, zone.clone()))
        }
        _ => None,
    }
}

pub(crate) fn is_key_type(ty: &ColumnType) -> bool {
    key_type(ty).as_ref() == Some(ty)
}

/// The order of two rows of some key columns.
pub(super) fn compare_keys(columns: &[Column], row: usize, other: usize) -> Ordering {
    let compare = |column: &Column| match column.ty {
        ColumnType::Text => column.text(row).cmp(column.text(other)),
        _ => (column.words[row] as i64).cmp(&(column.words[other] as i64)),
    };
    columns
        .iter()
        .map(compare)
        .find(|order| order.is_ne())
        .unwrap_or(Ordering::Equal)
}

/// The keys of neighbouring slots: a row for each slot, and a column for each key.
#[derive(Clone, Default)]
pub(crate) struct KeyRows {
    pub slots: Range<u64>,
    pub columns: Vec<Column>,
}

impl KeyRows {
    /// Refuses a run that no writer would have logged.
    pub fn decode(run: &Run, fields: &[Field]) -> Result<Self> {
        let unsound = || invalid!("keys are missing, or their slots do not follow each other");
        let slots = run.times()?;
        let first = *slots
            .first()
            .filter(|first| **first > 0)
            .ok_or_else(unsound)? as u64;
        if !slots
            .iter()
            .zip(first..)
            .all(|(slot, due)| *slot as u64 == due)
        {
            return Err(unsound());
        }
        let mut columns = Vec::new();
        for Field { name, ty } in fields {
            let is_whole = |column: &Column| column.ty == *ty && column.nulls.is_none();
            columns.push(run.column(name)?.filter(is_whole).ok_or_else(unsound)?);
        }
        let slots = first..first + slots.len() as u64;
        Ok(Self { slots, columns })
    }

    pub fn encode(&self, fields: &[Field]) -> Result<Vec<u8>> {
        let slots: Vec<i64> = self.slots.clone().map(|slot| slot as i64).collect();
        let names = fields.iter().map(|field| field.name.as_str());
        Ok(Run::encode(
            Ids::new(&slots, &[]),
            Ids::default(),
            names.zip(&self.columns),
        )?)
    }

    /// Some parts of one book, each of which follows the one before.
    pub fn concatenated(parts: &[Self]) -> Self {
        let (first, last) = match parts {
            [] => return Self::default(),
            [only] => return only.clone(),
            [first, .., last] => (first, last),
        };
        let join = |(position, like): (usize, &Column)| {
            let mut out = ColumnBuilder::new(like.ty.clone(), Vec::new());
            for part in parts {
                out.push_rows(&part.columns[position], 0..part.len());
            }
            out.finish()
        };
        Self {
            slots: first.slots.start..last.slots.end,
            columns: first.columns.iter().enumerate().map(join).collect(),
        }
    }

    pub fn len(&self) -> usize {
        (self.slots.end - self.slots.start) as usize
    }

    pub(super) fn slice(&self, rows: Range<usize>) -> Self {
        let start = self.slots.start;
        Self {
            slots: start + rows.start as u64..start + rows.end as u64,
            columns: self
                .columns
                .iter()
                .map(|column| column.slice(rows.clone()))
                .collect(),
        }
    }

    /// The row that holds the keys of each id.
    pub fn rows_of(&self, ids: Ids) -> Result<Vec<usize>> {
        let slots = ids.slots();
        if slots.len() < ids.len()
            || !slots
                .iter()
                .fold(true, |all, slot| all & self.slots.contains(slot))
        {
            return Err(Error::index("a row has keys that its symbol lacks"));
        }
        Ok(slots
            .iter()
            .map(|slot| (slot - self.slots.start) as usize)
            .collect())
    }
}

impl Reader<'_> {
    /// The keys of a symbol from a slot on, as runs that a record can name.
    pub fn key_runs(self, symbol: &Symbol, from: u64) -> Result<Vec<Vec<u8>>> {
        let Some(book) = &symbol.keys else {
            return Ok(Vec::new());
        };
        let all = self.key_rows(symbol)?;
        let page_rows = self.state().tuning().page_rows;
        let starts = (from.saturating_sub(all.slots.start) as usize..all.len()).step_by(page_rows);
        let run = |start| {
            all.slice(start..all.len().min(start + page_rows))
                .encode(&book.fields)
        };
        starts.map(run).collect()
    }

    /// All keys of a symbol. There are none where it has no book.
    pub fn key_rows(self, symbol: &Symbol) -> Result<KeyRows> {
        let Some(book) = &symbol.keys else {
            return Ok(KeyRows::default());
        };
        let key = |first_slot| KeysKey {
            symbol: symbol.id,
            first_slot,
        };
        let mut parts = Vec::new();
        for found in self
            .entries()
            .range(key(book.slots.start)..key(book.slots.end))
        {
            let run = Run::parse(self.state().bytes(found?.value()?)?)?;
            parts.push(KeyRows::decode(&run, &book.fields)?);
        }
        // The last entry may have taken in keys since the commit that the symbol was read at.
        let len = (book.slots.end - book.slots.start) as usize;
        let all = KeyRows::concatenated(&parts);
        if all.slots.start != book.slots.start || all.len() < len {
            return Err(Error::index("a symbol lacks some of its keys"));
        }
        Ok(all.slice(0..len))
    }
}
