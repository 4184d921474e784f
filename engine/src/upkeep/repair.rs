//! `repair`: copying back from a backup just the bytes that are damaged.
//!
//! A backup has the same bytes at the same places as its store, and committed bytes never change. So
//! whatever is sound there may be written over what differs here, at any time and in any order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use vintagedb_format::log::{FrameHeader, SegmentHeader};

use super::damaged::Damaged;
use crate::error::AtPath;
use crate::storage::chunks;
use crate::storage::disk::{self, Access, Disk, DiskFile};
use crate::storage::lock::WriteLock;
use crate::storage::log::{self, Remains};
use crate::store::existing_root;
use crate::{Error, OpenOptions, Result, Store, interrupt};

/// What [`Store::repair`] did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repair {
    /// Frames, headers and chunks that were written anew.
    pub places_mended: u64,
    /// Their size.
    pub bytes_copied: u64,
    /// Commits in the store, those since the backup included.
    pub commits: u64,
}

impl Store {
    /// Mends the log and the chunks of the store at `path` from a backup of it, and then verifies it.
    /// Commits made since that backup stay.
    ///
    /// A backup from before the last vacuum is refused. Where the backup cannot mend all, it mends
    /// what it can, and the error lists the rest.
    pub fn repair(path: impl AsRef<Path>, backup: impl AsRef<Path>) -> Result<Repair> {
        repair_with(path.as_ref(), backup.as_ref(), OpenOptions::new())
    }
}

/// The same for stores that are opened with these options.
pub fn repair_with(path: &Path, backup: &Path, options: OpenOptions) -> Result<Repair> {
    let backup = Damaged::open(backup, &options, None)?;
    let root = existing_root(path)?;
    let lock = WriteLock::take(&root, options.timeout)?;
    let store = Damaged::open(path, &options, Some(backup.log().id))?;
    let mut comparison = BackupDiff::new(&store, &backup)?;
    backup
        .log()
        .for_each_remains(|remains| comparison.add(&remains))?;
    let mut repair = Repair::default();
    for (file, places) in &comparison.differing {
        interrupt::check()?;
        repair.places_mended += places.len() as u64;
        repair.bytes_copied += places.iter().map(|it| it.end - it.start).sum::<u64>();
        mend(
            &*options.disk,
            &backup.state.files.root.join(file),
            &root.join(file),
            places,
        )?;
    }
    drop(lock);
    let verified = options
        .create(false)
        .open(&root)
        .and_then(|store| store.verify());
    let mended = format_args!(
        "{} places were mended, and the backup cannot mend the rest",
        repair.places_mended
    );
    repair.commits = verified.map_err(|error| error.within(mended))?.commits;
    Ok(repair)
}

/// Finds what is sound in a backup, and otherwise in its store.
struct BackupDiff<'a> {
    store: &'a Damaged,
    backup: &'a Damaged,
    /// The store's last commit. A backup may have later ones of its own.
    last: u64,
    /// By the path of a file within either store, the offsets to copy.
    differing: BTreeMap<PathBuf, Vec<Range<u64>>>,
    /// The start of the last segment whose header was compared.
    segment: Option<u64>,
    /// The file of the store that was compared last.
    last_file: Option<(PathBuf, Box<dyn DiskFile>)>,
}

impl<'a> BackupDiff<'a> {
    fn new(store: &'a Damaged, backup: &'a Damaged) -> Result<Self> {
        let mut comparison = Self {
            store,
            backup,
            last: store.acknowledged,
            differing: BTreeMap::new(),
            segment: None,
            last_file: None,
        };
        let [own, other] = [store, backup].map(|it| it.state.files.root.canonicalize().ok());
        if own == other {
            return Err(comparison.refusal("it is the store itself"));
        }
        if store.log().id != backup.log().id {
            let cause = "it is a backup of another store, or of this one from before a vacuum";
            return Err(comparison.refusal(cause));
        }
        store.log().for_each_remains(|remains| {
            comparison.last = comparison.last.max(remains.number);
            Ok(())
        })?;
        Ok(comparison)
    }

    fn refusal(&self, cause: &str) -> Error {
        let [store, backup] = [self.store, self.backup].map(|it| it.state.files.root.display());
        invalid!(
            "{backup} cannot mend {store}: {cause}. Nothing was changed; give a backup that was made \
             since the last vacuum, or run `vintagedb salvage`"
        )
    }

    /// Compares what the backup has of one commit.
    fn add(&mut self, remains: &Remains) -> Result<()> {
        if remains.number > self.last || !self.backup.was_committed(remains) {
            return Ok(());
        }
        let segment = &remains.segment;
        let file = log::segment_path(Path::new(log::DIR), segment.base);
        if self.segment.replace(segment.base) != Some(segment.base)
            && let Some(header) = segment.read(segment.base, SegmentHeader::LEN)?
            && SegmentHeader::decode(&header).is_ok()
        {
            self.compare(&file, 0, &header);
        }
        for frame in remains.frames.iter().filter(|frame| frame.is_sound) {
            let bytes = segment.read(frame.position, frame.header.frame_len() as usize)?;
            let held = self.compare(
                &file,
                frame.position - segment.base,
                &bytes.unwrap_or_default(),
            );
            let own = FrameHeader::decode(&held, &self.store.log().id, frame.position);
            if own.is_ok_and(|own| own != frame.header) {
                return Err(
                    self.refusal(&format!("the two differ from commit {} on", remains.number))
                );
            }
        }
        self.backup.for_each_chunk(remains, |found| {
            if let Ok(chunk) = found.chunk {
                let file = Path::new(chunks::DIR).join(found.file.name());
                self.compare(&file, found.offset, chunk.bytes());
            }
        })
    }

    /// Notes a place unless the store has these bytes there, and returns those that it has.
    fn compare(&mut self, file: &Path, offset: u64, sound: &[u8]) -> Vec<u8> {
        let mut held = vec![0; sound.len()];
        let opened = self.open(file);
        let is_read = opened.is_some_and(|it| it.read_at(offset, &mut held).is_ok());
        if !is_read || held != sound {
            let places = self.differing.entry(file.into()).or_default();
            places.push(offset..offset + sound.len() as u64);
        }
        held
    }

    /// A file of the store, unless it cannot be opened.
    fn open(&mut self, file: &Path) -> Option<&dyn DiskFile> {
        if self.last_file.as_ref().is_none_or(|(name, _)| name != file) {
            let files = &self.store.state.files;
            let opened = files.log.disk.open(&files.root.join(file), Access::Read);
            self.last_file = opened.ok().map(|opened| (file.into(), opened));
        }
        self.last_file.as_ref().map(|(_, opened)| &**opened)
    }
}

/// Copies some places of one file to the same places in another, which may be missing.
fn mend(disk: &dyn Disk, from: &Path, to: &Path, places: &[Range<u64>]) -> Result<()> {
    let source = disk.open(from, Access::Read).at(from)?;
    let fill = |out: &dyn DiskFile| {
        for place in places {
            let mut bytes = vec![0; (place.end - place.start) as usize];
            source.read_at(place.start, &mut bytes).at(from)?;
            out.write_at(place.start, &bytes).at(to)?;
        }
        Ok(())
    };
    if !to.exists() {
        disk::ensure_dir(disk, to.parent().unwrap_or(to))?;
        return disk::create_atomically(disk, to, fill);
    }
    let out = disk.open(to, Access::Write).at(to)?;
    fill(&*out)?;
    out.sync().at(to)
}
