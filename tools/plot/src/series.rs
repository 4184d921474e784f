//! The two pictures of a series: its vintages fanned out, and one period's value by as_of.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, TimestampNanosecondType};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;
use plotters::style::RGBColor;
use vintagedb::{Library, Mode, Period, ReadOptions, Result, Time};

use crate::axis::{Axis, moment};
use crate::picture::{INK, Mark, Picture, Point, blend, shortened};

/// The most earlier vintages that a fan shows.
const MOST_VINTAGES: usize = 40;
/// A longer line is cut into this many stretches, of which the highest and lowest points are drawn.
const STRETCHES: usize = 800;
const OLDEST: RGBColor = RGBColor(245, 185, 90);
const NEWEST: RGBColor = RGBColor(70, 150, 215);

fn nanos<'a>(frame: &'a RecordBatch, name: &str) -> Result<&'a [i64]> {
    Ok(frame.column(frame.schema_ref().index_of(name)?).as_primitive::<TimestampNanosecondType>().values())
}

fn seconds(nanos: i64) -> f64 {
    nanos.div_euclid(1000) as f64 / 1e6
}

/// The first column of numbers among those that were read.
fn plotted(frame: &RecordBatch, symbol: &str) -> Result<String> {
    let values = frame.schema_ref().fields().iter().skip(1).take_while(|field| field.name() != "as_of");
    let first = values.clone().find(|field| field.data_type().is_numeric()).map(|field| field.name().clone());
    first.ok_or_else(|| {
        let names: Vec<&String> = values.map(|field| field.name()).collect();
        invalid!("none of the columns {names:?} of {symbol:?} holds numbers; choose one that does")
    })
}

/// A column's values by a column of times. Where there is no finite number, the value is NaN.
fn points(frame: &RecordBatch, times: &str, column: &str) -> Result<Vec<Point>> {
    let values = arrow_cast::cast(frame.column(frame.schema_ref().index_of(column)?), &DataType::Float64)?;
    let values = values.as_primitive::<Float64Type>().iter().map(|value| value.filter(|value| value.is_finite()));
    Ok(nanos(frame, times)?
        .iter()
        .zip(values)
        .map(|(time, value)| (seconds(*time), value.unwrap_or(f64::NAN)))
        .collect())
}

fn thinned(points: Vec<Point>) -> Vec<Point> {
    if points.len() <= 2 * STRETCHES {
        return points;
    }
    let extremes = |stretch: &[Point]| {
        let held = || stretch.iter().copied().filter(|point| !point.1.is_nan());
        let by_value = |one: &Point, other: &Point| one.1.total_cmp(&other.1);
        let (low, high) =
            (held().min_by(by_value).unwrap_or(stretch[0]), held().max_by(by_value).unwrap_or(stretch[0]));
        if low.0 <= high.0 { [low, high] } else { [high, low] }
    };
    points.chunks(points.len().div_ceil(STRETCHES)).flat_map(extremes).collect()
}

/// A line that breaks where values are missing. A value that stands alone is a dot.
fn line(points: &[Point], colour: RGBColor, width: u32) -> impl Iterator<Item = Mark> {
    points.split(|point| point.1.is_nan()).filter(|run| !run.is_empty()).map(move |run| match run {
        [only] => Mark::Dot(*only, colour, true),
        _ => Mark::Line(run.into(), colour, width),
    })
}

fn axes<'a>(x: &str, y: &str, points: impl Iterator<Item = &'a Point> + Clone) -> (Axis, Axis) {
    let values = points.clone().map(|point| point.1).filter(|value| !value.is_nan());
    (Axis::of_times(x, points.map(|point| point.0)), Axis::of_numbers(y, values))
}

/// The as_of of the vintages that changed the chosen rows. Only a history tells those of a range, and those of bars.
fn vintages(library: &Library, symbol: &str, options: &ReadOptions) -> Result<Vec<i64>> {
    let (is_whole, mut listing) = (
        options.start.or(options.end).is_none() && library.mode() != Mode::Degenerate,
        options.clone().columns([""; 0]),
    );
    listing.ahead = None;
    let listed = if is_whole { library.vintages(symbol, &listing) } else { library.history(symbol, &listing) }?;
    let mut as_of = nanos(&listed, "as_of")?.to_vec();
    as_of.sort_unstable();
    as_of.dedup();
    Ok(as_of)
}

/// A series with its vintages, or one valid_time's revisions. It shows the first of the chosen columns that holds numbers.
pub fn series(library: &Library, symbol: &str, valid_time: Option<Period>, options: &ReadOptions) -> Result<Picture> {
    valid_time.map_or_else(|| fan(library, symbol, options), |period| revisions(library, symbol, period, options))
}

/// A series as it was known, with earlier vintages behind it.
fn fan(library: &Library, symbol: &str, options: &ReadOptions) -> Result<Picture> {
    let vintages = vintages(library, symbol, options)?;
    let (last, earlier) = vintages.split_last().map_or((None, &[][..]), |(last, earlier)| (Some(*last), earlier));
    let mut options = options.clone().provenance(false);
    options.as_of = last.map(Time::from_nanos).or(options.as_of);
    let known = library.read_as_of(symbol, &options)?;
    let column = plotted(&known, symbol)?;
    let (newest, options) = (thinned(points(&known, "valid_time", &column)?), options.columns([column.as_str()]));
    let count = earlier.len().min(MOST_VINTAGES);
    let read = |at: usize| {
        let as_of = earlier[at * (earlier.len() - 1) / (count - 1).max(1)];
        Ok(thinned(points(
            &library.read_as_of(symbol, &options.clone().as_of(Time::from_nanos(as_of)))?,
            "valid_time",
            &column,
        )?))
    };
    let behind = (0..count).map(read).collect::<Result<Vec<_>>>()?;
    let (x, y) = axes("valid_time, UTC", "", behind.iter().flatten().chain(&newest));
    let colour = |at: usize| blend(OLDEST, NEWEST, at as f64 / (count.max(2) - 1) as f64);
    let marks = behind
        .iter()
        .enumerate()
        .flat_map(|(at, points)| line(points, colour(at), 1))
        .chain(line(&newest, INK, 2))
        .collect();
    let ends = [(earlier.first(), colour(0)), (earlier.last().filter(|_| count > 1), NEWEST), (last.as_ref(), INK)];
    let legend =
        ends.into_iter().filter_map(|(as_of, colour)| Some((colour, format!("as of {}", moment(seconds(*as_of?))))));
    let note = match earlier.len() {
        _ if newest.is_empty() => "nothing was known of this range".into(),
        _ if newest.iter().all(|point| point.1.is_nan()) => "no row holds a value".into(),
        0 => "no earlier vintage".into(),
        1 => "with 1 earlier vintage behind it".into(),
        all => format!("with {count} of {all} earlier vintages behind it"),
    };
    Ok(Picture { title: format!("{}: {column}", shortened(symbol, 40)), note, x, y, marks, legend: legend.collect() })
}

/// The value of one valid_time, as each vintage changed it.
fn revisions(library: &Library, symbol: &str, period: Period, options: &ReadOptions) -> Result<Picture> {
    if options.start.or(options.end).is_some() {
        return Err(invalid!("a valid_time names the one period to draw; leave out the range"));
    }
    let history = library.history(symbol, &options.clone().start(period.start()).end(period.end()))?;
    let (column, times) = (plotted(&history, symbol)?, nanos(&history, "valid_time")?);
    let time = match times {
        [] => return Err(not_found!("{symbol:?} has no row at {}; give one of its valid_times", period.start())),
        [first, .., last] if first != last && *first != period.start().nanos() => {
            return Err(invalid!(
                "{symbol:?} has several rows in that period; name one, such as {}",
                Time::from_nanos(*first)
            ));
        }
        [first, ..] => *first,
    };
    let history = history.slice(0, times.partition_point(|other| *other == time));
    let (values, assumed) = (points(&history, "as_of", &column)?, history["vintage_reconstructed"].as_boolean());
    let steps: Vec<Point> =
        values.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1)]).chain(values.last().copied()).collect();
    let dots = values.iter().enumerate().filter(|(_, point)| !point.1.is_nan());
    let dots = dots.map(|(row, point)| Mark::Dot(*point, INK, !(assumed.is_valid(row) && assumed.value(row))));
    let (marks, (x, y)) = (line(&steps, NEWEST, 2).chain(dots).collect(), axes("as_of, UTC", "", values.iter()));
    let rings = if assumed.true_count() > 0 { "; a ring is a reconstructed vintage" } else { "" };
    let note = format!(
        "the first release and {} revision{}{rings}",
        values.len() - 1,
        if values.len() == 2 { "" } else { "s" }
    );
    Ok(Picture {
        title: format!("{}: {column} for {}", shortened(symbol, 30), moment(seconds(time))),
        note,
        x,
        y,
        marks,
        legend: Vec::new(),
    })
}
