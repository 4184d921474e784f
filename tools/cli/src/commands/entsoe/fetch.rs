//! `vintagedb entsoe fetch`: from the service to stored features.

use std::time::Duration;

use indicatif::ProgressBar;
use vintagedb::internals::duration;
use vintagedb::{Result, Store};
use vintagedb_entsoe::{self as entsoe, Build, Fetched, Hours, Service};

use super::building::Building;
use super::summary::{Persisted, Summary};
use crate::commands::access::Writer;
use crate::console::warn;
use crate::output::Output;

/// Fetch the hours that the store lacks, then build and store the features
///
/// The token is taken from ENTSOE_API_KEY.
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb entsoe fetch s.vdb --zone NL --start 2024-01-01 --end 2025-01-01 -o rows.parquet")]
pub struct Fetch {
    #[command(flatten)]
    store: Writer,
    #[command(flatten)]
    building: Building,
    /// Date each delivery day's values to their legal deadline, and mark them reconstructed
    #[arg(long)]
    backfill: bool,
    /// Ask for every hour again, to capture revisions
    #[arg(long)]
    refresh: bool,
    /// How long the result stays cached, or "never" to let it never expire
    #[arg(long, value_name = "LENGTH", default_value = "24h")]
    cache_ttl: String,
    /// The service's address [default: ENTSOE_BASE_URL, or else ENTSO-E's own]
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// How long one request may take [default: 2m]
    #[arg(long, value_name = "LENGTH", value_parser = duration)]
    request_timeout: Option<Duration>,
    #[command(flatten)]
    output: Output,
}

impl Fetch {
    pub fn run(self) -> Result<()> {
        let build = self.building.build()?;
        let fetch = self.fetch_for(&build)?;
        // A new store could only be filled by the service, so none is made without a token.
        if !self.store.store.exists() {
            fetch.service.token()?;
        }
        self.store
            .with_created(|store| self.fetch_and_build(store, &fetch, &build))
    }

    /// The fetch of all that a build needs.
    fn fetch_for(&self, build: &Build) -> Result<entsoe::Fetch> {
        let (Some(zone), Some(start), Some(end)) = (&build.zone, build.start, build.end) else {
            return Err(invalid!(
                "say what to fetch, with --zone, --start and --end"
            ));
        };
        let ttl = self.ttl()?;
        let hours = build.reach(Hours::new(start, end)?)?;
        let service = Service::new(self.base_url.clone(), None, self.request_timeout)?;
        Ok(entsoe::Fetch {
            zone: zone.clone(),
            hours,
            service,
            backfill: self.backfill,
            refresh: self.refresh,
            ttl,
        })
    }

    fn ttl(&self) -> Result<Option<Duration>> {
        if self.cache_ttl == "never" {
            return Ok(None);
        }
        let ttl = duration(&self.cache_ttl).map_err(|error| error.within("--cache-ttl"))?;
        Ok(Some(ttl))
    }

    fn fetch_and_build(&self, store: &Store, fetch: &entsoe::Fetch, build: &Build) -> Result<()> {
        let fetched = run_with_bar(fetch, store)?;
        for notice in &fetched.notices {
            warn(notice);
        }
        let mut summary = Summary::default();
        summary.add_fetch(fetch, &fetched);
        let features = build
            .run(Some(store))
            .inspect_err(|_| summary.show_aside())?;
        let commit = build.persist(store, &features)?;
        summary.add_build(build, &features.report, Persisted::from_commit(commit));
        if self.output.is_asked_for() {
            summary.show_aside();
            self.output.write(&features.frame()?)?;
        } else {
            summary.show_as_result();
        }
        Ok(())
    }
}

fn run_with_bar(fetch: &entsoe::Fetch, store: &Store) -> Result<Fetched> {
    let bar = ProgressBar::no_length();
    let progress = |done, total| {
        bar.update(|state| state.set_len(total as u64));
        bar.set_position(done as u64);
        Ok(())
    };
    let fetched = fetch.run(store, &progress);
    bar.finish_and_clear();
    fetched
}
