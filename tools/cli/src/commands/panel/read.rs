//! The panel commands that only read.

use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_schema::DataType;
use vintagedb::{Grouping, Method, Panel, PanelReadOptions, Result};
use vintagedb_tables::Reading;

use super::flags::{Clock, Setting, labels, setting};
use super::info;
use crate::commands::access::Reader;
use crate::commands::read::{Moment, blame_flag};
use crate::console::warn;
use crate::output::Output;

/// What to read of a panel, and where to show it.
#[derive(clap::Args)]
struct Shown {
    #[command(flatten)]
    store: Reader,
    /// The panel
    name: String,
    /// The variables to show [default: all]
    #[arg(
        long,
        visible_alias = "columns",
        value_name = "A,B",
        value_delimiter = ','
    )]
    variables: Option<Vec<String>>,
    /// The symbols to show [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    symbols: Option<Vec<String>>,
    /// Only these labels of an axis, such as member=0,1; may be repeated
    #[arg(long, value_name = "AXIS=LABELS")]
    select: Vec<String>,
    /// The first time
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    from: Option<String>,
    /// The last time; a date alone includes that whole day
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    to: Option<String>,
    #[command(flatten)]
    moment: Moment,
    #[command(flatten)]
    clock: Clock,
    #[command(flatten)]
    output: Output,
}

impl Shown {
    fn options(&self) -> Result<PanelReadOptions> {
        let mut written = self.moment.written(self.clock.tz.as_deref());
        written.start = self.from.clone();
        written.end = self.to.clone();
        written.columns = self.variables.clone();
        written.select = self.select.clone();
        let mut options = written.panel(&blame_flag)?;
        options.zoneless = self.clock.zoneless;
        options.symbols = self.symbols.as_deref().map(labels);
        Ok(options)
    }

    fn show(
        &self,
        read: impl FnOnce(&Panel, &PanelReadOptions) -> Result<RecordBatch>,
    ) -> Result<()> {
        let options = self.options()?;
        let rows = self
            .store
            .with(|store| read(&store.panel(&self.name), &options))?;
        self.output.write(&self.as_shown(rows)?)
    }

    fn show_all(&self) -> Result<()> {
        let options = self.options()?;
        self.store.with(|store| {
            let batches = store.panel(&self.name).batches(&options)?;
            let no_rows = self.as_shown(RecordBatch::new_empty(batches.schema()))?;
            let batches = batches.map(|batch| self.as_shown(batch?));
            self.output.write_batches(no_rows.schema(), batches)
        })
    }

    fn as_shown(&self, rows: RecordBatch) -> Result<RecordBatch> {
        if self.clock.zoneless && self.output.is_text() {
            return with_plain_clock_times(&rows);
        }
        Ok(rows)
    }
}

/// A long table with its time labels as text. As timestamps they would be printed with a Z, which
/// clock times are not.
fn with_plain_clock_times(rows: &RecordBatch) -> Result<RecordBatch> {
    let mut columns = rows.columns().to_vec();
    if let Some(times) = columns.first_mut()
        && times.data_type().is_temporal()
    {
        *times = arrow_cast::cast(times, &DataType::Utf8)?;
    }
    let names = rows.schema_ref().fields().iter().map(|field| field.name());
    Ok(RecordBatch::try_from_iter(names.zip(columns))?)
}

/// Show a panel as a long table
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb panel read s.vdb prices --symbols AAPL --from 2024-01-01 -o aapl.parquet")]
pub struct Read {
    #[command(flatten)]
    shown: Shown,
}

impl Read {
    pub fn run(self) -> Result<()> {
        self.shown.show_all()
    }
}

/// Show the first rows of a panel
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb panel head s.vdb prices -n 5")]
pub struct Head {
    /// How many rows
    #[arg(short = 'n', long, default_value = "10")]
    rows: usize,
    #[command(flatten)]
    shown: Shown,
}

impl Head {
    pub fn run(self) -> Result<()> {
        self.shown
            .show(|panel, options| panel.head(self.rows, options))
    }
}

/// Show a panel's axes and variables
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb panel info s.vdb prices")]
pub struct Info {
    #[command(flatten)]
    shown: Shown,
}

impl Info {
    pub fn run(self) -> Result<()> {
        self.shown.show(info::describe)
    }
}

/// Show a panel with its times grouped
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb panel resample s.vdb prices --period month --how close=last,volume=sum")]
#[command(group = clap::ArgGroup::new("groups").required(true))]
pub struct Resample {
    /// day, week, month, quarter, year, or a part of a day such as hour or 15min
    #[arg(long, group = "groups")]
    period: Option<String>,
    /// A file of two columns: each of the panel's times, and its group
    #[arg(long, value_name = "FILE", group = "groups")]
    mapping: Option<PathBuf>,
    /// For each variable: first, last, min, max, mean, sum or count
    #[arg(long, value_name = "NAME=METHOD", value_delimiter = ',', value_parser = setting)]
    how: Vec<Setting>,
    #[command(flatten)]
    shown: Shown,
}

impl Resample {
    pub fn run(self) -> Result<()> {
        let mut how = Vec::new();
        for setting in &self.how {
            how.push((setting.name.as_str(), setting.value.parse::<Method>()?));
        }
        let grouping = match &self.mapping {
            Some(file) => mapping_in(file)?,
            None => Grouping::Period(self.period.clone().unwrap_or_default()),
        };
        self.shown
            .show(|panel, options| panel.resample(&grouping, &how, options)?.to_long())
    }
}

fn mapping_in(file: &Path) -> Result<Grouping> {
    let reading = Reading::default();
    let sheet = reading.read(&[file.to_owned()])?;
    if sheet.columns.len() != 2 {
        return Err(sheet.complain("a mapping has two columns: the time, and its group"));
    }
    let from = reading.values(&sheet, 0)?;
    let to = reading.values(&sheet, 1)?;
    for warning in reading.warnings.take() {
        warn(warning);
    }
    Ok(Grouping::Mapping { from, to })
}
