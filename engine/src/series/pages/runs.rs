//! The runs that rows point into, and getting values out of them.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use vintagedb_format::{Column, ColumnBuilder, Field, RowId, Run};

use super::rows::{Change, NO_RUN, Release, RowRef, ids_of, merge_in, put_or_set_aside};
use crate::columns::cast;
use crate::schema::Span;
use crate::series::column_names::VERSION;
use crate::series::ids::{ids_within, positions_within};
use crate::series::origin::Origin;
use crate::{Result, work};

/// The column of an image that holds each row's origin. No frame can have this name.
pub(super) const ORIGIN_COLUMN: &str = VERSION;

/// A delta or an image, as one of the runs that lie over each other in a page.
pub(crate) struct Layer {
    pub run: Run,
    /// The origin of all its rows. `None` in an image, whose rows each have their own.
    pub origin: Option<Origin>,
}

impl Layer {
    pub fn delta(run: Run, origin: Origin) -> Self {
        Self {
            run,
            origin: Some(origin),
        }
    }
}

/// Neighbouring rows of one run.
pub(crate) struct RunSlice {
    run: usize,
    rows: Range<usize>,
}

impl RunSlice {
    /// Adds its values, where its run is decoded already.
    pub fn push_from(&self, column: &Column, field: &Field, out: &mut ColumnBuilder) -> Result<()> {
        push_as(column, self.rows.clone(), field, out)
    }

    /// For each row, whether it is absent.
    pub fn absences(&self) -> impl Iterator<Item = bool> {
        std::iter::repeat_n(self.run == NO_RUN as usize, self.rows.len())
    }
}

/// The same rows, as few slices.
pub(crate) fn slices_of(rows: &[RowRef]) -> Vec<RunSlice> {
    slices_by(rows, |row| row)
}

fn slices_by<T>(items: &[T], row_of: impl Fn(&T) -> &RowRef) -> Vec<RunSlice> {
    let follows = |item: &T, next: &T| {
        let (row, next) = (row_of(item), row_of(next));
        row.run == next.run && row.row + 1 == next.row
    };
    let slice = |together: &[T]| {
        let first = row_of(&together[0]);
        RunSlice {
            run: first.run as usize,
            rows: first.row as usize..first.row as usize + together.len(),
        }
    };
    items.chunk_by(follows).map(slice).collect()
}

/// Adds some rows of a column in the type of a field. Only they are cast, since the column may hold
/// others that are not yet known.
fn push_as(
    column: &Column,
    rows: Range<usize>,
    field: &Field,
    out: &mut ColumnBuilder,
) -> Result<()> {
    if column.ty == field.ty {
        out.push_rows(column, rows);
    } else {
        let own = cast_to(&column.slice(rows), field)?;
        out.push_rows(&own, 0..own.rows());
    }
    Ok(())
}

/// A column in the type of a field. They differ where the column widened, where a revert narrowed
/// it again, and where symbols with other types are read together.
fn cast_to(column: &Column, Field { name, ty }: &Field) -> Result<Column> {
    cast(column, ty).map_err(|_| {
        invalid!("column {name:?} holds a value that {ty} cannot; read its symbols apart")
    })
}

fn column_as(run: &Run, field: &Field) -> Result<Option<Column>> {
    let column = run.column(&field.name)?;
    column.map(|column| cast_to(&column, field)).transpose()
}

/// The runs that rows point into.
#[derive(Default)]
pub(crate) struct Runs(Vec<Arc<Run>>);

impl Runs {
    /// Takes in a layer, and returns the change that it makes.
    pub fn add(&mut self, layer: Layer) -> Result<Change> {
        self.add_within(layer, Span::ALL)
    }

    /// Takes in a layer, and returns the change that it makes in a span.
    pub fn add_within(&mut self, Layer { run, origin }: Layer, span: Span) -> Result<Change> {
        let number = self.0.len() as u32;
        let row_ref = |(id, row): (RowId, u32), origin| RowRef {
            id,
            origin,
            run: number,
            row,
        };
        let ids = run.ids()?;
        let wanted = positions_within(ids.ids(), span);
        work::count_rows(wanted.len());
        let rows = ids
            .ids()
            .slice(wanted.clone())
            .iter()
            .zip(wanted.start as u32..);
        let put = match origin {
            Some(origin) => rows.map(|row| row_ref(row, origin)).collect(),
            None => {
                let column = run.part_of_column(ORIGIN_COLUMN, wanted)?;
                let origins = column.as_ref().map_or(&[][..], |column| &column.words);
                rows.zip(origins)
                    .map(|(row, origin)| row_ref(row, Origin(*origin)))
                    .collect()
            }
        };
        let removed = ids_within(run.removed()?.ids(), span).to_list();
        self.0.push(Arc::new(run));
        Ok(Change { put, removed })
    }

    /// Takes in a run of just the rows of a change, and returns the change as that run has it.
    pub fn add_copy(
        &mut self,
        change: &Change,
        fields: &[Field],
        origin: Origin,
    ) -> Result<Change> {
        let copy = Run::parse(self.encode(change, fields, None)?.into())?;
        self.add(Layer::delta(copy, origin))
    }

    /// Takes in some layers, lowest first, and returns the rows that they make together in a span.
    pub fn overlay(
        &mut self,
        layers: impl Iterator<Item = Layer>,
        span: Span,
    ) -> Result<Vec<RowRef>> {
        let mut rows = Vec::new();
        // Rows that go between others, as those of a further key do. Making room for them layer by
        // layer would move all rows each time, so they wait to be merged in at once.
        let mut between = Vec::new();
        for layer in layers {
            let change = self.add_within(layer, span)?;
            if rows.is_empty() {
                rows = change.put;
            } else if change.removed.is_empty() {
                put_or_set_aside(&mut rows, &change.put, &mut between);
            } else {
                merge_in(&mut rows, &mut between);
                change.lay_over(&mut rows);
            }
        }
        merge_in(&mut rows, &mut between);
        Ok(rows)
    }

    /// Takes in a run without decoding it, and returns its number.
    pub fn add_undecoded(&mut self, run: Run) -> u32 {
        self.0.push(Arc::new(run));
        self.0.len() as u32 - 1
    }

    /// The same, returning the slice of some of its rows.
    pub fn add_slice(&mut self, run: Run, rows: Range<usize>) -> RunSlice {
        RunSlice {
            rows,
            run: self.add_undecoded(run) as usize,
        }
    }

    /// The run of a slice.
    pub fn run(&self, slice: &RunSlice) -> &Run {
        &self.0[slice.run]
    }

    /// For each run, the rows from the first to the last that any of some slices has.
    fn reaches(&self, slices: &[RunSlice]) -> Vec<Range<usize>> {
        let mut reaches = vec![0..0; self.0.len()];
        for RunSlice { run, rows } in slices {
            match reaches.get_mut(*run) {
                Some(reach) if reach.end == 0 => *reach = rows.clone(),
                Some(reach) => *reach = reach.start.min(rows.start)..reach.end.max(rows.end),
                None => {}
            }
        }
        reaches
    }

    /// Adds the slices' values of one column. Of each run, only as much is decoded as they reach.
    pub fn gather(
        &self,
        slices: &[RunSlice],
        field: &Field,
        out: &mut ColumnBuilder,
    ) -> Result<()> {
        if let [only] = slices
            && self.decode_straight(only, field, out)?
        {
            return Ok(());
        }
        let reaches = self.reaches(slices);
        let mut decoded = vec![None; self.0.len()];
        for slice in slices {
            let RunSlice { run: number, rows } = slice;
            let Some(run) = self.0.get(*number) else {
                out.push_nulls(rows.len());
                continue;
            };
            let reach = &reaches[*number];
            if decoded[*number].is_none() {
                if rows.len() > 1 && rows == reach && self.decode_straight(slice, field, out)? {
                    continue;
                }
                decoded[*number] = run.part_of_column(&field.name, reach.clone())?;
            }
            let rows = rows.start - reach.start..rows.end - reach.start;
            match &decoded[*number] {
                Some(column) => push_as(column, rows, field, out)?,
                None => out.push_nulls(rows.len()),
            }
        }
        Ok(())
    }

    /// Decodes a slice straight into a result. Returns false where its run lacks the field's type.
    fn decode_straight(
        &self,
        slice: &RunSlice,
        field: &Field,
        out: &mut ColumnBuilder,
    ) -> Result<bool> {
        if let Some(run) = self.0.get(slice.run)
            && let Some((ty, block)) = run.block(&field.name)
            && *ty == field.ty
        {
            out.push_part(block, run.rows(), slice.rows.clone())?;
            return Ok(true);
        }
        Ok(false)
    }

    /// The rows' values, a column for each field.
    pub fn columns(&self, rows: &[RowRef], fields: &[Field]) -> Result<Vec<Column>> {
        self.gathered(&slices_of(rows), rows.len(), fields)
    }

    /// The same for releases.
    pub fn columns_of(&self, releases: &[Release], fields: &[Field]) -> Result<Vec<Column>> {
        if fields.is_empty() {
            return Ok(Vec::new());
        }
        self.gathered(&slices_by(releases, |it| &it.row), releases.len(), fields)
    }

    fn gathered(&self, slices: &[RunSlice], rows: usize, fields: &[Field]) -> Result<Vec<Column>> {
        let mut columns = Vec::with_capacity(fields.len());
        for field in fields {
            let room = Vec::with_capacity(rows * field.ty.words_per_row());
            let mut out = ColumnBuilder::new(field.ty.clone(), room);
            self.gather(slices, field, &mut out)?;
            columns.push(out.finish());
        }
        Ok(columns)
    }

    /// The runs that some rows point into, and those rows as they point into them alone.
    fn only_those_of(&self, rows: &[RowRef]) -> (Self, Vec<RowRef>) {
        let mut own = Self::default();
        let mut numbers = foldhash::HashMap::default();
        let mut rows = rows.to_vec();
        for together in rows.chunk_by_mut(|row, next| row.run == next.run) {
            let Some(run) = self.0.get(together[0].run as usize) else {
                continue;
            };
            let number = *numbers.entry(together[0].run).or_insert_with(|| {
                own.0.push(run.clone());
                own.0.len() as u32 - 1
            });
            together.iter_mut().for_each(|row| row.run = number);
        }
        (own, rows)
    }

    /// Encodes a change as a run, with one more column where it is an image.
    pub fn encode(
        &self,
        change: &Change,
        fields: &[Field],
        origins: Option<&Column>,
    ) -> Result<Vec<u8>> {
        let (runs, rows) = self.only_those_of(&change.put);
        let held: foldhash::HashSet<&str> = runs.0.iter().flat_map(|run| run.names()).collect();
        let is_held = |field: &&Field| held.contains(field.name.as_str());
        let fields: Vec<Field> = fields.iter().filter(is_held).cloned().collect();
        let columns = runs.columns(&rows, &fields)?;
        let values = fields.iter().map(|field| field.name.as_str()).zip(&columns);
        let named = values.chain(origins.map(|column| (ORIGIN_COLUMN, column)));
        Ok(Run::encode(
            ids_of(&change.put).ids(),
            change.removed.ids(),
            named,
        )?)
    }
}

/// A run's column for each field, where it has one.
type DecodedRun = Vec<Option<Column>>;

/// Runs whose rows are compared one with another, each decoded at most once.
pub(crate) struct Comparer<'a> {
    pub runs: Runs,
    fields: &'a [Field],
    decoded: Vec<OnceCell<Result<DecodedRun>>>,
}

impl<'a> Comparer<'a> {
    pub fn new(fields: &'a [Field]) -> Self {
        Self {
            runs: Runs::default(),
            fields,
            decoded: Vec::new(),
        }
    }

    /// Whether two rows for one id hold the same values.
    pub fn same(&mut self, one: &RowRef, other: &RowRef) -> Result<bool> {
        if one.run == other.run && one.row == other.row {
            return Ok(true);
        }
        self.decoded.resize_with(self.runs.0.len(), OnceCell::new);
        let mut pairs = self.run_of(one)?.iter().zip(self.run_of(other)?);
        let row = one.row as usize;
        let other_row = other.row as usize;
        Ok(pairs.all(|pair| match pair {
            (Some(column), Some(other)) => column.same(row, other, other_row),
            (Some(column), None) => column.is_null(row),
            (None, Some(other)) => other.is_null(other_row),
            (None, None) => true,
        }))
    }

    fn run_of(&self, row: &RowRef) -> Result<&DecodedRun> {
        let number = row.run as usize;
        let run = &self.runs.0[number];
        let decode = || {
            self.fields
                .iter()
                .map(|field| column_as(run, field))
                .collect()
        };
        self.decoded[number]
            .get_or_init(decode)
            .as_ref()
            .map_err(Clone::clone)
    }
}
