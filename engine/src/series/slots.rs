//! Giving a caller's rows their slots: by their keys, or for events by the order written.

use vintagedb_format::Column;

use super::keys::Numbering;
use super::reader::Reader;
use crate::Result;
use crate::schema::{LibraryEntry, Mode, NEWEST};

/// How the rows of one symbol get their slots.
pub(super) enum Slotting {
    /// Each time has one row.
    Plain,
    Keys(Box<Numbering>),
    Events {
        last_slot: u64,
    },
}

impl Slotting {
    pub fn read(reader: Reader, library: &LibraryEntry, name: &str) -> Result<Self> {
        if !library.has_slots() {
            return Ok(Self::Plain);
        }
        let symbol = reader
            .find_symbol(library, name, NEWEST)?
            .unwrap_or_default();
        if library.mode == Mode::Events {
            let last_slot = reader.tip(symbol.id)?.last_slot;
            return Ok(Self::Events { last_slot });
        }
        let numbering = Numbering::read(reader, &symbol)?;
        Ok(Self::Keys(numbering.typed_as_in(reader, library)?.into()))
    }

    /// The slots of the next rows, which have these keys. There are none where all are 0.
    pub fn slots_of(&mut self, keys: &[(String, Column)], rows: usize) -> Result<Vec<u64>> {
        match self {
            Self::Plain => Ok(Vec::new()),
            Self::Keys(numbering) => numbering.slots_of(keys),
            Self::Events { last_slot } => {
                let first = *last_slot + 1;
                *last_slot += rows as u64;
                Ok((first..*last_slot + 1).collect())
            }
        }
    }

    pub fn numbering(&self) -> Option<&Numbering> {
        match self {
            Self::Keys(numbering) => Some(numbering),
            _ => None,
        }
    }
}

/// The slots of some rows of a frame, which all belong to one symbol. An error names the frame's row.
pub(super) fn slots_of_rows(
    slotting: &mut Slotting,
    keys: &[(String, Column)],
    rows: &[usize],
) -> Result<Vec<u64>> {
    let own: Vec<_> = keys
        .iter()
        .map(|(name, column)| (name.clone(), column.take(rows)))
        .collect();
    slotting
        .slots_of(&own, rows.len())
        .map_err(|error| error.among_rows(rows))
}
