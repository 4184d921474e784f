//! The vintage log: the source of truth. A position counts bytes over all its segments.

mod commit;
mod copy;
mod damaged;
mod durability;
mod lenient;
mod reader;
mod remains;
mod segment;
mod segments;
mod upgrade;
mod writer;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use vintagedb_format::log::{Data, FrameHeader, FrameKind, SegmentHeader, StoreId};

use super::disk::{Access, Disk, DiskFile};
use crate::error::AtPath;
use crate::process::{Mutex, RwLock};
use crate::{Error, Result, Tuning, work};
pub(crate) use commit::{Commit, Next, Tail};
pub(crate) use copy::{CopyTarget, IfShort};
pub(crate) use lenient::Lenient;
pub(crate) use remains::Remains;
use segment::PlacedHeader;
pub(crate) use segment::{Segment, create_segment, segment_bases, segment_path};
use segments::Segments;
pub(crate) use writer::Writer;

pub(crate) const DIR: &str = "log";

/// Where the log stands after a commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, bincode::Encode, bincode::Decode)]
pub(crate) struct Head {
    pub commit: u64,
    /// The position of the commit's closing frame.
    pub closing: u64,
    /// The position after it.
    pub end: u64,
    pub chain: u32,
}

impl Head {
    pub const EMPTY: Self = Self {
        commit: 0,
        closing: 0,
        end: SegmentHeader::LEN as u64,
        chain: 0,
    };
}

/// The first segment's path, and the file that it named on opening. The store's id would not do to
/// tell that the store was replaced: a backup has it too.
pub(crate) struct Anchor {
    path: PathBuf,
    inode: Option<Inode>,
}

impl Anchor {
    pub fn of(dir: &Path) -> Self {
        let path = segment_path(dir, 0);
        let inode = Inode::of(&path);
        Self { path, inode }
    }

    pub fn holds(&self) -> bool {
        Inode::of(&self.path) == self.inode
    }
}

/// A device, and a file on it.
#[derive(PartialEq)]
struct Inode {
    device: u64,
    number: u64,
}

impl Inode {
    fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        Some(Self {
            device: file.dev(),
            number: file.ino(),
        })
    }
}

fn missing(segment: &Path) -> Error {
    corrupt!("{} is missing; restore it from a backup", segment.display())
}

/// A store's log, open for reading.
pub(crate) struct Log {
    pub id: StoreId,
    pub disk: Arc<dyn Disk>,
    dir: PathBuf,
    anchor: Anchor,
    segments: RwLock<Segments>,
    /// The last frame of an unfinished commit that a look at the log's end has passed.
    passed: Mutex<Option<PlacedHeader>>,
}

impl Log {
    /// Opens the log of the store at `root`, and checks that its segments follow one another.
    pub fn open(disk: Arc<dyn Disk>, root: &Path, tuning: &Tuning) -> Result<Self> {
        let dir = root.join(DIR);
        let anchor = Anchor::of(&dir);
        let first = Segment::open(&*disk, &dir, 0)?.ok_or_else(|| missing(&anchor.path))?;
        let log = Self {
            id: first.header()?.store,
            disk,
            dir,
            anchor,
            segments: RwLock::new(Segments::new(tuning.open_segments)),
            passed: Mutex::default(),
        };
        log.segments.write().add(first);
        log.find_segments()?;
        Ok(log)
    }

    /// False once the path names another log, as after a vacuum or a restore.
    pub fn is_in_place(&self) -> bool {
        self.anchor.holds()
    }

    fn root(&self) -> &Path {
        self.dir.parent().unwrap_or(&self.dir)
    }

    /// Refuses to go on then. Reads would show the old log for ever, and writes would land in the new
    /// one at the old one's positions.
    pub fn check_in_place(&self) -> Result<()> {
        if self.is_in_place() {
            return Ok(());
        }
        Err(invalid!(
            "{} was moved, deleted or replaced since it was opened; open the store again",
            self.root().display()
        ))
    }

    /// The same for a read that is under way, and needs a file that it has not opened yet.
    pub fn check_still_there(&self) -> Result<()> {
        if self.is_in_place() {
            return Ok(());
        }
        Err(not_found!(
            "the files that this read began with are gone, since {} was vacuumed or replaced; \
             read again",
            self.root().display()
        ))
    }

    /// Opens the segments that other processes have added.
    pub fn find_segments(&self) -> Result<()> {
        for base in segment_bases(&self.dir)? {
            if self.segments.read().bases().contains(&base) {
                continue;
            }
            let before = self.segment_at(base)?;
            let end = before.end()?;
            if end != base {
                let next = segment_path(&self.dir, base);
                let cause = format!("{} does not follow it", next.display());
                return Err(before.damage(end.min(base), cause));
            }
            self.add_segment(base)?;
        }
        Ok(())
    }

    /// The last of the known segments that starts at or before a position.
    pub fn segment_at(&self, position: u64) -> Result<Arc<Segment>> {
        let segments = self.segments.read();
        let base = segments.bases().range(..=position).next_back();
        let base = base.copied().unwrap_or(0);
        if let Some(open) = segments.find_open(base) {
            return Ok(open);
        }
        drop(segments);
        let opened = Segment::open(&*self.disk, &self.dir, base);
        // Checked after the open, so that the file is known to be this store's.
        self.check_still_there()?;
        let segment = opened?.ok_or_else(|| missing(&segment_path(&self.dir, base)))?;
        Ok(self.segments.write().add(segment))
    }

    /// The format of the last of the known segments.
    pub fn format(&self) -> Result<u32> {
        Ok(self.segment_at(u64::MAX)?.format)
    }

    /// The checked bytes that a record names, read without a mapping, which would keep a long pass
    /// resident.
    pub fn copied(&self, data: Data) -> Result<Bytes> {
        self.bytes(data, 0)
    }

    /// The checked bytes that a record names. The log never changes before the position
    /// `committed`.
    pub fn bytes(&self, data: Data, committed: u64) -> Result<Bytes> {
        match data {
            Data::Inline(bytes) => Ok(bytes.into()),
            Data::Blob { position, len } => self.blob(position, len, committed),
        }
    }

    fn blob(&self, position: u64, len: u32, committed: u64) -> Result<Bytes> {
        let segment = self.segment_at(position)?;
        let frame_len = FrameHeader::LEN + len as usize;
        work::count_entry(frame_len);
        let Some(frame) = segment.read_committed(position, frame_len, committed)? else {
            return Err(segment.damage(position, "the file ends inside a frame"));
        };
        let damage = |error| segment.damage(position, error);
        let header = FrameHeader::decode(&frame, &self.id, position).map_err(damage)?;
        let payload = frame.slice(FrameHeader::LEN..);
        header.check(&payload).map_err(damage)?;
        if header.kind != FrameKind::Blob {
            return Err(segment.damage(position, "no blob starts here"));
        }
        Ok(payload)
    }

    /// Opens the segment that starts at this position, if there is one.
    fn add_segment(&self, base: u64) -> Result<Option<Arc<Segment>>> {
        let Some(segment) = Segment::open(&*self.disk, &self.dir, base)? else {
            return Ok(None);
        };
        let header = segment.header()?;
        if header.store != self.id || header.base != base {
            let cause = "the segment belongs to another store or another place";
            return Err(segment.damage(base, cause));
        }
        if header.format < self.segment_at(base)?.format {
            let cause = "the segment is of an older format than the one before it";
            return Err(segment.damage(base, cause));
        }
        Ok(Some(self.segments.write().add(segment)))
    }

    /// Syncs every segment.
    pub fn sync_all(&self, disk: &dyn Disk) -> Result<()> {
        for base in segment_bases(&self.dir)? {
            let path = segment_path(&self.dir, base);
            let file = disk.open(&path, Access::Write).at(&path)?;
            file.sync().at(&path)?;
        }
        Ok(())
    }

    fn open_for_writing(&self, segment: &Segment) -> Result<Box<dyn DiskFile>> {
        let opened = self.disk.open(&segment.path, Access::Write);
        // Checked after the open, so that the file is known to be this store's.
        self.check_in_place()?;
        opened.at(&segment.path)
    }
}
