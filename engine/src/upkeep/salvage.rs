//! `salvage`: a new store of all that is provably intact in a damaged one.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use vintagedb_format::log::{PanelEdit, Record, Target};

use super::rewrite::{Item, NewStore, for_each_item, target};
use crate::catalog::describe;
use crate::chunks::{self, Chunks};
use crate::index::{self, acknowledged};
use crate::log::Log;
use crate::panel::affected;
use crate::view::{Files, NEWEST, View};
use crate::{Error, ErrorKind, Mode, OpenOptions, Result, Store, Time, Transaction};

/// What [`Store::salvage`] made.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Salvage {
    /// Commits in the new store, which keep their numbers.
    pub commits: u64,
    /// Each thing that the new store lacks, and why.
    pub losses: Vec<String>,
}

struct Salvager {
    /// The damaged store's files. Its index is not used.
    source: View,
    /// The symbols and panels of which something is lost.
    broken: HashSet<Target>,
    losses: Vec<String>,
}

/// Whether an item means the same whatever came before it.
fn stands_alone(item: &Item) -> bool {
    match &item.head {
        Record::Vintage(vintage) => {
            Mode::from(vintage.mode) != Mode::Replace
                && item.parts.iter().all(|part| matches!(part, Record::Rows(rows) if rows.restated.count() == 0))
        }
        Record::Panel(change) => matches!(change.edits.first(), Some(PanelEdit::Reset { .. })),
        _ => true,
    }
}

fn name(record: &Record) -> String {
    let of = target(record).map(|target| describe(&target)).unwrap_or_default();
    match record {
        Record::Vintage(vintage) => {
            format!("version {} (as of {}) of {of}", vintage.version, Time::from_nanos(vintage.as_of))
        }
        Record::Panel(change) => format!("{} on {of}", change.operation),
        Record::Revert { commit } => format!("the revert of commit {commit}"),
        Record::Pin { name, .. } => format!("pin {name:?}"),
        _ => format!("a record {of}"),
    }
}

/// The part of an error that says what is wrong, without its advice to run salvage.
fn cause(error: &Error) -> &str {
    error.message().split(". ").next().unwrap_or_default()
}

impl Salvager {
    fn copy(&mut self, transaction: &mut Transaction, item: Item) -> Result<()> {
        let follows = match &item.head {
            Record::Vintage(vintage) => {
                // A lost commit may have created the library, or dropped it for one of another mode.
                if transaction
                    .view
                    .find_library(&vintage.library, NEWEST)?
                    .is_none_or(|library| library.mode != vintage.mode.into())
                {
                    transaction.record(Record::Library { name: vintage.library.clone(), mode: vintage.mode })?;
                }
                vintage.follows
            }
            Record::Panel(change) => change.follows,
            // A revert changes things without saying what it follows, so it could hide a lost commit from the next check.
            Record::Revert { commit } if !self.losses.is_empty() => {
                for_each_item(&transaction.view.read_commit(*commit)?, |undone| {
                    self.broken.extend(target(&undone.head));
                    Ok(())
                })?;
                return transaction.record(item.head);
            }
            _ => return transaction.record(item.head),
        };
        let (Some(target), last) = (target(&item.head), transaction.last_change(&item.head)?) else { return Ok(()) };
        if follows == 0 || matches!(item.head, Record::Panel(_)) && stands_alone(&item) {
            // It is the first of its name, so whatever has that name here was dropped by a lost commit.
            if follows == 0 && last > 0 {
                transaction.record(Record::Drop(target.clone()))?;
            }
            self.broken.remove(&target);
        } else if follows != last {
            self.broken.insert(target.clone());
        }
        if self.broken.contains(&target) && !stands_alone(&item) {
            return Err(corrupt!("it builds on something that is lost"));
        }
        transaction.copy_head(item.head)?;
        transaction.copy_parts(&self.source, item.parts, |transaction, cells, chunk| {
            match (chunk, &transaction.view.open_panel) {
                (Err(error), Some(open)) => {
                    self.losses.push(format!("{}: {}", affected(open, cells), cause(&error)));
                    Ok(None)
                }
                (chunk, _) => chunk.map(Some),
            }
        })
    }

    fn try_copy(&mut self, transaction: &mut Transaction, item: Item) -> Result<()> {
        let (name, target) = (name(&item.head), target(&item.head));
        match transaction.step(|transaction| self.copy(transaction, item)) {
            Err(error) if !matches!(error.kind(), ErrorKind::Io | ErrorKind::Busy) => {
                self.losses.push(format!("commit {}, {name}: {}", transaction.view.next_commit(), cause(&error)));
                self.broken.extend(target);
                Ok(())
            }
            done => done,
        }
    }

    /// Makes empty commits for those that are lost, up to this one.
    fn skip_to(&mut self, new: &NewStore, last: u64) -> Result<()> {
        let first = new.commits()? + 1;
        match last.checked_sub(first) {
            None => {}
            Some(0) => self.losses.push(format!("commit {first}: its records are damaged, missing or unfinished")),
            Some(_) => {
                self.losses.push(format!("commits {first} to {last}: their records are damaged, missing or unfinished"))
            }
        }
        (first..=last).try_for_each(|_| new.commit(0, |_| Ok(())))
    }
}

impl Store {
    /// Copies all that is provably intact in the store at `path` into a new one, and lists what is not.
    /// It needs no index, and leaves the original untouched.
    pub fn salvage(path: impl AsRef<Path>, destination: impl AsRef<Path>) -> Result<Salvage> {
        let (root, options) = (crate::store::existing_root(path.as_ref())?, OpenOptions::new());
        let noted = acknowledged::read_any(&root.join(index::DIR));
        let log = Arc::new(Log::open_damaged(options.disk.clone(), &root, noted.map(|(store, _)| store))?);
        let new = NewStore::create(&root, destination.as_ref(), &options)?;
        let chunks = Chunks::new(options.disk.clone(), root.join(chunks::DIR));
        let source = View::empty(Arc::new(Files {
            root,
            log: log.clone(),
            chunks,
            tuning: options.tuning,
            notices: Default::default(),
        }));
        let mut salvager = Salvager { source, broken: HashSet::new(), losses: Vec::new() };
        let last_seen = log.for_each_readable_commit(|commit| {
            salvager.skip_to(&new, commit.head.commit - 1)?;
            new.commit(commit.committed_at, |transaction| {
                for_each_item(commit, |item| salvager.try_copy(transaction, item))
            })
        })?;
        salvager.skip_to(
            &new,
            last_seen.max(noted.filter(|(store, _)| *store == log.id).map_or(0, |(_, commit)| commit)),
        )?;
        let commits = new.commits()?;
        new.finish()?;
        Ok(Salvage { commits, losses: salvager.losses })
    }
}
