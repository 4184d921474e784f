//! Dropping and renaming what has a name in a store. Each is a commit of its own.

use vintagedb_format::log::{Record, Target};

use super::Store;
use crate::schema::{Catalog, NEWEST, Symbology, describe};
use crate::storage::State;
use crate::{Result, series};

impl Store {
    /// Removes a library and its symbols, as a commit whose number it returns.
    pub fn drop_library(&self, name: &str) -> Result<u64> {
        self.record_alone(|state| {
            Catalog::new(state).series_library(name, NEWEST)?;
            Ok(Record::Drop(Target::Library(name.into())))
        })
    }

    /// Removes a symbol, as a commit whose number it returns.
    pub fn drop_symbol(&self, library: &str, symbol: &str) -> Result<u64> {
        self.record_alone(|state| {
            let entry = Catalog::new(state).series_library(library, NEWEST)?;
            series::Reader::new(state).symbol(&entry, symbol, NEWEST)?;
            Ok(Record::Drop(Target::Symbol {
                library: library.into(),
                symbol: symbol.into(),
            }))
        })
    }

    /// Removes a panel, as a commit whose number it returns.
    pub fn drop_panel(&self, name: &str) -> Result<u64> {
        self.record_alone(|state| {
            Catalog::new(state).panel(name, NEWEST)?;
            Ok(Record::Drop(Target::Panel(name.into())))
        })
    }

    /// Removes a table, as a commit whose number it returns.
    pub fn drop_table(&self, name: &str) -> Result<u64> {
        self.record_alone(|state| {
            series::Reader::new(state).table(name, NEWEST)?;
            Ok(Record::Drop(Target::Library(name.into())))
        })
    }

    /// Gives a library another name at every as_of, as a commit whose number it returns. A read at an
    /// earlier commit has the old name.
    pub fn rename_library(&self, old: &str, new: &str) -> Result<u64> {
        self.record_alone(|state| {
            Catalog::new(state).series_library(old, NEWEST)?;
            rename(state, Target::Library(old.into()), new)
        })
    }

    /// The same for a table.
    pub fn rename_table(&self, old: &str, new: &str) -> Result<u64> {
        self.record_alone(|state| {
            series::Reader::new(state).table(old, NEWEST)?;
            rename(state, Target::Library(old.into()), new)
        })
    }

    /// The same for a panel.
    pub fn rename_panel(&self, old: &str, new: &str) -> Result<u64> {
        self.record_alone(|state| {
            Catalog::new(state).panel(old, NEWEST)?;
            rename(state, Target::Panel(old.into()), new)
        })
    }

    pub(super) fn rename_symbol(&self, library: &str, old: &str, new: &str) -> Result<u64> {
        self.record_alone(|state| {
            let entry = Catalog::new(state).series_library(library, NEWEST)?;
            series::Reader::new(state).symbol(&entry, old, NEWEST)?;
            rename(
                state,
                Target::Symbol {
                    library: library.into(),
                    symbol: old.into(),
                },
                new,
            )
        })
    }
}

/// The record that renames something which exists, unless its name is needed or the new one is taken.
fn rename(state: &State, target: Target, new: &str) -> Result<Record> {
    if is_in_use(state, &target.after_rename(&target, new))? {
        return Err(invalid!(
            "the name {new:?} is in use; drop or rename what has it, or choose another"
        ));
    }
    let symbology = Catalog::new(state)
        .symbology_text(NEWEST)?
        .unwrap_or_default();
    if let Some(id) = Symbology::parse(&symbology)?.naming(&target) {
        return Err(invalid!(
            "the symbology names {} in {id:?}; load one without that first",
            describe(&target)
        ));
    }
    Ok(Record::Rename {
        target,
        to: new.into(),
    })
}

fn is_in_use(state: &State, target: &Target) -> Result<bool> {
    let series = series::Reader::new(state);
    match target {
        Target::Library(name) => Ok(series.name_holder(name, NEWEST)?.is_some()),
        Target::Symbol { library, symbol } => series.has_symbol(library, symbol, NEWEST),
        Target::Panel(name) => Ok(Catalog::new(state)
            .find_panel(name, NEWEST)?
            .is_some_and(|panel| panel.exists())),
    }
}
