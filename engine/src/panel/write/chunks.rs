//! Cutting cells along the grid, encoding them as chunks, and recording those.

use vintagedb_format::log::{Cells, ChunkPlace, Record, Stretches};
use vintagedb_format::{Chunk, Column, Shape};

use crate::Result;
use crate::panel::cells::slots::{Link, by_square};
use crate::panel::state::Grid;
use crate::schema::{Recorder, Square};

/// Cells to write: a value for each of these row and column slots, row by row.
pub(super) struct Block {
    pub variable: usize,
    pub rows: Vec<u32>,
    pub columns: Vec<u32>,
    pub values: Column,
}

/// The cells of a block that lie in one square.
pub(super) struct Patch<'a> {
    pub square: Square,
    block: &'a Block,
    rows: Vec<Link>,
    columns: Vec<Link>,
}

/// A chunk and the cells that it holds, before it has a place.
pub(crate) struct Encoded {
    pub variable: u32,
    pub rows: Stretches,
    pub columns: Stretches,
    pub seals: bool,
    pub chunk: Chunk,
}

/// Where chunks are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// In the log itself.
    Log,
    /// Together in a new file.
    File,
}

impl Block {
    pub fn patches(&self, grid: Grid) -> Vec<Patch<'_>> {
        let variable = self.variable as u32;
        let columns = by_square(&self.columns, grid.symbols);
        let mut patches = Vec::new();
        for (down, rows) in by_square(&self.rows, grid.times) {
            for (&across, columns) in &columns {
                patches.push(Patch {
                    square: Square {
                        variable,
                        down,
                        across,
                    },
                    block: self,
                    rows: rows.clone(),
                    columns: columns.clone(),
                });
            }
        }
        patches
    }
}

impl Patch<'_> {
    pub fn cells(&self) -> usize {
        self.rows.len() * self.columns.len()
    }

    /// As a layer that is no seal.
    pub fn encode(&self, tile_side: usize) -> Result<Encoded> {
        let shape = Shape::new(self.rows.len(), self.columns.len(), tile_side);
        let row_offsets = offsets(&self.rows, self.block.columns.len());
        let column_offsets = offsets(&self.columns, 1);
        Ok(Encoded {
            variable: self.square.variable,
            rows: self.rows.iter().map(|row| row.stored).collect(),
            columns: self.columns.iter().map(|column| column.stored).collect(),
            seals: false,
            chunk: Chunk::encode(shape, &self.block.values, &row_offsets, &column_offsets)?,
        })
    }
}

/// Where rows or columns start among a block's values.
fn offsets(links: &[Link], stride: usize) -> Vec<usize> {
    links
        .iter()
        .map(|link| link.position as usize * stride)
        .collect()
}

/// Records chunks as cells of the open panel change.
pub(crate) fn record_chunks(
    recorder: &mut dyn Recorder,
    encoded: Vec<Encoded>,
    placement: Placement,
) -> Result<()> {
    if encoded.is_empty() {
        return Ok(());
    }
    let chunks: Vec<Chunk> = encoded
        .iter()
        .map(|encoded| encoded.chunk.clone())
        .collect();
    let places = match placement {
        Placement::Log => place_in_log(recorder, &chunks)?,
        Placement::File => recorder.chunk_file(&chunks)?,
    };
    for (encoded, place) in encoded.into_iter().zip(places) {
        recorder.record(Record::Cells(Cells {
            variable: encoded.variable,
            rows: encoded.rows,
            columns: encoded.columns,
            seals: encoded.seals,
            chunk: place,
        }))?;
    }
    Ok(())
}

fn place_in_log(recorder: &mut dyn Recorder, chunks: &[Chunk]) -> Result<Vec<ChunkPlace>> {
    let mut places = Vec::with_capacity(chunks.len());
    for chunk in chunks {
        let data = recorder.data(chunk.bytes().to_vec())?;
        places.push(ChunkPlace::Log(data));
    }
    Ok(places)
}

#[cfg(test)]
mod tests {
    use vintagedb_format::ColumnType;

    use super::*;

    #[test]
    fn a_chunk_holds_one_square_of_a_block_in_the_order_of_slots() {
        let block = Block {
            variable: 0,
            rows: vec![1, 2],
            columns: vec![1, 0],
            values: Column::new(ColumnType::INT64, vec![11, 10, 21, 20]),
        };
        let patches = block.patches(Grid {
            times: 2,
            symbols: 2,
        });
        assert_eq!(patches.len(), 2);
        assert_eq!(patches[1].square.down, 1);

        let encoded = patches[1].encode(64).unwrap();
        assert_eq!(encoded.rows.pairs(), [(2, 1)]);
        assert_eq!(encoded.columns.pairs(), [(0, 2)]);
        let tile = encoded.chunk.tile(0, 0, &ColumnType::INT64, Vec::new());
        assert_eq!(tile.unwrap().into_words().0, [20, 21]);
    }
}
