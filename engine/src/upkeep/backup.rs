//! `backup`: a consistent copy beside a live writer, of just what the destination lacks.

use std::ops::Range;
use std::path::Path;

use vintagedb_format::log::{FileId, SegmentHeader};

use super::aside::Aside;
use super::destination;
use super::inspect::check_commit;
use super::swap::swap;
use crate::error::AtPath;
use crate::storage::chunks;
use crate::storage::disk::{self, Access, Disk, DiskFile};
use crate::storage::log::{self, CopyTarget, Head, IfShort, Log, Segment};
use crate::store::{View, create_missing};
use crate::{Error, OpenOptions, Result, Store, interrupt};

/// What [`Store::backup`] did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backup {
    /// Commits in the backup.
    pub commits: u64,
    /// Those of them that it lacked.
    pub commits_copied: u64,
    /// Bytes of log and chunks that it lacked.
    pub bytes_copied: u64,
}

impl Store {
    /// Copies the store as it is now into a new directory, or brings an earlier backup up to date.
    /// It takes no lock here, and checks all that it copies. After a vacuum it copies everything,
    /// and keeps the earlier backup until the new one is verified.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<Backup> {
        let root = destination::outside(self.path(), path.as_ref())?;
        let options = self.open.options.clone().read_only(false);
        self.read(|source| back_up(source, &root, &options))
    }
}

fn back_up(source: &View, root: &Path, options: &OpenOptions) -> Result<Backup> {
    let backup = open_like(source, root, options)?;
    let held = backup.read(|view| Ok(view.clone()))?;
    let is_same_log = held.state().files.log.id == source.state().files.log.id;
    // A repacked log is sound only as a whole.
    if is_same_log && held.commit() >= source.catalog().rewritten_through()? {
        drop(held);
        return extend(source, backup).map(|(report, _)| report);
    }
    if !is_earlier_state(&held, source)? {
        return Err(not_a_backup(root));
    }
    let report = replace(source, &backup, &held)?;
    options.clone().open(root)?.reconcile_orphans()?;
    Ok(report)
}

/// Opens a backup. One that is missing starts as an empty store with the source's id.
fn open_like(source: &View, root: &Path, options: &OpenOptions) -> Result<Store> {
    let log = &source.state().files.log;
    let mut like_source = options.clone();
    like_source.format = log.segment_at(0)?.format;
    create_missing(root, &like_source, log.id)?;
    options.clone().open(root)
}

/// Adds what a backup lacks, and returns it opened anew.
fn extend(source: &View, backup: Store) -> Result<(Backup, Store)> {
    let options = backup.open.options.clone();
    let root = backup.path().to_owned();
    let (lock, view) = backup.open.lock()?;
    let held = view.state().head;
    drop(view);
    let report = Update {
        source,
        disk: &*options.disk,
        root: &root,
        held,
    }
    .run()?;
    drop(lock);
    drop(backup);

    // Taking the lock acknowledges the new commits there, and closing publishes their index.
    let reopened = options.open(&root)?;
    drop(reopened.open.lock()?);
    Ok((report, reopened))
}

/// Whether a store is the source as it was before some vacuum, with no commit of its own.
fn is_earlier_state(held: &View, source: &View) -> Result<bool> {
    let commit = held.commit();
    Ok(source.catalog().rewritten_through()? > 0
        && commit <= source.commit()
        && (commit == 0
            || held.catalog().commit_id(commit)? == source.catalog().commit_id(commit)?))
}

/// Builds a whole new copy within a backup, and swaps the two logs once that is verified.
fn replace(source: &View, backup: &Store, held: &View) -> Result<Backup> {
    let mut aside = Aside::within(&backup.open)?;
    let empty = open_like(source, &aside.store_dir(), &backup.open.options)?;
    let (report, copy) = extend(source, empty)?;
    copy.verify()?;
    drop(copy);
    let (_lock, last) = backup.open.lock()?;
    if last.state().head != held.state().head {
        return Err(not_a_backup(backup.path()));
    }
    swap(
        &last,
        &mut aside,
        source.state().files.log.id,
        source.commit(),
    )?;
    Ok(report)
}

fn not_a_backup(root: &Path) -> Error {
    invalid!(
        "{} is not a backup of this store, or has been written to since; give a new path",
        root.display()
    )
}

/// Brings a locked backup up to its source.
struct Update<'a> {
    source: &'a View,
    disk: &'a dyn Disk,
    /// The backup's directory.
    root: &'a Path,
    /// Where the backup's log ends.
    held: Head,
}

impl Update<'_> {
    fn run(&self) -> Result<Backup> {
        if !self.is_start_of_source()? {
            return Err(not_a_backup(self.root));
        }
        let heads = self.check_new_commits()?;
        let chunk_bytes = self.copy_chunk_files()?;
        self.copy_commits(&heads)?;
        let log_bytes = self.source.state().head.end - self.held.end;
        Ok(Backup {
            commits: self.source.commit(),
            commits_copied: heads.len() as u64,
            bytes_copied: chunk_bytes + log_bytes,
        })
    }

    fn source_log(&self) -> &Log {
        &self.source.state().files.log
    }

    /// Whether the backup's log is the start of the source's, cut into the same segments.
    fn is_start_of_source(&self) -> Result<bool> {
        let log = self.source_log();
        let is_own = |base: u64| {
            log.segment_at(base)
                .is_ok_and(|segment| segment.base != base)
        };
        let bases = log::segment_bases(&self.root.join(log::DIR))?;
        let has_own_segment = bases.into_iter().any(is_own);
        Ok(self.held.commit <= self.source.commit() && log.has(&self.held)? && !has_own_segment)
    }

    /// Checks the commits that the backup lacks and their chunks, so that no damage is copied.
    /// Returns where each ends.
    fn check_new_commits(&self) -> Result<Vec<Head>> {
        let count = (self.source.commit() - self.held.commit) as usize;
        let mut heads = Vec::new();
        let mut head = self.held;
        for done in 0..count {
            interrupt::progress(done, count)?;
            let commit = self.source_log().commit_after(&head)?;
            check_commit(self.source, &commit)?;
            head = commit.head;
            heads.push(head);
        }
        Ok(heads)
    }

    /// Returns the number of bytes copied.
    fn copy_chunk_files(&self) -> Result<u64> {
        let dir = self.root.join(chunks::DIR);
        let mut copied = 0;
        for file in self.source.panels().chunk_files()? {
            copied += self.copy_chunk_file(file, &dir)?;
            self.source.state().files.chunks.unmap();
        }
        // An earlier backup may have died between a rename and its sync.
        if dir.exists() {
            self.disk.sync_dir(&dir).at(&dir)?;
        }
        Ok(copied)
    }

    /// Copies a file unless the backup has it, and returns the number of bytes copied.
    fn copy_chunk_file(&self, file: FileId, dir: &Path) -> Result<u64> {
        let chunks = &self.source.state().files.chunks;
        let path = dir.join(file.name());
        let bytes = chunks.map(file)?;
        let len = bytes.len() as u64;
        if path.metadata().is_ok_and(|held| held.len() == len) {
            return Ok(0);
        }
        // Only the chunks of later commits were checked, so this may be the damaged one of the two.
        let FileId(written_by, _) = file;
        if written_by <= self.held.commit {
            return Err(corrupt!(
                "{} differs from its backup {}; verify both stores, and restore that file from \
                 the sound one",
                chunks.path(file).display(),
                path.display()
            ));
        }
        disk::ensure_dir(self.disk, dir)?;
        disk::create_atomically(self.disk, &path, |out| out.write_at(0, &bytes).at(&path))?;
        Ok(len)
    }

    /// Copies the commits that end at `heads`. At any moment the copy is a sound log with at most
    /// a torn tail.
    fn copy_commits(&self, mut heads: &[Head]) -> Result<()> {
        let dir = self.root.join(log::DIR);
        self.disk.sync_dir(&dir).at(self.root)?;
        let mut copied_to = self.held.end;
        while let Some(first) = heads.first() {
            let segment = self.source_log().segment_at(first.closing)?;
            let segment_end = segment.end()?;
            let count = heads.partition_point(|head| head.end <= segment_end).max(1);
            let (in_segment, later) = heads.split_at(count);
            let end = in_segment[count - 1].end;

            let path = log::segment_path(&dir, segment.base);
            if copied_to <= segment.base + SegmentHeader::LEN as u64 {
                let fill = |out: &dyn DiskFile| copy_range(&segment, segment.base..end, out, &path);
                disk::create_atomically(self.disk, &path, fill)?;
            } else {
                self.extend_segment(&segment, copied_to, in_segment, &path)?;
            }
            copied_to = end;
            heads = later;
        }
        Ok(())
    }

    /// Adds commits to the copy of a segment at `path`, which ends at the position `start`.
    fn extend_segment(
        &self,
        segment: &Segment,
        mut start: u64,
        heads: &[Head],
        path: &Path,
    ) -> Result<()> {
        let out = self.disk.open(path, Access::Write).at(path)?;
        for head in heads {
            copy_range(segment, start..head.end, &*out, path)?;
            // A later commit on the disk would mark a torn one as damage, so each is synced before
            // the next.
            out.sync().at(path)?;
            start = head.end;
        }
        Ok(())
    }
}

/// Copies some positions of a segment to the same place in `out`, which is the file at `path`.
fn copy_range(
    segment: &Segment,
    positions: Range<u64>,
    out: &dyn DiskFile,
    path: &Path,
) -> Result<()> {
    let target = CopyTarget {
        file: out,
        path,
        base: segment.base,
    };
    segment.copy_to(target, positions, IfShort::Fail("the file has shrunk"))
}
