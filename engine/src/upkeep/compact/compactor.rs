//! The second pass of `compact`: each item is copied, written anew or left out.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use vintagedb_format::log::{Bundle, Cells, Record, Target, Vintage};
use vintagedb_format::{IdList, Run};

use super::survey::{Fate, Survey, Unpinned};
use crate::panel::{self, Moment};
use crate::schema::{Catalog, NEWEST, Recorder, Square, Tie};
use crate::series::{BundlePart, Unfolded};
use crate::storage::State;
use crate::store::{Draft, View};
use crate::upkeep::rewrite::{
    Item, copy_additions, copy_head, copy_parts, symbol_id, symbol_target,
};
use crate::{Result, series};

pub(super) struct Compactor<'a> {
    source: &'a View,
    survey: Survey<'a>,
    /// The panels whose unpinned changes become one set of cells, at the last of them.
    flattened: HashMap<String, Unpinned>,
    /// For each target, the commit until which reads would need something that was discarded.
    discarded_until: HashMap<Target, u64>,
    /// The commits that kept something which a revert can undo.
    revertible: BTreeSet<u64>,
    pub vintages_discarded: u64,
    pub panel_changes_discarded: u64,
}

impl<'a> Compactor<'a> {
    pub fn new(source: &'a View, survey: Survey<'a>) -> Self {
        Self {
            source,
            survey,
            flattened: HashMap::new(),
            discarded_until: HashMap::new(),
            revertible: BTreeSet::new(),
            vintages_discarded: 0,
            panel_changes_discarded: 0,
        }
    }

    /// Makes it leave out the cells that panels have replaced or cut since the newest pin.
    pub fn flatten_panels(&mut self) -> Result<()> {
        self.flattened = self.survey.panels_to_flatten()?;
        Ok(())
    }

    /// Logs what is to be kept of an item of this commit.
    pub fn copy(&mut self, draft: &mut Draft, commit: u64, item: Item) -> Result<()> {
        let Some(target) = item.target() else {
            return self.copy_lone_record(draft, commit, item.head);
        };
        let is_change = matches!(
            item.head,
            Record::Vintage(_) | Record::FurtherVintage(_) | Record::Panel(_)
        );
        let Fate {
            last_name,
            dropped_by,
        } = self.survey.fate(&target, commit);
        // Later vintages use keys whatever is reverted, and metadata is too small to be worth a gap.
        let end = if is_change {
            self.survey.end(&target, commit)?
        } else {
            dropped_by
        };
        if let Some(end) = end
            && !self.survey.has_pin(commit, end)
        {
            return self.discard(draft, target, commit..end, is_change.into());
        }
        if is_change || matches!(item.head, Record::Metadata(_)) {
            self.revertible.insert(commit);
        }
        if matches!(target, Target::Panel(_))
            && end.is_none()
            && self.is_flattened(&last_name, commit)
        {
            return self.flatten(draft, commit, target, &last_name, item);
        }
        match item.head {
            Record::Vintage(vintage) if self.lacks_its_base(&target, commit) => {
                let tie = Tie::of(vintage.mode.into());
                self.restate(draft, commit, vintage, tie, item.additions)
            }
            Record::FurtherVintage(vintage) if self.lacks_its_base(&target, commit) => {
                self.restate(draft, commit, vintage, Tie::LiesOver, item.additions)
            }
            _ => self.copy_unchanged(draft, item),
        }
    }

    /// Copies a record that has no one target, unless nothing that is kept needs it.
    fn copy_lone_record(&mut self, draft: &mut Draft, commit: u64, record: Record) -> Result<()> {
        let is_needed = match &record {
            Record::Bundle(bundle) => return self.copy_bundle(draft, commit, bundle),
            Record::Revert { commit } => self.revertible.contains(commit),
            Record::Fetch { library, .. } => {
                let is_reverted = self
                    .source
                    .catalog()
                    .commit_entry(commit)?
                    .reverted_by
                    .is_some();
                let library = Catalog::new(draft.state()).find_library(library, NEWEST)?;
                !is_reverted && library.is_some()
            }
            Record::Metadata(change) => {
                let has_library = Catalog::new(draft.state())
                    .find_library(&change.library, NEWEST)?
                    .is_some();
                self.revertible.extend(has_library.then_some(commit));
                has_library
            }
            Record::Rename {
                target: renamed,
                to,
            } => {
                let moved =
                    |(target, until): (Target, u64)| (target.after_rename(renamed, to), until);
                for (target, until) in std::mem::take(&mut self.discarded_until)
                    .into_iter()
                    .map(moved)
                {
                    let held = self.discarded_until.entry(target).or_default();
                    *held = until.max(*held);
                }
                true
            }
            _ => true,
        };
        if is_needed {
            draft.record(record)?;
        }
        Ok(())
    }

    /// Keeps the symbols of a bundle together, but for those that are left out or written anew.
    fn copy_bundle(&mut self, draft: &mut Draft, commit: u64, bundle: &Bundle) -> Result<()> {
        let source = self.source.state();
        let mut unchanged = Vec::new();
        for part in BundlePart::all_of(source, bundle)? {
            let target = symbol_target(&bundle.library, &part.symbol.name);
            if let Some(end) = self.survey.end(&target, commit)?
                && !self.survey.has_pin(commit, end)
            {
                self.discard(draft, target, commit..end, part.symbol.vintages.into())?;
                continue;
            }
            self.revertible.insert(commit);
            if !self.lacks_its_base(&target, commit) || lies_over_nothing(draft.state(), &part)? {
                unchanged.push(part);
                continue;
            }
            for Unfolded { vintage, rows } in part.unfold()? {
                self.restate(
                    draft,
                    commit,
                    vintage,
                    Tie::LiesOver,
                    vec![Record::Rows(rows)],
                )?;
            }
        }
        copy_parts(draft, source, &unchanged)
    }

    fn copy_unchanged(&self, draft: &mut Draft, item: Item) -> Result<()> {
        copy_head(draft, self.source.state(), item.head)?;
        let fail_on_damage = |_: &Draft, _: &Cells, error| Err(error);
        copy_additions(draft, self.source.state(), item.additions, fail_on_damage)
    }

    fn is_flattened(&self, panel: &str, commit: u64) -> bool {
        let unpinned = self.flattened.get(panel);
        unpinned.is_some_and(|unpinned| commit >= unpinned.first_commit)
    }

    /// Whether what this commit says of a target may build on something that was discarded.
    fn lacks_its_base(&self, target: &Target, commit: u64) -> bool {
        let until = self.discarded_until.get(target);
        until.is_some_and(|until| *until >= commit)
    }

    /// Notes that this many vintages or changes are left out here. The note stands in the same commit, so that damage
    /// cannot part the two.
    fn discard(
        &mut self,
        draft: &mut Draft,
        target: Target,
        commits: Range<u64>,
        count: u64,
    ) -> Result<()> {
        let Range {
            start: from,
            end: to,
        } = commits;
        match target {
            // Without its library, nothing in it is found anyway.
            Target::Library(_) => return Ok(()),
            Target::Symbol { .. } => self.vintages_discarded += count,
            Target::Panel(_) => self.panel_changes_discarded += count,
        }
        let noted_until = self.discarded_until.entry(target.clone()).or_default();
        if *noted_until >= to {
            return Ok(());
        }
        *noted_until = to;
        draft.record(Record::Discarded { target, from, to })
    }

    /// Writes a vintage by what it states, where the rows that it restated may have been discarded.
    fn restate(
        &self,
        draft: &mut Draft,
        commit: u64,
        vintage: Vintage,
        tie: Tie,
        additions: Vec<Record>,
    ) -> Result<()> {
        let (rows, others): (Vec<_>, Vec<_>) = additions
            .into_iter()
            .partition(|it| matches!(it, Record::Rows(_)));
        let ids = stated_ids(self.source.state(), rows)?;
        let difference =
            match self
                .source
                .series()
                .stated_frame(&vintage, commit, ids.ids(), &others)?
            {
                Some(frame) => series::Writer::new(draft).difference_for(&vintage, tie, &frame)?,
                None => Default::default(),
            };
        copy_head(
            draft,
            self.source.state(),
            series::vintage_record(vintage, tie),
        )?;
        series::Writer::new(draft).record_difference(difference)?;
        others
            .into_iter()
            .try_for_each(|record| draft.record(record))
    }

    /// Logs a change of a flattened panel without its cells. The first one of the last commit gets
    /// them all. `name` is the panel's last.
    fn flatten(
        &mut self,
        draft: &mut Draft,
        commit: u64,
        target: Target,
        name: &str,
        item: Item,
    ) -> Result<()> {
        let resets = item.resets_panel();
        copy_head(draft, self.source.state(), item.head)?;
        let Some(open) = draft.open_panel() else {
            return Ok(());
        };
        let Some(unpinned) = self.flattened.get_mut(name) else {
            return Ok(());
        };
        if resets {
            unpinned.squares.clear();
        }
        for record in &item.additions {
            if let Record::Cells(cells) = record {
                unpinned.squares.extend(open.moment.square(cells));
            }
        }
        if commit < unpinned.last_commit {
            self.panel_changes_discarded += 1;
            return draft.record(Record::Discarded {
                target,
                from: commit,
                to: unpinned.last_commit,
            });
        }
        let squares: Vec<Square> = unpinned.squares.iter().copied().collect();
        self.flattened.remove(name);
        let moment = self.after_first_change(name, commit)?;
        panel::seal(draft, self.source.state(), &moment, &squares)
    }

    /// A panel of the source after the first change that its last commit made.
    fn after_first_change(&self, name: &str, last_commit: u64) -> Result<Moment> {
        let panels = self.source.panels();
        let entry = self.source.catalog().panel(name, NEWEST)?;
        let mut change = entry.latest;
        loop {
            let parent = panels.change(entry.id, change)?.parent;
            if parent == 0 || panels.change(entry.id, parent)?.commit != last_commit {
                return panels.moment(entry, change);
            }
            change = parent;
        }
    }
}

/// Whether a part of a bundle means the same in a store, whatever was left out of it.
fn lies_over_nothing(state: &State, part: &BundlePart) -> Result<bool> {
    let symbol = symbol_id(state, &part.record.library, &part.symbol.name)?;
    let pages = series::Reader::new(state).pages(symbol, part.span())?;
    Ok(!part.restates() && pages.is_empty())
}

/// The ids that a vintage's records of rows restate, change or remove, in order.
fn stated_ids(source: &State, records: Vec<Record>) -> Result<IdList> {
    let mut ids = Vec::new();
    for record in records {
        let Record::Rows(rows) = record else { continue };
        ids.extend(rows.restated.to_ids()?.ids().iter());
        if let Some(data) = rows.changed {
            let run = Run::parse(source.bytes(data)?)?;
            ids.extend(run.ids()?.ids().iter());
            ids.extend(run.removed()?.ids().iter());
        }
    }
    ids.sort_unstable();
    Ok(ids.into_iter().collect())
}
