//! `vintagedb panel`.

mod read;
mod reshape;
mod write;

use arrow_schema::{DataType, TimeUnit};
use vintagedb::internals::type_name;
use vintagedb::{Error, PanelOptions, Period, Result};

use super::provenance::Known;
use crate::console::{reworded, say};

/// Write, reshape and read time x symbol panels
#[derive(clap::Subcommand)]
#[command(
    after_help = "Example:\n  vintagedb panel append s.vdb prices today.csv\n  vintagedb panel read s.vdb prices --symbols AAPL"
)]
pub enum Command {
    /// Replace a panel with long files, keeping their order of symbols
    #[command(after_help = "Example:\n  vintagedb panel write s.vdb prices history.parquet")]
    Write(write::Write),
    /// Replace a panel with long files, sorting the symbols
    #[command(after_help = "Example:\n  vintagedb panel create s.vdb prices history.csv --fill-value volume=0")]
    Create(write::Write),
    /// Add later times from long files, or create the panel
    #[command(after_help = "Example:\n  vintagedb panel append s.vdb prices today.csv --widen")]
    Append(write::Append),
    /// Add times before or between those held
    #[command(after_help = "Example:\n  vintagedb panel insert s.vdb prices missed_day.csv")]
    Insert(write::Write),
    /// Overwrite the cells that long files give. An empty cell stays as it is
    #[command(after_help = "Example:\n  vintagedb panel revise s.vdb prices corrections.csv")]
    Revise(write::Write),
    Pivot(write::Pivot),
    Extend(reshape::Extend),
    Widen(reshape::Widen),
    Shorten(reshape::Shorten),
    Read(read::Read),
    Head(read::Head),
    Info(read::Info),
    Resample(read::Resample),
}

impl Command {
    pub fn run(self) -> Result<()> {
        let done = match self {
            Self::Write(command) => command.run(true, vintagedb::Panel::write),
            Self::Create(command) => command.run(true, vintagedb::Panel::create),
            Self::Append(command) => command.run(),
            Self::Insert(command) => command.run(false, vintagedb::Panel::insert),
            Self::Revise(command) => command.run(false, vintagedb::Panel::revise),
            Self::Pivot(command) => command.run(),
            Self::Extend(command) => command.run(),
            Self::Widen(command) => command.run(),
            Self::Shorten(command) => command.run(),
            Self::Read(command) => command.run(),
            Self::Head(command) => command.run(),
            Self::Info(command) => command.run(),
            Self::Resample(command) => command.run(),
        };
        done.map_err(in_flags)
    }
}

fn in_flags(error: Error) -> Error {
    reworded(
        error,
        &[
            ("widen_and_append", "widen_and_append (`panel append --widen`)"),
            ("widen_data_vars", "widen_data_vars (`panel widen --variable`)"),
            ("extend_symbol_axis", "extend_symbol_axis (`panel extend`)"),
            ("shorten_axis", "shorten_axis (`panel shorten`)"),
            ("in the right type", "in the right type, with --type NAME=TYPE"),
            ("give fill_values", "give --fill-value NAME=VALUE"),
            ("fill_values names", "--fill-value names"),
            ("set allow_future", "give --allow-future"),
        ],
    )
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE")
}

fn grid(text: &str) -> Result<(u32, u32), &'static str> {
    let sides = text
        .split_once(['x', 'X', ','])
        .and_then(|(times, symbols)| Some((times.trim().parse().ok()?, symbols.trim().parse().ok()?)));
    sides.ok_or("write it like 512x1024")
}

#[derive(Debug, Default, clap::Args)]
struct Fills {
    /// What a variable's added cells read as where no value is given; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    fill_value: Vec<(String, String)>,
}

impl Fills {
    fn options(&self) -> PanelOptions {
        self.fill_value.iter().fold(PanelOptions::new(), |options, (name, value)| options.fill_value(name, value))
    }
}

/// How the time axis is given.
#[derive(Debug, clap::Args)]
struct Clock {
    /// The zone of the time axis, and of times in flags that state none, such as Europe/Berlin
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// Give the times as a clock in their zone shows them, without the zone
    #[arg(long)]
    zoneless: bool,
}

/// The flags of every operation that changes a panel.
#[derive(Debug, clap::Args)]
pub struct Changing {
    #[command(flatten)]
    known: Known,
    #[command(flatten)]
    fills: Fills,
}

impl Changing {
    /// An as_of that states no zone is in `zone`.
    fn options(&self, zone: Option<&str>) -> Result<PanelOptions> {
        let (mut options, as_of) =
            (self.fills.options().allow_future(self.known.allow_future), self.known.period(zone)?);
        options.as_of = as_of.map(Period::as_of);
        options.as_of_is_date = as_of.map(Period::is_day);
        Ok(options)
    }
}

/// `NAME=TYPE`, or a name alone for float64.
fn typed_name(text: &str) -> Result<(String, DataType), &'static str> {
    use DataType::*;
    let (name, ty) = text.split_once('=').unwrap_or((text, "float64"));
    let types = [Float64, Float32, Int64, Int32, Int16, Int8, UInt64, UInt32, UInt16, UInt8, Utf8, Boolean];
    let plain = types.into_iter().find(|known| type_name(known).eq_ignore_ascii_case(ty));
    let ty =
        plain.or(ty.eq_ignore_ascii_case("timestamp").then(|| Timestamp(TimeUnit::Nanosecond, Some("UTC".into()))));
    Ok((
        name.into(),
        ty.ok_or("the type is one of float64, float32, int8 to int64, uint8 to uint64, bool, text and timestamp")?,
    ))
}

/// Says what a panel has become.
fn report(panel: &vintagedb::Panel, commit: Option<u64>) -> Result<String> {
    let Some(commit) = commit else { return Ok("nothing to commit: the panel is unchanged".into()) };
    let outline = panel.info(&vintagedb::PanelReadOptions::new().at_commit(commit))?.outline;
    let counts = [
        (outline.time.labels.len(), "time"),
        (outline.symbol.labels.len(), "symbol"),
        (outline.variables.len(), "variable"),
    ];
    let [times, symbols, variables] = counts.map(|(count, noun)| crate::console::counted(count as u64, noun));
    Ok(format!("commit {commit}: panel {:?} has {times} x {symbols}, {variables}", panel.name()))
}

/// Runs one operation on a panel of a store that exists.
fn change(
    store: &super::access::Writer,
    name: &str,
    operation: impl FnOnce(&vintagedb::Store, &vintagedb::Panel) -> Result<Option<u64>>,
) -> Result<()> {
    store.with(|store| report(&store.panel(name), operation(store, &store.panel(name))?)).map(say)
}
