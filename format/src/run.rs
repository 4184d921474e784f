//! Runs: neighbouring rows of one vintage, stored column by column.

use std::ops::Range;

use bincode::{Decode, Encode};
use bytes::Bytes;

use crate::codec::{Window, ints};
use crate::wire::{self, Cursor, put_sized, put_varint};
use crate::{
    Column, ColumnBuilder, ColumnType, Error, IdList, Ids, Result, ensure, ensure_fits, limits,
};

/// A set of valid_times, or of rows' ids. A regular axis takes some twenty bytes at any length.
#[derive(Debug, Clone, Default, PartialEq, Eq, Encode, Decode)]
pub struct Times {
    count: u32,
    block: Vec<u8>,
}

/// Numbers in any order, as an integer block.
#[derive(Debug, Clone, Default, PartialEq, Eq, Encode, Decode)]
pub struct Numbers {
    count: u32,
    block: Vec<u8>,
}

pub(crate) fn encode_numbers(numbers: &[i64]) -> Result<Vec<u8>> {
    ensure_fits(
        "the time axis of neighbouring rows",
        numbers.len() * 8,
        limits::BLOCK_ROWS * 8,
    )?;
    let mut block = Vec::new();
    let words: Vec<u64> = numbers.iter().map(|number| *number as u64).collect();
    ints::encode(&words, &mut block);
    Ok(block)
}

pub(crate) fn decode_numbers(block: &[u8], count: usize) -> Result<Vec<i64>> {
    decode_some_numbers(block, count, 0..count)
}

/// `wanted` lies within the block's `count` numbers.
pub(crate) fn decode_some_numbers(
    block: &[u8],
    count: usize,
    wanted: Range<usize>,
) -> Result<Vec<i64>> {
    ensure(count <= limits::BLOCK_ROWS, "a set of times is too long")?;
    let window = Window {
        start: wanted.start,
        block_len: count,
    };
    let mut cursor = Cursor(block);
    let mut words = vec![0; wanted.len()];
    ints::decode(&mut cursor, window, &mut words)?;
    cursor.finish()?;
    Ok(words.into_iter().map(|word| word as i64).collect())
}

/// The block of some ids' slots, which is empty where all are 0.
pub(crate) fn encode_slots(ids: Ids) -> Vec<u8> {
    let mut block = Vec::new();
    if ids.slots().iter().any(|slot| *slot != 0) {
        ints::encode(ids.slots(), &mut block);
    }
    block
}

pub(crate) fn decode_slots(block: &[u8], count: usize) -> Result<Vec<u64>> {
    let slots = decode_numbers(block, if block.is_empty() { 0 } else { count })?;
    Ok(slots.into_iter().map(|slot| slot as u64).collect())
}

fn rising(times: Vec<i64>, slots: Vec<u64>) -> Result<IdList> {
    let list = IdList::new(times, slots);
    ensure(list.ids().is_rising(), "valid_times do not rise")?;
    Ok(list)
}

impl Times {
    /// Encodes times that rise strictly.
    pub fn new(times: &[i64]) -> Result<Self> {
        Ok(Self {
            block: encode_numbers(times)?,
            count: times.len() as u32,
        })
    }

    /// Encodes ids that rise strictly. Their slots, if they have any, follow their times.
    pub fn of_ids(ids: Ids) -> Result<Self> {
        let mut times = Self::new(ids.times())?;
        times.block.extend(encode_slots(ids));
        Ok(times)
    }

    /// How many times there are.
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// The times, rising.
    pub fn to_vec(&self) -> Result<Vec<i64>> {
        let times = decode_numbers(&self.block, self.count())?;
        Ok(rising(times, Vec::new())?.into_parts().0)
    }

    /// The ids, rising.
    pub fn to_ids(&self) -> Result<IdList> {
        ensure(
            self.count() <= limits::BLOCK_ROWS,
            "a set of times is too long",
        )?;
        let mut cursor = Cursor(&self.block);
        let times = ints::decode_vec(&mut cursor, self.count())?;
        let times = times.into_iter().map(|word| word as i64).collect();
        rising(times, decode_slots(cursor.0, self.count())?)
    }
}

impl Numbers {
    /// Encodes up to [`limits::BLOCK_ROWS`] numbers.
    pub fn new(numbers: &[i64]) -> Result<Self> {
        Ok(Self {
            block: encode_numbers(numbers)?,
            count: numbers.len() as u32,
        })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// The numbers.
    pub fn to_vec(&self) -> Result<Vec<i64>> {
        decode_numbers(&self.block, self.count())
    }
}

/// Where a column lies in the bytes of its run.
#[derive(Debug, Clone)]
struct Block {
    name: Range<usize>,
    ty: ColumnType,
    bytes: Range<usize>,
}

/// A run whose directory has been read. Its times and columns are decoded on demand.
#[derive(Debug, Clone)]
pub struct Run {
    bytes: Bytes,
    rows: usize,
    times: Range<usize>,
    removed_count: usize,
    removed: Range<usize>,
    blocks: Vec<Block>,
    slots: Range<usize>,
    removed_slots: Range<usize>,
}

/// Appends the columns of a run. Those that hold nothing but nulls are left out.
pub(crate) fn encode_columns<'a>(
    columns: impl IntoIterator<Item = (&'a str, &'a Column)>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let mut columns: Vec<_> = columns
        .into_iter()
        .filter(|(_, column)| !column.is_all_null())
        .collect();
    columns.sort_unstable_by_key(|(name, _)| *name);
    let likely_bytes = |(_, column): &(&str, &Column)| 32 + column.rows() * 2;
    out.reserve(columns.iter().map(likely_bytes).sum());
    put_varint(out, columns.len() as u64);
    let mut block = Vec::new();
    for (name, column) in columns {
        block.clear();
        column.encode(&mut block)?;
        put_sized(out, name.as_bytes());
        wire::put(out, &column.ty);
        put_sized(out, &block);
    }
    Ok(())
}

/// Ends a run whose columns are written: with the slots of its rows and of those that it removes, if
/// it has any.
pub(crate) fn finish_run(mut out: Vec<u8>, ids: Ids, removed: Ids) -> Result<Vec<u8>> {
    let blocks = [ids, removed].map(encode_slots);
    if blocks.iter().any(|block| !block.is_empty()) {
        blocks.iter().for_each(|block| put_sized(&mut out, block));
    }
    ensure_fits("a run of neighbouring rows", out.len(), limits::FRAME_BYTES)?;
    Ok(out)
}

/// Passes some sized bytes, and returns where they lie in all the bytes that the cursor ends.
pub(crate) fn pass_sized(cursor: &mut Cursor, all: &[u8]) -> Result<Range<usize>> {
    let len = cursor.sized()?.len();
    let end = all.len() - cursor.0.len();
    Ok(end - len..end)
}

/// Reads the directory of a run's columns.
fn parse_columns(cursor: &mut Cursor, all: &[u8]) -> Result<Vec<Block>> {
    let count = cursor.count(limits::COLUMNS)?;
    let mut blocks = Vec::<Block>::with_capacity(count);
    for _ in 0..count {
        let block = Block {
            name: pass_sized(cursor, all)?,
            ty: cursor.value()?,
            bytes: pass_sized(cursor, all)?,
        };
        let name = &all[block.name.clone()];
        let follows = |last: &Block| &all[last.name.clone()] < name;
        ensure(
            blocks.last().is_none_or(follows),
            "a run's columns are not in order",
        )?;
        ensure(
            block.ty.is_valid() && str::from_utf8(name).is_ok(),
            "a run has a column that the format lacks",
        )?;
        blocks.push(block);
    }
    Ok(blocks)
}

impl Run {
    /// Encodes rows, and the ids that are absent from this vintage on. Columns that hold nothing but
    /// nulls are left out.
    pub fn encode<'a>(
        ids: Ids,
        removed: Ids,
        columns: impl IntoIterator<Item = (&'a str, &'a Column)>,
    ) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(64);
        for times in [ids.times(), removed.times()] {
            put_varint(&mut out, times.len() as u64);
            put_sized(&mut out, &encode_numbers(times)?);
        }
        encode_columns(columns, &mut out)?;
        finish_run(out, ids, removed)
    }

    /// Reads the directory of a run.
    pub fn parse(bytes: Bytes) -> Result<Self> {
        let mut cursor = Cursor(&bytes);
        let rows = cursor.count(limits::BLOCK_ROWS)?;
        let times = pass_sized(&mut cursor, &bytes)?;
        let removed_count = cursor.count(limits::BLOCK_ROWS)?;
        let removed = pass_sized(&mut cursor, &bytes)?;
        let columns_at = removed.end;
        Ok(Self {
            removed_count,
            removed,
            ..Self::of_parts(bytes, rows, times, columns_at)?
        })
    }

    /// A run that removes nothing, whose columns start at this offset.
    pub(crate) fn of_parts(
        bytes: Bytes,
        rows: usize,
        times: Range<usize>,
        columns_at: usize,
    ) -> Result<Self> {
        let mut cursor = Cursor(&bytes[columns_at..]);
        let blocks = parse_columns(&mut cursor, &bytes)?;
        let mut slots = 0..0;
        let mut removed_slots = 0..0;
        if !cursor.0.is_empty() {
            slots = pass_sized(&mut cursor, &bytes)?;
            removed_slots = pass_sized(&mut cursor, &bytes)?;
        }
        cursor.finish()?;
        Ok(Self {
            bytes,
            rows,
            times,
            removed_count: 0,
            removed: 0..0,
            blocks,
            slots,
            removed_slots,
        })
    }

    /// The encoding of the same run, with other values in a column that it has.
    pub fn with_column(&self, name: &str, column: &Column) -> Result<Vec<u8>> {
        let found = self.find(name).filter(|block| block.ty == column.ty);
        let Some(block) = found.filter(|_| column.rows() == self.rows) else {
            return Err(Error::Malformed("a run lacks the column to be replaced"));
        };
        let mut values = Vec::new();
        column.encode(&mut values)?;
        let mut out = self.bytes[..block.name.end].to_vec();
        wire::put(&mut out, &column.ty);
        put_sized(&mut out, &values);
        out.extend(&self.bytes[block.bytes.end..]);
        Ok(out)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of valid_times that the run removes.
    pub fn removed_count(&self) -> usize {
        self.removed_count
    }

    /// The valid_time of each row.
    pub fn times(&self) -> Result<Vec<i64>> {
        decode_numbers(&self.bytes[self.times.clone()], self.rows)
    }

    /// The slot of each row, or nothing where all are 0.
    pub(crate) fn slots(&self) -> Result<Vec<u64>> {
        decode_slots(&self.bytes[self.slots.clone()], self.rows)
    }

    /// The id of each row.
    pub fn ids(&self) -> Result<IdList> {
        rising(self.times()?, self.slots()?)
    }

    /// Whether its rows have the ids of another run's, as far as that shows without decoding them.
    pub fn has_ids_of(&self, other: &Self) -> bool {
        self.rows == other.rows
            && self.bytes[self.times.clone()] == other.bytes[other.times.clone()]
            && self.bytes[self.slots.clone()] == other.bytes[other.slots.clone()]
    }

    /// The ids that the run removes.
    pub fn removed(&self) -> Result<IdList> {
        let times = decode_numbers(&self.bytes[self.removed.clone()], self.removed_count)?;
        let slots = decode_slots(&self.bytes[self.removed_slots.clone()], self.removed_count)?;
        rising(times, slots)
    }

    /// The names of the columns that hold a value.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.blocks
            .iter()
            .filter_map(|block| str::from_utf8(&self.bytes[block.name.clone()]).ok())
    }

    /// A column's type and encoded block. A column that is not there is null in every row.
    pub fn block(&self, name: &str) -> Option<(&ColumnType, &[u8])> {
        let block = self.find(name)?;
        Some((&block.ty, &self.bytes[block.bytes.clone()]))
    }

    fn find(&self, name: &str) -> Option<&Block> {
        let by_name = |block: &Block| self.bytes[block.name.clone()].cmp(name.as_bytes());
        Some(&self.blocks[self.blocks.binary_search_by(by_name).ok()?])
    }

    /// A column, decoded.
    pub fn column(&self, name: &str) -> Result<Option<Column>> {
        self.part_of_column(name, 0..self.rows)
    }

    /// Some rows of a column, decoded.
    pub fn part_of_column(&self, name: &str, rows: Range<usize>) -> Result<Option<Column>> {
        let Some((ty, block)) = self.block(name) else {
            return Ok(None);
        };
        let mut builder = ColumnBuilder::new(ty.clone(), Vec::new());
        builder.push_part(block, self.rows, rows)?;
        Ok(Some(builder.finish()))
    }
}
