//! The temporary file in which sorted rows wait when they do not fit in memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use vintagedb_format::Column;

use super::rows::LoadRows;
use crate::error::AtPath;
use crate::{Result, interrupt};

/// A pile is read back in this many blocks, or in more where they would pass `BLOCK_ROWS`.
const BLOCKS: usize = 64;
const BLOCK_ROWS: usize = 8192;

/// Where some rows lie in the file.
struct SpilledBlock {
    rows: usize,
    offset: u64,
    /// The bytes of each column.
    lengths: Vec<usize>,
    checksum: u32,
}

impl SpilledBlock {
    /// Its rows, whose columns have the types of those of `like`.
    fn read(&self, file: &File, like: &LoadRows) -> io::Result<LoadRows> {
        let mut bytes = vec![0; self.lengths.iter().sum()];
        file.read_exact_at(&mut bytes, self.offset)?;
        if crc32fast::hash(&bytes) != self.checksum {
            return Err(io::Error::other("a temporary file fails its checksum"));
        }
        let mut rest = &bytes[..];
        let mut columns = Vec::new();
        for (like, len) in like.columns().zip(&self.lengths) {
            let encoded = rest.split_off(..*len).unwrap_or_default();
            let column = Column::decode(encoded, &like.ty, self.rows);
            columns.push(column.map_err(io::Error::other)?);
        }
        Ok(like.with_columns(columns))
    }
}

/// Sorted rows that were set aside together.
struct Pile {
    /// The first of them, which are read back.
    front: LoadRows,
    /// The others, which are not yet.
    blocks: VecDeque<SpilledBlock>,
}

/// Piles of sorted rows in a file, which come back merged.
pub(super) struct Spill {
    dir: PathBuf,
    file: File,
    end: u64,
    piles: Vec<Pile>,
}

impl Spill {
    pub fn create(dir: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&dir).at(&dir)?;
        let file = tempfile::tempfile_in(&dir).at(&dir)?;
        Ok(Self {
            dir,
            file,
            end: 0,
            piles: Vec::new(),
        })
    }

    /// Sets some sorted rows aside.
    pub fn add(&mut self, mut rows: LoadRows) -> Result<()> {
        let block_rows = rows.len().div_ceil(BLOCKS).min(BLOCK_ROWS);
        let mut blocks = VecDeque::new();
        while !rows.is_empty() {
            let first = rows.take_first(block_rows.min(rows.len()));
            blocks.push_back(self.write_block(&first)?);
        }
        self.piles.push(Pile {
            front: rows.emptied(),
            blocks,
        });
        Ok(())
    }

    fn write_block(&mut self, rows: &LoadRows) -> Result<SpilledBlock> {
        let mut bytes = Vec::new();
        let mut lengths = Vec::new();
        for column in rows.columns() {
            let start = bytes.len();
            column.encode(&mut bytes)?;
            lengths.push(bytes.len() - start);
        }
        self.file.write_all(&bytes).at(&self.dir)?;
        let offset = self.end;
        self.end += bytes.len() as u64;
        Ok(SpilledBlock {
            rows: rows.len(),
            offset,
            lengths,
            checksum: crc32fast::hash(&bytes),
        })
    }

    /// The rows that come before all that stay, in batches that are each sorted. It reads about
    /// this many words for them.
    pub fn take_lowest(&mut self, words: usize) -> Result<Vec<LoadRows>> {
        let mut lowest = Vec::new();
        let mut words_read = 0;
        while words_read < words {
            interrupt::check()?;
            words_read += self.read_fronts()?;
            // No row that is still in the file comes before this one.
            let Some(bound) = self.piles.iter().map(|pile| pile.front.last_key()).min() else {
                break;
            };
            for Pile { front, .. } in &mut self.piles {
                if front.key(0) <= bound {
                    lowest.push(front.take_while(|key| key <= bound));
                }
            }
        }
        Ok(lowest)
    }

    /// Gives each pile a front, drops those that are used up, and returns the words that it read.
    fn read_fronts(&mut self) -> Result<usize> {
        let mut words_read = 0;
        for Pile { front, blocks } in &mut self.piles {
            if front.is_empty()
                && let Some(block) = blocks.pop_front()
            {
                *front = block.read(&self.file, front).at(&self.dir)?;
                words_read += front.size();
            }
        }
        self.piles.retain(|pile| !pile.front.is_empty());
        Ok(words_read)
    }
}
