//! Turning a proposed operation into records: its edits, its cells, and the seals that are due.

use std::collections::BTreeSet;

use vintagedb_format::log::{PanelChange, PanelEdit, Record};

use super::chunks::{Patch, Placement, record_chunks};
use super::proposal::Proposed;
use super::seal::{self, TimeGrowth};
use crate::panel::edits::is_reset;
use crate::panel::moment::Moment;
use crate::panel::options::PanelOptions;
use crate::panel::reader::Reader;
use crate::panel::state::PanelState;
use crate::schema::{Catalog, NEWEST, Recorder, Square};
use crate::time::check_not_future;
use crate::{Result, Time, Warning, interrupt, machine};

/// Records one operation on one panel.
pub(super) struct Recording<'a> {
    pub recorder: &'a mut dyn Recorder,
    pub name: &'a str,
    pub operation: &'a str,
    pub options: &'a PanelOptions,
    /// The as_of of the panel's last change, if it exists.
    pub last_as_of: Option<i64>,
}

impl Recording<'_> {
    /// Returns the commit's number, or `None` where nothing changes.
    pub fn record(mut self, proposed: Proposed) -> Result<Option<u64>> {
        let Proposed {
            state,
            edits,
            blocks,
            ruled_as_of,
        } = proposed;
        let now = self.recorder.stamp()?;
        let as_of = match ruled_as_of {
            Some(as_of) => Time::from_nanos(as_of),
            None => self.as_of(now)?,
        };
        if edits.is_empty() && blocks.iter().all(|block| block.values.rows() == 0) {
            return Ok(None);
        }
        self.warn_of_slips(now, &edits);

        let resets = edits.first().is_some_and(is_reset);
        let time_axis = time_axis_after(&edits);
        let moment = self.record_change(as_of, edits, state)?;

        let patches: Vec<Patch> = blocks
            .iter()
            .flat_map(|block| block.patches(moment.state.grid))
            .collect();
        let fits_log = total_cells(&patches) <= self.recorder.state().tuning().log_cells;
        let placement = if fits_log && !resets {
            Placement::Log
        } else {
            Placement::File
        };
        self.record_patches(&patches, placement)?;
        if !resets {
            self.seal_where_due(&moment, &patches, time_axis)?;
        }
        Ok(Some(self.recorder.state().next_commit()))
    }

    fn as_of(&self, now: Time) -> Result<Time> {
        let nanos = match self.options.as_of {
            Some(as_of) => as_of.nanos(),
            None => now.nanos().max(self.last_as_of.unwrap_or(0)),
        };
        let as_of = Time::checked(nanos.into())?;
        let allow_future = self.options.allow_future || self.options.as_of.is_none();
        check_not_future(as_of, now, allow_future)?;
        Ok(as_of)
    }

    fn warn_of_slips(&mut self, now: Time, edits: &[PanelEdit]) {
        if let Some(as_of) = self.options.as_of {
            let is_date = self.options.as_of_is_date;
            if let Some(warning) = Warning::of_date_alone(self.name, as_of, is_date) {
                self.recorder.warn(warning);
            }
        } else {
            self.recorder.check_clock(now);
        }
        if edits.iter().any(adds_variable_named_as_of) {
            self.recorder.warn(Warning::as_of_variable(self.name));
        }
    }

    /// Records the edits, and returns the panel after them. `state` already has them applied.
    fn record_change(
        &mut self,
        as_of: Time,
        edits: Vec<PanelEdit>,
        state: PanelState,
    ) -> Result<Moment> {
        let before = Catalog::new(self.recorder.state()).find_panel(self.name, NEWEST)?;
        self.recorder.record(Record::Panel(PanelChange {
            name: self.name.into(),
            follows: before.map_or(0, |entry| entry.commit),
            as_of: as_of.nanos(),
            operation: self.operation.into(),
            edits,
        }))?;
        let reader = Reader::new(self.recorder.state());
        let entry = reader.catalog().panel(self.name, NEWEST)?;
        let change = entry.latest;
        let made = reader.change(entry.id, change)?;
        Ok(Moment::new(entry, change, &made, state))
    }

    /// Encodes and records a file's worth of cells at a time.
    fn record_patches(&mut self, patches: &[Patch], placement: Placement) -> Result<()> {
        let tuning = *self.recorder.state().tuning();
        let work = total_cells(patches);
        let mut done = 0;
        while done < patches.len() {
            interrupt::progress(done, patches.len())?;
            let batch = first_file_of(&patches[done..], tuning.file_cells);
            let encode = |patch: &Patch| patch.encode(tuning.tile_side);
            let encoded = machine::map(batch.iter().collect(), work, encode)?;
            record_chunks(self.recorder, encoded, placement)?;
            done += batch.len();
        }
        Ok(())
    }

    fn seal_where_due(
        &mut self,
        moment: &Moment,
        patches: &[Patch],
        time_axis: TimeGrowth,
    ) -> Result<()> {
        let written: BTreeSet<Square> = patches.iter().map(|patch| patch.square).collect();
        let source = self.recorder.state().clone();
        let mut due = Vec::new();
        for square in written {
            if seal::is_due(Reader::new(&source), moment, square, time_axis)? {
                due.push(square);
            }
        }
        seal::seal(self.recorder, &source, moment, &due)
    }
}

fn adds_variable_named_as_of(edit: &PanelEdit) -> bool {
    matches!(edit, PanelEdit::AddVariable(spec) if spec.field.name == "as_of")
}

fn time_axis_after(edits: &[PanelEdit]) -> TimeGrowth {
    let adds_times =
        |edit: &PanelEdit| matches!(edit, PanelEdit::AddTimes(times) if times.count() > 0);
    if edits.iter().any(adds_times) {
        TimeGrowth::Grew
    } else {
        TimeGrowth::DidNotGrow
    }
}

fn total_cells(patches: &[Patch]) -> usize {
    patches.iter().map(Patch::cells).sum()
}

/// The first patches, up to the one that fills a file.
fn first_file_of<'p, 'b>(patches: &'p [Patch<'b>], file_cells: usize) -> &'p [Patch<'b>] {
    let mut cells = 0;
    for (at, patch) in patches.iter().enumerate() {
        cells += patch.cells();
        if cells >= file_cells {
            return &patches[..=at];
        }
    }
    patches
}
