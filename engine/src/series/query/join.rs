//! The as-of join: for each request, the row as known at that request's own as_of.

use std::collections::HashSet;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_select::take::take;
use vintagedb_format::Column;

use super::fields::Showing;
use super::reading::Reading;
use super::symbols::Series;
use crate::columns::{BatchBuilder, named_columns, time_array};
use crate::schema::{LibraryEntry, Mode, Span};
use crate::series::column_names::{AS_OF, VALID_TIME};
use crate::series::cursor::HISTORY_WORK;
use crate::series::options::{JoinOptions, Match, OnMissing};
use crate::series::requests::Requests;
use crate::series::selected::{PageRows, Selected};
use crate::series::sweep::{Ask, Reach, Sweep};
use crate::{Result, machine};

/// One join, checked.
pub(super) struct Join<'a> {
    requests: Requests<'a>,
    /// A column for each key of the library.
    keys: Vec<(String, Column)>,
    matching: Match,
    reach: Reach,
    missing: OnMissing,
}

impl<'a> Join<'a> {
    pub fn new(
        batch: &'a RecordBatch,
        library: &LibraryEntry,
        options: &JoinOptions,
    ) -> Result<Self> {
        let requests = Requests::from_batch(batch, options.ahead.as_ref())?;
        let matching = match (requests.has(VALID_TIME), library.mode) {
            (false, _) => Match::Backward,
            (true, Mode::Events) => options.matching.unwrap_or(Match::Backward),
            (true, _) => options.matching.unwrap_or(Match::Exact),
        };
        let key_column = |key: &String| match requests.column(key)? {
            Some(column) => Ok((key.clone(), column)),
            None => Err(invalid!(
                "the requests have no column {key:?}; it is a key, so each request needs it"
            )),
        };
        Ok(Self {
            keys: library.keys.iter().map(key_column).collect::<Result<_>>()?,
            reach: Reach {
                rows: 1,
                tolerance: matching.tolerance_nanos(options.tolerance)?,
                window: 0,
            },
            missing: options.missing.unwrap_or(OnMissing::Error),
            matching,
            requests,
        })
    }

    /// Finds the row that answers each request.
    pub fn matches(&self, reading: Reading, library: &LibraryEntry) -> Result<Matches> {
        reading.refuse_ahead_and_stated()?;
        let (mut series, rows) = self.asked_series(reading, library)?;
        // Without any, the result still has the columns of all symbols.
        if series.is_empty() {
            series = reading.many_series(library, None)?;
        }
        let reading = reading.known_by(self.requests.last_as_of());
        let fields = reading.fields(&series, Showing::Ever)?;

        let tasks = series.iter().zip(rows).collect();
        let work = self.requests.len() * HISTORY_WORK;
        let matched = machine::map(tasks, work, |(series, rows)| {
            self.match_symbol(reading, series, &rows)
        })?;
        let row_of_request = row_of_each_request(&matched, self.requests.len());
        let pages = matched.into_iter().flat_map(|symbol| symbol.pages);
        let selected = Selected(pages.chain([PageRows::one_absent()]).collect());
        let found = reading.finish(selected.decode(true, &fields)?, &selected)?;
        Ok(Matches {
            found,
            selected,
            row_of_request,
            time_name: self.matched_time_name(),
        })
    }

    /// The symbols that are asked for and not missing, and the rows of each one's requests.
    fn asked_series(
        &self,
        reading: Reading,
        library: &LibraryEntry,
    ) -> Result<(Vec<Series>, Vec<Vec<usize>>)> {
        let mut asked = Vec::new();
        let names = self.requests.symbols.iter();
        for (name, rows) in names.zip(self.requests.rows_by_symbol()) {
            let series = match self.missing {
                OnMissing::Error => Some(reading.series(library, name)?),
                OnMissing::Null => reading.find_series(library, name)?,
            };
            asked.extend(series.map(|series| (series, rows)));
        }
        Ok(asked.into_iter().unzip())
    }

    /// What the result calls a matched row's own time. An exact match needs no such column.
    fn matched_time_name(&self) -> Option<&'static str> {
        match self.matching {
            Match::Exact => None,
            Match::Backward if self.requests.has(VALID_TIME) => Some("matched_valid_time"),
            Match::Backward => Some(VALID_TIME),
        }
    }

    /// The questions of some requests, each with its request, without those whose keys cannot match.
    fn asks(&self, reading: Reading, series: &Series, rows: &[usize]) -> Result<Vec<(Ask, u32)>> {
        let slots = series.slots(reading.reader, &self.keys, rows)?;
        let ask = |(row, slot): (&usize, Option<u64>)| {
            let ask = Ask {
                as_of: self.requests.as_ofs[*row],
                slot: slot?,
                time: self.requests.times[*row],
            };
            Some((ask, *row as u32))
        };
        let mut asks: Vec<_> = rows.iter().zip(slots).filter_map(ask).collect();
        asks.sort_unstable_by_key(|(ask, _)| ask.as_of);
        Ok(asks)
    }

    /// One pass over a symbol's requests in as_of order.
    fn match_symbol(
        &self,
        reading: Reading,
        series: &Series,
        rows: &[usize],
    ) -> Result<SymbolMatches> {
        let asks = self.asks(reading, series, rows)?;
        let reached = |(ask, _): &(Ask, u32)| {
            Span::of_times(self.reach.earliest(ask.time), ask.time).within(reading.selection.span)
        };
        let (Some(span), Some((last, _))) = (Span::around(asks.iter().map(reached)), asks.last())
        else {
            return Ok(SymbolMatches::default());
        };
        let mut sweep = Sweep::new(series.pages(reading, span, last.as_of)?);
        let mut matched = vec![Vec::new(); sweep.len()];
        let mut requests = matched.clone();
        for (ask, request) in asks {
            sweep.look_back(reading.reader, ask, self.reach)?;
            let tail = sweep.tail(ask);
            if tail.last_time() >= Some(self.reach.earliest(ask.time)) {
                let newest = tail.pick(tail.len() - 1);
                matched[newest.block].push(newest.row as u32);
                requests[newest.block].push(request);
            }
        }
        Ok(SymbolMatches {
            pages: sweep.into_rows(&matched),
            requests: requests.concat(),
        })
    }
}

/// Each request's position among the matched rows. Those without a match take the one after the
/// last.
fn row_of_each_request(symbols: &[SymbolMatches], requests: usize) -> UInt32Array {
    let matched: usize = symbols.iter().map(|symbol| symbol.requests.len()).sum();
    let mut rows = vec![matched as u32; requests];
    for (request, row) in symbols.iter().flat_map(|symbol| &symbol.requests).zip(0..) {
        rows[*request as usize] = row;
    }
    rows.into()
}

/// The rows of one symbol that have matched, and the request of each.
#[derive(Default)]
struct SymbolMatches {
    pages: Vec<PageRows>,
    requests: Vec<u32>,
}

/// The matched rows, and one last row of nulls for the requests without a match.
pub(super) struct Matches {
    found: RecordBatch,
    /// The rows behind `found`.
    selected: Selected,
    row_of_request: UInt32Array,
    /// What the result calls the matched rows' times, if it has them.
    time_name: Option<&'static str>,
}

impl Matches {
    /// The requests' own columns, and then each one's match.
    pub fn appended_to(&self, requests: &RecordBatch) -> Result<RecordBatch> {
        let mut batch = BatchBuilder::default();
        let mut taken = HashSet::new();
        for (name, array) in named_columns(requests) {
            taken.insert(name);
            batch = batch.with(name, array.clone());
        }
        for (name, array) in named_columns(&self.found) {
            let (name, array) = match (name, self.time_name) {
                (VALID_TIME, None) => continue,
                (VALID_TIME, Some(name)) => (name, self.matched_times()?),
                (AS_OF, _) => ("vintage_as_of", array.clone()),
                _ => (name, array.clone()),
            };
            if !taken.insert(name) {
                return Err(invalid!(
                    "the requests and the result both have a column {name:?}; rename it in the \
                     requests, or choose other columns"
                ));
            }
            batch = batch.with(name, take(&array, &self.row_of_request, None)?);
        }
        batch.finish()
    }

    /// The rows' times, with a null for the row of nulls.
    fn matched_times(&self) -> Result<ArrayRef> {
        let is_present = self.selected.absences().map(|is_absent| !is_absent);
        Ok(time_array(
            self.selected.times()?.into(),
            Some(is_present.collect()),
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_without_a_match_share_the_row_after_the_last() {
        let page = |requests: &[u32]| SymbolMatches {
            pages: Vec::new(),
            requests: requests.to_vec(),
        };
        let rows = row_of_each_request(&[page(&[3, 0]), page(&[2])], 5);
        assert_eq!(rows.values()[..], [1, 3, 2, 0, 3]);
    }
}
