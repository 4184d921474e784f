//! A series as it was known, with earlier vintages behind it.

use arrow_array::RecordBatch;
use plotters::style::RGBColor;
use vintagedb::{Library, Mode, ReadOptions, Result, Time};

use super::columns::{first_numeric, nanos, points, seconds};
use super::lines::{BLUE, line, thinned, time_axis, value_axis};
use crate::axis::moment;
use crate::picture::{INK, LegendEntry, Mark, Picture, Point, blend, shortened};

/// The most earlier vintages that a fan shows.
const MOST_VINTAGES: usize = 40;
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
    let known = library.read_as_of(symbol, &options)?;
    let column = first_numeric(library, &known, symbol)?;
    let newest = curve(&known, &column)?;

    let options = options.columns([column.as_str()]);
    let mut behind = Vec::new();
    for as_of in evenly_spread(&earlier, MOST_VINTAGES) {
        let then = options.clone().as_of(Time::from_nanos(as_of));
        behind.push(curve(&library.read_as_of(symbol, &then)?, &column)?);
    }

    let all_points = behind.iter().flatten().chain(&newest);
    Ok(Picture {
        title: format!("{}: {column}", shortened(title, 40)),
        note: note(&newest, behind.len(), earlier.len()),
        x: time_axis("valid_time, UTC", all_points.clone()),
        y: value_axis(all_points),
        marks: marks(&behind, &newest),
        legend: legend(&earlier, last),
    })
}

/// The as_of of the vintages that changed the chosen rows. Only a history tells those of a range,
/// and those of bars.
fn vintages(library: &Library, symbol: &str, options: &ReadOptions) -> Result<Vec<i64>> {
    let has_range = options.start.is_some() || options.end.is_some();
    let mut listing = options.clone().columns([""; 0]);
    listing.ahead = None;
    let listed = if has_range || library.mode() == Mode::Degenerate {
        library.history(symbol, &listing)?
    } else {
        library.vintages(symbol, &listing)?
    };
    let mut as_of = nanos(&listed, "as_of")?.to_vec();
    as_of.sort_unstable();
    as_of.dedup();
    Ok(as_of)
}

fn curve(frame: &RecordBatch, column: &str) -> Result<Vec<Point>> {
    Ok(thinned(points(frame, "valid_time", column)?))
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
