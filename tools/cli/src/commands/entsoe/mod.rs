//! `vintagedb entsoe`: the feature store for day-ahead prices.

mod building;
mod dataset;
mod features;
mod fetch;
mod load;
mod summary;

use vintagedb::Result;

/// Build features for day-ahead prices from ENTSO-E's data; with --cutoff, from only what a bidder
/// knew
#[derive(clap::Subcommand)]
#[command(after_help = "Example:
  vintagedb entsoe fetch s.vdb --zone NL --start 2024-01-01 --end 2024-02-01 -o rows.parquet")]
pub enum Command {
    Fetch(fetch::Fetch),
    Load(load::Load),
    Features(features::Features),
    Dataset(dataset::Dataset),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Fetch(command) => command.run(),
            Self::Load(command) => command.run(),
            Self::Features(command) => command.run(),
            Self::Dataset(command) => command.run(),
        }
    }
}
