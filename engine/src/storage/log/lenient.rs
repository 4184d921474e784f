//! Disks that leave something out for upkeep: the syncs of a log that nobody reads yet, or the
//! errors of bad sectors.

use std::io;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::segment::is_segment;
use crate::storage::disk::{Access, Disk, DiskFile};

const SECTOR_BYTES: u64 = 512;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Leniency {
    SkipsLogSyncs,
    ZeroesBadSectors,
}

/// Another disk, with one difference.
#[derive(Debug)]
pub(crate) struct Lenient {
    disk: Arc<dyn Disk>,
    leniency: Leniency,
}

impl Lenient {
    /// For a store that is built aside. Its builder syncs the log once, and not at each commit.
    pub fn skipping_log_syncs(disk: Arc<dyn Disk>) -> Arc<dyn Disk> {
        let leniency = Leniency::SkipsLogSyncs;
        Arc::new(Self { disk, leniency })
    }

    /// For a damaged store. What cannot be read comes as zeros, which then fail their checksum.
    pub fn zeroing_bad_sectors(disk: Arc<dyn Disk>) -> Arc<dyn Disk> {
        let leniency = Leniency::ZeroesBadSectors;
        Arc::new(Self { disk, leniency })
    }
}

impl Disk for Lenient {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        let file = self.disk.open(path, access)?;
        let leniency = self.leniency;
        if leniency == Leniency::SkipsLogSyncs && !is_segment(path) {
            return Ok(file);
        }
        Ok(Box::new(LenientFile { file, leniency }))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.disk.create_dir(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.disk.rename(from, to)
    }

    fn exchange(&self, one: &Path, other: &Path) -> io::Result<()> {
        self.disk.exchange(one, other)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        self.disk.remove(path)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        self.disk.sync_dir(path)
    }

    fn free_bytes(&self, path: &Path) -> io::Result<u64> {
        self.disk.free_bytes(path)
    }
}

struct LenientFile {
    file: Box<dyn DiskFile>,
    leniency: Leniency,
}

fn is_unreadable(result: &io::Result<()>) -> bool {
    matches!(result, Err(error) if error.raw_os_error() == Some(libc::EIO))
}

impl LenientFile {
    fn read_by_sector(&self, mut offset: u64, mut bytes: &mut [u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let len = bytes
                .len()
                .min((SECTOR_BYTES - offset % SECTOR_BYTES) as usize);
            let part = bytes.split_off_mut(..len).unwrap_or_default();
            match self.file.read_at(offset, part) {
                read if is_unreadable(&read) => part.fill(0),
                read => read?,
            }
            offset += len as u64;
        }
        Ok(())
    }
}

impl DiskFile for LenientFile {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        let read = self.file.read_at(offset, bytes);
        if self.leniency == Leniency::ZeroesBadSectors && is_unreadable(&read) {
            return self.read_by_sector(offset, bytes);
        }
        read
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.file.write_at(offset, bytes)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.file.truncate(len)
    }

    fn sync(&self) -> io::Result<()> {
        match self.leniency {
            Leniency::SkipsLogSyncs => Ok(()),
            Leniency::ZeroesBadSectors => self.file.sync(),
        }
    }

    fn map(&self, len: u64) -> io::Result<Bytes> {
        if self.leniency == Leniency::SkipsLogSyncs {
            return self.file.map(len);
        }
        // In a mapping, a bad sector would end the process.
        let mut bytes = vec![0; len as usize];
        self.read_at(0, &mut bytes)?;
        Ok(bytes.into())
    }
}
