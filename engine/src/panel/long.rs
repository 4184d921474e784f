//! Between a dataset and a long frame: a row for each time and symbol.

use std::collections::HashMap;

use arrow_array::{Array, ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use arrow_select::take::take;

use super::labels::{symbol_labels, time_labels, time_value};
use super::{Axes, Dataset};
use crate::Result;
use crate::columns::Table;
use crate::error::some_of;

/// A long frame may be sparse, but its dataset is dense. This many cells take a gigabyte in each variable.
const MOST_CELLS: usize = 1 << 27;

impl Dataset {
    /// Spreads a long frame over its sorted times, and its symbols in the order in which they first
    /// appear. Each other column becomes a variable on both axes; a cell without a row is null.
    pub fn from_long(frame: &RecordBatch, time_column: &str, symbol_column: &str) -> Result<Self> {
        let names = || frame.schema_ref().fields().iter().map(|field| field.name());
        let column = |name: &str| {
            frame.column_by_name(name).ok_or_else(|| {
                invalid!(
                    "there is no column {name:?}; the columns are {}",
                    some_of(names().map(|name| format!("{name:?}")))
                )
            })
        };
        let (time_array, symbol_array) = (column(time_column)?, column(symbol_column)?);
        let ((ty, times), (_, symbols)) =
            (time_labels(time_array, time_column)?, symbol_labels(symbol_array, symbol_column)?);
        let mut time_rows: Vec<u32> = (0..times.len() as u32).collect();
        time_rows.sort_by_key(|row| times[*row as usize]);
        time_rows.dedup_by_key(|row| times[*row as usize]);
        let (mut positions, mut symbol_rows) = (HashMap::new(), Vec::new());
        for (label, row) in symbols.iter().zip(0_u32..) {
            positions.entry(label).or_insert_with(|| {
                symbol_rows.push(row);
                symbol_rows.len() - 1
            });
        }
        let (height, width) = (time_rows.len(), symbol_rows.len());
        if height * width > MOST_CELLS.max(4 * times.len()) {
            return Err(invalid!(
                "{} rows would spread over {height} times x {width} symbols; check the two columns, or write it in windows",
                times.len()
            ));
        }
        let mut rows = vec![None; height * width];
        for ((time, symbol), row) in times.iter().zip(&symbols).zip(0_u32..) {
            let down = time_rows.partition_point(|other| times[*other as usize] < *time);
            if rows[down * width + positions[symbol]].replace(row).is_some() {
                let time = time_value(&vintagedb_format::Field { name: String::new(), ty }, *time);
                return Err(invalid!("{symbol:?} at {time} has a row already, and a cell holds one value; drop one")
                    .at_row(row as usize));
            }
        }
        let pick = |array: &ArrayRef, rows: &UInt32Array| take(array, rows, None);
        let mut dataset = Self::new(pick(time_array, &time_rows.into())?, pick(symbol_array, &symbol_rows.into())?);
        (dataset.time.name, dataset.symbol.name, dataset.is_long) = (time_column.into(), symbol_column.into(), true);
        let rows = UInt32Array::from(rows);
        let mut others =
            names().zip(frame.columns()).filter(|(name, _)| *name != time_column && *name != symbol_column);
        others.try_fold(dataset, |dataset, (name, array)| Ok(dataset.with(name, Axes::Both, pick(array, &rows)?)))
    }

    /// A row for each time and symbol, time by time: the two labels, then the variables.
    pub fn to_long(&self) -> Result<RecordBatch> {
        let (height, width) = (self.time.labels.len(), self.symbol.labels.len());
        let spread = |values: &ArrayRef, axes: Axes| {
            let (rows, columns) = axes.shape(height, width);
            if values.len() != rows * columns {
                return Err(invalid!("a variable on {axes} needs {} values, not {}", rows * columns, values.len()));
            }
            let picks = || {
                (0..height)
                    .flat_map(|row| (0..width).map(move |column| (row % rows * columns + column % columns) as u64))
            };
            Ok(if axes == Axes::Both {
                values.clone()
            } else {
                take(values, &UInt64Array::from_iter_values(picks()), None)?
            })
        };
        let labels =
            [(&self.time.name, &self.time.labels, Axes::Time), (&self.symbol.name, &self.symbol.labels, Axes::Symbol)];
        let mut all = labels
            .into_iter()
            .chain(self.variables.iter().map(|variable| (&variable.name, &variable.values, variable.axes)));
        all.try_fold(Table::default(), |table, (name, values, axes)| {
            spread(values, axes).map(|array| table.with(name, array))
        })?
        .finish()
    }
}
