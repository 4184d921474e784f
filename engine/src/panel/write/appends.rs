//! Writing the cells of another store's appends anew, those of many at once.
//!
//! An append shows only its own times, and leaves all other cells as they are. So the cells of the
//! appends that follow one can be logged with it, in whole squares, and the others need none.

use std::ops::Range;

use vintagedb_format::log::{PanelChange, PanelEdit};

use super::chunks::Placement;
use super::seal::{SealPart, write_parts};
use crate::panel::cells::slots::by_square;
use crate::panel::moment::Moment;
use crate::panel::reader::Reader;
use crate::schema::{NEWEST, PanelEntry, Recorder, Square};
use crate::storage::State;
use crate::{ErrorKind, Result};

/// A square that appends fill is sealed if it has more layers than this from before them.
const MOST_EARLIER_LAYERS: usize = 8;

impl Reader<'_> {
    /// Whether all that a change wrote can be read from the times that it adds. One that follows
    /// discarded changes also stands for their cells. `name` is one that the panel has had.
    pub fn is_plain_append(self, entry: &PanelEntry, name: &str, change: u64) -> Result<bool> {
        let made = self.change(entry.id, change)?;
        if made.appended_from == change {
            return Ok(false);
        }
        for commit in [made.commit, self.change(entry.id, made.parent)?.commit] {
            match self.check_change_kept(entry.id, name, commit) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
                checked => checked?,
            }
        }
        Ok(true)
    }

    /// The last of the plain appends that follow one without a break, before a commit.
    pub fn last_append(self, entry: &PanelEntry, name: &str, first: u64, end: u64) -> Result<u64> {
        let mut last = first;
        for change in (first + 1..=entry.latest).filter(|it| entry.counts(*it)) {
            if self.change(entry.id, change)?.commit >= end
                || !self.is_plain_append(entry, name, change)?
            {
                break;
            }
            last = change;
        }
        Ok(last)
    }
}

/// How many times a change adds.
pub(crate) fn added_times(change: &PanelChange) -> u32 {
    let counts = change.edits.iter().map(|edit| match edit {
        PanelEdit::AddTimes(times) => times.count() as u32,
        _ => 0,
    });
    counts.sum()
}

/// The squares that hold the cells of some time slots.
pub(crate) fn squares_of(moment: &Moment, slots: Range<u32>) -> Vec<Square> {
    let state = &moment.state;
    let mut squares = Vec::new();
    let variables = state.variables.iter().zip(0..);
    for (_, variable) in variables.filter(|(it, _)| it.spec.on_time && !slots.is_empty()) {
        let columns = by_square(&state.columns(variable as usize), state.grid.symbols);
        for down in slots.start / state.grid.times..slots.end.div_ceil(state.grid.times) {
            squares.extend(columns.keys().map(|&across| Square {
                variable,
                down,
                across,
            }));
        }
    }
    squares
}

/// Gives the append that was recorded last, which adds so many times to the panel `name`, the cells
/// that `source` has from those times on at a moment.
pub(crate) fn write_appended(
    recorder: &mut dyn Recorder,
    name: &str,
    added: u32,
    source: &State,
    moment: &Moment,
) -> Result<()> {
    let reader = Reader::new(recorder.state());
    let own = reader.last_moment(reader.catalog().panel(name, NEWEST)?)?;
    let slots = own.state.time.next_slot - added..moment.state.time.next_slot;
    let side = u64::from(own.state.grid.times);
    let mut parts = Vec::new();
    for square in squares_of(moment, slots.clone()) {
        let is_filled = (u64::from(square.down) + 1) * side <= slots.end.into();
        let seals = is_filled && reader.layers_of(&own, square)?.len() > MOST_EARLIER_LAYERS;
        let from_slot = (!seals).then_some(slots.start);
        parts.push(SealPart { square, from_slot });
    }
    let columns = own
        .state
        .variables
        .iter()
        .map(|it| it.columns.count() as usize);
    let placement =
        match slots.len() * columns.sum::<usize>() <= recorder.state().tuning().log_cells {
            true if parts.iter().all(|part| part.from_slot.is_some()) => Placement::Log,
            _ => Placement::File,
        };
    write_parts(recorder, source, moment, &parts, placement)
}
