//! Runs: neighbouring rows of one vintage, stored column by column.

use std::ops::Range;

use bincode::{Decode, Encode};
use bytes::Bytes;

use crate::codec::ints;
use crate::wire::{self, Cursor, put_sized, put_varint};
use crate::{Column, ColumnType, Error, Result, ensure, ensure_fits, limits};

/// A set of valid_times. A regular axis takes some twenty bytes at any length.
#[derive(Debug, Clone, Default, PartialEq, Eq, Encode, Decode)]
pub struct Times {
    count: u32,
    block: Vec<u8>,
}

fn encode_times(times: &[i64]) -> Result<Vec<u8>> {
    ensure_fits(
        "the time axis of neighbouring rows",
        times.len() * 8,
        limits::BLOCK_ROWS * 8,
    )?;
    let mut block = Vec::new();
    let words: Vec<u64> = times.iter().map(|time| *time as u64).collect();
    ints::encode(&words, &mut block);
    Ok(block)
}

fn decode_times(block: &[u8], count: usize) -> Result<Vec<i64>> {
    ensure(count <= limits::BLOCK_ROWS, "a set of times is too long")?;
    let mut cursor = Cursor(block);
    let words = ints::decode_vec(&mut cursor, count)?;
    cursor.finish()?;
    let times: Vec<i64> = words.into_iter().map(|word| word as i64).collect();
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
            block: encode_times(times)?,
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

impl Run {
    /// Encodes rows, and the valid_times that are absent from this vintage on. Columns that hold
    /// nothing but nulls are left out.
    pub fn encode<'a>(
        times: &[i64],
        removed: &[i64],
        columns: impl IntoIterator<Item = (&'a str, &'a Column)>,
    ) -> Result<Vec<u8>> {
        let mut columns: Vec<_> = columns
            .into_iter()
            .filter(|(_, column)| !column.is_all_null())
            .collect();
        columns.sort_unstable_by_key(|(name, _)| *name);
        let mut out = Vec::with_capacity(64 + columns.len() * (32 + times.len() * 2));
        for times in [times, removed] {
            put_varint(&mut out, times.len() as u64);
            put_sized(&mut out, &encode_times(times)?);
        }
        put_varint(&mut out, columns.len() as u64);
        let mut block = Vec::new();
        for (name, column) in columns {
            block.clear();
            column.encode(&mut block)?;
            put_sized(&mut out, name.as_bytes());
            wire::put(&mut out, &column.ty);
            put_sized(&mut out, &block);
        }
        ensure_fits("a run of neighbouring rows", out.len(), limits::FRAME_BYTES)?;
        Ok(out)
    }

    /// Reads the directory of a run.
    pub fn parse(bytes: Bytes) -> Result<Self> {
        let mut cursor = Cursor(&bytes);
        let span = |cursor: &mut Cursor| {
            let len = cursor.sized()?.len();
            let end = bytes.len() - cursor.0.len();
            Ok::<_, Error>(end - len..end)
        };
        let rows = cursor.count(limits::BLOCK_ROWS)?;
        let times = span(&mut cursor)?;
        let removed_count = cursor.count(limits::BLOCK_ROWS)?;
        let removed = span(&mut cursor)?;
        let count = cursor.count(limits::COLUMNS)?;
        let mut blocks = Vec::<Block>::with_capacity(count);
        for _ in 0..count {
            let block = Block {
                name: span(&mut cursor)?,
                ty: cursor.value()?,
                bytes: span(&mut cursor)?,
            };
            let name = &bytes[block.name.clone()];
            let follows = |last: &Block| &bytes[last.name.clone()] < name;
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
        Ok(Self {
            bytes,
            rows,
            times,
            removed_count,
            removed,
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
        self.block(name)
            .map(|(ty, block)| Column::decode(block, ty, self.rows))
            .transpose()
    }
}
