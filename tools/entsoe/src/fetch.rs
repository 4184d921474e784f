//! Getting the inputs through three layers: the result cache, the observations, and the service for what both lack.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use arrow_array::{ArrayRef, Float64Array, RecordBatch};
use arrow_ipc::reader::StreamReader;
use arrow_ipc::writer::StreamWriter;
use vintagedb::{Error, ErrorKind, Result, Store, Time};

use crate::calendar::{DAY, HOUR, Hours, delivery_day};
use crate::document::Item;
use crate::observations::{Recording, Series, instants};
use crate::service::{Answer, Client};
use crate::values::PassedOver;
use crate::{Input, Service, Zone};

const CACHE: &str = "entsoe";
/// The key, in a cached frame's metadata, of the notices of its fetch. Each is a line.
const NOTICES: &str = "notices";
const WINDOW: i64 = 28 * DAY;
/// An hour that is missing this long after delivery is taken to stay so.
const SETTLED: i64 = 7 * DAY;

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

pub struct Fetched {
    /// A row for each hour: `valid_time` and the four inputs.
    pub inputs: RecordBatch,
    pub is_cache_hit: bool,
    /// Hours whose inputs were all held before the fetch.
    pub hours_held: usize,
    pub requests: usize,
    /// Hourly values that were new or revised.
    pub values_stored: u64,
    /// What the user has to be told: the hours that were passed over for their currency or unit.
    pub notices: Vec<String>,
}

impl Fetched {
    fn to_cached(&self) -> Result<Vec<u8>> {
        let mut schema = self.inputs.schema_ref().as_ref().clone();
        schema.metadata.insert(NOTICES.to_owned(), self.notices.join("\n"));
        let mut writer = StreamWriter::try_new(Vec::new(), &schema)?;
        writer.write(&self.inputs)?;
        Ok(writer.into_inner()?)
    }

    fn from_cached(bytes: &[u8]) -> Option<Self> {
        let cached = StreamReader::try_new(bytes, None).ok()?.next()?.ok()?;
        let mut schema = cached.schema_ref().as_ref().clone();
        let notices = schema.metadata.remove(NOTICES).unwrap_or_default();
        let inputs = RecordBatch::try_new(Arc::new(schema), cached.columns().to_vec()).ok()?;
        let is_held = |row: &usize| inputs.columns().iter().all(|column| column.is_valid(*row));
        Some(Self {
            hours_held: (0..inputs.num_rows()).filter(is_held).count(),
            inputs,
            is_cache_hit: true,
            requests: 0,
            values_stored: 0,
            notices: notices.lines().map(Into::into).collect(),
        })
    }
}

/// What the requests of one fetch have come to so far.
#[derive(Default)]
struct Tally {
    requests: usize,
    values_stored: u64,
    passed_over: PassedOver,
}

/// Told how many of how many requests are done. An error stops the fetch.
pub type Progress<'a> = &'a dyn Fn(usize, usize) -> Result<()>;

impl Fetch {
    /// Hours with their whole delivery days under a backfill, and as they are otherwise.
    fn rounded(&self, hours: Hours) -> Hours {
        if self.backfill { hours.whole_days() } else { hours }
    }

    /// The hours for which the store lacks an item. A zone may have no wind or no solar at all.
    fn missing(&self, store: &Store, item: Item) -> Result<Vec<i64>> {
        let (hours, mut held) = (self.rounded(self.hours), Vec::new());
        for input in item.inputs() {
            let (series, deadline) = (Series::hourly(store, &self.zone, *input), input.deadline());
            if series.vintages()?.is_some() {
                held.push(series.held(hours, |time| if self.backfill { deadline.before(time) } else { i64::MAX })?);
            }
        }
        let has = |input| Series::native(store, &self.zone, input).vintages().map(|held| held.is_some());
        // From this hour on, what the zone seems not to report may only be late.
        let doubted = match item {
            _ if held.len() < item.inputs().len() => Time::now().nanos() - SETTLED,
            Item::Renewables if has(Input::Onshore)? != has(Input::Offshore)? => Time::now().nanos(),
            _ => i64::MAX,
        };
        Ok(hours
            .each()
            .filter(|hour| held.is_empty() || *hour >= doubted || held.iter().any(|held| !held.contains_key(hour)))
            .collect())
    }

    /// The stretches to ask for. Less than a day of held hours between two of them is not worth a further request.
    fn stretches(&self, missing: &[i64]) -> VecDeque<Hours> {
        let mut stretches = VecDeque::<Hours>::new();
        for hour in missing {
            let wanted = self.rounded(Hours { start: *hour, end: hour + HOUR });
            match stretches.back_mut() {
                Some(last) if wanted.start - last.end < 23 * HOUR => last.end = wanted.end,
                _ => stretches.push_back(wanted),
            }
        }
        stretches
    }

    /// The start of a stretch that fits a window, and under a backfill ends with a delivery day.
    fn first_window(&self, stretch: Hours, window: i64) -> Hours {
        let end = stretch.end.min(stretch.start + window);
        Hours {
            end: if self.backfill { delivery_day(end).start.max(delivery_day(stretch.start).end) } else { end },
            ..stretch
        }
    }

    /// Asks the service for the missing hours, and commits each reply.
    fn ask(&self, store: &Store, missing: &[Vec<i64>], progress: Progress, tally: &mut Tally) -> Result<()> {
        let mut plan: Vec<VecDeque<Hours>> = missing.iter().map(|hours| self.stretches(hours)).collect();
        let total = plan
            .iter()
            .flatten()
            .map(|stretch| ((stretch.end - stretch.start) as u64).div_ceil(WINDOW as u64) as usize)
            .sum::<usize>();
        let done = std::cell::Cell::new(0);
        let goes_on = || progress(done.get(), total.max(done.get()));
        let mut client = Client::new(&self.service, &goes_on);
        for (item, stretches) in Item::ALL.into_iter().zip(&mut plan) {
            let (source, source_url, mut window) = ("ENTSO-E".into(), Some(self.service.url(item, &self.zone)), WINDOW);
            let recording =
                Recording { store, zone: &self.zone, backfill: self.backfill, as_of: None, source, source_url };
            while let Some(stretch) = stretches.front_mut() {
                goes_on()?;
                let hours = self.first_window(*stretch, window);
                match client.ask(item, &self.zone, hours)? {
                    Answer::Values(values) => {
                        if !values.points.0.is_empty() {
                            tally.values_stored += recording.commit(&values.points)?.0;
                        }
                        tally.passed_over.add_all(values.passed_over);
                    }
                    Answer::TooLong if hours.count() > 25 => {
                        window = (hours.count() as i64 / 2).max(24) * HOUR;
                        continue;
                    }
                    Answer::TooLong => {
                        return Err(Error::new(
                            ErrorKind::Io,
                            format!(
                                "{item} of {}: the service refuses even {hours} as too long; try again later",
                                self.zone
                            ),
                        ));
                    }
                }
                stretch.start = hours.end;
                if stretch.start >= stretch.end {
                    stretches.pop_front();
                }
                done.set(done.get() + 1);
            }
        }
        tally.requests += client.requests();
        Ok(())
    }

    /// The call and its arguments, and the state of the observations, so that no result outlives a change to those.
    fn key(&self, store: &Store) -> Result<String> {
        let mut key = format!("inputs {} {} {} {}", self.zone, self.hours, self.backfill, self.service.base_url());
        for input in Input::HOURLY {
            let commits = Series::hourly(store, &self.zone, input)
                .vintages()?
                .map(|vintages| crate::timeline::floats(&vintages["commit"], "commit"));
            let commits = commits.transpose()?.map(|commits| (commits.len(), commits.values().iter().sum::<f64>()));
            key += &format!(" {commits:?}");
        }
        Ok(key)
    }

    fn nothing_found(&self, notices: &[String]) -> Error {
        let Self { zone, hours, .. } = self;
        if !notices.is_empty() {
            return not_found!("ENTSO-E has no usable value for {zone}, {hours}: {}", notices.join(". "));
        }
        let advice = if zone.has_two_auctions() { ". Before 2018-10-01 the zone was DE_AT_LU" } else { "" };
        not_found!("ENTSO-E has no value at all for {zone}, {hours}; check the zone and the range{advice}")
    }

    fn inputs(&self, store: &Store, notices: &[String]) -> Result<RecordBatch> {
        let mut columns = vec![("valid_time", instants(self.hours.each()))];
        for input in Input::HOURLY {
            let held = Series::hourly(store, &self.zone, input).held(self.hours, |_| i64::MAX)?;
            let values: Float64Array = self.hours.each().map(|hour| Some(held.get(&hour)?.1.value)).collect();
            columns.push((input.name(), Arc::new(values) as ArrayRef));
        }
        if columns[1..].iter().all(|(_, values)| values.null_count() == values.len()) {
            return Err(self.nothing_found(notices));
        }
        Ok(RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|(name, values)| (name, values, true)))?)
    }

    pub fn run(&self, store: &Store, progress: Progress) -> Result<Fetched> {
        let cache = store.cache(CACHE)?;
        let cached = if self.refresh { None } else { cache.get(self.key(store)?.as_bytes()) };
        if let Some(fetched) = cached.and_then(|bytes| Fetched::from_cached(&bytes)) {
            return Ok(fetched);
        }
        let lacking = || Item::ALL.into_iter().map(|item| self.missing(store, item)).collect::<Result<Vec<_>>>();
        let missing = lacking()?;
        let hours_held =
            self.hours.each().filter(|hour| missing.iter().all(|hours| hours.binary_search(hour).is_err())).count();
        let wanted =
            if self.refresh { vec![self.rounded(self.hours).each().collect(); Item::ALL.len()] } else { missing };
        let mut tally = Tally::default();
        self.ask(store, &wanted, progress, &mut tally)?;
        // A reply can show that hours which were held lack a kind of wind, or solar.
        let mut newly = lacking()?;
        newly
            .iter_mut()
            .zip(&wanted)
            .for_each(|(hours, asked)| hours.retain(|hour| asked.binary_search(hour).is_err()));
        self.ask(store, &newly, progress, &mut tally)?;

        let key = self.key(store)?;
        let notices = tally.passed_over.notices(&self.zone);
        let fetched = Fetched {
            inputs: self.inputs(store, &notices)?,
            is_cache_hit: false,
            hours_held,
            requests: tally.requests,
            values_stored: tally.values_stored,
            notices,
        };
        if lacking()?.iter().flatten().all(|hour| hour + SETTLED < Time::now().nanos()) {
            cache.put(key.as_bytes(), &fetched.to_cached()?, self.ttl)?;
        }
        Ok(fetched)
    }
}
