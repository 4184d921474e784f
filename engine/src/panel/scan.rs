//! A panel's long frame in batches, from one state and in bounded memory.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use super::choice::Choice;
use super::combinations;
use super::moment::Moment;
use super::query::Query;
use super::reader::Reader;
use super::time_block::Labelled;
use crate::Result;
use crate::narrowing::{BatchStream, Narrowing, batch_rows};
use crate::storage::State;

/// A batch takes whole tiles, so that none is decoded twice, unless it would have more cells.
const MOST_CELLS: usize = 1 << 23;
/// The same for a small batch.
const FEW_CELLS: usize = 1 << 18;

/// A read that can be made any number of times. A clone is cheap.
#[derive(Clone)]
pub(crate) struct Scan {
    state: State,
    moment: Arc<Moment>,
    choice: Arc<Choice>,
    times: Arc<Labelled>,
    zoneless: bool,
    empty_cells_as_null: bool,
    schema: SchemaRef,
}

impl Scan {
    pub fn new(query: Query) -> Result<Self> {
        let mut scan = Self {
            state: query.reader.state().clone(),
            moment: query.moment,
            choice: query.choice.into(),
            times: query.times.into(),
            zoneless: query.zoneless,
            empty_cells_as_null: false,
            schema: arrow_schema::Schema::empty().into(),
        };
        scan.schema = scan.query(Labelled::default()).read()?.to_long()?.schema();
        Ok(scan)
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// The names of the axes.
    pub fn label_columns(&self) -> Vec<String> {
        let axes = &self.schema.fields()[..1 + self.choice.across.len()];
        axes.iter().map(|field| field.name().clone()).collect()
    }

    /// The read of some of its times.
    fn query(&self, times: Labelled) -> Query<'_> {
        Query {
            reader: Reader::new(&self.state),
            moment: self.moment.clone(),
            choice: Choice::clone(&self.choice),
            times,
            zoneless: self.zoneless,
        }
    }

    /// Batches with at least the rows and the columns that are needed.
    pub fn pass(&self, narrowing: &Narrowing) -> Result<BatchStream> {
        let scan = self.narrowed(narrowing)?;
        let mut height = scan.height(MOST_CELLS);
        if let Some(limit) = narrowing.limit {
            height = height.min(limit.div_ceil(scan.width().max(1))).max(1);
        }
        Ok(scan.into_pass(0, height))
    }

    /// Small batches with all but its first so many times.
    pub fn trickle(&self, skipped_times: usize) -> BatchStream {
        self.clone()
            .into_pass(skipped_times, self.height(FEW_CELLS))
    }

    /// How many rows each time has.
    pub fn width(&self) -> usize {
        combinations::count(self.choice.across.values().map(Vec::len))
    }

    pub fn rows(&self) -> usize {
        self.times.len().saturating_mul(self.width())
    }

    /// How many times go into a batch of at most so many cells.
    fn height(&self, most_cells: usize) -> usize {
        let columns = 1 + self.choice.across.len() + self.choice.variables.len();
        let tile_side = self.state.tuning().tile_side;
        let rows = batch_rows(columns).max(self.width().saturating_mul(tile_side));
        let height = (rows.min(most_cells / columns) / self.width().max(1)).max(1);
        if height > tile_side {
            return height.min(tile_side * 2048) / tile_side * tile_side;
        }
        height
    }

    fn into_pass(self, first: usize, height: usize) -> BatchStream {
        let count = if self.width() == 0 {
            0
        } else {
            self.times.len()
        };
        let batch = move |start: usize| -> Result<RecordBatch> {
            let query = self.query(self.times.part(start..count.min(start + height)));
            match self.empty_cells_as_null {
                true => query.read_with_nulls()?.to_long(),
                false => query.read()?.to_long(),
            }
        };
        Box::new((first..count).step_by(height).map(batch))
    }

    /// The same scan without the labels and the variables that are not needed. It keeps all its axes,
    /// since each multiplies the rows.
    fn narrowed(&self, narrowing: &Narrowing) -> Result<Self> {
        let state = &self.moment.state;
        let condition = &narrowing.condition;
        let mut narrow = self.clone();
        narrow.empty_cells_as_null = narrowing.empty_cells_as_null;
        if condition.is_about(state.time.name()) {
            let mut all = self.query(Labelled::clone(&self.times));
            if let Some(allowed) = condition.allowed_of(state.time.name(), &all.time_labels()?) {
                retain(&mut all.times.labels, &allowed);
                retain(&mut all.times.slots, &allowed);
                narrow.times = all.times.into();
            }
        }
        let outline = self.query(Labelled::default());
        let choice = Arc::make_mut(&mut narrow.choice);
        for (number, positions) in &mut choice.across {
            let axis = outline.axis(*number)?;
            if let Some(allowed) = condition.allowed_of(&axis.name, &axis.labels) {
                retain(positions, &allowed);
            }
        }
        let is_needed = |at: &usize| narrowing.needs(state.variables[*at].name());
        choice.variables.retain(is_needed);
        Ok(narrow)
    }
}

fn retain<T>(items: &mut Vec<T>, is_kept: &[bool]) {
    let mut is_kept = is_kept.iter();
    items.retain(|_| is_kept.next() == Some(&true));
}
