//! Where a panel has values, as a heat map.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType;
use plotters::style::RGBColor;
use vintagedb::{Dataset, Panel, PanelReadOptions, Result, Value, Variable};

use crate::axis::Axis;
use crate::picture::{INK, LegendEntry, Mark, Picture, Point, blend};

/// The most squares along the times.
const MOST_COLUMNS: usize = 200;
/// The most squares along the symbols.
const MOST_ROWS: usize = 100;
const SHADES: f64 = 10.0;
/// Cells that are read at a time.
const READ_CELLS: usize = 1 << 24;
const EMPTY: RGBColor = RGBColor(250, 228, 190);

/// The share of cells that hold a value, by time and symbol, in the first of the chosen variables
/// that has both axes. A time and symbol have a cell for each chosen label of its further axes.
pub fn coverage(panel: &Panel, options: &PanelReadOptions) -> Result<Picture> {
    let info = panel.info(options)?;
    let outline = &info.outline;
    let Some(variable) = outline
        .variables
        .iter()
        .find(|variable| has_both_axes(variable))
    else {
        let among = match &options.variables {
            Some(chosen) => format!(" among {chosen:?}"),
            None => String::new(),
        };
        return Err(not_found!(
            "panel {:?} has no variable by time and symbol{among} at that moment; choose one that lies on {:?} and {:?}",
            panel.name(),
            outline.time.name,
            outline.symbol.name
        ));
    };
    let mut options = options.clone();
    options.variables = Some(vec![variable.name.clone()]);
    options.as_of = options.as_of.or(Some(info.as_of));
    let map = HeatMap::read(panel, &panel.info(&options)?.outline, options)?;

    let HeatMap { times, symbols, .. } = map;
    let cells: usize = map.rows.iter().flatten().map(|square| square.all).sum();
    let time_label = |at| time_label(&outline.time.labels, at);
    // The first symbol is at the top.
    let symbol_label = |at| label(&outline.symbol.labels, symbols - 1 - at);
    Ok(Picture {
        title: format!("{}: coverage of {}", panel.name(), variable.name),
        note: format!(
            "{} of {cells} cells hold a value; times: {times}, symbols: {symbols}",
            map.held(),
        ),
        x: Axis::of_labels(&outline.time.name, times, 6, time_label),
        y: Axis::of_labels(&outline.symbol.name, symbols, 16, symbol_label),
        marks: map.marks(),
        legend: legend(),
    })
}

fn has_both_axes(variable: &Variable) -> bool {
    variable.axes.has_time() && variable.axes.has_symbol()
}

fn label(labels: &ArrayRef, at: usize) -> String {
    array_value_to_string(labels, at).unwrap_or_default()
}

/// Midnight is written as its date.
fn time_label(labels: &ArrayRef, at: usize) -> String {
    let whole = label(labels, at);
    let short = whole.split("T00:00:00").next().unwrap_or_default();
    short.replace('T', " ")
}

fn legend() -> Vec<LegendEntry> {
    let entry = |share, label: &str| LegendEntry {
        colour: blend(EMPTY, INK, share),
        label: label.into(),
    };
    vec![
        entry(0.0, "no values"),
        entry(0.5, "half"),
        entry(1.0, "all"),
    ]
}

/// For each cell, whether it holds a value: not null, not NaN and not empty text.
fn presence(cells: &ArrayRef) -> Result<Vec<bool>> {
    if cells.data_type().is_floating() {
        let floats = arrow_cast::cast(cells, &DataType::Float64)?;
        let is_held = |cell: Option<f64>| cell.is_some_and(|cell| !cell.is_nan());
        return Ok(floats
            .as_primitive::<Float64Type>()
            .iter()
            .map(is_held)
            .collect());
    }
    let texts = cells.as_string_opt::<i32>();
    let nulls = cells.logical_nulls();
    let is_null = |at| nulls.as_ref().is_some_and(|nulls| nulls.is_null(at));
    let is_empty = |at| texts.is_some_and(|texts| texts.value(at).is_empty());
    Ok((0..cells.len())
        .map(|at| !is_null(at) && !is_empty(at))
        .collect())
}

/// The cells that one square of the map stands for.
#[derive(Clone, Copy, Default)]
struct Square {
    held: usize,
    all: usize,
}

impl Square {
    /// From 0 for empty to 1 for full. A square with any gap is never drawn as full, nor one with
    /// any value as empty.
    fn shade(&self) -> f64 {
        let mut shade = (self.held as f64 / self.all as f64 * SHADES).round();
        if 0 < self.held && self.held < self.all {
            shade = shade.clamp(1.0, SHADES - 1.0);
        }
        shade / SHADES
    }
}

struct HeatMap {
    times: usize,
    symbols: usize,
    times_per_square: usize,
    symbols_per_square: usize,
    /// Symbols run down, and times across.
    rows: Vec<Vec<Square>>,
}

impl HeatMap {
    fn new(times: usize, symbols: usize) -> Self {
        let times_per_square = times.div_ceil(MOST_COLUMNS).max(1);
        let symbols_per_square = symbols.div_ceil(MOST_ROWS).max(1);
        let row = vec![Square::default(); times.div_ceil(times_per_square)];
        let rows = vec![row; symbols.div_ceil(symbols_per_square)];
        Self {
            times,
            symbols,
            times_per_square,
            symbols_per_square,
            rows,
        }
    }

    /// Counts the cells of the one variable that the options name, some symbols at a time.
    fn read(panel: &Panel, outline: &Dataset, mut options: PanelReadOptions) -> Result<Self> {
        let times = outline.time.labels.len();
        let symbols = outline.symbol.labels.len();
        let symbol_at = |at| Value::from(label(&outline.symbol.labels, at));
        let rows_per_time: usize = outline
            .further
            .iter()
            .map(|axis| axis.labels.len())
            .product();
        let symbols_per_read = (READ_CELLS / (times * rows_per_time).max(1)).max(1);
        options
            .select
            .iter_mut()
            .for_each(|select| select.retain(|(axis, _)| *axis != outline.symbol.name));
        let mut map = Self::new(times, symbols);
        for first in (0..symbols).step_by(symbols_per_read) {
            let chosen = first..symbols.min(first + symbols_per_read);
            options.symbols = Some(chosen.clone().map(symbol_at).collect());
            let cells = presence(&panel.read(&options)?.variables[0].values)?;
            for (at, row) in cells.chunks(chosen.len()).enumerate() {
                for (symbol, is_held) in chosen.clone().zip(row) {
                    let square = map.square(at / rows_per_time, symbol);
                    square.held += usize::from(*is_held);
                    square.all += 1;
                }
            }
        }
        Ok(map)
    }

    fn square(&mut self, time: usize, symbol: usize) -> &mut Square {
        &mut self.rows[symbol / self.symbols_per_square][time / self.times_per_square]
    }

    /// The number of cells that hold a value.
    fn held(&self) -> usize {
        self.rows.iter().flatten().map(|square| square.held).sum()
    }

    /// One area for each stretch of a row that has one shade.
    fn marks(&self) -> Vec<Mark> {
        let mut marks = Vec::new();
        for (row, squares) in self.rows.iter().enumerate() {
            let top = self.symbols as f64 - (row * self.symbols_per_square) as f64;
            let bottom = top - self.symbols_per_square as f64;
            let mut left = 0.0;
            for alike in squares.chunk_by(|square, next| square.shade() == next.shade()) {
                let right = left + (alike.len() * self.times_per_square) as f64;
                marks.push(Mark::Area {
                    corners: [
                        Point { x: left, y: top },
                        Point {
                            x: right,
                            y: bottom,
                        },
                    ],
                    colour: blend(EMPTY, INK, alike[0].shade()),
                });
                left = right;
            }
        }
        marks
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{Float64Array, StringArray};

    use super::*;

    #[test]
    fn only_an_empty_or_a_full_square_gets_the_shade_at_an_end() {
        let shades = [0, 1, 500, 999, 1000].map(|held| Square { held, all: 1000 }.shade());
        assert_eq!(shades, [0.0, 0.1, 0.5, 0.9, 1.0]);
    }

    #[test]
    fn null_nan_and_empty_text_are_no_values() {
        let floats: ArrayRef = Arc::new(Float64Array::from(vec![Some(0.0), Some(f64::NAN), None]));
        let texts: ArrayRef = Arc::new(StringArray::from(vec![Some("a"), Some(""), None]));
        assert_eq!(presence(&floats).unwrap(), [true, false, false]);
        assert_eq!(presence(&texts).unwrap(), [true, false, false]);
    }
}
