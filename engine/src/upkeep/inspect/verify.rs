//! Checking every checksum, and the index against the log.

use vintagedb_format::log::{ChunkPlace, Record};

use super::damage::{damage_in, listing};
use super::keys::{Names, SpelledKey};
use crate::apply::Applier;
use crate::storage::State;
use crate::storage::index::Family;
use crate::storage::log::Commit;
use crate::store::View;
use crate::{Error, ErrorKind, OpenOptions, Result, Store, panel};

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
    /// lists each damaged place, and what it affects.
    pub fn verify(&self) -> Result<Verification> {
        // The outer result is what a read may mend. A damaged index is to be reported instead.
        self.read(|view| match verify(view, &self.open.options) {
            Err(error) if !view.state().files.log.is_in_place() => Err(error),
            done => Ok(done),
        })?
    }
}

fn verify(held: &View, options: &OpenOptions) -> Result<Verification> {
    let (expected, chunks) = replay(held, options)?;
    Ok(Verification {
        commits: held.commit(),
        log_bytes: held.state().head.end,
        chunks,
        index_entries: compare_indexes(held, &expected).map_err(advise_rebuild)?,
    })
}

/// Makes a view anew from the log alone, and checks each chunk on the way. Returns the number of
/// chunks too.
fn replay(held: &View, options: &OpenOptions) -> Result<(View, u64)> {
    let files = &held.state().files;
    let mut applier = Applier::new(State::empty(files.clone()));
    let mut chunks = ChunkCheck::default();
    while applier.state().head.commit < held.commit() {
        let head = applier.state().head;
        let replayed = files.log.commit_after(&head).and_then(|commit| {
            applier.replay_watching(&commit, |applier, record| {
                chunks.check(applier, record);
                Ok(())
            })
        });
        if let Err(error) = replayed {
            if !matches!(error.kind(), ErrorKind::Corrupt | ErrorKind::Io) {
                return Err(error);
            }
            let commits = head.commit + 1..=held.commit();
            let later = damage_in(&files.root, options, commits, Some(held))?;
            let places = chunks.damage.iter().map(Error::to_string).chain(later);
            return Err(listing(error, places.collect()));
        }
    }
    Ok((View::new(applier.into_state()), chunks.finish()?))
}

/// Checks the chunks that a commit has in files.
pub(in crate::upkeep) fn check_commit(view: &View, commit: &Commit) -> Result<()> {
    commit.for_each_record(|_, record| match view.panels().chunk_in_file(&record) {
        Some(found) => found.chunk.map(drop),
        None => Ok(()),
    })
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
        let message = format!("{} of {chunks} chunks cannot be read", damage.len());
        let places = damage.iter().map(Error::to_string).collect();
        Err(listing(Error::new(first.kind(), message), places))
    }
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
