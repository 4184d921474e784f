//! Model-ready rows: what to build them from, and storing them.

mod rows;

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use vintagedb::{At, Library, Mode, ReadOptions, Result, Store, Time, VintageOptions};

use crate::calendar::{HOUR, Hours};
use crate::observations::{HOURLY, Series};
use crate::timeline::{Timeline, times};
use crate::{Cutoff, Input, Mapping, Zone, if_found};
use rows::{FAR_LAGS, Inputs, LAGS};
pub use rows::{Features, Report};

const LIBRARY: &str = "entsoe.features";
const MOST_HORIZONS: usize = 200;
const FARTHEST_HORIZON: usize = 366 * 24;

/// Where the inputs come from.
#[derive(Default)]
pub enum Source {
    #[default]
    Observations,
    /// Any stored series, by its library and symbol.
    Series(String, String),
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

/// A frame for each input, and the columns in it that add up to the input. `None` for one that was never stored.
type Frames<'a> = Vec<Option<(RecordBatch, Vec<&'a str>)>>;

impl Build {
    pub(crate) fn zone(&self) -> Result<&Zone> {
        self.zone.as_ref().ok_or_else(|| invalid!("name the bidding zone"))
    }

    pub fn version(&self) -> String {
        let own =
            |cutoff: &Cutoff| format!("v1-cutoff-{}", cutoff.to_string().replace(':', "").replace([' ', '/'], "-"));
        self.version.clone().unwrap_or_else(|| self.cutoff.as_ref().map_or("v1".into(), own))
    }

    fn longest_lag(&self) -> usize {
        if self.cutoff.is_some() { FAR_LAGS[1] } else { LAGS }
    }

    /// The hours whose inputs the rows of these hours need.
    pub fn reach(&self, hours: Hours) -> Result<Hours> {
        if self.horizons.len() > MOST_HORIZONS
            || self.horizons.iter().any(|hours| !(1..=FARTHEST_HORIZON).contains(hours))
        {
            return Err(invalid!("give up to {MOST_HORIZONS} horizons, each from 1 to {FARTHEST_HORIZON} hours"));
        }
        Ok(hours.widened(self.longest_lag(), self.horizons.iter().copied().max().unwrap_or(0)))
    }

    fn columns(&self, input: Input, frame: &RecordBatch) -> Vec<&str> {
        let mapping = self.mappings.iter().find(|mapping| mapping.input == input);
        mapping.map_or(vec![input.name()], |mapping| mapping.names(|name| frame.column_by_name(name).is_some()))
    }

    fn frames(&self, store: Option<&Store>, mut options: ReadOptions) -> Result<Frames<'_>> {
        let read = if self.cutoff.is_some() { Library::history } else { Library::read_as_of };
        let each =
            |frame: RecordBatch| Input::HOURLY.map(|input| Some((frame.clone(), self.columns(input, &frame)))).into();
        let store = match (&self.source, store) {
            (Source::Frame(_), _) if self.cutoff.is_some() || self.as_of.is_some() || self.at_commit.is_some() => {
                return Err(invalid!(
                    "a frame does not say when its values became known; store it, and build from the store"
                ));
            }
            (Source::Frame(frame), _) => return Ok(each(sorted(frame)?)),
            (_, store) => store.ok_or_else(|| invalid!("name a store to build from"))?,
        };
        // One commit for all the inputs, whatever is written meanwhile.
        (options.as_of, options.at_commit) = (
            self.as_of,
            self.at_commit.clone().or(Some(store.last_commit()?).filter(|last| *last > 0).map(At::Commit)),
        );
        if let Source::Series(library, symbol) = &self.source {
            return Ok(each(read(&store.library_at(library, options.at_commit.as_ref())?, symbol, &options)?));
        }
        if !self.mappings.is_empty() {
            return Err(invalid!("a mapping goes with a series of your own; name its library and symbol"));
        }
        let zone = self.zone()?;
        let frame = |input| {
            let symbol = Series::hourly(store, zone, input).symbol();
            let library = || store.library_at(HOURLY, options.at_commit.as_ref());
            let frame = || Ok((read(&library()?, &symbol, &options)?, vec!["value"]));
            vintagedb::internals::has_symbol(store, HOURLY, &symbol, options.at_commit.as_ref())?
                .then(frame)
                .transpose()
        };
        Input::HOURLY.into_iter().map(frame).collect()
    }

    /// Builds the rows from the store alone, or from a frame.
    pub fn run(&self, store: Option<&Store>) -> Result<Features> {
        let asked = self.start.zip(self.end).map(|(start, end)| Hours::new(start, end)).transpose()?;
        let reach = asked.map(|hours| self.reach(hours)).transpose()?;
        let frames = self.frames(store, reach.map_or(ReadOptions::new(), |reach| reach.limit(ReadOptions::new())))?;
        let held = frames.iter().flatten().map(|(frame, _)| times(frame, "valid_time")).collect::<Result<Vec<_>>>()?;
        let (Some(first), Some(last)) = (held.iter().flatten().min(), held.iter().flatten().max()) else {
            let zone = self.zone.as_ref().map_or(String::new(), |zone| format!(" of {zone}"));
            return Err(not_found!(
                "no input{zone} is held for these hours, or none was known yet; fetch or load them first"
            ));
        };
        let hours = Hours::new(
            self.start.unwrap_or(Time::from_nanos(*first)),
            self.end.unwrap_or(Time::from_nanos(last.saturating_add(HOUR))),
        )?;
        let reach = self.reach(hours)?;
        let timeline = |frame: &Option<(RecordBatch, Vec<&str>)>| {
            frame.as_ref().map_or(Ok(Timeline::default()), |(frame, columns)| {
                Timeline::new(frame, columns, reach, self.cutoff.is_some())
            })
        };
        let timelines = frames.iter().map(timeline).collect::<Result<Vec<_>>>()?;
        let is_stored = |input: Input| frames[input as usize].is_some();
        let unreported = [(Input::Wind, Input::Solar), (Input::Solar, Input::Wind)]
            .into_iter()
            .find(|(one, other)| !is_stored(*one) && timelines[*other as usize].has_values());
        Inputs { timelines, offset: self.longest_lag(), unreported: unreported.map(|(input, _)| input) }
            .features(self, hours)
    }

    /// Stores the rows that have all their inputs, or all rows under a cutoff. Returns the commit, if anything changed.
    pub fn persist(&self, store: &Store, features: &Features) -> Result<Option<u64>> {
        if self.as_of.is_some() || self.at_commit.is_some() {
            return Err(invalid!(
                "rows that are built as of an earlier moment would replace newer ones; save them as a training set"
            ));
        }
        let (symbol, rows) = (format!("{}/{}", self.zone()?, self.version()), features.stored()?);
        let rule = self.cutoff.as_ref().map_or("no cutoff".into(), |cutoff| format!("cutoff {cutoff}"));
        let held = if_found(store.library(LIBRARY).and_then(|library| library.vintages(&symbol, &ReadOptions::new())))?;
        if let Some(other) =
            held.iter().flat_map(|held| held["source"].as_string::<i32>()).flatten().find(|other| *other != rule)
        {
            return Err(invalid!(
                "{symbol} was built with {other}, and these rows with {rule}; give them another feature version"
            ));
        }
        let (kept, vintage) = (times(&rows, "valid_time")?, VintageOptions::new().source(&rule));
        let written = store.with_transaction(|to| {
            // A row that was stored once and now lacks an input would otherwise keep its old values.
            let options = features.hours.limit(ReadOptions::new().columns([""; 0]));
            let stored = if_found(store.library(LIBRARY).and_then(|library| library.read_as_of(&symbol, &options)))?;
            let stored = stored.map_or(Ok(Vec::new()), |stored| times(&stored, "valid_time"))?;
            let stale: Vec<Time> =
                stored.into_iter().filter(|time| kept.binary_search(time).is_err()).map(Time::from_nanos).collect();
            let now = crate::observations::now_with_room(to)?.nanos();
            if !stale.is_empty() {
                to.retract(LIBRARY, &symbol, &stale, &vintage.clone().as_of(Time::from_nanos(now - 1)))?;
            }
            if !kept.is_empty() {
                to.create_library(LIBRARY, Mode::Merge)?;
                to.commit_vintage(LIBRARY, &symbol, &rows, &vintage.clone().as_of(Time::from_nanos(now)))?;
            }
            Ok(())
        });
        Ok(written?.1)
    }
}

/// A caller's frame in order of time.
fn sorted(frame: &RecordBatch) -> Result<RecordBatch> {
    let (times, mut order) = (times(frame, "valid_time")?, Vec::from_iter(0..frame.num_rows() as u64));
    order.sort_by_key(|row| times[*row as usize]);
    if let Some(pair) = order.windows(2).find(|pair| times[pair[0] as usize] == times[pair[1] as usize]) {
        return Err(invalid!(
            "the frame has {} twice; keep one row for each hour",
            Time::from_nanos(times[pair[0] as usize])
        ));
    }
    Ok(arrow_select::take::take_record_batch(frame, &arrow_array::UInt64Array::from(order))?)
}
