//! A dataset from long files, which have a row for each time, symbol and label of any further axis.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, TimeUnit};
use vintagedb::internals::type_name;
use vintagedb::{Axis, Dataset, Result, Variable};

use crate::{Reading, Sheet, ValidTimes, position};

const USUAL_TIME: &str = "timestamp";

/// What the columns of long files are. Those that are not named are the panel's, or have the usual
/// names.
#[derive(Debug, Clone, Default)]
pub struct LongColumns {
    /// Or the columns of the times' parts, with commas between.
    pub time_column: Option<String>,
    pub symbol_column: Option<String>,
    /// Those whose values label further axes.
    pub axis_column: Vec<String>,
    /// With none, all are taken.
    pub variables: Vec<String>,
    /// The types of new variables, where their cells would suggest others.
    pub types: Vec<(String, DataType)>,
}

/// The type that a user calls so.
pub fn type_named(name: &str) -> Result<DataType> {
    use DataType::*;
    if name.eq_ignore_ascii_case("timestamp") {
        return Ok(Timestamp(TimeUnit::Nanosecond, Some("UTC".into())));
    }
    let types = [
        Float64, Float32, Int64, Int32, Int16, Int8, UInt64, UInt32, UInt16, UInt8, Utf8, Boolean,
    ];
    let found = (types.into_iter()).find(|ty| type_name(ty).eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        invalid!(
            "the type is one of float64, float32, int8 to int64, uint8 to uint64, bool, text and \
             timestamp"
        )
    })
}

impl LongColumns {
    /// Refuses a --type for a column that the sheet lacks.
    pub(super) fn check_types(&self, sheet: &Sheet) -> Result<()> {
        for (name, _) in &self.types {
            sheet.require(name, "--type")?;
        }
        Ok(())
    }

    fn stated_type(&self, column: &str) -> Option<&DataType> {
        let names = self.types.iter().map(|(name, _)| name.as_str());
        Some(&self.types[position(names, column)?].1)
    }

    /// The columns that --variables names, or else all.
    fn chosen(&self, sheet: &Sheet) -> Result<Vec<usize>> {
        if self.variables.is_empty() {
            return Ok((0..sheet.columns.len()).collect());
        }
        self.variables
            .iter()
            .map(|name| sheet.require(name, "--variables"))
            .collect()
    }
}

/// The rows of long files, with all that says how to read them.
pub(super) struct LongSheet<'a> {
    pub sheet: &'a Sheet,
    pub reading: &'a Reading,
    pub columns: &'a LongColumns,
    /// Whether the times were put together from parts.
    pub has_joined_times: bool,
    /// The outline of the panel that the rows are added to.
    pub held: Option<&'a Dataset>,
}

/// The time of each row.
struct TimedRows {
    /// Without a blank row for the hour that spring skips.
    sheet: Sheet,
    times: ArrayRef,
}

impl LongSheet<'_> {
    /// The dataset, and the rows that it was made of.
    pub fn dataset(&self) -> Result<(Dataset, RecordBatch)> {
        let symbol = self.symbol_column()?;
        let helpers = ValidTimes::new(self.reading).helpers(self.sheet)?;
        let mut taken: Vec<usize> = helpers.into_iter().flatten().collect();
        let further = self.further_columns()?;
        let across = [&[symbol], &further[..]].concat();
        taken.extend(&across);
        let time = self.time_column(&taken)?;
        taken.push(time);

        let TimedRows { sheet, times } = self.timed_rows(time, &across)?;
        let kept = LongSheet {
            sheet: &sheet,
            ..*self
        };
        let time_name = match sheet.columns[time].name.as_str() {
            _ if self.has_joined_times => self.held.map_or(USUAL_TIME, |held| &held.time.name),
            own => own,
        };
        let symbol_name = kept.axis_name(symbol);
        let further_names: Vec<&str> = further.iter().map(|at| kept.axis_name(*at)).collect();
        let mut columns = vec![(time_name, times), (symbol_name, kept.symbols(symbol)?)];
        for at in further {
            columns.push((kept.axis_name(at), kept.further_labels(at)?));
        }
        for at in self.columns.chosen(&sheet)? {
            if !taken.contains(&at) {
                columns.push((kept.variable_name(at), kept.cells(at)?));
            }
        }
        let rows = RecordBatch::try_from_iter(columns)?;
        let dataset = Dataset::from_long_on(&rows, time_name, symbol_name, &further_names);
        Ok((dataset.map_err(|it| sheet.blame(it.row(), it))?, rows))
    }

    /// The name, if the sheet has a column of it.
    fn present<'n>(&self, name: &'n str) -> Option<&'n str> {
        self.sheet.find(name).map(|_| name)
    }

    fn symbol_column(&self) -> Result<usize> {
        let given = self.columns.symbol_column.as_deref();
        let held = self.held.and_then(|held| self.present(&held.symbol.name));
        let name = given.or(held).unwrap_or("symbol");
        self.sheet.require(name, "--symbol-column")
    }

    fn further_columns(&self) -> Result<Vec<usize>> {
        let held = self.held.iter().flat_map(|held| &held.further);
        let mut columns: Vec<usize> = held
            .filter_map(|axis| self.sheet.find(&axis.name))
            .collect();
        for name in &self.columns.axis_column {
            let at = self.sheet.require(name, "--axis-column")?;
            if !columns.contains(&at) {
                columns.push(at);
            }
        }
        Ok(columns)
    }

    /// The panel's axis, other than time, that a column names.
    fn held_axis(&self, at: usize) -> Option<&Axis> {
        let held = self.held?;
        let mut axes = held.further.iter().chain([&held.symbol]);
        let names = axes.clone().map(|axis| axis.name.as_str());
        axes.nth(position(names, &self.sheet.columns[at].name)?)
    }

    fn axis_name(&self, at: usize) -> &str {
        self.held_axis(at)
            .map_or(&self.sheet.columns[at].name, |held| &held.name)
    }

    /// Numbers and times keep their type, unless the panel's axis holds texts.
    fn further_labels(&self, at: usize) -> Result<ArrayRef> {
        let held = self.held_axis(at).map(|held| held.labels.data_type());
        if held != Some(&DataType::Utf8) {
            let values = self.reading.values(self.sheet, at)?;
            if values.data_type().is_numeric() || values.data_type().is_temporal() {
                return Ok(values);
            }
        }
        self.reading.text(self.sheet, at)
    }

    fn time_column(&self, taken: &[usize]) -> Result<usize> {
        let given = self.columns.time_column.as_deref();
        let held = self.held.and_then(|held| self.present(&held.time.name));
        let name = given.or(held).or(self.present(USUAL_TIME));
        self.reading.time_column(self.sheet, name, taken)
    }

    fn symbols(&self, at: usize) -> Result<ArrayRef> {
        let symbols = &self.sheet.columns[at].array;
        let is_cube = !self.further_columns()?.is_empty();
        let is_typed = |axis: &Axis| *axis.labels.data_type() != DataType::Utf8;
        if is_cube
            && (symbols.data_type().is_floating() || self.held_axis(at).is_some_and(is_typed))
        {
            return self.further_labels(at);
        }
        if symbols.data_type().is_integer() {
            return Ok(symbols.clone());
        }
        self.reading.text(self.sheet, at)
    }

    fn timed_rows(&self, time: usize, across: &[usize]) -> Result<TimedRows> {
        let sheet = self.sheet.clone();
        if let Some(times) = self.times_as_written(time)? {
            return Ok(TimedRows { sheet, times });
        }
        let mut reading = self.reading.clone();
        if reading.tz.is_none() {
            reading.tz = self.held_zone_for(time);
        }
        let mut valid_times = ValidTimes::new(&reading);
        let mut sheet = valid_times.without_skipped(sheet, time, across)?;
        let times = valid_times.read(&sheet, time, across)?;
        sheet.valid_times = Some(times.clone());
        let zone = reading.zone_of(&sheet, time)?;
        let times = Arc::new(times.with_timezone(zone.iana_name().unwrap_or("UTC")));
        Ok(TimedRows { sheet, times })
    }

    /// The column's own integers or timestamps, unless a flag says how to read them. Integers are
    /// not taken so where the panel's labels are times.
    fn times_as_written(&self, time: usize) -> Result<Option<ArrayRef>> {
        let reading = self.reading;
        if reading.splits_days() || reading.hour_ending.is_some() || reading.epoch.is_some() {
            return Ok(None);
        }
        let takes_integers = self
            .held
            .is_none_or(|held| held.time.labels.data_type().is_integer());
        if takes_integers && reading.date_format.is_none() && !reading.holds_times(self.sheet, time)
        {
            let values = reading.values(self.sheet, time)?;
            if values.data_type().is_integer() {
                return Ok(Some(values));
            }
        }
        let column = &self.sheet.columns[time].array;
        if reading.tz.is_none() && matches!(column.data_type(), DataType::Timestamp(..)) {
            return Ok(Some(column.clone()));
        }
        Ok(None)
    }

    /// The panel's zone, which times that state none are in, unless their header names another.
    fn held_zone_for(&self, time: usize) -> Option<String> {
        let stated = self.reading.zone_of(self.sheet, time);
        if stated.is_ok_and(|zone| zone.iana_name() != Some("UTC")) {
            return None;
        }
        match self.held?.time.labels.data_type() {
            DataType::Timestamp(_, Some(zone)) => Some(zone.to_string()),
            _ => None,
        }
    }

    /// The panel's variable that a column names.
    fn held_variable(&self, at: usize) -> Option<&Variable> {
        let variables = &self.held?.variables;
        let names = variables.iter().map(|variable| variable.name.as_str());
        Some(&variables[position(names, &self.sheet.columns[at].name)?])
    }

    fn variable_name(&self, at: usize) -> &str {
        match self.held_variable(at) {
            Some(held) => &held.name,
            None => &self.sheet.columns[at].name,
        }
    }

    /// A variable's cells. Text that has no type of its own takes the panel's where it can.
    fn cells(&self, at: usize) -> Result<ArrayRef> {
        let column = &self.sheet.columns[at];
        let stated = self.columns.stated_type(&column.name);
        let held = self.held_variable(at).filter(|_| column.is_untyped);
        let Some(ty) = stated.or(held.map(|held| held.values.data_type())) else {
            return self.reading.values(self.sheet, at);
        };
        let values = match ty {
            DataType::Utf8 => self.reading.text(self.sheet, at)?,
            _ => self.reading.values(self.sheet, at)?,
        };
        // One float may be rounded to another.
        if ty.is_floating() && values.data_type().is_floating() {
            return Ok(arrow_cast::cast(&values, ty)?);
        }
        if stated.is_none() {
            return Ok(values);
        }
        exactly_cast(&values, ty)?.ok_or_else(|| self.misfit(&column.name, ty))
    }

    fn misfit(&self, column: &str, ty: &DataType) -> vintagedb::Error {
        let ty = type_name(ty);
        self.sheet.complain(format!(
            "column {column:?} has values that {ty} cannot hold; give another --type"
        ))
    }
}

/// The values in another type, if that keeps every one of them.
fn exactly_cast(values: &ArrayRef, ty: &DataType) -> Result<Option<ArrayRef>> {
    let cast = arrow_cast::cast(values, ty)?;
    let is_all_null = values.logical_null_count() == values.len();
    if is_all_null || *arrow_cast::cast(&cast, values.data_type())? == **values {
        return Ok(Some(cast));
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use arrow_array::{Float64Array, Int8Array};

    use super::*;

    #[test]
    fn a_cast_that_changes_a_value_is_refused() {
        let cast = |value: f64| {
            let values: ArrayRef = Arc::new(Float64Array::from(vec![value]));
            exactly_cast(&values, &DataType::Int8).unwrap()
        };
        let expected: ArrayRef = Arc::new(Int8Array::from(vec![7]));
        assert_eq!(cast(7.0), Some(expected));
        assert_eq!(cast(7.5), None);
        assert_eq!(cast(300.0), None);
    }
}
