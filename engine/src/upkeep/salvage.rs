//! `salvage`: a new store of all that is provably intact in a damaged one.

use std::collections::HashSet;
use std::path::Path;

use vintagedb_format::Run;
use vintagedb_format::log::{self, Bundle, Cells, Keys, Record, Target};

use super::rewrite::{
    Item, NewStore, copy_additions, copy_head, copy_parts, for_each_item, last_change,
    symbol_target,
};
use crate::panel::affected;
use crate::schema::{Catalog, NEWEST, Recorder, describe};
use crate::series::{self, BundlePart, KeyRows, starts_book};
use crate::storage::index::{self, acknowledged};
use crate::storage::log::{Commit, Log};
use crate::storage::{Files, State};
use crate::store::{Draft, existing_root};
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

impl Store {
    /// Copies all that is provably intact in the store at `path` into a new one, and lists what is
    /// not. It needs no index, and leaves the original untouched.
    pub fn salvage(path: impl AsRef<Path>, destination: impl AsRef<Path>) -> Result<Salvage> {
        let root = existing_root(path.as_ref())?;
        let options = OpenOptions::new();
        let noted = acknowledged::read_any(&root.join(index::DIR));
        let log = Log::open_damaged(
            options.disk.clone(),
            &root,
            noted.map(|(store, _)| store),
            &options.tuning,
        )?;
        let last_acknowledged = match noted {
            Some((store, commit)) if store == log.id => commit,
            _ => 0,
        };
        let source = State::empty(Files::new(root, log, options.tuning));
        let new = NewStore::create(&source.files, destination.as_ref(), &options)?;

        let mut salvager = Salvager {
            source: &source,
            new: &new,
            broken: HashSet::new(),
            losses: Vec::new(),
        };
        let log = &source.files.log;
        let last_seen = log.for_each_readable_commit(|commit| salvager.copy_commit(commit))?;
        salvager.skip_to(last_seen.max(last_acknowledged))?;

        let report = Salvage {
            commits: new.commits()?,
            losses: salvager.losses,
        };
        new.finish()?;
        Ok(report)
    }
}

struct Salvager<'a> {
    /// The damaged store's files. Its index is not used.
    source: &'a State,
    new: &'a NewStore,
    /// The symbols and panels of which something is lost.
    broken: HashSet<Target>,
    losses: Vec<String>,
}

impl Salvager<'_> {
    fn copy_commit(&mut self, commit: &Commit) -> Result<()> {
        self.skip_to(commit.head.commit - 1)?;
        self.new.commit(commit.committed_at, |transaction| {
            for_each_item(commit, |item| self.copy_or_give_up(transaction, item))
        })
    }

    /// Makes empty commits for those that are lost, up to this one.
    fn skip_to(&mut self, last: u64) -> Result<()> {
        let first = self.new.commits()? + 1;
        self.losses.extend(describe_lost_commits(first, last));
        for _ in first..=last {
            self.new.commit(0, |_| Ok(()))?;
        }
        Ok(())
    }

    /// Copies an item, or lists it as lost. Only an error that says nothing of the item is fatal.
    fn copy_or_give_up(&mut self, transaction: &mut Transaction, item: Item) -> Result<()> {
        let commit = transaction.draft()?.state().next_commit();
        let name = describe_item(&item);
        let targets = item.targets();
        match transaction.step(|draft| self.copy(draft, item)) {
            Err(error) if !matches!(error.kind(), ErrorKind::Io | ErrorKind::Busy) => {
                self.losses
                    .push(format!("commit {commit}, {name}: {}", cause(&error)));
                self.broken.extend(targets);
                Ok(())
            }
            done => done,
        }
    }

    fn copy(&mut self, draft: &mut Draft, item: Item) -> Result<()> {
        let follows = match &item.head {
            Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
                ensure_library(draft, &vintage.library, vintage.mode)?;
                vintage.follows
            }
            Record::Bundle(bundle) => return self.copy_bundle(draft, bundle),
            Record::Keys(keys) => {
                prepare_for_keys(draft, self.source, keys)?;
                return copy_head(draft, self.source, item.head);
            }
            Record::Rename {
                target: renamed,
                to,
            } => {
                self.broken = self
                    .broken
                    .drain()
                    .map(|target| target.after_rename(renamed, to))
                    .collect();
                return draft.record(item.head);
            }
            Record::Panel(change) => change.follows,
            // A revert changes things without saying what it follows, so it could hide a lost
            // commit from the next check.
            Record::Revert { commit } if !self.losses.is_empty() => {
                self.break_targets_of(draft.state(), *commit)?;
                return draft.record(item.head);
            }
            // These build on no symbol or panel.
            Record::Library { .. }
            | Record::KeyedLibrary { .. }
            | Record::Metadata(_)
            | Record::Clears(_)
            | Record::VintageMetadata { .. }
            | Record::Rows(_)
            | Record::Cells(_)
            | Record::Fetch { .. }
            | Record::Revert { .. }
            | Record::Pin { .. }
            | Record::Drop(_)
            | Record::Discarded { .. }
            | Record::Symbology { .. } => return draft.record(item.head),
        };
        if let Some(target) = item.target() {
            let is_broken = self.is_broken(draft, &target, follows, item.resets_panel())?;
            if is_broken && !stands_alone(&item) {
                return Err(builds_on_loss());
            }
        }
        copy_head(draft, self.source, item.head)?;
        copy_additions(draft, self.source, item.additions, |draft, cells, error| {
            self.give_up_chunk(draft, cells, error)
        })
    }

    /// Only a bundle of one symbol can restate rows, so a bundle is kept or lost whole.
    fn copy_bundle(&mut self, draft: &mut Draft, bundle: &Bundle) -> Result<()> {
        ensure_library(draft, &bundle.library, bundle.mode)?;
        let parts = BundlePart::all_of(self.source, bundle)?;
        for part in &parts {
            let target = symbol_target(&bundle.library, &part.symbol.name);
            if self.is_broken(draft, &target, part.symbol.follows, false)? && part.restates() {
                return Err(builds_on_loss());
            }
        }
        copy_parts(draft, self.source, &parts)
    }

    /// Counts all that a commit of the new store changed as broken.
    fn break_targets_of(&mut self, state: &State, commit: u64) -> Result<()> {
        let commit = Catalog::new(state).read_commit(commit)?;
        for_each_item(&commit, |item| {
            self.broken.extend(item.targets());
            Ok(())
        })
    }

    /// Whether something of a symbol or panel is lost. `follows` is the commit that the next record
    /// names as the last to have changed it, and `resets` says whether that record empties it.
    fn is_broken(
        &mut self,
        draft: &mut Draft,
        target: &Target,
        follows: u64,
        resets: bool,
    ) -> Result<bool> {
        let last = last_change(draft.state(), target)?;
        // It is the first of its name, so whatever has that name here was dropped by a lost commit.
        if follows == 0 && last > 0 {
            draft.record(Record::Drop(target.clone()))?;
        }
        if follows == 0 || resets {
            self.broken.remove(target);
        } else if follows != last {
            self.broken.insert(target.clone());
        }
        Ok(self.broken.contains(target))
    }

    fn give_up_chunk(&mut self, draft: &Draft, cells: &Cells, error: Error) -> Result<()> {
        let Some(open) = draft.open_panel() else {
            return Err(error);
        };
        self.losses
            .push(format!("{}: {}", affected(open, cells), cause(&error)));
        Ok(())
    }
}

/// A lost commit may have created a vintage's library, or dropped it for one of another mode.
fn ensure_library(draft: &mut Draft, name: &str, mode: log::Mode) -> Result<()> {
    let held = Catalog::new(draft.state()).find_library(name, NEWEST)?;
    if held.is_some_and(|library| library.logged_mode() == mode) {
        return Ok(());
    }
    let name = name.into();
    draft.record(Record::Library { name, mode })
}

/// The same for the library of some keys. If they start a book, a lost commit may also have dropped
/// their symbol.
fn prepare_for_keys(draft: &mut Draft, source: &State, keys: &Keys) -> Result<()> {
    let names: Vec<String> = keys.fields.iter().map(|field| field.name.clone()).collect();
    let held = Catalog::new(draft.state()).find_library(&keys.library, NEWEST)?;
    let Some(library) = held.filter(|held| held.logged_mode() == keys.mode && held.keys == names)
    else {
        return draft.record(Record::library(&keys.library, keys.mode, names));
    };
    let new = KeyRows::decode(&Run::parse(source.bytes(keys.run.clone())?)?, &keys.fields)?;
    let symbol = series::Reader::new(draft.state()).find_symbol(&library, &keys.symbol, NEWEST)?;
    if starts_book(new.slots.start)
        && symbol.is_some_and(|held| held.exists() && held.keys.is_some())
    {
        draft.record(Record::Drop(symbol_target(&keys.library, &keys.symbol)))?;
    }
    Ok(())
}

fn builds_on_loss() -> Error {
    corrupt!("it builds on something that is lost")
}

/// Whether an item means the same whatever came before it.
fn stands_alone(item: &Item) -> bool {
    match &item.head {
        Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
            Mode::from(vintage.mode) != Mode::Replace && item.additions.iter().all(restates_nothing)
        }
        Record::Panel(_) => item.resets_panel(),
        _ => true,
    }
}

fn restates_nothing(record: &Record) -> bool {
    match record {
        Record::Rows(rows) => rows.restated.count() == 0,
        other => matches!(other, Record::VintageMetadata { .. }),
    }
}

fn describe_item(item: &Item) -> String {
    let targets: Vec<String> = item.targets().iter().map(describe).collect();
    let target = targets.join(", ");
    match &item.head {
        Record::Bundle(bundle) => {
            let vintages: u64 = bundle.symbols.iter().map(|it| u64::from(it.vintages)).sum();
            format!("{vintages} vintages of {target}")
        }
        Record::Fetch { library, .. } => format!("the time of a ruled load of {library:?}"),
        Record::Vintage(vintage) | Record::FurtherVintage(vintage) => {
            let as_of = Time::from_nanos(vintage.as_of);
            format!("version {} (as of {as_of}) of {target}", vintage.version)
        }
        Record::Panel(change) => format!("{} on {target}", change.operation),
        Record::Revert { commit } => format!("the revert of commit {commit}"),
        Record::Pin { name, .. } => format!("pin {name:?}"),
        Record::Keys(_) => format!("new keys of {target}"),
        Record::Metadata(change) => format!("metadata in library {:?} {target}", change.library)
            .trim_end()
            .into(),
        _ => format!("a record {target}"),
    }
}

/// The loss of the commits from `first` to `last`, unless there are none.
fn describe_lost_commits(first: u64, last: u64) -> Option<String> {
    let records = match last.checked_sub(first)? {
        0 => format!("commit {first}: its records"),
        _ => format!("commits {first} to {last}: their records"),
    };
    Some(format!("{records} are damaged, missing or unfinished"))
}

/// The part of an error that says what is wrong, without its advice to run salvage.
fn cause(error: &Error) -> &str {
    error.message().split(". ").next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lost_commits_are_named_as_one_or_as_a_range() {
        assert_eq!(describe_lost_commits(4, 3), None);
        assert_eq!(
            describe_lost_commits(4, 4).unwrap(),
            "commit 4: its records are damaged, missing or unfinished"
        );
        assert_eq!(
            describe_lost_commits(4, 6).unwrap(),
            "commits 4 to 6: their records are damaged, missing or unfinished"
        );
    }

    #[test]
    fn a_cause_ends_before_the_advice() {
        let error = corrupt!("1.chunk is damaged. Run salvage");
        assert_eq!(cause(&error), "1.chunk is damaged");
    }
}
