//! The flags that describe a vintage.

use vintagedb::internals::{self, Civil, Precision};
use vintagedb::{Period, Result, VintageOptions};
use vintagedb_tables::TimeOfDay;

fn time_of_day(text: &str) -> Result<TimeOfDay> {
    let (time, zone) = text.trim().split_once(' ').map_or((text, None), |(time, zone)| (time, Some(zone.trim())));
    let time = format!("{time:0>5}").parse().map_err(|_| invalid!("write it like \"08:30 America/New_York\""))?;
    Ok((time, zone.map(internals::zone).transpose()?))
}

/// When something became known.
#[derive(Debug, clap::Args)]
pub struct Known {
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

impl Known {
    /// The as_of. One that states no zone is in `zone`.
    pub fn period(&self, zone: Option<&str>) -> Result<Option<Period>> {
        let name = zone.unwrap_or("UTC");
        let period = |text: &String| match (Civil::recognise(text), &self.as_of_time) {
            (Some(Civil { start, precision: Precision::Day, .. }), Some((time, zone))) => {
                Civil { start: start.date().to_datetime(*time), precision: Precision::Instant, zone: zone.clone() }
                    .in_zone(&internals::zone(name)?)
            }
            _ => Period::parse_in(text, name),
        };
        self.as_of.as_ref().map(period).transpose().map_err(|error| error.within("--as-of"))
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "The vintage")]
pub struct Provenance {
    #[command(flatten)]
    pub known: Known,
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
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    reconstructed: Option<bool>,
    /// Replace a vintage that has this as_of, and record one that changes nothing
    #[arg(long)]
    force: bool,
}

impl Provenance {
    /// Times that state no zone are in `zone`.
    pub fn options(&self, zone: Option<&str>) -> Result<VintageOptions> {
        let as_of = self.known.period(zone)?;
        let fetched_at = super::read::period("--fetched-at", self.fetched_at.as_deref(), zone)?;
        let mut options = VintageOptions::new().force(self.force).allow_future(self.known.allow_future);
        if let Some(reconstructed) = self.reconstructed {
            options = options.reconstructed(reconstructed);
        }
        options.as_of = as_of.map(Period::as_of);
        options.as_of_is_date = as_of.or(fetched_at).map(Period::is_day);
        options.fetched_at = fetched_at.map(Period::as_of);
        options.source = self.source.clone();
        options.source_url = self.source_url.clone();
        Ok(options)
    }
}
