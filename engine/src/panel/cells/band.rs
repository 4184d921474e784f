//! Copying fills and tiles into the rows of a result.

use std::sync::Arc;

use arrow_buffer::ArrowNativeType;
use vintagedb_format::log::Fill;
use vintagedb_format::{Chunk, ColumnType};

use super::slots::{Link, grouped};
use crate::columns::cast_word;
use crate::machine;
use crate::schema::VariableEntry;
use crate::work;

/// The unsigned integer that is as wide as a variable's values.
pub(super) trait Lane: ArrowNativeType {
    fn of(word: u64) -> Self;
}

macro_rules! lanes {
    ($($lane:ty),*) => {$(
        impl Lane for $lane {
            fn of(word: u64) -> Self {
                word as Self
            }
        }
    )*};
}

lanes!(u8, u16, u32, u64);

/// A decoded tile, and where it lies in its chunk.
struct Tile {
    /// Column by column.
    words: Vec<u64>,
    first_row: usize,
    first_column: usize,
    height: usize,
    width: usize,
}

/// Rows of the result that lie in one row of squares, and the texts that its words index.
pub(super) struct Band<'a, T> {
    cells: &'a mut [T],
    width: usize,
    texts: Vec<Arc<str>>,
}

/// The texts that the words of a band index.
pub(super) struct BandTexts {
    /// The number of cells in the band.
    pub cells: usize,
    pub texts: Vec<Arc<str>>,
}

impl<'a, T: Lane> Band<'a, T> {
    pub fn new(cells: &'a mut [T], width: usize) -> Self {
        Self {
            cells,
            width,
            texts: Vec::new(),
        }
    }

    pub fn finish(self) -> BandTexts {
        BandTexts {
            cells: self.cells.len(),
            texts: self.texts,
        }
    }

    #[inline]
    fn row(&mut self, row: Link) -> &mut [T] {
        &mut self.cells[row.position as usize * self.width..][..self.width]
    }

    /// Sets cells to what they read as while they are unwritten. The links are by slot.
    pub fn fill(&mut self, variable: &VariableEntry, rows: &[Link], columns: &[Link]) {
        let fill_of = |column: &Link| variable.fill_at(column.stored);
        for columns in columns.chunk_by(|column, next| fill_of(column) == fill_of(next)) {
            let word = match fill_of(&columns[0]) {
                Some(at) => self.word_for(&variable.fills[at].1),
                None => 0,
            };
            for row in rows {
                let out = self.row(*row);
                for column in columns {
                    out[column.position as usize] = T::of(word);
                }
            }
        }
    }

    fn word_for(&mut self, fill: &Fill) -> u64 {
        match fill {
            Fill::Word(word) => *word,
            Fill::Text(text) => {
                self.texts.push(text.as_str().into());
                self.texts.len() as u64 - 1
            }
        }
    }

    /// Copies cells from just the tiles that hold them. The links are by place in the chunk.
    pub fn copy(
        &mut self,
        chunk: &Chunk,
        stored_as: &ColumnType,
        ty: &ColumnType,
        rows: &[Link],
        columns: &[Link],
    ) -> vintagedb_format::Result<()> {
        let shape = chunk.shape();
        let mut room = Vec::new();
        for rows in grouped(rows, shape.tile_rows as u32) {
            let down = rows[0].stored as usize / shape.tile_rows;
            for columns in grouped(columns, shape.tile_columns as u32) {
                let across = columns[0].stored as usize / shape.tile_columns;
                let wanted =
                    columns[0].stored as usize..columns[columns.len() - 1].stored as usize + 1;
                work::count_pages(1);
                let part = chunk.tile_part(down, across, wanted.clone(), stored_as, room)?;
                let (mut words, texts) = part.into_words();
                if stored_as != ty {
                    // A word that the wider type lacks lies in a cell that no read shows any more.
                    let widen =
                        |word: &mut u64| *word = cast_word(*word, stored_as, ty).unwrap_or(0);
                    words.iter_mut().for_each(widen);
                }
                self.adopt_texts(&mut words, texts);
                let (own_rows, _) = shape.tile(down, across);
                let tile = Tile {
                    words,
                    first_row: own_rows.start,
                    first_column: wanted.start,
                    height: own_rows.len(),
                    width: wanted.len(),
                };
                if columns.len() == tile.width && are_side_by_side(columns) {
                    self.copy_whole_rows(&tile, rows, columns[0].position as usize);
                } else {
                    self.copy_cells(&tile, rows, columns);
                }
                room = tile.words;
            }
        }
        Ok(())
    }

    /// Takes in a tile's texts, and makes its words index them here.
    fn adopt_texts(&mut self, words: &mut [u64], texts: Vec<Arc<str>>) {
        if texts.is_empty() {
            return;
        }
        let shift = self.texts.len() as u64;
        for word in words {
            *word += shift;
        }
        self.texts.extend(texts);
    }

    fn copy_whole_rows(&mut self, tile: &Tile, rows: &[Link], first_position: usize) {
        let follows = |row: &Link, next: &Link| {
            row.stored + 1 == next.stored && row.position + 1 == next.position
        };
        for neighbours in rows.chunk_by(follows) {
            let (fours, rest) = neighbours.as_chunks::<4>();
            for [first, ..] in fours {
                self.copy_rows::<4>(tile, *first, first_position);
            }
            for row in rest {
                self.copy_rows::<1>(tile, *row, first_position);
            }
        }
    }

    /// Copies `ROWS` rows that follow each other, with one pass over the tile's columns.
    fn copy_rows<const ROWS: usize>(&mut self, tile: &Tile, first: Link, first_position: usize) {
        let mut rows = self.cells[first.position as usize * self.width..].chunks_mut(self.width);
        let mut outs: [&mut [T]; ROWS] = std::array::from_fn(|_| {
            let row = rows.next().unwrap_or_default();
            let (out, next) = row[first_position..].split_at_mut(tile.width);
            // The tile to the right comes next, and its rows lie too far apart for the processor
            // to follow.
            machine::prefetch(&next[..next.len().min(tile.width)]);
            out
        });
        let down = first.stored as usize - tile.first_row;
        for (across, column) in (0..tile.width).zip(tile.words.chunks_exact(tile.height)) {
            for (out, word) in outs.iter_mut().zip(&column[down..down + ROWS]) {
                out[across] = T::of(*word);
            }
        }
    }

    fn copy_cells(&mut self, tile: &Tile, rows: &[Link], columns: &[Link]) {
        for row in rows {
            let out = self.row(*row);
            let down = row.stored as usize - tile.first_row;
            for column in columns {
                let across = column.stored as usize - tile.first_column;
                out[column.position as usize] = T::of(tile.words[across * tile.height + down]);
            }
        }
    }
}

fn are_side_by_side(columns: &[Link]) -> bool {
    columns.is_sorted_by(|column, next| column.position + 1 == next.position)
}
