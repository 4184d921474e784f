//! The vintage log: the source of truth. A position counts bytes over all its segments.

mod commit;
mod damaged;
mod durability;
mod reader;
mod segment;
mod upgrade;
mod writer;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use vintagedb_format::log::{Data, FrameHeader, FrameKind, SegmentHeader, StoreId};

use super::disk::{Access, Disk, DiskFile};
use crate::Result;
use crate::error::AtPath;
use crate::process::RwLock;
pub(crate) use commit::{Commit, Next, Tail};
pub(crate) use segment::{Segment, create_segment, segment_bases, segment_path};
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
#[derive(Default)]
struct Anchor {
    path: PathBuf,
    inode: Option<Inode>,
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

/// A store's log, open for reading.
pub(crate) struct Log {
    pub id: StoreId,
    pub disk: Arc<dyn Disk>,
    dir: PathBuf,
    anchor: Anchor,
    /// By their first position.
    segments: RwLock<BTreeMap<u64, Arc<Segment>>>,
}

impl Log {
    /// Opens the log of the store at `root`, and checks that its segments follow one another.
    pub fn open(disk: Arc<dyn Disk>, root: &Path) -> Result<Self> {
        let dir = root.join(DIR);
        let path = segment_path(&dir, 0);
        let inode = Inode::of(&path);
        let Some(first) = Segment::open(&*disk, &dir, 0)? else {
            return Err(corrupt!(
                "{} is missing; restore it from a backup",
                path.display()
            ));
        };
        let log = Self {
            id: first.header()?.store,
            disk,
            dir,
            anchor: Anchor { path, inode },
            segments: RwLock::new(BTreeMap::from([(0, Arc::new(first))])),
        };
        log.find_segments()?;
        Ok(log)
    }

    /// Refuses to go on once the path names another store, as after a restore. Reads would show the
    /// old store for ever, and writes would land in the new one at the old one's positions.
    pub fn check_in_place(&self) -> Result<()> {
        if Inode::of(&self.anchor.path) == self.anchor.inode {
            return Ok(());
        }
        let root = self.dir.parent().unwrap_or(&self.dir).display();
        Err(invalid!(
            "{root} was moved, deleted or replaced since it was opened; open the store again"
        ))
    }

    /// Opens the segments that other processes have added.
    pub fn find_segments(&self) -> Result<()> {
        for base in segment_bases(&self.dir)? {
            let before = self.segment_at(base)?;
            let is_known = before.base == base;
            if is_known {
                continue;
            }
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

    /// The last of the open segments that starts at or before a position.
    pub fn segment_at(&self, position: u64) -> Result<Arc<Segment>> {
        let segments = self.segments.read();
        match segments.range(..=position).next_back() {
            Some((_, segment)) => Ok(segment.clone()),
            None => Err(corrupt!(
                "the log's first segment is missing; restore it from a backup"
            )),
        }
    }

    /// The format of the last of the open segments.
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
        let mut segments = self.segments.write();
        let held = segments.entry(base).or_insert(Arc::new(segment));
        Ok(Some(held.clone()))
    }

    fn open_for_writing(&self, segment: &Segment) -> Result<Box<dyn DiskFile>> {
        let opened = self.disk.open(&segment.path, Access::Write);
        // Checked after the open, so that the file is known to be this store's.
        self.check_in_place()?;
        opened.at(&segment.path)
    }
}
