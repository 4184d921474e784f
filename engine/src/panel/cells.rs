//! Reading a variable's cells by slot, from just the tiles that hold them.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer};
use vintagedb_format::log::{Cells, ChunkPlace, Fill, Stretches};
use vintagedb_format::{Chunk, Column, ColumnType};

use super::history::{Moment, Square};
use super::value::NOT_A_TIME;
use crate::columns::{narrowed, to_arrow};
use crate::view::View;
use crate::{Error, Result, machine};

/// The unsigned integer that is as wide as a variable's values.
trait Lane: ArrowNativeType {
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

/// A slot or a place in a chunk, and the row or column of the result that it goes to.
type Wanted = (u32, u32);

/// The number of cells in a band, and the texts that they index.
type BandTexts = (usize, Vec<Arc<str>>);

/// The slots by the square that they lie in, each with its position in the list.
pub(super) fn by_square(slots: &[u32], side: u32) -> BTreeMap<u32, Vec<Wanted>> {
    let mut wanted: Vec<Wanted> = slots.iter().copied().zip(0..).collect();
    wanted.sort_unstable();
    wanted
        .chunk_by(|one, next| one.0 / side == next.0 / side)
        .map(|square| (square[0].0 / side, square.to_vec()))
        .collect()
}

/// Those of the wanted slots that a chunk has, by their places in it.
fn found(wanted: &[Wanted], slots: &Stretches) -> Vec<Wanted> {
    let mut found = Vec::new();
    let mut before = 0;
    for (first, count) in slots.pairs() {
        let from = wanted.partition_point(|(slot, _)| slot < first);
        let inside = wanted[from..].iter().take_while(|(slot, _)| slot - first < *count);
        found.extend(inside.map(|(slot, to)| (before + slot - first, *to)));
        before += count;
    }
    found
}

/// Rows of the result that lie in one row of squares, and the texts that its words index.
struct Band<'a, T> {
    cells: &'a mut [T],
    width: usize,
    texts: Vec<Arc<str>>,
}

impl<T: Lane> Band<'_, T> {
    fn fill(&mut self, moment: &Moment, variable: usize, rows: &[Wanted], columns: &[Wanted]) {
        let variable = &moment.state.variables[variable];
        for same in columns.chunk_by(|one, next| variable.fill_at(one.0) == variable.fill_at(next.0)) {
            let word = match variable.fill_at(same[0].0).map(|at| &variable.fills[at].1) {
                Some(Fill::Word(word)) => *word,
                Some(Fill::Text(text)) => {
                    self.texts.push(text.as_str().into());
                    self.texts.len() as u64 - 1
                }
                None => 0,
            };
            for (_, row) in rows {
                let row = &mut self.cells[*row as usize * self.width..][..self.width];
                same.iter().for_each(|(_, to)| row[*to as usize] = T::of(word));
            }
        }
    }

    fn copy(
        &mut self,
        chunk: &Chunk,
        ty: &ColumnType,
        rows: &[Wanted],
        columns: &[Wanted],
    ) -> vintagedb_format::Result<()> {
        let (shape, mut room) = (chunk.shape(), Vec::new());
        let (tile_rows, tile_columns) = (shape.tile_rows as u32, shape.tile_columns as u32);
        for rows in rows.chunk_by(|one, next| one.0 / tile_rows == next.0 / tile_rows) {
            for columns in columns.chunk_by(|one, next| one.0 / tile_columns == next.0 / tile_columns) {
                let (down, across) = ((rows[0].0 / tile_rows) as usize, (columns[0].0 / tile_columns) as usize);
                let (mut words, texts) = chunk.tile(down, across, ty, room)?.into_words();
                if !texts.is_empty() {
                    words.iter_mut().for_each(|word| *word += self.texts.len() as u64);
                    self.texts.extend(texts);
                }
                let (own_rows, own_columns) = shape.tile(down, across);
                let (height, first_to) = (own_rows.len(), columns[0].1 as usize);
                let is_whole = columns.len() == own_columns.len()
                    && columns.iter().zip(columns[0].1..).all(|((_, to), next)| *to == next);
                for (row, to) in rows {
                    let (row, out) =
                        (*row as usize - own_rows.start, &mut self.cells[*to as usize * self.width..][..self.width]);
                    if is_whole {
                        let (out, next) = out[first_to..].split_at_mut(columns.len());
                        // The tile to the right comes next, and its rows lie too far apart for the processor to follow.
                        machine::prefetch(&next[..next.len().min(columns.len())]);
                        out.iter_mut()
                            .zip(words[row..].iter().step_by(height))
                            .for_each(|(cell, word)| *cell = T::of(*word));
                    } else {
                        columns.iter().for_each(|(column, to)| {
                            out[*to as usize] = T::of(words[(*column as usize - own_columns.start) * height + row])
                        });
                    }
                }
                room = words;
            }
        }
        Ok(())
    }
}

impl View {
    pub fn chunk(&self, cells: &Cells) -> Result<Chunk> {
        let chunk = match &cells.chunk {
            ChunkPlace::Lost => {
                return Err(not_found!(
                    "some of these cells were lost to damage, as salvage listed; read around them, or write them again with revise"
                ));
            }
            ChunkPlace::Log(data) => Chunk::parse(self.bytes(data.clone())?)?,
            ChunkPlace::File { file, offset, len, checksum } => {
                self.files.chunks.chunk(*file, *offset, *len, *checksum)?
            }
        };
        let fits = (chunk.shape().rows, chunk.shape().columns) == (cells.rows.count(), cells.columns.count());
        if fits {
            Ok(chunk)
        } else {
            Err(self
                .chunk_damage(cells, vintagedb_format::Error::Malformed("a chunk has another size than its record")))
        }
    }

    /// A chunk with all its checksums checked.
    pub fn sound_chunk(&self, cells: &Cells) -> Result<Chunk> {
        let chunk = self.chunk(cells)?;
        chunk.check_tiles().map(|()| chunk.clone()).map_err(|cause| self.chunk_damage(cells, cause))
    }

    /// Checks and decodes every tile of a chunk.
    pub fn check_chunk(&self, moment: &Moment, cells: &Cells) -> Result<Chunk> {
        let (chunk, variable) = (self.chunk(cells)?, moment.state.variables.get(cells.variable as usize));
        let ty = variable.ok_or_else(|| corrupt!("cells name a variable that their panel lacks"))?.ty();
        let checked = chunk
            .shape()
            .each_tile()
            .try_fold(Vec::new(), |room, (down, across)| Ok(chunk.tile(down, across, ty, room)?.into_words().0));
        // A pass over all chunks would otherwise end with all of them resident.
        self.files.chunks.unmap();
        checked.map(|_| chunk).map_err(|cause| self.chunk_damage(cells, cause))
    }

    fn chunk_damage(&self, cells: &Cells, cause: vintagedb_format::Error) -> Error {
        match cells.chunk {
            ChunkPlace::File { file, offset, .. } => self.files.chunks.damage(file, offset, cause),
            _ => corrupt!("a chunk in the log is damaged: {cause}"),
        }
    }

    /// Lays the layers of one square over the wanted cells, leaving out those that a later one hides.
    fn read_square<T: Lane>(
        &self,
        moment: &Moment,
        square: Square,
        rows: &[Wanted],
        columns: &[Wanted],
        band: &mut Band<T>,
    ) -> Result<()> {
        let (all, variable, mut layers) = (self.layers_of(moment, square)?, square.variable as usize, Vec::new());
        for (cells, rows) in
            all.iter().map(|cells| (cells, found(rows, &cells.rows))).filter(|(_, rows)| !rows.is_empty())
        {
            layers.extend(
                Some((cells, rows, found(columns, &cells.columns))).filter(|(.., columns)| !columns.is_empty()),
            );
        }
        let covering = layers
            .iter()
            .rposition(|(_, has_rows, has_columns)| (has_rows.len(), has_columns.len()) == (rows.len(), columns.len()));
        if covering.is_none() {
            band.fill(moment, variable, rows, columns);
        }
        let has_all =
            |outer: &[Wanted], inner: &[Wanted]| inner.iter().all(|(_, to)| outer.iter().any(|(_, other)| other == to));
        for (at, (cells, rows, columns)) in layers.iter().enumerate().skip(covering.unwrap_or(0)) {
            let is_mended =
                || layers[at + 1..].iter().any(|later| has_all(&later.1, rows) && has_all(&later.2, columns));
            if cells.chunk != ChunkPlace::Lost || !is_mended() {
                let ty = moment.state.variables[variable].ty();
                band.copy(&self.chunk(cells)?, ty, rows, columns).map_err(|cause| self.chunk_damage(cells, cause))?;
            }
        }
        Ok(())
    }

    /// The cells row by row, and the texts of each band of them with its size.
    fn lanes<T: Lane>(
        &self,
        moment: &Moment,
        variable: usize,
        rows: &[u32],
        columns: &[u32],
    ) -> Result<(Vec<T>, Vec<BandTexts>)> {
        let (grid, width) = (moment.state.grid, columns.len());
        let mut cells = machine::zeroed::<T>(rows.len() * width)?;
        let (squares, mut rest, mut bands) = (by_square(columns, grid.1), &mut cells[..], Vec::new());
        // Short enough bands keep every core busy to the end.
        let height = if width < 64 { grid.0 } else { 128 };
        for rows in rows
            .chunk_by(|slot, next| slot / grid.0 == next / grid.0 && slot % grid.0 / height == next % grid.0 / height)
        {
            bands.push((rows, rest.split_off_mut(..rows.len() * width).unwrap_or_default()));
        }
        // Whole tiles are decoded, however few of their cells are wanted.
        let work = rows.len().next_multiple_of(64) * width.next_multiple_of(64);
        let texts = machine::map(bands, work, |(rows, cells)| {
            let mut band = Band { cells, width, texts: Vec::new() };
            for (down, rows) in by_square(rows, grid.0) {
                for (across, columns) in &squares {
                    let square = Square { variable: variable as u32, down, across: *across };
                    self.read_square(moment, square, &rows, columns, &mut band)?;
                }
            }
            Ok((band.cells.len(), band.texts))
        })?;
        Ok((cells, texts))
    }

    /// A variable's cells at these slots, row by row.
    pub fn read_column(&self, moment: &Moment, variable: usize, rows: &[u32], columns: &[u32]) -> Result<Column> {
        let (mut words, bands) = self.lanes::<u64>(moment, variable, rows, columns)?;
        let ty = moment.state.variables[variable].ty().clone();
        let (mut texts, mut start) = (Vec::new(), 0);
        for (len, own) in bands.into_iter().filter(|_| ty == ColumnType::Text) {
            words[start..start + len].iter_mut().for_each(|word| *word += texts.len() as u64);
            texts.extend(own);
            start += len;
        }
        Ok(Column { texts: texts.into(), ..Column::new(ty, words) })
    }

    /// The same as an Arrow array. Narrow values are decoded straight into their own width.
    pub fn read_array(&self, moment: &Moment, variable: usize, rows: &[u32], columns: &[u32]) -> Result<ArrayRef> {
        let ty = moment.state.variables[variable].ty();
        let values = match ty.value_bytes() {
            1 => Buffer::from_vec(self.lanes::<u8>(moment, variable, rows, columns)?.0),
            2 => Buffer::from_vec(self.lanes::<u16>(moment, variable, rows, columns)?.0),
            4 => Buffer::from_vec(self.lanes::<u32>(moment, variable, rows, columns)?.0),
            _ => return cell_array(self.read_column(moment, variable, rows, columns)?),
        };
        narrowed(ty, values, None)
    }
}

/// The column with its missing timestamps marked as null.
pub(super) fn with_missing_times(mut column: Column) -> Column {
    if matches!(column.ty, ColumnType::Timestamp(..)) && column.words.contains(&NOT_A_TIME) {
        let present = NullBuffer::new(BooleanBuffer::collect_bool(column.rows(), |at| column.words[at] != NOT_A_TIME));
        column.nulls = NullBuffer::union(column.nulls.as_ref(), Some(&present));
    }
    column
}

pub(super) fn cell_array(column: Column) -> Result<ArrayRef> {
    to_arrow(&with_missing_times(column))
}
