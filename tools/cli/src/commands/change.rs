//! The commands that change a store without reading a file.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray, UInt64Array};
use vintagedb::{Outcome, Period, Receipt, Result, Store, Time, VintageOptions};

use super::access::Writer;
use super::provenance::Provenance;
use super::read::{Keys, instrument};
use crate::console::{counted, say};
use crate::output::Output;

/// Make rows of a symbol in a merge library absent from an as_of on
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb retract s.vdb macro GDP 2024-01-01 2024-04-01 --as-of 2024-08-01T12:00Z")]
pub struct Retract {
    #[command(flatten)]
    store: Writer,
    /// The symbol's library, or an instrument id
    library: String,
    /// The symbol, unless an instrument id is given; then the exact valid_time of each row
    #[arg(required = true, value_name = "SYMBOL VALID_TIME")]
    words: Vec<String>,
    #[command(flatten)]
    keys: Keys,
    #[command(flatten)]
    provenance: Provenance,
}

impl Retract {
    pub fn run(self) -> Result<()> {
        let options = self.provenance.options(None)?;
        let receipt = self.store.with(|store| self.retract(store, &options))?;
        match receipt.commit {
            Some(commit) => {
                let rows = counted(receipt.rows_changed, "row");
                say(format_args!("commit {commit}: {rows} retracted"));
            }
            None if receipt.outcome == Outcome::Exists => {
                say("nothing to commit: a vintage with this as_of exists; give another --as-of");
            }
            None => say("nothing to commit: unchanged, since no such row was known at this as_of"),
        }
        Ok(())
    }

    fn retract(&self, store: &Store, options: &VintageOptions) -> Result<Receipt> {
        let keys = self.keys.choice()?.unwrap_or_default();
        if let Some((library, symbol)) = instrument(store, &self.library, None) {
            let times = valid_times(&self.words)?;
            return store
                .library(&library)?
                .retract_where(&symbol, &times, &keys, options);
        }
        let symbol = &self.words[0];
        let times = valid_times(&self.words[1..])?;
        store
            .library(&self.library)?
            .retract_where(symbol, &times, &keys, options)
    }
}

/// The times in words that each hold one, or several parted by commas.
fn valid_times(words: &[String]) -> Result<Vec<Time>> {
    if words.is_empty() {
        return Err(invalid!(
            "give the valid_time of each row to retract, after the symbol"
        ));
    }
    let texts = words.iter().flat_map(|word| word.split(','));
    texts.map(|text| text.parse().map(Period::start)).collect()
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
        say(format_args!(
            "commit {commit}: reverted commit {}",
            self.commit
        ));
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
        let commits = self.store.with(Store::rebuild)?;
        let commits = counted(commits, "commit");
        say(format_args!("rebuilt the index from {commits}"));
        Ok(())
    }
}

/// Move a store to the newest format, which older releases cannot open
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb upgrade s.vdb")]
pub struct Upgrade {
    #[command(flatten)]
    store: Writer,
}

impl Upgrade {
    pub fn run(self) -> Result<()> {
        match self.store.with(Store::upgrade)? {
            Some(commit) => say(format_args!("commit {commit}: upgraded the store")),
            None => say("nothing to commit: the store is in the newest format"),
        }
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
        let orphans = self.store.with(Store::reconcile_orphans)?;
        for orphan in &orphans {
            say(orphan);
        }
        let count = counted(orphans.len() as u64, "orphan");
        say(format_args!("removed {count}"));
        Ok(())
    }
}

/// Name a commit, so that reads can ask for it and a vacuum keeps it; or list the pins
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb pin s.vdb paper
  vintagedb read s.vdb macro GDP --at-commit paper")]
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
            return self.list();
        };
        if self.remove {
            let commit = self.store.with(|store| store.unpin(name))?;
            say(format_args!("commit {commit}: removed pin {name:?}"));
        } else {
            let commit = self.store.with(|store| store.pin(name, self.commit))?;
            say(format_args!("pin {name:?} names commit {commit}"));
        }
        Ok(())
    }

    fn list(&self) -> Result<()> {
        let pins = self.store.reader().with(Store::pins)?;
        let names: ArrayRef = Arc::new(StringArray::from_iter_values(pins.keys()));
        let commits: ArrayRef = Arc::new(UInt64Array::from_iter_values(pins.into_values()));
        let rows = RecordBatch::try_from_iter([("pin", names), ("commit", commits)])?;
        self.output.write(&rows)
    }
}
