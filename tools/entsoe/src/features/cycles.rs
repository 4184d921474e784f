//! The calendar as features: where an hour lies in its day, week and year, in UTC.

use std::f64::consts::TAU;

use arrow_array::Float64Array;
use jiff::civil::DateTime;
use jiff::tz::Offset;

use crate::calendar::timestamp;

pub(super) struct Cycle {
    pub name: &'static str,
    length: u8,
    /// From 0.
    place: fn(&DateTime) -> i8,
}

pub(super) const CYCLES: [Cycle; 3] = [
    Cycle {
        name: "hour_of_day",
        length: 24,
        place: |clock| clock.hour(),
    },
    Cycle {
        name: "weekday",
        length: 7,
        place: |clock| clock.weekday().to_monday_zero_offset(),
    },
    Cycle {
        name: "month",
        length: 12,
        place: |clock| clock.month() - 1,
    },
];

pub(super) fn utc_clock(time: i64) -> DateTime {
    Offset::UTC.to_datetime(timestamp(time))
}

impl Cycle {
    /// The sine or the cosine of each clock's angle in the cycle.
    pub fn wave(&self, clocks: &[DateTime], wave: fn(f64) -> f64) -> Float64Array {
        let angle = |place| TAU * f64::from(place) / f64::from(self.length);
        let by_place: Vec<f64> = (0..self.length).map(angle).map(wave).collect();
        let places = clocks.iter().map(self.place);
        Float64Array::from_iter_values(places.map(|place| by_place[place as usize]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::{HOUR, NEW_YEAR};

    #[test]
    fn the_cycles_start_at_midnight_on_monday_in_january() {
        let six_in_the_morning = [utc_clock(NEW_YEAR + 6 * HOUR)];
        let sines = CYCLES.map(|cycle| cycle.wave(&six_in_the_morning, f64::sin).value(0));
        assert_eq!(sines, [1.0, 0.0, 0.0]);
    }
}
