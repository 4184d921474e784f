//! Writing the history of a panel into another store.

use vintagedb_format::log::{Record, Target};

use crate::Result;
use crate::panel::{PanelOptions, Step, Transcript, Writer, added_times, write_appended};
use crate::schema::{Recorder, Vantage};
use crate::store::{Draft, View};
use crate::upkeep::rewrite::{Item, NewStore, copy_head, copy_unchanged, for_each_logged_item};

pub(super) fn copy(view: &View, vantage: Vantage, new: &NewStore, name: &str) -> Result<()> {
    let transcript = Transcript::new(view.panels(), name, vantage)?;
    let copier = Copier {
        view,
        transcript: &transcript,
        name,
    };
    // What `compact` has discarded is noted by commit, so it gets commits of its own.
    for steps in transcript
        .steps
        .chunk_by(|it, next| it.is_kept == next.is_kept)
    {
        new.commit_now(|draft| {
            for of_one_commit in steps.chunk_by(|it, next| it.commit == next.commit) {
                copier.copy_commit(draft, of_one_commit)?;
            }
            if steps[0].is_kept {
                return Ok(());
            }
            let from = draft.state().next_commit();
            draft.record(Record::Discarded {
                target: Target::Panel(name.into()),
                from,
                to: from + 1,
            })
        })?;
    }
    match transcript.steps.last() {
        Some(last) if !last.is_kept => Err(not_found!(
            "panel {name:?} as it was then was discarded by compact or vacuum; extract it from an \
             earlier copy of the store"
        )),
        _ => Ok(()),
    }
}

struct Copier<'a> {
    view: &'a View,
    transcript: &'a Transcript<'a>,
    name: &'a str,
}

impl Copier<'_> {
    /// Copies some steps that one commit made.
    fn copy_commit(&self, draft: &mut Draft, steps: &[Step]) -> Result<()> {
        let commit = self.view.catalog().read_commit(steps[0].commit)?;
        let name_then = &steps[0].name;
        let mut steps = steps.iter().peekable();
        let mut positions = 0..;
        for_each_logged_item(&commit, |item| {
            if !matches!(&item.head, Record::Panel(change) if change.name == *name_then) {
                return Ok(());
            }
            let position = positions.next();
            match steps.next_if(|step| Some(step.position) == position) {
                Some(step) => self.copy_step(draft, step, item),
                None => Ok(()),
            }
        })?;
        match steps.next() {
            Some(step) => Err(corrupt!(
                "commit {} lacks a change of its panel",
                step.commit
            )),
            None => Ok(()),
        }
    }

    fn copy_step(&self, draft: &mut Draft, step: &Step, mut item: Item) -> Result<()> {
        if let Record::Panel(change) = &mut item.head {
            if let Some(window) = self.transcript.known_part(step, change)? {
                let mut options = PanelOptions::new();
                options.grid = window.grid;
                return Writer::new(draft, self.name, &options)
                    .repeat(&window)
                    .map(drop);
            }
            change.name = self.name.into();
            // Its chunks may hold later times too, which must not get into the extract.
            if let Some(moment) = self.transcript.repacked_append(step)? {
                let added = added_times(change);
                copy_head(draft, self.view.state(), item.head)?;
                return write_appended(draft, self.name, added, self.view.state(), &moment);
            }
        }
        copy_unchanged(draft, self.view.state(), item)
    }
}
