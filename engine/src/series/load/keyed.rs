//! A load's rows with the keys that they are sorted by.

use std::ops::Range;

use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, ColumnBuilder, ColumnType};

use crate::{Result, machine};

// The positions of the key's columns, and how many they are.
const SYMBOLS: usize = 0;
const AS_OFS: usize = 1;
const TIMES: usize = 2;
const NUMBERS: usize = 3;
const KEY_COLUMNS: usize = 4;

/// What a row is sorted by, first to last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RowKey {
    pub symbol: u64,
    pub as_of: i64,
    pub valid_time: i64,
    /// Its position in the caller's frame.
    pub number: u64,
}

impl RowKey {
    #[inline]
    pub fn shares_vintage(self, other: Self) -> bool {
        self.symbol == other.symbol && self.as_of == other.as_of
    }
}

/// The keys of some rows, column by column.
pub(super) struct KeyColumns {
    pub symbols: ScalarBuffer<u64>,
    pub as_ofs: ScalarBuffer<i64>,
    pub times: ScalarBuffer<i64>,
    pub numbers: ScalarBuffer<u64>,
}

/// Rows whose first columns are their key.
#[derive(Clone)]
pub(super) struct KeyedRows {
    pub columns: Vec<Column>,
}

impl KeyedRows {
    pub fn new(keys: KeyColumns, payload: impl IntoIterator<Item = Column>) -> Self {
        let words = [
            keys.symbols,
            keys.as_ofs.into_inner().into(),
            keys.times.into_inner().into(),
            keys.numbers,
        ];
        let keys = words.map(|words| Column::new(ColumnType::INT64, words));
        Self {
            columns: keys.into_iter().chain(payload).collect(),
        }
    }

    /// The rows of all the batches, of which there is at least one, in order.
    pub fn sorted(batches: Vec<Self>) -> Result<Self> {
        let all = Self::concatenated(batches);
        if (0..all.len()).map(|row| all.key(row)).is_sorted() {
            return Ok(all);
        }
        let order = all.order();
        let work = all.values();
        let columns = machine::map(all.columns, work, |column| Ok(column.take(&order)))?;
        Ok(Self { columns })
    }

    fn concatenated(mut batches: Vec<Self>) -> Self {
        if batches.len() == 1 {
            return batches.swap_remove(0);
        }
        let mut columns = Vec::new();
        for (position, first) in batches[0].columns.iter().enumerate() {
            let words = batches
                .iter()
                .map(|batch| batch.columns[position].words.len())
                .sum();
            let mut out = ColumnBuilder::new(first.ty.clone(), Vec::with_capacity(words));
            for batch in &batches {
                out.push_rows(&batch.columns[position], 0..batch.len());
            }
            columns.push(out.finish());
        }
        Self { columns }
    }

    /// The rows' positions, in the order of their keys.
    fn order(&self) -> Vec<usize> {
        let word = |column: usize, row: &usize| self.columns[column].words[*row];
        let vintage = |row: &usize| (word(SYMBOLS, row), word(AS_OFS, row) as i64);
        // Rows with equal keys are in the caller's order already, and most files are in order of
        // time.
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by_cached_key(vintage);
        for rows in order.chunk_by_mut(|row, next| vintage(row) == vintage(next)) {
            rows.sort_by_key(|row| (word(TIMES, row) as i64, word(NUMBERS, row)));
        }
        order
    }

    pub fn len(&self) -> usize {
        self.columns[SYMBOLS].words.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its rows times its columns.
    pub fn values(&self) -> usize {
        self.len() * self.columns.len()
    }

    /// About the memory that it takes, in words.
    pub fn size(&self) -> usize {
        let mut size = 0;
        for column in &self.columns {
            let texts: usize = column.texts.iter().map(|text| 4 + text.len() / 8).sum();
            size += column.words.len() + texts;
        }
        size
    }

    #[inline]
    pub fn key(&self, row: usize) -> RowKey {
        let word = |column: usize| self.columns[column].words[row];
        RowKey {
            symbol: word(SYMBOLS),
            as_of: word(AS_OFS) as i64,
            valid_time: word(TIMES) as i64,
            number: word(NUMBERS),
        }
    }

    pub fn last_key(&self) -> RowKey {
        self.key(self.len() - 1)
    }

    pub fn times(&self) -> ScalarBuffer<i64> {
        self.columns[TIMES].words.inner().clone().into()
    }

    /// Each row's position in the caller's frame.
    pub fn numbers(&self) -> &ScalarBuffer<u64> {
        &self.columns[NUMBERS].words
    }

    /// The columns after the key.
    pub fn payload(&self) -> &[Column] {
        &self.columns[KEY_COLUMNS..]
    }

    /// No rows, in columns of the same types. It shares no memory with these.
    pub fn emptied(&self) -> Self {
        let empty = |column: &Column| Column::new(column.ty.clone(), Vec::new());
        Self {
            columns: self.columns.iter().map(empty).collect(),
        }
    }

    /// Takes the first rows out.
    pub fn take_first(&mut self, len: usize) -> Self {
        let first = self.slice(0..len);
        *self = self.slice(len..self.len());
        first
    }

    /// Takes out the sorted rows before the first whose key is not wanted.
    pub fn take_while(&mut self, is_wanted: impl Fn(RowKey) -> bool) -> Self {
        // Mostly they are few, so the search starts near.
        let mut reach = 32;
        while reach < self.len() && is_wanted(self.key(reach)) {
            reach *= 4;
        }
        let mut low = 0;
        let mut high = self.len().min(reach);
        while low < high {
            let middle = (low + high) / 2;
            if is_wanted(self.key(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        self.take_first(low)
    }

    fn slice(&self, rows: Range<usize>) -> Self {
        let slice = |column: &Column| column.slice(rows.clone());
        Self {
            columns: self.columns.iter().map(slice).collect(),
        }
    }
}
