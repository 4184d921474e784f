//! The flags that say how a command's files are read, and what it says of them.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use vintagedb::Result;
use vintagedb::internals::duration;
use vintagedb_tables::import::Report;
use vintagedb_tables::{Epoch, Reading, Warnings};

use crate::console::{say, warn};
use crate::output::Output;

/// For files whose rows have a valid_time.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading the files")]
pub struct ReadingFlags {
    #[command(flatten)]
    file: FileFlags,
    /// Times are numbers: of this unit since 1970, or with excel a spreadsheet's days
    #[arg(long, value_name = "UNIT", ignore_case = true, value_parser = epoch_parser())]
    epoch: Option<Epoch>,
    /// The column with the hour or clock time that goes with a column of dates
    #[arg(long, value_name = "COL")]
    hour_column: Option<String>,
    /// Times name the end of an hour, or of a period of this length; its start is stored
    #[arg(long, value_name = "LENGTH", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "1h", value_parser = duration)]
    hour_ending: Option<Duration>,
    /// The column that numbers intervals from 1: within the hour of --hour-column, or else within
    /// the local day
    #[arg(long, value_name = "COL")]
    interval_column: Option<String>,
    /// The length of those intervals, such as 15m or 1h
    #[arg(long, value_name = "LENGTH", value_parser = duration)]
    interval: Option<Duration>,
    /// The column that tells the two readings of autumn's repeated hour apart
    #[arg(long, value_name = "COL")]
    dst_column: Option<String>,
}

impl ReadingFlags {
    /// As [`FileFlags::reading`].
    pub fn reading(&self) -> Reading {
        Reading {
            epoch: self.epoch,
            hour_column: self.hour_column.clone(),
            hour_ending: self.hour_ending,
            interval_column: self.interval_column.clone(),
            interval: self.interval,
            dst_column: self.dst_column.clone(),
            ..self.file.reading()
        }
    }
}

/// For any file.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Reading the files")]
pub struct FileFlags {
    /// The zone of times that state none, as an IANA name [default: UTC]
    #[arg(long, value_name = "ZONE")]
    tz: Option<String>,
    /// How times are written, in strftime notation, such as %d/%m/%y, %Y:%q for quarters or %G-%V
    /// for weeks
    #[arg(long, value_name = "F")]
    date_format: Option<String>,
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
    /// The line of the header, counted from 1, or its several lines; 0 where there is none
    /// [default: found]
    #[arg(long, value_name = "N[,M]", value_delimiter = ',')]
    header_row: Vec<u64>,
    /// Pass over so many lines: beneath --header-row, or without it at the top of the file
    #[arg(long, value_name = "N")]
    skip_rows: Option<u64>,
    /// The keys that lead to the records in JSON, such as items.{item}.{unit}. {NAME} stands for
    /// every key, and makes a column of it [default: the longest array]
    #[arg(long, value_name = "PATH")]
    records: Option<String>,
    /// Give a column another name; may be repeated. Without a header the columns are column_1,
    /// column_2, ...
    #[arg(long, value_name = "OLD=NEW")]
    rename: Vec<String>,
}

impl FileFlags {
    /// Each result gathers warnings of its own, so take them from the one that read the files.
    pub fn reading(&self) -> Reading {
        Reading {
            tz: self.tz.clone(),
            date_format: self.date_format.clone(),
            null: self.null.clone(),
            text: self.text.clone(),
            decimal: self.decimal.clone(),
            exact: self.exact.clone(),
            encoding: self.encoding.clone(),
            sheet: self.sheet.clone(),
            header_rows: self.header_row.clone(),
            skip_rows: self.skip_rows,
            records: self.records.clone(),
            rename: self.rename.clone(),
            ..Reading::default()
        }
    }
}

/// Runs `call`, and passes on the warnings about its files whether or not it fails.
pub fn telling<T>(warnings: Warnings, call: impl FnOnce() -> Result<T>) -> Result<T> {
    let done = call();
    warnings.take().into_iter().for_each(warn);
    done
}

/// Shows how the files were understood.
pub fn show_dry_run(report: &Report) -> Result<()> {
    report.layout().into_iter().for_each(say);
    (report.first_rows()).map_or(Ok(()), |rows| Output::default().write(&rows))
}

/// The values are listed for the help and for completion.
fn epoch_parser() -> impl TypedValueParser<Value = Epoch> {
    PossibleValuesParser::new(["ns", "us", "ms", "s", "excel"])
        .try_map(|name| name.parse::<Epoch>())
}
