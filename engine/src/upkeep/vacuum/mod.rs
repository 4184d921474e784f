//! `vacuum`: compacting a store in place, beside its readers and writers. SPEC.md has the protocol.

mod agreement;

use vintagedb_format::log::FORMAT_VERSION;

use super::compact::{Compaction, Compactor, Estimate, Survey};
use super::inspect::check_commit;
use super::rewrite::{NewStore, for_each_logged_item};
use super::swap::swap;
use crate::error::AtPath;
use crate::storage::{chunks, disk, index, log};
use crate::store::View;
use crate::{Error, ErrorKind, Result, Store, interrupt};

/// How often it starts, where commits that are made meanwhile need what it has left out.
const ATTEMPTS: usize = 3;
/// How often it catches up with the writers before it makes them wait.
const ROUNDS_WITHOUT_LOCK: usize = 4;

options! {
    /// What [`Store::vacuum`] leaves out, beyond what was dropped or reverted.
    VacuumOptions {
        /// As in [`CompactOptions`](crate::CompactOptions).
        discard_replaced_cells: bool,
        /// Changes nothing, and only estimates.
        dry_run: bool,
    }
}

/// What [`Store::vacuum`] did, or would do.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Vacuum {
    /// Commits in the store, which keep their numbers.
    pub commits: u64,
    /// Vintages left out.
    pub vintages_discarded: u64,
    /// Panel changes left out, or left without their cells.
    pub panel_changes_discarded: u64,
    /// How much smaller the store is. A dry run estimates it, and mostly too low.
    pub bytes_freed: u64,
    /// The free room that it asks for before it starts.
    pub bytes_needed: u64,
}

/// Why an attempt has ended before its swap.
enum Setback {
    /// A commit that was made meanwhile needs what was left out.
    Overtaken(Error),
    Failed(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl Store {
    /// Frees the space of what was dropped or reverted, and repacks what was written a little at a
    /// time. Other handles go on reading and writing, and the store ends up in the newest format.
    ///
    /// Commits keep their numbers, and the newest commit and every pin read as before. History that
    /// is left out is not found. It builds a new log within the store, and deletes the old one only
    /// once that is synced and verified.
    pub fn vacuum(&self, options: &VacuumOptions) -> Result<Vacuum> {
        if options.dry_run {
            return self.read(|view| {
                let survey = Survey::of(view, options.discard_replaced_cells)?;
                plan(view, &survey)
            });
        }
        let mut attempt = 1;
        loop {
            match self.try_vacuum(options) {
                Ok(report) => return Ok(report),
                Err(Setback::Overtaken(_)) if attempt < ATTEMPTS => attempt += 1,
                Err(Setback::Overtaken(cause)) => {
                    let message = format!(
                        "commits made meanwhile needed history that the vacuum had left out \
                         ({cause}); nothing was changed, so run it again"
                    );
                    return Err(Error::new(ErrorKind::Busy, message));
                }
                Err(Setback::Failed(error)) if error.is_in_index() && attempt < ATTEMPTS => {
                    self.open.heal(&error)?;
                    attempt += 1;
                }
                Err(Setback::Failed(error)) => return Err(error),
            }
        }
    }

    fn newest_view(&self) -> Result<View> {
        self.read(|view| Ok(view.clone()))
    }

    fn try_vacuum(&self, options: &VacuumOptions) -> Result<Vacuum, Setback> {
        let new = NewStore::within(&self.open)?;
        // Taken second, so that no other vacuum can end in between.
        let source = self.newest_view()?;
        let survey = Survey::of(&source, options.discard_replaced_cells)?;
        let planned = plan(&source, &survey)?;
        if source.commit() == 0 {
            return Ok(planned);
        }
        check_room(&source, planned.bytes_needed)?;

        let mut compactor = Compactor::new(&source, &survey);
        compactor.copy_all(&new, source.catalog().origin()?)?;
        new.sync()?;
        new.store.verify()?;
        agreement::check(&source, &new.store.newest_view()?)?;
        for _ in 0..ROUNDS_WITHOUT_LOCK {
            copy_later_commits(&compactor, &self.newest_view()?, &new)?;
        }
        let (commits, bytes_before) = self.finish(&compactor, &source, new)?;
        let bytes_freed = bytes_before.saturating_sub(self.bytes());
        Ok(Vacuum {
            commits,
            bytes_freed,
            ..report(compactor.report(), planned.bytes_needed)
        })
    }

    /// Makes the writers wait for the last commits and the swap, and then deletes the old files.
    /// Returns the number of commits, and the store's size before.
    fn finish(
        &self,
        compactor: &Compactor,
        source: &View,
        new: NewStore,
    ) -> Result<(u64, u64), Setback> {
        let (lock, last) = self.open.lock()?;
        source.state().files.log.check_in_place()?;
        copy_later_commits(compactor, &last, &new)?;
        let new_id = new.store.open.files().log.id;
        let mut aside = new.close()?;
        let bytes_before = self.bytes();
        let old_format = last.state().files.log.format()?;
        swap(&last, &mut aside, new_id, last.commit())?;
        drop(lock);
        drop(aside);
        self.open.note_format(old_format, FORMAT_VERSION);
        match self.reconcile_orphans() {
            Err(error) if error.kind() == ErrorKind::Busy => self.open.notices.add(format!(
                "the old chunk files are still there ({error}); `vintagedb reconcile` deletes them"
            )),
            done => drop(done?),
        }
        Ok((last.commit(), bytes_before))
    }

    fn bytes(&self) -> u64 {
        let parts = [log::DIR, chunks::DIR, index::DIR];
        parts
            .map(|part| disk::bytes_in(&self.path().join(part)))
            .iter()
            .sum()
    }
}

fn report(compaction: Compaction, bytes_needed: u64) -> Vacuum {
    Vacuum {
        commits: compaction.commits,
        vintages_discarded: compaction.vintages_discarded,
        panel_changes_discarded: compaction.panel_changes_discarded,
        bytes_freed: 0,
        bytes_needed,
    }
}

fn plan(source: &View, survey: &Survey) -> Result<Vacuum> {
    let files = &source.state().files;
    let estimate = Estimate::of(source, survey)?;
    let left = estimate.bytes_left()?;
    let held = source.state().head.end + disk::bytes_in(&files.chunks.dir);
    // Verifying makes a second index beside the new one, and each is merged through a copy.
    let needed = left + left / 10 + 3 * disk::bytes_in(&files.index_dir());
    Ok(Vacuum {
        bytes_freed: held.saturating_sub(left),
        ..report(estimate.report(), needed)
    })
}

fn check_room(source: &View, needed: u64) -> Result<()> {
    let files = &source.state().files;
    let free = files.log.disk.free_bytes(&files.root).at(&files.root)?;
    if free >= needed {
        return Ok(());
    }
    let message = format!(
        "a vacuum of {} needs {needed} bytes of room, and the disk has {free}; nothing was \
         changed. Make room, or compact the store onto another disk",
        files.root.display()
    );
    Err(Error::new(ErrorKind::Io, message))
}

/// Copies the commits of a view that the new store lacks, and reads each back.
fn copy_later_commits(compactor: &Compactor, view: &View, new: &NewStore) -> Result<(), Setback> {
    for number in new.commits()? + 1..=view.commit() {
        interrupt::check()?;
        let commit = view.catalog().read_commit(number)?;
        let copied = new.commit(commit.committed_at, |transaction| {
            let draft = transaction.draft()?;
            for_each_logged_item(&commit, |item| {
                compactor.copy_later(draft, view.state(), item)
            })
        });
        copied.map_err(|error| match error.kind() {
            ErrorKind::InvalidInput | ErrorKind::NotFound => Setback::Overtaken(error),
            _ => Setback::Failed(error),
        })?;
        new.store
            .read(|copy| check_commit(copy, &copy.catalog().read_commit(number)?))?;
    }
    Ok(())
}
