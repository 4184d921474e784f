//! What a damaged store's index still knows of the vintages that its log has lost.

use std::collections::BTreeSet;
use std::path::Path;

use vintagedb_format::log::{Keys, Record, Target};

use super::packs::SoundPacks;
use super::standing::{ensure_library, next_version};
use crate::schema::keys::{
    CommitKey, DiscardedPanelKey, DiscardedSeriesKey, EntryKey, FetchKey, LibraryKey, MetadataKey,
    PanelKey, PinKey, SettingsKey, SymbolKey, SymbologyKey,
};
use crate::schema::{
    Catalog, Entries, Found, LibraryEntry, NEWEST, Recorder, Symbol, VintageEntry,
};
use crate::series;
use crate::storage::State;
use crate::storage::index::Index;
use crate::storage::log::Remains;
use crate::store::{Draft, View, open_newest_generation};
use crate::upkeep::damaged::Damaged;
use crate::upkeep::rewrite::{copy_statement, last_change, symbol_target};
use crate::{OpenOptions, Result};

pub(super) struct Evidence {
    view: View,
    /// The commits that did more than create libraries and store vintages, which is all that can be
    /// restored.
    doing_more: BTreeSet<u64>,
    reverting: BTreeSet<u64>,
    packs: SoundPacks,
}

/// A symbol of the index, as a commit left it.
pub(super) struct Witnessed {
    library: LibraryEntry,
    name: String,
    symbol: Symbol,
}

impl Evidence {
    /// The newest index of this log, if one can be read.
    pub fn find(path: &Path, store: &Damaged, options: &OpenOptions) -> Option<Self> {
        let generation = open_newest_generation(&store.state.files).ok()??;
        let seal = generation.seal;
        let mut options = options.clone();
        options.tuning = seal.tuning;
        let files = Damaged::open(path, &options, None).ok()?.state.files;
        let is_own = seal.store == files.log.id;
        let view = View::new(State::new(files, seal.head, Index::over(generation)));
        is_own.then(|| Self::read(view).ok())?
    }

    fn read(view: View) -> Result<Self> {
        let entries = Entries::new(view.state());
        let reverting = commits::<CommitKey, _>(entries, |it| Ok(it.value()?.reverted_by))?;
        let unbinding = |is_bound: bool, since: u64| (!is_bound).then_some(since);
        let doing_more = [
            reverting.clone(),
            commits::<LibraryKey, _>(entries, |it| {
                Ok(unbinding(it.value()?.is_some(), it.key()?.since.0))
            })?,
            commits::<SymbolKey, _>(entries, |it| {
                Ok(unbinding(it.value()?.is_some(), it.key()?.since.0))
            })?,
            commits::<PanelKey, _>(entries, |it| Ok([it.key()?.since.0]))?,
            commits::<PinKey, _>(entries, |it| Ok([it.key()?.since.0]))?,
            commits::<SymbologyKey, _>(entries, |it| Ok([it.key()?.since.0]))?,
            commits::<MetadataKey, _>(entries, |it| Ok([it.key()?.commit]))?,
            commits::<FetchKey, _>(entries, |it| Ok([it.key()?.commit]))?,
            commits::<SettingsKey, _>(entries, |it| {
                Ok(it.value()?.into_iter().map(|(since, _)| since))
            })?,
            commits::<DiscardedSeriesKey, _>(entries, |it| Ok([it.key()?.from]))?,
            commits::<DiscardedPanelKey, _>(entries, |it| Ok([it.key()?.from]))?,
        ];
        Ok(Self {
            doing_more: doing_more.into_iter().flatten().collect(),
            reverting,
            packs: SoundPacks::default(),
            view,
        })
    }

    pub fn last_commit(&self) -> u64 {
        self.view.commit()
    }

    pub fn committed_at(&self, commit: u64) -> Option<i64> {
        Some(self.view.catalog().commit_entry(commit).ok()?.committed_at)
    }

    /// False where the index is that of a backup which has gone its own way.
    pub fn fits(&self, remains: &Remains) -> bool {
        let times = remains.closing.zip(self.committed_at(remains.number));
        times.is_none_or(|(closing, noted)| closing.committed_at == noted)
    }

    pub fn only_stores_vintages(&self, commit: u64) -> bool {
        !self.doing_more.contains(&commit)
    }

    pub fn reverts(&self, commit: u64) -> bool {
        self.reverting.contains(&commit)
    }

    /// Creates the libraries that a commit created, unless the new store has them.
    pub fn restore_libraries(&self, draft: &mut Draft) -> Result<()> {
        let commit = draft.state().next_commit();
        let catalog = self.view.catalog();
        let before = catalog.libraries(commit - 1)?;
        for library in catalog.libraries(commit)? {
            if before.iter().all(|earlier| earlier.id != library.id) {
                ensure_same_library(draft, &library)?;
            }
        }
        Ok(())
    }

    /// The symbols at a commit that it or a later one has changed.
    pub fn symbols(&self, commit: u64) -> Result<Vec<Target>> {
        let series = self.view.series();
        let mut targets = Vec::new();
        for library in self.view.catalog().libraries(commit)? {
            for found in series.symbol_entries(&library, commit) {
                let (name, symbol) = found?;
                if series.tip(symbol.id)?.commit >= commit {
                    targets.push(symbol_target(&library.name, &name));
                }
            }
        }
        Ok(targets)
    }

    pub fn symbol(&self, target: &Target, commit: u64) -> Result<Option<Witnessed>> {
        let Target::Symbol {
            library,
            symbol: name,
        } = target
        else {
            return Ok(None);
        };
        let Some(library) = self.view.catalog().find_library(library, commit)? else {
            return Ok(None);
        };
        let symbol = self.view.series().find_symbol(&library, name, commit)?;
        Ok(symbol.map(|symbol| Witnessed {
            library,
            name: name.clone(),
            symbol,
        }))
    }

    /// The vintages of a symbol before a version that the new store lacks, and whose records may have
    /// lain in the commit that is being made.
    pub fn missing(
        &self,
        draft: &mut Draft,
        held: &Witnessed,
        end: u64,
    ) -> Result<Vec<VintageEntry>> {
        let commit = draft.state().next_commit();
        let target = symbol_target(&held.library.name, &held.name);
        let series = self.view.series();
        let is_new = series
            .find_symbol(&held.library, &held.name, commit - 1)?
            .is_none()
            && self
                .view
                .catalog()
                .name_at(held.symbol.id.0, &held.name, commit - 1)?
                == held.name;
        // Whatever has its name here from before was dropped by a lost commit.
        if is_new && (1..commit).contains(&last_change(draft.state(), &target)?) {
            draft.record(Record::Drop(target.clone()))?;
        }
        let first = next_version(draft.state(), &target)?;
        let is_due = |it: &VintageEntry| it.commit <= commit && it.place.version < end;
        let mut missing = Vec::new();
        for vintage in series.vintages_from(held.symbol.id, first, is_due)? {
            let catalog = self.view.catalog();
            let holders = catalog.commit_entry(vintage.commit)?.repacked_in;
            let may_be_here = vintage.commit == commit || holders.iter().any(|it| *it >= commit);
            let is_safe_in =
                |it: &u64| *it > commit && self.packs.has(catalog, *it, &target, &vintage);
            if may_be_here && !holders.iter().any(is_safe_in) {
                missing.push(vintage);
            }
        }
        Ok(missing)
    }

    /// Gives a symbol the library and the keys that it has in the index.
    pub fn restore_keys(&self, draft: &mut Draft, held: &Witnessed) -> Result<()> {
        let Witnessed {
            library,
            name,
            symbol,
        } = held;
        let own_library = ensure_same_library(draft, library)?;
        let Some(book) = &symbol.keys else {
            return Ok(());
        };
        let own = series::Reader::new(draft.state()).find_symbol(&own_library, name, NEWEST)?;
        let own = own
            .and_then(|it| it.keys)
            .filter(|it| it.slots.start == book.slots.start);
        for run in self
            .view
            .series()
            .key_runs(symbol, own.map_or(0, |it| it.slots.end))?
        {
            let run = draft.data(run)?;
            draft.record(Record::Keys(Keys {
                library: library.name.clone(),
                mode: library.logged_mode(),
                symbol: name.clone(),
                fields: book.fields.clone(),
                run,
            }))?;
        }
        Ok(())
    }

    /// Logs a vintage by what the index says that it states.
    pub fn restore(
        &self,
        draft: &mut Draft,
        held: &Witnessed,
        vintage: VintageEntry,
    ) -> Result<()> {
        self.restore_keys(draft, held)?;
        let commit = vintage.commit;
        let Witnessed {
            library,
            name,
            symbol,
        } = held;
        let statement = self
            .view
            .series()
            .statement(library, name, symbol.id, vintage)?;
        copy_statement(draft, self.view.state(), commit, statement)
    }
}

/// The commits that the entries of one kind name.
fn commits<K: EntryKey, Named: IntoIterator<Item = u64>>(
    entries: Entries,
    named: impl Fn(Found<K>) -> Result<Named>,
) -> Result<BTreeSet<u64>> {
    let mut commits = BTreeSet::new();
    for found in entries.range::<K, _>(..) {
        commits.extend(named(found?)?);
    }
    Ok(commits)
}

fn ensure_same_library(draft: &mut Draft, like: &LibraryEntry) -> Result<LibraryEntry> {
    ensure_library(draft, &like.name, like.logged_mode(), Some(&like.keys))?;
    Catalog::new(draft.state()).library(&like.name, NEWEST)
}
