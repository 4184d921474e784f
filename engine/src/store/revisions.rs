//! The reads of a library that follow its values from vintage to vintage.

use std::collections::BTreeSet;

use arrow_array::RecordBatch;

use super::Library;
use crate::features::with_lags;
use crate::series::{ReadOptions, ReleaseOptions, Replay, ReplayOptions};
use crate::{Result, Time};

impl Library {
    /// Some symbols, or all with `None`, as [`Self::read_many`] gives them at each of some rising
    /// times. Each step reads only what has changed since the one before.
    pub fn replay(
        &self,
        times: &[Time],
        symbols: Option<&[&str]>,
        options: &ReplayOptions,
    ) -> Result<Replay> {
        let read = options.read.clone().unwrap_or_default();
        self.query(&read, |query| query.replay(times, symbols, options))
    }

    /// One column by valid_time and as_of, each cell as it was known then.
    ///
    /// The options' `columns` name it, unless the symbol has only one. The result has `valid_time`,
    /// any keys, and a column for each as_of at which one of its rows changed, named as that
    /// [`Time`] is displayed.
    pub fn triangle(&self, symbol: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.query(options, |query| query.triangle(symbol))
    }

    /// Each row at the nth stored vintage that states it, changed or not.
    ///
    /// For each column and lag it adds `NAME_lag1` and so on, from the series as known at that
    /// vintage. Growth from those is the growth that was published.
    pub fn release(&self, symbol: &str, options: &ReleaseOptions) -> Result<RecordBatch> {
        let n = options.n.unwrap_or(1);
        let lags = options.lags.as_deref().unwrap_or(&[1]);
        if n == 0 || lags.contains(&0) {
            return Err(invalid!(
                "releases and lags are counted from 1; give 1 or more"
            ));
        }
        if lags.len() > BTreeSet::from_iter(lags).len() {
            return Err(invalid!("a lag is given twice; give each once"));
        }
        let read = options.read.clone().unwrap_or_default();
        self.query(&read.clone().provenance(true), |query| {
            let rows = query.nth_release(symbol, n)?;
            with_lags(&query, symbol, &rows, lags, &read)
        })
    }

    /// For each of some symbols, or of all with `None`, how one column of numbers is revised.
    ///
    /// The options' `columns` name it, unless there is only one. The result has these columns:
    ///
    /// - `symbol`, and the number of its `rows` that have had a value.
    /// - `first_release_delay`: the median time from a row's valid_time to its first value.
    /// - `share_revised`: the share of the rows whose value has changed.
    /// - `mean_revision` and `mean_absolute_revision`: of each row's last value less its first.
    /// - `time_to_settle`: among the revised rows, the median time from the first value to the last
    ///   change.
    pub fn revision_summary(
        &self,
        symbols: Option<&[&str]>,
        options: &ReadOptions,
    ) -> Result<RecordBatch> {
        self.query(options, |query| query.revision_summary(symbols))
    }
}
