//! Local times that stand beside the valid times, such as the ends of intervals, where the clocks
//! change. Such a time mostly keeps its distance from the valid time, which tells its reading.

use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use vintagedb::internals::{Civil, Precision};

const INSTANT: SignedDuration = SignedDuration::from_nanos(1);

/// A clock time that may be meant in either of two offsets.
struct Doubt {
    offsets: [Offset; 2],
    /// Whether the clock shows it twice. Otherwise it is the moment of a change, as a clock would
    /// show it that had not been changed.
    is_repeated: bool,
}

pub(super) struct Beside<'a> {
    valid_times: &'a [i64],
    zone: TimeZone,
    /// From the valid time to this time, in the last row that left no doubt.
    distance: Option<i128>,
    /// The first row whose reading had to be guessed.
    pub guessed: Option<usize>,
}

fn nanos(offset: Offset, time: DateTime) -> i128 {
    offset
        .to_timestamp(time)
        .map_or(0, Timestamp::as_nanosecond)
}

impl<'a> Beside<'a> {
    /// `written` gives a row's time.
    pub fn new(
        valid_times: &'a [i64],
        zone: TimeZone,
        written: impl Fn(usize) -> Option<Civil>,
    ) -> Self {
        let mut beside = Self {
            valid_times,
            zone,
            distance: None,
            guessed: None,
        };
        let distance_in = |row| {
            let civil = written(row).filter(|it| beside.doubt(it).is_none())?;
            beside.distance_of(row, &civil)
        };
        beside.distance = (0..valid_times.len()).find_map(distance_in);
        beside
    }

    fn distance_of(&self, row: usize, civil: &Civil) -> Option<i128> {
        let time = civil.in_zone(&self.zone).ok()?.start().nanos();
        Some(i128::from(time) - i128::from(self.valid_times[row]))
    }

    fn doubt(&self, civil: &Civil) -> Option<Doubt> {
        use AmbiguousOffset::{Fold, Gap, Unambiguous};
        if civil.zone.is_some() || civil.precision != Precision::Instant {
            return None;
        }
        let offset = |time| self.zone.to_ambiguous_timestamp(time).offset();
        let just_before = civil.start.saturating_sub(INSTANT);
        let (before, after, is_repeated) = match (offset(just_before), offset(civil.start)) {
            (_, Fold { before, after }) => (before, after, true),
            (Fold { before, after }, _) | (Unambiguous { .. }, Gap { before, after }) => {
                (before, after, false)
            }
            _ => return None,
        };
        Some(Doubt {
            offsets: [before, after],
            is_repeated,
        })
    }

    /// Gives a row's time its offset, where that is in doubt.
    pub fn settle(&mut self, row: usize, civil: &mut Civil) {
        let Some(Doubt {
            offsets: [before, after],
            is_repeated,
        }) = self.doubt(civil)
        else {
            self.distance = self.distance_of(row, civil).or(self.distance);
            return;
        };
        let expected = i128::from(self.valid_times[row]) + self.distance.unwrap_or(0);
        let miss = |offset| nanos(offset, civil.start).abs_diff(expected);
        let offset = if is_repeated {
            let nearer = if miss(before) <= miss(after) {
                before
            } else {
                after
            };
            if miss(nearer) > 0 {
                self.guessed.get_or_insert(row);
            }
            nearer
        } else {
            // Spring's 02:00 has no other reading. Autumn's 03:00 has, unless it ends an interval
            // that lies within the first of the two hours.
            let shift = before.duration_since(after).as_nanos();
            let is_within = (self.distance).is_some_and(|it| 0 < it && it <= shift);
            if before > after && !(is_within && miss(before) == 0) {
                return;
            }
            before
        };
        civil.zone = Some(TimeZone::fixed(offset));
    }
}
