//! The rows as known at each of some rising times. Each release is read and decoded once.

use arrow_array::RecordBatch;

use super::answer::{SYMBOL_WORK, with_symbols};
use super::fields::Showing;
use super::reading::{KeptReading, Reading};
use super::symbols::Series;
use crate::narrowing::SymbolsAs;
use crate::schema::Span;
use crate::series::selected::Selected;
use crate::series::selection::Question;
use crate::series::sweep::SlidingPages;
use crate::time::nanos_of;
use crate::{ReplayOptions, Result, Time, machine};

/// For each of some times, that time and the rows as they were known then.
///
/// All come from one commit. It holds no lock, and ends after an error.
pub struct Replay {
    reading: KeptReading,
    series: Vec<Series>,
    /// One for each of the symbols.
    pages: Vec<SlidingPages>,
    window: Option<u64>,
    times: std::vec::IntoIter<Time>,
}

impl Replay {
    pub(super) fn new(
        reading: Reading,
        series: Vec<Series>,
        times: &[Time],
        options: &ReplayOptions,
    ) -> Result<Self> {
        if let Some(pair) = times.windows(2).find(|pair| pair[0] > pair[1]) {
            return Err(invalid!(
                "a replay goes forward, and {} follows {}; sort the times",
                pair[1],
                pair[0]
            ));
        }
        reading.refuse_ahead_and_stated()?;
        let mut replay = Self {
            reading: KeptReading::new(reading),
            pages: Vec::new(),
            window: options.window.map(nanos_of),
            times: Vec::from(times).into_iter(),
            series,
        };
        if let (Some(first), Some(last)) = (times.first(), times.last()) {
            replay.pages = replay.find_pages(reading.known_by(last.nanos()), *first)?;
        }
        Ok(replay)
    }

    fn find_pages(&self, reading: Reading, first: Time) -> Result<Vec<SlidingPages>> {
        // A column that is not stored is refused now, and not at the first step.
        reading
            .known_by(first.nanos())
            .fields(&self.series, Showing::Last)?;
        let Span { first: start, last } = reading.selection.span;
        let span = Span::of_times(start.time.max(self.start_at(first)), last.time);
        let wanted = reading.options.columns.as_ref();
        let find = |series: &Series| {
            // Each keeps its own types, since those that hold all symbols depend on the time.
            let mut fields = series.symbol.fields();
            fields.retain(|field| wanted.is_none_or(|wanted| wanted.contains(&field.name)));
            let pages = series.pages(reading, span, i64::MAX)?;
            Ok(SlidingPages::new(pages.decoding(fields.into())))
        };
        let work = self.series.len() * SYMBOL_WORK;
        machine::map(self.series.iter().collect(), work, find)
    }

    /// The first valid_time in the window.
    fn start_at(&self, time: Time) -> i64 {
        let edge = (self.window).and_then(|window| time.nanos().checked_sub_unsigned(window));
        edge.map_or(i64::MIN, |edge| edge.saturating_add(1))
    }

    fn rows_at(&mut self, time: Time) -> Result<RecordBatch> {
        let start = self.start_at(time);
        let reading = self.reading.reading().known_by(time.nanos());
        let heading = reading.heading(&self.series, Question::Last)?;
        let rows = |(pages, series): (&mut SlidingPages, &Series)| {
            let chosen = series.keys.as_ref().and_then(|keys| keys.chosen.as_ref());
            let is_wanted = |slot| chosen.is_none_or(|chosen| chosen.contains(slot));
            pages.rows_from(reading.reader, start, time.nanos(), is_wanted)
        };
        let tasks = self.pages.iter_mut().zip(&self.series).collect();
        let pages = machine::map(tasks, self.series.len() * SYMBOL_WORK, rows)?;
        let selected = Selected(pages.into_iter().flatten().collect());
        let batch = heading.decode(&self.series, &selected)?;
        let batch = with_symbols(batch, &self.series, &selected, SymbolsAs::Text)?;
        reading.finish(batch, &selected)
    }
}

impl Iterator for Replay {
    type Item = Result<(Time, RecordBatch)>;

    fn next(&mut self) -> Option<Self::Item> {
        let time = self.times.next()?;
        let rows = self.rows_at(time);
        if rows.is_err() {
            self.times = Vec::new().into_iter();
        }
        Some(rows.map(|rows| (time, rows)))
    }
}

impl std::fmt::Debug for Replay {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut fields = f.debug_struct("Replay");
        fields.field("times", &self.times).finish_non_exhaustive()
    }
}
