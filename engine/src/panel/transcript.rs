//! What another store needs of a panel's history, to hold just what a vantage shows.
//!
//! Most changes can be copied as they were logged. But a rule can date some times or other labels of a
//! change after the horizon. Such a change is read as a window without them, and made anew.

use std::collections::BTreeSet;
use std::sync::Arc;

use vintagedb_format::log::{Fill, PanelChange, PanelEdit};

use super::choice::Choice;
use super::dataset::Dataset;
use super::known::KnownFrom;
use super::moment::Moment;
use super::options::PanelReadOptions;
use super::query::Query;
use super::reader::Reader;
use super::state::PanelState;
use crate::schema::{ChangeEntry, PanelEntry, Vantage, VariableEntry};
use crate::{ErrorKind, Result, Time};

/// Labels that are not known at a horizon, each by the number of its axis and its slot.
type Hidden = BTreeSet<(u32, u32)>;

/// One change of a panel.
pub(crate) struct Step {
    change: u64,
    pub commit: u64,
    /// The panel's name at that commit.
    pub name: String,
    /// How many changes that commit made to the panel before it.
    pub position: usize,
    /// False where `compact` has discarded some of the cells that the panel had after it.
    pub is_kept: bool,
    /// `None` where the horizon hides nothing of it.
    hidden: Option<Arc<Hidden>>,
}

/// The known part of a change that a rule dated.
pub(crate) struct DatedWindow {
    pub(super) operation: String,
    /// There where the change replaces the panel.
    pub grid: Option<(u32, u32)>,
    pub(super) dataset: Dataset,
    pub(super) known: KnownFrom,
    pub(super) fills: Vec<(String, Fill)>,
}

/// The changes of one panel that a vantage shows, oldest first.
pub(crate) struct Transcript<'a> {
    reader: Reader<'a>,
    entry: PanelEntry,
    horizon: i64,
    pub steps: Vec<Step>,
}

impl<'a> Transcript<'a> {
    pub fn new(reader: Reader<'a>, name: &str, vantage: Vantage) -> Result<Self> {
        let entry = reader.known_panel(name, vantage)?;
        let mut change = reader
            .last_known_change(&entry, vantage.horizon)?
            .unwrap_or(0);
        let history = reader.change(entry.id, entry.latest)?.history;
        let mut transcript = Self {
            reader,
            entry,
            horizon: vantage.horizon.map_or(i64::MAX, Time::nanos),
            steps: Vec::new(),
        };
        let mut epoch = None;
        let mut hidden = Arc::default();
        while change >= history.max(1) {
            let made = reader.change(transcript.entry.id, change)?;
            // A label waits from change to change, so the last one of an epoch has all that do.
            if epoch.replace(made.epoch) != Some(made.epoch) {
                hidden = Arc::new(transcript.hidden_after(change)?);
            } else if !hidden.is_empty() && !has_any(&transcript.moment(change)?.state, &hidden) {
                hidden = Arc::default();
            }
            let step = transcript.step(name, change, &made, &hidden)?;
            transcript.steps.push(step);
            change = made.parent;
        }
        transcript.steps.reverse();
        Ok(transcript)
    }

    fn moment(&self, change: u64) -> Result<Moment> {
        self.reader.moment(self.entry.clone(), change)
    }

    fn hidden_after(&self, change: u64) -> Result<Hidden> {
        let moment = self.moment(change)?;
        let mut hidden = Hidden::new();
        for (axis, labels) in self.reader.labels_known_from(&moment)?.labels {
            let slots = &moment.state.axis(axis).slots;
            let later = labels.iter().filter(|(_, from)| *from > self.horizon);
            hidden.extend(later.map(|(position, _)| (axis, slots[*position as usize])));
        }
        Ok(hidden)
    }

    fn step(
        &self,
        name: &str,
        change: u64,
        made: &ChangeEntry,
        hidden: &Arc<Hidden>,
    ) -> Result<Step> {
        let panel = self.entry.id;
        let commit = made.commit;
        let mut first = change;
        while first > 1 && self.reader.change(panel, first - 1)?.commit == commit {
            first -= 1;
        }
        let is_kept = match self.reader.check_change_kept(panel, name, commit) {
            Err(error) if error.kind() == ErrorKind::NotFound => false,
            checked => checked.map(|()| true)?,
        };
        let is_whole = hidden.is_empty() && made.last_as_of <= self.horizon;
        Ok(Step {
            change,
            commit,
            name: self.reader.catalog().name_at(panel.0, name, commit)?,
            position: (change - first) as usize,
            is_kept,
            hidden: (!is_whole).then(|| hidden.clone()),
        })
    }

    /// The panel after a step, if that is an append whose cells may have been logged with others'.
    pub fn repacked_append(&self, step: &Step) -> Result<Option<Moment>> {
        let may_be = step.commit <= self.reader.catalog().rewritten_through()?
            && self
                .reader
                .is_plain_append(&self.entry, &step.name, step.change)?;
        may_be.then(|| self.moment(step.change)).transpose()
    }

    /// What is known of a step, given its record. `None` where that is all of it.
    pub fn known_part(&self, step: &Step, record: &PanelChange) -> Result<Option<DatedWindow>> {
        let Some(hidden) = &step.hidden else {
            return Ok(None);
        };
        self.reader
            .check_change_kept(self.entry.id, &step.name, step.commit)?;
        let mut moment = self.moment(step.change)?;
        let state = &mut moment.state;
        let mut known = KnownFrom::of(&record.edits, state)?;
        let first_time = state.time.len() - known.times.len();
        known.times.retain(|from| *from <= self.horizon);
        leave_out(hidden, state, &mut known)?;

        let mut choice = Choice::new(state, &step.name, &PanelReadOptions::new())?;
        choice.times = first_time..first_time + known.times.len();
        choice
            .variables
            .retain(|at| state.variables[*at].spec.on_time);
        let resets = matches!(record.edits.first(), Some(PanelEdit::Reset { .. }));
        let grid = resets.then(|| state.grid.pair());
        let fills = last_fills(state);
        let query = Query {
            reader: self.reader,
            times: state.time.part(choice.times.clone())?,
            moment: Arc::new(moment),
            choice,
            zoneless: false,
        };
        Ok(Some(DatedWindow {
            operation: record.operation.clone(),
            grid,
            dataset: query.read()?,
            known,
            fills,
        }))
    }
}

fn has_any(state: &PanelState, labels: &Hidden) -> bool {
    let has_one = |axis| {
        let slots = &state.axis(axis).slots;
        slots.iter().any(|slot| labels.contains(&(axis, *slot)))
    };
    state.axes().any(has_one)
}

/// Takes some labels off their axes, and out of the note of when labels are known.
fn leave_out(hidden: &Hidden, state: &mut PanelState, known: &mut KnownFrom) -> Result<()> {
    for number in state.axes() {
        let axis = state.axis_mut(number)?;
        let is_shown = |at: &usize| !hidden.contains(&(number, axis.slots[*at]));
        let kept: Vec<usize> = (0..axis.len()).filter(is_shown).collect();
        axis.reorder(&kept);
        let moved = |(position, from): (u32, i64)| {
            let position = kept.binary_search(&(position as usize)).ok()?;
            Some((position as u32, from))
        };
        let waiting = known.labels.entry(number).or_default();
        *waiting = waiting.drain(..).filter_map(moved).collect();
    }
    Ok(())
}

/// By variable, what the cells that were added last read as.
fn last_fills(state: &PanelState) -> Vec<(String, Fill)> {
    let last = |variable: &VariableEntry| {
        let fill = variable.fills.last().map(|(_, fill)| fill);
        let fill = fill.or(variable.spec.fill.as_ref())?;
        Some((variable.name().to_owned(), fill.clone()))
    };
    state.variables.iter().filter_map(last).collect()
}
