//! Checking every checksum, and the index against the log.

use vintagedb_format::log::{ChunkPlace, Record};

use super::keys::Names;
use crate::error::some_of;
use crate::index::Table;
use crate::series::Place;
use crate::view::View;
use crate::{Error, Result, Store};

/// What [`Store::verify`] checked and found sound.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verification {
    /// Commits in the log.
    pub commits: u64,
    /// Bytes in the log.
    pub log_bytes: u64,
    /// Chunks of panels.
    pub chunks: u64,
    /// Entries in the index.
    pub index_entries: u64,
}

/// Returns how many entries the two have in common, or the first that differs.
fn compare(held: &View, expected: &View) -> Result<u64> {
    let mut entries = 0;
    for table in Table::ALL {
        let (mut held, mut wanted) = (held.index.scan_all(table), expected.index.scan_all(table));
        loop {
            let (held, wanted) = (held.next().transpose()?, wanted.next().transpose()?);
            let Some((key, _)) = held.iter().chain(&wanted).min() else { break };
            if held != wanted {
                let (kind, parts) = Names::new(expected)?.describe(table, key)?;
                return Err(corrupt!("the index differs from the log at the {kind} {parts}"));
            }
            entries += 1;
        }
    }
    Ok(entries)
}

/// The error for a damaged commit, with what the index knows it to have changed.
fn name_contents(view: &View, commit: u64, error: Error) -> Error {
    let contents = || {
        let mut names = Vec::new();
        for library in view.libraries(commit)? {
            for (name, symbol) in view.symbols(&library, commit)? {
                let mut vintages = view.vintages(symbol.id, Place::FIRST, Place::LAST);
                names.extend(
                    vintages
                        .any(|entry| entry.is_ok_and(|entry| entry.commit == commit))
                        .then(|| format!("symbol {name:?} of {:?}", library.name)),
                );
            }
        }
        names.extend(
            view.panels(commit)?
                .iter()
                .filter(|(_, entry)| entry.commit == commit)
                .map(|(name, _)| format!("panel {name:?}")),
        );
        Ok::<_, Error>(names)
    };
    match contents() {
        Ok(names) if !names.is_empty() => {
            Error::new(error.kind(), format!("{error}\n  commit {commit} wrote to {}", some_of(names)))
        }
        _ => error,
    }
}

impl Store {
    /// Checks every checksum, and that the index is what the log makes it. Damage is an error that names what it affects.
    pub fn verify(&self) -> Result<Verification> {
        let held = self.shared.read(|view| Ok(view.clone()))?;
        let (mut expected, mut chunks, mut damage) = (View::empty(held.files.clone()), 0, Vec::new());
        while expected.head.commit < held.head.commit {
            let commit = held
                .files
                .log
                .commit_after(&expected.head)
                .map_err(|error| name_contents(&held, expected.next_commit(), error))?;
            expected.replay_watching(&commit, |view, record| {
                let (Record::Cells(cells), Some(open)) = (record, &view.open_panel) else { return Ok(()) };
                if cells.chunk == ChunkPlace::Lost {
                    return Ok(());
                }
                chunks += 1;
                damage.extend(
                    view.check_chunk(&open.moment, cells)
                        .err()
                        .map(|error| error.within(crate::panel::affected(open, cells))),
                );
                Ok(())
            })?;
        }
        if let Some(first) = damage.first() {
            let all = some_of(damage.iter().map(|error| format!("\n  {error}")));
            return Err(Error::new(first.kind(), format!("{} of {chunks} chunks cannot be read:{all}", damage.len())));
        }
        let index_entries = compare(&held, &expected)
            .map_err(|error| corrupt!("{}. The log is sound; run `vintagedb rebuild`", error.message()))?;
        Ok(Verification { commits: held.head.commit, log_bytes: held.head.end, chunks, index_entries })
    }
}
