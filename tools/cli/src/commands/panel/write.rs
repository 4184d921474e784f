//! The panel operations that take cells: from long files, or from a library.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::DataType;
use vintagedb::internals::type_name;
use vintagedb::{Dataset, Panel, PanelOptions, PanelReadOptions, Result, Store};
use vintagedb_tables::{Reading, Sheet, ValidTimes, position};

use super::{Changing, Clock, Fills, change, report};
use crate::commands::access::Writer;
use crate::commands::read::PartAhead;
use crate::console::{say, with_progress};

#[derive(clap::Args)]
pub struct Write {
    #[command(flatten)]
    store: Writer,
    /// The panel
    name: String,
    /// Files with a row for each time and symbol, and a column for each variable
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The column of times [default: the panel's, timestamp, or the only column of times]
    #[arg(long, value_name = "COL")]
    time_column: Option<String>,
    /// The column of symbols [default: the panel's, or symbol]
    #[arg(long, value_name = "COL")]
    symbol_column: Option<String>,
    /// The variables to take [default: all]
    #[arg(long, visible_alias = "columns", value_name = "A,B", value_delimiter = ',')]
    variables: Vec<String>,
    /// The type of a new variable, where its cells would suggest another; may be repeated
    #[arg(long = "type", value_name = "NAME=TYPE", value_parser = super::typed_name)]
    types: Vec<(String, DataType)>,
    /// Times and symbols in a chunk of a new panel [default: 512x1024]
    #[arg(long, value_name = "TxS", value_parser = super::grid)]
    grid: Option<(u32, u32)>,
    #[command(flatten)]
    changing: Changing,
    #[command(flatten)]
    reading: Reading,
}

impl Write {
    /// The sheet without a blank row for the hour that spring skips, and its time labels: integers where
    /// they are that, unless the panel's are times or a flag says how to read them.
    fn times(&self, sheet: &Sheet, time: usize, symbol: usize, held: Option<&Dataset>) -> Result<(Sheet, ArrayRef)> {
        let mut reading = self.reading.clone();
        let is_as_written = reading.hour_column.is_none() && reading.hour_ending.is_none() && reading.epoch.is_none();
        let is_plain = is_as_written
            && reading.date_format.is_none()
            && held.is_none_or(|held| held.time.labels.data_type().is_integer());
        let own = (is_plain && !reading.holds_times(sheet, time)).then(|| reading.values(sheet, time)).transpose()?;
        let column = &sheet.columns[time].array;
        match own.filter(|own| own.data_type().is_integer()) {
            Some(integers) => Ok((sheet.clone(), integers)),
            None if is_as_written && reading.tz.is_none() && matches!(column.data_type(), DataType::Timestamp(..)) => {
                Ok((sheet.clone(), column.clone()))
            }
            None => {
                // Times that state no zone are in the panel's, unless --tz or their header names another.
                let is_stated = reading.zone_of(sheet, time).is_ok_and(|zone| zone.iana_name() != Some("UTC"));
                if let (false, Some(DataType::Timestamp(_, Some(zone)))) =
                    (is_stated, held.map(|held| held.time.labels.data_type()))
                {
                    reading.tz = reading.tz.or(Some(zone.to_string()));
                }
                let mut times = ValidTimes::new(&reading);
                let sheet = times.without_skipped(sheet.clone(), time, &[symbol])?;
                let labels = times
                    .read(&sheet, time, &[symbol])?
                    .with_timezone(reading.zone_of(&sheet, time)?.iana_name().unwrap_or("UTC"));
                Ok((sheet, Arc::new(labels)))
            }
        }
    }

    /// A variable's name and cells. Text that has no type of its own takes the panel's where it can.
    fn variable(&self, sheet: &Sheet, at: usize, held: Option<&Dataset>) -> Result<(String, ArrayRef)> {
        let (column, held) = (&sheet.columns[at], held.map_or(&[][..], |held| &held.variables));
        let held = position(held.iter().map(|held| held.name.as_str()), &column.name).map(|at| &held[at]);
        let stated =
            position(self.types.iter().map(|(name, _)| name.as_str()), &column.name).map(|at| &self.types[at].1);
        let ty = stated.or(held.filter(|_| column.is_untyped).map(|held| held.values.data_type()));
        let mut values =
            if ty == Some(&DataType::Utf8) { self.reading.text(sheet, at)? } else { self.reading.values(sheet, at)? };
        if let Some(ty) = ty.filter(|ty| stated.is_some() || (ty.is_floating() && values.data_type().is_floating())) {
            let (cast, rounds) = (arrow_cast::cast(&values, ty)?, ty.is_floating() && values.data_type().is_floating());
            if !rounds
                && values.logical_null_count() < values.len()
                && *arrow_cast::cast(&cast, values.data_type())? != *values
            {
                return Err(sheet.complain(format!(
                    "column {:?} has values that {} cannot hold; give another --type",
                    column.name,
                    type_name(ty)
                )));
            }
            values = cast;
        }
        Ok((held.map_or(&column.name, |held| &held.name).clone(), values))
    }

    fn dataset(&self, sheet: &Sheet, held: Option<&Dataset>) -> Result<Dataset> {
        let usual = |names: [Option<&str>; 2]| {
            names.into_iter().flatten().find(|name| sheet.find(name).is_some()).map(str::to_owned)
        };
        let symbol = self.symbol_column.clone().or_else(|| usual([held.map(|held| &*held.symbol.name), None]));
        let symbol = sheet.require(symbol.as_deref().unwrap_or("symbol"), "--symbol-column")?;
        let time = self.time_column.clone().or_else(|| usual([held.map(|held| &*held.time.name), Some("timestamp")]));
        let mut taken: Vec<usize> =
            ValidTimes::new(&self.reading).helpers(sheet)?.into_iter().flatten().chain([symbol]).collect();
        let time = self.reading.time_column(sheet, time.as_deref(), &taken)?;
        taken.push(time);
        let (sheet, labels) = &self.times(sheet, time, symbol, held)?;
        let symbols = &sheet.columns[symbol].array;
        let mut columns = vec![
            (sheet.columns[time].name.clone(), labels.clone()),
            (
                sheet.columns[symbol].name.clone(),
                if symbols.data_type().is_integer() { symbols.clone() } else { self.reading.text(sheet, symbol)? },
            ),
        ];
        let chosen =
            self.variables.iter().map(|name| sheet.require(name, "--variables")).collect::<Result<Vec<_>>>()?;
        let chosen = if chosen.is_empty() { (0..sheet.columns.len()).collect() } else { chosen };
        for at in chosen.into_iter().filter(|at| !taken.contains(at)) {
            columns.push(self.variable(sheet, at, held)?);
        }
        let dataset = Dataset::from_long(
            &RecordBatch::try_from_iter(columns)?,
            &sheet.columns[time].name,
            &sheet.columns[symbol].name,
        );
        dataset.map_err(|error| sheet.blame(error.row(), error))
    }

    fn apply(
        &self,
        replaces: bool,
        creates: bool,
        operation: impl Fn(&Panel, &Dataset, &PanelOptions) -> Result<Option<u64>>,
    ) -> Result<()> {
        let sheet = self.reading.read(&self.files)?;
        let mut options = self.changing.options(self.reading.tz.as_deref())?;
        options.grid = self.grid;
        self.types.iter().try_for_each(|(name, _)| sheet.require(name, "--type").map(drop))?;
        let run = |store: &Store| {
            let panel = store.panel(&self.name);
            let held = (!replaces && panel.exists()?).then(|| panel.info(&PanelReadOptions::new())).transpose()?;
            let dataset = self.dataset(&sheet, held.as_ref().map(|held| &held.outline))?;
            self.reading.warnings.take().iter().for_each(warn);
            // A fill names its variable as loosely as any flag names a column.
            let mut options = options.clone();
            for (name, _) in options.fill_values.iter_mut().flatten() {
                if let Some(at) = position(dataset.variables.iter().map(|variable| variable.name.as_str()), name) {
                    name.clone_from(&dataset.variables[at].name);
                }
            }
            report(&panel, with_progress("chunks", || operation(&panel, &dataset, &options))?)
        };
        if creates { self.store.with_new(false, run) } else { self.store.with(run) }.map(say)
    }

    pub fn run(
        &self,
        replaces: bool,
        operation: impl Fn(&Panel, &Dataset, &PanelOptions) -> Result<Option<u64>>,
    ) -> Result<()> {
        self.apply(replaces, replaces, operation)
    }
}

#[derive(clap::Args)]
pub struct Append {
    #[command(flatten)]
    write: Write,
    /// Add the files' new symbols and variables, and fill the symbols that they lack
    #[arg(long)]
    widen: bool,
}

impl Append {
    pub fn run(self) -> Result<()> {
        self.write.apply(false, true, if self.widen { Panel::widen_and_append } else { Panel::append })
    }
}

/// Replace a panel with a library as it was known
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb panel pivot s.vdb loads power.load --as-of 2025-01-01")]
pub struct Pivot {
    #[command(flatten)]
    store: Writer,
    /// The panel
    name: String,
    /// The library to take the series from
    library: String,
    /// The symbols to take [default: all]
    #[arg(value_name = "SYMBOL")]
    symbols: Vec<String>,
    #[command(flatten)]
    part: PartAhead,
    #[command(flatten)]
    fills: Fills,
    #[command(flatten)]
    clock: Clock,
}

impl Pivot {
    pub fn run(self) -> Result<()> {
        let symbols: Vec<&str> = self.symbols.iter().map(String::as_str).collect();
        let read = self.part.options(self.clock.tz.as_deref())?;
        let mut options = self.fills.options().zoneless(self.clock.zoneless);
        options.tz = self.clock.tz.clone();
        change(&self.store, &self.name, |store, _| {
            store.library_at(&self.library, read.at_commit.as_ref())?.pivot(
                &self.name,
                Some(&symbols[..]).filter(|symbols| !symbols.is_empty()),
                &read,
                &options,
            )
        })
    }
}
