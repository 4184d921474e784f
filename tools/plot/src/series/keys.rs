//! A symbol with keys: a line for each combination of them.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use plotters::style::RGBColor;
use vintagedb::{Library, ReadOptions, Result, Where};

use super::columns::{first_numeric, points};
use super::lines::{line, thinned, time_axis, value_axis};
use crate::picture::{LegendEntry, Picture, Point, shortened};

/// A picture has a line for at most this many combinations.
const COLOURS: [RGBColor; 6] = [
    RGBColor(20, 40, 80),
    RGBColor(70, 150, 215),
    RGBColor(230, 140, 30),
    RGBColor(40, 150, 100),
    RGBColor(200, 70, 90),
    RGBColor(130, 90, 180),
];

/// The rows of a result that have each combination of keys, by the keys' values as text.
pub(super) struct Combinations<'a> {
    keys: &'a [String],
    rows: BTreeMap<Vec<String>, Vec<usize>>,
}

impl<'a> Combinations<'a> {
    pub fn of(library: &'a Library, frame: &RecordBatch) -> Result<Self> {
        let keys = library.keys();
        let columns = keys.iter().filter_map(|key| frame.column_by_name(key));
        let formatters =
            columns.map(|column| ArrayFormatter::try_new(column, &FormatOptions::new()));
        let formatters = formatters.collect::<Result<Vec<_>, _>>()?;
        let mut rows = BTreeMap::<_, Vec<usize>>::new();
        for row in 0..frame.num_rows() {
            let values = formatters
                .iter()
                .map(|formatter| formatter.value(row).to_string());
            rows.entry(values.collect()).or_default().push(row);
        }
        Ok(Self { keys, rows })
    }

    pub fn are_several(&self) -> bool {
        self.rows.len() > 1
    }

    /// The options for the first alone, and what to call it.
    pub fn first(&self, symbol: &str, options: &ReadOptions) -> (String, ReadOptions) {
        let Some(values) = self.rows.keys().next() else {
            return (symbol.into(), options.clone());
        };
        let pairs = self.keys.iter().zip(values);
        let choice = pairs.fold(Where::new(), |choice, (key, value)| {
            choice.any_of(key, [value])
        });
        (
            format!("{symbol}/{}", values.join("/")),
            options.clone().where_keys(choice),
        )
    }

    /// Refuses more than this many.
    pub fn check_at_most(&self, most: usize, symbol: &str) -> Result<()> {
        let Some(first) = self.rows.keys().next().filter(|_| self.rows.len() > most) else {
            return Ok(());
        };
        let example: Vec<String> = self
            .keys
            .iter()
            .zip(first)
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        Err(invalid!(
            "{symbol:?} has {} combinations of keys here, and this picture shows {most}; choose with where, such as {}",
            self.rows.len(),
            example.join(" and ")
        ))
    }

    /// A line for each, from the frame that they were found in.
    pub fn picture(&self, library: &Library, symbol: &str, frame: &RecordBatch) -> Result<Picture> {
        self.check_at_most(COLOURS.len(), symbol)?;
        let column = first_numeric(library, frame, symbol)?;
        let all = points(frame, "valid_time", &column)?;
        let mut marks = Vec::new();
        let mut legend = Vec::new();
        for ((values, rows), colour) in self.rows.iter().zip(COLOURS) {
            let own: Vec<Point> = rows.iter().map(|row| all[*row]).collect();
            marks.extend(line(&thinned(own), colour, 2));
            legend.push(LegendEntry {
                colour,
                label: shortened(&values.join("/"), 72 / self.rows.len()),
            });
        }
        Ok(Picture {
            title: format!("{}: {column}", shortened(symbol, 40)),
            note: format!(
                "by {}; choose one to see its earlier vintages",
                shortened(&self.keys.join("/"), 40)
            ),
            x: time_axis("valid_time, UTC", all.iter()),
            y: value_axis(all.iter()),
            marks,
            legend,
        })
    }
}
