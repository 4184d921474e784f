//! The commands that copy a store and leave it untouched.

use std::path::{Path, PathBuf};

use vintagedb::{CompactOptions, Result, Store};
use vintagedb_tables::export;

use super::access::Reader;
use super::read::{Selection, chosen_symbols};
use crate::console::{counted, say, warn, with_progress};

#[derive(clap::Args)]
struct Copying {
    #[command(flatten)]
    store: Reader,
    /// The copy's directory
    #[arg(value_name = "DEST")]
    destination: PathBuf,
}

fn state_of(copy: &Path, commit: u64) -> String {
    format!("{} is at commit {commit}", copy.display())
}

/// Take a consistent copy, even beside a writer, or bring an earlier one up to date
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb backup s.vdb /mnt/backup/s.vdb
  mv s.vdb damaged.vdb && vintagedb backup /mnt/backup/s.vdb s.vdb    # restores it")]
pub struct Backup {
    #[command(flatten)]
    copying: Copying,
}

impl Backup {
    pub fn run(self) -> Result<()> {
        let Copying { store, destination } = self.copying;
        let done = store.with(|store| with_progress("commits", || store.backup(&destination)))?;
        let copied = counted(done.commits_copied, "commit");
        let bytes = counted(done.bytes_copied, "byte");
        let unchecked = if done.commits_copied < done.commits {
            ". What it held was not checked or mended"
        } else {
            ""
        };
        let state = state_of(&destination, done.commits);
        say(format_args!("{state}: copied {copied}, {bytes}{unchecked}"));
        Ok(())
    }
}

/// Write the whole history of a library or a table as Parquet files, which import back
///
/// The folder has a row for each value that a valid_time has had, and a subfolder for each year of
/// as_of.
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb export s.vdb macro macro-history

DuckDB then reads it as of any date:
  SELECT * FROM (
    SELECT * FROM read_parquet('macro-history/*/*.parquet', union_by_name = true)
    WHERE as_of <= TIMESTAMPTZ '2019-01-01 00:00:00+00'
    QUALIFY row_number() OVER (PARTITION BY symbol, valid_time ORDER BY as_of DESC, \
      version DESC) = 1
  ) WHERE NOT retracted")]
pub struct Export {
    #[command(flatten)]
    store: Reader,
    /// The library or the table
    library: String,
    /// The new folder
    #[arg(value_name = "DEST")]
    destination: PathBuf,
    /// Only this symbol; may be repeated
    #[arg(long, value_name = "NAME")]
    symbol: Vec<String>,
    #[command(flatten)]
    selection: Selection,
}

impl Export {
    pub fn run(self) -> Result<()> {
        let symbols = chosen_symbols(&self.symbol);
        let options = self.selection.options(None)?;
        let write = |store: &Store| {
            let table = store.table(&self.library);
            if symbols.is_none() && table.key().is_ok() {
                return export::write_table(&table, &options, &self.destination);
            }
            let library = store.library_at(&self.library, options.at_commit.as_ref())?;
            export::write(&library, symbols.as_deref(), &options, &self.destination)
        };
        let done = self
            .store
            .with(|store| with_progress("symbols", || write(store)))?;
        let rows = counted(done.rows, "row");
        let files = counted(done.files, "file");
        say(format_args!(
            "{}: {rows} in {files}",
            self.destination.display()
        ));
        Ok(())
    }
}

/// Write a new store without what was dropped or reverted. Commit numbers and pins stay
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb compact s.vdb smaller.vdb")]
pub struct Compact {
    #[command(flatten)]
    copying: Copying,
    /// Also leave out the cells that panels have replaced or cut since the newest pin
    #[arg(long)]
    discard_replaced_cells: bool,
}

impl Compact {
    pub fn run(self) -> Result<()> {
        let Copying { store, destination } = self.copying;
        let options = CompactOptions::new().discard_replaced_cells(self.discard_replaced_cells);
        let done = store
            .with(|store| with_progress("commits", || store.compact(&destination, &options)))?;
        let vintages = counted(done.vintages_discarded, "vintage");
        let changes = counted(done.panel_changes_discarded, "panel change");
        let state = state_of(&destination, done.commits);
        say(format_args!("{state}: discarded {vintages} and {changes}"));
        Ok(())
    }
}

/// Copy all that is provably intact in a damaged store, and list what is not
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb salvage s.vdb rescued.vdb")]
pub struct Salvage {
    #[command(flatten)]
    copying: Copying,
}

impl Salvage {
    pub fn run(self) -> Result<()> {
        let Copying { store, destination } = self.copying;
        let done = Store::salvage(&store.store, &destination)?;
        for loss in &done.losses {
            say(format_args!("lost: {loss}"));
        }
        say(state_of(&destination, done.commits));
        if !done.losses.is_empty() {
            warn(
                "the copy lacks what is listed, so reads may show older values there; \
                 load those again",
            );
        }
        Ok(())
    }
}
