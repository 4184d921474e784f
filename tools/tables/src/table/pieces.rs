//! The pieces of several files, one file after another.

use vintagedb::Result;

use crate::files::Source;
use crate::formats::{self, Pieces};
use crate::{Reading, Sheet};

pub(super) type Sheets<'a> = Box<dyn Iterator<Item = Result<Sheet>> + 'a>;

/// Gives each piece of a file, and each error, the file's name.
struct NamedPieces<'a> {
    file: &'a str,
    /// `None` after the last piece or an error.
    remaining: Option<Pieces>,
}

impl Iterator for NamedPieces<'_> {
    type Item = Result<Sheet>;

    fn next(&mut self) -> Option<Result<Sheet>> {
        let mut next_piece = self.remaining.take()?;
        let mut sheet = match next_piece() {
            Ok(sheet) => sheet?,
            Err(error) => return Some(Err(error.within(self.file))),
        };
        self.remaining = Some(next_piece);
        sheet.origin_mut().file = self.file.into();
        Some(Ok(sheet))
    }
}

fn open(source: &Source, reading: &Reading) -> Result<Pieces> {
    let file = source.open()?;
    formats::open(file, reading).map_err(|error| error.within(&source.name))
}

fn pieces_of_file<'a>(source: &'a Source, reading: &Reading) -> Sheets<'a> {
    match open(source, reading) {
        Ok(pieces) => Box::new(NamedPieces {
            file: &source.name,
            remaining: Some(pieces),
        }),
        Err(error) => Box::new(std::iter::once(Err(error))),
    }
}

/// A file is opened only when its turn comes.
pub(super) fn pieces<'a>(sources: &'a [Source], reading: &'a Reading) -> Sheets<'a> {
    Box::new(
        sources
            .iter()
            .flat_map(move |source| pieces_of_file(source, reading)),
    )
}
