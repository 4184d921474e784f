//! The flags that say which rows to build, and from what.

use vintagedb::{Period, Result};
use vintagedb_entsoe::{Build, Cutoff, Mapping, Source, Zone};

use crate::commands::read::Moment;

#[derive(clap::Args)]
pub struct Building {
    /// The bidding zone, such as NL or DE_LU, or its EIC code
    #[arg(long, value_name = "Z")]
    zone: Option<Zone>,
    /// The first hour
    #[arg(long, value_name = "T")]
    start: Option<String>,
    /// The end, which is left out
    #[arg(long, value_name = "T")]
    end: Option<String>,
    /// The zone of a start and an end that state none [default: UTC]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Build each row from what was known at this time on the day before its delivery, such as "12:00 Europe/Berlin"
    #[arg(long, value_name = "TIME")]
    cutoff: Option<Cutoff>,
    /// Add a label with the price this many hours later, for each [default: none, and 1,24 in a dataset]
    #[arg(long, value_name = "H,H", value_delimiter = ',')]
    horizons: Vec<usize>,
    /// The name of this set of features [default: v1, and one of its own for each cutoff]
    #[arg(long, value_name = "NAME")]
    feature_version: Option<String>,
}

impl Building {
    pub fn build(&self) -> Result<Build> {
        let time = |text: &Option<String>, flag| {
            let period = text.as_ref().map(|text| Period::parse_in(text, self.tz.as_deref().unwrap_or("UTC")));
            period.transpose().map(|period| period.map(Period::start)).map_err(|error| error.within(flag))
        };
        Ok(Build {
            zone: self.zone.clone(),
            start: time(&self.start, "--start")?,
            end: time(&self.end, "--end")?,
            cutoff: self.cutoff.clone(),
            horizons: self.horizons.clone(),
            version: self.feature_version.clone(),
            ..Build::default()
        })
    }
}

#[derive(clap::Args)]
pub struct Sourcing {
    #[command(flatten)]
    moment: Moment,
    /// Take the inputs from a series in this library, and not from the observations
    #[arg(long, requires = "symbol")]
    library: Option<String>,
    /// That series
    #[arg(long, requires = "library")]
    symbol: Option<String>,
    /// Its column for an input, where that has another name; may be repeated
    #[arg(long, value_name = "INPUT=COL[+COL]", requires = "library")]
    map: Vec<Mapping>,
}

impl Sourcing {
    pub fn apply(&self, build: Build) -> Build {
        let source = self
            .library
            .clone()
            .zip(self.symbol.clone())
            .map_or(Source::Observations, |(library, symbol)| Source::Series(library, symbol));
        Build {
            source,
            mappings: self.map.clone(),
            as_of: self.moment.as_of,
            at_commit: self.moment.at_commit(),
            ..build
        }
    }
}
