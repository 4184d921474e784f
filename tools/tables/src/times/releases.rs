//! The release dates that a row of a file gives its columns.

use std::sync::Arc;

use arrow_array::LargeStringArray;
use vintagedb::Result;

use super::{Meaning, Times};
use crate::evidence::Evidence;
use crate::sheet::Column;
use crate::{Reading, Sheet};

/// The row of release dates as a sheet by itself, with only these columns.
fn release_row(sheet: &Sheet, columns: &[usize]) -> Result<Sheet> {
    let mut origin = sheet.origin().clone();
    let mut cells = Vec::new();
    for Column { name, release, .. } in columns.iter().map(|at| &sheet.columns[*at]) {
        let Some(release) = release else {
            return Err(sheet.complain("--as-of-row is for CSV and xlsx; leave it out"));
        };
        let Some(cell) = &release.cell else {
            return Err(sheet.complain(format!(
                "{} {} has no release date for column {name:?}; fill it in, \
                 or keep that column out of --columns",
                origin.unit, release.line
            )));
        };
        origin.lines = vec![release.line];
        let texts = LargeStringArray::from_iter_values([cell]);
        cells.push(Column::untyped(name.clone(), texts));
    }
    Ok(Sheet::of_origins(cells, vec![origin]))
}

impl Reading {
    /// The one release date of each of some columns. They are read together, as the cells of a
    /// column are, so that one can settle the order of day and month for all.
    pub(crate) fn releases(
        &self,
        sheet: &Sheet,
        columns: &[usize],
        meaning: Meaning,
    ) -> Result<Vec<Times>> {
        let mut row = release_row(sheet, columns)?;
        let mut evidence = Evidence::default();
        for at in 0..columns.len() {
            evidence.observe(&row, at, self);
        }
        let evidence = Arc::new(evidence);
        for column in &mut row.columns {
            column.evidence = evidence.clone();
        }
        (0..columns.len())
            .map(|at| self.times(&row, at, meaning))
            .collect()
    }
}
