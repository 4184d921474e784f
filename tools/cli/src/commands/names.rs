//! The commands that drop and rename what has a name.

use vintagedb::{Result, Store};

use super::access::Writer;
use super::read::instrument;
use crate::console::say;

/// Remove a library, a symbol, a table or a panel, as a commit. Its space is freed by vacuum
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb drop s.vdb macro GDP
  vintagedb drop s.vdb --panel prices")]
pub struct Drop {
    #[command(flatten)]
    store: Writer,
    /// The library or the table
    #[arg(required_unless_present = "panel", conflicts_with = "panel")]
    library: Option<String>,
    /// The symbol. Without it, the whole library goes
    symbol: Option<String>,
    /// The panel
    #[arg(long, value_name = "NAME")]
    panel: Option<String>,
}

impl Drop {
    pub fn run(self) -> Result<()> {
        let report = self.store.with(|store| {
            let target = self.target(store)?;
            let commit = match &target {
                Target::Library(name) => store.drop_library(name)?,
                Target::Symbol { library, symbol } => store.drop_symbol(library, symbol)?,
                Target::Table(name) => store.drop_table(name)?,
                Target::Panel(name) => store.drop_panel(name)?,
            };
            Ok(format!("commit {commit}: dropped {}", target.in_words()))
        })?;
        say(report);
        Ok(())
    }

    fn target(&self, store: &Store) -> Result<Target> {
        let name = self.library.clone().unwrap_or_default();
        match (self.panel.clone(), self.symbol.clone()) {
            (Some(panel), _) => Ok(Target::Panel(panel)),
            (None, Some(symbol)) => Ok(Target::Symbol {
                library: name,
                symbol,
            }),
            (None, None) => Target::named(store, name),
        }
    }
}

/// Give a library, a symbol, a table or a panel another name, and keep all its history
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb rename s.vdb macro GPD GDP
  vintagedb rename s.vdb macro economy
  vintagedb rename s.vdb --panel prices closes")]
pub struct Rename {
    #[command(flatten)]
    store: Writer,
    /// The old name and the new one; for a symbol, its library first
    #[arg(required = true, num_args = 1..=3, value_name = "NAME")]
    names: Vec<String>,
    /// The old name of a panel, for where a library has it too
    #[arg(long, value_name = "NAME")]
    panel: Option<String>,
}

impl Rename {
    pub fn run(self) -> Result<()> {
        let report = self.store.with(|store| {
            let (target, new) = match (&self.panel, self.names.as_slice()) {
                (Some(old), [new]) => (Target::Panel(old.clone()), new),
                (None, [old, new]) => (Target::named(store, old.clone())?, new),
                (None, [library, symbol, new]) => (
                    Target::Symbol {
                        library: library.clone(),
                        symbol: symbol.clone(),
                    },
                    new,
                ),
                _ => return Err(invalid!("give the old name and the new one")),
            };
            let commit = match &target {
                Target::Library(old) => store.rename_library(old, new)?,
                Target::Symbol { library, symbol } => {
                    store.library(library)?.rename(symbol, new)?
                }
                Target::Table(old) => store.rename_table(old, new)?,
                Target::Panel(old) => store.rename_panel(old, new)?,
            };
            Ok(format!(
                "commit {commit}: renamed {} to {new:?}",
                target.in_words()
            ))
        })?;
        say(report);
        Ok(())
    }
}

/// What is to be dropped or renamed.
enum Target {
    Library(String),
    Symbol { library: String, symbol: String },
    Table(String),
    Panel(String),
}

impl Target {
    /// A name alone is a table's or a library's before it is an instrument id, and that before a panel's.
    fn named(store: &Store, name: String) -> Result<Self> {
        if store.table(&name).key().is_ok() {
            return Ok(Self::Table(name));
        }
        if let Some((library, symbol)) = instrument(store, &name, None) {
            return Ok(Self::Symbol { library, symbol });
        }
        if store.library(&name).is_err() && store.panel(&name).exists()? {
            return Ok(Self::Panel(name));
        }
        Ok(Self::Library(name))
    }

    fn in_words(&self) -> String {
        match self {
            Self::Library(name) => format!("library {name:?}"),
            Self::Symbol { symbol, .. } => format!("symbol {symbol:?}"),
            Self::Table(name) => format!("table {name:?}"),
            Self::Panel(name) => format!("panel {name:?}"),
        }
    }
}
