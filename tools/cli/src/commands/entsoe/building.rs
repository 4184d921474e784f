//! The flags that say which rows to build, and from what.

use vintagedb::{Period, Result, Time};
use vintagedb_entsoe::{Build, Cutoff, Mapping, Source, Zone};

use crate::commands::read::{Moment, period};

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
    /// The zone of times that state none [default: UTC]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Build each row from what was known at this time on the day before its delivery, such as
    /// "12:00 Europe/Berlin"
    #[arg(long, value_name = "TIME")]
    cutoff: Option<Cutoff>,
    /// Add a label with the price this many hours later, for each [default: none, and 1,24 in a
    /// dataset]
    #[arg(long, value_name = "H,H", value_delimiter = ',')]
    horizons: Vec<usize>,
    /// The name of this set of features [default: v1, and one of its own for each cutoff]
    #[arg(long, value_name = "NAME")]
    feature_version: Option<String>,
}

impl Building {
    pub fn build(&self) -> Result<Build> {
        Ok(Build {
            zone: self.zone.clone(),
            start: self.time("--start", self.start.as_deref())?,
            end: self.time("--end", self.end.as_deref())?,
            cutoff: self.cutoff.clone(),
            horizons: self.horizons.clone(),
            version: self.feature_version.clone(),
            ..Build::default()
        })
    }

    fn time(&self, flag: &str, text: Option<&str>) -> Result<Option<Time>> {
        let period = period(flag, text, self.tz.as_deref())?;
        Ok(period.map(Period::start))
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
    pub fn build(&self, building: &Building) -> Result<Build> {
        let known = self.moment.options(building.tz.as_deref())?;
        let source = match (self.library.clone(), self.symbol.clone()) {
            (Some(library), Some(symbol)) => Source::Series { library, symbol },
            _ => Source::Observations,
        };
        Ok(Build {
            source,
            mappings: self.map.clone(),
            as_of: known.as_of,
            at_commit: known.at_commit,
            ..building.build()?
        })
    }
}
