//! Which instant a clock time means, around the hour that autumn repeats and spring skips.

use std::collections::{HashMap, HashSet};

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::AmbiguousOffset::{Fold, Gap, Unambiguous};
use jiff::tz::TimeZone;
use vintagedb::Result;
use vintagedb::internals::{Civil, Precision};

use super::clock::Clock;

const HOUR: SignedDuration = SignedDuration::from_hours(1);
const TURN: SignedDuration = SignedDuration::from_mins(1);

/// Names the series of the row at hand. It is called only near a clock change.
type SeriesName<'a> = &'a dyn Fn() -> String;

#[derive(PartialEq, Eq, Hash)]
struct Sighting {
    series: String,
    time: DateTime,
}

impl Sighting {
    fn new(series: SeriesName, time: DateTime) -> Self {
        Self {
            series: series(),
            time,
        }
    }
}

/// What the rows so far tell of those to come.
#[derive(Default)]
pub(super) struct ClockChanges {
    /// Clock times near a change that a series has had an odd number of times.
    seen: HashSet<Sighting>,
    /// What the DST column says in summer.
    summer_flag: Option<String>,
    /// Whether any number of rows may have one time, so that a repeat tells nothing.
    pub are_events: bool,
    /// For each series of events and day of a change: its last clock time in the repeated hour, and
    /// whether the clock has turned.
    turns: HashMap<Sighting, (DateTime, bool)>,
}

impl ClockChanges {
    pub fn learn_summer_flag(&mut self, clock: &Clock) {
        if self.summer_flag.is_none() {
            self.summer_flag = clock.summer_flag();
        }
    }

    /// The start of a row's period, with its offset where the clock shows that time twice.
    pub fn start(&mut self, clock: &Clock, row: usize, series: SeriesName) -> Result<Civil> {
        let mut civil = clock.start(row)?;
        let is_local = civil.zone.is_none() && civil.precision == Precision::Instant;
        if !is_local || clock.zone == TimeZone::UTC {
            return Ok(civil);
        }
        let labelled = civil.start;
        if let Some(length) = clock.ending {
            civil.start = self.start_by_end(clock, labelled, length, series);
        }
        let Fold { before, after } = clock.offset(civil.start) else {
            return Ok(civil);
        };
        let flagged_later = match clock.dst_flag(row) {
            // Its flag tells of its end, which is the clock change itself.
            Some(_) if civil.start != labelled => Some(false),
            Some(flag) => self.means_winter(&flag),
            None => None,
        };
        let is_later = match flagged_later {
            Some(is_later) => is_later,
            None if self.are_events => {
                self.has_turned(series, civil.start, clock.is_newest_first())
                    != clock.is_newest_first()
            }
            None => self.repeats(series, civil.start) != clock.is_newest_first(),
        };
        let offset = if is_later { after } else { before };
        civil.zone = Some(TimeZone::fixed(offset));
        Ok(civil)
    }

    /// Where no row shows what the flags mean, Y and N are taken as ERCOT means them, and others
    /// give way to the order of the rows.
    fn means_winter(&self, flag: &str) -> Option<bool> {
        match &self.summer_flag {
            Some(summer) => Some(flag != summer),
            None if flag == "y" => Some(true),
            None if flag == "n" => Some(false),
            None => None,
        }
    }

    fn has_seen(&self, series: SeriesName, time: DateTime) -> bool {
        self.seen.contains(&Sighting::new(series, time))
    }

    /// Whether a series has this clock time for the second time, or the fourth.
    fn repeats(&mut self, series: SeriesName, time: DateTime) -> bool {
        let sighting = Sighting::new(series, time);
        if self.seen.remove(&sighting) {
            return true;
        }
        self.seen.insert(sighting);
        false
    }

    /// Whether the clock times of some events in the repeated hour have gone against their order.
    fn has_turned(&mut self, series: SeriesName, time: DateTime, is_newest_first: bool) -> bool {
        let day = Sighting::new(series, time.start_of_day());
        let (last, has_turned) = self.turns.entry(day).or_insert((time, false));
        // Events come a little out of order, where a clock turns by most of an hour.
        let step = time.duration_since(*last);
        *has_turned |= if is_newest_first {
            step > TURN
        } else {
            step < -TURN
        };
        *last = time;
        *has_turned
    }

    /// Some publishers name a period by what the clock shows at its end, so that the hour before a
    /// change has the odd name.
    fn start_by_end(
        &mut self,
        clock: &Clock,
        start: DateTime,
        length: SignedDuration,
        series: SeriesName,
    ) -> DateTime {
        let end = start.saturating_add(length);
        match (clock.offset(start), clock.offset(end)) {
            (Unambiguous { .. }, Gap { .. }) => {
                self.seen.insert(Sighting::new(series, start));
                start
            }
            (Gap { .. }, Unambiguous { .. }) => {
                let earlier = start.saturating_sub(HOUR);
                if self.has_seen(series, earlier) {
                    start
                } else {
                    earlier
                }
            }
            (Unambiguous { .. }, Fold { .. }) => {
                let later = start.saturating_add(HOUR);
                let is_later = if clock.is_newest_first() {
                    self.has_seen(series, later)
                } else {
                    self.repeats(series, start)
                };
                if is_later { later } else { start }
            }
            _ => start,
        }
    }
}
