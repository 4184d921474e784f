//! A symbol with keys: a line for each combination of them.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use vintagedb::internals::{Remedy, Scan, with_remedies};
use vintagedb::{Library, ReadOptions, Result, Where};

use super::columns::{first_numeric, only, points};
use crate::lines::{COLOURS, Thinning, named_lines, time_axis, value_axis};
use crate::picture::{Picture, Point};

/// How many rows of a scan have each combination of keys, by the keys' values as text.
pub(super) struct Combinations<'a> {
    keys: &'a [String],
    rows: BTreeMap<Vec<String>, usize>,
}

/// The combination in each row.
fn of_each_row(keys: &[String], batch: &RecordBatch) -> Result<Vec<Vec<String>>> {
    let mut rows = vec![Vec::new(); batch.num_rows()];
    for column in keys.iter().filter_map(|key| batch.column_by_name(key)) {
        let formatter = ArrayFormatter::try_new(column, &FormatOptions::new())?;
        for (row, values) in rows.iter_mut().enumerate() {
            values.push(formatter.value(row).to_string());
        }
    }
    Ok(rows)
}

impl<'a> Combinations<'a> {
    pub fn of(library: &'a Library, scan: &Scan) -> Result<Self> {
        let keys = library.keys();
        let mut rows = BTreeMap::new();
        for batch in only(scan, keys.iter().map(String::as_str))? {
            for values in of_each_row(keys, &batch?)? {
                *rows.entry(values).or_default() += 1;
            }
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
        let error = invalid!(
            "{symbol:?} has {} combinations of keys here, and this picture shows {most}; choose with where, such as {}",
            self.rows.len(),
            example.join(" and ")
        );
        Err(with_remedies(error, &[Remedy::Where]))
    }

    /// A line for each, from the scan that they were found in.
    pub fn picture(&self, library: &Library, symbol: &str, scan: &Scan) -> Result<Picture> {
        self.check_at_most(COLOURS.len(), symbol)?;
        let column = first_numeric(library, scan.schema(), symbol)?;
        let lines = self.lines(scan, &column)?;
        let (marks, legend) = named_lines(self.rows.keys().map(|values| values.join("/")), &lines);
        Ok(Picture {
            title: format!("{symbol}: {column}"),
            note: format!(
                "by {}; choose one to see its earlier vintages",
                self.keys.join("/")
            ),
            x: time_axis("valid_time, UTC", lines.iter().flatten()),
            y: value_axis(lines.iter().flatten()),
            marks,
            legend,
        })
    }

    fn lines(&self, scan: &Scan, column: &str) -> Result<Vec<Vec<Point>>> {
        let thinnings = self
            .rows
            .iter()
            .map(|(values, rows)| (values, Thinning::new(*rows)));
        let mut lines = BTreeMap::from_iter(thinnings);
        let keys = self.keys.iter().map(String::as_str);
        for batch in only(scan, keys.chain(["valid_time", column]))? {
            let batch = batch?;
            let points = points(&batch, "valid_time", column)?;
            for (values, point) in of_each_row(self.keys, &batch)?.iter().zip(points) {
                if let Some(line) = lines.get_mut(values) {
                    line.add(point);
                }
            }
        }
        Ok(lines.into_values().map(Thinning::finish).collect())
    }
}
