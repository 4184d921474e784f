//! Checking every checksum, and the index against the log.

use vintagedb_format::log::{ChunkPlace, Record};

use super::keys::{Names, SpelledKey};
use crate::apply::Applier;
use crate::error::some_of;
use crate::schema::Place;
use crate::storage::State;
use crate::storage::index::Family;
use crate::store::View;
use crate::{Error, ErrorKind, Result, Store, panel};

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

impl Store {
    /// Checks every checksum, and that the index is what the log makes it. Damage is an error that
    /// names what it affects.
    pub fn verify(&self) -> Result<Verification> {
        // The checks run outside the read, which would mend a damaged index and not report it.
        let held = self.read(|view| Ok(view.clone()))?;
        let mut chunk_check = ChunkCheck::default();
        let expected = replay(&held, &mut chunk_check)?;
        let chunks = chunk_check.finish()?;
        let index_entries = compare_indexes(&held, &expected).map_err(advise_rebuild)?;
        Ok(Verification {
            commits: held.commit(),
            log_bytes: held.state().head.end,
            chunks,
            index_entries,
        })
    }
}

/// Makes a view anew from the log alone, and checks each chunk on the way.
fn replay(held: &View, chunk_check: &mut ChunkCheck) -> Result<View> {
    let files = &held.state().files;
    let mut applier = Applier::new(State::empty(files.clone()));
    while applier.state().head.commit < held.commit() {
        let state = applier.state();
        let commit = files
            .log
            .commit_after(&state.head)
            .map_err(|error| with_contents(error, held, state.next_commit()))?;
        applier.replay_watching(&commit, |applier, record| {
            chunk_check.check(applier, record);
            Ok(())
        })?;
    }
    Ok(View::new(applier.into_state()))
}

/// Goes on after a damaged chunk, so that one error can name them all.
#[derive(Default)]
struct ChunkCheck {
    chunks: u64,
    damage: Vec<Error>,
}

impl ChunkCheck {
    /// Checks the chunk, if any, of the record that is about to be applied.
    fn check(&mut self, applier: &Applier, record: &Record) {
        let Record::Cells(cells) = record else { return };
        let Some(open) = applier.open_panel() else {
            return;
        };
        if cells.chunk == ChunkPlace::Lost {
            return;
        }
        self.chunks += 1;
        if let Err(error) = panel::Reader::new(applier.state()).check_chunk(&open.moment, cells) {
            self.damage.push(error.within(panel::affected(open, cells)));
        }
    }

    /// The number of chunks, if all are sound.
    fn finish(self) -> Result<u64> {
        let Self { chunks, damage } = self;
        let Some(first) = damage.first() else {
            return Ok(chunks);
        };
        let listed = some_of(damage.iter().map(|error| format!("\n  {error}")));
        let message = format!(
            "{} of {chunks} chunks cannot be read:{listed}",
            damage.len()
        );
        Err(Error::new(first.kind(), message))
    }
}

/// The error for a damaged commit, with what the index knows it to have changed.
fn with_contents(error: Error, view: &View, commit: u64) -> Error {
    let names = written_by(view, commit).unwrap_or_default();
    if names.is_empty() {
        return error;
    }
    let message = format!("{error}\n  commit {commit} wrote to {}", some_of(names));
    Error::new(error.kind(), message)
}

/// The symbols and panels that a commit wrote to, in words.
fn written_by(view: &View, commit: u64) -> Result<Vec<String>> {
    let series = view.series();
    let mut names = Vec::new();
    for library in view.catalog().libraries(commit)? {
        for (name, symbol) in series.symbols(&library, commit)? {
            let mut vintages = series.vintages(symbol.id, Place::FIRST, Place::LAST);
            if vintages.any(|entry| entry.is_ok_and(|entry| entry.commit == commit)) {
                names.push(format!("symbol {name:?} of {:?}", library.name));
            }
        }
    }
    for (name, entry) in view.catalog().panels(commit)? {
        if entry.commit == commit {
            names.push(format!("panel {name:?}"));
        }
    }
    Ok(names)
}

/// Returns how many entries the two have in common, or an error for the first that differs.
fn compare_indexes(held: &View, expected: &View) -> Result<u64> {
    let mut entries = 0;
    for family in Family::ALL {
        let mut held_entries = held.state().index.scan_all(family);
        let mut expected_entries = expected.state().index.scan_all(family);
        loop {
            let held_entry = held_entries.next().transpose()?;
            let expected_entry = expected_entries.next().transpose()?;
            let Some((key, _)) = held_entry.iter().chain(&expected_entry).min() else {
                break;
            };
            if held_entry != expected_entry {
                let SpelledKey { kind, parts } = Names::new(expected)?.spell(family, key)?;
                return Err(corrupt!(
                    "the index differs from the log at the {kind} {parts}"
                ));
            }
            entries += 1;
        }
    }
    Ok(entries)
}

fn advise_rebuild(error: Error) -> Error {
    if error.kind() != ErrorKind::Corrupt {
        return error;
    }
    corrupt!(
        "{}. The log is sound; run `vintagedb rebuild`",
        error.message()
    )
}
