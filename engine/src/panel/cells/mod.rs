//! Reading a variable's cells by slot, from just the tiles that hold them.

mod band;
pub(super) mod slots;
mod versions;

use std::collections::BTreeMap;

use arrow_array::ArrayRef;
use arrow_buffer::Buffer;
use vintagedb_format::log::{Cells, ChunkPlace};
use vintagedb_format::{Column, ColumnType};

use super::missing::cell_array;
use super::moment::Moment;
use super::reader::Reader;
use crate::columns::narrowed;
use crate::schema::{LayerEntry, Square, VariableEntry};
use crate::{Result, machine};
use band::{Band, BandTexts, Lane};
use slots::{Link, by_square, in_chunk};
pub(crate) use versions::Versions;

/// Reads one variable of a panel at one moment.
#[derive(Clone, Copy)]
pub(super) struct CellReader<'a> {
    reader: Reader<'a>,
    moment: &'a Moment,
    variable: usize,
    /// The last change whose layers count.
    change: u64,
}

/// Cells row by row, and the texts of each band of them.
struct Decoded<T> {
    cells: Vec<T>,
    bands: Vec<BandTexts>,
}

/// A layer of a square, and those of the wanted rows and columns that it has.
struct Layer<'a> {
    cells: &'a Cells,
    /// The type that its cells are stored in.
    ty: &'a ColumnType,
    rows: Vec<Link>,
    columns: Vec<Link>,
}

impl<'a> Layer<'a> {
    /// `None` where it has none of the wanted cells.
    fn new(
        LayerEntry { cells, ty }: &'a LayerEntry,
        rows: &[Link],
        columns: &[Link],
    ) -> Option<Self> {
        let rows = in_chunk(rows, &cells.rows);
        if rows.is_empty() {
            return None;
        }
        let columns = in_chunk(columns, &cells.columns);
        if columns.is_empty() {
            return None;
        }
        Some(Self {
            cells,
            ty,
            rows,
            columns,
        })
    }

    fn hides(&self, earlier: &Self) -> bool {
        has_all(&self.rows, &earlier.rows) && has_all(&self.columns, &earlier.columns)
    }
}

fn has_all(outer: &[Link], inner: &[Link]) -> bool {
    let has = |link: &Link| outer.iter().any(|other| other.position == link.position);
    inner.iter().all(has)
}

/// Of some layers of a square, oldest first, those whose cells may show.
struct Showing<'a> {
    layers: Vec<Layer<'a>>,
    /// Whether the first has all the wanted cells.
    is_whole: bool,
}

impl<'a> Showing<'a> {
    fn new(stored: impl Iterator<Item = &'a LayerEntry>, rows: &[Link], columns: &[Link]) -> Self {
        let layers = stored.filter_map(|entry| Layer::new(entry, rows, columns));
        let mut layers = Vec::from_iter(layers);
        let is_whole =
            |layer: &Layer| layer.rows.len() == rows.len() && layer.columns.len() == columns.len();
        let last_whole = layers.iter().rposition(is_whole);
        layers.drain(..last_whole.unwrap_or(0));
        for at in (0..layers.len()).rev() {
            let is_lost = layers[at].cells.chunk == ChunkPlace::Lost;
            if is_lost && layers[at + 1..].iter().any(|it| it.hides(&layers[at])) {
                layers.remove(at);
            }
        }
        Self {
            layers,
            is_whole: last_whole.is_some(),
        }
    }
}

/// About how many cells a read goes through: whole tiles, since each is checked as one.
pub(super) fn decoded_cells(rows: usize, columns: usize) -> usize {
    rows.next_multiple_of(64) * columns.next_multiple_of(64)
}

impl<'a> CellReader<'a> {
    pub fn new(reader: Reader<'a>, moment: &'a Moment, variable: usize) -> Self {
        Self {
            reader,
            moment,
            variable,
            change: moment.change,
        }
    }

    fn entry(self) -> &'a VariableEntry {
        &self.moment.state.variables[self.variable]
    }

    /// The cells at these slots, row by row.
    pub fn column(self, rows: &[u32], columns: &[u32]) -> Result<Column> {
        let Decoded { mut cells, bands } = self.decode::<u64>(rows, columns)?;
        let ty = self.entry().ty().clone();
        let mut texts = Vec::new();
        if ty == ColumnType::Text {
            let mut start = 0;
            for band in bands {
                for word in &mut cells[start..start + band.cells] {
                    *word += texts.len() as u64;
                }
                texts.extend(band.texts);
                start += band.cells;
            }
        }
        Ok(Column {
            texts: texts.into(),
            ..Column::new(ty, cells)
        })
    }

    /// The same as an Arrow array. Narrow values are decoded straight into their own width.
    pub fn array(self, rows: &[u32], columns: &[u32]) -> Result<ArrayRef> {
        let ty = self.entry().ty();
        let values = match ty.value_bytes() {
            1 => Buffer::from_vec(self.decode::<u8>(rows, columns)?.cells),
            2 => Buffer::from_vec(self.decode::<u16>(rows, columns)?.cells),
            4 => Buffer::from_vec(self.decode::<u32>(rows, columns)?.cells),
            _ => return cell_array(self.column(rows, columns)?),
        };
        narrowed(ty, values, None)
    }

    /// Cuts the result into bands, which the cores then fill side by side.
    fn decode<T: Lane>(self, rows: &[u32], columns: &[u32]) -> Result<Decoded<T>> {
        let grid = self.moment.state.grid;
        let width = columns.len();
        let mut cells = machine::zeroed::<T>(rows.len() * width)?;

        // Short enough bands keep every core busy to the end.
        let height = if width < 64 { grid.times } else { 128 };
        let band_of = |slot: &u32| (slot / grid.times, slot % grid.times / height);
        let mut bands = Vec::new();
        let mut rest = &mut cells[..];
        for rows in rows.chunk_by(|slot, next| band_of(slot) == band_of(next)) {
            let cells = rest.split_off_mut(..rows.len() * width).unwrap_or_default();
            bands.push((rows, Band::new(cells, width)));
        }

        let columns = by_square(columns, grid.symbols);
        let work = decoded_cells(rows.len(), width);
        let bands = machine::map(bands, work, |(rows, band)| {
            self.read_band(band, rows, &columns)
        })?;
        Ok(Decoded { cells, bands })
    }

    fn read_band<T: Lane>(
        self,
        mut band: Band<T>,
        rows: &[u32],
        columns: &BTreeMap<u32, Vec<Link>>,
    ) -> Result<BandTexts> {
        let variable = self.variable as u32;
        for (down, rows) in by_square(rows, self.moment.state.grid.times) {
            for (&across, columns) in columns {
                let square = Square {
                    variable,
                    down,
                    across,
                };
                self.read_square(&mut band, square, &rows, columns)?;
            }
        }
        Ok(band.finish())
    }

    /// Lays the layers of one square over the wanted cells, leaving out those that a later one
    /// hides.
    fn read_square<T: Lane>(
        self,
        band: &mut Band<T>,
        square: Square,
        rows: &[Link],
        columns: &[Link],
    ) -> Result<()> {
        let stored = (self.reader).layers_through(self.change, self.moment, square)?;
        let showing = Showing::new(stored.iter(), rows, columns);
        if !showing.is_whole {
            band.fill(self.entry(), rows, columns);
        }
        (showing.layers.iter()).try_for_each(|layer| self.lay(layer, band))
    }

    fn lay<T: Lane>(self, layer: &Layer, band: &mut Band<T>) -> Result<()> {
        let chunk = self.reader.chunk(layer.cells)?;
        let ty = self.entry().ty();
        let copied = band.copy(&chunk, layer.ty, ty, &layer.rows, &layer.columns);
        copied.map_err(|cause| self.reader.chunk_damage(layer.cells, cause))
    }
}
