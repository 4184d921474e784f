//! The vintage log: the source of truth. A position counts bytes over all its segments.

mod damaged;
mod reader;
mod writer;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use vintagedb_format::log::{Data, FrameHeader, FrameKind, SegmentHeader, StoreId};

use crate::disk::{self, Access, Disk, DiskFile};
use crate::error::AtPath;
use crate::process::{Mutex, RwLock};
use crate::{Error, Result};
pub(crate) use reader::{Commit, Next};
pub(crate) use writer::Writer;

pub(crate) const DIR: &str = "log";
const EXTENSION: &str = ".vlog";
/// New bytes are read with a system call until this many make a fresh mapping worth its page faults.
const REMAP_BYTES: u64 = 1 << 20;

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
    pub const EMPTY: Self = Self { commit: 0, closing: 0, end: SegmentHeader::LEN as u64, chain: 0 };
}

pub(crate) struct Segment {
    pub base: u64,
    pub path: PathBuf,
    file: Box<dyn DiskFile>,
    mapped: Mutex<Bytes>,
}

impl Segment {
    /// The position after its last byte.
    pub fn end(&self) -> Result<u64> {
        Ok(self.base.saturating_add(self.file.size().at(&self.path)?))
    }

    /// The bytes at a position, or `None` where the file ends before they do.
    pub fn read(&self, position: u64, len: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = vec![0; len];
        match self.file.read_at(position - self.base, &mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            done => done.at(&self.path).map(|()| Some(bytes)),
        }
    }

    /// As `read`, through a mapping where the bytes lie before the position `committed`.
    fn read_committed(&self, position: u64, len: usize, committed: u64) -> Result<Option<Bytes>> {
        let (start, end) = (position - self.base, (position - self.base).saturating_add(len as u64));
        {
            let mut mapped = self.mapped.lock();
            if (mapped.len() as u64) < end && self.base.saturating_add(end) <= committed {
                let mappable = committed.min(self.end()?) - self.base;
                if mappable >= mapped.len() as u64 + REMAP_BYTES {
                    *mapped = self.file.map(mappable).at(&self.path)?;
                }
            }
            if end <= mapped.len() as u64 {
                return Ok(Some(mapped.slice(start as usize..end as usize)));
            }
        }
        if position.saturating_add(len as u64) > self.end()? {
            return Ok(None);
        }
        Ok(self.read(position, len)?.map(Bytes::from))
    }

    pub fn place(&self, position: u64) -> String {
        format!("{} at offset {}", self.path.display(), position - self.base)
    }

    pub fn damage(&self, position: u64, cause: impl Display) -> Error {
        corrupt!(
            "the log is damaged in {}: {cause}. Nothing was changed; move the store aside and put a backup in its place, or run `vintagedb salvage`",
            self.place(position)
        )
    }
}

pub(crate) struct Log {
    pub id: StoreId,
    pub disk: Arc<dyn Disk>,
    dir: PathBuf,
    /// The first segment's path, and the file that it named on opening. The id would not do: a backup has it too.
    first: (PathBuf, Option<Inode>),
    segments: RwLock<BTreeMap<u64, Arc<Segment>>>,
}

/// A device, and a file on it.
type Inode = (u64, u64);

fn inode(path: &Path) -> Option<Inode> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

pub(crate) fn segment_path(dir: &Path, base: u64) -> PathBuf {
    dir.join(format!("{base:016x}{EXTENSION}"))
}

/// The positions at which the segments in a directory start, rising.
pub(crate) fn segment_bases(dir: &Path) -> Result<Vec<u64>> {
    let base =
        |name: &String| u64::from_str_radix(name.strip_suffix(EXTENSION).filter(|hex| hex.len() == 16)?, 16).ok();
    Ok(disk::list(dir)?.iter().filter_map(base).collect())
}

pub(crate) fn create_segment(disk: &dyn Disk, dir: &Path, header: SegmentHeader) -> Result<()> {
    let path = segment_path(dir, header.base);
    disk::create_atomically(disk, &path, |file| file.write_at(0, &header.encode()).at(&path))
}

fn open_segment(disk: &dyn Disk, dir: &Path, base: u64) -> Result<Option<Segment>> {
    let path = segment_path(dir, base);
    match disk.open(&path, Access::Read) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        file => Ok(Some(Segment { base, file: file.at(&path)?, path, mapped: Mutex::default() })),
    }
}

fn read_header(segment: &Segment) -> Result<SegmentHeader> {
    let bytes = segment.read(segment.base, SegmentHeader::LEN)?.unwrap_or_default();
    SegmentHeader::decode(&bytes).map_err(|error| match error {
        vintagedb_format::Error::Newer(_) => corrupt!("{}: {error}", segment.path.display()),
        _ => segment.damage(segment.base, error),
    })
}

impl Log {
    /// Opens the log of the store at `root`, and checks that its segments follow one another.
    pub fn open(disk: Arc<dyn Disk>, root: &Path) -> Result<Self> {
        let dir = root.join(DIR);
        let held = inode(&segment_path(&dir, 0));
        let first = open_segment(&*disk, &dir, 0)?
            .ok_or_else(|| corrupt!("{} is missing; restore it from a backup", segment_path(&dir, 0).display()))?;
        let (id, path) = (read_header(&first)?.store, first.path.clone());
        let log = Self { id, disk, dir, first: (path, held), segments: RwLock::new([(0, first.into())].into()) };
        log.find_segments()?;
        Ok(log)
    }

    /// Refuses to go on once the path names another store, as after a restore. Reads would show the old
    /// store for ever, and writes would land in the new one at the old one's positions.
    pub fn check_in_place(&self) -> Result<()> {
        if inode(&self.first.0) == self.first.1 {
            return Ok(());
        }
        let root = self.dir.parent().unwrap_or(&self.dir).display();
        Err(invalid!("{root} was moved, deleted or replaced since it was opened; open the store again"))
    }

    /// Opens the segments that other processes have added.
    pub fn find_segments(&self) -> Result<()> {
        for base in segment_bases(&self.dir)? {
            let before = self.segment_at(base)?;
            if before.base != base {
                let end = before.end()?;
                if end != base {
                    let next = segment_path(&self.dir, base);
                    return Err(before.damage(end.min(base), format!("{} does not follow it", next.display())));
                }
                self.add_segment(base)?;
            }
        }
        Ok(())
    }

    /// Opens the segment that starts at this position, if there is one.
    fn add_segment(&self, base: u64) -> Result<Option<Arc<Segment>>> {
        let Some(segment) = open_segment(&*self.disk, &self.dir, base)? else { return Ok(None) };
        if read_header(&segment)? != (SegmentHeader { store: self.id, base }) {
            return Err(segment.damage(base, "the segment belongs to another store or another place"));
        }
        Ok(Some(self.segments.write().entry(base).or_insert(segment.into()).clone()))
    }

    pub fn segment_at(&self, position: u64) -> Result<Arc<Segment>> {
        let segments = self.segments.read();
        let found = segments.range(..=position).next_back().map(|(_, segment)| segment.clone());
        found.ok_or_else(|| corrupt!("the log's first segment is missing; restore it from a backup"))
    }

    /// The checked bytes that a record names, read without a mapping, which would keep a long pass resident.
    pub fn copied(&self, data: Data) -> Result<Bytes> {
        self.bytes(data, 0)
    }

    /// The checked bytes that a record names. The log never changes before the position `committed`.
    pub fn bytes(&self, data: Data, committed: u64) -> Result<Bytes> {
        let (position, len) = match data {
            Data::Inline(bytes) => return Ok(bytes.into()),
            Data::Blob { position, len } => (position, len),
        };
        let segment = self.segment_at(position)?;
        let frame = segment.read_committed(position, FrameHeader::LEN + len as usize, committed)?;
        let frame = frame.ok_or_else(|| segment.damage(position, "the file ends inside a frame"))?;
        let damage = |error| segment.damage(position, error);
        let header = FrameHeader::decode(&frame, &self.id, position).map_err(damage)?;
        let payload = frame.slice(FrameHeader::LEN..);
        header.check(&payload).map_err(damage)?;
        if header.kind == FrameKind::Blob { Ok(payload) } else { Err(segment.damage(position, "no blob starts here")) }
    }
}
