//! The commands that look inside a store.

use vintagedb::{Result, Store, internals};

use super::access::Reader;
use crate::console::{counted, say, with_progress};
use crate::output::Output;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Subject {
    /// The log's records. This needs no index
    Log,
    /// Every entry of the index, with its key decoded
    Keys,
    /// The stored rows, one by one
    Rows,
    /// Every vintage, replaced and reverted ones too
    Vintages,
    /// The chunks of panels, in files and in the log
    Chunks,
    /// Counts and sizes
    Stats,
}

/// Decode what a store holds
#[derive(clap::Args)]
#[command(after_help = "Example:
  vintagedb dump s.vdb rows --library macro --symbol GDP --format json")]
pub struct Dump {
    #[command(flatten)]
    store: Reader,
    /// What to decode
    #[arg(value_enum, default_value = "log")]
    part: Subject,
    /// For rows and vintages: this library only
    #[arg(long)]
    library: Option<String>,
    /// For rows and vintages: this symbol only
    #[arg(long, requires = "library")]
    symbol: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Dump {
    pub fn run(self) -> Result<()> {
        let subject = match self.part {
            Subject::Rows => internals::Dump::Rows,
            Subject::Vintages => internals::Dump::Vintages,
            _ if self.library.is_some() => {
                return Err(invalid!(
                    "--library applies to rows and vintages; leave it out"
                ));
            }
            Subject::Keys => internals::Dump::Keys,
            Subject::Chunks => internals::Dump::Chunks,
            Subject::Stats => internals::Dump::Stats,
            Subject::Log => return self.dump_log(),
        };
        let library = self.library.as_deref();
        let symbol = self.symbol.as_deref();
        let rows = self
            .store
            .with(|store| internals::dump(store, subject, library, symbol))?;
        self.output.write(&rows)
    }

    /// Shows the records that can be read, and only then fails for any damage.
    fn dump_log(&self) -> Result<()> {
        let (records, damage) = internals::dump_log(&self.store.store)?;
        self.output.write(&records)?;
        match damage {
            Some(error) => Err(error),
            None => Ok(()),
        }
    }
}

/// Check every checksum and the index against the log, and list all damage
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb verify s.vdb")]
pub struct Verify {
    #[command(flatten)]
    store: Reader,
}

impl Verify {
    pub fn run(self) -> Result<()> {
        let list_all = |error| internals::list_damage(&self.store.store, error);
        let opened = self.store.with(|store| Ok(store.verify()));
        let found = opened.map_err(list_all)??;
        say(format_args!(
            "ok: {} in {} bytes of log, {}, and {} index entries",
            counted(found.commits, "commit"),
            found.log_bytes,
            counted(found.chunks, "chunk"),
            found.index_entries
        ));
        Ok(())
    }
}

/// List the commits, with their times and what they touched
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb commits s.vdb --since paper")]
pub struct Commits {
    #[command(flatten)]
    store: Reader,
    /// Only those after a commit, a pin, a time, or a length of time ago
    #[arg(long, value_name = "N|PIN|T")]
    since: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Commits {
    pub fn run(self) -> Result<()> {
        let since = self.since.as_deref().map(vintagedb::Since::from);
        let list = |store: &Store| with_progress("commits", || store.commits(since.as_ref()));
        self.output.write(&self.store.with(list)?)
    }
}
