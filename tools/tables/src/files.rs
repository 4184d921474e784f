//! Finding the files that a user names, and opening each so that it can be read twice.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use vintagedb::{Error, ErrorKind, Result};

pub(crate) const MOST_FILES: usize = 1_000_000;
const DEEPEST: usize = 16;
/// The most bytes that are taken from standard input, or unpacked from one gzip or zip file.
pub(crate) const MOST_SPOOLED: u64 = 64 << 30;
const GZIP_START: &[u8] = b"\x1f\x8b";

pub fn io_error(path: &Path, error: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("{}: {error}", path.display()))
}

fn open(path: &Path) -> Result<File> {
    let name = path.display();
    if path.is_dir() {
        return Err(invalid!("{name} is a folder; name a file in it"));
    }
    File::open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => not_found!("there is no file {name}; check the path"),
        _ => io_error(path, error),
    })
}

/// All of a small file, or of standard input.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let file = Source::new(path.into())?.open()?;
    let mut bytes = Vec::new();
    file.take(limit + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| io_error(path, error))?;
    if bytes.len() as u64 > limit {
        return Err(invalid!(
            "{} is past the limit of {limit} bytes; check that it is the right file",
            path.display()
        ));
    }
    Ok(bytes)
}

/// Hidden files, notes, and the lock files of spreadsheets hold no data.
pub(crate) fn is_passed_over(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let name = name.to_string_lossy().to_lowercase();
    name.starts_with(['.', '_', '~'])
        || name == "thumbs.db"
        || name == "desktop.ini"
        || name.starts_with("readme")
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in folder.read_dir()? {
        paths.push(entry?.path());
    }
    paths.sort();
    Ok(paths)
}

/// Adds the files in and under a folder, by name.
fn walk(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> Result<()> {
    let paths = sorted_entries(folder).map_err(|error| io_error(folder, error))?;
    for path in paths {
        if is_passed_over(&path) {
            continue;
        }
        if depth == DEEPEST || found.len() == MOST_FILES {
            return Err(invalid!(
                "{} is past {DEEPEST} levels or {MOST_FILES} files; name a smaller folder",
                folder.display()
            ));
        }
        if path.is_dir() {
            walk(&path, depth + 1, found)?;
        } else {
            found.push(path);
        }
    }
    Ok(())
}

/// The paths, with each folder replaced by its files.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.is_dir() {
            found.push(path.clone());
            continue;
        }
        let before = found.len();
        walk(path, 0, &mut found)?;
        if found.len() == before {
            return Err(invalid!(
                "the folder {} holds no files; check the path",
                path.display()
            ));
        }
    }
    Ok(found)
}

/// A temporary file with all that a reader gives.
fn spooled(from: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    let copied = io::copy(&mut from.take(MOST_SPOOLED), &mut file)?;
    if copied == MOST_SPOOLED {
        return Err(io::Error::new(
            io::ErrorKind::FileTooLarge,
            "it is past the limit of 64 GiB",
        ));
    }
    file.rewind()?;
    Ok(file)
}

/// The first bytes of a file, which is left at its start.
pub(crate) fn first_bytes(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.by_ref().take(8).read_to_end(&mut bytes)?;
    file.rewind()?;
    Ok(bytes)
}

/// A file to read. What comes through a pipe, or packed, is copied to a temporary file.
pub(crate) struct Source {
    pub name: String,
    path: PathBuf,
    /// The copy of a pipe, which cannot be read again.
    piped: Option<File>,
}

impl Source {
    pub fn new(path: PathBuf) -> Result<Self> {
        if path == Path::new("-") {
            return Self::piped("standard input".into(), path, io::stdin());
        }
        let name = path.display().to_string();
        if path.is_file() {
            return Ok(Self {
                name,
                path,
                piped: None,
            });
        }
        let pipe = open(&path)?;
        Self::piped(name, path, pipe)
    }

    fn piped(name: String, path: PathBuf, pipe: impl Read) -> Result<Self> {
        let copy = spooled(pipe).map_err(|error| io_error(name.as_ref(), error))?;
        Ok(Self {
            name,
            path,
            piped: Some(copy),
        })
    }

    /// The bytes from their start, unpacked.
    pub fn open(&self) -> Result<File> {
        let failed = |error| io_error(self.name.as_ref(), error);
        let file = match &self.piped {
            Some(copy) => copy.try_clone().map_err(failed)?,
            None => open(&self.path)?,
        };
        without_gzip(&self.name, file)
    }
}

/// The bytes of a file from their start, unpacked if they are under gzip.
pub(crate) fn without_gzip(name: &str, mut file: File) -> Result<File> {
    let start = first_bytes(&mut file).map_err(|error| io_error(name.as_ref(), error))?;
    if !start.starts_with(GZIP_START) {
        return Ok(file);
    }
    unpacked(name, "gzip", MultiGzDecoder::new(file))
}

/// A temporary file with all that the decoder of some kind of packing gives.
pub(crate) fn unpacked(name: &str, packing: &str, decoder: impl Read) -> Result<File> {
    spooled(decoder).map_err(|error| {
        if error.raw_os_error().is_some() {
            io_error(name.as_ref(), error)
        } else if error.kind() == io::ErrorKind::FileTooLarge {
            invalid!("{name}: unpacked, {error}; unpack it yourself, and name that file")
        } else {
            invalid!("{name}: the {packing} file cannot be unpacked ({error}); save it again")
        }
    })
}
