//! A page's rows as known at one place, as pointers into the runs that hold them.

use std::cell::OnceCell;
use std::ops::Range;

use vintagedb_format::{Column, ColumnBuilder, ColumnType, Field, Run};

use super::{Delta, Page, PageId};
use crate::columns::cast;
use crate::series::Place;
use crate::view::View;
use crate::{Error, Result};

/// The column of an image that holds each row's origin. No frame can have this name.
pub(super) const ORIGIN_COLUMN: &str = "version";

/// The vintage that gave a row its value: its version, and whether it is reconstructed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Origin(pub u64);

impl Origin {
    /// Of a row that no vintage gave.
    pub const NONE: Self = Self(u64::MAX);

    pub fn new(version: u64, reconstructed: bool) -> Self {
        Self(version << 1 | u64::from(reconstructed))
    }

    pub fn version(self) -> u64 {
        self.0 >> 1
    }

    pub fn is_reconstructed(self) -> bool {
        self.0 & 1 == 1
    }
}

/// One row.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Cell {
    pub time: i64,
    pub origin: Origin,
    pub run: u32,
    pub row: u32,
}

impl Cell {
    /// A row that is not there, and reads as nulls.
    pub fn absent(time: i64, origin: Origin) -> Self {
        Self { time, origin, run: u32::MAX, row: 0 }
    }

    pub fn is_absent(&self) -> bool {
        self.run == u32::MAX
    }
}

/// Rows to put and times to remove, both rising.
#[derive(Debug, Clone, Default)]
pub(crate) struct Change {
    pub put: Vec<Cell>,
    pub removed: Vec<i64>,
}

pub(crate) fn times(cells: &[Cell]) -> Vec<i64> {
    cells.iter().map(|cell| cell.time).collect()
}

/// The positions of the cells from `first` to `last`, both included.
pub(crate) fn cells_between(cells: &[Cell], first: i64, last: i64) -> Range<usize> {
    let start = cells.partition_point(|cell| cell.time < first);
    start..cells.partition_point(|cell| cell.time <= last).max(start)
}

pub(crate) fn find(cells: &[Cell], time: i64) -> Option<&Cell> {
    cells.binary_search_by_key(&time, |cell| cell.time).ok().map(|at| &cells[at])
}

impl Change {
    pub fn len(&self) -> usize {
        self.put.len() + self.removed.len()
    }

    pub fn lay_over(&self, cells: &mut Vec<Cell>) {
        if !self.removed.is_empty() {
            cells.retain(|cell| self.removed.binary_search(&cell.time).is_err());
        }
        // Revisions mostly hit rows that are there, and additions mostly come last. Both need no new vector.
        let (mut at, mut put) = (0, &self.put[..]);
        while let [cell, rest @ ..] = put {
            if cells.get(at).is_some_and(|held| held.time < cell.time) {
                at += cells[at..].partition_point(|held| held.time < cell.time);
            }
            match cells.get_mut(at) {
                Some(held) if held.time == cell.time => *held = *cell,
                _ => break,
            }
            (at, put) = (at + 1, rest);
        }
        let mut later = cells.split_off(if put.is_empty() { cells.len() } else { at }).into_iter().peekable();
        for cell in put {
            while let Some(held) = later.next_if(|held| held.time <= cell.time) {
                cells.extend((held.time < cell.time).then_some(held));
            }
            cells.push(*cell);
        }
        cells.extend(later);
    }
}

/// A run's column in the type of a field. They differ where the column widened, where a revert
/// narrowed it again, and where symbols with other types are read together.
fn column_as(run: &Run, field: &Field) -> Result<Option<Column>> {
    let mismatch =
        |_| invalid!("column {:?} holds a value that {} cannot; read its symbols apart", field.name, field.ty);
    run.column(&field.name)?.map(|column| cast(&column, &field.ty).map_err(mismatch)).transpose()
}

/// Neighbouring rows of one run.
pub(crate) struct Span {
    run: usize,
    rows: Range<usize>,
}

impl Span {
    /// For each row, whether it is absent.
    pub fn absences(&self) -> impl Iterator<Item = bool> {
        std::iter::repeat_n(self.run == u32::MAX as usize, self.rows.len())
    }
}

pub(crate) fn spans(cells: &[Cell]) -> Vec<Span> {
    let together = cells.chunk_by(|cell, next| cell.run == next.run && cell.row + 1 == next.row);
    together
        .map(|cells| Span {
            run: cells[0].run as usize,
            rows: cells[0].row as usize..cells[0].row as usize + cells.len(),
        })
        .collect()
}

/// The runs that cells point into.
#[derive(Default)]
pub(crate) struct Runs(Vec<Run>);

impl Runs {
    /// Takes in a run, whose rows have this origin, or each their own in an image.
    pub fn add(&mut self, run: Run, origin: Option<Origin>) -> Result<Change> {
        let cell = |(time, row), origin| Cell { time, origin, run: self.0.len() as u32, row };
        let rows = run.times()?.into_iter().zip(0..);
        let put = match origin {
            Some(origin) => rows.map(|row| cell(row, origin)).collect(),
            None => {
                let origins = run.column(ORIGIN_COLUMN)?.unwrap_or(Column::new(ColumnType::INT64, Vec::new()));
                rows.zip(&origins.words).map(|(row, origin)| cell(row, Origin(*origin))).collect()
            }
        };
        let change = Change { put, removed: run.removed()? };
        self.0.push(run);
        Ok(change)
    }

    /// Takes in a run without decoding it, and returns the span of all its rows.
    pub fn add_whole(&mut self, run: Run) -> Span {
        let span = Span { run: self.0.len(), rows: 0..run.rows() };
        self.0.push(run);
        span
    }

    /// The times of a span.
    pub fn times(&self, span: &Span) -> Result<Vec<i64>> {
        let mut times = self.0[span.run].times()?;
        times.truncate(span.rows.end);
        times.drain(..span.rows.start);
        Ok(times)
    }

    /// Adds the spans' values of one column. Only the runs that give a row are decoded.
    pub fn gather(&self, spans: &[Span], field: &Field, out: &mut ColumnBuilder) -> Result<()> {
        let mut decoded = vec![None; self.0.len()];
        for Span { run: at, rows } in spans {
            let Some(run) = self.0.get(*at) else {
                out.push_nulls(rows.len());
                continue;
            };
            if decoded[*at].is_none() {
                match run.block(&field.name) {
                    Some((ty, block)) if *ty == field.ty && rows.len() == run.rows() => {
                        out.push_block(block, rows.len())?;
                        continue;
                    }
                    _ => decoded[*at] = column_as(run, field)?,
                }
            }
            match &decoded[*at] {
                Some(column) => out.push_rows(column, rows.clone()),
                None => out.push_nulls(rows.len()),
            }
        }
        Ok(())
    }

    /// The cells' values, a column for each field.
    pub fn columns(&self, cells: &[Cell], fields: &[Field]) -> Result<Vec<Column>> {
        let spans = spans(cells);
        let column = |field: &Field| {
            let mut out =
                ColumnBuilder::new(field.ty.clone(), Vec::with_capacity(cells.len() * field.ty.words_per_row()));
            self.gather(&spans, field, &mut out).map(|()| out.finish())
        };
        fields.iter().map(column).collect()
    }

    /// Encodes a change as a run, with one more column where it is an image.
    pub fn encode(&self, change: &Change, fields: &[Field], origins: Option<&Column>) -> Result<Vec<u8>> {
        let columns = self.columns(&change.put, fields)?;
        let named = fields.iter().map(|field| field.name.as_str()).zip(&columns);
        Ok(Run::encode(
            &times(&change.put),
            &change.removed,
            named.chain(origins.map(|column| (ORIGIN_COLUMN, column))),
        )?)
    }
}

/// Runs whose rows are compared one with another, each decoded at most once.
pub(crate) struct Comparer<'a> {
    pub runs: Runs,
    fields: &'a [Field],
    decoded: Vec<OnceCell<Result<Vec<Option<Column>>, Error>>>,
}

impl<'a> Comparer<'a> {
    pub fn new(runs: Runs, fields: &'a [Field]) -> Self {
        Self { runs, fields, decoded: Vec::new() }
    }

    /// Whether two cells for one time hold the same values.
    pub fn same(&mut self, cell: &Cell, other: &Cell) -> Result<bool> {
        if (cell.run, cell.row) == (other.run, other.row) {
            return Ok(true);
        }
        self.decoded.resize_with(self.runs.0.len(), OnceCell::new);
        let columns = |cell: &Cell| {
            let decode = || self.fields.iter().map(|field| column_as(&self.runs.0[cell.run as usize], field)).collect();
            self.decoded[cell.run as usize].get_or_init(decode).as_ref().map_err(Clone::clone)
        };
        let (row, other_row) = (cell.row as usize, other.row as usize);
        Ok(columns(cell)?.iter().zip(columns(other)?).all(|pair| match pair {
            (Some(column), Some(other)) => column.same(row, other, other_row),
            (column, other) => {
                column.as_ref().is_none_or(|column| column.is_null(row))
                    && other.as_ref().is_none_or(|other| other.is_null(other_row))
            }
        }))
    }
}

impl View {
    pub fn delta_run(&self, place: Place, delta: Delta) -> Result<(Run, Option<Origin>)> {
        Ok((Run::parse(self.bytes(delta.run)?)?, Some(Origin::new(place.version, delta.reconstructed))))
    }

    /// The runs that make up a page as known before a bound, at a commit: an image if there is one, then deltas.
    pub fn layers(&self, id: PageId, page: &Page, before: Place, at: u64) -> Result<Vec<(Run, Option<Origin>)>> {
        let image = if page.has_images { self.image_before(id, before, at)? } else { None };
        let start = image.as_ref().map_or(Place::FIRST, |(place, _)| place.next());
        let image = image.map(|(_, image)| Ok((Run::parse(image.run.into()).map_err(Error::index)?, None)));
        let deltas = self.entries::<Delta>(id, start, before, at)?;
        image.into_iter().chain(deltas.into_iter().map(|(place, delta)| self.delta_run(place, delta))).collect()
    }

    /// A page's rows as known before a bound, at a commit.
    pub fn cells(&self, id: PageId, page: &Page, before: Place, at: u64, runs: &mut Runs) -> Result<Vec<Cell>> {
        overlay(self.layers(id, page, before, at)?, runs)
    }
}

pub(crate) fn overlay(layers: Vec<(Run, Option<Origin>)>, runs: &mut Runs) -> Result<Vec<Cell>> {
    let mut cells = Vec::new();
    for (run, origin) in layers {
        let change = runs.add(run, origin)?;
        if cells.is_empty() { cells = change.put } else { change.lay_over(&mut cells) }
    }
    Ok(cells)
}
