//! The revision triangle as a heat map: how far each value stood from its first release.

use arrow_array::RecordBatch;
use plotters::style::RGBColor;
use vintagedb::internals::{Asked, scan_one};
use vintagedb::{Library, ReadOptions, Result, Time};

use super::columns::{first_numeric, nanos, points, seconds, vintages};
use crate::axis::{Axis, moment};
use crate::picture::{LegendEntry, Mark, Picture, Point, blend, shortened};

/// The most squares along the as_ofs.
const MOST_COLUMNS: usize = 200;
/// The most squares along the valid_times.
const MOST_ROWS: usize = 130;
/// The most rows times as_ofs, all of which are in memory at once.
const MOST_CELLS: usize = 1 << 24;
const SHADES: f64 = 8.0;
const LOWER: RGBColor = RGBColor(30, 80, 170);
const UNREVISED: RGBColor = RGBColor(226, 224, 218);
const HIGHER: RGBColor = RGBColor(190, 50, 30);

pub(super) fn picture(
    library: &Library,
    symbol: &str,
    title: &str,
    options: &ReadOptions,
) -> Result<Picture> {
    let first = scan_one(library, symbol, Asked::FirstRelease, options)?;
    let column = first_numeric(library, first.schema(), symbol)?;
    let most_rows = MOST_CELLS / vintages(library, symbol, options)?.len().max(1);
    if first.count_up_to(most_rows + 1)? > most_rows {
        return Err(invalid!(
            "a triangle is drawn of up to {MOST_CELLS} cells, which here is {most_rows} rows; choose \
             a shorter range"
        ));
    }
    let triangle = library.triangle(symbol, &options.clone().columns([&column]))?;
    let times = nanos(&triangle, "valid_time")?;
    let as_ofs = as_of_names(&triangle);
    let map = HeatMap::new(revisions(&triangle, &as_ofs)?);

    let as_of_label = |at: usize| match as_ofs[at].parse::<Time>() {
        Ok(as_of) => label(as_of.nanos()),
        Err(_) => String::new(),
    };
    // The first valid_time is at the top.
    let time_label = |at: usize| label(times[times.len() - 1 - at]);
    Ok(Picture {
        title: format!("{title}: revisions of {column}"),
        note: format!(
            "each value less its first release; valid_times: {}, as_ofs: {}",
            times.len(),
            as_ofs.len()
        ),
        x: Axis::of_labels("as_of, UTC", as_ofs.len(), 5, as_of_label),
        y: Axis::of_labels("valid_time", times.len(), 10, time_label),
        marks: map.marks(),
        legend: map.legend(),
    })
}

fn label(nanos: i64) -> String {
    moment(seconds(nanos))
}

/// The names of a triangle's columns of values.
fn as_of_names(triangle: &RecordBatch) -> Vec<&str> {
    let names = triangle.schema_ref().fields().iter().map(|it| it.name());
    let is_time = |name: &&String| name.parse::<Time>().is_ok();
    names.filter(is_time).map(String::as_str).collect()
}

/// For each as_of and row, its value less the first that it had. It is NaN where there is none.
fn revisions(triangle: &RecordBatch, as_ofs: &[&str]) -> Result<Vec<Vec<f64>>> {
    let mut firsts = vec![f64::NAN; triangle.num_rows()];
    let mut all = Vec::with_capacity(as_ofs.len());
    for as_of in as_ofs {
        let revision = |(point, first): (Point, &mut f64)| {
            if first.is_nan() {
                *first = point.y;
            }
            point.y - *first
        };
        let values = points(triangle, "valid_time", as_of)?.into_iter();
        all.push(values.zip(&mut firsts).map(revision).collect());
    }
    Ok(all)
}

struct HeatMap {
    /// For each as_of, a revision for each row.
    cells: Vec<Vec<f64>>,
    /// The size of the largest, which gets the deepest shade.
    largest: f64,
}

impl HeatMap {
    fn new(cells: Vec<Vec<f64>>) -> Self {
        let largest = cells
            .iter()
            .flatten()
            .map(|it| it.abs())
            .fold(0.0, f64::max);
        Self { cells, largest }
    }

    /// Of several cells the largest revision shows, so that none is averaged away.
    fn colour<'a>(&self, cells: impl Iterator<Item = &'a f64>) -> Option<RGBColor> {
        let values = cells.filter(|it| !it.is_nan());
        let shown = values.max_by(|it, other| it.abs().total_cmp(&other.abs()))?;
        if *shown == 0.0 {
            return Some(UNREVISED);
        }
        let shade = (shown.abs() / self.largest * SHADES).ceil() / SHADES;
        let deepest = if *shown < 0.0 { LOWER } else { HIGHER };
        Some(blend(UNREVISED, deepest, shade))
    }

    /// One area for each stretch of a row of squares that has one colour.
    fn marks(&self) -> Vec<Mark> {
        let rows = self.cells.first().map_or(0, Vec::len);
        let height = rows.div_ceil(MOST_ROWS).max(1);
        let width = self.cells.len().div_ceil(MOST_COLUMNS).max(1);
        let mut marks = Vec::new();
        for top in (0..rows).step_by(height) {
            let bottom = rows.min(top + height);
            let colour = |as_ofs: &[Vec<f64>]| {
                self.colour(as_ofs.iter().flat_map(|cells| &cells[top..bottom]))
            };
            let colours: Vec<_> = self.cells.chunks(width).map(colour).collect();
            let corner = |column: usize, row: usize| Point {
                x: column.min(self.cells.len()) as f64,
                y: (rows - row) as f64,
            };
            let mut left = 0;
            for alike in colours.chunk_by(PartialEq::eq) {
                let right = left + alike.len() * width;
                let corners = [corner(left, top), corner(right, bottom)];
                marks.extend(alike[0].map(|colour| Mark::Area { corners, colour }));
                left = right;
            }
        }
        marks
    }

    fn legend(&self) -> Vec<LegendEntry> {
        let entry = |colour, label| LegendEntry { colour, label };
        let unrevised = entry(UNREVISED, "as first released".into());
        if self.largest == 0.0 {
            return vec![unrevised];
        }
        let places = (2.0 - self.largest.log10().floor()).clamp(0.0, 12.0) as usize;
        let size = shortened(&format!("{:.places$}", self.largest), 14);
        vec![
            entry(LOWER, format!("{size} lower")),
            unrevised,
            entry(HIGHER, format!("{size} higher")),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_square_shows_its_largest_revision_and_nothing_where_no_value_was_known() {
        let map = HeatMap::new(vec![vec![0.0, f64::NAN], vec![-4.0, 0.0]]);
        assert_eq!(map.colour([1.0, -4.0].iter()), Some(LOWER));
        assert_ne!(map.colour([1e-9].iter()), Some(UNREVISED));
        assert_eq!(map.marks().len(), 3);
    }
}
