//! The morning check: `vintagedb status` and `vintagedb changes`.

use arrow_array::cast::AsArray;
use arrow_array::{RecordBatch, UInt64Array};
use arrow_select::take::take_record_batch;
use vintagedb::{Result, Since, Store};

use super::access::Reader;
use crate::output::Output;

/// The exit status where anything is stale.
const STALE: u8 = 7;

/// How far back changes are listed unless asked otherwise.
pub const USUAL_SINCE: &str = "24h";

/// Show how fresh each symbol, table and panel is, the stale ones first
///
/// The exit status is 7 where any is stale. `configure --stale-after` says when that is.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb status s.vdb
  vintagedb status s.vdb --stale")]
pub struct Status {
    #[command(flatten)]
    store: Reader,
    /// Show only the stale ones. Where there are none, a table is not printed at all, so cron sends
    /// no mail
    #[arg(long)]
    stale: bool,
    #[command(flatten)]
    output: Output,
}

impl Status {
    pub fn run(self) -> Result<u8> {
        let (rows, stale) = stale_first(&self.store.with(Store::status)?)?;
        if !self.stale {
            self.output.write(&rows)?;
        } else if stale > 0 || self.output.is_asked_for() {
            self.output.write(&rows.slice(0, stale))?;
        }
        Ok(if stale > 0 { STALE } else { 0 })
    }
}

/// A status in that order, and how many of its rows are stale.
fn stale_first(status: &RecordBatch) -> Result<(RecordBatch, usize)> {
    let stale = status["stale"].as_boolean();
    let mut order = Vec::from_iter(0..status.num_rows() as u64);
    order.sort_by_key(|row| !stale.value(*row as usize));
    let rows = take_record_batch(status, &UInt64Array::from(order))?;
    Ok((rows, stale.true_count()))
}

/// Count the rows that were added, revised and removed in each symbol, table and panel
#[derive(clap::Args)]
#[command(after_help = "Examples:
  vintagedb changes s.vdb
  vintagedb changes s.vdb --since paper")]
pub struct Changes {
    #[command(flatten)]
    store: Reader,
    /// A commit, a pin, a time, or a length of time ago
    #[arg(long, value_name = "N|PIN|T", default_value = USUAL_SINCE)]
    since: String,
    #[command(flatten)]
    output: Output,
}

impl Changes {
    pub fn run(self) -> Result<()> {
        let since = Since::from(self.since.as_str());
        self.output
            .write(&self.store.with(|store| store.changes(&since))?)
    }
}
