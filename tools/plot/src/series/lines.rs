//! From points in time to lines, and the axes that hold them.

use plotters::style::RGBColor;

use crate::axis::Axis;
use crate::picture::{Mark, Point};

pub(super) const BLUE: RGBColor = RGBColor(70, 150, 215);
/// A longer line is cut into this many stretches, of which the highest and lowest points are drawn.
const STRETCHES: usize = 800;

pub(super) fn thinned(points: Vec<Point>) -> Vec<Point> {
    if points.len() <= 2 * STRETCHES {
        return points;
    }
    let stretches = points.chunks(points.len().div_ceil(STRETCHES));
    stretches.flat_map(extremes).collect()
}

/// The lowest and the highest point of a stretch, in the order of time.
fn extremes(stretch: &[Point]) -> [Point; 2] {
    let held = stretch.iter().copied().filter(Point::has_value);
    let by_value = |one: &Point, other: &Point| one.y.total_cmp(&other.y);
    let low = held.clone().min_by(by_value).unwrap_or(stretch[0]);
    let high = held.max_by(by_value).unwrap_or(stretch[0]);
    if low.x <= high.x {
        [low, high]
    } else {
        [high, low]
    }
}

/// A line that breaks where values are missing. A value that stands alone is a dot.
pub(super) fn line(points: &[Point], colour: RGBColor, width: u32) -> Vec<Mark> {
    let mut marks = Vec::new();
    for unbroken in points.split(|point| !point.has_value()) {
        match unbroken {
            [] => {}
            [only] => marks.push(Mark::Dot { at: *only, colour }),
            _ => marks.push(Mark::Line {
                points: unbroken.into(),
                colour,
                width,
            }),
        }
    }
    marks
}

pub(super) fn time_axis<'a>(title: &str, points: impl Iterator<Item = &'a Point>) -> Axis {
    Axis::of_times(title, points.map(|point| point.x))
}

pub(super) fn value_axis<'a>(points: impl Iterator<Item = &'a Point>) -> Axis {
    let held = points.filter(|point| point.has_value());
    Axis::of_numbers("", held.map(|point| point.y))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(values: &[f64]) -> Vec<Point> {
        let point = |(at, y): (usize, &f64)| Point {
            x: at as f64,
            y: *y,
        };
        values.iter().enumerate().map(point).collect()
    }

    #[test]
    fn a_line_breaks_at_a_gap_and_a_lone_value_is_a_dot() {
        let points = points(&[1.0, 2.0, f64::NAN, f64::NAN, 3.0]);
        let joined = Mark::Line {
            points: points[..2].into(),
            colour: BLUE,
            width: 1,
        };
        let alone = Mark::Dot {
            at: points[4],
            colour: BLUE,
        };
        assert_eq!(line(&points, BLUE, 1), [joined, alone]);
    }

    #[test]
    fn a_stretch_keeps_its_extremes_in_the_order_of_time() {
        let points = points(&[f64::NAN, 9.0, 5.0, 1.0]);
        assert_eq!(extremes(&points), [points[1], points[3]]);
    }
}
