//! Requests that the engine makes for its callers.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_select::take::take;

use super::feature::{Feature, FeatureOptions};
use crate::columns::{
    BatchBuilder, from_arrow, instants, named_columns, repeated_texts, time_array,
};
use crate::schema::LibraryEntry;
use crate::series::{AS_OF, PROVENANCE, Query, SYMBOL, VALID_TIME, check_count};
use crate::{Period, ReadOptions, Result, Time};

/// A request for every pair of a time and a symbol, time by time. The times are valid_times where
/// the options make the as_ofs, and otherwise as_ofs.
pub fn every_pair(
    times: &ArrayRef,
    symbols: &ArrayRef,
    options: &FeatureOptions,
) -> Result<RecordBatch> {
    check_count(times.len().saturating_mul(symbols.len()))?;
    let (name, meaning): (_, fn(Period) -> Time) = match options.ahead {
        Some(_) => (VALID_TIME, Period::start),
        None => (AS_OF, Period::as_of),
    };
    let times = instants(&from_arrow(times)?, "times", meaning)?;
    let each_time = times
        .iter()
        .map(|time| std::iter::repeat_n(*time, symbols.len()));
    let each_symbol = times.iter().flat_map(|_| 0..symbols.len() as u32);
    BatchBuilder::default()
        .with(name, time_array(each_time.flatten().collect(), None))
        .with(
            SYMBOL,
            take(symbols, &UInt32Array::from_iter_values(each_symbol), None)?,
        )
        .finish()
}

/// A symbol's rows, which end with their provenance. For each lag, it adds each column's value so
/// many rows earlier, in the series as known at the row's own as_of.
pub(crate) fn with_lags(
    query: &Query,
    symbol: &str,
    rows: &RecordBatch,
    lags: &[usize],
    read: &ReadOptions,
) -> Result<RecordBatch> {
    let library = query.library();
    let columns: Vec<_> = named_columns(rows).collect();
    let (own, provenance) = columns.split_at(columns.len() - PROVENANCE.len());
    let lagged = lagged_columns(library, own.iter().map(|(name, _)| *name), lags);

    let mut result = BatchBuilder::default();
    for (name, array) in own {
        result = result.with(name, Arc::clone(array));
    }
    if !lagged.is_empty() {
        let requests = requests_for_rows(library, symbol, rows)?;
        let values = lagged_values(query, &requests, &lagged, read)?;
        for Lagged { name, .. } in &lagged {
            if result.has(name) {
                return Err(invalid!(
                    "the lag {name:?} has the name of a column; choose other columns or lags"
                ));
            }
            result = result.with(name, values[name.as_str()].clone());
        }
    }
    for (name, array) in provenance.iter().filter(|_| read.provenance) {
        result = result.with(name, Arc::clone(array));
    }
    result.finish()
}

/// A column that a lag adds.
struct Lagged {
    name: String,
    feature: Feature,
}

/// Whether a column says which row it is, and holds no values.
fn is_label(library: &LibraryEntry, column: &str) -> bool {
    column == VALID_TIME || library.keys.iter().any(|key| key == column)
}

/// Each lag of each column that holds values.
fn lagged_columns<'a>(
    library: &LibraryEntry,
    columns: impl Iterator<Item = &'a str>,
    lags: &[usize],
) -> Vec<Lagged> {
    let mut lagged = Vec::new();
    for column in columns.filter(|column| !is_label(library, column)) {
        lagged.extend(lags.iter().map(|lag| Lagged {
            name: format!("{column}_lag{lag}"),
            feature: Feature::new(&library.name, column).lag(*lag),
        }));
    }
    lagged
}

/// A request for each of a symbol's rows, at its own as_of.
fn requests_for_rows(
    library: &LibraryEntry,
    symbol: &str,
    rows: &RecordBatch,
) -> Result<RecordBatch> {
    let symbols = repeated_texts(std::iter::once((symbol, rows.num_rows())), None)?;
    let mut requests = BatchBuilder::default().with(SYMBOL, symbols);
    for (name, array) in named_columns(rows) {
        if is_label(library, name) || name == AS_OF {
            requests = requests.with(name, Arc::clone(array));
        }
    }
    requests.finish()
}

/// The lagged columns for some requests, from what a read can see.
fn lagged_values(
    query: &Query,
    requests: &RecordBatch,
    lagged: &[Lagged],
    read: &ReadOptions,
) -> Result<RecordBatch> {
    let features = Vec::from_iter(lagged.iter().map(|it| (it.name.as_str(), &it.feature)));
    let mut options = FeatureOptions::new().exclude_reconstructed(read.exclude_reconstructed);
    options.as_of = read.as_of;
    let matrix = super::matrix(
        query.state(),
        query.vantage(),
        requests,
        &features,
        &options,
    )?;
    Ok(matrix.batch)
}
