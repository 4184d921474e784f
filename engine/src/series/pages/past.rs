//! What vintages that come back stated in a page, at the last commit at which they counted.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::parts::{Parts, statement};
use super::rows::{Change, RowRef};
use super::runs::Runs;
use super::task::Task;
use super::walk::{Course, Listing, Walk};
use crate::Result;
use crate::schema::Place;
use crate::series::selection::Selection;

/// The page as it was at one commit, replayed up to some vintage.
struct Replay<'a> {
    walk: Walk<'a>,
    rows: Vec<RowRef>,
}

/// Replays of a task's page, by their commits. Each goes on from where it was, so that many
/// vintages come back in one pass.
pub(super) struct PastReplays<'a> {
    task: &'a Task<'a>,
    replays: BTreeMap<u64, Replay<'a>>,
}

impl<'a> PastReplays<'a> {
    pub fn new(task: &'a Task<'a>) -> Self {
        let replays = BTreeMap::new();
        Self { task, replays }
    }

    /// What a vintage stated in the task's span at a commit, as a statement over `under`. Vintages
    /// have to be asked for in order.
    pub fn statement(
        &mut self,
        place: Place,
        at: u64,
        under: &[RowRef],
        runs: &mut Runs,
    ) -> Result<Change> {
        let task = self.task;
        let replay = match self.replays.entry(at) {
            Entry::Occupied(begun) => begun.into_mut(),
            Entry::Vacant(new) => new.insert(Replay::starting_at(task, place, at, runs)?),
        };
        let mut own = Parts::default();
        while let Some(step) = replay.walk.next_up_to(place, runs)? {
            let parts = step.parts.within(task.span);
            parts.delta.lay_over(&mut replay.rows);
            if step.place == place {
                own = parts;
            }
        }
        let stated = own.stated_over(under);
        Ok(statement(task.mode, &replay.rows, stated.ids(), under))
    }
}

impl<'a> Replay<'a> {
    fn starting_at(task: &Task<'a>, place: Place, at: u64, runs: &mut Runs) -> Result<Self> {
        let course = Course {
            listing: Listing::Statements(task.mode),
            places: place..Place::LAST,
            span: task.span,
            at,
        };
        let under = Selection::plain(task.span, place, at);
        Ok(Self {
            rows: task.page.rows(task.entry, under, runs)?,
            walk: Walk::new(task.page, task.entry, course)?,
        })
    }
}
