//! The command that writes a part of a store as a new one.

use std::path::PathBuf;

use vintagedb::{ExtractOptions, Result, SnapshotOptions, Store};

use super::access::Reader;
use super::read::Moment;
use crate::console::{counted, say, with_progress};

/// Write a new store with some or all of this one and its history, as known at a moment
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb extract s.vdb paper.vdb --as-of 2024-06-30 --library macro --symbol px AAPL")]
pub struct Extract {
    #[command(flatten)]
    store: Reader,
    /// The new store's directory
    #[arg(value_name = "DEST")]
    destination: PathBuf,
    /// A whole library; may be repeated [default: everything, unless anything is named]
    #[arg(long, value_name = "NAME")]
    library: Vec<String>,
    /// One symbol of a library; may be repeated
    #[arg(long, num_args = 2, value_names = ["LIBRARY", "SYMBOL"])]
    symbol: Vec<String>,
    /// A table; may be repeated
    #[arg(long, value_name = "NAME")]
    table: Vec<String>,
    /// A panel; may be repeated
    #[arg(long, value_name = "NAME")]
    panel: Vec<String>,
    #[command(flatten)]
    moment: Moment,
}

impl Extract {
    pub fn run(self) -> Result<()> {
        let read = self.moment.options(None)?;
        let mut moment = SnapshotOptions::new();
        moment.as_of = read.as_of;
        moment.at_commit = read.at_commit;
        let extract = |store: &Store| {
            store
                .at(&moment)?
                .extract(&self.destination, &self.options())
        };
        let done = self
            .store
            .with(|store| with_progress("symbols", || extract(store)))?;
        say(format_args!(
            "{}: {}, {} and {}",
            self.destination.display(),
            counted(done.symbols, "symbol"),
            counted(done.tables, "table"),
            counted(done.panels, "panel")
        ));
        Ok(())
    }

    fn options(&self) -> ExtractOptions {
        let named = [&self.library, &self.symbol, &self.table, &self.panel];
        if named.iter().all(|names| names.is_empty()) {
            return ExtractOptions::new();
        }
        let (pairs, _) = self.symbol.as_chunks();
        let of_library = |[library, symbol]: &[String; 2]| (library.clone(), vec![symbol.clone()]);
        ExtractOptions::new()
            .libraries(&self.library)
            .symbols(pairs.iter().map(of_library))
            .tables(&self.table)
            .panels(&self.panel)
    }
}
