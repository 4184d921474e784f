//! What the rows of a set with a cutoff ask of each input: their hour and its lags, as known then.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use vintagedb::{JoinOptions, Match, Result};

use super::sources::{InputFrame, Stored};
use super::{FAR_LAGS, LAGS};
use crate::calendar::{Cutoff, HOUR, Hours};
use crate::columns::{instants, nullable_frame};

/// For each row in turn, a request for each of [`lags`].
pub(super) struct Requests {
    valid_times: ArrayRef,
    as_ofs: ArrayRef,
}

fn lags() -> impl Iterator<Item = usize> {
    (0..=LAGS).chain(FAR_LAGS)
}

/// The position of the request that a row makes for one of its lags.
pub(super) fn position(row: usize, lag: usize) -> usize {
    let earlier_lags = lags().take_while(|other| *other < lag).count();
    row * (1 + LAGS + FAR_LAGS.len()) + earlier_lags
}

impl Requests {
    pub fn new(hours: Hours, cutoff: &Cutoff) -> Self {
        let lagged = |hour: i64| lags().map(move |lag| hour - lag as i64 * HOUR);
        let known_at = |hour: i64| std::iter::repeat_n(cutoff.before(hour), lags().count());
        Self {
            valid_times: instants(hours.each().flat_map(lagged)),
            as_ofs: instants(hours.each().flat_map(known_at)),
        }
    }

    /// The answers of an input, if it is stored.
    pub fn answers(&self, input: &InputFrame) -> Result<Option<RecordBatch>> {
        let Some(Stored {
            library,
            symbol,
            options,
        }) = &input.stored
        else {
            return Ok(None);
        };
        let symbols = StringArray::new_repeated(symbol, self.as_ofs.len());
        let requests = nullable_frame(vec![
            ("symbol", Arc::new(symbols)),
            ("valid_time", self.valid_times.clone()),
            ("as_of", self.as_ofs.clone()),
        ])?;
        let held = input.columns.iter().copied();
        let held = held.filter(|name| input.frame.column_by_name(name).is_some());
        let read = options.clone().columns(held);
        let join = JoinOptions::new().matching(Match::Exact).read(read);
        library.asof_join(&requests, &join).map(Some)
    }
}
