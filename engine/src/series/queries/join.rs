//! The as-of join: for each request, the row as known at that request's own as_of.

use std::collections::HashSet;
use std::time::Duration;

use arrow_array::{RecordBatch, UInt32Array};
use arrow_select::take::take;

use super::Revision;
use crate::columns::{Table, from_arrow, instants, time_array};
use crate::series::frame::{PROVENANCE, SYMBOL, VALID_TIME};
use crate::series::load::Symbols;
use crate::series::pages::state::{Cell, Origin, Runs};
use crate::series::read::{Part, Selected, Selection, Series};
use crate::series::result_fields::Showing;
use crate::series::{Library, Place, ReadOptions};
use crate::view::View;
use crate::{Error, Period, Result, machine};

/// Which row answers a request's valid_time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Match {
    /// The row of that very valid_time.
    Exact,
    /// The newest row at or before it.
    Backward,
}

impl std::str::FromStr for Match {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_lowercase().as_str() {
            "exact" => Ok(Self::Exact),
            "backward" => Ok(Self::Backward),
            _ => Err(invalid!("{text:?} is not a way to match; use exact or backward")),
        }
    }
}

options! {
    /// How [`Library::asof_join`] matches rows.
    JoinOptions {
        /// The default is exact. Requests without valid_time always match backward, from their as_of.
        matching: Option<Match>,
        /// How much older than asked a row that is matched backward may be.
        tolerance: Option<Duration>,
        /// The columns, the commit, provenance, and whether reconstructed vintages count. An as_of or a
        /// range here limits what any request can match.
        read: Option<ReadOptions>,
    }
}

#[derive(Clone, Copy)]
struct Request {
    as_of: i64,
    /// The valid_times that match, of which the last is best.
    earliest: i64,
    latest: i64,
    row: u32,
}

/// A page whose changes are laid over each other as the requests' as_of rises.
struct Replay {
    pending: std::iter::Peekable<std::vec::IntoIter<Revision>>,
    runs: Runs,
    cells: Vec<Cell>,
    /// The requests that it has answered, each with its row.
    matches: Vec<(Cell, u32)>,
}

impl View {
    /// One pass over a symbol's requests in as_of order. Returns the matched rows, each part with its requests.
    fn join_symbol(
        &self,
        series: &Series,
        selection: &Selection,
        mut requests: Vec<Request>,
    ) -> Result<Vec<(Part, Vec<u32>)>> {
        requests.sort_unstable_by_key(|request| request.as_of);
        let before = selection.before.min(requests.last().map_or(Place::FIRST, |last| Place::after(last.as_of)));
        let pages = self.pages(series.symbol.id, selection.first, selection.last)?;
        let mut replays: Vec<Option<Replay>> = pages.iter().map(|_| None).collect();
        for Request { as_of, earliest, latest, row } in requests {
            let reach = pages.partition_point(|(_, page)| page.span.is_some_and(|span| span.0 <= latest));
            for at in (0..reach).rev().take_while(|at| pages[*at].1.span.is_some_and(|span| earliest <= span.1)) {
                let replay = match &mut replays[at] {
                    Some(replay) => replay,
                    unopened => {
                        let (revisions, runs) =
                            self.revisions(series, pages[at].0, &Selection { before, ..*selection })?;
                        unopened.insert(Replay {
                            pending: revisions.into_iter().peekable(),
                            runs,
                            cells: Vec::new(),
                            matches: Vec::new(),
                        })
                    }
                };
                while let Some(revision) = replay.pending.next_if(|revision| revision.as_of <= as_of) {
                    revision.change.lay_over(&mut replay.cells);
                }
                if let Some(cell) = replay.cells[..replay.cells.partition_point(|cell| cell.time <= latest)].last() {
                    replay.matches.extend((earliest <= cell.time).then_some((*cell, row)));
                    break;
                }
            }
        }
        let part = |Replay { runs, matches, .. }| {
            let (cells, rows): (Vec<Cell>, Vec<u32>) = Vec::into_iter(matches).unzip();
            (Part::new(series.symbol.id, runs, &cells), rows)
        };
        Ok(replays.into_iter().flatten().map(part).collect())
    }
}

impl Library {
    /// For each request, in their order, the row as known at that request's own as_of. No match gives nulls.
    ///
    /// The requests have the columns `symbol`, `as_of` and optionally `valid_time`. The result has all
    /// their columns, then the matched row's time where it can differ (`valid_time`, or
    /// `matched_valid_time` if that name is taken), then its values. In its provenance, the row's own
    /// as_of is `vintage_as_of`.
    pub fn asof_join(&self, requests: &RecordBatch, options: &JoinOptions) -> Result<RecordBatch> {
        let count = u32::try_from(requests.num_rows())
            .map_err(|_| invalid!("a join is limited to {} requests; join in parts", u32::MAX))?;
        let column = |name: &str| {
            requests
                .column_by_name(name)
                .map(|array| from_arrow(array).map_err(|error| error.within(format_args!("column {name:?}"))))
                .transpose()
        };
        let needed = |name| {
            column(name)?.ok_or_else(|| invalid!("the requests have no column {name:?}; they need \"symbol\", \"as_of\" and optionally \"valid_time\""))
        };
        let mut symbols = Symbols::default();
        let (symbol_of, as_ofs) = (
            symbols.number(&[(SYMBOL, needed(SYMBOL)?)], count as usize)?,
            instants(&needed("as_of")?, "as_of", Period::as_of)?,
        );
        let valid_times = column(VALID_TIME)?.map(|column| instants(&column, VALID_TIME, Period::start)).transpose()?;
        let (read, is_backward) = (
            options.read.clone().unwrap_or_default(),
            options.matching == Some(Match::Backward) || valid_times.is_none(),
        );
        if read.ahead.is_some() || (options.tolerance.is_some() && !is_backward) {
            return Err(invalid!(
                "a join takes no `ahead`, and a tolerance only where it matches backward; leave it out"
            ));
        }
        let reach = options.tolerance.map_or(if is_backward { u64::MAX } else { 0 }, |tolerance| {
            tolerance.as_nanos().try_into().unwrap_or(u64::MAX)
        });
        self.read(&read, |view, library, selection| {
            let names: Vec<&str> = symbols.names.iter().map(String::as_str).collect();
            let series = view.series(library, Some(&names[..]).filter(|names| !names.is_empty()), selection)?;
            let mut each = vec![Vec::new(); series.len()];
            for (row, time) in (0..count).zip(valid_times.as_ref().unwrap_or(&as_ofs)) {
                let (earliest, latest) = (time.saturating_sub_unsigned(reach).max(selection.first), selection.last.min(*time));
                each[symbol_of[row as usize] as usize].push(Request { as_of: as_ofs[row as usize], earliest, latest, row });
            }
            let before = as_ofs.iter().max().map_or(selection.before, |last| selection.before.min(Place::after(*last)));
            let fields = view.result_fields(&series, &Selection { before, ..*selection }, Showing::Ever, read.columns.as_deref())?;
            let matched = machine::map(series.iter().zip(each).collect(), count as usize * 16, |(series, requests)| view.join_symbol(series, selection, requests))?;
            let (mut parts, rows): (Vec<Part>, Vec<Vec<u32>>) = matched.into_iter().flatten().unzip();

            // Unmatched requests take one last row of nulls.
            let mut order = vec![rows.iter().map(Vec::len).sum::<usize>() as u32; count as usize];
            rows.iter().flatten().zip(0..).for_each(|(row, at)| order[*row as usize] = at);
            parts.push(Part::new(0, Runs::default(), &[Cell::absent(0, Origin::NONE)]));
            let (selected, order) = (Selected(parts), UInt32Array::from(order));
            let found = view.finish(selected.add_to(Table::default(), &fields)?, &selected, &read)?;
            let given = requests.schema_ref().fields().iter().zip(requests.columns());
            let mut table = given.fold(Table::default(), |table, (field, array)| table.with(field.name(), array.clone()));
            let mut taken: HashSet<&str> = requests.schema_ref().fields().iter().map(|field| field.name().as_str()).collect();
            for (field, array) in found.schema_ref().fields().iter().zip(found.columns()) {
                let (name, array) = match field.name().as_str() {
                    VALID_TIME if !is_backward => continue,
                    VALID_TIME => {
                        let times = time_array(selected.times()?.into(), Some(selected.absences().map(|is_absent| !is_absent).collect()));
                        (if valid_times.is_some() { "matched_valid_time" } else { VALID_TIME }, times)
                    }
                    name if name == PROVENANCE[0] => ("vintage_as_of", array.clone()),
                    name => (name, array.clone()),
                };
                if !taken.insert(name) {
                    return Err(invalid!("the requests and the result both have a column {name:?}; rename it in the requests, or choose other columns"));
                }
                table = table.with(name, take(&array, &order, None)?);
            }
            table.finish()
        })
    }
}
