//! The inputs' values in their native resolution, and those as whole hours.

use std::collections::BTreeMap;

use crate::calendar::{HOUR, hour_of};
use crate::input::Input;

/// A value, and the length of the period that it stands for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point {
    pub minutes: i64,
    pub value: f64,
}

impl Point {
    pub(crate) fn hourly(value: f64) -> Self {
        Self { minutes: 60, value }
    }
}

/// One input's values, by the start of their periods.
pub type Curve = BTreeMap<i64, Point>;

/// A curve for each input that has values.
#[derive(Debug, Clone, Default)]
pub struct Points {
    pub curves: BTreeMap<Input, Curve>,
}

impl Points {
    pub(crate) fn is_empty(&self) -> bool {
        self.curves.is_empty()
    }

    /// The first value for a time counts, and the first resolution for an hour.
    pub(crate) fn add(&mut self, input: Input, time: i64, point: Point) {
        let curve = self.curves.entry(input).or_default();
        let hour = hour_of(time);
        let first_of_hour = curve.range(hour..hour + HOUR).next();
        if first_of_hour.is_none_or(|(_, first)| first.minutes == point.minutes) {
            curve.entry(time).or_insert(point);
        }
    }

    pub(crate) fn add_curve(&mut self, input: Input, curve: Curve) {
        for (time, point) in curve {
            self.add(input, time, point);
        }
    }

    pub(crate) fn add_all(&mut self, more: Self) {
        for (input, curve) in more.curves {
            self.add_curve(input, curve);
        }
    }

    /// Keeps the points for whose input and time `keeps` is true.
    pub(crate) fn retain(&mut self, keeps: impl Fn(Input, i64) -> bool) {
        for (input, curve) in &mut self.curves {
            curve.retain(|time, _| keeps(*input, *time));
        }
        self.curves.retain(|_, curve| !curve.is_empty());
    }

    /// The times of an input's points, in order.
    pub(crate) fn times(&self, input: Input) -> impl Iterator<Item = i64> {
        self.curves
            .get(&input)
            .into_iter()
            .flat_map(Curve::keys)
            .copied()
    }

    /// An input's mean in each hour that is whole.
    pub(crate) fn hourly(&self, input: Input) -> Curve {
        self.curves
            .get(&input)
            .map(hourly_means)
            .unwrap_or_default()
    }
}

/// The mean of each hour that is whole.
pub(crate) fn hourly_means(curve: &Curve) -> Curve {
    by_hour(curve)
        .into_iter()
        .filter(|(_, points)| is_whole(points))
        .map(|(hour, points)| (hour, Point::hourly(mean(&points))))
        .collect()
}

/// The points of each hour that has any.
pub(crate) fn by_hour(curve: &Curve) -> BTreeMap<i64, Curve> {
    let mut hours = BTreeMap::<i64, Curve>::new();
    for (time, point) in curve {
        hours
            .entry(hour_of(*time))
            .or_default()
            .insert(*time, *point);
    }
    hours
}

/// Whether the points of an hour have one resolution, and fill it.
pub(crate) fn is_whole(hour: &Curve) -> bool {
    let count = hour.len() as i64;
    count > 0 && hour.values().all(|point| point.minutes * count == 60)
}

fn mean(points: &Curve) -> f64 {
    let sum: f64 = points.values().map(|point| point.value).sum();
    sum / points.len() as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::MINUTE;

    fn half_hour(value: f64) -> Point {
        Point { minutes: 30, value }
    }

    #[test]
    fn only_a_whole_hour_has_a_mean() {
        let curve = Curve::from([
            (0, half_hour(1.0)),
            (30 * MINUTE, half_hour(2.0)),
            (HOUR, half_hour(9.0)),
        ]);
        assert_eq!(hourly_means(&curve), Curve::from([(0, Point::hourly(1.5))]));
    }

    #[test]
    fn the_first_value_and_the_first_resolution_count() {
        let mut points = Points::default();
        points.add(Input::Load, 0, Point::hourly(1.0));
        points.add(Input::Load, 0, Point::hourly(2.0));
        points.add(Input::Load, 30 * MINUTE, half_hour(3.0));
        assert_eq!(
            points.curves[&Input::Load],
            Curve::from([(0, Point::hourly(1.0))])
        );
    }
}
