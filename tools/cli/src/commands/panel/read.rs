//! The panel commands that only read.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use vintagedb::internals::type_name;
use vintagedb::{Grouping, Method, Panel, PanelReadOptions, Result};

use crate::commands::access::Reader;
use crate::commands::read::Moment;
use crate::console::counted;
use crate::output::{Output, spelled};
use vintagedb_tables::Reading;

/// A part of a panel, and where to show it.
#[derive(clap::Args)]
struct Shown {
    #[command(flatten)]
    store: Reader,
    /// The panel
    name: String,
    /// The variables to show [default: all]
    #[arg(long, visible_alias = "columns", value_name = "A,B", value_delimiter = ',')]
    variables: Option<Vec<String>>,
    /// The symbols to show [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    symbols: Option<Vec<String>>,
    /// The first time
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    from: Option<String>,
    /// The last time; a date alone includes that whole day
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    to: Option<String>,
    #[command(flatten)]
    moment: Moment,
    #[command(flatten)]
    clock: super::Clock,
    #[command(flatten)]
    output: Output,
}

impl Shown {
    fn show(&self, read: impl FnOnce(&Panel, &PanelReadOptions) -> Result<RecordBatch>) -> Result<()> {
        let mut options =
            self.moment.panel_options(self.from.as_deref(), self.to.as_deref(), self.clock.tz.as_deref())?;
        options.zoneless = self.clock.zoneless;
        options.variables = self.variables.clone();
        options.symbols = self.symbols.as_deref().map(super::reshape::values);
        let rows = self.store.with(|store| read(&store.panel(&self.name), &options))?;
        if self.clock.zoneless && self.output.is_text() {
            return self.output.write(&with_plain_clock_times(&rows)?);
        }
        self.output.write(&rows)
    }
}

/// A long table with its time labels as text. As timestamps they would be printed with a Z, which clock times are not.
fn with_plain_clock_times(rows: &RecordBatch) -> Result<RecordBatch> {
    let mut columns = rows.columns().to_vec();
    if let Some(labels) = columns.first_mut().filter(|labels| labels.data_type().is_temporal()) {
        *labels = arrow_cast::cast(labels, &arrow_schema::DataType::Utf8)?;
    }
    let names = rows.schema_ref().fields().iter().map(|field| field.name());
    Ok(RecordBatch::try_from_iter(names.zip(columns))?)
}

/// Show a panel as a long table
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  vintagedb panel read s.vdb prices --symbols AAPL --from 2024-01-01 -o aapl.parquet"
)]
pub struct Read {
    #[command(flatten)]
    shown: Shown,
}

impl Read {
    pub fn run(self) -> Result<()> {
        self.shown.show(|panel, options| panel.read(options)?.to_long())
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
        self.shown.show(|panel, options| panel.head(self.rows, options))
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
        self.shown.show(|panel, options| {
            let info = panel.info(options)?;
            let (outline, (times, symbols)) = (&info.outline, info.grid);
            let json = |attributes: &vintagedb::Attributes| {
                if attributes.is_empty() {
                    String::new()
                } else {
                    serde_json::Value::from(attributes.clone()).to_string()
                }
            };
            let changed = format!("commit {}, as of {}, chunks of {times} x {symbols}", info.commit, info.as_of);
            let mut lines =
                vec![[panel.name().into(), "panel".into(), String::new(), changed, json(&outline.attributes)]];
            for axis in [&outline.time, &outline.symbol] {
                let (len, ty) = (axis.labels.len(), type_name(axis.labels.data_type()));
                let ends = len
                    .checked_sub(1)
                    .map(|last| format!(", {} to {}", spelled(&axis.labels, 0), spelled(&axis.labels, last)));
                lines.push([
                    axis.name.clone(),
                    "axis".into(),
                    ty,
                    counted(len as u64, "label") + &ends.unwrap_or_default(),
                    json(&axis.attributes),
                ]);
            }
            for variable in &outline.variables {
                let (kind, ty) = (
                    if variable.is_coordinate { "coordinate" } else { "variable" },
                    type_name(variable.values.data_type()),
                );
                lines.push([
                    variable.name.clone(),
                    kind.into(),
                    ty,
                    format!("on {}", variable.axes),
                    json(&variable.attributes),
                ]);
            }
            let column =
                |at: usize| Arc::new(StringArray::from_iter_values(lines.iter().map(|line| &line[at]))) as ArrayRef;
            Ok(RecordBatch::try_from_iter(
                ["name", "kind", "type", "detail", "attributes"].into_iter().zip((0..).map(column)),
            )?)
        })
    }
}

/// Show a panel with its times grouped
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb panel resample s.vdb prices --period month --how close=last,volume=sum")]
#[command(group = clap::ArgGroup::new("groups").required(true))]
pub struct Resample {
    /// day, week, month, quarter, year, or a part of a day such as hour or 15min
    #[arg(long, group = "groups")]
    period: Option<String>,
    /// A file of two columns: each of the panel's times, and its group
    #[arg(long, value_name = "FILE", group = "groups")]
    mapping: Option<PathBuf>,
    /// For each variable: first, last, min, max, mean, sum or count
    #[arg(long, value_name = "NAME=METHOD", value_delimiter = ',', value_parser = super::pair)]
    how: Vec<(String, String)>,
    #[command(flatten)]
    shown: Shown,
}

impl Resample {
    fn grouping(&self) -> Result<Grouping> {
        let Some(file) = &self.mapping else { return Ok(Grouping::Period(self.period.clone().unwrap_or_default())) };
        let reading = Reading::default();
        let sheet = reading.read(std::slice::from_ref(file))?;
        if sheet.columns.len() != 2 {
            return Err(sheet.complain("a mapping has two columns: the time, and its group"));
        }
        let mapping = Grouping::Mapping { from: reading.values(&sheet, 0)?, to: reading.values(&sheet, 1)? };
        reading.warnings.take().iter().for_each(crate::console::warn);
        Ok(mapping)
    }

    pub fn run(self) -> Result<()> {
        let how = self
            .how
            .iter()
            .map(|(name, method)| Ok((name.as_str(), method.parse::<Method>()?)))
            .collect::<Result<Vec<_>>>()?;
        let grouping = self.grouping()?;
        self.shown.show(|panel, options| panel.resample(&grouping, &how, options)?.to_long())
    }
}
