//! Getting the inputs through three layers: the result cache, the observations, and the service for
//! what both lack.

mod download;
mod fetched;
mod gaps;
mod windows;

use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use vintagedb::{Error, Result, Store};

use crate::calendar::{Hours, LATEST};
use crate::columns::{floats, instants, is_all_null, nullable_frame};
use crate::input::Input;
use crate::observations::Series;
use crate::service::Service;
use crate::zones::Zone;
use download::{Progress, Tally, download};
pub use fetched::Fetched;
use gaps::Gaps;
use windows::Grain;

const CACHE: &str = "entsoe";

pub struct Fetch {
    pub zone: Zone,
    pub hours: Hours,
    pub service: Service,
    /// Dates each delivery day's values to their legal deadline.
    pub backfill: bool,
    /// Asks for every hour again, which is how revisions are seen.
    pub refresh: bool,
    /// How long the result is cached. `None` is for ever.
    pub ttl: Option<Duration>,
}

impl Fetch {
    pub fn run(&self, store: &Store, progress: Progress) -> Result<Fetched> {
        let cache = store.cache(CACHE)?;
        if !self.refresh
            && let Some(bytes) = cache.get(self.cache_key(store)?.as_bytes())
            && let Some(fetched) = Fetched::from_cached(&bytes)
        {
            return Ok(fetched);
        }
        let gaps = Gaps::find(self, store)?;
        let hours_held = self
            .hours
            .each()
            .filter(|hour| !gaps.contains(*hour))
            .count();
        let tally = self.fill(store, gaps, progress)?;

        let key = self.cache_key(store)?;
        let notices = tally.passed_over.notices(&self.zone);
        let fetched = Fetched {
            inputs: self.read_inputs(store, &notices)?,
            is_cache_hit: false,
            hours_held,
            requests: tally.requests,
            values_stored: tally.values_stored,
            notices,
        };
        if Gaps::find(self, store)?.are_settled() {
            cache.put(key.as_bytes(), &fetched.to_cached()?, self.ttl)?;
        }
        Ok(fetched)
    }

    fn grain(&self) -> Grain {
        if self.backfill {
            Grain::DeliveryDay
        } else {
            Grain::Hour
        }
    }

    /// Asks the service for the gaps, or under a refresh for every hour.
    fn fill(&self, store: &Store, gaps: Gaps, progress: Progress) -> Result<Tally> {
        let wanted = if self.refresh {
            Gaps::everything(self)
        } else {
            gaps
        };
        let mut tally = Tally::default();
        download(self, store, &wanted, progress, &mut tally)?;
        // A reply can show that hours which were held lack a kind of wind, or solar.
        let revealed = Gaps::find(self, store)?.without(&wanted);
        download(self, store, &revealed, progress, &mut tally)?;
        Ok(tally)
    }

    /// The call and its arguments, and the state of the observations, so that no result outlives a
    /// change to those.
    fn cache_key(&self, store: &Store) -> Result<String> {
        let Self {
            zone,
            hours,
            backfill,
            ..
        } = self;
        let base_url = self.service.base_url();
        let mut key = format!("inputs {zone} {hours} {backfill} {base_url}");
        for input in Input::HOURLY {
            let Some(vintages) = Series::hourly(store, zone, input).vintages()? else {
                key += " None";
                continue;
            };
            let commits = floats(&vintages["commit"], "commit")?;
            let sum: f64 = commits.values().iter().sum();
            key += &format!(" Some(({}, {sum:?}))", commits.len());
        }
        Ok(key)
    }

    /// The latest value of each input in each hour. It is an error if there is none at all.
    fn read_inputs(&self, store: &Store, notices: &[String]) -> Result<RecordBatch> {
        let mut columns = vec![("valid_time", instants(self.hours.each()))];
        let mut has_values = false;
        for input in Input::HOURLY {
            let held = Series::hourly(store, &self.zone, input).held(self.hours, |_| LATEST)?;
            let value = |hour| held.get(&hour).map(|known| known.point.value);
            let values: Float64Array = self.hours.each().map(value).collect();
            has_values |= !is_all_null(&values);
            columns.push((input.name(), Arc::new(values) as ArrayRef));
        }
        if !has_values {
            return Err(self.nothing_found(notices));
        }
        nullable_frame(columns)
    }

    fn nothing_found(&self, notices: &[String]) -> Error {
        let Self { zone, hours, .. } = self;
        if !notices.is_empty() {
            let notices = notices.join(". ");
            return not_found!("ENTSO-E has no usable value for {zone}, {hours}: {notices}");
        }
        let advice = if zone.has_two_auctions() {
            ". Before 2018-10-01 the zone was DE_AT_LU"
        } else {
            ""
        };
        not_found!(
            "ENTSO-E has no value at all for {zone}, {hours}; check the zone and the range{advice}"
        )
    }
}
