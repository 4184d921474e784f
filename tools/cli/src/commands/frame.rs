//! From a sheet to the long frame that the engine loads: which column plays which role.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Int64Type, TimestampMillisecondType};
use arrow_array::{
    Array, ArrayRef, DictionaryArray, Int32Array, RecordBatch, StringArray, TimestampNanosecondArray, UInt64Array,
};
use arrow_cast::display::array_value_to_string;
use arrow_schema::{DataType, TimeUnit};
use vintagedb::{LoadOptions, Result, Time};

use super::provenance::TimeOfDay;
use crate::input::{Meaning, Reading, Sheet, position};

const PROVENANCE: [&str; 6] = ["as_of", "version", "source", "source_url", "fetched_at", "vintage_reconstructed"];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The columns")]
#[group(skip)]
#[command(group = clap::ArgGroup::new("symbols"))]
pub struct Roles {
    /// The one symbol that all rows belong to
    #[arg(long, value_name = "NAME", group = "symbols")]
    symbol: Option<String>,
    /// The column that names each row's symbol; several are joined with /
    #[arg(long, value_name = "COL", value_delimiter = ',', group = "symbols")]
    symbol_column: Vec<String>,
    /// Each column is a symbol, stored with one column named "value"
    #[arg(long, group = "symbols")]
    wide: bool,
    /// The column of valid times [default: valid_time, or else the only column of times]
    #[arg(long, value_name = "COL")]
    time_column: Option<String>,
    /// The column that says when each row became known
    #[arg(long, value_name = "COL", conflicts_with = "as_of")]
    as_of_column: Option<String>,
    /// The value columns to keep [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
}

/// A frame and how to load it.
pub struct Long {
    pub frame: RecordBatch,
    pub options: LoadOptions,
    /// The sheet's row for each of the frame's, where they differ.
    pub sheet_rows: Option<UInt64Array>,
    /// Each row's as_of, where a column gives it, and whether any was a date alone.
    as_of: Option<(TimestampNanosecondArray, bool)>,
}

impl Long {
    /// The first as_of in its column, and whether any was a date alone.
    pub fn earliest_as_of(&self) -> Option<(Time, bool)> {
        let (times, has_days) = self.as_of.as_ref()?;
        Some((Time::from_nanos(*times.values().iter().min()?), *has_days))
    }

    /// The value columns that hold a time after their row's as_of.
    pub fn columns_from_the_future(&self, one_as_of: Option<Time>) -> Vec<&str> {
        let one_as_of = one_as_of.unwrap_or_else(Time::now).nanos();
        let as_of_millis =
            |row| self.as_of.as_ref().map_or(one_as_of, |(times, _)| times.value(row)).div_euclid(1_000_000);
        let runs_past = |array: &ArrayRef| {
            let zone = if let DataType::Timestamp(_, zone) = array.data_type() { zone.clone() } else { None };
            let millis = array
                .data_type()
                .is_temporal()
                .then(|| arrow_cast::cast(array, &DataType::Timestamp(TimeUnit::Millisecond, zone)).ok());
            millis.flatten().is_some_and(|millis| {
                millis
                    .as_primitive::<TimestampMillisecondType>()
                    .iter()
                    .enumerate()
                    .any(|(row, time)| time > Some(as_of_millis(row)))
            })
        };
        let has_role = |name: &str| name == "valid_time" || PROVENANCE.contains(&name);
        let columns =
            self.frame.schema_ref().fields().iter().map(|field| field.name().as_str()).zip(self.frame.columns());
        columns.filter(|(name, array)| !has_role(name) && runs_past(array)).map(|(name, _)| name).collect()
    }
}

/// The column of valid times: the one that is named, `valid_time`, or the only free one that holds times.
pub fn time_column(sheet: &Sheet, reading: &Reading, named: Option<&str>, taken: &[usize]) -> Result<usize> {
    if let Some(name) = named {
        return sheet.require(name, "--time-column");
    }
    let holding = || (0..sheet.columns.len()).filter(|at| !taken.contains(at) && reading.holds_times(sheet, *at));
    match sheet.find("valid_time").map_or_else(|| holding().collect(), |at| vec![at])[..] {
        [at] => Ok(at),
        [] if sheet.rows() == 0 => Err(sheet.complain("there are no rows, and no column \"valid_time\"; name the column of times with --time-column")),
        [] => Err(sheet.complain(format!(
            "there is no column \"valid_time\", and none of {} holds times; name it with --time-column, and give --date-format if need be",
            sheet.names()
        ))),
        [first, second, ..] => Err(sheet.complain(format!(
            "there is no column \"valid_time\", and both {:?} and {:?} hold times; choose with --time-column, and name a column of release times with --as-of-column",
            sheet.columns[first].name, sheet.columns[second].name
        ))),
    }
}

/// One column of all the value columns end to end, a column that names them, and the row of the sheet for each cell.
fn melt(sheet: &Sheet, values: Vec<(String, ArrayRef)>) -> Result<(Vec<(String, ArrayRef)>, UInt64Array)> {
    let mut typed = values.iter().filter(|(_, array)| *array.data_type() != DataType::Null);
    let (first_name, first) =
        typed.next().or(values.first()).ok_or_else(|| sheet.complain("there is no column of values for --wide"))?;
    let mut ty = first.data_type().clone();
    for (name, array) in typed.filter(|(_, array)| array.data_type() != first.data_type()) {
        if !(ty.is_numeric() && array.data_type().is_numeric()) {
            return Err(sheet.complain(format!(
                "--wide needs columns of one kind, and {name:?} is not like {first_name:?}; choose with --columns"
            )));
        }
        ty = DataType::Float64;
    }
    let mut arrays = Vec::new();
    for (name, array) in &values {
        let is_rounded = |value: i64| value as f64 as i128 != i128::from(value);
        if ty == DataType::Float64
            && array.as_primitive_opt::<Int64Type>().is_some_and(|integers| integers.iter().flatten().any(is_rounded))
        {
            return Err(sheet.complain(format!(
                "{name:?} has integers that float64 would round; import it by itself with --columns"
            )));
        }
        arrays.push(arrow_cast::cast(array, &ty)?);
    }
    let value = arrow_select::concat::concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<_>>())?;
    let keys: Int32Array = (0..values.len() as i32).flat_map(|at| std::iter::repeat_n(at, sheet.rows())).collect();
    let symbol =
        DictionaryArray::try_new(keys, Arc::new(StringArray::from_iter_values(values.iter().map(|(name, _)| name))))?;
    let rows = (0..values.len()).flat_map(|_| 0..sheet.rows() as u64).collect();
    Ok((vec![("symbol".into(), Arc::new(symbol)), ("value".into(), value)], rows))
}

impl Roles {
    /// Whether any flag says which symbols the rows belong to.
    pub fn name_symbols(&self) -> bool {
        self.symbol.is_some() || !self.symbol_column.is_empty() || self.wide
    }

    /// Types and names the sheet's columns. `stored` are the library's columns with their types: a
    /// column that differs from one only in letter case is that column, and stored text stays text.
    pub fn arrange(
        &self,
        sheet: &Sheet,
        reading: &Reading,
        as_of_time: Option<&TimeOfDay>,
        stored: &[(String, String)],
    ) -> Result<Long> {
        let require =
            |names: &[String], flag| names.iter().map(|name| sheet.require(name, flag)).collect::<Result<Vec<_>>>();
        require(&reading.text, "--text")?;
        let (symbols, as_of) = (
            require(&self.symbol_column, "--symbol-column")?,
            require(self.as_of_column.as_slice(), "--as-of-column")?,
        );
        let provenance = PROVENANCE.iter().map(|name| sheet.find(name)).collect::<Option<Vec<_>>>().unwrap_or_default();
        let mut taken = [&symbols[..], &as_of, &provenance].concat();
        let time = time_column(sheet, reading, self.time_column.as_deref(), &taken)?;
        taken.push(time);

        let keys = [&symbols[..], &as_of, &provenance[..provenance.len().min(1)]].concat();
        let series = |row| {
            keys.iter()
                .map(|at| array_value_to_string(&sheet.columns[*at].array, row).unwrap_or_default() + "\0")
                .collect()
        };
        let mut columns: Vec<(String, ArrayRef)> =
            vec![("valid_time".into(), Arc::new(reading.times(sheet, time, Meaning::ValidTime(&series))?.array))];
        let (mut options, mut known) = (LoadOptions::new(), None);
        if let Some(at) = as_of.first().filter(|at| provenance.first() != Some(at)) {
            let name = if provenance.is_empty() { "as_of" } else { &sheet.columns[*at].name };
            options = options.as_of_column(name);
            let times = reading.times(sheet, *at, Meaning::AsOf(as_of_time))?;
            columns.push((name.into(), Arc::new(times.array.clone())));
            known = Some((times.array, times.has_days));
        }
        for (name, at) in PROVENANCE.iter().zip(provenance) {
            columns.push((
                name.to_string(),
                if name.starts_with("source") { reading.text(sheet, at)? } else { reading.values(sheet, at)? },
            ));
        }
        for at in &symbols {
            columns.push((sheet.columns[*at].name.clone(), reading.text(sheet, *at)?));
        }
        options.symbol = self.symbol.clone();
        options.symbol_columns =
            (!symbols.is_empty()).then(|| symbols.iter().map(|at| sheet.columns[*at].name.clone()).collect());

        let chosen = if self.columns.is_empty() {
            (0..sheet.columns.len()).collect()
        } else {
            require(&self.columns, "--columns")?
        };
        let mut stored_names: Vec<&str> = stored.iter().map(|(name, _)| name.as_str()).collect();
        stored_names.dedup();
        let mut values = Vec::new();
        for at in chosen.into_iter().filter(|at| !taken.contains(at)) {
            let column = &sheet.columns[at];
            let known_as = position(stored_names.iter().copied(), &column.name).map(|at| stored_names[at]);
            let name = known_as.filter(|name| !self.wide && sheet.find(name) == Some(at)).unwrap_or(&column.name);
            let mut types = stored.iter().filter(|(held, _)| held == name).peekable();
            let is_text = column.is_untyped && types.peek().is_some() && types.all(|(_, ty)| ty == "text");
            values.push((name.to_owned(), if is_text { reading.text(sheet, at)? } else { reading.values(sheet, at)? }));
        }
        let mut sheet_rows = None;
        if self.wide {
            let (melted, rows) = melt(sheet, values)?;
            let repeat = |array: &dyn Array| arrow_select::take::take(array, &rows, None);
            columns = columns.into_iter().map(|(name, array)| Ok((name, repeat(&array)?))).collect::<Result<_>>()?;
            known = known
                .map(|(times, has_days)| repeat(&times).map(|times| (times.as_primitive().clone(), has_days)))
                .transpose()?;
            (values, options, sheet_rows) = (melted, options.symbol_columns(["symbol"]), Some(rows));
        }
        columns.extend(values);
        Ok(Long { frame: RecordBatch::try_from_iter(columns)?, options, sheet_rows, as_of: known })
    }
}
