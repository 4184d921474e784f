//! The flags that describe a vintage.

use vintagedb::internals;
use vintagedb::{Attributes, Period, Result, VintageOptions};
use vintagedb_tables::{TimeOfDay, date_at_time_of_day, time_of_day};

use super::read::period;

/// When something became known.
#[derive(Debug, clap::Args)]
pub struct AsOfFlags {
    /// When this became known [default: now]
    #[arg(long, value_name = "T", group = "dated")]
    pub as_of: Option<String>,
    /// The time of day for an as_of that is a date alone, such as "08:30 America/New_York"
    #[arg(long, value_name = "TIME", value_parser = time_of_day, requires = "dated")]
    pub as_of_time: Option<TimeOfDay>,
    /// Accept an as_of more than a day ahead of the clock
    #[arg(long)]
    pub allow_future: bool,
}

impl AsOfFlags {
    /// The as_of. One that states no zone is in `zone`.
    pub fn period(&self, zone: Option<&str>) -> Result<Option<Period>> {
        if let (Some(as_of), Some(time)) = (&self.as_of, &self.as_of_time) {
            let placed = date_at_time_of_day(as_of, time, zone);
            if let Some(period) = placed.map_err(|error| error.within("--as-of"))? {
                return Ok(Some(period));
            }
        }
        period("--as-of", self.as_of.as_deref(), zone)
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The vintage")]
pub struct Provenance {
    #[command(flatten)]
    pub as_of: AsOfFlags,
    /// Who published it
    #[arg(long, value_name = "S")]
    source: Option<String>,
    /// Where it was fetched
    #[arg(long, value_name = "U")]
    source_url: Option<String>,
    /// When it was fetched [default: now]
    #[arg(long, value_name = "T")]
    fetched_at: Option<String>,
    /// Whether the as_of is assumed, not witnessed
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true")]
    reconstructed: Option<bool>,
    /// Replace a vintage that has this as_of, and record one that changes nothing
    #[arg(long)]
    force: bool,
    /// Store it although the library's settings would refuse it
    #[arg(long)]
    skip_checks: bool,
    /// A JSON object to keep with the vintage
    #[arg(long, value_name = "JSON", value_parser = internals::parse_metadata)]
    metadata: Option<Attributes>,
}

impl Provenance {
    /// Times that state no zone are in `zone`.
    pub fn options(&self, zone: Option<&str>) -> Result<VintageOptions> {
        let as_of = self.as_of.period(zone)?;
        let fetched_at = period("--fetched-at", self.fetched_at.as_deref(), zone)?;
        let mut options = VintageOptions::new()
            .dated(as_of, fetched_at)
            .force(self.force)
            .skip_checks(self.skip_checks)
            .allow_future(self.as_of.allow_future);
        if let Some(reconstructed) = self.reconstructed {
            options = options.reconstructed(reconstructed);
        }
        options.metadata = self.metadata.clone();
        options.source = self.source.clone();
        options.source_url = self.source_url.clone();
        Ok(options)
    }
}
