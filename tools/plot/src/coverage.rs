//! Where a panel has values, as a heat map.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use arrow_cast::display::array_value_to_string;
use arrow_schema::DataType;
use plotters::style::RGBColor;
use vintagedb::{Panel, PanelReadOptions, Result, Value};

use crate::axis::Axis;
use crate::picture::{INK, Mark, Picture, blend};

/// The most squares along the times and along the symbols.
const SQUARES: (usize, usize) = (200, 100);
const SHADES: f64 = 10.0;
/// Cells that are read at a time.
const READ_CELLS: usize = 1 << 24;
const EMPTY: RGBColor = RGBColor(250, 228, 190);

/// For each cell, whether it holds a value: not null, not NaN and not empty text.
fn presence(cells: &ArrayRef) -> Result<Vec<bool>> {
    if cells.data_type().is_floating() {
        let floats = arrow_cast::cast(cells, &DataType::Float64)?;
        return Ok(floats
            .as_primitive::<Float64Type>()
            .iter()
            .map(|cell| cell.is_some_and(|cell| !cell.is_nan()))
            .collect());
    }
    let (texts, nulls) = (cells.as_string_opt::<i32>(), cells.logical_nulls());
    let is_held = |at| {
        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(at)) && texts.is_none_or(|texts| !texts.value(at).is_empty())
    };
    Ok((0..cells.len()).map(is_held).collect())
}

/// The share of cells that hold a value, by time and symbol, in the first of the chosen variables that has both axes.
pub fn coverage(panel: &Panel, options: &PanelReadOptions) -> Result<Picture> {
    let info = panel.info(options)?;
    let (outline, mut options) = (&info.outline, options.clone());
    let variable = outline.variables.iter().find(|variable| variable.axes.has_time() && variable.axes.has_symbol());
    let name = &variable
        .ok_or_else(|| not_found!("panel {:?} has no variable by time and symbol at that moment", panel.name()))?
        .name;
    (options.variables, options.as_of) = (Some(vec![name.clone()]), options.as_of.or(Some(info.as_of)));
    let label = |labels: &ArrayRef, at| array_value_to_string(labels, at).unwrap_or_default();
    let (times, symbols) = (outline.time.labels.len(), outline.symbol.labels.len());
    let (wide, high) = (times.div_ceil(SQUARES.0).max(1), symbols.div_ceil(SQUARES.1).max(1));
    let mut squares = vec![vec![(0_usize, 0_usize); times.div_ceil(wide)]; symbols.div_ceil(high)];
    let step = (READ_CELLS / times.max(1)).max(1);
    for first in (0..symbols).step_by(step) {
        let chosen = first..symbols.min(first + step);
        options.symbols = Some(chosen.clone().map(|at| Value::from(label(&outline.symbol.labels, at))).collect());
        let cells = presence(&panel.read(&options)?.variables[0].values)?;
        for (time, row) in cells.chunks(chosen.len()).take(times).enumerate() {
            for (symbol, is_held) in chosen.clone().zip(row) {
                let square = &mut squares[symbol / high][time / wide];
                *square = (square.0 + usize::from(*is_held), square.1 + 1);
            }
        }
    }
    // A square with any gap is never drawn as full, nor one with any value as empty.
    let shade = |(held, all): &(usize, usize)| match (*held as f64 / *all as f64 * SHADES).round() {
        shade if (1..*all).contains(held) => shade.clamp(1.0, SHADES - 1.0) / SHADES,
        shade => shade / SHADES,
    };
    let mut marks = Vec::new();
    for (row, squares) in squares.iter().enumerate() {
        let (top, mut left) = (symbols as f64 - (row * high) as f64, 0.0);
        for alike in squares.chunk_by(|square, next| shade(square) == shade(next)) {
            let right = left + (alike.len() * wide) as f64;
            marks.push(Mark::Area((left, top), (right, top - high as f64), blend(EMPTY, INK, shade(&alike[0]))));
            left = right;
        }
    }
    let time = |at| label(&outline.time.labels, at).split("T00:00:00").next().unwrap_or_default().replace('T', " ");
    let held: usize = squares.iter().flatten().map(|square| square.0).sum();
    Ok(Picture {
        title: format!("{}: coverage of {name}", panel.name()),
        note: format!("{held} of {} cells hold a value; times: {times}, symbols: {symbols}", times * symbols),
        x: Axis::of_labels(&outline.time.name, times, 6, time),
        y: Axis::of_labels(&outline.symbol.name, symbols, 16, |at| label(&outline.symbol.labels, symbols - 1 - at)),
        marks,
        legend: [(0.0, "no values"), (0.5, "half"), (1.0, "all")]
            .map(|(share, words)| (blend(EMPTY, INK, share), words.into()))
            .into(),
    })
}
