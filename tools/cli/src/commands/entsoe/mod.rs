//! `vintagedb entsoe`: the feature store for day-ahead prices.

mod building;
mod report;

use std::path::PathBuf;
use std::time::Duration;

use indicatif::ProgressBar;
use vintagedb::internals::duration;
use vintagedb::{Period, Result};
use vintagedb_entsoe::{self as entsoe, Hours, Mapping, Service, Zone, datasets};
use vintagedb_tables::Reading;

use super::access::Writer;
use crate::console::{counted, say, warn};
use crate::output::Output;
use building::{Building, Sourcing};

/// Build features for day-ahead prices from ENTSO-E's data; with --cutoff, from only what a bidder knew
#[derive(clap::Subcommand)]
#[command(
    after_help = "Example:\n  vintagedb entsoe fetch s.vdb --zone NL --start 2024-01-01 --end 2024-02-01 -o rows.parquet"
)]
pub enum Command {
    Fetch(Fetch),
    Load(Load),
    Features(Features),
    Dataset(Dataset),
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

/// Fetch the hours that the store lacks, then build and store the features
///
/// The token is taken from ENTSOE_API_KEY.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  vintagedb entsoe fetch s.vdb --zone NL --start 2024-01-01 --end 2025-01-01 -o rows.parquet"
)]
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
    fn run(self) -> Result<()> {
        let build = self.building.build()?;
        let (Some(zone), Some(start), Some(end)) = (build.zone.clone(), build.start, build.end) else {
            return Err(invalid!("say what to fetch, with --zone, --start and --end"));
        };
        let ttl = (self.cache_ttl != "never")
            .then(|| duration(&self.cache_ttl).map_err(|error| error.within("--cache-ttl")))
            .transpose()?;
        let (hours, service) =
            (build.reach(Hours::new(start, end)?)?, Service::new(self.base_url, None, self.request_timeout)?);
        if !self.store.store.exists() {
            service.token()?;
        }
        let (fetch, bar) = (
            entsoe::Fetch { zone, hours, service, backfill: self.backfill, refresh: self.refresh, ttl },
            ProgressBar::no_length(),
        );
        let progress = |done, total| {
            bar.update(|state| state.set_len(total as u64));
            bar.set_position(done as u64);
            Ok(())
        };
        self.store.with_created(|store| {
            let fetched = fetch.run(store, &progress);
            bar.finish_and_clear();
            let fetched = fetched?;
            fetched.notices.iter().for_each(warn);
            let mut lines = vec![report::fetched(&fetch, &fetched)];
            let features = build.run(Some(store)).inspect_err(|_| report::show(&lines, true))?;
            lines.extend(report::built(&build, &features, Some(build.persist(store, &features)?)));
            report::show(&lines, self.output.is_asked_for());
            if self.output.is_asked_for() { self.output.write(&features.frame()?) } else { Ok(()) }
        })
    }
}

/// Store saved XML replies, the portal's CSV downloads, or any table. It needs no token
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb entsoe load s.vdb replies/ --zone NL --backfill
  vintagedb entsoe load s.vdb nl.csv --zone NL --map day_ahead_price=Price --map wind_forecast=Onshore+Offshore")]
pub struct Load {
    #[command(flatten)]
    store: Writer,
    /// The files or folders
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The bidding zone, such as NL or DE_LU, or its EIC code
    #[arg(long, value_name = "Z")]
    zone: Zone,
    /// Date each delivery day's values to their legal deadline, and mark them reconstructed
    #[arg(long)]
    backfill: bool,
    /// When the values became known [default: now]
    #[arg(long, value_name = "T", conflicts_with = "backfill")]
    as_of: Option<String>,
    /// A table's column for day_ahead_price, load_forecast, wind_forecast or solar_forecast; may be repeated
    #[arg(long, value_name = "INPUT=COL[+COL]")]
    map: Vec<Mapping>,
    /// A table's column of times [default: the only one]
    #[arg(long, value_name = "COL")]
    time_column: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Load {
    fn run(self) -> Result<()> {
        let Self { store, files, zone, backfill, as_of, map: mappings, time_column, reading } = self;
        let as_of = as_of
            .map(|text| Period::parse_in(&text, reading.tz.as_deref().unwrap_or("UTC")).map(Period::as_of))
            .transpose()?;
        let load = entsoe::Load { zone, files, mappings, time_column, reading, backfill, as_of };
        let read = load.read();
        load.reading.warnings.take().iter().for_each(warn);
        let entsoe::Values { points, passed_over } = read?;
        let done = store.with_new(false, |store| load.commit(store, &points))?;
        passed_over.notices(&load.zone).iter().for_each(warn);
        let heading = done.commit.map_or("nothing to commit".into(), |commit| format!("commit {commit}"));
        let inputs: Vec<String> =
            points.0.iter().map(|(input, curve)| format!("{} of {}", curve.len(), input.name())).collect();
        say(format_args!(
            "{heading}: {} new or revised for {}; read {}",
            counted(done.values_stored, "hourly value"),
            load.zone,
            inputs.join(", ")
        ));
        Ok(())
    }
}

/// Build the features from the store alone, show them, and store them
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  vintagedb entsoe features s.vdb --zone NL --cutoff \"12:00 Europe/Berlin\" -o rows.parquet"
)]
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
    fn run(self) -> Result<()> {
        let build = self.sourcing.build(&self.building)?;
        let persists = !self.no_persist && build.as_of.is_none() && build.at_commit.is_none();
        let features = self.store.with(|store| {
            let features = build.run(Some(store))?;
            let commit = persists.then(|| build.persist(store, &features)).transpose()?;
            report::show(&report::built(&build, &features, commit), true);
            Ok(features)
        })?;
        self.output.write(&features.frame()?)
    }
}

fn metadata(text: &str) -> Result<(String, serde_json::Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    Ok((key.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

/// Make a training set with labels, read one back by its name, or list them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb entsoe dataset s.vdb --name spring --zone NL --start 2024-03 --end 2024-06 -o train.parquet
  vintagedb entsoe dataset s.vdb --name spring --metadata model=ridge --metadata mae=7.9 -o train.parquet
  vintagedb entsoe dataset s.vdb")]
pub struct Dataset {
    #[command(flatten)]
    store: Writer,
    /// The name under which the set reads back identical ever after [default: none, and nothing is stored]
    #[arg(long)]
    name: Option<String>,
    /// A note on the set, such as a model's name or score; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = metadata, requires = "name")]
    metadata: Vec<(String, serde_json::Value)>,
    #[command(flatten)]
    building: Building,
    #[command(flatten)]
    sourcing: Sourcing,
    #[command(flatten)]
    output: Output,
}

impl Dataset {
    fn run(self) -> Result<()> {
        let build = self.sourcing.build(&self.building)?;
        if datasets::is_described(&build) && build.cutoff.is_none() {
            warn(
                "these rows hold values published after the auction; for a model that bids, give --cutoff \"12:00 Europe/Berlin\"",
            );
        }
        self.output.write(&self.store.with(|store| match &self.name {
            Some(name) => datasets::named(store, name, build, &self.metadata.into_iter().collect()),
            None if datasets::is_described(&build) => datasets::rows(store, build),
            None => datasets::list(store),
        })?)
    }
}
