//! The value of one valid_time, as each vintage changed it.

use arrow_array::cast::AsArray;
use arrow_array::{Array, BooleanArray};
use vintagedb::{Library, Mode, Period, ReadOptions, Result, Time};

use super::columns::{first_numeric, nanos, points, seconds};
use crate::axis::moment;
use crate::lines::{BLUE, line, time_axis, value_axis};
use crate::picture::{INK, Mark, Picture, Point};

pub(super) fn picture(
    library: &Library,
    symbol: &str,
    title: &str,
    period: Period,
    options: &ReadOptions,
) -> Result<Picture> {
    if library.mode() == Mode::Events {
        return Err(invalid!(
            "events have no revisions of their own; leave out the valid_time"
        ));
    }
    if options.start.is_some() || options.end.is_some() {
        return Err(invalid!(
            "a valid_time names the one period to draw; leave out the range"
        ));
    }
    let options = options.clone().start(period.start()).end(period.end());
    let history = library.history(symbol, &options)?;
    let column = first_numeric(library, history.schema_ref(), symbol)?;
    let times = nanos(&history, "valid_time")?;
    let time = meant_time(times, period, symbol)?;

    let history = history.slice(0, times.partition_point(|other| *other == time));
    let values = points(&history, "as_of", &column)?;
    let reconstructed = history["vintage_reconstructed"].as_boolean();
    let mut marks = line(&staircase(&values), BLUE, 2);
    marks.extend(dots(&values, reconstructed));
    Ok(Picture {
        title: format!("{title}: {column} for {}", moment(seconds(time))),
        note: note(values.len() - 1, reconstructed),
        x: time_axis("as_of, UTC", values.iter()),
        y: value_axis(values.iter()),
        marks,
        legend: Vec::new(),
    })
}

/// Of the rising valid_times in a period, the only one, or else the one at its start.
fn meant_time(times: &[i64], period: Period, symbol: &str) -> Result<i64> {
    let start = period.start();
    let Some(&first) = times.first() else {
        return Err(not_found!(
            "{symbol:?} has no row at {start}; give one of its valid_times"
        ));
    };
    let has_several = times.last() != Some(&first);
    if has_several && first != start.nanos() {
        return Err(invalid!(
            "{symbol:?} has several rows in that period; name one, such as {}",
            Time::from_nanos(first)
        ));
    }
    Ok(first)
}

/// The corners of a line on which each value holds until the next.
fn staircase(values: &[Point]) -> Vec<Point> {
    let mut corners = Vec::new();
    for (at, value) in values.iter().enumerate() {
        corners.push(*value);
        if let Some(next) = values.get(at + 1) {
            corners.push(Point {
                x: next.x,
                y: value.y,
            });
        }
    }
    corners
}

/// A dot for each value, or a ring if its vintage is reconstructed.
fn dots(values: &[Point], reconstructed: &BooleanArray) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (row, &at) in values.iter().enumerate() {
        if !at.has_value() {
            continue;
        }
        if reconstructed.is_valid(row) && reconstructed.value(row) {
            marks.push(Mark::Ring { at, colour: INK });
        } else {
            marks.push(Mark::Dot { at, colour: INK });
        }
    }
    marks
}

fn note(revisions: usize, reconstructed: &BooleanArray) -> String {
    let plural = if revisions == 1 { "" } else { "s" };
    let mut note = format!("the first release and {revisions} revision{plural}");
    if reconstructed.true_count() > 0 {
        note.push_str("; a ring is a reconstructed vintage");
    }
    note
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_holds_until_the_next() {
        let first = Point { x: 0.0, y: 5.0 };
        let second = Point { x: 3.0, y: 7.0 };
        let corner = Point { x: 3.0, y: 5.0 };
        assert_eq!(staircase(&[first, second]), [first, corner, second]);
    }
}
