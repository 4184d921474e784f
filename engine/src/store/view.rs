//! The store's files after one commit, as far as a handle may see them. Every read is of a view.

use std::sync::Arc;

use crate::panel::{self, PanelReadOptions};
use crate::schema::{At, Catalog, NEWEST, Vantage};
use crate::series::{self, ReadOptions};
use crate::storage::State;
use crate::{Result, Time};

/// How far a snapshot sees.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Horizon {
    pub commit: u64,
    pub as_of: Option<Time>,
}

/// The store after one commit, whatever is committed later. A clone is cheap.
#[derive(Clone)]
pub(crate) struct View {
    state: Arc<State>,
    horizon: Option<Horizon>,
}

impl View {
    pub fn new(state: State) -> Self {
        Self {
            state: Arc::new(state),
            horizon: None,
        }
    }

    /// The same view, whose reads go no further than a horizon.
    pub fn within(&self, horizon: Option<Horizon>) -> Self {
        Self {
            state: self.state.clone(),
            horizon,
        }
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    /// The number of the last commit that it shows, or 0 in a new store.
    pub fn commit(&self) -> u64 {
        self.horizon.map_or(self.state.head.commit, |it| it.commit)
    }

    pub fn catalog(&self) -> Catalog<'_> {
        Catalog::new(&self.state)
    }

    pub fn series(&self) -> series::Reader<'_> {
        series::Reader::new(&self.state)
    }

    pub fn panels(&self) -> panel::Reader<'_> {
        panel::Reader::new(&self.state)
    }

    /// What a read sees that asks for a commit, or for none. It is the one way to a [`Vantage`]
    /// for a caller's read, so that none passes the horizon.
    pub fn vantage(&self, asked: Option<&At>) -> Result<Vantage> {
        let Some(Horizon { commit, as_of }) = self.horizon else {
            return Ok(Vantage::at(self.catalog().resolve(asked)?));
        };
        let at = match asked {
            None => commit,
            Some(At::Commit(number)) if *number > commit => *number,
            // A pin is made after the commit that it names, so later ones count. None is listed.
            Some(At::Pin(name)) => {
                let pinned = self.catalog().find_pin(name)?.filter(|it| *it <= commit);
                pinned.ok_or_else(|| {
                    not_found!(
                        "no pin {name:?} names this snapshot's commit {commit}, or an earlier one"
                    )
                })?
            }
            Some(_) => self.catalog().resolve(asked)?,
        };
        if at > commit {
            return Err(invalid!(
                "this snapshot is of commit {commit}, and cannot read a later one; leave out \
                 at_commit, or ask the store for another snapshot"
            ));
        }
        // The index has shorter ways to the newest commit.
        let is_newest = at == self.state.head.commit;
        Ok(Vantage {
            at: if is_newest { NEWEST } else { at },
            horizon: as_of,
        })
    }

    /// Starts a read of a library. It is at `default_at` unless the options name a commit.
    pub fn query_library<'a>(
        &'a self,
        library: &str,
        options: &'a ReadOptions,
        default_at: Option<&At>,
    ) -> Result<series::Query<'a>> {
        let vantage = self.vantage(options.at_commit.as_ref().or(default_at))?;
        series::Query::new(&self.state, library, options, vantage)
    }

    /// Starts a read of a table.
    pub fn query_table<'a>(
        &'a self,
        table: &str,
        options: &'a ReadOptions,
    ) -> Result<series::Query<'a>> {
        let vantage = self.vantage(options.at_commit.as_ref())?;
        series::Query::of_table(&self.state, table, options, vantage)
    }

    /// Starts a read of a panel.
    pub fn query_panel(&self, name: &str, options: &PanelReadOptions) -> Result<panel::Query<'_>> {
        let vantage = self.vantage(options.at_commit.as_ref())?;
        panel::Query::new(&self.state, name, options, vantage)
    }
}
