//! The operations that change a panel.
//!
//! An operation turns the caller's dataset into a `window`, `checks` it against the panel, and
//! works out a `proposal` of all that will change. Only then does `record` log it: the edits first,
//! then the cells as `chunks`, and last a `seal` for each square that has gathered many layers.

mod appends;
mod checks;
mod chunks;
mod given;
mod operations;
mod proposal;
mod record;
mod reshape;
mod ruled;
mod seal;
mod widening;
mod window;
mod window_cells;

pub(crate) use appends::{added_times, squares_of, write_appended};
pub(crate) use chunks::{Encoded, Placement, record_chunks};
pub(crate) use seal::seal;

use vintagedb_format::log::SYMBOL_AXIS;

use super::dataset::{Dataset, Variable};
use super::moment::Moment;
use super::options::PanelOptions;
use super::reader::Reader;
use super::transcript::DatedWindow;
use super::value::Value;
use crate::schema::{NEWEST, Recorder};
use crate::{Result, Warning};
use checks::Joining;
use operations::{Joined, NewSymbols};
use proposal::Proposal;
use record::Recording;
use ruled::Dating;

/// What an operation does about the panel that is there.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stance {
    Replaces,
    CreatesOrChanges,
    Changes,
}

/// Makes one operation on one panel. Each returns the commit's number, or `None` where nothing
/// changes. After an error, the caller takes back whatever was recorded.
pub(crate) struct Writer<'a> {
    recorder: &'a mut dyn Recorder,
    name: &'a str,
    options: &'a PanelOptions,
}

impl<'a> Writer<'a> {
    pub fn new(recorder: &'a mut dyn Recorder, name: &'a str, options: &'a PanelOptions) -> Self {
        Self {
            recorder,
            name,
            options,
        }
    }

    pub fn write(self, dataset: &Dataset) -> Result<Option<u64>> {
        self.join(
            "write",
            Stance::Replaces,
            dataset,
            Joining::Widen,
            NewSymbols::AsGiven,
        )
    }

    pub fn create(self, dataset: &Dataset) -> Result<Option<u64>> {
        self.join(
            "create",
            Stance::Replaces,
            dataset,
            Joining::Widen,
            NewSymbols::Sorted,
        )
    }

    pub fn append(self, window: &Dataset) -> Result<Option<u64>> {
        let stance = Stance::CreatesOrChanges;
        self.join(
            "append",
            stance,
            window,
            Joining::Append,
            NewSymbols::AsGiven,
        )
    }

    pub fn widen_and_append(self, window: &Dataset) -> Result<Option<u64>> {
        let stance = Stance::CreatesOrChanges;
        self.join(
            "widen_and_append",
            stance,
            window,
            Joining::Widen,
            NewSymbols::Sorted,
        )
    }

    /// Makes a change of another store's panel anew, with the times at which it was known there.
    pub fn repeat(mut self, window: &DatedWindow) -> Result<Option<u64>> {
        let stance = match window.grid {
            Some(_) => Stance::Replaces,
            None => Stance::Changes,
        };
        self.change(&window.operation, stance, |proposal| {
            proposal.carried_fills.clone_from(&window.fills);
            operations::join(
                proposal,
                &window.dataset,
                Joining::Widen,
                NewSymbols::AsGiven,
            )?;
            proposal.date(&window.known)
        })
    }

    pub fn insert(self, window: &Dataset) -> Result<Option<u64>> {
        self.run("insert", Stance::Changes, |proposal| {
            operations::join(proposal, window, Joining::Insert, NewSymbols::AsGiven)
        })
    }

    pub fn revise(self, window: &Dataset) -> Result<Option<u64>> {
        self.run("revise", Stance::Changes, |proposal| {
            operations::revise(proposal, window)
        })
    }

    pub fn extend_symbol_axis(self, symbols: &[Value]) -> Result<Option<u64>> {
        self.run("extend_symbol_axis", Stance::Changes, |proposal| {
            reshape::extend(proposal, SYMBOL_AXIS, symbols)
        })
    }

    pub fn extend_axis(self, axis: &str, labels: &[Value]) -> Result<Option<u64>> {
        self.run("extend_axis", Stance::Changes, |proposal| {
            reshape::extend_axis(proposal, axis, labels)
        })
    }

    pub fn widen_symbol_axis(self, symbols: &[Value]) -> Result<Option<u64>> {
        self.run("widen_symbol_axis", Stance::Changes, |proposal| {
            reshape::widen_symbol_axis(proposal, symbols)
        })
    }

    pub fn widen_data_vars(self, variables: &[Variable]) -> Result<Option<u64>> {
        self.run("widen_data_vars", Stance::Changes, |proposal| {
            reshape::widen_data_vars(proposal, variables)
        })
    }

    pub fn shorten_axis(self, last: &Value, axis: Option<&str>) -> Result<Option<u64>> {
        self.run("shorten_axis", Stance::Changes, |proposal| {
            reshape::shorten_axis(proposal, last, axis)
        })
    }

    /// Adds a window's times. Under a rule, its variables without a time axis are a second change,
    /// which is known from now.
    fn join(
        mut self,
        operation: &str,
        stance: Stance,
        window: &Dataset,
        joining: Joining,
        order: NewSymbols,
    ) -> Result<Option<u64>> {
        let Some(known) = &self.options.known else {
            return self.run(operation, stance, |proposal| {
                operations::join(proposal, window, joining, order)
            });
        };
        if self.options.as_of.is_some() {
            return Err(invalid!(
                "known gives each time its as_of; leave out either known or as_of"
            ));
        }
        let dating = Dating {
            known,
            now: self.recorder.stamp()?,
        };
        let mut joined = Joined::default();
        let commit = self.change(operation, stance, |proposal| {
            joined = operations::join_ruled(proposal, window, joining, order, dating)?;
            Ok(())
        })?;
        for warning in joined.doubts.warnings(self.name) {
            self.recorder.warn(warning);
        }
        if joined.has_timeless {
            self.change(operation, Stance::Changes, |proposal| {
                operations::add_timeless(proposal, window)
            })?;
        }
        Ok(commit)
    }

    /// Makes an operation that takes no rule.
    fn run(
        mut self,
        operation: &str,
        stance: Stance,
        work_out: impl FnOnce(&mut Proposal) -> Result<()>,
    ) -> Result<Option<u64>> {
        if self.options.known.is_some() {
            return Err(invalid!(
                "known dates the times that write, create, append and widen_and_append add; give \
                 {operation} an as_of"
            ));
        }
        let mut shown = None;
        let as_of = self.options.as_of;
        let commit = self.change(operation, stance, |proposal| {
            if let Some(as_of) = as_of {
                shown = ruled::label_waiting_after(proposal, as_of)?;
            }
            work_out(proposal)
        })?;
        if let Some(label) = shown.filter(|_| commit.is_some()) {
            let warning = Warning::change_shows_label(self.name, &label);
            self.recorder.warn(warning);
        }
        Ok(commit)
    }

    /// Proposes a change with `work_out`, and records it.
    fn change(
        &mut self,
        operation: &str,
        stance: Stance,
        work_out: impl FnOnce(&mut Proposal) -> Result<()>,
    ) -> Result<Option<u64>> {
        let recorder = &mut *self.recorder;
        let name = self.name;
        let options = self.options;
        if options.tz.is_some() || options.zoneless {
            return Err(invalid!(
                "tz and zoneless are for pivot; give the labels their zone instead"
            ));
        }
        let reader = Reader::new(recorder.state());
        if stance == Stance::Changes {
            reader.catalog().panel(name, NEWEST)?;
        }
        let held = reader.latest_moment(name)?;
        let last_as_of = held.as_ref().map(|held| held.as_of);
        let start = match held {
            None => Moment::default(),
            // Only its grid outlasts the reset that follows.
            Some(held) if stance == Stance::Replaces => Moment {
                state: held.state,
                ..Moment::default()
            },
            Some(held) => {
                reader.check_change_kept(held.entry.id, name, held.commit)?;
                held
            }
        };
        let mut proposal = Proposal::new(reader, start, options);
        work_out(&mut proposal)?;
        let proposed = proposal.finish()?;
        let recording = Recording {
            recorder,
            name,
            operation,
            options,
            last_as_of,
        };
        recording.record(proposed)
    }
}
