//! What was read from replies or files: the points to store, and the hours that came in another
//! currency or unit.

use std::collections::{BTreeMap, BTreeSet};

use crate::calendar::{HOUR, Hours, hour_of};
use crate::input::Input;
use crate::points::Points;
use crate::zones::Zone;

#[derive(Debug, Default)]
pub struct Values {
    pub points: Points,
    pub passed_over: PassedOver,
}

impl Values {
    pub(crate) fn add_all(&mut self, more: Self) {
        self.points.add_all(more.points);
        self.passed_over.add_all(more.passed_over);
    }

    /// Drops what lies outside some hours.
    pub(crate) fn clip(&mut self, hours: Hours) {
        self.points.retain(|_, time| hours.contains(time));
        for passed_over in self.passed_over.hours.values_mut() {
            passed_over.retain(|hour| hours.contains(*hour));
        }
    }

    /// Decides what the hours in other units cost, once everything is read.
    pub(crate) fn settle(&mut self) {
        let mut without_renewables = BTreeSet::<i64>::new();
        for (other, hours) in &mut self.passed_over.hours {
            // An hour that came in both units lacks nothing.
            let usable = self.points.hourly(other.input);
            hours.retain(|hour| !usable.contains_key(hour));
            if other.input.is_renewable() {
                without_renewables.extend(hours.iter());
            }
        }
        // Beside the other kinds, one that is left out would seem not to be reported, and so count
        // as none.
        let has_renewables = |time| !without_renewables.contains(&hour_of(time));
        self.points
            .retain(|input, time| !input.is_renewable() || has_renewables(time));
    }
}

/// The hours that were left out for their unit. Nothing is ever converted.
#[derive(Debug, Default)]
pub struct PassedOver {
    hours: BTreeMap<OtherUnit, BTreeSet<i64>>,
}

impl PassedOver {
    pub(crate) fn add(&mut self, other: OtherUnit, hours: impl IntoIterator<Item = i64>) {
        self.hours.entry(other).or_default().extend(hours);
    }

    pub(crate) fn add_all(&mut self, more: Self) {
        for (other, hours) in more.hours {
            self.add(other, hours);
        }
    }

    /// A sentence for each input and unit, for the user.
    pub fn notices(&self, zone: &Zone) -> Vec<String> {
        self.hours
            .iter()
            .filter_map(|(other, hours)| other.notice(zone, hours))
            .collect()
    }
}

/// An input in a unit that is not the store's, such as prices in PLN/MWh.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OtherUnit {
    pub input: Input,
    pub unit: String,
}

impl OtherUnit {
    fn notice(&self, zone: &Zone, hours: &BTreeSet<i64>) -> Option<String> {
        let range = Hours {
            start: *hours.first()?,
            end: hours.last()? + HOUR,
        };
        let count = match hours.len() {
            1 => "1 hour".into(),
            count => format!("{count} hours"),
        };
        let others = if self.input.is_renewable() {
            ", with all their wind and solar"
        } else {
            ""
        };
        Some(format!(
            "{} of {zone} is in {}, not {}, for {count} of {range}, which are passed over{others}; \
             convert the values, and load them as a table",
            self.input.name(),
            self.unit,
            self.input.unit()
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::points::Point;

    #[test]
    fn an_hour_with_wind_in_another_unit_loses_its_solar_too() {
        let mut values = Values::default();
        values.points.add(Input::Load, 0, Point::hourly(1.0));
        values.points.add(Input::Solar, 0, Point::hourly(2.0));
        values.points.add(Input::Solar, HOUR, Point::hourly(3.0));
        let gigawatts = OtherUnit {
            input: Input::Onshore,
            unit: "GW".into(),
        };
        values.passed_over.add(gigawatts, [0]);

        values.settle();
        assert_eq!(Vec::from_iter(values.points.times(Input::Load)), [0]);
        assert_eq!(Vec::from_iter(values.points.times(Input::Solar)), [HOUR]);
    }
}
