//! Reading the same cells at many changes: once at the first, and then only what each wrote.

use vintagedb_format::{Column, ColumnBuilder};

use super::band::Band;
use super::slots::{Link, by_square};
use super::{CellReader, Layer, Showing};
use crate::Result;
use crate::panel::missing::with_missing_cells;
use crate::schema::{LayerEntry, Square};

/// Some cells as they were at each of some changes, which are its *steps*.
pub(crate) struct Versions {
    /// All the cells at step 0, row by row, and then each that was written later.
    values: Column,
    rows: usize,
    /// For each column, its later cells, oldest first.
    rewrites: Vec<Vec<Rewrite>>,
    /// How many of the changes it covers.
    pub steps: usize,
}

/// A cell that was written after the first step.
#[derive(Clone, Copy)]
pub(crate) struct Rewrite {
    /// The first step that shows it.
    pub step: u32,
    pub row: u32,
    /// Its position in the values.
    at: usize,
}

/// The wanted cells of a square, and the layers that it got after the first step.
struct LaterLayers {
    rows: Vec<Link>,
    columns: Vec<Link>,
    /// Each with its step, oldest first.
    layers: Vec<(usize, LayerEntry)>,
}

impl Versions {
    /// A value for each row of a column at step 0, and then one for each of its rewrites. Missing
    /// cells are null.
    pub fn column(&self, column: usize) -> (Column, &[Rewrite]) {
        let width = self.rewrites.len();
        let rewrites = &self.rewrites[column];
        let first = (0..self.rows).map(|row| row * width + column);
        let own = Vec::from_iter(first.chain(rewrites.iter().map(|it| it.at)));
        (self.values.take(&own), rewrites)
    }
}

impl CellReader<'_> {
    /// The cells at these slots at each of some rising changes, from the first of which the panel
    /// has only grown. It covers fewer changes where they wrote too many cells to hold.
    pub fn versions(self, changes: &[u64], rows: &[u32], columns: &[u32]) -> Result<Versions> {
        let change = changes[0];
        let mut parts = vec![Self { change, ..self }.column(rows, columns)?];
        let mut rewrites = vec![Vec::new(); columns.len()];
        let first_rewrite = rows.len() * columns.len();
        let mut at = first_rewrite;
        let mut steps = changes.len();

        let squares = self.later_layers(changes, rows, columns)?;
        let mut writes = Vec::from_iter(squares.iter().flat_map(LaterLayers::writes));
        writes.sort_by_key(|(step, _)| *step);
        for same_step in writes.chunk_by(|it, next| it.0 == next.0) {
            let step = same_step[0].0;
            if at - first_rewrite >= self.reader.state().tuning().file_cells {
                steps = step;
                break;
            }
            for layer in same_step.iter().flat_map(|(_, showing)| &showing.layers) {
                parts.push(self.cells_of(layer)?);
                for row in &layer.rows {
                    for column in &layer.columns {
                        rewrites[column.position as usize].push(Rewrite {
                            step: step as u32,
                            row: row.position,
                            at,
                        });
                        at += 1;
                    }
                }
            }
        }
        Ok(Versions {
            values: with_missing_cells(joined(parts)),
            rows: rows.len(),
            rewrites,
            steps,
        })
    }

    fn later_layers(
        self,
        changes: &[u64],
        rows: &[u32],
        columns: &[u32],
    ) -> Result<Vec<LaterLayers>> {
        let mut squares = Vec::new();
        if changes.len() == 1 {
            return Ok(squares);
        }
        let grid = self.moment.state.grid;
        let columns = by_square(columns, grid.symbols);
        let with_step = |(change, layer)| (changes.partition_point(|it| *it < change), layer);
        for (down, rows) in by_square(rows, grid.times) {
            for (&across, columns) in &columns {
                let square = Square {
                    variable: self.variable as u32,
                    down,
                    across,
                };
                let layers = self.reader.layers_after(changes[0], self.moment, square)?;
                let layers = layers.into_iter().map(with_step);
                squares.push(LaterLayers {
                    rows: rows.clone(),
                    columns: columns.clone(),
                    layers: layers.filter(|(step, _)| *step < changes.len()).collect(),
                });
            }
        }
        Ok(squares)
    }

    /// The wanted cells that one layer has, row by row.
    fn cells_of(self, layer: &Layer) -> Result<Column> {
        let side_by_side = |links: &[Link]| {
            let moved = |(link, position): (&Link, u32)| Link { position, ..*link };
            links.iter().zip(0..).map(moved).collect()
        };
        let alone = Layer {
            rows: side_by_side(&layer.rows),
            columns: side_by_side(&layer.columns),
            ..*layer
        };
        let mut words = vec![0_u64; layer.rows.len() * layer.columns.len()];
        let mut band = Band::new(&mut words, layer.columns.len());
        self.lay(&alone, &mut band)?;
        Ok(Column {
            texts: band.finish().texts.into(),
            ..Column::new(self.entry().ty().clone(), words)
        })
    }
}

impl LaterLayers {
    /// For each step that wrote to it, the layers that then show.
    fn writes(&self) -> impl Iterator<Item = (usize, Showing<'_>)> {
        let by_step = self.layers.chunk_by(|it, next| it.0 == next.0);
        by_step.map(|layers| {
            let last_seal = layers.iter().rposition(|(_, it)| it.cells.seals);
            let unsealed = layers[last_seal.unwrap_or(0)..].iter().map(|(_, it)| it);
            let step = layers[0].0;
            (step, Showing::new(unsealed, &self.rows, &self.columns))
        })
    }
}

/// One or more columns, end to end.
fn joined(mut parts: Vec<Column>) -> Column {
    if parts.len() == 1 {
        return parts.swap_remove(0);
    }
    let room = Vec::with_capacity(parts.iter().map(Column::rows).sum());
    let mut all = ColumnBuilder::new(parts[0].ty.clone(), room);
    for part in parts {
        all.push_rows(&part, 0..part.rows());
    }
    all.finish()
}
