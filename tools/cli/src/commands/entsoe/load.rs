//! `vintagedb entsoe load`: from files to stored observations.

use std::path::PathBuf;

use vintagedb::{Period, Result, Time};
use vintagedb_entsoe::{self as entsoe, Mapping, Points, Recorded, Zone};

use crate::commands::access::Writer;
use crate::commands::reading::ReadingFlags;
use crate::console::{counted, say, warn};

/// Store saved XML replies, the portal's CSV downloads, or any table. It needs no token
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb entsoe load s.vdb replies/ --zone NL --backfill
  vintagedb entsoe load s.vdb nl.csv --zone NL --map day_ahead_price=Price \
  --map wind_forecast=Onshore+Offshore")]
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
    /// A table's column for day_ahead_price, load_forecast, wind_forecast or solar_forecast; may be
    /// repeated
    #[arg(long, value_name = "INPUT=COL[+COL]")]
    map: Vec<Mapping>,
    /// A table's column of times [default: the only one]
    #[arg(long, value_name = "COL")]
    time_column: Option<String>,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl Load {
    pub fn run(self) -> Result<()> {
        let reading = self.reading.reading();
        let as_of = parse_as_of(self.as_of.as_deref(), reading.tz.as_deref())?;
        let load = entsoe::Load {
            zone: self.zone,
            files: self.files,
            mappings: self.map,
            time_column: self.time_column,
            reading,
            backfill: self.backfill,
            as_of,
        };
        let read = load.read();
        // These are shown even where the files are refused.
        for warning in load.reading.warnings.take() {
            warn(warning);
        }
        let values = read?;
        let recorded = self
            .store
            .with_new(false, |store| load.commit(store, &values.points))?;
        for notice in values.passed_over.notices(&load.zone) {
            warn(notice);
        }
        say(outcome(&load.zone, &values.points, &recorded));
        Ok(())
    }
}

fn parse_as_of(text: Option<&str>, time_zone: Option<&str>) -> Result<Option<Time>> {
    let Some(text) = text else { return Ok(None) };
    let period = Period::parse_in(text, time_zone.unwrap_or("UTC"))?;
    Ok(Some(period.as_of()))
}

fn outcome(zone: &Zone, points: &Points, recorded: &Recorded) -> String {
    let heading = match recorded.commit {
        Some(commit) => format!("commit {commit}"),
        None => "nothing to commit".into(),
    };
    let stored = counted(recorded.values_stored, "hourly value");
    let mut counts = Vec::new();
    for (input, curve) in &points.curves {
        counts.push(format!("{} of {}", curve.len(), input.name()));
    }
    let read = counts.join(", ");
    format!("{heading}: {stored} new or revised for {zone}; read {read}")
}
