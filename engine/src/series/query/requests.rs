//! What an as-of join is asked for.

use arrow_array::RecordBatch;
use arrow_buffer::ScalarBuffer;
use vintagedb_format::Column;

use crate::columns::instants;
use crate::schema::{LibraryEntry, Mode, Span};
use crate::series::column_names::{AS_OF, SYMBOL, VALID_TIME};
use crate::series::given_columns::named_column;
use crate::series::options::{JoinOptions, Match};
use crate::series::symbol_numbers::SymbolNumbers;
use crate::{Period, Result};

/// One request of a known symbol.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub as_of: i64,
    /// The valid_times that match, of which the last is best.
    pub span: Span,
    /// The slot of its keys, or 0 in a library without any.
    pub slot: u64,

    /// Its position among all requests.
    pub row: u32,
}

/// A caller's requests, checked.
pub(super) struct Requests {
    /// The symbols that they name, each once.
    pub symbols: Vec<String>,
    /// Each request's position in `symbols`.
    symbol_numbers: Vec<u64>,
    as_ofs: ScalarBuffer<i64>,
    valid_times: Option<ScalarBuffer<i64>>,
    /// A column for each key of the library.
    pub keys: Vec<(String, Column)>,
    matching: Match,
    /// How much older than asked a matched row may be.
    tolerance_nanos: u64,
}

impl Requests {
    pub fn from_batch(
        batch: &RecordBatch,
        library: &LibraryEntry,
        options: &JoinOptions,
    ) -> Result<Self> {
        let count = batch.num_rows();
        if u32::try_from(count).is_err() {
            return Err(invalid!(
                "a join is limited to {} requests; join in parts",
                u32::MAX
            ));
        }
        let mut symbols = SymbolNumbers::default();
        let symbol_numbers = symbols.number_rows(&[(SYMBOL, needed(batch, SYMBOL)?)], count)?;
        let as_ofs = instants(&needed(batch, AS_OF)?, AS_OF, Period::as_of)?;
        let mut valid_times = None;
        let mut matching = Match::Backward;
        if let Some(array) = batch.column_by_name(VALID_TIME) {
            let column = named_column(VALID_TIME, array)?;
            valid_times = Some(instants(&column, VALID_TIME, Period::start)?);
            matching = options.matching.unwrap_or(match library.mode {
                Mode::Events => Match::Backward,
                _ => Match::Exact,
            });
        }
        let keys = library.keys.iter().map(|key| key_column(batch, key));
        check_options(options, matching)?;
        Ok(Self {
            symbols: symbols.names,
            symbol_numbers,
            as_ofs,
            valid_times,
            keys: keys.collect::<Result<_>>()?,
            matching,
            tolerance_nanos: tolerance_nanos(options, matching),
        })
    }

    pub fn len(&self) -> usize {
        self.as_ofs.len()
    }

    pub fn last_as_of(&self) -> Option<i64> {
        self.as_ofs.iter().copied().max()
    }

    /// What the result calls a matched row's own time. An exact match needs no such column.
    pub fn matched_time_name(&self) -> Option<&'static str> {
        match self.matching {
            Match::Exact => None,
            Match::Backward if self.valid_times.is_some() => Some("matched_valid_time"),
            Match::Backward => Some(VALID_TIME),
        }
    }

    /// The requests of each symbol, which can match only the valid_times in `limit`.
    pub fn by_symbol(&self, limit: Span) -> Vec<Vec<Request>> {
        let mut by_symbol = vec![Vec::new(); self.symbols.len()];
        let asked_times = self.valid_times.as_ref().unwrap_or(&self.as_ofs);
        for (row, time) in asked_times.iter().enumerate() {
            let oldest = time.saturating_sub_unsigned(self.tolerance_nanos);
            let span = Span::of_times(limit.first.time.max(oldest), limit.last.time.min(*time));
            by_symbol[self.symbol_numbers[row] as usize].push(Request {
                as_of: self.as_ofs[row],
                span,
                slot: 0,
                row: row as u32,
            });
        }
        by_symbol
    }
}

fn needed(batch: &RecordBatch, name: &str) -> Result<Column> {
    match batch.column_by_name(name) {
        Some(array) => named_column(name, array),
        None => Err(invalid!(
            "the requests have no column {name:?}; they need \"symbol\", \"as_of\" and optionally \
             \"valid_time\""
        )),
    }
}

fn key_column(batch: &RecordBatch, key: &str) -> Result<(String, Column)> {
    match batch.column_by_name(key) {
        Some(array) => Ok((key.into(), named_column(key, array)?)),
        None => Err(invalid!(
            "the requests have no column {key:?}; it is a key, so each request needs it"
        )),
    }
}

fn check_options(options: &JoinOptions, matching: Match) -> Result<()> {
    let reads_ahead = options
        .read
        .as_ref()
        .is_some_and(|read| read.ahead.is_some());
    if reads_ahead || (options.tolerance.is_some() && matching == Match::Exact) {
        return Err(invalid!(
            "a join takes no `ahead`, and a tolerance only where it matches backward; leave it out"
        ));
    }
    Ok(())
}

fn tolerance_nanos(options: &JoinOptions, matching: Match) -> u64 {
    match (options.tolerance, matching) {
        (Some(tolerance), _) => tolerance.as_nanos().try_into().unwrap_or(u64::MAX),
        (None, Match::Backward) => u64::MAX,
        (None, Match::Exact) => 0,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::columns::BatchBuilder;

    fn library() -> LibraryEntry {
        LibraryEntry {
            name: "prices".into(),
            id: Default::default(),
            mode: Mode::Merge,
            keys: Vec::new(),
            is_table: false,
        }
    }

    fn without_valid_time() -> BatchBuilder {
        BatchBuilder::default()
            .texts(SYMBOL, ["a", "b", "a"])
            .times(AS_OF, [10_i64, 20, 30])
    }

    #[test]
    fn without_valid_time_a_request_looks_back_from_its_as_of() {
        let batch = without_valid_time().finish().unwrap();
        let options = JoinOptions::new().tolerance(Duration::from_nanos(5));
        let requests = Requests::from_batch(&batch, &library(), &options).unwrap();
        assert_eq!(requests.matched_time_name(), Some(VALID_TIME));

        let by_symbol = requests.by_symbol(Span::of_times(7, 99));
        let of_a = by_symbol[0]
            .iter()
            .map(|request| (request.row, request.span.first.time, request.span.last.time));
        assert_eq!(Vec::from_iter(of_a), [(0, 7, 10), (2, 25, 30)]);
    }

    #[test]
    fn an_exact_match_takes_no_tolerance() {
        let batch = without_valid_time()
            .times(VALID_TIME, [1_i64, 2, 3])
            .finish()
            .unwrap();
        let requests = Requests::from_batch(&batch, &library(), &JoinOptions::new()).unwrap();
        assert_eq!(
            requests.by_symbol(Span::ALL)[1][0].span,
            Span::of_times(2, 2)
        );

        let options = JoinOptions::new().tolerance(Duration::from_nanos(5));
        assert!(Requests::from_batch(&batch, &library(), &options).is_err());
    }
}
