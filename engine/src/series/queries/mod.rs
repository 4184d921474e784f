//! The questions that a backtest asks. All but `diff` are answered from a page's changes in order.

mod ahead;
mod diff;
mod join;

use arrow_array::RecordBatch;

use super::frame::RETRACTED;
use super::pages::state::{Cell, Change, Comparer, Origin, Runs};
use super::pages::{PageId, difference, stated_times, statement};
use super::read::{Part, Selection, Series, with_symbols};
use super::{Library, Place, ReadOptions};
use crate::view::View;
use crate::{Mode, Result, interrupt};
pub use ahead::Ahead;
pub use join::{JoinOptions, Match};

/// What a read makes of the values that each valid_time has had.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Question<'a> {
    Last,
    First,
    All,
    Ahead(&'a Ahead),
}

/// What one vintage changed in a page.
pub(crate) struct Revision {
    pub as_of: i64,
    pub origin: Origin,
    pub change: Change,
}

impl View {
    /// A page's changes in order, and the runs that hold them.
    pub fn revisions(&self, series: &Series, id: PageId, selection: &Selection) -> Result<(Vec<Revision>, Runs)> {
        let (mode, fields) = (series.mode, series.symbol.fields());
        let (mut rows, mut revisions) = (Comparer::new(Runs::default(), &fields), Vec::new());
        let (mut all, mut witnessed) = (Vec::new(), Vec::new());
        // In replace mode a vintage with no entry still states the page, which matters only without the reconstructed ones.
        let listing = if selection.witnessed_only { mode } else { Mode::Merge };
        for (place, step) in self.steps(id, listing, Place::FIRST, selection.before, selection.at)? {
            let origin = Origin::new(place.version, step.reconstructed);
            let (mut change, restated) = self.open_step(place, step, &mut rows.runs)?;
            if selection.witnessed_only {
                change.lay_over(&mut all);
                if origin.is_reconstructed() {
                    continue;
                }
                let stated = statement(mode, &all, &stated_times(&change, &restated), &witnessed);
                change = difference(&mut rows, stated, &witnessed, origin)?.0;
                change.lay_over(&mut witnessed);
            }
            revisions.push(Revision { as_of: place.as_of, origin, change });
        }
        Ok((revisions, rows.runs))
    }

    /// Answers a question for one page.
    pub fn answer(&self, series: &Series, id: PageId, selection: &Selection, question: Question) -> Result<Part> {
        let ((revisions, runs), mut events) = (self.revisions(series, id, selection)?, Vec::<(Cell, i64)>::new());
        for Revision { as_of, origin, change } in revisions {
            let cells = change.put.into_iter().chain(change.removed.into_iter().map(|time| Cell::absent(time, origin)));
            events.extend(
                cells.filter(|cell| (selection.first..=selection.last).contains(&cell.time)).map(|cell| (cell, as_of)),
            );
        }
        events.sort_by_key(|(cell, _)| cell.time);
        let mut cells = Vec::new();
        for events in events.chunk_by(|event, next| event.0.time == next.0.time) {
            let known = match question {
                Question::All => {
                    cells.extend(events.iter().map(|(cell, _)| *cell));
                    continue;
                }
                Question::Last => events.len(),
                // Bars that arrive at one instant are one release, and no read can tell them apart.
                Question::First => events.partition_point(|(_, as_of)| *as_of == events[0].1),
                Question::Ahead(ahead) => {
                    let cutoff = ahead.cutoff(events[0].0.time)?;
                    events.partition_point(|(_, as_of)| *as_of <= cutoff)
                }
            };
            cells.extend(events[..known].last().map(|(cell, _)| *cell).filter(|cell| !cell.is_absent()));
        }
        Ok(Part::new(id.symbol, runs, &cells))
    }
}

impl Library {
    /// Every value that each valid_time has had, in order, with its provenance and a `retracted` column.
    /// Loaded into a merge library, it gives equal values at every as_of.
    pub fn history(&self, symbol: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.read(options, |view, library, selection| {
            let series = view.series(library, Some(&[symbol]), selection)?;
            let (table, selected) = view.ask(&series, selection, options, Question::All)?;
            view.add_provenance(table, selected.versions())?.flags(RETRACTED, selected.absences()).finish()
        })
    }

    /// Each row as it was first published.
    pub fn first_release(&self, symbol: &str, options: &ReadOptions) -> Result<RecordBatch> {
        self.read(options, |view, library, selection| {
            let (table, selected) =
                view.ask(&view.series(library, Some(&[symbol]), selection)?, selection, options, Question::First)?;
            view.finish(table, &selected, options)
        })
    }

    /// Each row as it was known some time before its own valid_time. A row that was not yet known then is left out.
    pub fn read_ahead(&self, symbol: &str, ahead: &Ahead, options: &ReadOptions) -> Result<RecordBatch> {
        self.read_as_of(symbol, &options.clone().ahead(ahead.clone()))
    }
}

/// The history of some symbols, or of all with `None`, from one snapshot and in bounded memory.
/// Each batch holds rows of one symbol, as [`Library::history`] gives them, with a `symbol` column.
pub fn for_each_history(
    library: &Library,
    symbols: Option<&[&str]>,
    options: &ReadOptions,
    mut visit: impl FnMut(RecordBatch) -> Result<()>,
) -> Result<()> {
    /// Pages are answered this many at a time.
    const PAGES: usize = 16;
    let (view, selection, all) = library.read(options, |view, library, selection| {
        Ok((view.clone(), *selection, view.series(library, symbols, selection)?))
    })?;
    for (done, series) in all.iter().enumerate() {
        let pages = view.pages(series.symbol.id, selection.first, selection.last)?;
        for spans in pages.iter().filter_map(|(_, page)| page.span).collect::<Vec<_>>().chunks(PAGES) {
            interrupt::progress(done, all.len())?;
            let (first, last) = (selection.first.max(spans[0].0), selection.last.min(spans[spans.len() - 1].1));
            let series = std::slice::from_ref(series);
            let (table, selected) =
                view.ask(series, &Selection { first, last, ..selection }, options, Question::All)?;
            let table = view.add_provenance(with_symbols(table, series, &selected)?, selected.versions())?;
            visit(table.flags(RETRACTED, selected.absences()).finish()?)?;
        }
    }
    Ok(())
}
