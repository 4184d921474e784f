//! Chunks: a rectangle of one variable's cells, as tiles that are checked and decoded one by one.

use std::ops::Range;

use bytes::Bytes;

use crate::wire::Cursor;
use crate::{Column, ColumnBuilder, ColumnType, Error, Result, ensure, ensure_fits, limits};

const HEADER_BYTES: usize = 16;
/// A tile's entry in the directory: where the tile ends, and its checksum.
const ENTRY_BYTES: usize = 8;
const CHECKSUM_BYTES: usize = 4;

/// The size of a chunk and of its tiles, in rows and columns. Tiles at the far edges are smaller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
    pub tile_rows: usize,
    pub tile_columns: usize,
}

impl Shape {
    /// Square tiles with this side. In a thin chunk they grow along it, so that they are still
    /// worth their overhead.
    pub fn new(rows: usize, columns: usize, side: usize) -> Self {
        let stretch = |across: usize, most| (side * side / across.max(1)).clamp(side, side * most);
        Self {
            rows,
            columns,
            tile_rows: stretch(columns, 64),
            tile_columns: stretch(rows, 16),
        }
    }

    fn tiles_across(&self) -> usize {
        self.columns.div_ceil(self.tile_columns)
    }

    fn tiles(&self) -> usize {
        self.rows.div_ceil(self.tile_rows) * self.tiles_across()
    }

    /// The size of the header and the tiles' entries.
    fn directory_bytes(&self) -> usize {
        HEADER_BYTES + self.tiles() * ENTRY_BYTES
    }

    /// The rows and columns of the tile in this row and column of tiles.
    pub fn tile(&self, down: usize, across: usize) -> (Range<usize>, Range<usize>) {
        let top = down * self.tile_rows;
        let left = across * self.tile_columns;
        let bottom = self.rows.min(top + self.tile_rows);
        let right = self.columns.min(left + self.tile_columns);
        (top..bottom, left..right)
    }

    /// The row and column of each tile, in the order in which they are stored.
    pub fn each_tile(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let across = self.tiles_across();
        (0..self.tiles()).map(move |tile| (tile / across, tile % across))
    }
}

/// The words at each row plus each column, column by column.
fn gather_tile(source: &[u64], rows: &[usize], columns: &[usize]) -> Vec<u64> {
    let mut tile = vec![0; rows.len() * columns.len()];
    // Eight rows at a time, so that both the reads and the writes use whole cache lines.
    for (band, band_rows) in rows.chunks(8).enumerate() {
        for (words, column) in tile.chunks_mut(rows.len()).zip(columns) {
            for (word, row) in words[band * 8..].iter_mut().zip(band_rows) {
                *word = source[row + column];
            }
        }
    }
    tile
}

/// A chunk whose directory has been checked.
#[derive(Debug, Clone)]
pub struct Chunk {
    bytes: Bytes,
    shape: Shape,
    checksum: u32,
}

impl Chunk {
    /// Encodes cells of `source`: the one in row `r` and column `c` is word `rows[r] + columns[c]`.
    /// A tile is stored column by column, so that the codec sees each symbol's history in a row.
    pub fn encode(
        shape: Shape,
        source: &Column,
        rows: &[usize],
        columns: &[usize],
    ) -> Result<Self> {
        let directory_bytes = shape.directory_bytes();
        let mut out = Vec::with_capacity(directory_bytes + shape.rows * shape.columns * 2);
        for size in [
            shape.rows,
            shape.columns,
            shape.tile_rows,
            shape.tile_columns,
        ] {
            out.extend((size as u32).to_le_bytes());
        }
        out.resize(directory_bytes + CHECKSUM_BYTES, 0);
        for (at, (down, across)) in shape.each_tile().enumerate() {
            let (tile_rows, tile_columns) = shape.tile(down, across);
            let words = gather_tile(&source.words, &rows[tile_rows], &columns[tile_columns]);
            let tile = Column {
                texts: source.texts.clone(),
                ..Column::new(source.ty.clone(), words)
            };
            let start = out.len();
            tile.encode(&mut out)?;
            ensure_fits("a chunk", out.len(), limits::FRAME_BYTES)?;
            let entry = [out.len() as u32, crc32fast::hash(&out[start..])].map(u32::to_le_bytes);
            out[HEADER_BYTES + at * ENTRY_BYTES..][..ENTRY_BYTES]
                .copy_from_slice(entry.as_flattened());
        }
        let checksum = crc32fast::hash(&out[..directory_bytes]);
        out[directory_bytes..][..CHECKSUM_BYTES].copy_from_slice(&checksum.to_le_bytes());
        Ok(Self {
            bytes: out.into(),
            shape,
            checksum,
        })
    }

    /// Checks a chunk's directory. Each tile is checked when it is read.
    pub fn parse(bytes: Bytes) -> Result<Self> {
        let mut cursor = Cursor(&bytes);
        let mut size = || cursor.u32().map(|size| size as usize);
        let shape = Shape {
            rows: size()?,
            columns: size()?,
            tile_rows: size()?,
            tile_columns: size()?,
        };
        let tile_cells = shape.tile_rows.min(shape.rows) * shape.tile_columns.min(shape.columns);
        let is_sound = (1..=limits::BLOCK_ROWS).contains(&tile_cells)
            && shape.rows * shape.columns <= limits::CHUNK_CELLS;
        ensure(is_sound, "a chunk has a shape that the format lacks")?;
        cursor.take(shape.tiles() * ENTRY_BYTES)?;
        let checksum = cursor.u32()?;
        let directory = &bytes[..shape.directory_bytes()];
        ensure(
            checksum == crc32fast::hash(directory),
            "a chunk's directory fails its checksum",
        )?;
        Ok(Self {
            bytes,
            shape,
            checksum,
        })
    }

    /// Its size, and that of its tiles.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The checksum of its directory, which covers those of its tiles.
    pub fn checksum(&self) -> u32 {
        self.checksum
    }

    /// All its bytes.
    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    fn checked_block(&self, tile: usize) -> Result<&[u8]> {
        let entry = |tile| Cursor(&self.bytes[HEADER_BYTES + tile * ENTRY_BYTES..]);
        let start = match tile.checked_sub(1) {
            Some(previous) => entry(previous).u32()? as usize,
            None => self.shape.directory_bytes() + CHECKSUM_BYTES,
        };
        let mut own = entry(tile);
        let end = own.u32()? as usize;
        let checksum = own.u32()?;
        match self.bytes.get(start..end) {
            Some(block) if crc32fast::hash(block) == checksum => Ok(block),
            _ => Err(Error::Malformed("a tile fails its checksum")),
        }
    }

    /// Checks the checksum of every tile.
    pub fn check_tiles(&self) -> Result<()> {
        for tile in 0..self.shape.tiles() {
            self.checked_block(tile)?;
        }
        Ok(())
    }

    /// Checks and decodes one tile into the memory of `room`. Its cells run column by column.
    pub fn tile(
        &self,
        down: usize,
        across: usize,
        ty: &ColumnType,
        room: Vec<u64>,
    ) -> Result<ColumnBuilder> {
        let (_, columns) = self.shape.tile(down, across);
        self.tile_part(down, across, columns, ty, room)
    }

    /// The same for some of the tile's columns, by their places in the chunk, which costs less.
    pub fn tile_part(
        &self,
        down: usize,
        across: usize,
        wanted: Range<usize>,
        ty: &ColumnType,
        room: Vec<u64>,
    ) -> Result<ColumnBuilder> {
        let at = down * self.shape.tiles_across() + across;
        let (rows, columns) = self.shape.tile(down, across);
        ensure(
            at < self.shape.tiles() && ty.words_per_row() == 1 && columns.start <= wanted.start,
            "a chunk has no such tile",
        )?;
        let mut cells = ColumnBuilder::new(ty.clone(), room);
        let cell_at = |column: usize| column.saturating_sub(columns.start) * rows.len();
        let part = cell_at(wanted.start)..cell_at(wanted.end);
        cells.push_part(self.checked_block(at)?, cell_at(columns.end), part)?;
        Ok(cells)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_at_the_far_edges_are_smaller() {
        let shape = Shape::new(100, 70, 64);
        assert_eq!(shape.each_tile().count(), 4);
        assert_eq!(shape.tile(1, 1), (64..100, 64..70));
    }

    #[test]
    fn a_tile_runs_column_by_column() {
        let source = [10, 11, 12, 20, 21, 22];
        assert_eq!(gather_tile(&source, &[0, 3], &[2, 0]), [12, 22, 10, 20]);
    }
}
