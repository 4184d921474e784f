//! The rows that a read has found, and decoding them into columns.

use arrow_array::ArrayRef;
use vintagedb_format::{Column, ColumnBuilder, Field, Run};

use super::column_names::VALID_TIME;
use super::pages::{Origin, RowRef, RunSlice, Runs, slices_of, times_of};
use crate::columns::{BatchBuilder, time_array, to_arrow};
use crate::schema::SymbolId;
use crate::{Result, machine};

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
    slices: Vec<RunSlice>,
    len: usize,
    /// `None` where the rows are one whole run, whose times are decoded straight into the result.
    times: Option<Vec<i64>>,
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
            slices: slices_of(rows),
            len: rows.len(),
            times: Some(times_of(rows)),
            origins,
        }
    }

    /// All rows of one run. Without an origin they cannot say where they came from.
    pub fn whole_run(symbol: SymbolId, run: Run, origin: Option<Origin>) -> Self {
        let len = run.rows();
        let mut runs = Runs::default();
        let slices = vec![runs.add_whole(run)];
        let origins = Vec::from_iter(origin.map(|value| Repeated { value, rows: len }));
        Self {
            symbol,
            runs,
            slices,
            len,
            times: None,
            origins,
        }
    }

    /// One row of nulls, of no symbol and no vintage.
    pub fn one_absent() -> Self {
        Self::new(
            SymbolId::UNBORN,
            Runs::default(),
            &[RowRef::absent(0, Origin::NONE)],
        )
    }
}

/// The rows of a result, page after page.
#[derive(Default)]
pub(super) struct Selected(pub Vec<PageRows>);

impl Selected {
    fn len(&self) -> usize {
        self.0.iter().map(|page| page.len).sum()
    }

    pub fn times(&self) -> Result<Vec<i64>> {
        let mut all = machine::room(self.len())?;
        for page in &self.0 {
            match &page.times {
                Some(times) => all.extend_from_slice(times),
                None => all.extend(page.runs.times(&page.slices[0])?),
            }
        }
        Ok(all)
    }

    pub fn column(&self, field: &Field) -> Result<Column> {
        let room = machine::room(self.len() * field.ty.words_per_row())?;
        let mut out = ColumnBuilder::new(field.ty.clone(), room);
        for page in &self.0 {
            page.runs.gather(&page.slices, field, &mut out)?;
        }
        Ok(out.finish())
    }

    /// `valid_time`, and a column for each field.
    pub fn decode(&self, fields: &[Field]) -> Result<BatchBuilder> {
        let wanted: Vec<_> = [None].into_iter().chain(fields.iter().map(Some)).collect();
        // Decoding a value is a quarter of the work that other calls do for one.
        let work = self.len() * wanted.len() / 4;
        let arrays = machine::map(wanted, work, |field| self.array(field))?;
        let names = [VALID_TIME]
            .into_iter()
            .chain(fields.iter().map(|field| field.name.as_str()));
        let mut batch = BatchBuilder::default();
        for (name, array) in names.zip(arrays) {
            batch = batch.with(name, array);
        }
        Ok(batch)
    }

    /// The values of a field, or with `None` the valid_times.
    fn array(&self, field: Option<&Field>) -> Result<ArrayRef> {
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
    pub fn symbols(&self) -> impl Iterator<Item = Repeated<SymbolId>> {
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
