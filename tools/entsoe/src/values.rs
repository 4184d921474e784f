//! What was read from replies or files: the points to store, and the hours that came in another currency or unit.

use std::collections::{BTreeMap, BTreeSet};

use crate::Zone;
use crate::calendar::{HOUR, Hours, hour_of};
use crate::points::{Input, Points};

const RENEWABLES: [Input; 4] = [Input::Wind, Input::Solar, Input::Onshore, Input::Offshore];

/// An input in a unit that is not the store's, such as prices in PLN/MWh.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct OtherUnit {
    pub input: Input,
    pub unit: String,
}

/// The hours that were left out for their unit. Nothing is ever converted.
#[derive(Debug, Default)]
pub struct PassedOver(BTreeMap<OtherUnit, BTreeSet<i64>>);

impl PassedOver {
    pub(crate) fn add(&mut self, other: OtherUnit, hours: impl IntoIterator<Item = i64>) {
        self.0.entry(other).or_default().extend(hours);
    }

    pub(crate) fn add_all(&mut self, more: Self) {
        for (other, hours) in more.0 {
            self.add(other, hours);
        }
    }

    /// A sentence for each input and unit, for the user.
    pub fn notices(&self, zone: &Zone) -> Vec<String> {
        self.0.iter().filter_map(|(other, hours)| other.notice(zone, hours)).collect()
    }
}

impl OtherUnit {
    fn notice(&self, zone: &Zone, hours: &BTreeSet<i64>) -> Option<String> {
        let span = Hours { start: *hours.first()?, end: hours.last()? + HOUR };
        let count = if hours.len() == 1 { "1 hour".into() } else { format!("{} hours", hours.len()) };
        let others = if RENEWABLES.contains(&self.input) { ", with all their wind and solar" } else { "" };
        Some(format!(
            "{} of {zone} is in {}, not {}, for {count} of {span}, which are passed over{others}; \
             convert the values, and load them as a table",
            self.input.name(),
            self.unit,
            self.input.unit()
        ))
    }
}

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

    pub(crate) fn clip(&mut self, hours: Hours) {
        self.points.retain(|_, time| hours.contains(time));
        for passed_over in self.passed_over.0.values_mut() {
            passed_over.retain(|hour| hours.contains(*hour));
        }
    }

    /// Decides what the hours in other units cost, once everything is read.
    pub(crate) fn settle(&mut self) {
        let mut without_renewables = BTreeSet::<i64>::new();
        for (other, hours) in &mut self.passed_over.0 {
            // An hour that came in both units lacks nothing.
            let usable = self.points.hourly(other.input);
            hours.retain(|hour| !usable.contains_key(hour));
            if RENEWABLES.contains(&other.input) {
                without_renewables.extend(hours.iter());
            }
        }
        // Beside the other kinds, one that is left out would seem not to be reported, and so count as none.
        self.points.retain(|input, time| !(RENEWABLES.contains(&input) && without_renewables.contains(&hour_of(time))));
    }
}
