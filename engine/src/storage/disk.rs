//! All I/O on the log and the chunks goes through [`Disk`], so that tests can fail, drop and tear
//! it.

use std::fmt::Debug;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytes::Bytes;
use rustix::fs::{CWD, RenameFlags, renameat_with, statvfs};

use crate::Result;
use crate::error::AtPath;

/// What a file is opened for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Reading alone.
    Read,
    /// Reading and writing a file that exists.
    Write,
    /// Writing a file that starts empty.
    Create,
}

/// A file system. A new or changed directory entry is durable only after `sync_dir`.
#[allow(missing_docs)]
pub trait Disk: Debug + Send + Sync {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>>;
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    /// Gives each of two directories the name of the other, in one step.
    fn exchange(&self, one: &Path, other: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    fn sync_dir(&self, path: &Path) -> io::Result<()>;
    /// How much more may be written beside this path.
    fn free_bytes(&self, path: &Path) -> io::Result<u64>;
}

/// An open file. What was written is durable only after `sync`.
#[allow(missing_docs)]
pub trait DiskFile: Send + Sync {
    fn size(&self) -> io::Result<u64>;
    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    fn truncate(&self, len: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// Lets the disk start on what was written, so that a later `sync` waits less. It promises
    /// nothing, and leaves any error for that `sync` to report.
    fn start_sync(&self) {}
    /// The first `len` bytes, which must exist and never change again.
    fn map(&self, len: u64) -> io::Result<Bytes>;
}

/// The operating system's files.
#[derive(Debug)]
pub struct OsDisk;

impl Disk for OsDisk {
    fn open(&self, path: &Path, access: Access) -> io::Result<Box<dyn DiskFile>> {
        let starts_empty = access == Access::Create;
        let file = OpenOptions::new()
            .read(true)
            .write(access != Access::Read)
            .create(starts_empty)
            .truncate(starts_empty)
            .open(path)?;
        Ok(Box::new(file))
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn exchange(&self, one: &Path, other: &Path) -> io::Result<()> {
        Ok(renameat_with(CWD, one, CWD, other, RenameFlags::EXCHANGE)?)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn sync_dir(&self, path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }

    fn free_bytes(&self, path: &Path) -> io::Result<u64> {
        let system = statvfs(path)?;
        Ok(system.f_bavail.saturating_mul(system.f_frsize))
    }
}

impl DiskFile for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_at(&self, offset: u64, bytes: &mut [u8]) -> io::Result<()> {
        self.read_exact_at(bytes, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn truncate(&self, len: u64) -> io::Result<()> {
        self.set_len(len)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    #[cfg(target_os = "linux")]
    fn start_sync(&self) {
        use std::os::fd::AsRawFd;
        // SAFETY: the descriptor is open, and the call touches no memory.
        unsafe { libc::sync_file_range(self.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
    }

    fn map(&self, len: u64) -> io::Result<Bytes> {
        if self.size()? < len {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        // SAFETY: only committed bytes are mapped, and no VintageDB process changes or truncates
        // those.
        let map = unsafe { memmap2::MmapOptions::new().len(len as usize).map(self)? };
        Ok(Bytes::from_owner(map))
    }
}

/// The names in a directory, sorted. One that does not exist is empty.
pub(crate) fn list(dir: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.at(dir)?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let name = entry.at(dir)?.file_name();
        names.push(name.to_string_lossy().into_owned());
    }
    names.sort_unstable();
    Ok(names)
}

/// The bytes in a file, or in all files under a directory. What goes meanwhile is not counted.
pub(crate) fn bytes_in(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|it| bytes_in(&it.path())).sum(),
        Err(_) => path.metadata().map_or(0, |file| file.len()),
    }
}

/// Creates a directory and its parents where they are missing, and makes its entry durable.
pub(crate) fn ensure_dir(disk: &dyn Disk, dir: &Path) -> Result<()> {
    let Some(parent) = dir.parent() else {
        return Ok(());
    };
    if !parent.is_dir() {
        ensure_dir(disk, parent)?;
    }
    match disk.create_dir(dir) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error).at(dir),
        // Whoever created it may have died before syncing.
        _ => disk.sync_dir(parent).at(parent),
    }
}

/// The ending of a file that is still being written.
pub(crate) const UNFINISHED: &str = "tmp";

/// Makes a file appear whole or not at all.
pub(crate) fn create_atomically(
    disk: &dyn Disk,
    path: &Path,
    fill: impl FnOnce(&dyn DiskFile) -> Result<()>,
) -> Result<()> {
    let temporary = path.with_extension(UNFINISHED);
    let file = disk.open(&temporary, Access::Create).at(&temporary)?;
    fill(&*file)?;
    file.sync().at(&temporary)?;
    disk.rename(&temporary, path).at(path)?;
    let dir = path.parent().unwrap_or(path);
    disk.sync_dir(dir).at(dir)
}
