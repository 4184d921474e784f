//! The second pass of `compact`: each item is copied, written anew or left out.

use std::collections::BTreeSet;

use vintagedb_format::log::{Record, StoreId, Target};

use super::gaps::Gaps;
use super::panels::PanelCopier;
use super::series::SeriesCopier;
use super::survey::{Kind, Survey};
use super::{Compaction, repacks};
use crate::schema::Recorder;
use crate::series::Unpacker;
use crate::storage::State;
use crate::store::{Draft, View};
use crate::upkeep::rewrite::{Item, NewStore, copy_unchanged, for_each_item};
use crate::{Result, interrupt};

pub(in crate::upkeep) struct Compactor<'a> {
    source: &'a View,
    survey: &'a Survey<'a>,
    series: SeriesCopier<'a>,
    panels: PanelCopier<'a>,
    gaps: Gaps,
    /// The commits that kept something which a revert can undo.
    revertible: BTreeSet<u64>,
}

impl<'a> Compactor<'a> {
    pub fn new(source: &'a View, survey: &'a Survey<'a>) -> Self {
        Self {
            source,
            survey,
            series: SeriesCopier::new(source, survey),
            panels: PanelCopier::new(source, survey),
            gaps: Gaps::default(),
            revertible: BTreeSet::new(),
        }
    }

    pub fn report(&self) -> Compaction {
        self.gaps.report(self.source.commit())
    }

    /// Copies every commit. The new store counts as the one that first had the id `origin`.
    pub fn copy_all(&mut self, new: &NewStore, origin: StoreId) -> Result<()> {
        let through = self.source.commit();
        let mut unpacker = Unpacker::new(self.source.state());
        for commit in 1..=through {
            interrupt::progress(commit as usize, through as usize)?;
            let committed_at = self.source.catalog().commit_entry(commit)?.committed_at;
            new.commit(committed_at, |transaction| {
                let draft = transaction.draft()?;
                if commit == 1 && repacks(draft)? {
                    draft.record(Record::Rewritten { origin, through })?;
                }
                let records =
                    |visit: &mut dyn FnMut(_) -> _| unpacker.for_each_record(commit, visit);
                for_each_item(records, |item| self.copy(draft, commit, item))?;
                self.end_commit(draft, commit)
            })?;
        }
        Ok(())
    }

    /// A revert reads the vintages that it undoes from the commits before its own.
    fn end_commit(&mut self, draft: &mut Draft, commit: u64) -> Result<()> {
        if commit == self.source.commit() {
            return self.series.packs.flush_all(draft);
        }
        let reverted = self.survey.reverted_by(commit + 1).iter();
        for earlier in reverted.filter(|it| self.revertible.contains(it)) {
            self.series.flush_symbols_of(draft, *earlier)?;
        }
        Ok(())
    }

    /// Logs what is to be kept of an item of this commit.
    fn copy(&mut self, draft: &mut Draft, commit: u64, item: Item) -> Result<()> {
        let Some(target) = item.target() else {
            return self.copy_lone_record(draft, commit, item.head);
        };
        let is_kept = match &item.head {
            Record::Vintage(_) | Record::FurtherVintage(_) => {
                self.series
                    .copy_vintage(draft, &mut self.gaps, commit, item)?
            }
            Record::Panel(_) => self.panels.copy(draft, &mut self.gaps, commit, item)?,
            // It stays, so that the libraries of an earlier commit are still those that it had.
            Record::Library { .. } | Record::KeyedLibrary { .. } => {
                self.series.packs.flush(draft, &target)?;
                return draft.record(item.head);
            }
            head => {
                if let Some(gap) = self.survey.gap(&target, commit, Kind::Other)? {
                    return self.gaps.note(draft, target, gap, 0);
                }
                let is_metadata = matches!(head, Record::Metadata(_));
                copy_unchanged(draft, self.source.state(), item)?;
                is_metadata
            }
        };
        self.revertible.extend(is_kept.then_some(commit));
        Ok(())
    }

    /// Copies a record that has no one target, unless nothing that is kept needs it.
    fn copy_lone_record(&mut self, draft: &mut Draft, commit: u64, record: Record) -> Result<()> {
        match &record {
            Record::Bundle(bundle) => {
                let is_kept = self
                    .series
                    .copy_bundle(draft, &mut self.gaps, commit, bundle)?;
                self.revertible.extend(is_kept.then_some(commit));
                return Ok(());
            }
            Record::Rewritten { .. } => return Ok(()),
            Record::Revert { commit } if !self.revertible.contains(commit) => return Ok(()),
            Record::Revert { commit } => self.series.flush_symbols_of(draft, *commit)?,
            Record::Fetch { library, .. } => {
                let library = Target::Library(library.clone());
                if self.survey.end(&library, commit)?.is_some() {
                    return Ok(());
                }
                self.revertible.insert(commit);
            }
            Record::Drop(target) => self.series.packs.flush(draft, target)?,
            Record::Rename { target, to } => {
                self.series.packs.flush(draft, target)?;
                (self.series.packs).flush(draft, &target.after_rename(target, to))?;
                self.gaps.rename(target, to);
            }
            _ => {}
        }
        draft.record(record)
    }

    /// Logs an item of a commit that `source` has got since the survey. It is refused if it needs
    /// something that was left out.
    pub fn copy_later(&self, draft: &mut Draft, source: &State, item: Item) -> Result<()> {
        match item.head {
            Record::Revert { commit }
                if commit <= self.source.commit() && !self.revertible.contains(&commit) =>
            {
                Ok(())
            }
            Record::Pin {
                commit: Some(commit),
                ..
            } if self.gaps.cover(commit) => Err(invalid!("commit {commit} was pinned")),
            _ => copy_unchanged(draft, source, item),
        }
    }
}
