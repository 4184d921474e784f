//! The flags that say how a command's files are read.

use std::time::Duration;

use vintagedb_tables::{Epoch, Reading};

/// The values of `--epoch`.
#[derive(Debug, Clone, Copy, clap::ValueEnum)]
enum EpochFlag {
    Ns,
    Us,
    Ms,
    S,
}

impl From<EpochFlag> for Epoch {
    fn from(flag: EpochFlag) -> Self {
        match flag {
            EpochFlag::Ns => Self::Ns,
            EpochFlag::Us => Self::Us,
            EpochFlag::Ms => Self::Ms,
            EpochFlag::S => Self::S,
        }
    }
}

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading the files")]
pub struct ReadingFlags {
    /// The zone of times that state none, as an IANA name [default: UTC]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// How times are written, in strftime notation, such as %d/%m/%y, %Y:%q for quarters or %G-%V
    /// for weeks
    #[arg(long, value_name = "F")]
    date_format: Option<String>,
    /// Times are numbers of this unit since 1970
    #[arg(long, value_name = "UNIT", value_enum, ignore_case = true)]
    #[arg(conflicts_with = "date_format")]
    epoch: Option<EpochFlag>,
    /// The column with the hour or clock time that goes with a column of dates
    #[arg(long, value_name = "COL")]
    hour_column: Option<String>,
    /// Times name the end of an hour, or of a period of this length; its start is stored
    #[arg(long, value_name = "LENGTH", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "1h", value_parser = vintagedb::internals::duration)]
    hour_ending: Option<Duration>,
    /// The column that tells the two readings of autumn's repeated hour apart
    #[arg(long, value_name = "COL", requires = "tz")]
    dst_column: Option<String>,
    /// A further text that means "missing"; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    null: Vec<String>,
    /// Keep these columns as text, whatever they look like
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    text: Vec<String>,
    /// The decimal mark, where numbers such as 1,234 leave it open
    #[arg(long, value_name = "MARK", value_parser = [".", ","])]
    decimal: Option<String>,
    /// Keep these columns as exact decimals; for text, give the places, as in price=2
    #[arg(long, value_name = "A,B=PLACES", value_delimiter = ',')]
    exact: Vec<String>,
    /// The encoding of text files that are not UTF-8 or UTF-16, such as windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet of a workbook that has several
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// Give a column another name; may be repeated. Without a header the columns are column_1,
    /// column_2, ...
    #[arg(long, value_name = "OLD=NEW")]
    rename: Vec<String>,
}

impl ReadingFlags {
    /// Each result gathers warnings of its own, so take them from the one that read the files.
    pub fn reading(&self) -> Reading {
        Reading {
            tz: self.tz.clone(),
            date_format: self.date_format.clone(),
            epoch: self.epoch.map(Epoch::from),
            hour_column: self.hour_column.clone(),
            hour_ending: self.hour_ending,
            dst_column: self.dst_column.clone(),
            null: self.null.clone(),
            text: self.text.clone(),
            decimal: self.decimal.clone(),
            exact: self.exact.clone(),
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            rename: self.rename.clone(),
            ..Reading::default()
        }
    }
}
