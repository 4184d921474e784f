//! The store as it was after one commit. Every read is of a snapshot.

use std::sync::Arc;

use crate::panel::{self, PanelReadOptions};
use crate::schema::{At, Catalog, LibraryEntry, NEWEST};
use crate::series::{self, ReadOptions, SymbolOptions};
use crate::storage::State;
use crate::{Result, Time};

/// The store after one commit, whatever is committed later. A clone is cheap.
#[derive(Clone)]
pub(crate) struct Snapshot(Arc<State>);

impl Snapshot {
    pub fn new(state: State) -> Self {
        Self(Arc::new(state))
    }

    pub fn state(&self) -> &State {
        &self.0
    }

    /// The number of its last commit, or 0 in a new store.
    pub fn commit(&self) -> u64 {
        self.0.head.commit
    }

    pub fn catalog(&self) -> Catalog<'_> {
        Catalog::new(&self.0)
    }

    pub fn series(&self) -> series::Reader<'_> {
        series::Reader::new(&self.0)
    }

    pub fn panels(&self) -> panel::Reader<'_> {
        panel::Reader::new(&self.0)
    }

    /// Starts a read of a library. It is at the commit `default_at` unless the options name one.
    pub fn query_library<'a>(
        &'a self,
        library: &str,
        options: &'a ReadOptions,
        default_at: u64,
    ) -> Result<series::Query<'a>> {
        series::Query::new(&self.0, library, options, default_at)
    }

    /// Starts a read of a panel.
    pub fn query_panel(&self, name: &str, options: &PanelReadOptions) -> Result<panel::Query<'_>> {
        panel::Query::new(&self.0, name, options)
    }

    pub fn panel_names(&self, at_commit: Option<&At>) -> Result<Vec<String>> {
        let at = self.catalog().resolve(at_commit)?;
        let panels = self.catalog().panels(at)?;
        Ok(panels.into_iter().map(|(name, _)| name).collect())
    }

    /// The libraries in which a symbol was known at an as_of, or all with `None`.
    pub fn known_libraries(&self, as_of: Option<Time>) -> Result<Vec<LibraryEntry>> {
        let libraries = self.catalog().series_libraries(NEWEST)?;
        let Some(as_of) = as_of else {
            return Ok(libraries);
        };
        let options = ReadOptions::new().as_of(as_of);
        let mut known = Vec::new();
        for library in libraries {
            let query = self.query_library(&library.name, &options, NEWEST)?;
            if !query.symbols(&SymbolOptions::new())?.is_empty() {
                known.push(library);
            }
        }
        Ok(known)
    }

    /// The panels of which a variable was known at an as_of, or all with `None`.
    pub fn known_panel_names(&self, as_of: Option<Time>) -> Result<Vec<String>> {
        let names = self.panel_names(None)?;
        let Some(as_of) = as_of else { return Ok(names) };
        let options = PanelReadOptions::new().as_of(as_of);
        let mut known = Vec::new();
        for name in names {
            let outline = self.query_panel(&name, &options)?.info()?.outline;
            if !outline.variables.is_empty() {
                known.push(name);
            }
        }
        Ok(known)
    }
}
