//! How late, how often and by how much each symbol's values are revised.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, DurationNanosecondArray, Float64Array, Int64Array, RecordBatch};

use super::{Values, only_field};
use crate::columns::{BatchBuilder, float_at, holds_numbers};
use crate::series::column_names::SYMBOL;
use crate::series::query::reading::Reading;
use crate::series::query::symbols::Series;
use crate::{Result, machine};

/// Going through a symbol's history is at least as much work as handling this many values.
const SYMBOL_WORK: usize = 4096;

/// A row for each symbol that is known.
pub(in crate::series::query) fn summary(
    reading: Reading,
    mut series: Vec<Series>,
) -> Result<RecordBatch> {
    let field = only_field(reading, &series)?;
    if !holds_numbers(&field.ty) {
        return Err(invalid!(
            "column {:?} is {}, so its revisions have no size; name a column of numbers",
            field.name,
            field.ty
        ));
    }
    series.retain(|series| series.symbol.shown(reading.selection.before).is_some());
    let summarise = |series| Ok(Summary::of(&Values::read(reading, series, &field)?));
    let work = series.len() * SYMBOL_WORK;
    let all = machine::map(series.iter().collect(), work, summarise)?;

    let lengths = |length: fn(&Summary) -> Option<i64>| -> ArrayRef {
        Arc::new(DurationNanosecondArray::from_iter(all.iter().map(length)))
    };
    let means = |sum: fn(&Summary) -> f64| -> ArrayRef {
        let mean = |it: &Summary| (it.rows > 0).then(|| sum(it) / it.rows as f64);
        Arc::new(Float64Array::from_iter(all.iter().map(mean)))
    };
    let rows = Int64Array::from_iter_values(all.iter().map(|it| it.rows as i64));
    BatchBuilder::default()
        .texts(SYMBOL, series.iter().map(|series| &series.name))
        .with("rows", Arc::new(rows))
        .with("first_release_delay", lengths(|it| it.delay))
        .with("share_revised", means(|it| it.revised as f64))
        .with("mean_revision", means(|it| it.revisions))
        .with("mean_absolute_revision", means(|it| it.absolute_revisions))
        .with("time_to_settle", lengths(|it| it.time_to_settle))
        .finish()
}

#[derive(Debug, Default, PartialEq)]
struct Summary {
    /// Those that have had a value.
    rows: usize,
    /// The median of the times from a row's valid_time to its first value.
    delay: Option<i64>,
    /// The rows whose value has changed.
    revised: usize,
    /// The sum of each row's last value less its first.
    revisions: f64,
    absolute_revisions: f64,
    /// Among the revised rows, the median of the times from the first value to the last change.
    time_to_settle: Option<i64>,
}

impl Summary {
    fn of(values: &Values) -> Self {
        let mut summary = Self::default();
        let mut delays = Vec::new();
        let mut times_to_settle = Vec::new();
        for row in values.rows() {
            let valid_time = values.ids.ids().at(row.start).time;
            let mut known = known_values(values, row);
            let Some(first) = known.next() else {
                continue;
            };
            let mut last = first;
            for at in known {
                if !values.column.same(at, &values.column, last) {
                    last = at;
                }
            }
            delays.push(values.as_ofs[first].saturating_sub(valid_time));
            if last != first {
                let revision = float_at(&values.column, last) - float_at(&values.column, first);
                summary.revisions += revision;
                summary.absolute_revisions += revision.abs();
                times_to_settle.push(values.as_ofs[last].saturating_sub(values.as_ofs[first]));
            }
        }
        Self {
            rows: delays.len(),
            revised: times_to_settle.len(),
            delay: median(delays),
            time_to_settle: median(times_to_settle),
            ..summary
        }
    }
}

/// Those of a row's values that a read could give as a number.
fn known_values(values: &Values, row: Range<usize>) -> impl Iterator<Item = usize> {
    let end = row.end;
    row.filter(move |at| {
        let is_hidden = at + 1 < end && values.as_ofs[at + 1] == values.as_ofs[*at];
        !is_hidden && !values.column.is_null(*at) && !float_at(&values.column, *at).is_nan()
    })
}

fn median(mut all: Vec<i64>) -> Option<i64> {
    all.sort_unstable();
    let upper = *all.get(all.len() / 2)?;
    Some(all[(all.len() - 1) / 2].midpoint(upper))
}

#[cfg(test)]
mod tests {
    use vintagedb_format::{Column, ColumnType, IdList};

    use super::*;

    #[test]
    fn a_row_settles_at_its_last_change_even_if_that_restores_its_first_value() {
        let values = Values {
            ids: IdList::new(vec![0, 0, 0, 1, 1, 1, 2], Vec::new()),
            as_ofs: vec![10, 20, 30, 21, 31, 41, 52],
            column: Column::new(ColumnType::INT64, vec![5_u64, 7, 5, 4, 1, 1, 9]),
        };
        let expected = Summary {
            rows: 3,
            delay: Some(20),
            revised: 2,
            revisions: -3.0,
            absolute_revisions: 3.0,
            time_to_settle: Some(15),
        };
        assert_eq!(Summary::of(&values), expected);
    }
}
