//! Dropping a symbol, a library or a panel. Reads at earlier commits still see it, until `compact`.

use vintagedb_format::log::{Record, Target};

use crate::view::{NEWEST, View};
use crate::{Result, Store};

impl View {
    pub fn apply_drop(&mut self, target: &Target) -> Result<()> {
        match target {
            Target::Library(name) => self.unbind_library(name),
            Target::Panel(name) => self.bind_panel(name, None),
            Target::Symbol { library, symbol } => {
                if let Some(library) = self.find_library(library, NEWEST)? {
                    self.bind_symbol(&library, symbol, None);
                }
            }
        }
        Ok(())
    }
}

impl Store {
    /// Commits the one record that `record` makes, and returns the commit's number.
    pub(crate) fn record_alone(&self, record: impl Fn(&View) -> Result<Record>) -> Result<u64> {
        let (_, commit) = self.with_transaction(|transaction| {
            transaction.step(|transaction| transaction.record(record(&transaction.view)?))
        })?;
        Ok(commit.unwrap_or_default())
    }

    /// Removes a library and its symbols, as a commit whose number it returns.
    pub fn drop_library(&self, name: &str) -> Result<u64> {
        self.record_alone(|view| view.library(name, NEWEST).map(|_| Record::Drop(Target::Library(name.into()))))
    }

    /// Removes a symbol, as a commit whose number it returns.
    pub fn drop_symbol(&self, library: &str, symbol: &str) -> Result<u64> {
        let target = Target::Symbol { library: library.into(), symbol: symbol.into() };
        self.record_alone(|view| {
            view.symbol(&view.library(library, NEWEST)?, symbol, NEWEST).map(|_| Record::Drop(target.clone()))
        })
    }

    /// Removes a panel, as a commit whose number it returns.
    pub fn drop_panel(&self, name: &str) -> Result<u64> {
        self.record_alone(|view| view.panel(name, NEWEST).map(|_| Record::Drop(Target::Panel(name.into()))))
    }
}
