//! What the records about the store as a whole do to the index.

use vintagedb_format::log::{self, StoreId, Target};

use super::catalog::NEWEST;
use super::entries::Entries;
use super::keys::{
    CatalogKeys, CommitKey, CurveKey, DiscardedPanelKey, DiscardedSeriesKey, EntryKey,
    InstrumentKey, LibraryKey, PinKey, RenamedKey, RewrittenKey, SettingsKey, SymbologyKey,
};
use super::parts::{Part, escaped};
use super::{At, Catalog, CommitEntry, EntriesMut, LibraryId, Settings, Symbology};
use crate::Result;
use crate::names::{check_key_names, check_name};

/// Writes the catalog's entries for the commit that is being applied.
pub(crate) struct CatalogApplier<'a>(EntriesMut<'a, CatalogKeys>);

impl<'a> CatalogApplier<'a> {
    pub fn new(entries: EntriesMut<'a, CatalogKeys>) -> Self {
        Self(entries)
    }

    fn catalog(&self) -> Catalog<'_> {
        Catalog::new(self.0.state())
    }

    /// Notes the commit itself, after its last record.
    pub fn commit(&mut self, committed_at: i64) {
        let state = self.0.state();
        let key = CommitKey {
            commit: state.next_commit(),
        };
        let entry = CommitEntry {
            before: state.head,
            committed_at,
            reverted_by: None,
            repacked_in: Vec::new(),
        };
        self.0.put(&key, &entry);
    }

    pub fn mark_reverted(&mut self, commit: u64) -> Result<()> {
        let mut entry = self.catalog().commit_entry(commit)?;
        entry.reverted_by = Some(self.0.state().next_commit());
        self.0.put(&CommitKey { commit }, &entry);
        Ok(())
    }

    /// Notes that this commit holds vintages of some rising ones.
    pub fn mark_repacked(&mut self, mut commits: Vec<i64>) -> Result<()> {
        let holder = self.0.state().next_commit();
        commits.dedup();
        for commit in commits.into_iter().map(|it| it as u64) {
            if commit == holder {
                continue;
            }
            let mut entry = self.catalog().commit_entry(commit)?;
            if entry.repacked_in.last() != Some(&holder) {
                entry.repacked_in.push(holder);
                self.0.put(&CommitKey { commit }, &entry);
            }
        }
        Ok(())
    }

    pub fn rewritten(&mut self, origin: StoreId, through: u64) -> Result<()> {
        if self.0.state().next_commit() != 1 {
            return Err(invalid!(
                "only the first commit can say that a log is rewritten"
            ));
        }
        self.0.put(&RewrittenKey {}, &(origin, through));
        Ok(())
    }

    pub fn settings(&mut self, target: &Target, json: String) -> Result<()> {
        Settings::check_record(&json)?;
        let catalog = self.catalog();
        let id = match target {
            Target::Library(name) => catalog.library(name, NEWEST)?.id.0,
            Target::Panel(name) => catalog.find_panel(name, NEWEST)?.unwrap_or_default().id.0,
            Target::Symbol { .. } => return Err(invalid!("a symbol has no settings of its own")),
        };
        let key = SettingsKey { id };
        let mut all = Entries::new(self.0.state()).get(&key)?.unwrap_or_default();
        all.push((self.0.state().next_commit(), json));
        self.0.put(&key, &all);
        Ok(())
    }

    pub fn library(&mut self, name: String, mode: log::Mode, keys: Vec<String>) -> Result<()> {
        check_name(
            if mode == log::Mode::Table {
                "table"
            } else {
                "library"
            },
            &name,
        )?;
        check_key_names(&keys)?;
        if mode == log::Mode::Events && !keys.is_empty() {
            return Err(invalid!(
                "an events library keeps every row, and takes no keys; leave them out, or use \
                 another mode"
            ));
        }
        let id = LibraryId(self.0.new_id()?);
        let since = self.0.since_now();
        self.0
            .put(&LibraryKey { name, since }, &Some((id, mode, keys)));
        Ok(())
    }

    /// Makes a name stand for the library that another stood for, if any. Returns its id.
    pub fn move_library(&mut self, from: &str, to: &str) -> Result<Option<u64>> {
        check_name("library", to)?;
        let held = self.catalog().find_library(from, NEWEST)?;
        let id = held.as_ref().map(|held| held.id.0);
        let stored = held.map(|held| (held.id, held.logged_mode(), held.keys));
        self.drop_library(from.into());
        let since = self.0.since_now();
        self.0.put(
            &LibraryKey {
                name: to.into(),
                since,
            },
            &stored,
        );
        Ok(id)
    }

    /// Notes that a target has a new name. What `compact` left out of it goes by that name too.
    pub fn renamed(&mut self, id: Option<u64>, target: &Target, to: &str) -> Result<()> {
        let commit = self.0.state().next_commit();
        if let Some(id) = id {
            let names = (target.name().to_owned(), to.to_owned());
            self.0.put(&RenamedKey { id, commit }, &names);
        }
        match target {
            Target::Library(name) => self.move_gaps::<DiscardedSeriesKey>(name, target, to),
            Target::Symbol { library, symbol } => {
                let names = (library.as_str(), symbol.as_str());
                self.move_gaps::<DiscardedSeriesKey>(&names, target, to)
            }
            Target::Panel(name) => self.move_gaps::<DiscardedPanelKey>(name, target, to),
        }
    }

    fn move_gaps<K>(&mut self, names: &dyn Part, renamed: &Target, name: &str) -> Result<()>
    where
        K: EntryKey<Owner = CatalogKeys, Value = (Target, u64, u64)>,
    {
        let commit = self.0.state().next_commit();
        let gaps = Entries::new(self.0.state()).under::<K>(names);
        for found in gaps.collect::<Result<Vec<_>>>()? {
            let (target, from, to) = found.value()?;
            if to > commit {
                self.0.delete(&found.key()?);
                self.discarded(target.after_rename(renamed, name), commit, to);
                self.discarded(target, from, commit);
            }
        }
        Ok(())
    }

    pub fn drop_library(&mut self, name: String) {
        let since = self.0.since_now();
        self.0.put(&LibraryKey { name, since }, &None);
    }

    /// Names a commit, or with `None` takes the name away.
    pub fn pin(&mut self, name: String, commit: Option<u64>) -> Result<()> {
        check_name("pin", &name)?;
        if matches!(At::from(name.as_str()), At::Commit(_)) {
            return Err(invalid!(
                "{name:?} would read as a commit's number; give the pin a name with a letter in it"
            ));
        }
        if let Some(commit) = commit {
            self.catalog().commit_entry(commit)?;
        }
        let since = self.0.since_now();
        self.0.put(&PinKey { name, since }, &commit);
        Ok(())
    }

    pub fn symbology(&mut self, toml: &str) -> Result<()> {
        let parsed = Symbology::parse(toml)?;
        let symbology = self.catalog().symbology(NEWEST)?.0 + 1;
        for curve in parsed.curves() {
            let name = escaped(&curve.0);
            self.0.put(&CurveKey { symbology, name }, &curve);
        }
        for (id, listing) in &parsed.instruments {
            let id = escaped(id);
            self.0.put(&InstrumentKey { symbology, id }, listing);
        }
        let since = self.0.since_now();
        self.0
            .put(&SymbologyKey { since }, &(symbology, parsed.rules));
        Ok(())
    }

    /// Notes that reads of a target at the commits `from..to` cannot be answered.
    pub fn discarded(&mut self, target: Target, from: u64, to: u64) {
        let value = (target.clone(), from, to);
        match target {
            Target::Library(library) => self.0.put(
                &DiscardedSeriesKey {
                    library,
                    symbol: None,
                    from,
                    to,
                },
                &value,
            ),
            Target::Symbol { library, symbol } => {
                self.0.put(
                    &DiscardedSeriesKey {
                        library,
                        symbol: Some(symbol),
                        from,
                        to,
                    },
                    &value,
                );
            }
            Target::Panel(panel) => self.0.put(&DiscardedPanelKey { panel, from, to }, &value),
        }
    }
}
