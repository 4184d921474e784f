//! A series as it was known, with earlier vintages behind it.

use plotters::style::RGBColor;
use vintagedb::internals::{Asked, Scan, scan_one};
use vintagedb::{Library, ReadOptions, Result, Time};

use super::columns::{first_numeric, only, points, seconds, vintages};
use crate::axis::moment;
use crate::lines::{BLUE, Thinning, line, time_axis, value_axis};
use crate::picture::{INK, LegendEntry, Mark, Picture, Point, blend};

/// The most earlier vintages that a fan shows.
const MOST_VINTAGES: usize = 40;
/// It shows fewer where they would have more rows than this together, but at least two.
const MOST_ROWS: usize = 20_000_000;
/// The colour of the oldest vintage. Later ones turn to blue.
const OLDEST: RGBColor = RGBColor(245, 185, 90);

pub(super) fn picture(
    library: &Library,
    symbol: &str,
    title: &str,
    options: &ReadOptions,
) -> Result<Picture> {
    let mut earlier = vintages(library, symbol, options)?;
    let last = earlier.pop();

    let mut options = options.clone().provenance(false);
    options.as_of = last.map(Time::from_nanos).or(options.as_of);
    let known = scan_one(library, symbol, Asked::Known, &options)?;
    let column = first_numeric(library, known.schema(), symbol)?;
    let newest = curve(&known, &column)?;

    let options = options.columns([column.as_str()]);
    let most = (MOST_ROWS / known.count_up_to(MOST_ROWS)?.max(1)).clamp(2, MOST_VINTAGES);
    let mut behind = Vec::new();
    for as_of in evenly_spread(&earlier, most) {
        let then = options.clone().as_of(Time::from_nanos(as_of));
        behind.push(curve(
            &scan_one(library, symbol, Asked::Known, &then)?,
            &column,
        )?);
    }

    let all_points = behind.iter().flatten().chain(&newest);
    Ok(Picture {
        title: format!("{title}: {column}"),
        note: note(&newest, behind.len(), earlier.len()),
        x: time_axis("valid_time, UTC", all_points.clone()),
        y: value_axis(all_points),
        marks: marks(&behind, &newest),
        legend: legend(&earlier, last),
    })
}

fn curve(scan: &Scan, column: &str) -> Result<Vec<Point>> {
    let mut thinning = Thinning::new(scan.count_up_to(usize::MAX)?);
    for batch in only(scan, ["valid_time", column])? {
        for point in points(&batch?, "valid_time", column)? {
            thinning.add(point);
        }
    }
    Ok(thinning.finish())
}

/// At most this many of the vintages, the first and the last among them.
fn evenly_spread(vintages: &[i64], most: usize) -> Vec<i64> {
    let count = vintages.len().min(most);
    let chosen = |at: usize| vintages[at * (vintages.len() - 1) / (count - 1).max(1)];
    (0..count).map(chosen).collect()
}

fn marks(behind: &[Vec<Point>], newest: &[Point]) -> Vec<Mark> {
    let steps = behind.len().max(2) - 1;
    let mut marks = Vec::new();
    for (at, points) in behind.iter().enumerate() {
        let colour = blend(OLDEST, BLUE, at as f64 / steps as f64);
        marks.extend(line(points, colour, 1));
    }
    marks.extend(line(newest, INK, 2));
    marks
}

/// Names the two ends of the fan, and the vintage in front.
fn legend(earlier: &[i64], last: Option<i64>) -> Vec<LegendEntry> {
    let entry = |colour, as_of| LegendEntry {
        colour,
        label: format!("as of {}", moment(seconds(as_of))),
    };
    let mut legend = Vec::new();
    if let [oldest, ..] = earlier {
        legend.push(entry(OLDEST, *oldest));
    }
    if let [_, .., latest] = earlier {
        legend.push(entry(BLUE, *latest));
    }
    if let Some(last) = last {
        legend.push(entry(INK, last));
    }
    legend
}

fn note(newest: &[Point], shown: usize, earlier: usize) -> String {
    if newest.is_empty() {
        return "nothing was known of this range".into();
    }
    if !newest.iter().any(Point::has_value) {
        return "no row holds a value".into();
    }
    match earlier {
        0 => "no earlier vintage".into(),
        1 => "with 1 earlier vintage behind it".into(),
        _ => format!("with {shown} of {earlier} earlier vintages behind it"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_selection_of_vintages_keeps_both_ends() {
        assert_eq!(evenly_spread(&[1, 2, 3, 4, 5], 3), [1, 3, 5]);
        assert_eq!(evenly_spread(&[1], 3), [1]);
        assert!(evenly_spread(&[], 3).is_empty());
    }
}
