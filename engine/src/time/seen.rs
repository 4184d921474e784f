//! What a frame's valid_times show of their kind: dates, or times of day.

use jiff::ZonedDateTime;
use jiff::tz::TimeZone;

use super::civil::Civil;
use super::{DAY_NANOS, Time};
use crate::Result;

/// Those of some times that do not start a day in one zone.
#[derive(Debug, Default)]
struct TimesOfDay {
    count: usize,
    /// The first of them, with its position.
    first: Option<(usize, i64)>,
}

impl TimesOfDay {
    /// `position` is that of the first of these times among all.
    fn add(&mut self, times: &[i64], position: usize, starts_day: impl Fn(i64) -> bool) {
        let count = times.iter().filter(|time| !starts_day(**time)).count();
        if count > 0 && self.first.is_none() {
            let first = times.iter().position(|time| !starts_day(*time));
            self.first = first.map(|row| (position + row, times[row]));
        }
        self.count += count;
    }
}

/// Whether a day starts at this time. Where a clock change skips midnight, one starts later.
fn starts_day(zone: &TimeZone, time: i64) -> bool {
    let date = |nanos| zone.to_datetime(Time::from_nanos(nanos).timestamp()).date();
    time % 1_000_000_000 == 0 && date(time) != date(time.saturating_sub(1))
}

#[derive(Debug)]
pub(crate) struct TimesSeen {
    /// The zone of their column.
    pub zone: TimeZone,
    /// One that was written with an offset from UTC, which its column has lost.
    pub with_offset: Option<ZonedDateTime>,
    count: usize,
    in_utc: TimesOfDay,
    /// `None` where the zone is UTC.
    in_zone: Option<TimesOfDay>,
    range: Option<(i64, i64)>,
}

impl TimesSeen {
    pub fn new(zone: TimeZone) -> Self {
        Self {
            in_zone: (zone != TimeZone::UTC).then(TimesOfDay::default),
            zone,
            with_offset: None,
            count: 0,
            in_utc: TimesOfDay::default(),
            range: None,
        }
    }

    pub fn of(times: &[i64], zone: TimeZone) -> Self {
        let mut seen = Self::new(zone);
        seen.add(times);
        seen
    }

    pub fn add(&mut self, times: &[i64]) {
        self.in_utc
            .add(times, self.count, |time| time % DAY_NANOS == 0);
        if let Some(in_zone) = &mut self.in_zone {
            in_zone.add(times, self.count, |time| starts_day(&self.zone, time));
        }
        self.add_range(times);
    }

    /// Takes in only the range of some times, which is much quicker.
    pub fn add_range(&mut self, times: &[i64]) {
        self.count += times.len();
        let widen =
            |(earliest, latest): (i64, i64), time: &i64| (earliest.min(*time), latest.max(*time));
        if let Some(first) = times.first() {
            let range = self.range.unwrap_or((*first, *first));
            self.range = Some(times.iter().fold(range, widen));
        }
    }

    /// Looks for an offset in the texts that the times were read from.
    pub fn add_texts<'a>(&mut self, mut texts: impl Iterator<Item = &'a str>) {
        if self.with_offset.is_none() {
            self.with_offset = texts.find_map(|text| Civil::recognise(text)?.with_offset());
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// The earliest and the latest, if there are any.
    pub fn range(&self) -> Option<(i64, i64)> {
        self.range
    }

    /// The zone in which each of them starts a day, if they are dates. Dates with a few times of
    /// day among them are an error, since a rule would then count from the wrong day for most.
    pub fn zone_of_dates(&self) -> Result<Option<TimeZone>> {
        let (others, zone) = match &self.in_zone {
            Some(in_zone) if in_zone.count < self.in_utc.count => (in_zone, self.zone.clone()),
            _ => (&self.in_utc, TimeZone::UTC),
        };
        let Some((row, stray)) = others.first else {
            return Ok(Some(zone));
        };
        let dates = self.count - others.count;
        if dates < 2 * others.count {
            return Ok(None);
        }
        let error = invalid!(
            "{dates} of {} times are dates, and {} has a time of day, so it is unclear which day \
             the rule counts from; make them all dates, or give each its real time",
            self.count,
            Time::from_nanos(stray)
        );
        Err(error.at_row(row))
    }
}
