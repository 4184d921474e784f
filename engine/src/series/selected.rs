//! The rows that a read has found, and decoding them into columns.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_buffer::ScalarBuffer;
use vintagedb_format::{Column, ColumnBuilder, Field, IdList, RowId, Run};

use super::column_names::VALID_TIME;
use super::origin::Origin;
use super::pages::{RowRef, RunSlice, RunStretch, Runs, ids_of, slices_of};
use crate::columns::{BatchBuilder, time_array, to_arrow};
use crate::schema::SymbolId;
use crate::{Result, machine, work};

/// Finding a column in a page is about as much work as handling this many values.
const PAGE_WORK: usize = 16;

/// Decoded rows, such as every release of a page.
pub(crate) struct Block {
    pub times: ScalarBuffer<i64>,
    pub columns: Vec<Column>,
}

/// A value that some neighbouring rows share.
#[derive(Clone, Copy)]
pub(super) struct Repeated<T> {
    pub value: T,
    pub rows: usize,
}

/// Rows of one page, found but not yet decoded.
pub(super) struct PageRows {
    pub symbol: SymbolId,
    runs: Runs,
    /// Where the rows are decoded already, their block and its columns, in place of the runs.
    decoded: Option<(Arc<[Field]>, Arc<Block>)>,
    slices: Vec<RunSlice>,
    len: usize,
    /// `None` where the rows are one whole run, whose ids are decoded only when they are needed.
    ids: Option<IdList>,
    pub origins: Vec<Repeated<Origin>>,
}

impl PageRows {
    pub fn new(symbol: SymbolId, runs: Runs, rows: &[RowRef]) -> Self {
        let origins = rows
            .chunk_by(|row, next| row.origin == next.origin)
            .map(|same| Repeated {
                value: same[0].origin,
                rows: same.len(),
            })
            .collect();
        Self {
            symbol,
            runs,
            decoded: None,
            slices: slices_of(rows),
            len: rows.len(),
            ids: Some(ids_of(rows)),
            origins,
        }
    }

    /// Rows that point into a block with these columns.
    pub fn of_block(
        symbol: SymbolId,
        fields: Arc<[Field]>,
        block: Arc<Block>,
        rows: &[RowRef],
    ) -> Self {
        Self {
            decoded: Some((fields, block)),
            ..Self::new(symbol, Runs::default(), rows)
        }
    }

    /// Adds its values of one column.
    fn gather(&self, field: &Field, out: &mut ColumnBuilder) -> Result<()> {
        let Some((fields, block)) = &self.decoded else {
            return self.runs.gather(&self.slices, field, out);
        };
        let Some(position) = fields.iter().position(|own| own.name == field.name) else {
            out.push_nulls(self.len);
            return Ok(());
        };
        let push = |slice: &RunSlice| slice.push_from(&block.columns[position], field, out);
        self.slices.iter().try_for_each(push)
    }

    /// All rows of one run. Without an origin they cannot say where they came from.
    pub fn whole_run(symbol: SymbolId, run: Run, origin: Option<Origin>) -> Self {
        let len = run.rows();
        let mut runs = Runs::default();
        let slices = vec![runs.add_slice(run, 0..len)];
        let origins = Vec::from_iter(origin.map(|value| Repeated { value, rows: len }));
        Self {
            symbol,
            runs,
            decoded: None,
            slices,
            len,
            ids: None,
            origins,
        }
    }

    /// Rows that cannot say where they came from.
    pub fn of_stretch(symbol: SymbolId, RunStretch { run, rows, ids }: RunStretch) -> Self {
        let mut runs = Runs::default();
        let slices = Vec::from_iter((!rows.is_empty()).then(|| runs.add_slice(run, rows)));
        Self {
            symbol,
            runs,
            decoded: None,
            slices,
            len: ids.len(),
            ids: Some(ids),
            origins: Vec::new(),
        }
    }

    /// One row of nulls, of no symbol and no vintage.
    pub fn one_absent() -> Self {
        Self::new(
            SymbolId::UNBORN,
            Runs::default(),
            &[RowRef::absent(RowId::first_at(0), Origin::NONE)],
        )
    }
}

/// The rows of a result, page after page.
#[derive(Default)]
pub(super) struct Selected(pub Vec<PageRows>);

impl Selected {
    pub fn len(&self) -> usize {
        self.0.iter().map(|page| page.len).sum()
    }

    pub fn times(&self) -> Result<Vec<i64>> {
        let mut all = machine::room(self.len())?;
        for page in &self.0 {
            match &page.ids {
                Some(ids) => all.extend_from_slice(ids.ids().times()),
                None => all.extend(page.runs.run(&page.slices[0]).times()?),
            }
        }
        Ok(all)
    }

    pub fn ids(&self) -> Result<IdList> {
        ids_of_pages(&self.0)
    }

    /// The ids of each symbol in turn.
    pub fn ids_by_symbol(&self) -> impl Iterator<Item = (SymbolId, Result<IdList>)> {
        let by_symbol = self.0.chunk_by(|page, next| page.symbol == next.symbol);
        by_symbol.map(|pages| (pages[0].symbol, ids_of_pages(pages)))
    }

    pub fn column(&self, field: &Field) -> Result<Column> {
        let room = machine::room(self.len() * field.ty.words_per_row())?;
        let mut out = ColumnBuilder::new(field.ty.clone(), room);
        for page in &self.0 {
            page.gather(field, &mut out)?;
        }
        Ok(out.finish())
    }

    /// `valid_time` if the rows have one, and a column for each field.
    pub fn decode(&self, has_times: bool, fields: &[Field]) -> Result<BatchBuilder> {
        let times = has_times.then_some(None);
        let wanted: Vec<_> = times.into_iter().chain(fields.iter().map(Some)).collect();
        // Decoding a value is a quarter of the work that other calls do for one.
        let work = (self.len() / 4 + self.0.len() * PAGE_WORK) * wanted.len();
        let arrays = machine::map(wanted.clone(), work, |field| self.array(field))?;
        let names = wanted
            .iter()
            .map(|field| field.map_or(VALID_TIME, |field| &field.name));
        let mut batch = BatchBuilder::default();
        for (name, array) in names.zip(arrays) {
            batch = batch.with(name, array);
        }
        Ok(batch)
    }

    /// The values of a field, or with `None` the valid_times.
    fn array(&self, field: Option<&Field>) -> Result<ArrayRef> {
        work::count_pages(self.0.len());
        match field {
            Some(field) => to_arrow(&self.column(field)?),
            None => Ok(time_array(self.times()?.into(), None)),
        }
    }

    /// For each row, whether it is absent.
    pub fn absences(&self) -> impl Iterator<Item = bool> {
        self.0
            .iter()
            .flat_map(|page| &page.slices)
            .flat_map(RunSlice::absences)
    }

    /// Each row's symbol.
    pub fn symbols(&self) -> impl Iterator<Item = Repeated<SymbolId>> + Clone {
        self.0.iter().map(|page| Repeated {
            value: page.symbol,
            rows: page.len,
        })
    }

    /// For each row, whether the vintage that gave it is reconstructed.
    pub fn reconstructions(&self) -> impl Iterator<Item = bool> {
        let origins = self.0.iter().flat_map(|page| &page.origins);
        origins.flat_map(|same| std::iter::repeat_n(same.value.is_reconstructed(), same.rows))
    }
}

fn ids_of_pages(pages: &[PageRows]) -> Result<IdList> {
    let rows = pages.iter().map(|page| page.len).sum();
    let mut all = IdList::new(machine::room(rows)?, Vec::new());
    for page in pages {
        match &page.ids {
            Some(ids) => all.extend(ids.ids()),
            None => all.extend(page.runs.run(&page.slices[0]).ids()?.ids()),
        }
    }
    Ok(all)
}
