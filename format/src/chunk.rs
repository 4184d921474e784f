//! Chunks: a rectangle of one variable's cells, as tiles that are checked and decoded one by one.

use bytes::Bytes;

use crate::wire::Cursor;
use crate::{Column, ColumnBuilder, ColumnType, Result, ensure, ensure_fits, limits};

const HEADER_BYTES: usize = 16;
const ENTRY_BYTES: usize = 8;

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
    /// Square tiles with this side. In a thin chunk they grow along it, so that they are still worth their overhead.
    pub fn new(rows: usize, columns: usize, side: usize) -> Self {
        let stretch = |across: usize, most| (side * side / across.max(1)).clamp(side, side * most);
        Self { rows, columns, tile_rows: stretch(columns, 64), tile_columns: stretch(rows, 4) }
    }

    fn tiles_across(&self) -> usize {
        self.columns.div_ceil(self.tile_columns)
    }

    fn tiles(&self) -> usize {
        self.rows.div_ceil(self.tile_rows) * self.tiles_across()
    }

    /// The rows and columns of the tile in this row and column of tiles.
    pub fn tile(&self, down: usize, across: usize) -> (std::ops::Range<usize>, std::ops::Range<usize>) {
        let (row, column) = (down * self.tile_rows, across * self.tile_columns);
        (row..self.rows.min(row + self.tile_rows), column..self.columns.min(column + self.tile_columns))
    }

    /// The row and column of each tile, in the order in which they are stored.
    pub fn each_tile(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let across = self.tiles_across();
        (0..self.tiles()).map(move |tile| (tile / across, tile % across))
    }
}

/// A chunk whose directory has been checked.
#[derive(Debug, Clone)]
pub struct Chunk {
    bytes: Bytes,
    shape: Shape,
    checksum: u32,
}

impl Chunk {
    /// Encodes cells of `source`: the one in row `r` and column `c` is word `rows[r] + columns[c]`. A tile is stored
    /// column by column, so that the codec sees each symbol's history in a row.
    pub fn encode(shape: Shape, source: &Column, rows: &[usize], columns: &[usize]) -> Result<Self> {
        let directory_bytes = HEADER_BYTES + shape.tiles() * ENTRY_BYTES;
        let mut out = Vec::with_capacity(directory_bytes + shape.rows * shape.columns * 2);
        out.extend(
            [shape.rows, shape.columns, shape.tile_rows, shape.tile_columns]
                .iter()
                .flat_map(|size| (*size as u32).to_le_bytes()),
        );
        out.resize(directory_bytes + 4, 0);
        for (at, (down, across)) in shape.each_tile().enumerate() {
            let (tile_rows, tile_columns) = shape.tile(down, across);
            let (rows, columns) = (&rows[tile_rows], &columns[tile_columns]);
            let mut words = vec![0; rows.len() * columns.len()];
            // Eight rows at a time, so that both the reads and the writes use whole cache lines.
            for (band, rows_here) in rows.chunks(8).enumerate() {
                for (words, column) in words.chunks_mut(rows.len()).zip(columns) {
                    words[band * 8..]
                        .iter_mut()
                        .zip(rows_here)
                        .for_each(|(word, row)| *word = source.words[row + column]);
                }
            }
            let start = out.len();
            Column { texts: source.texts.clone(), ..Column::new(source.ty.clone(), words) }.encode(&mut out)?;
            ensure_fits("a chunk", out.len(), limits::FRAME_BYTES)?;
            let entry = [out.len() as u32, crc32fast::hash(&out[start..])].map(u32::to_le_bytes);
            out[HEADER_BYTES + at * ENTRY_BYTES..][..ENTRY_BYTES].copy_from_slice(entry.as_flattened());
        }
        let checksum = crc32fast::hash(&out[..directory_bytes]);
        out[directory_bytes..][..4].copy_from_slice(&checksum.to_le_bytes());
        Ok(Self { bytes: out.into(), shape, checksum })
    }

    /// Checks a chunk's directory. Each tile is checked when it is read.
    pub fn parse(bytes: Bytes) -> Result<Self> {
        let mut cursor = Cursor(&bytes);
        let mut size = || cursor.u32().map(|size| size as usize);
        let shape = Shape { rows: size()?, columns: size()?, tile_rows: size()?, tile_columns: size()? };
        let tile_cells = shape.tile_rows.min(shape.rows) * shape.tile_columns.min(shape.columns);
        let is_sound =
            (1..=limits::BLOCK_ROWS).contains(&tile_cells) && shape.rows * shape.columns <= limits::CHUNK_CELLS;
        ensure(is_sound, "a chunk has a shape that the format lacks")?;
        cursor.take(shape.tiles() * ENTRY_BYTES)?;
        let checksum = cursor.u32()?;
        let directory = &bytes[..HEADER_BYTES + shape.tiles() * ENTRY_BYTES];
        ensure(checksum == crc32fast::hash(directory), "a chunk's directory fails its checksum")?;
        Ok(Self { bytes, shape, checksum })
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
        let first = HEADER_BYTES + self.shape.tiles() * ENTRY_BYTES + 4;
        let (start, mut own) = (if tile == 0 { first } else { entry(tile - 1).u32()? as usize }, entry(tile));
        let (end, checksum) = (own.u32()? as usize, own.u32()?);
        let block = self.bytes.get(start..end).filter(|block| crc32fast::hash(block) == checksum);
        block.ok_or(crate::Error::Malformed("a tile fails its checksum"))
    }

    /// Checks the checksum of every tile.
    pub fn check_tiles(&self) -> Result<()> {
        (0..self.shape.tiles()).try_for_each(|tile| self.checked_block(tile).map(drop))
    }

    /// Checks and decodes one tile into the memory of `room`. Its cells run column by column.
    pub fn tile(&self, down: usize, across: usize, ty: &ColumnType, room: Vec<u64>) -> Result<ColumnBuilder> {
        let (at, (rows, columns)) = (down * self.shape.tiles_across() + across, self.shape.tile(down, across));
        ensure(at < self.shape.tiles() && ty.words_per_row() == 1, "a chunk has no such tile")?;
        let mut cells = ColumnBuilder::new(ty.clone(), room);
        cells.push_block(self.checked_block(at)?, rows.len() * columns.len())?;
        Ok(cells)
    }
}
