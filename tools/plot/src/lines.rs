//! From points in time to lines, and the axes that hold them.

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_schema::DataType;
use plotters::style::RGBColor;
use vintagedb::Result;

use crate::axis::Axis;
use crate::picture::{LegendEntry, Mark, Point};

pub(crate) const BLUE: RGBColor = RGBColor(70, 150, 215);
/// A longer line is cut into this many stretches, of which the highest and lowest points are drawn.
const STRETCHES: usize = 800;
/// Lines side by side have these colours, and are no more.
pub(crate) const COLOURS: [RGBColor; 6] = [
    RGBColor(20, 40, 80),
    BLUE,
    RGBColor(230, 140, 30),
    RGBColor(40, 150, 100),
    RGBColor(200, 70, 90),
    RGBColor(130, 90, 180),
];

/// Takes a line's points one by one, and keeps those that are drawn.
pub(crate) struct Thinning {
    /// How many points make a stretch. `None` where all are kept.
    stretch: Option<usize>,
    waiting: Vec<Point>,
    kept: Vec<Point>,
}

impl Thinning {
    /// For a line of so many points.
    pub fn new(points: usize) -> Self {
        Self {
            stretch: (points > 2 * STRETCHES).then(|| points.div_ceil(STRETCHES)),
            waiting: Vec::new(),
            kept: Vec::new(),
        }
    }

    pub fn add(&mut self, point: Point) {
        self.waiting.push(point);
        if Some(self.waiting.len()) == self.stretch {
            self.kept.extend(extremes(&self.waiting));
            self.waiting.clear();
        }
    }

    pub fn finish(mut self) -> Vec<Point> {
        if self.stretch.is_none() {
            return self.waiting;
        }
        if !self.waiting.is_empty() {
            self.kept.extend(extremes(&self.waiting));
        }
        self.kept
    }
}

/// Lines side by side, each with its name in the legend.
pub(crate) fn named_lines(
    names: impl Iterator<Item = String>,
    lines: &[Vec<Point>],
) -> (Vec<Mark>, Vec<LegendEntry>) {
    let mut marks = Vec::new();
    let mut legend = Vec::new();
    for ((label, points), colour) in names.zip(lines).zip(COLOURS) {
        marks.extend(line(points, colour, 2));
        legend.push(LegendEntry { colour, label });
    }
    (marks, legend)
}

/// A column as numbers to plot. Where there is no finite one, it is NaN.
pub(crate) fn plotted(column: &ArrayRef) -> Result<Vec<f64>> {
    let floats = arrow_cast::cast(column, &DataType::Float64)?;
    let finite = |value: Option<f64>| value.filter(|it| it.is_finite()).unwrap_or(f64::NAN);
    Ok(floats
        .as_primitive::<Float64Type>()
        .iter()
        .map(finite)
        .collect())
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
pub(crate) fn line(points: &[Point], colour: RGBColor, width: u32) -> Vec<Mark> {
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

pub(crate) fn time_axis<'a>(title: &str, points: impl Iterator<Item = &'a Point>) -> Axis {
    Axis::of_times(title, points.map(|point| point.x))
}

pub(crate) fn value_axis<'a>(points: impl Iterator<Item = &'a Point>) -> Axis {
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
    fn a_long_line_keeps_its_peak_and_its_last_point() {
        let mut values = vec![0.0; 5001];
        values[1234] = 9.0;
        values[5000] = -1.0;
        let all = points(&values);
        let mut thinning = Thinning::new(all.len());
        all.iter().for_each(|point| thinning.add(*point));
        let kept = thinning.finish();
        assert!(
            kept.len() <= 2 * STRETCHES && kept.contains(&all[1234]) && kept.contains(&all[5000])
        );
    }

    #[test]
    fn a_stretch_keeps_its_extremes_in_the_order_of_time() {
        let points = points(&[f64::NAN, 9.0, 5.0, 1.0]);
        assert_eq!(extremes(&points), [points[1], points[3]]);
    }
}
