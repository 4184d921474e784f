//! What the records about the store as a whole do to the index.

use vintagedb_format::log::{self, Target};

use super::keys::{
    CatalogKeys, CommitKey, DiscardedPanelKey, DiscardedSeriesKey, LibraryKey, PinKey,
    SymbologyKey, SymbologyTextKey,
};
use super::{At, Catalog, CommitEntry, EntriesMut, LibraryId, Symbology};
use crate::Result;
use crate::names::check_name;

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
        };
        self.0.put(&key, &entry);
    }

    pub fn mark_reverted(&mut self, commit: u64) -> Result<()> {
        let mut entry = self.catalog().commit_entry(commit)?;
        entry.reverted_by = Some(self.0.state().next_commit());
        self.0.put(&CommitKey { commit }, &entry);
        Ok(())
    }

    pub fn library(&mut self, name: String, mode: log::Mode) -> Result<()> {
        check_name("library", &name)?;
        let id = LibraryId(self.0.new_id()?);
        let since = self.0.since_now();
        self.0.put(&LibraryKey { name, since }, &Some((id, mode)));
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

    pub fn symbology(&mut self, toml: String) -> Result<()> {
        let since = self.0.since_now();
        self.0
            .put(&SymbologyKey { since }, &Symbology::parse(&toml)?);
        self.0.put(&SymbologyTextKey {}, &toml);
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
