//! The commands that look inside a store.

use vintagedb::{Result, internals};

use super::access::Reader;
use crate::console::{counted, say};
use crate::output::Output;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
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
#[command(after_help = "Example:\n  vintagedb dump s.vdb rows --library macro --symbol GDP --format json")]
pub struct Dump {
    #[command(flatten)]
    store: Reader,
    /// What to decode
    #[arg(value_enum, default_value = "log")]
    part: Part,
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
        let part = match self.part {
            Part::Rows => internals::Dump::Rows,
            Part::Vintages => internals::Dump::Vintages,
            _ if self.library.is_some() => {
                return Err(invalid!("--library applies to rows and vintages; leave it out"));
            }
            Part::Keys => internals::Dump::Keys,
            Part::Chunks => internals::Dump::Chunks,
            Part::Stats => internals::Dump::Stats,
            Part::Log => {
                let (records, damage) = internals::dump_log(&self.store.store)?;
                return self.output.write(&records).and(damage.map_or(Ok(()), Err));
            }
        };
        self.output.write(
            &self.store.with(|store| internals::dump(store, part, self.library.as_deref(), self.symbol.as_deref()))?,
        )
    }
}

/// Check every checksum, and the index against the log
#[derive(clap::Args)]
#[command(after_help = "Example:\n  vintagedb verify s.vdb")]
pub struct Verify {
    #[command(flatten)]
    store: Reader,
}

impl Verify {
    pub fn run(self) -> Result<()> {
        let found = self.store.with(|store| store.verify())?;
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
