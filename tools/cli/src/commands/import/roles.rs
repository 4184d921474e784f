//! From a sheet to the long frame that the engine loads: which column plays which role.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch, TimestampNanosecondArray, UInt64Array};
use arrow_schema::{Field, SchemaBuilder};
use vintagedb::internals::DATES_KEY;
use vintagedb::{Error, LoadOptions, Result};
use vintagedb_tables::{Meaning, Reading, Sheet, TimeOfDay, Times, ValidTimes, position};

use super::shapes::{Melted, Named};

const PROVENANCE: [&str; 6] = ["as_of", "version", "source", "source_url", "fetched_at", "vintage_reconstructed"];

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "The columns")]
#[group(skip)]
#[command(group = clap::ArgGroup::new("symbols"))]
pub struct Roles {
    /// The one symbol that all rows belong to
    #[arg(long, value_name = "NAME", group = "symbols")]
    pub symbol: Option<String>,
    /// The column that names each row's symbol; several are joined with /
    #[arg(long, value_name = "COL", value_delimiter = ',', group = "symbols")]
    pub symbol_column: Vec<String>,
    /// Each column is a symbol, stored with one column named "value"
    #[arg(long, group = "symbols")]
    wide: bool,
    /// The column of valid times [default: valid_time, or else the only column of times]
    #[arg(long, value_name = "COL")]
    time_column: Option<String>,
    /// The column that says when each row became known
    #[arg(long, value_name = "COL", group = "dated")]
    as_of_column: Option<String>,
    /// Each file's name holds its as_of; a FORMAT such as gdp_%d%m%Y says how, where it is not plain
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, group = "dated")]
    as_of_from_name: Option<Option<String>>,
    /// Each column is a vintage, with its as_of in its header, such as GDP_20240125 or ROUTPUT24Q1
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true)]
    #[arg(group = "dated", conflicts_with = "wide")]
    vintage_columns: Option<Option<String>>,
    /// The value columns to keep [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Vec<String>,
}

impl Roles {
    /// Whether any flag says which symbols the rows belong to.
    pub fn name_symbols(&self) -> bool {
        self.symbol.is_some() || !self.symbol_column.is_empty() || self.wide || self.vintage_columns.is_some()
    }
}

/// A frame, the sheet that it was made of, and how to load it.
pub struct Long {
    pub sheet: Sheet,
    pub frame: RecordBatch,
    pub options: LoadOptions,
    /// The sheet's column of valid times.
    pub time: usize,
    /// The sheet's row for each of the frame's, where they differ.
    sheet_rows: Option<UInt64Array>,
    /// Each row's as_of, where the file gives it.
    pub as_of: Option<Times>,
}

impl Long {
    /// The sheet's row for one of the frame's.
    pub fn sheet_row(&self, row: usize) -> usize {
        self.sheet_rows.as_ref().map_or(row, |rows| rows.value(row) as usize)
    }

    /// The error, with the file and the line of one of the frame's rows.
    pub fn blame(&self, row: Option<usize>, error: Error) -> Error {
        self.sheet.blame(row.map(|row| self.sheet_row(row)), error)
    }

    /// Repeats the rows so far for the cells of melted columns.
    fn melt(columns: &mut [Named], as_of: &mut Option<Times>, melted: &Melted) -> Result<()> {
        for (_, array) in columns {
            *array = arrow_select::take::take(array, &melted.rows, None)?;
        }
        if let Some(times) = as_of {
            times.array = arrow_select::take::take(&times.array, &melted.rows, None)?.as_primitive().clone();
        }
        Ok(())
    }
}

/// Arranges the sheets of one table, one after another.
pub struct Arranger<'a> {
    pub roles: &'a Roles,
    pub reading: &'a Reading,
    pub as_of_time: Option<&'a TimeOfDay>,
    /// The library's columns with their types: a column that differs from one only in letter case is
    /// that column, and stored text stays text.
    pub stored: &'a [(String, String)],
    pub times: ValidTimes<'a>,
}

fn require(sheet: &Sheet, names: &[String], flag: &str) -> Result<Vec<usize>> {
    names.iter().map(|name| sheet.require(name, flag)).collect()
}

/// Tells the engine that a column's timestamps were written as dates.
fn marked_as_dates(frame: &RecordBatch, column: &str) -> Result<RecordBatch> {
    let mut schema = SchemaBuilder::from(frame.schema_ref().fields());
    let field = schema.field_mut(frame.schema_ref().index_of(column)?);
    *field = Arc::new(Field::clone(field).with_metadata(HashMap::from([(DATES_KEY.to_owned(), "true".to_owned())])));
    Ok(RecordBatch::try_new(Arc::new(schema.finish()), frame.columns().to_vec())?)
}

impl Arranger<'_> {
    /// The as_of in a name, whether it is a date alone, and the rest of the name.
    fn named_as_of(&self, name: &str, format: &Option<String>, flag: &str) -> Result<(i64, bool, String)> {
        let (civil, rest) = self
            .reading
            .as_of_in_name(name, format.as_deref())
            .map_err(|error| invalid!("{error}; rename it, or give its layout with {flag}=FORMAT"))?;
        let (nanos, is_day) = Meaning::AsOf(self.as_of_time).instant(civil, &self.reading.zone()?)?;
        Ok((nanos, is_day, rest))
    }

    fn values(&self, sheet: &Sheet, taken: &[usize]) -> Result<Vec<Named>> {
        let (roles, reading) = (self.roles, self.reading);
        let chosen = if roles.columns.is_empty() {
            (0..sheet.columns.len()).collect()
        } else {
            require(sheet, &roles.columns, "--columns")?
        };
        let is_long = !roles.wide && roles.vintage_columns.is_none();
        let mut stored_names: Vec<&str> =
            self.stored.iter().filter(|_| is_long).map(|(name, _)| name.as_str()).collect();
        stored_names.dedup();
        let value = |at: usize| {
            let column = &sheet.columns[at];
            let known_as = position(stored_names.iter().copied(), &column.name).map(|at| stored_names[at]);
            let name = known_as.filter(|name| sheet.find(name) == Some(at)).unwrap_or(&column.name);
            let mut types = self.stored.iter().filter(|(held, _)| held == name).peekable();
            let is_text = column.is_untyped && types.peek().is_some() && types.all(|(_, ty)| ty == "text");
            Ok((name.to_owned(), if is_text { reading.text(sheet, at)? } else { reading.values(sheet, at)? }))
        };
        chosen.into_iter().filter(|at| !taken.contains(at)).map(value).collect()
    }

    /// The cells of columns that each hold a vintage, their symbols unless the flags give those, and their as_of.
    fn vintages(
        &self,
        sheet: &Sheet,
        values: &[Named],
        format: &Option<String>,
    ) -> Result<(Melted, Option<ArrayRef>, Times)> {
        let (is_named, mut vintages, mut has_days) =
            (self.roles.symbol.is_some() || !self.roles.symbol_column.is_empty(), Vec::new(), false);
        for (name, _) in values {
            let (as_of, is_day, rest) =
                self.named_as_of(name, format, "--vintage-columns").map_err(|error| sheet.blame(None, error))?;
            if rest.is_empty() && !is_named {
                return Err(sheet.complain(format!("the header {name:?} names no symbol; give --symbol")));
            }
            vintages.push((if is_named { String::new() } else { rest }, as_of));
            has_days |= is_day;
        }
        let melted = Melted::vintages(sheet, values, &vintages)?;
        let symbols = (!is_named).then(|| melted.names(vintages.iter().map(|(symbol, _)| symbol))).transpose()?;
        let as_of = Times { array: melted.as_of(&vintages), has_days };
        Ok((melted, symbols, as_of))
    }

    pub fn arrange(&mut self, sheet: Sheet) -> Result<Long> {
        let (roles, reading) = (self.roles, self.reading);
        require(&sheet, &reading.text, "--text")?;
        let symbols = require(&sheet, &roles.symbol_column, "--symbol-column")?;
        let as_of_column = require(&sheet, roles.as_of_column.as_slice(), "--as-of-column")?;
        let provenance = PROVENANCE.iter().map(|name| sheet.find(name)).collect::<Option<Vec<_>>>().unwrap_or_default();
        let helpers: Vec<usize> = self.times.helpers(&sheet)?.into_iter().flatten().collect();
        let mut taken = [&symbols[..], &as_of_column, &provenance, &helpers].concat();
        let time = reading.time_column(&sheet, roles.time_column.as_deref(), &taken)?;
        taken.push(time);
        let sheet = self.times.without_skipped(sheet, time, &taken)?;

        self.times.are_files_apart = roles.as_of_from_name.is_some();
        let keys = [&symbols[..], &as_of_column, &provenance[..provenance.len().min(1)]].concat();
        let mut columns: Vec<Named> = vec![("valid_time".into(), Arc::new(self.times.read(&sheet, time, &keys)?))];
        let (mut as_of, mut as_of_name) = (None, if provenance.is_empty() { "as_of" } else { "as_of of the import" });
        if let Some(at) = as_of_column.first().filter(|at| provenance.first() != Some(at)) {
            as_of_name = if provenance.is_empty() { as_of_name } else { &sheet.columns[*at].name };
            as_of = Some(reading.times(&sheet, *at, Meaning::AsOf(self.as_of_time))?);
        }
        if let Some(format) = &roles.as_of_from_name {
            let name = Path::new(sheet.file()).file_name().unwrap_or_default().to_string_lossy();
            let (nanos, has_days, _) =
                self.named_as_of(&name, format, "--as-of-from-name").map_err(|error| sheet.blame(None, error))?;
            as_of = Some(Times {
                array: TimestampNanosecondArray::from_value(nanos, sheet.rows()).with_timezone("UTC"),
                has_days,
            });
        }
        for (name, at) in PROVENANCE.iter().zip(provenance) {
            let cells = if name.starts_with("source") { reading.text(&sheet, at) } else { reading.values(&sheet, at) };
            columns.push((name.to_string(), cells?));
        }
        for at in &symbols {
            columns.push((sheet.columns[*at].name.clone(), reading.text(&sheet, *at)?));
        }
        let mut options = LoadOptions::new();
        options.symbol = roles.symbol.clone();
        options.symbol_column =
            (!symbols.is_empty()).then(|| symbols.iter().map(|at| sheet.columns[*at].name.clone()).collect());

        let (mut values, mut sheet_rows) = (self.values(&sheet, &taken)?, None);
        let melted = match &roles.vintage_columns {
            Some(format) => Some(
                self.vintages(&sheet, &values, format).map(|(melted, symbols, own)| (melted, symbols, Some(own)))?,
            ),
            None if roles.wide => {
                let melted = Melted::whole(&sheet, &values)?;
                let symbols = melted.names(values.iter().map(|(name, _)| name))?;
                Some((melted, Some(symbols), None))
            }
            None => None,
        };
        if let Some((melted, symbols, own_as_of)) = melted {
            Long::melt(&mut columns, &mut as_of, &melted)?;
            if let Some(symbols) = symbols {
                options = options.symbol_column(["symbol"]);
                columns.push(("symbol".into(), symbols));
            }
            (values, as_of, sheet_rows) =
                (vec![("value".into(), melted.value)], own_as_of.or(as_of), Some(melted.rows));
        }
        if let Some(as_of) = &as_of {
            options = options.as_of_column(as_of_name);
            columns.insert(1, (as_of_name.into(), Arc::new(as_of.array.clone())));
        }
        let mut frame = RecordBatch::try_from_iter(columns.into_iter().chain(values))?;
        if as_of.as_ref().is_some_and(|as_of| as_of.has_days) {
            frame = marked_as_dates(&frame, as_of_name)?;
        }
        Ok(Long { sheet, frame, options, time, sheet_rows, as_of })
    }
}
