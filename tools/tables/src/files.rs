//! Finding the files that a command names, and opening each so that it can be read twice.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use vintagedb::{Error, ErrorKind, Result};

const MOST_FILES: usize = 1_000_000;
const DEEPEST: usize = 16;
/// The most bytes that are taken from standard input, or unpacked from one gzip file.
const MOST_SPOOLED: u64 = 64 << 30;

pub fn io_error(path: &Path, error: impl Display) -> Error {
    Error::new(ErrorKind::Io, format!("{}: {error}", path.display()))
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

fn open(path: &Path) -> Result<File> {
    if path.is_dir() {
        return Err(invalid!("{} is a folder; name a file in it", path.display()));
    }
    File::open(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound if path == Path::new("false") || path == Path::new("true") => {
            not_found!("there is no file {}; give such a value with =, as in --reconstructed=false", path.display())
        }
        io::ErrorKind::NotFound => not_found!("there is no file {}; check the path", path.display()),
        _ => io_error(path, error),
    })
}

/// All of a small file, or of standard input.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (mut bytes, mut source) = (Vec::new(), Source::new(path.into())?);
    source.open()?.take(limit + 1).read_to_end(&mut bytes).map_err(|error| io_error(path, error))?;
    if bytes.len() as u64 > limit {
        return Err(invalid!("{} is past the limit of {limit} bytes; check that it is the right file", path.display()));
    }
    Ok(bytes)
}

/// Adds the files in and under a folder, by name. Hidden files, and the lock files of spreadsheets, are passed over.
fn walk(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> Result<()> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(|error| io_error(folder, error))?;
    paths.sort();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if name.starts_with(['.', '_', '~'])
            || ["thumbs.db", "desktop.ini"].contains(&&*name)
            || name.starts_with("readme")
        {
            continue;
        }
        if depth == DEEPEST || found.len() == MOST_FILES {
            return Err(invalid!(
                "{} is past {DEEPEST} levels or {MOST_FILES} files; name a smaller folder",
                folder.display()
            ));
        }
        if path.is_dir() { walk(&path, depth + 1, found)? } else { found.push(path) }
    }
    Ok(())
}

/// The paths, with each folder replaced by its files.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        let before = found.len();
        if path.is_dir() {
            walk(path, 0, &mut found)?
        } else {
            found.push(path.clone())
        }
        if found.len() == before {
            return Err(invalid!("the folder {} holds no files; check the path", path.display()));
        }
    }
    Ok(found)
}

/// A file to read. What comes through a pipe, or packed, is copied to a temporary file.
pub(crate) struct Source {
    pub name: String,
    path: PathBuf,
    /// The copy of a pipe, which cannot be read again.
    piped: Option<File>,
}

fn spooled(from: impl Read) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    if io::copy(&mut from.take(MOST_SPOOLED), &mut file)? == MOST_SPOOLED {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is past the limit of 64 GiB"));
    }
    file.rewind().map(|()| file)
}

impl Source {
    pub fn new(path: PathBuf) -> Result<Self> {
        let name = if is_standard_input(&path) { "standard input".into() } else { path.display().to_string() };
        let piped = match is_standard_input(&path) {
            true => Some(spooled(io::stdin())),
            false if path.is_file() => None,
            false => Some(spooled(open(&path)?)),
        };
        Ok(Self { piped: piped.transpose().map_err(|error| io_error(name.as_ref(), error))?, name, path })
    }

    /// The bytes from their start, unpacked.
    pub fn open(&mut self) -> Result<File> {
        let failed = |error| io_error(self.name.as_ref(), error);
        let mut file = self.piped.as_ref().map_or_else(|| open(&self.path), |file| file.try_clone().map_err(failed))?;
        if !start(&mut file).map_err(failed)?.starts_with(b"\x1f\x8b") {
            return Ok(file);
        }
        spooled(flate2::read::MultiGzDecoder::new(file)).map_err(|error| match error.raw_os_error() {
            Some(_) => failed(error),
            None if error.kind() == io::ErrorKind::FileTooLarge => {
                invalid!("{}: unpacked, {error}; unpack it yourself, and name that file", self.name)
            }
            None => invalid!("{}: the gzip file cannot be unpacked ({error}); save it again", self.name),
        })
    }
}

/// The first bytes of a file, which is left at its start.
pub(crate) fn start(file: &mut File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.by_ref().take(8).read_to_end(&mut bytes)?;
    file.rewind().map(|()| bytes)
}
