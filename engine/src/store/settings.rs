//! Changing and reading the settings of a library, a table or a panel.

use serde_json::Value;
use vintagedb_format::log::{Record, Target};

use super::{Draft, Store};
use crate::schema::{At, Catalog, LibraryEntry, NEWEST, Recorder, Settings, Vantage};
use crate::series::Reader;
use crate::storage::State;
use crate::{Library, Panel, Result, Table, Warning, panel};

/// What has settings, by its name.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs)]
pub enum Configured<'a> {
    Library(&'a str),
    Table(&'a str),
    Panel(&'a str),
}

impl Configured<'_> {
    fn target(self) -> Target {
        match self {
            Self::Library(name) | Self::Table(name) => Target::Library(name.into()),
            Self::Panel(name) => Target::Panel(name.into()),
        }
    }

    fn settings(self, state: &State, vantage: Vantage) -> Result<Settings> {
        let id = match self {
            Self::Library(name) => Reader::new(state).known_library(name, vantage)?.id.0,
            Self::Table(name) => Reader::new(state).known_table(name, vantage)?.id.0,
            Self::Panel(name) => panel::Reader::new(state).known_panel(name, vantage)?.id.0,
        };
        let catalog = Catalog::new(state);
        if let Self::Library(name) | Self::Table(name) = self {
            catalog.check_own_kept(name, vantage.at)?;
        }
        catalog.settings(id, vantage.at)
    }

    /// Changes its settings, as a commit.
    pub fn configure(self, store: &Store, change: &Change) -> Result<Option<u64>> {
        let ((), commit) = store.with_transaction(|transaction| {
            transaction.step_upgrading(|draft| self.record(draft, change))
        })?;
        Ok(commit)
    }

    fn settings_at(self, store: &Store, at: Option<&At>) -> Result<Settings> {
        store.read(|view| self.settings(view.state(), view.vantage(at)?))
    }

    /// Its settings, as [`Settings::update`] takes them.
    pub fn settings_as_json(self, store: &Store, at: Option<&At>) -> Result<Value> {
        Ok(self.settings_at(store, at)?.to_object()?.into())
    }

    fn record(self, draft: &mut Draft, change: &Change) -> Result<()> {
        let held = self.settings(draft.state(), Vantage::ALL)?;
        let mut settings = held.clone();
        change(&mut settings)?;
        let json = settings.to_json()?;
        if settings == held {
            return Ok(());
        }
        let target = self.target();
        match self {
            Self::Panel(_) => check_fit_a_panel(&settings)?,
            Self::Library(name) | Self::Table(name) => {
                let library = Catalog::new(draft.state()).library(name, NEWEST)?;
                warn_of_unknown_columns(draft, &library, &settings)?;
            }
        }
        draft.record(Record::Settings { target, json })
    }
}

/// What a caller does to the settings.
type Change<'a> = dyn Fn(&mut Settings) -> Result<()> + 'a;

fn check_fit_a_panel(settings: &Settings) -> Result<()> {
    let only_stale_after = Settings {
        stale_after: settings.stale_after,
        ..Settings::default()
    };
    if *settings == only_stale_after {
        return Ok(());
    }
    Err(invalid!(
        "a panel takes only stale_after; the other settings are for libraries and tables"
    ))
}

/// A check of a misspelt column would let everything in.
fn warn_of_unknown_columns(
    draft: &mut Draft,
    library: &LibraryEntry,
    settings: &Settings,
) -> Result<()> {
    let stored = Reader::new(draft.state()).stored_columns(library)?;
    for column in settings.checks.keys() {
        if !stored.is_empty() && !stored.iter().any(|(name, _)| name == column) {
            draft.warn(Warning::unknown_checked_column(&library.name, column));
        }
    }
    Ok(())
}

impl Library {
    /// Changes its settings, which bind every writer from this commit on. Returns the commit's
    /// number, or `None` where nothing changes.
    ///
    /// ```
    /// # fn main() -> vintagedb::Result<()> {
    /// # let dir = tempfile::tempdir().unwrap();
    /// use vintagedb::{Check, Mode, Store};
    ///
    /// let prices = Store::open(dir.path())?.create_library("prices", Mode::Merge)?;
    /// prices.configure(|settings| {
    ///     settings.checks.insert("price".into(), Check::new().min(-500).finite(true));
    ///     Ok(())
    /// })?;
    /// assert!(prices.settings()?.checks["price"].finite);
    /// # Ok(())
    /// # }
    /// ```
    pub fn configure(&self, change: impl Fn(&mut Settings) -> Result<()>) -> Result<Option<u64>> {
        self.check_takes_writes()?;
        Configured::Library(self.name()).configure(&self.store, &change)
    }

    /// Its settings.
    pub fn settings(&self) -> Result<Settings> {
        Configured::Library(self.name()).settings_at(&self.store, self.at.as_ref())
    }
}

impl Table {
    /// As [`Library::configure`].
    pub fn configure(&self, change: impl Fn(&mut Settings) -> Result<()>) -> Result<Option<u64>> {
        Configured::Table(self.name()).configure(&self.store, &change)
    }

    /// Its settings.
    pub fn settings(&self) -> Result<Settings> {
        Configured::Table(self.name()).settings_at(&self.store, None)
    }
}

impl Panel {
    /// As [`Library::configure`], for `stale_after` alone.
    pub fn configure(&self, change: impl Fn(&mut Settings) -> Result<()>) -> Result<Option<u64>> {
        Configured::Panel(self.name()).configure(&self.store, &change)
    }

    /// Its settings.
    pub fn settings(&self) -> Result<Settings> {
        Configured::Panel(self.name()).settings_at(&self.store, None)
    }
}
