//! One column by valid_time and as_of, each cell as it was known then.

use arrow_array::{RecordBatch, UInt64Array};
use arrow_select::take::take;

use super::{Values, only_field};
use crate::columns::{BatchBuilder, to_arrow};
use crate::series::column_names::VALID_TIME;
use crate::series::query::keyed::{KeyColumns, key_fields};
use crate::series::query::reading::Reading;
use crate::series::query::symbols::Series;
use crate::{Result, Time, interrupt};

const MOST_CELLS: usize = 1 << 27;
const MOST_AS_OFS: usize = 100_000;

/// `valid_time`, the keys, and a column for each as_of at which a chosen row changed.
pub(in crate::series::query) fn triangle(reading: Reading, series: Series) -> Result<RecordBatch> {
    let series = [series];
    let values = Values::read(reading, &series[0], &only_field(reading, &series)?)?;
    let rows: Vec<_> = values.rows().collect();
    let mut as_ofs = values.as_ofs.clone();
    as_ofs.sort_unstable();
    as_ofs.dedup();
    check_size(rows.len(), as_ofs.len())?;

    let ids = rows.iter().map(|row| values.ids.ids().at(row.start));
    let mut batch = BatchBuilder::default().times(VALID_TIME, ids.clone().map(|id| id.time));
    let all = to_arrow(&values.column)?;
    // For each row, where its values that are not yet known begin.
    let mut unknown: Vec<usize> = rows.iter().map(|row| row.start).collect();
    for as_of in &as_ofs {
        interrupt::check()?;
        let known = rows.iter().zip(&mut unknown).map(|(row, next)| {
            while *next < row.end && values.as_ofs[*next] <= *as_of {
                *next += 1;
            }
            (*next > row.start).then(|| *next as u64 - 1)
        });
        let cells = take(&all, &UInt64Array::from_iter(known), None)?;
        batch = batch.with(&Time::from_nanos(*as_of).to_string(), cells);
    }
    let keys = key_fields(&series)?;
    if !keys.is_empty() {
        let ids = std::iter::once((series[0].symbol.id, Ok(ids.collect())));
        batch = KeyColumns::new(&keys, &series, ids)?.added_to(batch, as_ofs.len())?;
    }
    batch.finish()
}

fn check_size(rows: usize, as_ofs: usize) -> Result<()> {
    if as_ofs <= MOST_AS_OFS && rows.saturating_mul(as_ofs) <= MOST_CELLS {
        return Ok(());
    }
    Err(invalid!(
        "this triangle would have {rows} rows by {as_ofs} as_ofs, and one is limited to \
         {MOST_CELLS} cells and {MOST_AS_OFS} as_ofs; choose a shorter range, or read the history"
    ))
}
