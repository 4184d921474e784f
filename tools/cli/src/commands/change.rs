//! The commands that change a store without reading a file.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use vintagedb::{Outcome, Period, Result};

use super::access::{Reader, Writer};
use super::provenance::Provenance;
use super::read::instrument;
use crate::console::{counted, say};
use crate::output::Output;

/// Make rows of a symbol in a merge library absent from an as_of on
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb retract s.vdb macro GDP 2024-01-01 2024-04-01 --as-of 2024-08-01T12:00Z")]
pub struct Retract {
    #[command(flatten)]
    store: Writer,
    /// The symbol's library, or an instrument id
    library: String,
    /// The symbol, unless an instrument id is given; then the exact valid_time of each row
    #[arg(required = true, value_name = "SYMBOL VALID_TIME")]
    words: Vec<String>,
    #[command(flatten)]
    provenance: Provenance,
}

impl Retract {
    pub fn run(self) -> Result<()> {
        let options = self.provenance.options(None)?;
        let receipt = self.store.with(|store| {
            let routed = instrument(store, &self.library, None);
            let times = self.words[usize::from(routed.is_none())..].iter().flat_map(|word| word.split(','));
            let times = times.map(|time| time.parse().map(Period::start)).collect::<Result<Vec<_>>>()?;
            let (library, symbol) = routed.unwrap_or((self.library.clone(), self.words[0].clone()));
            if times.is_empty() {
                return Err(invalid!("give the valid_time of each row to retract, after the symbol"));
            }
            store.library(&library)?.retract(&symbol, &times, &options)
        })?;
        match receipt.commit {
            Some(commit) => say(format_args!("commit {commit}: {} retracted", counted(receipt.rows_changed, "row"))),
            None if receipt.outcome == Outcome::Exists => {
                say("nothing to commit: a vintage with this as_of exists; give another --as-of")
            }
            None => say("nothing to commit: unchanged, since no such row was known at this as_of"),
        }
        Ok(())
    }
}

/// Undo a commit, as a new commit. Reads at earlier commits stay as they were
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb revert s.vdb 12")]
pub struct Revert {
    #[command(flatten)]
    store: Writer,
    /// The number that the commit printed, as `vintages` and `dump log` also show it
    commit: u64,
}

impl Revert {
    pub fn run(self) -> Result<()> {
        let commit = self.store.with(|store| store.revert(self.commit))?;
        say(format_args!("commit {commit}: reverted commit {}", self.commit));
        Ok(())
    }
}

/// Make the index anew from the log
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb rebuild s.vdb")]
pub struct Rebuild {
    #[command(flatten)]
    store: Writer,
}

impl Rebuild {
    pub fn run(self) -> Result<()> {
        let commits = self.store.with(|store| store.rebuild())?;
        say(format_args!("rebuilt the index from {}", counted(commits, "commit")));
        Ok(())
    }
}

/// Remove the chunk files that a crash left and no commit names
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb reconcile s.vdb")]
pub struct Reconcile {
    #[command(flatten)]
    store: Writer,
}

impl Reconcile {
    pub fn run(self) -> Result<()> {
        let orphans = self.store.with(|store| store.reconcile_orphans())?;
        orphans.iter().for_each(say);
        say(format_args!("removed {}", counted(orphans.len() as u64, "orphan")));
        Ok(())
    }
}

/// Name a commit, so that reads can ask for it and compact keeps it; or list the pins
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb pin s.vdb paper\n  vintagedb read s.vdb macro GDP --at-commit paper")]
pub struct Pin {
    #[command(flatten)]
    store: Writer,
    /// The pin's name. Without it, the pins are listed
    #[arg(conflicts_with_all = ["format", "output", "raw"])]
    name: Option<String>,
    /// The commit to name [default: the newest]
    #[arg(long, value_name = "N", requires = "name")]
    commit: Option<u64>,
    /// Remove the pin
    #[arg(long, requires = "name", conflicts_with = "commit")]
    remove: bool,
    #[command(flatten)]
    output: Output,
}

impl Pin {
    pub fn run(self) -> Result<()> {
        let Some(name) = &self.name else {
            let (names, commits): (Vec<String>, Vec<u64>) =
                Reader { store: self.store.store }.with(|store| store.pins())?.into_iter().unzip();
            let columns = [
                ("pin", Arc::new(StringArray::from(names)) as ArrayRef),
                ("commit", Arc::new(UInt64Array::from(commits))),
            ];
            return self.output.write(&RecordBatch::try_from_iter(columns)?);
        };
        let done = |store: &vintagedb::Store| match self.remove {
            true => store.unpin(name).map(|commit| format!("commit {commit}: removed pin {name:?}")),
            false => store.pin(name, self.commit).map(|commit| format!("pin {name:?} names commit {commit}")),
        };
        self.store.with(done).map(say)
    }
}

/// Remove a library, a symbol or a panel, as a commit. Its space is freed by compact
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  vintagedb drop s.vdb macro GDP\n  vintagedb drop s.vdb --panel prices")]
pub struct Drop {
    #[command(flatten)]
    store: Writer,
    /// The library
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
        let (commit, what) =
            self.store.with(|store| match (self.library.unwrap_or_default(), self.symbol, self.panel) {
                (_, _, Some(panel)) => Ok((store.drop_panel(&panel)?, format!("panel {panel:?}"))),
                (library, Some(symbol), _) => Ok((store.drop_symbol(&library, &symbol)?, format!("symbol {symbol:?}"))),
                (id, ..) if let Some((library, symbol)) = instrument(store, &id, None) => {
                    Ok((store.drop_symbol(&library, &symbol)?, format!("symbol {symbol:?}")))
                }
                (name, ..) if store.library(&name).is_err() && store.panel(&name).exists()? => {
                    Ok((store.drop_panel(&name)?, format!("panel {name:?}")))
                }
                (library, ..) => Ok((store.drop_library(&library)?, format!("library {library:?}"))),
            })?;
        say(format_args!("commit {commit}: dropped {what}"));
        Ok(())
    }
}
