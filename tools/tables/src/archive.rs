//! Zip archives, which are read as folders.

use std::cell::Cell;
use std::fs::File;
use std::path::Path;
use std::rc::Rc;

use vintagedb::{Error, Result};
use zip::ZipArchive;

use crate::files::{self, MOST_FILES, MOST_SPOOLED, io_error, is_passed_over};

/// Spreadsheets other than xlsx that are zip files, each with an entry that gives it away.
pub(crate) const OTHER_SPREADSHEETS: [(&str, &str); 3] = [
    ("xl/workbook.bin", "a binary Excel workbook (xlsb)"),
    ("META-INF/manifest.xml", "an OpenDocument file (ods)"),
    ("Index/Document.iwa", "a Numbers file"),
];
/// Any of these makes a zip file a workbook, in any letter case.
const WORKBOOK_PARTS: [&str; 3] = [
    "[content_types].xml",
    "xl/workbook.xml",
    "xl/sharedstrings.xml",
];
/// An archive may hold archives, but those may not.
const DEEPEST: usize = 2;

/// What an archive and those within it have announced so far.
#[derive(Clone, Default)]
pub(crate) struct Budget {
    depth: usize,
    files: Rc<Cell<usize>>,
    bytes: Rc<Cell<u64>>,
}

/// Gives the name and the unpacked bytes of each of its files, by name.
pub(crate) struct Archive {
    name: String,
    zip: ZipArchive<File>,
    /// The names and the places of the files that are still to come, last first.
    files: Vec<(String, usize)>,
    /// For the archives within it.
    pub budget: Budget,
}

fn unreadable(name: &str, cause: zip::result::ZipError) -> Error {
    invalid!("{name}: this cannot be read as xlsx or zip ({cause}); fetch it again, or unpack it")
}

fn is_spreadsheet(entry: &str) -> bool {
    WORKBOOK_PARTS.contains(&entry.to_lowercase().as_str())
        || OTHER_SPREADSHEETS.iter().any(|(own, _)| *own == entry)
}

impl Archive {
    /// `None` for any other file, a workbook included.
    pub fn open(name: &str, file: &mut File, outer: &Budget) -> Result<Option<Self>> {
        let failed = |error| io_error(name.as_ref(), error);
        let start = files::first_bytes(file).map_err(failed)?;
        if !start.starts_with(b"PK\x03\x04") && !start.starts_with(b"PK\x05\x06") {
            return Ok(None);
        }
        let zip = ZipArchive::new(file.try_clone().map_err(failed)?);
        let mut archive = Self {
            name: name.into(),
            zip: zip.map_err(|cause| unreadable(name, cause))?,
            files: Vec::new(),
            budget: Budget {
                depth: outer.depth + 1,
                ..outer.clone()
            },
        };
        if archive
            .zip
            .file_names()
            .flatten()
            .any(|it| is_spreadsheet(&it))
        {
            return Ok(None);
        }
        archive.list().map_err(|error| error.within(name))?;
        Ok(Some(archive))
    }

    fn list(&mut self) -> Result<()> {
        let Budget {
            depth,
            files,
            bytes,
        } = &self.budget;
        for at in 0..self.zip.len() {
            let entry = self.zip.by_index_raw(at);
            let entry = entry.map_err(|cause| unreadable("a file in it", cause))?;
            let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            if entry.is_dir() || name.split('/').any(|it| is_passed_over(Path::new(it))) {
                continue;
            }
            if entry.encrypted() {
                return Err(invalid!(
                    "this zip file is encrypted; unpack it with its password"
                ));
            }
            files.set(files.get() + 1);
            bytes.set(bytes.get().saturating_add(entry.size()));
            self.files.push((name, at));
        }
        if *depth > DEEPEST || files.get() > MOST_FILES || bytes.get() > MOST_SPOOLED {
            return Err(invalid!(
                "this is past {DEEPEST} levels of archives, {MOST_FILES} files or 64 GiB; unpack it"
            ));
        }
        if self.files.is_empty() {
            return Err(invalid!("the zip archive holds no files; fetch it again"));
        }
        self.files.sort_by(|one, other| other.cmp(one));
        Ok(())
    }
}

impl Iterator for Archive {
    type Item = Result<(String, File)>;

    fn next(&mut self) -> Option<Self::Item> {
        let (own, at) = self.files.pop()?;
        let name = format!("{}/{own}", self.name);
        let entry = self.zip.by_index(at);
        let file = entry
            .map_err(|cause| unreadable(&name, cause))
            .and_then(|entry| files::unpacked(&name, "zip", entry))
            .and_then(|file| files::without_gzip(&name, file));
        Some(file.map(|file| (name, file)))
    }
}
