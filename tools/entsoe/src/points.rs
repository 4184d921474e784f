//! The inputs, their values in the native resolution, and those as whole hours.

use std::collections::BTreeMap;
use std::str::FromStr;

use vintagedb::{Error, Result};

use crate::calendar::{Cutoff, HOUR, MINUTE, hour_of};

/// The four inputs of the features, and the two parts of wind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Input {
    Price,
    Load,
    Wind,
    Solar,
    Onshore,
    Offshore,
}

impl Input {
    pub const HOURLY: [Self; 4] = [Self::Price, Self::Load, Self::Wind, Self::Solar];
    pub(crate) const ALL: [Self; 6] = [Self::Price, Self::Load, Self::Wind, Self::Solar, Self::Onshore, Self::Offshore];

    pub fn name(self) -> &'static str {
        [
            "day_ahead_price",
            "load_forecast",
            "wind_forecast",
            "solar_forecast",
            "wind_onshore_forecast",
            "wind_offshore_forecast",
        ][self as usize]
    }

    /// The only unit in which it is stored.
    pub(crate) fn unit(self) -> &'static str {
        if self == Self::Price { "EUR/MWh" } else { "MW" }
    }

    /// When it is due under Regulation 543/2013.
    pub(crate) fn deadline(self) -> Cutoff {
        Cutoff::on_market_clock(match self {
            Self::Load => 10,
            Self::Price => 13,
            _ => 18,
        })
    }
}

/// Which columns of a table add up to an input: `wind_forecast=Onshore+Offshore`.
#[derive(Debug, Clone)]
pub struct Mapping {
    pub input: Input,
    pub columns: String,
}

impl FromStr for Mapping {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, columns) = text.split_once('=').unwrap_or((text, ""));
        let name = name.trim().to_lowercase();
        let is_named =
            |input: &Input| [&*name, &format!("{name}_forecast"), &format!("day_ahead_{name}")].contains(&input.name());
        let input = Input::ALL.into_iter().find(is_named).filter(|_| !columns.is_empty()).ok_or_else(|| {
            invalid!(
                "{text:?} maps no input; write INPUT=COLUMN or INPUT=COLUMN+COLUMN, for one of {}",
                Input::HOURLY.map(Input::name).join(", ")
            )
        })?;
        Ok(Self { input, columns: columns.into() })
    }
}

impl Mapping {
    /// The names of its columns. A name may itself hold a `+`.
    pub(crate) fn names(&self, exists: impl Fn(&str) -> bool) -> Vec<&str> {
        if exists(&self.columns) { vec![&self.columns] } else { self.columns.split('+').map(str::trim).collect() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    pub minutes: i64,
    pub value: f64,
}

/// One input's values, by the start of their periods.
pub type Curve = BTreeMap<i64, Point>;

#[derive(Debug, Clone, Default)]
pub struct Points(pub BTreeMap<Input, Curve>);

impl Points {
    /// The first value for a time counts, and the first resolution for an hour.
    pub(crate) fn add(&mut self, input: Input, time: i64, point: Point) {
        let curve = self.0.entry(input).or_default();
        if curve.range(hour_of(time)..hour_of(time) + HOUR).next().is_none_or(|(_, held)| held.minutes == point.minutes)
        {
            curve.entry(time).or_insert(point);
        }
    }

    pub(crate) fn add_all(&mut self, other: Self) {
        for (input, curve) in other.0 {
            curve.into_iter().for_each(|(time, point)| self.add(input, time, point));
        }
    }

    /// Keeps the points for whose input and time `keeps` is true.
    pub(crate) fn retain(&mut self, keeps: impl Fn(Input, i64) -> bool) {
        for (input, curve) in &mut self.0 {
            curve.retain(|time, _| keeps(*input, *time));
        }
        self.0.retain(|_, curve| !curve.is_empty());
    }

    /// The mean of each hour that is whole.
    pub(crate) fn hourly(&self, input: Input) -> Curve {
        let curve = self.0.get(&input);
        let hours = curve.into_iter().flat_map(by_hour);
        let whole = hours.filter(|(_, points)| is_whole(points));
        whole.map(|(hour, points)| (hour, Point { minutes: 60, value: mean(&points) })).collect()
    }
}

/// The points of each hour that has any.
pub(crate) fn by_hour(curve: &Curve) -> BTreeMap<i64, Curve> {
    let mut hours = BTreeMap::<i64, Curve>::new();
    for (time, point) in curve {
        hours.entry(hour_of(*time)).or_default().insert(*time, *point);
    }
    hours
}

/// Whether the points of an hour have one resolution, and fill it.
pub(crate) fn is_whole(hour: &Curve) -> bool {
    let count = hour.len() as i64;
    count > 0 && hour.values().all(|point| point.minutes * count == HOUR / MINUTE)
}

fn mean(points: &Curve) -> f64 {
    points.values().map(|point| point.value).sum::<f64>() / points.len() as f64
}
