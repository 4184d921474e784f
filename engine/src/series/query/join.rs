//! The as-of join: for each request, the row as known at that request's own as_of.

use std::collections::{BTreeMap, HashSet};
use std::iter::Peekable;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_select::take::take;

use super::fields::Showing;
use super::reading::Reading;
use super::requests::{Request, Requests};
use super::symbols::Series;
use crate::columns::{BatchBuilder, time_array};
use crate::schema::{LibraryEntry, Page, PageId, Span, SymbolId};
use crate::series::column_names::{AS_OF, VALID_TIME};
use crate::series::cursor::{HISTORY_WORK, SelectedPages};
use crate::series::keys::Numbering;
use crate::series::pages::{Change, PageReader, RowRef, Runs};
use crate::series::revisions::{PageHistory, Revision, SelectedPage};
use crate::series::selected::{PageRows, Selected};
use crate::series::selection::Selection;
use crate::series::slots::{Slotting, slots_of_rows};
use crate::{Result, machine};

/// Finds the row that answers each request.
pub(super) fn match_requests(
    mut reading: Reading,
    library: &LibraryEntry,
    requests: &Requests,
) -> Result<Matches> {
    let names: Vec<&str> = requests.symbols.iter().map(String::as_str).collect();
    // Without requests, the result still has the columns of all symbols.
    let names = (!names.is_empty()).then_some(&names[..]);
    let series = reading.many_series(library, names)?;
    if let Some(last) = requests.last_as_of() {
        reading.selection = reading.selection.known_by(last);
    }
    let fields = reading.fields(&series, Showing::Ever)?;

    let by_symbol = requests.by_symbol(reading.selection.span);
    let tasks = series.iter().zip(by_symbol).collect();
    let work = requests.len() * HISTORY_WORK;
    let matched = machine::map(tasks, work, |(series, own)| {
        match_symbol(reading, series, with_slots(reading, series, requests, own)?)
    })?;
    let pages: Vec<PageMatches> = matched.into_iter().flatten().collect();

    let row_of_request = row_of_each_request(&pages, requests.len());
    let rows = pages.into_iter().map(|page| page.rows);
    let selected = Selected(rows.chain([PageRows::one_absent()]).collect());
    let found = reading.finish(selected.decode(true, &fields)?, &selected)?;
    Ok(Matches {
        found,
        selected,
        row_of_request,
        time_name: requests.matched_time_name(),
    })
}

/// Each request's position among the matched rows. Those without a match take the one after the
/// last.
fn row_of_each_request(pages: &[PageMatches], requests: usize) -> UInt32Array {
    let matched: usize = pages.iter().map(|page| page.requests.len()).sum();
    let mut rows = vec![matched as u32; requests];
    for (request, row) in pages.iter().flat_map(|page| &page.requests).zip(0..) {
        rows[*request as usize] = row;
    }
    rows.into()
}

/// A symbol's requests with the slots of their keys, without those whose keys cannot match.
fn with_slots(
    reading: Reading,
    series: &Series,
    all: &Requests,
    mut own: Vec<Request>,
) -> Result<Vec<Request>> {
    if all.keys.is_empty() {
        return Ok(own);
    }
    let Some(keys) = &series.keys else {
        return Ok(Vec::new());
    };
    let mut slotting = Slotting::Keys(Numbering::read(reading.reader, &series.symbol)?.into());
    let rows: Vec<usize> = own.iter().map(|request| request.row as usize).collect();
    for (request, slot) in own
        .iter_mut()
        .zip(slots_of_rows(&mut slotting, &all.keys, &rows)?)
    {
        request.slot = slot;
    }
    own.retain(|request| match &keys.chosen {
        Some(chosen) => chosen.contains(request.slot),
        None => keys.book.slots.contains(&request.slot),
    });
    Ok(own)
}

/// One pass over a symbol's requests in as_of order.
fn match_symbol(
    reading: Reading,
    series: &Series,
    mut requests: Vec<Request>,
) -> Result<Vec<PageMatches>> {
    let Series { symbol, mode, .. } = series;
    requests.sort_unstable_by_key(|request| request.as_of);
    let Some(last) = requests.last() else {
        return Ok(Vec::new());
    };
    let spans = requests.iter().map(|request| Some(request.span));
    let wanted = Selection {
        span: Span::around(spans).unwrap_or(last.span),
        ..reading.selection.known_by(last.as_of)
    };
    let SelectedPages { pages, selection } =
        SelectedPages::ever_filled(reading.reader, symbol.id, wanted)?;
    let fields = symbol.fields();
    let mut replays: Vec<Option<Replay>> = pages.iter().map(|_| None).collect();
    for request in requests {
        for position in candidates(&pages, request.span) {
            let replay = match &mut replays[position] {
                Some(replay) => replay,
                unopened => {
                    let (id, entry) = &pages[position];
                    let selected = SelectedPage {
                        page: PageReader::new(reading.reader, *id),
                        entry,
                        mode: *mode,
                        fields: &fields,
                        selection,
                    };
                    let history = selected.history_since(request.as_of)?;
                    unopened.insert(Replay::new(history, series.keys.is_some()))
                }
            };
            replay.advance_to(request.as_of);
            if let Some(row) = replay.known.last_row_for(request) {
                if request.span.first <= row.id {
                    replay.note_match(request, row);
                }
                break;
            }
        }
    }
    let opened = replays.into_iter().flatten();
    Ok(opened
        .map(|replay| replay.into_matches(symbol.id))
        .collect())
}

/// The positions of the pages that may hold a time in a span, the latest first.
fn candidates(pages: &[(PageId, Page)], span: Span) -> impl Iterator<Item = usize> {
    let starts_in_time = |page: &Page| page.span.is_some_and(|held| held.first <= span.last);
    let ends_in_time = move |page: &Page| page.span.is_some_and(|held| span.first <= held.last);
    let end = pages.partition_point(|(_, page)| starts_in_time(page));
    (0..end)
        .rev()
        .take_while(move |position| ends_in_time(&pages[*position].1))
}

/// The rows of a page at one as_of, in an order that finds a request's quickly.
enum Known {
    ById(Vec<RowRef>),
    /// By slot, and then by time.
    BySlot(BTreeMap<(u64, i64), RowRef>),
}

impl Known {
    fn change(&mut self, change: &Change) {
        match self {
            Self::ById(rows) => change.lay_over(rows),
            Self::BySlot(rows) => {
                for id in change.removed.ids().iter() {
                    rows.remove(&(id.slot, id.time));
                }
                rows.extend(
                    change
                        .put
                        .iter()
                        .map(|row| ((row.id.slot, row.id.time), *row)),
                );
            }
        }
    }

    /// The last row with a request's keys at or before its time.
    fn last_row_for(&self, Request { span, slot, .. }: Request) -> Option<RowRef> {
        match self {
            Self::ById(rows) => rows[..rows.partition_point(|row| row.id <= span.last)]
                .last()
                .copied(),
            Self::BySlot(rows) => rows
                .range((slot, i64::MIN)..=(slot, span.last.time))
                .next_back()
                .map(|(_, row)| *row),
        }
    }
}

/// A page whose changes are laid over each other as the requests' as_of rises.
struct Replay {
    pending: Peekable<std::vec::IntoIter<Revision>>,
    runs: Runs,
    /// The rows as known so far.
    known: Known,
    /// The rows that have matched, and the request of each.
    matched: Vec<RowRef>,
    requests: Vec<u32>,
}

impl Replay {
    fn new(history: PageHistory, has_keys: bool) -> Self {
        Self {
            pending: history.revisions.into_iter().peekable(),
            runs: history.runs,
            known: if has_keys {
                Known::BySlot(BTreeMap::new())
            } else {
                Known::ById(Vec::new())
            },
            matched: Vec::new(),
            requests: Vec::new(),
        }
    }

    fn advance_to(&mut self, as_of: i64) {
        while let Some(revision) = self.pending.next_if(|revision| revision.as_of <= as_of) {
            self.known.change(&revision.change);
        }
    }

    fn note_match(&mut self, request: Request, row: RowRef) {
        self.matched.push(row);
        self.requests.push(request.row);
    }

    fn into_matches(self, symbol: SymbolId) -> PageMatches {
        PageMatches {
            rows: PageRows::new(symbol, self.runs, &self.matched),
            requests: self.requests,
        }
    }
}

/// The rows of one page that have matched, and the request of each.
struct PageMatches {
    rows: PageRows,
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

fn named_columns(batch: &RecordBatch) -> impl Iterator<Item = (&str, &ArrayRef)> {
    let fields = batch.schema_ref().fields().iter();
    fields
        .map(|field| field.name().as_str())
        .zip(batch.columns())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_tries_the_pages_that_it_overlaps_from_the_latest_back() {
        let page = |first, last| {
            let id = PageId {
                symbol: SymbolId(1),
                start: vintagedb_format::RowId::first_at(first),
            };
            (
                id,
                Page {
                    span: Some(Span::of_times(first, last)),
                    ..Page::default()
                },
            )
        };
        let pages = [page(0, 9), page(10, 19), page(20, 29), page(30, 39)];
        let tried = candidates(&pages, Span::of_times(19, 25));
        assert_eq!(Vec::from_iter(tried), [2, 1]);
    }

    #[test]
    fn requests_without_a_match_share_the_row_after_the_last() {
        let page = |requests: &[u32]| PageMatches {
            rows: PageRows::one_absent(),
            requests: requests.to_vec(),
        };
        let rows = row_of_each_request(&[page(&[3, 0]), page(&[2])], 5);
        assert_eq!(rows.values()[..], [1, 3, 2, 0, 3]);
    }
}
