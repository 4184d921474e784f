//! The commands, and the arguments that several of them share.

mod access;
mod change;
mod completions;
mod configure;
mod copy;
mod entsoe;
mod extract;
mod import;
mod inspect;
mod metadata;
mod morning;
mod names;
mod panel;
mod provenance;
mod read;
mod reading;
mod see;
mod symbology;
mod table;
mod upkeep;

use clap::{Parser, Subcommand};
use vintagedb::Result;

pub use morning::USUAL_SINCE;

/// Stores what a value was and when it became known, so that a backtest sees only what was
/// knowable.
#[derive(Parser)]
#[command(
    name = "vintagedb",
    bin_name = "vintagedb",
    version,
    max_term_width = 110
)]
#[command(after_help = "Example:
  vintagedb import s.vdb macro gdp.csv --symbol GDP --as-of 2024-04-25T12:30Z
  vintagedb read s.vdb macro GDP --as-of 2024-05-01

With the Python package, `vintagedb migrate` copies from ArcticDB, and from and to Zarr.

Exit status: 2 invalid input, 3 not found, 4 store busy, 5 damage or a newer format, 7 stale data,
1 I/O.")]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Import(Box<import::Import>),
    Read(read::Read),
    Ls(read::Ls),
    Vintages(read::Vintages),
    History(read::History),
    Diff(read::Diff),
    Triangle(read::Triangle),
    Release(read::Release),
    RevisionSummary(read::RevisionSummary),
    Plot(see::Plot),
    Serve(see::Serve),
    Join(Box<read::Join>),
    Features(Box<read::Features>),
    Curve(read::Curve),
    Symbology(symbology::Symbology),
    Metadata(metadata::Metadata),
    Configure(configure::Configure),
    Status(morning::Status),
    Changes(morning::Changes),
    #[command(subcommand)]
    Table(Box<table::Command>),
    #[command(subcommand)]
    Panel(Box<panel::Command>),
    #[command(subcommand)]
    Entsoe(Box<entsoe::Command>),
    Retract(change::Retract),
    Revert(change::Revert),
    Pin(change::Pin),
    Drop(names::Drop),
    Rename(names::Rename),
    Commits(inspect::Commits),
    Dump(inspect::Dump),
    Verify(inspect::Verify),
    Rebuild(change::Rebuild),
    Upgrade(change::Upgrade),
    Reconcile(change::Reconcile),
    Export(copy::Export),
    Extract(extract::Extract),
    Backup(copy::Backup),
    Compact(copy::Compact),
    Vacuum(upkeep::Vacuum),
    Repair(upkeep::Repair),
    Salvage(copy::Salvage),
    Completions(completions::Completions),
}

impl Cli {
    /// Returns the exit status of a command that has not failed.
    pub fn run(self) -> Result<u8> {
        let done = match self.command {
            Command::Status(command) => return command.run(),
            Command::Changes(command) => command.run(),
            Command::Configure(command) => command.run(),
            Command::Vacuum(command) => command.run(),
            Command::Repair(command) => command.run(),
            Command::Import(command) => command.run(),
            Command::Read(command) => command.run(),
            Command::Ls(command) => command.run(),
            Command::Vintages(command) => command.run(),
            Command::History(command) => command.run(),
            Command::Diff(command) => command.run(),
            Command::Triangle(command) => command.run(),
            Command::Release(command) => command.run(),
            Command::RevisionSummary(command) => command.run(),
            Command::Plot(command) => command.run(),
            Command::Serve(command) => command.run(),
            Command::Join(command) => command.run(),
            Command::Features(command) => command.run(),
            Command::Curve(command) => command.run(),
            Command::Symbology(command) => command.run(),
            Command::Metadata(command) => command.run(),
            Command::Table(command) => command.run(),
            Command::Panel(command) => command.run(),
            Command::Entsoe(command) => command.run(),
            Command::Retract(command) => command.run(),
            Command::Revert(command) => command.run(),
            Command::Pin(command) => command.run(),
            Command::Drop(command) => command.run(),
            Command::Rename(command) => command.run(),
            Command::Commits(command) => command.run(),
            Command::Dump(command) => command.run(),
            Command::Verify(command) => command.run(),
            Command::Rebuild(command) => command.run(),
            Command::Upgrade(command) => command.run(),
            Command::Reconcile(command) => command.run(),
            Command::Export(command) => command.run(),
            Command::Extract(command) => command.run(),
            Command::Backup(command) => command.run(),
            Command::Compact(command) => command.run(),
            Command::Salvage(command) => command.run(),
            Command::Completions(command) => command.run(),
        };
        done.map(|()| 0)
    }
}
