//! Runs: neighbouring rows of one vintage, stored column by column.

use std::ops::Range;

use bincode::{Decode, Encode};
use bytes::Bytes;

use crate::codec::{Window, ints};
use crate::wire::{self, Cursor, put_sized, put_varint};
use crate::{Column, ColumnBuilder, ColumnType, Result, ensure, ensure_fits, limits};

/// A set of valid_times. A regular axis takes some twenty bytes at any length.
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

fn decode_times(block: &[u8], count: usize) -> Result<Vec<i64>> {
    let times = decode_numbers(block, count)?;
    // Without an early exit, so that it is vectorised.
    let pairs = times.iter().zip(times.iter().skip(1));
    let rising = pairs.fold(true, |all, (time, next)| all & (time < next));
    ensure(rising, "valid_times do not rise")?;
    Ok(times)
}

impl Times {
    /// Encodes times that rise strictly.
    pub fn new(times: &[i64]) -> Result<Self> {
        Ok(Self {
            block: encode_numbers(times)?,
            count: times.len() as u32,
        })
    }

    /// How many times there are.
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// The times, rising.
    pub fn to_vec(&self) -> Result<Vec<i64>> {
        decode_times(&self.block, self.count())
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
    ensure_fits("a run of neighbouring rows", out.len(), limits::FRAME_BYTES)
}

/// Passes some sized bytes, and returns where they lie in all the bytes that the cursor ends.
pub(crate) fn pass_sized(cursor: &mut Cursor, all: &[u8]) -> Result<Range<usize>> {
    let len = cursor.sized()?.len();
    let end = all.len() - cursor.0.len();
    Ok(end - len..end)
}

/// Reads the directory of the columns that end a run.
fn parse_columns(mut cursor: Cursor, all: &[u8]) -> Result<Vec<Block>> {
    let count = cursor.count(limits::COLUMNS)?;
    let mut blocks = Vec::<Block>::with_capacity(count);
    for _ in 0..count {
        let block = Block {
            name: pass_sized(&mut cursor, all)?,
            ty: cursor.value()?,
            bytes: pass_sized(&mut cursor, all)?,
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
    cursor.finish()?;
    Ok(blocks)
}

impl Run {
    /// Encodes rows, and the valid_times that are absent from this vintage on. Columns that hold
    /// nothing but nulls are left out.
    pub fn encode<'a>(
        times: &[i64],
        removed: &[i64],
        columns: impl IntoIterator<Item = (&'a str, &'a Column)>,
    ) -> Result<Vec<u8>> {
        let mut out = Vec::with_capacity(64);
        for times in [times, removed] {
            put_varint(&mut out, times.len() as u64);
            put_sized(&mut out, &encode_numbers(times)?);
        }
        encode_columns(columns, &mut out)?;
        Ok(out)
    }

    /// Reads the directory of a run.
    pub fn parse(bytes: Bytes) -> Result<Self> {
        let mut cursor = Cursor(&bytes);
        let rows = cursor.count(limits::BLOCK_ROWS)?;
        let times = pass_sized(&mut cursor, &bytes)?;
        let removed_count = cursor.count(limits::BLOCK_ROWS)?;
        let removed = pass_sized(&mut cursor, &bytes)?;
        let blocks = parse_columns(cursor, &bytes)?;
        Ok(Self {
            bytes,
            rows,
            times,
            removed_count,
            removed,
            blocks,
        })
    }

    /// A run that removes nothing, whose columns start at this offset.
    pub(crate) fn of_parts(
        bytes: Bytes,
        rows: usize,
        times: Range<usize>,
        columns_at: usize,
    ) -> Result<Self> {
        let blocks = parse_columns(Cursor(&bytes[columns_at..]), &bytes)?;
        Ok(Self {
            bytes,
            rows,
            times,
            removed_count: 0,
            removed: 0..0,
            blocks,
        })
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
        decode_times(&self.bytes[self.times.clone()], self.rows)
    }

    /// The valid_times that the run removes.
    pub fn removed(&self) -> Result<Vec<i64>> {
        decode_times(&self.bytes[self.removed.clone()], self.removed_count)
    }

    /// The names of the columns that hold a value.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.blocks
            .iter()
            .filter_map(|block| str::from_utf8(&self.bytes[block.name.clone()]).ok())
    }

    /// A column's type and encoded block. A column that is not there is null in every row.
    pub fn block(&self, name: &str) -> Option<(&ColumnType, &[u8])> {
        let by_name = |block: &Block| self.bytes[block.name.clone()].cmp(name.as_bytes());
        let block = &self.blocks[self.blocks.binary_search_by(by_name).ok()?];
        Some((&block.ty, &self.bytes[block.bytes.clone()]))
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
