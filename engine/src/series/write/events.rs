//! What is particular to writing events: telling a batch that is already held, and overwriting.
//!
//! Each event has a slot of its own, so no row of a new batch ever equals a held one by its id.
//! Batches are therefore compared here, as lists, before they are written.

use std::collections::{BTreeMap, HashMap};

use vintagedb_format::{Ids, RowId};

use super::compare::fields_to_compare;
use super::conform::fits;
use super::submission::Submission;
use crate::error::Remedy;
use crate::schema::{Mode, NEWEST, Place, Span, Symbol};
use crate::series::baseline::Baseline;
use crate::series::clears::Cleared;
use crate::series::cursor::last_values;
use crate::series::frame::{Frame, fingerprint};
use crate::series::held::HeldRows;
use crate::series::options::VintageOptions;
use crate::series::reader::Reader;
use crate::series::selection::{Question, Selection};
use crate::{Result, Time};

/// The times that a frame of an overwriting batch speaks for. It goes on from the frame before it.
pub(super) fn overwritten_by(frame: &Frame, options: &VintageOptions) -> Cleared {
    let Some(span) = with_overwritten(Span::of(frame.ids()), options) else {
        return Cleared::default();
    };
    let is_first = frame.reach.first == Span::ALL.first;
    let first = if is_first {
        span.first
    } else {
        frame.reach.first
    };
    Cleared::stretch(first.time, span.last.time)
}

/// A batch's own times, with any further ones that the caller has it overwrite.
fn with_overwritten(own: Option<Span>, options: &VintageOptions) -> Option<Span> {
    match options.overwritten {
        Some((first, last)) if first <= last => Some(Span::of_times(first, last).joined(own)),
        _ => own,
    }
}

/// The same frame, taking the place of the events that its symbol holds at any of its times.
pub(crate) fn replacing_held_events(
    reader: Reader,
    submission: Submission,
    mut frame: Frame,
) -> Result<Frame> {
    let symbol = reader.find_symbol(submission.library, submission.name, NEWEST)?;
    if let (Some(symbol), Some(span)) = (symbol, Span::of(frame.ids())) {
        let selection = Selection::plain(span.whole_times(), Place::LAST, NEWEST);
        let held = last_values(reader, &symbol, Mode::Events, selection)?.times()?;
        let own = frame.ids().times().iter().copied();
        frame.cleared = Cleared::times(own.filter(|time| held.binary_search(time).is_ok()));
    }
    Ok(frame)
}

/// Refuses to overwrite times that a later batch has a say about, which would go on lying over it.
pub(super) fn check_not_dated_back(
    reader: Reader,
    baseline: Baseline,
    cleared: &Cleared,
) -> Result<()> {
    let Some(span) = cleared.span() else {
        return Ok(());
    };
    let symbol = baseline.symbol.id;
    let start = baseline.before;
    let mut found = reader.vintage_clearing(symbol, start, span, |it| it.reaches_into(span))?;
    if found.is_none() {
        let names_any = |_, ids: Ids| ids.iter().any(|id| span.contains(id));
        found = reader.vintage_naming(symbol, start, span, names_any)?;
    }
    let Some(Place { as_of, .. }) = found else {
        return Ok(());
    };
    let error = invalid!(
        "the times to overwrite have events that were fetched later, at {}, and an overwrite is never dated back; give a fetched_at after the last batch's, {}, or set force to put it under them",
        Time::from_nanos(as_of),
        Time::from_nanos(reader.tip(symbol)?.newest.map_or(as_of, |last| last.as_of))
    );
    Err(error.with_remedies(&[Remedy::Force]))
}

/// A stored batch, with those of its events that were read.
struct HeldBatch {
    version: u64,
    last_time: i64,
    releases: Vec<usize>,
}

/// The batches that a symbol has with events in some span.
pub(crate) struct HeldBatches {
    rows: HeldRows,
    /// By their first time, and the fingerprint of their events in the span. The oldest comes last.
    batches: HashMap<(i64, u64), Vec<HeldBatch>>,
}

impl HeldBatches {
    /// `like` is a frame that is fitted to the symbol, with the columns of those to be compared.
    pub fn read(reader: Reader, symbol: &Symbol, span: Span, like: &Frame) -> Result<Self> {
        let baseline = Baseline::latest(Mode::Events, symbol);
        let rows = HeldRows::read(
            reader,
            baseline,
            span,
            Question::All,
            &fields_to_compare(like, baseline),
        )?;
        let mut by_place = BTreeMap::<Place, Vec<usize>>::new();
        for (release, provenance) in rows.provenance(reader)?.iter().enumerate() {
            if !rows.is_absent(release) {
                by_place.entry(provenance.place).or_default().push(release);
            }
        }
        let mut batches = HashMap::<_, Vec<HeldBatch>>::new();
        let first = by_place.keys().next().map_or(Place::LAST, |place| *place);
        let end = by_place
            .keys()
            .next_back()
            .map_or(Place::LAST, |place| place.next());
        let live = reader.live_vintages(symbol.id, first, end, NEWEST);
        for vintage in live.collect::<Result<Vec<_>>>()?.iter().rev() {
            if let (Some(releases), Some(whole)) = (by_place.remove(&vintage.place), vintage.span) {
                let key = (whole.first.time, rows.fingerprint(&releases));
                batches.entry(key).or_default().push(HeldBatch {
                    version: vintage.place.version,
                    last_time: whole.last.time,
                    releases,
                });
            }
        }
        Ok(Self { rows, batches })
    }

    /// Takes out the oldest batch whose events are just these rows of a frame, and returns its version.
    pub fn take_equal(&mut self, frame: &Frame, rows: &[usize]) -> Option<u64> {
        let times = frame.ids().times();
        let (first, last) = rows.first().zip(rows.last())?;
        let rows = rows.iter().copied();
        let key = (times[*first], fingerprint(frame.values(), rows.clone()));
        let alike = self.batches.get_mut(&key)?;
        let is_equal = |batch: &HeldBatch| {
            batch.last_time == times[*last]
                && self
                    .rows
                    .same_list(batch.releases.iter().copied(), frame, rows.clone())
        };
        let position = alike.iter().rposition(is_equal)?;
        Some(alike.remove(position).version)
    }

    /// The batches that start at a time, and whose events in the span are a frame's.
    fn with_events_of(&self, first_time: i64, frame: &Frame) -> impl Iterator<Item = &HeldBatch> {
        let rows = 0..frame.ids().len();
        let alike = self
            .batches
            .get(&(first_time, fingerprint(frame.values(), rows.clone())));
        let is_equal = move |batch: &&HeldBatch| {
            self.rows
                .same_list(batch.releases.iter().copied(), frame, rows.clone())
        };
        alike.into_iter().flatten().filter(is_equal)
    }
}

/// A stored batch that has had the same events as a new one so far.
#[derive(PartialEq)]
struct Candidate {
    version: u64,
    last_time: i64,
}

/// Finds out whether a batch, which may come in several frames, would only repeat what is held.
pub(crate) struct RepeatCheck<'a> {
    reader: Reader<'a>,
    /// The series as known at the batch's as_of.
    baseline: Baseline<'a>,
    options: &'a VintageOptions,
    /// The times of its frames so far.
    span: Option<Span>,
    candidates: Vec<Candidate>,
    is_news: bool,
}

impl<'a> RepeatCheck<'a> {
    pub fn new(
        reader: Reader<'a>,
        symbol: &'a Symbol,
        as_of: i64,
        options: &'a VintageOptions,
    ) -> Self {
        Self {
            reader,
            baseline: Baseline {
                before: Place::after(as_of),
                ..Baseline::latest(Mode::Events, symbol)
            },
            options,
            span: None,
            candidates: Vec::new(),
            is_news: options.force,
        }
    }

    /// Takes in the next frame, whose times lie after those before it.
    pub fn add(&mut self, mut frame: Frame) -> Result<()> {
        let Some(own) = with_overwritten(Span::of(frame.ids()), self.options) else {
            return Ok(());
        };
        self.is_news = self.is_plainly_news(&mut frame)?;
        if self.is_news {
            return Ok(());
        }
        let earlier = self.span;
        let start = earlier.map_or(own.first.time, |earlier| earlier.last.time + 1);
        let reach = Span::of_times(start, own.last.time);
        let so_far = *self.span.insert(own.joined(earlier));
        if self.options.overwrite {
            self.is_news = !self.holds_just(&frame, reach)?;
            return Ok(());
        }
        let mut alike = self.batches_like(&frame, reach, so_far.first.time)?;
        if earlier.is_some() {
            alike.retain(|batch| self.candidates.contains(batch));
        }
        self.is_news = alike.is_empty();
        self.candidates = alike;
        Ok(())
    }

    /// Whether the batch is news whatever events are held. If not, the frame gets the symbol's types.
    fn is_plainly_news(&self, frame: &mut Frame) -> Result<bool> {
        let symbol = self.baseline.symbol;
        let tip = self.reader.tip(symbol.id)?;
        let last_time = frame.ids().times().last().copied();
        Ok(self.is_news
            || last_time.is_none_or(|time| !tip.reaches(RowId::first_at(time)))
            || !fits(self.reader, frame, symbol)?)
    }

    /// Whether the series has a frame's events in a span, and no others.
    fn holds_just(&self, frame: &Frame, reach: Span) -> Result<bool> {
        let fields = fields_to_compare(frame, self.baseline);
        let held = HeldRows::read(self.reader, self.baseline, reach, Question::Last, &fields)?;
        Ok(held.same_list(0..held.ids().len(), frame, 0..frame.ids().len()))
    }

    /// The stored batches that start at a time, and have a frame's events in a span.
    fn batches_like(&self, frame: &Frame, reach: Span, first_time: i64) -> Result<Vec<Candidate>> {
        let held = HeldBatches::read(self.reader, self.baseline.symbol, reach, frame)?;
        let alike = held.with_events_of(first_time, frame);
        let candidate = |batch: &HeldBatch| Candidate {
            version: batch.version,
            last_time: batch.last_time,
        };
        Ok(alike.map(candidate).collect())
    }

    /// After its last frame, whether it is a repeat.
    pub fn is_repeat(&self) -> bool {
        let overwrites_alike = self.options.overwrite && !self.is_news && self.span.is_some();
        overwrites_alike || self.equal_versions().next().is_some()
    }

    /// After its last frame, the versions of the stored batches that equal it, oldest first.
    pub fn equal_versions(&self) -> impl Iterator<Item = u64> {
        let last_time = self.span.filter(|_| !self.is_news).map(|it| it.last.time);
        let equal = self.candidates.iter().rev();
        equal.filter_map(move |it| (Some(it.last_time) == last_time).then_some(it.version))
    }
}
