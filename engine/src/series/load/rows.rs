//! A load's rows with the keys that they are sorted by.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, ColumnBuilder, ColumnType};

use crate::series::ids::SharedIds;
use crate::{Result, machine};

// The positions of the key's columns. Only rows with slots have the last.
const SYMBOLS: usize = 0;
const AS_OFS: usize = 1;
const TIMES: usize = 2;
const NUMBERS: usize = 3;
const SLOTS: usize = 4;

/// What a row is sorted by, first to last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SortKey {
    pub symbol: u64,
    pub as_of: i64,
    pub valid_time: i64,
    pub slot: u64,
    /// Its position in the caller's frame.
    pub number: u64,
}

impl SortKey {
    #[inline]
    pub fn shares_vintage(self, other: Self) -> bool {
        self.symbol == other.symbol && self.as_of == other.as_of
    }
}

/// The keys of some rows, column by column.
pub(super) struct SortColumns {
    pub symbols: ScalarBuffer<u64>,
    pub as_ofs: ScalarBuffer<i64>,
    pub ids: SharedIds,
    pub numbers: ScalarBuffer<u64>,
}

/// Rows whose first columns are their key. Cutting some out copies nothing.
#[derive(Clone)]
pub(super) struct LoadRows {
    shared: Arc<[Column]>,
    /// Which rows of the shared columns they are.
    rows: Range<usize>,
    has_slots: bool,
}
impl LoadRows {
    pub fn new(keys: SortColumns, payload: impl IntoIterator<Item = Column>) -> Self {
        let SharedIds { times, slots } = keys.ids;
        let rows = 0..times.len();
        let has_slots = !slots.is_empty();
        let words = [
            keys.symbols,
            keys.as_ofs.into_inner().into(),
            times.into_inner().into(),
            keys.numbers,
        ];
        let words = words.into_iter().chain(has_slots.then_some(slots));
        let keys = words.map(|words| Column::new(ColumnType::INT64, words));
        Self {
            shared: keys.chain(payload).collect(),
            rows,
            has_slots,
        }
    }

    /// Other rows, whose columns are like those that [`Self::columns`] gives.
    pub fn with_columns(&self, columns: Vec<Column>) -> Self {
        Self {
            rows: 0..columns[SYMBOLS].rows(),
            shared: columns.into(),
            has_slots: self.has_slots,
        }
    }

    /// The key's columns, and then the others.
    pub fn columns(&self) -> impl Iterator<Item = Column> {
        self.shared
            .iter()
            .map(|column| column.slice(self.rows.clone()))
    }

    /// The rows of all the batches, of which there is at least one, in order.
    pub fn sorted(batches: Vec<Self>) -> Result<Self> {
        let all = Self::concatenated(batches);
        if all.is_sorted()? {
            return Ok(all);
        }
        all.take(&all.order()?)
    }

    fn is_sorted(&self) -> Result<bool> {
        const STRETCH_ROWS: usize = 1 << 16;
        let key = self.keys();
        let starts = (0..self.len()).step_by(STRETCH_ROWS).collect();
        // Each stretch shares its last row with the next.
        let sorted = machine::map(starts, self.len() / 4, |start| {
            let end = self.len().min(start + STRETCH_ROWS + 1);
            let [symbols, as_ofs, times] =
                [SYMBOLS, AS_OFS, TIMES].map(|column| &self.words(column)[start..end]);
            Ok(rise_together(symbols, as_ofs, times) || (start..end).map(&key).is_sorted())
        })?;
        Ok(!sorted.contains(&false))
    }

    /// These rows, in this order.
    pub fn take(&self, rows: &[usize]) -> Result<Self> {
        let work = rows.len() * self.shared.len();
        let take = |column: Column| Ok(column.take(rows));
        Ok(self.with_columns(machine::map(self.columns().collect(), work, take)?))
    }

    /// The same rows with other as_ofs.
    pub fn with_as_ofs(&self, as_ofs: Vec<i64>) -> Self {
        let mut columns: Vec<Column> = self.columns().collect();
        columns[AS_OFS].words = ScalarBuffer::from(as_ofs).into_inner().into();
        self.with_columns(columns)
    }

    fn concatenated(mut batches: Vec<Self>) -> Self {
        if batches.len() == 1 {
            return batches.swap_remove(0);
        }
        let rows: usize = batches.iter().map(Self::len).sum();
        let mut columns = Vec::new();
        for (position, Column { ty, .. }) in batches[0].shared.iter().enumerate() {
            let room = Vec::with_capacity(rows * ty.words_per_row());
            let mut out = ColumnBuilder::new(ty.clone(), room);
            for batch in &batches {
                out.push_rows(&batch.shared[position], batch.rows.clone());
            }
            columns.push(out.finish());
        }
        batches[0].with_columns(columns)
    }

    /// The rows' positions, in the order of their keys. There is at least one row.
    fn order(&self) -> Result<Vec<usize>> {
        // Symbols are small numbers, so counting them puts each row among its own.
        let symbols = self.words(SYMBOLS);
        let lowest = symbols.iter().copied().min().unwrap_or(0);
        let highest = symbols.iter().copied().max().unwrap_or(0);
        let mut counts = vec![0; (highest - lowest) as usize + 1];
        for symbol in symbols {
            counts[(symbol - lowest) as usize] += 1;
        }
        let mut order = machine::zeroed(self.len())?;
        let mut rest = &mut order[..];
        let split = |count: &usize| rest.split_off_mut(..*count).unwrap_or_default();
        let mut groups: Vec<&mut [usize]> = counts.iter().map(split).collect();
        counts.fill(0);
        for (row, symbol) in symbols.iter().enumerate() {
            let group = (symbol - lowest) as usize;
            groups[group][counts[group]] = row;
            counts[group] += 1;
        }

        machine::map(groups, self.len(), |rows| {
            self.sort_within_symbol(rows);
            Ok(())
        })?;
        Ok(order)
    }

    /// Sorts the positions of one symbol's rows. They lie all over the columns, so the two words
    /// that nearly always decide are fetched once.
    fn sort_within_symbol(&self, rows: &mut [usize]) {
        let as_ofs = self.words(AS_OFS);
        let times = self.words(TIMES);
        let dated = |row: &usize| ((as_ofs[*row] as i64, times[*row] as i64), *row);
        let mut sorted: Vec<((i64, i64), usize)> = rows.iter().map(dated).collect();
        // Most files keep each vintage together, which a sort by as_of alone makes use of.
        sorted.sort_by_key(|((as_of, _), _)| *as_of);
        let key = self.keys();
        for vintage in sorted.chunk_by_mut(|((as_of, _), _), ((next, _), _)| as_of == next) {
            vintage.sort_by_key(|((_, time), _)| *time);
            for tied in vintage.chunk_by_mut(|(dates, _), (next, _)| dates == next) {
                tied.sort_by_key(|(_, row)| key(*row));
            }
        }
        for (position, (_, row)) in rows.iter_mut().zip(sorted) {
            *position = row;
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Its rows times its columns.
    pub fn values(&self) -> usize {
        self.len() * self.shared.len()
    }

    /// About the memory that it takes, in words.
    pub fn size(&self) -> usize {
        let mut size = 0;
        for column in self.columns() {
            let texts: usize = column.texts.iter().map(|text| 4 + text.len() / 8).sum();
            size += column.words.len() + texts;
        }
        size
    }

    /// One of the key's columns.
    fn words(&self, column: usize) -> &[u64] {
        &self.shared[column].words[self.rows.clone()]
    }

    /// What gives the key of a row.
    fn keys(&self) -> impl Fn(usize) -> SortKey + Sync {
        let [symbols, as_ofs, times, numbers] =
            [SYMBOLS, AS_OFS, TIMES, NUMBERS].map(|at| self.words(at));
        let slots = if self.has_slots {
            self.words(SLOTS)
        } else {
            &[]
        };
        move |row| SortKey {
            symbol: symbols[row],
            as_of: as_ofs[row] as i64,
            valid_time: times[row] as i64,
            slot: slots.get(row).copied().unwrap_or(0),
            number: numbers[row],
        }
    }

    pub fn key(&self, row: usize) -> SortKey {
        self.keys()(row)
    }

    pub fn last_key(&self) -> SortKey {
        self.key(self.len() - 1)
    }

    fn buffer(&self, column: usize) -> ScalarBuffer<u64> {
        self.shared[column].words.slice(self.rows.start, self.len())
    }

    pub fn ids(&self) -> SharedIds {
        SharedIds {
            times: self.buffer(TIMES).into_inner().into(),
            slots: if self.has_slots {
                self.buffer(SLOTS)
            } else {
                Vec::new().into()
            },
        }
    }

    pub fn as_ofs(&self) -> ScalarBuffer<i64> {
        self.buffer(AS_OFS).into_inner().into()
    }

    /// Each row's position in the caller's frame.
    pub fn numbers(&self) -> ScalarBuffer<u64> {
        self.buffer(NUMBERS)
    }

    /// The columns after the key.
    pub fn payload(&self) -> impl Iterator<Item = Column> {
        let columns = self.shared[SLOTS + usize::from(self.has_slots)..].iter();
        columns.map(|column| column.slice(self.rows.clone()))
    }

    /// No rows, in columns of the same types. It shares no memory with these.
    pub fn emptied(&self) -> Self {
        let empty = |column: &Column| Column::new(column.ty.clone(), Vec::new());
        self.with_columns(self.shared.iter().map(empty).collect())
    }

    pub fn first(&self, len: usize) -> Self {
        Self {
            shared: self.shared.clone(),
            rows: self.rows.start..self.rows.start + len,
            has_slots: self.has_slots,
        }
    }

    /// Takes the first rows out.
    pub fn take_first(&mut self, len: usize) -> Self {
        let first = self.first(len);
        self.rows.start += len;
        first
    }

    /// Takes out the sorted rows before the first whose key is not wanted.
    pub fn take_while(&mut self, is_wanted: impl Fn(SortKey) -> bool) -> Self {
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
}

/// Whether each row starts a later symbol, or has a later time and no earlier as_of. That is the
/// usual order, and without a branch it is quick to check.
fn rise_together(symbols: &[u64], as_ofs: &[u64], times: &[u64]) -> bool {
    let pairs = symbols
        .windows(2)
        .zip(as_ofs.windows(2))
        .zip(times.windows(2));
    pairs.fold(true, |all, ((symbol, as_of), time)| {
        let is_later = (as_of[0] as i64 <= as_of[1] as i64) & ((time[0] as i64) < time[1] as i64);
        all & ((symbol[0] < symbol[1]) | ((symbol[0] == symbol[1]) & is_later))
    })
}
