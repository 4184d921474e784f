//! A ZIP of documents, unpacked in memory within limits.

use std::fmt::Display;
use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;

use vintagedb::{Error, Result};
use zip::ZipArchive;

use crate::xml::MOST_BYTES;

const MOST_FILES: usize = 10_000;

pub(super) struct Member {
    pub name: String,
    pub bytes: Vec<u8>,
}

pub(crate) fn is_zip(bytes: &[u8]) -> bool {
    // The second is how a ZIP without files starts.
    bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"PK\x05\x06")
}

/// Whether a ZIP file holds saved replies. A workbook is a ZIP of XML too, and is told by a file of
/// its own.
pub(crate) fn holds_documents(path: &Path) -> bool {
    let Ok(file) = File::open(path) else {
        return false;
    };
    let Ok(archive) = ZipArchive::new(file) else {
        return false;
    };
    let names: Vec<String> = archive
        .file_names()
        .flatten()
        .map(|name| name.to_lowercase())
        .collect();
    let is_workbook = names
        .iter()
        .any(|name| name == "[content_types].xml" || name == "mimetype");
    !is_workbook && names.iter().any(|name| name.ends_with(".xml"))
}

fn cannot_unpack(cause: impl Display) -> Error {
    invalid!("the ZIP cannot be unpacked ({cause}); get it again, or unpack it and load its files")
}

/// Such as the `._name` files that macOS adds.
fn is_hidden(name: &str) -> bool {
    let file_name = name.rsplit('/').next().unwrap_or(name);
    file_name.starts_with('.')
}

/// The files in their order. The limit is on the bytes that come out, whatever sizes the ZIP
/// states.
pub(super) fn unpack(bytes: &[u8]) -> Result<Vec<Member>> {
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(cannot_unpack)?;
    if archive.len() > MOST_FILES {
        return Err(invalid!(
            "the ZIP is past the limit of {MOST_FILES} files; unpack it and load its files"
        ));
    }
    let mut members = Vec::new();
    let mut room = MOST_BYTES;
    for index in 0..archive.len() {
        let file = archive.by_index(index).map_err(cannot_unpack)?;
        let name = String::from_utf8_lossy(file.name_raw()).into_owned();
        if file.is_dir() || is_hidden(&name) {
            continue;
        }
        let mut bytes = Vec::new();
        file.take(room + 1)
            .read_to_end(&mut bytes)
            .map_err(cannot_unpack)?;
        let size = bytes.len() as u64;
        if size > room {
            return Err(invalid!(
                "the ZIP unpacks to more than the limit of {} MiB; take a shorter range",
                MOST_BYTES >> 20
            ));
        }
        room -= size;
        members.push(Member { name, bytes });
    }
    Ok(members)
}
