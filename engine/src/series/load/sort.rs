//! Sorting a load's rows into vintages, in bounded memory. What does not fit waits in a temporary file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, ColumnBuilder, ColumnType};

use crate::error::AtPath;
use crate::{Result, interrupt, machine};

/// A stretch that was set aside is read back in this many blocks.
const BLOCKS: usize = 64;
const BLOCK_ROWS: usize = 8192;

/// Symbol, as_of, valid_time and the place in the caller's frame.
type Key = [i64; 4];

/// Rows whose first four columns are their key.
#[derive(Clone)]
pub(super) struct Rows(pub Vec<Column>);

impl Rows {
    pub fn len(&self) -> usize {
        self.0[0].words.len()
    }

    #[inline]
    pub fn key(&self, row: usize) -> Key {
        let part = |at: usize| self.0[at].words[row] as i64;
        [part(0), part(1), part(2), part(3)]
    }

    pub fn times(&self) -> ScalarBuffer<i64> {
        self.0[2].words.inner().clone().into()
    }

    pub fn numbers(&self) -> &ScalarBuffer<u64> {
        &self.0[3].words
    }

    pub fn rest(&self) -> &[Column] {
        &self.0[4..]
    }

    /// About the memory that it takes, in words.
    fn size(&self) -> usize {
        let texts = |column: &Column| column.texts.iter().map(|text| 4 + text.len() / 8).sum::<usize>();
        self.0.iter().map(|column| column.words.len() + texts(column)).sum()
    }

    fn slice(&self, rows: Range<usize>) -> Self {
        Self(self.0.iter().map(|column| column.slice(rows.clone())).collect())
    }

    fn split_to(&mut self, len: usize) -> Self {
        let first = self.slice(0..len);
        *self = self.slice(len..self.len());
        first
    }

    /// How many rows come before the first whose key is not `before`.
    fn count(&self, before: impl Fn(Key) -> bool) -> usize {
        // Most stretches are short, so the search starts near.
        let mut reach = 32;
        while reach < self.len() && before(self.key(reach)) {
            reach *= 4;
        }
        let (mut low, mut high) = (0, self.len().min(reach));
        while low < high {
            let middle = (low + high) / 2;
            if before(self.key(middle)) { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// The rows of all the parts, in order.
    fn sorted(mut parts: Vec<Self>) -> Result<Self> {
        let all = if parts.len() == 1 {
            parts.swap_remove(0)
        } else {
            let join = |(at, first): (usize, &Column)| {
                let words = parts.iter().map(|part| part.0[at].words.len()).sum();
                let mut out = ColumnBuilder::new(first.ty.clone(), Vec::with_capacity(words));
                parts.iter().for_each(|part| out.push_rows(&part.0[at], 0..part.len()));
                out.finish()
            };
            Self(parts[0].0.iter().enumerate().map(join).collect())
        };
        drop(parts);
        let len = all.len();
        if (0..len).map(|row| all.key(row)).is_sorted() {
            return Ok(all);
        }
        // Rows with equal keys are in the caller's order already, and most files are in order of time.
        let mut order: Vec<usize> = (0..len).collect();
        order.sort_by_cached_key(|row| (all.0[0].words[*row], all.0[1].words[*row] as i64));
        for vintage in order.chunk_by_mut(|row, next| all.key(*row)[..2] == all.key(*next)[..2]) {
            vintage.sort_by_key(|row| (all.0[2].words[*row] as i64, all.0[3].words[*row]));
        }
        let values = len * all.0.len();
        machine::map(all.0, values, |column| Ok(column.take(&order))).map(Self)
    }
}

/// Where some rows lie in the temporary file.
struct Block {
    rows: usize,
    offset: u64,
    lengths: Vec<usize>,
    checksum: u32,
}

/// A sorted stretch that was set aside: the rows that are read back, and those that are not yet.
struct Stretch(Rows, VecDeque<Block>);

pub(super) struct Sorter {
    dir: PathBuf,
    /// How many words it holds in memory at a time.
    room: usize,
    held: Vec<Rows>,
    held_size: usize,
    file: Option<(File, u64)>,
    stretches: Vec<Stretch>,
    /// The rows that come next, in order.
    ready: Option<Rows>,
}

impl Sorter {
    pub fn new(dir: PathBuf, room: usize) -> Self {
        Self { dir, room, held: Vec::new(), held_size: 0, file: None, stretches: Vec::new(), ready: None }
    }

    pub fn add(&mut self, rows: Rows) -> Result<()> {
        if self.held_size >= self.room {
            self.set_aside()?;
        }
        self.held_size += rows.size();
        self.held.push(rows);
        Ok(())
    }

    fn set_aside(&mut self) -> Result<()> {
        let (mut rows, dir) = (Rows::sorted(std::mem::take(&mut self.held))?, &self.dir);
        let (file, end) = match &mut self.file {
            Some(file) => file,
            none => none.insert((std::fs::create_dir_all(dir).and_then(|()| tempfile::tempfile_in(dir)).at(dir)?, 0)),
        };
        let (step, mut blocks) = (rows.len().div_ceil(BLOCKS).min(BLOCK_ROWS), VecDeque::new());
        while rows.len() > 0 {
            let (part, mut bytes, mut lengths) = (rows.split_to(step.min(rows.len())), Vec::new(), Vec::new());
            for column in &part.0 {
                let start = bytes.len();
                column.encode(&mut bytes)?;
                lengths.push(bytes.len() - start);
            }
            file.write_all(&bytes).at(dir)?;
            blocks.push_back(Block { rows: part.len(), offset: *end, lengths, checksum: crc32fast::hash(&bytes) });
            *end += bytes.len() as u64;
        }
        let empty = Rows(rows.0.iter().map(|column| Column::new(column.ty.clone(), Vec::new())).collect());
        self.stretches.push(Stretch(empty, blocks));
        self.held_size = 0;
        Ok(())
    }

    fn read_back(file: &File, block: &Block, types: impl Iterator<Item = ColumnType>) -> std::io::Result<Rows> {
        let mut bytes = vec![0; block.lengths.iter().sum()];
        file.read_exact_at(&mut bytes, block.offset)?;
        if crc32fast::hash(&bytes) != block.checksum {
            return Err(std::io::Error::other("a temporary file fails its checksum"));
        }
        let mut rest = &bytes[..];
        let column = |(ty, len): (ColumnType, &usize)| {
            Column::decode(rest.split_off(..*len).unwrap_or_default(), &ty, block.rows).map_err(std::io::Error::other)
        };
        types.zip(&block.lengths).map(column).collect::<Result<_, _>>().map(Rows)
    }

    /// Adds the next rows to those that are ready. Returns false at the end.
    fn refill(&mut self) -> Result<bool> {
        if !self.held.is_empty() && self.file.is_some() {
            self.set_aside()?;
        }
        let (mut parts, mut size) = (std::mem::take(&mut self.held), 0);
        while let Some((file, _)) = self.file.as_ref().filter(|_| size < self.room.div_ceil(4)) {
            interrupt::check()?;
            for Stretch(rows, blocks) in self.stretches.iter_mut().filter(|stretch| stretch.0.len() == 0) {
                if let Some(block) = blocks.pop_front() {
                    *rows =
                        Self::read_back(file, &block, rows.0.iter().map(|column| column.ty.clone())).at(&self.dir)?;
                    size += rows.size();
                }
            }
            self.stretches.retain(|stretch| stretch.0.len() > 0);
            // No row that is still in the file comes before this one.
            let Some(bound) = self.stretches.iter().map(|Stretch(rows, _)| rows.key(rows.len() - 1)).min() else {
                break;
            };
            for Stretch(rows, _) in self.stretches.iter_mut().filter(|stretch| stretch.0.key(0) <= bound) {
                parts.push(rows.split_to(rows.count(|key| key <= bound)));
            }
        }
        if parts.is_empty() {
            return Ok(false);
        }
        parts.splice(..0, self.ready.take());
        self.ready = Some(Rows::sorted(parts)?);
        Ok(true)
    }

    /// The next rows of one vintage, and whether they are its last. Rows with one valid_time stay together.
    pub fn next(&mut self) -> Result<Option<(Rows, bool)>> {
        let mut has_ended = false;
        loop {
            if let Some(ready) = self.ready.as_mut().filter(|ready| ready.len() > 0) {
                let (first, last) = (ready.key(0), ready.key(ready.len() - 1));
                if first[..2] != last[..2] || has_ended || (self.file.is_none() && self.held.is_empty()) {
                    return Ok(Some((ready.split_to(ready.count(|key| key[..2] == first[..2])), true)));
                }
                if first[2] != last[2] && ready.len() * ready.0.len() >= self.room / 8 {
                    return Ok(Some((ready.split_to(ready.count(|key| key[2] < last[2])), false)));
                }
            } else if has_ended {
                return Ok(None);
            }
            has_ended = !self.refill()?;
        }
    }
}
