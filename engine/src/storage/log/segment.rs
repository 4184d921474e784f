//! One file of the log, named by the position of its first byte.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use vintagedb_format::log::{FrameHeader, SegmentHeader};

use crate::error::AtPath;
use crate::process::Mutex;
use crate::storage::disk::{self, Access, Disk, DiskFile};
use crate::{Error, Result};

const EXTENSION: &str = ".vlog";
/// New bytes are read with a system call until this many make a fresh mapping worth its page
/// faults.
const REMAP_BYTES: u64 = 1 << 20;

/// A frame's header, and where in the log it stands.
#[derive(Clone, Copy)]
pub(super) struct PlacedHeader {
    pub position: u64,
    pub header: FrameHeader,
}

impl PlacedHeader {
    /// The position after the frame's payload.
    pub fn end(&self) -> u64 {
        self.position + self.header.frame_len()
    }
}

/// A segment that is open for reading.
pub(crate) struct Segment {
    pub base: u64,
    /// The version of the format that its commits keep to.
    pub format: u32,
    pub path: PathBuf,
    pub(super) file: Box<dyn DiskFile>,
    mapped: Mutex<Bytes>,
}

impl Segment {
    /// Opens the segment that starts at this position, if there is one.
    pub(super) fn open(disk: &dyn Disk, dir: &Path, base: u64) -> Result<Option<Self>> {
        let path = segment_path(dir, base);
        let file = match disk.open(&path, Access::Read) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened.at(&path)?,
        };
        let mut segment = Self {
            base,
            format: 0,
            path,
            file,
            mapped: Mutex::default(),
        };
        let header = segment.read(base, SegmentHeader::LEN)?;
        segment.format = SegmentHeader::guess_format(&header.unwrap_or_default());
        Ok(Some(segment))
    }

    /// The position after its header.
    pub(super) fn first_frame(&self) -> u64 {
        self.base + SegmentHeader::LEN as u64
    }

    /// The position after its last byte.
    pub fn end(&self) -> Result<u64> {
        let size = self.file.size().at(&self.path)?;
        Ok(self.base.saturating_add(size))
    }

    /// The bytes at a position, or `None` where the file ends before they do.
    pub fn read(&self, position: u64, len: usize) -> Result<Option<Vec<u8>>> {
        let mut bytes = vec![0; len];
        match self.file.read_at(position - self.base, &mut bytes) {
            Ok(()) => Ok(Some(bytes)),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(None),
            Err(error) => Err(error).at(&self.path),
        }
    }

    /// As `read`, through a mapping where the bytes lie before the position `committed`.
    pub(super) fn read_committed(
        &self,
        position: u64,
        len: usize,
        committed: u64,
    ) -> Result<Option<Bytes>> {
        // Past the end of a file that was cut short, a mapping would end the process.
        if position.saturating_add(len as u64) > self.end()? {
            return Ok(None);
        }
        if let Some(bytes) = self.read_mapped(position, len, committed)? {
            return Ok(Some(bytes));
        }
        Ok(self.read(position, len)?.map(Bytes::from))
    }

    /// The bytes at a position, if the mapping covers them or is worth renewing so that it does.
    fn read_mapped(&self, position: u64, len: usize, committed: u64) -> Result<Option<Bytes>> {
        let start = position - self.base;
        let end = start.saturating_add(len as u64);
        let is_committed = self.base.saturating_add(end) <= committed;
        let mut mapped = self.mapped.lock();
        if end > mapped.len() as u64 && is_committed {
            let mappable = committed.min(self.end()?) - self.base;
            if mappable >= mapped.len() as u64 + REMAP_BYTES {
                *mapped = self.file.map(mappable).at(&self.path)?;
            }
        }
        if end > mapped.len() as u64 {
            return Ok(None);
        }
        Ok(Some(mapped.slice(start as usize..end as usize)))
    }

    pub(super) fn header(&self) -> Result<SegmentHeader> {
        let bytes = self.read(self.base, SegmentHeader::LEN)?;
        match SegmentHeader::decode(&bytes.unwrap_or_default()) {
            Ok(header) => Ok(header),
            Err(error @ vintagedb_format::Error::Newer(_)) => {
                Err(corrupt!("{}: {error}", self.path.display()))
            }
            Err(error) => Err(self.damage(self.base, error)),
        }
    }

    /// The payload of a frame. The outer error is the disk's, and the inner says why the bytes that
    /// were read are not the payload.
    pub(super) fn payload(
        &self,
        frame: &PlacedHeader,
    ) -> Result<vintagedb_format::Result<Vec<u8>>> {
        let start = frame.position + FrameHeader::LEN as u64;
        let bytes = self.read(start, frame.header.len as usize)?;
        let bytes = bytes.unwrap_or_default();
        Ok(frame.header.check(&bytes).map(|()| bytes))
    }

    /// A position, as messages name it.
    pub fn place(&self, position: u64) -> String {
        format!("{} at offset {}", self.path.display(), position - self.base)
    }

    pub fn damage(&self, position: u64, cause: impl Display) -> Error {
        corrupt!(
            "the log is damaged in {}: {cause}. Nothing was changed; run `vintagedb repair` \
             with a backup, or else `vintagedb salvage`",
            self.place(position)
        )
    }
}

pub(crate) fn segment_path(dir: &Path, base: u64) -> PathBuf {
    dir.join(format!("{base:016x}{EXTENSION}"))
}

pub(crate) fn is_segment(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    name.and_then(base_in_name).is_some()
}

/// The position that a segment's file name states.
fn base_in_name(name: &str) -> Option<u64> {
    let hex = name.strip_suffix(EXTENSION)?;
    if hex.len() != 16 {
        return None;
    }
    u64::from_str_radix(hex, 16).ok()
}

/// The positions at which the segments in a directory start, rising.
pub(crate) fn segment_bases(dir: &Path) -> Result<Vec<u64>> {
    let names = disk::list(dir)?;
    Ok(names.iter().filter_map(|name| base_in_name(name)).collect())
}

pub(crate) fn create_segment(disk: &dyn Disk, dir: &Path, header: SegmentHeader) -> Result<()> {
    let path = segment_path(dir, header.base);
    let write_header = |file: &dyn DiskFile| file.write_at(0, &header.encode()).at(&path);
    disk::create_atomically(disk, &path, write_header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_segment_is_named_by_its_base() {
        let path = segment_path(Path::new("log"), 0x1f0);
        assert_eq!(path, Path::new("log/00000000000001f0.vlog"));
        assert_eq!(base_in_name("00000000000001f0.vlog"), Some(0x1f0));
    }

    #[test]
    fn other_files_are_no_segments() {
        assert_eq!(base_in_name("00000000000001f0.tmp"), None);
        assert_eq!(base_in_name("1f0.vlog"), None);
        assert_eq!(base_in_name("000000000000copy.vlog"), None);
    }
}
