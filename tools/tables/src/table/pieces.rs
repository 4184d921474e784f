//! The pieces of several files, one file after another.

use std::fs::File;

use vintagedb::Result;

use crate::archive::{Archive, Budget};
use crate::files::Source;
use crate::formats::{self, Pieces};
use crate::{Reading, Sheet};

pub(super) type Sheets<'a> = Box<dyn Iterator<Item = Result<Sheet>> + 'a>;

/// Gives each piece of a file, and each error, the file's name.
struct NamedPieces {
    file: String,
    /// `None` after the last piece or an error.
    remaining: Option<Pieces>,
}

impl Iterator for NamedPieces {
    type Item = Result<Sheet>;

    fn next(&mut self) -> Option<Result<Sheet>> {
        let mut next_piece = self.remaining.take()?;
        let mut sheet = match next_piece() {
            Ok(sheet) => sheet?,
            Err(error) => return Some(Err(error.within(&self.file))),
        };
        self.remaining = Some(next_piece);
        sheet.origin_mut().file.clone_from(&self.file);
        Some(Ok(sheet))
    }
}

fn open<'a>(
    name: String,
    mut file: File,
    budget: &Budget,
    reading: &'a Reading,
) -> Result<Sheets<'a>> {
    if let Some(archive) = Archive::open(&name, &mut file, budget)? {
        let budget = archive.budget.clone();
        let sheets = archive.flat_map(move |file| pieces_of_file(file, &budget, reading));
        return Ok(Box::new(sheets));
    }
    let pieces = formats::open(file, reading).map_err(|error| error.within(&name))?;
    Ok(Box::new(NamedPieces {
        file: name,
        remaining: Some(pieces),
    }))
}

fn pieces_of_file<'a>(
    named: Result<(String, File)>,
    budget: &Budget,
    reading: &'a Reading,
) -> Sheets<'a> {
    let opened = named.and_then(|(name, file)| open(name, file, budget, reading));
    opened.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
}

/// A file is opened only when its turn comes.
pub(super) fn pieces<'a>(sources: &'a [Source], reading: &'a Reading) -> Sheets<'a> {
    Box::new(sources.iter().flat_map(move |source| {
        let named = source.open().map(|file| (source.name.clone(), file));
        pieces_of_file(named, &Budget::default(), reading)
    }))
}
