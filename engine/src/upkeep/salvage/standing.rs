//! Whether an item means in the new store what it meant in the damaged one.

use std::collections::HashSet;

use vintagedb_format::Run;
use vintagedb_format::log::{self, Keys, Record, Target};

use crate::schema::{Catalog, LibraryEntry, NEWEST, Recorder};
use crate::series::{self, KeyRows, starts_book};
use crate::storage::State;
use crate::store::Draft;
use crate::upkeep::rewrite::{Item, last_change, symbol_id, symbol_target};
use crate::{Error, Mode, Result};

/// What a record says of its place among the changes to its symbol or panel.
pub(super) struct Claim {
    pub target: Target,
    /// The last commit to have changed it.
    pub follows: u64,
    /// That of a vintage.
    pub version: Option<u64>,
    /// Whether it empties its panel.
    pub resets: bool,
}

/// The symbols and panels of which something is lost.
#[derive(Default)]
pub(super) struct Broken {
    targets: HashSet<Target>,
    /// The commits that have lost some of their records, and kept others.
    pub partial_commits: HashSet<u64>,
}

impl Broken {
    pub fn extend(&mut self, targets: impl IntoIterator<Item = Target>) {
        self.targets.extend(targets);
    }

    pub fn rename(&mut self, renamed: &Target, to: &str) {
        let held = std::mem::take(&mut self.targets).into_iter();
        self.targets = held.map(|it| it.after_rename(renamed, to)).collect();
    }

    /// Whether something is lost that comes before a record.
    pub fn has(&mut self, draft: &mut Draft, claim: Claim) -> Result<bool> {
        let Claim {
            target, follows, ..
        } = &claim;
        let last = last_change(draft.state(), target)?;
        // It is the first of its name, so whatever has that name here was dropped by a lost commit.
        if *follows == 0 && last > 0 {
            draft.record(Record::Drop(target.clone()))?;
        }
        let next = next_version(draft.state(), target)?;
        let skips_versions = self.partial_commits.contains(follows) && claim.version > Some(next);
        if *follows == 0 || claim.resets {
            self.targets.remove(target);
        } else if *follows != last || skips_versions {
            self.targets.insert(target.clone());
        }
        Ok(self.targets.contains(target))
    }
}

/// The version that a symbol's next vintage would get.
pub(super) fn next_version(state: &State, target: &Target) -> Result<u64> {
    let Target::Symbol { library, symbol } = target else {
        return Ok(0);
    };
    let id = symbol_id(state, library, symbol)?;
    Ok(series::Reader::new(state).tip(id)?.next_version)
}

/// A lost commit may have created a library, or dropped it for another of its name. So this creates
/// it, unless the new store has one of that mode, and with those keys if any are asked for. Returns
/// the one that it had.
pub(super) fn ensure_library(
    draft: &mut Draft,
    name: &str,
    mode: log::Mode,
    keys: Option<&[String]>,
) -> Result<Option<LibraryEntry>> {
    let is_alike = |held: &LibraryEntry| {
        held.logged_mode() == mode && keys.is_none_or(|keys| held.keys == keys)
    };
    let held = Catalog::new(draft.state()).find_library(name, NEWEST)?;
    let alike = held.filter(is_alike);
    if alike.is_none() {
        draft.record(Record::library(
            name,
            mode,
            keys.unwrap_or_default().to_vec(),
        ))?;
    }
    Ok(alike)
}

/// The same for the library of some keys. If they start a book, a lost commit may also have dropped
/// their symbol.
pub(super) fn prepare_for_keys(draft: &mut Draft, source: &State, keys: &Keys) -> Result<()> {
    let names: Vec<String> = keys.fields.iter().map(|field| field.name.clone()).collect();
    let Some(library) = ensure_library(draft, &keys.library, keys.mode, Some(&names))? else {
        return Ok(());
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

pub(super) fn builds_on_loss() -> Error {
    corrupt!("it builds on something that is lost")
}

/// Whether an item means the same whatever came before it.
pub(super) fn stands_alone(item: &Item) -> bool {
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
