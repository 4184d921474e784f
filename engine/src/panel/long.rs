//! Between a dataset and a long frame: a row for each combination of labels.

use std::collections::HashMap;

use arrow_array::{Array, ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use arrow_select::take::take;

use super::dataset::{Axes, Dataset, Variable};
use super::labels::{AxisLabels, axis_labels, quoted, time_labels, time_value};
use super::options::PanelOptions;
use super::spelling::Label;
use super::{clock, combinations};
use crate::Result;
use crate::columns::BatchBuilder;
use crate::error::Remedy;
use crate::error::some_of;
use crate::time::Schedule;

/// A long frame may be sparse, but its dataset is dense. This many cells take a gigabyte in each
/// variable.
const MOST_CELLS: usize = 1 << 27;

/// One axis, as the rows of a long frame make it.
struct RowsAlong {
    /// For each label, a row that has it.
    sources: UInt32Array,
    /// For each row, the position of its label.
    positions: Vec<u32>,
}

impl RowsAlong {
    fn rising(times: &[i64]) -> Self {
        let mut sources: Vec<u32> = (0..times.len() as u32).collect();
        sources.sort_by_key(|row| times[*row as usize]);
        sources.dedup_by_key(|row| times[*row as usize]);
        let position =
            |time: &i64| sources.partition_point(|row| times[*row as usize] < *time) as u32;
        Self {
            positions: times.iter().map(position).collect(),
            sources: sources.into(),
        }
    }

    fn as_first_seen(labels: &[Label]) -> Self {
        let mut seen = HashMap::new();
        let mut sources = Vec::new();
        let mut positions = Vec::with_capacity(labels.len());
        for (label, row) in labels.iter().zip(0..) {
            let position = *seen.entry(label).or_insert(sources.len());
            if position == sources.len() {
                sources.push(row);
            }
            positions.push(position as u32);
        }
        Self {
            sources: sources.into(),
            positions,
        }
    }
}

/// Which row of a long frame gives each label and each cell of its dataset.
struct SourceRows {
    /// In the order in which the cells run.
    axes: Vec<RowsAlong>,
    cells: UInt32Array,
}

impl SourceRows {
    /// Takes the time of each row, and its label on each other axis.
    fn find(time: &AxisLabels<i64>, across: &[AxisLabels<Label>]) -> Result<Self> {
        let mut axes = vec![RowsAlong::rising(&time.labels)];
        axes.extend(
            across
                .iter()
                .map(|axis| RowsAlong::as_first_seen(&axis.labels)),
        );
        let lengths: Vec<usize> = axes.iter().map(|axis| axis.sources.len()).collect();
        let rows = time.labels.len();
        let mut cells = vec![None; dense_cells(rows, &lengths)?];
        for row in 0..rows {
            let place =
                |cell, axis: &RowsAlong| cell * axis.sources.len() + axis.positions[row] as usize;
            if cells[axes.iter().fold(0, place)]
                .replace(row as u32)
                .is_some()
            {
                let labels = quoted(across.iter().rev().map(|axis| &axis.labels[row]));
                let time = time_value(&time.field, time.labels[row]);
                let error = invalid!(
                    "{labels} at {time} has a row already, and a cell holds one value; reduce its rows to \
                     one, or make the column that tells them apart a further axis, with further_dims in Python"
                );
                return Err(error.at_row(row).with_remedies(&[Remedy::FurtherAxis]));
            }
        }
        Ok(Self {
            axes,
            cells: cells.into(),
        })
    }
}

/// The cells on axes of these lengths, the first of which is time, unless the rows fill too few.
fn dense_cells(rows: usize, lengths: &[usize]) -> Result<usize> {
    let cells = combinations::count(lengths.iter().copied());
    if cells <= MOST_CELLS.max(4 * rows) {
        return Ok(cells);
    }
    let others: Vec<String> = lengths[1..].iter().map(usize::to_string).collect();
    Err(invalid!(
        "{rows} rows would spread over {} times x {} labels; check the columns of the axes, or write it in windows",
        lengths[0],
        others.join(" x ")
    ))
}

fn column_named<'a>(frame: &'a RecordBatch, name: &str) -> Result<&'a ArrayRef> {
    if let Some(column) = frame.column_by_name(name) {
        return Ok(column);
    }
    let fields = frame.schema_ref().fields();
    let names = some_of(fields.iter().map(|field| format!("{:?}", field.name())));
    Err(invalid!(
        "there is no column {name:?}; the columns are {names}"
    ))
}

impl Dataset {
    /// Spreads a long frame over its sorted times, and its symbols in the order in which they first
    /// appear. Each other column becomes a variable on both axes; a cell without a row is null.
    pub fn from_long(frame: &RecordBatch, time_column: &str, symbol_column: &str) -> Result<Self> {
        Self::from_long_on(frame, time_column, symbol_column, &[])
    }

    /// The same with a further axis for each of these columns, on which every variable lies too.
    pub fn from_long_on(
        frame: &RecordBatch,
        time_column: &str,
        symbol_column: &str,
        further_columns: &[&str],
    ) -> Result<Self> {
        let names = [&[time_column], further_columns, &[symbol_column]].concat();
        let arrays = names
            .iter()
            .map(|name| column_named(frame, name))
            .collect::<Result<Vec<_>>>()?;
        let time = time_labels(arrays[0], time_column)?;
        let across = (1..names.len()).map(|at| axis_labels(arrays[at], names[at]));
        let rows = SourceRows::find(&time, &across.collect::<Result<Vec<_>>>()?)?;

        let labels = |at: usize| take(arrays[at], &rows.axes[at].sources, None);
        let mut dataset = Self::new(labels(0)?, labels(names.len() - 1)?);
        dataset.time.name = time_column.into();
        dataset.symbol.name = symbol_column.into();
        dataset.is_long = true;
        for (name, at) in further_columns.iter().zip(1..) {
            dataset = dataset.with_axis(*name, labels(at)?);
        }
        for (field, array) in frame.schema_ref().fields().iter().zip(frame.columns()) {
            if !names.contains(&field.name().as_str()) {
                let variable =
                    Variable::new(field.name(), Axes::Both, take(array, &rows.cells, None)?);
                dataset
                    .variables
                    .push(variable.on(further_columns.iter().copied()));
            }
        }
        Ok(dataset)
    }

    /// A row for each time, symbol and label of each further axis, in that order: the labels, then
    /// the variables.
    pub fn to_long(&self) -> Result<RecordBatch> {
        let mut batch = BatchBuilder::default();
        for (at, axis) in self.axes().into_iter().enumerate() {
            batch = batch.with(&axis.name, self.spread(&axis.labels, &[at])?);
        }
        for variable in &self.variables {
            let values = self.spread(&variable.values, &self.axes_of(variable)?)?;
            batch = batch.with(&variable.name, values);
        }
        batch.finish()
    }

    /// Values on the axes of these numbers, with one for each long row.
    fn spread(&self, values: &ArrayRef, own: &[usize]) -> Result<ArrayRef> {
        let axes = self.axes();
        let all: Vec<usize> = (0..axes.len()).collect();
        if own == all {
            return Ok(values.clone());
        }
        let picks = combinations::cells_over(own, &all, |at| axes[at].labels.len())?;
        let picks: Vec<u64> = picks.into_iter().map(|pick| pick as u64).collect();
        Ok(take(values, &UInt64Array::from(picks), None)?)
    }
}

/// The dataset that a pivot stores, with its times in the zone that the options ask for.
pub(crate) fn pivoted(
    long: &RecordBatch,
    time_column: &str,
    symbol_column: &str,
    options: &PanelOptions,
    schedule: Option<&Schedule>,
) -> Result<Dataset> {
    let mut dataset = Dataset::from_long(long, time_column, symbol_column)?;
    if let Some(schedule) = schedule {
        let times = time_labels(&dataset.time.labels, time_column)?.labels;
        dataset.known_from = Some(times.iter().map(|time| schedule.at(*time)).collect());
    }
    let axis = &mut dataset.time;
    axis.name = "timestamp".into();
    if let Some(zone) = &options.tz {
        axis.labels = clock::in_zone(&axis.labels, &axis.name, zone)?;
    }
    if options.zoneless {
        axis.labels = clock::zoneless(&axis.labels, &axis.name)?;
        clock::check_rising(&axis.labels, &axis.name)?;
    }
    Ok(dataset)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn source_rows(times: Vec<i64>, symbols: &[&str]) -> Result<SourceRows> {
        let time = time_labels(&arrow_array::Int64Array::from(times), "time")?;
        let symbol = axis_labels(&arrow_array::StringArray::from(symbols.to_vec()), "symbol")?;
        SourceRows::find(&time, &[symbol])
    }

    #[test]
    fn times_are_sorted_and_symbols_keep_their_first_order() {
        let rows = source_rows(vec![2, 1, 2], &["b", "a", "a"]).unwrap();
        assert_eq!(rows.axes[0].sources, UInt32Array::from(vec![1, 0]));
        assert_eq!(rows.axes[1].sources, UInt32Array::from(vec![0, 1]));
        assert_eq!(
            rows.cells,
            UInt32Array::from(vec![None, Some(1), Some(0), Some(2)])
        );
    }

    #[test]
    fn the_second_row_for_a_cell_is_refused() {
        let error = source_rows(vec![1, 2, 1], &["a", "a", "a"]).err().unwrap();
        assert_eq!(error.row(), Some(2));
    }
}
