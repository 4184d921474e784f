//! `backup`: a consistent copy beside a live writer, of just what the destination lacks.

use std::path::Path;

use vintagedb_format::log::{Record, SegmentHeader};

use super::rewrite::destination;
use crate::disk::{self, Access, Disk, DiskFile};
use crate::error::AtPath;
use crate::log::{self, Head, Segment};
use crate::view::View;
use crate::{Result, Store, chunks, interrupt};

const COPY_BYTES: usize = 1 << 20;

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

fn copy_log(segment: &Segment, from: u64, to: u64, out: &dyn DiskFile, path: &Path) -> Result<()> {
    (from..to).step_by(COPY_BYTES).try_for_each(|position| {
        let bytes = segment.read(position, (to - position).min(COPY_BYTES as u64) as usize)?;
        out.write_at(position - segment.base, &bytes.ok_or_else(|| segment.damage(position, "the file has shrunk"))?)
            .at(path)
    })
}

/// Checks the commits after `held` and their chunks, so that no damage is copied. Returns where each ends.
fn checked_heads(source: &View, held: Head) -> Result<Vec<Head>> {
    let mut heads = Vec::<Head>::new();
    for number in held.commit..source.head.commit {
        interrupt::progress((number - held.commit) as usize, (source.head.commit - held.commit) as usize)?;
        let commit = source.files.log.commit_after(heads.last().unwrap_or(&held))?;
        commit.for_each_record(|_, record| match record {
            Record::Cells(cells) if matches!(cells.chunk, vintagedb_format::log::ChunkPlace::File { .. }) => {
                source.sound_chunk(&cells).map(drop)
            }
            _ => Ok(()),
        })?;
        source.files.chunks.unmap();
        heads.push(commit.head);
    }
    Ok(heads)
}

fn copy_chunks(source: &View, disk: &dyn Disk, dir: &Path, held: Head) -> Result<u64> {
    let mut copied = 0;
    for file in source.chunk_files()? {
        let (path, bytes) = (dir.join(file.name()), source.files.chunks.map(file)?);
        if !path.metadata().is_ok_and(|held| held.len() == bytes.len() as u64) {
            // Only the chunks of later commits were checked, so this may be the damaged one of the two.
            if file.0 <= held.commit {
                return Err(corrupt!(
                    "{} differs from its backup {}; verify both stores, and restore that file from the sound one",
                    source.files.chunks.path(file).display(),
                    path.display()
                ));
            }
            disk::ensure_dir(disk, dir)?;
            disk::create_atomically(disk, &path, |out| out.write_at(0, &bytes).at(&path))?;
            copied += bytes.len() as u64;
        }
        source.files.chunks.unmap();
    }
    // An earlier backup may have died between a rename and its sync.
    if dir.exists() { disk.sync_dir(dir).at(dir).map(|()| copied) } else { Ok(copied) }
}

/// Copies the commits that end at `heads`. At any moment the copy is a sound log with at most a torn tail.
fn copy_commits(source: &View, disk: &dyn Disk, dir: &Path, held: Head, mut heads: &[Head]) -> Result<()> {
    let mut from = held.end;
    while let Some(first) = heads.first() {
        let segment = source.files.log.segment_at(first.closing)?;
        let (path, end) = (log::segment_path(dir, segment.base), segment.end()?);
        let (here, later) = heads.split_at(heads.partition_point(|head| head.end <= end).max(1));
        if from <= segment.base + SegmentHeader::LEN as u64 {
            from = here[here.len() - 1].end;
            disk::create_atomically(disk, &path, |out| copy_log(&segment, segment.base, from, out, &path))?;
        } else {
            // A later commit on the disk would mark a torn one as damage, so each is synced before the next.
            let out = disk.open(&path, Access::Write).at(&path)?;
            for head in here {
                copy_log(&segment, std::mem::replace(&mut from, head.end), head.end, &*out, &path)?;
                out.sync().at(&path)?;
            }
        }
        heads = later;
    }
    Ok(())
}

impl Store {
    /// Copies the store as it is now into a new directory, or brings an earlier backup up to date.
    /// It takes no lock here, and checks all that it copies.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<Backup> {
        let (root, options) = (destination(self.path(), path.as_ref())?, self.shared.options.clone().read_only(false));
        self.shared.read(|source| {
            let (log, disk) = (&source.files.log, &*options.disk);
            crate::store::create_missing(&root, &options, log.id)?;
            let backup = options.clone().open(&root)?;
            let other = || {
                invalid!(
                    "{} is not a backup of this store, or has been written to since; give a new path",
                    root.display()
                )
            };
            (backup.shared.files.log.id == log.id).then_some(()).ok_or_else(other)?;
            let (lock, held) = backup.shared.lock().map(|(lock, view)| (lock, view.head))?;
            let has_own_segment = log::segment_bases(&root.join(log::DIR))?
                .iter()
                .any(|base| log.segment_at(*base).is_ok_and(|segment| segment.base != *base));
            (held.commit <= source.head.commit && log.has(&held)? && !has_own_segment)
                .then_some(())
                .ok_or_else(other)?;

            let heads = checked_heads(source, held)?;
            let chunk_bytes = copy_chunks(source, disk, &root.join(chunks::DIR), held)?;
            disk.sync_dir(&root.join(log::DIR)).at(&root)?;
            copy_commits(source, disk, &root.join(log::DIR), held, &heads)?;
            drop((lock, backup));
            // Taking the lock acknowledges the new commits there, and closing publishes their index.
            options.clone().open(&root)?.shared.lock()?;
            Ok(Backup {
                commits: source.head.commit,
                commits_copied: heads.len() as u64,
                bytes_copied: chunk_bytes + source.head.end - held.end,
            })
        })
    }
}
