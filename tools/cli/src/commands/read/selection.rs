//! The flags that say which moment, rows and columns to read.

use vintagedb::internals::{Argument, WrittenRead};
use vintagedb::{Ahead, At, Error, PanelReadOptions, Period, ReadOptions, Result, Where};

/// The period that a flag gives. One that states no zone is in `zone`, or else in UTC.
pub fn period(flag: &str, text: Option<&str>, zone: Option<&str>) -> Result<Option<Period>> {
    let Some(text) = text else { return Ok(None) };
    match Period::parse_in(text, zone.unwrap_or("UTC")) {
        Ok(period) => Ok(Some(period)),
        Err(error) => Err(error.within(flag)),
    }
}

/// Names the flag that gave an argument of a read.
pub fn blame_flag(argument: Argument, error: Error) -> Error {
    match argument.name {
        "start" => error.within("--from"),
        "end" => error.within("--to"),
        name => error.within(format_args!("--{}", name.replace('_', "-"))),
    }
}

/// The moment to read at.
#[derive(Debug, clap::Args)]
pub struct Moment {
    /// Show what was known at this time; a date alone means its 00:00 [default: everything]
    #[arg(long, value_name = "T")]
    as_of: Option<String>,
    /// Read the store as it was after this commit or pin
    #[arg(long, value_name = "N|PIN")]
    at_commit: Option<String>,
}

impl Moment {
    fn at_commit(&self) -> Option<At> {
        self.at_commit.as_deref().map(At::from)
    }

    /// A read at this moment, whose times are in `zone` where they state none.
    pub fn written(&self, zone: Option<&str>) -> WrittenRead {
        WrittenRead {
            as_of: self.as_of.clone(),
            at_commit: self.at_commit(),
            tz: zone.map(Into::into),
            ..WrittenRead::default()
        }
    }

    /// An as_of that states no zone is in `zone`.
    pub fn options(&self, zone: Option<&str>) -> Result<ReadOptions> {
        self.written(zone).series(&blame_flag)
    }
}

/// The keys of the rows to take.
#[derive(Debug, clap::Args)]
pub struct Keys {
    /// Only the rows with these values of a key, such as fuel=gas,coal; may be repeated
    #[arg(long = "where", value_name = "KEY=VALUES")]
    pub written: Vec<String>,
}

impl Keys {
    pub fn choice(&self) -> Result<Option<Where>> {
        Where::written(&self.written).map_err(|error| error.within("--where"))
    }
}

/// Which rows of a series to read.
#[derive(Debug, clap::Args)]
struct RowSelection {
    #[command(flatten)]
    moment: Moment,
    /// The first valid_time
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    from: Option<String>,
    /// The last valid_time; a date alone includes that whole day
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    to: Option<String>,
    /// Answer as if no reconstructed vintage were stored
    #[arg(long)]
    exclude_reconstructed: bool,
    #[command(flatten)]
    keys: Keys,
}

impl RowSelection {
    fn written(&self, zone: Option<&str>, columns: Option<Vec<String>>) -> WrittenRead {
        WrittenRead {
            start: self.from.clone(),
            end: self.to.clone(),
            columns,
            exclude_reconstructed: self.exclude_reconstructed,
            where_keys: self.keys.written.clone(),
            ..self.moment.written(zone)
        }
    }
}

/// What to read of a series.
#[derive(Debug, clap::Args)]
pub struct Selection {
    #[command(flatten)]
    rows: RowSelection,
    /// The columns to show [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    columns: Option<Vec<String>>,
}

impl Selection {
    fn written(&self, zone: Option<&str>) -> WrittenRead {
        self.rows.written(zone, self.columns.clone())
    }

    /// Times that state no zone are in `zone`.
    pub fn options(&self, zone: Option<&str>) -> Result<ReadOptions> {
        self.written(zone).series(&blame_flag)
    }
}

/// The same for a read of one column.
#[derive(Debug, clap::Args)]
pub struct SelectionOfColumn {
    #[command(flatten)]
    rows: RowSelection,
    /// The column [default: the only one]
    #[arg(long, value_name = "COL")]
    column: Option<String>,
}

impl SelectionOfColumn {
    pub fn options(&self) -> Result<ReadOptions> {
        let columns = self.column.clone().map(|column| vec![column]);
        self.rows.written(None, columns).series(&blame_flag)
    }
}

/// What to read of a series, for the reads that can look ahead.
#[derive(Debug, clap::Args)]
pub struct SelectionAhead {
    #[command(flatten)]
    selection: Selection,
    /// Take each row as known this long before its valid_time: "24h", or "12:00 Europe/Berlin the
    /// day before"
    #[arg(long, value_name = "WHEN")]
    ahead: Option<Ahead>,
}

impl SelectionAhead {
    /// Times that state no zone are in `zone`.
    pub fn options(&self, zone: Option<&str>) -> Result<ReadOptions> {
        let mut options = self.selection.options(zone)?;
        options.ahead = self.ahead.clone();
        Ok(options)
    }

    pub fn at_commit(&self) -> Option<At> {
        self.selection.rows.moment.at_commit()
    }

    /// The same flags, given for a panel.
    pub fn panel_options(&self, select: &[String]) -> Result<PanelReadOptions> {
        if self.ahead.is_some() || self.selection.rows.exclude_reconstructed {
            return Err(invalid!(
                "--ahead and --exclude-reconstructed are for series; leave them out"
            ));
        }
        if !self.selection.rows.keys.written.is_empty() {
            return Err(invalid!("--where is for series with keys; leave it out"));
        }
        let mut written = self.selection.written(None);
        written.select = select.to_vec();
        written.panel(&blame_flag)
    }
}

/// For the reads whose provenance is optional.
#[derive(Debug, clap::Args)]
pub struct Origins {
    /// Add the columns that say where and when each row came from
    #[arg(long)]
    pub provenance: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_is_named_by_its_flag() {
        let blamed = |name| blame_flag(Argument { name, text: "" }, invalid!("no")).to_string();
        let messages = ["as_of", "start", "end"].map(blamed);
        assert_eq!(messages, ["--as-of: no", "--from: no", "--to: no"]);
    }
}
