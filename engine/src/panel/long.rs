//! Between a dataset and a long frame: a row for each time and symbol.

use std::collections::HashMap;

use arrow_array::{Array, ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use arrow_select::take::take;

use super::clock;
use super::dataset::{Axes, Dataset};
use super::labels::{AxisLabels, Label, symbol_labels, time_labels, time_value};
use super::options::PanelOptions;
use crate::Result;
use crate::columns::BatchBuilder;
use crate::error::some_of;
use crate::time::Schedule;

/// A long frame may be sparse, but its dataset is dense. This many cells take a gigabyte in each
/// variable.
const MOST_CELLS: usize = 1 << 27;

/// Which row of a long frame gives each label and each cell of its dataset.
struct SourceRows {
    times: UInt32Array,
    symbols: UInt32Array,
    cells: UInt32Array,
}

impl SourceRows {
    /// Takes the time and the symbol of each row.
    fn find(time: &AxisLabels<i64>, symbols: &[Label]) -> Result<Self> {
        let times = &time.labels;
        let mut time_rows: Vec<u32> = (0..times.len() as u32).collect();
        time_rows.sort_by_key(|row| times[*row as usize]);
        time_rows.dedup_by_key(|row| times[*row as usize]);

        let mut columns = HashMap::new();
        let mut symbol_rows = Vec::new();
        for (row, symbol) in symbols.iter().enumerate() {
            let column = *columns.entry(symbol).or_insert(symbol_rows.len());
            if column == symbol_rows.len() {
                symbol_rows.push(row as u32);
            }
        }

        let width = symbol_rows.len();
        check_dense_enough(times.len(), time_rows.len(), width)?;
        let mut cell_rows = vec![None; time_rows.len() * width];
        for (row, (label, symbol)) in times.iter().zip(symbols).enumerate() {
            let down = time_rows.partition_point(|other| times[*other as usize] < *label);
            let cell = &mut cell_rows[down * width + columns[symbol]];
            if cell.replace(row as u32).is_some() {
                let time = time_value(&time.field, *label);
                let error = invalid!(
                    "{symbol:?} at {time} has a row already, and a cell holds one value; reduce its rows to one"
                );
                return Err(error.at_row(row));
            }
        }
        Ok(Self {
            times: time_rows.into(),
            symbols: symbol_rows.into(),
            cells: cell_rows.into(),
        })
    }
}

fn check_dense_enough(rows: usize, times: usize, symbols: usize) -> Result<()> {
    if times * symbols <= MOST_CELLS.max(4 * rows) {
        return Ok(());
    }
    Err(invalid!(
        "{rows} rows would spread over {times} times x {symbols} symbols; check the two columns, \
         or write it in windows"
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
        let time_array = column_named(frame, time_column)?;
        let symbol_array = column_named(frame, symbol_column)?;
        let time = time_labels(time_array, time_column)?;
        let symbol = symbol_labels(symbol_array, symbol_column)?;
        let rows = SourceRows::find(&time, &symbol.labels)?;

        let times = take(time_array, &rows.times, None)?;
        let symbols = take(symbol_array, &rows.symbols, None)?;
        let mut dataset = Self::new(times, symbols);
        dataset.time.name = time_column.into();
        dataset.symbol.name = symbol_column.into();
        dataset.is_long = true;
        for (field, array) in frame.schema_ref().fields().iter().zip(frame.columns()) {
            let name = field.name();
            if name != time_column && name != symbol_column {
                dataset = dataset.with(name, Axes::Both, take(array, &rows.cells, None)?);
            }
        }
        Ok(dataset)
    }

    /// A row for each time and symbol, time by time: the two labels, then the variables.
    pub fn to_long(&self) -> Result<RecordBatch> {
        let times = self.spread(&self.time.labels, Axes::Time)?;
        let symbols = self.spread(&self.symbol.labels, Axes::Symbol)?;
        let mut batch = BatchBuilder::default()
            .with(&self.time.name, times)
            .with(&self.symbol.name, symbols);
        for variable in &self.variables {
            let values = self.spread(&variable.values, variable.axes)?;
            batch = batch.with(&variable.name, values);
        }
        batch.finish()
    }

    /// Repeats values along the axes that they lack.
    fn spread(&self, values: &ArrayRef, axes: Axes) -> Result<ArrayRef> {
        let times = self.time.labels.len();
        let symbols = self.symbol.labels.len();
        let extent = axes.extent(times, symbols);
        if values.len() != extent.cells() {
            return Err(invalid!(
                "a variable on {axes} needs {} values, not {}",
                extent.cells(),
                values.len()
            ));
        }
        if axes == Axes::Both {
            return Ok(values.clone());
        }
        let picks_at = |time| (0..symbols).map(move |symbol| extent.cell_at(time, symbol) as u64);
        let picks = UInt64Array::from_iter_values((0..times).flat_map(picks_at));
        Ok(take(values, &picks, None)?)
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
        let symbols: Vec<Label> = symbols.iter().copied().map(Label::from).collect();
        SourceRows::find(&time, &symbols)
    }

    #[test]
    fn times_are_sorted_and_symbols_keep_their_first_order() {
        let rows = source_rows(vec![2, 1, 2], &["b", "a", "a"]).unwrap();
        assert_eq!(rows.times, UInt32Array::from(vec![1, 0]));
        assert_eq!(rows.symbols, UInt32Array::from(vec![0, 1]));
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
