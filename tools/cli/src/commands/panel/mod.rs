//! `vintagedb panel`.

mod change;
mod flags;
mod info;
mod read;
mod reshape;
mod write;

use vintagedb::Result;
use vintagedb_tables::import::PanelOperation as Operation;

/// Write, reshape and read time x symbol panels
#[derive(clap::Subcommand)]
#[command(after_help = "Example:
  vintagedb panel append s.vdb prices today.csv
  vintagedb panel read s.vdb prices --symbols AAPL")]
pub enum Command {
    /// Replace a panel with long files, keeping their order of symbols
    #[command(after_help = "Example:\n  vintagedb panel write s.vdb prices history.parquet")]
    Write(write::RuledWrite),
    /// Replace a panel with long files, sorting the symbols
    #[command(after_help = "Example:
  vintagedb panel create s.vdb prices history.csv --fill-value volume=0")]
    Create(write::RuledWrite),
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
        match self {
            Self::Write(command) => command.run(Operation::Write),
            Self::Create(command) => command.run(Operation::Create),
            Self::Append(command) => command.run(),
            Self::Insert(command) => command.run(Operation::Insert, None),
            Self::Revise(command) => command.run(Operation::Revise, None),
            Self::Pivot(command) => command.run(),
            Self::Extend(command) => command.run(),
            Self::Widen(command) => command.run(),
            Self::Shorten(command) => command.run(),
            Self::Read(command) => command.run(),
            Self::Head(command) => command.run(),
            Self::Info(command) => command.run(),
            Self::Resample(command) => command.run(),
        }
    }
}
