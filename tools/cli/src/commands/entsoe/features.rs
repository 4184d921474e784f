//! `vintagedb entsoe features`: from stored inputs to features.

use vintagedb::{Result, Store};
use vintagedb_entsoe::{self as entsoe, Build};

use super::building::{Building, Sourcing};
use super::summary::{Persisted, Summary};
use crate::commands::access::Writer;
use crate::output::Output;

/// Build the features from the store alone, show them, and store them
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb entsoe features s.vdb --zone NL --cutoff \"12:00 Europe/Berlin\" -o rows.parquet")]
pub struct Features {
    #[command(flatten)]
    store: Writer,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    sourcing: Sourcing,
    /// Store nothing, as with --as-of and --at-commit
    #[arg(long)]
    no_persist: bool,
    #[command(flatten)]
    output: Output,
}

impl Features {
    pub fn run(self) -> Result<()> {
        let build = self.sourcing.build(&self.building)?;
        let features = self
            .store
            .with(|store| self.build_and_persist(store, &build))?;
        self.output.write(&features.frame()?)
    }

    fn build_and_persist(&self, store: &Store, build: &Build) -> Result<entsoe::Features> {
        let features = build.run(Some(store))?;
        let persisted = if self.no_persist || build.looks_back() {
            Persisted::NotAskedFor
        } else {
            Persisted::from_commit(build.persist(store, &features)?)
        };
        let mut summary = Summary::default();
        summary.add_build(build, &features.report, persisted);
        summary.show_aside();
        Ok(features)
    }
}
