//! Model-ready rows: what to build them from, and the steps of building them.

mod assemble;
mod built;
mod cycles;
mod inputs;
mod persist;
mod report;
mod requests;
mod sources;
mod timeline;

use arrow_array::RecordBatch;
use vintagedb::{At, ReadOptions, Result, Store, Time};

use crate::calendar::{Cutoff, HOUR, Hours};
use crate::input::Mapping;
use crate::zones::Zone;
pub use built::Features;
use inputs::Inputs;
pub use report::{Count, Report};
use requests::Requests;
use sources::InputFrames;

/// Every set has the lags from 1 hour to this many.
const LAGS: usize = 24;
const WEEK: usize = 168;
/// The further lags of a set with a cutoff, which a bidder always has.
const FAR_LAGS: [usize; 2] = [48, WEEK];
const MOST_HORIZONS: usize = 200;
const FARTHEST_HORIZON: usize = 366 * 24;

/// Where the inputs come from.
#[derive(Default)]
pub enum Source {
    #[default]
    Observations,
    /// Any stored series.
    Series {
        library: String,
        symbol: String,
    },
    Frame(RecordBatch),
}

#[derive(Default)]
pub struct Build {
    pub zone: Option<Zone>,
    /// The default is from the first hour with an input, to the last.
    pub start: Option<Time>,
    pub end: Option<Time>,
    pub source: Source,
    /// Which columns of a series or a frame hold the inputs, where they have other names.
    pub mappings: Vec<Mapping>,
    pub cutoff: Option<Cutoff>,
    /// For each, a label with the price that many hours later.
    pub horizons: Vec<usize>,
    pub version: Option<String>,
    pub as_of: Option<Time>,
    pub at_commit: Option<At>,
}

impl Build {
    /// Builds the rows from the store alone, or from a frame.
    pub fn run(&self, store: Option<&Store>) -> Result<Features> {
        let frames = InputFrames::read(self, store, self.read_options()?)?;
        let hours = self.hours(&frames)?;
        let requests = self.cutoff.as_ref().map(|it| Requests::new(hours, it));
        let inputs = Inputs::new(&frames, self.reach(hours)?, requests.as_ref())?;
        Ok(assemble::features(self, &inputs, hours))
    }

    /// Stores the rows that have all their inputs, or all rows under a cutoff. Returns the commit,
    /// if anything changed.
    pub fn persist(&self, store: &Store, features: &Features) -> Result<Option<u64>> {
        persist::persist(self, store, features)
    }

    pub fn version(&self) -> String {
        if let Some(version) = &self.version {
            return version.clone();
        }
        let Some(cutoff) = &self.cutoff else {
            return "v1".into();
        };
        let cutoff = cutoff.to_string().replace(':', "").replace([' ', '/'], "-");
        format!("v1-cutoff-{cutoff}")
    }

    /// The hours whose inputs the rows of these hours need.
    pub fn reach(&self, hours: Hours) -> Result<Hours> {
        let is_allowed = |horizon| (1..=FARTHEST_HORIZON).contains(horizon);
        if self.horizons.len() > MOST_HORIZONS || !self.horizons.iter().all(is_allowed) {
            return Err(invalid!(
                "give up to {MOST_HORIZONS} horizons, each from 1 to {FARTHEST_HORIZON} hours"
            ));
        }
        let farthest_horizon = self.horizons.iter().copied().max().unwrap_or(0);
        Ok(hours.widened(self.longest_lag(), farthest_horizon))
    }

    /// Whether the inputs are taken as of an earlier moment or commit.
    pub fn looks_back(&self) -> bool {
        self.as_of.is_some() || self.at_commit.is_some()
    }

    pub(crate) fn zone(&self) -> Result<&Zone> {
        self.zone
            .as_ref()
            .ok_or_else(|| invalid!("name the bidding zone"))
    }

    /// The horizons in order, each once.
    pub(crate) fn distinct_horizons(&self) -> Vec<usize> {
        let mut horizons = self.horizons.clone();
        horizons.sort_unstable();
        horizons.dedup();
        horizons
    }

    fn longest_lag(&self) -> usize {
        if self.cutoff.is_some() { WEEK } else { LAGS }
    }

    /// Only a range with both its ends limits what is read.
    fn read_options(&self) -> Result<ReadOptions> {
        let (Some(start), Some(end)) = (self.start, self.end) else {
            return Ok(ReadOptions::new());
        };
        let reach = self.reach(Hours::new(start, end)?)?;
        Ok(reach.read_options())
    }

    /// The hours to build rows for.
    fn hours(&self, frames: &InputFrames) -> Result<Hours> {
        let held = frames.valid_times()?;
        let (Some(first), Some(last)) = (held.iter().min(), held.iter().max()) else {
            let of_zone = match &self.zone {
                Some(zone) => format!(" of {zone}"),
                None => String::new(),
            };
            return Err(not_found!(
                "no input{of_zone} is held for these hours, or none was known yet; \
                 fetch or load them first"
            ));
        };
        let start = self.start.unwrap_or(Time::from_nanos(*first));
        let end = self
            .end
            .unwrap_or(Time::from_nanos(last.saturating_add(HOUR)));
        Hours::new(start, end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cutoff_has_a_version_of_its_own_and_reaches_a_week_back() -> Result<()> {
        let build = Build {
            cutoff: Some("12:00 Europe/Berlin".parse()?),
            horizons: vec![24, 1],
            ..Build::default()
        };
        assert_eq!(build.version(), "v1-cutoff-1200-Europe-Berlin");
        let reach = build.reach(Hours {
            start: 0,
            end: HOUR,
        })?;
        assert_eq!(reach.start, -168 * HOUR);
        assert_eq!(reach.end, 25 * HOUR);
        Ok(())
    }
}
