//! `vintagedb entsoe dataset`: making, reading and listing training sets.

use arrow_array::RecordBatch;
use serde_json::Value;
use vintagedb::{Result, Store};
use vintagedb_entsoe::{Build, datasets};

use super::building::{Building, Sourcing};
use crate::commands::access::Writer;
use crate::console::warn;
use crate::output::Output;

/// Make a training set with labels, read one back by its name, or list them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb entsoe dataset s.vdb --name spring --zone NL --start 2024-03 --end 2024-06 \
  -o train.parquet
  vintagedb entsoe dataset s.vdb --name spring --metadata model=ridge --metadata mae=7.9 \
  -o train.parquet
  vintagedb entsoe dataset s.vdb")]
pub struct Dataset {
    #[command(flatten)]
    store: Writer,
    /// The name under which the set reads back identical ever after [default: none, and nothing is
    /// stored]
    #[arg(long)]
    name: Option<String>,
    /// A note on the set, such as a model's name or score; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_note, requires = "name")]
    metadata: Vec<(String, Value)>,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    sourcing: Sourcing,
    #[command(flatten)]
    output: Output,
}

impl Dataset {
    pub fn run(self) -> Result<()> {
        let build = self.sourcing.build(&self.building)?;
        if datasets::is_described(&build) && build.cutoff.is_none() {
            warn(
                "these rows hold values published after the auction; \
                 for a model that bids, give --cutoff \"12:00 Europe/Berlin\"",
            );
        }
        let rows = self.store.with(|store| self.rows(store, build))?;
        self.output.write(&rows)
    }

    fn rows(&self, store: &Store, build: Build) -> Result<RecordBatch> {
        if let Some(name) = &self.name {
            let metadata = self.metadata.iter().cloned().collect();
            datasets::named(store, name, build, &metadata)
        } else if datasets::is_described(&build) {
            datasets::rows(store, build)
        } else {
            datasets::list(store)
        }
    }
}

/// A key and its value, which is a text unless it is JSON.
fn parse_note(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    let value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
    Ok((key.into(), value))
}
